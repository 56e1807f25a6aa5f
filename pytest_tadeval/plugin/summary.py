"""The end of a session: store baselines, write reports, and settle the exit status."""

from collections.abc import Iterator

import msgspec
import pytest
from msgspec.structs import replace

from pytest_tadeval.errors import TadError
from pytest_tadeval.plugin.controller import Controller
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.plugin.parcel import Findings
from pytest_tadeval.plugin.storing import store_baselines
from pytest_tadeval.reports import terminal
from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.reports.writing import write_report
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import count, printable

_COMPLETE = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class SessionSummary:
    def __init__(self, controller: Controller, session: pytest.Session) -> None:
        self._controller = controller
        self._session = session
        self._config = session.config
        self._options = session.config.stash[OPTIONS]
        self._notes: list[str] = []
        decode = msgspec.json.Decoder(Findings).decode
        parcels = {nodeid: decode(text) for nodeid, text in controller.parcels.items()}
        self._results = {nodeid: list(self._unpack(each)) for nodeid, each in parcels.items()}
        self._plots = [plot for each in parcels.values() for plot in each.plots]

    def _unpack(self, parcel: Findings) -> Iterator[Result]:
        for result in parcel.results:
            if not parcel.sound and self._options.policy.stores(result):
                self._notes.append(f"Not recorded, as the test did not pass: {result.test}")
                result = self._options.policy.withhold(result)
            yield result

    def close(self) -> None:
        session, options = self._session, self._options
        results = [result for found in self._results.values() for result in found]
        errors = self._errors = list(self._unnoticed()) if session.exitstatus == 0 else []
        if options.baseline and not any(result.outcome.guarded for result in results):
            errors.append("--tad-baseline: no check ran, so nothing was guarded.")
        if skipped := len(self._controller.missing_data):
            self._notes.append(f"{count(skipped, 'test')} skipped for missing data.")
        try:
            if session.exitstatus not in _COMPLETE:
                raise TadError("The run was cut short, so no baseline was changed.")
            self._notes += store_baselines(self._config, results, self._controller.stale)
        except TadError as error:
            errors.append(str(error))
            results = [replace(result, accepted=False) for result in results]

        self._table = ScoreTable(results, self._plots, errors=[*errors, *self._other_failures()])
        for path in options.reports:
            try:
                write_report(self._table, path)
                self._notes.append(f"Wrote {path}")
            except TadError as error:
                errors.append(str(error))
        if errors and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self._config.hook.pytest_tad_results(config=self._config, results=self._table.results)

    def _unnoticed(self) -> Iterator[str]:
        """Why a session in which pytest saw no failure fails all the same."""
        for nodeid, results in self._results.items():
            # xfail may excuse a check that cannot be made, but not a drop or a missing baseline.
            excused = nodeid in self._controller.expected_to_fail
            for result in results:
                excusable = result.outcome in (Outcome.CONSTANT, Outcome.NOT_COMPARABLE)
                if result.failed and not (excused and excusable):
                    yield f"{result.test} did not fail, but its check is {result.outcome}."
        if (lost := self._session.testscollected - self._controller.finished) > 0:
            yield f"{count(lost, 'test')} gave no result."

    def _other_failures(self) -> Iterator[str]:
        """A report must not look green when a test failed before it reached its check."""
        failed = self._controller.failed
        if others := sum(not any(r.failed for r in self._results.get(each, ())) for each in failed):
            yield f"{count(others, 'test')} failed, though not on a score."

    def show(self, reporter: pytest.TerminalReporter) -> None:
        detail = Detail(min(max(self._config.get_verbosity() + self._options.table, 0), 2))
        width = self._config.get_terminal_writer().fullwidth
        lines = terminal.render(self._table, detail, width)
        lines += [(printable(note), {}) for note in self._notes]
        lines += [(printable(error), {"red": True, "bold": True}) for error in self._errors]
        if lines:
            reporter.write_sep("=", "tadeval scores")
        for text, markup in lines:
            reporter.write_line(text, **markup)
