"""Read a log of incidents or exclusions: a list, a frame or a file of periods."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from msgspec.structs import replace

from pytest_tadeval.datasets.arrays import is_frame
from pytest_tadeval.datasets.dates import is_time
from pytest_tadeval.datasets.incidents import Log
from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.datasets.tables import headings, listed
from pytest_tadeval.datasets.tables.clock import compact_dates, read_times
from pytest_tadeval.datasets.tables.column import TELLING_CELLS, Column, as_name
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.parts import Parts, Share
from pytest_tadeval.datasets.tables.sources import is_path, open_table
from pytest_tadeval.datasets.tables.table import Table
from pytest_tadeval.errors import DatasetError, InputError


@dataclass(frozen=True, eq=False)
class Periods:
    """The periods of one table."""

    first: Column
    last: Column
    latest_ends: Stamps | None
    """If the ends are written as dates, these with each bare date at the end of its day."""
    log: Log

    @classmethod
    def of(cls, share: Share, argument: str, parts: Parts) -> Periods:
        table, options = share.table, parts.options
        if not len(table):
            none, times = Column("", pd.Series([])), Stamps(np.empty((0, 2)))
            names = dict.fromkeys(["start", "end", *(column.heading for column in table.columns)])
            return cls(none, none, None, Log(times, pd.DataFrame(columns=[*names]), None, []))
        named = argument == "events" and options.event_id is not None
        ids = table.named([options.event_id], "event_id") if named else []
        others = [column for column in share.others if column not in ids]
        ends = _find_ends(others)
        rest = [c for c in others if c not in ends and not headings.is_unnamed(c.heading)]
        if argument == "events":
            _check_unlabelled([column for column in rest if column.plain in headings.LABELS])
        if not share.keys and not isinstance(getattr(options, argument), Mapping):
            _check_common(rest, argument, [part.name for part in parts.each])
        written = _read_ends(*ends)
        if (data := parts.each[0].stamps) and data.are_dates:
            written = compact_dates(written)
        times = written.placed_in(options.timezone, in_order=False)
        starts, stops = slice(len(table)), slice(len(table), None)
        frame = {"start": times.take(starts).index(), "end": times.take(stops).index()}
        names = {column.heading: column.written.cells.array for column in (*ids, *share.keys)}
        details = {c.heading: c.cells.array for c in rest if c.heading not in frame}
        log = Log(
            replace(times, values=times.values.reshape(2, -1).T),
            pd.DataFrame({**frame, **names, **details}),
            ids[0].written.each(as_name, "").tolist() if ids else None,
            list(details),
        )
        periods = cls(ends[0], ends[1], _latest(written.take(stops), ends[-1]), log)
        if (backwards := written.values[stops] < written.values[starts]).any():
            periods.refuse(int(backwards.argmax()), "ends before it starts.")
        return periods

    def refuse(self, number: int, why: str) -> NoReturn:
        start, end = (f"{column.cells.iloc[number]!s:.60}" for column in (self.first, self.last))
        period = start if start == end else f"{start} to {end}"
        raise DatasetError(f"In {self.first.where(number)}, {period} {why}")


def period_table(given: Any, options: Options, argument: str) -> Table:
    """Make a table of what events= or exclude= gives."""
    if isinstance(given, pd.Series) and given.dtype.kind == "O":
        given = given.tolist()
    if isinstance(given, list) and given and all(isinstance(item, dict) for item in given):
        given = pd.DataFrame(given)
    if is_frame(given) and hasattr(type(given), "lazy"):
        import polars

        # In pandas, a plain date would become its midnight. As an end, it may mean the whole day.
        given = given.lazy().cast({polars.Date: polars.String})
    if is_path(given) or is_frame(given):
        table = open_table(given, options, argument)
        if not len(table) and any(re.search(r"\d\d", str(c.heading)) for c in table.columns):
            raise DatasetError(
                f"{table.origin}: Its only row holds values, and no headings. A file of periods "
                "is a table with a header such as start,end."
            )
        return table
    refusal = InputError(
        f"{argument}= takes a frame, a file, or a list such as [(start, end)] for periods and "
        "[first, second] for instants. One label for each row goes in label=."
    )
    ends_alone = isinstance(given, tuple) and len(given) == 2 and not _is_pair(given[0])
    if ends_alone or not isinstance(given, Iterable):
        raise refusal
    pairs = [tuple(item) if _is_pair(item) else (item, item) for item in given]
    unclear = bool | np.bool_ | range | slice | pd.Interval
    if any(len(pair) != 2 or isinstance(pair[0], unclear) for pair in pairs):
        raise refusal
    return open_table(pd.DataFrame(pairs, columns=["start", "end"]), options, argument)


def _is_pair(item: object) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | range)


def _check_common(rest: list[Column], argument: str, names: list[str]) -> None:
    """Refuse to give every period to every series if a column may say where each happened."""
    if len(names) > 1 and (further := [column for column in rest if not column.holds_times]):
        raise DatasetError(
            f"None of its further columns ({listed(further)}) names the series, which are "
            f"{listed(list(map(repr, names)))}. Write these names in a column called 'dataset', or "
            f"give each series its own log, as in {argument}={{{names[0]!r}: log}}. If every "
            "period is about every series, you can also pass only the start and end columns."
        )


def _find_ends(columns: list[Column]) -> list[Column]:
    """Return the columns of the starts and the ends, which are the same for instants.

    Instants that have their time of day in a column of its own get that as a third.
    """
    usable = [
        c for c in columns if not (headings.is_unnamed(c.heading) or c.holds_words or c.is_empty)
    ]
    dated = [column for column in usable if column.holds_times]
    possible = dated or [column for column in usable if column.plain != "id"]
    # Two columns may be called 'outage_start' and 'outage_end'. Among more, that could be a repair.
    shared = {*possible[0].words} & {*possible[1].words} if len(possible) == 2 else set()
    starts = [c for c in possible if headings.is_bound(c.heading, headings.STARTS, shared)]
    ends = [c for c in columns if headings.is_bound(c.heading, headings.ENDS, shared)]
    ends = [column for column in ends if column in possible] or ends
    instants = [column for column in possible if column.plain in headings.POSITIONS]
    # A column 'date' is the start only if no third column of dates could be.
    if len(starts or instants) == len(ends) == 1 and (starts or len(dated) < 3):
        return (starts or instants) + ends
    # If one of two headings is known, as in 'start' and 'ticket_closed', the other may be no end.
    bounds = [c for c in possible if {*c.words} & (headings.STARTS | headings.ENDS)]
    is_pair = len(dated) == 2 or [column.plain for column in possible] == ["0", "1"]
    unread = [column for column in columns if column not in dated and _may_hold_ends(column)]
    if is_pair and not instants and not bounds and not unread:
        return possible
    # What is left is a single column of instants, if nothing says that they have ends.
    instant = dated or [c for c in possible if c in instants + bounds] or possible
    rest = [column for column in columns if column not in instant]
    _check_unlabelled(rest)
    has_end = ends or unread or any({*column.words} & headings.ENDS for column in bounds)
    # Beside a start, a number in a unit of time is likely a length too, as in 'outage (h)'.
    has_length = any(
        {*column.words} & headings.DURATIONS
        or (starts and column.is_numeric and headings.time_unit(column.heading))
        for column in rest
    )
    is_date_and_time = [column.plain for column in dated] == ["date", "time"]
    if has_end or has_length or len(instant) != (2 if is_date_and_time else 1):
        raise DatasetError(
            f"It is not clear where its periods start and end: it has {listed(columns)}. Call "
            "one column 'start' and one 'end', with cells such as 2024-01-31 08:30 or 2024-01-31 "
            "08:30+01:00, or keep a single column of instants and call it 'time'."
        )
    return [instant[0], *instant]


def _may_hold_ends(column: Column) -> bool:
    """Tell whether it has times below a word such as 'ongoing'.

    Under 'closed' or 'resolved', numbers may be ends too, and empty cells may be open tickets.
    """
    is_closing = headings.is_bound(column.heading, {"closed", "resolved"}) and not column.is_binary
    if is_closing and (column.is_empty or np.isfinite(column.numbers).any()):
        return True
    return any(is_time(str(cell)) for cell in column.distinct[1][:TELLING_CELLS])


def _read_ends(first: Column, last: Column, time_of_day: Column | None = None) -> Stamps:
    """Return all the starts, followed by all the ends."""
    if time_of_day is not None:
        return read_times([first, time_of_day]).take(np.tile(np.arange(len(first)), 2))
    if first.cells.equals(last.cells):
        _check_unlabelled([first])
    if last.cells.hasnans and not first.cells.hasnans:
        row = int(last.cells.isna().to_numpy().argmax())
        last.refuse(row, "ends no period. Repeat the start for an instant, or give a late end.")
    # They are read as one column, so that a date in either shows whether days come first in both.
    heading = first.heading if first is last else f"{first.heading} or {last.heading}"
    cells = pd.concat([first.cells, last.cells], ignore_index=True)
    return Column(heading, cells, first.options, lambda row: first.where(row % len(first))).stamps


def _latest(ends: Stamps, column: Column) -> Stamps | None:
    dtype = column.cells.dtype  # Arrow has types for a date without a time of day.
    is_instant = dtype.kind == "M" and not dtype.name.startswith(("date32", "date64"))
    if not ends.are_dates or is_instant:
        return None
    has_clock = column.cells.astype(str).str.contains(r":|\d[T ]0+Z?\b").to_numpy(dtype=bool)
    is_bare = ~has_clock & (ends.values == ends.values.astype("datetime64[D]"))
    return replace(ends, values=ends.values + is_bare * np.timedelta64(86_400_000_000 - 1, "us"))


def _check_unlabelled(columns: list[Column]) -> None:
    """Refuse a table of labels that was given as a log, which would mark its normal rows too."""
    for column in columns:
        alone = len(columns) == 1 and (len(column) > 2 or column.cells.dtype.kind == "b")
        may_be_label = alone or headings.has_label_word(column.heading)
        if may_be_label and column.is_binary and not all(column.numbers == 1):
            raise DatasetError(
                f"Column {column} is 0 or 1, so not every row seems to be an incident. Keep only "
                "the rows that are. One label for each row goes in label=."
            )
