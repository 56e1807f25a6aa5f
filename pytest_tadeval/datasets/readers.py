"""The three ways to make datasets of the user's own tables."""

from __future__ import annotations

import inspect
import os
from collections.abc import Hashable, Iterable
from datetime import tzinfo
from typing import Any, Literal, Self

from pytest_tadeval.datasets.protocol import Protocol
from pytest_tadeval.registry import suggesting_keywords


class Readers:
    """The class methods of `Dataset` that read tables."""

    @classmethod
    @suggesting_keywords()
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        name: str | None = None,
        label: object = None,
        anomalous: object = None,
        events: object = None,
        event_id: Hashable | None = None,
        unlabelled: bool = False,
        exclude: object = None,
        train: object = None,
        timestamp: Hashable | None = None,
        features: Iterable[Hashable] | None = None,
        ignore: Iterable[Hashable] | None = None,
        timezone: str | tzinfo | None = None,
        time_unit: Literal["ns", "us", "ms", "s", "min", "h", "D"] | None = None,
        day_first: bool | None = None,
        year_first: bool | None = None,
        decimal: Literal[".", ","] | None = None,
        encoding: str = "utf-8",
        ordered: bool = True,
        protocol: Protocol | None = None,
        period: int | None = None,
    ) -> Self:
        r"""Read a CSV, TSV, Excel or Parquet file.

        The label, the time and the features are told apart by their headings and contents. If a
        column is in doubt, an error names it and the argument that settles the question.

        >>> from pytest_tadeval import Dataset
        >>> path = getfixture("tmp_path") / "pump.csv"
        >>> _ = path.write_text("Pump 7\n\nTime;Flow;Anomaly\n0;1,5;false\n60;9;true\n")
        >>> Dataset.from_file(path).columns
        ('Flow',)

        Args:
            path: The file. A relative path starts at the folder where pytest runs.
            name: The dataset's name in baselines and reports. The default is the file's name.
            label: The label column's heading. Or a Series, an array, a frame or a file that has
                one label for each row.
            anomalous: The label value that marks an anomaly, or a list of them. All other values
                are normal. Without it, labels must be 0 and 1, true and false, or yes and no.
            events: The log of incidents, in place of labels: a list, a frame or a file of
                (start, end) pairs or of instants. Both ends are included. They are times if the
                data has times, and otherwise rows. `[]` says that the data is known to be normal.
            event_id: The heading of the log's column that names the incidents, such as "ticket".
            unlabelled: True for data that nobody has labelled. A check then compares the
                detector's alerts with those of its baseline.
            exclude: Periods that the detector sees and no metric counts, written like `events`.
                Or a column's heading or an array, with 1 for each such row.
            train: A frame, an array, a file or a Dataset whose rows go before the data as its
                warm-up.
            timestamp: The heading of the column of times.
            features: The headings of the features, in the order in which the detector gets them.
                The default is every column of numbers that has no other part.
            ignore: The headings of columns to leave out.
            timezone: The zone of all times that are written without one, such as "Europe/Berlin".
            time_unit: The unit of times that are numbers. The default is the unit in the heading,
                that of a Unix time of this size, or seconds.
            day_first: Whether 01/02/2024 is the first of February, where the dates do not show it.
            year_first: Whether 24/01/30 is a day in 2024, where the dates do not show it.
            decimal: The decimal mark of text files, where 1,250 could also mean 1250.
            encoding: The encoding of all text files in this call, such as "cp1252" or "utf-16".
            ordered: False if the order of the rows means nothing. Runs then shuffle the rows.
            protocol: How the dataset is run by default, such as `Protocol(warmup=500)`.
            period: The length of a season in rows, for detectors that ask for it.
        """
        return cls._read("from_file", path, locals())[0]

    @classmethod
    @suggesting_keywords()
    def from_frame(
        cls,
        frame: object,
        *,
        name: str = "frame",
        label: object = None,
        anomalous: object = None,
        events: object = None,
        event_id: Hashable | None = None,
        unlabelled: bool = False,
        exclude: object = None,
        train: object = None,
        timestamp: Hashable | None = None,
        features: Iterable[Hashable] | None = None,
        ignore: Iterable[Hashable] | None = None,
        timezone: str | tzinfo | None = None,
        time_unit: Literal["ns", "us", "ms", "s", "min", "h", "D"] | None = None,
        day_first: bool | None = None,
        year_first: bool | None = None,
        decimal: Literal[".", ","] | None = None,
        encoding: str = "utf-8",
        ordered: bool = True,
        protocol: Protocol | None = None,
        period: int | None = None,
    ) -> Self:
        """Make a dataset of a frame. The rules and keywords are those of `Dataset.from_file`.

        >>> import pandas as pd
        >>> from pytest_tadeval import Dataset
        >>> frame = pd.DataFrame({"time": [0, 60, 120], "flow": [1.5, 9.0, 1.4]})
        >>> Dataset.from_frame(frame, events=[(50, 70)]).y.tolist()
        [False, True, False]

        Args:
            frame: A pandas or polars frame, or (x, y) pairs such as river's datasets yield.
            name: The dataset's name in baselines and reports.
        """
        return cls._read("from_frame", frame, locals())[0]

    @classmethod
    @suggesting_keywords()
    def many(
        cls,
        source: object,
        by: Hashable | list[Hashable] | None = None,
        *,
        name: str | None = None,
        label: object = None,
        anomalous: object = None,
        events: object = None,
        event_id: Hashable | None = None,
        unlabelled: bool = False,
        exclude: object = None,
        train: object = None,
        timestamp: Hashable | None = None,
        features: Iterable[Hashable] | None = None,
        ignore: Iterable[Hashable] | None = None,
        timezone: str | tzinfo | None = None,
        time_unit: Literal["ns", "us", "ms", "s", "min", "h", "D"] | None = None,
        day_first: bool | None = None,
        year_first: bool | None = None,
        decimal: Literal[".", ","] | None = None,
        encoding: str = "utf-8",
        ordered: bool = True,
        protocol: Protocol | None = None,
        period: int | None = None,
    ) -> list[Self]:
        """Make a dataset of each file in a folder, or of each series in one long table.

        The datasets are sorted by name. The rules and keywords are those of `Dataset.from_file`.
        A table of labels, incidents, exclusions or training rows says in a column which series
        each row is about. A dict of such tables by series works as well.

        >>> import pandas as pd
        >>> from pytest_tadeval import Dataset
        >>> long = pd.DataFrame({"host": ["web1", "web2"] * 2, "load": [1.0, 2.0, 9.0, 2.5]})
        >>> incidents = pd.DataFrame({"host": ["web1"], "row": [1]})
        >>> [(d.name, d.y.tolist()) for d in Dataset.many(long, by="host", events=incidents)]
        [('web1', [False, True]), ('web2', [False, False])]

        Args:
            source: A folder, a glob, a list of paths, a dict of frames or paths by name, or one
                long table.
            by: The heading of the column that names the series in a long table, or several.
            name: The name of the suite. It also goes before each dataset's, as in "plant/web1".
        """
        return NamedDatasets(name or "own data", cls._read("many", source, locals()))

    @classmethod
    def _read(cls, method: str, source: object, arguments: dict[str, Any]) -> list[Self]:
        """`arguments` are the reader's own, so each keyword is listed only in its signature."""
        # This module imports pandas, which a check of arrays or of the catalog does not need.
        from pytest_tadeval.datasets.tables.assembly import assemble

        return list(assemble(cls, method, source, arguments))


class NamedDatasets(list[Any]):
    """Datasets that give a suite their name, so that it keeps its baseline when a file is added."""

    def __init__(self, name: str, datasets: Iterable[Any]) -> None:
        super().__init__(datasets)
        self.name = name


# `help` explains the shared keywords for every reader, although they are written only once.
_SHARED = "".join(inspect.cleandoc(Readers.from_file.__doc__ or "").partition("\n    label: ")[1:])
for _reader in (vars(Readers)[name].__func__ for name in ("from_frame", "many")):
    _reader.__doc__ = inspect.cleandoc(_reader.__doc__ or "") + _SHARED
