"""Look for a large dict, set or cache that all instances of a detector share.

A cache whose key is the number of the point grows only in the first run of a process, and which
test makes that run is chance. After any run it is full, so a recording can always see it.
"""

from collections.abc import Iterable
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

from pytest_tadeval.detectors.state import is_a, parts, referred

_CACHED_FUNCTION = type(cache(abs))


def reaches_large_table(source: object, entries: float) -> bool:
    """Whether a class, a function or an instance refers to a table of at least so many entries.

    >>> seen = dict.fromkeys(range(100))
    >>> [reaches_large_table(seen.get, entries) for entries in (100, 101)]
    [True, False]
    """
    return any(_entries(it) >= entries for it in parts(source, _used_by))


def _entries(part: Any) -> int:
    if type(part) is _CACHED_FUNCTION:
        return int(part.cache_info().currsize)
    return len(part) if is_a(part, (dict, set)) else 0


def _used_by(part: Any) -> Iterable[object]:
    """Return what an object holds, and the members of its class or the globals that it names."""
    if is_a(part, type):
        return [it for base in part.__mro__[:-1] for it in vars(base).values()]
    if type(part) is not FunctionType:
        return [*referred(part), type(part)]
    names = part.__code__.co_names
    named = [part.__globals__.get(name) for name in names]
    modules = [vars(it) for it in named if type(it) is ModuleType]
    return [*referred(part), *named, *(it.get(name) for it in modules for name in names)]
