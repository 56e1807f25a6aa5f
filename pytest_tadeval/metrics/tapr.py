"""Time-series aware precision and recall, TaP and TaR (Hwang and others, CIKM 2019)."""

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Floats, Ints, check_share, labels_and_alerts
from pytest_tadeval.metrics.results import NO_ANOMALY, PrecisionRecall
from pytest_tadeval.validation import whole_number


def tapr(
    labels: ArrayLike, alerts: ArrayLike, *, alpha: float = 0.5, theta: float = 0.5, delta: int = 0
) -> PrecisionRecall:
    """Return TaP and TaR, as the authors' code of 2019 defines them.

    Both blend the share of events that count as detected with the mean share of an event that is
    covered. TaR measures how the alerts cover the labelled events, and TaP the reverse.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        alerts: 1 or True for each point that has an alert.
        alpha: The weight of the share of detected events, from 0 to 1. The mean cover gets the
            rest.
        theta: An event counts as detected if more than this share of it is covered.
        delta: The number of points after a labelled event in which an alert still counts in part.

    >>> tapr([0, 1, 1, 1, 1, 0], [0, 1, 1, 0, 0, 0])
    PrecisionRecall(precision=1.0, recall=0.25)
    """
    check_share("alpha", alpha)
    check_share("theta", theta)
    whole_number("delta", delta, least=0)
    truth, predicted = map(Events.of, labels_and_alerts(labels, alerts))
    if not truth:
        return PrecisionRecall(NO_ANOMALY, NO_ANOMALY)

    in_truth, in_predicted, shared = truth.overlaps(predicted)
    found = np.bincount(in_truth, shared.lengths, len(truth))
    correct = np.bincount(in_predicted, shared.lengths, len(predicted))
    if delta:
        in_truth, in_predicted, weights = _tail_points(truth, predicted, int(delta))
        found = found + np.bincount(in_truth, weights, len(truth))
        correct = correct + np.bincount(in_predicted, weights, len(predicted))

    def blend(shares: Floats) -> float:
        detected = np.count_nonzero(shares > theta)
        return float(alpha * detected + (1 - alpha) * shares.sum()) / max(len(shares), 1)

    # The `delta` points after an event may include the first point of the next one. That point then
    # counts twice, which could lift TaP above 1.
    precision = min(blend(correct / predicted.lengths), 1.0)
    return PrecisionRecall(precision, blend(np.minimum(found / truth.lengths, 1)))


def _tail_points(truth: Events, predicted: Events, delta: int) -> tuple[Ints, Ints, Floats]:
    """Return the labelled event, the predicted event and the weight of each alert in a tail.

    A tail is the `delta` points after a labelled event. The weight falls from 1 to 0 along it.
    """
    stops = truth.stops + delta
    stops[:-1] = np.minimum(stops[:-1], truth.starts[1:] + 1)
    tails = Events(truth.stops, stops)
    in_truth, in_predicted, shared = tails.overlaps(predicted)
    in_truth, in_predicted = in_truth.repeat(shared.lengths), in_predicted.repeat(shared.lengths)
    progress = (shared.points() - tails.starts[in_truth]) / np.maximum(tails.lengths - 1, 1)[
        in_truth
    ]
    return in_truth, in_predicted, 1 / (1 + np.exp(12 * progress - 6))
