"""The arguments that a class, a factory or a function asks for by name."""

import inspect
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from typing import Any

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.libraries import has_methods, label
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics import nab_probation
from pytest_tadeval.registry import near_matches

SEED_NAMES = ("seed", "random_state")

_FOR_ANYONE: dict[str, Callable[[Points], object]] = {
    "n_features": lambda points: points.width,
    "n_points": len,
    "warmup_points": lambda points: points.block(0, points.warmup),
    "probation": lambda points: nab_probation(len(points)),
    "period": lambda points: points.period,
}

_FOR_PYSAD: dict[str, Callable[[Points], object]] = {
    **_FOR_ANYONE,
    "feature_mins": lambda points: points.bounds[0],
    "feature_maxes": lambda points: points.bounds[1],
    "min_val": lambda points: float(points.bounds[0].min()),
    "max_val": lambda points: float(points.bounds[1].max()),
    "input_shape": _FOR_ANYONE["n_features"],
    "initial_X": _FOR_ANYONE["warmup_points"],
    "probationary_period": _FOR_ANYONE["probation"],
}

OFFERED = ("seed", *_FOR_ANYONE)


def named_parameters(function: Callable[..., object]) -> list[Parameter]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some compiled callables do not tell.
        return []
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def takes_points(function: Callable[..., object]) -> bool:
    """Whether this is a plain function of the points, rather than a factory of detectors.

    >>> takes_points(lambda X, seed: X[:, 0]), takes_points(lambda seed, n_features: ...)
    (True, False)
    """
    if inspect.isclass(_unbound(function)) or not (parameters := named_parameters(function)):
        return False
    first = parameters[0]
    is_offered = first.name in OFFERED or first.name in SEED_NAMES
    return first.default is first.empty and first.kind is not first.KEYWORD_ONLY and not is_offered


def arguments_for(function: Callable[..., object], points: Points, seed: int) -> dict[str, Any]:
    """Return the seed, and each offered argument for which the function has no value of its own."""
    target = _unbound(function)
    is_class, is_pysad = inspect.isclass(target), has_methods(target, "score_partial")
    offers = _FOR_PYSAD if is_pysad else _FOR_ANYONE
    parameters = named_parameters(function)[takes_points(function) :]
    arguments: dict[str, Any] = {}
    for parameter in parameters:
        name, is_required = parameter.name, parameter.default is parameter.empty
        period = arguments.get("period", getattr(function, "keywords", {}).get("period"))
        if name in SEED_NAMES:
            arguments[name] = seed
        elif name in offers and (is_required or (parameter.default is None and not is_class)):
            arguments[name] = offers[name](points)
            if is_class and arguments[name] is None:
                raise DetectorError(
                    f"{label(function)} needs a period, and {points.dataset.name} has none. Use a "
                    "factory that takes `period` and chooses one where that is None."
                )
        elif is_required and is_pysad and name == "window_size" and period:
            arguments[name] = 3 * period + 1
        elif is_required:
            raise DetectorError(_cannot_fill(function, name))
    return arguments


def _unbound(function: object) -> object:
    return function.func if isinstance(function, partial) else function


def _cannot_fill(function: Callable[..., object], name: str) -> str:
    problem = f"{label(function)} needs the argument {name!r}, which a run cannot fill in."
    if inspect.isclass(_unbound(function)):
        return f"{problem} Pass an instance, as in {label(function)}({name}=...), or a factory."
    if name in ("y", "labels"):
        return f"{problem} No detector ever sees the labels."
    return f"{problem}{near_matches(name, OFFERED)} It can ask for {', '.join(OFFERED)}."
