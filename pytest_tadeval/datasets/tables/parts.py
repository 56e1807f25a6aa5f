"""The series in the user's tables, and which rows of a second table belong to each."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.datasets.tables import headings, listed, sources
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.frames import Table, blaming
from pytest_tadeval.datasets.tables.roles import Roles
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.registry import near_matches

RowNumbers = NDArray[np.intp]
NO_ROWS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class TablePart:
    """The rows of a table that become one dataset."""

    name: str
    table: Table
    roles: Roles
    rows: RowNumbers | None
    """None stands for all."""
    stamps: Stamps | None

    def __len__(self) -> int:
        return len(self.table if self.rows is None else self.rows)

    def own(self, values: NDArray[Any]) -> NDArray[Any]:
        """Pick this part's values from those of the whole table."""
        return values if self.rows is None else values[self.rows]


@dataclass(frozen=True, eq=False)
class AssignedRows:
    """The rows of a second table that are about one dataset."""

    table: Table
    rows: RowNumbers | None = None
    """None if the table names no datasets."""
    keys: Sequence[Column] = ()

    @property
    def others(self) -> list[Column]:
        return [column for column in self.table.with_index if column not in self.keys]


def split(keys: Sequence[Column]) -> dict[str, RowNumbers]:
    """Return the rows that go with each name in these columns, sorted by name."""
    codes, names = np.zeros(1, dtype=np.intp), [""]
    for key in keys:
        own, cells = key.distinct
        spelled = [_spelled(cell) for cell in cells]
        if (blank := np.array([*(not name for name in spelled), True])[own]).any():
            key.refuse(int(blank.argmax()), "names no dataset. Fill it in, or drop the row.")
        if key is keys[0]:
            codes, names = own, spelled
        else:
            codes, pairs = pd.factorize(codes * len(spelled) + own)
            names = [f"{names[p // len(spelled)]}/{spelled[p % len(spelled)]}" for p in pairs]
    # Cells that differ only in the spaces around them are one name.
    unique, ranks = np.unique(np.array(names, dtype=object), return_inverse=True)
    codes = ranks.astype(np.min_scalar_type(len(unique)))[codes]  # Short integers sort by radix.
    stops = np.cumsum(np.bincount(codes))
    return dict(zip(unique, np.split(np.argsort(codes, kind="stable"), stops[:-1]), strict=True))


@dataclass(frozen=True, eq=False)
class TableParts:
    """All the datasets of one call."""

    each: list[TablePart]
    given: sources.Sources

    def shares(
        self, option: str, given: object, load: Callable[[object], Table]
    ) -> list[AssignedRows]:
        """Return each dataset's share of a table, or of a dict of tables by name."""
        if isinstance(given, Mapping):
            with blaming(f"{option}="):
                tables = self._by_dataset({_spelled(name): each for name, each in given.items()})
            loaded = [load(tables[p.name][0]) if p.name in tables else None for p in self.each]
            return [
                AssignedRows(Table([]), NO_ROWS) if t is None else AssignedRows(t) for t in loaded
            ]
        table = load(given)
        with blaming(table.origin):
            keys = self._keys(table, option) if len(table) else []
            if not keys:
                return [AssignedRows(table)] * len(self.each)
            with blaming(f"Column {listed(keys)}"):
                rows = self._by_dataset(split(keys))
        return [
            AssignedRows(table, np.sort(np.concatenate(rows.get(part.name, [NO_ROWS]))), keys)
            for part in self.each
        ]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each dataset's name by the ways in which another table may write it."""
        names = [part.name for part in self.each]
        pairs = {(_loose(name), name) for name in names} | {
            (_loose(sources.stem(sources.as_path(path))), name)
            for name, path in self.given.items()
            if sources.is_path(path) and not self.each[0].roles.by
        }
        counts = Counter(key for key, _ in pairs)
        return {key: name for key, name in pairs if counts[key] == 1} | {n: n for n in names}

    @cached_property
    def _neighbours(self) -> set[str]:
        return {_loose(name) for name in sources.neighbours(self.given)}

    def _dataset(self, name: str) -> str | None:
        spellings = [name, _loose(name), _loose(_file_stem(name))]
        return next((self._spellings[s] for s in spellings if s in self._spellings), None)

    def _is_known(self, name: str) -> bool:
        return self._dataset(name) is not None or _loose(_file_stem(name)) in self._neighbours

    def _by_dataset(self, named: Mapping[str, Any]) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for name, value in named.items():
            if (dataset := self._dataset(name)) is not None:
                found.setdefault(dataset, []).append(value)
        # A single dataset is taken to be one of many. Among several, a stray name is a slip.
        if len(self.each) > 1 or not found:
            names = [part.name for part in self.each]
            for name in (name for name in named if not self._is_known(name)):
                raise DatasetError(
                    f"{name!r:.60} is none of the datasets {listed(names)}. Correct it, or drop "
                    f"its rows.{near_matches(name, names)}"
                )
        return found

    def _keys(self, table: Table, option: str) -> list[Column]:
        """Return the columns of a second table that hold the datasets' names, if it has any."""
        by = [table.find(key.heading) for key in self.each[0].roles.by]
        if by and None not in by:
            return [key for key in by if key is not None]
        features = {str(column.heading) for column in self.each[0].roles.features or ()}
        shares, doubtful = dict[Column, float](), []
        kinds = headings.SERIES_NAMES
        if len(self.each) > 1 and option in ("events", "exclude"):
            own = {word for part in self.each for word in headings.words(part.name)[:1]}
            kinds = kinds | headings.EQUIPMENT | set(filter(str.isalpha, own))
        for column in table.with_index:
            # Numbers are names only under a heading such as 'machine_id', or 'fan' beside 'fan_2'.
            like_names = headings.names_a_series(column.heading, kinds)
            numbers = column.is_numeric and not like_names
            if option == "train" and str(column.heading) in features:
                continue
            if column.holds_times or (numbers and not self._may_be_numbered(column, option)):
                continue
            names = [_spelled(cell) for cell in column.distinct[1][:1000]]
            if numbers:
                doubtful += [column] if names and all(map(self._dataset, names)) else []
            elif not names:
                shares |= {column: 0.0} if like_names and len(self.each) > 1 else {}
            elif known := self._count_known(names, like_names=like_names):
                shares[column] = known / len(names)
            elif self._may_name_datasets(names, option, like_names=like_names):
                doubtful.append(column)
        best = [column for column, share in shares.items() if share == max(shares.values())]
        if len(best) > 1:
            raise DatasetError(f"The columns {listed(best)} each name datasets. Keep only one.")
        if doubtful and not best:
            doubtful[0].refuse(
                0,
                "looks like the name of a dataset. If it is one, call the column 'dataset' and "
                f"write the names like {listed([repr(part.name) for part in self.each])}. If not, "
                "give a frame without this column.",
            )
        return best

    def _count_known(self, names: list[str], *, like_names: bool) -> int:
        """A reason such as 'maintenance' is no name merely because a file is called that."""
        sure = like_names or self._look_like_ours(names) or any(map(self._dataset, names))
        return sum(map(self._is_known, names)) if sure else 0

    def _look_like_ours(self, names: list[str]) -> bool:
        return not _families(part.name for part in self.each).isdisjoint(_families(names))

    def _may_be_numbered(self, column: Column, option: str) -> bool:
        """Whether a table of periods may name numbered datasets in this column of numbers."""
        placed = headings.STARTS | headings.ENDS | headings.POSITIONS
        numbered = len(self.each) > 1 and self.each[0].name.isdecimal()
        return numbered and option in ("events", "exclude") and placed.isdisjoint(column.words)

    def _may_name_datasets(self, names: list[str], option: str, *, like_names: bool) -> bool:
        if len(names) == 1 and option == "train":  # The one clean machine that trains them all.
            return False
        return self._look_like_ours(names) or (like_names and len(names) + len(self.each) > 2)


def _spelled(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _loose(name: str) -> str:
    """Spell 'Plant 07' and 'plant_7' alike."""
    words = re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", name).casefold())
    return " ".join(word.lstrip("0") or "0" for word in words)


def _families(names: Iterable[str]) -> set[str]:
    return {re.sub(r"\d+", "0", _loose(name)) for name in names if not name.isdecimal()}


def _file_stem(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    return sources.stem(path) if path.name and sources.is_table(path) else name
