"""Read from an instance what it holds, and the arguments with which it was constructed."""

import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterable, Sized
from inspect import Parameter
from numbers import Number
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np

from pytest_tadeval.detectors.arguments import SEED_NAMES, named_parameters
from pytest_tadeval.detectors.libraries import comes_from

CONTAINERS = (list, tuple, dict, deque)
SCALARS = (Number, str, bytes, np.generic, type(None))

_OPAQUE_PACKAGES = sys.stdlib_module_names | {"numpy", "pandas", "scipy", "_pytest"}

# Where PySAD keeps the arguments that it does not store under their own names.
_PYSAD_ARGUMENTS: dict[str, dict[str, Callable[[Any], object]]] = {
    "HalfSpaceTrees": {"initial_window_X": lambda model: None},
    "Inqmad": {
        "input_shape": lambda model: model.weights.shape[0],
        "dim_x": lambda model: model.weights.shape[1],
        "sigma": lambda model: (2 * model.gamma) ** -0.5,
    },
    "LODA": {"num_bins": attrgetter("n_bins"), "num_random_cuts": attrgetter("n_random_cuts")},
    "ReferenceWindowModel": {
        "initial_window_X": attrgetter("reference_window_X"),
        "initial_window_y": attrgetter("reference_window_y"),
    },
    "RSHash": {
        "feature_mins": attrgetter("minimum"),
        "feature_maxes": attrgetter("maximum"),
        "num_components": attrgetter("m"),
        "num_hash_fns": attrgetter("num_hash"),
        "sampling_points": attrgetter("s"),
    },
    "xStream": {
        "num_components": attrgetter("streamhash.n_components"),
        "n_chains": attrgetter("hs_chains.nchains"),
        "depth": attrgetter("hs_chains.depth"),
    },
}


def is_opaque(value: object) -> bool:
    """Whether this is a function, an array, a logger or the like, which hold no detector."""
    package = type(value).__module__.partition(".")[0]
    return inspect.isclass(value) or (
        package in _OPAQUE_PACKAGES and not isinstance(value, SimpleNamespace)
    )


def attributes(instance: object) -> dict[str, Any]:
    """Return what an instance holds, in slots too."""
    slots = {
        name: getattr(instance, name)
        for cls in type(instance).__mro__
        if "__slots__" in vars(cls)
        for name, member in vars(cls).items()
        if inspect.ismemberdescriptor(member) and hasattr(instance, name)
    }
    return {**getattr(instance, "__dict__", {}), **slots}


def items(container: Iterable[Any]) -> Iterable[Any]:
    return container.values() if isinstance(container, dict) else container


def outline(instance: object) -> dict[str, object]:
    """Return each attribute's value if it is a scalar, and else its size, in a list."""
    return {
        name: repr(value) if isinstance(value, SCALARS) else [_size(value)]
        for name, value in attributes(instance).items()
        if name not in SEED_NAMES
    }


def _size(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.shape
    if isinstance(value, dict):
        return len(value) - sum(name in value for name in SEED_NAMES)
    return len(value) if isinstance(value, Sized) else None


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
    if comes_from(instance, "pysad") and hasattr(instance, "model_cls"):
        # These hand their other keywords to a batch model.
        names.update(constructor_parameters(instance.model_cls))
    return next((name for name in SEED_NAMES if name in names), None)


def stored_arguments(instance: object) -> tuple[dict[str, Any], list[str]]:
    """Return the constructor's arguments but for the seed, and the names of those that are lost.

    >>> class Forest:
    ...     def __init__(self, depth=3, n_trees=10, seed=None):
    ...         self.depth, self.trees = depth, [None] * n_trees
    >>> stored_arguments(Forest(depth=5))
    ({'depth': 5}, ['n_trees'])
    """
    readers: dict[str, Callable[[Any], object]] = {}
    for cls in type(instance).__mro__:
        if cls.__module__.startswith("pysad."):
            readers |= _PYSAD_ARGUMENTS.get(cls.__name__, {})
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
