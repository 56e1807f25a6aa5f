"""Run a detector over data, and measure its scores."""

from pytest_tadeval.datasets.protocol import WalkForward
from pytest_tadeval.detectors import ADAPTERS, Adapter, Batch, Stream
from pytest_tadeval.streaming.calibrated_thresholds import Conformal, GaussianTail
from pytest_tadeval.streaming.definition import METRICS, Metric
from pytest_tadeval.streaming.evaluation import evaluate, evaluate_suite
from pytest_tadeval.streaming.incidents import Totals
from pytest_tadeval.streaming.lookup import Metrics, metric
from pytest_tadeval.streaming.measures.built_in import built_in_metrics
from pytest_tadeval.streaming.measures.operators import operator_metrics
from pytest_tadeval.streaming.run import Run
from pytest_tadeval.streaming.suite import Suite, runs_of
from pytest_tadeval.streaming.thresholds import (
    BestF1,
    Budgets,
    OwnAlerts,
    Quantile,
    Rule,
    ThresholdLike,
    TopK,
)

__all__ = [
    "ADAPTERS",
    "METRICS",
    "Adapter",
    "Batch",
    "BestF1",
    "Budgets",
    "Conformal",
    "GaussianTail",
    "Metric",
    "Metrics",
    "OwnAlerts",
    "Quantile",
    "Rule",
    "Run",
    "Stream",
    "Suite",
    "ThresholdLike",
    "TopK",
    "Totals",
    "WalkForward",
    "evaluate",
    "evaluate_suite",
    "metric",
    "runs_of",
]

# A run looks its metrics up by name, and they are functions of a run. Adding them here, and not
# where the registry is made, keeps the two from importing each other.
for _metric in (*built_in_metrics(), *operator_metrics()):
    METRICS.add(_metric)
