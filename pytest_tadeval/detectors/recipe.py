"""Turn an instance, a class, a factory or a function into a fresh detector for each run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, Literal
from weakref import WeakValueDictionary

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import (
    ADAPTERS,
    Adapter,
    Batch,
    Library,
    Stream,
    has_methods,
    is_trained,
    label,
)
from pytest_tadeval.detectors.arguments import arguments_for, takes_points, unbound
from pytest_tadeval.detectors.copies import copied, left_behind, snapshot
from pytest_tadeval.detectors.inspection import compare_with_new
from pytest_tadeval.detectors.libraries.in_house import connect_function
from pytest_tadeval.detectors.libraries.river import step_learns
from pytest_tadeval.detectors.libraries.sklearn import has_fitted_step
from pytest_tadeval.detectors.seeding import Origin, Seeder
from pytest_tadeval.detectors.state import (
    SEED_NAMES,
    attributes,
    is_a,
    is_opaque,
    parts,
    referred,
)
from pytest_tadeval.errors import DetectorError, InputError

# What factories have returned, by id, to catch one that hands on what has learned in a run.
_PRODUCTS: WeakValueDictionary[int, object] = WeakValueDictionary()
_MOST_PARTS = 200


@dataclass(frozen=True)
class Built:
    """A fresh detector, and what was found out while it was made."""

    detector: Any
    seeder: Seeder
    arguments: frozenset[str]
    """The names of the arguments that it asked for."""
    trained: bool
    """Whether it is a batch detector that is known to have been fitted."""
    learned: tuple[tuple[object, str, object], ...]
    """If it is to be fitted: the part, name and value of each attribute that is already learned."""

    def got_seed(self) -> bool:
        """Whether it used the seed. Call this after the run, as an unused generator is no use."""
        return not self.arguments.isdisjoint(SEED_NAMES) or self.seeder.mattered()

    def check_nothing_was_refitted(self, points: Points) -> None:
        for part, name, was in self.learned:
            now = attributes(part).get(name)
            if now is not was and snapshot(now) != snapshot(was):
                raise _already_trained(self.detector, points)


@dataclass(frozen=True, eq=False)
class Recipe:
    """What the user passed, with the adapters that were registered at the time.

    An instance is copied at once, so that a later change to it does not reach a later run.
    """

    source: Any
    kind: Literal["factory", "instance"]
    adapters: tuple[Adapter, ...]
    left_behind: tuple[object, ...] = ()
    """The parts of the user's instance that its copy still refers to."""
    seed_goes_to: Literal["everything", "arguments", "required arguments"] = "everything"
    """What gets the seed. The contract narrows this, to see the detector as its users do."""
    fixed_seed: int | None = None
    """The detector's seed, if it is not the run's. The global generators still get the run's."""
    untrained_on: dict[str, bool] = field(default_factory=dict)
    """For each dataset on which it was measured, whether a new detector scores as this one does."""
    renewed: frozenset[type] = frozenset()
    """For that measurement, the classes whose parts are replaced by new ones."""

    @classmethod
    def of(cls, source: Any) -> Recipe:
        # Added adapters come first, so that they can overrule the built-in ones.
        adapters = tuple(sorted(ADAPTERS, key=lambda adapter: isinstance(adapter, Library)))
        as_factory = cls(source, "factory", adapters)
        if not as_factory.adapter(source):
            if not callable(source):
                raise DetectorError(_no_detector(source))
            if not takes_points(source):
                return as_factory
        duplicate = _copied(source, memo := dict[int, Any]())
        # A plain function is not copied, so what it refers to is shared on purpose.
        shared = () if duplicate is source else tuple(left_behind(duplicate, memo))
        return cls(duplicate, "instance", adapters, shared)

    def build(self, points: Points, seed: int, *, is_refit: bool = False) -> Built:
        """Return a detector that nothing else holds. Call it with the global generators seeded.

        `is_refit` says that this run has built one before, and found that it can be fitted.
        """
        seed = seed if self.fixed_seed is None else self.fixed_seed
        gives_seed = self.seed_goes_to != "required arguments"
        ask = partial(arguments_for, points=points, seed=seed, always_seed=gives_seed)
        origin: Origin = "class" if is_a(unbound(self.source), type) else self.kind
        arguments = {} if origin == "instance" else ask(self.source)
        detector = _copied(self.source) if origin == "instance" else self.source(**arguments)

        trained = origin != "class" and bool(is_trained(detector))
        to_fit = points.fit not in (None, "never")
        if trained and to_fit:
            raise _already_trained(detector, points)
        as_it_is = trained or points.fit == "never"
        if origin != "instance" and not as_it_is:
            _check_first_use(detector)
        learned = tuple(_learned(detector, origin)) if to_fit and not is_refit else ()

        is_untrained = self.untrained_on.get(points.dataset.name, bool(self.renewed))
        seeds_generators = self.seed_goes_to == "everything"
        seeder = Seeder(detector, seed, origin, seeds_generators, is_untrained, self.renewed)
        if gives_seed and not as_it_is and arguments.keys().isdisjoint(SEED_NAMES):
            seeder.visit(detector)
        if not self.adapter(detector):
            if not callable(detector) or not takes_points(detector):
                raise DetectorError(f"{label(self.source)} returned this: {_no_detector(detector)}")
            detector = partial(detector, **ask(detector))
            arguments |= detector.keywords
        if self.left_behind and not as_it_is:
            _check_independent(detector, self.left_behind)
        return Built(detector, seeder, frozenset(arguments), trained, learned)

    def adapter(self, detector: object) -> Adapter | None:
        """Return the first adapter that accepts it. A plain function has none."""
        adapters = () if is_a(detector, type) else self.adapters
        return next((adapter for adapter in adapters if adapter.accepts(detector)), None)

    def connect(self, detector: Any) -> Stream | Batch:
        if (adapter := self.adapter(detector)) is None:
            return connect_function(detector)
        connected = adapter.connect(detector)
        if not isinstance(connected, Stream | Batch):
            raise DetectorError(
                f"The adapter {adapter.name!r} must connect a Stream or a Batch, "
                f"not {type(connected).__name__}."
            )
        return connected


def _learned(detector: object, origin: Origin) -> Iterator[tuple[object, str, object]]:
    """Yield what a detector has already learned, to notice it if `fit` overwrites any of that."""
    for part in parts(detector):
        if is_opaque(part):
            continue
        is_fitted = _is_fitted(part)
        # A class may load weights in its constructor, and its own `fit` may build on them.
        is_unknown = origin != "class" and _has_fit(part) and is_trained(part) is None
        changed = compare_with_new(part).changed if is_unknown and not is_fitted else []
        for name, value in attributes(part).items():
            # A library's `fit` makes new objects, so these need no copy.
            if _is_fitted(value) or (is_fitted and name.endswith("_")):
                yield part, name, value
            elif name in changed and is_opaque(value):
                with suppress(Exception):
                    yield part, name, copied(value)


def _has_fit(part: object) -> bool:
    return not is_opaque(part) and has_methods(type(part), "fit")


def _is_fitted(part: object) -> bool:
    """Whether this is a library's trained model, or a fitted step such as a scaler."""
    return _has_fit(part) and bool(is_trained(part) or has_fitted_step(part))


def _copied(detector: object, memo: dict[int, Any] | None = None) -> Any:
    try:
        return copied(detector, memo)
    except Exception as error:
        raise DetectorError(
            f"{label(detector)} cannot be copied ({error}), and each run needs its own. "
            "Pass its class, or a factory that makes a new one."
        ) from error


def _check_independent(detector: object, originals: tuple[object, ...]) -> None:
    # Seeding may have constructed the copy again, which gives it closures of its own.
    if not set(map(id, originals)).isdisjoint(map(id, parts(detector, referred))):
        raise DetectorError(
            f"{label(detector)} cannot be copied, and each run needs its own. It holds a function "
            "or a method, such as a lambda that uses self, which would go on using your instance. "
            "Pass its class, or a factory that makes a new one. For a batch detector that never "
            "changes, such as a fixed rule, pass fit='never'."
        )


def _check_first_use(detector: object) -> None:
    for part in islice(parts(detector), _MOST_PARTS):
        if not is_opaque(part) and (
            part is detector or step_learns(part) or has_methods(type(part), "fit_partial")
        ):
            if _PRODUCTS.get(id(part)) is part:
                raise DetectorError(
                    f"The factory returned a {label(part)} that has already run. Make a new one "
                    "in each call, or pass the detector's instance, which is then copied."
                )
            with suppress(TypeError):  # Not everything can be referred to weakly.
                _PRODUCTS[id(part)] = part


def _already_trained(detector: object, points: Points) -> InputError:
    return InputError(
        f"This {label(detector)} is already trained, and fit={points.fit!r} would replace what it "
        "has learned. Pass fit='never' to score with it as it is, or pass an untrained one."
    )


def _no_detector(candidate: object) -> str:
    return (
        f"{label(candidate)} is no detector. Pass an instance, a class or a factory of one with "
        "score_one and learn_one (river), with score_partial and fit_partial (PySAD), or with fit "
        "and one of score, decision_function, detect and predict; one of PyOD, scikit-learn, aeon, "
        "sktime, darts or TSB-AD; or a function from the points to their scores."
    )
