"""A table as a list of columns, and how frames of pandas and polars and streams become one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from pytest_tadeval.datasets.arrays import is_frame
from pytest_tadeval.datasets.stamps import zone_of
from pytest_tadeval.datasets.tables import listed
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.errors import DatasetError, InputError
from pytest_tadeval.registry import near_matches


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    levels: list[Column] = field(default_factory=list)
    """The levels of a frame's index. They are features only if features= names them."""
    index: pd.Index[Any] | None = None
    origin: str = ""
    """What errors call it: a file's path, or an argument."""
    skipped_row: str = ""
    """The first row of empty cells that was skipped in a file."""
    targets: Column | None = None
    """The y of a stream of (x, y) pairs, whose x holds nothing but features."""

    def __post_init__(self) -> None:
        counts = Counter(str(column.heading) for column in self.columns)
        if twice := [heading for heading, count in counts.items() if count > 1]:
            raise DatasetError(f"Several columns are called {twice[0]!r:.60}. Rename them.")

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def with_index(self) -> list[Column]:
        return self.columns + self.levels

    def find(self, heading: object) -> Column | None:
        """Return the column with this heading, in this letter case or else in any."""
        if str(heading) in self._by_heading:
            return self._by_heading[str(heading)]
        text = str(heading).strip().casefold()
        found = [c for name, c in self._by_heading.items() if name.strip().casefold() == text]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _by_heading(self) -> dict[str, Column]:
        return {str(column.heading): column for column in self.levels + self.columns}

    def named(self, names: Iterable[object], argument: str) -> list[Column]:
        """Return the columns that an argument names, and refuse a name that none has."""
        found = []
        for name in names:
            if (column := self.find(name)) is None:
                raise DatasetError(
                    f"{argument}={name!r:.60} names none of the columns {listed(self.columns)}."
                    + near_matches(str(name), self._by_heading)
                )
            found.append(column)
        return found

    def alike(self, columns: Sequence[Column]) -> list[Column]:
        """Return the columns that are headed like these of another table, if it has them all."""
        found = [own for column in columns if (own := self.find(column.heading)) is not None]
        return found if len(found) == len(columns) else []


@contextmanager
def blaming(origin: str) -> Iterator[None]:
    """Start any error about the data with where that comes from."""
    try:
        yield
    except DatasetError as error:
        raise DatasetError(f"{origin}: {error}" if origin else str(error)) from None


def table_of(given: Any, options: Options) -> Table:
    if not is_frame(given):
        return _from_stream(given, options)
    if isinstance(given, pd.Series):
        given = given.to_frame()
    frame = given if isinstance(given, pd.DataFrame) else _from_polars(given)
    index = frame.index
    levels = [] if index.names == [None] and index.dtype.kind in "iu" else range(index.nlevels)
    return Table(
        [Column(heading, cells, options) for heading, cells in frame.items()],
        [
            Column(index.names[n] or "index", pd.Series(index.get_level_values(n)), options)
            for n in levels
        ],
        index if frame is given else None,
    )


def _from_polars(given: Any) -> pd.DataFrame:
    """Go by way of numpy, as polars' own conversion needs pyarrow."""
    frame = (given.to_frame() if hasattr(given, "to_frame") else given).lazy().collect()
    columns = {}
    for series in frame:
        nested = series.dtype.is_nested()
        cells = pd.Series(series.to_list() if nested else series.to_numpy())
        if zone := zone_of(series.dtype):
            cells = cells.dt.tz_localize("UTC").dt.tz_convert(zone)
        elif type(series.dtype).__name__ in ("Categorical", "Enum"):
            cells = cells.astype("category")
        columns[series.name] = cells
    return pd.DataFrame(columns, copy=False)


def _from_stream(given: object, options: Options) -> Table:
    refusal = InputError(
        "A table is a pandas or polars DataFrame, or (x, y) pairs in which x is a dict, not "
        f"{type(given).__name__}. Give arrays to Dataset(name, X, y), and a path to from_file."
    )
    if not isinstance(given, Iterable):
        raise refusal
    if getattr(given, "n_samples", 0) is None:
        raise InputError("This stream may have no end. Give a part of it, as in .take(10_000).")
    points, targets = [], []
    for pair in given:
        if not (isinstance(pair, Sequence) and len(pair) == 2 and isinstance(pair[0], Mapping)):
            raise refusal
        points.append(dict(pair[0]))  # A generator may fill one dict again and again.
        targets.append(pair[1])
    return replace(table_of(pd.DataFrame(points), options), targets=Column("y", pd.Series(targets)))
