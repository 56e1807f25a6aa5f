"""Labelled points, with the protocol by which they are run."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from datetime import tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.datasets import arrays
from pytest_tadeval.datasets.arrays import Features, read_only
from pytest_tadeval.datasets.fingerprint import digest_steps, digest_values
from pytest_tadeval.datasets.incidents import IncidentRows, LoggedIncidents, union_of_ranges
from pytest_tadeval.datasets.protocol import Protocol
from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.datasets.tables import TableOptions, listed
from pytest_tadeval.errors import InputError
from pytest_tadeval.validation import whole_number

if TYPE_CHECKING:
    import pandas as pd

    from pytest_tadeval.datasets.tables.sources import Sources

Rows = slice | NDArray[np.int_]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Dataset:
    """Labelled points: `X` is n × d, and `y` is true for an anomaly. Both are read-only copies.

    `columns` names the features, and NaN marks a gap. No metric counts the `excluded` rows. With
    `ordered=False` the order of the rows means nothing: runs shuffle them, and guard only metrics
    that ignore time. `period` is the length of a season in points, or a function that finds it
    when it is first asked for.

    >>> dataset = Dataset("pump", [0.1, 0.2, 9.0, 0.1], [0, 0, 1, 0])
    >>> dataset
    <Dataset 'pump': 4 points × 1 features, 1 anomalous>
    >>> dataset.X.shape
    (4, 1)
    """

    name: str
    X: NDArray[np.float64]
    y: NDArray[np.bool_]
    columns: tuple[Hashable, ...] | None
    originals: Mapping[Hashable, pd.Series[Any]]
    """The features that are not float64 in the user's table, as they are there."""
    non_numeric: tuple[Hashable, ...]
    """The features of text or times. `X` has only a stand-in for them: a code, or seconds."""
    left_out: Mapping[Hashable, str]
    """The table's columns that are no features, each with the reason."""
    timestamps: NDArray[Any] | None
    zone: tzinfo | None
    """The time zone that the stamps came with. They are kept in UTC."""
    tick: float
    """The seconds in one unit of time stamps that are numbers."""
    excluded: NDArray[np.bool_] | None
    ordered: bool
    protocol: Protocol
    unlabelled: bool
    """Whether nobody has labelled the data."""
    _logged: LoggedIncidents | None
    _time_name: Hashable
    _period: int | Callable[[Dataset], int | None] | None

    def __init__(
        self,
        name: str,
        X: ArrayLike | Features,
        y: ArrayLike | None = None,
        *,
        unlabelled: bool = False,
        columns: Iterable[Hashable] | None = None,
        timestamps: ArrayLike | Stamps | None = None,
        excluded: ArrayLike | None = None,
        ordered: bool = True,
        protocol: Protocol | None = None,
        period: int | Callable[[Dataset], int | None] | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError("A dataset's first argument is its name, as in Dataset('pump', X, y).")
        if not isinstance(ordered, bool):
            raise InputError(f"ordered must be True or False, not {ordered!r}.")
        if not isinstance(protocol, Protocol | None):
            raise InputError(f"protocol must be a Protocol, not {protocol!r}.")
        if period is not None and not callable(period):
            period = whole_number("period", period, least=1)
        features = _features(X, columns)
        n = len(features.values)
        if (y is None) != unlabelled:
            raise InputError("Give the labels as y, or else pass unlabelled=True.")
        stamps = timestamps
        if stamps is not None and not isinstance(stamps, Stamps):
            stamps = replace(arrays.as_stamps(stamps, n), name=getattr(stamps, "name", None))
        if excluded is not None:
            excluded = arrays.as_flags("excluded", "a row that does not count", excluded, n)
        vars(self).update(
            name=name,
            X=read_only(features.values),
            y=arrays.as_flags("y", "an anomaly", np.zeros(n) if y is None else y, n),
            unlabelled=unlabelled,
            _logged=None,
            columns=features.columns,
            originals=features.originals,
            non_numeric=features.non_numeric,
            left_out=features.left_out,
            timestamps=read_only(stamps.values) if stamps else None,
            zone=stamps.zone if stamps else None,
            tick=stamps.tick if stamps else 1.0,
            excluded=excluded if np.any(excluded) else None,
            ordered=ordered,
            protocol=(protocol or Protocol()).completed(ordered=ordered),
            _time_name=stamps.name if stamps else None,
            _period=period,
        )

    @classmethod
    def from_frame(
        cls, frame: object, *, name: str = "frame", **options: Unpack[TableOptions]
    ) -> Dataset:
        """Make a dataset of a pandas or polars frame, or of (x, y) pairs such as river yields.

        Columns that are not named here are told apart by their headings and contents, and
        anything in doubt is an error. `TableOptions` lists the arguments.

        >>> import pandas as pd
        >>> frame = pd.DataFrame({"time": [0, 60, 120], "flow": [1.5, 9.0, 1.4]})
        >>> Dataset.from_frame(frame, events=[(50, 70)]).y.tolist()
        [False, True, False]
        """
        from pytest_tadeval.datasets.tables import sources

        return cls._from_tables(sources.one_frame(frame, name), options)[0]

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        name: str | None = None,
        **options: Unpack[TableOptions],
    ) -> Dataset:
        r"""Read a CSV, TSV or Parquet file by the rules of `from_frame`, under the file's name.

        >>> path = getfixture("tmp_path") / "pump.csv"
        >>> _ = path.write_text("Pump 7\n\nTime;Flow;Anomaly\n0;1,5;false\n60;9;true\n")
        >>> Dataset.from_file(path).columns
        ('Flow',)
        """
        from pytest_tadeval.datasets.tables import sources

        return cls._from_tables(sources.one_file(path, name), options)[0]

    @classmethod
    def many(
        cls,
        source: object,
        by: Hashable | list[Hashable] | None = None,
        *,
        name: str | None = None,
        **options: Unpack[TableOptions],
    ) -> list[Dataset]:
        """Make a dataset of each file of a folder or glob, or of each part of one long table.

        They are sorted by name. `name` goes before each, as in "plant/web1". A column of the
        datasets' names in a table of labels, events, exclusions or training rows assigns its rows.

        >>> import pandas as pd
        >>> long = pd.DataFrame({"host": ["web1", "web2"] * 2, "load": [1.0, 2.0, 9.0, 2.5]})
        >>> incidents = pd.DataFrame({"host": ["web1"], "row": [1]})
        >>> [(d.name, d.y.tolist()) for d in Dataset.many(long, by="host", events=incidents)]
        [('web1', [False, True]), ('web2', [False, False])]
        """
        from pytest_tadeval.datasets.tables import sources

        datasets = cls._from_tables(sources.several(source, by, options), options, by)
        if name is None:
            return NamedDatasets("own data", datasets)
        return NamedDatasets(name, [each.renamed(f"{name}/{each.name}") for each in datasets])

    @classmethod
    def _from_tables(
        cls, sources: Sources, options: TableOptions, by: Hashable | list[Hashable] | None = None
    ) -> list[Dataset]:
        from pytest_tadeval.datasets.tables.assembly import assemble
        from pytest_tadeval.datasets.tables.choices import Choices

        choices = Choices.of({**options, "train": _as_frames(options.get("train"))}, by)
        return [
            cls(
                series.name,
                series.features,
                series.labels,
                timestamps=series.stamps,
                excluded=series.excluded,
                ordered=choices.ordered,
                protocol=choices.protocol_after(series.training_rows),
                period=choices.period,
            )
            for series in assemble(sources, choices)
        ]

    def to_frame(self, rows: Rows = slice(None)) -> pd.DataFrame:
        """Return a copy of the features with their own names and types, indexed by the times.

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
        """Return the times of these rows in their own zone, or else the rows' numbers.

        >>> Dataset("a", [0.5, 9], [0, 1], timestamps=[0, 60]).time_index(slice(1, 2)).tolist()
        [60]
        """
        import pandas as pd

        index: pd.Index[Any]
        if self.timestamps is None:
            index = pd.RangeIndex(len(self))[rows]
        else:
            index = pd.Index(self.timestamps[rows].copy(), name=self._time_name)
        if self.zone is None:
            return index
        return pd.DatetimeIndex(index).tz_localize("UTC").tz_convert(self.zone)

    @cached_property
    def period(self) -> int | None:
        """The length of a season in points, if one is known."""
        return self._period(self) if callable(self._period) else self._period

    @property
    def column_summary(self) -> str:
        """Say which columns were taken and which were left out.

        >>> Dataset("a", [0.3], [0], columns=["flow"]).column_summary
        "Its features are 'flow'."
        """
        if self.columns is None:
            return "Its features have no names, and are numbered from 0: columns=[...] names them."
        others = [f"{heading!r:.60} ({reason})" for heading, reason in self.left_out.items()]
        taken = f"Its features are {listed([f'{name!r:.60}' for name in self.columns])}."
        return taken + (f" Left out: {listed(others)}." if others else "")

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the features, the labels and the exclusions, which rounding does not move.

        >>> Dataset("a", [0.3], [0]).fingerprint == Dataset("b", [0.1 + 0.2], [0]).fingerprint
        True
        """
        return digest_values(self.X, self.y, self._extras(), round_small=not self.protocol.pinned)

    @cached_property
    def timed_fingerprint(self) -> str:
        """The fingerprint and a digest of the time stamps, for a run that measures in time."""
        if self.timestamps is None:
            return self.fingerprint
        return f"{self.fingerprint}-{digest_steps(self.timestamps, self.tick)}"

    def matches(self, stored: str) -> bool:
        """Tell whether a fingerprint from a baseline, timed or not, in any format, is this data's.

        >>> pump = Dataset("a", [0.3, 9], [0, 1], timestamps=[0, 60])
        >>> pump.matches(pump.fingerprint), pump.matches(pump.timed_fingerprint)
        (True, True)
        """
        if "-" in stored:
            return stored == self.timed_fingerprint
        if stored == self.fingerprint:
            return True
        return stored == digest_values(self.X, self.y, self._extras(), round_small=False)

    def renamed(self, name: str) -> Dataset:
        """Return the same data, not copied, under another name.

        >>> Dataset("a", [0.3], [0]).renamed("b").name
        'b'
        """
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), name=name)
        return twin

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
            y=read_only(union_of_ranges(incidents.starts, incidents.stops, len(self.y[:rows]))),
            originals={name: cells.iloc[:rows] for name, cells in self.originals.items()},
            timestamps=None if self.timestamps is None else self.timestamps[:rows],
            excluded=read_only(excluded) if excluded is not None and excluded.any() else None,
            incident_rows=incidents,
        )
        return earlier

    @cached_property
    def incident_rows(self) -> IncidentRows:
        """The rows of each incident. Without a log, each run of anomalous rows is one."""
        return self._logged.rows if self._logged else IncidentRows.of(self.y)

    @property
    def incidents_outside(self) -> int:
        """How many of the log's incidents lie before the first row or after the last."""
        return self._logged.outside if self._logged else 0

    def incident_name(self, incident: int) -> str:
        """Return the id of one of `incident_rows`, or else its times or its rows."""
        first, last = self.incident_rows.starts[incident], self.incident_rows.stops[incident] - 1
        if self.timestamps is None:
            return f"row {first}" if first == last else f"rows {first} to {last}"
        return Stamps(self.timestamps[[first, last]], self.zone).span()

    def incident_details(self, incident: int) -> str:
        """Return the log's other columns for one of `incident_rows` as a short text, or ""."""
        return ""

    def _extras(self) -> Iterator[bytes]:
        """Yield what decides a result beside `X` and `y`."""
        if self.excluded is not None:
            yield np.packbits(self.excluded).tobytes()
        for name in self.non_numeric:
            # With the codes in X, the distinct values in their order give the whole column.
            cells = self.originals[name].dropna()
            if cells.dtype.kind in "mM":
                yield cells.to_numpy(dtype=f"<{cells.dtype.kind}8[us]").tobytes()
            else:
                yield ascii([str(cell) for cell in cells.unique()]).encode()

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        n, d = self.X.shape
        excluded = "" if self.excluded is None else f", {self.excluded.sum()} excluded"
        columns = "" if self.columns is None else f". {self.column_summary}"
        counts = f"{n} points × {d} features, {self.y.sum()} anomalous"
        return f"<Dataset {self.name!r}: {counts}{excluded}{columns}>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays come out of a pickle writeable.
        for name, value in state.items():
            vars(self)[name] = read_only(value) if isinstance(value, np.ndarray) else value


class NamedDatasets(list[Dataset]):
    """Datasets that give a suite their name, so that it keeps its baseline when a file is added."""

    def __init__(self, name: str, datasets: list[Dataset]) -> None:
        super().__init__(datasets)
        self.name = name


def _features(X: ArrayLike | Features, columns: Iterable[Hashable] | None) -> Features:
    if isinstance(X, Features):
        return X
    if arrays.is_frame(X) and (hasattr(X, "columns") or getattr(X, "name", None)):
        from pytest_tadeval.datasets.tables.features import whole_frame

        features = whole_frame(X)
        if features.columns and columns is not None:
            raise InputError("columns= is for arrays. X has names of its own: rename them there.")
    else:
        features = arrays.as_features(X)
    if columns is None:
        return features
    return replace(features, columns=arrays.as_names(columns, features.values.shape[1]))


def _as_frames(train: object) -> object:
    if isinstance(train, Mapping):
        return {name: _as_frames(each) for name, each in train.items()}
    if not isinstance(train, Dataset):
        return train
    frame = train.to_frame()
    if train.timestamps is not None:
        frame.index.name = frame.index.name or "time"
    return frame
