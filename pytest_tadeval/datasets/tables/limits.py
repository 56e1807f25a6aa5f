"""Sizes past which a file is refused before it is parsed."""

from pytest_tadeval.errors import DatasetError

MAX_BYTES = 2 * 2**30
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000


def check_limit(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise DatasetError(
            f"It has {count:,} {things}, and the limit is {limit:,}. Read it yourself, and give "
            "the arrays to Dataset(name, X, y)."
        )


def check_shape(rows: int, columns: int) -> None:
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, MAX_CELLS, "cells")
