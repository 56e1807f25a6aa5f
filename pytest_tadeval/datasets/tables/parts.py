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
from pytest_tadeval.datasets.tables.column import Column, as_name
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.roles import Roles
from pytest_tadeval.datasets.tables.table import Table, blaming
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.registry import near_matches

RowNumbers = NDArray[np.intp]
NO_ROWS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Part:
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
class Share:
    """The rows of a second table that are about one dataset."""

    table: Table
    rows: RowNumbers | None = None
    """None stands for all."""
    keys: Sequence[Column] = ()
    """The columns that name the datasets."""

    @property
    def others(self) -> list[Column]:
        return [column for column in self.table.with_index if column not in self.keys]


def split(keys: Sequence[Column]) -> dict[str, RowNumbers]:
    """Return the rows that go with each name in these columns, sorted by name."""
    codes, names = np.zeros(1, dtype=np.int64), [""]
    for key in keys:
        own, cells = key.written.distinct
        spelled = [as_name(cell) for cell in cells]
        if (blank := np.array([*(not name for name in spelled), True])[own]).any():
            key.refuse(int(blank.argmax()), "names no dataset. Fill it in, or drop the row.")
        if key is keys[0]:
            codes, names = own, spelled
        else:
            codes, pairs = pd.factorize(codes * len(spelled) + own)
            names = [f"{names[p // len(spelled)]}/{spelled[p % len(spelled)]}" for p in pairs]
    # Cells that differ only in the spaces around them are one name.
    unique, ranks = np.unique(np.array(names, dtype=object), return_inverse=True)
    codes = ranks.astype(np.min_scalar_type(len(unique)))[codes]  # Short integers sort fastest.
    stops = np.cumsum(np.bincount(codes))
    return dict(zip(unique, np.split(np.argsort(codes, kind="stable"), stops[:-1]), strict=True))


@dataclass(frozen=True, eq=False)
class Parts:
    """All the datasets of one call."""

    each: list[Part]
    given: sources.Sources
    options: Options

    def shares(self, argument: str, load: Callable[[Any, Options, str], Table]) -> list[Share]:
        """Return each dataset's share of the table, or dict of tables, that an argument gives."""
        given = getattr(self.options, argument)
        if isinstance(given, Mapping):
            with blaming(f"{argument}="):
                tables = self._by_dataset({as_name(name): each for name, each in given.items()})
            return [
                Share(load(own[0], self.options, argument) if own else Table([]))
                for own in (tables.get(part.name) for part in self.each)
            ]
        table = load(given, self.options, argument)
        with blaming(table.origin):
            if not len(table) or not (keys := self._keys(table, argument)):
                return [Share(table)] * len(self.each)
            named = split(keys)
            with blaming(f"Column {listed(keys)}"):
                rows = self._by_dataset(named)
        return [
            Share(table, np.sort(np.concatenate(rows.get(part.name, [NO_ROWS]))), keys)
            for part in self.each
        ]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each dataset's name by the ways in which another table may write it."""
        names = [part.name for part in self.each]
        pairs = {(_loose(name), name) for name in names} | {
            (_loose(sources.stem(sources.as_path(path))), name)
            for name, path in self.given.items()
            if sources.is_path(path) and not self.options.by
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
        """Tell whether this names one of the datasets, or a file that lies beside them."""
        return self._dataset(name) is not None or _loose(_file_stem(name)) in self._neighbours

    def _by_dataset(self, named: Mapping[str, Any]) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for name, value in named.items():
            if (dataset := self._dataset(name)) is not None:
                found.setdefault(dataset, []).append(value)
        # A single dataset may be one of many in the table. Among several, a stray name is a slip.
        strays = [name for name in named if not self._is_known(name)]
        if strays and (len(self.each) > 1 or not found):
            names = [part.name for part in self.each]
            raise DatasetError(
                f"{strays[0]!r:.60} is none of the datasets {listed(list(map(repr, names)))}."
                f"{near_matches(strays[0], names)} Correct the name or drop its rows. If the "
                "column is not about the datasets, pass a frame without it."
            )
        return found

    def _keys(self, table: Table, argument: str) -> list[Column]:
        """Return the columns of a second table that hold the datasets' names, if it has any."""
        by = [table.find(key.heading) for key in self.each[0].roles.by]
        if by and None not in by:
            return [key for key in by if key is not None]
        unrelated = self.options.features if argument == "train" else [self.options.event_id]
        names = {
            column: [as_name(cell) for cell in column.written.distinct[1][:1000]]
            for column in table.with_index
            if column.heading not in (unrelated or ()) and not column.holds_times
            # Numbers are names only under a heading such as 'dataset' or 'machine_id'.
            if not column.is_numeric or headings.names_a_series(column.heading)
        }
        keys = [column for column in names if any(map(self._dataset, names[column]))]
        keys = [column for column in keys if all(map(self._is_known, names[column]))] or keys
        if len(keys) > 1:
            raise DatasetError(f"The columns {listed(keys)} each name datasets. Keep only one.")
        # The training rows of one clean machine serve every dataset, whatever its name is.
        fewest = 2 if argument == "train" else 1
        others = [c for c in names if len(names[c]) >= fewest and self._names_others(c, names[c])]
        return keys or others[:1]

    def _names_others(self, column: Column, names: list[str]) -> bool:
        """Tell whether a column that names none of the datasets is still about other series.

        Its rows must then not go to these datasets. A single name under a heading such as 'site'
        is taken to mean that the table was already filtered for a single dataset.
        """
        if not _families(part.name for part in self.each).isdisjoint(_families(names)):
            return True
        is_filtered = len(names) == len(self.each) == 1 and not self._is_known(names[0])
        return headings.names_a_series(column.heading) and not is_filtered


def _loose(name: str) -> str:
    """Spell 'Plant 07' and 'plant_7' alike. Names without letters, like 007 and 7, stay apart."""
    if not any(map(str.isalpha, name)):
        return name
    words = re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", name).casefold())
    return " ".join(word.lstrip("0") or "0" for word in words)


def _families(names: Iterable[str]) -> set[str]:
    """Return names without their numbers, so that 'web1' and 'web2' are the same."""
    return {re.sub(r"\d+", "0", _loose(name)) for name in names if not name.isdecimal()}


def _file_stem(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    return sources.stem(path) if path.name and sources.is_table(path) else name
