"""What a figure shows of a run: which points, which features, and how many digits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.metrics import affiliation
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.validation import whole_number

Window = tuple[int, int]
"""A half-open range of positions."""

_MOST_FEATURES = 3
_MOST_CLOSE_UPS = 10
_LEAST_MARGIN = 50
_ROWS_COMPARED = 2000


@dataclass(frozen=True, eq=False)
class Timeline:
    """A run as plain arrays, with one entry for each point that counts."""

    title: str
    rows: Ints
    labels: Bools
    scores: Floats
    alerts: Bools
    values: Floats | None
    events: Mapping[str, NDArray[Any]]
    stamps: NDArray[Any] | None
    """One for each row of the dataset."""
    threshold: float | None


@dataclass(frozen=True, eq=False)
class Sketch:
    """A timeline cut down to at most `points`."""

    run: Timeline
    points: int
    focus: Sequence[int] = ()
    """The events that are first in line for a closer look."""
    marked: Sequence[int] = ()
    """The events that are drawn in red."""

    def __post_init__(self) -> None:
        whole_number("points", self.points, least=100)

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
        lines = [self.run.scores, self.run.alerts, *self.features.values()]
        return thin(lines, self.points, self._close_ups)

    @cached_property
    def surroundings(self) -> Ints:
        """For each event, the start and the stop of a window that shows it in its context."""
        starts, stops = self.run.events["start"], self.run.events["stop"]
        margins = np.maximum(stops - starts, _LEAST_MARGIN)
        windows: Ints = np.column_stack([starts - margins, stops + margins])
        return windows.clip(0, len(self.run.labels))

    @cached_property
    def zone_borders(self) -> NDArray[Any]:
        return affiliation(self.run.labels, self.run.labels).columns["zone_start"][1:]

    def edges(self, positions: ArrayLike) -> Floats:
        """Where on the axis of rows these positions start. A point is centred on its row."""
        rows = self.run.rows
        step = rows[1] - rows[0] if len(rows) > 1 else 1
        return np.asarray(rows[0] + (np.asarray(positions) - 0.5) * step, dtype=np.float64)

    def stamps(self, also: Ints) -> dict[int, str]:
        """The time stamps of the drawn rows, of those that ticks fall on, and of `also`."""
        if (stamps := self.run.stamps) is None:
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


def thin(lines: Sequence[NDArray[Any]], points: int, windows: Sequence[Window] = ()) -> Ints:
    """Return at most `points` positions, with each line's highest and lowest in every stretch.

    The windows share half of the points, and so are drawn in more detail.

    >>> thin([np.array([1, 1, 9, 1, 1, 1, 1, -9, 1, 1])], points=4).tolist()
    [0, 2, 7, 9]
    """
    n = len(lines[0])
    if n <= points:
        return np.arange(n)
    per_stretch = 2 * len(lines)
    in_window = points // 2 // max(len(windows), 1)
    close = [_extremes(lines, window, in_window, per_stretch) for window in windows]
    kept = np.unique(np.concatenate([[0, n - 1], *close]))
    return np.union1d(kept, _extremes(lines, (0, n), points - len(kept), per_stretch))


def _extremes(lines: Sequence[NDArray[Any]], window: Window, points: int, per_stretch: int) -> Ints:
    start, stop = window
    if stop - start <= points:
        return np.arange(start, stop)
    found = []
    for low, high in pairwise(np.linspace(start, stop, points // per_stretch + 1, dtype=int)):
        for line in lines:
            stretch = line[low:high]
            found += [low + stretch.argmin(), low + stretch.argmax()]
    return np.array(found, dtype=np.int64)


def telling_features(values: Floats, labels: Bools, most: int) -> list[int]:
    """Return the features that most often leave their normal range during the events.

    >>> values = np.array([[0.0, 0.0], [1.0, 1.0], [0.5, 9.0]])
    >>> telling_features(values, np.array([False, False, True]), most=1)
    [1]
    """
    if values.shape[1] <= most or labels.all() or not labels.any():
        return list(range(min(values.shape[1], most)))
    normal, anomalous = (
        values[rows[:: math.ceil(len(rows) / _ROWS_COMPARED)]]
        for rows in (np.flatnonzero(~labels), np.flatnonzero(labels))
    )
    low, high = np.quantile(normal, [0.01, 0.99], axis=0, method="nearest")
    straying = ((anomalous < low) | (anomalous > high)).mean(axis=0)
    return sorted(np.argsort(-straying, kind="stable")[:most].tolist())


def heights(line: Floats) -> list[float]:
    """Return where to draw each value: infinities at the edge, and no more digits than show.

    >>> heights(np.array([1 / 3, 2, np.inf])), heights(np.array([1e9, 1e9 + 1 / 3]))
    ([0.3333, 2.0, 2.0], [1000000000.0, 1000000000.333])
    """
    finite = line[np.isfinite(line)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    offset = max(abs(low), abs(high)) / (high - low) if high > low else 1
    digits = 4 + round(math.log10(max(offset, 1)))
    # Rounding up must not take the largest floats to infinity.
    return [float(f"{value:.{digits}g}") for value in line.clip(low, high).clip(-1e308, 1e308)]
