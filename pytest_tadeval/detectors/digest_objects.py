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
from typing import Any

import numpy as np

from pytest_tadeval.detectors.digest_origins import PLATFORM, UnknownCodeError, origin
from pytest_tadeval.detectors.digest_syntax import Dotted
from pytest_tadeval.detectors.state import attributes

Code = type | FunctionType | ModuleType

# Parameters lie near the top. Below them is what was learned, which the scores show anyway.
_MOST_OPENED = 300
_MOST_ITEMS = 100

_LEAVES = {int, float, str, bool, bytes, type(None)}
# Where the wrappers of Python, numpy and numba keep what they wrap.
_WRAPPED = ("__wrapped__", "__func__", "func", "fget", "fset", "pyfunc", "default_factory")
_OF_ONE_MACHINE = re.compile(r"^(/|[A-Za-z]:[\\/]).*[\\/].*|(?<= at )0x[0-9a-fA-F]+")


def parts(root: object, name: str) -> Iterator[tuple[Dotted, object]]:
    """Yield an object and what it holds, breadth first, each with the way to it.

    >>> [path for path, _ in parts(SimpleNamespace(sizes=[3]), "it")]
    [('it',), ('it', 'sizes'), ('it', 'sizes', 'len'), ('it', 'sizes', '0')]
    """
    pending: deque[tuple[Dotted, object]] = deque([((name,), root)])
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
        is_plain = value.size <= _MOST_ITEMS and value.dtype.kind in "biuf"
        return " ".join(f"{it:.5g}" for it in value.ravel().tolist()) if is_plain else ""
    if not isinstance(value, Code) and origin(file_of(type(value))) != PLATFORM:
        return type(value).__name__
    name = getattr(value, "__name__", "") if callable(value) or isinstance(value, Code) else ""
    return name.rpartition(".")[2] if isinstance(name, str) else ""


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
