"""The part that runs once, in the main process: it gathers results from test reports."""

from typing import Any

import pytest

from pytest_tadeval.errors import TadError
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.plugin.pruning import STALE

FINDINGS = "tadeval_findings"
MISSING_DATA = "data unavailable: "


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.findings: dict[str, str] = {}
        self.failed: set[str] = set()
        self.expected_to_fail: set[str] = set()
        self.missing_data: set[str] = set()
        self.stale: set[tuple[str, str, str]] = set()
        self.finished = 0
        for path in config.stash[OPTIONS].reports:
            from pytest_tadeval.reports import ensure_writable

            try:
                ensure_writable(path)
            except TadError as error:
                raise pytest.UsageError(f"--tad-report: {error}") from None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup":  # a rerun starts afresh
            self.findings.pop(report.nodeid, None)
            self.failed.discard(report.nodeid)
        if report.failed:
            self.failed.add(report.nodeid)
        if report.skipped and hasattr(report, "wasxfail"):
            self.expected_to_fail.add(report.nodeid)
        if report.skipped and MISSING_DATA in str(report.longrepr):
            self.missing_data.add(report.nodeid)
        if hasattr(report, FINDINGS):
            self.findings[report.nodeid] = getattr(report, FINDINGS)
        self.finished += report.when == "teardown"

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.stale.update(map(tuple, getattr(node, "workeroutput", {}).get(STALE, ())))

    def has_summary(self) -> bool:
        """Whether the session has scores to show, or was asked about them."""
        ran_nothing = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")
        if any(self.config.getoption(name, False) for name in ran_nothing):
            return False
        return bool(self.findings or self.missing_data or self.config.stash[OPTIONS].asked)
