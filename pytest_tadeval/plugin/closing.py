"""The end of a session: store baselines, write reports, and settle the exit status."""

import msgspec
import pytest
from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.baselines.result import Outcome, Result
from pytest_tadeval.baselines.wording import count, printable
from pytest_tadeval.errors import TadError
from pytest_tadeval.plugin.controller import Controller
from pytest_tadeval.plugin.inventory import INVENTORY
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.plugin.parcel import Parcel
from pytest_tadeval.reports import terminal
from pytest_tadeval.reports.table import Detail, Table
from pytest_tadeval.reports.writing import write_report

_COMPLETE = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)
_STALE_SHOWN = 10


class Closing:
    def __init__(self, controller: Controller, session: pytest.Session) -> None:
        self._controller = controller
        self._session = session
        self._config = session.config
        self._options = session.config.stash[OPTIONS]
        self._notes: list[str] = []
        self._errors: list[str] = []
        self._results: list[Result] = []
        self._plots: list[str] = []
        for nodeid, text in controller.parcels.items():
            self._unpack(nodeid, msgspec.json.decode(text, type=Parcel))

    def _unpack(self, nodeid: str, parcel: Parcel) -> None:
        self._plots += parcel.plots
        for result in parcel.results:
            if result.proposal and not parcel.sound and (result.accepted or self._is_due(result)):
                self._notes.append(f"Not recorded, as the test did not pass: {result.test}")
                result = replace(result, accepted=False, proposal=None)
            # Neither `except AssertionError` nor xfail turns a drop into a green run.
            told = nodeid in self._controller.failed and result.outcome is not Outcome.REGRESSED
            if result.failed and not told and self._session.exitstatus == pytest.ExitCode.OK:
                self._errors.append(
                    f"{result.test} did not fail, but its check is {result.outcome}."
                )
            self._results.append(result)

    def _is_due(self, result: Result) -> bool:
        return self._options.baseline and result.outcome is Outcome.NEW

    def close(self) -> None:
        session = self._session
        lost = session.testscollected - self._controller.finished
        if lost > 0 and session.exitstatus == pytest.ExitCode.OK:
            self._errors.append(f"{count(lost, 'test')} gave no result.")
        if self._options.baseline and not any(each.outcome.guarded for each in self._results):
            self._errors.append("--tad-baseline: no check ran, so nothing was guarded.")
        if skipped := len(self._controller.missing_data):
            self._notes.append(f"{count(skipped, 'test')} skipped for missing data.")
        self._store_baselines()
        self._table = Table(self._results, self._plots, errors=self._errors)
        for path in self._options.reports:
            try:
                write_report(self._table, path)
                self._notes.append(f"Wrote {path}")
            except TadError as error:
                self._errors.append(str(error))
        if self._errors and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self._config.hook.pytest_tad_results(config=self._config, results=self._table.results)

    def _store_baselines(self) -> None:
        records: dict[Key, Record] = {
            result.key: result.proposal.record
            for result in self._results
            if result.key and result.proposal and (result.accepted or self._is_due(result))
        }
        stale = [Key(*key) for key in sorted(self._controller.stale)]
        # A check without a baseline may be a renamed test, whose old entry is all that guards it.
        renamed = any(each.failed and each.outcome is Outcome.NEW for each in self._results)
        pruned = stale if self._options.prune and not renamed else []
        if records or pruned:
            try:
                if self._session.exitstatus not in _COMPLETE:
                    raise TadError("The run was cut short, so no baseline was changed.")
                self._config.stash[INVENTORY].store.apply({**dict.fromkeys(pruned), **records})
            except TadError as error:
                self._errors.append(str(error))
                self._results = [replace(result, accepted=False) for result in self._results]
                return
        if records:
            files = count(len({key.file for key in records}), "file")
            self._notes.append(
                f"Recorded {count(len(records), 'baseline')} in {files}: review and commit."
            )
        elif self._options.update:
            self._notes.append("No baseline changed.")
        self._list_stale(stale, bool(pruned))

    def _list_stale(self, stale: list[Key], pruned: bool) -> None:
        amount = count(len(stale), "stale baseline")
        if pruned:
            self._notes.append(f"Deleted {amount}:")
        elif stale and self._options.prune:
            self._notes.append(f"Kept {amount} until every check has its own; add --tad-update:")
        elif stale:
            self._notes.append(f"{amount}, which --tad-prune deletes:")
        elif self._options.prune:
            self._notes.append("No baseline is provably stale.")
        shown = stale if pruned or self._config.get_verbosity() > 0 else stale[:_STALE_SHOWN]
        self._notes += [f"  {key.module}::{key.test} ({key.check})" for key in shown]
        if len(shown) < len(stale):
            self._notes.append(f"  and {len(stale) - len(shown):,} more; -v lists all")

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
