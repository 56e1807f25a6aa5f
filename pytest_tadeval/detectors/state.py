"""Look into the user's objects.

Nothing here reads a property or asks an object for an attribute that it may compute. A proxy such
as `flask.current_app` raises on any such question, even on `isinstance`.
"""

import gc
import sys
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, SimpleNamespace
from typing import Any

from pytest_tadeval.detectors.adapter import package_of

SEED_NAMES = ("seed", "random_state")
CONTAINERS = (list, tuple, dict, deque)
# Wrappers nest a few levels deep. Below them lie the nodes of trees, which can be millions.
MAX_DEPTH = 6
# Values of these types hold nothing else, so a walk ends at them.
LEAVES = {type(None), bool, int, float, str, bytes}

_OPAQUE_PACKAGES = sys.stdlib_module_names | {"numpy", "pandas", "scipy", "numba", "_pytest"}


def is_a(value: object, classes: type | tuple[type, ...]) -> bool:
    """Like `isinstance`, but it does not ask a proxy which class it stands for."""
    return issubclass(type(value), classes)


def is_opaque(value: object) -> bool:
    """Whether this is a function, an array, a logger or the like, whose attributes we skip."""
    return _is_opaque(type(value))  # type: ignore[arg-type]


@lru_cache(maxsize=512)
def _is_opaque(cls: type) -> bool:
    return issubclass(cls, type) or (
        package_of(cls) in _OPAQUE_PACKAGES and cls is not SimpleNamespace
    )


def attributes(instance: object) -> dict[str, Any]:
    """Return what an instance stores in its `__dict__` and in its slots."""
    found: dict[str, Any] = {}
    for name, descriptor in _storage(type(instance)):  # type: ignore[arg-type]
        try:
            value = descriptor.__get__(instance)
        except AttributeError:  # The slot is empty.
            continue
        found.update(value if name == "__dict__" else {name: value})
    return found


@lru_cache(maxsize=512)
def _storage(cls: type) -> list[tuple[str, Any]]:
    """Return Python's own descriptors for the `__dict__` and the slots of a class's instances."""
    return [
        (name, member)
        for base in cls.__mro__
        for name, member in vars(base).items()
        if (name == "__dict__" and type(member) in (GetSetDescriptorType, MemberDescriptorType))
        or ("__slots__" in vars(base) and type(member) is MemberDescriptorType)
    ]


def held(part: Any) -> Iterable[Any]:
    """Return the items of a container, or the values of any other object's attributes."""
    if is_a(part, CONTAINERS):
        # A subclass may have methods of its own, which are not ours to call.
        base: Any = next(it for it in (OrderedDict, *CONTAINERS) if is_a(part, it))
        return list(base.values(part) if is_a(part, dict) else base.__iter__(part))
    return () if is_opaque(part) else attributes(part).values()


def referred(part: Any) -> Iterable[Any]:
    """Like `held`, but it also returns what a closure, a bound method or a partial refers to."""
    if type(part) is FunctionType:
        cells = gc.get_referents(*part.__closure__ or ())
        return [*cells, *(part.__defaults__ or ()), *(part.__kwdefaults__ or {}).values()]
    if type(part) is weakref.ref:
        return [part()]
    if type(part) is defaultdict:
        return [part.default_factory, *part.values()]
    is_wrapper = callable(part) and package_of(type(part)) in ("builtins", "functools")
    return gc.get_referents(part) if is_wrapper and not is_a(part, type) else held(part)


def parts(whole: object, inside: Callable[[Any], Iterable[Any]] = held) -> Iterator[Any]:
    """Yield an object and all that is `inside` it, depth first and each object once.

    >>> list(parts(SimpleNamespace(size=1, limits=[2, 3])))[1:]
    [1, [2, 3], 2, 3]
    """
    waiting, seen = [(whole, 0)], {}
    while waiting:
        part, depth = waiting.pop()
        if type(part) in LEAVES:
            yield part
        elif id(part) not in seen and depth <= MAX_DEPTH:
            seen[id(part)] = part
            yield part
            depth += not is_a(part, CONTAINERS)
            waiting += reversed([(it, depth) for it in inside(part)])


def detached(value: Any) -> Any:
    """Return a tensor in a form that numpy can read, and anything else as it is."""
    if not hasattr(type(value), "detach"):
        return value
    # numpy has no bfloat16.
    return value.detach().cpu().double() if value.is_floating_point() else value.detach().cpu()
