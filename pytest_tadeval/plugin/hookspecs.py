"""The hooks through which a conftest.py or another plugin extends this one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

import pytest

from pytest_tadeval.plugin.options import as_usage_error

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


# For each hook: the module that holds its registry, the registry, and the class of its items.
_HOOKS = (
    ("pytest_tad_datasets", "pytest_tadeval.datasets", "COLLECTIONS", "Collection"),
    ("pytest_tad_adapters", "pytest_tadeval.streaming", "ADAPTERS", "Adapter"),
    ("pytest_tad_metrics", "pytest_tadeval.streaming", "METRICS", "Metric"),
)


def register_extensions(config: pytest.Config) -> None:
    """Call the hooks now, and again for each conftest.py that pytest finds later."""
    for hook in _HOOKS:
        getattr(config.hook, hook[0]).call_historic(
            partial(_register, config, *hook), {"config": config}
        )


def _register(
    config: pytest.Config, hook: str, module: str, registry: str, kind: str, returned: object
) -> None:
    names = vars(import_module(module))
    for item in returned if isinstance(returned, Iterable) else [returned]:
        if not isinstance(item, names[kind]):
            raise pytest.UsageError(f"{hook} must return {kind} objects, not {returned!r:.80}.")
        with as_usage_error(hook):
            names[registry].add(item)
        config.add_cleanup(partial(names[registry].pop, item.name))
