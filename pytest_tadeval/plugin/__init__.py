"""The pytest entry point. Every pytest run imports it, so it imports nothing heavy."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder

import pytest

from pytest_tadeval import progress
from pytest_tadeval.plugin import errors, hookspecs, options
from pytest_tadeval.plugin.controller import SURVEY, Controller
from pytest_tadeval.plugin.fixtures import (
    pytest_generate_tests,
    tad_baseline,
    tad_catalog,
    tad_dataset,
    tad_run,
    tad_suite,
)
from pytest_tadeval.plugin.inventory import INVENTORY, TEST_HOOKS, Inventory, takes
from pytest_tadeval.plugin.options import pytest_addoption

__all__ = [
    "pytest_addoption",
    "pytest_generate_tests",
    "tad_baseline",
    "tad_catalog",
    "tad_dataset",
    "tad_run",
    "tad_suite",
]

_SCORING = ("tad_run", "tad_suite", "tad_baseline")


class _PlainImports:
    """Imports this package from the bytecode that its installer made.

    Otherwise pytest parses every module of a plugin again to rewrite its asserts. In the fresh
    environment of a CI job, that takes longer than a quick check.
    """

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_tadeval.") else None

    def install(self, config: pytest.Config) -> None:
        sys.meta_path.insert(0, self)
        config.add_cleanup(partial(sys.meta_path.remove, self))


def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    if any(argument.startswith("--tad-") for argument in args):
        _PlainImports().install(early_config)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "tad_datasets(*patterns): run the test once for each dataset that matches, "
        "through the tad_dataset fixture.",
    )
    chosen = config.stash[options.OPTIONS] = options.Options(config)
    if chosen.offline:
        _patch(config).setenv("TADEVAL_OFFLINE", "1")
    hookspecs.register_extensions(config)
    inventory = config.stash[INVENTORY] = Inventory(config)
    config.pluginmanager.register(inventory, "tadeval-inventory")
    config.pluginmanager.register(errors, "tadeval-errors")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Controller(config), "tadeval-controller")


def pytest_collection_finish(session: pytest.Session) -> None:
    """Prepare for the fixtures, but only if a selected test takes one."""
    config = session.config
    if any(takes(item, *_SCORING, "tad_catalog") for item in session.items):
        _PlainImports().install(config)
        # pytest is not capturing now, so this copy lets progress reach the user during tests.
        log = os.fdopen(os.dup(2), "w", encoding=os.device_encoding(2), errors="backslashreplace")
        config.add_cleanup(log.close)
        _patch(config).setattr(progress, "log", log)
        if log.isatty() and not hasattr(config, "workerinput"):
            _patch(config).setattr(progress, "terminal", log)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    """Start the attempt before any fixture, so that it hears of one that fails or skips."""
    __tracebackhide__ = True
    if takes(item, *_SCORING):
        from pytest_tadeval.plugin.each_test import attempt_at

        attempt_at(item)
    yield


# The innermost wrapper ends after the other plugins' hooks, and before pytest prints its summary.
# So it sees the final exit status: pytest-testmon, for one, turns "no tests ran" into success.
@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> Generator[None]:
    yield
    config = session.config
    inventory = config.stash[INVENTORY]
    controller = config.pluginmanager.get_plugin("tadeval-controller")
    if isinstance(controller, Controller):
        if controller.has_summary():
            from pytest_tadeval.plugin.summary import SessionSummary

            summary = SessionSummary(controller, session)
            summary.close()
            config.pluginmanager.register(summary, "tadeval-summary")
    elif config.pluginmanager.has_plugin(TEST_HOOKS) or config.stash[options.OPTIONS].asked:
        from pytest_tadeval.plugin.pruning import survey

        # A worker of xdist that crashes hands over nothing, and so proves nothing stale.
        vars(config)["workeroutput"][SURVEY] = survey(inventory).encoded()


def _patch(config: pytest.Config) -> pytest.MonkeyPatch:
    """A patch that is undone at the end of the session."""
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    return patch
