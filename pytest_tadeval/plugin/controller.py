"""The part that runs once, in the main process: it gathers results from test reports."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

from pytest_tadeval.plugin.inventory import MISSING_DATA, identity
from pytest_tadeval.plugin.options import OPTIONS, as_usage_error

if TYPE_CHECKING:
    from pytest_tadeval.reports.changes import BaseChanges

# The names under which reports and workers carry their facts to the main process.
FINDINGS = "tadeval_findings"
SURVEY = "tadeval_survey"

Place = tuple[str, str]
"""A test and the worker that ran it. With `--dist each`, every worker runs every test."""


class Controller:
    """The hooks that collect the findings and failures of all tests."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.findings: dict[Place, str] = {}
        self.failed: set[Place] = set()
        self.expected_to_fail: set[Place] = set()
        self.missing_data: set[str] = set()
        self.surveys: list[str] = []
        self.finished = 0
        options = config.stash[OPTIONS]
        for path in options.reports:
            from pytest_tadeval.reports.writing import ensure_writable

            if path.parent.parent.name == options.baseline_dir:
                raise pytest.UsageError(f"--tad-report: {path.parent} holds only baselines.")
            with as_usage_error("--tad-report"):
                ensure_writable(path)
        self.base: BaseChanges | None = None
        if options.base:
            from pytest_tadeval.reports.review.base import find_base

            with as_usage_error("--tad-base"):
                self.base = find_base(options.base, config.rootpath)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        place = (identity(report), getattr(report, "worker_id", ""))
        if report.when == "setup":  # a rerun starts afresh
            self.findings.pop(place, None)
            self.failed.discard(place)
        if report.failed:
            self.failed.add(place)
        if report.skipped and hasattr(report, "wasxfail"):
            self.expected_to_fail.add(place)
        if getattr(report, MISSING_DATA, False):
            self.missing_data.add(identity(report))
        if hasattr(report, FINDINGS):
            self.findings[place] = getattr(report, FINDINGS)
        self.finished += report.when == "teardown"

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if survey := getattr(node, "workeroutput", {}).get(SURVEY):
            self.surveys.append(survey)

    def has_summary(self) -> bool:
        """Whether the session has scores to show, or was asked about them."""
        ran_nothing = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")
        if any(self.config.getoption(name, False) for name in ran_nothing):
            return False
        return bool(self.findings or self.missing_data or self.config.stash[OPTIONS].asked)
