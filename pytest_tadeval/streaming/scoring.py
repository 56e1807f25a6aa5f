"""Run a detector over the points: score then learn for a stream, fit then score for a batch."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.cost.meter import Allocations, Cost, Meter
from pytest_tadeval.cost.stack import with_stack_room
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors import Batch, Recipe, Stream, label
from pytest_tadeval.detectors.digest import keep_outline
from pytest_tadeval.detectors.generators import imported_torch, seed_globals, seeded_globals
from pytest_tadeval.detectors.notes import note_on_error, note_on_function
from pytest_tadeval.detectors.outputs import (
    NoAlertsError,
    are_instants,
    as_score,
    is_every_position,
    read_alerts,
    read_output,
)
from pytest_tadeval.detectors.recipe import Built
from pytest_tadeval.errors import DetectorError, InputError, TadError
from pytest_tadeval.metrics.inputs import Bools, Floats

Randomness = Literal["argument", "global", "none"]
Connect = Callable[[Any], Stream | Batch]


@dataclass(frozen=True)
class Job:
    """All that a process needs to make the scores of one run."""

    recipe: Recipe
    points: Points
    seed: int
    meter: Callable[[int], Meter] | None = None
    """Makes the meter that watches a run of so many points, if its cost is wanted."""


@dataclass(frozen=True, eq=False)
class Scored:
    """A detector's output for every kept point. A warm-up point without a score has NaN."""

    detector: str
    scores: Floats
    decisions: Bools | None = None
    """The detector's own alerts, if it has any."""
    gives_alerts: bool = False
    """Whether it has alerts of its own, which are then the default alert rule."""
    seconds: float = 0.0
    randomness: Randomness = "none"
    cost: Cost | Allocations | None = None
    in_batch: bool = False
    note: str = ""
    """A sentence for the user, if a method that may be the detector's decision is not guarded."""
    predict_raised: bool = False
    """Whether that is because the method raised an error."""


def score(job: Job, *, connect: Connect | None = None) -> Scored:
    """Build a fresh detector and run it over the points, through `connect` or its adapter."""
    __tracebackhide__ = True
    execution, torch = _Execution(job, connect or job.recipe.connect), imported_torch()
    scored = with_stack_room(execution.run)
    # If the run itself imported PyTorch, it has drawn from a generator that had no seed.
    if imported_torch() is not torch:
        scored = with_stack_room(execution.run)
    seeder, name = execution.built.seeder, job.points.dataset.name
    if not seeder.doubted or name in job.recipe.untrained_on:
        return scored
    # The detector differs from a new one. If a new one scores alike, it has not been trained.
    renewed = replace(job.recipe, renewed=frozenset(seeder.doubted))
    is_untrained = _scores_alike(Job(renewed, job.points, job.seed), execution.connect, scored)
    if seeder.refusal and not is_untrained:
        raise seeder.refusal
    job.recipe.untrained_on[name] = is_untrained
    return with_stack_room(execution.run) if is_untrained else scored


def _scores_alike(job: Job, connect: Connect, scored: Scored) -> bool:
    try:
        new = score(job, connect=connect)
    except DetectorError:
        return False
    same_alerts = np.array_equal(np.asarray(new.decisions), np.asarray(scored.decisions))
    return same_alerts and np.array_equal(new.scores, scored.scores, equal_nan=True)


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


def stepper(stream: Stream, decisions: list[bool]) -> Callable[[Any], Any]:
    """Return a function that scores a point and then learns it, noting a filter's decision."""
    score, learn, classify, both = stream.score, stream.learn, stream.classify, stream.step
    if both and not classify:
        return both

    def step(point: Any) -> float:
        value = (both or score)(point)
        if not isinstance(value, float):
            value = as_score(value)
        if classify:
            decisions.append(bool(classify(value)))
        if not both:
            learn(point)
        return value

    return step


class _Execution:
    """One run of a job. A walk-forward run replaces `built` and `connected` for each fit."""

    built: Built
    connected: Stream | Batch
    note = ""
    predict_raised = gave_positions = was_ambiguous = False

    def __init__(self, job: Job, connect: Connect) -> None:
        self.job, self.points, self.connect = job, job.points, connect

    def run(self) -> Scored:
        __tracebackhide__ = True
        job = self.job
        with seeded_globals(job.seed) as drew:
            self._build()
            keep_outline(job.recipe, job.points, job.seed, self.built)
            _check_suited(self.connected, self.built, job.points)
            if job.points.folds:
                # The first read makes the frame that all folds share, which is no cost of theirs.
                self.connected.read(job.points, 0, 1)
            meter, start = job.meter(len(job.points)) if job.meter else None, time.perf_counter()
            if isinstance(self.connected, Stream):
                scored = self._stream(self.connected, meter)
            else:
                scored = self._batches(self.connected.learns_nothing, meter)
            return replace(
                scored,
                gives_alerts=scored.decisions is not None,
                seconds=time.perf_counter() - start,
                randomness="argument" if self.built.got_seed() else "global" if drew() else "none",
                cost=meter.result() if meter else None,
            )

    def _build(self, *, is_refit: bool = False) -> None:
        __tracebackhide__ = True
        try:
            self.built = self.job.recipe.build(self.points, self.job.seed, is_refit=is_refit)
            self.connected = self.connect(self.built.detector)
        except TadError:
            raise
        except Exception as error:
            raise self._failure(self.job.recipe.source, error, "while it was built for") from error

    def _stream(self, stream: Stream, meter: Meter | None) -> Scored:
        __tracebackhide__ = True
        points, detector = self.points, self.built.detector
        first = 0 if points.score_warmup else points.warmup
        # Nothing here grows with the stream, or a measurement of memory would take it for a leak.
        scores, decisions = np.full(len(points), np.nan), np.zeros(len(points), dtype=bool)
        new: list[float] = []
        new_decisions: list[bool] = []
        step, done, gave_booleans = stepper(stream, new_decisions), 0, False
        try:
            for lap in meter.stops if meter else [len(points)]:
                for span in points.spans(done, min(lap, first)):
                    for point in stream.read(points, *span):
                        stream.learn(point)
                        done += 1
                for start, stop in points.spans(done, lap):
                    for point in stream.read(points, start, stop):
                        value = step(point)
                        if not isinstance(value, float):
                            value = as_score(value)
                            gave_booleans |= type(value) is bool
                        new.append(value)
                    scores[start:stop], decisions[start:stop] = new, new_decisions or False
                    done = stop
                    del new[:], new_decisions[:]
                if meter:
                    meter.lap(lap, detector)
        except Exception as error:
            index = min(done + len(new), len(points) - 1)
            when = f"at {points.locate(index)} of"
            note = note_on_error(error, stream, points, index)
            raise self._failure(detector, error, when, note) from error
        if stream.classify:
            return Scored(label(detector), scores, decisions)
        are_alerts = gave_booleans and np.isin(scores[points.warmup :], (0, 1)).all()
        return Scored(label(detector), scores, scores == 1 if are_alerts else None)

    def _batches(self, learns_nothing: bool, meter: Meter | None) -> Scored:
        """Score each span with a detector of its own. Only a walk-forward run has several."""
        __tracebackhide__ = True
        (first_fold, *later), n = _folds(self.points, learns_nothing), len(self.points)
        results = [self._batch(*first_fold, meter)]
        for training, span in later:
            del self.built, self.connected
            seed_globals(self.job.seed)
            self._build(is_refit=True)
            results.append(self._batch(training, span, meter))
        name, counted = label(self.built.detector), first_fold[1].start
        outputs, own = zip(*results, strict=True)
        scores, decisions = np.full(n, np.nan), np.zeros(n, dtype=bool)
        scores[counted:] = np.concatenate(outputs)
        if all(it is not None for it in own):
            decisions[counted:] = np.concatenate(own)
            return Scored(name, scores, decisions, in_batch=True)
        # A span in which every score is 0.0 cannot show by itself that they are alerts.
        if any(it.dtype == bool for it in outputs) and np.isin(scores[counted:], (0, 1)).all():
            return Scored(name, scores, scores == 1, in_batch=True)
        return Scored(
            name, scores, in_batch=True, note=self.note, predict_raised=self.predict_raised
        )

    def _batch(
        self, training: range | None, span: range, meter: Meter | None
    ) -> tuple[NDArray[Any], Bools | None]:
        """Return the scores of the span, and the detector's own alerts if it has any."""
        __tracebackhide__ = True
        points, detector = self.points, self.built.detector
        batch: Any = self.connected
        at_once = training == span and batch.fit_score
        saw_times = batch.takes != "array" or "timestamps" in self.built.arguments
        when = f"on the points from {points.locate(span.start)} of" if points.folds else "on"

        def call(method: Callable[[Any], Any], part: range) -> Any:
            # Each call gets its own points, as the one before may have written into them.
            return method(batch.read(points, part.start, part.stop))

        try:
            if training is not None and batch.fit and not at_once:
                call(batch.fit, training)
            output = call(at_once or batch.score, span)
        except TadError:
            raise
        except Exception as error:
            note = note_on_error(error, batch, points, span.stop - 1)
            raise self._failure(detector, error, when, note) from error
        if meter and span.stop == len(points):
            meter.lap(span.stop, detector)
        self.built.check_nothing_was_refitted(points)
        try:
            # The scores are copied first, so the call that decides cannot change them.
            scores = read_output(output, points, span, binary=batch.binary, saw_times=saw_times)
            if batch.binary and scores.dtype == bool:
                self._check_positions(output, len(span))
                return scores, scores
            if decide := (at_once and batch.training_alerts) or batch.alerts:
                found = call(decide, span)
                self._check_positions(found, len(span))
                return scores, read_alerts(found, points, span, batch.may_not_alert, saw_times)
            found = batch.classify(scores) if batch.classify and scores.dtype != bool else None
            return scores, None if found is None else np.reshape(found, len(span)).astype(bool)
        except NoAlertsError as error:
            self.predict_raised |= error.__cause__ is not None
            self.note = (
                f"The predict or detect of {label(detector)} is not guarded, as it gave no alerts "
                f"({error}). To guard it, return booleans."
            )
            return scores, None
        except Exception as error:
            is_one = not (self.job.recipe.adapter(detector) or hasattr(output, "__len__"))
            raise self._failure(detector, error, when, note_on_function(points) * is_one) from error

    def _check_positions(self, decision: Any, n: int) -> None:
        """Refuse a window's `[0]` or `[0, 1]` if other windows show that it may hold positions."""
        self.gave_positions |= are_instants(decision, n, True)
        self.was_ambiguous |= n <= 2 and is_every_position(decision, n)
        if self.gave_positions and self.was_ambiguous:
            raise TypeError(
                "it gives positions, which in a window of one or two points cannot be told from "
                "0 and 1. Return booleans"
            )

    def _failure(
        self, detector: object, error: Exception, when: str, note: str = ""
    ) -> DetectorError:
        # The place is in the text, as a worker process cannot send the traceback back.
        places = [
            (Path(frame.f_globals.get("__file__") or frame.f_code.co_filename), line, frame)
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        ours = Path(__file__).parents[1]
        # The user's own last line says more than one deep inside a library such as pandas.
        file, line, frame = max(
            reversed(places),
            key=lambda it: "site-packages" not in it[0].parts and not it[0].is_relative_to(ours),
        )
        is_ours = file.is_relative_to(ours)
        place = "" if is_ours else f" ({file.name}:{line}, in {frame.f_code.co_name})"
        return DetectorError(
            f"{label(detector)} failed {when} {self.points.dataset.name} with seed "
            f"{self.job.seed}: {type(error).__name__}: {error}{place}\n{note}".rstrip()
        )


def _folds(points: Points, learns_nothing: bool) -> list[tuple[range | None, range]]:
    """Return the points that each fit is made on, if any, and those that it then scores."""
    if points.folds:
        return [(range(start, stop), range(stop, end)) for start, stop, end in points.folds]
    everything = range(len(points))
    if points.fit == "all" or learns_nothing:
        return [(everything, everything)]
    if points.fit == "warmup":
        return [(range(points.training), everything[points.warmup :])]
    return [(None, everything)]


def _check_suited(connected: Stream | Batch, built: Built, points: Points) -> None:
    name = label(built.detector)
    can_fit = isinstance(connected, Batch) and connected.fit is not None
    if points.fit and not can_fit and (points.fit != "never" or isinstance(connected, Stream)):
        raise InputError(f"fit={points.fit!r} is for batch detectors, and {name} is not fitted.")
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
