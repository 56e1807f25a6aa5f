"""The variables that a detector's code refers to, as they were when it was passed.

A check may repeat a run long after a loop has moved on to the next value of its variable.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from types import CodeType, FunctionType, MethodType
from typing import Any

from pytest_tadeval.detectors.adapter import package_of
from pytest_tadeval.detectors.state import SCALARS, copied, is_opaque, parts, same

# Settings are copied, to notice when they are changed in place. Data and models are larger.
_MOST_PARTS = 1_000
_MOST_BYTES = 1 << 20


@dataclass
class Variable:
    """A variable of a function's closure, or a global that it names."""

    function: FunctionType
    name: str
    value: Any = None
    copy: Any = None

    def read(self) -> Any:
        """Return the value that it has, or `...` if it has none."""
        if cell := self._cell():
            with suppress(ValueError):
                return cell.cell_contents
            return ...
        return self.function.__globals__.get(self.name, ...)

    def write(self, value: object) -> None:
        if cell := self._cell():
            cell.cell_contents = value
        elif value is ...:
            self.function.__globals__.pop(self.name, None)
        else:
            self.function.__globals__[self.name] = value

    def earlier(self) -> Any:
        """Return the object that it had, or its copy if the object has been changed."""
        return self.value if self.copy is None or same(self.value, self.copy) else self.copy

    def _cell(self) -> Any:
        names, cells = self.function.__code__.co_freevars, self.function.__closure__ or ()
        return cells[names.index(self.name)] if self.name in names else None


@dataclass
class Snapshot:
    """Puts variables back for the length of a run.

    >>> gain = 1
    >>> def detector(X): return gain * X
    >>> snapshot = Snapshot.of(detector)
    >>> gain = -1
    >>> with snapshot.restored():
    ...     detector(5)
    5
    >>> detector(5)
    -5
    """

    variables: list[Variable]

    @classmethod
    def of(cls, source: object) -> Snapshot:
        variables: dict[tuple[int, str], Variable] = {}
        waiting, seen = _functions_in(source), set()
        modules = {function.__module__ for function in waiting}
        while waiting:
            if (function := waiting.pop()) in seen:
                continue
            seen.add(function)
            names = _global_names(function.__code__) if function.__module__ in modules else ()
            for name in {*function.__code__.co_freevars, *names}:
                variable = Variable(function, name)
                key = id(variable._cell() or function.__globals__), name
                if key not in variables and (value := variable.read()) is not ...:
                    variable.value, variable.copy = value, _copy_if_small(value)
                    variables[key] = variable
                    waiting += _functions_in(value)
        return cls(list(variables.values()))

    @contextmanager
    def restored(self) -> Iterator[None]:
        with ExitStack() as undo:
            for variable in list(self.variables):
                if (earlier := variable.earlier()) is not (present := variable.read()):
                    undo.callback(variable.write, present)
                    variable.write(earlier)
                else:
                    undo.callback(self._forget_if_changed, variable)
            yield

    def _forget_if_changed(self, variable: Variable) -> None:
        """What a run itself changes is a counter, a log or a cache, and no setting."""
        if variable.earlier() is not variable.read():
            self.variables = [it for it in self.variables if it is not variable]

    def __reduce__(self) -> tuple[type[Snapshot], tuple[object, ...]]:
        # The other variables travel with their functions, or exist where those are imported.
        moved = [it for it in self.variables if it.earlier() is not it.read()]
        return Snapshot, ([Variable(it.function, it.name, it.earlier()) for it in moved],)


def _functions_in(whole: object) -> list[FunctionType]:
    """Return the user's functions that an object is, holds or has as methods."""
    found: list[Any] = []
    for part in islice(parts(whole), _MOST_PARTS):
        if isinstance(part, FunctionType):
            found.append(part)
        elif isinstance(part, partial):
            found += _functions_in([part.func, part.args, part.keywords])
        elif isinstance(part, MethodType):
            found.append(part.__func__)
        elif inspect.isclass(part) or not is_opaque(part):
            for cls in (part if inspect.isclass(part) else type(part)).__mro__:
                found += map(_unwrapped, vars(cls).values())
    return [it for it in found if isinstance(it, FunctionType) and not _is_installed(it)]


def _unwrapped(member: object) -> object:
    if isinstance(member, staticmethod | classmethod):
        return member.__func__
    return member.fget if isinstance(member, property) else member


def _is_installed(function: FunctionType) -> bool:
    in_folder = any(
        it in function.__code__.co_filename for it in ("site-packages", "dist-packages")
    )
    return in_folder or package_of(function) in sys.stdlib_module_names


def _global_names(code: CodeType) -> set[str]:
    inner = (_global_names(it) for it in code.co_consts if isinstance(it, CodeType))
    return set(code.co_names).union(*inner)


def _copy_if_small(value: object) -> object:
    if isinstance(value, SCALARS) or inspect.isroutine(value) or inspect.isclass(value):
        return None
    with suppress(Exception):
        held = list(islice(parts(value), _MOST_PARTS))
        size = sum(map(sys.getsizeof, held)) + sum(getattr(it, "nbytes", 0) for it in held)
        # The end of a copy could close or delete what the original still uses.
        owns_resource = any(hasattr(type(it), "__del__") for it in held)
        if len(held) < _MOST_PARTS and size < _MOST_BYTES and not owns_resource:
            twin = copied(value)
            return twin if same(value, twin) else None
    return None
