"""Every dataset by name: patterns, suites and loading."""

from fnmatch import fnmatchcase
from functools import lru_cache

from pytest_tadeval.datasets.catalog.benchmarks import (
    insects,
    kddcup99,
    nab,
    odds,
    shuttle,
    skab,
    smd,
    synthetic,
    tsb_ad,
    ucr,
)
from pytest_tadeval.datasets.catalog.cache import settings_hash
from pytest_tadeval.datasets.catalog.collection import Collection
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.registry import Registry, near_matches

_BUILT_IN = [
    module.COLLECTION
    for module in (synthetic, shuttle, odds, nab, ucr, smd, kddcup99, insects, tsb_ad, skab)
]
COLLECTIONS: Registry[Collection] = Registry("dataset collection", _BUILT_IN)

SUITES = {
    "drift": (
        *kddcup99.COLLECTION.names,
        *insects.COLLECTION.names,
        *(f"smd/machine-{group}-1" for group in (1, 2, 3)),
    ),
    "ucr": ucr.SHORT,
    **tsb_ad.SUITES,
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
    known = [name for collection in COLLECTIONS.values() for name in collection.names]
    matches = (name for pattern in patterns or ["*"] for name in _matching(pattern, known))
    return list(dict.fromkeys(matches))


def built_in_names() -> list[str]:
    """Return the names of the datasets that come with the installed packages.

    >>> "synthetic/spikes" in built_in_names()
    True
    """
    return synthetic.COLLECTION.names + (shuttle.COLLECTION.names if shuttle.shuttle_file() else [])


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
    selectors = list(dict.fromkeys([*COLLECTIONS, *SUITES]))
    note = near_matches(pattern.strip("*"), [*selectors, *known]) if pattern.strip("*") else ""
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
    return dataset.renamed(name, public=collection in _BUILT_IN)
