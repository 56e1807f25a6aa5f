"""A group of datasets under one prefix."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.sources import Source
from pytest_tadeval.errors import InputError


@dataclass(frozen=True, eq=False)
class Collection:
    """Datasets named `<name>/<key>`, each made by its loader when it is first needed.

    >>> plant = Collection("plant", {"pump": lambda: Dataset("pump", [0.1, 9.0], [0, 1])})
    >>> plant.names
    ['plant/pump']
    """

    name: str
    loaders: Mapping[str, Callable[[], Dataset]] = field(repr=False)
    licence: str = ""
    sources: Mapping[str, tuple[Source, ...]] = field(default_factory=dict, repr=False)
    """The files that each key needs, for the collections that are downloaded."""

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
