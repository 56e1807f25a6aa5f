"""The score of the Numenta Anomaly Benchmark, at the best threshold for a whole corpus."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints, as_labels, as_scores, check_choice
from pytest_tadeval.metrics.ranking import tie_edges
from pytest_tadeval.undefined import Undefined

# The cost of a false alert and of a miss. The earliest possible detection earns 1.
_PROFILES = {"standard": (0.11, 1), "low_false_alerts": (0.22, 1), "low_misses": (0.11, 2)}
_STEEPNESS = 2.5
_TAIL_WINDOWS = 3


@dataclass(frozen=True)
class NabScore:
    """0 for no alerts and 100 for perfect ones, where an alert is `score >= threshold`.

    The threshold is infinite when it is best to raise no alert.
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
    """Return how many points at the start of a series of `n` are not scored.

    >>> nab_probation(1000), nab_probation(20_000)
    (150, 750)
    """
    return min(math.floor(0.15 * n), 750)


def nab_score(
    pairs: Iterable[tuple[ArrayLike, ArrayLike]], *, profile: str = "standard"
) -> NabScore:
    """Return the NAB score of whole series, given as (labels, scores) on one common scale.

    The profile is "standard", "low_false_alerts" or "low_misses".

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
    """Return each score that can be a window's first alert, and what reaching it gains."""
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
    """Return the highest scores outside the windows, and their costs in whole false alerts.

    Once the costs pass `affordable`, no threshold beats raising no alert, so the lower scores are
    replaced by one of infinite cost.
    """
    outside = corpus.scored & ~corpus.labels
    # The discounts after a window add up to less than its length times ∫(1 - tanh 2.5x) = 0.277.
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
