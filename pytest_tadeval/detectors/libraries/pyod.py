"""PyOD's detectors, alone or at the end of a pipeline, with PyThresh's thresholds."""

from numbers import Real
from typing import Any

from pytest_tadeval.detectors.adapter import Batch, Library, comes_from, package_of
from pytest_tadeval.detectors.libraries.sklearn import form_for, has_fitted_step, last_step
from pytest_tadeval.metrics.inputs import Floats


def is_fitted(detector: object) -> bool:
    return getattr(last_step(detector), "decision_scores_", None) is not None or bool(
        has_fitted_step(detector)
    )


def connect_pyod(detector: Any) -> Batch:
    model = last_step(detector)
    scored: list[object] = []

    def score(X: Any) -> Any:
        scored[:] = [X]
        return detector.decision_function(X)

    def fit_score(X: Any) -> Any:
        detector.fit(X)
        return model.decision_scores_

    def classify(scores: Floats) -> Any:
        if isinstance(getattr(model, "contamination", 0), Real):
            return scores > model.threshold_ if hasattr(model, "threshold_") else None
        # PyThresh rescales the scores, so its threshold_ says nothing about these.
        return detector.predict(scored[0]) if scored else model.labels_

    is_bare = package_of(type(detector)) == "pyod"
    takes = "array" if is_bare else form_for(detector, trained=is_fitted(detector))
    rankings = {
        "predict": lambda X: detector.predict(X),
        "predict_proba": lambda X: detector.predict_proba(X)[:, 1],
    }
    return Batch(score, detector.fit, fit_score, classify, takes, rankings=rankings)


PYOD = Library(
    "pyod",
    lambda detector: comes_from(last_step(detector), "pyod"),
    connect_pyod,
    trained=is_fitted,
)
