"""river's detectors, pipelines and filters, and other classes with their methods."""

import inspect
from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any

from pytest_tadeval.detectors.adapters import Library, Stream, comes_from, has_methods, label
from pytest_tadeval.metrics.inputs import Floats

Features = dict[int, float]


def _steps(detector: object) -> list[Any]:
    steps = getattr(detector, "steps", None)
    is_pipeline = isinstance(steps, Mapping) and comes_from(detector, "river")
    return list(steps.values()) if steps and is_pipeline else []


def _label(detector: Any) -> str | None:
    if (inner := getattr(detector, "anomaly_detector", None)) is not None:
        return f"{type(detector).__name__}({label(inner)})"
    return "|".join(map(label, _steps(detector)))


def _last_step(detector: Any) -> Any:
    steps = _steps(detector)
    return _last_step(steps[-1]) if steps else detector


def _is_river(detector: object) -> bool:
    # Every pipeline has score_one, even one that ends in a scaler.
    return has_methods(_last_step(detector), "score_one", "learn_one")


def _connect_river(detector: Any) -> Stream:
    learn = detector.learn_one
    classify = getattr(_last_step(detector), "classify", None)
    if not _takes_value(detector):
        return Stream(detector.score_one, learn, classify=classify, points=_as_features)
    score = _score_of_value(detector)

    def step(point: tuple[Features, float]) -> Any:
        # These detectors take under a microsecond a point, so each call in between shows.
        past, value = point
        result = score(past, value)
        result = result if type(result) is float else copy(result)
        learn(past, value)
        return result

    return Stream(
        lambda point: score(*point),
        lambda point: learn(*point),
        step=None if classify else step,
        classify=classify,
        points=_as_past_and_value,
        univariate=True,
    )


def _score_of_value(detector: Any) -> Any:
    if not (steps := _steps(detector)):
        return detector.score_one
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
    inner = getattr(detector, "anomaly_detector", None)
    return _is_supervised(detector) if inner is None else _takes_value(inner)


def _is_supervised(detector: object) -> bool:
    return bool(getattr(detector, "_supervised", False))


def _as_features(block: Floats) -> Iterable[Features]:
    # Names are whole numbers, as the order of a set of strings differs between processes.
    if block.shape[1] == 1:
        return ({0: value} for value in block[:, 0].tolist())
    return map(dict, map(enumerate, block.tolist()))


def _as_past_and_value(block: Floats) -> Iterable[tuple[Features, float]]:
    # The value is never among the features too: a predictive model would just copy it.
    values = block[:, -1].tolist()
    if block.shape[1] == 1:
        return (({}, value) for value in values)
    return zip(_as_features(block[:, :-1]), values, strict=True)


def _untrained(detector: Any) -> Any:
    return (
        detector.clone()
        if comes_from(detector, "river") and _only_river_classes(detector)
        else None
    )


def _only_river_classes(detector: Any) -> bool:
    """river's clone drops a subclass's `**kwargs` and whatever it keeps under another name."""
    parts = [*getattr(detector, "steps", {}).values(), *vars(detector).values()]
    is_own = type(detector).__module__.startswith("river.")
    return is_own and all(_only_river_classes(it) for it in parts if has_methods(it, "score_one"))


RIVER = Library("river", _is_river, _connect_river, _label, _untrained)
