"""Fewer points and fewer digits, with the same picture."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.metrics.inputs import Floats, Ints

Window = tuple[int, int]
"""A half-open range of positions."""

_ROWS_COMPARED = 2000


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


def telling_features(values: Floats, labels: NDArray[np.bool_], most: int) -> list[int]:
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
