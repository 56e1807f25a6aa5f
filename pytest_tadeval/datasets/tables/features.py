"""Choose a table's features, and keep them as they are."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import NDArray

from pytest_tadeval.datasets.arrays import Features
from pytest_tadeval.datasets.tables import headings, listed
from pytest_tadeval.datasets.tables.clock import is_clock, rises
from pytest_tadeval.datasets.tables.column import TRUTH, Column
from pytest_tadeval.datasets.tables.doubts import ask_about
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.roles import Roles
from pytest_tadeval.datasets.tables.table import Table, table_of
from pytest_tadeval.errors import DatasetError

GROUPED_DIGITS = re.compile(r"\s*[+-]?(?:\d{1,3}(?:[,.'\s]\d{3})+(?:[.,]\d+)?|\d*[.,]\d+)\s*")
NO_FEATURES = headings.LABELS | headings.LABEL_WORDS | headings.TIMES | headings.ROW_NUMBERS


def choose_features(table: Table, roles: Roles, labels: NDArray[np.bool_]) -> Features:
    """Take the features that the user named, or else every column that is surely one."""
    reasons, chosen = roles.taken, roles.features
    if chosen is None:
        reasons = {c: reasons.get(c) or _why_left_out(c) for c in table.columns}
        chosen = [column for column, reason in reasons.items() if not reason]
        ask_about(chosen, labels)
    taken = set(chosen)
    left_out = {
        column.heading: reasons.get(column, "not in features=")
        for column in table.columns
        if column not in taken
    }
    if not chosen:
        others = listed([f"{heading!r:.60} ({why})" for heading, why in left_out.items()])
        raise DatasetError(
            f"None of the columns is left as a feature: {others}. Name the features, text too, "
            "with features=[...]."
        )
    features = take_features(chosen, named=roles.features is not None)
    return structs.replace(features, left_out=left_out)


def whole_frame(frame: object) -> Features:
    """Take every column of a frame that was given as X."""
    table = table_of(frame, Options())
    if not len(table):
        raise DatasetError("X must hold one row for each point, and at least one value.")
    for column in table.columns if hasattr(frame, "columns") else ():
        if column.plain in NO_FEATURES or headings.is_unnamed(column.heading):
            raise DatasetError(
                f"X has the column {column}, which may be a label, a time or a row number. Use "
                "Dataset.from_frame, which tells them apart, or pass X.to_numpy() to keep it."
            )
    features = take_features(table.columns, named=True)
    nameless = isinstance(getattr(frame, "columns", None), pd.RangeIndex)
    return Features(features.values) if nameless and not features.non_numeric else features


def take_features(columns: Sequence[Column], *, named: bool) -> Features:
    """Text and times stay what they are if the user `named` the columns, and are refused if not."""
    # Filling a wide array column by column is quicker with the columns contiguous.
    values = np.empty((len(columns[0]), len(columns)), order="C" if len(columns) < 16 else "F")
    originals: dict[Hashable, pd.Series[Any]] = {}
    non_numeric = []
    for target, column in zip(values.T, columns, strict=True):
        cells = column.cells
        if named and (column.holds_times or _is_text(column)):
            non_numeric.append(column.heading)
            if column.as_text and column.holds_times:
                cells = _parsed_times(column)
            elif column.as_text:  # Spaces around a cell belong to the file's layout.
                cells = cells.astype(object).map(lambda cell: str(cell).strip(), na_action="ignore")
        else:
            target[:] = column.values()
            if not _keeps_its_type(column, named=named):
                continue
        originals[column.heading] = pd.Series(cells.array, copy=True)
    names = tuple(column.heading for column in columns)
    rows_first = np.ascontiguousarray(values)
    return with_stand_ins(Features(rows_first, names, originals, tuple(non_numeric)))


def take_rows(features: Features, rows: NDArray[np.intp] | slice) -> Features:
    return features if isinstance(rows, slice) else with_stand_ins(features.take(rows))


def with_stand_ins(features: Features) -> Features:
    """Fill in the values for text and times: a code by order of appearance, or seconds."""
    for name in features.non_numeric:
        cells = features.originals[name]
        if (kind := cells.dtype.kind) in "mM":
            ticks = cells.to_numpy(dtype=f"{kind}8[us]").view(np.int64) / 1e6
        else:
            ticks = Column(name, cells).distinct[0].astype(np.float64)
        place = (features.columns or ()).index(name)
        features.values[:, place] = np.where(cells.isna(), np.nan, ticks)
    return features


def _is_text(column: Column) -> bool:
    """Tell text from numbers with faults, which must be refused."""
    cells = [] if column.is_numeric else column.distinct[1]
    if column.holds_words or not cells or not all(isinstance(cell, str) for cell in cells):
        return column.holds_words
    # Codes such as 12A and 14B, but not 1,250.
    has_numbers = not np.isnan(column.numbers).all() or any(map(GROUPED_DIGITS.fullmatch, cells))
    are_codes = not (has_numbers or column.is_empty)
    return are_codes or isinstance(column.cells.dtype, pd.CategoricalDtype)


def _keeps_its_type(column: Column, *, named: bool) -> bool:
    """Whether a detector gets these numbers as the table has them, and not as floats."""
    if column.is_numeric:
        return bool(column.cells.dtype != np.float64)
    cells = column.distinct[1]
    if named and cells and all(str(cell).strip().casefold() in TRUTH for cell in cells):
        return True
    return bool(cells) and all(isinstance(cell, int | float | np.number) for cell in cells)


def _parsed_times(column: Column) -> pd.Series[Any]:
    rows = np.flatnonzero(~column.gaps)
    known = replace(column, cells=column.cells.iloc[rows], where=lambda n: column.where(rows[n]))
    stamps = known.stamps
    if not stamps.are_dates:
        return column.cells
    return pd.Series(stamps.index(), index=rows).reindex(range(len(column)))


def _why_left_out(column: Column) -> str:
    if column.holds_times or (is_clock(column) and rises(column.numbers)):
        return "another time"
    if column.is_empty:
        return "empty"
    if column.holds_words:
        return "text"
    exact = headings.LABELS | headings.LABEL_WORDS | headings.LABELS_IF_BINARY
    if column.plain in exact and column.is_binary:
        return "another label"
    unnamed = headings.is_unnamed(column.heading)
    if not unnamed and column.plain not in headings.ROW_NUMBERS:
        return ""
    numbers = pd.Index(column.numbers)
    in_order = numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing
    are_whole = (column.numbers == np.floor(column.numbers)).all()
    return "the row number" if are_whole and numbers.is_unique and (unnamed or in_order) else ""
