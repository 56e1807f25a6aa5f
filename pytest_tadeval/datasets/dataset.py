"""Labelled points, with the protocol by which they are run."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.datasets import arrays
from pytest_tadeval.datasets.arrays import Features, read_only
from pytest_tadeval.datasets.fingerprint import digest_steps, digest_values
from pytest_tadeval.datasets.incidents import IncidentRows, LoggedIncidents
from pytest_tadeval.datasets.protocol import Protocol
from pytest_tadeval.datasets.readers import NamedDatasets as NamedDatasets
from pytest_tadeval.datasets.readers import Readers
from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.datasets.tables import listed
from pytest_tadeval.errors import InputError
from pytest_tadeval.registry import suggesting_keywords
from pytest_tadeval.validation import whole_number
from pytest_tadeval.wording import count, printable

if TYPE_CHECKING:
    import pandas as pd

Rows = slice | NDArray[np.int_]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Dataset(Readers):
    """Points and their labels. `from_file`, `from_frame` and `many` make datasets of tables.

    >>> dataset = Dataset("pump", [0.1, 0.2, 9.0, 0.1], [0, 0, 1, 0])
    >>> dataset
    <Dataset 'pump': 4 points × 1 feature, 1 anomalous in 1 incident>
    >>> dataset.X.shape
    (4, 1)

    Args:
        name: The dataset's name in baselines and reports.
        X: The values: n numbers, or n rows of d features. NaN marks a gap. They are copied.
        y: For each row, 1 or true if it is anomalous, and otherwise 0 or false.
        events: The log of incidents, in place of `y`: a list, a frame or a file of (start, end)
            pairs or of instants. Both ends are included. They are times if there are `timestamps`,
            and otherwise rows. `[]` says that the data is known to be normal.
        event_id: The heading of the log's column that names the incidents, such as "ticket".
        unlabelled: True, in place of `y`, for data that nobody has labelled. A check then compares
            the detector's alerts with those of its baseline.
        columns: The features' names. A frame that is given as `X` brings its own.
        timestamps: A datetime or a number for each row.
        excluded: True for each row that the detector sees and no metric counts.
        ordered: False if the order of the rows means nothing. Runs then shuffle the rows.
        protocol: How the dataset is run by default, such as `Protocol(warmup=500)`.
        period: The length of a season in rows, or a function that finds it when it is first needed.
    """

    name: str
    X: NDArray[np.float64]
    """The features, as a read-only array of n rows and d columns."""
    y: NDArray[np.bool_]
    """True for each anomalous row."""
    unlabelled: bool
    columns: tuple[Hashable, ...] | None
    originals: Mapping[Hashable, pd.Series[Any]]
    """The features that are not float64 in the user's table, as they are there."""
    non_numeric: tuple[Hashable, ...]
    """The features of text or times. `X` has only a stand-in for them: a code, or seconds."""
    left_out: Mapping[Hashable, str]
    """The table's columns that are no features, each with the reason."""
    training_rows: int
    """How many rows `train=` put before the data."""
    timestamps: NDArray[Any] | None
    zone: tzinfo | None
    """The time zone that the stamps came with. They are kept in UTC."""
    tick: float
    """The seconds in one unit of time stamps that are numbers."""
    excluded: NDArray[np.bool_] | None
    ordered: bool
    protocol: Protocol
    public: bool
    """Whether it comes from the built-in catalog, so that a report may show its values."""
    _logged: LoggedIncidents | None
    _time_name: Hashable
    _period: int | Callable[[Dataset], int | None] | None

    @suggesting_keywords(
        " The keywords for tables go to a reader, as in "
        "Dataset.from_frame(pandas.DataFrame(X), train=...)."
    )
    def __init__(
        self,
        name: str,
        X: ArrayLike | Features | None = None,
        y: ArrayLike | None = None,
        *,
        events: object = None,
        event_id: Hashable | None = None,
        unlabelled: bool = False,
        columns: Iterable[Hashable] | None = None,
        timestamps: ArrayLike | Stamps | None = None,
        excluded: ArrayLike | None = None,
        ordered: bool = True,
        protocol: Protocol | None = None,
        period: int | Callable[[Dataset], int | None] | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip() or X is None:
            raise InputError(
                "Dataset takes a name and arrays, as in Dataset('pump', X, y). Read a file with "
                "Dataset.from_file(path), and a DataFrame with Dataset.from_frame(frame)."
            )
        for argument, flag in (("ordered", ordered), ("unlabelled", unlabelled)):
            if not isinstance(flag, bool):
                raise InputError(f"{argument} must be True or False, not {flag!r}.")
        if (y is not None) + (events is not None) + unlabelled != 1:
            raise InputError(
                "Give exactly one of y (a label for each row), events= (the incidents) and "
                "unlabelled=True. Dataset.from_frame(frame) finds the labels in a frame's column."
            )
        if not isinstance(protocol, Protocol | None):
            raise InputError(f"protocol must be a Protocol, not {protocol!r}.")
        if period is not None and not callable(period):
            period = whole_number("period", period, least=1)
        for whose, cells in {"y's": y, "The times'": timestamps, "excluded's": excluded}.items():
            arrays.check_same_order(whose, X, cells, of="X")

        features = _features(X, columns)
        n = len(features.values)
        stamps = arrays.as_stamps(timestamps, n)
        if ordered:
            arrays.check_oldest_first(name, stamps, X, y)
        logged = _logged(name, n, stamps, events, event_id)
        if y is None:
            y = logged.rows.flags(n) if logged else np.zeros(n, dtype=bool)
        if excluded is not None:
            excluded = arrays.as_flags("excluded", "a row that does not count", excluded, n)
        flags = arrays.as_flags("y", "an anomaly", y, n)
        vars(self).update(
            name=name,
            X=read_only(features.values),
            y=flags,
            unlabelled=unlabelled,
            columns=features.columns,
            originals=features.originals,
            non_numeric=features.non_numeric,
            left_out=features.left_out,
            training_rows=features.training_rows,
            timestamps=read_only(stamps.values) if stamps else None,
            zone=stamps.zone if stamps else None,
            tick=stamps.tick if stamps else 1.0,
            excluded=excluded if excluded is not None and np.any(excluded) else None,
            ordered=ordered,
            protocol=(protocol or Protocol()).completed(ordered=ordered),
            public=False,
            _logged=logged,
            _time_name=stamps.name if stamps else None,
            _period=period,
        )

    def to_frame(self, rows: Rows = slice(None)) -> pd.DataFrame:
        """Return a copy of the features with their own names and types, indexed by time.

        Args:
            rows: The rows to take. The default is all of them.

        >>> Dataset("a", [0.5, 9], [0, 1], columns=["flow"], timestamps=[0, 60]).to_frame()
            flow
        0    0.5
        60   9.0
        """
        import pandas as pd

        names = self.columns and pd.Index(self.columns, tupleize_cols=False)
        frame = pd.DataFrame(self.X[rows], columns=names, copy=True)
        for name, cells in self.originals.items():
            frame[name] = cells.iloc[rows].reset_index(drop=True).copy()
        frame.index = self.time_index(rows)
        return frame

    def time_index(self, rows: Rows = slice(None)) -> pd.Index[Any]:
        """Return the times of these rows in their own zone, or else the rows' numbers."""
        import pandas as pd

        if self.timestamps is None:
            return pd.RangeIndex(len(self))[rows]
        return Stamps(self.timestamps[rows], self.zone, name=self._time_name).index()

    @cached_property
    def period(self) -> int | None:
        """The length of a season in points, if one is known."""
        return self._period(self) if callable(self._period) else self._period

    @property
    def incidents(self) -> pd.DataFrame:
        """The incidents in this data: their logged `start` and `end`, and the log's other columns.

        There is a row for each of `incident_rows`. Without a log, each run of anomalous rows is
        an incident.

        >>> Dataset("a", [0.5, 9, 8, 0.4], events=[(1, 1), (2, 2)]).incidents
           start  end
        0      1    1
        1      2    2
        """
        import pandas as pd

        if self._logged:
            return self._logged.log.frame.reindex(self._records).reset_index(drop=True)
        starts, stops = self.incident_rows.starts, self.incident_rows.stops
        return pd.DataFrame({"start": self.time_index(starts), "end": self.time_index(stops - 1)})

    @cached_property
    def incident_rows(self) -> IncidentRows:
        """The rows of each incident. Without a log, each run of anomalous rows is one."""
        return self._logged.rows if self._logged else IncidentRows.of(self.y)

    @property
    def incidents_outside(self) -> int:
        """How many of the log's incidents lie before the first row or after the last."""
        return self._logged.outside if self._logged else 0

    @cached_property
    def incident_ids(self) -> tuple[str, ...] | None:
        """The id of each of `incident_rows`, or "" if it has none. None without `event_id`."""
        if self._logged is None or (ids := self._logged.log.ids) is None:
            return None
        return tuple(ids[record] if record >= 0 else "" for record in self._records.tolist())

    def incident_id(self, incident: int) -> str:
        """Return the id of one of `incident_rows`, or "" if it has none."""
        return self.incident_ids[incident] if self.incident_ids else ""

    def incident_name(self, incident: int) -> str:
        """Return the id of one of `incident_rows`, or else its times or its rows."""
        if name := self.incident_id(incident):
            return printable(name)
        first, last = self.incident_rows.starts[incident], self.incident_rows.stops[incident] - 1
        if self.timestamps is not None and self._logged and self._records[incident] >= 0:
            return self._logged.log.times.take(self._records[incident]).span()
        return self.span_name(first, last)

    def span_name(self, first: int, last: int) -> str:
        """Name the rows from `first` to `last` by their times, or else by their numbers."""
        if self.timestamps is None:
            return f"row {first}" if first == last else f"rows {first} to {last}"
        return Stamps(self.timestamps[[first, last]], self.zone).span()

    def incident_line(self, incident: int, remark: str = "") -> str:
        """Return the name of one of `incident_rows`, then `remark`, then its details if any."""
        details = self.incident_details(incident)
        return self.incident_name(incident) + remark + (f" ({details})" if details else "")

    def incident_details(self, incident: int) -> str:
        """Return the log's other columns for one of `incident_rows` as a short text, or ""."""
        if self._logged is None or self._records[incident] < 0:
            return ""
        return self._logged.log.details(self._records[incident])

    @cached_property
    def _records(self) -> NDArray[np.intp]:
        """For each of `incident_rows`, its record in the log, or -1 if the log has none there."""
        assert self._logged is not None
        return np.append(self._logged.records, -1)[self.incident_rows.places_in(self._logged.rows)]

    def as_of(
        self, rows: int, incidents: IncidentRows, excluded: NDArray[np.bool_] | None
    ) -> Dataset:
        """Return the first `rows` rows, not copied, under these incidents and exclusions.

        This rebuilds the data of an older baseline, with the fingerprint that it had then.
        """
        incidents = incidents.before(rows)
        excluded = None if excluded is None else np.array(excluded[:rows], dtype=bool)
        earlier = object.__new__(type(self))
        vars(earlier).update(
            {field.name: getattr(self, field.name) for field in fields(self)},
            X=self.X[:rows],
            y=read_only(incidents.flags(min(rows, len(self)))),
            originals={name: cells.iloc[:rows] for name, cells in self.originals.items()},
            timestamps=None if self.timestamps is None else self.timestamps[:rows],
            excluded=read_only(excluded) if excluded is not None and excluded.any() else None,
            incident_rows=incidents,
        )
        return earlier

    def renamed(self, name: str, *, public: bool = False) -> Dataset:
        """Return the same data, not copied, under another `name`. The catalog sets `public`."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), name=name, public=public or self.public)
        return twin

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the features, the labels and the exclusions, which rounding does not move.

        >>> Dataset("a", [0.3], [0]).fingerprint == Dataset("b", [0.1 + 0.2], [0]).fingerprint
        True
        """
        return self._digest(round_small=not self.protocol.pinned)

    @cached_property
    def timed_fingerprint(self) -> str:
        """The fingerprint and a digest of the time stamps, for a run that measures in time."""
        if self.timestamps is None:
            return self.fingerprint
        return f"{self.fingerprint}-{digest_steps(Stamps(self.timestamps, tick=self.tick))}"

    def matches(self, stored: str) -> bool:
        """Tell whether a baseline's fingerprint is this data's, whatever the baseline's format."""
        return (
            stored == self.fingerprint
            or stored == self.timed_fingerprint
            or stored == self._digest(round_small=False)  # As format 1 stored it.
        )

    def _digest(self, *, round_small: bool) -> str:
        texts = [self.originals[name] for name in self.non_numeric]
        return digest_values(self.X, self.y, self.excluded, texts, round_small=round_small)

    @property
    def column_summary(self) -> str:
        """Say which columns were taken and which were left out."""
        if self.columns is None:
            return "Its features have no names, and are numbered from 0: columns=[...] names them."
        others = [f"{heading!r:.60} ({reason})" for heading, reason in self.left_out.items()]
        taken = f"Its features are {listed([f'{name!r:.60}' for name in self.columns])}."
        return taken + (f" Left out: {listed(others)}." if others else "")

    def _facts(self) -> dict[str, str]:
        """Return the main facts by their headings. A fact that does not apply is left out."""
        incidents = f" in {count(len(self.incident_rows), 'incident')}" if self.ordered else ""
        anomalous = f"{self.y.sum():,} anomalous{incidents if self.y.any() else ''}"
        outside = self.incidents_outside
        facts = {
            "Size": f"{count(len(self), 'point')} × {count(self.X.shape[1], 'feature')}",
            "Labels": "unlabelled" if self.unlabelled else anomalous,
            "Log": outside and f"{count(outside, 'incident')} outside the data",
            "Exclusions": self.excluded is not None and f"{self.excluded.sum():,} excluded",
            "Order": not self.ordered and "in no order",
            "Times": self.timestamps is not None and Stamps(self.timestamps, self.zone).span(),
        }
        return {heading: str(fact) for heading, fact in facts.items() if fact}

    def __repr__(self) -> str:
        columns = "" if self.columns is None else f". {self.column_summary}"
        return f"<Dataset {self.name!r}: {', '.join(self._facts().values())}{columns}>"

    def _repr_html_(self) -> str:
        from html import escape

        facts = {"Dataset": self.name, **self._facts(), "Columns": self.column_summary}
        rows = (f"<tr><th>{key}</th><td>{escape(fact)}</td></tr>" for key, fact in facts.items())
        return f"<table>{''.join(rows)}</table>"

    def __len__(self) -> int:
        return len(self.y)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays come out of a pickle writeable.
        for name, value in state.items():
            vars(self)[name] = read_only(value) if isinstance(value, np.ndarray) else value


def _features(X: ArrayLike | Features, columns: Iterable[Hashable] | None) -> Features:
    if isinstance(X, Features):
        return X
    if arrays.is_frame(X) and (hasattr(X, "columns") or getattr(X, "name", None)):
        from pytest_tadeval.datasets.tables.features import whole_frame

        features = whole_frame(X)
    else:
        features = arrays.as_features(X)
    return features if columns is None else features.named(columns)


def _logged(
    name: str, n: int, stamps: Stamps | None, events: object, event_id: Hashable | None
) -> LoggedIncidents | None:
    if isinstance(events, LoggedIncidents | None) and event_id is None:
        return events
    from pytest_tadeval.datasets.tables.assembly import incidents_of_arrays

    return incidents_of_arrays(name, n, stamps, events, event_id)
