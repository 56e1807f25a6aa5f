"""Compare a part of a detector with what its constructor makes, to see what has happened to it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from inspect import Parameter
from numbers import Integral, Number
from typing import Any

import numpy as np

from pytest_tadeval.detectors.adapter import libraries
from pytest_tadeval.detectors.arguments import named_parameters
from pytest_tadeval.detectors.generators import GENERATORS, GLOBALS, position, seeded_globals
from pytest_tadeval.detectors.state import CONTAINERS, SEED_NAMES, attributes, is_seed_name, same

_COLLECTIONS = (*CONTAINERS, np.ndarray)


@dataclass
class Inspection:
    """How a part differs from a new one with the same arguments and the same seed.

    >>> from river import anomaly
    >>> trees = anomaly.HalfSpaceTrees(seed=1)
    >>> inspected(trees).is_new
    True
    >>> trees.learn_one({0: 0.5})
    >>> "trees" in inspected(trees).changed
    True
    """

    arguments: dict[str, Any]
    lost: list[str]
    """The arguments that the part does not keep. The new one has their defaults."""
    seed_name: str | None
    has_seed: bool
    """Whether the user chose its seed."""
    problem: str = ""
    """Why no new one can be made."""
    changed: list[str] = field(default_factory=list)
    """The attributes that differ, other than by chance."""
    drawn: list[str] = field(default_factory=list)
    """The attributes that differ, and that another seed would change too."""
    unsteady: list[str] = field(default_factory=list)
    """Those that no seed makes alike, such as a time or an array from `np.empty`."""
    learned: list[str] = field(default_factory=list)
    """The changed attributes that no lost argument can explain."""
    draws_globally: bool = False
    generators_in_use: list[str] = field(default_factory=list)
    """The generators that start from a fixed seed, and have moved on."""

    @property
    def is_new(self) -> bool:
        return not (self.problem or self.changed or self.drawn or self.unsteady)


def inspected(part: Any) -> Inspection:
    held, name = attributes(part), seed_parameter(part)
    own = getattr(part, name, getattr(part, f"_{name}", None)) if name else None
    found = Inspection(*stored_arguments(part), name, isinstance(own, Integral))

    def new(seed: object, global_seed: int = 0) -> object:
        with seeded_globals(global_seed) as drew:
            twin = type(part)(**found.arguments, **({name: seed} if name else {}))
            found.draws_globally |= drew()
        return twin

    try:
        for seed in [own] if found.has_seed else _likely_seeds(part, name):
            twin = new(seed)
            if not (differing := _differing(part, twin)):
                return found
        seeds = (own, own) if found.has_seed else (0, 1)
        first, again, second = new(seeds[0]), new(seeds[0]), new(seeds[1], 1)
    except Exception as error:
        found.problem = f"its own attributes are refused as arguments ({error})"
        found.learned = [it for it in held if it.endswith("_") and held[it] is not None]
        return found
    unsteady, drawn = _differing(first, again), _differing(first, second)
    for attribute in differing:
        if attribute in unsteady:
            found.unsteady.append(attribute)
        else:
            (found.drawn if attribute in drawn else found.changed).append(attribute)
    found.learned = [
        it
        for it in found.changed
        if not found.lost or _is_blank(getattr(twin, it, None)) > _is_blank(held.get(it))
    ]
    found.generators_in_use = [
        name
        for name, value in held.items()
        if all(_is_private(getattr(it, name, None)) for it in (part, first, second))
        and position(getattr(first, name)) == position(getattr(second, name)) != position(value)
    ]
    return found


def _likely_seeds(part: object, name: str | None) -> list[object]:
    """Return the seeds that a part which keeps none may have had, its default last."""
    if name is None:
        return [None]
    parameter = constructor_parameters(type(part)).get(name)
    keeps_none = parameter is None or parameter.default is parameter.empty or hasattr(part, name)
    # numpy's Generator remembers the seed that it took from the system.
    generators = [it for it in attributes(part).values() if isinstance(it, np.random.Generator)]
    entropies = [getattr(it.bit_generator.seed_seq, "entropy", None) for it in generators]
    return [*entropies[:1], None if keeps_none or parameter is None else parameter.default]


def _differing(first: object, second: object) -> list[str]:
    ours, theirs = attributes(first), attributes(second)
    return [
        name
        for name in ours | theirs
        if not is_seed_name(name)
        and not same(ours.get(name, ...), theirs.get(name, ...), twins=(first, second))
    ]


def _is_blank(value: object) -> bool:
    """Whether this is what a constructor puts where something is yet to be learned."""
    if isinstance(value, np.ndarray | float):
        return not np.any(value)
    return value is None or (isinstance(value, CONTAINERS) and not value)


def _is_private(value: object) -> bool:
    return isinstance(value, GENERATORS) and value not in GLOBALS


def constructor_parameters(cls: type) -> dict[str, Parameter]:
    """Return the named parameters, with those of the bases to which `**kwargs` can lead."""
    found: dict[str, Parameter] = {}
    passes_positions = True
    for base in cls.__mro__:
        if not inspect.isfunction(constructor := vars(base).get("__init__")):
            continue
        named, kinds = _signature(constructor)
        for parameter in named:
            if passes_positions or parameter.default is not parameter.empty:
                found.setdefault(parameter.name, parameter)
        if Parameter.VAR_KEYWORD not in kinds:
            break
        passes_positions &= Parameter.VAR_POSITIONAL in kinds
    return found


@lru_cache(maxsize=256)
def _signature(constructor: Callable[..., None]) -> tuple[list[Parameter], set[object]]:
    """Return the named parameters but `self`, and the kinds of all parameters."""
    parameters = inspect.signature(constructor).parameters.values()
    return named_parameters(constructor)[1:], {parameter.kind for parameter in parameters}


def seed_parameter(instance: object) -> str | None:
    """Return the name under which the instance's constructor takes a seed."""
    names = set(constructor_parameters(type(instance)))
    for library in libraries():
        if wrapped := library.wrapped_class(instance):
            names.update(constructor_parameters(wrapped))
    return next((name for name in SEED_NAMES if name in names), None)


def stored_arguments(instance: object) -> tuple[dict[str, Any], list[str]]:
    """Return the constructor's arguments but for the seed, and the names of those that are lost.

    >>> class Forest:
    ...     def __init__(self, depth=3, n_trees=10, seed=None):
    ...         self.depth, self.trees = depth, [None] * n_trees
    >>> stored_arguments(Forest(depth=5))
    ({'depth': 5}, ['n_trees'])
    """
    parameters = constructor_parameters(type(instance))
    found = {}
    for name, parameter in parameters.items():
        value = getattr(instance, name, getattr(instance, f"_{name}", ...))
        # As in `self.window = deque(maxlen=window)`, a name can hold something else.
        is_other = isinstance(parameter.default, Number) and isinstance(value, _COLLECTIONS)
        if value is not ... and not is_other:
            found[name] = value
    if isinstance(keywords := getattr(instance, "kwargs", None), dict) and "kwargs" not in found:
        found |= keywords
    for library in libraries():
        found = library.arguments(instance, found)
    arguments = {name: value for name, value in found.items() if name not in SEED_NAMES}
    return arguments, [name for name in parameters if name not in (*found, *SEED_NAMES)]
