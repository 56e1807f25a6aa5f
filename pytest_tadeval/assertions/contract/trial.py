"""The plain run of a contract, and the means to run the detector again in another way."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.generators import seeded_globals
from pytest_tadeval.detectors.notes import cause_of
from pytest_tadeval.detectors.recipe import Built
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.streaming import Stream
from pytest_tadeval.streaming.deciding import score_and_decide
from pytest_tadeval.streaming.scoring import Job, Scored, score

DEFAULT_DATASET = "synthetic/spikes"
# A detector that raises no alert on the spikes, such as a drift detector, is checked on this.
DRIFTING_DATASET = "synthetic/drift"


class Trial:
    """A detector's plain run. The arrays of scores that it compares start after the warm-up."""

    def __init__(self, job: Job) -> None:
        self.points, self.plain = job.points, score_and_decide(job, self._keep_connected)
        self.job = structs.replace(job, gives_signs=self.plain.gives_signs)
        self.expected = self.plain.scores[self.points.warmup :]
        # A cut at midnight would not move a daily mean, and an odd index is seldom there.
        self.middle = (self.points.warmup + len(self.points)) // 2 | 1

    def _keep_connected(self, built: Built) -> object:
        self.connected: Any = built.connected
        return built.connected

    def on(self, dataset: Dataset, **protocol: Any) -> Trial:
        """The same detector under the same protocol, on other data."""
        changed = replace(self.points.protocol, **protocol)
        points = replace(self.points, dataset=dataset, protocol=changed)
        return Trial(structs.replace(self.job, points=points))

    def job_with(self, **recipe: Any) -> Job:
        return structs.replace(self.job, recipe=structs.replace(self.job.recipe, **recipe))

    def with_input(self, change: Callable[[Any, int, Any], Any]) -> Scored:
        """Run on what `change` makes of each point or batch. It gets the detector and the index."""

        def twist(built: Any) -> Any:
            inner = built.connected

            def read(points: Points, start: int, stop: int) -> Any:
                given = inner.read(points, start, stop)
                if isinstance(inner, Stream):
                    return (change(inner, index, it) for index, it in enumerate(given, start))
                return change(inner, start, given)

            return replace(inner, takes=read)

        return score(self.job, twist)

    @contextmanager
    def fresh(self, job: Job | None = None) -> Iterator[Any]:
        """Build a detector for a block that calls it by hand, under the run's seed."""
        try:
            with seeded_globals(self.job.seed):
                yield (job or self.job).recipe.build(self.points, self.job.seed)
        except Exception as error:
            raise DetectorError(f"it failed: {cause_of(error)}") from error

    def difference(self, expected: Floats, scores: Floats) -> str | None:
        """Say where the scores first differ by more than rounding, if they do."""
        if not (differs := differing(expected, scores)).any():
            return None
        first = int(differs.argmax())
        return (
            f"{differs.sum()} of {len(scores)} scores differ, the first at "
            f"{self.points.locate(self.points.warmup + first)}: "
            f"{scores[first]:.10g} instead of {expected[first]:.10g}"
        )

    def other_alerts(self, expected: Scored, scored: Scored, stop: int) -> str | None:
        """Say where the detector's own alerts first differ before the point `stop`, if they do."""
        if expected.decisions is None or scored.decisions is None:
            return None
        differs = (expected.decisions != scored.decisions)[self.points.warmup : stop]
        if not differs.any():
            return None
        first = self.points.locate(self.points.warmup + int(differs.argmax()))
        return f"{differs.sum()} of its own alerts differ, the first at {first}"

    def between_runs(self, expected: Scored, scored: Scored) -> str | None:
        """Say where two whole runs first differ in their scores, or else in their own alerts."""
        if expected.decisions is not None and scored.decisions is None:
            return f"it has lost its own alerts. {scored.note.removesuffix('.')}"
        counted = slice(self.points.warmup, None)
        found = self.difference(expected.scores[counted], scored.scores[counted])
        return found or self.other_alerts(expected, scored, len(self.points))

    def effect(self, scores: Floats, expected: Floats | None = None) -> str | None:
        """Describe how a change moved the scores, if it did."""
        expected = self.expected[: len(scores)] if expected is None else expected
        return self.confirmed(self.difference(expected, scores))

    def confirmed(self, difference: str | None) -> str | None:
        """Pass on a difference that a change has made. Raise if two plain runs differ as well."""
        if difference and self.between_runs(self.plain, score_and_decide(self.job)):
            raise DetectorError("it cannot be checked, as even two plain runs differ")
        return difference


def differing(expected: Floats, scores: Floats) -> Bools:
    """Whether each score differs by more than rounding."""
    size = np.abs(expected[np.isfinite(expected)])
    rounding = 1e-9 * float(np.median(size)) if len(size) else 0.0
    return ~np.isclose(scores, expected, rtol=1e-9, atol=rounding, equal_nan=True)
