"""Metrics that need only the order of the scores: AUROC, AUPR and the UCR archive's rule."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.metrics.inputs import Bools, Floats, Ints, as_labels, as_scores
from pytest_tadeval.metrics.results import NO_ANOMALY, NO_NORMAL_POINT
from pytest_tadeval.undefined import Undefined

_MARGIN = 100


class Ranking:
    """Scores in ascending order, for counting the points on either side of a threshold.

    Sorting values is several times as fast as sorting indices, and most metrics need the ranks
    of only the few points in or near events.

    >>> below, up_to = Ranking(np.array([3.0, 1.0, 3.0, 7.0])).span(np.array([3.0]))
    >>> below.tolist(), up_to.tolist()
    ([1], [3])
    """

    def __init__(self, scores: Floats) -> None:
        self.ascending = np.sort(scores)

    def below(self, thresholds: Floats) -> Ints:
        """Count the scores under each threshold. Ascending thresholds are the fastest."""
        return self.ascending.searchsorted(thresholds)

    def span(self, members: Floats) -> tuple[Ints, Ints]:
        """Count the scores under, and at or under, each of some of the ranked scores."""
        below = self.below(members)
        up_to = below + 1
        tied = (self.ascending.take(up_to, mode="clip") == members).nonzero()[0]
        up_to[tied] = self.ascending.searchsorted(members[tied], side="right")
        return below, up_to


def tie_edges(ordered: NDArray[Any]) -> Ints:
    """Return where each run of equal values starts, followed by the number of values.

    >>> tie_edges(np.array([1, 1, 4])).tolist()
    [0, 2, 3]
    """
    changes = np.ones(len(ordered) + 1, dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return changes.nonzero()[0]


def one_class(labels: Bools) -> Undefined | None:
    """Return why these labels cannot judge a ranking, if they cannot."""
    anomalies = np.count_nonzero(labels)
    if anomalies == 0:
        return NO_ANOMALY
    return NO_NORMAL_POINT if anomalies == len(labels) else None


def auroc(labels: ArrayLike, scores: ArrayLike) -> float:
    """Return the chance that an anomalous point outscores a normal one, a tie counting half.

    >>> auroc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    labels = as_labels(labels)
    scores = as_scores(scores, len(labels))
    if (undefined := one_class(labels)) is not None:
        return undefined
    anomalous = np.sort(scores[labels])
    edges = tie_edges(anomalous)
    below, up_to = Ranking(scores).span(anomalous[edges[:-1]])
    # Mann-Whitney in whole numbers: the pairs of two anomalous points add up to count².
    count = len(anomalous)
    twice_wins = int((edges[1:] - edges[:-1]) @ (below + up_to)) - count**2
    return twice_wins / (2 * count * (len(labels) - count))


def aupr(labels: ArrayLike, scores: ArrayLike) -> float:
    """Return the average precision: the precision at each threshold, weighted by recall gained.

    Tied points enter together and steps are not interpolated, so ties earn nothing.

    >>> aupr([0] * 9 + [1], [0.5] * 10)
    0.1
    """
    labels = as_labels(labels)
    scores = as_scores(scores, len(labels))
    if (undefined := one_class(labels)) is not None:
        return undefined
    anomalous = np.sort(scores[labels])
    edges = tie_edges(anomalous)
    alerts = len(labels) - Ranking(scores).below(anomalous[edges[:-1]])
    precision = (len(anomalous) - edges[:-1]) / alerts
    return float(((edges[1:] - edges[:-1]) * precision).sum()) / len(anomalous)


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
