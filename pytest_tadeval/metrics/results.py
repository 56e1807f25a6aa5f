"""The result type and the undefined values that several metrics share."""

from dataclasses import dataclass

import numpy as np

from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.undefined import Undefined

NO_ANOMALY = Undefined("the labels hold no anomaly")
NO_NORMAL_POINT = Undefined("the labels hold no normal point")
NO_ALERT = Undefined("there are no alerts")


@dataclass(frozen=True)
class PrecisionRecall:
    """A precision, a recall and their harmonic mean.

    >>> PrecisionRecall(precision=1.0, recall=0.25).f1
    0.4
    """

    precision: float
    recall: float

    @property
    def f1(self) -> float:
        """The harmonic mean. It is 0 if the recall is 0, even where the precision is undefined."""
        if isinstance(self.recall, Undefined):
            return self.recall
        if self.recall == 0:
            return 0.0
        return 2 * self.precision * self.recall / (self.precision + self.recall)


def harmonic_means(precision: Floats, recall: Floats) -> Floats:
    """Return the F1 of each pair, by the rule of `PrecisionRecall.f1`."""
    f1: Floats = np.zeros(len(recall))
    np.divide(2 * precision * recall, precision + recall, out=f1, where=recall > 0)
    return f1
