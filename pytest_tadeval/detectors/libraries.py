"""The built-in adapters. None imports its library: a detector is known by what it does."""

import inspect
from collections.abc import Iterable, Mapping
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from pytest_tadeval.detectors.adapters import Adapter, Batch, Stream
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.registry import Registry

Features = dict[int, float]


def has_methods(detector: object, *names: str) -> bool:
    return all(callable(getattr(detector, name, None)) for name in names)


def comes_from(detector: object, package: str) -> bool:
    """Whether the detector's class, or one of its bases, is defined in this package."""
    return any(cls.__module__.partition(".")[0] == package for cls in type(detector).__mro__)


def label(detector: Any) -> str:
    """Return a short name that is the same in every process.

    >>> from river import anomaly, preprocessing
    >>> label(preprocessing.MinMaxScaler() | anomaly.QuantileFilter(anomaly.HalfSpaceTrees(), 0.9))
    'MinMaxScaler|QuantileFilter(HalfSpaceTrees)'
    """
    if isinstance(detector, partial):
        return label(detector.func)
    if steps := _steps(detector):
        return "|".join(map(label, steps))
    if inspect.isclass(detector) or inspect.isroutine(detector):
        return str(detector.__name__).strip("<>")
    inner = getattr(detector, "anomaly_detector", None)
    return type(detector).__name__ + ("" if inner is None else f"({label(inner)})")


def _steps(detector: object) -> list[Any]:
    """Return the steps of a river or scikit-learn pipeline, and nothing for anything else."""
    steps = getattr(detector, "steps", None)
    if isinstance(steps, Mapping) and comes_from(detector, "river"):
        return list(steps.values())
    if isinstance(steps, list) and comes_from(detector, "sklearn"):
        return [step for _, step in steps]
    return []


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


def _is_pysad(detector: object) -> bool:
    return has_methods(detector, "score_partial", "fit_partial")


def _connect_pysad(detector: Any) -> Stream:
    if comes_from(detector, "pysad") and label(detector) == "PerfectModel":
        raise DetectorError(
            "PerfectModel repeats the labels, and no detector ever sees them. "
            "For perfect scores, use Run.from_scores(labels, labels)."
        )
    return Stream(
        detector.score_partial, detector.fit_partial, getattr(detector, "fit_score_partial", None)
    )


def _is_pyod(detector: object) -> bool:
    return comes_from(_last_step(detector), "pyod")


def _connect_pyod(detector: Any) -> Batch:
    model = _last_step(detector)

    def fit_score(X: Floats) -> Any:
        detector.fit(X)
        return model.decision_scores_

    return Batch(
        detector.decision_function,
        detector.fit,
        fit_score,
        classify=lambda scores: scores > model.threshold_,
    )


def _is_aeon(detector: Any) -> bool:
    return has_methods(detector, "get_tags") and "anomaly_output_type" in detector.get_tags()


def _connect_aeon(detector: Any) -> Batch:
    return Batch(
        partial(detector.predict, axis=0),
        partial(detector.fit, axis=0),
        partial(detector.fit_predict, axis=0),
    )


def _is_sklearn(detector: object) -> bool:
    model = _last_step(detector)
    scores = has_methods(model, "score_samples") or hasattr(model, "novelty")
    return scores and has_methods(model, "fit", "get_params")


def _connect_sklearn(detector: Any) -> Batch:
    model = _last_step(detector)
    if hasattr(model, "novelty"):
        # Without it, LocalOutlierFactor refuses to score new points. It changes no score.
        model.novelty = True

    def score(X: Floats) -> Floats:
        # score_samples is high for normal points.
        return -np.asarray(detector.score_samples(X))

    def fit_score(X: Floats) -> Floats:
        detector.fit(X)
        # Scored as a new point, each would count itself among its neighbours.
        factors = getattr(model, "negative_outlier_factor_", None)
        return score(X) if factors is None else -factors

    def classify(scores: Floats) -> Any:
        return scores > -model.offset_

    decides = hasattr(type(model), "decision_function")
    return Batch(score, detector.fit, fit_score, classify if decides else None)


_BUILT_IN = (
    Adapter("river", _is_river, _connect_river),
    Adapter("pysad", _is_pysad, _connect_pysad),
    Adapter("pyod", _is_pyod, _connect_pyod),
    Adapter("aeon", _is_aeon, _connect_aeon),
    Adapter("scikit-learn", _is_sklearn, _connect_sklearn),
)

ADAPTERS: Registry[Adapter] = Registry("adapter", _BUILT_IN)


def adapters_in_order() -> tuple[Adapter, ...]:
    """Return the added adapters and then the built-in ones, so that the former can overrule."""
    return tuple(sorted(ADAPTERS, key=lambda adapter: adapter in _BUILT_IN))
