"""The metrics of `pytest_tadeval.metrics` and those of cost, as functions of a run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, get_args

import numpy as np

from pytest_tadeval import metrics
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.affiliations.evidence import of_random_alerts
from pytest_tadeval.metrics.affiliations.score import LabelledEvents
from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.metrics.nab_score import Profile
from pytest_tadeval.streaming.calibrated_thresholds import calibrate_all
from pytest_tadeval.streaming.definition import Metric, mean_where_defined
from pytest_tadeval.streaming.run import Run
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.wording import COST_METRICS, STATE, TIME

MADE_ELSEWHERE = Undefined("the scores were made elsewhere, so there is no detector to measure")


def _of_scores(metric: Callable[..., float], run: Run, **settings: Any) -> float:
    return metric(run.labels, run.scores, **settings)


def _part(part: str, results_of: Callable[..., Sequence[Any]], run: Run, **settings: Any) -> float:
    """Return the mean of one part, such as the recall, of results that all their parts share."""
    results = run.shared((results_of, repr(settings)), partial(results_of, run, **settings))
    return mean_where_defined([getattr(result, part) for result in results])


def _of_alerts(family: Callable[..., Any], run: Run, **settings: Any) -> list[Any]:
    return [family(run.labels, alerts, **settings) for alerts in run.alerts]


def _skill(run: Run) -> float:
    edges = run.uneven_edges
    return mean_where_defined(
        [metrics.affiliation_skill(run.labels, it, timestamps=edges) for it in run.alerts]
    )


def _vus(run: Run, *, window: Any, thresholds: Any) -> list[metrics.Vus]:
    if window == "period":
        if not run.repeatable:
            raise InputError("window='period' needs the data. For given scores, give a number.")
        window = metrics.vus_window(run.points.values[:, 0])
    return [metrics.vus(run.labels, run.scores, window=window, thresholds=thresholds)]


def _nab(profile: Profile, runs: Sequence[Run]) -> float:
    pairs = [run.shared("nab", partial(_for_nab, run)) for run in runs]
    return metrics.nab_score(pairs, profile=profile).score


def _for_nab(run: Run) -> tuple[Bools, Floats]:
    """Return the labels and scores with the warm-up, as NAB leaves out a first part by itself."""
    scores = run.scored.scores
    if run.points.protocol.calibrate:
        scores = calibrate_all(scores, partial(metrics.conformal, window=None))
    else:
        scores = np.where(np.isnan(scores), -np.inf, scores)
    warmup = run.points.warmup
    return (
        np.append(run.points.labels[:warmup], run.labels),
        np.append(scores[:warmup], scores[run.counted]),
    )


def _anomaly_rate(run: Run) -> float:
    return float(run.labels.mean())


def _pointwise_chances(run: Run) -> list[metrics.PrecisionRecall]:
    rate = _anomaly_rate(run)
    return [metrics.PrecisionRecall(rate, float(alerts.mean())) for alerts in run.alerts]


def _affiliation_chances(run: Run) -> list[metrics.PrecisionRecall]:
    zones = LabelledEvents.of(run.labels, run.uneven_edges).zones
    counts = [int(np.count_nonzero(alerts)) for alerts in run.alerts]
    return of_random_alerts(zones, len(run.labels), counts)


def _cost(name: str, run: Run) -> float:
    from pytest_tadeval.streaming.measures import cost

    if not run.repeatable:
        return MADE_ELSEWHERE
    if name == TIME:
        return cost.cost_of(run).time_per_point
    return max(cost.sized(run).sizes) if name == STATE else cost.allocations_of(run).peak


_FAMILIES: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
    "point_adjusted": (partial(_of_alerts, metrics.point_adjusted), {}),
    "event": (partial(_of_alerts, metrics.event_based), {}),
    "range": (
        partial(_of_alerts, metrics.range_based),
        {"alpha": 0.0, "cardinality": "one", "precision_bias": "flat", "recall_bias": "flat"},
    ),
    "tapr": (partial(_of_alerts, metrics.tapr), {"alpha": 0.5, "theta": 0.5, "delta": 0}),
}


def built_in_metrics() -> Iterator[Metric]:
    plain = partial(Metric, needs_labels=True)
    timed = partial(plain, needs_order=True)
    yield plain("auroc", partial(_of_scores, metrics.auroc), chance=lambda run: 0.5)
    yield plain("aupr", partial(_of_scores, metrics.aupr), chance=_anomaly_rate)
    yield timed("affiliation_ap", lambda run: run.curve.average_precision)
    yield timed("affiliation_best_f1", lambda run: run.curve.best_f1)
    yield timed("affiliation_skill", _skill, chance=lambda run: 0.0, of_alerts=True)
    pointwise = partial(_of_alerts, metrics.pointwise)
    for part in ("precision", "recall", "f1"):
        yield timed(
            f"affiliation_{part}",
            partial(_part, part, attrgetter("affiliations")),
            chance=partial(_part, part, _affiliation_chances),
            of_alerts=True,
        )
        yield plain(
            f"pointwise_{part}",
            partial(_part, part, pointwise),
            chance=partial(_part, part, _pointwise_chances),
            of_alerts=True,
        )
        for prefix, (family, settings) in _FAMILIES.items():
            compute = partial(_part, part, family)
            yield timed(f"{prefix}_{part}", compute, settings=settings, of_alerts=True)
    for part in ("pr", "roc"):
        yield timed(
            f"vus_{part}", partial(_part, part, _vus), settings={"window": 100, "thresholds": "all"}
        )
    for profile in get_args(Profile):
        yield timed(f"nab_{profile}", partial(_nab, profile), corpus=True, span=100.0)
    margin = {"margin": 100}
    yield timed("solved", partial(_of_scores, metrics.ucr_solved), settings=margin, implied=margin)
    for name in COST_METRICS:
        yield Metric(name, partial(_cost, name), higher_is_better=False)
