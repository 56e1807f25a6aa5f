"""The UCR anomaly archive's rule for a solved series."""

from numpy.typing import ArrayLike

from pytest_tadeval.metrics.inputs import as_labels, as_scores
from pytest_tadeval.metrics.results import NO_ANOMALY

_MARGIN = 100


def ucr_solved(labels: ArrayLike, scores: ArrayLike) -> float:
    """Return 1 if the first highest score is within 100 points of an anomaly, and else 0.

    Pass the part of the series that follows its training part.

    >>> ucr_solved([0] * 150 + [1], range(151)), ucr_solved([1] + [0] * 150, range(151))
    (1.0, 0.0)
    """
    labels = as_labels(labels)
    scores = as_scores(scores, len(labels))
    if not labels.any():
        return NO_ANOMALY
    peak = int(scores.argmax())
    return float(labels[max(peak - _MARGIN, 0) : peak + _MARGIN + 1].any())
