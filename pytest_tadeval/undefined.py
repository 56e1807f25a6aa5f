"""The value of a metric that has no value."""

from __future__ import annotations

from typing import NoReturn

from pytest_tadeval.errors import UndefinedMetricError


class Undefined(float):
    """A NaN that knows its reason and refuses to be ordered.

    ``nan < baseline`` is false, so a gate written by hand would pass on a plain NaN.

    Args:
        reason: Why the metric has no value. Reports and errors show it.

    >>> import math, pickle
    >>> auroc = Undefined("the labels hold no anomaly")
    >>> math.isnan(auroc)
    True
    >>> pickle.loads(pickle.dumps(auroc))
    Undefined('the labels hold no anomaly')
    >>> auroc < 0.8
    Traceback (most recent call last):
    pytest_tadeval.errors.UndefinedMetricError: the metric is undefined: the labels hold no anomaly
    """

    reason: str

    def __new__(cls, reason: str) -> Undefined:
        self = super().__new__(cls, "nan")
        self.reason = reason
        return self

    def __repr__(self) -> str:
        return f"Undefined({self.reason!r})"

    def __lt__(self, other: float) -> NoReturn:
        raise UndefinedMetricError(f"the metric is undefined: {self.reason}")

    __le__ = __gt__ = __ge__ = __lt__
