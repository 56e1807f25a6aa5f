"""The size of a detector's state: the bytes of a pickle of all that it holds.

`pickle.dumps` itself will not do. It refuses lambdas, locks and deep trees, and it calls the
detector's `__getstate__`, which may hide a cache that grows, or change the running detector.
"""

import gc
import inspect
import pickle
import sys
import warnings
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from types import FunctionType, GeneratorType, ModuleType
from typing import Any, TypeGuard

from pytest_tadeval.detectors.state import is_opaque, parts

# These cannot be pickled, but they hold no data either, so nobody needs to be told.
_MODULES_WITHOUT_DATA = ("_thread", "weakref")
_STUB = (tuple, ())
_MOST_PARTS = 1_000


def state_size(*held: object) -> tuple[int, set[str]]:
    """Return the bytes of state, and the names of the types whose contents cannot be seen.

    >>> short, long = (state_size(lambda seen=[0.5] * n: seen)[0] for n in (100, 200))
    >>> long - short
    900
    """
    sizer = _Sizer(counter := _Counter())
    sizer.pending += held
    with warnings.catch_warnings(action="ignore"), _no_collections():
        while sizer.pending:
            level, sizer.pending = sizer.pending, []
            try:
                sizer.dump(level)
            except RecursionError:
                sizer.unseen.add("deeply nested container")
    return counter.size, sizer.unseen


class SharedLists:
    """The lists that a detector's classes and their modules hold, which outlive each run.

    Only what a run adds to them is its state. A dict or a deque with a `maxlen` is left out, as a
    cache fills in one run and not in the next.

    >>> class Keeping:
    ...     seen = [1]
    >>> shared = SharedLists(Keeping())
    >>> Keeping.seen += [2, 3]
    >>> shared.added()
    [[2, 3]]
    """

    def __init__(self, detector: object) -> None:
        held = (it for it in islice(parts(detector), _MOST_PARTS) if not is_opaque(it))
        classes = {cls for kind in set(map(type, held)) for cls in kind.__mro__}
        owners = {*classes, *filter(None, (sys.modules.get(cls.__module__) for cls in classes))}
        self._lists = [
            (owner, name, len(value))
            for owner in owners
            for name, value in vars(owner).items()
            if _is_list(value)
        ]

    def added(self) -> list[list[object]]:
        now = ((vars(owner).get(name), length) for owner, name, length in self._lists)
        return [list(islice(it, old, None)) for it, old in now if _is_list(it) and len(it) > old]


def _is_list(value: Any) -> TypeGuard[Collection[object]]:
    return type(value) is list or (type(value) is deque and value.maxlen is None)


@contextmanager
def _no_collections() -> Iterator[None]:
    """The objects made on the way would set off a full collection, which takes far longer."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Counter:
    size = 0

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes


class _Sizer(pickle.Pickler):
    """Writes a stub for each object, and leaves its contents for later, so nothing nests deeply.

    Numbers, strings and built-in containers never come here: pickle writes them itself.
    """

    def __init__(self, counter: _Counter) -> None:
        super().__init__(counter, protocol=5)
        self.pending: list[object] = []
        self.unseen: set[str] = set()
        self._plain: set[type] = set()

    def reducer_override(self, part: Any) -> Any:
        if type(part) in self._plain:
            self.pending.append(part.__dict__)
            return _STUB
        if part is tuple:
            return NotImplemented
        try:
            self.pending += _contents(part)
        except Exception:
            if (attributes := object.__getstate__(part)) is not None:
                self.pending.append(attributes)
            elif type(part).__module__ not in _MODULES_WITHOUT_DATA:
                self.unseen.add(type(part).__name__)
        if _is_plain(type(part)):
            self._plain.add(type(part))
        return _STUB


def _contents(part: Any) -> list[object]:
    if isinstance(part, type | ModuleType):
        return []
    if isinstance(part, FunctionType):
        return [part.__defaults__, [cell.cell_contents for cell in part.__closure__ or ()]]
    if isinstance(part, GeneratorType):
        return [dict(inspect.getgeneratorlocals(part))]
    # A class with its own __reduce__, such as random.Random, may hold more than its attributes.
    if isinstance(type(part).__getstate__, FunctionType) and not _has_own_reduce(type(part)):
        items = [kind(part) for kind in (dict, list) if isinstance(part, kind)]
        return [object.__getstate__(part), *items]
    reduced = part.__reduce_ex__(5)
    if isinstance(reduced, str):
        return []
    contents = [*reduced[1], *reduced[2:3]]
    for items in reduced[3:5]:
        contents += items or ()
    return contents


def _is_plain(cls: type) -> bool:
    """Whether an instance is no more than its `__dict__`, as the many nodes of a tree are."""
    has_only_dict = cls.__basicsize__ == _Counter.__basicsize__ and cls.__dictoffset__ != 0
    return has_only_dict and not _has_own_reduce(cls)


def _has_own_reduce(cls: type) -> bool:
    return any(
        getattr(cls, it) is not getattr(object, it) for it in ("__reduce__", "__reduce_ex__")
    )
