"""The two ways to call a detector: score then learn for a stream, fit then score for a batch."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice, repeat
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors import Stream
from pytest_tadeval.detectors.adapter import Unpacking
from pytest_tadeval.detectors.outputs import (
    OutputError,
    TimesSeen,
    are_signs,
    as_alert,
    as_score,
    padded,
    read_output,
)
from pytest_tadeval.detectors.recipe import Built
from pytest_tadeval.metrics.inputs import Bools, Floats

if TYPE_CHECKING:
    from pytest_tadeval.cost.meter import Meter


class StreamLoop:
    """Gives a stream its points one at a time, and collects the scores.

    Nothing here grows with the stream, or a measurement of memory would take it for a leak.

    >>> loop, seen = StreamLoop(Points.of("synthetic/spikes")), []
    >>> loop.feed(Stream(score=lambda point: len(seen), learn=seen.append), stop=3)
    >>> loop.scores[:4].tolist()
    [0.0, 1.0, 2.0, nan]
    """

    def __init__(self, points: Points) -> None:
        self.points, self.scores = points, np.full(len(points), np.nan)
        self.index = 0
        """The point that comes next, or at which the detector has raised an error."""
        self._decisions, self._gave_booleans = np.zeros(len(points), dtype=bool), False

    def feed(self, stream: Stream, stop: int) -> None:
        """Score and then learn each point, from the next one up to `stop`."""
        points, classify = self.points, stream.classify
        calls: Any = (stream.step, None) if stream.step else (stream.score, stream.learn)
        in_pairs = isinstance(calls[0], Unpacking)
        score, learn = (it.function for it in calls) if in_pairs else calls
        unscored = 0 if points.score_warmup else points.warmup
        for start, end in points.spans(self.index, stop):
            block, scores = iter(stream.read(points, start, end)), []
            try:
                for point in islice(block, max(unscored - start, 0)):
                    stream.learn(point)
                    scores.append(np.nan)
                for x, y in block if in_pairs else zip(block, repeat(None)):
                    value = score(x, y) if in_pairs else score(x)
                    if not isinstance(value, float):
                        value = as_score(value)
                        self._gave_booleans |= type(value) is bool
                    if classify:
                        self._decisions[start + len(scores)] = as_alert(classify(value))
                    if in_pairs:
                        learn(x, y)
                    elif learn:
                        learn(x)
                    scores.append(value)
            finally:
                self.index = start + len(scores)
            self.scores[start : self.index] = scores

    def alerts(self, stream: Stream) -> Bools | None:
        """Return a filter's decisions, or the scores if they are a yes or a no themselves."""
        if stream.classify:
            return self._decisions
        are_alerts = (
            self._gave_booleans and np.isin(self.scores[self.points.warmup :], (0, 1)).all()
        )
        return self.scores == 1 if are_alerts else None


def folds_of(points: Points, batch: Any) -> list[tuple[range | None, range]]:
    """Return the points that each fit is made on, if any, and those that it then scores."""
    if points.folds:
        return [(range(start, stop), range(stop, end)) for start, stop, end in points.folds]
    everything = range(len(points))
    if points.fit == "all" or batch.learns_nothing:
        return [(everything, everything)]
    if points.fit == "warmup":
        return [(range(points.training), everything[points.warmup :])]
    return [(None, everything)]


def _scores_agree(signs: NDArray[Any], scores: NDArray[Any]) -> bool:
    """Whether the points with -1 have the higher scores, so that -1 is the detector's alert."""
    # The mean of two infinite scores would overflow if they were not halved.
    flagged, others = (np.nan_to_num(1.0 * scores[signs == sign]) / 2 for sign in (-1, 1))
    return bool(len(others) and np.median(flagged) > np.median(others))


class BatchLoop:
    """Collects the scores and the decisions of each fold. Only a walk-forward run has several."""

    unguarded: OutputError | None = None
    """Why a method that may be the detector's decision gave no alerts."""
    may_be_broken = False
    """Whether that method may still be the decision, as it raised or its numbers are unclear."""

    def __init__(self, points: Points, meter: Meter | None, *, gives_signs: bool) -> None:
        self.points, self._meter = points, meter
        self.gives_signs = gives_signs
        """Whether the decision is known to give -1 for an anomaly and 1 for a normal point."""
        self._outputs: list[NDArray[Any]] = []
        self._decisions: list[NDArray[Any]] = []

    def feed(self, built: Built, training: range | None, span: range) -> None:
        """Fit a fresh detector, let it score the span, and then ask for its decision."""
        batch: Any = built.connected
        points, at_once = self.points, training == span and batch.fit_score
        index: TimesSeen = "" if batch.takes == "array" else "index"
        saw_times: TimesSeen = "timestamps" if "timestamps" in built.arguments else index
        read = partial(read_output, points=points, span=span, saw_times=saw_times)

        def call(method: Callable[[Any], Any], part: range = span) -> Any:
            # Each call gets its own points, as the one before may have written into them.
            return method(batch.read(points, part.start, part.stop))

        if training is not None and batch.fit and not at_once:
            call(batch.fit, training)
        output = call(at_once or batch.score)
        if self._meter and span.stop == len(points):
            self._meter.lap(span.stop, built.current)
        # The scores are copied first, so the call that decides cannot change them.
        self._outputs.append(scores := read(output, binary=batch.binary))
        if batch.binary and scores.dtype == bool:
            return
        decide = (at_once and batch.training_alerts) or batch.alerts
        try:
            found = call(decide) if decide else batch.classify and batch.classify(scores)
            if found is not None or batch.may_not_alert:
                alerts = read(found, binary=True, signs=batch.may_not_alert)
                if not (np.isin(alerts, (0, 1)).all() or are_signs(alerts)):
                    raise OutputError("its decision must be booleans, or 0 and 1")
                self._decisions.append(alerts if batch.may_not_alert else alerts == 1)
        except OutputError as error:
            if not batch.may_not_alert:
                raise
            self.unguarded = error
            self.may_be_broken |= error.__cause__ is not None

    def result(self, batch: Any) -> tuple[Floats, Bools | None]:
        """Return a score for every point, and the detector's own alerts if it has any."""
        has_decided = len(self._decisions) == len(self._outputs)
        parts = self._decisions if has_decided else self._outputs
        # A -1 in any span shows what the ones of the other spans mean.
        has_signs = has_decided and are_signs(np.concatenate(parts))
        self.gives_signs |= has_signs and (
            batch.may_give_signs or _scores_agree(*map(np.concatenate, (parts, self._outputs)))
        )
        if has_decided and self.gives_signs:
            parts = [it == -1 for it in parts]
        scores, decisions = self._joined(self._outputs, np.nan), self._joined(parts, 0)
        # A span of only 0.0 or only 1 cannot show by itself that its numbers are alerts.
        if any(it.dtype == bool for it in parts) and np.isin(decisions, (0, 1)).all():
            return scores, decisions == 1
        if has_decided:
            self.unguarded = OutputError(
                "the scores do not show that -1 is its alert"
                if has_signs
                else "it gave only 1, which may mean normal"
            )
            self.may_be_broken = True
        return scores, None

    def carries_state(self, batch: Any, span: range) -> bool:
        """Score the last span again, which a class with a running mean does differently."""
        with suppress(Exception):
            again = batch.score(batch.read(self.points, span.start, span.stop))
            scores = read_output(again, self.points, span, binary=batch.binary)
            return not np.array_equal(scores, self._outputs[-1], equal_nan=True)
        return True

    def _joined(self, parts: list[NDArray[Any]], fill: float) -> Floats:
        values, n = np.concatenate(parts), len(self.points)
        return padded(values, n - len(values), n, fill)
