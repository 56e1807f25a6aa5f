"""Find a table's time column, read it, and refuse times that cannot be those of one series."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.dates import CODE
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
    for column in candidates:
        could_be_code = CODE.fullmatch(str(column.cells.array[0]).strip())
        if could_be_code and column.plain not in headings.TIMES and not column.cells.is_unique:
            column.refuse(
                0,
                f"may be a date, or a batch or version number. Pass timestamp={column} or "
                f"ignore=[{column}].",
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
        if SERIAL_DAYS[0] < stamps.values.min() and stamps.values.max() < SERIAL_DAYS[1]:
            column.refuse(
                0,
                "may be a spreadsheet's serial date, which counts days. Save it as a date, or "
                "pass time_unit='D' or 's'.",
            )
    return replace(Stamps.of_numbers(stamps.values, SECONDS.get(time_unit or "")), name=stamps.name)


def compact_dates(stamps: Stamps) -> Stamps:
    """Turn numbers such as 20240131 into dates, if they all are some."""
    first = str(stamps.values[0])
    if stamps.values.dtype.kind != "i" or len(first) not in COMPACT_DATES:
        return stamps
    if not "1900" < first < "2100":
        return stamps
    texts = stamps.values.astype(str)
    dates = pd.to_datetime(texts, format=COMPACT_DATES[len(first)], errors="coerce")
    return stamps if dates.hasnans else replace(stamps, values=dates.to_numpy("datetime64[us]"))


def check_one_series(
    stamps: Stamps,
    column: Column,
    keys: Sequence[Column],
    rows: NDArray[np.intp] | None,
) -> None:
    """Refuse several series in one table, and rows out of order.

    `keys` are the columns that may tell series apart, and `rows` the table's rows of this one.
    """
    times = stamps.values.view(np.int64) if stamps.are_dates else stamps.values
    forward = times[1:] > times[:-1]
    own = slice(None) if rows is None else rows
    in_turns = [key for key in keys if _names_take_turns(key, own)]
    if forward.all() and not in_turns:
        return
    back = np.flatnonzero(times[1:] < times[:-1]) + 1
    if series := _series_keys(times, back, keys, own) or in_turns[:1]:
        by = str(series[0]) if len(series) == 1 else f"[{listed(series)}]"
        raise DatasetError(
            f"The times in {column} cover one period for each value of {listed(series)}, so the "
            f"table holds several series. Split it with Dataset.many(..., by={by}). If it is one "
            "series, name the column in features= or ignore=."
        )
    # Real series step back now and then. One that keeps doing so is reversed or unsorted.
    if len(back) > 1 and 2 * len(back) > forward.sum():
        column.refuse(
            int(back[0] if rows is None else rows[back[0]]),
            f"goes back in time, as {len(back)} rows do. Rows run from top to bottom: sort them "
            "oldest first, or pass ordered=False. If the column is no time, name it in features=.",
        )


def _names_take_turns(key: Column, rows: NDArray[np.intp] | slice) -> bool:
    """Notice series that never share a time stamp, such as hosts that report a moment apart."""
    if not headings.names_a_series(key.heading):
        return False
    codes = key.distinct[0][rows]
    turns = int(np.count_nonzero(np.diff(codes)))
    return turns > max(len(codes) / 4, 3 * len(pd.unique(codes)))


def _series_keys(
    times: NDArray[Any],
    back: NDArray[np.intp],
    keys: Sequence[Column],
    rows: NDArray[np.intp] | slice,
) -> list[Column]:
    """Return the columns that explain why times repeat, or why they step back."""
    moments, distinct = pd.factorize(times)
    repeats = len(times) - len(distinct)
    many_repeat = repeats >= max(2, len(times) / 10)
    if not many_repeat and not len(back):
        return []
    most = np.bincount(moments).max()
    joint, joined = moments, list[Column]()
    for key in sorted(keys, key=lambda key: key.is_numeric):
        if key.is_numeric and len(np.unique(key.numbers[rows][:5000])) > 2 * most + len(back):
            continue
        codes, names = pd.factorize(key.distinct[0][rows])
        if not 1 < len(names) <= len(times) / 2:
            continue
        # If one series follows another, the times go back only where the name changes.
        changes = np.flatnonzero(np.diff(codes)) + 1
        if len(back) and len(changes) == len(names) - 1 and np.isin(back, changes).all():
            return [key]
        if many_repeat and _repeats(moments * len(names) + codes) <= repeats / 10:
            return [key]
        if many_repeat and not key.is_numeric:
            joint, joined = pd.factorize(joint * len(names) + codes)[0], [*joined, key]
    return joined if joined and _repeats(joint) <= repeats / 10 else []


def _repeats(codes: NDArray[Any]) -> int:
    return len(codes) - len(pd.unique(codes))
