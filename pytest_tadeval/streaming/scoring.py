"""Make the scores of one run: build a fresh detector, check that it suits, and call it."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from pytest_tadeval.cost.stack import with_stack_room
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors import Batch, Recipe, Stream, label
from pytest_tadeval.detectors.digest import keep_outline
from pytest_tadeval.detectors.generators import imported_torch, seed_globals, seeded_globals
from pytest_tadeval.detectors.notes import cause_of, note_on_error
from pytest_tadeval.detectors.recipe import Built
from pytest_tadeval.detectors.training import was_replaced
from pytest_tadeval.errors import DetectorError, InputError, TadError
from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.streaming.loops import BatchLoop, StreamLoop, folds_of

if TYPE_CHECKING:
    from pytest_tadeval.cost.meter import Allocations, Cost, Meter

Randomness = Literal["argument", "global", "none"]
Twist = Callable[[Built], Any]
"""Returns another `Stream` or `Batch` to call a fresh detector through."""


class Job(Struct, frozen=True):
    """All that a process needs to make the scores of one run."""

    recipe: Recipe
    points: Points
    seed: int
    meter: Callable[[int], Meter] | None = None
    """Makes the meter that watches a run of so many points, if its cost is wanted."""
    gives_signs: bool = False
    """Whether an earlier run has shown that the detector's alert is -1, so that 1 is normal."""


class Scored(Struct, frozen=True, eq=False):
    """A detector's output for every kept point. A warm-up point without a score has NaN."""

    detector: str
    scores: Floats
    decisions: Bools | None = None
    """The detector's own alerts, if it has any. They are then the default alert rule."""
    seconds: float = 0.0
    randomness: Randomness = "none"
    cost: Cost | Allocations | None = None
    in_batch: bool = False
    note: str = ""
    """A sentence for the user, if a method that may be the detector's decision is not guarded."""
    may_be_broken: bool = False
    """Whether that method may still be the decision, as it raised or its numbers are unclear."""
    carries_state: bool = False
    """Whether scoring a batch changes the detector, and so may have changed its decision."""
    gives_signs: bool = False
    """Whether its decision was read from -1 and 1."""

    def equals(self, other: Scored) -> bool:
        """Whether the scores and the alerts are exactly the same."""
        same_alerts = np.array_equal(np.asarray(self.decisions), np.asarray(other.decisions))
        return same_alerts and np.array_equal(self.scores, other.scores, equal_nan=True)


def score(job: Job, twist: Twist | None = None) -> Scored:
    """Build a fresh detector and run it over the points."""
    execution, torch = _Execution(job, twist), imported_torch()
    scored = with_stack_room(execution.run)
    # If the run itself imported PyTorch, it has drawn from a generator that had no seed.
    if imported_torch() is not torch:
        scored = with_stack_room(execution.run)
    if not (seeder := execution.built.seeder).is_in_doubt:
        return scored
    is_untrained = _new_one_scores_alike(job, twist, scored)
    if seeder.refusal and not is_untrained:
        raise seeder.refusal
    job.recipe.training[job.points.dataset.name] = "untrained" if is_untrained else "trained"
    return with_stack_room(execution.run) if is_untrained else scored


def _new_one_scores_alike(job: Job, twist: Twist | None, scored: Scored) -> bool:
    recipe = replace(job.recipe, training={job.points.dataset.name: "undo"})
    try:
        return score(replace(job, recipe=recipe, meter=None), twist).equals(scored)
    except DetectorError:
        return False


def missing_scores(scores: Floats, points: Points) -> str | None:
    """Describe the NaN scores after the warm-up, if there are any."""
    missing = np.isnan(scores[points.warmup :])
    if not (count := np.count_nonzero(missing)):
        return None
    first = points.warmup + int(missing.argmax())
    return (
        f"{count} NaN or None score{'s' * int(count > 1)} after the warm-up of {points.warmup} on "
        f"{points.dataset.name}, the first at {points.locate(first)}"
    )


class _Execution:
    """One run of a job. A walk-forward run replaces `built` for each fit."""

    def __init__(self, job: Job, twist: Twist | None) -> None:
        self.job, self.points, self.twist = job, job.points, twist

    def run(self) -> Scored:
        job = self.job
        with seeded_globals(job.seed) as drew:
            self._build()
            keep_outline(job.recipe, job.points, self.built)
            _check_suited(self.built, job.points)
            if job.points.folds:
                # The first read makes the frame that all folds share, which is no cost of theirs.
                self.built.connected.read(job.points, 0, 1)
            is_stream = isinstance(self.built.connected, Stream)
            meter, start = job.meter(len(job.points)) if job.meter else None, time.perf_counter()
            scored = self._stream(meter) if is_stream else self._batches(meter)
            return replace(
                scored,
                seconds=time.perf_counter() - start,
                randomness="argument" if self.built.got_seed() else "global" if drew() else "none",
                cost=meter.result() if meter else None,
            )

    def _build(self, *, is_refit: bool = False) -> None:
        try:
            self.built: Built = self.job.recipe.build(self.points, self.job.seed, is_refit=is_refit)
        except TadError:
            raise
        except Exception as error:
            raise self._failure(self.job.recipe.source, error, "while it was built for") from error
        if self.twist:
            self.built = replace(self.built, connected=self.twist(self.built))

    def _stream(self, meter: Meter | None) -> Scored:
        points, detector, loop = self.points, self.built.detector, StreamLoop(self.points)
        stream: Any = self.built.connected
        try:
            for stop in meter.stops if meter else [len(points)]:
                loop.feed(stream, stop)
                if meter:
                    meter.lap(stop, detector)
        except Exception as error:
            index = min(loop.index, len(points) - 1)
            note = note_on_error(error, stream, points, index)
            raise self._failure(detector, error, f"at {points.locate(index)} of", note) from error
        return Scored(label(detector), loop.scores, loop.alerts(stream))

    def _batches(self, meter: Meter | None) -> Scored:
        points, name = self.points, label(self.built.detector)
        loop = BatchLoop(points, meter, gives_signs=self.job.gives_signs)
        for fold, (training, span) in enumerate(folds_of(points, self.built.connected)):
            if fold:
                del self.built
                seed_globals(self.job.seed)
                self._build(is_refit=True)
            try:
                loop.feed(self.built, training, span)
            except TadError:
                raise
            except Exception as error:
                when = (
                    f"on the points from {points.locate(span.start)} of" if points.folds else "on"
                )
                note = note_on_error(error, self.built.connected, points, span.stop - 1)
                raise self._failure(self.built.detector, error, when, note) from error
            if any(map(was_replaced, self.built.learned)):
                raise _already_trained(name, points)
        batch: Any = self.built.connected
        scores, alerts = loop.result(batch)
        is_own_decision = alerts is not None and batch.may_not_alert
        note = (
            f"The predict or detect of {name} is not guarded, as it gave no alerts "
            f"({loop.unguarded}). To guard it, return booleans."
        ) * bool(loop.unguarded)
        return Scored(
            name,
            scores,
            alerts,
            in_batch=True,
            note=note,
            may_be_broken=loop.may_be_broken,
            gives_signs=loop.gives_signs,
            carries_state=is_own_decision and loop.carries_state(batch, span),
        )

    def _failure(
        self, detector: object, error: Exception, when: str, note: str = ""
    ) -> DetectorError:
        return DetectorError(
            f"{label(detector)} failed {when} {self.points.dataset.name} with seed "
            f"{self.job.seed}: {cause_of(error)}\n{note}".rstrip()
        )


def _check_suited(built: Built, points: Points) -> None:
    name, connected = label(built.detector), built.connected
    if built.trained and points.fit not in (None, "never"):
        raise _already_trained(name, points)
    can_fit = isinstance(connected, Batch) and connected.fit is not None
    if points.fit and isinstance(connected, Stream):
        raise InputError(
            f"fit={points.fit!r} is for batch detectors, and {name} learns point by point, so "
            "leave it out. A stream's own fit is never called. If it needs that, pass a factory "
            "that takes warmup_points and fits on them."
        )
    if points.fit not in (None, "never") and not can_fit:
        raise InputError(
            f"fit={points.fit!r} is for batch detectors with a method called fit, and {name} is "
            "none. If another method trains it, add a fit that calls that one, or the detector "
            "would run untrained. Otherwise leave fit= out."
        )
    if isinstance(connected, Stream):
        features = points.values.shape[1] - len(points.dataset.non_numeric)
        if connected.univariate and features != 1:
            raise DetectorError(
                f"{name} watches one value, and {points.dataset.name} has {features} features. "
                "Use univariate data, or choose one column with the dataset's features=."
            )
        if points.align:
            raise InputError(f"align is for scores of windows, and {name} scores point by point.")
    elif can_fit and not connected.learns_nothing:
        if points.fit is None and not built.trained:
            raise InputError(
                f"{name} is a batch detector, so say what it is fitted on: fit='warmup' fits on "
                "the warm-up and scores the rest, fit='all' fits on all points and scores those, "
                "fit=WalkForward(...) fits again on a sliding window, and fit='never' scores with "
                "a model that is already trained."
            )
        if points.fit == "warmup" and points.training == 0:
            raise InputError("fit='warmup' needs a warm-up of at least one point. Pass warmup=.")


def _already_trained(name: str, points: Points) -> InputError:
    return InputError(
        f"This {name} is already trained, and fit={points.fit!r} would replace what it has "
        "learned. Pass fit='never' to score with it as it is, or pass an untrained one that "
        "has all its settings from its constructor."
    )
