"""The metrics that a run reports and a check can guard, by name."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from pytest_tadeval import metrics
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.registry import Registry, near_matches
from pytest_tadeval.streaming.alerted_points import AlertedPoints
from pytest_tadeval.streaming.thresholds import calibrate_all
from pytest_tadeval.undefined import Undefined

UNORDERED = Undefined("the points have no order in time")


@dataclass(frozen=True, eq=False)
class Metric:
    """A number that is computed from a run, or from a list of runs if `corpus` is true.

    >>> Metric("top_score", lambda run: run.scores.max()).higher_is_better
    True
    """

    name: str
    compute: Callable[..., float] = field(repr=False)
    corpus: bool = False
    higher_is_better: bool = True
    span: float = 1.0
    """Its range, of which a check's default tolerance is a share."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """JSON values that a baseline stores. `metric(name, ...)` changes them."""
    chance: Callable[[Any], float] | None = field(default=None, repr=False)
    """What random scores get."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name or not callable(self.compute):
            raise InputError("A Metric takes a name and then a function of a run.")
        if not 0 < self.span < math.inf:
            raise InputError(f"The span of {self.name} must be positive, not {self.span!r}.")
        try:
            json.dumps(dict(self.settings), allow_nan=False, sort_keys=True)
        except (TypeError, ValueError) as error:
            raise InputError(f"The settings of {self.name} must be JSON values: {error}") from None


def mean_where_defined(values: Sequence[float]) -> float:
    """Return the mean of the values that are defined, or else why the first is not.

    >>> mean_where_defined([0.2, UNORDERED, 0.8])
    0.5
    """
    defined = [value for value in values if not isinstance(value, Undefined)]
    return math.fsum(defined) / len(defined) if defined else values[0]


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


def _alert_count(run: AlertedPoints) -> float:
    if run.rule.fixes_count:
        return Undefined(f"the alert rule ({run.rule}) fixes the number of alerts")
    return _of_alerts(metrics.pointwise, "alerts", run)


def _false_alert_rate(run: AlertedPoints) -> float:
    if run.rule.fixes_count and not run.labels.any():
        return _alert_count(run)
    return _of_alerts(metrics.pointwise, "false_alert_rate", run)


def _nab(profile: str, runs: Sequence[AlertedPoints]) -> float:
    pairs = [
        (run.points.labels, run.shared("nab", partial(_on_common_scale, run)))
        for run in runs
        if run.ordered
    ]
    return metrics.nab_score(pairs, profile=profile).score if pairs else UNORDERED


def _on_common_scale(run: AlertedPoints) -> Floats:
    """Return the scores of all points: NAB has its own probation in place of the warm-up."""
    scores = run.scored.scores
    if run.points.protocol.calibrate:
        return calibrate_all(scores, partial(metrics.conformal, window=None))
    return np.where(np.isnan(scores), -np.inf, scores)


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
        return [metrics.affiliation_chance(run.labels, alerts=count).random for count in counts]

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
        partial(_in_time, compute, **settings),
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
        partial(_of_alerts, metrics.affiliation_skill, None),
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
        yield _timed(
            f"vus_{part}", partial(_of_scores, metrics.vus, part), window=100, thresholds="all"
        )
    for profile in ("standard", "low_false_alerts", "low_misses"):
        yield Metric(f"nab_{profile}", partial(_nab, profile), corpus=True, span=100.0)
    yield _timed("solved", partial(_of_scores, metrics.ucr_solved, None))
    yield Metric(
        "false_alert_rate",
        _false_alert_rate,
        higher_is_better=False,
        chance=partial(_pointwise_chance, "recall"),
    )
    # A count has no range. This one makes the default tolerance a single alert.
    yield Metric("alert_count", _alert_count, higher_is_better=False, span=100.0)


METRICS: Registry[Metric] = Registry("metric", _built_in())


def metric(name_or_metric: str | Metric, /, **settings: Any) -> Metric:
    """Return a metric by name, with these settings changed. `compute` gets them as keywords.

    >>> metric("vus_pr", window=50).settings
    {'window': 50, 'thresholds': 'all'}
    """
    if not isinstance(name_or_metric, str | Metric):
        raise InputError(f"A metric is a name such as 'auroc' or a Metric, not {name_or_metric!r}.")
    found = name_or_metric if isinstance(name_or_metric, Metric) else METRICS[name_or_metric]
    if not settings:
        return found
    for name in settings:
        if name not in found.settings:
            known = f" Its settings: {', '.join(found.settings) or 'none'}."
            hint = near_matches(name, found.settings) or known
            raise InputError(f"The metric {found.name} has no setting {name!r}.{hint}")
    plain = {name: it.item() if isinstance(it, np.generic) else it for name, it in settings.items()}
    changed = {**found.settings, **plain}
    return replace(found, settings=changed, compute=partial(found.compute, **changed))


@dataclass(frozen=True, eq=False, repr=False)
class Metrics(Mapping[str, float]):
    """Any metric by name or as a Metric, computed when asked for. It iterates over the defaults."""

    _measure: Callable[[Metric], float]
    _defaults: tuple[str, ...]
    _cache: dict[Hashable, Any]

    def __getitem__(self, name_or_metric: str | Metric) -> float:
        wanted = metric(name_or_metric)
        key = (
            wanted.name,
            json.dumps(dict(wanted.settings), sort_keys=True),
            getattr(wanted.compute, "func", wanted.compute),
        )
        if key not in self._cache:
            self._cache[key] = _as_value(self._measure(wanted), wanted.name)
        value: float = self._cache[key]
        return value

    def __contains__(self, name: object) -> bool:
        return isinstance(name, Metric) or name in METRICS

    def __iter__(self) -> Iterator[str]:
        return iter(self._defaults)

    def __len__(self) -> int:
        return len(self._defaults)

    def __repr__(self) -> str:
        return repr(dict(self))


def _as_value(value: object, name: str) -> float:
    if isinstance(value, Undefined):
        return value
    if not isinstance(value, Real | np.bool_):
        raise InputError(f"The metric {name} must return a number, not {type(value).__name__}.")
    return float(value) if math.isfinite(value) else Undefined(f"{name} came out as {value}")
