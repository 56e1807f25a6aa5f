"""How a dataset is run: which points are kept, how they are prepared, and what is guarded."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.errors import InputError
from pytest_tadeval.validation import whole_number

Keep = Literal["all", "shuffled", "thinned"]

SERIES_METRICS = ("auroc", "affiliation_precision", "affiliation_f1")
RANKING_METRICS = ("auroc", "aupr")


@dataclass(frozen=True)
class Protocol:
    """A dataset's own way to be run. A run can override it by keyword.

    >>> Protocol(keep="thinned", max_points=4).rows(10)
    slice(0, 10, 3)
    """

    keep: Keep | None = None
    """None stands for "all", or for "shuffled" if the rows are in no order."""
    max_points: int | None = None
    warmup: int | None = None
    """None stands for min(256, n // 4) of the n kept points."""
    scale: bool = False
    shingle: int = 1
    calibrate: bool = True
    metrics: tuple[str, ...] = SERIES_METRICS
    """What a check guards by default."""
    suite_metrics: tuple[str, ...] = ()
    """What a check of a suite of such datasets guards as well."""
    clock: Literal["rows", "time"] = "time"
    """What distances and delays are measured in. Time needs stamps that never step back."""
    training: int | None = None
    """The first rows, on which a batch detector is fitted. None stands for the warm-up."""
    metric_settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, hash=False)
    """By a metric's name, the settings that it takes in place of its defaults."""
    pinned: bool = False
    """Whether the values are alike on every machine, so that no rounding needs allowing for."""

    def __post_init__(self) -> None:
        if self.keep not in (None, *get_args(Keep)):
            raise InputError(f"keep must be 'all', 'shuffled' or 'thinned', not {self.keep!r}.")
        if self.clock not in ("rows", "time"):
            raise InputError(f"clock must be 'rows' or 'time', not {self.clock!r}.")
        object.__setattr__(self, "shingle", whole_number("shingle", self.shingle, least=1))
        for name, least in (("max_points", 1), ("warmup", 0), ("training", 0)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(name, value, least=least))
        for name in ("scale", "calibrate", "pinned"):
            if not isinstance(value := getattr(self, name), bool):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        for name in ("metrics", "suite_metrics"):
            value = getattr(self, name)
            if not isinstance(value, tuple | list) or not all(isinstance(v, str) for v in value):
                raise InputError(f"{name} must be a tuple of metric names, not {value!r}.")
            object.__setattr__(self, name, tuple(value))
        settings = self.metric_settings
        if not isinstance(settings, Mapping) or not all(
            isinstance(each, Mapping) for each in settings.values()
        ):
            raise InputError(
                f"metric_settings must be like {{'vus_pr': {{'window': 50}}}}, not {settings!r}."
            )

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
            # Not the detector's seed: every seed must see the same stream.
            first = min(n, self.training or 0)
            rest = first + np.random.RandomState(0).permutation(n - first)
            return np.concatenate([np.arange(first), rest])[:limit]
        if self.keep == "thinned":
            return slice(0, n, -(-n // limit))
        return slice(0, limit)


PUBLISHED = Protocol(scale=True, clock="rows", pinned=True)
"""What the protocols of the catalog start from."""
ODDS = replace(PUBLISHED, keep="shuffled", max_points=5_000, metrics=RANKING_METRICS)
DRIFT = replace(PUBLISHED, keep="thinned", max_points=10_000, metrics=RANKING_METRICS)
