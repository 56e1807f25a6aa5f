"""Every dataset by name: patterns, suites and loading."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from pytest_tadeval.datasets.benchmarks import (
    insects,
    kddcup99,
    nab,
    odds,
    river,
    smd,
    synthetic,
    ucr,
)
from pytest_tadeval.datasets.collection import Collection
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.settings import Settings
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.registry import Registry, near_matches

COLLECTIONS: Registry[Collection] = Registry(
    "dataset collection",
    [module.COLLECTION for module in (synthetic, river, odds, nab, ucr, smd, kddcup99, insects)],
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

MAX_LOADED_BYTES = 256 * 2**20

# Least recently used first. The settings are part of the key, so that whether a dataset can be
# had never depends on what an earlier test loaded.
_loaded: dict[tuple[str, Collection, Settings], Dataset] = {}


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
    return synthetic.COLLECTION.names + (river.COLLECTION.names if river.shuttle_file() else [])


def load_dataset(name: str) -> Dataset:
    """Return a dataset by name, downloading it on first use and parsing it once in a process.

    >>> load_dataset("synthetic/spikes").X.shape
    (2000, 1)
    """
    collection, key = find(name)
    slot = (name, collection, Settings.from_environment())
    dataset = _loaded.pop(slot, None) or _call_loader(name, collection.loaders[key])
    _loaded[slot] = dataset
    held = sum(kept.X.nbytes for kept in list(_loaded.values()))
    for oldest in list(_loaded)[:-1]:
        if held <= MAX_LOADED_BYTES:
            break
        if dropped := _loaded.pop(oldest, None):
            held -= dropped.X.nbytes
    return dataset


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


def _call_loader(name: str, loader: Callable[[], Dataset]) -> Dataset:
    dataset = loader()
    if not isinstance(dataset, Dataset):
        raise DatasetError(
            f"The loader of {name} must return a Dataset, not {type(dataset).__name__}."
        )
    return dataset.renamed(name)
