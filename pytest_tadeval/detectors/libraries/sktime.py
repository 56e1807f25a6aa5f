"""sktime's detectors of anomalies, change points and segments. They all give alerts."""

from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import Batch, Library, comes_from, has_methods
from pytest_tadeval.metrics.inputs import Bools


def regular_frame(
    points: Points, start: int, stop: int, *, needs_times: bool = False, zoned: bool = True
) -> Any:
    """Return a frame whose index has a frequency: the times if they have one, and else rows."""
    import pandas as pd

    frame = points.frame(start, stop)
    stamps = points.timestamps
    if stamps is not None and stamps.dtype.kind == "M" and len(stamps) > 2:
        times = pd.DatetimeIndex(points.times(0, len(points)))
        # Across a change of daylight saving, days are regular in local time and hours in UTC.
        choices = [times] if zoned or not times.tz else [times.tz_localize(None), pd.Index(stamps)]
        for index in choices:
            if frequency := pd.infer_freq(index):
                return frame.set_axis(pd.DatetimeIndex(index[start:stop], freq=frequency))
        if needs_times:
            return frame
    return frame.set_axis(pd.RangeIndex(start, stop))


def _numbered_frame(points: Points, start: int, stop: int) -> Any:
    return points.frame(start, stop).reset_index(drop=True)


def _accepts(detector: Any) -> bool:
    return comes_from(detector, "sktime") and has_methods(detector, "predict_points")


def _alerts(detector: Any, X: Any) -> Bools:
    found = detector.predict(X)
    places = found["ilocs"] if "ilocs" in found else found.iloc[:, 0]
    if places.dtype != "interval":
        rows = places.to_numpy(dtype=int)
        if places.is_unique:
            return np.isin(np.arange(len(X)), rows)
        if len(rows) != len(X):
            raise TypeError(f"predict must give positions, not {rows[:5].tolist()} and so on")
        # Some segmenters give each point the number of its segment.
        return np.asarray(np.diff(rows, prepend=rows[0]), dtype=bool)
    alerts = np.zeros(len(X), dtype=bool)
    starts = [int(it.left) + it.open_left for it in places]
    for start, segment in zip(starts, places, strict=True):
        alerts[start : int(segment.right) + segment.closed_right] = True
    # Segments that cover the whole series say where it changes. The last may end a point early.
    return np.isin(np.arange(len(X)), sorted(starts)[1:]) if alerts[:-1].all() else alerts


def _connect(detector: Any) -> Batch:
    needs_times = any(isinstance(it, timedelta) for it in detector.get_params().values())
    # Some segmenters look up their first point under the label 0.
    from_zero = detector.get_tag("task") == "segmentation" and not needs_times
    return Batch(
        partial(_alerts, detector),
        detector.fit,
        takes=_numbered_frame if from_zero else partial(regular_frame, needs_times=needs_times),
        learns_nothing=_learns_nothing(detector),
    )


def _learns_nothing(detector: Any) -> bool:
    return bool(detector.get_tag("fit_is_empty", False, raise_error=False))


SKTIME = Library(
    "sktime",
    _accepts,
    _connect,
    package="sktime",
    trained=lambda detector: detector.is_fitted and not _learns_nothing(detector),
)
