"""Copy the user's objects, and tell whether two of them hold the same."""

import copy
import dis
import gc
import inspect
import io
import pickle
import random
from collections import defaultdict, deque
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from types import BuiltinMethodType, CellType, FunctionType, ModuleType
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.detectors.adapter import label
from pytest_tadeval.detectors.generators import GENERATORS, GLOBALS
from pytest_tadeval.detectors.state import (
    detached,
    is_a,
    is_opaque,
    parts,
    referred,
)
from pytest_tadeval.errors import DetectorError

_NEAREST_PARTS = 200
_KEPT_ALIVE: list[object] = []


def copied(value: Any, memo: dict[int, Any] | None = None) -> Any:
    """Return a deep copy that shares the global random generators with the original.

    `memo` is that of `copy.deepcopy`: it gets the copy of each part under the original's id.
    """
    if type(value) is FunctionType:
        return value
    memo = {} if memo is None else memo
    memo |= {id(shared): shared for shared in GLOBALS}
    nearest = {id(it): it for it in islice(parts(value), _NEAREST_PARTS)}
    for key, it in nearest.items():
        # A bare object is a sentinel, which the detector's code knows by its identity.
        if type(it) is object:
            memo[key] = it
        # deepcopy takes a generator's 625 numbers one by one, which lasts as long as a short run.
        elif type(it) is random.Random and key not in memo:
            memo[key] = random.Random.__new__(random.Random)
            memo[key].setstate(it.getstate())
        # deepcopy would cut a view off from the array that it writes into.
        elif type(it) is np.ndarray and _is_buffer(base := it.base) and id(base) in nearest:
            buffer, offset = copy.deepcopy(base, memo), it.ctypes.data - base.ctypes.data
            memo[key] = np.ndarray(it.shape, it.dtype, buffer, offset, it.strides)
    try:
        duplicate = copy.deepcopy(value, memo)
    except Exception as error:
        raise _cannot_copy(value, str(error)) from error
    finally:
        keep_alive(memo.values())
    for it in memo.values():
        if type(it) is defaultdict and type(it.default_factory) is FunctionType:
            it.default_factory = _over_copies(it.default_factory, memo)
    return duplicate


def _over_copies(function: FunctionType, memo: dict[int, Any]) -> FunctionType:
    """Return a function like `lambda: deque(maxlen=self.k)` that uses the copy of `self`."""
    cells = tuple(
        next((CellType(memo[id(it)]) for it in gc.get_referents(cell) if id(it) in memo), cell)
        for cell in function.__closure__ or ()
    )
    new = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, cells)
    new.__kwdefaults__ = function.__kwdefaults__
    return new if cells else function


def _is_buffer(base: Any) -> TypeGuard[NDArray[Any]]:
    return type(base) is np.ndarray and base.flags.forc and not base.dtype.hasobject


def left_behind(duplicate: object, memo: dict[int, Any]) -> list[object]:
    """Return the parts of the original that its copy still uses, and that a run could change.

    `deepcopy` shares functions, so `self.error = lambda x: x - self.mean` goes on reading the
    original's mean.

    >>> seen, memo = [1], {}
    >>> left_behind(copied({"seen": seen, "push": seen.append}, memo), memo)
    [[1]]
    """
    return [
        it
        for it in parts(duplicate, referred)
        if (memo.get(id(it), it) is not it and _can_change(it)) or _keeps_state(it)
    ]


def _can_change(part: object) -> bool:
    return not is_opaque(part) or type(part).__hash__ is None or is_a(part, GENERATORS)


def _keeps_state(part: Any) -> bool:
    """Whether this is a function or a method with a state that nothing else holds."""
    if type(part) is not FunctionType:
        owner = part.__self__ if type(part) is BuiltinMethodType else None
        return is_a(owner, GENERATORS) and owner not in GLOBALS
    code = part.__code__
    holds_container = any(is_a(it, (list, dict, set, deque)) for it in referred(part))
    steps = dis.get_instructions(code) if code.co_freevars else ()
    has_nonlocal = any(it.opname == "STORE_DEREF" and it.argval in code.co_freevars for it in steps)
    return has_nonlocal or (holds_container and "__init__.<locals>" in code.co_qualname)


def check_independent(detector: object, originals: list[object]) -> None:
    """Refuse a copy that uses any of the parts that were left behind."""
    if originals and not set(map(id, originals)).isdisjoint(map(id, parts(detector, referred))):
        raise _cannot_copy(
            detector,
            "it holds a function, such as a lambda that uses self, which would go on using your "
            "instance. For a batch detector that never changes, pass fit='never'",
        )


def _cannot_copy(detector: object, reason: str) -> DetectorError:
    return DetectorError(
        f"{label(detector)} cannot be copied ({reason}), and each run needs its own. "
        "Pass its class, or a factory that makes a new one."
    )


def keep_alive(duplicates: Iterable[object]) -> None:
    """Keep the `__del__` of our duplicates from removing a folder that the original still uses.

    A class that says how it is copied, as XGBoost's model does, gives its copy its own resources.
    """
    _KEPT_ALIVE.extend(it for it in duplicates if _may_free_too_much(type(it)))  # type: ignore[arg-type]


@lru_cache(maxsize=512)
def _may_free_too_much(cls: type) -> bool:
    is_declared = hasattr(cls, "__deepcopy__") or hasattr(cls, "__setstate__")
    return inspect.isfunction(getattr(cls, "__del__", None)) and not is_declared


def snapshot(value: object, owner: object = None) -> object:
    """Return a pickle of the value, to compare with another one of the same process.

    It leaves out random generators, and references to the `owner`. The snapshot of what cannot be
    pickled equals no other.

    >>> snapshot({"w": np.array([np.nan])}) == snapshot({"w": np.array([np.nan])})
    True
    >>> snapshot([0.0]) == snapshot([0])
    False
    """
    pickler = _ByValue(file := io.BytesIO(), protocol=4)
    pickler.owner = owner
    try:
        pickler.dump(value)
    except Exception:
        return object()
    return file.getvalue()


class _ByValue(pickle.Pickler):
    """Replaces what pickle refuses, and what it writes differently for equal values."""

    owner: object

    def persistent_id(self, it: Any) -> object:
        cls: Any = type(it)
        if it is self.owner or issubclass(cls, GENERATORS):
            return 0
        if issubclass(cls, (type, ModuleType)):
            return id(it)
        if cls is FunctionType:
            # In a copy of the owner, a closure over `self` still holds the original.
            used = [part for part in referred(it) if type(part) is not type(self.owner)]
            return [id(it.__code__), *used]
        # pickle shows whether two equal strings or tuples are one object, and the order of a set.
        if cls in (str, bytes, set) or is_a(it, np.dtype):
            return hash(frozenset(it) if cls is set else it)
        if cls is tuple:
            return list(it)
        # The pickle of a frame shows how its columns are stored, and a tensor's its address.
        if hasattr(cls, "__array__") and not issubclass(cls, (np.ndarray, np.generic)):
            # A tensor's `index` is a method, which would lead back to the tensor.
            names = ("requires_grad",) if hasattr(cls, "detach") else ("index", "columns")
            return [np.asarray(detached(it), order="C"), *(getattr(it, key, None) for key in names)]
        return None
