"""Turn an instance, a class, a factory or a function into a fresh detector for each run."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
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
from pytest_tadeval.detectors.closures import Snapshot
from pytest_tadeval.detectors.inspection import inspected
from pytest_tadeval.detectors.libraries.in_house import connect_function
from pytest_tadeval.detectors.libraries.river import step_learns
from pytest_tadeval.detectors.libraries.sklearn import has_fitted_step
from pytest_tadeval.detectors.seeding import Seeder
from pytest_tadeval.detectors.state import SEED_NAMES, attributes, copied, is_opaque, parts, same
from pytest_tadeval.errors import DetectorError, InputError

# What factories have returned, by id, to catch one that hands on what has learned in a run.
_PRODUCTS: WeakValueDictionary[int, object] = WeakValueDictionary()
_MOST_PARTS = 200


@dataclass(frozen=True)
class Built:
    detector: Any
    got_seed: Callable[[], bool]
    """Asked after the run, as a generator that was never drawn from does not count."""
    trained: bool = False
    """Whether it is a batch detector that is known to have been fitted."""
    presets: tuple[tuple[object, str, object], ...] = ()
    """If it is to be fitted: each part, name and copy of an attribute that looks learned."""

    def check_nothing_was_refitted(self, points: Points) -> None:
        if not all(same(was, getattr(part, name, ...)) for part, name, was in self.presets):
            raise _already_trained(self.detector, points)


@dataclass(frozen=True, eq=False)
class Recipe:
    """A snapshot of what the user passed, with the adapters that were registered at the time."""

    source: Any
    kind: Literal["factory", "instance"]
    adapters: tuple[Adapter, ...]
    snapshot: Snapshot
    """Build and run the detector inside `snapshot.restored()`."""
    gives_seed: bool = True
    """Without it the detector is as its user makes it, and only a required seed is passed."""

    @classmethod
    def of(cls, source: Any) -> Recipe:
        # Added adapters come first, so that they can overrule the built-in ones.
        adapters = tuple(sorted(ADAPTERS, key=lambda adapter: isinstance(adapter, Library)))
        if inspect.isclass(source):
            return cls(source, "factory", adapters, Snapshot.of(source))
        if not any(adapter.accepts(source) for adapter in adapters):
            if not callable(source):
                raise DetectorError(_no_detector(source))
            if not takes_points(source):
                return cls(source, "factory", adapters, Snapshot.of(source))
        return cls(_copied(source), "instance", adapters, Snapshot.of(source))

    def build(self, points: Points, seed: int, *, private_generators: bool = True) -> Built:
        """Return a detector that nothing else holds. Call it with the global generators seeded."""
        ask = partial(arguments_for, points=points, seed=seed, always_seed=self.gives_seed)
        arguments = ask(self.source) if self.kind == "factory" else {}
        detector = self.source(**arguments) if self.kind == "factory" else _copied(self.source)
        is_new = inspect.isclass(unbound(self.source))
        trained = not is_new and bool(is_trained(detector))
        to_fit = points.fit in ("warmup", "all")
        if trained and to_fit:
            raise _already_trained(detector, points)
        as_it_is = trained or points.fit == "never"
        if self.kind == "factory" and not as_it_is:
            _check_first_use(detector)
        presets = tuple(self._presets(detector, is_new)) if to_fit else ()
        learns = any(has_methods(detector, it) for it in ("fit", "learn_one", "fit_partial"))

        def is_seedable(part: object) -> bool:
            # Where nothing is learned, the weights of a network are the model, and no first draw.
            return self._is_detector(part) and (learns or not is_trained(part))

        seeder = Seeder(detector, seed, is_seedable, self.kind == "instance", private_generators)
        got_seed = any(name in arguments for name in SEED_NAMES)
        if self.gives_seed and not got_seed and not as_it_is:
            seeder.visit(detector)
        if not self._is_detector(detector):
            if not callable(detector) or not takes_points(detector):
                raise DetectorError(f"{label(self.source)} returned this: {_no_detector(detector)}")
            arguments = ask(detector)
            got_seed |= any(name in arguments for name in SEED_NAMES)
            detector = partial(detector, **arguments)
        return Built(detector, lambda: got_seed or seeder.mattered(), trained, presets)

    def adapter(self, detector: object) -> Adapter | None:
        return next((adapter for adapter in self.adapters if adapter.accepts(detector)), None)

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

    def _is_detector(self, candidate: object) -> bool:
        return not inspect.isclass(candidate) and self.adapter(candidate) is not None

    def _presets(self, detector: object, is_new: bool) -> Iterator[tuple[object, str, object]]:
        """Where no library can tell a trained detector, it shows when fitting overwrites these."""
        for part in parts(detector):
            if is_opaque(part):
                continue
            held, is_fitted = attributes(part), _is_fitted(part)
            # A library's fit makes new objects, while scoring may change the ones that it has.
            for name, value in held.items():
                if _is_fitted(value) or (is_fitted and name.endswith("_")):
                    yield part, name, value
            # The weights that a class loads in its constructor, its own `fit` may build on.
            if not is_new and self._is_detector(part) and is_trained(part) is None:
                for name in set(inspected(part).learned) & set(held):
                    if is_opaque(value := held[name]) or is_trained(value):
                        with suppress(Exception):
                            if same(was := copied(value), value):
                                yield part, name, was


def _is_fitted(part: object) -> bool:
    """Whether this is a library's trained model, or a fitted step such as a scaler."""
    is_model = not is_opaque(part) and has_methods(part, "fit")
    return is_model and bool(is_trained(part) or has_fitted_step(part))


def _copied(detector: object) -> Any:
    try:
        return copied(detector)
    except Exception as error:
        raise DetectorError(
            f"{label(detector)} cannot be copied ({error}), and each run needs its own. "
            "Pass its class, or a factory that makes a new one."
        ) from error


def _check_first_use(detector: object) -> None:
    if detector is None or inspect.isroutine(detector) or inspect.isclass(detector):
        return
    for part in islice(parts(detector), _MOST_PARTS):
        if part is detector or _learns_points(part):
            if _PRODUCTS.get(id(part)) is part:
                raise DetectorError(
                    f"The factory returned a {label(part)} that has already run. Make a new one "
                    "in each call, or pass the detector's instance, which is then copied."
                )
            with suppress(TypeError):  # Not everything can be referred to weakly.
                _PRODUCTS[id(part)] = part


def _learns_points(part: object) -> bool:
    return not is_opaque(part) and (step_learns(part) or has_methods(type(part), "fit_partial"))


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
