"""Find a table's time column, read it, and refuse times that cannot be those of one series."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_tadeval.datasets.stamps import SECONDS, Stamps
from pytest_tadeval.datasets.tables import headings, listed
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.table import Table
from pytest_tadeval.errors import DatasetError

COMPACT_DATES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def find_times(table: Table, taken: Collection[Column]) -> list[Column]:
    """Return no column, one, or a date and its time of day. The index is the last resort."""
    candidates = [column for column in table.columns if column not in taken and is_clock(column)]
    candidates = candidates or [c for c in table.levels if c not in taken and is_clock(c)]
    pair = {column.plain: column for column in candidates if column.holds_times}
    if len(candidates) == 2 and pair.keys() == {"date", "time"}:
        return [pair["date"], pair["time"]]
    if len(candidates) > 1:
        raise DatasetError(
            f"The columns {listed(candidates)} each look like times. Choose one, as in "
            f"timestamp={candidates[0]}; the others are then left out, unless features= names them."
        )
    return candidates


def is_clock(column: Column) -> bool:
    if column.holds_times or column.plain in headings.TIMES:
        return True
    return headings.names_a_clock(column.heading) and rises(column.numbers, strictly=0.9)


def rises(numbers: NDArray[np.float64], strictly: float = 0) -> bool:
    """Tell whether numbers rarely step back, and rise in at least this share of their steps."""
    forward = np.count_nonzero(numbers[1:] > numbers[:-1])
    back = np.count_nonzero(numbers[1:] < numbers[:-1])
    return bool(forward > 20 * back and forward >= strictly * (len(numbers) - 1))


def read_times(columns: Sequence[Column]) -> Stamps:
    stamps, *clock = (column.stamps for column in columns)
    if clock:
        are_days = stamps.are_dates and pd.DatetimeIndex(stamps.index()).is_normalized
        if not are_days or clock[0].are_dates:
            raise DatasetError(
                f"The columns {listed(columns)} are not a plain date and a time of day. Choose "
                "one with timestamp=, or drop the other."
            )
        since_midnight = np.round(clock[0].values * 1e6).astype("timedelta64[us]")
        stamps = replace(stamps, values=stamps.values + since_midnight)
    return replace(stamps, name=columns[-1].heading)


def read_clock(columns: Sequence[Column], time_unit: str | None) -> Stamps:
    """Read the data's own times, and settle the unit of numbers."""
    stamps, column = read_times(columns), columns[-1]
    if stamps.are_dates or column.holds_times:
        return stamps
    unit = time_unit or headings.time_unit(column.heading)
    if not time_unit and unit not in ("", "s") and column.words[-1] not in headings.TIME_UNITS:
        raise DatasetError(  # The 'min' of 'min_time' need not mean minutes.
            f"The heading {column} may give the unit of its times, or may not. Pass "
            f"time_unit={unit!r} or time_unit='s'."
        )
    if not unit:
        if (dates := compact_dates(stamps)).are_dates:
            return dates
        # A spreadsheet counts the days from 1995 to 2065 as 34,700 to 60,300.
        are_serial = stamps.values.min() > 34_700 and stamps.values.max() < 60_300
        if are_serial or compact_dates(stamps, {10: "%Y%m%d%H"}).are_dates:
            column.refuse(
                0,
                "may be a date. Write it like 2024-01-31 08:00, or pass time_unit='s' for seconds "
                "or time_unit='D' for a spreadsheet's serial dates.",
            )
    return replace(Stamps.of_numbers(stamps.values, SECONDS.get(unit)), name=stamps.name)


def on_clock_of(stamps: Stamps, data: Stamps, options: Options) -> NDArray[Any]:
    """Return the times of a second table so that they compare with the data's."""
    stamps = compact_dates(stamps) if data.are_dates else stamps
    return stamps.placed_in(options.timezone).comparable_to(data)


def compact_dates(stamps: Stamps, formats: Mapping[int, str] = COMPACT_DATES) -> Stamps:
    """Turn numbers such as 20240131 into dates, if they all are some. `formats` go by length."""
    first = str(stamps.values[0])
    if stamps.values.dtype.kind != "i" or len(first) not in formats or not "1900" < first < "2100":
        return stamps
    texts = stamps.values.astype(str)
    dates = pd.to_datetime(texts, format=formats[len(first)], errors="coerce")
    return stamps if dates.hasnans else replace(stamps, values=dates.to_numpy("datetime64[us]"))


def check_one_series(
    stamps: Stamps,
    column: Column,
    table: Table,
    others: Sequence[Column],
    rows: NDArray[np.intp] | slice,
) -> None:
    """Refuse times that are no clock, times of several series, and rows out of order.

    `others` are the columns that the user has said nothing about, and `rows` the table's rows of
    this series.
    """
    times = stamps.values.view(np.int64) if stamps.are_dates else stamps.values
    often = max(2, len(times) / 10)
    back = np.flatnonzero(times[1:] < times[:-1]) + 1
    latest = np.maximum.accumulate(times) if len(back) else times
    overlaps = int(np.count_nonzero(times[1:] <= latest[:-1])) >= often
    counts = np.unique(times, return_counts=True)[1] if overlaps else np.ones(1, dtype=int)
    declared = column.options.timestamp is not None or column in table.levels
    is_clock = declared or not column.holds_times or headings.names_a_clock(column.heading)
    if not is_clock and (counts - 1).sum() >= often:
        raise DatasetError(
            f"The dates in {column} often repeat, so they may not be the times of the rows. Pass "
            f"timestamp={column} if they are, and ignore=[{column}] if they are not."
        )
    # Real series step back now and then. One that keeps doing so is reversed or unsorted.
    if len(back) > 1 and 2 * len(back) > np.count_nonzero(times[1:] > times[:-1]):
        column.refuse(
            int(np.arange(len(table))[rows][back[0]]),
            f"goes back in time, as {len(back)} rows do. Rows run from top to bottom: sort them "
            "oldest first. If their order means nothing, pass ordered=False. If the column is no "
            "time, name it in features=.",
        )
    # Numbers with more values than there can be series are measurements.
    most = 2 * counts.max() + len(back)
    keys = [
        key
        for key in others
        if headings.names_a_series(key.heading)
        or (
            (overlaps or len(back))
            and (not key.is_numeric or len(np.unique(key.numbers[rows][:5000])) <= most)
        )
    ]
    if keys := [key for key in keys if _may_name_series(key, rows, back, overlaps=overlaps)]:
        raise DatasetError(
            f"The table may hold several series, told apart by {listed(keys)}. Split it, as in "
            f"Dataset.many(..., by={keys[0]}). If it is one series, name each such column in "
            "features= or ignore=."
        )


def _may_name_series(
    key: Column, rows: NDArray[np.intp] | slice, back: NDArray[np.intp], *, overlaps: bool
) -> bool:
    """The times step `back` at these rows. A table `overlaps` if they often repeat or do that."""
    codes = key.distinct[0][rows]
    names, changes = len(pd.unique(codes)), np.flatnonzero(np.diff(codes)) + 1
    if not 1 < names <= len(codes) / 2:
        return False
    if len(changes) == names - 1:  # One name follows another. Each series must then start again.
        return len(back) > 0 and (overlaps or bool(np.isin(back, changes).all()))
    # Hosts that report a moment apart never share a time.
    take_turns = len(changes) > max(len(codes) / 4, 3 * names)
    return overlaps or (take_turns and headings.names_a_series(key.heading))
