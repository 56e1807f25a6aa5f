"""What affiliation gives to alerts that know nothing, and a score corrected for it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.affiliations.score import Truth, affiliation
from pytest_tadeval.metrics.inputs import as_alerts, as_labels, check_budget
from pytest_tadeval.metrics.ranking import one_class
from pytest_tadeval.metrics.results import NO_ALERT, NO_ANOMALY, PrecisionRecall


@dataclass(frozen=True)
class Chance:
    """What random alerts can expect, and what alerts at every point get."""

    random: PrecisionRecall
    always: PrecisionRecall


def affiliation_chance(
    labels: ArrayLike, *, timestamps: ArrayLike | None = None, alerts: int | None = None
) -> Chance:
    """Return the affiliation that needs no skill on these labels.

    `.random` is for one random instant in each zone, as in the paper. Recall grows with the number
    of random alerts, so give that number as `alerts` to get a close estimate for it.

    >>> labels = [0] * 45 + [1] * 10 + [0] * 45
    >>> affiliation_chance(labels).random
    PrecisionRecall(precision=0.505, recall=0.5)
    >>> round(affiliation_chance(labels, alerts=10).random.recall, 2)
    0.92
    """
    labels = as_labels(labels)
    n = len(labels)
    if alerts is not None:
        check_budget(alerts, n)
    zones = Truth.of(labels, timestamps).zones
    if len(zones) == 0:
        undefined = PrecisionRecall(NO_ANOMALY, NO_ANOMALY)
        return Chance(undefined, undefined)
    precisions = (1 + (zones.event_length / zones.zone_length) ** 2) / 2
    always = PrecisionRecall(float(precisions.sum()) / len(zones), 1.0)
    if alerts is None:
        return Chance(PrecisionRecall(always.precision, 0.5), always)
    if alerts == 0:
        return Chance(PrecisionRecall(NO_ALERT, 0.0), always)

    # The nearest of j random instants loses 1 / (j + 1) of its zone, and j is binomial. An alert
    # also has a length, so it covers the share alerts / n of an event outright.
    share = zones.zone_length / zones.zone_stop[-1]
    occupied = 1 - (1 - share) ** alerts
    loss = (1 - alerts / n) * (1 - (1 - share) ** (alerts + 1)) / ((alerts + 1) * share)
    precision = float((precisions * occupied).sum() / occupied.sum())
    return Chance(PrecisionRecall(precision, 1 - float(loss.sum()) / len(zones)), always)


def affiliation_skill(
    labels: ArrayLike, alerts: ArrayLike, *, timestamps: ArrayLike | None = None
) -> float:
    """Return affiliation F1 rescaled so that as many random alerts get 0, and perfect ones 1.

    >>> labels = [0, 0, 1, 0, 0]
    >>> affiliation_skill(labels, labels), round(abs(affiliation_skill(labels, [1] * 5)), 9)
    (1.0, 0.0)
    """
    labels = as_labels(labels)
    alerts = as_alerts(alerts, len(labels))
    f1 = affiliation(labels, alerts, timestamps=timestamps).f1
    if (undefined := one_class(labels)) is not None:
        return undefined
    count = int(np.count_nonzero(alerts))
    chance = affiliation_chance(labels, timestamps=timestamps, alerts=count).random.f1
    return (f1 - chance) / (1 - chance)
