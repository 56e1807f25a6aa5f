"""The end of a session: store baselines, write reports, and settle the exit status."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby

import msgspec
import pytest
from msgspec.structs import replace

from pytest_tadeval.errors import TadError
from pytest_tadeval.plugin.attempt import Findings
from pytest_tadeval.plugin.controller import Controller
from pytest_tadeval.plugin.inventory import INVENTORY
from pytest_tadeval.plugin.next_steps import from_invocation, next_steps
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.plugin.pruning import Survey, survey
from pytest_tadeval.plugin.storing import BaselineWriter
from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.reports.views import terminal
from pytest_tadeval.reports.writing import write_report
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import count

_COMPLETE = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class SessionSummary:
    def __init__(self, controller: Controller, session: pytest.Session) -> None:
        self._controller = controller
        self._session = session
        self._config = session.config
        self._options = session.config.stash[OPTIONS]
        self._notes: list[str] = []
        self._errors: list[str] = []
        self._findings = {
            place: msgspec.json.decode(text, type=Findings)
            for place, text in sorted(controller.findings.items())
        }

    def _results_and_plots(self) -> Iterator[tuple[Result, str]]:
        policy = self._options.policy
        for _, group in groupby(self._findings.items(), key=lambda it: it[0][0]):
            by_worker = [findings for _, findings in group]
            is_sound = all(findings.sound for findings in by_worker)
            for result, plot in _worst(by_worker):
                if not is_sound and policy.stores(result):
                    self._notes.append(f"Not recorded, as the test did not pass: {result.test}")
                yield result if is_sound else policy.withhold(result), plot

    def close(self) -> None:
        session, controller = self._session, self._controller
        shown = list(self._results_and_plots())
        results, plots = [result for result, _ in shown], [plot for _, plot in shown]
        self._errors += self._unnoticed() if session.exitstatus == 0 else ()
        if self._options.policy.baseline and not any(result.outcome.guarded for result in results):
            self._errors.append("--tad-baseline: no check ran, so nothing was guarded.")
        if skipped := len(controller.missing_data):
            self._notes.append(f"{count(skipped, 'test')} skipped for missing data.")

        seen = Survey.joined(survey(self._config.stash[INVENTORY]), controller.surveys)
        # pytest's count includes the modules that could not be collected.
        failed = bool(controller.failed or session.testsfailed)
        writer = BaselineWriter(self._config, results, seen, failed=failed)
        if refused := sum(it.failed for it in writer.results) - sum(it.failed for it in results):
            self._errors.append(
                f"Not recorded: {count(refused, 'new check')} fell short of an unused baseline."
            )
        results = writer.results
        if not self._store(writer):
            results = [replace(result, accepted=False) for result in results]
        base = None
        if controller.base:
            with self._noting_errors():
                base = writer.since(controller.base, results)

        errors = [*self._errors, *self._other_failures()]
        commands, unseen = self._commands(results, writer, errors)
        self._table = ScoreTable(
            results,
            plots,
            errors,
            unchecked=writer.unchecked,
            base=base,
            commands=commands,
            cut_short=unseen,
        )
        for path in self._options.reports:
            with self._noting_errors():
                write_report(self._table, path)
                self._notes.append(f"Wrote {from_invocation(self._config, path)}")
        # The reports are written, so only the terminal can show that one of them failed.
        self._table.errors = list(dict.fromkeys([*errors, *self._errors]))
        if self._errors and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self._config.hook.pytest_tad_results(config=self._config, results=self._table.results)

    def _commands(
        self, results: list[Result], writer: BaselineWriter, errors: list[str]
    ) -> tuple[dict[str, str], set[str]]:
        """Return what to run next, and the failed tests that no command may accept.

        Those stopped before some of their checks, and nobody has seen how these would end.
        """
        incomplete = {(key.module, key.test) for key in {*writer.unchecked} - writer.orphaned}
        drops = [it for it in results if it.failed and "--tad-update" in it.accept_with]
        unseen = {it.test for it in drops if it.key and (it.key.module, it.key.test) in incomplete}
        doubts = any(it.outcome is Outcome.ERROR or it.loosened for it in results)
        may_widen = not ({*writer.unchecked} - {*writer.stale} or errors or doubts)
        return next_steps(
            self._config,
            results,
            may_widen=may_widen,
            unseen=unseen,
            has_orphans=bool(writer.orphaned),
        ), unseen

    def pytest_unconfigure(self) -> None:
        """Print after pytest's own "passed", which would otherwise seem to cover the time too."""
        reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        if reporter and self._table.untimed:
            reporter.write_line(self._table.untimed, yellow=True)

    def _store(self, writer: BaselineWriter) -> bool:
        with self._noting_errors():
            if self._session.exitstatus not in _COMPLETE:
                raise TadError("The run was cut short, so no baseline was changed.")
            writer.record()
            # Deleting comes last, so that a kill cannot leave a moved check with no baseline.
            with self._noting_errors():
                writer.prune()
            self._notes += writer.notes()
            return True
        return False

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except TadError as error:
            self._errors.append(str(error))

    def _unnoticed(self) -> Iterator[str]:
        """Yield the reasons to fail a session in which pytest itself saw no failure."""
        for place, findings in self._findings.items():
            # xfail may excuse a check that cannot be made, but not a drop or a missing baseline.
            excused = place in self._controller.expected_to_fail
            for result, _ in findings.results:
                if not findings.sound:
                    result = self._options.policy.withhold(result)
                excusable = result.outcome in (Outcome.CONSTANT, Outcome.NOT_COMPARABLE)
                if result.failed and not (excused and excusable):
                    yield f"{result.test} did not fail, but its check is {result.outcome}."
        if (lost := self._session.testscollected - self._controller.finished) > 0:
            yield f"{count(lost, 'test')} gave no result."

    def _other_failures(self) -> Iterator[str]:
        """A report must not look green when a test failed before it reached its check."""
        explained = {
            place
            for place, findings in self._findings.items()
            if any(result.failed for result, _ in findings.results)
        }
        if others := len({test for test, _ in self._controller.failed - explained}):
            yield f"{count(others, 'test')} failed outside a check."

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        options = self._options
        verbosity = self._config.get_verbosity()
        detail = Detail.NORMAL if options.policy.baseline and verbosity == 0 else Detail.MOVED
        detail = Detail.ALL if options.table or verbosity > 0 else detail
        width = self._config.get_terminal_writer().fullwidth
        lines = terminal.render(self._table, detail, width, self._notes)
        if lines:
            terminalreporter.write_sep("=", "tadeval scores")
        for text, markup in lines:
            terminalreporter.write_line(text, **markup)


def _worst(by_worker: list[Findings]) -> Iterable[tuple[Result, str]]:
    """One result and plot for each check of a test: the worst, if several workers ran it."""
    worst: dict[object, tuple[Result, str]] = {}
    for findings in by_worker:
        for place, (result, plot) in enumerate(findings.results):
            key = result.key or place
            if key not in worst or _severity(result) > _severity(worst[key][0]):
                worst[key] = result, plot
    # The runs of a test that raised lack a check only because of the error, which has its result.
    raised = any(result.outcome is Outcome.ERROR for result, _ in worst.values())
    return [it for it in worst.values() if not (raised and it[0].outcome is Outcome.NOT_CHECKED)]


def _severity(result: Result) -> tuple[bool, int, float]:
    drop = max((row.share for row in result.scores), default=0.0)
    return result.failed, -result.outcome.urgency, drop
