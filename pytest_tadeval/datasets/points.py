"""The points of a dataset as one protocol shows them to a detector."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.arrays import read_only
from pytest_tadeval.datasets.selection import Selection, has_gap
from pytest_tadeval.metrics.inputs import Bools, Floats

if TYPE_CHECKING:
    import pandas as pd

# A stream's points become Python objects a block at a time, which is quick and needs little memory.
_VALUES_IN_BLOCK = 1 << 14


@dataclass(frozen=True, eq=False, repr=False)
class Points(Selection):
    """The selected rows as arrays, frames or dicts, which are the forms that detectors take.

    Scaled values are made block by block, and never kept.

    >>> from pytest_tadeval import Dataset
    >>> points = Points.of(Dataset("a", [2, 4, 6], [0, 0, 1]), scale=True, shingle=2)
    >>> points.block(0, 3).tolist()
    [[0.0, 0.0], [0.0, 0.5], [0.5, 1.0]]
    """

    other_from: int | None = None
    """From this point on the values are replaced, which shows whether a detector looks ahead."""

    def __reduce__(self) -> tuple[type[Points], tuple[object, ...]]:
        return Points, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def gaps(self) -> Bools:
        """Whether each point reaches the detector with a gap."""
        return read_only(has_gap(self._filled))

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
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and highest value that each feature can have, as a detector sees it."""
        if self.protocol.scale:
            return np.zeros(self.width), np.ones(self.width)
        low, high = self._extremes
        return np.tile(low, self.protocol.shingle), np.tile(high, self.protocol.shingle)

    def block(self, start: int, stop: int) -> Floats:
        """Return these points in a new array of floats, in which text is replaced by codes."""
        shingle = self.protocol.shingle
        # The first shingles reach back before the first row, which stands in for those rows.
        first = start - shingle + 1
        block: Floats = (
            self._filled[first:stop].copy()
            if first >= 0
            else self._filled.take(np.arange(first, stop), axis=0, mode="clip")
        )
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

    def features(self, start: int, stop: int) -> list[Any]:
        """Return an array or a Series for each feature, in the type of the user's column."""
        features = list(self.block(start, stop).T)
        for lag in range(self.protocol.shingle):
            for column, original in self._originals.items():
                rows = np.maximum(np.arange(start - lag, stop - lag), 0)
                features[column - (lag + 1) * self.values.shape[1]] = original.take(rows)
        return features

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
