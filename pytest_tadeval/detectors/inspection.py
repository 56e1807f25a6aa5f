"""Find out whether an instance is untrained, by building it again from the arguments it stores.

This follows scikit-learn's `clone`: a constructor gets copies of the attributes that are named
after its parameters, and must store them unchanged. If one is missing, it is not called at all.
"""

import inspect
from functools import lru_cache
from inspect import Parameter
from numbers import Integral
from typing import Any

import numpy as np
from msgspec import Struct

from pytest_tadeval.detectors.adapter import LIBRARIES, package_of
from pytest_tadeval.detectors.copies import copied, keep_alive, snapshot
from pytest_tadeval.detectors.generators import GENERATORS, position, seeded_globals
from pytest_tadeval.detectors.state import SEED_NAMES, attributes, is_a, parts

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
# Under a seed that the test has set too, such as 0, random weights would look like fixed ones.
_UNUSUAL_SEED = 0x9E3779B1


class Comparison(Struct):
    """How an instance differs from a new one with the same arguments."""

    part: Any
    arguments: dict[str, Any]
    """The constructor's arguments, without the seed."""
    seed: dict[str, object]
    """The argument for the seed, with the value that it most likely had. Empty if it takes none."""
    has_seed: bool
    """Whether the user chose its seed."""
    problem: str = ""
    """Why it cannot be built again."""
    changed: list[str] = []
    """The attributes that were learned or set after it was built."""
    drawn: list[str] = []
    """The attributes that differ between two new ones too, such as random weights."""
    generators_in_use: list[object] = []
    """Its generators that started from a seed of the user's, and have been drawn from since."""


def compare_with_new(part: Any) -> Comparison:
    """Build the instance again, and return how the two differ.

    >>> from river import anomaly
    >>> trees = anomaly.HalfSpaceTrees(seed=1)
    >>> compare_with_new(trees).changed
    []
    >>> trees.learn_one({0: 0.5})
    >>> "trees" in compare_with_new(trees).changed
    True
    """
    stored, name = attributes(part), seed_parameter(part)
    own_seed = stored.get(name, stored.get(f"_{name}")) if name else None
    has_seed, (arguments, missing) = is_a(own_seed, Integral), _stored_arguments(part)
    seed = {name: own_seed if has_seed else _likely_seed(part, name)} if name else {}
    found = Comparison(part, arguments, seed, has_seed)
    if missing:
        found.problem = f"it does not store its argument {missing[0]!r} under that name"
    if missing or not (name or _holds_numbers(part, arguments)):
        return found

    try:
        first = _new(type(part), arguments | seed, global_seed=_UNUSUAL_SEED)
        if not (differing := _differing(part, first)):
            return found
        other_seed = seed if has_seed else dict.fromkeys(seed, 1)
        second = _new(type(part), arguments | other_seed, global_seed=1)
    except Exception as error:
        found.problem = f"its constructor refuses the arguments that it has stored ({error})"
        return found
    by_chance = _differing(first, second)
    found.drawn = [it for it in differing if it in by_chance]
    found.changed = [it for it in differing if it not in by_chance]
    if altered := [it for it in found.changed if {it, it.removeprefix("_")} & arguments.keys()]:
        found.problem = f"its constructor changes the argument {altered[0]!r}"
    for key, generator in stored.items():
        three = [generator, attributes(first).get(key), attributes(second).get(key)]
        if all(is_a(it, GENERATORS) for it in three):
            now, start, start_again = map(position, three)
            found.generators_in_use += [generator] * (start == start_again != now)
    return found


def _new(cls: type, arguments: dict[str, Any], global_seed: int) -> object:
    with seeded_globals(global_seed):
        new = cls(**copied(arguments))
    keep_alive(parts(new))
    return new


def _holds_numbers(part: object, arguments: dict[str, Any]) -> bool:
    """Whether it holds any number beside its arguments. Without one, it has no weights."""
    state = [it for name, it in attributes(part).items() if name not in arguments]
    return any(
        hasattr(type(it), "__array__") or (is_a(it, (int, float)) and it) for it in parts(state)
    )


def _likely_seed(part: object, name: str) -> object:
    """Return the seed that a part without a stored number was most likely built with."""
    stored = attributes(part)
    for it in stored.values():
        # numpy's Generator remembers its seed, even one that it took from the system.
        if is_a(it, np.random.Generator) and hasattr(it.bit_generator.seed_seq, "entropy"):
            return it.bit_generator.seed_seq.entropy
    default = getattr(constructor_parameters(type(part)).get(name), "default", None)
    return None if name in stored else 0 if default is Parameter.empty else default


def _differing(first: object, second: object) -> list[str]:
    ours, theirs = attributes(first), attributes(second)
    return [
        name
        for name in ours | theirs
        if name.strip("_") not in SEED_NAMES
        if (a := ours.get(name, ...)) is not (b := theirs.get(name, ...))
        if snapshot(a, first) != snapshot(b, second)
    ]


def is_from_library(part: object) -> bool:
    """Whether its constructor is that of a library that we know."""
    return package_of(type(part).__init__) in {it.package for it in LIBRARIES}


def constructor_parameters(cls: type) -> dict[str, Parameter]:
    """Return the parameters, with those of the bases in place of a `**kwargs` that leads there."""
    return _parameters(cls.__mro__)


@lru_cache(maxsize=512)
def _parameters(classes: tuple[type, ...]) -> dict[str, Parameter]:
    if not classes:
        return {}
    if not inspect.isfunction(constructor := vars(classes[0]).get("__init__")):
        return _parameters(classes[1:])
    own = dict(list(inspect.signature(constructor).parameters.items())[1:])
    kinds = {it.kind for it in own.values()}
    if Parameter.VAR_KEYWORD not in kinds or not (bases := _parameters(classes[1:])):
        return own
    # A subclass without *args fills in the required parameters of its base itself.
    passed = {
        name: it
        for name, it in bases.items()
        if Parameter.VAR_POSITIONAL in kinds or it.default is not it.empty or it.kind in _VARIADIC
    }
    return passed | {name: it for name, it in own.items() if it.kind not in _VARIADIC}


def seed_parameter(instance: object) -> str | None:
    """Return the name under which the instance's constructor takes a seed."""
    names = set(constructor_parameters(type(instance)))
    # PySAD's wrappers hand their other keywords to a batch model.
    if is_a(wrapped := attributes(instance).get("model_cls"), type) and is_from_library(instance):
        names.update(constructor_parameters(wrapped))  # type: ignore[arg-type]
    return next((name for name in SEED_NAMES if name in names), None)


def _stored_arguments(instance: object) -> tuple[dict[str, Any], list[str]]:
    """Return the constructor's arguments but for the seed, and the names of the missing ones."""
    stored, parameters = attributes(instance), constructor_parameters(type(instance))
    found = {it: stored[key] for it in parameters for key in (f"_{it}", it) if key in stored}
    for library in LIBRARIES:
        found = library.arguments(instance, found)
    missing = []
    for name, parameter in parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD and is_a(found.get(name), dict):
            found |= found.pop(name)
        elif parameter.kind is parameter.VAR_KEYWORD and is_from_library(instance):
            found.pop(name, None)
        elif parameter.kind in _VARIADIC or name not in (*found, *SEED_NAMES):
            missing.append(name)
    return {name: it for name, it in found.items() if name not in SEED_NAMES}, missing
