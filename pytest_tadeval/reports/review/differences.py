"""What became of each baseline between two versions, for `diff`, `history` and --tad-base."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, MetricKey, Record
from pytest_tadeval.baselines.renames import renames
from pytest_tadeval.reports.changes import Change, ChangeKind
from pytest_tadeval.reports.table import entry_title, node_of, severity
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.verdict.two_records import compare_records
from pytest_tadeval.wording import some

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
    def worst(self) -> tuple[int, float]:
        """A key that sorts the largest drop first."""
        return min(map(severity, self.result.scores), default=(0, 0.0))

    def changes(self) -> list[Change]:
        """Everything that happened to the baseline, as the reports list it."""
        before, after, result = self.before, self.after, self.result
        if before is None:
            return [self._change(ChangeKind.NEW)]
        if after is None:
            return self._removed(before, before.leading_rows)
        removed = list(self._unguarded(before, after))
        found = [*self._moved(explained=bool(removed)), *removed]
        found += (self._change(ChangeKind.LOOSENED, note=line) for line in self._looser)
        if result.changes and not result.outcome.fails:
            found.append(self._change(ChangeKind.DATA, note=self.data_note))
        if self.renamed_from:
            # A baseline that did better, or cannot be compared, may as well be another check's.
            doubtful = result.outcome in (Outcome.IMPROVED, Outcome.NOT_COMPARABLE)
            kind = ChangeKind.REPLACED if doubtful else ChangeKind.RENAMED
            found.append(self._change(kind, note=self._old_name))
        return found

    @property
    def notes(self) -> list[str]:
        """The changes that neither the result's rows nor its own notes show."""
        removed = self._unguarded(self.before, self.after) if self.before and self.after else ()
        return [*filter(None, [self._old_name, *(it.note for it in removed)]), *self._looser]

    @property
    def data_note(self) -> str:
        """What changed besides the detector, in one sentence."""
        return f"{'; '.join(self.result.changes)}." if self.result.changes else ""

    @property
    def _old_name(self) -> str:
        return f"It was {entry_title(self.renamed_from)}." if self.renamed_from else ""

    @cached_property
    def _looser(self) -> list[str]:
        lines, limits = list(self.result.loosened), _cost_limits(self.after)
        for metric, was in _cost_limits(self.before).items():
            if limits.get(metric, was) > was:
                lines.append(f"The limit of {metric} was {was:g} times and is {limits[metric]:g}.")
        return lines

    def _moved(self, *, explained: bool) -> Iterator[Change]:
        """The rows that moved. `explained` is whether a removed guard is reported as well."""
        result = self.result
        note = " ".join([*result.notes, self.data_note]).strip()
        # A suite's own rows come first, and then the largest changes.
        rows = sorted(result.scores, key=lambda it: (bool(it.dataset), severity(it)))
        for outcome, kind in _KINDS.items():
            moved = [row for row in rows if row.outcome is outcome]
            # The notes say what no mean shows, such as a few seeds that fell far. A failing
            # outcome is reported even if it has no row.
            has_heading = bool(note) if moved else not explained
            if result.outcome is outcome and outcome.fails and has_heading:
                yield self._change(kind, note=note)
            for row in moved:
                values = row.baseline, row.now, row.note
                yield replace(self._change(kind, row.dataset, row.metric, *values), unit=row.unit)

    def _unguarded(self, before: Record, after: Record) -> Iterator[Change]:
        if datasets := [name for name in before.datasets if name not in after.datasets]:
            yield self._change(ChangeKind.REMOVED, note=f"It leaves out {some(datasets)}.")
        kept = {metric for _, metric in after.rows}
        yield from self._removed(before, [it for it in before.leading_rows if it[1] not in kept])
        if costs := sorted(_cost_limits(before).keys() - _cost_limits(after).keys()):
            yield self._change(ChangeKind.REMOVED, note=f"It leaves out {some(costs)}.")

    def _removed(self, before: Record, rows: Iterable[MetricKey]) -> list[Change]:
        return [self._change(ChangeKind.REMOVED, *row, stored_mean(before, row)) for row in rows]

    def _change(
        self,
        kind: ChangeKind,
        dataset: str = "",
        metric: str = "",
        before: float | None = None,
        after: float | None = None,
        note: str = "",
    ) -> Change:
        record = self.after or self.before
        names = node_of(self.key), self.key.check, record.detector if record else ""
        return Change(kind, *names, dataset, metric, before, after, note)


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


def _cost_limits(record: Record | None) -> dict[str, float]:
    return record.cost.limits if record and record.cost else {}


def stored_mean(record: Record, row: MetricKey) -> float | None:
    dataset, metric = row
    values = (record.datasets[dataset].metrics if dataset else record.suite)[metric]
    known = [value for value in values if value is not None]
    return round(fmean(known), 12) if known else None
