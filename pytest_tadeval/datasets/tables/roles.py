"""Decide which columns of a table are the label, the time and the mask, or refuse to guess."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_tadeval.datasets.tables import headings, listed
from pytest_tadeval.datasets.tables.clock import find_times, rises
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.sources import as_path, is_table
from pytest_tadeval.datasets.tables.table import Table
from pytest_tadeval.errors import DatasetError

ANY_LABEL_WORD = (
    headings.LABELS
    | headings.LABELS_IF_BINARY
    | headings.LABEL_WORDS
    | headings.LABEL_WORDS_IF_BINARY
)


@dataclass(frozen=True)
class Roles:
    label: Column | None
    times: list[Column]
    mask: Column | None
    """The column that exclude= names."""
    by: list[Column]
    features: list[Column] | None
    """Those that the user named."""
    ignored: list[Column]
    free: list[Column]
    """The columns that have none of these parts."""

    @classmethod
    def of(cls, table: Table, options: Options) -> Roles:
        if not len(table):
            raise DatasetError("The table has no rows of data.")
        label = _column_or_other(table, options.label, "label")
        mask = _column_or_other(table, options.exclude, "exclude")
        stamp = [] if options.timestamp is None else [options.timestamp]
        times, by = table.named(stamp, "timestamp"), table.named(options.by, "by")
        features = table.named(options.features or [], "features")
        ignored = table.named(options.ignore, "ignore")
        # A detector may be shown the time, the series' name or the mask, but never the label.
        for together in (label + features + ignored, label + times + by + ignored, label + mask):
            if twice := [column for column, count in Counter(together).items() if count > 1]:
                raise DatasetError(
                    f"Column {twice[0]} is named twice in label, timestamp, features, ignore, "
                    "exclude and by."
                )
        taken = {*label, *mask, *times, *by, *features, *ignored}

        def free(among: list[Column]) -> list[Column]:
            return [column for column in among if column not in taken]

        is_stream = table.targets is not None
        if options.label is None and options.events is None and not options.unlabelled:
            label = [table.targets or find_label(free(table.columns), options.anomalous)]
            taken.update(label)
        if not times and not is_stream:
            times = find_times(free(table.columns)) or find_times(free(table.levels))
            taken.update(times)
        times = times or _clock_among(features + (free(table.columns) if is_stream else []))
        return cls(
            label[0] if label else None,
            times,
            mask[0] if mask else None,
            by,
            None if options.features is None else features,
            ignored,
            free(table.columns),
        )


def find_label(columns: Sequence[Column], anomalous: list[object] | None) -> Column:
    names = headings.LABELS | headings.LABELS_IF_BINARY
    candidates = [
        column
        for column in columns
        if column.plain in headings.LABELS
        or is_label_like(column)
        # With anomalous=, a column called 'class' may hold anything but measurements.
        or (anomalous and column.plain in names and len(column.distinct[1]) <= len(column) / 2)
    ]
    if len(candidates) > 1:
        raise DatasetError(
            f"The columns {listed(candidates)} each look like labels. Choose one, as in "
            f"label={candidates[0]}."
        )
    # What 1 means in a column such as 'normal' or 'changepoint' is for the user to say.
    if not candidates or candidates[0].plain not in names:
        raise DatasetError(
            f"There is no label column among {listed(columns)}. Name it with label=, and pass "
            "anomalous= too if 1 does not mark its anomalies. Labels from elsewhere go in label= "
            "or, as periods, in events=. Pass events=[] if the data is known to be normal, and "
            "unlabelled=True if nobody has labelled it."
        )
    return candidates[0]


def is_label_like(column: Column) -> bool:
    return has_label_word(column) and column.is_binary


def has_label_word(column: Column) -> bool:
    return not ANY_LABEL_WORD.isdisjoint([column.plain, *column.words])


def _column_or_other(table: Table, given: object, argument: str) -> list[Column]:
    """Return the column that an argument names, or none if it gives a file or the values."""
    if not isinstance(given, str | int | tuple):
        return []
    if (column := table.find(given)) is not None:
        return [column]
    is_file = isinstance(given, str) and (is_table(Path(given)) or as_path(given).is_file())
    return [] if is_file or isinstance(given, tuple) else table.named([given], argument)


def _clock_among(features: list[Column]) -> list[Column]:
    """Return the one feature of dates, which is the clock too if it runs forward."""
    dated = [column for column in features if column.holds_times and not column.cells.hasnans]
    if len(dated) != 1:
        return []
    return dated if dated[0].plain in headings.TIMES or rises(dated[0].stamps.values) else []
