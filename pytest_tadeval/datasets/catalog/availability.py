"""What this machine holds of the catalog, and filling the cache ahead of a run."""

from dataclasses import dataclass
from typing import Literal

from pytest_tadeval.datasets.catalog.benchmarks import shuttle
from pytest_tadeval.datasets.catalog.cache import Settings, cached, fill_cache, mirrored
from pytest_tadeval.datasets.catalog.collection import Source
from pytest_tadeval.datasets.catalog.names import built_in_names, dataset_names, find
from pytest_tadeval.errors import DataUnavailableError

State = Literal["built in", "cached", "mirrored", "missing"]


@dataclass(frozen=True)
class Description:
    name: str
    size: int | None
    """Bytes to download, if there are any and their number is known."""
    licence: str
    state: State


def describe(*patterns: str) -> list[Description]:
    """Describe the datasets that match, without a download. A damaged file counts as missing.

    >>> describe("synthetic/spikes")
    [Description(name='synthetic/spikes', size=None, licence='MIT', state='built in')]
    """
    settings = Settings.from_environment()
    return [_describe(name, settings) for name in dataset_names(*patterns)]


def fetch(*patterns: str) -> list[Description]:
    """Put the files of the datasets that match into the cache, and describe those datasets.

    >>> fetch("synthetic/spikes")[0].state
    'built in'
    """
    for name in dataset_names(*patterns):
        collection, key = find(name)
        for source in collection.sources.get(key, ()):
            fill_cache(source)
    return describe(*patterns)


def _describe(name: str, settings: Settings) -> Description:
    collection, key = find(name)
    sources = collection.sources.get(key, ())
    sizes = [source.size for source in sources]
    size = sum(filter(None, sizes)) if sizes and all(sizes) else None
    absent = [source for source in sources if not cached(source, settings)]
    state: State
    if collection is shuttle.COLLECTION and name not in built_in_names():
        state = "missing"
    elif not absent:
        state = "cached" if sources else "built in"
    else:
        state = "mirrored" if all(_in_mirror(source, settings) for source in absent) else "missing"
    return Description(name, size, collection.licence, state)


def _in_mirror(source: Source, settings: Settings) -> bool:
    try:
        return mirrored(source, settings) is not None
    except DataUnavailableError:
        return False
