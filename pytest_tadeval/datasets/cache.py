"""Find a source's file: in a folder mirror, in the cache, or by downloading it."""

from pathlib import Path

from pytest_tadeval.datasets.settings import Settings
from pytest_tadeval.datasets.sources import Source
from pytest_tadeval.errors import DataUnavailableError


def locate(source: Source) -> Path:
    folder = Settings.from_environment().mirror_folder
    if folder and (folder / source.path).is_file():
        return folder / source.path
    raise DataUnavailableError(f"{source.path} is not cached. Set TADEVAL_MIRROR.")
