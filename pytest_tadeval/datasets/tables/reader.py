"""Read a file into a table."""

from __future__ import annotations

import codecs
import csv
import io
import re
import stat
import warnings
import zipfile
from collections.abc import Sequence
from datetime import datetime, time
from functools import partial
from importlib import import_module
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.fingerprint import DATA_FILES
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.header import Layout, find_decimal, find_layout, records
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.table import Table, table_of
from pytest_tadeval.errors import DatasetError

PARQUET = (".parquet", ".pq")
EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
UNPACKERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstandard"}
"""The module that opens each kind of packed file."""
OTHER_FORMATS = {
    **dict.fromkeys([".npy", ".npz"], "numpy.load(path), as in Dataset(name, numpy.load(path), y)"),
    ".json": "pandas.read_json(path), or a file of periods with events=json.load(open(path))",
    ".jsonl": "pandas.read_json(path, lines=True)",
    **dict.fromkeys([".pkl", ".pickle"], "pandas.read_pickle(path), if you trust the file"),
    ".feather": "pandas.read_feather(path)",
}
PANDAS_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "-nan", "NULL", "null", "None"]
ISO_TIME = re.compile(r"\d{4}-(0\d|1[012])-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?")


def read_table(path: Path, options: Options, *, bare_column: bool) -> Table:
    """With `bare_column`, a file of a single column needs no header."""
    suffix = path.suffix.lower()
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            note = " Read a folder with Dataset.many." if path.is_dir() else ""
            raise DatasetError(f"It is not a file.{note}")
        if suffix in OTHER_FORMATS:
            raise DatasetError(
                f"Only CSV, TSV, Excel and Parquet files are read. Read this one with "
                f"{OTHER_FORMATS[suffix]}, and pass the result."
            )
        DATA_FILES.add(path.resolve())
        if suffix in PARQUET:
            return table_of(_parquet(path), options.date_order)
        text = _sheet(path) if suffix in EXCEL else _text(path, options.encoding)
    except DatasetError:
        raise
    except ImportError as error:
        fix = "The extra `parquet` installs pyarrow, and the extra `excel` installs openpyxl."
        if suffix in (".xls", ".ods"):
            fix = "Install the one that pandas.read_excel needs, or save the file as .xlsx."
        raise DatasetError(
            f"A package for reading it is missing: {_clause(error)}. {fix}"
        ) from None
    except Exception as error:  # Each format has errors of its own.
        is_astray = isinstance(error, FileNotFoundError) and not path.is_absolute()
        place = f" The path is relative to {Path.cwd()}." if is_astray else ""
        raise DatasetError(f"It cannot be read: {_clause(error)}.{place}") from None
    return _table(text, options, bare_column=bare_column)


def _clause(error: Exception) -> str:
    """Return what another package says, cut between words and without its full stop."""
    return shorten(str(getattr(error, "strerror", None) or error).rstrip("."), 200)


def _parquet(path: Path) -> pd.DataFrame:
    """Go by way of pyarrow. `pandas.read_parquet` lets damaged text through, which fails later."""
    with path.open("rb") as file:
        table = import_module("pyarrow.parquet").ParquetFile(file).read()
    table.validate(full=True)
    return pd.DataFrame(table.to_pandas())


def _sheet(path: Path) -> bytes:
    """Return a workbook's first sheet as text, so that its header is found like a text file's."""
    sheet = pd.read_excel(path.absolute(), header=None, dtype=object, keep_default_na=False)
    # A workbook stores a plain date as its midnight. As the end of a period, it may mean the day.
    for place, cells in sheet.items():
        if all(cell.time() == time.min for cell in cells if isinstance(cell, datetime)):
            plain = [cell.date() if isinstance(cell, datetime) else cell for cell in cells]
            sheet[place] = pd.Series(plain, dtype=object)
    return sheet.to_csv(sep="\t", header=False, index=False, lineterminator="\n").encode()


def _text(path: Path, encoding: str) -> bytes:
    """Return a file's text in UTF-8, with a line feed at the end of each line."""
    text = _unpacked(path)
    try:
        text = text.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except UnicodeError:
        text = b"\0"
    if b"\0" in text:  # pandas would end the cell there, and read 1\02 as 1.
        raise DatasetError(
            f"It is not {encoding.upper()} text. Pass its encoding, as in encoding='cp1252' or "
            "encoding='utf-16'."
        )
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _unpacked(path: Path) -> bytes:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            if len(names := archive.namelist()) != 1:
                raise DatasetError(f"A zip must hold one file, and this holds {len(names)}.")
            return archive.read(names[0])
    with import_module(UNPACKERS.get(suffix, "io")).open(path, "rb") as file:
        return bytes(file.read())


def _table(text: bytes, options: Options, *, bare_column: bool) -> Table:
    layout = find_layout(text, options.headings, bare_column=bare_column)
    width = len(layout.header)
    # Each cell takes at least a separator. pandas would fill in the rest, and run out of memory.
    if text.count(b"\n") * layout.width > 10 * len(text) + 1_000_000:
        raise DatasetError(
            f"Most rows have far fewer cells than the {layout.width} of the longest."
        )
    decimal = options.decimal or find_decimal(text, layout)
    by = {str(name).strip().casefold() for name in options.by}
    names = [place for place, heading in enumerate(layout.header) if heading.casefold() in by]
    parse = partial(_parse, text, layout, decimal, names)
    columns = parse()
    widths = _blank_rows(text, layout, columns)
    blank, rows = list(widths), len(columns[0])
    numbers = np.delete(np.arange(rows), blank) if blank else range(rows)
    # A row of empty cells may also be a point at which every value is missing.
    last = numbers[-1] if len(numbers) else 0
    hollow = [row for row in blank if row < last and (width == 1 or widths[row] >= width)]
    if blank:  # An empty row has turned integers into floats, and booleans into objects.
        columns = parse(blank)

    def where(row: int) -> str:
        return f"row {layout.header_row + 1 + numbers[row]}"

    def as_text(place: int) -> pd.Series[Any]:
        return parse(blank, as_text=place)[place]

    for cells in columns[width:]:
        if (spilled := _filled(cells)).any():
            raise _too_many_cells(where(int(spilled.argmax())), width)
    style = where, decimal, options.date_order
    return Table(
        [
            Column(heading or f"Unnamed: {place}", cells, *style, partial(as_text, place))
            for place, (heading, cells) in enumerate(zip(layout.header, columns, strict=False))
            if heading or _filled(cells).any()
        ],
        skipped_row=f"Row {layout.header_row + 1 + hollow[0]}" if hollow else "",
    )


def _body(text: bytes, layout: Layout) -> io.BytesIO:
    file = io.BytesIO(text)
    file.seek(layout.start)
    return file


def _parse(
    text: bytes,
    layout: Layout,
    decimal: str,
    names: list[int],
    skipped: Sequence[int] = (),
    as_text: int = -1,
) -> list[pd.Series[Any]]:
    """Return the columns, with the one at the place `as_text` exactly as it is written.

    The columns at `names` repeat a few names of series, and are read fastest as categories.
    Blank rows are kept, so that rows can be counted. One spare column shows any cells too many.
    """
    # pandas reads ISO times fastest as it parses. If any has another format, it leaves all as text.
    first_row = enumerate(layout.first_row[: layout.width])
    times = [place for place, cell in first_row if ISO_TIME.fullmatch(cell) and as_text < 0]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            # Times that are impossible or have several UTC offsets are looked at later.
            warnings.simplefilter("ignore", UserWarning)
            warnings.simplefilter("ignore", FutureWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            frame = pd.read_csv(
                _body(text, layout),
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=decimal,
                header=None,
                names=range(layout.width + 1),
                index_col=False,
                skiprows=skipped or None,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=PANDAS_GAPS if as_text < 0 else [""],
                dtype={as_text: object}
                if as_text >= 0
                else dict.fromkeys(names, "category") or None,
                parse_dates=times,
            )
    except (ValueError, OverflowError, pd.errors.ParserWarning) as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            row = f"row {layout.header_row + int(line[1])}"
            raise _too_many_cells(row, len(layout.header)) from None
        if line := re.search(r"inside string starting at row (\d+)", str(error)):
            row = f"row {layout.header_row + int(line[1]) + 1}"
            raise DatasetError(f"A quote that opens in {row} is never closed.") from None
        raise DatasetError(f"Its rows do not fit its header: {error}") from None
    return [cells for _, cells in frame.items()]


def _blank_rows(text: bytes, layout: Layout, columns: list[pd.Series[Any]]) -> dict[int, int]:
    """Return the number of cells in each empty row, and refuse a row that is too short.

    pandas fills both with NaN, as it does a gap. So the rows that end in NaN are read again.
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
