"""Metrics that need only the order of the scores: AUROC, AUPR and the UCR archive's rule."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import (
    Bools,
    Ints,
    Scores,
    as_float_scores,
    as_labels,
    as_scores,
    check_whole_or,
)
from pytest_tadeval.metrics.results import NO_ANOMALY, NO_NORMAL_POINT
from pytest_tadeval.undefined import Undefined

_UCR_MARGIN = 100


def tie_edges(ordered: NDArray[Any]) -> Ints:
    """Return where each run of equal values starts, followed by the number of values.

    >>> tie_edges(np.array([1, 1, 4])).tolist()
    [0, 2, 3]
    """
    changes = np.ones(len(ordered) + 1, dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return changes.nonzero()[0]


def count_at_least(values: NDArray[Any], thresholds: NDArray[Any]) -> Ints:
    """Return how many of the values are at or above each threshold.

    >>> count_at_least(np.array([3, 1, 2]), np.array([2, 4])).tolist()
    [2, 0]
    """
    return len(values) - np.sort(values).searchsorted(thresholds)


def one_class(labels: Bools) -> Undefined | None:
    """Return why these labels cannot judge a ranking, if they cannot."""
    anomalies = np.count_nonzero(labels)
    if anomalies == 0:
        return NO_ANOMALY
    return NO_NORMAL_POINT if anomalies == len(labels) else None


def auroc(labels: ArrayLike, scores: ArrayLike) -> float:
    """Return the area under the ROC curve.

    It is the chance that an anomalous point has a higher score than a normal one. A tie counts
    half.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        scores: A number for each point. A higher score means more anomalous.

    >>> auroc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    labels = as_labels(labels)
    scores = as_float_scores(scores, len(labels))
    if (undefined := one_class(labels)) is not None:
        return undefined
    normal, levels, at_least = _sorted_classes(labels, scores)
    sizes = at_least[:-1] - at_least[1:]
    lower = _count_below(normal, levels)
    tied = (normal.take(lower, mode="clip") == levels).nonzero()[0]
    ties = normal.searchsorted(levels[tied], side="right") - lower[tied]
    twice_wins = 2 * int(sizes @ lower) + int(sizes[tied] @ ties)
    return twice_wins / (2 * int(at_least[0]) * len(normal))


def aupr(labels: ArrayLike, scores: ArrayLike) -> float:
    """Return the average precision: the precision at each threshold, weighted by recall gained.

    Points with equal scores get their alerts together, and the curve is not interpolated. Constant
    scores therefore get just the share of anomalous points.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        scores: A number for each point. A higher score means more anomalous.

    >>> aupr([0] * 9 + [1], [0.5] * 10)
    0.1
    """
    labels = as_labels(labels)
    scores = as_float_scores(scores, len(labels))
    if (undefined := one_class(labels)) is not None:
        return undefined
    normal, levels, at_least = _sorted_classes(labels, scores)
    hits = at_least[:-1]
    precisions = hits / (len(normal) - _count_below(normal, levels) + hits)
    precisions *= hits - at_least[1:]
    return float(precisions.sum() / hits[0])


def ucr_solved(
    labels: ArrayLike, scores: ArrayLike, *, margin: int | Literal["archive"] = _UCR_MARGIN
) -> float:
    """Return 1 if the first highest score is within `margin` points of an anomaly, and else 0.

    Pass only the part of the series that follows its training part.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        scores: A number for each point. A higher score means more anomalous.
        margin: A number of points. The default is PySAD's. "archive" takes the margin of the UCR
            archive itself, which is 100 or the length of the anomaly, whichever is larger.

    >>> labels, scores = [1] * 200 + [0] * 150, range(350)
    >>> ucr_solved(labels, scores), ucr_solved(labels, scores, margin="archive")
    (0.0, 1.0)
    """
    check_whole_or("archive", "margin", margin, least=0)
    labels = as_labels(labels)
    scores = as_scores(scores, len(labels))
    events = Events.of(labels)
    if not events:
        return NO_ANOMALY
    peak = scores.argmax()
    distances = np.maximum(events.starts - peak, peak - (events.stops - 1))
    margins = np.maximum(events.lengths, _UCR_MARGIN) if margin == "archive" else margin
    return float((distances <= margins).any())


def _sorted_classes(labels: Bools, scores: Scores) -> tuple[Scores, Scores, Ints]:
    """Return the normal scores and the distinct anomalous scores, both from low to high.

    The third array counts the anomalous points at or above each of the latter, and ends with 0.
    Sorting the values of each class is several times as fast as sorting indices.
    """
    anomalous = scores.compress(labels)
    # A mask is quicker and needs less memory, unless the anomalies are many and scattered.
    normal = scores[~labels] if 32 * len(anomalous) < len(labels) else scores.compress(~labels)
    normal.sort()
    anomalous.sort()
    edges = tie_edges(anomalous)
    return normal, anomalous.take(edges[:-1]), len(anomalous) - edges


def _count_below(ascending: Scores, levels: Scores) -> Ints:
    """Count the scores below each of these ascending levels."""
    if 3 * len(levels) < len(ascending):
        return ascending.searchsorted(levels)
    # A stable sort merges two sorted runs in one pass, which is quicker than so many searches.
    merged = np.concatenate([levels, ascending]).argsort(kind="stable")
    return (merged < len(levels)).nonzero()[0] - np.arange(len(levels))
