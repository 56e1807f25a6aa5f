"""Labels from a column, an array or a second table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.arrays import is_frame
from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.datasets.tables import headings, listed
from pytest_tadeval.datasets.tables.clock import compact_dates, find_times, read_times
from pytest_tadeval.datasets.tables.column import Column, as_label
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.parts import Part, Parts, Share
from pytest_tadeval.datasets.tables.roles import find_label
from pytest_tadeval.datasets.tables.sources import is_path, open_table
from pytest_tadeval.datasets.tables.table import Table, blaming
from pytest_tadeval.errors import DatasetError, InputError
from pytest_tadeval.registry import near_matches

Flags = NDArray[np.bool_]


def read_labels(parts: Parts) -> list[Flags]:
    """Return each dataset's labels, from its own column or from what label= gives."""
    options, seen = parts.options, list[Column]()

    @cache
    def flags(column: Column) -> Flags:
        seen.append(column)
        return _as_labels(column, options.anomalous)

    shares, times = cache(lambda: parts.shares("label", _label_table)), cache(read_times)
    labels = []
    for number, part in enumerate(parts.each):
        if part.roles.label is not None:
            with blaming(part.table.origin):
                labels.append(part.own(flags(part.roles.label)))
            continue
        share = shares()[number]
        with blaming(share.table.origin or "label="):
            if not len(share.table) or (share.rows is not None and not len(share.rows)):
                raise DatasetError(f"It has no labels for {part.name!r}.")
            column = _label_column(share, part, options)
            clock = times_beside(share, part) if part.stamps else []
            stamps = times(tuple(clock)) if clock else None
            labels.append(_joined(flags(column), stamps, share, part, options))
    if options.anomalous:
        _check_anomalous(options.anomalous, seen)
    return labels


def times_beside(share: Share, part: Part) -> list[Column]:
    """Find the times of a second table: under the data's own heading, or by the usual rules."""
    same = [share.table.find(column.heading) for column in part.roles.times]
    if same and None not in same:
        return [column for column in same if column is not None]
    columns = [column for column in share.others if column in share.table.columns]
    return find_times(columns) or find_times(share.table.levels)


def on_clock_of(stamps: Stamps, data: Stamps, options: Options) -> NDArray[Any]:
    """Return the times of a second table so that they compare with the data's."""
    stamps = compact_dates(stamps) if data.are_dates else stamps
    return stamps.placed_in(options.timezone).comparable_to(data)


def as_mask(column: Column, why: str) -> Flags:
    if (wrong := (column.flags != 0) & (column.flags != 1)).any():
        column.refuse(int(wrong.argmax()), why)
    return column.flags.astype(bool)


def _as_labels(column: Column, anomalous: list[object] | None) -> Flags:
    if anomalous is not None:
        wanted = {as_label(value) for value in anomalous}
        return column.each(lambda cell: as_label(cell) in wanted, False)
    try:
        return as_mask(column, "is no label.")
    except DatasetError as error:
        raise DatasetError(
            f"{error} Labels are 1 or true for an anomaly and 0 or false otherwise, and this "
            f"column holds {_contents([column])}. Say which values mark an anomaly with "
            "anomalous=, or delete any row of units, totals or notes."
        ) from None


def _contents(columns: Sequence[Column]) -> str:
    cells = dict.fromkeys(f"{cell!r:.40}" for column in columns for cell in column.distinct[1][:20])
    return listed([*cells, *["blanks"][: any(column.cells.hasnans for column in columns)]])


def _check_anomalous(anomalous: list[object], columns: Sequence[Column]) -> None:
    """Refuse a misspelt value, which would leave its anomalies labelled as normal."""
    wanted = {as_label(value): value for value in anomalous}
    present = {as_label(cell) for column in columns for cell in column.distinct[1]}
    varied = len(present) + any(column.cells.hasnans for column in columns) > 1
    for key, value in wanted.items():
        # A column of one value may be normal throughout, and a number cannot be misspelt.
        is_near = near_matches(str(key), map(str, present - {"normal"}))
        is_misspelt = isinstance(key, str) and (varied or is_near)
        if key not in present and (is_misspelt or (varied and present.isdisjoint(wanted))):
            raise DatasetError(
                f"anomalous={value!r:.60} is in no row of {columns[0]}, which holds "
                f"{_contents(columns)}. Correct it or leave it out. For data without an anomaly, "
                "pass events=[]."
            )


def _label_table(given: object, options: Options, argument: str) -> Table:
    if not is_path(given) and not is_frame(given):
        values = np.asarray(given, dtype=None if hasattr(given, "dtype") else object)
        if not isinstance(given, Iterable) or values.shape[1:] not in ((), (1,)) or not values.ndim:
            raise InputError(
                "label= takes a column's name, or a Series, an array or a file with one label for "
                f"each row, not {given!r:.80}. Periods go in events=."
            )
        table = open_table(pd.Series(values.ravel(), name="label"), options, argument)
        return replace(table, index=None)
    return open_table(given, options, argument)


def _label_column(share: Share, part: Part, options: Options) -> Column:
    columns = [column for column in share.others if column in share.table.columns]
    if len(columns) == 1:
        return columns[0]
    if any(column.holds_times and column.plain in headings.ENDS for column in columns):
        raise DatasetError("It holds periods, and not a label for each row. Pass it as events=.")
    times = times_beside(share, part)
    rest = [c for c in columns if c not in times and not headings.is_unnamed(c.heading)]
    if options.anomalous is None:
        rest = [c for c in rest if not (c.holds_words or c.is_empty)] or rest
    if len(rest) == 1:
        return rest[0]
    try:
        return find_label(rest, options.anomalous)
    except DatasetError:
        raise DatasetError(
            f"It is not clear which of {listed(rest)} is the label. Call that one alone 'label', "
            "or pass it alone, as in label=pandas.read_csv(path)[heading]. Periods go in events=."
        ) from None


def _joined(
    flags: Flags, stamps: Stamps | None, share: Share, part: Part, options: Options
) -> Flags:
    rows = share.rows
    if rows is None and part.rows is not None and len(flags) == len(part.table):
        rows = part.rows  # One label for each row of a long table.
    if rows is not None:
        flags, stamps = flags[rows], stamps and stamps.take(rows)
    if stamps and part.stamps:
        return _joined_on_time(flags, on_clock_of(stamps, part.stamps, options), part.stamps, part)
    if len(flags) != len(part):
        raise DatasetError(
            f"It has {len(flags)} labels for the {len(part)} rows of {part.name!r}, and no times "
            "to join them on. Give one for each row (empty lines of a file are skipped), or give "
            "the anomalies alone as events=."
        )
    ours, theirs = part.table.index, share.table.index
    if share.rows is None and ours is not None and theirs is not None:  # noqa: SIM102
        if not ours.equals(theirs) and ours.isin(theirs).all():
            raise DatasetError(
                "Its index has the frame's rows in another order. Pass .loc[frame.index] to match "
                "them by index, or .to_numpy() to match them by position."
            )
    return flags


def _joined_on_time(flags: Flags, times: NDArray[np.generic], data: Stamps, part: Part) -> Flags:
    if np.array_equal(times, data.values):
        return flags
    order = np.argsort(times, kind="stable")
    times, flags = times[order], flags[order]
    if (torn := (times[1:] == times[:-1]) & (flags[1:] != flags[:-1])).any():
        raise DatasetError(
            f"It labels {replace(data, values=times).spell(int(torn.argmax()))} both as normal and "
            "as anomalous. Give it the very rows of the data, or a column of the datasets' names."
        )
    places = np.searchsorted(times, data.values).clip(max=len(times) - 1)
    if (missed := times[places] != data.values).any():
        raise DatasetError(
            f"It has no label for {missed.sum()} of the {len(part)} rows of {part.name!r}, the "
            f"first at {data.spell(int(missed.argmax()))}. Label every row, or give the anomalies "
            "alone as events=."
        )
    joined: Flags = flags[places]
    return joined
