"""How a dataset is run: which points are kept, how they are prepared, and what is guarded."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.errors import InputError
from pytest_tadeval.validation import whole_number

Keep = Literal["all", "shuffled", "thinned"]


@dataclass(frozen=True)
class Protocol:
    """A dataset's own way to be run. A run can override it by keyword.

    >>> Protocol(keep="thinned", max_points=4).rows(10)
    slice(0, 10, 3)
    """

    keep: Keep = "all"
    max_points: int | None = None
    warmup: int | None = None
    """None stands for min(256, n // 4) of the n kept points."""
    scale: bool = True
    shingle: int = 1
    calibrate: bool = True
    metrics: tuple[str, ...] = ("auroc", "affiliation_precision", "affiliation_f1")
    """What a check guards by default."""
    suite_metrics: tuple[str, ...] = ()
    """What a check of a suite of such datasets guards as well."""

    def __post_init__(self) -> None:
        if self.keep not in get_args(Keep):
            raise InputError(f"keep must be 'all', 'shuffled' or 'thinned', not {self.keep!r}.")
        object.__setattr__(self, "shingle", whole_number("shingle", self.shingle, least=1))
        for name, least in (("max_points", 1), ("warmup", 0)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(name, value, least=least))
        for name in ("scale", "calibrate"):
            if not isinstance(value := getattr(self, name), bool):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        for name in ("metrics", "suite_metrics"):
            value = getattr(self, name)
            if not isinstance(value, tuple | list) or not all(isinstance(v, str) for v in value):
                raise InputError(f"{name} must be a tuple of metric names, not {value!r}.")
            object.__setattr__(self, name, tuple(value))

    def rows(self, n: int) -> slice | NDArray[np.int_]:
        """Return the rows that a run keeps of n, in the order in which it sees them.

        >>> Protocol(keep="shuffled", max_points=3).rows(10).tolist()
        [2, 8, 4]
        """
        limit = min(n, self.max_points or n)
        if self.keep == "shuffled":
            # Not the detector's seed: every seed must see the same stream.
            return np.random.RandomState(0).permutation(n)[:limit]
        if self.keep == "thinned":
            return slice(0, n, -(-n // limit))
        return slice(0, limit)


RANKING_METRICS = ("auroc", "aupr")
UNORDERED = Protocol(keep="shuffled", metrics=RANKING_METRICS)
ODDS = Protocol(keep="shuffled", max_points=5_000, metrics=RANKING_METRICS)
DRIFT = Protocol(keep="thinned", max_points=10_000, metrics=RANKING_METRICS)
