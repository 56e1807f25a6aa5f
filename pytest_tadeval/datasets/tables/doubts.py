"""Ask about the columns that may be no features: labels in disguise, clocks and row numbers."""

import math
from collections.abc import Sequence

import numpy as np

from pytest_tadeval.datasets.stamps import unix_tick
from pytest_tadeval.datasets.tables import headings
from pytest_tadeval.datasets.tables.clock import rises
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.metrics.inputs import Bools, Floats

TELLING_ROWS = 8
"""In fewer rows, a feature may well count up or follow the labels by chance."""


def ask_about(columns: Sequence[Column], labels: Bools) -> None:
    """Raise one error that names every doubtful column, if there is any."""
    doubts = {
        column: doubt
        for column in columns
        if (doubt := _by_name(column) or _by_values(column, labels, alone=len(columns) == 1))
    }
    if doubts:
        reasons = "".join(f"Column {column} {doubt} " for column, doubt in doubts.items())
        raise DatasetError(
            f"{reasons}Leave out what is no feature, as in "
            f"ignore={[column.heading for column in doubts]}, or list the features with "
            "features=[...]."
        )


def _by_name(column: Column) -> str:
    words = set(column.words)
    is_label = column.plain in headings.LABELS or words & headings.LABEL_WORDS
    if is_label or (headings.has_label_word(column.heading) and column.is_binary):
        return "is named like a label."
    if words & headings.MASK_WORDS_IF_BINARY and column.is_binary:
        return f"is 0 or 1 and named like a mask. If its 1s do not count, pass exclude={column}."
    has_time_word = words & headings.TIME_WORDS_IF_RISING or column.plain in headings.TIME_UNITS
    if column.options.timestamp is None and (
        column.plain in headings.CALENDAR or (has_time_word and rises(column.numbers))
    ):
        return f"is named like a time. If it is the time, pass timestamp={column}."
    is_number = headings.is_unnamed(column.heading) or column.plain in headings.ROW_NUMBERS
    return "has no name, or is named like a row number." if is_number else ""


def _by_values(column: Column, labels: Bools, *, alone: bool) -> str:
    """A column is `alone` if the table has no other feature."""
    # A column called 'value' is a feature whatever it holds.
    if len(column) < TELLING_ROWS or column.plain in {"value", "values", "data"}:
        return ""
    numbers = column.numbers
    first, second, last = numbers[[0, 1, -1]].tolist()
    like_dates = first < last and (
        unix_tick(numbers[[0, -1]]) or 1995_0101 < first < last < 2065_0101
    )
    if like_dates and column.options.timestamp is None and rises(numbers):
        return f"rises like a Unix time or a date. If it is the time, pass timestamp={column}."
    if abs(second - first) == 1 and (numbers[1:] == numbers[:-1] + (second - first)).all():
        return "counts up or down by one, like a row number."
    if not alone and not column.is_binary and _has_two_values(numbers):  # Such as 1 and 2.
        numbers = numbers - np.nan_to_num(numbers[labels.argmin()])
    elif not column.is_binary and not headings.has_label_word(column.heading):
        return ""
    follows = _follows(np.abs(numbers) > 0, labels)
    return "changes only with the labels, so it may give them away." if follows else ""


def _follows(is_set: Bools, labels: Bools) -> bool:
    """Tell whether a column is set only on labelled rows, or exactly on the others."""
    if labels.all() or not labels.any() or not is_set.any():
        return False
    rows = np.flatnonzero(is_set)
    # A rare switch may be on by chance for a few rows inside one long anomaly, as in NASA's SMAP.
    inside_one = labels[max(rows[0] - 1, 0) : rows[-1]].all()
    by_chance = inside_one and len(rows) < min(10, labels.sum() / 50)
    return bool(labels[rows].all() and not by_chance) or np.array_equal(is_set, ~labels)


def _has_two_values(numbers: Floats) -> bool:
    # The first rows rule out most columns at almost no cost.
    if len({number for number in numbers[:TELLING_ROWS].tolist() if not math.isnan(number)}) > 2:
        return False
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    return bool(low < high and not ((low < numbers) & (numbers < high)).any())
