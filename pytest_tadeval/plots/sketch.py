"""Choose the points and the features that a figure shows of a long or wide run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.plots.timeline import Timeline

FOCUS_POINTS = 100_000
"""The events in focus share this many points, in addition to a sketch's own."""

_MOST_FEATURES = 4
_MOST_CLOSE_UPS = 10
_MOST_IN_WINDOW = 3000
_LEAST_MARGIN = 50
_ROWS_COMPARED = 2000


@dataclass(frozen=True, eq=False)
class Feature:
    """A feature as a line. Text is numbered from its commonest value to its rarest."""

    line: Floats
    names: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Sketch:
    """A timeline cut down to about `points`, and more around the events in focus."""

    run: Timeline
    points: int
    focus: Sequence[int] = ()
    """The events that got worse, which a reader will zoom into."""

    @property
    def caption(self) -> str:
        """The run's title, and how much of the run is left out."""
        run, parts = self.run, [self.run.title]
        if run.ordered and run.features and len(self.features) < len(run.features):
            parts.append(f"{len(self.features)} of {len(run.features):,} features")
        if run.ordered and len(self.kept) < len(run.rows):
            parts.append(f"{len(run.rows):,} points thinned to {len(self.kept):,}, peaks kept")
        return " · ".join(parts)

    @cached_property
    def features(self) -> dict[str, Feature]:
        """The features that are most unusual in the events in focus, or else in all events."""
        run, columns = self.run, self.run.features or {}
        during = np.zeros_like(run.labels) if self.focus else run.labels
        for event in self.focus:
            during[run.events["start"][event] : run.events["stop"][event]] = True
        return telling_features(columns, ~run.labels, during, _MOST_FEATURES)

    @cached_property
    def kept(self) -> Ints:
        """The positions that are drawn."""
        run = self.run
        lines = [line for line in (run.scores, run.calibrated, run.alerts) if line is not None]
        lines += [feature.line for feature in self.features.values()]
        # These events are drawn in more detail: those in focus, and a few others.
        missed_first = np.argsort(run.events["hits"] > 0, kind="stable")[:_MOST_CLOSE_UPS]
        close_ups = list({*self.focus, *missed_first.tolist()})
        budget = FOCUS_POINTS if self.focus else self.points // 2
        share = min(budget // max(len(close_ups), 1), _MOST_IN_WINDOW)
        # Each event is also thinned by itself, so that its surroundings cannot crowd it out.
        own = np.column_stack([run.events["start"], run.events["stop"]])
        windows = np.concatenate([own[close_ups], self.surroundings[close_ups]])
        close = [thin(lines, (start, stop), share) for start, stop in windows.tolist()]
        taken = 0 if self.focus or len(run.rows) <= self.points else sum(map(len, close))
        whole = thin(lines, (0, len(run.rows)), max(self.points - taken, self.points // 2))
        return np.unique(np.concatenate([[0, len(run.rows) - 1], whole, *close]))

    @cached_property
    def surroundings(self) -> Ints:
        """For each event, the start and the stop of a window that shows it in its context."""
        starts, stops = self.run.events["start"], self.run.events["stop"]
        margins = np.maximum(stops - starts, _LEAST_MARGIN)
        windows: Ints = np.column_stack([starts - margins, stops + margins])
        return windows.clip(0, len(self.run.labels))


def thin(lines: Sequence[NDArray[Any]], window: tuple[int, int], points: int) -> Ints:
    """Cut a window into stretches, and return where each line is lowest and highest in each.

    That makes about `points` positions, and some may be there twice.

    >>> thin([np.array([1, 1, 9, 1, 1, np.nan, 1, -9, 1, 1])], (0, 10), points=2).tolist()
    [7, 2]
    """
    start, stop = window
    if stop - start <= points:
        return np.arange(start, stop)
    size = math.ceil((stop - start) / max(points // (2 * len(lines)), 1))
    starts = np.arange(start, stop, size)
    # Each row holds the positions of one stretch. The last is filled up with its last position.
    positions = np.minimum(starts[:, None] + np.arange(size), stop - 1)
    # A NaN would count as the extreme of its stretch. fmin and fmax put an infinity in its place.
    found = [
        (np.fmin(stretches, np.inf).argmin(axis=1), np.fmax(stretches, -np.inf).argmax(axis=1))
        for stretches in (line[positions] for line in lines)
    ]
    return np.ravel(starts + np.array(found))


def telling_features(
    features: Mapping[str, NDArray[Any]], normal: Bools, anomalous: Bools, most: int
) -> dict[str, Feature]:
    """Return the features that most often leave their normal range, or have unusual gaps.

    >>> features = {"calm": np.array([0, 1, 0.5]), "wild": np.array([0, 1, 9.0])}
    >>> anomalous = np.array([False, False, True])
    >>> list(telling_features(features, ~anomalous, anomalous, most=1))
    ['wild']
    """
    lines = {name: _as_line(column) for name, column in features.items()}
    if len(lines) <= most or not normal.any() or not anomalous.any():
        return dict(list(lines.items())[:most])
    usual, during = (
        rows[:: math.ceil(len(rows) / _ROWS_COMPARED)]
        for rows in map(np.flatnonzero, (normal, anomalous))
    )

    def straying(name: str) -> float:
        before, inside = lines[name].line[usual], lines[name].line[during]
        known = np.sort(before[~np.isnan(before)])
        edge = len(known) // 100
        outside = (inside < known[edge]) | (inside > known[-1 - edge]) if len(known) else 0
        return float(np.mean(outside) + abs(np.isnan(inside).mean() - np.isnan(before).mean()))

    # Every value of an id is new, in any event, so it tells nothing.
    telling = [name for name, it in lines.items() if len(it.names) <= len(it.line) / 2]
    chosen = sorted(telling, key=straying, reverse=True)[:most]
    return {name: line for name, line in lines.items() if name in chosen}


def _as_line(column: NDArray[Any]) -> Feature:
    if column.dtype.kind == "f":
        return Feature(column)
    import pandas as pd

    values = pd.Index(column, dtype=object)
    names = values.value_counts().index
    codes = names.get_indexer(values)
    return Feature(np.where(codes < 0, np.nan, codes), list(map(str, names)))
