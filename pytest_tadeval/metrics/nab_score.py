"""The score of the Numenta Anomaly Benchmark, at the best threshold for a whole corpus.

NAB calls a labelled event a *window*. Only the first alert in a window counts, and it earns more
the earlier it comes. Every alert outside the windows has a cost, which is lower just after one.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.events import Events, ranges
from pytest_tadeval.metrics.inputs import Bools, Floats, as_labels, as_scores, check_choice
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
    count, detections, false_alerts = 0, [], []
    for labels, scores in _checked(pairs):
        windows, first = Events.of(labels), nab_probation(len(labels))
        count += int(np.count_nonzero(windows.stops > first))
        detections.append(_detections(windows, scores, first, miss_cost))
        false_alerts.append(_false_alerts(windows, labels, scores, first))
    if count == 0:
        undefined = Undefined("the labels hold no anomaly after the probation")
        return NabScore(undefined, undefined)

    # Only a threshold that improves some window's first alert can be the best one.
    thresholds, gains = np.hstack(detections)
    false_scores, costs = np.hstack(false_alerts)
    totals = _sum_from_top(thresholds, gains, thresholds)
    totals -= false_alert_cost * _sum_from_top(false_scores, costs, thresholds)
    best = totals.max()
    if best <= 0:
        return NabScore(0.0, math.inf)
    share = float(best / ((1 + miss_cost) * count))
    return NabScore(min(100 * share, 100.0), float(thresholds[totals == best].max()))


def _checked(pairs: Iterable[tuple[ArrayLike, ArrayLike]]) -> Iterator[tuple[Bools, Floats]]:
    for index, pair in enumerate(pairs):
        try:
            labels, scores = pair
            labels = as_labels(labels)
            yield labels, as_scores(scores, len(labels))
        except (TypeError, ValueError) as error:
            raise InputError(f"Series {index} is no valid (labels, scores) pair: {error}") from None


def _detections(windows: Events, scores: Floats, first: int, miss_cost: float) -> Floats:
    """Return each score that can be a window's first alert, and the gain from a threshold there.

    Such a score is a *record*: it is higher than all earlier scores in its window. Points before
    `first` are not scored.
    """
    points = windows.points()
    points = points[points >= first]
    window = windows.stops.searchsorted(points, side="right")

    # Complex numbers compare by real part first, so this running maximum restarts in each window.
    keys = window.astype(np.complex128)
    keys.imag = scores[points]
    records = tie_edges(np.maximum.accumulate(keys))[:-1]
    points, window = points[records], window[records]

    earliness = (windows.stops[window] - points) / windows.lengths[window]
    gains = miss_cost + np.tanh(_STEEPNESS * earliness) / np.tanh(_STEEPNESS)
    # A lower threshold moves the first alert from the window's next record to this one.
    gains[:-1] -= np.where(window[1:] == window[:-1], gains[1:], 0)
    return np.array([scores[points], gains])


def _false_alerts(windows: Events, labels: Bools, scores: Floats, first: int) -> Floats:
    """Return the scores outside the windows from `first` on, and the cost of an alert at each.

    The cost is 1, but less in the tail of a window, which ends where the next window starts.
    """
    widths = windows.lengths - 1
    gaps = np.append(windows.starts[1:], len(labels)) - windows.stops
    tails = np.minimum(_TAIL_WINDOWS * widths, gaps)
    delays = ranges(np.ones_like(tails), tails)
    costs = np.ones(len(labels))
    costs[ranges(windows.stops, tails)] = np.tanh(_STEEPNESS * delays / widths.repeat(tails))
    return np.array([scores[first:], costs[first:]]).compress(~labels[first:], axis=1)


def _sum_from_top(scores: Floats, weights: Floats, thresholds: Floats) -> Floats:
    """Return the total weight of the scores at or above each threshold."""
    order = scores.argsort()
    totals = np.append(weights[order][::-1].cumsum()[::-1], 0.0)
    return totals[scores[order].searchsorted(thresholds)]
