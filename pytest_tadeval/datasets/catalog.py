"""Every dataset by name: patterns, suites, loading, and what this machine holds of them."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal

from pytest_tadeval.datasets.benchmarks import (
    insects,
    kddcup99,
    nab,
    odds,
    shuttle,
    smd,
    synthetic,
    ucr,
)
from pytest_tadeval.datasets.cache import Settings, cached, fill_cache, mirrored
from pytest_tadeval.datasets.collection import Collection, Source
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.errors import DatasetError, DataUnavailableError
from pytest_tadeval.registry import Registry, near_matches

COLLECTIONS: Registry[Collection] = Registry(
    "dataset collection",
    [module.COLLECTION for module in (synthetic, shuttle, odds, nab, ucr, smd, kddcup99, insects)],
)

SUITES = {
    "drift": (
        *kddcup99.COLLECTION.names,
        *insects.COLLECTION.names,
        *(f"smd/machine-{group}-1" for group in (1, 2, 3)),
    ),
    "ucr": ucr.SHORT,
}
"""Any other collection's name, such as odds or nab, stands for all that it holds."""

State = Literal["built in", "cached", "mirrored", "missing"]


def dataset_names(*patterns: str) -> list[str]:
    """Return the names that match any of these names, globs or suites. Nothing is downloaded.

    They come pattern by pattern, sorted within each. No pattern means every dataset.

    >>> dataset_names("odds/sat*", "synthetic/spikes")
    ['odds/satellite', 'odds/satimage-2', 'synthetic/spikes']
    >>> len(dataset_names("ucr")), len(dataset_names("ucr/*"))
    (84, 250)
    """
    known = [name for collection in COLLECTIONS for name in collection.names]
    matches = (name for pattern in patterns or ["*"] for name in _matching(pattern, known))
    return list(dict.fromkeys(matches))


def built_in_names() -> list[str]:
    """Return the names of the datasets that come with the installed packages.

    >>> "synthetic/spikes" in built_in_names()
    True
    """
    return synthetic.COLLECTION.names + (shuttle.COLLECTION.names if shuttle.shuttle_file() else [])


def load_dataset(name: str) -> Dataset:
    """Return a dataset by name, downloading it on first use and parsing it once in a process.

    >>> load_dataset("synthetic/spikes").X.shape
    (2000, 1)
    """
    return _load(*find(name), Settings.from_environment())


def find(name: str) -> tuple[Collection, str]:
    """Return the collection that holds a dataset, and the dataset's key in it."""
    prefix, _, key = _checked(name).partition("/")
    if prefix in COLLECTIONS and key in COLLECTIONS[prefix].loaders:
        return COLLECTIONS[prefix], key
    matches = dataset_names(name)
    raise DatasetError(
        f"{name!r} is a pattern or a suite, not the name of one dataset such as {matches[0]!r}. "
        "Give it to tad_suite or to the tad_datasets marker."
    )


def _matching(pattern: str, known: list[str]) -> list[str]:
    if _checked(pattern) in SUITES:
        return sorted(SUITES[pattern])
    if pattern in known:
        return [pattern]
    glob = f"{pattern}/*" if pattern in COLLECTIONS else pattern
    if matches := [name for name in known if fnmatchcase(name, glob)]:
        return matches
    selectors = list(dict.fromkeys([*(collection.name for collection in COLLECTIONS), *SUITES]))
    hint = near_matches(pattern.strip("*"), [*selectors, *known]) if pattern.strip("*") else ""
    if pattern.lower().endswith((".csv", ".tsv", ".parquet")):
        hint = f" Read a file with Dataset.from_file({pattern!r})."
    hint = hint or f" Collections and suites: {', '.join(selectors)}."
    raise DatasetError(f"No dataset matches {pattern!r}.{hint}")


def _checked(name: object) -> str:
    if not isinstance(name, str):
        raise DatasetError(
            f"A dataset is named by a string such as 'odds/cardio', not by {name!r:.80}."
        )
    return name


@lru_cache(maxsize=100)
def _load(collection: Collection, key: str, settings: Settings) -> Dataset:
    """The settings are in the cache's key, so an earlier load never hides that data is missing."""
    name, dataset = f"{collection.name}/{key}", collection.loaders[key]()
    if not isinstance(dataset, Dataset):
        raise DatasetError(
            f"The loader of {name} must return a Dataset, not {type(dataset).__name__}."
        )
    return dataset.renamed(name)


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
