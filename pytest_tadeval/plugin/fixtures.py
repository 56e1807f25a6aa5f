"""The fixtures, and the marker that feeds `tad_dataset`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from pytest_tadeval.errors import InputError, TadError
from pytest_tadeval.plugin.inventory import argument_names

if TYPE_CHECKING:
    from pytest_tadeval.datasets import Dataset
    from pytest_tadeval.plugin.attempt import Attempt
    from pytest_tadeval.plugin.fixture_types import CatalogFixture, RunFixture, SuiteFixture
    from pytest_tadeval.plugin.guard import BaselineFixture


def _attempt(request: pytest.FixtureRequest) -> Attempt:
    from pytest_tadeval.plugin.each_test import attempt_at

    return attempt_at(request.node)


@pytest.fixture(scope="session")
def tad_catalog() -> CatalogFixture:
    """Every benchmark dataset: `.names(pattern)` and `.load(name)`."""
    from pytest_tadeval.plugin.fixture_types import CatalogFixture

    return CatalogFixture()


@pytest.fixture
def tad_dataset(request: pytest.FixtureRequest, tad_catalog: CatalogFixture) -> Dataset:
    """Each dataset that the `tad_datasets` marker names, or else each built-in one."""
    if not hasattr(request, "param"):
        pytest.fail("tad_dataset must be an argument of the test or of its fixtures.", False)
    chosen: Dataset | str = request.param
    return tad_catalog.load(chosen) if isinstance(chosen, str) else chosen


@pytest.fixture
def tad_run(request: pytest.FixtureRequest) -> RunFixture:
    """`tad_run(detector, dataset)` runs a detector on one dataset, as `evaluate` does."""
    from pytest_tadeval.plugin.fixture_types import RunFixture

    return RunFixture(_attempt(request))


@pytest.fixture
def tad_suite(request: pytest.FixtureRequest) -> SuiteFixture:
    """`tad_suite(detector, *datasets)` runs a detector on each one, as `evaluate_suite` does."""
    from pytest_tadeval.plugin.fixture_types import SuiteFixture

    attempt = _attempt(request)
    return SuiteFixture(attempt, jobs=attempt.options.jobs)


@pytest.fixture
def tad_baseline(request: pytest.FixtureRequest) -> BaselineFixture:
    """`tad_baseline.check(run_or_suite)` fails if the detector is worse than its baseline."""
    from pytest_tadeval.plugin.guard import BaselineFixture

    return BaselineFixture(_attempt(request))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    test = metafunc.definition
    if "tad_dataset" not in metafunc.fixturenames:
        if any(marker.name == "tad_datasets" for marker in test.own_markers):
            pytest.fail(f"{test.name} is marked tad_datasets but does not take tad_dataset.", False)
        return
    if any("tad_dataset" in argument_names(each) for each in test.iter_markers("parametrize")):
        return
    try:
        parameters = _dataset_parameters(test.get_closest_marker("tad_datasets"))
    except TadError as error:
        raise pytest.fail.Exception(f"{test.name}: {error}", pytrace=False) from None
    metafunc.parametrize("tad_dataset", parameters, indirect=True)


def _dataset_parameters(marker: pytest.Mark | None) -> list[object]:
    from pytest_tadeval.datasets import built_in_names, dataset_names
    from pytest_tadeval.streaming.evaluation import selected

    if marker is not None and marker.kwargs:
        raise InputError(
            f"tad_datasets takes only names, patterns and datasets. Give "
            f"{', '.join(marker.kwargs)} to tad_run."
        )
    if marker is None or not marker.args:
        # A dataset that an older river lacks is skipped. Left out, its baseline would look stale.
        absent = pytest.mark.skip(reason="the installed river does not ship this dataset")
        shipped = built_in_names()
        return [
            pytest.param(name, id=name, marks=() if name in shipped else absent)
            for name in dataset_names("synthetic", "river")
        ]
    return [pytest.param(dataset, id=name) for name, dataset in selected(marker.args).items()]
