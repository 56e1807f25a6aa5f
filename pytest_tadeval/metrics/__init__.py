"""Exact metrics for anomaly detection in time series, in plain numpy. Labels always come first."""

from pytest_tadeval.metrics.affiliations.chance import Chance, affiliation_chance, affiliation_skill
from pytest_tadeval.metrics.affiliations.curve import AffiliationCurve, affiliation_curve
from pytest_tadeval.metrics.affiliations.evidence import (
    Comparison,
    Interval,
    affiliation_compare,
    affiliation_interval,
)
from pytest_tadeval.metrics.affiliations.score import (
    Affiliation,
    affiliation,
    affiliation_each,
    affiliation_from_events,
)
from pytest_tadeval.metrics.budgets import top_k_alerts
from pytest_tadeval.metrics.calibrators import conformal, gaussian_tail
from pytest_tadeval.metrics.controls import adversary_alerts, random_alerts, trivial_alerts
from pytest_tadeval.metrics.counting import Pointwise, event_based, point_adjusted, pointwise
from pytest_tadeval.metrics.nab import NabScore, nab_probation, nab_score
from pytest_tadeval.metrics.ranged import range_based
from pytest_tadeval.metrics.ranking import aupr, auroc
from pytest_tadeval.metrics.results import PrecisionRecall
from pytest_tadeval.metrics.tap_tar import tapr
from pytest_tadeval.metrics.ucr import ucr_solved
from pytest_tadeval.metrics.volume import Vus, vus

__all__ = [
    "Affiliation",
    "AffiliationCurve",
    "Chance",
    "Comparison",
    "Interval",
    "NabScore",
    "Pointwise",
    "PrecisionRecall",
    "Vus",
    "adversary_alerts",
    "affiliation",
    "affiliation_chance",
    "affiliation_compare",
    "affiliation_curve",
    "affiliation_each",
    "affiliation_from_events",
    "affiliation_interval",
    "affiliation_skill",
    "aupr",
    "auroc",
    "conformal",
    "event_based",
    "gaussian_tail",
    "nab_probation",
    "nab_score",
    "point_adjusted",
    "pointwise",
    "random_alerts",
    "range_based",
    "tapr",
    "top_k_alerts",
    "trivial_alerts",
    "ucr_solved",
    "vus",
]
