"""Named things that other packages can add to: dataset collections, adapters and metrics."""

import difflib
from collections.abc import Iterable, Iterator
from typing import Generic, Protocol, TypeVar

from pytest_tadeval.errors import InputError


class Named(Protocol):
    @property
    def name(self) -> str: ...


Item = TypeVar("Item", bound=Named)


def near_matches(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests known names, or nothing if none is close.

    >>> near_matches("AUROC", ["auroc", "solved"])
    " Did you mean 'auroc'?"
    """
    spelled = {candidate.lower(): candidate for candidate in known}
    containing = [candidate for candidate in spelled if name.lower() in candidate]
    close = containing[:3] or difflib.get_close_matches(name.lower(), spelled)
    return f" Did you mean {' or '.join(repr(spelled[c]) for c in close)}?" if close else ""


class Registry(Generic[Item]):
    """Items by name, in the order in which they were added."""

    def __init__(self, kind: str, items: Iterable[Item] = ()) -> None:
        self.kind = kind
        self._items: dict[str, Item] = {}
        for item in items:
            self.add(item)

    def add(self, item: Item) -> None:
        if item.name in self._items:
            raise InputError(f"The {self.kind} name {item.name!r} is already taken.")
        self._items[item.name] = item

    def remove(self, item: Item) -> None:
        del self._items[item.name]

    def __getitem__(self, name: str) -> Item:
        if name not in self._items:
            hint = near_matches(name, self._items) or f" Known: {', '.join(self._items)}."
            raise InputError(f"Unknown {self.kind} {name!r}.{hint}")
        return self._items[name]

    def __contains__(self, name: object) -> bool:
        return name in self._items

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items.values())
