"""What became of each baseline between two versions, for `diff`, `history` and --tad-base."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.baselines.renames import renames, with_dataset_names
from pytest_tadeval.reports.changes import Change, ChangeKind
from pytest_tadeval.reports.table import entry_title, node_of, severity
from pytest_tadeval.verdict.noise.seeds import mean_of
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.verdict.two_records import compare_records
from pytest_tadeval.wording import LOST_INCIDENTS, some

_KINDS = {
    Outcome.REGRESSED: ChangeKind.DROP,
    Outcome.NOT_COMPARABLE: ChangeKind.REPLACED,
    Outcome.IMPROVED: ChangeKind.GAIN,
}


@dataclass(frozen=True)
class Difference:
    """One check's baseline before and after. Either may be missing."""

    key: Key
    before: Record | None
    after: Record | None
    renamed_from: Key | None = None

    @cached_property
    def result(self) -> Result:
        """The verdict on the later baseline, by the rule that a check applies to a run."""
        if self.after is None:
            return Result(self.key.check, Outcome.NOT_CHECKED, (), node_of(self.key))
        result = compare_records(self.before, self.after)
        return replace(result, name=self.key.check, test=node_of(self.key))

    @property
    def explained(self) -> Result:
        """The result, with a note on each change that its rows do not show."""
        return self.result.noted(*(it.note for it in (*self._renamed(), *self._unguarded())))

    def changes(self) -> Iterator[Change]:
        """Everything that happened to the baseline, as the reports list it."""
        result, removed = self.result, list(self._unguarded())
        if self.before is None:
            yield self._change(ChangeKind.NEW)
        data_note = f"{'; '.join(result.changes)}." if result.changes else ""
        note = " ".join([*result.notes, data_note]).strip()
        # Lost incidents come first, then a suite's own rows, and then the largest changes.
        rows = sorted(
            result.scores,
            key=lambda it: (it.metric != LOST_INCIDENTS, bool(it.dataset), severity(it)),
        )
        for outcome, kind in _KINDS.items():
            moved = [row for row in rows if row.outcome is outcome]
            # The notes say what no mean shows, such as a few seeds that fell far. A failing
            # outcome is reported even if it has no row, unless a removed guard explains it.
            has_heading = bool(note) if moved else not removed
            if result.outcome is outcome and outcome.fails and has_heading:
                yield self._change(kind, note=note)
            for it in moved:
                yield self._change(kind, *it.row, it.baseline, it.now, it.note, it.unit)
        yield from removed
        yield from (self._change(ChangeKind.LOOSENED, note=line) for line in result.loosened)
        if data_note and not result.outcome.fails:
            yield self._change(ChangeKind.DATA, note=data_note)
        yield from self._renamed()

    def _renamed(self) -> Iterator[Change]:
        if self.renamed_from:
            # A baseline that did better, or cannot be compared, may as well be another check's.
            doubtful = self.result.outcome in (Outcome.IMPROVED, Outcome.NOT_COMPARABLE)
            kind = ChangeKind.REPLACED if doubtful else ChangeKind.RENAMED
            yield self._change(kind, note=f"It was {entry_title(self.renamed_from)}.")

    def _unguarded(self) -> Iterator[Change]:
        """The datasets, costs and metrics that only the earlier baseline guards."""
        before, after = self.before, self.after
        if before is None:
            return
        before = with_dataset_names(before, after.fingerprints) if after else before
        if after and (gone := [it for it in _parts(before) if it not in _parts(after)]):
            yield self._change(ChangeKind.REMOVED, note=f"It leaves out {some(gone)}.")
        kept = {metric for _, metric in after.rows} if after else set()
        for row in (row for row in before.leading_rows if row[1] not in kept):
            yield self._change(ChangeKind.REMOVED, *row, mean_of(before.rows[row]))

    def _change(self, kind: ChangeKind, *fields: Any, **named: Any) -> Change:
        """A change to this check. The other arguments are those of `Change`, from `dataset` on."""
        record = self.after or self.before
        names = node_of(self.key), self.key.check, record.detector if record else ""
        return Change(kind, *names, *fields, **named)


def differences(before: Mapping[Key, Record], after: Mapping[Key, Record]) -> list[Difference]:
    """A difference for each check of either version. A renamed test counts once."""
    gone = {key: record for key, record in before.items() if key not in after}
    old_keys = renames(gone, {key: record for key, record in after.items() if key not in before})
    found = [
        Difference(key, before.get(old_keys.get(key, key)), record, old_keys.get(key))
        for key, record in sorted(after.items())
    ]
    return found + [
        Difference(key, gone[key], None) for key in sorted(gone.keys() - old_keys.values())
    ]


def _parts(record: Record) -> list[str]:
    """The names of the datasets and the costs that a baseline guards."""
    return [*record.datasets, *(record.cost.limits if record.cost else ())]
