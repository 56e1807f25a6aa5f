"""Give a run's seed to a detector that already exists, without losing what it holds.

Setting `.seed` is not enough, as the constructor has made its generator or drawn from it. So a
part that equals a new one is constructed again. That happens in place, which keeps right every
pipeline, filter and wrapper that refers to it. Any other part only has its generators seeded.
"""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from pytest_tadeval.detectors.adapter import libraries
from pytest_tadeval.detectors.generators import (
    GENERATORS,
    GLOBALS,
    first_position,
    position,
    seed_generator,
)
from pytest_tadeval.detectors.inspection import Inspection, inspected, seed_parameter
from pytest_tadeval.detectors.state import (
    CONTAINERS,
    MAX_DEPTH,
    SCALARS,
    attributes,
    detached,
    is_opaque,
    is_seed_name,
    parts,
)
from pytest_tadeval.errors import DetectorError


@dataclass
class Seeder:
    """One walk over a detector, which it changes.

    >>> from river import anomaly
    >>> detector = anomaly.QuantileFilter(anomaly.HalfSpaceTrees(seed=42), q=0.9)
    >>> Seeder(detector, 7).visit(detector)
    >>> detector.anomaly_detector.seed
    7
    """

    whole: object
    seed: int
    is_detector: Callable[[object], bool] = lambda part: False
    predates_run: bool = False
    """Whether the constructors may have drawn from global generators that were not yet seeded."""
    private_generators: bool = True
    """Whether to seed generators that no argument of their owner reaches."""
    _given: Counter[type] = field(default_factory=Counter)
    _untouched: list[tuple[object, object]] = field(default_factory=list)
    _seen: dict[int, object] = field(default_factory=dict)
    _inspections: dict[int, tuple[object, Inspection]] = field(default_factory=dict)

    def mattered(self) -> bool:
        """Whether any seed that was given can have had an effect.

        GaussianScorer's distribution takes one, but only to draw samples, which nobody asks for.
        """
        idle = sum(position(generator) == start for generator, start in self._untouched)
        return self._given.total() > idle

    def visit(self, part: Any, depth: int = 0, *, reachable: bool = False) -> None:
        """Seed a part. It is `reachable` if its owner's constructor takes a seed."""
        if isinstance(part, SCALARS) or id(part) in self._seen or depth > MAX_DEPTH:
            return
        self._seen[id(part)] = part
        if isinstance(part, GENERATORS):
            if (self.private_generators or reachable) and part not in GLOBALS:
                seed_generator(part, self._next_seed(part))
                self._untouched.append((part, position(part)))
        elif isinstance(part, CONTAINERS):
            for item in part.values() if isinstance(part, dict) else part:
                self.visit(item, depth, reachable=reachable)
        elif is_opaque(part):
            return
        elif not (seed_parameter(part) or (self.predates_run and self.is_detector(part))):
            self._seed_attributes(part, depth, None)
        elif self._can_rebuild(part, found := self._inspected(part)):
            self._rebuild(part, depth, found)
        else:
            self._seed_attributes(part, depth, found)

    def _can_rebuild(self, part: object, found: Inspection) -> bool:
        """Say whether to construct a part again. Refuse one that no choice would do right by."""
        if found.unsteady and not (self.private_generators or found.changed or found.drawn):
            return True  # Whoever asks whether it repeats by itself must see that it does not.
        if not found.seed_name and not found.draws_globally:
            return found.is_new and bool(_generators(part))
        if found.is_new:
            return not found.has_seed or self._all_is_new
        if (
            found.problem
            and found.seed_name
            and not found.has_seed
            and _may_have_drawn(part, found)
        ):
            lost = f"it does not keep its argument {found.lost[0]!r}" if found.lost else ""
            raise _cannot_seed(part, lost or found.problem)
        if not found.drawn or found.learned:
            return False
        if not found.changed and any(library.redraws(part) for library in libraries()):
            return self._nothing_has_learned
        if (found.draws_globally and not self.predates_run) or not self._nothing_has_learned:
            return False
        raise _cannot_seed(
            part, f"its {found.drawn[0]!r} may be random numbers or may have been set"
        )

    def _rebuild(self, part: Any, depth: int, found: Inspection) -> None:
        seeds = {found.seed_name: self._next_seed(part)} if found.seed_name else {}
        if seeds:
            self.visit(list(found.arguments.values()), depth + 1)
        _construct_in_place(part, found.arguments | seeds)
        generators = _generators(part)
        if not seeds:
            self._seed_attributes(part, depth, None)
        elif len(generators) == 1 and not self.is_detector(part):
            self._untouched.append((generators[0], first_position(generators[0], *seeds.values())))

    def _seed_attributes(self, part: object, depth: int, found: Inspection | None) -> None:
        for name, value in attributes(part).items():
            if is_seed_name(name) and isinstance(value, Integral | None):
                # What a detector has learned may rest on numbers that it derives from its seed.
                if value is None or (not (found and found.has_seed) and self._nothing_has_learned):
                    object.__setattr__(part, name, self._next_seed(name))
            elif found and name in found.generators_in_use:
                self._seen[id(value)] = value
            else:
                self.visit(value, depth + 1, reachable=bool(found and found.seed_name))

    def _next_seed(self, taker: object) -> int:
        # Two forests of one ensemble must not be the same forest.
        earlier = self._given[type(taker)]
        self._given[type(taker)] += 1
        return (self.seed + earlier * 0x9E3779B1) % 2**32

    def _inspected(self, part: object) -> Inspection:
        if id(part) not in self._inspections:
            self._inspections[id(part)] = part, inspected(part)
        return self._inspections[id(part)][1]

    # One part may have learned from what another drew, so these two look at the whole.

    @cached_property
    def _all_is_new(self) -> bool:
        return not any(it.problem or it.changed for it in map(self._inspected, self._learners))

    @cached_property
    def _nothing_has_learned(self) -> bool:
        return not any(it.learned for it in map(self._inspected, self._learners))

    @cached_property
    def _learners(self) -> list[object]:
        """The whole and the detectors in it, but those that a new one's constructor has made."""
        learners, vouched = [], set[int]()
        for part in parts(self.whole):
            if isinstance(part, SCALARS) or is_opaque(part) or id(part) in vouched:
                continue
            if (part is self.whole or self.is_detector(part)) and not _only_holds_parts(part):
                learners.append(part)
                if (found := self._inspected(part)).is_new:
                    vouched |= set(map(id, parts(part))) - set(map(id, parts(found.arguments)))
        return learners


def _construct_in_place(part: Any, arguments: dict[str, Any]) -> None:
    cls: Any = type(part)
    getattr(part, "__dict__", {}).clear()
    if type(cls).__call__ is type.__call__:
        part.__init__(**arguments)
    else:  # Its metaclass takes part in the construction.
        vars(part).update(vars(cls(**arguments)))


def _may_have_drawn(part: object, found: Inspection) -> bool:
    """Whether it holds arrays or lists of differing numbers, other than in its arguments."""
    given = {id(it) for it in parts(found.arguments)}
    held = (it for it in parts(part) if id(it) not in given)
    return any(
        len(np.unique(detached(it))) > 1
        for it in held
        if hasattr(it, "__array__")
        or (isinstance(it, list | tuple) and all(isinstance(item, Real) for item in it))
    )


def _generators(part: object) -> list[object]:
    return [value for value in attributes(part).values() if isinstance(value, GENERATORS)]


def _only_holds_parts(part: object) -> bool:
    """Whether it is made as a river pipeline is, from any number of parts and nothing else."""
    parameters = inspect.signature(type(part).__init__).parameters.values()
    return [parameter.kind for parameter in parameters][1:] == [inspect.Parameter.VAR_POSITIONAL]


def _cannot_seed(part: object, problem: str) -> DetectorError:
    name = type(part).__name__
    return DetectorError(
        f"This {name} cannot be constructed again with the run's seed: {problem}. Pass the class, "
        f"or a factory that takes the seed, as in `lambda seed: {name}(...)`. A trained model "
        "runs as it is from `lambda seed: copy.deepcopy(model)`, or in batches with fit='never'."
    )
