"""Rules that turn a run's scores into alerts. The warm-up's scores play no part in them."""

from __future__ import annotations

import math
from abc import abstractmethod
from numbers import Real
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from msgspec import Struct

from pytest_tadeval import metrics
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Bools
from pytest_tadeval.metrics.ranking import count_at_least
from pytest_tadeval.registry import near_matches
from pytest_tadeval.streaming.counted import Counted
from pytest_tadeval.streaming.scoring import Scored
from pytest_tadeval.validation import whole_number

BUDGET_PERCENTS = (10, 20, 50, 100)


class Rule(Struct, frozen=True):
    """A way to turn scores into alerts. Baselines store `str(rule)`, so that must never change."""

    fixes_count: ClassVar[bool] = False
    """Whether the number of alerts is the same for every detector."""
    ships: ClassVar[bool] = False
    """Whether it needs neither labels nor later scores, and so can run in production."""
    needs_labels: ClassVar[bool] = False

    @abstractmethod
    def alerts(self, run: Counted) -> list[Bools]: ...

    def check(self, run: Counted) -> None:
        """Raise if the rule cannot work on this run."""


ThresholdLike: TypeAlias = Rule | float | Literal["own", "budgets", "best_f1"] | None


class Budgets(Rule, frozen=True):
    """Alert at the top k scores, for k = 10%, 20%, 50% and 100% of the anomalous points.

    >>> print(Budgets())
    budgets of 10%, 20%, 50%, 100%
    """

    fixes_count = needs_labels = True

    def alerts(self, run: Counted) -> list[Bools]:
        anomalous = int(np.count_nonzero(run.labels))
        ks = [-(-anomalous * percent // 100) for percent in BUDGET_PERCENTS]
        return metrics.top_k_alerts(run.scores, ks)

    def __str__(self) -> str:
        return f"budgets of {', '.join(f'{percent}%' for percent in BUDGET_PERCENTS)}"


class AtLeast(Rule, frozen=True):
    """Every score at or above a number."""

    level: float
    ships = True

    def alerts(self, run: Counted) -> list[Bools]:
        return [run.scores >= self.level]

    def __str__(self) -> str:
        return f"score >= {self.level!r}"


class TopK(Rule, frozen=True):
    """Alert at exactly the `k` highest scores.

    Args:
        k: The number of alerts. It must be below the number of points that count.

    >>> print(TopK(10))
    top 10
    """

    k: int
    fixes_count = True

    def __post_init__(self) -> None:
        whole_number("k", self.k, least=1)

    def check(self, run: Counted) -> None:
        if self.k >= len(run.scores):
            raise InputError(
                f"The top {self.k} are all of the {len(run.scores)} scores of "
                f"{run.points.dataset.name}, whatever the detector does. Choose a smaller k."
            )

    def alerts(self, run: Counted) -> list[Bools]:
        return metrics.top_k_alerts(run.scores, [self.k])

    def __str__(self) -> str:
        return f"top {self.k}"


class Quantile(Rule, frozen=True):
    """Alert at the highest share `1 - q` of the scores, rounded up. Ties add no alerts.

    Args:
        q: The share of the scores that do not alert, such as 0.99.

    >>> print(Quantile(0.99))
    above quantile 0.99
    """

    q: float
    fixes_count = True

    def __post_init__(self) -> None:
        check_level("q", self.q)

    def alerts(self, run: Counted) -> list[Bools]:
        # (1 - 0.99) * 100 is just above 1 in floats.
        k = math.ceil(round((1 - self.q) * len(run.scores), 6))
        return metrics.top_k_alerts(run.scores, [max(k, 1)])

    def __str__(self) -> str:
        return f"above quantile {self.q}"


class BestF1(Rule, frozen=True):
    """Alert from the threshold with the best affiliation F1.

    Args:
        pointwise: Whether to go by the point-wise F1, as is always done on unordered data.

    >>> print(BestF1(pointwise=True))
    best point-wise F1
    """

    pointwise: bool = False
    needs_labels = True

    def alerts(self, run: Counted) -> list[Bools]:
        if not run.labels.any():
            return [np.zeros_like(run.labels)]
        if run.points.ordered and not self.pointwise:
            return [run.scores >= run.curve.best_threshold]
        # Only the score of an anomaly can be the best threshold. F1 = 2 hits / (alerts + anomalies)
        anomalous = np.sort(run.scores[run.labels])
        thresholds = anomalous[::-1]
        hits = len(thresholds) - anomalous.searchsorted(thresholds)
        alerts = count_at_least(run.scores, thresholds)
        return [run.scores >= thresholds[np.argmax(hits / (alerts + len(thresholds)))]]

    def __str__(self) -> str:
        return "best point-wise F1" if self.pointwise else "best F1"


class OwnAlerts(Rule, frozen=True):
    """Alert where the detector itself says so, as through a river filter or `predict`.

    >>> print(OwnAlerts())
    the detector's own
    """

    ships = True

    def check(self, run: Counted) -> None:
        if run.scored.decisions is None:
            raise InputError(
                run.scored.note
                or f"{run.scored.detector} raises no alerts of its own. Wrap it in one of river's "
                "filters, or choose another threshold."
            )

    def alerts(self, run: Counted) -> list[Bools]:
        return [np.array(run.scored.decisions)[run.counted]]

    def __str__(self) -> str:
        return "the detector's own"


_BY_NAME: dict[str, Rule] = {"budgets": Budgets(), "best_f1": BestF1(), "own": OwnAlerts()}


def as_rule(threshold: object) -> Rule | None:
    """Return the rule that `threshold=` stands for. None leaves the choice to the detector.

    >>> print(as_rule(3), "|", as_rule("best_f1"))
    score >= 3.0 | best F1
    """
    if threshold is None or isinstance(threshold, Rule):
        return threshold
    if isinstance(threshold, str) and threshold in _BY_NAME:
        return _BY_NAME[threshold]
    if isinstance(threshold, Real) and not isinstance(threshold, bool) and math.isfinite(threshold):
        return AtLeast(float(threshold))
    suggestion = near_matches(threshold, _BY_NAME) if isinstance(threshold, str) else ""
    raise InputError(
        f"{threshold!r} is no threshold.{suggestion} Give a finite number, 'budgets', 'best_f1', "
        "'own', Quantile(q), TopK(k), Conformal(level) or GaussianTail(level)."
    )


def default_rule(points: Points, scored: Scored) -> Rule:
    """Return the rule of a run for which the user gave no threshold."""
    if scored.decisions is not None:
        return OwnAlerts()
    return Quantile(0.99) if points.dataset.unlabelled else Budgets()


def check_level(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be a number between 0 and 1, not {value!r}.")
