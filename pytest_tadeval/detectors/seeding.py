"""Give a run's seed to a detector that already exists, without losing what it has learned.

Setting `.seed` is not enough, because the constructor has already made its generator or drawn from
it. So an untrained part that takes a seed is constructed again. That happens in place, so that
every pipeline and wrapper still refers to it. Any other part only has its generators seeded.

A part of the user's own class may differ from a new one because it was trained, or only in a time
stamp or an empty buffer. Such a part is "in doubt", and `streaming.scoring` decides by the scores.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from typing import Any, Literal

from pytest_tadeval.detectors.adapter import has_any_method
from pytest_tadeval.detectors.generators import (
    GENERATORS,
    GLOBALS,
    first_position,
    position,
    seed_generator,
    seeded_globals,
)
from pytest_tadeval.detectors.inspection import (
    Comparison,
    compare_with_new,
    is_from_library,
    seed_parameter,
)
from pytest_tadeval.detectors.state import attributes, held, is_a, is_opaque, parts
from pytest_tadeval.errors import DetectorError

Origin = Literal["class", "factory", "instance"]

_LEARNS_POINTS = ("learn_one", "fit_partial")
_LEARNS = ("fit", *_LEARNS_POINTS)


@dataclass
class Seeder:
    """Seeds the parts of one detector, which it changes.

    >>> from river import anomaly
    >>> detector = anomaly.QuantileFilter(anomaly.HalfSpaceTrees(seed=42), q=0.9)
    >>> Seeder(detector, 7, "instance").visit(detector)
    >>> detector.anomaly_detector.seed
    7
    """

    whole: object
    seed: int
    origin: Origin
    """What the user passed. Only an instance was built before the global generators were seeded."""
    seeds_generators: bool = True
    """Whether to seed generators directly, which the detector's own users cannot do."""
    is_untrained: bool = False
    """Whether the parts in doubt are known to be untrained. Until then they are kept."""
    renewed: Collection[type] = ()
    """The classes whose parts are constructed again with their own seeds, to compare the scores."""
    doubted: set[type] = field(default_factory=set)
    """The classes of the parts that were kept because they are in doubt."""
    refusal: DetectorError | None = None
    """The error to raise if a new part with its own seed turns out to give other scores."""
    _given: Counter[type] = field(default_factory=Counter)
    _unused: list[tuple[object, object]] = field(default_factory=list)
    _comparisons: dict[int, Comparison] = field(default_factory=dict)
    _done: dict[int, object] = field(default_factory=lambda: {id(it): it for it in GLOBALS})

    def visit(self, start: object) -> None:
        deque(parts(start, self._seed), maxlen=0)

    def mattered(self) -> bool:
        """Whether any seed that was given can have had an effect. Call this after the run.

        GaussianScorer's distribution takes a seed, but only to draw samples, and nobody asks it to.
        """
        idle = sum(position(generator) == start for generator, start in self._unused)
        return self._given.total() > idle

    def _seed(self, part: Any) -> Iterable[Any]:
        """Seed one part, and return what is still to be seeded inside it."""
        if id(part) in self._done:
            return ()
        self._done[id(part)] = part
        if is_a(part, GENERATORS):
            if self.seeds_generators:
                seed_generator(part, self._next_seed(part))
                self._unused.append((part, position(part)))
            return ()
        if is_opaque(part) or not self._needs_look(part, name := seed_parameter(part)):
            return held(part)
        found = self._compared(part)
        if not self._can_rebuild(found):
            if type(part) in self.renewed and not found.problem:
                with seeded_globals(0):
                    _construct_in_place(part, found.arguments | found.seed)
            self._done |= {id(it): it for it in found.generators_in_use}
            for key in {name, f"_{name}"} & attributes(part).keys():
                if key and attributes(part)[key] is None:
                    object.__setattr__(part, key, self._next_seed(key))
            return held(part)
        seeds = {name: self._next_seed(part)} if name else {}
        self.visit(found.arguments)
        _construct_in_place(part, found.arguments | seeds)
        generators = [it for it in held(part) if is_a(it, GENERATORS)]
        if name and len(generators) == 1 and not self._is_model(part):
            self._unused.append((generators[0], first_position(generators[0], seeds[name])))
        return () if name else held(part)

    def _compared(self, part: object) -> Comparison:
        found = self._comparisons.get(id(part)) or compare_with_new(part)
        return self._comparisons.setdefault(id(part), found)

    def _is_model(self, part: object) -> bool:
        # The weights of a network are a first draw only if the detector goes on to train them.
        is_network = has_any_method(type(part), "forward") and has_any_method(self.whole, *_LEARNS)
        return part is self.whole or is_network or has_any_method(type(part), *_LEARNS)

    def _needs_look(self, part: object, seed_name: str | None) -> bool:
        if not seed_name:
            return self.origin == "instance" and self._is_model(part)
        # What a class or a factory made is no copy, so its settings may be a global of the user's.
        return self.origin == "instance" or self._is_model(part) or is_from_library(part)

    def _is_in_doubt(self, found: Comparison) -> bool:
        """Whether it is the user's own, differs from a new one, and has any use for a seed."""
        part = found.part
        if found.problem or is_from_library(part) or not (found.changed or found.drawn):
            return False
        takes_seed = found.drawn or any(map(seed_parameter, filterfalse(is_opaque, parts(part))))
        return bool(takes_seed) and self._needs_look(part, seed_parameter(part))

    def _may_be_trained(self, found: Comparison) -> bool:
        differs = not self.is_untrained if self._is_in_doubt(found) else bool(found.changed)
        return differs or type(found.part) in self.renewed

    def _can_rebuild(self, found: Comparison) -> bool:
        """Whether constructing the part again with the run's seed is needed, and loses nothing."""
        part, is_random = found.part, bool(found.seed or found.drawn)
        is_users = self.origin == "instance" and not is_from_library(part)
        if found.problem and is_users and is_random and self._is_model(part):
            raise _cannot_seed(part, found.problem)
        if self._is_in_doubt(found) and not self.is_untrained:
            self.doubted.add(type(part))
            if is_users and not (
                found.has_seed or any(it.changed for it in (found, *self._learners))
            ):
                problem = f"its {found.drawn[0]!r} may be random numbers or may have been set"
                self.refusal = _cannot_seed(part, problem)
        if found.problem or self._may_be_trained(found):
            return False
        # Another part may have learned from numbers that this one has drawn.
        if (found.has_seed or found.drawn) and any(map(self._may_be_trained, self._learners)):
            return False
        if found.has_seed and any(it.problem for it in self._learners):
            return False
        return is_random or found.draws_globally or not self.seeds_generators

    @cached_property
    def _learners(self) -> list[Comparison]:
        """How the whole, and each of its parts that learns point by point, differ from new ones."""
        # A river pipeline cannot be built from attributes, and it learns nothing but its steps.
        return [
            found
            for part in ([] if self.origin == "class" else parts(self.whole))
            if part is self.whole or has_any_method(type(part), *_LEARNS_POINTS)
            if not ((found := self._compared(part)).problem and is_from_library(part))
        ]

    def _next_seed(self, taker: object) -> int:
        # Two forests of one ensemble must not be the same forest.
        earlier = self._given[type(taker)]
        self._given[type(taker)] += 1
        return (self.seed + earlier * 0x9E3779B1) % 2**32


def _construct_in_place(part: Any, arguments: dict[str, Any]) -> None:
    cls: Any = type(part)
    getattr(part, "__dict__", {}).clear()
    if type(cls).__call__ is type.__call__:
        part.__init__(**arguments)
    else:  # Its metaclass takes part in the construction.
        vars(part).update(vars(cls(**arguments)))


def _cannot_seed(part: object, problem: str) -> DetectorError:
    name = type(part).__name__
    return DetectorError(
        f"This {name} cannot be constructed again with the run's seed: {problem}. Pass the class, "
        f"or a factory that takes the seed, as in `lambda seed: {name}(...)`. A trained model "
        "runs as it is from `lambda seed: copy.deepcopy(model)`, or in batches with fit='never'."
    )
