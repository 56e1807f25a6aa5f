"""The models of the TSB-AD benchmark, most of which follow PyOD without deriving from it."""

from dataclasses import replace
from typing import Any

from pytest_tadeval.detectors.adapter import Batch, Library, comes_from, has_methods, package_of
from pytest_tadeval.detectors.libraries.pyod import connect_pyod, is_fitted

# TSB-AD's own runners give these the period of the series.
_WINDOWS = {name: lambda points, _: points.period for name in ("window", "window_size")}


def _connect(model: Any) -> Batch:
    if has_methods(model, "predict") and not has_methods(model, "decision_function"):
        # The predict of KMeansAD and KShapeAD gives scores.
        return Batch(model.predict, model.fit, getattr(model, "fit_predict", None))

    def fit_score(X: Any) -> Any:
        # SAND takes a flat series, and Left_STAMPi pads its scores only in decision_function.
        model.fit(X.squeeze().copy() if type(model).__name__ == "SAND" else X.copy())
        is_short = not is_fitted(model) or len(model.decision_scores_) < len(X)
        needs_call = is_short and has_methods(model, "decision_function")
        return model.decision_function(X) if needs_call else model.decision_scores_

    return replace(connect_pyod(model), fit_score=fit_score, takes="array", rankings={})


TSB_AD = Library(
    "tsb-ad",
    lambda detector: comes_from(detector, "TSB_AD") and has_methods(detector, "fit"),
    _connect,
    package="TSB_AD",
    trained=is_fitted,
    offers=lambda code: _WINDOWS if package_of(code) == "TSB_AD" else {},
)
