"""The points of a dataset as one protocol shows them to a detector."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets import Dataset, Protocol, load_dataset
from pytest_tadeval.datasets.arrays import read_only
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Bools, Floats, check_choice
from pytest_tadeval.registry import near_matches

OVERRIDES = ("warmup", "scale", "max_points", "shingle", "calibrate", "score_warmup", "fit")

# A block is turned into Python objects at once: many enough to be quick, few enough to be small.
_VALUES_IN_BLOCK = 1 << 14


@dataclass(frozen=True, eq=False)
class Points:
    """A dataset under a protocol. Scaled values are made block by block, and never kept.

    >>> points = Points.of(Dataset("a", [2, 4, 6], [0, 0, 1]), shingle=2)
    >>> points.block(0, 3).tolist()
    [[0.0, 0.0], [0.0, 0.5], [0.5, 1.0]]
    """

    dataset: Dataset
    protocol: Protocol
    score_warmup: bool = True
    fit: Literal["warmup", "all"] | None = None

    @classmethod
    def of(cls, dataset: Dataset | str, **overrides: Any) -> Points:
        for name in overrides:
            if name not in OVERRIDES:
                hint = near_matches(name, (*OVERRIDES, "seed", "threshold"))
                known = f" A protocol takes {', '.join(OVERRIDES)}."
                raise InputError(f"Unknown setting {name!r}.{hint or known}")
        score_warmup, fit = overrides.pop("score_warmup", True), overrides.pop("fit", None)
        if not isinstance(score_warmup, bool):
            raise InputError(f"score_warmup must be True or False, not {score_warmup!r}.")
        if fit is not None:
            check_choice("fit", fit, ("warmup", "all"))
        if not isinstance(dataset, Dataset):
            dataset = load_dataset(dataset)
        points = cls(dataset, replace(dataset.protocol, **overrides), score_warmup, fit)
        if points.warmup >= len(points):
            raise InputError(
                f"A warm-up of {points.warmup} leaves none of the {len(points)} points of "
                f"{dataset.name}. Give a smaller warmup or a larger max_points."
            )
        if points.protocol.shingle > 1 and not points.ordered:
            raise InputError(f"Shingles need points in time order, and {dataset.name} has none.")
        return points

    def __len__(self) -> int:
        return len(self.labels)

    def __reduce__(self) -> tuple[type[Points], tuple[object, ...]]:
        return Points, (self.dataset, self.protocol, self.score_warmup, self.fit)

    @cached_property
    def kept(self) -> slice | NDArray[np.int_]:
        return self.protocol.rows(len(self.dataset))

    @cached_property
    def values(self) -> Floats:
        return read_only(self.dataset.X[self.kept])

    @cached_property
    def labels(self) -> Bools:
        return read_only(self.dataset.y[self.kept])

    @property
    def ordered(self) -> bool:
        return self.dataset.ordered and self.protocol.keep != "shuffled"

    @cached_property
    def warmup(self) -> int:
        return min(256, len(self) // 4) if self.protocol.warmup is None else self.protocol.warmup

    @property
    def width(self) -> int:
        """The number of features that a detector sees."""
        return int(self.values.shape[1]) * self.protocol.shingle

    @property
    def period(self) -> int | None:
        """The length of a season in kept points."""
        if not self.ordered or self.dataset.period is None:
            return None
        step: int = getattr(self.kept, "step", None) or 1
        return self.dataset.period // step if self.dataset.period % step == 0 else None

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and highest value that each feature can have, as a detector sees it."""
        if self.protocol.scale:
            return np.zeros(self.width), np.ones(self.width)
        low, high = self._extremes
        return np.tile(low, self.protocol.shingle), np.tile(high, self.protocol.shingle)

    @property
    def description(self) -> str:
        """Everything that decides what a detector sees and which of its scores count."""
        protocol = self.protocol
        settings = [
            f"keep={protocol.keep}",
            f"points={len(self)}",
            f"warmup={self.warmup}",
            f"scale={protocol.scale}",
            f"shingle={protocol.shingle}",
            f"calibrate={protocol.calibrate}",
        ]
        if not self.dataset.ordered and protocol.keep != "shuffled":
            settings.append("ordered=False")
        if not self.score_warmup:
            settings.append("score_warmup=False")
        if self.fit:
            settings.append(f"fit={self.fit}")
        return ", ".join(settings)

    def block(self, start: int, stop: int) -> Floats:
        """Return these points in a new array, which a detector may keep or overwrite."""
        shingle = self.protocol.shingle
        rows = np.maximum(np.arange(start - shingle + 1, stop), 0)
        block: Floats = self.values.take(rows, axis=0)
        if self.protocol.scale:
            low, high = self._extremes
            block -= low
            block /= np.where(high > low, high - low, 1)
        if shingle == 1:
            return block
        return np.hstack([block[lag : lag + stop - start] for lag in range(shingle)])

    def blocks(self, start: int, stop: int) -> Iterator[Floats]:
        size = max(1, _VALUES_IN_BLOCK // self.width)
        for first in range(start, stop, size):
            yield self.block(first, min(first + size, stop))

    def locate(self, index: int) -> str:
        """Name a point for a message."""
        row = np.arange(len(self.dataset))[self.kept][index]
        return f"index {index}" if row == index else f"index {index} (row {row})"

    @cached_property
    def _extremes(self) -> tuple[Floats, Floats]:
        return self.values.min(axis=0), self.values.max(axis=0)
