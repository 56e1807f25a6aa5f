"""The part that runs once, in the main process: it gathers results from test reports."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

from pytest_tadeval.errors import TadError
from pytest_tadeval.plugin.inventory import INVENTORY, STALE
from pytest_tadeval.plugin.options import OPTIONS

if TYPE_CHECKING:
    from pytest_tadeval.plugin.summary import SessionSummary

FINDINGS = "tadeval_parcel"
MISSING_DATA = "data unavailable: "


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.parcels: dict[str, str] = {}
        self.failed: set[str] = set()
        self.expected_to_fail: set[str] = set()
        self.missing_data: set[str] = set()
        self.stale: set[tuple[str, str, str]] = set()
        self.finished = 0
        self._summary: SessionSummary | None = None
        for path in config.stash[OPTIONS].reports:
            from pytest_tadeval.reports.writing import ensure_writable

            try:
                ensure_writable(path)
            except TadError as error:
                raise pytest.UsageError(f"--tad-report: {error}") from None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup":  # a rerun starts afresh
            self.parcels.pop(report.nodeid, None)
            self.failed.discard(report.nodeid)
        if report.failed:
            self.failed.add(report.nodeid)
        if report.skipped and hasattr(report, "wasxfail"):
            self.expected_to_fail.add(report.nodeid)
        if report.skipped and MISSING_DATA in str(report.longrepr):
            self.missing_data.add(report.nodeid)
        if hasattr(report, FINDINGS):
            self.parcels[report.nodeid] = getattr(report, FINDINGS)
        self.finished += report.when == "teardown"

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.stale.update(map(tuple, getattr(node, "workeroutput", {}).get(STALE, ())))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        ran_nothing = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")
        if any(self.config.getoption(name, False) for name in ran_nothing):
            return
        if self.parcels or self.missing_data or self.config.stash[OPTIONS].asked:
            from pytest_tadeval.plugin.summary import SessionSummary

            stale = self.config.stash[INVENTORY].stale(session)
            self.stale.update((key.file, key.test, key.check) for key in stale)
            self._summary = SessionSummary(self, session)
            self._summary.close()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._summary is not None:
            self._summary.show(terminalreporter)
