"""Labelled points, with the protocol by which they are run."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.datasets.arrays import as_features, as_labels, as_timestamps, read_only
from pytest_tadeval.datasets.protocol import UNORDERED, Protocol
from pytest_tadeval.errors import DatasetError, InputError
from pytest_tadeval.validation import whole_number

if TYPE_CHECKING:
    import pandas as pd

FINGERPRINT_BLOCK = 1 << 16


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Dataset:
    """Labelled points: `X` is n × d, and `y` is true for an anomaly. Both are read-only copies.

    `timestamps` are only shown, never measured in. With `ordered=False` the order of the rows
    means nothing: runs shuffle them, and guard only metrics that ignore time. `period` is the
    length of a season in points, or a function that finds it when it is first asked for.

    >>> dataset = Dataset("pump", [0.1, 0.2, 9.0, 0.1], [0, 0, 1, 0])
    >>> dataset
    <Dataset 'pump': 4 points × 1 features, 1 anomalous>
    >>> dataset.X.shape
    (4, 1)
    """

    name: str
    X: NDArray[np.float64]
    y: NDArray[np.bool_]
    timestamps: NDArray[Any] | None
    ordered: bool
    protocol: Protocol
    _period: int | Callable[[Dataset], int | None] | None

    def __init__(
        self,
        name: str,
        X: ArrayLike,
        y: ArrayLike,
        *,
        timestamps: ArrayLike | None = None,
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
        values = as_features(X)
        vars(self).update(
            name=name,
            X=values,
            y=as_labels(y, len(values)),
            timestamps=None if timestamps is None else as_timestamps(timestamps, len(values)),
            ordered=ordered,
            protocol=protocol or (Protocol() if ordered else UNORDERED),
            _period=period,
        )

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        name: str = "frame",
        label: Hashable | None = None,
        timestamp: Hashable | None = None,
        features: Iterable[Hashable] | None = None,
        ignore: Iterable[Hashable] = (),
        day_first: bool | None = None,
        ordered: bool = True,
        protocol: Protocol | None = None,
        period: int | None = None,
    ) -> Dataset:
        """Make a dataset of a DataFrame.

        Columns that are not named here are told apart by their headings and contents, and
        anything in doubt is an error. A label, a row number or a time is never taken for a feature.

        >>> import pandas as pd
        >>> frame = pd.DataFrame({"time": [0, 60], "flow": [1.5, 9.0], "label": [False, True]})
        >>> Dataset.from_frame(frame, name="pump").X.tolist()
        [[1.5], [9.0]]
        """
        from pytest_tadeval.datasets.tables import Choices, Table

        choices = Choices(label, timestamp, features, ignore, ordered, day_first)
        X, y, times = Table.from_frame(frame).arrays(choices)
        return cls(name, X, y, timestamps=times, ordered=ordered, protocol=protocol, period=period)

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        name: str | None = None,
        label: Hashable | None = None,
        timestamp: Hashable | None = None,
        features: Iterable[Hashable] | None = None,
        ignore: Iterable[Hashable] = (),
        day_first: bool | None = None,
        decimal: str | None = None,
        ordered: bool = True,
        protocol: Protocol | None = None,
        period: int | None = None,
    ) -> Dataset:
        r"""Read a CSV, TSV or Parquet file by the rules of `from_frame`, under the file's name.

        >>> path = getfixture("tmp_path") / "pump.csv"
        >>> _ = path.write_text("Pump 7\n\nTime;Flow;Anomaly\n0;1,5;false\n60;9;true\n")
        >>> Dataset.from_file(path)
        <Dataset 'pump': 2 points × 1 features, 1 anomalous>
        """
        from pytest_tadeval.datasets.tables import Choices
        from pytest_tadeval.datasets.tables.reader import read_table

        if not isinstance(path, str | os.PathLike):
            raise InputError(f"from_file needs a path, not {type(path).__name__}.")
        choices = Choices(label, timestamp, features, ignore, ordered, day_first)
        # Path.expanduser would raise on a file named like ~backup.csv.
        file = Path(os.path.expanduser(path))  # noqa: PTH111
        try:
            X, y, times = read_table(file, label, decimal).arrays(choices)
        except DatasetError as error:
            raise DatasetError(f"{path}: {error}") from None
        name = file.stem if name is None else name
        return cls(name, X, y, timestamps=times, ordered=ordered, protocol=protocol, period=period)

    @cached_property
    def period(self) -> int | None:
        """The length of a season in points, if one is known."""
        return self._period(self) if callable(self._period) else self._period

    @cached_property
    def fingerprint(self) -> str:
        """A digest of `X` and `y`, at float32 so that a parser's last bit does not move it.

        >>> Dataset("a", [0.3], [0]).fingerprint == Dataset("b", [0.1 + 0.2], [0]).fingerprint
        True
        """
        digest = hashlib.sha256(repr(self.X.shape).encode())
        values = self.X.reshape(-1)
        with np.errstate(over="ignore", under="ignore"):
            for start in range(0, len(values), FINGERPRINT_BLOCK):
                block = values[start : start + FINGERPRINT_BLOCK].astype("<f4")
                block += 0  # -0.0 becomes 0.0
                digest.update(block.data)
        digest.update(np.packbits(self.y).data)
        return digest.hexdigest()[:12]

    def renamed(self, name: str) -> Dataset:
        """Return the same data, not copied, under another name.

        >>> Dataset("a", [0.3], [0]).renamed("b").name
        'b'
        """
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), name=name)
        return twin

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        n, d = self.X.shape
        return f"<Dataset {self.name!r}: {n} points × {d} features, {self.y.sum()} anomalous>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays come out of a pickle writeable.
        for name, value in state.items():
            vars(self)[name] = read_only(value) if isinstance(value, np.ndarray) else value
