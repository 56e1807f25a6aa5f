"""The pytest entry point. Every pytest run imports it, so it imports nothing heavy."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder

import pytest

from pytest_tadeval import progress
from pytest_tadeval.plugin import hookspecs, options
from pytest_tadeval.plugin.controller import SURVEY, Controller
from pytest_tadeval.plugin.fixtures import (
    _tad_attempt,
    pytest_generate_tests,
    tad_baseline,
    tad_catalog,
    tad_dataset,
    tad_run,
    tad_suite,
)
from pytest_tadeval.plugin.inventory import INVENTORY, Inventory, takes

__all__ = [
    "_tad_attempt",
    "pytest_generate_tests",
    "tad_baseline",
    "tad_catalog",
    "tad_dataset",
    "tad_run",
    "tad_suite",
]


class _PlainImports:
    """Imports this package from the bytecode that its installer made.

    pytest would parse every module of a plugin again to rewrite its asserts, which takes longer
    than a quick check, in each fresh environment of a CI job.
    """

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_tadeval.") else None


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    sys.meta_path.insert(0, finder := _PlainImports())
    early_config.add_cleanup(partial(sys.meta_path.remove, finder))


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
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    if chosen.offline:
        patch.setenv("TADEVAL_OFFLINE", "1")
    hookspecs.register_extensions(config)
    inventory = config.stash[INVENTORY] = Inventory(config)
    config.pluginmanager.register(inventory, "tadeval-inventory")
    # Capture is suspended now, and will hide the real standard error during tests.
    log = os.fdopen(os.dup(2), "w", encoding=os.device_encoding(2), errors="backslashreplace")
    config.add_cleanup(log.close)
    patch.setattr(progress, "log", log)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Controller(config), "tadeval-controller")
        if log.isatty():
            patch.setattr(progress, "terminal", log)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    """Start the attempt before any fixture, so that it hears of one that fails or skips."""
    __tracebackhide__ = True
    if takes(item, "_tad_attempt"):
        from pytest_tadeval.plugin.worker import attempt_at

        attempt_at(item)
    yield


def pytest_sessionfinish(session: pytest.Session) -> None:
    config = session.config
    inventory = config.stash[INVENTORY]
    controller = config.pluginmanager.get_plugin("tadeval-controller")
    if isinstance(controller, Controller):
        if controller.has_summary():
            from pytest_tadeval.plugin.summary import SessionSummary

            summary = SessionSummary(controller, session)
            summary.close()
            config.pluginmanager.register(summary, "tadeval-summary")
    elif inventory.has_guards or config.stash[options.OPTIONS].asked:
        from pytest_tadeval.plugin.pruning import survey

        # A worker of xdist that crashes hands over nothing, and so proves nothing stale.
        vars(config)["workeroutput"][SURVEY] = survey(inventory).encoded()
