"""Read a file into a table."""

from __future__ import annotations

import codecs
import re
import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time
from functools import partial
from importlib import import_module
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd

from pytest_tadeval.datasets.fingerprint import DATA_FILES
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.header import Layout, find_decimal, find_layout, records
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.table import Table, table_of
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.wording import count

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
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
PANDAS_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "-nan", "NULL", "null", "None"]
ISO_TIME = re.compile(r"\d{4}-(0\d|1[012])-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?")


def read_table(path: Path, options: Options, *, bare_column: bool) -> Table:
    """With `bare_column`, a file of a single column needs no header."""
    suffix = path.suffix.lower()
    if not path.is_file():
        place = "" if path.is_absolute() else f" The path is relative to {Path.cwd()}."
        note = " Read a folder with Dataset.many." if path.is_dir() else place
        raise DatasetError(f"There is no such file.{note}")
    if suffix in OTHER_FORMATS:
        raise DatasetError(
            f"Only CSV, TSV, Excel and Parquet files are read. Read this one with "
            f"{OTHER_FORMATS[suffix]}, and pass the result."
        )
    DATA_FILES.add(path.resolve())
    try:
        _check_fetched(path)
        if suffix in PARQUET:
            return table_of(_parquet(path), options)
        text = _sheet(path) if suffix in EXCEL else _text(path, options.encoding)
        return _table(text, options, bare_column=bare_column)
    except DatasetError:
        raise
    except ImportError as error:
        raise DatasetError(
            f"A package for reading it is missing: {_clause(error)}. The extra `parquet` installs "
            "pyarrow, and the extra `excel` installs openpyxl, which reads only .xlsx and .xlsm."
        ) from None
    except Exception as error:  # Each format has errors of its own.
        raise DatasetError(f"It cannot be read: {_clause(error)}.") from None


def _check_fetched(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise DatasetError(
                "It is a Git LFS pointer, and not the data. Run `git lfs pull`, or give GitHub's "
                "actions/checkout the setting `lfs: true`."
            )


def _clause(error: Exception) -> str:
    """Return what another package says, cut between words and without its full stop."""
    return shorten(str(error), 200).rstrip(".")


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
    raw = _unpacked(path)
    try:
        text = raw.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except UnicodeError:
        text = b"\0"
    # UTF-8 that is read as UTF-16 becomes one line, which would pass for a log without incidents.
    lost_its_lines = b"\n" in raw and b"\n" not in text
    if lost_its_lines or b"\0" in text:  # pandas would read the cell 1\02 as 1.
        raise DatasetError(
            f"It is not {encoding.upper()} text. Pass its encoding, as in encoding='cp1252' or "
            "encoding='utf-16'. All the files of one call need the same."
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
    options = replace(options, decimal=options.decimal or find_decimal(text, layout))
    columns, width = _parse(text, layout, options), len(layout.header)
    # pandas fills an empty or a short row with NaN, as it does a gap. Only the text tells which.
    last, empty = Column("", columns[width - 1]), {}
    if last.gaps.any() or any(pd.notna(cells.array).any() for cells in columns[width:]):
        holds_numbers = last.is_numeric and not last.is_empty
        empty = _empty_rows(text, layout, fewest=width if holds_numbers else 0)
    kept = np.delete(np.arange(len(last)), list(empty)) if empty else range(len(last))
    if empty:  # An empty row has turned integers into floats, and booleans into objects.
        columns = _parse(text, layout, options, list(empty))
    # A row of empty cells may also be a point at which every value is missing.
    end = kept[-1] if len(kept) else 0
    hollow = [row for row, cells in empty.items() if row < end and (width == 1 or cells >= width)]

    def where(row: int) -> str:
        return f"row {layout.header_row + 1 + kept[row]}"

    def as_text(place: int) -> pd.Series[Any]:
        return _parse(text, layout, options, list(empty), as_text=place)[place]

    return Table(
        [
            Column(heading or f"Unnamed: {place}", cells, options, where, partial(as_text, place))
            for place, (heading, cells) in enumerate(zip(layout.header, columns, strict=False))
            if heading or not Column("", cells).is_empty
        ],
        skipped_row=f"Row {layout.header_row + 1 + hollow[0]}" if hollow else "",
    )


def _parse(
    text: bytes, layout: Layout, options: Options, skipped: Sequence[int] = (), as_text: int = -1
) -> list[pd.Series[Any]]:
    """Return the columns, with the one at the place `as_text` exactly as it is written.

    Empty rows are kept, so that rows can be counted. One spare column shows any cells too many.
    """
    width = max(map(len, [layout.header, *layout.first_rows]))
    # Each cell takes at least a separator. pandas would fill in the rest, and run out of memory.
    if text.count(b"\n") * width > 10 * len(text) + 1_000_000:
        raise DatasetError(f"Most rows have far fewer cells than the {width} of the longest.")
    # The few names of series are read fastest as categories, and ISO times as pandas parses.
    by = {str(name).strip().casefold() for name in options.by}
    types = {n: "category" for n, heading in enumerate(layout.header) if heading.casefold() in by}
    first_row = next(iter(layout.first_rows), [])
    times = [place for place, cell in enumerate(first_row) if ISO_TIME.fullmatch(cell)]
    try:
        # pandas warns of mixed types and of odd times, which `Column` looks at later.
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", pd.errors.ParserWarning)
            frame = pd.read_csv(
                layout.body(text),
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=options.decimal or ".",
                header=None,
                names=range(width + 1),
                index_col=False,
                skiprows=skipped or None,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=PANDAS_GAPS if as_text < 0 else [""],
                dtype=(types or None) if as_text < 0 else {as_text: object},
                parse_dates=times if as_text < 0 else None,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning):
        _empty_rows(text, layout, fewest=len(layout.header))  # This names the row, if it can.
        raise
    return [cells for _, cells in frame.items()]


def _empty_rows(text: bytes, layout: Layout, *, fewest: int) -> dict[int, int]:
    """Return the number of cells in each empty row, and refuse a row that is too long or short."""
    width, empty = len(layout.header), {}
    for row, cells in enumerate(records(layout.body(text), layout.separator)):
        # pandas writes a gap in a single column as "", which is one empty cell.
        if not "".join(cells).strip() and (width > 1 or cells != [""]):
            empty[row] = len(cells)
        elif len(cells) < fewest or any(cell.strip() not in PANDAS_GAPS for cell in cells[width:]):
            raise DatasetError(
                f"Row {layout.header_row + 1 + row} has {count(len(cells), 'cell')}, and the "
                f"header names {width}. Name every column, quote any cell that holds the "
                "separator, close every quote, give a gap an empty cell, and delete any notes."
            )
    return empty
