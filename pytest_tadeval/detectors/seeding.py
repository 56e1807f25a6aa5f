"""Give a run's seed to every part of a detector that already exists.

Setting `.seed` is not enough, as the constructor has made its generator or drawn from it. So a
part that takes a seed is constructed again. That happens in place, which keeps right every
pipeline, filter and wrapper that refers to it.
"""

from __future__ import annotations

import inspect
import sys
from collections import Counter
from collections.abc import Callable, Sized
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral, Number
from types import SimpleNamespace
from typing import Any

import numpy as np

from pytest_tadeval.detectors.arguments import (
    CONTAINERS,
    SEED_NAMES,
    constructor_parameters,
    seed_parameter,
    stored_arguments,
)
from pytest_tadeval.detectors.generators import (
    GENERATORS,
    GLOBALS,
    first_position,
    position,
    seed_generator,
    seeded_globals,
)
from pytest_tadeval.errors import DetectorError

SCALARS = (Number, str, bytes, np.generic, type(None))

_OPAQUE_PACKAGES = sys.stdlib_module_names | {"numpy", "pandas", "scipy", "_pytest"}

# Wrappers nest a few deep. Below that lie the nodes of trees, of which there can be millions.
_MAX_DEPTH = 6
# A drawn value equals its twin's by chance at most half the time.
_TWINS = 16


@dataclass
class Seeder:
    """One walk over a detector, which it changes.

    >>> from river import anomaly
    >>> detector = anomaly.QuantileFilter(anomaly.HalfSpaceTrees(seed=42), q=0.9)
    >>> Seeder(7).visit(detector)
    >>> detector.anomaly_detector.seed
    7
    """

    seed: int
    is_detector: Callable[[object], bool] = lambda part: False
    predates_run: bool = False
    """Whether the constructors may have drawn from global generators that were not yet seeded."""
    private_generators: bool = True
    """Whether to seed generators that no argument of their owner reaches."""
    _given: Counter[type] = field(default_factory=Counter)
    _untouched: list[tuple[object, object]] = field(default_factory=list)
    _seen: dict[int, object] = field(default_factory=dict)

    def mattered(self) -> bool:
        """Whether any seed that was given can have had an effect.

        GaussianScorer's distribution takes one, but only to draw samples, which nobody asks for.
        """
        idle = sum(position(generator) == start for generator, start in self._untouched)
        return self._given.total() > idle

    def visit(self, part: Any, depth: int = 0) -> None:
        if isinstance(part, SCALARS) or id(part) in self._seen or depth > _MAX_DEPTH:
            return
        self._seen[id(part)] = part
        if isinstance(part, GENERATORS):
            if self.private_generators and part not in GLOBALS:
                seed_generator(part, self._next_seed(part))
                self._untouched.append((part, position(part)))
        elif isinstance(part, CONTAINERS):
            for item in part.values() if isinstance(part, dict) else part:
                self.visit(item, depth)
        elif is_opaque(part):
            return
        elif name := seed_parameter(part):
            self._give_seed(part, name, depth)
        else:
            if self.predates_run and self.is_detector(part):
                _draw_again(part)
            self.visit_attributes(part, depth)

    def visit_attributes(self, part: object, depth: int = 0) -> None:
        self._seen[id(part)] = part
        for name, value in attributes(part).items():
            if name.strip("_") in SEED_NAMES and isinstance(value, Integral | None):
                object.__setattr__(part, name, self._next_seed(name))
            else:
                self.visit(value, depth + 1)

    def _next_seed(self, taker: object) -> int:
        # Two forests of one ensemble must not be the same forest.
        earlier = self._given[type(taker)]
        self._given[type(taker)] += 1
        return (self.seed + earlier * 0x9E3779B1) % 2**32

    def _give_seed(self, part: object, name: str, depth: int) -> None:
        arguments, lost = stored_arguments(part)
        obstacle = _obstacle(part, name, arguments, lost)
        if obstacle is None:
            seed = self._next_seed(part)
            self.visit(list(arguments.values()), depth + 1)
            _construct_in_place(part, {**arguments, name: seed})
            generators = _generators(part)
            if len(generators) == 1 and not self.is_detector(part):
                self._untouched.append((generators[0], first_position(generators[0], seed)))
        elif _seed_rests_in_attributes(part, name, arguments):
            private, self.private_generators = self.private_generators, True
            self.visit_attributes(part, depth)
            self.private_generators = private
        else:
            raise _cannot_seed(part, obstacle)


def _generators(part: object) -> list[object]:
    return [value for value in attributes(part).values() if isinstance(value, GENERATORS)]


def _obstacle(part: object, name: str, arguments: dict[str, Any], lost: list[str]) -> str | None:
    """Say why constructing the part again would give something else, if it would."""
    if lost and not _defaults_restore(part, name, arguments):
        return f"it does not keep its argument {lost[0]!r}"
    try:
        changed = _changed(part, lambda seed: type(part)(**arguments, **{name: seed}))
    except Exception as error:
        return f"its own attributes are refused as arguments ({error})"
    held = attributes(part)
    # What it has learned came from the old seed, and no attribute can be set to undo that.
    if learned := [it for it in changed if not isinstance(held.get(it), SCALARS)]:
        raise _cannot_seed(part, f"it has already learned (see its {learned[0]!r})")
    return f"its {changed[0]!r} has changed since it was constructed" if changed else None


def _construct_in_place(part: Any, arguments: dict[str, Any]) -> None:
    getattr(part, "__dict__", {}).clear()
    part.__init__(**arguments)


def _changed(part: object, construct: Callable[[int], object]) -> list[str]:
    """Return the attributes in which the part differs from a new one, other than by chance."""

    def twin(seed: int) -> dict[str, object]:
        with seeded_globals(seed):
            return outline(construct(seed))

    now, new = outline(part), twin(0)
    changed = [name for name in {**now, **new} if now.get(name) != new.get(name)]
    for seed in range(1, _TWINS):
        if not changed:
            break
        other = twin(seed)
        changed = [name for name in changed if other.get(name) == new.get(name)]
    return changed


def _defaults_restore(part: object, name: str, arguments: dict[str, Any]) -> bool:
    """Whether the known arguments, the part's own seed and the defaults give this very part."""
    own_seed = {name: getattr(part, name)} if hasattr(part, name) else {}
    return _alike(lambda: part, lambda: type(part)(**arguments, **own_seed))


def _seed_rests_in_attributes(part: object, name: str, arguments: dict[str, Any]) -> bool:
    """Whether seeding the attributes of a new instance leaves no trace of its first seed."""
    parameters = constructor_parameters(type(part)).values()
    required = [p.name for p in parameters if p.default is p.empty and p.name != name]

    def reseeded(first_seed: int) -> object:
        twin = type(part)(**{it: arguments[it] for it in required}, **{name: first_seed})
        Seeder(0).visit_attributes(twin)
        return twin

    return _alike(lambda: reseeded(1), lambda: reseeded(2))


def _alike(first: Callable[[], object], second: Callable[[], object]) -> bool:
    """Whether both can be made, and are then the same to the last bit."""
    import cloudpickle

    with seeded_globals(0), suppress(Exception):
        return bool(cloudpickle.dumps(first()) == cloudpickle.dumps(second()))
    return False


def _draw_again(part: object) -> None:
    """Construct a part that takes no seed again, if its constructor is random."""
    arguments, lost = stored_arguments(part)
    twin = None
    with seeded_globals(0) as drew, suppress(Exception):
        twin = type(part)(**arguments)
        drew_globally = drew()
    if twin is None:
        return
    if not drew_globally and not _generators(twin):
        return
    changed = lost or _changed(part, lambda seed: type(part)(**arguments))
    if not changed:
        _construct_in_place(part, arguments)
    elif drew_globally:
        raise _cannot_seed(part, f"it draws when constructed, and its {changed[0]!r} is not known")


def _cannot_seed(part: object, problem: str) -> DetectorError:
    name = type(part).__name__
    return DetectorError(
        f"This {name} cannot be constructed again with the run's seed: {problem}. "
        f"Pass a factory that takes the seed, as in `lambda seed: {name}(...)`."
    )


def is_opaque(value: object) -> bool:
    """Whether this is a function, an array, a logger or the like, which hold no detector."""
    package = type(value).__module__.partition(".")[0]
    return inspect.isclass(value) or (
        package in _OPAQUE_PACKAGES and not isinstance(value, SimpleNamespace)
    )


def attributes(instance: object) -> dict[str, Any]:
    """Return what an instance holds, in slots too."""
    slots = {
        name: getattr(instance, name)
        for cls in type(instance).__mro__
        if "__slots__" in vars(cls)
        for name, member in vars(cls).items()
        if inspect.ismemberdescriptor(member) and hasattr(instance, name)
    }
    return {**getattr(instance, "__dict__", {}), **slots}


def outline(instance: object) -> dict[str, object]:
    """Return each attribute's value if it is a scalar, and else its size, in a list."""
    return {
        name: repr(value) if isinstance(value, SCALARS) else [_size(value)]
        for name, value in attributes(instance).items()
        if name not in SEED_NAMES
    }


def _size(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.shape
    if isinstance(value, dict):
        return len(value) - sum(name in value for name in SEED_NAMES)
    return len(value) if isinstance(value, Sized) else None
