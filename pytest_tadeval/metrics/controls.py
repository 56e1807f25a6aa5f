"""The affiliation paper's controls: alerts that a sound metric must not reward."""

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, as_alerts, as_labels, check_budget
from pytest_tadeval.validation import whole_number


def random_alerts(labels: ArrayLike, *, seed: int = 0, count: int | None = None) -> Bools:
    """Return `count` alerts at random points: by default, as many as there are anomalous points.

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
    """Return one predicted event, on the longest labelled event, and nothing else.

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
    """Return the trivial alert cut into alternating points, and alerts everywhere else.

    The many small correct events outvote the two huge false ones in any metric that averages over
    predicted events. `trivial` replaces `trivial_alerts(labels)`.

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
