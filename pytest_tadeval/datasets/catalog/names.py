"""Every dataset by name: patterns, suites and loading."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib import import_module
from typing import Any

from pytest_tadeval.datasets.catalog import benchmarks
from pytest_tadeval.datasets.catalog.benchmarks.river import shuttle_file
from pytest_tadeval.datasets.catalog.cache import settings_hash
from pytest_tadeval.datasets.catalog.collection import Collection
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.registry import Registry, near_matches

_BUILT_IN = ("synthetic", "river", "odds", "nab", "ucr", "smd", "kddcup99", "insects", "tsb-ad",
             "skab")  # fmt: skip
COLLECTIONS: Registry[Collection] = Registry("dataset collection", reserved=_BUILT_IN)
"""The collections that users have added."""

_SUITES: dict[str, Callable[[], Iterable[str]]] = {
    "drift": lambda: dataset_names("kddcup99", "insects", "smd/machine-[123]-1"),
    "ucr": lambda: _benchmark("ucr").SHORT,
    "tsb-ad-u": lambda: _benchmark("tsb-ad").evaluated("U"),
    "tsb-ad-m": lambda: _benchmark("tsb-ad").evaluated("M"),
}
"""Any other collection's name, such as odds or nab, stands for all that it holds."""

LARGE_DATASET_BYTES = 20 * 2**20


def dataset_names(*patterns: str) -> list[str]:
    """Return the names that match any of these names, globs or suites. Nothing is downloaded.

    They come pattern by pattern, sorted within each. No pattern means every dataset.

    Args:
        patterns: Names such as "odds/cardio", globs such as "nab/real*", or suites such as "nab".

    >>> dataset_names("odds/sat*", "synthetic/spikes")
    ['odds/satellite', 'odds/satimage-2', 'synthetic/spikes']
    >>> len(dataset_names("ucr")), len(dataset_names("ucr/*"))
    (84, 250)
    """
    return list(dict.fromkeys(name for it in patterns or ["*"] for name in _matching(it)))


def built_in_names() -> list[str]:
    """Return the names of the datasets that come with the installed packages.

    >>> "synthetic/spikes" in built_in_names()
    True
    """
    return _names_in(["synthetic", "river"] if shuttle_file() else ["synthetic"])


def load_dataset(name: str) -> Dataset:
    """Return a dataset by name, downloading it on first use. Recent ones are kept in memory.

    Args:
        name: Its full name, such as "odds/cardio".

    >>> load_dataset("synthetic/spikes").X.shape
    (2000, 1)
    """
    return _load(*find(name), settings_hash())


def find(name: str) -> tuple[Collection, str]:
    """Return the collection that holds a dataset, and the dataset's key in it."""
    prefix, _, key = _checked(name).partition("/")
    if prefix in (*_BUILT_IN, *COLLECTIONS) and key in _collection(prefix).loaders:
        return _collection(prefix), key
    matches = dataset_names(name)
    raise DatasetError(
        f"{name!r} is a pattern or a suite, not the name of one dataset such as {matches[0]!r}. "
        "Give it to tad_suite or to the tad_datasets marker."
    )


def _benchmark(name: str) -> Any:
    """Import a benchmark's module. Some list a thousand series, so none is imported in advance."""
    return import_module(f"{benchmarks.__name__}.{name.replace('-', '_')}")


def _collection(prefix: str) -> Collection:
    return _benchmark(prefix).COLLECTION if prefix in _BUILT_IN else COLLECTIONS[prefix]


def _names_in(prefixes: Iterable[str]) -> list[str]:
    return [name for prefix in prefixes for name in _collection(prefix).names]


def _matching(pattern: str) -> list[str]:
    if _checked(pattern) in _SUITES:
        return sorted(_SUITES[pattern]())
    prefix, prefixes = pattern.partition("/")[0], [*_BUILT_IN, *COLLECTIONS]
    known = _names_in([prefix] if prefix in prefixes else prefixes)
    if pattern in known:
        return [pattern]
    glob = f"{pattern}/*" if pattern in prefixes else pattern
    if matches := [name for name in known if fnmatchcase(name, glob)]:
        return matches
    selectors, wanted = list(dict.fromkeys([*prefixes, *_SUITES])), pattern.strip("*")
    note = near_matches(wanted, [*selectors, *_names_in(prefixes)]) if wanted else ""
    if pattern.lower().endswith((".csv", ".tsv", ".txt", ".parquet", ".xlsx")):
        note += f" Read a file with Dataset.from_file({pattern!r})."
    note = note or f" Collections and suites: {', '.join(selectors)}."
    raise DatasetError(f"No dataset matches {pattern!r}.{note}")


def _checked(name: object) -> str:
    if not isinstance(name, str):
        raise DatasetError(
            f"A dataset is a Dataset, or is named by a string such as 'odds/cardio', not by "
            f"{type(name).__name__}. Make a Dataset of a DataFrame with Dataset.from_frame(frame), "
            "of a file with Dataset.from_file(path), and of arrays with Dataset(name, X, y)."
        )
    return name


@lru_cache(maxsize=100)
def _load(collection: Collection, key: str, settings: int) -> Dataset:
    """Load a dataset. Other settings load it again, because it may be missing under them."""
    name, dataset = f"{collection.name}/{key}", collection.loaders[key]()
    if not isinstance(dataset, Dataset):
        raise DatasetError(
            f"The loader of {name} must return a Dataset, not {type(dataset).__name__}."
        )
    if dataset.X.nbytes > LARGE_DATASET_BYTES:  # A hundred of these would fill the memory.
        _load.cache_clear()
    return dataset.renamed(name, public=collection.name in _BUILT_IN)
