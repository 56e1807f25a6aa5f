"""One column of a table, read as numbers, text or times."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.dates import is_time, read_dates
from pytest_tadeval.datasets.stamps import Stamps, zone_of
from pytest_tadeval.datasets.tables import headings
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.errors import DatasetError

TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
GAPS = {"", "na", "n/a", "<na>", "nan", "-nan", "nat", "null", "none", "-", "–", "--", "?",
        "#n/a", "#div/0!", "#value!", "#ref!", "#num!"}  # fmt: skip
QUANTITY = re.compile(
    r"(?!\d+(?:\.\d+){2,}$(?<!\.\d{3}))"  # A version, such as 2.4.10, is none.
    r"(?:\W{1,3}|[A-Z]{3} )?\d[\d.,'\s]*(?:[eE][+-]?\d+)?\D{0,8}|\D+\d+[.,]\d+"
)
"""A number with a unit, a currency or a remark, such as 12 kW."""
TELLING_CELLS = 1000


@dataclass(frozen=True, eq=False)
class Column:
    heading: Any
    cells: pd.Series[Any]
    options: Options = field(default_factory=Options)
    """These say how its numbers and dates are written."""
    where: Callable[[int], str] = "row {} (counted from 0)".format
    """Names the row at a position as the user would find it."""
    as_text: Callable[[], pd.Series[Any]] | None = None
    """If the column comes from a text file, this reads its cells again as they are written."""

    def __str__(self) -> str:
        return f"{self.heading!r:.60}"

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def words(self) -> tuple[str, ...]:
        return headings.words(str(self.heading))

    @property
    def plain(self) -> str:
        return "".join(self.words)

    @cached_property
    def written(self) -> Column:
        """This column as names, in which 007 is not the number 7 and NA is not a gap."""
        is_intact = all(isinstance(c, str) for c in self.distinct[1]) and not self.cells.hasnans
        return self if is_intact or not self.as_text else replace(self, cells=self.as_text())

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the type of its cells is one of numbers or booleans."""
        return self.cells.dtype.kind in "biuf"

    @cached_property
    def distinct(self) -> tuple[NDArray[np.intp], list[Any]]:
        """Each row's place among the distinct cells, or -1 if it has none, and those cells."""
        try:
            codes, cells = self.cells.array.factorize()
        except (TypeError, NotImplementedError):  # Lists or dictionaries in the cells.
            codes, cells = self.cells.map(repr).array.factorize()
        return codes, pd.Series(cells, dtype=cells.dtype).tolist()

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """The cells as floats, with NaN for each that is no number."""
        if self.is_numeric:
            return np.asarray(self.cells.to_numpy(dtype=np.float64, na_value=np.nan))
        if self.holds_times:
            return np.full(len(self), np.nan)
        return self.each(lambda cell: as_number(cell, self.options.decimal or "."), np.nan)

    @cached_property
    def gaps(self) -> NDArray[np.bool_]:
        if self.cells.dtype.kind in "biufmM":
            return np.asarray(pd.isna(self.cells.array))
        return self.each(lambda cell: isinstance(cell, str) and is_gap(cell), True)

    @cached_property
    def is_empty(self) -> bool:
        return (not self.is_numeric or math.isnan(self.numbers[0])) and bool(self.gaps.all())

    @cached_property
    def is_binary(self) -> bool:
        """Whether its numbers are all 0 or 1. A missing value must not hide a label column."""
        if self.numbers[0] not in (0, 1) and not math.isnan(self.numbers[0]):
            return False
        known = self.numbers[~np.isnan(self.numbers)]
        return len(known) > 0 and bool(((known == 0) | (known == 1)).all())

    @cached_property
    def holds_times(self) -> bool:
        """Whether it holds dates, times of day or durations, as opposed to plain numbers."""
        if self.is_numeric or self.cells.dtype.kind in "mM":
            return not self.is_numeric
        return is_time(next((text for text in map(str, self.cells) if not is_gap(text)), ""))

    @cached_property
    def holds_words(self) -> bool:
        """Whether it is text that nobody meant as numbers, unlike '12 kW' or a stray 'offline'."""
        if self.is_numeric or self.holds_times:
            return False
        cells = self.distinct[1][:TELLING_CELLS]
        texts = [str(cell).strip() for cell in cells if not is_gap(str(cell))]
        meant = sum(bool(QUANTITY.fullmatch(text)) or text.casefold() in TRUTH for text in texts)
        if not any(isinstance(cell, str) for cell in cells) or 3 * meant >= len(texts):
            return False
        # A valve is only 0 or 1, so error messages among its readings can outnumber its distinct
        # values. It still holds numbers if most of its rows do.
        return not meant or bool(2 * np.isfinite(self.numbers).sum() <= (~self.gaps).sum())

    def each(self, convert: Callable[[Any], Any], missing: object) -> NDArray[Any]:
        """Convert each distinct cell once, and return the result for every row."""
        codes, cells = self.distinct
        return np.array([*map(convert, cells), missing]).take(codes)

    def values(self) -> NDArray[np.float64]:
        """Return the cells as numbers, with NaN for gaps, and refuse any that is neither."""
        numbers = self.numbers
        wrong = np.isinf(numbers) if self.is_numeric else ~(np.isfinite(numbers) | self.gaps)
        if wrong.any():
            self.refuse(
                int(wrong.argmax()),
                f"is no finite number ({wrong.sum()} such in this column). Write numbers with the "
                f"decimal mark {self.options.decimal or '.'!r} and without thousands separators or "
                f"units, and leave gaps empty. Or leave the column out with ignore=[{self}].",
            )
        return numbers

    def flags(self, why: str) -> NDArray[np.bool_]:
        """Return the cells as booleans, and say `why` any other than 0 and 1 is refused."""
        if (wrong := (self.numbers != 0) & (self.numbers != 1)).any():
            self.refuse(int(wrong.argmax()), why)
        return self.numbers.astype(bool)

    @cached_property
    def stamps(self) -> Stamps:
        kind = self.cells.dtype.kind
        are_numbers = kind in "fO" and not np.isnan(self.numbers[0])
        missing = ~np.isfinite(self.numbers) if are_numbers else pd.isna(self.cells.array)
        if missing.any():
            self.refuse(int(missing.argmax()), "is no time. Correct it, or drop the row.")
        if kind == "M":
            zone = zone_of(self.cells.dtype)
            return Stamps(self.cells.to_numpy(dtype="datetime64[us]", copy=True), zone)
        if kind == "m":
            return Stamps(np.asarray(self.cells.to_numpy() / np.timedelta64(1, "s")))
        if kind in "iu":
            return Stamps(self.cells.to_numpy(dtype=np.int64, copy=True))
        if not are_numbers:
            return read_dates(
                self.cells, self.place, self.options.day_first, self.options.year_first
            )
        whole = (self.numbers % 1 == 0).all() and np.abs(self.numbers).max() < 2**63
        return Stamps(self.numbers.astype(np.int64 if whole else np.float64))

    def place(self, row: int) -> str:
        return f"Column {self}, {self.where(row)}"

    def refuse(self, row: int, why: str) -> NoReturn:
        empty = self.cells.isna().iloc[row]
        cell = "a missing value" if empty else f"{str(self.cells.iloc[row])!r:.60}"
        raise DatasetError(f"{self.place(row)}: {cell} {why}")


def is_gap(text: str) -> bool:
    return text.strip().casefold() in GAPS


def as_name(cell: object) -> str:
    """Spell the name of a series or an incident. In a frame with gaps, 7 has become 7.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def as_label(cell: object) -> object:
    """Spell a label so that -1, -1.0 and '-1' are equal, and so are 'attack ' and 'A ttack'."""
    number = as_number(cell.replace(",", ".") if isinstance(cell, str) else cell, ".")
    return "".join(str(cell).split()).casefold() if math.isnan(number) else number


def as_number(cell: object, decimal: str) -> float:
    """Return NaN for what is no number. Labels such as 1.0 and 1,0 are read with either mark."""
    if isinstance(cell, str):
        text = cell.strip().casefold()
        if text in TRUTH or re.fullmatch("[01][.,]00?", text):
            return float(TRUTH.get(text, text[0]))
        if "_" in text or (decimal == "," and "." in text):
            return math.nan
        cell = text.replace(decimal, ".").replace("−", "-")
    try:
        return float(cell) if isinstance(cell, str | Real | Decimal | np.bool_) else math.nan
    except (ValueError, OverflowError):
        return math.nan
