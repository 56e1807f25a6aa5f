"""The time stamps of a dataset: datetimes with their zone, or numbers with their unit."""

from __future__ import annotations

from collections.abc import Hashable
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_tadeval.errors import DatasetError

if TYPE_CHECKING:
    import pandas as pd

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "D": 86400.0}


def unix_tick(numbers: NDArray[Any]) -> float | None:
    """Return the seconds in one unit, if these numbers can all be Unix times.

    >>> unix_tick(np.array([1_583_140_320_000, 1_583_140_380_000])), unix_tick(np.array([0, 60]))
    (0.001, None)
    """
    low, high = float(numbers.min()), float(numbers.max())
    # From about 1995 to 2065. The span is so narrow that a time shows its unit by its size.
    return next((t for t in (1.0, 1e-3, 1e-6, 1e-9) if low * t > 8e8 and high * t < 3e9), None)


def as_seconds(differences: NDArray[Any], tick: float) -> NDArray[np.float64]:
    """Return differences between time stamps in seconds. `tick` is the unit of numeric stamps."""
    are_durations = differences.dtype.kind == "m"
    return np.asarray(differences / np.timedelta64(1, "s") if are_durations else differences * tick)


def zone_of(dtype: object) -> tzinfo | None:
    """Return the time zone of a column's type, which may be pandas', Arrow's or polars'."""
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    if (zone := getattr(dtype, "tz", getattr(dtype, "time_zone", None))) is None:
        return None
    import pandas as pd

    return pd.DatetimeTZDtype(tz=zone).tz


class Stamps(Struct, frozen=True, eq=False):
    values: NDArray[Any]
    """Numbers, or datetimes, which are in UTC if there is a zone."""
    zone: tzinfo | None = None
    tick: float = 1.0
    """The seconds in one unit of the numbers."""
    name: Hashable = None

    @classmethod
    def of_numbers(cls, numbers: NDArray[Any], tick: float | None = None) -> Stamps:
        if numbers.dtype.kind in "iu" and numbers.itemsize < 8:  # These overflow in other units.
            numbers = numbers.astype(np.int64)
        return cls(numbers, tick=tick or unix_tick(numbers[[0, -1]]) or 1.0)

    @property
    def are_dates(self) -> bool:
        return self.values.dtype.kind == "M"

    def take(self, rows: Any) -> Stamps:
        return replace(self, values=self.values[rows])

    def spell(self, row: int) -> str:
        """Write one of these times for a message, without any seconds that are 0."""
        if not self.are_dates:
            return str(self.values[row])
        text = str(self.values[row].astype("datetime64[us]")).replace("T", " ")
        return text.removesuffix(".000000").removesuffix(":00") + (" UTC" if self.zone else "")

    def span(self) -> str:
        """Name the period from the first of these times to the last."""
        first, last = self.spell(0), self.spell(-1)
        span = first if first == last else f"{first.removesuffix(' UTC')} to {last}"
        return span if self.are_dates else f"time {span}"

    def index(self) -> pd.Index[Any]:
        """Return a copy of these times for pandas, in their own zone."""
        import pandas as pd

        index: pd.Index[Any] = pd.Index(self.values.copy(), name=self.name)
        if self.zone is None:
            return index
        return pd.DatetimeIndex(index).tz_localize("UTC").tz_convert(self.zone)

    def placed_in(self, zone: tzinfo | None, *, in_order: bool = True) -> Stamps:
        """Read datetimes that have no zone as this zone's local time.

        If they are `in_order`, that shows which pass of a repeated hour each belongs to.
        """
        if zone is None or not self.are_dates:
            return self
        if self.zone is not None:
            return replace(self, zone=zone)
        import pandas as pd

        local = pd.DatetimeIndex(self.values)
        try:
            placed = local.tz_localize(zone, ambiguous="infer" if in_order else "raise")
        except Exception:  # Its class differs between releases of pandas.
            unclear = local.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").isna()
            raise DatasetError(
                f"{self.spell(int(unclear.argmax()))} happens twice or not at all in {zone}, as "
                "the clocks change then. Write the times with their UTC offset."
            ) from None
        return replace(self, values=placed.to_numpy(dtype="datetime64[us]"), zone=zone)

    def comparable_to(self, data: Stamps) -> NDArray[Any]:
        """Return these times on the data's clock, and refuse where that would take a guess."""
        # Dates count microseconds since 1970, and so compare with Unix times.
        ours = 1e-6 if self.are_dates else unix_tick(self.values)
        theirs = 1e-6 if data.are_dates else unix_tick(data.values[[0, -1]])
        if not ours or not theirs:
            if self.are_dates or data.are_dates or (theirs and self.values.max() < 8e7):
                raise DatasetError(
                    f"Its times, like {self.spell(0)}, are of another kind than the data's, like "
                    f"{data.spell(0)}. Give times as the data has them, and not rows."
                )
            return self.values
        if self._is_local != data._is_local:
            whose = "Its" if self._is_local else "The data's"
            raise DatasetError(
                f"{whose} times have no time zone, and the others have one. Say which zone is "
                "meant, as in timezone='UTC' or timezone='Europe/Berlin', or give all times "
                "their UTC offset."
            )
        numbers = self.values.astype("M8[us]").view(np.int64) if self.are_dates else self.values
        # Multiply or divide by a whole number, as a factor such as 0.001 is inexact.
        moved = numbers * round(ours / theirs) if ours >= theirs else numbers / round(theirs / ours)
        return moved.round().astype("M8[us]") if data.are_dates else moved

    @property
    def _is_local(self) -> bool:
        return self.are_dates and self.zone is None
