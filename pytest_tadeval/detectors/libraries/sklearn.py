"""scikit-learn's detectors, pipelines and searches."""

from functools import partial
from typing import Any, Literal

import numpy as np

from pytest_tadeval.detectors.adapter import (
    Batch,
    Library,
    comes_from,
    has_methods,
    label,
    package_of,
)
from pytest_tadeval.detectors.methods import own_methods
from pytest_tadeval.detectors.outputs import LEAST_CORRELATION
from pytest_tadeval.detectors.state import attributes
from pytest_tadeval.metrics.inputs import Floats


def _steps(detector: Any) -> list[Any]:
    if comes_from(detector, "sklearn") and isinstance(getattr(detector, "steps", None), list):
        return [step for _, step in detector.steps]
    return []


def last_step(detector: Any) -> Any:
    steps = _steps(detector)
    return last_step(steps[-1]) if steps else detector


def through_pipeline(detector: Any, method: str, X: Any) -> Any:
    """Call a method of the last step, behind the steps before it. It need not be a usual one."""
    steps = _steps(detector)
    for step in steps[:-1]:
        X = X if step in (None, "passthrough") else step.transform(X)
    return through_pipeline(steps[-1], method, X) if steps else getattr(detector, method)(X)


def form_for(detector: Any, *, trained: bool) -> Literal["array", "table"]:
    """Pipelines, the user's classes and models that were fitted on names get column names."""
    if package_of(type(detector)) != "sklearn":
        return "table"
    if trained:
        return "table" if hasattr(detector, "feature_names_in_") else "array"
    return "array" if _deciding_model(detector) is detector else "table"


def _deciding_model(detector: Any) -> Any:
    """Return the model at the end of pipelines and searches."""
    model = last_step(detector)
    if comes_from(model, "sklearn") and has_methods(model, "_run_search"):
        return _deciding_model(getattr(model, "best_estimator_", model.estimator))
    return model


def _accepts(detector: object) -> bool:
    model = _deciding_model(detector)
    scores = has_methods(model, "score_samples") or "novelty" in attributes(model)
    return (scores or _is_outlier_detector(model)) and has_methods(model, "fit", "get_params")


def _is_outlier_detector(model: object) -> bool:
    """Whether an in-house class has declared that it follows scikit-learn's signs."""
    is_declared = any(cls.__name__ == "OutlierMixin" for cls in type(model).__mro__)
    return is_declared and has_methods(model, "predict")


def has_fitted_step(detector: Any) -> bool | None:
    """Whether it is or holds a fitted estimator, or None if a step is of another package."""
    if steps := [step for step in _steps(detector) if step not in (None, "passthrough")]:
        answers = set(map(has_fitted_step, steps))
        return True in answers or (None if None in answers else False)
    if package_of(type(detector)) != "sklearn":
        return None
    # A step that is frozen, or that learns nothing, has no such attributes.
    return any(name.endswith("_") and name[0] != "_" for name in vars(detector))


def is_healthy(model: object, predicted: Any, classify: Any, fitting: Floats, later: Any) -> bool:
    """Whether `predict` only applies the threshold to sound scores of the training points.

    `fitting` are their scores from the fit, and `later` those that they get as new points. Each is
    then its own neighbour, so a healthy model may alert on none. With one neighbour, `later` says
    nothing at all.
    """
    if not np.array_equal(predicted, classify(later)):
        return False
    if len(np.unique(predicted)) > 1 or getattr(model, "n_neighbors", None) == 1:
        return True
    if np.all(predicted) or not (np.ptp(fitting) > 0 and np.ptp(later) > 0):
        return False
    from scipy.stats import spearmanr

    return bool(spearmanr(fitting, np.ravel(later)).statistic >= LEAST_CORRELATION)


def _connect(detector: Any) -> Batch:
    model = _deciding_model(detector)
    # Without `novelty`, LocalOutlierFactor decides only in fit_predict and scores no new point.
    only_fit_predict = not attributes(model).get("novelty", True) and model is last_step(detector)
    if "novelty" in attributes(model):
        model.novelty = True
    takes = form_for(detector, trained=bool(has_fitted_step(detector)))
    method = next((it for it in ("score_samples", "decision_function") if hasattr(model, it)), None)
    is_declared = method is None or _is_outlier_detector(model)

    # The predict of scikit-learn's mixtures gives the number of a component.
    predicts = is_declared or (
        has_methods(model, "predict") and package_of(model.predict) != "sklearn"
    )
    decides = predicts or bool(own_methods(last_step(detector), ("detect",)))

    def alerts(X: Any) -> Any:
        output = detector.predict(X) if predicts else through_pipeline(detector, "detect", X)
        return _as_alerts(output) if is_declared else output

    if method is None:
        return Batch(alerts, detector.fit, takes=takes)
    score, fit_labels = partial(_negated, detector, method), []

    def fit_score(X: Any) -> Floats:
        if only_fit_predict:
            model.novelty = False
            fit_labels.append(detector.fit_predict(X))
            model.novelty = True
        else:
            detector.fit(X)
        # Scored as a new point, each would count itself among its neighbours.
        factors = getattr(_deciding_model(detector), "negative_outlier_factor_", None)
        return score(X) if factors is None else -factors

    def classify(scores: Floats) -> Any:
        offset = getattr(_deciding_model(detector), "offset_", None)
        offset = 0 if method == "decision_function" else offset
        return None if offset is None else scores > -offset

    def training_alerts(X: Any) -> Any:
        if fit_labels:
            return _as_alerts(fit_labels[-1]) if is_declared else fit_labels[-1]
        fitted, predicted = _deciding_model(detector), alerts(X)
        factors = getattr(fitted, "negative_outlier_factor_", None)
        if factors is None or not is_healthy(fitted, predicted, classify, -factors, score(X)):
            return predicted
        return classify(-factors)

    others = ("decision_function", "predict") if hasattr(model, "decision_function") else ()
    return Batch(
        score,
        detector.fit,
        fit_score,
        classify,
        takes,
        alerts if decides else None,
        training_alerts if decides else None,
        may_not_alert=decides and not is_declared,
        may_give_signs=not is_declared,
        rankings={it: partial(_negated, detector, it) for it in others if hasattr(model, it)},
    )


def _as_alerts(output: Any) -> Any:
    """Read an outlier detector's -1 as an anomaly, and its 1 as a normal point."""
    labels = np.asarray(output)
    if labels.dtype == bool or not np.isin(labels, (-1, 1)).all():
        raise TypeError("the predict of an outlier detector must give -1 and 1")
    return labels == -1


def _negated(detector: object, method: str, X: Any) -> Floats:
    """All of scikit-learn's methods are high for normal points."""
    return -np.asarray(getattr(detector, method)(X))


SKLEARN = Library(
    "scikit-learn",
    _accepts,
    _connect,
    package="sklearn",
    trained=has_fitted_step,
    label=lambda detector: "|".join(map(label, _steps(detector))),
)
