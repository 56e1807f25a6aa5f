"""The points of a run that count, before any rule has turned their scores into alerts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.arrays import read_only
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.metrics import AffiliationCurve, affiliation_curve
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.streaming.elapsed import Elapsed
from pytest_tadeval.streaming.scoring import Scored
from pytest_tadeval.wording import count, duration_name


@dataclass(frozen=True, eq=False, repr=False)
class Counted:
    """The part of a `Run` that does not depend on its alert rule, and that a rule may read."""

    points: Points
    scored: Scored

    @property
    def ordered(self) -> bool:
        return self.points.ordered

    @cached_property
    def counted(self) -> slice | Ints:
        """Which of the kept points count."""
        warmup = self.points.warmup
        if self.points.dataset.excluded is None:
            return slice(warmup, None)
        return warmup + np.flatnonzero(~self.points.excluded[warmup:])

    @cached_property
    def labels(self) -> Bools:
        """For each point, whether it is anomalous."""
        return read_only(self.points.labels[self.counted])

    @cached_property
    def scores(self) -> Floats:
        """The detector's score for each point."""
        return read_only(self.scored.scores[self.counted])

    @cached_property
    def rows(self) -> NDArray[np.int_]:
        """Each point's row in the dataset."""
        return read_only(self.points.rows[self.counted])

    @cached_property
    def timestamps(self) -> NDArray[Any] | None:
        """The time of each point, or None if the dataset has no times."""
        stamps = self.points.timestamps
        return None if stamps is None else read_only(stamps[self.counted])

    @cached_property
    def constant(self) -> bool:
        """Whether all scores are equal."""
        return bool(self.scores.min() == self.scores.max())

    @cached_property
    def only_alerts(self) -> bool:
        """Whether the detector says yes or no for each point, and gives no score besides."""
        decisions = self.scored.decisions
        return decisions is not None and np.array_equal(self.scores, decisions[self.counted])

    # Distances in time.

    @cached_property
    def elapsed(self) -> Elapsed | None:
        """The times of the points, if they are in order and have time stamps that advance."""
        stamps, warmup = self.points.timestamps, self.points.warmup
        if stamps is None or not self.ordered:
            return None
        counted = slice(None) if isinstance(self.counted, slice) else self.counted - warmup
        return Elapsed.of(stamps[warmup:], self.points.dataset.tick, counted)

    @property
    def clock(self) -> Elapsed | None:
        """The times in which affiliation and delays are measured, or None for rows."""
        return self.elapsed if self.points.in_time else None

    @property
    def uneven_edges(self) -> Floats | None:
        """The `timestamps` for an affiliation function, or None where rows give the same result."""
        return None if self.clock is None or self.clock.is_regular else self.clock.edges

    def delay_name(self, delay: float) -> str:
        """Spell a delay on this run's clock, as in "26.5 min" or "3 rows"."""
        return count(delay, "row") if self.clock is None else duration_name(delay)

    @cached_property
    def curve(self) -> AffiliationCurve:
        """The affiliation at every threshold."""
        return affiliation_curve(self.labels, self.scores, timestamps=self.uneven_edges)
