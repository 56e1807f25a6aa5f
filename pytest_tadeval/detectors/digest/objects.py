"""Take a detector apart, and spell its parts alike on every machine.

The walk runs none of the user's code. It reads an object's fields directly, so that no property or
`__getattr__` is called, and it asks for `type(part)` because `isinstance` would ask a proxy.
"""

import sys
from argparse import Namespace
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ctypes import c_void_p
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path, PurePath
from types import BuiltinFunctionType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from pytest_tadeval.detectors.adapter import package_of
from pytest_tadeval.detectors.digest.origins import file_of, libraries_of
from pytest_tadeval.detectors.digest.settings import is_absolute
from pytest_tadeval.detectors.inspection import constructor_parameters
from pytest_tadeval.detectors.state import (
    CONTAINERS,
    LEAVES,
    attributes,
    detached,
    held,
    is_a,
    referred,
)

UNREADABLE = "<unreadable>"
"""Stands for the state of a compiled object that cannot be pickled."""

# Arguments lie near the top. Far below them is only what was learned, which the scores show.
_MOST_PARTS, _MOST_VALUES, _MOST_OBJECTS = 5000, 1000, 50

_PRINTED = (
    int,
    bytes,
    bytearray,
    range,
    slice,
    date,
    time,
    timedelta,
    Decimal,
    Enum,
    np.dtype,
    np.generic,
)
_CODE = (type, FunctionType, ModuleType)
# The state of these packages' objects tells of the session or of chance, and not of the detector.
_CLOSED = ("pytest_tadeval.", "_pytest.", "numpy.random.")
# The other fields of Python's own objects differ between its versions.
_PYTHONS_FIELDS = (
    "func",
    "args",
    "keywords",
    "__func__",
    "__self__",
    "default_factory",
    "pattern",
    "maxlen",
)


def walk(name: str, root: object) -> Iterator[tuple[str, Any, bool]]:
    """Yield the path of each part, the part, and whether it is an argument. The nearest come first.

    >>> [path for path, _, _ in walk("it", SimpleNamespace(limits=[2, 3]))]
    ['it', 'it.limits', 'it.__class__', 'it.limits[0]', 'it.limits[1]']
    """
    pending: list[tuple[str, Any, bool]] = [(name, root, True)]
    opened: dict[int, object] = {}
    for path, part, is_argument in islice(pending, _MOST_PARTS):
        yield path, part, is_argument
        # Python shares equal tuples as it sees fit, so each one is opened again.
        kind: Any = type(part)
        if kind not in LEAVES and (id(part) not in opened or kind is tuple):
            opened[id(part)] = part
            items, defaults = list(islice(_items(part), _MOST_VALUES)), _defaults(kind)
            # The first trees of a forest must be seen in full, however many there are.
            if items and attributes(items[0][1]):
                del items[_MOST_OBJECTS:]
            pending += [(f"{path}[{key}]", it, is_argument) for key, it in items]
            for key, it in _fields(part).items():
                # What has its default is left out, so that a library can add a parameter.
                if type(it) not in LEAVES or spelled(it) != defaults.get(key, "None"):
                    # A partial, a closure or a wrapper holds only what it was given.
                    inherits = key in ("", "__class__") or _is_pythons(kind)
                    pending.append(
                        (f"{path}.{key}", it, is_argument if inherits else key in defaults)
                    )


def spelled(value: Any) -> str:
    """Return a value's text or its class's name, or "" where neither is the same everywhere.

    >>> spelled(0.1 + 0.2), spelled(np.int32(3)), spelled(np.log), spelled(Path(__file__))
    ('0.3', '3', 'log', "'objects.py'")
    """
    kind = type(value)
    if issubclass(kind, float | np.floating):
        # Processors differ in the last bits of a result.
        return f"{value:.9g}" if issubclass(kind, float) else f"{value:.4g}"
    if issubclass(kind, str | PurePath):
        if is_absolute(text := str(value)):
            text = Path(text).name if Path(text).suffix and not Path(text).is_dir() else ""
        return ascii(text.replace("\\", "/"))
    if issubclass(kind, np.ndarray) and value.dtype.kind in "biuf":
        # Of many rounded weights, one would round the other way, so only their sums are rounded.
        values = np.nan_to_num(np.asarray(value, float).ravel(), posinf=0, neginf=0)
        weighted = values * np.sqrt(np.arange(1, value.size + 1) / max(value.size, 1))
        return f"{value.shape} {weighted.sum(where=values > 0):.5g} {abs(weighted).sum():.5g}"
    if issubclass(kind, _PRINTED) or value is None:
        return str(value)
    is_named = issubclass(kind, (*_CODE, BuiltinFunctionType, np.ufunc))
    return value.__name__ if is_named else "" if _is_pythons(kind) else kind.__name__


def files_of(part: Any, *, needs_source: bool) -> set[Path]:
    """Return the files of a module, a function, or a class with its bases and its methods."""
    if not is_a(part, _CODE):
        return set()
    members = [*part.__mro__, *vars(part).values()] if is_a(part, type) else [part]
    files = {file for it in members if is_a(it, _CODE) and (file := file_of(it))}
    if needs_source and not files and FunctionType in map(type, members):
        raise FileNotFoundError("A class or a function has no source.")
    return files


def _items(part: Any) -> Iterable[tuple[object, object]]:
    """Return a container's items, under keys that do not depend on the hashes of strings."""
    if is_a(part, OrderedDict):
        return enumerate(OrderedDict.items(part))
    if is_a(part, (dict, set, frozenset)):
        pairs = dict.items(part) if is_a(part, dict) else ((it, it) for it in part)
        return sorted(((_key(key), it) for key, it in pairs), key=lambda pair: pair[0])
    if type(part) is np.ndarray and part.dtype.kind not in "biuf":
        names = part.dtype.names
        return [(name, part[name]) for name in names] if names else enumerate(part.flat)
    return enumerate(held(part) if is_a(part, CONTAINERS) else ())


def _key(key: object) -> str:
    return ",".join(map(_key, key)) if type(key) is tuple else spelled(key)


def _fields(part: Any) -> dict[str, object]:
    """Return what an object holds by name. For a function, that is its closure and defaults."""
    kind: Any = type(part)
    if issubclass(kind, type):
        # A test may have set a plain attribute of one of the project's classes.
        own = [vars(base).items() for base in reversed(part.__mro__) if not _is_foreign(base)]
        return {name: it for name, it in chain(*own) if type(it) in LEAVES and name[0] != "_"}
    if issubclass(kind, (ModuleType, np.ndarray, *_PRINTED)) or str(kind.__module__).startswith(
        _CLOSED
    ):
        return {}
    fields = attributes(part)
    if "__wrapped__" in fields and _is_foreign(part):
        # This is a library's wrapper, such as numba's, which fills with what it has compiled.
        return {"": fields["__wrapped__"]}
    if kind is FunctionType:
        # A lambda or an inner function may hold values that its source lacks.
        return {"": referred(part)} if "<" in part.__code__.co_qualname else {}
    if _is_pythons(kind) and kind not in (SimpleNamespace, Namespace):
        return {name: getattr(part, name) for name in _PYTHONS_FIELDS if hasattr(kind, name)}
    if (_has_compiled_base(kind) or c_void_p in map(type, fields.values())) and _is_foreign(part):
        fields = {name: fields[name] for name in _defaults(kind) if name in fields}
        fields["state"] = _compiled_state(part)
    return {name: it for name, it in fields.items() if name[:2] != "__"} | {"__class__": kind}


@lru_cache(maxsize=4096)
def _has_compiled_base(kind: type) -> bool:
    files = [file_of(base) for base in kind.__mro__ if not _is_pythons(base)]
    return hasattr(kind, "__array__") or any(not it or it.suffix != ".py" for it in files)


def _compiled_state(part: Any) -> object:
    """Return what pickling would save of a compiled object, such as a tree of scikit-learn."""
    with suppress(Exception):
        is_array = hasattr(type(part), "__array__")
        return np.asarray(detached(part)) if is_array else part.__reduce_ex__(2)[1:3]
    return UNREADABLE


@lru_cache(maxsize=4096)
def _defaults(kind: type) -> dict[str, str]:
    """Return the parameters of a class's constructor, with the text of each one's default."""
    return {name: spelled(it.default) for name, it in constructor_parameters(kind).items()}


def _is_foreign(part: object) -> bool:
    """Whether a function, a class or another object's class is from outside the project."""
    file = file_of(part if is_a(part, _CODE) else type(part))
    return file is None or libraries_of(file) is not None


def _is_pythons(kind: type) -> bool:
    return package_of(kind) in sys.stdlib_module_names
