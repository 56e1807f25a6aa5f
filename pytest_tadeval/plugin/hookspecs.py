"""The hooks through which a conftest.py or another plugin extends this one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_tadeval.datasets import Collection
    from pytest_tadeval.streaming import Adapter, Metric
    from pytest_tadeval.verdict.result import Result


@pytest.hookspec(historic=True)
def pytest_tad_datasets(config: pytest.Config) -> Collection | Iterable[Collection] | None:
    """Return collections of datasets to add to the catalog."""


@pytest.hookspec(historic=True)
def pytest_tad_adapters(config: pytest.Config) -> Adapter | Iterable[Adapter] | None:
    """Return adapters for more kinds of detector. They are asked before the built-in ones."""


@pytest.hookspec(historic=True)
def pytest_tad_metrics(config: pytest.Config) -> Metric | Iterable[Metric] | None:
    """Return metrics that runs can report and checks can guard."""


@pytest.hookspec
def pytest_tad_results(config: pytest.Config, results: Sequence[Result]) -> None:
    """Receive every result, most urgent first. Called once, in the main process, at the end."""
