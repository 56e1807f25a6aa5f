"""Metrics that need only the order of the scores: AUROC, AUPR and the UCR archive's rule."""

import math
from collections.abc import Iterator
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
_MANY_ANOMALIES = 0.18
_BLOCK = 1 << 14


class Ranking:
    """Scores in ascending order, for counting the points on either side of a threshold.

    Sorting values is several times as fast as sorting indices, and most metrics need the ranks
    of only the few points in or near events.

    >>> below, up_to = Ranking(np.array([3.0, 1.0, 3.0, 7.0])).span(np.array([3.0]))
    >>> below.tolist(), up_to.tolist()
    ([1], [3])
    """

    def __init__(self, scores: Scores) -> None:
        self.ascending = np.sort(scores)

    def below(self, thresholds: Scores) -> Ints:
        """Count the scores under each threshold. Ascending thresholds are the fastest."""
        return self.ascending.searchsorted(thresholds)

    def span(self, members: Scores) -> tuple[Ints, Ints]:
        """For each of `members`, count the lower scores, and the scores that are lower or equal.

        Each member must be one of the ranked scores.
        """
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
    count = int(np.count_nonzero(labels))
    runs = _anomaly_ranks(labels, scores, count, both_ends=True)
    # This is twice the Mann-Whitney statistic, which keeps it a whole number. The ranks also count
    # the pairs of two anomalous points, and those add up to count².
    twice_wins = sum(int(sizes @ ranks) for sizes, ranks in runs) - count**2
    return twice_wins / (2 * count * (len(labels) - count))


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
    count = int(np.count_nonzero(labels))
    area, recalled = 0.0, count
    for sizes, below in _anomaly_ranks(labels, scores, count, both_ends=False):
        hits = recalled - sizes.cumsum()
        recalled = hits[-1]
        hits += sizes
        area += float((sizes * (hits / (len(labels) - below))).sum())
    return area / count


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


def _anomaly_ranks(
    labels: Bools, scores: Scores, count: int, *, both_ends: bool
) -> Iterator[tuple[Ints, Ints]]:
    """Yield two counts for each distinct score of an anomalous point, from low to high.

    The first is the number of anomalous points with that score. The second is the number of all
    lower scores. With `both_ends`, the number of lower or equal scores is added to the second,
    which makes it twice the score's mid-rank. The counts come in blocks that fit in the processor's
    cache.
    """
    keys = None if _few_searches(scores, count) else _keys(labels, scores)
    if keys is None:
        # A mask is quicker for rare anomalies, and several times slower for many scattered ones.
        anomalous = scores[labels] if 32 * count < len(labels) else scores.compress(labels)
        anomalous.sort()
        edges = tie_edges(anomalous)
        ranking, distinct = Ranking(scores), anomalous.take(edges[:-1])
        ranks = np.add(*ranking.span(distinct)) if both_ends else ranking.below(distinct)
        yield edges[1:] - edges[:-1], ranks
        return
    keys.sort()
    start = 0
    while start < len(keys):
        stop = int(keys.searchsorted(keys[: start + _BLOCK][-1] | 1, side="right"))
        sizes, below, up_to = _anomalous_runs(keys[start:stop])
        if len(sizes):
            yield sizes, below + up_to + 2 * start if both_ends else below + start
        start = stop


def _anomalous_runs(keys: NDArray[Any]) -> tuple[Ints, Ints, Ints]:
    """Return three counts for each distinct anomalous score among sorted `_keys`.

    They are the anomalous points with that score, the points with a lower score, and the points
    with a lower or equal one.
    """
    edges = tie_edges(keys)
    distinct = keys if len(edges) > len(keys) else keys.take(edges[:-1])
    runs = (distinct.astype(np.int8) & 1).view(bool).nonzero()[0]
    below, up_to = edges.take(runs), edges[1:].take(runs)
    sizes = up_to - below
    # The normal points with the same score come just before, in a run whose key is 1 lower.
    normal = ((distinct[1:] ^ distinct[:-1]) == 1).nonzero()[0]
    below[runs.searchsorted(normal + 1)] = edges.take(normal)
    return sizes, below, up_to


def _few_searches(scores: Scores, count: int) -> bool:
    """Tell if searching for each distinct anomalous score is cheaper than sorting with `_keys`."""
    if count < _MANY_ANOMALIES * len(scores):
        return True
    sample = scores[:: len(scores) // 40 + 1].tolist()
    return len(set(sample)) < 0.9 * len(sample)


def _keys(labels: Bools, scores: Scores) -> NDArray[Any] | None:
    """Return integers in the order of the scores, each with its label as the lowest bit.

    Return None if the scores leave no bit free: some are infinite, or huge beside tiny ones.
    """
    largest = float(max(scores.max(), -scores.min()))
    if largest == math.inf:
        return None
    try:
        # Halve the scores until all are below 2, where a float's highest exponent bit is always 0.
        # Halving is exact unless it underflows.
        with np.errstate(under="raise"):
            scaled = scores * 0.5 ** max(math.frexp(largest)[1] - 1, 0)
    except FloatingPointError:
        return None
    # The bits of a positive float sort as an integer does. The shift drops the sign and frees the
    # lowest bit for the label. Negative scores are then negated, by inverting all bits and adding
    # 1, which also makes -0 equal to 0.
    negative = -np.signbit(scaled).view(np.int8)
    keys: NDArray[Any] = scaled.view(f"i{scaled.itemsize}")
    keys <<= 1
    keys ^= negative
    keys += labels - negative
    return keys
