"""The objects that the fixtures give. Import these names to annotate the arguments of a test.

This module imports numpy, so the plugin loads it only when a test asks for a fixture.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from pytest_tadeval.datasets import dataset_names, load_dataset
from pytest_tadeval.plugin.attempt import Attempt
from pytest_tadeval.streaming import Run, Suite, evaluate, evaluate_suite

Arguments = ParamSpec("Arguments")
Evaluated = TypeVar("Evaluated", Run, Suite)


class _Evaluator:
    def __init__(self, attempt: Attempt, **defaults: Any) -> None:
        self._attempt = attempt
        self._defaults = {"cost": attempt.guards_cost(), **defaults}


def _as_method(
    function: Callable[Arguments, Evaluated],
) -> Callable[Concatenate[_Evaluator, Arguments], Evaluated]:
    """Make a method with the function's signature and docstring, for editors, mypy and help()."""

    @wraps(function, assigned=["__doc__"])
    def __call__(self: _Evaluator, /, *args: Any, **kwargs: Any) -> Evaluated:
        result = function(*args, **self._defaults | kwargs)
        self._attempt.remember(result)
        return result

    signature: inspect.Signature = inspect.signature(function)
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    parameters = [first, *signature.parameters.values()]
    vars(__call__)["__signature__"] = signature.replace(parameters=parameters)
    return __call__


class RunFixture(_Evaluator):
    """The type of `tad_run`. Call it as you would call `evaluate`.

    The run also appears in the session's reports, and it measures its cost if a check needs that.
    """

    __call__ = _as_method(evaluate)


class SuiteFixture(_Evaluator):
    """The type of `tad_suite`. Call it as you would call `evaluate_suite`.

    The suite also appears in the session's reports, and `jobs` defaults to --tad-jobs.
    """

    __call__ = _as_method(evaluate_suite)


class CatalogFixture:
    """The type of `tad_catalog`, which finds and loads the benchmark datasets."""

    names = staticmethod(dataset_names)

    load = staticmethod(load_dataset)
