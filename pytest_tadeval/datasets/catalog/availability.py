"""What this machine holds of the catalog, and filling the cache ahead of a run."""

from contextlib import suppress
from typing import Literal, NamedTuple

from pytest_tadeval.datasets.catalog.benchmarks import river
from pytest_tadeval.datasets.catalog.cache import cached, fill_cache, mirrored
from pytest_tadeval.datasets.catalog.collection import Source
from pytest_tadeval.datasets.catalog.names import dataset_names, find
from pytest_tadeval.errors import DataUnavailableError

State = Literal["built in", "cached", "mirrored", "missing"]


class Description(NamedTuple):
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
    return [_describe(name) for name in dataset_names(*patterns)]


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


def _describe(name: str) -> Description:
    collection, key = find(name)
    sources = collection.sources.get(key, ())
    sizes = [source.size or 0 for source in sources]
    size = sum(sizes) if sizes and all(sizes) else None
    lacking = collection is river.COLLECTION and not river.shuttle_file()
    return Description(name, size, collection.licence, "missing" if lacking else _state(sources))


def _state(sources: tuple[Source, ...]) -> State:
    absent = [source for source in sources if not cached(source)]
    if not absent:
        return "cached" if sources else "built in"
    with suppress(DataUnavailableError):
        if all(mirrored(source) for source in absent):
            return "mirrored"
    return "missing"
