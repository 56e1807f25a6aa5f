"""Run a detector over data, and measure its scores."""

from pytest_tadeval.detectors import ADAPTERS, Adapter, Batch, Stream
from pytest_tadeval.streaming.calibrated_thresholds import Conformal, GaussianTail
from pytest_tadeval.streaming.measures.built_in import METRICS
from pytest_tadeval.streaming.measures.definition import Metric
from pytest_tadeval.streaming.measures.lookup import Metrics, metric
from pytest_tadeval.streaming.run import Run, evaluate
from pytest_tadeval.streaming.suite import Suite, evaluate_suite, runs_of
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
    "evaluate",
    "evaluate_suite",
    "metric",
    "runs_of",
]
