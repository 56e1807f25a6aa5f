"""Exact metrics for anomaly detection in time series, in plain numpy. Labels always come first."""

from pytest_tadeval.metrics.affiliations.chance import Chance, affiliation_chance, affiliation_skill
from pytest_tadeval.metrics.affiliations.score import (
    Affiliation,
    affiliation,
    affiliation_each,
    affiliation_from_events,
)
from pytest_tadeval.metrics.budgets import top_k_alerts
from pytest_tadeval.metrics.calibrators import conformal, gaussian_tail
from pytest_tadeval.metrics.counting import Pointwise, event_based, point_adjusted, pointwise
from pytest_tadeval.metrics.nab import NabScore, nab_probation, nab_score
from pytest_tadeval.metrics.ranking import aupr, auroc
from pytest_tadeval.metrics.results import PrecisionRecall
from pytest_tadeval.metrics.ucr import ucr_solved

__all__ = [
    "Affiliation",
    "Chance",
    "NabScore",
    "Pointwise",
    "PrecisionRecall",
    "affiliation",
    "affiliation_chance",
    "affiliation_each",
    "affiliation_from_events",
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
    "top_k_alerts",
    "ucr_solved",
]
