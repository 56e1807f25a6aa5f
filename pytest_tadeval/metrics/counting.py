"""The metrics that count points and hit events: point-wise, point-adjusted and composite."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, as_alerts, as_labels
from pytest_tadeval.metrics.results import NO_ANOMALY, NO_NORMAL_POINT, PrecisionRecall


@dataclass(frozen=True)
class Pointwise(PrecisionRecall):
    """Also the share of the normal points that have an alert, and the number of alerts."""

    false_alert_rate: float
    alerts: int


def pointwise(labels: ArrayLike, alerts: ArrayLike) -> Pointwise:
    """Return the classical precision and recall, in which every point stands alone.

    >>> pointwise([0, 1, 1, 0], [0, 1, 0, 1])
    Pointwise(precision=0.5, recall=0.5, false_alert_rate=0.5, alerts=2)
    """
    labels = as_labels(labels)
    true, false = _true_and_false(labels, as_alerts(alerts, len(labels)))
    anomalies = int(np.count_nonzero(labels))
    normal = len(labels) - anomalies
    return Pointwise(
        precision=_precision(true, false) if anomalies else NO_ANOMALY,
        recall=true / anomalies if anomalies else NO_ANOMALY,
        false_alert_rate=false / normal if normal else NO_NORMAL_POINT,
        alerts=true + false,
    )


def point_adjusted(labels: ArrayLike, alerts: ArrayLike) -> PrecisionRecall:
    """Return point-wise values after counting every point of a hit event as alerted.

    Random alerts score high when events are long, so use it only to compare with publications.

    >>> point_adjusted([0, 1, 1, 1, 0], [0, 0, 1, 0, 1])
    PrecisionRecall(precision=0.75, recall=1.0)
    """
    labels = as_labels(labels)
    alerts = as_alerts(alerts, len(labels))
    events = Events.of(labels)
    if not events:
        return PrecisionRecall(NO_ANOMALY, NO_ANOMALY)
    _, false = _true_and_false(labels, alerts)
    true = int(events.lengths @ _hit(events, labels, alerts))
    return PrecisionRecall(_precision(true, false), true / int(events.lengths.sum()))


def event_based(labels: ArrayLike, alerts: ArrayLike) -> PrecisionRecall:
    """Return the point-wise precision and the share of events hit. Their F1 is the composite F1.

    >>> event_based([1, 1, 0, 0, 1], [0, 1, 0, 0, 0])
    PrecisionRecall(precision=1.0, recall=0.5)
    """
    labels = as_labels(labels)
    alerts = as_alerts(alerts, len(labels))
    events = Events.of(labels)
    if not events:
        return PrecisionRecall(NO_ANOMALY, NO_ANOMALY)
    hits = int(np.count_nonzero(_hit(events, labels, alerts)))
    return PrecisionRecall(_precision(*_true_and_false(labels, alerts)), hits / len(events))


def _true_and_false(labels: Bools, alerts: Bools) -> tuple[int, int]:
    true = int(np.count_nonzero(labels & alerts))
    return true, int(np.count_nonzero(alerts)) - true


def _precision(true: int, false: int) -> float:
    return true / (true + false) if true else 0.0


def _hit(events: Events, labels: Bools, alerts: Bools) -> Bools:
    return np.logical_or.reduceat(labels & alerts, events.starts)
