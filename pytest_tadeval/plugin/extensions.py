"""Putting what the hooks return into the registries, for the length of the session."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from importlib import import_module

import pytest

from pytest_tadeval.errors import TadError

# The hook, then the module with its registry and with the class that the hook must return.
_HOOKS = (
    ("pytest_tad_datasets", "pytest_tadeval.datasets", "COLLECTIONS", "Collection"),
    ("pytest_tad_adapters", "pytest_tadeval.streaming", "ADAPTERS", "Adapter"),
    ("pytest_tad_metrics", "pytest_tadeval.streaming", "METRICS", "Metric"),
)


def collect(config: pytest.Config) -> None:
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
        try:
            names[registry].add(item)
        except TadError as error:
            raise pytest.UsageError(f"{hook}: {error}") from None
        config.add_cleanup(partial(names[registry].remove, item))
