"""PyOD's detectors, alone or at the end of a pipeline, with PyThresh's thresholds."""

from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from pytest_tadeval.detectors.adapter import Batch, Library, comes_from, package_of
from pytest_tadeval.detectors.libraries.sklearn import (
    form_for,
    has_fitted_step,
    is_healthy,
    last_step,
)
from pytest_tadeval.metrics.inputs import Floats


def is_fitted(detector: object) -> bool:
    return getattr(last_step(detector), "decision_scores_", None) is not None or bool(
        has_fitted_step(detector)
    )


def connect_pyod(detector: Any) -> Batch:
    model = last_step(detector)

    def score(X: Any) -> Any:
        return detector.decision_function(X)

    def fit_score(X: Any) -> Any:
        detector.fit(X)
        return model.decision_scores_

    def alerts(X: Any) -> Any:
        # The predict of the base class needs a threshold, which not every subclass sets.
        is_inherited = package_of(getattr(model, "predict", None)) in ("pyod", "TSB_AD", "")
        if is_inherited and not hasattr(model, "threshold_"):
            return None
        if (predicted := detector.predict(X)) is None:
            raise TypeError("its predict returned None")
        return predicted

    def classify(scores: Floats) -> Any:
        if isinstance(getattr(model, "contamination", 0), Real):
            return np.ravel(scores) > model.threshold_ if hasattr(model, "threshold_") else None
        # PyThresh rescales the scores, so `threshold_` says nothing about these.
        return model.contamination.predict(scores)

    def training_alerts(X: Any) -> Any:
        """PyOD documents `labels_` for the training points, as `predict` takes them for new ones.

        `predict` is judged in their place if it does more or less than apply the threshold, or if
        broken scores make it give one answer for all points.
        """
        if not all(hasattr(model, it) for it in ("threshold_", "labels_", "contamination")):
            return alerts(X)
        labels, scores = np.array(model.labels_), np.array(model.decision_scores_)
        with suppress(NotImplementedError):  # Some models score only their training points.
            agrees = np.array_equal(predicted := alerts(X), labels)
            if not agrees and not is_healthy(model, predicted, classify, scores, score(X)):
                return predicted
        # If the labels are as `contamination` asks, `threshold_` may still have been changed.
        are_as_asked = isinstance(share := model.contamination, Real) and np.array_equal(
            labels, scores > np.percentile(scores, 100 * (1 - float(share)))
        )
        return classify(scores) if are_as_asked else labels

    is_bare = package_of(type(detector)) == "pyod"
    takes = "array" if is_bare else form_for(detector, trained=is_fitted(detector))
    rankings = {
        "predict": lambda X: detector.predict(X),
        "predict_proba": lambda X: detector.predict_proba(X)[:, 1],
    }
    return Batch(
        score, detector.fit, fit_score, classify, takes, alerts, training_alerts, rankings=rankings
    )


PYOD = Library(
    "pyod",
    lambda detector: comes_from(last_step(detector), "pyod"),
    connect_pyod,
    package="pyod",
    trained=is_fitted,
)
