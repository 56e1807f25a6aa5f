"""Tell whether a worker process has the same code as this one.

A worker imports a library afresh, so it knows nothing of what a test or a conftest has patched.
"""

import inspect
import os
import sys
import zlib
from collections.abc import Collection, Iterator, Mapping
from types import FunctionType, ModuleType

Checksums = dict[str, int]

_SCALARS = (bool, int, float, str, type(None))
_CONTAINERS = (dict, list, tuple)
_LARGEST_CONTAINER = 100


def checksums(packages: Collection[str], known: Collection[str] = ()) -> Checksums:
    """Return a checksum of the functions and constants of each loaded module of these packages.

    >>> import json
    >>> before = checksums({"json"})
    >>> json.PATCHED = True
    >>> checksums({"json"}) == before
    False
    >>> del json.PATCHED
    """
    return {
        name: zlib.crc32(repr(sorted(_members(vars(module), name))).encode())
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in packages and name not in known and hasattr(module, "__dict__")
    }


def imported_by(package: str) -> set[str]:
    """Return the packages whose modules, classes or functions this one's loaded modules hold.

    >>> "re" in imported_by("json")
    True
    """
    return {
        str(value.__name__ if isinstance(value, ModuleType) else value.__module__).partition(".")[0]
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] == package
        for value in list(getattr(module, "__dict__", {}).values())
        if isinstance(value, ModuleType | type | FunctionType)
    }


def _members(namespace: Mapping[str, object], module: str | None) -> Iterator[tuple[str, str]]:
    """Outline a module with the classes that it defines, or one class if `module` is None."""
    for name, value in list(namespace.items()):
        value = value.__func__ if type(value) in (staticmethod, classmethod) else value  # type: ignore[attr-defined]
        value = value.fget if type(value) is property else value
        if type(value) is FunctionType:
            code, defaults = value.__code__, _constant(value.__defaults__)
            yield name, f"{code.co_qualname} {code.co_firstlineno} {defaults}"
        elif inspect.isclass(value) and value.__module__ == module:
            yield name, repr(sorted(_members(vars(value), None)))
        elif inspect.isclass(value):
            yield name, value.__qualname__
        elif not isinstance(value, ModuleType) and not _is_state(name, value):
            yield name, _constant(value)


def _is_state(name: str, value: object) -> bool:
    """A private variable or container is usually a cache, which fills as the library is used."""
    return name.startswith("_") and (not name.isupper() or type(value) in _CONTAINERS)


def _constant(value: object) -> str:
    if isinstance(value, _SCALARS):
        is_path = isinstance(value, str) and os.sep in value
        return "path" if is_path else repr(value)
    if isinstance(value, _CONTAINERS) and len(value) <= _LARGEST_CONTAINER:
        items = value.values() if isinstance(value, dict) else value
        # Sorted, as a list that was made from a set has another order in each process.
        return repr(sorted(_constant(item) for item in items if isinstance(item, _SCALARS)))
    return type(value).__name__
