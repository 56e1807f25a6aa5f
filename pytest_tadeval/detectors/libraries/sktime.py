"""sktime's detectors of anomalies, change points and segments. They all give alerts."""

from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import Batch, Library, comes_from, has_methods
from pytest_tadeval.metrics.inputs import Bools


def regular_frame(points: Points, start: int, stop: int, *, needs_times: bool = False) -> Any:
    """Return a frame whose index has a frequency: the times if they have one, and else rows."""
    import pandas as pd

    frame = points.frame(start, stop)
    stamps = points.timestamps
    if stamps is not None and stamps.dtype.kind == "M" and len(stamps) > 2:
        if frequency := pd.infer_freq(pd.DatetimeIndex(points.times(0, len(points)))):
            return frame.set_axis(pd.DatetimeIndex(frame.index, freq=frequency))
        if needs_times:
            return frame
    return frame.set_axis(pd.RangeIndex(start, stop))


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
    # Segments that cover the whole series say where it changes.
    return np.isin(np.arange(len(X)), sorted(starts)[1:]) if alerts.all() else alerts


def _connect(detector: Any) -> Batch:
    needs_times = any(isinstance(it, timedelta) for it in detector.get_params().values())
    return Batch(
        partial(_alerts, detector),
        detector.fit,
        takes=partial(regular_frame, needs_times=needs_times),
        learns_nothing=_learns_nothing(detector),
    )


def _learns_nothing(detector: Any) -> bool:
    return bool(detector.get_tag("fit_is_empty", False, raise_error=False))


SKTIME = Library(
    "sktime",
    _accepts,
    _connect,
    trained=lambda detector: detector.is_fitted and not _learns_nothing(detector),
)
