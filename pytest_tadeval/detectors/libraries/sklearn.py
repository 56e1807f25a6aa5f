"""scikit-learn's detectors, pipelines and searches."""

from collections.abc import Callable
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
from pytest_tadeval.metrics.inputs import Floats


def _steps(detector: Any) -> list[Any]:
    if comes_from(detector, "sklearn") and isinstance(getattr(detector, "steps", None), list):
        return [step for _, step in detector.steps]
    return []


def last_step(detector: Any) -> Any:
    steps = _steps(detector)
    return last_step(steps[-1]) if steps else detector


def through_pipeline(detector: Any, method: str) -> Callable[[Any], Any]:
    """Return a method of the last step, behind the steps before it. It need not be a usual one."""
    if not (steps := _steps(detector)):
        return getattr(detector, method)  # type: ignore[no-any-return]

    def call(X: Any) -> Any:
        for step in _steps(detector)[:-1]:
            X = X if step in (None, "passthrough") else step.transform(X)
        return through_pipeline(steps[-1], method)(X)

    return call


def form_for(detector: Any, *, trained: bool) -> Literal["array", "table"]:
    """Give names to what can use them: a pipeline, a class of one's own, a model fitted on them."""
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
    scores = has_methods(model, "score_samples") or hasattr(model, "novelty")
    return (scores or _is_outlier_detector(model)) and has_methods(model, "fit", "get_params")


def _is_outlier_detector(model: object) -> bool:
    """Whether an in-house class has declared that it follows scikit-learn's signs."""
    is_declared = any(cls.__name__ == "OutlierMixin" for cls in type(model).__mro__)
    return is_declared and has_methods(model, "predict")


def has_fitted_step(detector: Any) -> bool | None:
    """Whether it is or has a fitted estimator. None if a class of another package may be one."""
    if steps := [step for step in _steps(detector) if step not in (None, "passthrough")]:
        answers = set(map(has_fitted_step, steps))
        return True in answers or (None if None in answers else False)
    if package_of(type(detector)) != "sklearn":
        return None
    # A step that is frozen, or that learns nothing, has no such attributes.
    return any(name.endswith("_") and name[0] != "_" for name in vars(detector))


def _connect(detector: Any) -> Batch:
    model = _deciding_model(detector)
    if hasattr(model, "novelty"):
        # Without it, LocalOutlierFactor refuses to score new points. It changes no score.
        model.novelty = True
    takes = form_for(detector, trained=bool(has_fitted_step(detector)))
    method = next((it for it in ("score_samples", "decision_function") if hasattr(model, it)), None)
    if method is None:
        return Batch(lambda X: np.asarray(detector.predict(X)) == -1, detector.fit, takes=takes)

    score = partial(_negated, detector, method)

    def fit_score(X: Any) -> Floats:
        detector.fit(X)
        # Scored as a new point, each would count itself among its neighbours.
        factors = getattr(_deciding_model(detector), "negative_outlier_factor_", None)
        return score(X) if factors is None else -factors

    def classify(scores: Floats) -> Any:
        offset = getattr(_deciding_model(detector), "offset_", None)
        offset = 0 if method == "decision_function" else offset
        return None if offset is None else scores > -offset

    # The predict of a mixture gives the number of a component.
    others = ("decision_function", "predict") if hasattr(model, "decision_function") else ()
    rankings = {it: partial(_negated, detector, it) for it in others if hasattr(model, it)}
    return Batch(score, detector.fit, fit_score, classify, takes, rankings=rankings)


def _negated(detector: object, method: str, X: Any) -> Floats:
    """All of scikit-learn's methods are high for normal points."""
    return -np.asarray(getattr(detector, method)(X))


SKLEARN = Library(
    "scikit-learn",
    _accepts,
    _connect,
    trained=has_fitted_step,
    label=lambda detector: "|".join(map(label, _steps(detector))),
)
