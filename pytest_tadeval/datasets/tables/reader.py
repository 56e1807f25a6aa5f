"""Read a file into a table."""

from __future__ import annotations

import codecs
import csv
import io
import re
import stat
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.io.common import get_handle  # type: ignore[import-not-found]

from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.frames import Table, check_bytes, check_shape
from pytest_tadeval.datasets.tables.header import Layout, find_decimal, find_layout, records
from pytest_tadeval.datasets.tables.parquet import read_parquet
from pytest_tadeval.errors import DatasetError

PARQUET = (".parquet", ".pq")
NOT_TEXT = "It is not UTF-8 text. Save it as CSV in UTF-8, or as a .parquet file."
PANDAS_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "-nan", "NULL", "null", "None"]
CHUNK = 2**16
ISO_TIME = re.compile(r"\d{4}-(0\d|1[012])-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?")


@dataclass(frozen=True)
class Reading:
    """What is known of a text file before it is read."""

    decimal: str | None = None
    expected: Sequence[object] = ()
    """Headings that it should have."""
    names: Sequence[object] = ()
    """The headings of columns of names, where 007 is no number and NA is no gap."""
    only_blank_gaps: bool = False
    bare_column: bool = False
    """Whether a single column may come without a header."""


def read_table(path: Path, reading: Reading) -> Table:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            advice = " Read a folder with Dataset.many." if path.is_dir() else ""
            raise DatasetError(f"It is not a file.{advice}")
    except OSError as error:
        place = "" if path.is_absolute() else f" The path is relative to {Path.cwd()}."
        raise DatasetError(f"It cannot be read: {error.strerror}.{place}") from None
    check_bytes(status.st_size)
    if path.suffix.lower() in PARQUET:
        return read_parquet(path)
    try:
        return _table(_unpacked(path, status.st_size), reading)
    except UnicodeDecodeError:
        raise DatasetError(NOT_TEXT) from None


def _unpacked(path: Path, size: int) -> bytes:
    chunks: list[bytes] = []
    try:
        # An absolute path, so that pandas takes no name for an address.
        with get_handle(path.absolute(), "rb", compression="infer", is_text=False) as opened:
            while chunk := opened.handle.read(max(size, CHUNK)):
                chunks.append(chunk)
                check_bytes(sum(map(len, chunks)), "bytes or more when unpacked")
    except DatasetError:
        raise
    except Exception as error:  # Each kind of archive has errors of its own.
        raise DatasetError(f"It cannot be read: {error!s:.200}") from None
    text = b"".join(chunks).removeprefix(codecs.BOM_UTF8)
    if b"\0" in text:  # pandas would end the cell there, and read 1\02 as 1.
        raise DatasetError(NOT_TEXT)
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _table(text: bytes, reading: Reading) -> Table:
    layout = find_layout(text, reading.expected, bare_column=reading.bare_column)
    width = len(layout.header)
    _check_size(text, layout)
    decimal = reading.decimal or find_decimal(text, layout)
    frame = _parse(text, layout, decimal, reading)
    columns = [cells for _, cells in frame.items()]
    widths = _blank_rows(text, layout, columns)
    blank = list(widths)
    numbers = np.delete(np.arange(len(frame)), blank) if blank else range(len(frame))
    # A row of empty cells may also be a point at which every value is missing.
    last = numbers[-1] if len(numbers) else 0
    hollow = [row for row in blank if row < last and (width == 1 or widths[row] >= width)]
    if blank:
        # Again, since an empty row turns integers into floats, and booleans into objects.
        columns = [cells for _, cells in _parse(text, layout, decimal, reading, blank).items()]

    def where(row: int) -> str:
        return f"row {layout.header_row + 1 + numbers[row]}"

    for cells in columns[width:]:
        if (spilled := _filled(cells)).any():
            raise _too_many_cells(where(int(spilled.argmax())), width)
    return Table(
        [
            Column(heading or f"Unnamed: {number}", cells, where, decimal)
            for number, (heading, cells) in enumerate(zip(layout.header, columns, strict=False))
            if heading or _filled(cells).any()
        ],
        is_text=True,
        skipped_row=f"Row {layout.header_row + 1 + hollow[0]}" if hollow else "",
    )


def _check_size(text: bytes, layout: Layout) -> None:
    lines = text.count(b"\n")
    check_shape(lines, layout.width)
    if lines * layout.width > 10 * len(text) + 1_000_000:  # Each cell takes at least a separator.
        raise DatasetError(
            f"Most rows have far fewer cells than the {layout.width} of the longest."
        )


def _body(text: bytes, layout: Layout) -> io.BytesIO:
    file = io.BytesIO(text)
    file.seek(layout.start)
    return file


def _parse(
    text: bytes, layout: Layout, decimal: str, reading: Reading, skipped: Sequence[int] = ()
) -> pd.DataFrame:
    """Keep blank rows, so that the index counts rows, and spare columns, to see what spills."""
    places = range(layout.width + 1)
    wanted = {str(name).strip().casefold() for name in reading.names}
    names = [place for place, heading in enumerate(layout.header) if heading.casefold() in wanted]
    gaps: Any = [""] if reading.only_blank_gaps else PANDAS_GAPS
    if names:
        gaps = {place: [""] if place in names else gaps for place in places}
    # pandas reads ISO times fastest as it parses. If any has another format, it leaves all as text.
    first_row = enumerate(layout.first_row[: layout.width])
    times = [place for place, cell in first_row if ISO_TIME.fullmatch(cell) and place not in names]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            # Times that are impossible or have several UTC offsets are looked at later.
            warnings.simplefilter("ignore", UserWarning)
            warnings.simplefilter("ignore", FutureWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            return pd.read_csv(
                _body(text, layout),
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=decimal,
                header=None,
                names=places,
                index_col=False,
                skiprows=skipped or None,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=gaps,
                dtype=dict.fromkeys(names, "category") or None,
                parse_dates=times,
            )
    except UnicodeDecodeError:
        raise
    except (ValueError, OverflowError, pd.errors.ParserWarning) as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            row = f"row {layout.header_row + int(line[1])}"
            raise _too_many_cells(row, len(layout.header)) from None
        if line := re.search(r"inside string starting at row (\d+)", str(error)):
            row = f"row {layout.header_row + int(line[1]) + 1}"
            raise DatasetError(f"A quote that opens in {row} is never closed.") from None
        raise DatasetError(f"Its rows do not fit its header: {error}") from None


def _blank_rows(text: bytes, layout: Layout, columns: list[pd.Series[Any]]) -> dict[int, int]:
    """Return the number of cells in each empty row, and refuse a row that has lost a number.

    pandas gives NaN for both, as it does for a gap. All of them end in NaN.
    """
    width = len(layout.header)
    last = columns[width - 1]
    suspects = ~_filled(last)
    if not suspects.any():
        return {}
    numeric = last.dtype.kind == "f" and not suspects.all()
    separators = text.count(layout.separator.encode(), layout.start)
    whole = separators == len(last) * (layout.width - 1) and text.find(b'"', layout.start) < 0
    if (whole or not numeric) and not (suspects & ~_filled(columns[0])).any():
        return {}
    blank = {}
    try:
        rows = zip(records(_body(text, layout), layout.separator), suspects.tolist(), strict=False)
        for row, (cells, suspect) in enumerate(rows):
            # pandas writes a gap in a single column as "", which is one empty cell.
            if suspect and not "".join(cells).strip() and (width > 1 or cells != [""]):
                blank[row] = len(cells)
            elif suspect and numeric and len(cells) < width:
                raise DatasetError(
                    f"Row {layout.header_row + 1 + row} has {len(cells)} of the {width} cells that "
                    "the header names. Give a gap an empty cell or NaN, and delete any notes."
                )
    except csv.Error as error:
        raise DatasetError(f"Its rows do not fit its header: {error}") from None
    return blank


def _too_many_cells(row: str, width: int) -> DatasetError:
    return DatasetError(
        f"There are more cells in {row} than the {width} that the header names. Name every "
        "column, and quote any cell that holds the separator."
    )


def _filled(cells: pd.Series[Any]) -> NDArray[np.bool_]:
    filled = np.array(pd.notna(cells.array))
    if cells.dtype.kind == "O" and filled.any():
        filled &= ~cells.isin([c for c in cells.unique() if not str(c).strip()]).to_numpy()
    return filled
