"""Where a dataset's incidents lie, and what the user's log says about them."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.wording import printable

if TYPE_CHECKING:
    import pandas as pd

LONGEST_DETAILS = 120


class IncidentRows(Struct, frozen=True, eq=False):
    """The rows of each incident, as half-open ranges that are sorted by their start.

    They may touch or overlap. Together they cover exactly the rows that are labelled anomalous.

    >>> IncidentRows.of(np.array([True, True, False, True])).stops.tolist()
    [2, 4]
    """

    starts: Ints
    stops: Ints
    leads: Floats
    """The seconds from each logged start to the time of the incident's first row."""

    @classmethod
    def of(cls, labels: Bools) -> IncidentRows:
        """Take each run of anomalous rows as one incident."""
        events = Events.of(labels)
        return cls(events.starts, events.stops, np.zeros(len(events)))

    def __len__(self) -> int:
        return len(self.starts)

    def flags(self, n: int) -> Bools:
        """Return the labels of n rows."""
        return union_of_ranges(self.starts, self.stops, n)

    def before(self, row: int) -> IncidentRows:
        """Return these incidents as they are in data that ends before this row."""
        kept = self.starts < row
        return IncidentRows(self.starts[kept], self.stops[kept].clip(max=row), self.leads[kept])

    def places_in(self, other: IncidentRows) -> Ints:
        """Return, for each incident, the number of its counterpart in `other`, or -1.

        Incidents with the same rows pair first. Each of the rest then takes the nearest unpaired
        one that it overlaps or touches, so an incident keeps its name if its times are corrected.
        """
        same_rows = defaultdict(list)
        for place, rows in enumerate(zip(other.starts.tolist(), other.stops.tolist(), strict=True)):
            same_rows[rows].append(place)
        own = (same_rows[it] for it in zip(self.starts.tolist(), self.stops.tolist(), strict=True))
        places = np.array([same.pop(0) if same else -1 for same in own], dtype=np.intp)
        unpaired = ~np.isin(np.arange(len(other)), places)
        for number in np.flatnonzero(places < 0).tolist():
            start, stop = self.starts[number], self.stops[number]
            near = np.flatnonzero(unpaired & (other.starts <= stop) & (start <= other.stops))
            if len(near):
                distances = abs(other.starts[near] - start) + abs(other.stops[near] - stop)
                places[number] = near[distances.argmin()]
                unpaired[places[number]] = False
        return places


class Log(Struct, frozen=True, eq=False):
    """The user's table of incidents. Several datasets may share it."""

    times: Stamps
    """The logged start and end of each record, as an array of two columns."""
    frame: pd.DataFrame
    """These times as `start` and `end`, and all the other columns."""
    ids: list[str] | None
    """The name of each record, if the user said which column has them."""
    described_by: list[Any]
    """The columns that name neither the incident nor its series."""

    def details(self, record: int) -> str:
        cells = {name: self.frame[name].iloc[[record]].dropna() for name in self.described_by}
        text = ", ".join(f"{name}: {cell}" for name, known in cells.items() for cell in known)
        text = printable(" ".join(text.split()))
        return text if len(text) <= LONGEST_DETAILS else f"{text[: LONGEST_DETAILS - 3]}..."


class LoggedIncidents(Struct, frozen=True, eq=False):
    """The part of a log that is about one dataset."""

    log: Log
    rows: IncidentRows
    records: Ints
    """For each of `rows`, the number of its record in the log."""
    outside: int
    """How many records lie before the dataset's first row or after its last."""

    def shifted(self, by: int) -> LoggedIncidents:
        rows = replace(self.rows, starts=self.rows.starts + by, stops=self.rows.stops + by)
        return replace(self, rows=rows)


def union_of_ranges(starts: Ints, stops: Ints, n: int) -> Bools:
    """Mark the rows of all these ranges, however they overlap, in one pass over the rows.

    >>> union_of_ranges(np.array([0, 1]), np.array([2, 3]), 4).tolist()
    [True, True, True, False]
    """
    order = np.argsort(starts)
    stops = np.maximum.accumulate(stops[order])
    starts = np.maximum(starts[order], np.concatenate([[0], stops[:-1]]))
    edges = np.concatenate([[0], np.column_stack([starts, stops]).ravel(), [n]])
    return np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))
