"""Take a detector apart, and spell its parts alike on every machine.

The walk runs none of the user's code. It reads an object's fields directly, so that no property or
`__getattr__` is called, and it asks for `type(part)` because `isinstance` would ask a proxy.
"""

import dis
import sys
from argparse import Namespace
from collections import OrderedDict, deque
from collections.abc import Iterable
from contextlib import suppress
from ctypes import c_void_p
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePath
from types import (
    BuiltinFunctionType,
    FunctionType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from pytest_tadeval.detectors.digest.origins import file_of, libraries_of
from pytest_tadeval.detectors.digest.settings import is_absolute
from pytest_tadeval.detectors.inspection import constructor_parameters
from pytest_tadeval.detectors.state import attributes

# Arguments lie near the top. Far below them is only what was learned, which the scores show.
_MOST_PARTS, _MOST_VALUES, _MOST_OBJECTS = 5000, 1000, 50

_LEAVES = {type(None), bool, int, float, str, bytes}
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
_PYTHONS_FIELDS = {"func", "args", "keywords", "__func__", "__self__", "default_factory", "pattern"}


class Outline:
    """What a digest needs of a detector that has not run. It keeps none of its objects."""

    def __init__(self) -> None:
        self.arguments: set[str] = set()
        """Facts about the values that its parts keep under the names of their parameters."""
        self.state: set[str] = set()
        """Facts about their other values, such as weights."""
        self.strings: set[str] = set()
        self.files: set[Path] = set()
        """The files of its classes and functions."""
        self.is_complete = True
        """Whether all the weights that should count could be read."""

    def add(self, name: str, root: object, *, arguments: bool, state: bool) -> None:
        """Add the code that an object holds, and if asked for, its arguments and its state."""
        pending: list[tuple[str, Any, bool]] = [(name, root, True)]
        opened: dict[int, object] = {}
        for path, part, is_argument in islice(pending, _MOST_PARTS):
            kind: type = type(part)
            if (arguments if is_argument else state) and (text := spelled(part)):
                (self.arguments if is_argument else self.state).add(f"{path} = {text}")
                if issubclass(kind, str | PurePath):
                    self.strings.add(str(part))
            # Python shares equal tuples as it sees fit, so each one is opened again.
            if kind not in _LEAVES and (id(part) not in opened or kind is tuple):
                opened[id(part)] = part
                if issubclass(kind, _CODE):
                    self.files |= _files(part, needs_source=is_argument)
                if issubclass(kind, type):
                    self.state |= _class_attributes(part)
                items = list(islice(_items(part), _MOST_VALUES))
                # The first trees of a forest must be seen in full, however many there are.
                if items and attributes(items[0][1]):
                    del items[_MOST_OBJECTS:]
                pending += [(f"{path}[{key}]", held, is_argument) for key, held in items]
                parameters, fields = _parameters(kind), _attributes(part)
                if state and _is_compiled(part, fields):
                    fields = {"state": self._pickled_state(part), "__class__": kind}
                for key, held in sorted(fields.items()):
                    # What has its default is left out, so that a library can add a parameter.
                    if type(held) not in _LEAVES or spelled(held) != parameters.get(key, "None"):
                        # A partial, a closure or a wrapper holds only what it was given.
                        inherits = key in ("", "__class__") or _is_pythons(kind)
                        is_given = is_argument if inherits else key in parameters
                        pending.append((f"{path}.{key}", held, is_given))

    def _pickled_state(self, part: Any) -> object:
        """Return what pickling would save of a compiled object, such as a tree of scikit-learn."""
        with suppress(Exception):
            if hasattr(type(part), "__array__"):
                is_tensor = hasattr(type(part), "detach")
                return np.asarray(part.detach().cpu().float() if is_tensor else part)
            return part.__reduce_ex__(2)[1:3]
        self.is_complete = False
        return None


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
    if kind is deque:
        return f"at most {value.maxlen}"
    is_named = issubclass(kind, (*_CODE, BuiltinFunctionType, np.ufunc))
    return value.__name__ if is_named else "" if _is_pythons(kind) else kind.__name__


def _files(code: Any, *, needs_source: bool) -> set[Path]:
    """Return the files of a module, a function, or a class with its bases and its methods."""
    classes = code.__mro__ if issubclass(type(code), type) else ()
    methods = [it for cls in classes[:1] for it in vars(cls).values() if type(it) is FunctionType]
    files = {file for each in (code, *classes, *methods) if (file := file_of(each))}
    functions = [it for it in (code, *methods) if type(it) is FunctionType]
    if needs_source and functions and not files:
        raise FileNotFoundError("A class or a function has no source.")
    return files


def _items(part: Any) -> Iterable[tuple[object, object]]:
    """Return a container's items, in an order that does not depend on the hashes of strings."""
    kind = type(part)
    if issubclass(kind, OrderedDict):
        return enumerate(OrderedDict.items(part))
    if issubclass(kind, dict | set | frozenset):
        pairs = dict.items(part) if issubclass(kind, dict) else ((it, it) for it in part)
        return sorted(((_key(key), it) for key, it in pairs), key=lambda pair: pair[0])
    if kind is np.ndarray and part.dtype.kind not in "biuf":
        names = part.dtype.names
        return [(name, part[name]) for name in names] if names else enumerate(part.flat)
    bases: Any = [base for base in (list, tuple, deque) if issubclass(kind, base)]
    return enumerate(bases[0].__iter__(part)) if bases else ()


def _key(key: object) -> str:
    return ",".join(map(_key, key)) if type(key) is tuple else spelled(key)


def _attributes(part: Any) -> dict[str, object]:
    """Return what an object holds by name. For a function, that is its closure and defaults."""
    kind: type = type(part)
    is_whole = issubclass(kind, (type, ModuleType, np.ndarray, *_PRINTED))
    if is_whole or str(kind.__module__).startswith(_CLOSED):
        return {}
    fields = attributes(part)
    if "__wrapped__" in fields and _is_foreign(part):
        # This is a library's wrapper, such as numba's, which fills with what it has compiled.
        return {"": fields["__wrapped__"]}
    if kind is FunctionType:
        # The defaults of a lambda or an inner function may be values that its source lacks.
        is_nested = "<" in part.__code__.co_qualname
        fields = {"": (part.__defaults__, part.__kwdefaults__)} if is_nested else {}
        for name, cell in zip(part.__code__.co_freevars, part.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable may have no value yet.
                fields[name] = cell.cell_contents
        return fields
    if _is_pythons(kind) and kind not in (SimpleNamespace, Namespace):
        return {name: getattr(part, name) for name in _PYTHONS_FIELDS if hasattr(kind, name)}
    return {name: it for name, it in fields.items() if name[:2] != "__"} | {"__class__": kind}


def _is_compiled(part: object, fields: dict[str, object]) -> bool:
    """Whether a library's object keeps its state in compiled code, which no attribute shows."""
    kind: type = type(part)
    has_handle = c_void_p in map(type, fields.values())
    # `_attributes` gives the class of just those objects that are opened in the usual way.
    return "__class__" in fields and (has_handle or _has_compiled_base(kind)) and _is_foreign(part)


@lru_cache(maxsize=4096)
def _has_compiled_base(kind: type) -> bool:
    files = [file_of(base) for base in kind.__mro__ if not _is_pythons(base)]
    return hasattr(kind, "__array__") or any(not it or it.suffix != ".py" for it in files)


def _class_attributes(cls: type) -> set[str]:
    """Return facts about the plain attributes of a project's class, which a test may have set."""
    return {
        f"{base.__name__}.{name} = {spelled(value)}"
        for base in cls.__mro__
        if not _is_foreign(base)
        for name, value in vars(base).items()
        if type(value) in _LEAVES and name[0] != "_" and name not in _assigned_by(base)
    }


@lru_cache(maxsize=4096)
def _assigned_by(cls: type) -> set[str]:
    """Return the attributes that a class's methods assign. Their values tell of earlier runs."""
    methods = [it for it in vars(cls).values() if type(it) is FunctionType]
    steps = (step for method in methods for step in dis.get_instructions(method))
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}


@lru_cache(maxsize=4096)
def _parameters(kind: type) -> dict[str, str]:
    """Return the parameters of a class's constructor, with the text of each one's default."""
    return {name: spelled(it.default) for name, it in constructor_parameters(kind).items()}


def _is_foreign(part: object) -> bool:
    """Whether a function, a class or another object's class is from outside the project."""
    file = file_of(part if issubclass(type(part), _CODE) else type(part))
    return file is None or libraries_of(file) is not None


def _is_pythons(kind: type) -> bool:
    return str(kind.__module__).partition(".")[0] in sys.stdlib_module_names
