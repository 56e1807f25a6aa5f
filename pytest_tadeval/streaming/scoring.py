"""The score-then-learn loop, and its counterpart for batch detectors."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors import label
from pytest_tadeval.detectors.adapters import Batch, Stream
from pytest_tadeval.detectors.arguments import OFFERED
from pytest_tadeval.detectors.generators import seeded_globals
from pytest_tadeval.detectors.recipe import Recipe
from pytest_tadeval.errors import DetectorError, InputError, TadError
from pytest_tadeval.metrics.inputs import Bools, Floats

Randomness = Literal["argument", "global", "none"]


@dataclass(frozen=True)
class Job:
    """All that a process needs to make the scores of one run."""

    recipe: Recipe
    points: Points
    seed: int


@dataclass(frozen=True, eq=False)
class Scored:
    """A detector's output for every kept point. A warm-up point without a score has NaN."""

    detector: str
    scores: Floats
    decisions: Bools | None = None
    """The detector's own alerts, if it has any."""
    is_filter: bool = False
    """Whether those are the default alert rule."""
    seconds: float = 0.0
    randomness: Randomness = "none"


def score(
    job: Job,
    *,
    connect: Callable[[Any], Stream | Batch] | None = None,
    private_generators: bool = True,
) -> Scored:
    """Build a fresh detector and run it over the points, through `connect` or its adapter."""
    __tracebackhide__ = True
    with seeded_globals(job.seed) as drew:
        with blamed(job, job.recipe.source, "while it was built for"):
            built = job.recipe.build(job.points, job.seed, private_generators=private_generators)
            connected = (connect or job.recipe.connect)(built.detector)
        _check_suited(connected, label(built.detector), job.points)
        start = time.perf_counter()
        if isinstance(connected, Stream):
            scores, decisions = _stream(connected, built.detector, job)
        else:
            scores, decisions = _batch(connected, built.detector, job)
        seconds = time.perf_counter() - start
        randomness: Randomness = "argument" if built.got_seed() else "global" if drew() else "none"
    is_filter = isinstance(connected, Stream) and decisions is not None
    return Scored(label(built.detector), scores, decisions, is_filter, seconds, randomness)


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


def as_score(value: Any) -> float:
    """Return what a detector gave for one point as a number.

    >>> as_score(np.array([2])), as_score(None)
    (2.0, nan)
    """
    if isinstance(value, int | float):
        return float(value)
    if value is None:
        return float("nan")
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise TypeError(f"a score must be one number, not {value!r:.60}")
    return float(array.item())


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


@contextmanager
def blamed(job: Job, detector: object, when: str, advice: str = "") -> Iterator[None]:
    """Report what a detector raises as a DetectorError that says where."""
    __tracebackhide__ = True
    try:
        yield
    except TadError:
        raise
    except Exception as error:
        raise _failure(job, detector, error, when, advice) from error


def _failure(job: Job, detector: object, error: Exception, when: str, advice: str) -> DetectorError:
    # The place is in the text, as a worker process cannot send the traceback back.
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    file = Path(frame.f_globals.get("__file__") or frame.f_code.co_filename)
    is_ours = file.is_relative_to(Path(__file__).parents[1])
    place = "" if is_ours else f" ({file.name}:{line}, in {frame.f_code.co_name})"
    return DetectorError(
        f"{label(detector)} failed {when} {job.points.dataset.name} with seed {job.seed}: "
        f"{type(error).__name__}: {error}{place}" + (f"\n{advice}" if advice else "")
    )


def _check_suited(connected: Stream | Batch, name: str, points: Points) -> None:
    is_fitted = isinstance(connected, Batch) and connected.fit is not None
    if is_fitted and points.fit is None:
        raise InputError(
            f"{name} is a batch detector, so say what it is fitted on: fit='warmup' fits on the "
            "warm-up and scores the rest, and fit='all' fits on all points and scores those."
        )
    if points.fit and not is_fitted:
        raise InputError(f"fit={points.fit!r} is for batch detectors, and {name} is not fitted.")
    if points.fit == "warmup" and points.warmup == 0:
        raise InputError("fit='warmup' needs a warm-up of at least one point.")
    features = points.values.shape[1]
    if isinstance(connected, Stream) and connected.univariate and features > 1:
        raise DetectorError(
            f"{name} watches one value, and {points.dataset.name} has {features} features. "
            "Use univariate data, or make a Dataset of one column."
        )


def _stream(stream: Stream, detector: object, job: Job) -> tuple[Floats, Bools | None]:
    __tracebackhide__ = True
    points = job.points
    first = 0 if points.score_warmup else points.warmup
    scores = np.full(len(points), np.nan)
    decisions = [False] * first
    step = stepper(stream, decisions)
    done = 0
    new: list[float] = []
    try:
        for block in points.blocks(0, first):
            for point in stream.points(block):
                stream.learn(point)
                done += 1
        for block in points.blocks(first, len(points)):
            for point in stream.points(block):
                value = step(point)
                new.append(value if isinstance(value, float) else as_score(value))
            scores[done : done + len(block)] = new
            done += len(block)
            new.clear()
    except Exception as error:
        index = min(done + len(new), len(points) - 1)
        advice = "If it cannot score until it has learned, pass score_warmup=False."
        advice = advice if first <= index < points.warmup else ""
        raise _failure(job, detector, error, f"at {points.locate(index)} of", advice) from error
    return scores, np.array(decisions) if stream.classify else None


def _batch(batch: Batch, detector: object, job: Job) -> tuple[Floats, Bools | None]:
    __tracebackhide__ = True
    points, n = job.points, len(job.points)
    first = points.warmup if points.fit == "warmup" else 0
    advice = (
        f"It was called as a plain function, which maps all points (an array of {n} × "
        f"{points.width}) to {n} scores. A factory takes only {', '.join(OFFERED)}."
    )
    with blamed(job, detector, "on", "" if batch.fit else advice):
        if batch.fit_score and points.fit == "all":
            given = batch.fit_score(points.block(0, n))
        else:
            if batch.fit:
                batch.fit(points.block(0, first or n))
            given = batch.score(points.block(first, n))
        shape = np.shape(given)
        if shape not in ((n - first,), (n - first, 1)):
            found = f"shape {shape}" if shape else f"one {type(given).__name__}"
            raise TypeError(f"expected {n - first} scores, not {found}")
        scores = np.full(n, np.nan)
        scores[first:] = np.asarray(given, dtype=np.float64).reshape(-1)
        return scores, np.asarray(batch.classify(scores), dtype=bool) if batch.classify else None
