"""What an object holds, and whether two objects hold the same."""

import copy
import inspect
import random
import sys
from collections import deque
from collections.abc import Iterator
from itertools import islice
from numbers import Number
from types import CellType, SimpleNamespace
from typing import Any

import numpy as np

from pytest_tadeval.detectors.adapter import package_of
from pytest_tadeval.detectors.generators import GENERATORS, GLOBALS

SEED_NAMES = ("seed", "random_state")
CONTAINERS = (list, tuple, dict, deque)
SCALARS = (Number, str, bytes, np.generic, type(None))
# Wrappers nest a few deep. Below that lie the nodes of trees, of which there can be millions.
MAX_DEPTH = 6

_PLAIN_TYPES = {bool, int, float, str, type(None)}
_OPAQUE_PACKAGES = sys.stdlib_module_names | {"numpy", "pandas", "scipy", "_pytest"}


def is_seed_name(name: object) -> bool:
    return isinstance(name, str) and name.strip("_") in SEED_NAMES


def is_opaque(value: object) -> bool:
    """Whether this is a function, an array, a logger or the like, which hold no detector."""
    return inspect.isclass(value) or (
        package_of(type(value)) in _OPAQUE_PACKAGES and not isinstance(value, SimpleNamespace)
    )


def attributes(instance: object) -> dict[str, Any]:
    """Return what an instance holds, in slots too."""
    slots = {
        name: getattr(instance, name)
        for cls in type(instance).__mro__
        if "__slots__" in vars(cls)
        for name, member in vars(cls).items()
        if inspect.ismemberdescriptor(member) and hasattr(instance, name)
    }
    return {**getattr(instance, "__dict__", {}), **slots}


def parts(whole: object) -> Iterator[Any]:
    """Yield an object and all that it holds, the outermost first."""
    waiting, seen = deque([(whole, 0)]), {}
    while waiting:
        part, depth = waiting.popleft()
        if isinstance(part, SCALARS):
            yield part
        elif id(part) not in seen and depth <= MAX_DEPTH:
            seen[id(part)] = part
            yield part
            if isinstance(part, CONTAINERS):
                waiting += (
                    (it, depth) for it in (part.values() if isinstance(part, dict) else part)
                )
            elif not is_opaque(part):
                waiting += ((it, depth + 1) for it in attributes(part).values())


def detached(value: Any) -> Any:
    """Return a tensor in a form that numpy can read, and anything else as it is."""
    return value.detach().cpu() if hasattr(value, "detach") else value


def copied(value: Any) -> Any:
    # deepcopy would take a generator's 625 numbers one by one, for as long as a short run takes.
    generators = (it for it in islice(parts(value), 100) if type(it) is random.Random)
    memo = {id(generator): copy.copy(generator) for generator in generators}
    # A copy of a global generator would never be seeded.
    return copy.deepcopy(value, memo | {id(shared): shared for shared in GLOBALS})


def same(first: object, second: object, *, twins: tuple[object, object] | None = None) -> bool:
    """Whether two objects hold the same, to the last bit. The position of a generator aside.

    Between the attributes of `twins`, seeds do not count, nor do references back to the two.

    >>> same({"w": np.array([np.nan])}, {"w": np.array([np.nan])}), same([0.0], [0])
    (True, False)
    >>> same({"seed": 1}, {"seed": None}, twins=(object(), object()))
    True
    """
    waiting: list[tuple[Any, Any]] = [(first, second)]
    seen = {(id(twins[0]), id(twins[1])): twins} if twins else {}
    while waiting:
        a, b = pair = waiting.pop()
        if a is b or (id(a), id(b)) in seen or all(isinstance(it, GENERATORS) for it in pair):
            continue
        if type(a) is not type(b):
            return False
        seen[id(a), id(b)] = pair
        try:
            ours, theirs = _contents(a, not twins), _contents(b, not twins)
        except Exception:
            return False
        if not isinstance(ours, list):
            if ours != theirs:
                return False
        elif isinstance(theirs, list) and len(ours) == len(theirs):
            waiting += zip(ours, theirs, strict=True)
        else:
            return False
    return True


def _contents(value: Any, seeds: bool) -> object:
    """Return a list of what the value consists of, or else something that `==` can compare."""
    if isinstance(value, np.ndarray | np.generic):
        is_plain = value.dtype != object
        return (value.dtype, value.shape, value.tobytes()) if is_plain else [value.tolist()]
    if isinstance(value, SCALARS):
        return repr(value)
    if inspect.isclass(value) or inspect.ismodule(value) or type(value) in (set, frozenset):
        return value
    if type(value) in (list, tuple):
        return repr(value) if set(map(type, value)) <= _PLAIN_TYPES else list(value)
    if type(value) is dict:
        return [it for it in value.items() if seeds or not is_seed_name(it[0])]
    if inspect.isfunction(value):
        return [id(value.__code__), value.__defaults__, value.__closure__]
    if isinstance(value, CellType):
        return [value.cell_contents]
    # The pickle of a frame shows how its columns happen to be stored, and a tensor's its address.
    if package_of(type(value)) == "pandas" and getattr(value, "ndim", 0) == 2:
        return [value.axes, [column for _, column in value.items()]]
    if hasattr(type(value), "__array__") and hasattr(type(value), "tolist"):
        extras = [getattr(value, name, None) for name in ("index", "requires_grad")]
        return [np.asarray(detached(value)), *extras]
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:
        if is_opaque(value):  # A lock or a file: nothing that a detector learns.
            return []
        raise
    # What a pickle leaves out may have been set, too.
    held = None if is_opaque(value) else attributes(value)
    return [held, *(list(it) if isinstance(it, Iterator) else it for it in reduced)]
