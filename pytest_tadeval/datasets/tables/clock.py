"""Find a table's time column, read it, and refuse times that cannot be those of one series."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.stamps import SECONDS, Stamps
from pytest_tadeval.datasets.tables import headings, listed
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.errors import DatasetError

SERIAL_DAYS = (34_700, 60_300)
"""1995 to 2065, as a spreadsheet counts days."""
COMPACT_DATES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def find_times(columns: Sequence[Column]) -> list[Column]:
    """Return no column, one, or a date and its time of day."""
    candidates = [column for column in columns if is_clock(column)]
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
    if headings.TIME_WORDS_IF_RISING.isdisjoint(column.words):
        return False
    return headings.names_a_clock(column.heading) and rises(column.numbers, strictly=0.9)


def rises(numbers: NDArray[np.float64], strictly: float = 0) -> bool:
    """Tell whether numbers rarely step back, and rise in at least this share of their steps."""
    forward = np.count_nonzero(numbers[1:] > numbers[:-1])
    back = np.count_nonzero(numbers[1:] < numbers[:-1])
    return bool(forward > 20 * back and forward >= strictly * (len(numbers) - 1))


def read_times(columns: Sequence[Column]) -> Stamps:
    stamps, *clock = (column.stamps for column in columns)
    if clock:
        if not stamps.are_dates or clock[0].are_dates:
            raise DatasetError(
                f"The columns {listed(columns)} are not a date and a time of day. Choose "
                "one with timestamp=."
            )
        days = pd.DatetimeIndex(stamps.index()).tz_localize(None)
        if not days.is_normalized:
            raise DatasetError(
                f"Column {columns[0]} has times of day of its own. Choose one of "
                f"{listed(columns)} with timestamp=, or drop the other."
            )
        since_midnight = np.round(clock[0].values * 1e6).astype("timedelta64[us]")
        stamps = replace(stamps, values=stamps.values + since_midnight)
    return replace(stamps, name=columns[-1].heading)


def read_clock(columns: Sequence[Column], time_unit: str | None) -> Stamps:
    """Read the data's own times, and settle the unit of numbers."""
    stamps, column = read_times(columns), columns[-1]
    if stamps.are_dates or column.holds_times:
        return stamps
    units = [headings.TIME_UNITS[word] for word in column.words if word in headings.TIME_UNITS]
    if time_unit is None and set(units) - {"s"} and column.words[-1] not in headings.TIME_UNITS:
        raise DatasetError(  # The 'min' of 'min_time' need not mean minutes.
            f"The heading {column} may give the unit of its times, or may not. Pass "
            f"time_unit={units[0]!r} or time_unit='s'."
        )
    time_unit = time_unit or (units[-1] if units else None)
    if time_unit is None:
        if (dates := compact_dates(stamps)).are_dates:
            return dates
        if compact_dates(stamps, {10: "%Y%m%d%H"}).are_dates:
            column.refuse(
                0,
                "may be a date with its hour, or a Unix time. Write it like 2024-01-31 08:00, or "
                "pass time_unit='s'.",
            )
        if SERIAL_DAYS[0] < stamps.values.min() and stamps.values.max() < SERIAL_DAYS[1]:
            column.refuse(
                0,
                "may be a spreadsheet's serial date, which counts days. Save it as a date, or "
                "pass time_unit='D' or 's'.",
            )
    return replace(Stamps.of_numbers(stamps.values, SECONDS.get(time_unit or "")), name=stamps.name)


def compact_dates(stamps: Stamps, formats: Mapping[int, str] = COMPACT_DATES) -> Stamps:
    """Turn numbers such as 20240131 into dates, if they all are some. `formats` go by length."""
    first = str(stamps.values[0])
    if stamps.values.dtype.kind != "i" or len(first) not in formats:
        return stamps
    if not "1900" < first < "2100":
        return stamps
    texts = stamps.values.astype(str)
    dates = pd.to_datetime(texts, format=formats[len(first)], errors="coerce")
    return stamps if dates.hasnans else replace(stamps, values=dates.to_numpy("datetime64[us]"))


def check_one_series(
    stamps: Stamps,
    column: Column,
    others: Sequence[Column],
    rows: NDArray[np.intp] | None,
    *,
    declared: bool,
) -> None:
    """Refuse times that are no clock, times of several series, and rows out of order.

    `others` are the columns that the user has said nothing about, and `rows` the table's rows of
    this series. The clock is `declared` if the user named it or made it the frame's index.
    """
    times = stamps.values.view(np.int64) if stamps.are_dates else stamps.values
    own = slice(None) if rows is None else rows
    often = max(2, len(times) / 10)
    back = np.flatnonzero(times[1:] < times[:-1]) + 1
    latest = np.maximum.accumulate(times) if len(back) else times
    overlaps = int(np.count_nonzero(times[1:] <= latest[:-1])) >= often
    counts = np.unique(times, return_counts=True)[1] if overlaps else np.ones(1, dtype=int)
    is_clock = declared or not column.holds_times or headings.names_a_clock(column.heading)
    if not is_clock and (counts - 1).sum() >= often:
        raise DatasetError(
            f"The dates in {column} often repeat, so they may not be the times of the rows. Pass "
            f"timestamp={column} if they are, and ignore=[{column}] if they are not."
        )
    # Numbers with more values than there can be series are measurements.
    most = 2 * counts.max() + len(back)
    keys = [
        key
        for key in others
        if headings.names_a_series(key.heading)
        or (
            (overlaps or len(back))
            and (not key.is_numeric or len(np.unique(key.numbers[own][:5000])) <= most)
        )
    ]
    if keys := [key for key in keys if _may_name_series(key, own, back, overlaps=overlaps)]:
        raise DatasetError(
            f"The table may hold several series, told apart by {listed(keys)}. Split it, as in "
            f"Dataset.many(..., by={keys[0]}). If it is one series, name each such column in "
            "features= or ignore=."
        )
    # Real series step back now and then. One that keeps doing so is reversed or unsorted.
    if len(back) > 1 and 2 * len(back) > np.count_nonzero(times[1:] > times[:-1]):
        column.refuse(
            int(back[0] if rows is None else rows[back[0]]),
            f"goes back in time, as {len(back)} rows do. Rows run from top to bottom: sort them "
            "oldest first, or pass ordered=False. If the column is no time, name it in features=.",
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
