"""The points of a run that count, with their labels and scores."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval import metrics
from pytest_tadeval.datasets.arrays import read_only
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.streaming.elapsed import Elapsed
from pytest_tadeval.streaming.scoring import Randomness, Scored
from pytest_tadeval.wording import count, duration_name

Shared = TypeVar("Shared")


@dataclass(frozen=True, eq=False, repr=False)
class ScoredPoints:
    """The part of a run that does not depend on how scores become alerts."""

    points: Points
    scored: Scored
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def name(self) -> str:
        return self.points.dataset.name

    @property
    def detector(self) -> str:
        return self.scored.detector

    @property
    def seconds(self) -> float:
        return self.scored.seconds

    @property
    def randomness(self) -> Randomness:
        """Whether the detector was given the seed, drew from a global generator, or neither."""
        return self.scored.randomness

    @property
    def ordered(self) -> bool:
        return self.points.ordered

    @cached_property
    def counted(self) -> slice | Ints:
        """Which of the kept points count: those after the warm-up that are not excluded."""
        warmup, excluded = self.points.warmup, self.points.dataset.excluded
        if excluded is None:
            return slice(warmup, None)
        return warmup + np.flatnonzero(~excluded[self.points.kept][warmup:])

    @cached_property
    def labels(self) -> Bools:
        return read_only(self.points.labels[self.counted])

    @cached_property
    def scores(self) -> Floats:
        return read_only(self.scored.scores[self.counted])

    @cached_property
    def rows(self) -> NDArray[np.int_]:
        """Each point's row in the dataset."""
        return read_only(self.points.rows[self.counted])

    @cached_property
    def timestamps(self) -> NDArray[Any] | None:
        stamps = self.points.timestamps
        return None if stamps is None else read_only(stamps[self.counted])

    @cached_property
    def labelled_events(self) -> Events:
        return Events.of(self.labels)

    @cached_property
    def constant(self) -> bool:
        return bool(self.scores.min() == self.scores.max())

    @cached_property
    def only_alerts(self) -> bool:
        """Whether the detector says yes or no for each point, and gives no score besides."""
        decisions = self.scored.decisions
        if decisions is None or not self.scored.gives_alerts:
            return False
        return np.array_equal(self.scores, decisions[self.counted])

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

    def edge_times(self, positions: Ints) -> NDArray[Any]:
        """When these points begin, on the clock."""
        return positions if self.clock is None else self.clock.edges[positions]

    def delay_name(self, delay: float) -> str:
        """As in "26.5 min" or "3 rows"."""
        return count(delay, "row") if self.clock is None else duration_name(delay)

    @cached_property
    def curve(self) -> metrics.AffiliationCurve:
        """Affiliation at every threshold."""
        return metrics.affiliation_curve(self.labels, self.scores, timestamps=self.uneven_edges)

    def shared(self, key: Hashable, compute: Callable[[], Shared]) -> Shared:
        """Compute something once for all the metrics of this run."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]  # type: ignore[no-any-return]
