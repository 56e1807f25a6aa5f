"""The size of a detector's state: the bytes of a pickle of all that it holds.

`pickle.dumps` itself will not do. It refuses lambdas, locks and deep trees, and it calls the
detector's `__getstate__`, which may hide a cache that grows, or change the running detector.

Each decision here is made from an object's type. Even `isinstance` would ask the object for its
`__class__`, which a proxy answers by running the code behind it.
"""

import gc
import inspect
import pickle
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from types import FunctionType, GeneratorType, ModuleType
from typing import Any, cast

# These cannot be pickled, but they hold no data either, so nobody needs to be told.
_MODULES_WITHOUT_DATA = ("_thread", "weakref")


def state_size(detector: object, unseen: set[str]) -> int:
    """Return the bytes of state, and add to `unseen` the types whose contents cannot be seen.

    >>> short, long = (state_size(lambda seen=[0.5] * n: seen, set()) for n in (100, 200))
    >>> long - short
    900
    """
    sizer = _Sizer(counter := _Counter(), detector, unseen)
    with warnings.catch_warnings(action="ignore"), ExitStack() as stack:
        # The objects made on the way would set off full collections, which take far longer.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(0)
        while sizer.pending:
            level, sizer.pending = sizer.pending, []
            try:
                sizer.dump(level)
            except RecursionError:
                unseen.add("deeply nested container")
    return counter.size


class _Counter:
    size = 0

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes


class _Sizer(pickle.Pickler):
    """Writes a stub for each object, and leaves its contents for later, so nothing nests deeply.

    Numbers, strings and built-in containers never come here, as pickle writes them itself.
    """

    def __init__(self, counter: _Counter, detector: object, unseen: set[str]) -> None:
        super().__init__(counter, protocol=5)
        self.pending, self._unseen = [detector], unseen
        self._by_attributes: Callable[[type], bool] = cache(_by_attributes)

    def reducer_override(self, part: Any) -> Any:
        if part is tuple:
            return NotImplemented
        try:
            self.pending += (_attributes if self._by_attributes(type(part)) else _contents)(part)
        except Exception:
            found: list[object] = []
            with suppress(Exception):
                self.pending += (found := _attributes(part))
            if not any(found) and type(part).__module__ not in _MODULES_WITHOUT_DATA:
                self._unseen.add(type(part).__name__)
        return tuple, ()


def _by_attributes(cls: type) -> bool:
    """Whether to read the attributes of this class's objects, and call none of their methods."""
    if issubclass(cls, type | ModuleType | FunctionType):
        return False
    is_proxy = hasattr(cls, "__getattr__") or inspect.isfunction(cls.__getattribute__)
    # A class with its own __reduce__, such as random.Random, may hold more than its attributes.
    has_reduce = (cls.__reduce__, cls.__reduce_ex__) != (object.__reduce__, object.__reduce_ex__)
    has_only_dict = cls.__basicsize__ == _Counter.__basicsize__ and cls.__dictoffset__ != 0
    return is_proxy or (not has_reduce and (has_only_dict or inspect.isfunction(cls.__getstate__)))


def _attributes(part: Any) -> list[object]:
    if issubclass(type(part), dict):
        return [object.__getstate__(part), *dict.items(part)]
    items = list.copy(part) if issubclass(type(part), list) else []
    return [object.__getstate__(part), *items]


def _contents(part: Any) -> list[object]:
    if issubclass(type(part), type | ModuleType):
        return []
    if type(part) is FunctionType:
        return [part.__defaults__, [cell.cell_contents for cell in part.__closure__ or ()]]
    if type(part) is GeneratorType:
        return [dict(inspect.getgeneratorlocals(part))]
    reduced = cast(Any, type(part)).__reduce_ex__(part, 5)
    if isinstance(reduced, str):
        return []
    return [*reduced[1], *reduced[2:3], *(it for items in reduced[3:5] for it in items or ())]
