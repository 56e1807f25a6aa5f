"""The arguments that a class, a factory or a function asks for, and those that an instance got."""

import inspect
from collections import deque
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from numbers import Number
from operator import attrgetter
from typing import Any

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapters import label, libraries
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics import nab_probation
from pytest_tadeval.registry import near_matches

CONTAINERS = (list, tuple, dict, deque)
SEED_NAMES = ("seed", "random_state")

_FOR_ANYONE: dict[str, Callable[[Points], object]] = {
    "n_features": lambda points: points.width,
    "n_points": len,
    "warmup_points": lambda points: points.block(0, points.warmup),
    "probation": lambda points: nab_probation(len(points)),
    "period": lambda points: points.period,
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
    is_class, offers = inspect.isclass(target), _FOR_ANYONE
    more = {name: it for library in libraries() for name, it in library.offers(target).items()}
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
        elif is_required and name in more and (value := more[name](points, period)) is not None:
            arguments[name] = value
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


def constructor_parameters(cls: type) -> dict[str, Parameter]:
    """Return the named parameters, with those of the bases to which `**kwargs` can lead."""
    found: dict[str, Parameter] = {}
    passes_positions = True
    for base in cls.__mro__:
        if not inspect.isfunction(constructor := vars(base).get("__init__")):
            continue
        for parameter in named_parameters(constructor)[1:]:
            if passes_positions or parameter.default is not parameter.empty:
                found.setdefault(parameter.name, parameter)
        kinds = {parameter.kind for parameter in inspect.signature(constructor).parameters.values()}
        if Parameter.VAR_KEYWORD not in kinds:
            break
        passes_positions &= Parameter.VAR_POSITIONAL in kinds
    return found


def seed_parameter(instance: object) -> str | None:
    """Return the name under which the instance's constructor takes a seed."""
    names = set(constructor_parameters(type(instance)))
    for library in libraries():
        if wrapped := library.wrapped_class(instance):
            names.update(constructor_parameters(wrapped))
    return next((name for name in SEED_NAMES if name in names), None)


def stored_arguments(instance: object) -> tuple[dict[str, Any], list[str]]:
    """Return the constructor's arguments but for the seed, and the names of those that are lost.

    >>> class Forest:
    ...     def __init__(self, depth=3, n_trees=10, seed=None):
    ...         self.depth, self.trees = depth, [None] * n_trees
    >>> stored_arguments(Forest(depth=5))
    ({'depth': 5}, ['n_trees'])
    """
    readers = {name: it for lib in libraries() for name, it in lib.readers(instance).items()}
    arguments, lost = {}, []
    for name, parameter in constructor_parameters(type(instance)).items():
        if name in SEED_NAMES:
            continue
        attribute = name if hasattr(instance, name) else f"_{name}"
        try:
            value = readers.get(name, attrgetter(attribute))(instance)
        except AttributeError:
            lost.append(name)
            continue
        # As in `self.window = deque(maxlen=window)`, a name can hold something else.
        if isinstance(parameter.default, Number) and isinstance(value, (*CONTAINERS, np.ndarray)):
            lost.append(name)
        else:
            arguments[name] = value
    keywords = getattr(instance, "kwargs", None)
    if isinstance(keywords, dict) and "kwargs" not in arguments:
        arguments |= {name: value for name, value in keywords.items() if name not in SEED_NAMES}
    return arguments, lost
