"""What a figure shows of a long or wide run: which points, and which features."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.plots.timeline import Timeline
from pytest_tadeval.validation import whole_number

Window = tuple[int, int]
"""A half-open range of positions."""

FOCUS_POINTS = 100_000
"""For all the events in focus together, on top of a sketch's own points."""

_MOST_FEATURES = 4
_MOST_CLOSE_UPS = 10
_MOST_IN_WINDOW = 3000
_MOST_BREAKS = 50
_LEAST_MARGIN = 50
_ROWS_COMPARED = 2000


@dataclass(frozen=True, eq=False)
class Feature:
    """A feature as a line. Text is numbered from its commonest value to its rarest."""

    line: Floats
    names: Sequence[object] = ()


@dataclass(frozen=True, eq=False)
class Sketch:
    """A timeline cut down to about `points`."""

    run: Timeline
    points: int
    focus: Sequence[int] = ()
    """The events that a reader will zoom into."""

    def __post_init__(self) -> None:
        whole_number("points", self.points, least=100)

    @property
    def caption(self) -> str:
        """What is drawn, and what is left out."""
        run, parts = self.run, [self.run.title]
        if run.ordered and len(self.features) < len(run.features):
            parts.append(f"{len(self.features)} of {len(run.features):,} features")
        if run.ordered and len(self.kept) < len(run.rows):
            parts.append(f"{len(run.rows):,} points thinned to {len(self.kept):,}, peaks kept")
        return " · ".join(parts)

    @cached_property
    def features(self) -> dict[str, Feature]:
        """The features that are drawn: those that stray most in the events, or in the focus."""
        run = self.run
        during = np.zeros_like(run.labels) if self.focus else run.labels
        for event in self.focus:
            during[run.events["start"][event] : run.events["stop"][event]] = True
        names = telling_features(run.features, ~run.labels, during, _MOST_FEATURES)
        return {name: _as_line(run.features[name]) for name in names}

    @cached_property
    def kept(self) -> Ints:
        """The positions that are drawn."""
        run = self.run
        lines: list[NDArray[Any]] = [run.scores, run.alerts]
        lines += [] if run.judged is run.scores else [run.judged]
        lines += [feature.line for feature in self.features.values()]
        kept = [thin(lines, self.points, self.close_ups)]
        if self.focus:
            # An event's own points come first, in case the budget does not reach to its window.
            share = min(FOCUS_POINTS // len(self.focus), _MOST_IN_WINDOW)
            own = np.column_stack([run.events["start"], run.events["stop"]])
            for event in self.focus:
                inside = _extremes(lines, tuple(own[event]), max(share, 2 * len(lines)))
                kept += [inside, _extremes(lines, tuple(self.surroundings[event]), share)]
        longest = run.gaps[np.argsort(-np.diff(run.rows)[run.gaps])[:_MOST_BREAKS]]
        return np.unique(np.concatenate([*kept, longest, longest + 1]))

    @cached_property
    def surroundings(self) -> Ints:
        """For each event, the start and the stop of a window that shows it in its context."""
        starts, stops = self.run.events["start"], self.run.events["stop"]
        margins = np.maximum(stops - starts, _LEAST_MARGIN)
        windows: Ints = np.column_stack([starts - margins, stops + margins])
        return windows.clip(0, len(self.run.labels))

    @cached_property
    def close_ups(self) -> list[Window]:
        """The windows that are drawn in more detail, with those of missed events first."""
        events = np.argsort(self.run.events["hits"] > 0, kind="stable")[:_MOST_CLOSE_UPS]
        return [(start, stop) for start, stop in self.surroundings[events]]


def thin(lines: Sequence[NDArray[Any]], points: int, windows: Sequence[Window] = ()) -> Ints:
    """Return at most `points` positions, with each line's highest and lowest in every stretch.

    The windows share half of the points, and so are drawn in more detail.

    >>> thin([np.array([1, 1, 9, 1, 1, np.nan, 1, -9, 1, 1])], points=4).tolist()
    [0, 2, 7, 9]
    """
    n = len(lines[0])
    if n <= points:
        return np.arange(n)
    in_window = points // 2 // max(len(windows), 1)
    close = [_extremes(lines, window, in_window) for window in windows]
    kept = np.unique(np.concatenate([[0, n - 1], *close]))
    return np.union1d(kept, _extremes(lines, (0, n), points - len(kept)))


def _extremes(lines: Sequence[NDArray[Any]], window: Window, points: int) -> Ints:
    start, stop = window
    if stop - start <= points:
        return np.arange(start, stop)
    found = []
    for low, high in pairwise(np.linspace(start, stop, points // (2 * len(lines)) + 1, dtype=int)):
        for line in lines:
            stretch = line[low:high]
            lowest, highest = stretch.argmin(), stretch.argmax()
            # Both point to a gap if there is one, and it must not hide a peak.
            if lowest == highest and not np.isnan(stretch).all():
                lowest, highest = np.nanargmin(stretch), np.nanargmax(stretch)
            found += [low + lowest, low + highest]
    return np.array(found, dtype=np.int64)


def telling_features(
    features: Mapping[str, NDArray[Any]], normal: Bools, anomalous: Bools, most: int
) -> list[str]:
    """Return the features that most often leave their normal range, or have unusual gaps.

    >>> features = {"calm": np.array([0, 1, 0.5]), "wild": np.array([0, 1, 9.0])}
    >>> anomalous = np.array([False, False, True])
    >>> telling_features(features, ~anomalous, anomalous, most=1)
    ['wild']
    """
    if len(features) <= most or not normal.any() or not anomalous.any():
        return list(features)[:most]
    usual, during = (
        rows[:: math.ceil(len(rows) / _ROWS_COMPARED)]
        for rows in map(np.flatnonzero, (normal, anomalous))
    )
    rows = np.concatenate([usual, during])

    def straying(name: str) -> float:
        feature = _as_line(features[name][rows], len(usual))
        if len(feature.names) > len(rows) / 2:  # such as an id, whose every value is new
            return 0.0
        before, inside = np.split(feature.line, [len(usual)])
        known = np.sort(before[~np.isnan(before)])
        edge = len(known) // 100
        outside = (inside < known[edge]) | (inside > known[-1 - edge]) if len(known) else 0
        return float(np.mean(outside) + abs(np.isnan(inside).mean() - np.isnan(before).mean()))

    chosen = set(sorted(features, key=straying, reverse=True)[:most])
    return [name for name in features if name in chosen]


def _as_line(column: NDArray[Any], counted: int | None = None) -> Feature:
    if column.dtype.kind == "f":
        return Feature(column)
    import pandas as pd

    codes, names = pd.factorize(column)
    known = codes[:counted][codes[:counted] >= 0]
    order = np.argsort(-np.bincount(known, minlength=len(names)), kind="stable")
    # A gap has the code -1, which picks the last entry.
    line = np.append(np.argsort(order), np.nan)[codes]
    return Feature(line, list(names[order]))
