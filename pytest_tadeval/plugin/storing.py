"""The one place where a session changes baseline files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pytest

from pytest_tadeval.plugin.inventory import INVENTORY
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.plugin.pruning import Survey
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import count, first_lines

if TYPE_CHECKING:
    from pytest_tadeval.baselines.record import Key
    from pytest_tadeval.reports.changes import BaseChanges

_STALE_SHOWN = 10


class BaselineWriter:
    """What a session does to the baselines. `record` and `prune` do it, and `notes` report it."""

    def __init__(
        self, config: pytest.Config, results: Sequence[Result], survey: Survey, *, failed: bool
    ) -> None:
        self._config = config
        self._policy = config.stash[OPTIONS].policy
        self._store = config.stash[INVENTORY].store
        self._survey = survey
        checked = {self._store.located(it.key) for it in results if it.key} | survey.used
        self.unchecked = sorted(survey.stored - checked)
        """The stored baselines that guarded nothing in this session."""
        self.stale = sorted(survey.stale - checked)
        self.orphaned = (survey.stale | survey.absent) - checked
        """Those of the unchecked baselines that a check may have had before it was renamed."""
        self.results = self._with_renames(results)
        """The results, in which each new check has been compared with those baselines."""
        self._records = self._policy.records(self.results)
        self._obstacle = next(self._obstacles(self.results, failed), "")
        self._pruned: list[Key] = []

    def _with_renames(self, results: Sequence[Result]) -> list[Result]:
        new = [it for it in results if it.outcome is Outcome.NEW]
        if not (new and self.unchecked):
            return list(results)
        from pytest_tadeval.plugin.renames import with_former_baselines

        # A test that records a baseline has run to its end, so it has dropped its other checks.
        recorded = map(self._store.located, self._policy.records(new))
        finished = {(key.file, key.test) for key in recorded}
        self.orphaned |= {key for key in self.unchecked if (key.file, key.test) in finished}
        lost = {key: self._store.checks(key)[key.check] for key in sorted(self.orphaned)}
        return with_former_baselines(results, lost, self._policy)

    def _obstacles(self, results: Sequence[Result], failed: bool) -> Iterator[str]:
        """The reasons not to prune. A stale baseline may be all that guards a renamed test."""
        if any(result.failed and result.outcome is Outcome.NEW for result in results):
            yield "until every check has its own; add --tad-refresh"
        if failed or any(result.failed for result in results):
            yield "as a test failed"
        names = {key.check for key in self.stale}
        undefined = [result for result in results if result.outcome is Outcome.UNDEFINED]
        need_none = {result.test for result in undefined if result.name not in names}
        for test in sorted(self._survey.unguarded - self._survey.passed - need_none):
            yield f"as {test} has none and did not pass"

    def record(self) -> None:
        policy = self._policy
        writes = policy.update or policy.refresh or policy.prune
        folders = map(self._store.path, self._survey.folders)
        self._store.apply(self._records, tidy=folders if writes else ())

    def prune(self) -> None:
        if self._policy.prune and not self._obstacle:
            self._store.apply(dict.fromkeys(self.stale))
            self._pruned = self.stale
            self.unchecked = sorted({*self.unchecked} - {*self._pruned})

    def since(self, base: BaseChanges, results: Sequence[Result]) -> BaseChanges:
        """How the baselines on disk differ from those of the branch's base, for --tad-base."""
        from pytest_tadeval.reports.review.base import since

        skipped = self._survey.skipped.intersection(self.unchecked)
        return since(base, self._store, results, self.stale, skipped)

    def notes(self) -> Iterator[str]:
        if self._records:
            files = count(len({self._store.located(key).file for key in self._records}), "file")
            yield f"Recorded {count(len(self._records), 'baseline')} in {files}: review and commit."
        elif (self._policy.update or self._policy.refresh) and not self._pruned:
            yield "No baseline changed."
        stale, amount = self.stale, count(len(self.stale), "stale baseline")
        if self._pruned:
            yield f"Deleted {amount}:"
        elif stale and self._policy.prune:
            obstacle = self._obstacle
            yield f"Kept {amount} {obstacle}:" if obstacle else f"Failed while deleting {amount}:"
        elif stale:
            yield f"{amount}, which --tad-prune deletes:"
        elif self._policy.prune:
            yield "No baseline is provably stale."
        most = None if self._pruned or self._config.get_verbosity() > 0 else _STALE_SHOWN
        titles = [f"{key.module}::{key.test} ({key.check})" for key in stale]
        yield from (f"  {line}" for line in first_lines(titles, most, "; -v lists all"))
