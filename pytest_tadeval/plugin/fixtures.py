"""The fixtures, and the marker that feeds `tad_dataset`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from pytest_tadeval.errors import InputError, TadError

if TYPE_CHECKING:
    from pytest_tadeval.datasets import Dataset
    from pytest_tadeval.plugin.attempt import Attempt
    from pytest_tadeval.plugin.guard import Guard
    from pytest_tadeval.streaming import Run, Suite


class Evaluator:
    """What `tad_run` and `tad_suite` give. Its repr is short, as failures print every fixture."""

    def __init__(self, name: str, attempt: Attempt, evaluate: Callable[..., Run | Suite]) -> None:
        self._name = name
        self._attempt = attempt
        self._evaluate = evaluate

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        subject = self._evaluate(*args, **kwargs)
        self._attempt.note(subject)
        return subject

    def __repr__(self) -> str:
        return f"<{self._name}>"


class Catalog:
    """What `tad_catalog` gives."""

    def names(self, *patterns: str) -> list[str]:
        """The names of the datasets that match."""
        from pytest_tadeval.datasets import dataset_names

        return dataset_names(*patterns)

    def load(self, name: str) -> Dataset:
        """One dataset, downloaded if need be."""
        from pytest_tadeval.datasets import load_dataset

        return load_dataset(name)

    def __repr__(self) -> str:
        return "<tad_catalog>"


@pytest.fixture
def _tad_attempt(request: pytest.FixtureRequest) -> Attempt:
    from pytest_tadeval.plugin.worker import attempt_at

    return attempt_at(request.node)


@pytest.fixture(scope="session")
def tad_catalog(pytestconfig: pytest.Config) -> Catalog:
    """Every benchmark dataset: `.names(pattern)` and `.load(name)`."""
    from pytest_tadeval.plugin.worker import Worker

    Worker.start(pytestconfig)
    return Catalog()


@pytest.fixture
def tad_dataset(request: pytest.FixtureRequest, tad_catalog: Catalog) -> Dataset:
    """Each dataset that the `tad_datasets` marker names, or else each built-in one."""
    if not hasattr(request, "param"):
        pytest.fail("tad_dataset must be an argument of the test or of its fixtures.", False)
    chosen: Dataset | str = request.param
    return tad_catalog.load(chosen) if isinstance(chosen, str) else chosen


@pytest.fixture
def tad_run(_tad_attempt: Attempt) -> Callable[..., Run]:
    """`tad_run(detector, dataset_or_name, *, seed=0, threshold=None, **protocol)`: one run."""
    from pytest_tadeval.streaming import evaluate

    return Evaluator("tad_run", _tad_attempt, partial(evaluate, cost=_tad_attempt.guards_cost()))


@pytest.fixture
def tad_suite(_tad_attempt: Attempt) -> Callable[..., Suite]:
    """`tad_suite(detector, *suites_or_patterns_or_datasets, ...)`: a run on each dataset."""
    from pytest_tadeval.streaming import evaluate_suite

    evaluate = partial(
        evaluate_suite, jobs=_tad_attempt.options.jobs, cost=_tad_attempt.guards_cost()
    )
    return Evaluator("tad_suite", _tad_attempt, evaluate)


@pytest.fixture
def tad_baseline(_tad_attempt: Attempt) -> Guard:
    """`tad_baseline.check(run_or_suite)` fails if the scores fell below the stored ones."""
    from pytest_tadeval.plugin.guard import Guard

    return Guard(_tad_attempt)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    test = metafunc.definition
    if "tad_dataset" not in metafunc.fixturenames:
        if any(marker.name == "tad_datasets" for marker in test.own_markers):
            pytest.fail(f"{test.name} is marked tad_datasets but does not take tad_dataset.", False)
        return
    if any("tad_dataset" in _argument_names(each) for each in test.iter_markers("parametrize")):
        return
    try:
        parameters = _dataset_parameters(test.get_closest_marker("tad_datasets"))
    except TadError as error:
        raise pytest.fail.Exception(f"{test.name}: {error}", pytrace=False) from None
    metafunc.parametrize("tad_dataset", parameters, indirect=True)


def _argument_names(parametrize: pytest.Mark) -> list[str]:
    names = parametrize.args[0] if parametrize.args else parametrize.kwargs.get("argnames", ())
    return names.replace(",", " ").split() if isinstance(names, str) else list(names)


def _is_list(argument: object) -> bool:
    return isinstance(argument, Iterable) and not isinstance(argument, str)


def _dataset_parameters(marker: pytest.Mark | None) -> list[object]:
    from pytest_tadeval.datasets import Dataset, built_in_names, dataset_names

    if marker is not None and marker.kwargs:
        raise InputError(
            f"tad_datasets takes only names, patterns and datasets. Give "
            f"{', '.join(marker.kwargs)} to tad_run."
        )
    if marker is None or not marker.args:
        # Skipped and not left out, or its baseline would look stale under an older river.
        absent = pytest.mark.skip(reason="the installed river does not ship this dataset")
        shipped = built_in_names()
        return [
            pytest.param(name, id=name, marks=() if name in shipped else absent)
            for name in dataset_names("synthetic", "river")
        ]
    chosen: dict[str, Dataset | str] = {}
    given = [
        each
        for argument in marker.args
        for each in (argument if _is_list(argument) else [argument])
    ]
    if not given:
        raise InputError("tad_datasets was given an empty list, so nothing would be guarded.")
    for each in given:
        named = (
            {each.name: each} if isinstance(each, Dataset) else {n: n for n in dataset_names(each)}
        )
        for name, dataset in named.items():
            if chosen.setdefault(name, dataset) != dataset:
                raise InputError(f"tad_datasets has two different datasets named {name!r}.")
    return [pytest.param(dataset, id=name) for name, dataset in chosen.items()]
