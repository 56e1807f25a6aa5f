"""Read a CSV, TSV or Parquet file into a table."""

import csv
import io
import re
import stat
import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.tables import Table
from pytest_tadeval.datasets.tables.column import LABELS, LABELS_IF_BINARY, Column, plain
from pytest_tadeval.errors import DatasetError, InputError

MAX_BYTES = 2 * 2**30
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000
PARQUET_BATCH_ROWS = 4096
NOT_TEXT = "It is not UTF-8 text. Save it as CSV in UTF-8, or as a .parquet file."
SEPARATORS = "\t;|, "
"""In order of preference: commas and spaces also occur inside cells."""
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 2**17
LONGEST_LINE = 2**22
DECIMAL_NUMBER = re.compile(r"[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?")
LABEL = re.compile(r"[01](?:[.,]0+(?:e\+0+)?)?|true|false|yes|no", re.IGNORECASE)
VALUE = re.compile(r"[+-]?[.,]?\d|(?:true|false|yes|no)$", re.IGNORECASE)
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
SMALL_INTEGER = re.compile(r"[+-]?\d{1,3}")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    header_row: int
    """Counted from 1, as a spreadsheet does."""
    start: int
    """Where the text below the header starts."""
    width: int
    """The most cells that a row near the top has, empty ones included."""
    has_label: bool


@dataclass(frozen=True)
class TextRow:
    cells: list[str]
    """Stripped, and without the empty ones at the end."""
    width: int
    stop: int


def read_table(path: Path, label: Hashable | None, decimal: str | None) -> Table:
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise DatasetError("It is not a file.")
        check_limit(status.st_size, MAX_BYTES, "bytes")
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DatasetError(NOT_TEXT) from None
    except OSError as error:
        place = "" if path.is_absolute() else f" The path is relative to {Path.cwd()}."
        raise DatasetError(f"It cannot be read: {error.strerror}.{place}") from None
    return _read_text(text, label, decimal)


def _read_parquet(path: Path) -> Table:
    try:
        arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
    except ImportError:
        raise DatasetError("Parquet needs pyarrow: install it, or the extra `parquet`.") from None
    try:
        with parquet.ParquetFile(path) as file:
            check_shape(file.metadata.num_rows, file.metadata.num_columns)
            batches, unpacked = [], 0
            # In steps, as a small file can repeat a long text beyond any memory.
            for batch in file.iter_batches(PARQUET_BATCH_ROWS):
                batch.validate(full=True)
                batches.append(batch)
                unpacked += batch.nbytes
                check_limit(unpacked, MAX_BYTES, "bytes or more when unpacked")
            frame = arrow.Table.from_batches(batches, file.schema_arrow).to_pandas()
        return Table.from_frame(frame)
    except DatasetError:
        raise
    except Exception as error:  # Damaged metadata raises errors of every kind.
        raise DatasetError(f"It is no readable Parquet file: {error!s:.200}") from None


def _read_text(text: str, label: Hashable | None, decimal: str | None) -> Table:
    if "\0" in text:  # pandas would end the cell there, and read 1\02 as 1.
        raise DatasetError(NOT_TEXT)
    layout = find_layout(text, label)
    width = len(layout.header)
    lines = text.count("\n", layout.start) + 1
    check_shape(lines, layout.width)
    if lines * layout.width > 10 * len(text) + 1_000_000:  # Each cell takes at least a separator.
        raise DatasetError(
            f"Most rows have far fewer cells than the {layout.width} of the longest."
        )
    decimal = decimal or find_decimal(text, layout)
    frame = _without_blank_rows(_parse(text, layout, decimal))

    def where(row: int) -> str:
        return f"row {layout.header_row + 1 + frame.index[row]}"

    columns = [cells for _, cells in frame.items()]
    for cells in columns[width:]:
        if (filled := _filled(cells)).any():
            raise _too_many_cells(where(int(filled.argmax())), width)
    return Table(
        [
            Column(heading or f"Unnamed: {number}", cells, where, decimal)
            for number, (heading, cells) in enumerate(zip(layout.header, columns, strict=False))
            if heading or _filled(cells).any()
        ]
    )


def _parse(text: str, layout: Layout, decimal: str) -> pd.DataFrame:
    """Keep blank rows, so that the index counts rows, and spare columns, to see what spills."""
    body = io.BytesIO(text.encode())
    body.seek(len(text[: layout.start].encode()))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            return pd.read_csv(
                body,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=decimal,
                header=None,
                names=range(layout.width + 1),
                index_col=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
            )
    except (ValueError, OverflowError, pd.errors.ParserWarning) as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            row = f"row {layout.header_row + int(line[1])}"
            raise _too_many_cells(row, len(layout.header)) from None
        if line := re.search(r"inside string starting at row (\d+)", str(error)):
            row = f"row {layout.header_row + int(line[1]) + 1}"
            raise DatasetError(f"A quote that opens in {row} is never closed.") from None
        raise DatasetError(f"Its rows do not fit its header: {error}") from None


def _too_many_cells(row: str, width: int) -> DatasetError:
    return DatasetError(
        f"There are more cells in {row} than the {width} that the header names. Name every "
        "column, and quote any cell that holds the separator."
    )


def _filled(cells: "pd.Series[Any]") -> NDArray[np.bool_]:
    filled = cells.notna().to_numpy(copy=True)
    if cells.dtype.kind == "O":
        filled[filled] = (cells[filled].astype(str).str.strip() != "").to_numpy()
    return filled


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    blank = frame
    for number in reversed(frame.columns):
        if blank.empty:
            return frame
        if (filled := _filled(blank[number])).any():
            blank = blank[~filled]
    return frame.drop(blank.index)


def find_layout(text: str, label: Hashable | None) -> Layout:
    """Prefer the separator that reveals a label column, which every usable header has."""
    labels = LABELS | LABELS_IF_BINARY
    if label is not None:
        labels = {plain(label)}
    fallback = None
    for separator in SEPARATORS:
        layout = _layout(_sample(text, 0, separator), separator, labels)
        if layout and layout.has_label:
            return layout
        fallback = fallback or layout
    if fallback is None:
        raise DatasetError(
            "It holds no table: a header and rows of at least a feature and a label, separated "
            "by commas, semicolons, tabs, bars or spaces."
        )
    return fallback


def _layout(rows: list[TextRow], separator: str, labels: set[str]) -> Layout | None:
    widths = [len(row.cells) for row in rows if row.cells]
    # From the end, so that a long preamble does not outvote the data.
    if not widths or max(usual := mode(widths[:-21:-1]), widths[-1]) < 2:
        return None
    wide = {
        number: row.cells for number, row in enumerate(rows) if len(row.cells) >= max(2, usual - 1)
    }
    # A header is never sought below data, which would be lost as if it were a title.
    first_data = next((number for number in wide if _may_be_data(wide[number])), len(rows))
    # A heading may be a number, as in TSB-AD, but the likeliest header is the last row of words.
    worded = [number for number in wide if number < first_data and not _count_values(wide[number])]
    likeliest = worded[::-1] + [number for number in wide if number <= first_data]
    labelled = [number for number in likeliest if labels & {*map(plain, wide[number])}]
    number = (labelled or likeliest)[0]
    header = rows[number].cells
    if separator == " " and header[0] == "#":  # As numpy.savetxt writes it.
        header = header[1:]
    width = max(row.width for row in rows[number:])
    return Layout(separator, header, number + 1, rows[number].stop, width, bool(labelled))


def _count_values(cells: list[str]) -> int:
    return sum(bool(VALUE.match(cell)) for cell in cells)


def _may_be_data(cells: list[str]) -> bool:
    return _count_values(cells) >= 2 and any(LABEL.fullmatch(cell) for cell in cells)


def _sample(text: str, start: int, separator: str) -> list[TextRow]:
    stop = text.find("\n", start + SAMPLE_CHARACTERS, start + LONGEST_LINE)
    lines = io.StringIO(text[start : stop if stop >= 0 else start + LONGEST_LINE])
    spaced = (line.replace("\t", " ") for line in lines) if separator == " " else lines
    rows = []
    try:
        for record in islice(
            csv.reader(spaced, delimiter=separator, skipinitialspace=True), SAMPLE_ROWS
        ):
            check_shape(1, len(record))
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            rows.append(TextRow(cells, len(record), start + lines.tell()))
    except csv.Error:  # A cell of enormous length: this is not the separator.
        return []
    return rows


def find_decimal(text: str, layout: Layout) -> str:
    """Return the mark that most numbers have. A number with the other one is refused later."""
    start = layout.start
    if layout.separator != "," and (comma := text.find(",", start)) >= 0:
        start = max(start, text.rfind("\n", 0, comma) + 1)
    rows = [row.cells for row in _sample(text, start, layout.separator)]
    marked: dict[str, list[tuple[int, int]]] = {".": [], ",": []}
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells[: len(layout.header)]):
            # Labels are read with either mark, and so say nothing.
            if cell not in ("0.0", "1.0") and (number := DECIMAL_NUMBER.fullmatch(cell)):
                marked[number[1]].append((row, column))
    mark = max(marked, key=lambda mark: len(marked[mark]))
    places = marked[mark]
    if places and _may_group_thousands(mark, places, rows, layout.separator):
        row, column = places[0]
        number_of_row = layout.header_row + text.count("\n", layout.start, start) + row + 1
        raise DatasetError(
            f"Column {layout.header[column]!r:.60}, row {number_of_row}: the {mark!r} in "
            f"{rows[row][column]!r} may mark decimals or thousands. Pass decimal={mark!r}, or "
            "save the file without thousands separators."
        )
    return mark


def _may_group_thousands(
    mark: str, places: list[tuple[int, int]], rows: list[list[str]], separator: str
) -> bool:
    if not all(MAYBE_THOUSANDS.fullmatch(rows[row][column]) for row, column in places):
        return False
    if separator != ";":
        return mark == ","
    # Semicolons come with either mark. 987 beside 1.234 is what grouped integers look like.
    columns = {column for _, column in places}
    return any(
        SMALL_INTEGER.fullmatch(cell)
        for cells in rows
        for column, cell in enumerate(cells)
        if column in columns
    )


def check_limit(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise DatasetError(
            f"It has {count:,} {things}, and the limit is {limit:,}. Read it yourself, and give "
            "the arrays to Dataset(name, X, y)."
        )


def check_shape(rows: int, columns: int) -> None:
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, MAX_CELLS, "cells")
