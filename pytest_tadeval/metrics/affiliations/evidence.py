"""How to read an affiliation: against chance, with an interval, and against another detector."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.metrics.affiliations.score import LabelledEvents, affiliation
from pytest_tadeval.metrics.affiliations.zones import Zones
from pytest_tadeval.metrics.inputs import (
    Floats,
    as_labels,
    check_budget,
    check_share,
    labels_and_alerts,
)
from pytest_tadeval.metrics.ranking import one_class
from pytest_tadeval.metrics.results import NO_ALERT, NO_ANOMALY, PrecisionRecall, harmonic_means
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.validation import whole_number

if TYPE_CHECKING:
    import pandas as pd

_ONE_EVENT = Undefined("one event says nothing about the spread between events")


@dataclass(frozen=True)
class Chance:
    """The affiliation that needs no skill.

    Attributes:
        random: What random alerts can expect.
        always: What a detector gets if it alerts at every point.
    """

    random: PrecisionRecall
    always: PrecisionRecall


def affiliation_chance(
    labels: ArrayLike, *, timestamps: ArrayLike | None = None, alerts: int | None = None
) -> Chance:
    """Return the affiliation that needs no skill on these labels.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        timestamps: When each point starts, as in `affiliation`. Without them, distances count
            points.
        alerts: The number of random alerts. Recall grows with it, and `.random` is a close estimate
            for that number. By default there is one random instant in each zone, as in the paper.

    >>> labels = [0] * 45 + [1] * 10 + [0] * 45
    >>> affiliation_chance(labels).random
    PrecisionRecall(precision=0.505, recall=0.5)
    >>> round(affiliation_chance(labels, alerts=10).random.recall, 2)
    0.92
    """
    labels = as_labels(labels)
    if alerts is not None:
        check_budget(alerts, len(labels))
    zones = LabelledEvents.of(labels, timestamps).zones
    if len(zones) == 0:
        undefined = PrecisionRecall(NO_ANOMALY, NO_ANOMALY)
        return Chance(undefined, undefined)
    always = PrecisionRecall(float(_precisions_by_chance(zones).mean()), 1.0)
    if alerts is None:
        return Chance(PrecisionRecall(always.precision, 0.5), always)
    return Chance(of_random_alerts(zones, len(labels), [alerts])[0], always)


def of_random_alerts(zones: Zones, points: int, counts: list[int]) -> list[PrecisionRecall]:
    """Return what each number of random alerts can expect on so many points with these zones."""
    # With j random instants in a zone, the expected loss is 1 / (j + 1) of the zone. This averages
    # that over the binomial distribution of j. Alerts also have a length, so the share alerts / n
    # of an event is covered and has no loss.
    share, alerts = zones.zone_length / zones.zone_stop[-1], np.maximum(counts, 1)[:, None]
    occupied = 1 - (1 - share) ** alerts
    loss = (1 - alerts / points) * (1 - (1 - share) ** (alerts + 1)) / ((alerts + 1) * share)
    precisions = occupied @ _precisions_by_chance(zones) / occupied.sum(axis=1)
    recalls = 1 - loss.sum(axis=1) / len(zones)
    return [
        PrecisionRecall(precision, recall) if count else PrecisionRecall(NO_ALERT, 0.0)
        for count, precision, recall in zip(
            counts, precisions.tolist(), recalls.tolist(), strict=True
        )
    ]


def _precisions_by_chance(zones: Zones) -> Floats:
    return (1 + (zones.event_length / zones.zone_length) ** 2) / 2


def affiliation_skill(
    labels: ArrayLike, alerts: ArrayLike, *, timestamps: ArrayLike | None = None
) -> float:
    """Return affiliation F1, rescaled so that chance is 0 and perfect alerts get 1.

    Chance is the F1 of the same number of random alerts, so raising more alerts earns nothing by
    itself.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        alerts: 1 or True for each point that has an alert.
        timestamps: When each point starts, as in `affiliation`. Without them, distances count
            points.

    >>> labels = [0, 0, 1, 0, 0]
    >>> affiliation_skill(labels, labels), round(abs(affiliation_skill(labels, [1] * 5)), 9)
    (1.0, 0.0)
    """
    labels, alerts = labels_and_alerts(labels, alerts)
    f1 = affiliation(labels, alerts, timestamps=timestamps).f1
    if (undefined := one_class(labels)) is not None:
        return undefined
    count = int(np.count_nonzero(alerts))
    chance = affiliation_chance(labels, timestamps=timestamps, alerts=count).random.f1
    return (f1 - chance) / (1 - chance)


@dataclass(frozen=True)
class Interval:
    """The (low, high) confidence intervals of affiliation precision, recall and F1."""

    precision: tuple[float, float]
    recall: tuple[float, float]
    f1: tuple[float, float]


@dataclass(frozen=True)
class Comparison:
    """The number of labelled events with each outcome, when alerts are compared with a reference.

    Attributes:
        better: Precision or recall is higher, and neither is lower.
        better_in_both: Both are higher. These events count in `better` too.
        worse: Precision or recall is lower, and neither is higher.
        worse_in_both: Both are lower. These events count in `worse` too.
        mixed: One is higher and the other is lower.
        equal: Both are the same.
        found: The event's zone has an alert, and had none in the reference.
        lost: The event's zone has no alert, and had one in the reference.
        columns: The table of `events` as plain arrays, which needs no pandas.
    """

    better: int
    better_in_both: int
    worse: int
    worse_in_both: int
    mixed: int
    equal: int
    found: int
    lost: int
    columns: dict[str, NDArray[Any]] = field(repr=False, compare=False)

    @cached_property
    def events(self) -> pd.DataFrame:
        """One row for each labelled event, with both detectors' values and the outcome."""
        import pandas as pd

        return pd.DataFrame(self.columns).rename_axis("event")


def affiliation_interval(
    labels: ArrayLike,
    alerts: ArrayLike,
    *,
    timestamps: ArrayLike | None = None,
    level: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Interval:
    """Return percentile bootstrap intervals, by resampling the labelled events with replacement.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        alerts: 1 or True for each point that has an alert.
        timestamps: When each point starts, as in `affiliation`. Without them, distances count
            points.
        level: The confidence level, from 0 to 1.
        resamples: How many times the events are resampled.
        seed: The seed of the resampling.

    >>> affiliation_interval([1, 0, 0, 1], [1, 0, 0, 0]).recall
    (0.0, 1.0)
    """
    check_share("level", level)
    whole_number("resamples", resamples, least=1)
    whole_number("seed", seed, least=0)
    columns = affiliation(labels, alerts, timestamps=timestamps).columns
    count = len(columns["recall"])
    if count < 2:
        unknown = (_ONE_EVENT if count else NO_ANOMALY,) * 2
        return Interval(unknown, unknown, unknown)

    alerted = columns["predicted_events"] > 0
    values = np.array([np.nan_to_num(columns["precision"]), alerted, columns["recall"]])
    random = np.random.RandomState(np.random.MT19937(seed))
    draws = (random.randint(count, size=count, dtype=np.int64) for _ in range(resamples))
    totals = np.transpose([values.take(drawn, axis=1).sum(axis=1) for drawn in draws])
    defined = totals[1] > 0
    precision, recall = totals[0] / np.maximum(totals[1], 1), totals[2] / count

    def bounds(samples: Floats) -> tuple[float, float]:
        if len(samples) == 0:
            return NO_ALERT, NO_ALERT
        low, high = np.quantile(samples, [(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)

    f1 = harmonic_means(precision, recall)
    return Interval(bounds(precision[defined]), bounds(recall), bounds(f1))


def affiliation_compare(
    labels: ArrayLike,
    alerts: ArrayLike,
    reference: ArrayLike,
    *,
    timestamps: ArrayLike | None = None,
    decimals: int = 2,
) -> Comparison:
    """Compare the affiliation of two detectors' alerts, event by event.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        alerts: 1 or True for each point at which the detector under test alerts.
        reference: The alerts to compare with, in the same form.
        timestamps: When each point starts, as in `affiliation`. Without them, distances count
            points.
        decimals: Values that are equal when rounded to so many places count as the same.

    >>> result = affiliation_compare([0, 1, 0, 0, 1, 0], [0, 1, 0, 0, 1, 0], [1, 0, 0, 0, 0, 0])
    >>> result.events["outcome"].tolist()
    ['better', 'found']
    """
    whole_number("decimals", decimals, least=0)
    ours = affiliation(labels, alerts, timestamps=timestamps).columns
    theirs = affiliation(labels, reference, timestamps=timestamps).columns
    names = ("precision", "recall")
    changes = np.array([ours[n].round(decimals) - theirs[n].round(decimals) for n in names])
    higher, lower = (changes > 0).sum(axis=0), (changes < 0).sum(axis=0)
    alerted, was_alerted = ours["predicted_events"] > 0, theirs["predicted_events"] > 0
    conditions = {
        "found": alerted & ~was_alerted,
        "lost": was_alerted & ~alerted,
        "mixed": (higher > 0) & (lower > 0),
        "better": higher > 0,
        "worse": lower > 0,
    }
    outcome = np.select(list(conditions.values()), list(conditions), default="equal")
    return Comparison(
        **{name: int((outcome == name).sum()) for name in (*conditions, "equal")},
        better_in_both=int((higher == 2).sum()),
        worse_in_both=int((lower == 2).sum()),
        columns={
            **{name: ours[name] for name in ("start", "stop", *names)},
            **{f"reference_{name}": theirs[name] for name in names},
            "outcome": outcome,
        },
    )
