"""Which tests exist and which of them passed: the evidence that a baseline is stale."""

from __future__ import annotations

from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_tadeval.plugin.options import OPTIONS

if TYPE_CHECKING:
    from pytest_tadeval.baselines.record import Key
    from pytest_tadeval.baselines.store import Store

STALE = "tadeval_stale"


def full_name(node: pytest.Item | pytest.Collector) -> str:
    """A test's classes, name and parameters, as in "TestTrees::test_cardio[3]"."""
    inside = [each for each in node.listchain() if not isinstance(each, pytest.Directory)]
    return "::".join(
        each.name for each in inside if not isinstance(each, pytest.Session | pytest.File)
    )


class Inventory:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.folders: set[Path] = set()
        self.children: dict[tuple[Path, str], list[str]] = {}
        """What each module and class holds, before -k, -m or --lf leave anything out."""
        self.passed: dict[str, bool] = {}
        self.used: set[Key] = set()

    @cached_property
    def store(self) -> Store:
        from pytest_tadeval.baselines.store import Store

        return Store(self.config.rootpath)

    # The innermost wrapper, because --lf filters the report in a wrapper of its own.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Directory):
            self.folders.add(collector.path)
        elif isinstance(collector, pytest.Module | pytest.Class):
            # --lf also answers for whole modules with an empty report, without importing them.
            faked = not report.result and self.config.getoption("lf", False)
            if report.passed and not faked:
                names = [child.name for child in report.result]
                self.children[collector.path, full_name(collector)] = names
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            self.passed[report.nodeid] = False
        elif report.when == "call" and not hasattr(report, "context"):  # not a subtest
            self.passed.setdefault(report.nodeid, True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Under xdist, hand over the stale keys. A worker that crashes so prunes nothing."""
        output: dict[str, Any] | None = getattr(self.config, "workeroutput", None)
        if output is not None:
            output[STALE] = [(key.file, key.test, key.check) for key in self.stale(session)]

    def stale(self, session: pytest.Session) -> list[Key]:
        if not self.used and not self.config.stash[OPTIONS].asked:
            return []
        from pytest_tadeval.plugin.stale import stale_keys

        return list(stale_keys(self, session.items))


INVENTORY = pytest.StashKey[Inventory]()
