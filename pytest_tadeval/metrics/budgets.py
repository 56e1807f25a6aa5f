"""Alerts for a fixed number of the highest scores."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.metrics.inputs import Bools, Ints, as_scores, check_budget

_SPLITMIX64 = ((0x9E3779B97F4A7C15, 30), (0xBF58476D1CE4E5B9, 27), (0x94D049BB133111EB, 31))


def top_k_alerts(scores: ArrayLike, ks: Iterable[int]) -> list[Bools]:
    """Return, for each k, alerts at exactly the k highest scores.

    Ties are broken in one fixed pseudo-random order of the positions, so constant scores get what
    random ones get, and a larger budget keeps the alerts of a smaller one.

    >>> [alerts.nonzero()[0].tolist() for alerts in top_k_alerts([3, 9, 1, 7], [1, 3])]
    [[1], [0, 1, 3]]
    """
    scores = as_scores(scores)
    n = len(scores)
    ks = list(ks)
    for k in ks:
        check_budget(k, n)
    most = int(max(ks, default=0))
    if most == 0:
        return [np.zeros(n, dtype=bool) for _ in ks]
    highest = np.sort(np.partition(scores, n - most)[n - most :])[::-1]

    budgets = []
    for k in ks:
        lowest_alert = highest[max(k, 1) - 1]
        alerts = scores >= lowest_alert
        if surplus := np.count_nonzero(alerts) - int(k):
            tied = (scores == lowest_alert).nonzero()[0]
            order = _tie_order(tied)
            alerts[tied] = order > np.partition(order, surplus - 1)[surplus - 1]
        budgets.append(alerts)
    return budgets


def _tie_order(positions: Ints) -> NDArray[np.uint64]:
    """Return SplitMix64's output at each position: all distinct, and the same on any platform.

    Stored baselines depend on this order, so it can never change.
    """
    mixed = np.array(positions + 1, dtype=np.uint64)
    for factor, shift in _SPLITMIX64:
        mixed *= np.uint64(factor)
        mixed ^= mixed >> np.uint64(shift)
    return mixed
