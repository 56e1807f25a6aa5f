"""scikit-learn's detectors and pipelines."""

from typing import Any

import numpy as np

from pytest_tadeval.detectors.adapters import Batch, Library, comes_from, has_methods, label
from pytest_tadeval.metrics.inputs import Floats


def _steps(detector: Any) -> list[Any]:
    is_pipeline = isinstance(getattr(detector, "steps", None), list) and comes_from(
        detector, "sklearn"
    )
    return [step for _, step in detector.steps] if is_pipeline else []


def last_step(detector: Any) -> Any:
    steps = _steps(detector)
    return last_step(steps[-1]) if steps else detector


def _is_sklearn(detector: object) -> bool:
    model = last_step(detector)
    scores = has_methods(model, "score_samples") or hasattr(model, "novelty")
    return scores and has_methods(model, "fit", "get_params")


def _connect_sklearn(detector: Any) -> Batch:
    model = last_step(detector)
    if hasattr(model, "novelty"):
        # Without it, LocalOutlierFactor refuses to score new points. It changes no score.
        model.novelty = True

    def score(X: Floats) -> Floats:
        # score_samples is high for normal points.
        return -np.asarray(detector.score_samples(X))

    def fit_score(X: Floats) -> Floats:
        detector.fit(X)
        # Scored as a new point, each would count itself among its neighbours.
        factors = getattr(model, "negative_outlier_factor_", None)
        return score(X) if factors is None else -factors

    def classify(scores: Floats) -> Any:
        return scores > -model.offset_

    decides = hasattr(type(model), "decision_function")
    return Batch(score, detector.fit, fit_score, classify if decides else None)


def _untrained(detector: Any) -> Any:
    if not comes_from(detector, "sklearn"):
        return None
    from sklearn.base import clone

    return clone(detector)


SKLEARN = Library(
    "scikit-learn",
    _is_sklearn,
    _connect_sklearn,
    lambda it: "|".join(map(label, _steps(it))),
    _untrained,
)
