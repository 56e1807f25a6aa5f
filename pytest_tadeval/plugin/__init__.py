"""The pytest entry point. Every pytest run imports it, so it imports nothing heavy."""

from __future__ import annotations

import pytest

from pytest_tadeval.plugin import extensions, hookspecs, options
from pytest_tadeval.plugin.controller import Controller
from pytest_tadeval.plugin.fixtures import (
    _tad_ledger,
    pytest_generate_tests,
    tad_baseline,
    tad_catalog,
    tad_dataset,
    tad_run,
    tad_suite,
)
from pytest_tadeval.plugin.inventory import INVENTORY, Inventory

__all__ = [
    "_tad_ledger",
    "pytest_generate_tests",
    "tad_baseline",
    "tad_catalog",
    "tad_dataset",
    "tad_run",
    "tad_suite",
]


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "tad_datasets(*patterns): run the test once for each dataset that matches, "
        "through the tad_dataset fixture.",
    )
    chosen = config.stash[options.OPTIONS] = options.Options(config)
    if chosen.offline:
        environment = pytest.MonkeyPatch()
        environment.setenv("TADEVAL_OFFLINE", "1")
        config.add_cleanup(environment.undo)
    extensions.collect(config)
    inventory = config.stash[INVENTORY] = Inventory(config)
    config.pluginmanager.register(inventory, "tadeval-inventory")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Controller(config), "tadeval-controller")
