"""PyOD's detectors."""

from typing import Any

from pytest_tadeval.detectors.adapters import Batch, Library, comes_from
from pytest_tadeval.detectors.sklearn_adapter import last_step
from pytest_tadeval.metrics.inputs import Floats


def _is_pyod(detector: object) -> bool:
    return comes_from(last_step(detector), "pyod")


def _connect_pyod(detector: Any) -> Batch:
    model = last_step(detector)

    def fit_score(X: Floats) -> Any:
        detector.fit(X)
        return model.decision_scores_

    return Batch(
        detector.decision_function,
        detector.fit,
        fit_score,
        classify=lambda scores: scores > model.threshold_,
    )


PYOD = Library("pyod", _is_pyod, _connect_pyod)
