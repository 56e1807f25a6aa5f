"""Find the rows that the periods of events= and exclude= cover."""

from __future__ import annotations

from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_tadeval.datasets.incidents import IncidentRows, LoggedIncidents
from pytest_tadeval.datasets.stamps import SECONDS, Stamps, as_seconds, unix_tick
from pytest_tadeval.datasets.tables import headings
from pytest_tadeval.datasets.tables.clock import on_clock_of
from pytest_tadeval.datasets.tables.logs import Periods, period_table
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.parts import Part, Parts
from pytest_tadeval.datasets.tables.table import Table, blaming
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.metrics.events import ranges
from pytest_tadeval.metrics.inputs import Ints


def read_periods(argument: str, parts: Parts) -> list[LoggedIncidents]:
    """Return, for each dataset, where the periods of "events" or "exclude" lie in it."""
    tables: dict[Table, Periods] = {}
    shares, placed = parts.shares(argument, period_table), []
    for part, share in zip(parts.each, shares, strict=True):
        with blaming(share.table.origin):
            if share.table not in tables:
                tables[share.table] = Periods.of(share, argument, parts)
            numbers = np.arange(len(share.table))[share.rows]
            placed.append(_place(tables[share.table], numbers, part, argument, parts.options))
            lists_all = len(numbers) >= len(part) > 2 and placed[-1].rows.flags(len(part)).all()
            if argument == "events" and lists_all:
                raise DatasetError(
                    f"It lists every row of {part.name!r}. One label for each row goes in label=."
                )
    # A log may reach further than the data. If none of it is in the data, it is the wrong log.
    if argument == "events" and not any(len(each.rows) for each in placed):
        for part, each in zip(parts.each, placed, strict=True):
            if each.outside and part.stamps:
                raise DatasetError(
                    f"events=: No incident covers a row. The log starts with "
                    f"{each.log.times.take(0).span()}, and {part.name!r} has {part.stamps.span()}. "
                    "Events are times if the data has times. For data without an incident, pass "
                    "events=[]."
                )
    return placed


def _place(
    periods: Periods, numbers: Ints, part: Part, argument: str, options: Options
) -> LoggedIncidents:
    """Find the rows of one dataset that the periods with these numbers cover."""
    if not len(numbers):
        return LoggedIncidents(periods.log, IncidentRows(numbers, numbers, np.zeros(0)), numbers, 0)
    stamps = part.stamps or _rows_as_times(periods, numbers, part)
    logged = replace(periods.log.times, values=periods.log.times.values[numbers].ravel())
    if stamps.are_dates and periods.first.holds_times and not logged.are_dates:
        periods.refuse(numbers[0], "has no date. Write the date and the time in one cell.")
    # Unix times show their unit by their size, and are converted.
    are_numbers = not (stamps.are_dates or logged.are_dates)
    if part.stamps and are_numbers and not unix_tick(logged.values):
        _check_units(periods, stamps)
    begins, ends = on_clock_of(logged, stamps, options).reshape(-1, 2).T
    times = stamps.values
    by_time = None if (times[1:] >= times[:-1]).all() else np.argsort(times, kind="stable")
    data = stamps if by_time is None else stamps.take(by_time)
    slack = _rounding(data.values)
    starts = np.asarray(data.values.searchsorted(begins - slack, "left"))
    stops = np.asarray(data.values.searchsorted(ends + slack, "right"))
    if periods.latest_ends:
        latest = on_clock_of(periods.latest_ends.take(numbers), data, options)
        if (differs := data.values.searchsorted(latest, "right") > stops).any():
            periods.refuse(
                numbers[differs.argmax()],
                "has no time of day at its end, so it may end as that day starts or as it ends. "
                "Write 00:00 or 23:59:59 after the date.",
            )
    if argument == "events":  # An incident between two rows belongs to the next row.
        stops += (starts == stops) & (starts > 0) & (starts < len(part))
    inside = np.flatnonzero(starts < stops)
    outside, starts, stops = len(numbers) - len(inside), starts[inside], stops[inside]
    if by_time is not None:
        owners, starts, stops = _stretches(by_time, starts, stops)
        inside = inside[owners]
    leads = as_seconds(times[starts] - begins[inside], stamps.tick).clip(0)
    order = np.lexsort((stops, -leads, starts))
    rows = IncidentRows(starts[order], stops[order], leads[order])
    return LoggedIncidents(periods.log, rows, numbers[inside[order]], outside)


def _rounding(times: NDArray[Any]) -> Any:
    """Return how far these sorted times may be from the logged ones, as 7 * 0.1 is from 0.7."""
    if times.dtype.kind != "f" or times[0] == times[-1] or (times % 1 == 0).all():
        return np.zeros_like(times[0] - times[0])
    steps = np.diff(times)
    return steps[steps > 0].min() / 100


def _check_units(periods: Periods, data: Stamps) -> None:
    """Refuse numbers whose heading says that they count something else than the data's times."""
    for column in (periods.first, periods.last):
        # Durations such as 00:05:00 have been read as seconds.
        unit = "s" if column.holds_times else headings.time_unit(column.heading)
        says_rows = {"row", "rows"} & ({*column.words} - {*headings.words(str(data.name))})
        if (unit and SECONDS[unit] != data.tick) or (
            says_rows and not np.array_equal(data.values, np.arange(len(data.values)))
        ):
            raise DatasetError(
                f"Column {column} seems to count something else than the data's times, whose unit "
                f"is {data.tick:g} s. Convert it, and call the columns 'start' and 'end'. Or "
                "correct the data's unit with time_unit=, or count rows with "
                f"ignore=[{data.name!r}]."
            )


def _stretches(by_time: Ints, starts: Ints, stops: Ints) -> tuple[Ints, Ints, Ints]:
    """Turn ranges of the rows in time order into ranges of the rows as they stand.

    Where the times step back, one period can cover several stretches of rows. For each stretch,
    this returns the number of its period, its start and its stop.
    """
    spacing = len(by_time) + 1  # It keeps the rows of different periods from being neighbours.
    owners = np.arange(len(starts), dtype=np.int64).repeat(stops - starts)
    rows = np.sort(owners * spacing + by_time[ranges(starts, stops - starts)])
    firsts = rows[np.diff(rows, prepend=-2) > 1]
    lasts = rows[np.diff(rows, append=len(starts) * spacing + 1) > 1]
    return firsts // spacing, firsts % spacing, lasts % spacing + 1


def _rows_as_times(periods: Periods, numbers: Ints, part: Part) -> Stamps:
    """Number the rows of data without times, and refuse periods that are not among them."""
    rows = periods.log.times.values[numbers]
    if periods.log.times.are_dates or periods.first.holds_times:
        periods.refuse(
            numbers[0],
            f"is a time, but {part.name!r} has none. Name its time with timestamp=, or give "
            "Dataset(...) its timestamps=.",
        )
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
    return Stamps(np.arange(len(part)))
