"""The one place where a session changes baseline files."""

from collections.abc import Iterator, Sequence

import pytest

from pytest_tadeval.plugin.inventory import INVENTORY
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.plugin.pruning import Survey
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import count

_STALE_SHOWN = 10


class BaselineWriter:
    """What a session does to the baselines: `apply` does it, and `notes` say it."""

    def __init__(
        self, config: pytest.Config, results: Sequence[Result], survey: Survey, *, failed: bool
    ) -> None:
        self._config = config
        self._options = config.stash[OPTIONS]
        self._store = config.stash[INVENTORY].store
        self._folders = [config.rootpath / folder for folder in survey.folders]
        self._records = self._options.policy.records(results)
        checked = {self._store.located(result.key) for result in results if result.key}
        self.unchecked = sorted(survey.stored - checked)
        """The stored baselines that guarded nothing in this session."""
        self.stale = sorted(survey.stale - checked)
        self._obstacle = next(self._obstacles(results, survey, failed), "")
        self._pruned = self.stale if self._options.prune and not self._obstacle else []

    def _obstacles(self, results: Sequence[Result], survey: Survey, failed: bool) -> Iterator[str]:
        """Why a stale baseline may be all that guards a test that was renamed or moved."""
        if any(result.failed and result.outcome is Outcome.NEW for result in results):
            yield "until every check has its own; add --tad-update"
        if failed or any(result.failed for result in results):
            yield "as a test failed"
        names = {key.check for key in self.stale}
        undefined = [result for result in results if result.outcome is Outcome.UNDEFINED]
        need_none = {result.test for result in undefined if result.name not in names}
        for test in sorted(survey.unguarded - survey.passed - need_none):
            yield f"as {test} has none and did not pass"

    def apply(self) -> None:
        writes = self._options.update or self._options.prune
        changes = {**dict.fromkeys(self._pruned), **self._records}
        self._store.apply(changes, tidy=self._folders if writes else ())
        self.unchecked = sorted({*self.unchecked} - {*self._pruned})

    def notes(self) -> Iterator[str]:
        if self._records:
            files = count(len({self._store.located(key).file for key in self._records}), "file")
            yield f"Recorded {count(len(self._records), 'baseline')} in {files}: review and commit."
        elif self._options.update:
            yield "No baseline changed."
        stale, amount = self.stale, count(len(self.stale), "stale baseline")
        if self._pruned:
            yield f"Deleted {amount}:"
        elif stale and self._options.prune:
            yield f"Kept {amount} {self._obstacle}:"
        elif stale:
            yield f"{amount}, which --tad-prune deletes:"
        elif self._options.prune:
            yield "No baseline is provably stale."
        shown = stale if self._pruned or self._config.get_verbosity() > 0 else stale[:_STALE_SHOWN]
        yield from (f"  {key.module}::{key.test} ({key.check})" for key in shown)
        if len(shown) < len(stale):
            yield f"  and {len(stale) - len(shown):,} more; -v lists all"
