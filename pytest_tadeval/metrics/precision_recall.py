"""Precision and recall of alerts: point-wise, point-adjusted, event-based and range-based.

The last is that of Tatbul and others (NeurIPS 2018).
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Ints, check_choice, check_share, labels_and_alerts
from pytest_tadeval.metrics.results import NO_ANOMALY, NO_NORMAL_POINT, PrecisionRecall

Bias = Literal["flat", "front", "middle", "back"]


@dataclass(frozen=True)
class Pointwise(PrecisionRecall):
    """Point-wise precision and recall, with two more facts about the alerts.

    Attributes:
        false_alert_rate: The share of the normal points that have an alert.
        alerts: The number of points that have an alert.
    """

    false_alert_rate: float
    alerts: int


def pointwise(labels: ArrayLike, alerts: ArrayLike) -> Pointwise:
    """Return the classical precision and recall, which ignore the order of the points.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        alerts: 1 or True for each point that has an alert.

    >>> pointwise([0, 1, 1, 0], [0, 1, 0, 1])
    Pointwise(precision=0.5, recall=0.5, false_alert_rate=0.5, alerts=2)
    """
    labels, alerts = labels_and_alerts(labels, alerts)
    true, raised = int(np.count_nonzero(labels & alerts)), int(np.count_nonzero(alerts))
    anomalies = int(np.count_nonzero(labels))
    normal = len(labels) - anomalies
    return Pointwise(
        precision=true / max(raised, 1) if anomalies else NO_ANOMALY,
        recall=true / anomalies if anomalies else NO_ANOMALY,
        false_alert_rate=(raised - true) / normal if normal else NO_NORMAL_POINT,
        alerts=raised,
    )


def point_adjusted(labels: ArrayLike, alerts: ArrayLike) -> PrecisionRecall:
    """Return point-wise precision and recall, as if one alert in an event covered all its points.

    Random alerts get high values when events are long, so use it only to compare with publications.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        alerts: 1 or True for each point that has an alert.

    >>> point_adjusted([0, 1, 1, 1, 0], [0, 0, 1, 0, 1])
    PrecisionRecall(precision=0.75, recall=1.0)
    """
    labels, alerts = labels_and_alerts(labels, alerts)
    events = Events.of(labels)
    adjusted = alerts.copy()
    adjusted[labels] = np.logical_or.reduceat(labels & alerts, events.starts).repeat(events.lengths)
    result = pointwise(labels, adjusted)
    return PrecisionRecall(result.precision, result.recall)


def event_based(labels: ArrayLike, alerts: ArrayLike) -> PrecisionRecall:
    """Return the point-wise precision, and as recall the share of events that have an alert.

    Their F1 is known as the composite F1.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        alerts: 1 or True for each point that has an alert.

    >>> event_based([1, 1, 0, 0, 1], [0, 1, 0, 0, 0])
    PrecisionRecall(precision=1.0, recall=0.5)
    """
    labels, alerts = labels_and_alerts(labels, alerts)
    events = Events.of(labels)
    if not events:
        return PrecisionRecall(NO_ANOMALY, NO_ANOMALY)
    hits = np.logical_or.reduceat(labels & alerts, events.starts)
    return PrecisionRecall(pointwise(labels, alerts).precision, float(hits.mean()))


def range_based(
    labels: ArrayLike,
    alerts: ArrayLike,
    *,
    alpha: float = 0.0,
    cardinality: Literal["one", "reciprocal"] = "one",
    precision_bias: Bias = "flat",
    recall_bias: Bias = "flat",
) -> PrecisionRecall:
    """Return range-based precision and recall. The defaults are those of the authors' tool.

    Precision is the mean share of a run of alerts that lies in labelled events. Recall is the mean
    share of a labelled event that has alerts.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        alerts: 1 or True for each point that has an alert.
        alpha: The part of an event's recall, from 0 to 1, that it earns by having any alert at all.
        cardinality: "reciprocal" divides each share by the number of separate ranges that cover it,
            which punishes fragmented alerts. "one" does not.
        precision_bias: Which points of a run of alerts weigh most: those at its "front", "middle"
            or "back". With "flat" all weigh the same.
        recall_bias: The same for the points of a labelled event. "front" rewards early alerts.

    >>> range_based([0, 1, 1, 1, 1, 0, 0], [0, 1, 0, 0, 0, 0, 1], recall_bias="front")
    PrecisionRecall(precision=0.5, recall=0.4)
    """
    check_share("alpha", alpha)
    check_choice("cardinality", cardinality, ("one", "reciprocal"))
    check_choice("precision_bias", precision_bias, get_args(Bias))
    check_choice("recall_bias", recall_bias, get_args(Bias))
    truth, predicted = map(Events.of, labels_and_alerts(labels, alerts))
    if not truth:
        return PrecisionRecall(NO_ANOMALY, NO_ANOMALY)
    in_truth, in_predicted, shared = truth.overlaps(predicted)
    reciprocal = cardinality == "reciprocal"
    precision = _mean_cover(predicted, in_predicted, shared, precision_bias, reciprocal)
    cover = _mean_cover(truth, in_truth, shared, recall_bias, reciprocal)
    found = int(np.count_nonzero(np.bincount(in_truth))) / len(truth)
    return PrecisionRecall(precision, alpha * found + (1 - alpha) * cover)


def _mean_cover(events: Events, owner: Ints, shared: Events, bias: Bias, reciprocal: bool) -> float:
    start = events.starts[owner]
    length = events.stops[owner] - start
    covered = _weight(bias, shared.stops - start, length) - _weight(
        bias, shared.starts - start, length
    )
    shares = covered / _weight(bias, length, length)
    if reciprocal:
        shares /= np.bincount(owner)[owner]
    return float(shares.sum()) / max(len(events), 1)


def _weight(bias: Bias, k: Ints, length: Ints) -> Ints:
    """Return the total weight of the first k positions of an event.

    Unless they are flat, the weights first rise from 1, and then fall to 1 at the event's end.
    """
    if bias == "flat":
        return k
    peaks = {"front": np.zeros_like(length), "middle": length // 2, "back": length}
    rising = np.minimum(k, peaks[bias])
    return _sum_to(rising) + _sum_to(length - rising) - _sum_to(length - k)


def _sum_to(k: Ints) -> Ints:
    return k * (k + 1) // 2
