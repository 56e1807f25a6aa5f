"""Give a run's seed to a detector that already exists, without losing what it has learned.

Setting `.seed` is not enough, because the constructor has already made its generator or drawn from
it. So the parts of an untrained detector are constructed again. That happens in place, so that
every pipeline and wrapper still refers to them. A trained detector only has its generators seeded.

A detector of the user's may differ from a new one because it was trained, or only in a time stamp
or an empty buffer. It is then "in doubt", and `streaming.scoring` decides by the scores.
"""

from collections import Counter, deque
from collections.abc import Iterable
from itertools import filterfalse
from typing import Any, Literal

from pytest_tadeval.detectors.adapter import has_any_method
from pytest_tadeval.detectors.generators import (
    GENERATORS,
    GLOBALS,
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
"""What the user passed. Only an instance was built before the global generators were seeded."""
Training = Literal["unknown", "trained", "untrained", "undo"]
"""What the scores have shown of a detector in doubt. "undo" asks for the new one to compare."""

_LEARNS_POINTS = ("learn_one", "fit_partial")
_LEARNS = ("fit", *_LEARNS_POINTS)


class Seeder:
    """Seeds the parts of one detector, which it changes.

    `seeds_generators` allows it to seed them directly, which the detector's own users cannot do.

    >>> from river import anomaly
    >>> detector = anomaly.QuantileFilter(anomaly.HalfSpaceTrees(seed=42), q=0.9)
    >>> Seeder(detector, 7, "instance").seed_all("unknown")
    >>> detector.anomaly_detector.seed
    7
    """

    is_in_doubt = False
    refusal: DetectorError | None = None
    """The error to raise if a new detector with this one's seed turns out to give other scores."""

    def __init__(self, whole: object, seed: int, origin: Origin, *, seeds_generators: bool = True):
        self._whole, self._seed = whole, seed
        self._origin, self._seeds_generators = origin, seeds_generators
        self._given: Counter[type] = Counter()
        self._generators: list[tuple[object, object]] = []
        self._done: dict[int, object] = {id(it): it for it in GLOBALS}

    def seed_all(self, training: Training) -> None:
        """Find out whether the detector is trained, and then seed each of its parts."""
        inside = list(filterfalse(is_opaque, parts(self._whole)))
        takes_seed = any(map(seed_parameter, inside))
        # What a factory returns may have learned in a part that takes no seed itself.
        may_have_learned = takes_seed and self._origin != "class"
        self._found = {
            id(it): compare_with_new(it)
            for it in inside
            if self._needs_look(it) or (may_have_learned and self._learns(it))
        }
        for found in self._found.values():
            if not is_from_library(found.part) and self._needs_look(found.part):
                self._weigh_own(found, training, takes_seed)
        learners = [it for it in self._found.values() if self._learns(it.part)]
        is_kept = self.is_in_doubt or training in ("trained", "undo")
        self._is_trained = is_kept or any(it.changed for it in learners)
        # A river pipeline cannot be built from its attributes, but it learns only in its steps.
        self._may_be_trained = any(it.problem and not is_from_library(it.part) for it in learners)
        if any(it.changed for it in self._found.values()):
            self.refusal = None
        self._visit(self._whole)

    def mattered(self) -> bool:
        """Whether any seed that was given can have had an effect. Call this after the run.

        GaussianScorer's distribution holds a generator to draw samples, and nobody asks it to.
        """
        idle = sum(position(generator) == start for generator, start in self._generators)
        return self._given.total() > idle

    def _weigh_own(self, found: Comparison, training: Training, takes_seed: bool) -> None:
        """Act on how a part of the user's own class differs from a new one."""
        part, is_copy = found.part, self._origin == "instance"
        if found.problem:
            if is_copy and (found.seed or found.drawn) and self._is_model(part):
                raise _cannot_seed(part, found.problem)
        elif training == "undo":
            with seeded_globals(0):
                _construct_in_place(part, found.arguments | found.seed)
        elif training == "untrained":
            found.changed.clear()
        elif training == "unknown" and (found.drawn or (found.changed and takes_seed)):
            self.is_in_doubt = True
            if is_copy and found.drawn and not found.has_seed:
                problem = f"its {found.drawn[0]!r} may be random numbers or may have been set"
                self.refusal = _cannot_seed(part, problem)

    def _visit(self, start: object) -> None:
        deque(parts(start, self._seed_part), maxlen=0)

    def _seed_part(self, part: Any) -> Iterable[Any]:
        """Seed one part, and return what is still to be seeded inside it."""
        if id(part) in self._done:
            return ()
        self._done[id(part)] = part
        if is_a(part, GENERATORS) and self._seeds_generators:
            seed_generator(part, self._next_seed(part))
            self._generators.append((part, position(part)))
        if is_opaque(part) or not self._needs_look(part):
            return held(part)
        found = self._found.get(id(part)) or compare_with_new(part)
        is_kept = self._is_trained or (found.has_seed and self._may_be_trained)
        is_random = found.seed or found.drawn or not self._seeds_generators
        if is_random and not (is_kept or found.problem or found.changed):
            seeds = {name: self._next_seed(part) for name in found.seed}
            self._visit(found.arguments)
            _construct_in_place(part, found.arguments | seeds)
            generators = [it for it in held(part) if is_a(it, GENERATORS)]
            drew_nothing = None in found.seed.values() and not found.drawn
            if drew_nothing and len(generators) == 1 and not self._is_model(part):
                self._generators.append((generators[0], position(generators[0])))
            return () if seeds else held(part)
        self._done |= {id(it): it for it in found.generators_in_use}
        for key, value in attributes(part).items():
            if value is None and key.removeprefix("_") in found.seed:
                object.__setattr__(part, key, self._next_seed(part))
        return held(part)

    def _learns(self, part: object) -> bool:
        """Whether it can have learned from numbers that another part has drawn."""
        return part is self._whole or has_any_method(type(part), *_LEARNS_POINTS)

    def _is_model(self, part: object) -> bool:
        # The weights of a network are a first draw only if the detector goes on to train them.
        is_network = has_any_method(type(part), "forward") and has_any_method(self._whole, *_LEARNS)
        return part is self._whole or is_network or has_any_method(type(part), *_LEARNS)

    def _needs_look(self, part: object) -> bool:
        """Whether constructing the part again may give it the seed, or the run's global draws."""
        takes_seed, is_copy = seed_parameter(part) is not None, self._origin == "instance"
        if self._is_model(part):
            return takes_seed or is_copy
        # What a class or a factory made is no copy, so its settings may be a global of the user's.
        return takes_seed and (is_copy or is_from_library(part))

    def _next_seed(self, taker: object) -> int:
        # Two forests of one ensemble must not be the same forest.
        earlier = self._given[type(taker)]
        self._given[type(taker)] += 1
        return (self._seed + earlier * 0x9E3779B1) % 2**32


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
