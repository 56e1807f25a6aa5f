"""The user's own tables: which columns are the label, the time and the features.

What is in doubt is refused, never guessed. Importing this package imports pandas.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.tables.column import (
    CALENDAR,
    COUNTERS,
    LABEL_WORDS,
    LABEL_WORDS_IF_BINARY,
    LABELS,
    LABELS_IF_BINARY,
    ROW_NUMBERS,
    TIME_WORDS_IF_RISING,
    TIMES,
    VALUES,
    Column,
)
from pytest_tadeval.errors import DatasetError, InputError
from pytest_tadeval.registry import near_matches

TELLING_ROWS = 8
"""In fewer rows, a feature may well count up or equal the labels by chance."""
TIME_RANGES = [(8e8 * unit, 3e9 * unit) for unit in (1, 1e3, 1e6, 1e9)] + [(1995_0101, 2065_0101)]
"""About 1995 to 2065: as a Unix time in s, ms, µs or ns, and as a date like 20240131."""


@dataclass(frozen=True)
class Choices:
    """What the user said about the columns. None leaves it to their names and contents."""

    label: Hashable | None
    timestamp: Hashable | None
    features: Iterable[Hashable] | None
    ignore: Iterable[Hashable]
    ordered: bool
    day_first: bool | None


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    index: Column | None = None
    """A frame's index, which may give the times but never a feature."""

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Table:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                f"from_frame needs a pandas DataFrame, not {type(frame).__name__}. Convert it, or "
                "give arrays to Dataset(name, X, y)."
            )

        def where(row: int) -> str:
            return f"row {row} (counted from 0)"

        index = frame.index.to_flat_index()
        return cls(
            [Column(heading, cells, where) for heading, cells in frame.items()],
            Column(index.name or "index", pd.Series(index), where),
        )

    def arrays(self, choices: Choices) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
        """Return X, y and the timestamps."""
        self._check_shape()
        with_index = self.columns + ([self.index] if self.index else [])
        label = self._named(choices.label, "label", self.columns)
        times = self._named(choices.timestamp, "timestamp", with_index)
        features = self._all_named(choices.features, "features")
        ignored = self._all_named(choices.ignore, "ignore")
        taken = Counter(label + times + features + ignored)
        if twice := [column for column, count in taken.items() if count > 1]:
            raise DatasetError(
                f"Column {twice[0]} is named twice in label, timestamp, features and ignore."
            )

        def free() -> list[Column]:
            return [column for column in self.columns if column not in taken]

        label = label or [find_label(free())]
        taken.update(label)
        labels = label[0].labels()
        times = times or find_times(free())
        if not times and self.index:
            times = find_times([self.index])
        taken.update(times)
        timestamps = _timestamps(times, choices) if times else None
        if choices.features is None:
            features = find_features(free(), labels)
        if not features:
            raise DatasetError(
                f"None of the columns {listed(self.columns)} is left as a feature. Features "
                "are columns of numbers; features=[...] names them."
            )
        return np.array([column.values() for column in features]).T, labels, timestamps

    def _check_shape(self) -> None:
        if not self.columns or self.columns[0].cells.empty:
            raise DatasetError("The table has no rows of data.")
        counts = Counter(str(column.heading) for column in self.columns)
        if twice := [heading for heading, count in counts.items() if count > 1]:
            raise DatasetError(f"Several columns are called {twice[0]!r:.60}. Rename them.")

    def _named(self, heading: Hashable | None, option: str, among: list[Column]) -> list[Column]:
        return [] if heading is None else [named(among, heading, option)]

    def _all_named(self, given: Iterable[Hashable] | None, option: str) -> list[Column]:
        if given is None:
            return []
        several = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
        exact = {str(column.heading): column for column in self.columns}
        return [exact.get(str(one)) or named(self.columns, one, option) for one in several]


def _timestamps(columns: list[Column], choices: Choices) -> NDArray[Any]:
    times, *clock = (column.times(choices.day_first) for column in columns)
    if clock:
        if times.dtype.kind != "M" or clock[0].dtype.kind == "M":
            raise DatasetError(
                f"The columns {listed(columns)} are not a date and a time of day. Choose "
                "one with timestamp=."
            )
        times = times + np.round(clock[0] * 1e6).astype("timedelta64[us]")
    # Real series step back now and then. One that keeps doing so is reversed or unsorted.
    back = np.flatnonzero(times[1:] < times[:-1]) + 1
    if choices.ordered and len(back) > 1 and 2 * len(back) > (times[1:] > times[:-1]).sum():
        columns[-1].refuse(
            int(back[0]),
            f"goes back in time, as {len(back)} rows do. Rows run from top to bottom: sort them "
            "oldest first, or pass ordered=False. If the column is no time, name it in features=.",
        )
    return times


def listed(columns: Sequence[Column]) -> str:
    more = f" and {len(columns) - 12} more" if len(columns) > 12 else ""
    return ", ".join(map(str, columns[:12])) + more


def named(columns: Sequence[Column], heading: object, option: str) -> Column:
    """Return the column with this heading, in this letter case or else in any."""
    text = str(heading).strip()
    found = [column for column in columns if str(column.heading).strip() == text] or [
        column for column in columns if str(column.heading).strip().casefold() == text.casefold()
    ]
    if len(found) == 1:
        return found[0]
    hint = near_matches(text, (str(column.heading) for column in columns))
    raise DatasetError(
        f"{option}={heading!r:.60} names {len(found) or 'none'} of the columns "
        f"{listed(columns)}.{hint}"
    )


def find_label(columns: Sequence[Column]) -> Column:
    candidates = [c for c in columns if c.plain in LABELS or _is_label_like(c)]
    if len(candidates) > 1:
        raise DatasetError(
            f"The columns {listed(candidates)} each look like labels. Choose one, as in "
            f"label={candidates[0]}; the others are then left out."
        )
    # What 1 means in a column such as 'normal' or 'changepoint' is for the user to say.
    if not candidates or candidates[0].plain not in LABELS | LABELS_IF_BINARY:
        raise DatasetError(
            f"There is no label column among {listed(columns)}. The header must call it 'label', "
            "'anomaly' or 'is_anomaly', or label= must name the column that is 1 for an anomaly."
        )
    return candidates[0]


def find_times(columns: Sequence[Column]) -> list[Column]:
    """Return no column, one, or a date and its time of day."""
    candidates = [column for column in columns if _is_time(column)]
    pair = {column.plain: column for column in candidates if column.holds_times}
    if len(candidates) == 2 and pair.keys() == {"date", "time"}:
        return [pair["date"], pair["time"]]
    if len(candidates) > 1:
        raise DatasetError(
            f"The columns {listed(candidates)} each look like times. Choose one, as in "
            f"timestamp={candidates[0]}; the others are then left out, unless features= names them."
        )
    return candidates


def find_features(columns: Iterable[Column], labels: NDArray[np.bool_]) -> list[Column]:
    """Leave out what is surely no feature, and refuse what may be none."""
    features = []
    for column in columns:
        if _is_label_like(column) or _is_time(column) or column.holds_words:
            continue
        if column.plain in ROW_NUMBERS and _are_distinct_integers(column.numbers):
            continue
        if doubt := _doubt(column, labels):
            raise DatasetError(
                f"Column {column} {doubt}, so it may be no feature. Leave it out with "
                f"ignore=[{column}], or list the features with features=[...]."
            )
        features.append(column)
    return features


def _is_label_like(column: Column) -> bool:
    names = LABELS | LABEL_WORDS | LABEL_WORDS_IF_BINARY
    return not names.isdisjoint([column.plain, *column.words]) and column.is_binary


def _is_time(column: Column) -> bool:
    if column.plain in TIMES or column.holds_times:
        return True
    if not _may_be_time(column):
        return False
    # A 'cpu_time' or 'T' that rose by chance, or by a few steps, is only in doubt.
    numbers = column.numbers
    steady = (numbers[1:] > numbers[:-1]).mean() > 0.9
    telling = len(numbers) >= TELLING_ROWS or column.words[0] in TIME_WORDS_IF_RISING
    return bool(steady) and telling


def _may_be_time(column: Column) -> bool:
    return not TIME_WORDS_IF_RISING.isdisjoint(column.words) and _rises(column.numbers)


def _doubt(column: Column, labels: NDArray[np.bool_]) -> str:
    if column.plain in LABELS or not LABEL_WORDS.isdisjoint(column.words):
        return "is named like a label"
    if column.plain in ROW_NUMBERS:
        return "is named like a row number" if column.plain else "has no name"
    if column.plain in CALENDAR:
        return "is named like a part of the date"
    if _may_be_time(column):
        return "is named like a time and does not fall"
    numbers = column.values()
    enough = 2 if column.plain in COUNTERS else TELLING_ROWS
    if len(numbers) < enough or column.plain in VALUES:
        return ""
    step = float(numbers[1]) - float(numbers[0])
    if abs(step) == 1 and (numbers[1:] == numbers[:-1] + step).all():
        return f"counts up or down by one from {column.where(0)} on, like a row number"
    if any(low < numbers[0] < numbers[-1] < high for low, high in TIME_RANGES) and _rises(numbers):
        return f"rises from {column.where(0)} on, like a Unix time or a date"
    if _repeats(numbers, labels):
        return "is 1 or 0 exactly where the labels are"
    return ""


def _rises(numbers: NDArray[np.float64]) -> bool:
    """Allow for a clock that is set back now and then."""
    forward = np.count_nonzero(numbers[1:] > numbers[:-1])
    return bool(forward > 20 * np.count_nonzero(numbers[1:] < numbers[:-1]))


def _are_distinct_integers(numbers: NDArray[np.float64]) -> bool:
    return bool((numbers == np.floor(numbers)).all()) and len(np.unique(numbers)) == len(numbers)


def _repeats(numbers: NDArray[np.float64], labels: NDArray[np.bool_]) -> bool:
    if numbers[0] not in (0, 1) or labels.all() or not labels.any():
        return False
    return np.array_equal(numbers, labels if numbers[0] == labels[0] else ~labels)
