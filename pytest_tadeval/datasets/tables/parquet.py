"""Read a Parquet file, unless it would unpack to more than fits in memory."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from pytest_tadeval.datasets.tables import frames
from pytest_tadeval.errors import DatasetError

UNPACKED = "bytes or more when unpacked"
ROWS_OF_INDICES, ROWS_OF_TEXT = 1 << 16, 16


def read_parquet(path: Path) -> frames.Table:
    try:
        parquet = import_module("pyarrow.parquet")
    except ImportError:
        raise DatasetError("Parquet needs pyarrow: install it, or the extra `parquet`.") from None
    try:
        with path.open("rb") as stream, parquet.ParquetFile(stream) as file:
            frames.check_shape(file.metadata.num_rows, file.metadata.num_columns)
            unpacked = 0
            for size in _sizes(parquet, stream, file.metadata):
                unpacked += size
                frames.check_bytes(unpacked, UNPACKED)
            table = file.read()
        table.validate(full=True)
        return frames.table_of(table.to_pandas())
    except DatasetError:
        raise
    except Exception as error:  # Damaged metadata raises errors of every kind.
        raise DatasetError(f"It is no readable Parquet file: {error!s:.200}") from None


def _sizes(parquet: Any, stream: Any, metadata: Any) -> Iterator[int]:
    """Yield the unpacked size bit by bit, and hold no more than a little of the data.

    The metadata gives the size of all but text, where a file stores a repeated value only once.
    """
    texts: dict[str, bool] = {}
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for number in range(metadata.num_columns):
            chunk, leaf = group.column(number), metadata.schema.column(number)
            yield max(chunk.total_uncompressed_size, chunk.num_values * max(8, leaf.length))
            if leaf.physical_type == "BYTE_ARRAY":
                shares_prefixes = any(kind.startswith("DELTA") for kind in chunk.encodings)
                texts[leaf.path] = texts.get(leaf.path, False) or shares_prefixes
    for name, shares_prefixes in texts.items():
        # A dictionary holds each value once. pyarrow makes none of text that shares prefixes.
        as_dictionary = None if shares_prefixes else [name]
        file = parquet.ParquetFile(stream, metadata=metadata, read_dictionary=as_dictionary)
        rows = ROWS_OF_TEXT if shares_prefixes else ROWS_OF_INDICES
        for batch in file.iter_batches(rows, columns=[name]):
            batch.validate(full=True)
            yield from map(_text_bytes, batch.columns)


def _text_bytes(array: Any) -> int:
    if hasattr(array, "flatten"):  # A list gives its items, and a struct its fields.
        inner = array.flatten()
        return sum(map(_text_bytes, inner if isinstance(inner, list) else [inner]))
    if not hasattr(array, "dictionary"):
        return int(array.nbytes)
    lengths = import_module("pyarrow.compute").binary_length(array.dictionary)
    return int(lengths.take(array.indices).sum().as_py() or 0)
