"""The end of a session: store baselines, write reports, and settle the exit status."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
import pytest
from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key
from pytest_tadeval.errors import TadError
from pytest_tadeval.plugin.controller import Controller
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.plugin.pruning import INVENTORY
from pytest_tadeval.plugin.worker import Findings
from pytest_tadeval.reports import terminal, write_report
from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import count, printable

_COMPLETE = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)
_STALE_SHOWN = 10


class SessionSummary:
    def __init__(self, controller: Controller, session: pytest.Session) -> None:
        self._controller = controller
        self._session = session
        self._config = session.config
        self._options = session.config.stash[OPTIONS]
        self._notes: list[str] = []
        stale = self._config.stash[INVENTORY].stale(session)
        self._stale = controller.stale | {(key.file, key.test, key.check) for key in stale}
        decode = msgspec.json.Decoder(Findings).decode
        findings = {nodeid: decode(text) for nodeid, text in controller.findings.items()}
        self._results = {nodeid: list(self._unpack(each)) for nodeid, each in findings.items()}
        self._plots = [plot for each in findings.values() for plot in each.plots]

    def _unpack(self, findings: Findings) -> Iterator[Result]:
        for result in findings.results:
            if not findings.sound and self._options.policy.stores(result):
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
            self._notes += _store_baselines(self._config, results, self._stale)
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

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        detail = Detail(min(max(self._config.get_verbosity() + self._options.table, 0), 2))
        width = self._config.get_terminal_writer().fullwidth
        lines = terminal.render(self._table, detail, width)
        lines += [(printable(note), {}) for note in self._notes]
        lines += [(printable(error), {"red": True, "bold": True}) for error in self._errors]
        if lines:
            terminalreporter.write_sep("=", "tadeval scores")
        for text, markup in lines:
            terminalreporter.write_line(text, **markup)


def _store_baselines(
    config: pytest.Config, results: Sequence[Result], unused: Iterable[tuple[str, str, str]]
) -> list[str]:
    """Record what is due, prune if asked to, and return lines that say what was done."""
    options = config.stash[OPTIONS]
    records = options.policy.records(results)
    stale = [Key(*key) for key in sorted(unused)]
    # A check without a baseline may be a renamed test, whose old entry is all that guards it.
    renamed = any(result.failed and result.outcome is Outcome.NEW for result in results)
    pruned = stale if options.prune and not renamed else []
    config.stash[INVENTORY].store.apply({**dict.fromkeys(pruned), **records})

    notes = []
    if records:
        files = count(len({key.file for key in records}), "file")
        notes.append(f"Recorded {count(len(records), 'baseline')} in {files}: review and commit.")
    elif options.update:
        notes.append("No baseline changed.")
    amount = count(len(stale), "stale baseline")
    if pruned:
        notes.append(f"Deleted {amount}:")
    elif stale and options.prune:
        notes.append(f"Kept {amount} until every check has its own; add --tad-update:")
    elif stale:
        notes.append(f"{amount}, which --tad-prune deletes:")
    elif options.prune:
        notes.append("No baseline is provably stale.")
    shown = stale if pruned or config.get_verbosity() > 0 else stale[:_STALE_SHOWN]
    notes += [f"  {key.module}::{key.test} ({key.check})" for key in shown]
    if len(shown) < len(stale):
        notes.append(f"  and {len(stale) - len(shown):,} more; -v lists all")
    return notes
