"""The time stamps of a dataset: datetimes with their zone, or numbers with their unit."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.errors import DatasetError

if TYPE_CHECKING:
    import pandas as pd

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "D": 86400.0}
UNIX_YEARS = (8e8, 3e9)
"""About 1995 to 2065. The span is so narrow that a Unix time shows its unit by its size."""


def unix_tick(low: float, high: float) -> float | None:
    """Return the seconds in one unit, if numbers from `low` to `high` can be Unix times.

    >>> unix_tick(1_583_140_320_000, 1_583_140_380_000), unix_tick(0, 60)
    (0.001, None)
    """
    first, last = UNIX_YEARS
    ticks = (tick for tick in SECONDS.values() if tick <= 1)
    return next((tick for tick in ticks if first < low * tick and high * tick < last), None)


def as_seconds(differences: NDArray[Any], tick: float) -> NDArray[np.float64]:
    """Return differences between time stamps in seconds. `tick` is the unit of numeric stamps."""
    second = np.timedelta64(1, "s") if differences.dtype.kind == "m" else 1 / tick
    return np.asarray(differences / second)


@dataclass(frozen=True, eq=False)
class Stamps:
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
        return cls(numbers, tick=tick or _unix_tick(numbers, ends_only=True) or 1.0)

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
        placed = local.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
        if placed.hasnans:
            try:
                placed = local.tz_localize(zone, ambiguous="infer" if in_order else "raise")
            except Exception:  # Its class differs between releases of pandas.
                raise DatasetError(
                    f"{self.spell(int(placed.isna().argmax()))} happens twice or not at all in "
                    f"{zone}, as the clocks change then. Write the times with their UTC offset."
                ) from None
        return replace(self, values=placed.to_numpy(dtype="datetime64[us]"), zone=zone)

    def comparable_to(self, data: Stamps) -> NDArray[Any]:
        """Return these times on the data's clock, and refuse where that would take a guess."""
        if not self.are_dates and not data.are_dates:
            ours, theirs = _unix_tick(self.values), _unix_tick(data.values, ends_only=True)
            if theirs and self.values.max() < UNIX_YEARS[0] / 10:
                raise DatasetError(
                    f"Its numbers, like {self.spell(0)}, are no times of the data, which has Unix "
                    f"times like {data.spell(0)}. Give times, and not rows."
                )
            return self.values if not (ours and theirs) else _in_unit(self.values, ours, theirs)
        mine, other = self._as_dates(), data.take(slice(0, 1))._as_dates()
        if mine is None or other is None:
            kinds = ("numbers", "dates") if data.are_dates else ("dates", "numbers")
            raise DatasetError(
                f"Its times are {kinds[0]}, like {self.spell(0)}, and the data's are {kinds[1]}, "
                f"like {data.spell(0)}. Give them as the data has them."
            )
        if (mine.zone is None) != (other.zone is None):
            ours_or_theirs = ("Its", "the data's") if mine.zone is None else ("The data's", "its")
            raise DatasetError(
                "{} times have no time zone, and {} times have one. Say which zone is meant, as "
                "in timezone='UTC' or timezone='Europe/Berlin'.".format(*ours_or_theirs)
            )
        if data.are_dates:
            return mine.values
        return _in_unit(mine.values.astype("datetime64[us]").view(np.int64), 1e-6, data.tick)

    def seconds(self, steps: NDArray[Any]) -> NDArray[np.float64]:
        """Turn differences between these times into seconds."""
        return np.asarray(steps / np.timedelta64(1, "s") if self.are_dates else steps * self.tick)

    def _as_dates(self) -> Stamps | None:
        if self.are_dates:
            return self
        if not (tick := _unix_tick(self.values)):
            return None
        microseconds = np.rint(_in_unit(self.values, tick, 1e-6)).astype(np.int64)
        return Stamps(microseconds.view("datetime64[us]"), UTC)


def _unix_tick(numbers: NDArray[Any], *, ends_only: bool = False) -> float | None:
    some = numbers[[0, -1]] if ends_only else numbers
    return unix_tick(float(some.min()), float(some.max()))


def _in_unit(numbers: NDArray[Any], tick: float, other: float) -> NDArray[Any]:
    """Multiply or divide by a whole number, as a factor such as 0.001 is inexact."""
    if tick >= other:
        return np.asarray(numbers * round(tick / other))
    return np.asarray(numbers / round(other / tick))
