"""Ask about the columns that may be no features: labels in disguise, clocks and row numbers."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.stamps import unix_tick
from pytest_tadeval.datasets.tables import headings
from pytest_tadeval.datasets.tables.clock import rises
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.roles import has_label_word, is_label_like
from pytest_tadeval.errors import DatasetError

TELLING_ROWS = 8
"""In fewer rows, a feature may well count up or follow the labels by chance."""


def ask_about(
    columns: Sequence[Column], labels: NDArray[np.bool_], *, clock_is_named: bool
) -> None:
    """Raise one error that names every doubtful column, if there is any."""
    doubts = {
        column: doubt
        for column in columns
        if (
            doubt := _named_like_no_feature(column)
            or (not clock_is_named and _like_a_clock(column))
            or _like_a_row_number(column)
            or _leak(column, labels, alone=len(columns) == 1)
        )
    }
    if doubts:
        reasons = "".join(f"Column {column} {doubt} " for column, doubt in doubts.items())
        raise DatasetError(
            f"{reasons}Leave out what is no feature, as in "
            f"ignore={[column.heading for column in doubts]}, or list the features with "
            "features=[...]."
        )


def _named_like_no_feature(column: Column) -> str:
    if column.plain in headings.LABELS or not headings.LABEL_WORDS.isdisjoint(column.words):
        return "is named like a label."
    if is_label_like(column):
        return "is 0 or 1 and named like a label."
    if not headings.MASK_WORDS_IF_BINARY.isdisjoint(column.words) and column.is_binary:
        return f"is 0 or 1 and named like a mask. If its 1s do not count, pass exclude={column}."
    if headings.is_unnamed(column.heading):
        return "has no name."
    return "is named like a row number." if column.plain in headings.ROW_NUMBERS else ""


def _like_a_clock(column: Column) -> str:
    if column.plain in headings.CALENDAR:
        return "is named like a part of the date."
    numbers = column.numbers
    if not headings.TIME_WORDS_IF_RISING.isdisjoint(column.words) and rises(numbers):
        return f"is named like a time. If it is the time, pass timestamp={column}."
    first, last = float(numbers[0]), float(numbers[-1])
    like_dates = first < last and (unix_tick(first, last) or 1995_0101 < first < last < 2065_0101)
    if like_dates and _values_can_tell(column) and rises(numbers):
        return f"rises like a Unix time or a date. If it is the time, pass timestamp={column}."
    return ""


def _like_a_row_number(column: Column) -> str:
    numbers = column.numbers
    step = float(numbers[1]) - float(numbers[0]) if _values_can_tell(column) else 0
    if abs(step) == 1 and (numbers[1:] == numbers[:-1] + step).all():
        return "counts up or down by one, like a row number."
    return ""


def _leak(column: Column, labels: NDArray[np.bool_], *, alone: bool) -> str:
    """Say how a column gives the labels away. It is `alone` if the table has no other feature."""
    if not _values_can_tell(column):
        return ""
    numbers = column.numbers
    if column.is_binary:
        is_set = numbers == 1
    elif not alone and _has_two_values(numbers):  # Such as 1 and 2, or -1 and 1.
        is_set = np.abs(numbers - np.nan_to_num(numbers[labels.argmin()])) > 0
    elif has_label_word(column):  # Such as 'fault_code'.
        is_set = np.abs(numbers) > 0
    else:
        return ""
    if labels.all() or not labels.any() or not is_set.any():
        return ""
    if np.array_equal(is_set, labels) or np.array_equal(is_set, ~labels):
        return "changes exactly where the labels are, so it may give them away."
    rows = np.flatnonzero(is_set)
    # A rare switch may be on by chance for a few rows inside one long anomaly, as in NASA's SMAP.
    inside_one = labels[max(rows[0] - 1, 0) : rows[-1]].all()
    if not labels[rows].all() or (inside_one and len(rows) < min(10, labels.sum() / 50)):
        return ""
    return "is set only on labelled rows, so it may give the labels away."


def _values_can_tell(column: Column) -> bool:
    """A column called 'value' is a feature whatever it holds."""
    return len(column) >= TELLING_ROWS and column.plain not in headings.VALUES


def _has_two_values(numbers: NDArray[np.float64]) -> bool:
    # The first rows rule out most columns at almost no cost.
    if len({number for number in numbers[:TELLING_ROWS].tolist() if not math.isnan(number)}) > 2:
        return False
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    return bool(low < high and not ((low < numbers) & (numbers < high)).any())
