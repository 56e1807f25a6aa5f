"""The series in the user's tables, and which rows of a second table belong to each."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PureWindowsPath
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
                tables = self._by_dataset({as_name(k): v for k, v in given.items()}, argument)
            if twice := [name for name, own in tables.items() if len(own) > 1]:
                raise DatasetError(f"{argument}= has several keys for {twice[0]!r}. Keep only one.")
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
                rows = self._by_dataset(named, argument)
                if argument in ("events", "exclude") and not self.options.by:
                    self._check_names_series(keys[0], named, argument)
        return [
            Share(table, np.sort(np.concatenate(rows.get(part.name, [NO_ROWS]))), keys)
            for part in self.each
        ]

    @cached_property
    def _names(self) -> dict[str, str]:
        """Each dataset by the names that mean it: its own, and that of its file.

        Letter case does not count, unless it is all that tells two datasets apart.
        """
        own = {part.name: part.name for part in self.each}
        pairs = {(name.casefold(), name) for name in own} | {
            (spelling.casefold(), name)
            for name, path in self.given.items()
            if sources.is_path(path) and not self.options.by
            for spelling in sources.file_names(sources.as_path(path))
        }
        counts = Counter(spelling for spelling, _ in pairs)
        return {spelling: name for spelling, name in pairs if counts[spelling] == 1} | own

    @cached_property
    def _neighbours(self) -> set[str]:
        return {name.casefold() for name in sources.neighbours(self.given)}

    def _dataset(self, name: str) -> str | None:
        return self._names.get(name, self._names.get(name.casefold()))

    def _by_dataset(self, named: Mapping[str, Any], argument: str) -> dict[str, list[Any]]:
        """Hand each value to the dataset that its key names, and refuse a key that may be a slip.

        A table may also be about files beside the datasets. And if there is a single dataset, it
        may be one of many in the table. But a name that is nearly a dataset's is always an error,
        and so is a list of names that includes it.
        """
        found: dict[str, list[Any]] = {}
        for name, value in named.items():
            if (dataset := self._dataset(name)) is not None:
                found.setdefault(dataset, []).append(value)
        is_one_of_many = len(self.each) == len(found) == 1
        strays = [name for name in named if self._dataset(name) is None]
        near = set(map(_loosely, self._names if strays else ()))
        for name in strays:
            is_near = not near.isdisjoint(map(_loosely, [name, *re.split("[,;]", name)]))
            if is_near or not (is_one_of_many or name.casefold() in self._neighbours):
                names = [part.name for part in self.each]
                raise DatasetError(
                    f"{name!r:.60} is none of the datasets {listed(list(map(repr, names)))}."
                    f"{near_matches(name, names)} Spell it as the dataset does, or drop its rows. "
                    f"To give a dataset a whole table, pass {argument}={{{names[0]!r}: table}}."
                )
        return found

    def _check_names_series(self, key: Column, names: Iterable[str], argument: str) -> None:
        """Refuse to drop a log's rows by a column such as 'cause', in which 'pump' is no name."""
        if headings.names_a_series(key.heading, headings.SERIES_IN_LOGS):
            return
        own = self.each[0].name
        for name in names:
            is_known = self._dataset(name) is not None or name.casefold() in self._neighbours
            if not is_known and not _kinds([name]) & _kinds([own]):
                raise DatasetError(
                    f"It holds both {own!r} and {name!r:.60}, so it may name series or describe "
                    f"the periods. Call it 'dataset' to take only the rows of {own!r}, or pass "
                    f"{argument}={{{own!r}: table}} to take them all."
                )

    def _keys(self, table: Table, argument: str) -> list[Column]:
        """Return the columns of a second table that hold the datasets' names, if it has any."""
        by = [table.find(key.heading) for key in self.each[0].roles.by]
        if by and None not in by:
            return [key for key in by if key is not None]
        unrelated = self.options.features if argument == "train" else [self.options.event_id]
        kinds = headings.SERIES_IN_LOGS if argument in ("events", "exclude") else headings.SERIES
        headed = [c for c in table.with_index if headings.names_a_series(c.heading, kinds)]
        names = {
            column: [as_name(cell) for cell in column.written.distinct[1][:1000]]
            for column in table.with_index
            if column.heading not in (unrelated or ()) and not column.holds_times
            # Numbers are names only under a heading such as 'dataset' or 'machine_id'.
            if not column.is_numeric or column in headed
        }
        matching = [column for column in names if any(map(self._dataset, names[column]))]
        # One other name does no harm in training rows, or beside a frame that was given no name.
        fewest = 2 if argument == "train" or [it.name for it in self.each] == ["frame"] else 1
        possible = [c for c in names if c in matching or len(names[c]) >= fewest]
        keys = (
            [column for column in matching if column.plain == "dataset"]
            or [column for column in matching if column in headed]
            or [column for column in possible if column in matching or column in headed]
            or [c for c in possible if _kinds(names[c]) & _kinds(it.name for it in self.each)]
        )
        if len(keys) > 1:
            raise DatasetError(
                f"The columns {listed(keys)} may each name the datasets. Call the one that does "
                f"'dataset', or pass a dict by name, as in "
                f"{argument}={{{self.each[0].name!r}: table}}."
            )
        return keys


def _loosely(name: str) -> str:
    """Spell names alike that a person could mix up. This leads to errors, and never to a match.

    >>> _loosely("Plant 7") == _loosely("data/plant_07.csv")
    True
    """
    stem = sources.stem(path) if sources.is_table(path := PureWindowsPath(name)) else name
    words = headings.words(unicodedata.normalize("NFKC", stem))
    return "".join(f"{word.lstrip('0')}#" if word.isdecimal() else word for word in words)


def _kinds(names: Iterable[str]) -> set[str]:
    """Return names without their digits, which shows that 'web2' is a series if 'web1' is."""
    return {re.sub(r"\d", "", _loosely(name)) for name in names if not name.isdecimal()}
