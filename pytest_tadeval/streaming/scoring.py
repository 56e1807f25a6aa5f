"""The score-then-learn loop, and its counterpart for batch detectors."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pytest_tadeval.cost.meter import Cost, Meter, Metering
from pytest_tadeval.cost.stack import with_stack_room
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors import Batch, Recipe, Stream, label
from pytest_tadeval.detectors.advice import Remedy, advice_on_error, advice_on_function
from pytest_tadeval.detectors.digest import note_build
from pytest_tadeval.detectors.generators import imported_generators, seeded_globals
from pytest_tadeval.detectors.libraries.in_house import IN_HOUSE
from pytest_tadeval.detectors.outputs import as_score, read_alerts, read_output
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
    cost: bool | Metering = False
    """Whether to measure the detector's time and state, or how."""


@dataclass(frozen=True, eq=False)
class Scored:
    """A detector's output for every kept point. A warm-up point without a score has NaN."""

    detector: str
    scores: Floats
    decisions: Bools | None = None
    """The detector's own alerts, if it has any."""
    gives_alerts: bool = False
    """Whether those are the default alert rule."""
    seconds: float = 0.0
    randomness: Randomness = "none"
    cost: Cost | None = None
    in_batch: bool = False


def score(job: Job, *, connect: Connect | None = None, private_generators: bool = True) -> Scored:
    """Build a fresh detector and run it over the points, through `connect` or its adapter."""
    __tracebackhide__ = True
    execution = _Execution(job, connect or job.recipe.connect, private_generators)
    seeded_libraries = len(imported_generators())
    scored = with_stack_room(execution.run)
    # A library that the run itself imported has drawn from generators that had no seed.
    was_seeded = len(imported_generators()) == seeded_libraries
    return scored if was_seeded else with_stack_room(execution.run)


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


@dataclass(frozen=True)
class _Execution:
    job: Job
    connect: Connect
    private_generators: bool = True
    advises: bool = True
    """False while a remedy for a failure is tried."""

    def run(self) -> Scored:
        __tracebackhide__ = True
        job = self.job
        with seeded_globals(job.seed) as drew, job.recipe.snapshot.restored():
            try:
                built = job.recipe.build(
                    job.points, job.seed, private_generators=self.private_generators
                )
                note_build(job.recipe, job.points, job.seed, built.detector)
                connected = self.connect(built.detector)
            except TadError:
                raise
            except Exception as error:
                raise self._failure(job.recipe.source, error, "while it was built for") from error
            _check_suited(connected, built, job.points)
            metering = job.cost if isinstance(job.cost, Metering) else Metering()
            meter = Meter(built.detector, len(job.points), metering) if job.cost else None
            start = time.perf_counter()
            if isinstance(connected, Stream):
                scored = self._stream(connected, built.detector, meter)
            else:
                scored = self._batch(connected, built.detector, meter)
                built.check_nothing_was_refitted(job.points)
            return replace(
                scored,
                seconds=time.perf_counter() - start,
                randomness="argument" if built.got_seed() else "global" if drew() else "none",
                cost=meter.result() if meter else None,
            )

    def _stream(self, stream: Stream, detector: object, meter: Meter | None) -> Scored:
        __tracebackhide__ = True
        points = self.job.points
        first = 0 if points.score_warmup else points.warmup
        scores = np.full(len(points), np.nan)
        decisions = [False] * first
        step = stepper(stream, decisions)
        done, gave_booleans = 0, False
        new: list[float] = []
        try:
            for lap in meter.stops if meter else [len(points)]:
                for span in points.spans(done, min(lap, first)):
                    for point in stream.read(points, *span):
                        stream.learn(point)
                        done += 1
                for start, stop in points.spans(done, lap):
                    for point in stream.read(points, start, stop):
                        value = step(point)
                        new.append(value if isinstance(value, float) else as_score(value))
                    scores[start:stop], done = new, stop
                    gave_booleans |= bool in map(type, new)
                    new.clear()
                if meter:
                    meter.lap(lap)
        except Exception as error:
            index = min(done + len(new), len(points) - 1)
            advice = self._advice(error, stream, detector, index)
            raise self._failure(detector, error, f"at {points.locate(index)} of", advice) from error
        if stream.classify:
            return Scored(label(detector), scores, np.array(decisions), gives_alerts=True)
        if gave_booleans and np.isin(scores[points.warmup :], (0, 1)).all():
            return Scored(label(detector), scores, scores == 1, gives_alerts=True)
        return Scored(label(detector), scores)

    def _batch(self, batch: Batch, detector: object, meter: Meter | None) -> Scored:
        __tracebackhide__ = True
        points, n = self.job.points, len(self.job.points)
        first = points.warmup if points.fit == "warmup" and not batch.learns_nothing else 0
        is_function = self.job.recipe.adapter(detector) is None
        try:
            output = _fit_and_score(batch, points, first)
        except TadError:
            raise
        except Exception as error:
            advice = advice_on_function(detector, points) if is_function else ""
            advice = advice or self._advice(error, batch, detector, None)
            raise self._failure(detector, error, "on", advice) from error
        if meter:
            meter.lap(n)
        saw_times = batch.takes != "array" or "timestamps" in getattr(detector, "keywords", ())
        try:
            given = read_output(output, points, first, binary=batch.binary, saw_times=saw_times)
            alerts = given if given.dtype == bool else None
            if alerts is None and batch.alerts:
                other = batch.alerts(batch.read(points, first, n))
                alerts = read_alerts(other, points, first, saw_times=saw_times)
            decisions: Any = batch.classify(given) if alerts is None and batch.classify else alerts
            if decisions is not None:
                decisions = np.concatenate([np.zeros(first), np.ravel(decisions)]).astype(bool)
        except Exception as error:
            advice = advice_on_function(detector, points, output) if is_function else ""
            raise self._failure(detector, error, "on", advice) from error
        scores = np.concatenate([np.full(first, np.nan), given])
        return Scored(label(detector), scores, decisions, alerts is not None, in_batch=True)

    def _advice(
        self, error: Exception, connected: Stream | Batch, detector: object, index: int | None
    ) -> str:
        if not self.advises:
            return ""
        recipe, points = self.job.recipe, self.job.points

        def works(remedy: Remedy) -> bool:
            def connect(detector: object) -> Stream | Batch:
                again = recipe.connect(detector)
                return replace(again, takes=remedy.takes) if remedy.takes else again

            try:
                _Execution(Job(recipe, remedy.points, self.job.seed), connect, advises=False).run()
            except TadError:
                return False
            return True

        own_code = recipe.adapter(detector) in (None, IN_HOUSE)
        return advice_on_error(
            error, connected, points, index=index, own_code=own_code, works=works
        )

    def _failure(
        self, detector: object, error: Exception, when: str, advice: str = ""
    ) -> DetectorError:
        # The place is in the text, as a worker process cannot send the traceback back.
        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        file = Path(frame.f_globals.get("__file__") or frame.f_code.co_filename)
        is_ours = file.is_relative_to(Path(__file__).parents[1])
        place = "" if is_ours else f" ({file.name}:{line}, in {frame.f_code.co_name})"
        return DetectorError(
            f"{label(detector)} failed {when} {self.job.points.dataset.name} with seed "
            f"{self.job.seed}: {type(error).__name__}: {error}{place}\n{advice}".rstrip()
        )


def _fit_and_score(batch: Batch, points: Points, first: int) -> Any:
    __tracebackhide__ = True
    n = len(points)
    if batch.fit and (points.fit in ("warmup", "all") or batch.learns_nothing):
        on_all = points.fit == "all" or batch.learns_nothing
        if batch.fit_score and on_all:
            return batch.fit_score(batch.read(points, 0, n))
        batch.fit(batch.read(points, 0, n if on_all else points.training))
    return batch.score(batch.read(points, first, n))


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
                "and fit='never' scores with a model that is already trained."
            )
        if points.fit == "warmup" and points.training == 0:
            raise InputError("fit='warmup' needs a warm-up of at least one point.")
