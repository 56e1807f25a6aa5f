"""Turn an instance, a class, a factory or a function into a fresh detector for each run."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

from msgspec import Struct

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import (
    ADAPTERS,
    Adapter,
    Batch,
    Stream,
    adapter_for,
    is_trained,
    label,
)
from pytest_tadeval.detectors.arguments import arguments_for, takes_points, unbound
from pytest_tadeval.detectors.copies import check_independent, copied, left_behind
from pytest_tadeval.detectors.libraries.in_house import connect_function
from pytest_tadeval.detectors.seeding import Origin, Seeder, Training
from pytest_tadeval.detectors.state import SEED_NAMES, is_a
from pytest_tadeval.detectors.training import Learned, check_first_use, learned_by
from pytest_tadeval.errors import DetectorError


class Built(Struct, frozen=True):
    """A fresh detector, and what was found out while it was made."""

    detector: Any
    adapter: Adapter | None
    """A plain function has none."""
    connected: Stream | Batch
    seeder: Seeder
    arguments: dict[str, Any]
    """What it asked for by name."""
    trained: bool
    """Whether it is a batch detector that is known to have been fitted."""
    learned: list[Learned]
    """What it knows already, if it is to be fitted."""

    @property
    def current(self) -> Any:
        """The detector, or the new one that its `fit` has returned."""
        replaced = isinstance(self.connected, Batch) and self.connected.current
        return replaced() if replaced else self.detector

    def got_seed(self) -> bool:
        """Whether it used the seed. Call this after the run, as an unused generator is no use."""
        return not self.arguments.keys().isdisjoint(SEED_NAMES) or self.seeder.mattered()


class Recipe(Struct, frozen=True, eq=False, weakref=True):
    """What the user passed, with the adapters that had been added at the time.

    An instance is copied at once, so that a later change to it does not reach a later run.
    """

    source: Any
    origin: Origin
    adapters: list[Adapter]
    left_behind: list[object] = []
    """The parts of the user's instance that its copy still refers to."""
    seed_goes_to: Literal["everything", "arguments", "required arguments"] = "everything"
    """What gets the seed. The contract narrows this, to see the detector as its users do."""
    fixed_seed: int | None = None
    """The detector's seed, if it is not the run's. The global generators still get the run's."""
    training: dict[str, Training] = {}
    """What the scores on each dataset have shown of a detector that differs from a new one."""

    @classmethod
    def of(cls, source: Any) -> Recipe:
        adapters = list(ADAPTERS.values())
        if is_a(unbound(source), type):
            return cls(source, "class", adapters)
        if not adapter_for(source, adapters):
            if not callable(source):
                raise DetectorError(_no_detector(source))
            if not takes_points(source):
                return cls(source, "factory", adapters)
        duplicate = copied(source, memo := dict[int, Any]())
        # A plain function is not copied, so what it refers to is shared on purpose.
        shared = [] if duplicate is source else left_behind(duplicate, memo)
        return cls(duplicate, "instance", adapters, shared)

    def build(self, points: Points, seed: int, *, is_refit: bool = False) -> Built:
        """Return a detector that nothing else holds. Call it with the global generators seeded.

        `is_refit` says that this run has built one before, and found that it can be fitted.
        """
        seed = seed if self.fixed_seed is None else self.fixed_seed
        origin, gives_seed = self.origin, self.seed_goes_to != "required arguments"
        ask = partial(arguments_for, points=points, seed=seed, always_seed=gives_seed)
        arguments = {} if origin == "instance" else ask(self.source)
        detector = copied(self.source) if origin == "instance" else self.source(**arguments)

        adapter = adapter_for(detector, self.adapters)
        trained = origin != "class" and adapter is not None and bool(is_trained(detector))
        to_fit = points.fit not in (None, "never") and not is_refit
        learned = list(learned_by(detector, origin)) if to_fit else []
        seeder = Seeder(detector, seed, origin, seeds_generators=self.seed_goes_to == "everything")
        if not trained and points.fit != "never":
            if origin != "instance":
                check_first_use(detector)
            if gives_seed and arguments.keys().isdisjoint(SEED_NAMES):
                seeder.seed_all(self.training.get(points.dataset.name, "unknown"))
            # Seeding may have constructed the copy again, which gives it closures of its own.
            check_independent(detector, self.left_behind)

        if not adapter:
            if origin != "instance" and not (callable(detector) and takes_points(detector)):
                maker = f"{label(self.source)} returned this: " if origin == "factory" else ""
                raise DetectorError(maker + _no_detector(detector))
            detector = partial(detector, **ask(detector))
            arguments |= detector.keywords
        connected = connect(detector, adapter)
        return Built(detector, adapter, connected, seeder, arguments, trained, learned)


def connect(detector: Any, adapter: Adapter | None) -> Stream | Batch:
    connected = adapter.connect(detector) if adapter else connect_function(detector)
    if adapter and not isinstance(connected, Stream | Batch):
        raise DetectorError(
            f"The adapter {adapter.name!r} must connect a Stream or a Batch, "
            f"not {type(connected).__name__}."
        )
    return connected


def _no_detector(candidate: object) -> str:
    return (
        f"{label(candidate)} is no detector. Pass an instance, a class or a factory of one with "
        "score_one and learn_one (river), with score_partial and fit_partial (PySAD), or with fit "
        "and one of score, decision_function, detect and predict; one of PyOD, scikit-learn, aeon, "
        "sktime, darts or TSB-AD; or a function from the points to their scores. A class that has "
        "update or learn in place of fit needs an adapter. Wrap anything else, such as a "
        "classifier's predict_proba, in a function."
    )
