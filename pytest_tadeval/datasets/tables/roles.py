"""Decide which columns of a table are the label, the time and the mask, or refuse to guess."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence, Sized
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from pytest_tadeval.datasets.arrays import check_same_order
from pytest_tadeval.datasets.tables import headings, listed
from pytest_tadeval.datasets.tables.clock import find_times, rises
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.sources import as_path, is_table
from pytest_tadeval.datasets.tables.table import Table
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.metrics.inputs import Bools


@dataclass(frozen=True)
class Roles:
    label: Column | None = None
    excluded: Bools | None = None
    """The rows that exclude= marks, unless it gives periods."""
    times: list[Column] = field(default_factory=list)
    features: list[Column] | None = None
    """Those that the user named, or all those of a stream."""
    taken: dict[Column, str] = field(default_factory=dict)
    """Each column that has a part, and what that is."""

    @classmethod
    def of(cls, table: Table, options: Options, by: list[Column]) -> Roles:
        label = _column_or_other(table, options.label, "label")
        mask = _column_or_other(table, options.exclude, "exclude")
        times = table.named([] if options.timestamp is None else [options.timestamp], "timestamp")
        features = table.named(options.features or [], "features")
        ignored = table.named(options.ignore, "ignore")
        # A detector may be shown the time, the series' name or the mask, but never the label.
        for together in (label + features + ignored, label + times + by + ignored, label + mask):
            if twice := [column for column, count in Counter(together).items() if count > 1]:
                raise DatasetError(
                    f"Column {twice[0]} is named twice in label, timestamp, features, ignore, "
                    "exclude and by."
                )
        named = {*label, *mask, *times, *by, *features, *ignored}
        free = [column for column in table.columns if column not in named]
        if options.label is None and options.events is None and not options.unlabelled:
            label = [table.targets or _find_label(free, options.anomalous)]
        by_default = None if table.targets is None else free
        if table.targets is None:
            times = times or find_times(table, {*named, *label}) or _clock_among(features)
        else:  # Every key of a stream is a feature, whatever it is called.
            times = times or _clock_among(features + free)
        parts = {
            "a feature": features,
            "the time": times,
            "the series": by,
            "in ignore=": ignored,
            "the exclusions": mask,
            "the label": label,
        }
        return cls(
            label[0] if label else None,
            _mask(mask[0] if mask else options.exclude, table),
            times,
            by_default if options.features is None else features,
            {column: part for part, columns in parts.items() for column in columns},
        )


def label_columns(columns: Sequence[Column], anomalous: list[object] | None) -> list[Column]:
    """Return the columns that look like labels."""
    names = headings.LABELS | headings.LABELS_IF_BINARY
    found = [
        column
        for column in columns
        if column.plain in headings.LABELS
        or (headings.has_label_word(column.heading) and column.is_binary)
        # With anomalous=, a column called 'class' may hold anything but measurements.
        or (anomalous and column.plain in names and len(column.distinct[1]) <= len(column) / 2)
    ]
    # What 1 means in a column such as 'normal' or 'changepoint' is for the user to say.
    return [] if len(found) == 1 and found[0].plain not in names else found


def _find_label(columns: Sequence[Column], anomalous: list[object] | None) -> Column:
    if len(found := label_columns(columns, anomalous)) > 1:
        raise DatasetError(
            f"The columns {listed(found)} each look like labels. Choose one, as in "
            f"label={found[0]}."
        )
    if not found:
        raise DatasetError(
            f"There is no label column among {listed(columns)}. Name it with label=, and pass "
            "anomalous= too if 1 does not mark its anomalies. Labels from elsewhere go in label= "
            "or, as periods, in events=. Pass events=[] if the data is known to be normal, and "
            "unlabelled=True if nobody has labelled it."
        )
    return found[0]


def _column_or_other(table: Table, given: object, argument: str) -> list[Column]:
    """Return the column that an argument names, or none if it gives a file or the values."""
    is_file = isinstance(given, str) and (is_table(Path(given)) or as_path(given).is_file())
    is_heading = isinstance(given, str | int) and not is_file
    if is_heading or (isinstance(given, str | tuple) and table.find(given)):
        return table.named([given], argument)
    return []


def _mask(given: object, table: Table) -> Bools | None:
    """Tell a 0 or 1 for each row of the table, in the table's order, from a list of periods."""
    if isinstance(given, Column):
        return given.flags("is neither 1 for an excluded row nor 0.")
    check_same_order("exclude's", table, given if isinstance(given, pd.Series) else None)
    cells = np.asarray(given if isinstance(given, Sized) else (), dtype=object)
    index = given.index if isinstance(given, pd.Series) else None
    is_astray = index is not None and table.index is not None and not index.equals(table.index)
    if cells.shape != (len(table),) or is_astray:
        return None
    kind = pd.api.types.infer_dtype(cells, skipna=False)
    is_mask = kind == "boolean" or (
        kind in ("integer", "floating") and len(cells) > 2 and set(cells) <= {0, 1}
    )
    return cells.astype(bool) if is_mask else None


def _clock_among(features: list[Column]) -> list[Column]:
    """Return the one feature of dates, which is the clock too if it runs forward."""
    dated = [column for column in features if column.holds_times and not column.cells.hasnans]
    if len(dated) != 1:
        return []
    return dated if dated[0].plain in headings.TIMES or rises(dated[0].stamps.values) else []
