"""Things that are looked up by name, and suggestions for a name that is misspelt.

Other packages can add to the registries of dataset collections, adapters and metrics.
"""

import inspect
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import Protocol, TypeVar, cast

from pytest_tadeval.errors import InputError


class Named(Protocol):
    @property
    def name(self) -> str: ...


Item = TypeVar("Item", bound=Named)
Function = TypeVar("Function", bound=Callable[..., object])


def near_matches(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests known names, or nothing if none is close.

    >>> near_matches("AUROC", ["auroc", "solved"])
    " Did you mean 'auroc'?"
    """
    import difflib

    spelled = {candidate.lower(): candidate for candidate in known}
    containing = [candidate for candidate in spelled if name.lower() in candidate]
    close = containing[:3] or difflib.get_close_matches(name.lower(), spelled)
    return f" Did you mean {' or '.join(repr(spelled[c]) for c in close)}?" if close else ""


def suggesting_keywords(note: str = "") -> Callable[[Function], Function]:
    """Make a function answer a misspelt keyword with the one that was meant, and this note."""

    def decorate(function: Function) -> Function:
        known = [it for it in inspect.signature(function).parameters if it not in ("self", "cls")]

        @wraps(function)
        def checked(*args: object, **kwargs: object) -> object:
            for name in kwargs:
                check_setting(name, known, note=note)
            return function(*args, **kwargs)

        return cast(Function, checked)

    return decorate


def check_setting(name: str, known: Collection[str], kind: str = "setting", note: str = "") -> None:
    """Raise for a name that is not known, and suggest the one that was probably meant."""
    if name not in known:
        suggestion = near_matches(name, known) or f" There are {', '.join(known) or 'none'}."
        raise InputError(f"Unknown {kind} {name!r}.{suggestion}{note}")


class Registry(dict[str, Item]):
    """Items by name, in the order in which they were added. An unknown name is an InputError.

    No item may have one of the `reserved` names.
    """

    def __init__(self, kind: str, reserved: Collection[str] = ()) -> None:
        self.kind, self.reserved = kind, reserved

    def add(self, item: Item) -> None:
        if item.name in self or item.name in self.reserved:
            raise InputError(f"The {self.kind} name {item.name!r} is already taken.")
        self[item.name] = item

    def __missing__(self, name: str) -> None:
        check_setting(name, self, self.kind)
