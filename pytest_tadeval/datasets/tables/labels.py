"""Labels from a column, an array or a second table."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pytest_tadeval.datasets.arrays import check_same_order
from pytest_tadeval.datasets.tables import headings, listed
from pytest_tadeval.datasets.tables.clock import find_times, on_clock_of, read_times
from pytest_tadeval.datasets.tables.column import Column, as_label
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.parts import Part, Parts, Share
from pytest_tadeval.datasets.tables.roles import label_columns
from pytest_tadeval.datasets.tables.table import blaming
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.metrics.inputs import Bools
from pytest_tadeval.registry import near_matches


def read_labels(parts: Parts) -> list[Bools]:
    """Return each dataset's labels, from its own column or from what label= gives."""
    options, labels, flags = parts.options, [], dict[Column, Bools]()
    are_own = all(part.roles.label for part in parts.each)
    shares = parts.each if are_own else parts.rows_of("label")
    for part, share in zip(parts.each, shares, strict=True):
        with blaming(share.table.origin):
            column = part.roles.label or _label_column(share, part, options)
            if column not in flags:
                flags[column] = _as_labels(column, options.anomalous)
            labels.append(
                flags[column][part.rows]
                if are_own
                else _joined(flags[column], share, part, options)
            )
    if options.anomalous:
        _check_anomalous(options.anomalous, list(flags))
    return labels


def times_beside(share: Share, part: Part) -> list[Column]:
    """Find the times of a second table: under the data's own heading, or by the usual rules."""
    return share.table.alike(part.roles.times) or find_times(share.table, share.keys)


def _as_labels(column: Column, anomalous: list[object] | None) -> Bools:
    if anomalous is not None:
        wanted = {as_label(value) for value in anomalous}
        return column.each(lambda cell: as_label(cell) in wanted, False)
    return column.flags(
        "is no label. Labels are 1 or true for an anomaly and 0 or false otherwise. Say which "
        "values mark an anomaly with anomalous=, or delete any row of units, totals or notes."
    )


def _check_anomalous(anomalous: list[object], columns: Sequence[Column]) -> None:
    """Refuse a misspelt value, which would leave its anomalies labelled as normal."""
    wanted = {as_label(value): value for value in anomalous}
    present = {as_label(c): f"{c!r:.40}" for column in columns for c in column.distinct[1]}
    varied = len(present) + any(column.cells.hasnans for column in columns) > 1
    for key, value in wanted.items():
        # A column of one value may be normal throughout, and a number cannot be misspelt.
        is_near = near_matches(str(key), map(str, present.keys() - {"normal"}))
        is_misspelt = isinstance(key, str) and (varied or is_near)
        if key not in present and (is_misspelt or (varied and not present.keys() & wanted)):
            raise DatasetError(
                f"anomalous={value!r:.60} is in no row of {columns[0]}, which holds "
                f"{listed(list(present.values()))}. Correct it or leave it out. For data without "
                "an anomaly, pass events=[]."
            )


def _label_column(share: Share, part: Part, options: Options) -> Column:
    columns = [column for column in share.table.columns if column not in share.keys]
    if any(column.holds_times and column.plain in headings.ENDS for column in columns):
        raise DatasetError("It holds periods, and not a label for each row. Pass it as events=.")
    times = times_beside(share, part) if len(columns) > 1 else []
    rest = [c for c in columns if c not in times and not headings.is_unnamed(c.heading)] or columns
    if options.anomalous is None:
        rest = [c for c in rest if not (c.holds_words or c.is_empty)] or rest
    found = rest if len(rest) == 1 else label_columns(rest, options.anomalous)
    if len(found) != 1:
        raise DatasetError(
            f"It is not clear which of {listed(rest)} is the label. Call that one alone 'label', "
            "or pass it alone, as in label=pandas.read_csv(path)[heading]. Periods go in events=."
        )
    return found[0]


def _joined(flags: Bools, share: Share, part: Part, options: Options) -> Bools:
    """Match the labels of a second table to the data's rows, by time or else by position."""
    # Without names, there may be one label for each row of a long table.
    rows = part.rows if not share.keys and len(flags) == len(part.table) else share.rows
    flags = flags[rows]
    if part.stamps and (clock := times_beside(share, part)):
        times = on_clock_of(read_times(clock).take(rows), part.stamps, options)
        if np.array_equal(times, part.stamps.values):
            return flags
        # A time that occurs several times must have one label.
        joined = pd.Series(flags).groupby(times).mean().reindex(part.stamps.values)
        if (unclear := ~joined.isin([0, 1])).any():
            raise DatasetError(
                f"It has no label, or two that differ, for {unclear.sum()} of the {len(part)} rows "
                f"of {part.name!r}, the first at {part.stamps.spell(int(unclear.argmax()))}. Label "
                "every row once, name the series in a column 'dataset', or give the anomalies "
                "alone as events=."
            )
        return joined.to_numpy(dtype=bool)
    if len(flags) != len(part):
        raise DatasetError(
            f"It has {len(flags)} labels for the {len(part)} rows of {part.name!r}, and no times "
            "to join them on. Give one for each row (empty lines of a file are skipped), or give "
            "the anomalies alone as events=."
        )
    if not share.keys:
        check_same_order("Its", part.table, share.table)
    return flags
