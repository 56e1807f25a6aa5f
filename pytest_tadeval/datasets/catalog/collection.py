"""A group of datasets under one prefix, and the files that they are read from."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.errors import InputError


class Address(Struct, frozen=True):
    """A URL that is shown without its password, in messages and in tracebacks."""

    url: str

    def __repr__(self) -> str:
        return re.sub(r"://.*@", "://", self.url, count=1)


class Source(Struct, frozen=True, gc=False):
    """A file of a public collection: where it is, and what its bytes must be."""

    path: str
    """Its place in a mirror and in the cache, with forward slashes."""
    sha256: str | None = None
    size: int | None = None
    urls: tuple[str, ...] = ()
    """Upstream addresses, in the order in which they are tried."""
    archive: Source | None = None
    """An archive that holds this file, and serves where the file itself is not to be had."""
    vet: Callable[[str, Path], object] | None = None
    """Gets the name and the path of a file without a known sum, and raises ValueError if wrong."""

    @property
    def forms(self) -> tuple[Source, ...]:
        return (self, self.archive) if self.archive else (self,)

    def verify(self, path: Path) -> None:
        """Raise ValueError unless the file at `path` can be this one."""
        if self.vet:
            self.vet(Path(self.path).name, path)
        elif (found := checksum(path)) != self.sha256:
            raise ValueError(f"its SHA-256 checksum is {found}, not {self.sha256}")


def checksum(path: Path) -> str:
    status = path.stat()
    return _sha256(path, status.st_size, status.st_mtime_ns, status.st_ino)


@lru_cache(maxsize=16)
def _sha256(path: Path, *version: int) -> str:
    """Hash each version of a file once, so that an archive is not hashed for each member."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def packaged_text(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


SOURCES = {
    path: Source(path, facts["sha256"], facts["size"], tuple(facts["urls"]))
    for path, facts in json.loads(packaged_text("sources.json")).items()
}


def sources_in(folder: str, *shared: Source) -> dict[str, tuple[Source, ...]]:
    """Return each source under a folder, followed by the `shared` ones.

    The key is its path in the folder, without the extension.
    """
    return {
        path.removeprefix(folder).rpartition(".")[0]: (source, *shared)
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
