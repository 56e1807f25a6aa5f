"""The score of the Numenta Anomaly Benchmark, at the best threshold for a whole corpus.

NAB calls a labelled event a *window*. Only the first alert in a window counts, and it earns more
the earlier it comes. Every alert outside the windows has a cost, which is lower just after one.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints, as_labels, as_scores, check_choice
from pytest_tadeval.metrics.ranking import tie_edges
from pytest_tadeval.undefined import Undefined

Profile = Literal["standard", "low_false_alerts", "low_misses"]

# The cost of a false alert and of a miss. The earliest possible detection earns 1.
_PROFILES = {"standard": (0.11, 1), "low_false_alerts": (0.22, 1), "low_misses": (0.11, 2)}
_STEEPNESS = 2.5
_TAIL_WINDOWS = 3


@dataclass(frozen=True)
class NabScore:
    """The NAB score of a corpus, with the threshold that gives it.

    Attributes:
        score: 0 for a detector that never alerts, and 100 for a perfect one.
        threshold: Scores at or above it are alerts. It is infinite if raising no alert is best.
    """

    score: float
    threshold: float


@dataclass(frozen=True, eq=False)
class _Corpus:
    """All series end to end, each followed by one unscored point that keeps windows apart."""

    labels: Bools
    scores: Floats
    scored: Bools
    series_starts: Ints


def nab_probation(n: int) -> int:
    """Return how many points at the start of a series NAB does not score: 15%, and at most 750.

    Args:
        n: The number of points in the series.

    >>> nab_probation(1000), nab_probation(20_000)
    (150, 750)
    """
    return min(math.floor(0.15 * n), 750)


def nab_score(
    pairs: Iterable[tuple[ArrayLike, ArrayLike]], *, profile: Profile = "standard"
) -> NabScore:
    """Return the NAB score of several series, at the one threshold that is best for them all.

    Args:
        pairs: The labels and the scores of each whole series, including its probation. The scores
            of all series must be on one scale, which `conformal` can give them.
        profile: NAB's weights. Compared with "standard", "low_false_alerts" doubles the cost of a
            false alert, and "low_misses" doubles that of a missed window.

    >>> nab_score([([0, 0, 1, 1, 0], [0.1, 0.2, 0.9, 0.3, 0.1])])
    NabScore(score=100.0, threshold=0.9)
    """
    check_choice("profile", profile, _PROFILES)
    false_alert_cost, miss_cost = _PROFILES[profile]
    corpus = _join(pairs)
    windows = Events.of(corpus.labels)
    count = int(np.count_nonzero(corpus.scored[windows.stops - 1]))
    if count == 0:
        undefined = Undefined("the labels hold no anomaly after the probation")
        return NabScore(undefined, undefined)
    perfect = (1 + miss_cost) * count

    # Only a threshold that improves some window's first alert can be the best one.
    thresholds, gains = _detections(corpus, windows, miss_cost)
    affordable = perfect / false_alert_cost
    false_scores, costs = _false_alerts(corpus, windows, affordable)
    totals = _sum_from_top(thresholds, gains, thresholds)
    totals -= false_alert_cost * _sum_from_top(false_scores, costs, thresholds)
    best = totals.max()
    if best <= 0:
        return NabScore(0.0, math.inf)
    return NabScore(
        min(100 * float(best / perfect), 100.0), float(thresholds[totals == best].max())
    )


def _join(pairs: Iterable[tuple[ArrayLike, ArrayLike]]) -> _Corpus:
    series = []
    for index, pair in enumerate(pairs):
        try:
            labels, scores = pair
            labels = as_labels(labels)
            series.append((labels, as_scores(scores, len(labels))))
        except (TypeError, ValueError) as error:
            raise InputError(f"Series {index} is no valid (labels, scores) pair: {error}") from None
    starts = np.cumsum([0] + [len(labels) + 1 for labels, _ in series], dtype=np.int64)
    size = starts[-1]
    corpus = _Corpus(np.zeros(size, bool), np.zeros(size), np.zeros(size, bool), starts[:-1])
    for start, (labels, scores) in zip(starts.tolist(), series, strict=False):
        stop = start + len(labels)
        corpus.labels[start:stop] = labels
        corpus.scores[start:stop] = scores
        corpus.scored[start + nab_probation(len(labels)) : stop] = True
    return corpus


def _detections(corpus: _Corpus, windows: Events, miss_cost: float) -> tuple[Floats, Floats]:
    """Return each score that can be a window's first alert, and the gain from a threshold there.

    Such a score is a *record*: it is higher than all earlier scores in its window.
    """
    points = windows.points()
    window = np.arange(len(windows)).repeat(windows.lengths)
    scored = corpus.scored[points]
    points, window = points[scored], window[scored]

    # Complex numbers compare by real part first, so this running maximum restarts in each window.
    keys = window.astype(np.complex128)
    keys.imag = corpus.scores[points]
    records = tie_edges(np.maximum.accumulate(keys))[:-1]
    points, window = points[records], window[records]

    earliness = (windows.stops[window] - points) / windows.lengths[window]
    worth = miss_cost + np.tanh(_STEEPNESS * earliness) / np.tanh(_STEEPNESS)
    # A lower threshold moves the first alert from the window's next record to this one.
    replaced = np.append(np.where(window[1:] == window[:-1], worth[1:], 0), 0)
    return corpus.scores[points], worth - replaced


def _false_alerts(corpus: _Corpus, windows: Events, affordable: float) -> tuple[Floats, Floats]:
    """Return the highest scores outside the windows, and the cost of an alert at each.

    A full false alert costs 1. Once the costs add up to more than `affordable`, raising no alert is
    better than any lower threshold. The remaining scores are therefore replaced by a single one
    with an infinite cost, which saves sorting them.
    """
    outside = corpus.scored & ~corpus.labels
    # False alerts just after a window cost less than 1. Those discounts add up to less than the
    # window's length times the integral of 1 - tanh(2.5x), which is 0.277.
    enough = math.ceil(affordable + 0.28 * windows.lengths.sum())
    candidates = corpus.scores[outside]
    floor = np.empty(0)
    if len(candidates) > enough:
        candidates.partition(-enough)
        floor = candidates[[-enough]]
        outside &= corpus.scores > floor
    points = outside.nonzero()[0]

    latest = windows.stops.searchsorted(points, side="right") - 1
    series_start = corpus.series_starts[corpus.series_starts.searchsorted(points, "right") - 1]
    last_point, width = windows.stops[latest] - 1, windows.lengths[latest] - 1
    delay = points - last_point
    in_tail = (latest >= 0) & (last_point >= series_start) & (delay <= _TAIL_WINDOWS * width)
    costs = np.ones(len(points))
    costs[in_tail] = np.tanh(_STEEPNESS * delay[in_tail] / width[in_tail])
    return np.append(corpus.scores[points], floor), np.append(costs, np.full_like(floor, np.inf))


def _sum_from_top(scores: Floats, weights: Floats, thresholds: Floats) -> Floats:
    """Return the total weight of the scores at or above each threshold."""
    order = scores.argsort()
    totals = np.append(weights[order][::-1].cumsum()[::-1], 0.0)
    return totals[scores[order].searchsorted(thresholds)]
