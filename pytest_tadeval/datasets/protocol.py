"""How a dataset is run: which points are kept, how they are prepared, and what is guarded."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any, Literal, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import check_choice
from pytest_tadeval.validation import points_or_duration, whole_number

Keep = Literal["all", "shuffled", "thinned"]
Fold = tuple[int, int, int]
"""Where the points of one fit start and stop, and where the points that it scores stop."""

SERIES_METRICS = ("auroc", "affiliation_precision", "affiliation_f1")
RANKING_METRICS = ("auroc", "aupr")

# The type that some of a protocol's fields must have, and how an error describes it.
_KINDS = {
    **dict.fromkeys(["scale", "calibrate", "pinned"], (bool, "True or False")),
    **dict.fromkeys(["metrics", "suite_metrics"], (tuple[str, ...], "a tuple of metric names")),
    "metric_settings": (dict[str, dict[str, Any]], "like {'vus_pr': {'window': 50}}"),
}
_MICROSECONDS = {"D": 86_400 * 10**6, "h": 3600 * 10**6, "min": 60 * 10**6, "s": 10**6, "us": 1}


@dataclass(frozen=True)
class Protocol:
    """How a dataset is run unless a run's keywords say otherwise.

    Args:
        keep: "all" keeps the first `max_points` rows, "thinned" keeps evenly spaced ones, and
            "shuffled" keeps a fixed random sample. The default is "all" for ordered data, and
            "shuffled" for other data.
        max_points: The most points to keep.
        warmup: How many of the first points no metric counts. The default is a quarter of the
            points and at most 256. On your own ordered data it ends before the first incident,
            unless a detector is fitted on it.
        scale: Whether each numeric feature is scaled to [0, 1].
        shingle: How many of the latest rows make up each point.
        calibrate: Whether the NAB score replaces each score by its rank among the earlier ones.
        metrics: The metrics that a check guards by default.
        suite_metrics: Further metrics that a check of a suite of such datasets guards.
        clock: Whether distances and delays are measured in "time" or in "rows". Time needs time
            stamps that never step back.
        training: How many of the first points `fit="warmup"` fits on, if not the warm-up.
        metric_settings: For a metric's name, the settings that replace its defaults.
        pinned: Whether this is a published benchmark. Its values are then the same on every
            machine, and its warm-up does not depend on its labels.

    >>> Protocol(keep="thinned", max_points=4).rows(10)
    slice(0, 10, 3)
    """

    keep: Keep | None = None
    max_points: int | None = None
    warmup: int | None = None
    scale: bool = False
    shingle: int = 1
    calibrate: bool = True
    metrics: tuple[str, ...] = SERIES_METRICS
    suite_metrics: tuple[str, ...] = ()
    clock: Literal["rows", "time"] = "time"
    training: int | None = None
    metric_settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, hash=False)
    pinned: bool = False

    def __post_init__(self) -> None:
        if self.keep is not None:
            check_choice("keep", self.keep, get_args(Keep))
        check_choice("clock", self.clock, ("rows", "time"))
        object.__setattr__(self, "shingle", whole_number("shingle", self.shingle, least=1))
        for name, least in (("max_points", 1), ("warmup", 0), ("training", 0)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(name, value, least=least))
        for name, (kind, described) in _KINDS.items():
            try:
                object.__setattr__(self, name, msgspec.convert(value := getattr(self, name), kind))
            except msgspec.ValidationError:
                raise InputError(f"{name} must be {described}, not {value!r}.") from None

    def completed(self, *, ordered: bool) -> "Protocol":
        """Fill in the defaults that depend on whether the order of the rows means anything.

        >>> protocol = Protocol(warmup=10).completed(ordered=False)
        >>> protocol.keep, protocol.metrics
        ('shuffled', ('auroc', 'aupr'))
        """
        keep = self.keep or ("all" if ordered else "shuffled")
        timeless = not ordered and self.metrics == SERIES_METRICS
        return replace(self, keep=keep, metrics=RANKING_METRICS if timeless else self.metrics)

    def rows(self, n: int) -> slice | NDArray[np.int_]:
        """Return the rows that a run keeps of n, in the order in which it sees them.

        >>> Protocol(keep="shuffled", max_points=3).rows(10).tolist()
        [2, 8, 4]
        """
        limit = min(n, self.max_points or n)
        if self.keep == "shuffled":
            # The order does not depend on the run's seed, as all seeds must see one stream.
            first = min(n, self.training or 0)
            rest = first + np.random.RandomState(0).permutation(n - first)
            return np.concatenate([np.arange(first), rest])[:limit]
        if self.keep == "thinned":
            return slice(0, n, -(-n // limit))
        return slice(0, limit)


@dataclass(frozen=True)
class WalkForward:
    """Refit a batch detector on a sliding window, as in `fit=WalkForward("28D", "7D")`.

    A fresh detector is fitted on the last `train`, and scores the next `every`. Then the window
    moves on by `every`. The first `train` is the warm-up.

    Args:
        train: The length of the window that a detector is fitted on.
        every: The length of the window that it scores.

    Both are numbers of rows, or both are durations such as "7D" or a `timedelta`. A day is 24
    hours, also when the clocks change.

    >>> print(WalkForward(train="28D", every=timedelta(hours=36)))
    walk-forward(train=28D every=36h)
    """

    train: int | str | timedelta
    every: int | str | timedelta

    def __post_init__(self) -> None:
        for name in ("train", "every"):
            object.__setattr__(self, name, points_or_duration(name, getattr(self, name)))
        if type(self.train) is not type(self.every) or not (self.train and self.every):
            raise InputError(
                "WalkForward takes two durations or two numbers of rows, and neither may be 0."
            )

    def __str__(self) -> str:
        """Baselines store this text, so equal lengths must give the same text."""
        return f"walk-forward(train={_spelled(self.train)} every={_spelled(self.every)})"

    def folds(self, times: NDArray[np.int64]) -> tuple[Fold, ...]:
        """Return the folds of points at these times, which are rows or microseconds from 0.

        A window to score that holds no point needs no fit, and is left out.

        >>> WalkForward(train=4, every=3).folds(np.arange(9))
        ((0, 4, 7), (3, 7, 9))
        """
        train, every = _steps(self.train), _steps(self.every)
        windows = (times[times >= train] - train) // every
        cuts = train + every * windows[np.diff(windows, prepend=-1) > 0]
        edges = times.searchsorted(np.column_stack([cuts - train, cuts, cuts + every]))
        return tuple(map(tuple, edges.tolist()))


def _steps(length: Any) -> int:
    return int(length // timedelta(microseconds=1) if isinstance(length, timedelta) else length)


def _spelled(length: Any) -> str:
    units = _MICROSECONDS if isinstance(length, timedelta) else {"": 1}
    steps = _steps(length)
    return next(f"{steps // size}{unit}" for unit, size in units.items() if steps % size == 0)


PUBLISHED = Protocol(keep="all", scale=True, clock="rows", pinned=True)
"""What the protocols of the catalog start from."""
ODDS = replace(PUBLISHED, keep="shuffled", max_points=5_000, metrics=RANKING_METRICS)
DRIFT = replace(PUBLISHED, keep="thinned", max_points=10_000, metrics=RANKING_METRICS)
