"""Time-series aware precision and recall, TaP and TaR (Hwang and others, CIKM 2019)."""

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import (
    Floats,
    Ints,
    as_alerts,
    as_labels,
    check_share,
)
from pytest_tadeval.metrics.results import NO_ANOMALY, PrecisionRecall
from pytest_tadeval.validation import whole_number


def tapr(
    labels: ArrayLike, alerts: ArrayLike, *, alpha: float = 0.5, theta: float = 0.5, delta: int = 0
) -> PrecisionRecall:
    """Return TaP and TaR, as the authors' code of 2019 defines them.

    Each is `alpha` times the share of events that are covered by more than `theta`, plus the rest
    times their mean cover. Alerts in the `delta` points after a labelled event count in part.

    >>> tapr([0, 1, 1, 1, 1, 0], [0, 1, 1, 0, 0, 0])
    PrecisionRecall(precision=1.0, recall=0.25)
    """
    check_share("alpha", alpha)
    check_share("theta", theta)
    whole_number("delta", delta, least=0)
    labels = as_labels(labels)
    truth, predicted = Events.of(labels), Events.of(as_alerts(alerts, len(labels)))
    if not truth:
        return PrecisionRecall(NO_ANOMALY, NO_ANOMALY)
    if not predicted:
        return PrecisionRecall(0.0, 0.0)

    in_truth, in_predicted, shared = truth.overlaps(predicted)
    found = np.bincount(in_truth, shared.lengths, len(truth))
    correct = np.bincount(in_predicted, shared.lengths, len(predicted))
    if delta:
        in_truth, in_predicted, weights = _tail_points(truth, predicted, int(delta))
        found = found + np.bincount(in_truth, weights, len(truth))
        correct = correct + np.bincount(in_predicted, weights, len(predicted))

    def blend(shares: Floats) -> float:
        detected = np.count_nonzero(shares > theta)
        return float(alpha * detected + (1 - alpha) * shares.sum()) / len(shares)

    # A point that a tail shares with the next event counts twice, which can lift TaP above 1.
    precision = min(blend(correct / predicted.lengths), 1.0)
    return PrecisionRecall(precision, blend(np.minimum(found / truth.lengths, 1)))


def _tail_points(truth: Events, predicted: Events, delta: int) -> tuple[Ints, Ints, Floats]:
    """Return the labelled event, the predicted event and the weight of each alert in a tail."""
    stops = truth.stops + delta
    stops[:-1] = np.minimum(stops[:-1], truth.starts[1:] + 1)
    tails = Events(truth.stops, stops)
    in_truth, in_predicted, shared = tails.overlaps(predicted)
    in_truth, in_predicted = in_truth.repeat(shared.lengths), in_predicted.repeat(shared.lengths)
    progress = (shared.points() - tails.starts[in_truth]) / np.maximum(tails.lengths - 1, 1)[
        in_truth
    ]
    return in_truth, in_predicted, 1 / (1 + np.exp(12 * progress - 6))
