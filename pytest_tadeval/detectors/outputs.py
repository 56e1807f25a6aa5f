"""Read what a detector returns: scores, alerts or intervals, for points or for windows."""

from datetime import datetime
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.incidents import union_of_ranges
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.state import detached
from pytest_tadeval.metrics.inputs import Bools, Floats

ALIGN_NOTE = (
    "If each score is that of a window, say which of its points gets it: "
    "align='start', 'centre' or 'end'."
)
# A training point that is scored as a new one is its own neighbour, so the two scores differ.
# For PyOD's detectors, their ranks still correlate by 0.96 or more.
LEAST_CORRELATION = 0.5


class NoAlertsError(Exception):
    """Says why a method that may or may not be the detector's decision gave no alerts."""


def as_score(value: Any) -> float:
    """Return what a detector gave for one point as a number, or as a boolean if it is an alert.

    >>> as_score(np.array([2])), as_score(None)
    (2.0, nan)
    """
    if isinstance(value, int | float):
        return value if type(value) is bool else float(value)
    if value is None:
        return float("nan")
    array = np.asarray(detached(value))
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise TypeError(f"a score must be one number, not {value!r:.60}")
    return as_score(array.item())


def read_output(
    output: Any, points: Points, span: range, *, binary: bool = False, saw_times: bool = False
) -> NDArray[Any]:
    """Return a score, or else an alert, for each point of the span.

    `binary` says that the output comes from a method that decides. `saw_times` says that the
    detector was given the times of the points, so that numbers in its intervals may be times.

    >>> from pytest_tadeval import Dataset
    >>> points = Points.of(Dataset("a", [1, 2, 3, 4], [0, 0, 1, 0]), align="end")
    >>> read_output([0.2, 0.9, 0.1], points, range(4)).tolist()
    [0.1, 0.2, 0.9, 0.1]
    >>> read_output([(1, 2)], points, range(4)).tolist()
    [False, True, True, False]
    """
    n = len(span)
    if binary and n > 2 and is_every_position(output, n):
        return np.ones(n, dtype=bool)
    # With `align`, the user has said that a short result holds the scores of windows.
    if (intervals := _as_intervals(output, n, binary or not points.align)) is not None:
        # A pandas Index was picked from the frame's own index, so it is known to hold times.
        return _covered(intervals, points, span, saw_times, hasattr(output, "inferred_type"))
    values = _as_column(_in_given_order(output, points, span), n)
    if values.dtype == bool and len(values) == n:
        return values.copy()
    known = values[~np.isnan(values)] if values.dtype.kind == "f" else values
    may_alert = len(known) and (binary or values.dtype.kind != "f" or _decides(known, points))
    if may_alert and (known == -1).any() and np.isin(known, (-1, 1)).all():
        raise TypeError(
            "it gave -1 and 1, and either may mean an anomaly. "
            "Return 1 or True for an anomaly, and 0 or False for a normal point"
        )
    if not may_alert or not np.isin(known, (0, 1)).all():
        return _aligned(values.astype(np.float64), n, points.align, None)
    alerts = _aligned(values.astype(np.float64), n, points.align, 0)
    return alerts if np.isnan(alerts[max(points.warmup - span.start, 0) :]).any() else alerts == 1


def _decides(floats: Floats, points: Points) -> bool:
    """Whether floats are 0 and 1 by the detector's choice, and not because the data is a switch."""
    if not -1 <= floats.min() < floats.max() <= 1 or not np.isin(floats, (-1, 0, 1)).all():
        return False
    return any(len(np.unique(feature)) > 2 for feature in points.values.T)


def read_alerts(
    output: Any, points: Points, span: range, may_be_other: bool, saw_times: bool
) -> Bools | None:
    """Return the output of a method that decides, such as `predict`, as alerts.

    Return None if the detector has no decision. `may_be_other` says that the method may be meant
    for something else, so that other output is no fault.
    """
    if output is None and not may_be_other:
        return None
    try:
        alerts = read_output(output, points, span, binary=True, saw_times=saw_times)
        if alerts.dtype != bool:
            raise TypeError("its decision must be booleans, or 0 and 1, but it gave other numbers")
    except (TypeError, ValueError) as error:
        raise NoAlertsError(error) if may_be_other else error from None
    return alerts


def padded(scores: Floats, first: int, n: int, fill: float | None = None) -> Floats:
    """Put scores at the points from `first` on. A point without a window gets the lowest score."""
    placed = np.full(n, np.fmin.reduce(scores) if fill is None else fill, dtype=np.float64)
    placed[first : first + len(scores)] = scores
    return placed


def _aligned(scores: Floats, n: int, align: str | None, fill: float | None) -> Floats:
    if len(scores) == n:
        known = np.flatnonzero(~np.isnan(scores))
        if not align or not len(known):
            return scores
        scores = scores[known[0] : known[-1] + 1]
        if known[0] > 0 and known[-1] < n - 1:
            return padded(scores, known[0], n, fill)
    elif 2 * len(scores) <= n:
        raise TypeError(
            f"expected {n} scores, not {len(scores)}: too few for sliding windows, and no flat "
            "array of positions in rising order"
        )
    elif not align:
        raise TypeError(f"expected {n} scores, not {len(scores)}. {ALIGN_NOTE}")
    spare = n - len(scores)
    return padded(scores, {"start": 0, "centre": (spare + 1) // 2, "end": spare}[align], n, fill)


def _as_column(output: Any, n: int) -> NDArray[Any]:
    if np.ma.isMaskedArray(output):
        output = np.ma.filled(output.astype(object), np.nan)
    values = np.asarray(detached(output))
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)) or not 0 < len(values) <= n:
        found = f"shape {values.shape}" if values.ndim else f"one {type(output).__name__}"
        if values.ndim == 2 and len(values) == n:
            found += ". For one score a row, combine the columns, as with .max(axis=1)"
        raise TypeError(f"expected {n} scores, not {found}")
    values = values.reshape(-1)
    if values.dtype == object:
        import pandas as pd

        # Shifted or nullable booleans have gaps, and a gap is no alert.
        if pd.api.types.infer_dtype(values[~pd.isna(values)]) == "boolean":
            return np.where(pd.isna(values), False, values).astype(bool)
        return np.where(pd.isna(values), np.nan, values).astype(np.float64)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"expected {n} scores, not values such as {values[0]!r}")
    return values


def _in_given_order(output: Any, points: Points, span: range) -> Any:
    """Undo a sort or a groupby by the index of a pandas result. Refuse one that skips points."""
    if not hasattr(getattr(output, "index", None), "nlevels"):
        return output
    import pandas as pd

    # A groupby puts its keys before the index.
    index, times = output.index.get_level_values(-1), points.times(span.start, span.stop)
    if index.equals(times) or index.equals(pd.RangeIndex(len(index))):
        return output
    given = next((it for it in (times, pd.RangeIndex(len(times))) if index.isin(it).all()), None)
    if given is None:
        is_placed = len(index) == len(times) or not isinstance(index, pd.DatetimeIndex)
    elif given.is_unique:
        places = given.get_indexer(index)
        output, is_placed = output.iloc[places.argsort()], (np.diff(np.sort(places)) == 1).all()
    else:
        is_placed = index.equals(given[: len(index)]) or index.equals(given[-len(index) :])
    if not is_placed:
        raise TypeError(
            "the index of its result does not name each point once, as after a filter, a resample "
            "or a sort of repeated times. Return a value for every point, in the order given"
        )
    return output


def _as_intervals(output: Any, n: int, may_be_rows: bool) -> list[Any] | None:
    """Return the output as pairs of a first and a last place, or as pandas' intervals."""
    if {"start", "end"} <= set(getattr(output, "columns", ())):
        return list(zip(output["start"], output["end"], strict=True))
    if hasattr(output, "to_tuples") or str(getattr(output, "dtype", "")).startswith("interval"):
        return list(output)
    if isinstance(output, np.ndarray) and output.ndim == 2:
        is_pairs = output.shape[1] == 2 and output.dtype.kind in "iuM" and len(output) != n
        return list(output) if is_pairs else None
    if are_instants(output, n, may_be_rows):
        return [(instant, instant) for instant in np.asarray(detached(output))]
    if not isinstance(output, list | tuple) or len(output) == n > 1:
        return None
    is_pair = (
        hasattr(it, "left") or (isinstance(it, tuple | list) and len(it) == 2) for it in output
    )
    return list(output) if all(is_pair) else None


def is_every_position(output: Any, n: int) -> bool:
    """Whether these are the whole numbers from 0 to n - 1, which up to n = 2 may be 0 and 1 too."""
    return are_instants(output, n + 1, True) and np.array_equal(detached(output), np.arange(n))


def are_instants(output: Any, n: int, may_be_rows: bool) -> bool:
    """Whether these are times, or fewer whole numbers than points, in rising order."""
    if isinstance(output, list) and not all(isinstance(it, Integral | datetime) for it in output):
        return False
    if not isinstance(output, list) and getattr(output, "ndim", 0) != 1:
        return False
    values = np.asarray(detached(output))
    if values.dtype.kind in "iu":
        return may_be_rows and len(values) < n and bool((values[1:] > values[:-1]).all())
    return values.dtype.kind == "M" or any(isinstance(it, datetime) for it in values[:1])


def _covered(
    intervals: list[Any], points: Points, span: range, saw_times: bool, is_index: bool
) -> Bools:
    import pandas as pd

    n = len(span)
    if not intervals:
        return np.zeros(n, dtype=bool)
    pairs = [(it.left, it.right) if hasattr(it, "left") else tuple(it) for it in intervals]
    ends, places = (
        pd.Index([end for pair in pairs for end in pair]),
        points.times(span.start, span.stop),
    )
    if pd.api.types.is_numeric_dtype(ends):
        are_rows = ends.dtype.kind in "iu" and ends.min() >= 0 and ends.max() <= n
        if not (saw_times and ends.isin(places).all()):
            places = pd.RangeIndex(n)
            if not are_rows:
                raise TypeError(f"an interval must be of times, or of rows from 0 to {n - 1}")
        elif are_rows and not is_index and not places.equals(pd.RangeIndex(n)):
            raise TypeError(f"{ends[0]} may be a time or a position. Return booleans")
    elif not isinstance(places, pd.DatetimeIndex):
        raise TypeError(f"it gave intervals such as {pairs[0]}, and the data has no such times")
    else:
        # `timestamps` are in UTC, without a zone.
        ends, places = pd.to_datetime(ends, utc=True), pd.to_datetime(places, utc=True)
    if (ends[::2] > ends[1::2]).any():
        raise TypeError("it gave an interval that ends before it starts")
    order = places.argsort(kind="stable")
    search = places[order].searchsorted
    open_left = [getattr(it, "open_left", False) for it in intervals]
    open_right = [getattr(it, "open_right", False) for it in intervals]
    starts = np.where(open_left, search(ends[::2], "right"), search(ends[::2], "left"))
    stops = np.where(open_right, search(ends[1::2], "left"), search(ends[1::2], "right"))
    return union_of_ranges(starts, np.maximum(starts, stops), n)[order.argsort()]
