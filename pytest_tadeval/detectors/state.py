"""Look into the user's objects, copy them and compare them.

Nothing here reads a property or asks an object for an attribute that it may compute. A proxy such
as `flask.current_app` raises on any such question, even on `isinstance`.
"""

import copy
import inspect
import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from numbers import Number
from types import CellType, GetSetDescriptorType, MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np

from pytest_tadeval.detectors.adapter import package_of
from pytest_tadeval.detectors.generators import GENERATORS, GLOBALS

SEED_NAMES = ("seed", "random_state")
CONTAINERS = (list, tuple, dict, deque)
SCALARS = (Number, str, bytes, np.generic, type(None))
# Wrappers nest a few levels deep. Below them lie the nodes of trees, which can be millions.
MAX_DEPTH = 6

_PLAIN_TYPES = {bool, int, float, str, type(None)}
_OPAQUE_PACKAGES = sys.stdlib_module_names | {"numpy", "pandas", "scipy", "numba", "_pytest"}
_KEPT_ALIVE: list[object] = []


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
        with suppress(AttributeError):  # The slot is empty.
            value = descriptor.__get__(instance)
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
        return list(part.values() if is_a(part, dict) else part)
    return () if is_opaque(part) else attributes(part).values()


def parts(whole: object, inside: Callable[[Any], Iterable[Any]] = held) -> Iterator[Any]:
    """Yield an object and all that is `inside` it, depth first and each object once.

    >>> list(parts(SimpleNamespace(size=1, limits=[2, 3])))[1:]
    [1, [2, 3], 2, 3]
    """
    waiting, seen = [(whole, 0)], {}
    while waiting:
        part, depth = waiting.pop()
        if type(part) in _PLAIN_TYPES:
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


def copied(value: Any) -> Any:
    """Return a deep copy that shares only the global random generators with the original."""
    # deepcopy takes a generator's 625 numbers one by one, which lasts as long as a short run.
    generators = (it for it in islice(parts(value), 100) if type(it) is random.Random)
    memo: dict[int, Any] = {id(generator): copy.copy(generator) for generator in generators}
    memo |= {id(shared): shared for shared in GLOBALS}
    try:
        return copy.deepcopy(value, memo)
    finally:
        keep_alive(memo.values())


def keep_alive(duplicates: Iterable[object]) -> None:
    """Keep the `__del__` of our duplicates from removing a folder that the original still uses.

    A class that says how it is copied, as XGBoost's model does, gives its copy its own resources.
    """
    _KEPT_ALIVE.extend(it for it in duplicates if _may_free_too_much(type(it)))  # type: ignore[arg-type]


@lru_cache(maxsize=512)
def _may_free_too_much(cls: type) -> bool:
    is_declared = hasattr(cls, "__deepcopy__") or hasattr(cls, "__setstate__")
    return inspect.isfunction(getattr(cls, "__del__", None)) and not is_declared


def is_seed_name(name: object) -> bool:
    return isinstance(name, str) and name.strip("_") in SEED_NAMES


def same(first: object, second: object, *, owners: tuple[object, object] | None = None) -> bool:
    """Whether two objects hold the same, to the last bit, apart from their random generators.

    If they are attributes of two `owners`, seeds do not count, nor do references to the owners.

    >>> same({"w": np.array([np.nan])}, {"w": np.array([np.nan])}), same([0.0], [0])
    (True, False)
    >>> same({"seed": 1}, {"seed": None}, owners=(object(), object()))
    True
    """
    waiting: list[tuple[Any, Any]] = [(first, second)]
    seen = {(id(owners[0]), id(owners[1])): owners} if owners else {}
    while waiting:
        a, b = pair = waiting.pop()
        if a is b or (id(a), id(b)) in seen or (is_a(a, GENERATORS) and is_a(b, GENERATORS)):
            continue
        if type(a) is not type(b):
            return False
        seen[id(a), id(b)] = pair
        ours, theirs = _contents(a, not owners), _contents(b, not owners)
        if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
            waiting += zip(ours, theirs, strict=True)
        elif isinstance(ours, list) or ours != theirs:
            return False
    return True


def _contents(value: Any, seeds: bool) -> object:
    """Return a list of what the value consists of, or else something that `==` can compare."""
    cls: Any = type(value)
    if is_a(value, (np.ndarray, np.generic)):
        is_plain = value.dtype != object
        return (value.dtype, value.shape, value.tobytes()) if is_plain else [value.tolist()]
    if is_a(value, SCALARS) or (cls in (list, tuple) and set(map(type, value)) <= _PLAIN_TYPES):
        return repr(value)
    if is_a(value, (type, type(sys), set, frozenset)):
        return value
    if cls in (list, tuple):
        return list(value)
    if cls is dict:
        return [it for it in value.items() if seeds or not is_seed_name(it[0])]
    if cls is type(same):
        return [id(value.__code__), value.__defaults__, value.__closure__]
    # The pickle of a frame shows how its columns happen to be stored, and a tensor's its address.
    if package_of(cls) == "pandas" and getattr(value, "ndim", 0) == 2:
        return [value.axes, [column for _, column in value.items()]]
    stored = None if is_opaque(value) else attributes(value)
    with suppress(Exception):
        if hasattr(cls, "__array__") and hasattr(cls, "tolist"):
            extras = [getattr(value, name, None) for name in ("index", "requires_grad")]
            return [np.asarray(detached(value)), *extras]
        # An object that is written in C shows its state only to pickle.
        reduced = [value.cell_contents] if cls is CellType else cls.__reduce_ex__(value, 4)
        return [stored, *(list(it) if is_a(it, Iterator) else it for it in reduced)]
    # A lock or a file cannot be pickled, and is nothing that a detector learns.
    return [stored]
