"""Converts time stamps to the plain numbers in which affiliation measures distances."""

from datetime import date, timedelta
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Floats

Times = NDArray[Any]


class Clock(Struct, frozen=True, eq=False):
    """Converts times to the time elapsed since an origin, and back.

    Subtracting in the stamps' own type keeps Unix seconds and nanoseconds exact.

    >>> clock = Clock(np.datetime64("2024-01-01T00:00:00", "s"))
    >>> clock.elapsed(np.array(["2024-01-01T00:01:30"], dtype="datetime64[s]"))
    array([90.])
    """

    origin: Any

    def elapsed(self, times: Times) -> Floats:
        if _family(times) != _family(self.origin):
            raise InputError(f"The times mix {_family(times)} and {_family(self.origin)}.")
        return np.asarray((times - self.origin) / self._tick, dtype=np.float64)

    def rounding(self, length: float) -> float:
        """Return how far rounding may have moved a time of a series of this length."""
        offset = abs(self.origin) if self.origin.dtype.kind == "f" else 0
        return 2 * float(np.spacing(offset + length))

    def durations(self, elapsed: Floats) -> Times:
        """Return timedeltas if the stamps have a unit. NaN and infinity then become NaT."""
        if self.origin.dtype.kind not in "mM":
            return elapsed
        # NaN times a duration is NaT too, but on Windows that product warns.
        finite = np.isfinite(elapsed)
        durations: Times = np.where(finite, elapsed.round(), 0) * self._tick
        durations[~finite] = "NaT"
        return durations

    def times(self, elapsed: Floats) -> Times:
        times: Times = self.origin + self.durations(elapsed)
        return times

    @property
    def _tick(self) -> Any:
        """One unit of elapsed time."""
        if self.origin.dtype.kind not in "mM":
            return 1
        unit: Any = np.datetime_data(self.origin.dtype)
        return np.timedelta64(1, unit)


def as_times(values: ArrayLike, name: str) -> Times:
    """Return finite numbers, datetimes or timedeltas. Times with a zone become UTC.

    >>> as_times([date(2024, 1, 1)], "time stamps").dtype.kind
    'M'
    """
    try:
        times = _from_objects(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be numbers or datetimes: {error}") from None
    kind = times.dtype.kind
    if kind not in "iufmM":
        raise InputError(
            f"The {name} must be numbers or datetimes, not {times.dtype}. "
            "Parse text first, with `pandas.to_datetime` for example."
        )
    if not (finite := np.isfinite(times)).all():
        index = np.nonzero(~np.atleast_1d(finite))[0][0]
        raise InputError(f"The {name} hold a missing or infinite time at index {index}.")
    # Zone borders and mean distances fall between the stamps, so coarse units are refined.
    finest = {"M": "datetime64[us]", "m": "timedelta64[us]", "f": "float64"}.get(kind)
    return times.astype(np.result_type(times, finest) if finest else np.int64, copy=False)


def point_edges(timestamps: ArrayLike, n: int) -> Times:
    """Return the start of each of n points, followed by the end of the last one.

    If only n stamps are given, the last point lasts as long as the one before it.

    >>> point_edges([0, 10, 15], 3).tolist()
    [0, 10, 15, 20]
    """
    times = as_times(timestamps, "time stamps")
    if times.ndim != 1 or len(times) not in (n, n + 1):
        raise InputError(
            f"{n} points need {n} time stamps, or {n + 1} edges, not shape {times.shape}."
        )
    if (stalled := times[1:] <= times[:-1]).any():
        index = stalled.argmax() + 1
        fault = "repeats" if times[index] == times[index - 1] else "goes back from"
        raise InputError(
            f"The time stamp at index {index}, {times[index]}, {fault} the one before it. "
            "Stamps must increase; leave them out to measure in points."
        )
    if len(times) == n + 1:
        return times
    if n < 2:
        raise InputError(f"No step can be told from {n} time stamps. Give {n + 1} edges.")
    return np.append(times, times[-1] + (times[-1] - times[-2]))


def _from_objects(values: Any) -> Times:
    if getattr(getattr(values, "dtype", None), "tz", None):  # This avoids an object per stamp.
        return np.asarray(values, dtype=values.dtype.base)
    times = np.asarray(values)
    if times.dtype.kind != "O" or times.size == 0:
        return times
    if not isinstance(times.flat[0], date | timedelta):
        return np.asarray(times.tolist())
    import pandas as pd

    if isinstance(times.flat[0], timedelta):
        return pd.to_timedelta(times.ravel()).to_numpy().reshape(times.shape)
    return pd.to_datetime(times.ravel(), utc=True).tz_localize(None).to_numpy().reshape(times.shape)


def _family(times: Any) -> str:
    return {"M": "datetimes", "m": "timedeltas"}.get(times.dtype.kind, "numbers")
