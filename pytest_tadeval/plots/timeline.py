"""All that a figure needs to know of a run, as plain arrays and names."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.plots.rounding import apart


@dataclass(frozen=True, eq=False)
class Timeline:
    """A run's arrays, with one entry for each point that counts.

    A *position* is an index into these arrays. `rows` gives each position's row in the dataset.
    """

    title: str
    ordered: bool
    unlabelled: bool
    """Whether the labels and the events are a baseline's alerts, because the data has none."""
    rows: Ints
    labels: Bools
    scores: Floats
    only_alerts: bool
    """Whether the detector says yes or no, and gives no score besides."""
    rule: str
    alerts: Bools
    """Of the budgets, which give several sets of alerts, it is the largest."""
    line: float | None
    """The threshold of the alerts. It is None if no fixed threshold gives them."""
    calibrated: Floats | None
    """The calibrated scores, if the rule compares these with its threshold."""
    features: Mapping[str, NDArray[Any]] | None
    """The values by name. It is None if they are private and must stay out of the figure."""
    stamps: NDArray[Any] | None
    """The time stamp of each row of the dataset, whether it counts or not."""
    events: Mapping[str, NDArray[Any]]
    zone_borders: Floats
    """The position halfway between each two events, where their affiliation zones meet."""

    @property
    def judged(self) -> Floats:
        """The numbers that the rule compares with its threshold."""
        return self.scores if self.calibrated is None else self.calibrated

    @cached_property
    def step(self) -> int:
        """The rows from one point to the next, which is more than 1 if the protocol thins them."""
        return int(np.diff(self.rows).min()) if len(self.rows) > 1 else 1

    @cached_property
    def peaks(self) -> Ints:
        """The position at which each event comes closest to an alert."""
        bounds = zip(self.events["start"].tolist(), self.events["stop"].tolist(), strict=True)
        return np.array([low + self.judged[low:high].argmax() for low, high in bounds], dtype=int)

    def spans(self, starts: ArrayLike, stops: ArrayLike) -> Floats:
        """Return these ranges of positions as ranges of rows, half a step wider at each end."""
        ends = [self.rows[np.asarray(starts)], self.rows[np.asarray(stops) - 1]]
        return np.asarray(np.column_stack(ends) + np.array([-0.5, 0.5]) * self.step, dtype=float)

    def reason(self, event: int) -> str:
        """Say why an event was found or missed.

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
        noun = "score" if self.calibrated is None else "calibrated score"
        if self.line is None or peak >= self.line:
            return f"missed: its highest {noun}, {apart(peak)[0]}, raised no alert"
        height, line = apart(peak, self.line)
        return f"missed: its highest {noun}, {height}, is below the alert line, {line}"
