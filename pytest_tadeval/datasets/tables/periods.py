"""Incidents and exclusions: periods, as lists or tables, and the rows that they cover."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.arrays import is_frame
from pytest_tadeval.datasets.dates import lacks_clock
from pytest_tadeval.datasets.incidents import union_of_ranges as union_of_ranges
from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.datasets.tables import headings, listed
from pytest_tadeval.datasets.tables.choices import Choices
from pytest_tadeval.datasets.tables.clock_column import read_times
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.frames import Table, blaming
from pytest_tadeval.datasets.tables.labels import Flags, on_clock_of
from pytest_tadeval.datasets.tables.parts import AssignedRows, RowNumbers, TablePart, TableParts
from pytest_tadeval.datasets.tables.reader import Reading
from pytest_tadeval.datasets.tables.roles import is_label_like
from pytest_tadeval.datasets.tables.sources import open_table
from pytest_tadeval.errors import DatasetError, InputError


@dataclass(frozen=True, eq=False)
class Periods:
    """The periods of one table, and what is known so far of where they fall."""

    origin: str
    first: Column
    last: Column
    stamps: Stamps
    """Each start, followed by its end."""
    matched: Flags
    within: dict[int, str]
    """For each period that falls between two rows of a dataset, those rows."""

    def refuse(self, number: int, why: str) -> NoReturn:
        start, end = (f"{column.cells.iloc[number]!s:.60}" for column in (self.first, self.last))
        period = start if start == end else f"{start} to {end}"
        raise DatasetError(f"In {self.first.where(number)}, {period} {why}")


class _BothEnds(Column):
    """Starts and ends by turns. The heading is the pair of columns that they come from."""

    def place(self, row: int) -> str:
        column: Column = self.heading[row % 2]
        return column.place(row // 2)


def covered_rows(option: str, given: object, parts: TableParts, choices: Choices) -> list[Flags]:
    """Return, for each dataset, which rows the periods of events= or exclude= cover."""
    shares = parts.shares(option, given, partial(_period_table, option=option, choices=choices))
    tables: dict[Table, Periods] = {}
    covered = []
    for part, share in zip(parts.each, shares, strict=True):
        rows = np.arange(len(share.table)) if share.rows is None else share.rows
        if not len(rows):
            covered.append(np.zeros(len(part), dtype=bool))
            continue
        with blaming(share.table.origin):
            if share.table not in tables:
                tables[share.table] = _read(share, choices)
            covered.append(_cover(tables[share.table], rows, part, choices))
            if option == "events" and len(rows) >= len(part) > 2 and covered[-1].all():
                raise DatasetError(
                    f"It lists every row of {part.name!r}. One label for each row goes in label=."
                )
    # An exclusion without rows does no harm. An incident without rows is an anomaly lost.
    if option == "events" and tables:
        _check_matched(list(tables.values()), parts, shares)
    return covered


def _period_table(given: Any, option: str, choices: Choices) -> Table:
    reading = Reading(choices.decimal, choices.by, choices.by, only_blank_gaps=True)
    if isinstance(given, pd.Series) and given.dtype.kind == "O":
        given = given.tolist()
    if isinstance(given, list) and given and all(isinstance(item, dict) for item in given):
        given = pd.DataFrame(given)
    if isinstance(given, str | os.PathLike) or is_frame(given):
        table = open_table(given, reading, option)
        if not len(table) and any(re.search(r"\d\d", str(c.heading)) for c in table.columns):
            raise DatasetError(
                f"{table.origin}: Its only row holds values, and no headings. A file of periods "
                "is a table with a header such as start,end."
            )
        return table
    ends_alone = isinstance(given, tuple) and len(given) == 2 and not _is_pair(given[0])
    if ends_alone or not isinstance(given, Iterable):
        raise InputError(
            f"{option}= takes a list, a frame or a file, not {given!r:.80}. Write "
            "[(start, end)] for a period, and [first, second] for instants."
        )
    pairs = [tuple(item) if _is_pair(item) else (item, item) for item in given]
    for pair in pairs:
        if len(pair) != 2 or isinstance(pair[0], bool | np.bool_ | range | slice | pd.Interval):
            raise InputError(
                f"{option}= takes (start, end) pairs or instants, not {pair[0]!r:.60} or the like. "
                "One label for each row goes in label=."
            )
    ends = {"start": [pair[0] for pair in pairs], "end": [pair[1] for pair in pairs]}
    return open_table(pd.DataFrame(ends), reading, option)


def _is_pair(item: object) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | range)


def _read(share: AssignedRows, choices: Choices) -> Periods:
    first, last, *clock = _ends(share)
    if first.cells.equals(last.cells):
        _check_unlabelled([first])
    if clock:
        stamps = read_times([first, *clock], choices.date_order)
        stamps = stamps.take(np.arange(len(first)).repeat(2))
        first = last = replace(first, cells=pd.Series(stamps.values[::2]))
    else:
        # As one column, so that a date in either shows whether days come first in both.
        cells = pd.concat([first.cells, last.cells], ignore_index=True)
        both = cells.take(np.arange(len(cells)).reshape(2, -1).T.ravel())
        if last.cells.hasnans and not first.cells.hasnans:
            row = int(last.cells.isna().to_numpy().argmax())
            last.refuse(row, "ends no period. Repeat the start for an instant, or give a late end.")
        stamps = _BothEnds((first, last), both, str, first.decimal).stamps(choices.date_order)
    periods = Periods(share.table.origin, first, last, stamps, np.zeros(len(first), bool), {})
    if (backwards := stamps.values[1::2] < stamps.values[::2]).any():
        periods.refuse(int(backwards.argmax()), "ends before it starts.")
    return periods


def _ends(share: AssignedRows) -> list[Column]:
    """Return the columns of the starts and the ends, and perhaps a time of day for instants."""
    usable = [c for c in share.others if c.holds_times or not (c.holds_words or c.is_empty)]
    dated = [column for column in usable if column.holds_times]
    candidates = dated or usable
    starts = [c for c in candidates if not headings.STARTS.isdisjoint(c.words)]
    ends = [c for c in candidates if not headings.ENDS.isdisjoint(c.words) and c not in starts]
    ends = ends or [column for column in share.others if column.plain in headings.ENDS]
    if len(starts) == len(ends) == 1:
        return starts + ends
    if [column.plain for column in dated] == ["date", "time"]:
        found = [dated[0], dated[0], dated[1]]
    elif len(dated) == 2 or [column.plain for column in usable] == ["0", "1"]:
        found = [] if candidates[0] in ends or candidates[1] in starts else candidates
    else:
        named = [c for c in usable if c in starts or c.plain in headings.POSITIONS]
        instants = dated or named or [column for column in usable if column.plain != "id"]
        found = instants * 2 if len(instants) == 1 and not ends else []
    if found and found[0] is found[1]:
        rest = [column for column in share.others if column not in found]
        _check_unlabelled(rest)
        if any(not headings.DURATIONS.isdisjoint(column.words) for column in rest):
            found = []
    if not found:
        raise DatasetError(
            f"It is not clear where its periods start and end: it has {listed(share.others)}. Call "
            "one column 'start' and one 'end', with any date and time of day in one cell, or keep "
            "a single column of instants."
        )
    return found


def _check_unlabelled(columns: list[Column]) -> None:
    """Refuse a table of labels that was given as instants, which would mark its normal rows too."""
    for column in columns:
        alone = len(columns) == 1 and (len(column) > 2 or column.cells.dtype.kind == "b")
        if (alone or is_label_like(column)) and column.is_binary and not all(column.flags == 1):
            raise DatasetError(
                f"Column {column} is 0 or 1, so not every row seems to be an instant. Keep only "
                "the rows that are. One label for each row goes in label=."
            )


def _cover(periods: Periods, numbers: RowNumbers, part: TablePart, choices: Choices) -> Flags:
    stamps = periods.stamps.take((2 * numbers[:, None] + [0, 1]).ravel())
    if part.stamps is None:
        ends = _as_rows(periods, stamps, numbers, part)
        periods.matched[numbers] = True
        return union_of_ranges(ends[::2], ends[1::2] + 1, len(part))
    if part.stamps.are_dates and periods.first.holds_times and not stamps.are_dates:
        periods.refuse(numbers[0], "has no date. Write the date and the time in one cell.")
    ends, times = on_clock_of(stamps, part.stamps, choices), part.stamps.values
    order = None if (times[1:] >= times[:-1]).all() else np.argsort(times, kind="stable")
    data = part.stamps if order is None else part.stamps.take(order)
    starts = np.searchsorted(data.values, ends[::2], "left")
    stops = np.searchsorted(data.values, ends[1::2], "right")
    if stamps.are_dates:
        _check_whole_days(periods, numbers, stamps, stops, data, choices)
    periods.matched[numbers] |= starts < stops
    for place in np.flatnonzero((starts == stops) & (starts > 0) & (stops < len(part))):
        before, after = data.spell(starts[place] - 1), data.spell(starts[place])
        periods.within[numbers[place]] = f"{part.name!r} has rows at {before} and {after}"
    covered = union_of_ranges(starts, stops, len(part))
    if order is not None:
        covered[order] = covered.copy()
    return covered


def _as_rows(
    periods: Periods, stamps: Stamps, numbers: RowNumbers, part: TablePart
) -> NDArray[Any]:
    if stamps.are_dates or periods.first.holds_times:
        periods.refuse(
            numbers[0], f"is a time, but {part.name!r} has none. Name its time with timestamp=."
        )
    rows = stamps.values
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
    return rows.astype(np.intp)


def _check_whole_days(
    periods: Periods,
    numbers: RowNumbers,
    stamps: Stamps,
    stops: NDArray[np.intp],
    data: Stamps,
    choices: Choices,
) -> None:
    """Refuse an end that is a bare date, if its midnight and its whole day cover other rows."""
    ends = stamps.values[1::2]
    at_midnight = np.flatnonzero(ends == ends.astype("datetime64[D]"))
    cells = periods.last.cells.iloc[numbers[at_midnight]].tolist()
    is_bare = cache(lambda cell: lacks_clock(str(cell)) or str(cell).isdecimal())
    bare = at_midnight[np.array([is_bare(cell) for cell in cells], dtype=bool)]
    if not len(bare):
        return
    last_moments = replace(stamps, values=ends[bare] + np.timedelta64(86_400 * 10**6 - 1, "us"))
    later = np.searchsorted(data.values, on_clock_of(last_moments, data, choices), "right")
    if (differs := later > stops[bare]).any():
        periods.refuse(
            numbers[bare[differs.argmax()]],
            "has no time of day at its end, so it may end as that day starts or as it ends. "
            "Write 00:00 or 23:59:59 after the date.",
        )


def _check_matched(tables: list[Periods], parts: TableParts, shares: list[AssignedRows]) -> None:
    """A log may reach further than the data, but it must be about the data."""
    for periods in tables:
        if lost := sorted(number for number in periods.within if not periods.matched[number]):
            others = f" So it is with {len(lost) - 1} more." if lost[1:] else ""
            with blaming(periods.origin):
                periods.refuse(
                    lost[0],
                    f"covers no row: {periods.within[lost[0]]}. Widen it to the row that shows "
                    f"the incident, or drop it.{others}",
                )
    if not any(periods.matched.any() for periods in tables):
        part, share = next(
            (part, share)
            for part, share in zip(parts.each, shares, strict=True)
            if len(share.table) and (share.rows is None or len(share.rows))
        )
        assert part.stamps is not None
        with blaming(tables[0].origin):
            tables[0].refuse(
                0 if share.rows is None else share.rows[0],
                f"covers no row, and nor does any other event: {part.name!r} runs from "
                f"{part.stamps.spell(0)} to {part.stamps.spell(-1)}. Events are times if the data "
                "has times. For data without an incident, pass events=[].",
            )
