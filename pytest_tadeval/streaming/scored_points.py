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
from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.streaming.scoring import Randomness, Scored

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

    @property
    def labels(self) -> Bools:
        return self.points.labels[self.points.warmup :]

    @property
    def scores(self) -> Floats:
        return read_only(self.scored.scores)[self.points.warmup :]

    @cached_property
    def rows(self) -> NDArray[np.int_]:
        """Each point's row in the dataset."""
        return self._counted(np.arange(len(self.points.dataset)))

    @cached_property
    def timestamps(self) -> NDArray[Any] | None:
        stamps = self.points.dataset.timestamps
        return None if stamps is None else self._counted(stamps)

    @cached_property
    def constant(self) -> bool:
        return bool(self.scores.min() == self.scores.max())

    @cached_property
    def curve(self) -> metrics.AffiliationCurve:
        """Affiliation at every threshold."""
        return metrics.affiliation_curve(self.labels, self.scores)

    def shared(self, key: Hashable, compute: Callable[[], Shared]) -> Shared:
        """Compute something once for all the metrics of this run."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]  # type: ignore[no-any-return]

    def _counted(self, column: NDArray[Any]) -> NDArray[Any]:
        return read_only(column[self.points.kept][self.points.warmup :])
