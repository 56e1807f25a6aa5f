"""Which rows of a dataset a run keeps, which of them count, and which it is fitted on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets import Dataset, Protocol, load_dataset
from pytest_tadeval.datasets.arrays import read_only
from pytest_tadeval.datasets.protocol import Fold, WalkForward
from pytest_tadeval.datasets.stamps import as_seconds
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Bools, Floats, check_choice
from pytest_tadeval.registry import check_setting

Fit = Literal["warmup", "all", "never"]
Missing = Literal["keep", "drop", "previous"]
Align = Literal["start", "centre", "end"]

_SETTINGS = ["warmup", "scale", "max_points", "shingle", "calibrate", "clock", "score_warmup",
             "fit", "missing", "align"]  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The rows of a dataset that a protocol keeps. The first `warmup` of these points do not count.

    `Points` adds the forms in which detectors take them.

    >>> selection = Selection.of(Dataset("a", [2, np.nan, 6], [0, 0, 1]), missing="drop")
    >>> selection.rows.tolist()
    [0, 2]
    """

    dataset: Dataset
    protocol: Protocol
    score_warmup: bool = True
    fit: Fit | WalkForward | None = None
    missing: Missing = "keep"
    align: Align | None = None

    @classmethod
    def of(
        cls,
        dataset: Dataset | str,
        *,
        score_warmup: bool = True,
        fit: Fit | WalkForward | None = None,
        missing: Missing = "keep",
        align: Align | None = None,
        **overrides: Any,
    ) -> Self:
        """Apply a dataset's protocol, with the settings that `evaluate` explains."""
        for name in overrides:
            check_setting(name, _SETTINGS)
        if not isinstance(score_warmup, bool):
            raise InputError(f"score_warmup must be True or False, not {score_warmup!r}.")
        if not isinstance(fit, WalkForward | None) and str(fit) not in get_args(Fit):
            raise InputError(
                f"fit must be 'warmup', 'all', 'never' or WalkForward(train, every), not {fit!r}."
            )
        check_choice("missing", missing, get_args(Missing))
        if align is not None:
            check_choice("align", align, get_args(Align))
        dataset = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
        protocol = replace(dataset.protocol, **overrides) if overrides else dataset.protocol
        if missing == "drop" and "warmup" not in overrides:
            # The dataset's warm-up and training part still end at the same rows.
            complete = ~has_gap(dataset.X[protocol.rows(len(dataset))])
            ends = protocol.warmup, protocol.training
            warmup, training = (end and int(complete[:end].sum()) for end in ends)
            protocol = replace(protocol, warmup=warmup, training=training)
        points = cls(dataset, protocol, score_warmup, fit, missing, align)
        points._check()
        return points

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

    @cached_property
    def kept(self) -> slice | NDArray[np.int_]:
        """The dataset's rows that the detector sees, in that order."""
        rows = self.protocol.rows(len(self.dataset))
        if self.missing == "drop" and (gaps := has_gap(self.dataset.X[rows])).any():
            return np.arange(len(self.dataset))[rows][~gaps]
        return rows

    @cached_property
    def rows(self) -> NDArray[np.int_]:
        """Each point's row in the dataset."""
        return np.arange(len(self.dataset))[self.kept]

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
            raise InputError(
                f"{self.fit} leaves no row of {name} to score. Give a shorter train, or leave "
                "that series out until it has enough rows."
            )
        for start, stop, _ in folds:
            if start == stop:
                time = self.dataset.time_index(self.rows[[stop]])[0]
                raise InputError(
                    f"{self.fit} has no rows to fit on before {time}, "
                    f"as {name} has a gap there. Give a longer train, or numbers of rows."
                )
        return folds

    @property
    def period(self) -> int | None:
        """The length of a season in kept points."""
        if not self.ordered or self.dataset.period is None:
            return None
        step: int = getattr(self.protocol.rows(len(self.dataset)), "step", None) or 1
        return self.dataset.period // step if self.dataset.period % step == 0 else None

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

    def locate(self, index: int) -> str:
        """Name a point for a message."""
        row = self.rows[index]
        return f"index {index}" if row == index else f"index {index} (row {row})"


def has_gap(rows: Floats) -> Bools:
    return np.asarray(np.isnan(rows).any(axis=1))
