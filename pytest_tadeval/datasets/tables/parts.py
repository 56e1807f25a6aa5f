"""The series in the user's tables, and which rows of a second table belong to each."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, filterfalse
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
from pytest_tadeval.validation import one_or_many
from pytest_tadeval.wording import folded

EVERY_SERIES = re.compile(r"^(?:all|alle|any|both|each|every|\*)(?: |$)|^global$|\bwide$", re.I)
"""A cell such as 'all pumps' or 'site-wide'."""


@dataclass(frozen=True, eq=False)
class Share:
    """The rows of a table that are about one dataset."""

    table: Table
    rows: NDArray[np.intp] | slice
    keys: Sequence[Column]
    """The columns that name the datasets."""

    def __len__(self) -> int:
        return len(self.table if isinstance(self.rows, slice) else self.rows)

    @property
    def others(self) -> list[Column]:
        return [column for column in self.table.with_index if column not in self.keys]


@dataclass(frozen=True, eq=False)
class Part(Share):
    """The rows of the user's data that become one dataset."""

    name: str
    roles: Roles
    stamps: Stamps | None


def split(keys: Sequence[Column]) -> dict[str, NDArray[np.intp]]:
    """Return the rows that go with each name in these columns, sorted by name."""
    names = [_names_in(key) for key in keys]
    groups: Any = names[0].groupby(names, observed=True).indices
    return dict(sorted(sources.by_name(groups, lambda it: "/".join(one_or_many(it))).items()))


def _names_in(key: Column) -> pd.Series[Any]:
    codes, cells = key.written.distinct
    names = pd.Series(pd.Categorical([*map(as_name, cells), ""])[codes])
    if (blank := names == "").any():
        key.refuse(int(blank.argmax()), "names no dataset. Fill it in, or drop the row.")
    return names


@dataclass(frozen=True, eq=False)
class Parts:
    """All the datasets of one call."""

    each: list[Part]
    given: sources.Sources
    options: Options

    def rows_of(self, argument: str) -> list[Share]:
        """Return each dataset's labels or training rows. None may be left without."""
        shares = self.shares(argument, sources.open_rows)
        if lacking := [it.name for it, share in zip(self.each, shares, strict=True) if not share]:
            raise DatasetError(f"{argument}=: It has no rows for {lacking[0]!r}.")
        return shares

    def shares(self, argument: str, load: Callable[[Any, Options, str], Table]) -> list[Share]:
        """Return each dataset's share of the table, or dict of tables, that an argument gives."""
        given = getattr(self.options, argument)
        if isinstance(given, Mapping):
            with blaming(f"{argument}="):
                tables = self._by_dataset(sources.by_name(given, as_name), argument)
            if twice := [name for name, own in tables.items() if len(own) > 1]:
                raise DatasetError(f"{argument}= has several keys for {twice[0]!r}. Keep only one.")
            return [
                Share(load(own[0], self.options, argument) if own else Table([]), slice(None), ())
                for own in (tables[part.name] for part in self.each)
            ]
        table = load(given, self.options, argument)
        with blaming(table.origin):
            if not len(table) or not (keys := self._keys(table, argument)):
                return [Share(table, slice(None), ())] * len(self.each)
            # In a log, the 'pump' in a column such as 'cause' need not be a series.
            may_describe = argument in ("events", "exclude") and not self.options.by
            sure = not may_describe or headings.names_a_series(keys[0].heading, in_log=True)
            rows = self._by_dataset(split(keys), argument, f"Column {listed(keys)}: ", sure=sure)
        none = np.empty(0, dtype=np.intp)
        return [Share(table, np.sort(np.hstack([none, *rows[it.name]])), keys) for it in self.each]

    @cached_property
    def _names(self) -> dict[str, str]:
        """Each dataset by the names that mean it: its own, and that of its file.

        Letter case does not count, unless it is all that tells two datasets apart.
        """
        own = {part.name: part.name for part in self.each}
        pairs = {(folded(name), name) for name in own} | {
            (folded(spelling), name)
            for name, path in self.given.items()
            if sources.is_path(path) and not self.options.by
            for spelling in sources.file_names(sources.as_path(path))
        }
        counts = Counter(spelling for spelling, _ in pairs)
        return {spelling: name for spelling, name in pairs if counts[spelling] == 1} | own

    def _dataset(self, name: str) -> str:
        return self._names.get(name, self._names.get(folded(name), ""))

    def _by_dataset(
        self, named: Mapping[str, Any], argument: str, place: str = "", *, sure: bool = True
    ) -> dict[str, list[Any]]:
        """Hand each value to the dataset that its key names, and refuse a key that may be a slip.

        A table may also be about files beside the datasets. A single dataset may be one of many
        in the table, if it is `sure` that the keys are series, or they differ only in digits.
        """
        found = defaultdict(list)
        for name, value in named.items():
            found[self._dataset(name)].append(value)
        if not found.pop("", None):
            return found
        names = [part.name for part in self.each]
        near, neighbours = set(map(_loosely, self._names)), sources.neighbours(self.given)
        for name in filterfalse(self._dataset, named):
            is_one_of_many = len(names) == len(found) == 1 and (sure or _alike([name], names))
            # A list such as 'pump, fan' has our name among its words, and so has 'pump (north)'.
            words = headings.words(name)
            pieces = (" ".join(words[a:b]) for a, b in combinations(range(len(words) + 1), 2))
            lists_ours = not near.isdisjoint(map(_loosely, pieces))
            is_another = name.casefold() in neighbours or (
                is_one_of_many and not lists_ours and not EVERY_SERIES.search(name)
            )
            if not is_another or _loosely(name) in near:
                raise DatasetError(
                    f"{place}{name!r:.60} is none of the datasets {listed(list(map(repr, names)))}."
                    f"{near_matches(name, names)} Give each row the name of one series, under a "
                    "heading such as 'dataset', and drop the rows of other series. To give a "
                    f"dataset a whole table, pass {argument}={{{names[0]!r}: table}}."
                )
        return found

    def _keys(self, table: Table, argument: str) -> list[Column]:
        """Return the columns of a second table that hold the datasets' names, if it has any."""
        if by := table.alike(self.each[0].keys):
            return by
        unrelated = self.options.features if argument == "train" else [self.options.event_id]
        is_log = argument in ("events", "exclude")
        headed = [c for c in table.with_index if headings.names_a_series(c.heading, in_log=is_log)]
        names = {
            column: [as_name(cell) for cell in column.written.distinct[1][:1000]]
            for column in table.with_index
            if column.heading not in (unrelated or ()) and not column.holds_times
            # Numbers are names only under a heading such as 'dataset' or 'machine_id'.
            if not column.is_numeric or column in headed
        }
        own = [part.name for part in self.each]
        matching = [column for column in names if any(map(self._dataset, names[column]))]
        # One other name does no harm in training rows, or beside a frame that was given no name.
        fewest = 2 if argument == "train" or own == ["frame"] else 1
        possible = [c for c in names if c in matching or len(names[c]) >= fewest]
        keys = (
            [column for column in matching if column.plain == "dataset"]
            or [column for column in matching if column in headed]
            or [column for column in possible if column in matching or column in headed]
            or [column for column in possible if _alike(names[column], own)]
        )
        if len(keys) > 1:
            raise DatasetError(
                f"The columns {listed(keys)} may each name the datasets. Call the one that does "
                f"'dataset', or pass a dict by name, as in {argument}={{{own[0]!r}: table}}."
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


def _alike(names: Iterable[str], own: Iterable[str]) -> bool:
    """Tell whether a name is one of our `own` but for its digits, as 'web2' is for 'web1'."""
    theirs, ours = (
        {re.sub(r"\d", "", _loosely(name)) for name in some if not name.isdecimal()}
        for some in (names, own)
    )
    return not theirs.isdisjoint(ours)
