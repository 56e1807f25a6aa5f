"""Alerts that follow from a rule: the top k scores, and the affiliation paper's controls.

The controls are random, trivial and adversary alerts, which a sound metric must not reward.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Ints, as_alerts, as_labels, as_scores, check_budget
from pytest_tadeval.validation import one_or_many, whole_number

_SPLITMIX64 = ((0x9E3779B97F4A7C15, 30), (0xBF58476D1CE4E5B9, 27), (0x94D049BB133111EB, 31))


def top_k_alerts(scores: ArrayLike, ks: int | Iterable[int]) -> list[Bools]:
    """Return, for each k, alerts at exactly the k highest scores.

    Ties are broken in one fixed pseudo-random order of the positions. Constant scores therefore do
    as well as random ones, and a larger k keeps all the alerts of a smaller one.

    Args:
        scores: A number for each point. A higher score means more anomalous.
        ks: One or several numbers of alerts. The result has one array of booleans for each.

    >>> [alerts.nonzero()[0].tolist() for alerts in top_k_alerts([3, 9, 1, 7], [1, 3])]
    [[1], [0, 1, 3]]
    """
    scores = as_scores(scores)
    ascending = np.sort(scores)
    budgets = []
    for k in one_or_many(ks):
        check_budget(k, len(scores))
        lowest_alert = ascending[-int(k)] if k else np.inf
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


def random_alerts(labels: ArrayLike, *, seed: int = 0, count: int | None = None) -> Bools:
    """Return alerts at random points.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        seed: The seed. It gives the same alerts on every platform and with every version of numpy.
        count: The number of alerts. By default it is the number of anomalous points.

    >>> int(random_alerts([0, 1, 1, 0, 0]).sum())
    2
    """
    labels = as_labels(labels)
    count = int(np.count_nonzero(labels)) if count is None else count
    check_budget(count, len(labels))
    whole_number("seed", seed, least=0)
    # RandomState's methods, unlike Generator's, give the same draws in every release of numpy.
    return np.random.RandomState(np.random.MT19937(seed)).permutation(len(labels)) < count


def trivial_alerts(labels: ArrayLike) -> Bools:
    """Return alerts on all points of the longest labelled event, and nowhere else.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.

    >>> trivial_alerts([1, 0, 1, 1, 0]).astype(int).tolist()
    [0, 0, 1, 1, 0]
    """
    labels = as_labels(labels)
    events = Events.of(labels)
    if not events:
        raise InputError("The labels hold no anomaly, so there is no event to alert on.")
    longest = events.lengths.argmax()
    alerts = np.zeros(len(labels), dtype=bool)
    alerts[events.starts[longest] : events.stops[longest]] = True
    return alerts


def adversary_alerts(labels: ArrayLike, *, trivial: ArrayLike | None = None) -> Bools:
    """Return alerts on every other point of one event, and on nearly all points outside it.

    These alerts are useless, but they fool any metric that averages over runs of alerts: the many
    short runs inside the event outvote the two huge false ones.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        trivial: One run of alerts that marks the event. By default it is `trivial_alerts(labels)`.

    >>> adversary_alerts([0, 0, 1, 1, 1, 1, 1, 0, 0, 0]).astype(int).tolist()
    [1, 0, 1, 0, 1, 0, 1, 0, 1, 1]
    """
    labels = as_labels(labels)
    known = Events.of(
        trivial_alerts(labels) if trivial is None else as_alerts(trivial, len(labels))
    )
    if len(known) != 1:
        raise InputError(f"The trivial alerts must be one run of ones, not {len(known)}.")
    start, stop = known.starts[0], known.stops[0]
    alerts = np.ones(len(labels), dtype=bool)
    alerts[max(start - 1, 0) : stop + 1] = False
    alerts[start:stop:2] = True
    return alerts
