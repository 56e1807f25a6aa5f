"""Read what a detector returns: scores, alerts or intervals, for points or for windows."""

from datetime import datetime
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.incidents import union_of_ranges
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.arguments import OFFERED
from pytest_tadeval.detectors.state import detached
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics.inputs import Bools, Floats

ALIGN_NOTE = (
    "If each score is that of a window, say which of its points gets it: "
    "align='start', 'centre' or 'end'."
)
# A training point that is scored as a new one is its own neighbour, so the two scores differ.
# For PyOD's detectors, their ranks still correlate by 0.96 or more.
LEAST_CORRELATION = 0.5


TimesSeen = Literal["", "index", "timestamps"]


class OutputError(Exception):
    """Says why a method gave neither scores nor alerts."""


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


def as_alert(value: Any) -> bool:
    """Return a stream's decision on one point. A word such as "ok" must not pass for True."""
    if value not in (0, 1):
        raise TypeError(f"classify must return a boolean, or 0 or 1, not {value!r:.60}")
    return bool(value)


def read_output(
    output: Any,
    points: Points,
    span: range,
    *,
    binary: bool = False,
    signs: bool = False,
    saw_times: TimesSeen = "",
) -> NDArray[Any]:
    """Return a score, or else an alert, for each point of the span.

    `binary` says that the output comes from a method that decides, and `signs` that it may give
    -1 and 1, which are then returned as they are. `saw_times` says in which form the detector was
    given the times of the points, if at all. Numbers in its intervals may then be times.

    >>> from pytest_tadeval import Dataset
    >>> points = Points.of(Dataset("a", [1, 2, 3, 4], [0, 0, 1, 0]), align="end")
    >>> read_output([0.2, 0.9, 0.1], points, range(4)).tolist()
    [0.1, 0.2, 0.9, 0.1]
    >>> read_output([(1, 2)], points, range(4)).tolist()
    [False, True, True, False]
    """
    # With `align`, the user has said that a short result holds the scores of windows. Positions
    # can fill the whole span only if it is too long for them to be taken for 0 and 1.
    n = len(span)
    most_positions = n if binary and n > 2 else n - 1 if binary or not points.align else -1
    try:
        if (intervals := _as_intervals(output, points, n, most_positions)) is not None:
            # A pandas Index was picked from the frame's own index, so it is known to hold times.
            return _covered(intervals, points, span, saw_times, hasattr(output, "inferred_type"))
        return _scores_or_alerts(
            _as_column(_in_given_order(output, points, span), n), points, span, binary, signs
        )
    except (TypeError, ValueError) as error:
        raise OutputError(error) from None


def _scores_or_alerts(
    values: NDArray[Any], points: Points, span: range, binary: bool, signs: bool
) -> NDArray[Any]:
    n = len(span)
    if values.dtype == bool:
        return _aligned(values.astype(np.float64), n, points.align, 0).astype(bool)
    known = values[~np.isnan(values)] if values.dtype.kind == "f" else values
    may_alert = len(known) and (binary or values.dtype.kind != "f" or _decides(known, points))
    if may_alert and are_signs(known):
        if signs:
            return _aligned(values.astype(np.float64), n, points.align, 1)
        raise TypeError(
            "it gave -1 and 1, and either may mean an anomaly. "
            "Return 1 or True for an anomaly, and 0 or False for a normal point"
        )
    # Without any 0, the ones may be the normal points of a detector that gives -1 and 1.
    if not may_alert or known.all() or not np.isin(known, (0, 1)).all():
        return _aligned(values.astype(np.float64), n, points.align, None)
    alerts = _aligned(values.astype(np.float64), n, points.align, 0)
    return alerts if np.isnan(alerts[max(points.warmup - span.start, 0) :]).any() else alerts == 1


def are_signs(values: NDArray[Any]) -> bool:
    """Whether these are scikit-learn's -1 and 1, which other libraries use the other way round."""
    return bool(values.min() == -1 and np.isin(values, (-1, 1)).all())


def _decides(floats: Floats, points: Points) -> bool:
    """Whether floats are 0 and 1 by the detector's choice, and not because the data is a switch."""
    if not -1 <= floats.min() < floats.max() <= 1 or (floats != np.rint(floats)).any():
        return False
    return any(len(np.unique(feature)) > 2 for feature in points.values.T)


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
    if values.ndim == 0:
        raise TypeError(
            f"expected {n} scores, not one {type(output).__name__}. A function of the points gets "
            f"all of them at once. A factory takes only {', '.join(OFFERED)}"
        )
    if values.shape[1:] not in ((), (1,)) or not 0 < len(values) <= n:
        raise TypeError(
            f"expected {n} scores, not shape {values.shape}. If a row has several values, return "
            "one of them, or combine them as with .max(axis=1). Positions of alerts must be flat, "
            "as np.flatnonzero gives them"
        )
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


def _as_intervals(output: Any, points: Points, n: int, most_positions: int) -> list[Any] | None:
    """Return the output as pairs of a first and a last place, or as pandas' intervals."""
    if {"start", "end"} <= set(getattr(output, "columns", ())):
        return list(zip(output["start"], output["end"], strict=True))
    if hasattr(output, "to_tuples") or hasattr(getattr(output, "dtype", None), "closed"):
        return list(output)
    if isinstance(output, np.ndarray) and output.ndim == 2:
        is_pairs = output.shape[1] == 2 and output.dtype.kind in "iuM" and len(output) != n
        return list(output) if is_pairs else None
    if (instants := _as_instants(output, points, most_positions)) is not None:
        return [(instant, instant) for instant in instants]
    if not isinstance(output, list | tuple) or len(output) == n > 1:
        return None
    is_pair = (
        hasattr(it, "left") or (isinstance(it, tuple | list) and len(it) == 2) for it in output
    )
    return list(output) if all(is_pair) else None


def _as_instants(output: Any, points: Points, most_positions: int) -> NDArray[Any] | None:
    """Return the output if it holds times, or at most so many whole numbers in rising order."""
    is_flat = isinstance(output, list) and all(isinstance(it, Integral | datetime) for it in output)
    if not is_flat and getattr(output, "ndim", 0) != 1:
        return None
    values = np.asarray(detached(output))
    if values.dtype.kind == "M" or any(isinstance(it, datetime) for it in values[:1]):
        return values
    is_short = values.dtype.kind in "iu" and len(values) <= most_positions
    if not is_short or not (values[1:] > values[:-1]).all():
        return None
    if any(end - start <= 2 for _, start, end in points.folds):
        raise DetectorError(
            "The detector gives positions, which in a window of one or two points cannot be told "
            "from 0 and 1. Return booleans."
        )
    return values


def _has_lost_its_zone(ends: Any, places: Any) -> bool:
    is_local = places.tz is not None and not places.tz_localize(None).equals(
        places.tz_convert(None)
    )
    return is_local and getattr(ends, "tz", places.tz) is None


def _covered(
    intervals: list[Any], points: Points, span: range, saw_times: TimesSeen, is_index: bool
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
    elif saw_times == "index" and _has_lost_its_zone(ends, places):
        # An OutputError would let a `predict` that gives these times pass as no decision.
        raise DetectorError(
            f"The alert at {ends[0]} has no time zone, so it may be in UTC or in {places.tz}. "
            "Return times with the zone of the frame's index, as X.index[mask] gives them."
        )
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
