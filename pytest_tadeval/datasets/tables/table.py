"""From a table's columns to the arrays of a dataset."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.tables import roles
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.errors import DatasetError, InputError


@dataclass(frozen=True)
class Choices:
    """What the user said about the columns. None leaves it to their names and contents."""

    label: Hashable | None
    timestamp: Hashable | None
    features: Iterable[Hashable] | None
    ignore: Iterable[Hashable]
    ordered: bool
    day_first: bool | None


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    index: Column | None = None
    """A frame's index, which may give the times but never a feature."""

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Table:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                f"from_frame needs a pandas DataFrame, not {type(frame).__name__}. Convert it, or "
                "give arrays to Dataset(name, X, y)."
            )

        def where(row: int) -> str:
            return f"row {row} (counted from 0)"

        index = frame.index.to_flat_index()
        return cls(
            [Column(heading, cells, where) for heading, cells in frame.items()],
            Column(index.name or "index", pd.Series(index), where),
        )

    def arrays(self, choices: Choices) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
        """Return X, y and the timestamps."""
        self._check_shape()
        with_index = self.columns + ([self.index] if self.index else [])
        label = self._named(choices.label, "label", self.columns)
        times = self._named(choices.timestamp, "timestamp", with_index)
        features = self._all_named(choices.features, "features")
        ignored = self._all_named(choices.ignore, "ignore")
        taken = Counter(label + times + features + ignored)
        if twice := [column for column, count in taken.items() if count > 1]:
            raise DatasetError(
                f"Column {twice[0]} is named twice in label, timestamp, features and ignore."
            )

        def free() -> list[Column]:
            return [column for column in self.columns if column not in taken]

        label = label or [roles.find_label(free())]
        taken.update(label)
        labels = label[0].labels()
        times = times or roles.find_times(free())
        if not times and self.index:
            times = roles.find_times([self.index])
        taken.update(times)
        timestamps = _timestamps(times, choices) if times else None
        if choices.features is None:
            features = roles.find_features(free(), labels)
        if not features:
            raise DatasetError(
                f"None of the columns {roles.listed(self.columns)} is left as a feature. Features "
                "are columns of numbers; features=[...] names them."
            )
        return np.array([column.values() for column in features]).T, labels, timestamps

    def _check_shape(self) -> None:
        if not self.columns or self.columns[0].cells.empty:
            raise DatasetError("The table has no rows of data.")
        counts = Counter(str(column.heading) for column in self.columns)
        if twice := [heading for heading, count in counts.items() if count > 1]:
            raise DatasetError(f"Several columns are called {twice[0]!r:.60}. Rename them.")

    def _named(self, heading: Hashable | None, option: str, among: list[Column]) -> list[Column]:
        return [] if heading is None else [roles.named(among, heading, option)]

    def _all_named(self, given: Iterable[Hashable] | None, option: str) -> list[Column]:
        if given is None:
            return []
        several = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
        exact = {str(column.heading): column for column in self.columns}
        return [exact.get(str(one)) or roles.named(self.columns, one, option) for one in several]


def _timestamps(columns: list[Column], choices: Choices) -> NDArray[Any]:
    times, *clock = (column.times(choices.day_first) for column in columns)
    if clock:
        if times.dtype.kind != "M" or clock[0].dtype.kind == "M":
            raise DatasetError(
                f"The columns {roles.listed(columns)} are not a date and a time of day. Choose "
                "one with timestamp=."
            )
        times = times + np.round(clock[0] * 1e6).astype("timedelta64[us]")
    # Real series step back now and then. One that keeps doing so is reversed or unsorted.
    back = np.flatnonzero(times[1:] < times[:-1]) + 1
    if choices.ordered and len(back) > 1 and 2 * len(back) > (times[1:] > times[:-1]).sum():
        columns[-1].refuse(
            int(back[0]),
            f"goes back in time, as {len(back)} rows do. Rows run from top to bottom: sort them "
            "oldest first, or pass ordered=False. If the column is no time, name it in features=.",
        )
    return times
