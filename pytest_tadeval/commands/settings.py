"""Reading the option `tad_baseline_dir` from the file in which pytest would find it."""

import configparser
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_tadeval.baselines.store import FOLDER
from pytest_tadeval.errors import InputError

# pytest's configuration files in its own order, each with the section that holds its options.
_SECTIONS = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


def configured_folder(start: Path) -> str:
    """The name of the baseline folders, by the nearest configuration in or above `start`."""
    for path in (folder / name for folder in (start, *start.parents) for name in _SECTIONS):
        try:
            options = _options(path) if path.is_file() else None
        except (OSError, ValueError, configparser.Error) as error:
            raise InputError(f"Cannot read {path}: {error}. Or pass --baseline-dir.") from None
        if options is not None:
            return str(options.get("tad_baseline_dir", FOLDER))
    return FOLDER


def _options(path: Path) -> Mapping[str, Any] | None:
    """pytest's options in a file, or None if the file does not configure pytest."""
    text = path.read_text(encoding="utf-8-sig")
    found: Any
    if path.suffix == ".toml":
        found = tomllib.loads(text)
        for key in _SECTIONS[path.name].split("."):
            found = found and found.get(key)
        found = found.get("ini_options", found) if found else None
    else:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        found = dict(parser).get(_SECTIONS[path.name])
    # A file that is named after pytest counts even if it is empty.
    return {} if found is None and path.stem.endswith("pytest") else found
