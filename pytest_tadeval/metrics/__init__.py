"""Exact metrics for anomaly detection in time series, in plain numpy. Labels always come first."""

from pytest_tadeval.metrics.affiliations.curve import AffiliationCurve, affiliation_curve
from pytest_tadeval.metrics.affiliations.evidence import (
    Chance,
    Comparison,
    Interval,
    affiliation_chance,
    affiliation_compare,
    affiliation_interval,
    affiliation_skill,
)
from pytest_tadeval.metrics.affiliations.score import (
    Affiliation,
    affiliation,
    affiliation_each,
    affiliation_from_events,
)
from pytest_tadeval.metrics.calibrators import conformal, gaussian_tail
from pytest_tadeval.metrics.nab_score import NabScore, nab_probation, nab_score
from pytest_tadeval.metrics.precision_recall import (
    Pointwise,
    event_based,
    point_adjusted,
    pointwise,
    range_based,
)
from pytest_tadeval.metrics.ranking import aupr, auroc, ucr_solved
from pytest_tadeval.metrics.results import PrecisionRecall
from pytest_tadeval.metrics.rule_alerts import (
    adversary_alerts,
    random_alerts,
    top_k_alerts,
    trivial_alerts,
)
from pytest_tadeval.metrics.tapr import tapr
from pytest_tadeval.metrics.vus import Vus, vus, vus_window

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
    "vus_window",
]
