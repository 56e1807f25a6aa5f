"""Take an object apart, and spell its parts alike on every machine."""

from __future__ import annotations

import re
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from enum import Enum
from functools import lru_cache, partial
from itertools import islice
from numbers import Number
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.detectors.adapter import Adapter
from pytest_tadeval.detectors.digest.origins import PLATFORM, UnknownCodeError, origin
from pytest_tadeval.detectors.digest.syntax import Dotted
from pytest_tadeval.detectors.inspection import constructor_parameters
from pytest_tadeval.detectors.state import SEED_NAMES, attributes, same

Code = type | FunctionType | ModuleType
Value = tuple[Dotted, str]
"""The way to a part, and its text."""

# Parameters lie near the top. Below them is what was learned, which the scores show anyway.
_MOST_OPENED = 300
_MOST_ITEMS = 100
_MOST_SUMMED = 1_000_000

_LEAVES = {int, float, str, bool, bytes, type(None)}
# Where the wrappers of Python, numpy and numba keep what they wrap.
_WRAPPED = ("__wrapped__", "__func__", "func", "fget", "fset", "pyfunc", "default_factory")
_OF_ONE_MACHINE = re.compile(r"(^|(?<=://))(/|[A-Za-z]:[\\/]).*[\\/].*|(?<= at )0x[0-9a-fA-F]+")


class Outline(NamedTuple):
    """What a digest needs of a detector that has not run."""

    values: list[Value]
    arguments: list[Value]
    """What tells it from others of its class."""
    code: set[Code]
    connect: object


def outline(detector: object, adapter: Adapter | None) -> Outline:
    found = list(_parts(detector, ("detector",)))
    values = [(path, spelled(part)) for path, part in found]
    code = {_code_of(part) for _, part in found}
    return Outline(values, _arguments(detector) or values, code, adapter and adapter.connect)


def _arguments(detector: object) -> list[Value]:
    """Those that are not the default, if all are kept. Few edits to the class change these."""
    if isinstance(detector, partial):
        inner = _arguments(detector.func)
        return inner and inner + values_in((detector.args, detector.keywords), ("call",))
    held, parameters = attributes(detector), constructor_parameters(type(detector))
    names = parameters.keys() - SEED_NAMES
    if not names or names - held.keys():
        return []
    given = {name: held[name] for name in names if not same(held[name], parameters[name].default)}
    return values_in(given, (type(detector).__name__,))


def values_in(root: object, name: Dotted) -> list[Value]:
    """The text of an object and of what it holds.

    >>> values_in(SimpleNamespace(sizes=[3]), ("it",))[2:]
    [(('it', 'sizes', 'len'), '1'), (('it', 'sizes', '0'), '3')]
    """
    return [(path, spelled(part)) for path, part in _parts(root, name)]


def code_in(root: object) -> set[Code]:
    """The classes and functions that an object is or holds."""
    return {_code_of(part) for _, part in _parts(root, ())}


def _code_of(part: object) -> Code:
    return part if isinstance(part, Code) else type(part)


def _parts(root: object, name: Dotted) -> Iterator[tuple[Dotted, object]]:
    """An object and what it holds, breadth first, each with the way to it."""
    pending: deque[tuple[Dotted, object]] = deque([(name, root)])
    opened: dict[int, object] = {}
    left = _MOST_OPENED
    while pending:
        path, part = pending.popleft()
        yield path, part
        if left and type(part) not in _LEAVES and id(part) not in opened:
            left -= 1
            if not isinstance(part, tuple | frozenset):  # Python shares equal ones as it sees fit
                opened[id(part)] = part
            pending.extend(((*path, step), held) for step, held in _held(part))


def spelled(value: Any) -> str:
    """A value's text, or the name of its class. It is "" where neither is the same everywhere.

    >>> spelled(0.1 + 0.2), spelled(np.int32(3)), spelled(np.mean), spelled("/home/me/model.pkl")
    ('0.3', '3', 'mean', "''")
    """
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item() if value.dtype.kind != "f" else float(value)
    if isinstance(value, float):
        return f"{value:.9g}"  # the last bits of a logarithm differ between platforms
    if isinstance(value, str | PurePath):
        text = value.as_posix() if isinstance(value, PurePath) else value
        return ascii(_OF_ONE_MACHINE.sub("", text))
    if isinstance(value, Number | bytes | timedelta | range | slice | np.dtype | None):
        return str(value)
    if isinstance(value, np.ndarray):
        return " ".join(f"{it:.5g}" for it in _summary(value)) if value.dtype.kind in "biuf" else ""
    if not isinstance(value, Code) and origin(file_of(type(value))) != PLATFORM:
        return type(value).__name__
    name = getattr(value, "__name__", "") if callable(value) or isinstance(value, Code) else ""
    return name.rpartition(".")[2] if isinstance(name, str) else ""


def _summary(array: NDArray[Any]) -> list[float]:
    """A small array's values, or else a sum in which each place has its own weight."""
    values = np.asarray(array).flat[:: array.size // _MOST_SUMMED + 1].astype(float)
    if array.size <= _MOST_ITEMS:
        return list(values)
    with np.errstate(all="ignore"):
        return [np.sum(values * np.sqrt(np.arange(len(values)) + 1), where=np.isfinite(values))]


def closure(function: FunctionType) -> dict[str, object]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            variables[name] = cell.cell_contents
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def defaults(function: FunctionType) -> dict[str, object]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    given = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return dict(given) | (function.__kwdefaults__ or {})


def namespace_of(code: Code) -> Mapping[str, Any]:
    """The globals of the module that defines this."""
    if isinstance(code, ModuleType):
        return vars(code)
    if isinstance(code, FunctionType):
        return code.__globals__
    for method in vars(code).values():
        if (
            isinstance(method, FunctionType)
            and method.__globals__.get("__name__") == code.__module__
        ):
            return method.__globals__
    return getattr(sys.modules.get(code.__module__), "__dict__", {"__name__": code.__module__})


def _file_of(code: Code) -> str:
    """The file that defines this, or "" if it is built into Python."""
    namespace = namespace_of(code)
    if file := namespace.get("__file__") or next(iter(namespace.get("__path__", ())), None):
        return str(file)
    name = str(namespace.get("__name__"))
    if name in sys.stdlib_module_names or name.startswith(("namedtuple_", "_cython_")):
        return ""
    # A compiled module's own submodules have no file.
    if (parent := sys.modules.get(name.rpartition(".")[0])) is not None:
        return file_of(parent)
    raise UnknownCodeError


file_of: Callable[[Code], str] = lru_cache(maxsize=4096)(_file_of)


def _held(part: Any) -> Iterator[tuple[str, object]]:
    if isinstance(part, type | ModuleType | Enum):
        return
    is_foreign = origin(file_of(part if isinstance(part, FunctionType) else type(part))) == PLATFORM
    if isinstance(part, FunctionType):
        yield from () if is_foreign else sorted((defaults(part) | closure(part)).items())
    elif not is_foreign or isinstance(part, SimpleNamespace):
        yield from sorted(it for it in attributes(part).items() if not it[0].startswith("__"))
    if isinstance(part, np.ndarray):
        yield "shape", part.shape
    elif isinstance(part, dict | list | tuple | deque | set | frozenset):
        yield (
            "len",
            (len(part), getattr(part, "maxlen", None)) if type(part) is deque else len(part),
        )
        yield from islice(_items(part), _MOST_ITEMS)
        is_long = isinstance(part, list | tuple) and len(part) > _MOST_ITEMS
        if is_long and set(map(type, part)) <= {int, float}:
            yield "all", np.array(part)
    elif isinstance(part, partial):
        yield from (("args", part.args), ("keywords", part.keywords))
    elif isinstance(part, MethodType):
        yield "self", part.__self__
    for name in _WRAPPED if is_foreign or isinstance(part, FunctionType) else _WRAPPED[:1]:
        if hasattr(type(part), name) or name in getattr(part, "__dict__", ()):
            # Without a name of its own, as versions of numpy wrap different functions.
            yield "", getattr(part, name, None)


def _items(container: Any) -> Iterable[tuple[str, object]]:
    """In an order that does not depend on the hashes of strings."""
    if isinstance(container, list | tuple | deque):
        return ((str(place), item) for place, item in enumerate(container))
    if isinstance(container, OrderedDict):
        return ((f"{place} {_key(it[0])}", it[1]) for place, it in enumerate(container.items()))
    if len(container) > 10 * _MOST_ITEMS:
        return ()
    pairs = container.items() if isinstance(container, dict) else ((it, it) for it in container)
    return sorted(((_key(key), value) for key, value in pairs), key=lambda pair: pair[0])


def _key(key: object) -> str:
    return f"({','.join(map(_key, key))})" if isinstance(key, tuple) else spelled(key)
