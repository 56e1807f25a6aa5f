"""Turn an instance, a class, a factory or a function into a fresh detector for each run."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal
from weakref import WeakValueDictionary

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapters import (
    ADAPTERS,
    Adapter,
    Batch,
    Library,
    Stream,
    has_methods,
    label,
    libraries,
)
from pytest_tadeval.detectors.arguments import SEED_NAMES, arguments_for, takes_points
from pytest_tadeval.detectors.generators import GLOBALS
from pytest_tadeval.detectors.seeding import Seeder
from pytest_tadeval.errors import DetectorError

# What factories have returned, by id, to catch one that returns the same detector twice.
_PRODUCTS: WeakValueDictionary[int, object] = WeakValueDictionary()


@dataclass(frozen=True)
class Built:
    detector: Any
    got_seed: Callable[[], bool]
    """Asked after the run, as a generator that was never drawn from does not count."""


@dataclass(frozen=True)
class Recipe:
    """A snapshot of what the user passed, with the adapters that were registered at the time."""

    source: Any
    kind: Literal["factory", "untrained", "instance"]
    adapters: tuple[Adapter, ...]

    @classmethod
    def of(cls, source: object) -> Recipe:
        # Added adapters come first, so that they can overrule the built-in ones.
        adapters = tuple(sorted(ADAPTERS, key=lambda adapter: isinstance(adapter, Library)))
        if inspect.isclass(source):
            return cls(source, "factory", adapters)
        if not any(adapter.accepts(source) for adapter in adapters):
            if not callable(source):
                raise DetectorError(_no_detector(source))
            if not takes_points(source):
                return cls(source, "factory", adapters)
        if (untrained := _untrained(source)) is not None:
            return cls(untrained, "untrained", adapters)
        return cls(_copied(source), "instance", adapters)

    def build(self, points: Points, seed: int, *, private_generators: bool = True) -> Built:
        """Return a detector that nothing else holds. Call it with the global generators seeded."""
        seeder = Seeder(seed, self._is_detector, self.kind == "instance", private_generators)
        arguments: dict[str, Any] = {}
        if self.kind == "factory":
            arguments = arguments_for(self.source, points, seed)
            detector = _first_use(self.source(**arguments))
        elif self.kind == "untrained":
            detector = _untrained(self.source)
        else:
            detector = _copied(self.source)
        got_seed = any(name in arguments for name in SEED_NAMES)
        if not got_seed:
            seeder.visit(detector)
        if not self._is_detector(detector):
            if not callable(detector) or not takes_points(detector):
                raise DetectorError(f"{label(self.source)} returned this: {_no_detector(detector)}")
            arguments = arguments_for(detector, points, seed)
            got_seed |= any(name in arguments for name in SEED_NAMES)
            detector = partial(detector, **arguments)
        return Built(detector, lambda: got_seed or seeder.mattered())

    def connect(self, detector: Any) -> Stream | Batch:
        adapter = next((adapter for adapter in self.adapters if adapter.accepts(detector)), None)
        if adapter is None:
            return Batch(detector)
        connected = adapter.connect(detector)
        if not isinstance(connected, Stream | Batch):
            raise DetectorError(
                f"The adapter {adapter.name!r} must connect a Stream or a Batch, "
                f"not {type(connected).__name__}."
            )
        return connected

    def _is_detector(self, candidate: object) -> bool:
        return not inspect.isclass(candidate) and any(it.accepts(candidate) for it in self.adapters)


def _untrained(detector: Any) -> Any:
    """Return a clone, if the detector's library has a way to make one that loses no argument."""
    # An in-house subclass need not keep its arguments as the library expects.
    with suppress(AttributeError, TypeError, RuntimeError):
        for library in libraries():
            if (clone := library.untrained(detector)) is not None:
                return clone
    return None


def _copied(detector: object) -> Any:
    try:
        # A copy of a global generator would never be seeded.
        return copy.deepcopy(detector, {id(shared): shared for shared in GLOBALS})
    except Exception as error:
        raise DetectorError(
            f"{label(detector)} cannot be copied ({error}), and each run needs its own. "
            "Pass its class, or a factory that makes a new one."
        ) from error


def _first_use(detector: object) -> object:
    if detector is None or inspect.isroutine(detector) or inspect.isclass(detector):
        return detector
    if _PRODUCTS.get(id(detector)) is detector:
        raise DetectorError(
            f"The factory returned a {label(detector)} that has already run. "
            "Make a new one in each call, or pass the instance itself, which is then copied."
        )
    with suppress(TypeError):  # Not everything can be referred to weakly.
        _PRODUCTS[id(detector)] = detector
    return detector


def _no_detector(candidate: object) -> str:
    if has_methods(candidate, "fit", "decision_function"):
        return (
            f"{label(candidate)} has a decision_function whose sign is unknown. Pass a function "
            "from the points to their scores, high for anomalies, or add an adapter."
        )
    return (
        f"{label(candidate)} is no detector. Pass an instance, a class or a factory of one with "
        "score_one and learn_one (river), or score_partial and fit_partial (PySAD); one of PyOD, "
        "scikit-learn or aeon; or a function from the points to their scores."
    )
