"""The models of the TSB-AD benchmark, most of which follow PyOD without deriving from it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_tadeval.detectors.adapter import Batch, Library, comes_from, has_methods, package_of
from pytest_tadeval.detectors.libraries.pyod import connect_pyod, is_fitted

# TSB-AD's own runners give these the period of the series.
_WINDOWS = {name: lambda points, _: points.period for name in ("window", "window_size")}


def _connect(model: Any) -> Batch:
    if has_methods(model, "predict") and not has_methods(model, "decision_function"):
        # The predict of KMeansAD and KShapeAD gives scores.
        return Batch(model.predict, model.fit, getattr(model, "fit_predict", None))
    batch: Any = connect_pyod(model)
    name = type(model).__name__

    def fit_score(X: Any) -> Any:
        # SAND takes a flat series, and Left_STAMPi pads its scores only in decision_function.
        model.fit(X.squeeze().copy() if name == "SAND" else X.copy())
        has_scores = is_fitted(model) and name != "Left_STAMPi"
        return model.decision_scores_ if has_scores else model.decision_function(X)

    def decide(call: Callable[[Any], Any], on_training: bool, X: Any) -> Any:
        try:
            return call(X)
        except AttributeError as error:
            # TSB-AD 1.5's predict fails in check_is_fitted on current releases of scikit-learn.
            if "__sklearn_tags__" not in str(error):
                raise
            return model.labels_ if on_training else batch.classify(batch.score(X))

    return Batch(
        batch.score,
        model.fit,
        fit_score,
        alerts=partial(decide, batch.alerts, False),
        training_alerts=partial(decide, batch.training_alerts, True),
    )


TSB_AD = Library(
    "tsb-ad",
    lambda detector: comes_from(detector, "TSB_AD") and has_methods(detector, "fit"),
    _connect,
    package="TSB_AD",
    trained=is_fitted,
    offers=lambda code: _WINDOWS if package_of(code) == "TSB_AD" else {},
)
