"""river's detectors, pipelines, filters and drift detectors, and classes with their methods."""

import inspect
from collections.abc import Hashable, Iterator, Mapping
from itertools import repeat
from typing import Any

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import (
    Library,
    Stream,
    Unpacking,
    comes_from,
    has_methods,
    label,
    package_of,
)
from pytest_tadeval.detectors.state import attributes

Features = dict[Hashable, Any]


def _steps(detector: object) -> list[Any]:
    steps = getattr(detector, "steps", None) if comes_from(detector, "river") else None
    return list(steps.values()) if isinstance(steps, Mapping) else []


def _label(detector: Any) -> str | None:
    if (inner := attributes(detector).get("anomaly_detector")) is not None:
        return f"{type(detector).__name__}({label(inner)})"
    return "|".join(map(label, _steps(detector)))


def _last_step(detector: Any) -> Any:
    steps = _steps(detector)
    return _last_step(steps[-1]) if steps else detector


def _is_river(detector: object) -> bool:
    # Every pipeline has score_one, even one that ends in a scaler.
    return has_methods(_last_step(detector), "score_one", "learn_one")


def _connect_river(detector: Any) -> Stream:
    """The methods are looked up in each call, as a user's class may replace them in mid-stream."""
    last = _last_step(detector)
    classify = (lambda score: last.classify(score)) if has_methods(last, "classify") else None
    if not _takes_value(detector):
        return Stream(
            lambda x: detector.score_one(x),
            lambda x: detector.learn_one(x),
            classify=classify,
            takes="dict",
        )
    learn = detector.learn_one if _is_bare(detector) else lambda x, y: detector.learn_one(x, y)
    return Stream(
        Unpacking(_score_of_value(detector)),
        Unpacking(learn),
        classify=classify,
        takes=_past_and_value,
        univariate=True,
    )


def _is_bare(detector: object) -> bool:
    """Whether its class is river's own. Some of these are so quick that a lookup would show."""
    return package_of(type(detector)) == "river"


def _score_of_value(detector: Any) -> Any:
    if not (steps := _steps(detector)):
        return detector.score_one if _is_bare(detector) else lambda x, y: detector.score_one(x, y)
    # A pipeline's own score_one does not pass the value on to its last step.
    score = _score_of_value(steps[-1])
    return lambda x, y: score(detector.transform_one(x), y)


def _takes_value(detector: Any) -> bool:
    """Whether the detector watches a value `y`, as GaussianScorer does, rather than features."""
    detector = _last_step(detector)
    parameters = inspect.signature(detector.score_one).parameters.values()
    positional = [p for p in parameters if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)]
    if len(positional) > 1 and positional[1].kind is not inspect.Parameter.VAR_POSITIONAL:
        return positional[1].default is inspect.Parameter.empty or _is_supervised(detector)
    if not any(p.kind is p.VAR_POSITIONAL for p in positional):
        return False
    inner = attributes(detector).get("anomaly_detector")
    return _is_supervised(detector) if inner is None else _takes_value(inner)


def _is_supervised(detector: object) -> bool:
    return bool(getattr(detector, "_supervised", False))


def _past_and_value(points: Points, start: int, stop: int) -> Iterator[tuple[Features, float]]:
    # The value is never among the features too: a predictive model would just copy it.
    if points.width == 1:
        values = points.features(start, stop)[0].tolist()
        return zip(map(dict.copy, repeat({})), values, strict=False)
    key = next(key for key in reversed(points.keys) if key not in points.dataset.non_numeric)
    return ((x, x.pop(key)) for x in points.dicts(start, stop))


def _is_drift_detector(detector: object) -> bool:
    has_flag = hasattr(type(detector), "drift_detected") or "drift_detected" in attributes(detector)
    return has_flag and has_methods(detector, "update")


def _connect_drift(detector: Any) -> Stream:
    """Its alert for a point is known only once it has taken that point."""

    def step(point: tuple[Features, float]) -> bool:
        detector.update(point[1])
        return bool(detector.drift_detected)

    return Stream(
        lambda point: bool(detector.drift_detected),
        step,
        step,
        takes=_past_and_value,
        univariate=True,
    )


RIVER = Library(
    "river",
    _is_river,
    _connect_river,
    label=_label,
    package="river",
)
RIVER_DRIFT = Library("river-drift", _is_drift_detector, _connect_drift)
