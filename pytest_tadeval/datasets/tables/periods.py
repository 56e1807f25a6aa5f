"""Find the rows that the periods of events= and exclude= cover."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.incidents import IncidentRows, LoggedIncidents
from pytest_tadeval.datasets.stamps import SECONDS, Stamps, unix_tick
from pytest_tadeval.datasets.tables import headings
from pytest_tadeval.datasets.tables.labels import on_clock_of
from pytest_tadeval.datasets.tables.logs import Periods, period_table
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.parts import Part, Parts, RowNumbers
from pytest_tadeval.datasets.tables.table import Table, blaming
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.metrics.events import ranges

TIME_OF_DAY = re.compile(r":|\d[T ]0+\b")


def read_periods(argument: str, parts: Parts) -> list[LoggedIncidents]:
    """Return, for each dataset, where the periods of "events" or "exclude" lie in it."""
    tables: dict[Table, Periods] = {}
    placed, strays = [], []
    for part, share in zip(parts.each, parts.shares(argument, period_table), strict=True):
        numbers = np.arange(len(share.table)) if share.rows is None else share.rows
        with blaming(share.table.origin):
            if share.table not in tables:
                tables[share.table] = Periods.of(share, argument, parts)
            periods = tables[share.table]
            placed.append(_place(periods, numbers, part, argument, parts.options))
            lists_all = len(numbers) >= len(part) > 2 and placed[-1].rows.flags(len(part)).all()
            if argument == "events" and lists_all:
                raise DatasetError(
                    f"It lists every row of {part.name!r}. One label for each row goes in label=."
                )
        if len(numbers) and part.stamps:
            strays.append((share.table.origin, periods, numbers[0], part.name, part.stamps))
    # A log may reach further than the data. If none of it is in the data, it is the wrong log.
    if argument == "events" and strays and not any(len(each.rows) for each in placed):
        origin, periods, number, name, stamps = strays[0]
        with blaming(origin):
            periods.refuse(
                number,
                f"covers no row, and nor does any other event: {name!r} runs from "
                f"{stamps.spell(0)} to {stamps.spell(-1)}. Events are times if the data has "
                "times. For data without an incident, pass events=[].",
            )
    return placed


def _place(
    periods: Periods, numbers: RowNumbers, part: Part, argument: str, options: Options
) -> LoggedIncidents:
    """Find the rows of one dataset that the periods with these numbers cover."""
    logged = periods.log.times.take(numbers)
    if not len(numbers) or part.stamps is None:
        starts, stops = _as_rows(periods, numbers, part)
        order = np.lexsort((stops, starts))
        rows = IncidentRows(starts[order], stops[order], np.zeros(len(order)))
        return LoggedIncidents(periods.log, rows, numbers[order], 0)
    if part.stamps.are_dates and periods.first.holds_times and not logged.are_dates:
        periods.refuse(numbers[0], "has no date. Write the date and the time in one cell.")
    if not (part.stamps.are_dates or logged.are_dates or periods.first.holds_times):
        _check_units(periods, logged, part.stamps)
    flat = replace(logged, values=logged.values.ravel())
    begins, ends = on_clock_of(flat, part.stamps, options).reshape(-1, 2).T
    times = part.stamps.values
    by_time = None if (times[1:] >= times[:-1]).all() else np.argsort(times, kind="stable")
    data = part.stamps if by_time is None else part.stamps.take(by_time)
    starts = np.asarray(data.values.searchsorted(begins, "left"))
    stops = np.asarray(data.values.searchsorted(ends, "right"))
    if logged.are_dates:
        _check_whole_days(periods, numbers, stops, data, options)
    if argument == "events":  # An incident between two rows belongs to the next row.
        stops += (starts == stops) & (starts > 0) & (starts < len(part))
    inside = np.flatnonzero(starts < stops)
    outside, starts, stops = len(numbers) - len(inside), starts[inside], stops[inside]
    if by_time is not None:
        owners, starts, stops = _stretches(by_time, starts, stops)
        inside = inside[owners]
    leads = part.stamps.seconds(times[starts] - begins[inside])
    order = np.lexsort((stops, -leads, starts))
    rows = IncidentRows(starts[order], stops[order], leads[order])
    return LoggedIncidents(periods.log, rows, numbers[inside[order]], outside)


def _check_units(periods: Periods, logged: Stamps, data: Stamps) -> None:
    """Refuse numbers whose heading says that they count something else than the data's times."""
    if unix_tick(float(logged.values.min()), float(logged.values.max())):
        return  # Unix times show their unit by their size, and are converted.
    for column in (periods.first, periods.last):
        units = [headings.TIME_UNITS[word] for word in column.words if word in headings.TIME_UNITS]
        if units and SECONDS[units[-1]] != data.tick:
            raise DatasetError(
                f"Column {column} has another unit than the data's times, which count "
                f"{data.tick:g} s. Convert it, or pass time_unit={units[-1]!r} if the data has "
                "that unit too."
            )
        says_rows = {"row", "rows"} & ({*column.words} - {*headings.words(str(data.name))})
        if says_rows and not np.array_equal(data.values, np.arange(len(data.values))):
            raise DatasetError(
                f"Column {column} seems to count rows, but the data has times. Give times under "
                f"'start' and 'end', or leave the data's out with ignore=[{data.name!r}]."
            )


def _stretches(
    by_time: RowNumbers, starts: RowNumbers, stops: RowNumbers
) -> tuple[RowNumbers, RowNumbers, RowNumbers]:
    """Turn ranges of the rows in time order into ranges of the rows as they stand.

    Where the times step back, one period can cover several stretches of rows. For each stretch,
    this returns the number of its period, its start and its stop.
    """
    spacing = len(by_time) + 1  # It keeps the rows of different periods from being neighbours.
    owners = np.arange(len(starts), dtype=np.int64).repeat(stops - starts)
    rows = np.sort(owners * spacing + by_time[ranges(starts, stops - starts)])
    firsts = rows[np.diff(rows, prepend=-2) > 1]
    lasts = rows[np.diff(rows, append=len(starts) * spacing + 1) > 1]
    found = firsts // spacing, firsts % spacing, lasts % spacing + 1
    return found[0].astype(np.intp), found[1].astype(np.intp), found[2].astype(np.intp)


def _as_rows(periods: Periods, numbers: RowNumbers, part: Part) -> tuple[RowNumbers, RowNumbers]:
    """Return the starts and stops of periods in data without times, where they are rows."""
    if not len(numbers):
        return numbers, numbers
    if periods.log.times.are_dates or periods.first.holds_times:
        periods.refuse(
            numbers[0], f"is a time, but {part.name!r} has none. Name its time with timestamp=."
        )
    rows: NDArray[Any] = periods.log.times.values[numbers]
    if (wrong := (rows % 1 != 0) | (rows < 0) | (rows >= len(part))).any():
        periods.refuse(
            numbers[wrong.argmax() // 2],
            f"is not among the rows of {part.name!r}, 0 to {len(part) - 1}. Data without times has "
            "periods of rows, counted from 0, with both ends included.",
        )
    if part.table.skipped_row:
        raise DatasetError(
            f"{part.table.skipped_row} of {part.table.origin} is empty, so it is not clear how "
            "the rows are counted. Delete it, or write NaN in it."
        )
    return rows[:, 0].astype(np.intp), rows[:, 1].astype(np.intp) + 1


def _check_whole_days(
    periods: Periods, numbers: RowNumbers, stops: RowNumbers, data: Stamps, options: Options
) -> None:
    """Refuse an end that is a bare date, if its midnight and its whole day cover other rows."""
    ends = periods.written_ends.take(numbers)
    at_midnight = np.flatnonzero(ends.values == ends.values.astype("datetime64[D]"))
    cells = periods.last.cells.array.take(numbers[at_midnight])
    bare = at_midnight[np.array([not TIME_OF_DAY.search(str(cell)) for cell in cells], dtype=bool)]
    if not len(bare):
        return
    last_moments = replace(
        ends, values=ends.values[bare] + np.timedelta64(86_400_000_000 - 1, "us")
    )
    later = np.searchsorted(data.values, on_clock_of(last_moments, data, options), "right")
    if (differs := later > stops[bare]).any():
        periods.refuse(
            numbers[bare[differs.argmax()]],
            "has no time of day at its end, so it may end as that day starts or as it ends. "
            "Write 00:00 or 23:59:59 after the date.",
        )
