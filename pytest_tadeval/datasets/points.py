"""The points of a dataset as one protocol shows them to a detector."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets import Dataset, Protocol, load_dataset
from pytest_tadeval.datasets.arrays import read_only
from pytest_tadeval.datasets.protocol import Fold, WalkForward
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Bools, Floats, check_choice
from pytest_tadeval.registry import check_setting

if TYPE_CHECKING:
    import pandas as pd

Fit = Literal["warmup", "all", "never"]
Missing = Literal["keep", "drop", "previous"]
Align = Literal["start", "centre", "end"]

_CHOICES = {"fit": get_args(Fit), "missing": get_args(Missing), "align": get_args(Align)}
_OWN_SETTINGS = ("score_warmup", *_CHOICES)
_SETTINGS = ["warmup", "scale", "max_points", "shingle", "calibrate", "clock", *_OWN_SETTINGS]

# A stream's points become Python objects a block at a time, which is quick and needs little memory.
_VALUES_IN_BLOCK = 1 << 14


@dataclass(frozen=True, eq=False)
class Points:
    """The rows of a dataset that a protocol keeps, in the forms that detectors take.

    The first `warmup` points do not count. Scaled values are made block by block, and never kept.

    >>> points = Points.of(Dataset("a", [2, 4, 6], [0, 0, 1]), scale=True, shingle=2)
    >>> points.block(0, 3).tolist()
    [[0.0, 0.0], [0.0, 0.5], [0.5, 1.0]]
    """

    dataset: Dataset
    protocol: Protocol
    score_warmup: bool = True
    fit: Fit | WalkForward | None = None
    missing: Missing = "keep"
    align: Align | None = None
    other_from: int | None = None
    """From this point on the values are replaced, which shows whether a detector looks ahead."""

    @classmethod
    def of(cls, dataset: Dataset | str, **overrides: Any) -> Points:
        """Apply a dataset's protocol, with the overrides that `evaluate` explains."""
        for name in overrides:
            check_setting(name, _SETTINGS)
        own = {name: overrides.pop(name) for name in _OWN_SETTINGS if name in overrides}
        if not isinstance(own.get("score_warmup", True), bool):
            raise InputError(f"score_warmup must be True or False, not {own['score_warmup']!r}.")
        for name, choices in _CHOICES.items():
            value = own.get(name, default := getattr(cls, name))
            if value is not default and not (name == "fit" and isinstance(value, WalkForward)):
                check_choice(name, value, choices)
        dataset = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
        protocol = replace(dataset.protocol, **overrides) if overrides else dataset.protocol
        points = cls(dataset, protocol, **own)
        if "warmup" not in overrides:
            points = points.with_gaps(points.missing)
        points._check()
        return points

    def with_gaps(self, missing: Missing) -> Points:
        """Return these points under a rule for gaps. A warm-up still ends at the same row."""
        protocol = self.protocol
        if missing == "drop":
            complete = ~_has_gap(self.dataset.X[protocol.rows(len(self.dataset))])
            ends: dict[str, Any] = {"warmup": protocol.warmup, "training": protocol.training}
            ends = {name: end and int(complete[:end].sum()) for name, end in ends.items()}
            protocol = replace(protocol, **ends)
        return replace(self, protocol=protocol, missing=missing)

    def _check(self) -> None:
        name = self.dataset.name
        if not len(self):
            raise InputError(f"Every row of {name} has a gap, so missing='drop' leaves none.")
        needs_order = {
            "Shingles need": self.protocol.shingle > 1,
            "missing='previous' needs": self.missing == "previous",
            "WalkForward needs": isinstance(self.fit, WalkForward),
        }
        for setting, is_used in needs_order.items():
            if is_used and not self.ordered:
                raise InputError(f"{setting} points in time order, and {name} has none.")
        if self.warmup >= len(self):
            raise InputError(
                f"A warm-up of {self.warmup} leaves none of the {len(self)} points of "
                f"{name}. Give a smaller warmup or a larger max_points."
            )

    def __len__(self) -> int:
        return len(self.labels)

    def __reduce__(self) -> tuple[type[Points], tuple[object, ...]]:
        return Points, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def kept(self) -> slice | NDArray[np.int_]:
        """The dataset's rows that the detector sees, in that order."""
        rows = self.protocol.rows(len(self.dataset))
        if self.missing == "drop" and (gaps := _has_gap(self.dataset.X[rows])).any():
            return np.arange(len(self.dataset))[rows][~gaps]
        return rows

    @cached_property
    def values(self) -> Floats:
        """The kept rows as the dataset has them: unscaled, and with their gaps."""
        return read_only(self.dataset.X[self.kept])

    @cached_property
    def labels(self) -> Bools:
        return read_only(self.dataset.y[self.kept])

    @cached_property
    def timestamps(self) -> NDArray[Any] | None:
        stamps = self.dataset.timestamps
        return None if stamps is None else read_only(stamps[self.kept])

    @cached_property
    def gaps(self) -> Bools:
        """Whether each point reaches the detector with a gap."""
        return read_only(_has_gap(self._filled))

    @property
    def ordered(self) -> bool:
        return self.dataset.ordered and self.protocol.keep != "shuffled"

    @cached_property
    def in_time(self) -> bool:
        """Whether distances between points are measured in time, rather than in rows."""
        if self.protocol.clock != "time" or not self.ordered or self.timestamps is None:
            return False
        # A training file has stamps of its own, which need not come before the data's.
        stamps = self.timestamps[self.warmup :]
        return bool((stamps[1:] >= stamps[:-1]).all() and stamps[-1] > stamps[0])

    @cached_property
    def warmup(self) -> int:
        """How many of the first points no metric counts."""
        if self.folds:
            return max(self.training, self.protocol.warmup or 0)
        if self.protocol.warmup is not None:
            return self.protocol.warmup
        usual = min(256, len(self) // 4)
        if self.fit == "warmup" or not self.has_own_incidents:
            return usual
        # A warm-up that the user did not choose must not hide one of their incidents.
        early = np.flatnonzero(self.labels[:usual] & ~self.excluded[:usual])
        return int(early[0]) if len(early) else usual

    @property
    def has_own_incidents(self) -> bool:
        """Whether this is the user's own labelled series, and not a published benchmark."""
        return self.ordered and not (self.protocol.pinned or self.dataset.unlabelled)

    @property
    def excluded(self) -> Bools:
        """Whether the dataset excludes each point from the metrics."""
        excluded = self.dataset.excluded
        return np.zeros(len(self), dtype=bool) if excluded is None else excluded[self.kept]

    @property
    def training(self) -> int:
        """How many of the first points a batch detector is first fitted on."""
        training = self.folds[0][1] if self.folds else self.protocol.training
        return self.warmup if training is None else min(training, len(self))

    @cached_property
    def folds(self) -> tuple[Fold, ...]:
        """The positions of each fit of a `WalkForward`. There are none for any other `fit`."""
        if not isinstance(self.fit, WalkForward):
            return ()
        name, stamps, times = self.dataset.name, self.timestamps, np.arange(len(self), dtype="i8")
        if not isinstance(self.fit.train, int):
            if stamps is None or (stamps[1:] < stamps[:-1]).any():
                raise InputError(
                    f"{self.fit} needs time stamps that never step back, and {name} has none. "
                    "Give train and every as numbers of rows."
                )
            times = np.rint(1e6 * as_seconds(stamps - stamps[0], self.dataset.tick)).astype("i8")
        if not (folds := self.fit.folds(times)):
            raise InputError(f"{self.fit} leaves no row of {name} to score. Give a shorter train.")
        for start, stop, _ in folds:
            if start == stop:
                raise InputError(
                    f"{self.fit} has no rows to fit on before {self.times(stop, stop + 1)[0]}, "
                    f"as {name} has a gap there. Give a longer train, or numbers of rows."
                )
        return folds

    @property
    def width(self) -> int:
        """The number of features that a detector sees."""
        return int(self.values.shape[1]) * self.protocol.shingle

    @cached_property
    def keys(self) -> list[Hashable]:
        """What a detector knows each feature by: its name, or else its position."""
        if (names := self.dataset.columns) is None:
            return list(range(self.width))
        lags = range(self.protocol.shingle - 1, 0, -1)
        return [*(f"{name}[t-{lag}]" for lag in lags for name in names), *names]

    @property
    def period(self) -> int | None:
        """The length of a season in kept points."""
        if not self.ordered or self.dataset.period is None:
            return None
        step: int = getattr(self.protocol.rows(len(self.dataset)), "step", None) or 1
        return self.dataset.period // step if self.dataset.period % step == 0 else None

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and highest value that each feature can have, as a detector sees it."""
        if self.protocol.scale:
            return np.zeros(self.width), np.ones(self.width)
        low, high = self._extremes
        return np.tile(low, self.protocol.shingle), np.tile(high, self.protocol.shingle)

    @property
    def settings(self) -> dict[str, str | int | bool]:
        """Everything that decides what a detector sees, and which of its scores count."""
        protocol = self.protocol
        settings: dict[str, str | int | bool | None] = {
            "keep": protocol.keep,
            "points": len(self),
            "warmup": self.warmup,
            "scale": protocol.scale,
            "shingle": protocol.shingle,
            "calibrate": protocol.calibrate,
            # The rest are left out where they have their usual value.
            "ordered": None if self.dataset.ordered or protocol.keep == "shuffled" else False,
            "training": None if protocol.training is None else self.training,
            "score_warmup": None if self.score_warmup else False,
            "fit": str(self.fit) if self.fit else None,
            "missing": None if self.missing == "keep" else self.missing,
            "align": self.align,
            "clock": "time" if self.in_time else None,
        }
        return {name: value for name, value in settings.items() if value is not None}

    @property
    def description(self) -> str:
        """The settings as one line of text."""
        return ", ".join(f"{name}={value}" for name, value in self.settings.items())

    def block(self, start: int, stop: int) -> Floats:
        """Return these points in a new array of floats, in which text is replaced by codes."""
        shingle = self.protocol.shingle
        rows = np.maximum(np.arange(start - shingle + 1, stop), 0)
        block: Floats = self._filled.take(rows, axis=0)
        if self.protocol.scale:
            low, high = self._extremes
            block -= low
            block /= np.where(high > low, high - low, 1)
        if shingle == 1:
            return block
        return np.hstack([block[lag : lag + stop - start] for lag in range(shingle)])

    def array(self, start: int, stop: int) -> NDArray[Any]:
        """Return these points in a new array, which holds objects if a feature is no number."""
        if self.dataset.non_numeric:
            return self.frame(start, stop).to_numpy(dtype=object, copy=True)
        return self.block(start, stop)

    def frame(self, start: int, stop: int) -> pd.DataFrame:
        """Return these points in a new DataFrame, with their times or else 0, 1, ... as index."""
        import pandas as pd

        features = (getattr(it, "array", it) for it in self.features(start, stop))
        columns = dict(zip(self.keys, features, strict=True))
        return pd.DataFrame(columns, index=self.times(start, stop))

    def times(self, start: int, stop: int) -> pd.Index[Any]:
        """Return the index of these points' frame."""
        import pandas as pd

        if self.timestamps is None:
            return pd.RangeIndex(stop - start)
        return self.dataset.time_index(self.rows[start:stop])

    def dicts(self, start: int, stop: int) -> Iterator[dict[Hashable, Any]]:
        """Return a new dict of plain Python values for each of these points."""
        if self.width == 1:
            key = self.keys[0]
            return ({key: value} for value in self.features(start, stop)[0].tolist())
        if self._originals:
            rows: Any = zip(*(it.tolist() for it in self.features(start, stop)), strict=True)
        else:
            rows = self.block(start, stop).tolist()
        return map(dict, map(zip, repeat(self.keys), rows))

    def spans(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """Cut these points into blocks."""
        size = max(1, _VALUES_IN_BLOCK // self.width)
        return ((first, min(first + size, stop)) for first in range(start, stop, size))

    def locate(self, index: int) -> str:
        """Name a point for a message."""
        row = self.rows[index]
        return f"index {index}" if row == index else f"index {index} (row {row})"

    def features(self, start: int, stop: int) -> list[Any]:
        """Return an array or a Series for each feature, in the type of the user's column."""
        features = list(self.block(start, stop).T)
        for lag in range(self.protocol.shingle):
            for column, original in self._originals.items():
                rows = np.maximum(np.arange(start - lag, stop - lag), 0)
                features[column - (lag + 1) * self.values.shape[1]] = original.take(rows)
        return features

    @cached_property
    def rows(self) -> NDArray[np.int_]:
        """Each point's row in the dataset."""
        return np.arange(len(self.dataset))[self.kept]

    @cached_property
    def _originals(self) -> dict[int, Any]:
        """The features that are not passed as floats, by position."""
        data = self.dataset
        return {
            column: data.originals[name].take(self.rows[self._sources(column)])
            for column, name in enumerate(data.columns or ())
            if name in (data.non_numeric if self.protocol.scale else data.originals)
        }

    @cached_property
    def _filled(self) -> Floats:
        if self.missing != "previous" and self.other_from is None:
            return self.values
        filled = np.column_stack([it[self._sources(at)] for at, it in enumerate(self.values.T)])
        if self.other_from is not None:
            filled[self.other_from :] = 3 * filled[self.other_from :] + 1
        return filled

    def _sources(self, column: int) -> NDArray[np.int_]:
        """Return the point from which each point takes its value in this column."""
        sources = np.arange(len(self))
        if self.missing == "previous":
            known = ~np.isnan(self.values[:, column])
            # A gap at the very start takes the first known value, unless that would look ahead
            # beyond the warm-up.
            first = int(known[: self.warmup + 1].argmax())
            sources = np.maximum.accumulate(np.where(known, sources, first))
        if self.other_from is not None:
            sources[self.other_from :] = np.flip(sources[self.other_from :])
        return sources

    @cached_property
    def _extremes(self) -> tuple[Floats, Floats]:
        return np.fmin.reduce(self.values), np.fmax.reduce(self.values)


def as_seconds(differences: NDArray[Any], tick: float) -> Floats:
    """Return differences between time stamps in seconds. `tick` is the unit of numeric stamps."""
    second = np.timedelta64(1, "s") if differences.dtype.kind == "m" else 1 / tick
    return np.asarray(differences / second)


def _has_gap(rows: Floats) -> Bools:
    return np.asarray(np.isnan(rows).any(axis=1))
