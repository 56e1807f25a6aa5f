"""What a process saw of the tests: which exist, which passed, and which baselines they used."""

from __future__ import annotations

from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_tadeval.plugin.errors import LACKS_DATA
from pytest_tadeval.plugin.options import OPTIONS

if TYPE_CHECKING:
    from pytest_tadeval.baselines.record import Key
    from pytest_tadeval.baselines.store import Store

TEST_HOOKS = "tadeval-test-hooks"
"""The name of the hooks that are registered when the first test with a run or a check starts."""
MISSING_DATA = "tadeval_missing_data"
_IDENTITY = "tadeval_test"


def full_name(node: pytest.Item | pytest.Collector) -> str:
    """A test's classes, name and parameters, as in "TestTrees::test_cardio[3]"."""
    outer = (pytest.Session, pytest.Directory, pytest.File)
    return "::".join(each.name for each in node.listchain() if not isinstance(each, outer))


def identity(test: pytest.Item | pytest.TestReport) -> str:
    """A text that is unique to a test. A node id is not, for tests outside of the rootdir."""
    if isinstance(test, pytest.Item):
        return f"{test.path}::{test.nodeid}"
    return str(getattr(test, _IDENTITY, test.nodeid))  # xdist makes the report of a crash


def takes(item: pytest.Item | pytest.Collector, *fixtures: str) -> bool:
    """Whether a test uses any of these fixtures."""
    return not set(fixtures).isdisjoint(getattr(item, "fixturenames", ()))


def marker_arguments(parametrize: pytest.Mark) -> dict[str, Any]:
    """Return what a `parametrize` marker was given, by name."""
    by_position = zip(("argnames", "argvalues", "indirect", "ids"), parametrize.args, strict=False)
    return {**dict(by_position), **parametrize.kwargs}


def argument_names(parametrize: pytest.Mark) -> list[str]:
    """Return the arguments of the test that a `parametrize` marker fills in."""
    names = marker_arguments(parametrize).get("argnames", ())
    return names.replace(",", " ").split() if isinstance(names, str) else list(names)


class Inventory:
    """Hooks that record what pytest collects and runs. They are in every session, so are cheap."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.folders: set[Path] = set()
        self.skipped_folders: set[Path] = set()
        self.modules: set[Path] = set()
        """The modules that pytest tried to collect, with success or not."""
        self.children: dict[tuple[Path, str], list[pytest.Item | pytest.Collector]] = {}
        """What each module and class holds, before -k, -m or --lf leave anything out."""
        self.skipped: set[tuple[Path, str]] = set()
        """The module and full name of each test that skipped. The name is empty for a module."""
        self.used: set[Key] = set()
        self._passed: dict[str, bool] = {}

    @cached_property
    def store(self) -> Store:
        from pytest_tadeval.baselines.store import Store

        return Store(self.config.rootpath, self.config.stash[OPTIONS].baseline_dir)

    @property
    def nodes(self) -> list[pytest.Item | pytest.Collector]:
        """All the tests and classes that were collected."""
        return [node for children in self.children.values() for node in children]

    def title(self, item: pytest.Item | pytest.Collector) -> str:
        """A test as reports name it. Its node id may lack its folder, or end in xdist's group."""
        return f"{self.store.name(item.path)}::{full_name(item)}"

    def passed(self, item: pytest.Item | pytest.Collector) -> bool:
        return isinstance(item, pytest.Item) and self._passed.get(identity(item), False)

    # The innermost wrapper, because --lf filters the report in a wrapper of its own.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Directory):
            (self.folders if report.passed else self.skipped_folders).add(collector.path)
        elif isinstance(collector, pytest.Module | pytest.Class):
            self.modules.add(collector.path)
            if report.skipped:
                self.skipped.add((collector.path, full_name(collector)))
            # --lf also answers for whole modules with an empty report, without importing them.
            faked = not report.result and self.config.getoption("lf", False)
            if report.passed and not faked:
                self.children[collector.path, full_name(collector)] = list(report.result)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        setattr(report, _IDENTITY, identity(item))
        if report.skipped:
            self.skipped.add((item.path, full_name(item)))
            setattr(report, MISSING_DATA, LACKS_DATA in item.stash)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            self._passed[identity(report)] = False
        elif report.when == "call" and not hasattr(report, "context"):  # not a subtest
            self._passed.setdefault(identity(report), True)


INVENTORY = pytest.StashKey[Inventory]()
