"""A run as plain arrays and names: all that a figure needs to know of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.plots.rounding import apart


@dataclass(frozen=True, eq=False)
class Alerting:
    """What an alert rule made of the scores."""

    rule: str
    alerts: Sequence[Bools]
    """One set for each budget, the smallest first."""
    cutoffs: Sequence[float]
    """The line that each set of alerts reached. There is none if no line explains them."""
    calibrated: Floats | None
    """What the line applies to, if that is not the scores."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each array has one entry for each point that counts. A position is an index into them."""

    title: str
    ordered: bool
    rows: Ints
    labels: Bools
    scores: Floats
    only_alerts: bool
    """Whether the detector says yes or no, and gives no score besides."""
    alerting: Alerting
    features: Mapping[str, NDArray[Any]]
    stamps: NDArray[Any] | None
    """One for each row of the dataset, counted or not."""
    events: Mapping[str, NDArray[Any]]
    zone_borders: Floats
    """As positions."""

    @property
    def alerts(self) -> Bools:
        return self.alerting.alerts[-1]

    @property
    def cutoff(self) -> float | None:
        return self.alerting.cutoffs[-1] if self.alerting.cutoffs else None

    @property
    def judged(self) -> Floats:
        """The numbers that the rule looks at."""
        return self.scores if self.alerting.calibrated is None else self.alerting.calibrated

    @cached_property
    def step(self) -> int:
        """The rows from one point to the next, which is more than 1 if the protocol thins them."""
        return int(np.diff(self.rows).min()) if len(self.rows) > 1 else 1

    @cached_property
    def gaps(self) -> Ints:
        """The positions after which rows do not count, because they were excluded or dropped."""
        return np.flatnonzero(np.diff(self.rows) > self.step)

    @cached_property
    def peaks(self) -> Ints:
        """Where each event comes closest to an alert."""
        bounds = zip(self.events["start"].tolist(), self.events["stop"].tolist(), strict=True)
        return np.array([low + self.judged[low:high].argmax() for low, high in bounds], dtype=int)

    def spans(self, starts: ArrayLike, stops: ArrayLike) -> Floats:
        """Where ranges of positions start and end on the axis of rows, with half a step of air."""
        ends = [self.rows[np.asarray(starts)], self.rows[np.asarray(stops) - 1]]
        return np.asarray(np.column_stack(ends) + np.array([-0.5, 0.5]) * self.step, dtype=float)

    def reason(self, event: int) -> str:
        """Why an event has alerts, or has none.

        >>> from pytest_tadeval import Run
        >>> Run.from_scores([0, 1, 0], [0.1, 2.98765, 0.2], threshold=3).timeline.reason(0)
        'missed: its highest score, 2.988, is below the alert line, 3'
        """
        if hits := int(self.events["hits"][event]):
            length = self.events["stop"][event] - self.events["start"][event]
            return f"found: {hits:,} of its {length:,} points alert" if length > 1 else "found"
        if self.only_alerts:
            return "missed: the detector raised no alert in it"
        peak = float(self.judged[self.peaks[event]])
        noun = "score" if self.alerting.calibrated is None else "calibrated score"
        if self.cutoff is None:
            return f"missed: its highest {noun}, {apart(peak)[0]}, raised no alert"
        height, line = apart(peak, self.cutoff)
        if peak >= self.cutoff:
            return f"missed: its highest {noun} ties with others at {line}, and they got the alerts"
        return f"missed: its highest {noun}, {height}, is below the alert line, {line}"
