"""darts' scorers, anomaly models and detectors."""

from typing import Any

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import (
    Batch,
    Library,
    comes_from,
    has_methods,
    label,
)
from pytest_tadeval.detectors.libraries.sktime import regular_frame
from pytest_tadeval.detectors.outputs import padded
from pytest_tadeval.errors import DetectorError


def _accepts(detector: object) -> bool:
    bases = type(detector).__mro__ if comes_from(detector, "darts") else ()
    return any(cls.__module__.startswith("darts.ad.") for cls in bases)


def _series(points: Points, start: int, stop: int) -> Any:
    from darts import TimeSeries

    # darts keeps no time zone.
    frame = regular_frame(points, start, stop, zoned=False)
    return TimeSeries.from_dataframe(frame.rename(columns=str))


def _was_fitted(part: object) -> bool:
    # A Kalman filter has no flag: it is ready once it has been given or has found its model.
    return getattr(part, "_fit_called", False) or getattr(part, "kf", None) is not None


def _arguments(part: Any, found: dict[str, Any]) -> dict[str, Any]:
    """A forecaster keeps its arguments apart from its attributes."""
    return dict(getattr(part, "model_params", found)) if comes_from(part, "darts") else found


def _connect(detector: Any) -> Batch:
    if not has_methods(detector, "score") and not has_methods(detector, "detect"):
        raise DetectorError(
            f"{label(detector)} needs a second series. Put a scorer of forecasts into a "
            "ForecastingAnomalyModel or a FilteringAnomalyModel."
        )

    def fit(series: Any) -> None:
        if hasattr(detector, "scorers"):
            detector.fit(series, allow_model_training=not _was_fitted(detector.model))
        elif has_methods(detector, "fit"):
            detector.fit(series)

    def score(series: Any) -> Any:
        if has_methods(detector, "detect"):
            return detector.detect(series).values().any(axis=1)
        scores = detector.score(series)
        if isinstance(scores, tuple | list) or scores.width > 1:
            raise DetectorError(
                f"{label(detector)} gives several scores for each point. Use one scorer, with "
                "component_wise=False, or pass a function that combines the scores."
            )
        first = series.time_index.get_loc(scores.start_time())
        return padded(scores.values()[:, 0], first, len(series))

    return Batch(score, fit, takes=_series, learns_nothing=not has_methods(detector, "fit"))


DARTS = Library(
    "darts",
    _accepts,
    _connect,
    arguments=_arguments,
    package="darts",
    trained=lambda detector: any(map(_was_fitted, getattr(detector, "scorers", [detector]))),
)
