"""A group of datasets under one prefix, and the files that they are read from."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.errors import InputError


@dataclass(frozen=True, repr=False)
class Address:
    """A URL that is shown without its password, in messages and in tracebacks."""

    url: str

    def __repr__(self) -> str:
        return re.sub(r"://[^/]*@", "://", self.url, count=1)

    @property
    def host(self) -> str:
        return repr(self).split("/")[2]


@dataclass(frozen=True)
class Source:
    """A file of a public collection: where it is, and what its bytes must be."""

    path: str
    """Its place in a mirror and in the cache, with forward slashes."""
    sha256: str | None = None
    size: int | None = None
    urls: tuple[str, ...] = ()
    """Upstream addresses, in the order in which they are tried."""
    archive: Source | None = None
    """An archive that holds this file, and serves where the file itself is not to be had."""
    vet: Callable[[Path], object] | None = None
    """Checks a download that has no known sum: it raises ValueError on the wrong content."""

    @property
    def forms(self) -> tuple[Source, ...]:
        return (self, self.archive) if self.archive else (self,)


def packaged_text(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


SOURCES = {
    path: Source(path, facts["sha256"], facts["size"], tuple(facts["urls"]))
    for path, facts in json.loads(packaged_text("sources.json")).items()
}


def sources_in(folder: str) -> dict[str, Source]:
    """Return the sources under a folder, by their path in it without the extension."""
    return {
        path.removeprefix(folder).rpartition(".")[0]: source
        for path, source in SOURCES.items()
        if path.startswith(folder)
    }


@dataclass(frozen=True, eq=False)
class Collection:
    """Datasets named `<name>/<key>`, each made by its loader when it is first needed.

    Args:
        name: The prefix of the datasets' names.
        loaders: For each key, a function that returns its `Dataset`.
        licence: The terms of the data, for the list that `tadeval datasets` prints.
        sources: The files that each key needs, for the collections that are downloaded.

    >>> plant = Collection("plant", {"pump": lambda: Dataset("pump", [0.1, 9.0], [0, 1])})
    >>> plant.names
    ['plant/pump']
    """

    name: str
    loaders: Mapping[str, Callable[[], Dataset]] = field(repr=False)
    licence: str = ""
    sources: Mapping[str, tuple[Source, ...]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name or "/" in self.name:
            raise InputError(f"A collection's name is a word without '/', not {self.name!r}.")
        if not isinstance(self.loaders, Mapping) or not all(
            isinstance(key, str) and key and callable(loader)
            for key, loader in self.loaders.items()
        ):
            raise InputError(
                f"The collection {self.name!r} needs a mapping from names to functions that "
                "return a Dataset, as in {'pump': lambda: Dataset.from_file('pump.csv')}."
            )

    @property
    def names(self) -> list[str]:
        return [f"{self.name}/{key}" for key in sorted(self.loaders)]


def downloaded(
    name: str, licence: str, read: Callable[[str], Dataset], files: Mapping[str, tuple[Source, ...]]
) -> Collection:
    """Return a collection in which `read(key)` makes a dataset of that key's files."""
    return Collection(name, {key: partial(read, key) for key in files}, licence, files)
