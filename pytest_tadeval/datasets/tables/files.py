"""Read CSV, TSV and Parquet files into tables."""

import io
import re
import stat
import warnings
from collections.abc import Hashable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.tables import limits
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.layout import Layout, find_decimal, find_layout
from pytest_tadeval.datasets.tables.table import Table
from pytest_tadeval.errors import DatasetError, InputError

PARQUET_BATCH_ROWS = 4096
NOT_TEXT = "It is not UTF-8 text. Save it as CSV in UTF-8, or as a .parquet file."


def read_table(path: Path, label: Hashable | None, decimal: str | None) -> Table:
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise DatasetError("It is not a file.")
        limits.check_limit(status.st_size, limits.MAX_BYTES, "bytes")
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
            limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
            batches, unpacked = [], 0
            # In steps, as a small file can repeat a long text beyond any memory.
            for batch in file.iter_batches(PARQUET_BATCH_ROWS):
                batch.validate(full=True)
                batches.append(batch)
                unpacked += batch.nbytes
                limits.check_limit(unpacked, limits.MAX_BYTES, "bytes or more when unpacked")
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
    limits.check_shape(lines, layout.width)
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
