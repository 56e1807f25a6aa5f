"""The arguments that a class, a factory or a function asks for by name."""

import inspect
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from typing import Any

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import LIBRARIES, label
from pytest_tadeval.detectors.state import SEED_NAMES
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics import nab_probation
from pytest_tadeval.registry import near_matches

_OFFERS: dict[str, Callable[[Points], object]] = {
    "n_features": lambda points: points.width,
    "n_points": len,
    "warmup_points": lambda points: points.array(0, points.training),
    "probation": lambda points: nab_probation(len(points)),
    "period": lambda points: points.period,
    "timestamps": lambda points: None if points.timestamps is None else points.timestamps.copy(),
    "columns": lambda points: None if points.dataset.columns is None else list(points.keys),
    "dataset_name": lambda points: points.dataset.name,
}

OFFERED = ("seed", *_OFFERS)


def named_parameters(function: Callable[..., object]) -> list[Parameter]:
    """Return the parameters other than `*args` and `**kwargs`."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some compiled callables do not tell.
        return []
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def annotation(function: Callable[..., object]) -> str:
    """Return the first parameter's annotation as text, as it may name what is never imported."""
    return "".join(str(it.annotation) for it in named_parameters(function)[:1])


def takes_points(function: Callable[..., object]) -> bool:
    """Whether this is a plain function of the points, rather than a factory of detectors.

    >>> takes_points(lambda X, seed: X[:, 0]), takes_points(lambda seed, n_features: ...)
    (True, False)
    """
    return not inspect.isclass(unbound(function)) and _starts_with_points(
        named_parameters(function)
    )


def _starts_with_points(parameters: list[Parameter]) -> bool:
    if not parameters:
        return False
    first = parameters[0]
    is_offered = first.name in OFFERED or first.name in SEED_NAMES
    return first.default is first.empty and first.kind is not first.KEYWORD_ONLY and not is_offered


def arguments_for(
    function: Callable[..., object], points: Points, seed: int, *, always_seed: bool = True
) -> dict[str, Any]:
    """Return the seed, and each offered argument for which the function has no value of its own."""
    target = unbound(function)
    is_class = inspect.isclass(target)
    more = {name: it for library in LIBRARIES for name, it in library.offers(target).items()}
    parameters = named_parameters(function)
    parameters = parameters[not is_class and _starts_with_points(parameters) :]
    # A frame has its names already, so `columns=None` beside one is a setting of the function's.
    own = {*getattr(function, "keywords", ()), *["columns"] * ("DataFrame" in annotation(function))}
    arguments: dict[str, Any] = {}
    for parameter in parameters:
        name, is_required = parameter.name, parameter.default is parameter.empty
        period = arguments.get("period", getattr(function, "keywords", {}).get("period"))
        is_open = parameter.default is None and not is_class and name not in own
        if name in SEED_NAMES and (is_required or always_seed):
            arguments[name] = seed
        elif name in _OFFERS and (is_required or is_open):
            arguments[name] = _OFFERS[name](points)
            if is_class and arguments[name] is None:
                raise DetectorError(
                    f"{label(function)} needs {'a period' if name == 'period' else name}, and "
                    f"{points.dataset.name} has none. Use a factory that takes `{name}` and "
                    "says what to do where that is None."
                )
        elif is_required and name in more and (value := more[name](points, period)) is not None:
            arguments[name] = value
        elif is_required:
            raise DetectorError(
                f"{label(function)} needs the argument {name!r}, which a run cannot fill in."
                f"{near_matches(name, OFFERED)} It can ask for {', '.join(OFFERED)}. No detector "
                "ever sees the labels. For anything else, pass an instance or a functools.partial."
            )
    return arguments


def unbound(function: object) -> object:
    return function.func if isinstance(function, partial) else function
