"""One column of a table: what its heading suggests, and its cells as numbers, labels or times."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.times import looks_like_time, read_times
from pytest_tadeval.errors import DatasetError

LABELS = {"label", "labels", "anomaly", "isanomaly", "anomalous", "isanomalous", "anomalylabel"}
LABELS |= {"outlier", "isoutlier", "groundtruth"}
LABELS_IF_BINARY = {"y", "ytrue", "class", "target", "truth", "gt", "attack", "isattack"}
"""Also the names of ordinary features: the y of an accelerometer, the target of a thermostat."""
LABEL_WORDS = {"label", "labels", "anomaly", "anomalies", "anomalous", "outlier", "outliers"}
LABEL_WORDS |= {"changepoint", "changepoints", "groundtruth"}
LABEL_WORDS_IF_BINARY = LABELS_IF_BINARY | {"normal", "abnormal", "fault", "faulty", "failure"}
LABEL_WORDS_IF_BINARY |= {"fraud", "incident", "pred", "predicted", "prediction"}

TIMES = {"timestamp", "timestamps", "datetime", "date", "time", "unixtime", "timestampms"}
TIME_WORDS_IF_RISING = TIMES | {"t", "ts", "ds", "dt", "epoch", "elapsed", "seconds", "sec", "at"}
"""A response time or a temperature T goes up and down."""
CALENDAR = {"year", "month", "week", "day", "weekday", "dayofweek", "hour", "minute", "second"}

ROW_NUMBERS = {"", "index", "idx", "id", "row", "rowid", "rownumber", "rownum", "no", "nr"}
ROW_NUMBERS |= {"level0", "indexlevel0"}
COUNTERS = {"i", "n", "num", "number", "sample", "step", "seq", "point", "line", "counter"}
"""Row numbers if they count by one, however short the table."""
VALUES = {"value", "values", "data"}

NO_FEATURES = LABELS | LABEL_WORDS | TIMES | ROW_NUMBERS

TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
MISSING = {"", "na", "nan", "null", "none", "inf", "infinity", "div0", "value", "ref", "num"}
"""As `plain` spells n/a, -, #DIV/0! and the like."""
STARTS_LIKE_A_NUMBER = re.compile(r"\W{0,3}\d")
GROUPED_DIGITS = re.compile(r"[+-]?\d{1,3}(?:[,.'\s]\d{3})+(?:[.,]\d+)?")


def words(heading: object) -> list[str]:
    """Split a heading into lower-case words. What pandas calls an unnamed column has none.

    >>> words(" isAnomaly_2 "), words("Unnamed: 0")
    (['is', 'anomaly', '2'], [])
    """
    text = re.sub(r"^Unnamed: [\d.]+$", "", str(heading))
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def plain(heading: object) -> str:
    """Return a heading without its case, spaces and punctuation."""
    return "".join(words(heading))


@dataclass(frozen=True, eq=False)
class Column:
    heading: object
    cells: pd.Series[Any]
    where: Callable[[int], str]
    """Names the row at a position as the user would find it."""
    decimal: str = "."

    def __str__(self) -> str:
        return f"{self.heading!r:.60}"

    @cached_property
    def words(self) -> list[str]:
        return words(self.heading)

    @property
    def plain(self) -> str:
        return "".join(self.words)

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """The cells as floats, with NaN for each that is no number."""
        if self._is_numeric:
            return np.asarray(self.cells.to_numpy(dtype=np.float64, na_value=np.nan))
        if self.holds_times:
            return np.full(len(self.cells), np.nan)
        return self._each_distinct(lambda cell: _number(cell, self.decimal))

    @cached_property
    def is_binary(self) -> bool:
        """Whether its numbers are all 0 or 1. A missing value must not hide a label column."""
        known = self._flags[~np.isnan(self._flags)]
        return len(known) > 0 and bool(((known == 0) | (known == 1)).all())

    @cached_property
    def holds_times(self) -> bool:
        """Whether it holds dates, times of day or durations, as opposed to plain numbers."""
        if self._is_numeric:
            return False
        if self.cells.dtype.kind in "mM":
            return True
        first = str(next(iter(self.cells.dropna()), ""))
        return math.isnan(_number(first.replace(",", "."), ".")) and looks_like_time(first)

    @cached_property
    def holds_words(self) -> bool:
        """Whether it is text that nobody meant as numbers, unlike '12 kW' or a stray 'n/a'."""
        if self._is_numeric or self.holds_times:
            return False
        cells = self.cells.dropna()
        if cells.empty or not isinstance(cells.iloc[0], str):
            return False
        distinct = cells.astype(str).unique().tolist()
        return not (
            any(STARTS_LIKE_A_NUMBER.match(cell) for cell in distinct)
            or all(re.search(r"\d[.,]\d", cell) for cell in distinct)
            or all(plain(cell) in MISSING for cell in distinct)
            or self.is_binary
        )

    def values(self) -> NDArray[np.float64]:
        if not (finite := np.isfinite(self.numbers)).all():
            row = int(finite.argmin())
            self.refuse(row, self._why_no_number(row, len(finite) - int(finite.sum())))
        return self.numbers

    def labels(self) -> NDArray[np.bool_]:
        if (wrong := (self._flags != 0) & (self._flags != 1)).any():
            self.refuse(
                int(wrong.argmax()),
                "is no label. Write 1 or true for an anomaly and 0 or false otherwise, and delete "
                "any row of units, totals or notes.",
            )
        return self._flags.astype(bool)

    def times(self, day_first: bool | None) -> NDArray[Any]:
        if (missing := self.cells.isna().to_numpy()).any():
            self.refuse(int(missing.argmax()), "is no time. Fill it in, or drop the row.")
        kind = self.cells.dtype.kind
        if kind == "M":
            return self.cells.to_numpy(dtype="datetime64[us]")
        if kind == "m":
            return np.asarray(self.cells.to_numpy() / np.timedelta64(1, "s"))
        if kind in "iu":
            return self.cells.to_numpy(dtype=np.int64)
        if self.holds_times or np.isnan(self.numbers[0]):
            return read_times(self.cells, f"Column {self}", self.where, day_first)
        # A blank row turns a column of integers into floats.
        numbers = self.values()
        whole = (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < 2**63
        return numbers.astype(np.int64) if whole else numbers

    def refuse(self, row: int, why: str) -> NoReturn:
        empty = self.cells.isna().iloc[row]
        cell = "a missing value" if empty else f"{str(self.cells.iloc[row])!r:.60}"
        raise DatasetError(f"Column {self}, {self.where(row)}: {cell} {why}")

    @property
    def _is_numeric(self) -> bool:
        return self.cells.dtype.kind in "biuf"

    @cached_property
    def _flags(self) -> NDArray[np.float64]:
        """The numbers of a label column, where 1.0 and 1,0 are both beyond doubt."""
        if self._is_numeric or self.holds_times:
            return self.numbers
        return self._each_distinct(
            lambda cell: _number(cell.replace(",", ".") if isinstance(cell, str) else cell, ".")
        )

    def _each_distinct(self, convert: Callable[[object], float]) -> NDArray[np.float64]:
        try:
            codes, distinct = self.cells.array.factorize()
        except (TypeError, NotImplementedError):  # Lists or dictionaries in the cells.
            return np.full(len(self.cells), np.nan)
        # A missing cell has the code -1.
        numbers: NDArray[np.float64] = np.array([*map(convert, distinct.tolist()), np.nan])[codes]
        return numbers

    def _why_no_number(self, row: int, count: int) -> str:
        text = str(self.cells.iloc[row]).strip()
        if GROUPED_DIGITS.fullmatch(text) or re.fullmatch(r"[+-]?\d*[.,]\d+", text):
            return (
                f"is no number with the decimal mark {self.decimal!r}. Use one mark throughout, "
                "and no thousands separators."
            )
        return (
            f"is no finite number ({count} such in this column). Fill in or drop those rows, or "
            f"leave the column out with ignore=[{self}]."
        )


def _number(cell: object, decimal: str) -> float:
    if isinstance(cell, str):
        text = cell.strip().casefold()
        if text in TRUTH:
            return TRUTH[text]
        if "_" in text or (decimal == "," and "." in text):
            return math.nan
        cell = text.replace(decimal, ".").replace("−", "-")
    if not isinstance(cell, str | Real | Decimal | np.bool_):
        return math.nan
    try:
        return float(cell)
    except (ValueError, OverflowError):
        return math.nan
