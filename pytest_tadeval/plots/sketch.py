"""What a figure shows of a run: which points, which features and which thresholds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics import affiliation
from pytest_tadeval.metrics.inputs import Floats, Ints
from pytest_tadeval.plots.thinning import Window, telling_features, thin
from pytest_tadeval.validation import whole_number

if TYPE_CHECKING:
    from pytest_tadeval.streaming.run import Run

_MOST_FEATURES = 3
_MOST_CLOSE_UPS = 10
_LEAST_MARGIN = 50


@dataclass(frozen=True, eq=False)
class Sketch:
    """A run cut down to at most `points`."""

    run: Run
    points: int
    focus: Sequence[int] = ()
    """The events that are first in line for a closer look."""
    marked: Sequence[int] = ()
    """The events that are drawn in red."""

    def __post_init__(self) -> None:
        whole_number("points", self.points, least=100)
        if not self.run.ordered:
            raise InputError(
                f"The points of {self.run.name} are in no time order, so there is no series to "
                "plot. Its ranking metrics, such as run.metrics['auroc'], still apply."
            )

    @cached_property
    def features(self) -> dict[int, Floats]:
        """The values that are drawn, by column."""
        if (values := self.run.values) is None:
            return {}
        columns = telling_features(values, self.run.labels, _MOST_FEATURES)
        return {column: values[:, column] for column in columns}

    @cached_property
    def kept(self) -> Ints:
        """The positions that are drawn."""
        lines = [self.run.scores, self.run.alerts[-1], *self.features.values()]
        return thin(lines, self.points, self._close_ups)

    @cached_property
    def surroundings(self) -> Ints:
        """For each event, the start and the stop of a window that shows it in its context."""
        starts, stops = self.run.event_columns["start"], self.run.event_columns["stop"]
        margins = np.maximum(stops - starts, _LEAST_MARGIN)
        windows: Ints = np.column_stack([starts - margins, stops + margins])
        return windows.clip(0, len(self.run.labels))

    @cached_property
    def zone_borders(self) -> NDArray[Any]:
        return affiliation(self.run.labels, self.run.labels).columns["zone_start"][1:]

    @property
    def threshold(self) -> float | None:
        """The threshold with the best affiliation F1, if there are events."""
        return self.run.curve.best_threshold if len(self.surroundings) else None

    def edges(self, positions: ArrayLike) -> Floats:
        """Where on the axis of rows these positions start. A point is centred on its row."""
        rows = self.run.rows
        step = rows[1] - rows[0] if len(rows) > 1 else 1
        return np.asarray(rows[0] + (np.asarray(positions) - 0.5) * step, dtype=np.float64)

    def stamps(self, also: Ints) -> dict[int, str]:
        """The time stamps of the drawn rows, of those that ticks fall on, and of `also`."""
        if (stamps := self.run.points.dataset.timestamps) is None:
            return {}
        ticks = [self._ticks((0, len(self.run.labels)), self.points // 3)]
        ticks += [self._ticks(window, 100) for window in self._close_ups]
        rows = np.unique(np.concatenate([self.run.rows[self.kept], also, *ticks]))
        return dict(zip(rows.tolist(), _spelled(stamps[rows]), strict=True))

    @cached_property
    def _close_ups(self) -> list[Window]:
        events = list(dict.fromkeys([*self.focus, *range(len(self.surroundings))]))
        return [(start, stop) for start, stop in self.surroundings[events[:_MOST_CLOSE_UPS]]]

    def _ticks(self, window: Window, most: int) -> Ints:
        # Ticks step by 1, 2 or 5 times a power of ten, so these include all the coarser ones.
        first, last = self.run.rows[[window[0], window[1] - 1]].tolist()
        least = max((last - first) / most, 1)
        power = 10 ** math.ceil(math.log10(least))
        step = power // 2 if power // 2 >= least else power
        return np.arange(first + -first % step, last + 1, step)


def _spelled(stamps: NDArray[Any]) -> list[str]:
    if stamps.dtype.kind != "M":
        return [str(stamp) for stamp in stamps.tolist()]
    units = ("D", "m", "s", "ms", "us")
    exact = (cut for unit in units if ((cut := stamps.astype(f"M8[{unit}]")) == stamps).all())
    return [text.replace("T", " ") for text in np.datetime_as_string(next(exact, stamps)).tolist()]
