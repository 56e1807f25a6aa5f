"""The metrics that a run reports and a check can guard, by name."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pytest_tadeval import metrics
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.registry import Registry
from pytest_tadeval.streaming.alerted_points import AlertedPoints
from pytest_tadeval.streaming.calibrated_thresholds import calibrate_all
from pytest_tadeval.streaming.measures.cost import cost_metrics
from pytest_tadeval.streaming.measures.definition import UNORDERED, Metric, mean_where_defined
from pytest_tadeval.streaming.measures.operators import operator_metrics


def _in_time(compute: Callable[..., float], run: AlertedPoints, **settings: Any) -> float:
    return compute(run, **settings) if run.ordered else UNORDERED


def _of_scores(
    family: Callable[..., Any], part: str | None, run: AlertedPoints, **settings: Any
) -> float:
    key = (family, repr(settings))
    result = run.shared(key, lambda: family(run.labels, run.scores, **settings))
    value: float = getattr(result, part) if part else result
    return value


def _of_alerts(
    family: Callable[..., Any], part: str | None, run: AlertedPoints, **settings: Any
) -> float:
    key = (family, repr(settings))
    results = run.shared(key, lambda: [family(run.labels, it, **settings) for it in run.alerts])
    return mean_where_defined([getattr(result, part) if part else result for result in results])


def _affiliation(part: str, run: AlertedPoints) -> float:
    return mean_where_defined([getattr(result, part) for result in run.affiliations])


def _of_curve(part: str, run: AlertedPoints) -> float:
    value: float = getattr(run.curve, part)
    return value


def _skill(run: AlertedPoints) -> float:
    edges = run.uneven_edges
    return mean_where_defined(
        [metrics.affiliation_skill(run.labels, it, timestamps=edges) for it in run.alerts]
    )


def _vus(part: str, run: AlertedPoints, *, window: int | str, thresholds: int | str) -> float:
    if window == "period":
        if not run.repeatable:
            raise InputError("window='period' needs the data. For given scores, give a number.")
        window = run.shared("period", lambda: metrics.vus_window(run.points.values[:, 0]))
    return _of_scores(metrics.vus, part, run, window=window, thresholds=thresholds)


def _nab(profile: str, runs: Sequence[AlertedPoints]) -> float:
    pairs = [run.shared("nab", partial(_for_nab, run)) for run in runs if run.ordered]
    return metrics.nab_score(pairs, profile=profile).score if pairs else UNORDERED


def _for_nab(run: AlertedPoints) -> tuple[Bools, Floats]:
    """Return labels and scores on one scale, with the warm-up: NAB has a probation of its own."""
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


def _fixed_chance(value: float, run: AlertedPoints) -> float:
    return value


def _anomaly_rate(run: AlertedPoints) -> float:
    return float(run.labels.mean())


def _pointwise_chance(part: str, run: AlertedPoints) -> float:
    rate = _anomaly_rate(run)
    chances = [metrics.PrecisionRecall(rate, float(alerts.mean())) for alerts in run.alerts]
    return mean_where_defined([getattr(chance, part) for chance in chances])


def _affiliation_chance(part: str, run: AlertedPoints) -> float:
    def chances() -> list[metrics.PrecisionRecall]:
        counts = [int(np.count_nonzero(alerts)) for alerts in run.alerts]
        chance = partial(metrics.affiliation_chance, run.labels, timestamps=run.uneven_edges)
        return [chance(alerts=count).random for count in counts]

    return mean_where_defined([getattr(it, part) for it in run.shared("chance", chances)])


def _timed(
    name: str,
    compute: Callable[..., float],
    chance: Callable[[AlertedPoints], float] | None = None,
    **settings: Any,
) -> Metric:
    """Return a metric that means nothing where the points have no order."""
    return Metric(
        name,
        partial(_in_time, compute),
        settings=settings,
        chance=partial(_in_time, chance) if chance else None,
    )


_PARTS = ("precision", "recall", "f1")
_RANGE = {"alpha": 0.0, "cardinality": "one", "precision_bias": "flat", "recall_bias": "flat"}
_FAMILIES: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
    "point_adjusted": (metrics.point_adjusted, {}),
    "event": (metrics.event_based, {}),
    "range": (metrics.range_based, _RANGE),
    "tapr": (metrics.tapr, {"alpha": 0.5, "theta": 0.5, "delta": 0}),
}


def _built_in() -> Iterator[Metric]:
    yield Metric(
        "auroc", partial(_of_scores, metrics.auroc, None), chance=partial(_fixed_chance, 0.5)
    )
    yield Metric("aupr", partial(_of_scores, metrics.aupr, None), chance=_anomaly_rate)
    for part in _PARTS:
        yield _timed(
            f"affiliation_{part}", partial(_affiliation, part), partial(_affiliation_chance, part)
        )
    yield _timed("affiliation_ap", partial(_of_curve, "average_precision"))
    yield _timed("affiliation_best_f1", partial(_of_curve, "best_f1"))
    yield _timed(
        "affiliation_skill",
        _skill,
        partial(_fixed_chance, 0.0),
    )
    for part in _PARTS:
        yield Metric(
            f"pointwise_{part}",
            partial(_of_alerts, metrics.pointwise, part),
            chance=partial(_pointwise_chance, part),
        )
    for prefix, (family, settings) in _FAMILIES.items():
        for part in _PARTS:
            yield _timed(f"{prefix}_{part}", partial(_of_alerts, family, part), **settings)
    for part in ("pr", "roc"):
        yield _timed(f"vus_{part}", partial(_vus, part), window=100, thresholds="all")
    for profile in ("standard", "low_false_alerts", "low_misses"):
        yield Metric(f"nab_{profile}", partial(_nab, profile), corpus=True, span=100.0)
    solved = _timed("solved", partial(_of_scores, metrics.ucr_solved, None), margin=100)
    yield replace(solved, implied=solved.settings)
    yield from operator_metrics()
    yield from cost_metrics()


METRICS: Registry[Metric] = Registry("metric", _built_in())
