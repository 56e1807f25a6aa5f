"""What became of each baseline between two versions, for `diff`, `history` and --tad-base."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean

from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, MetricKey, Record
from pytest_tadeval.baselines.renames import renames
from pytest_tadeval.reports.changes import Change, ChangeKind
from pytest_tadeval.reports.table import entry_title, node_of, severity
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.verdict.two_records import compare_records
from pytest_tadeval.wording import some


@dataclass(frozen=True)
class Difference:
    """One check's baseline before and after. Either may be missing."""

    key: Key
    before: Record | None
    after: Record | None
    renamed_from: Key | None = None

    @cached_property
    def result(self) -> Result:
        """The later baseline, judged as a check judges a run."""
        if self.after is None:
            return Result(self.key.check, Outcome.NOT_CHECKED, (), node_of(self.key))
        result = compare_records(self.before, self.after)
        return replace(result, name=self.key.check, test=node_of(self.key))

    @property
    def worst(self) -> tuple[int, float]:
        return min(map(severity, self.result.scores), default=(0, 0.0))

    def changes(self) -> Iterator[Change]:
        before, after = self.before, self.after
        if before is None:
            yield self._change(ChangeKind.NEW)
        elif after is None:
            yield from self._removed(before, list(before.leading_rows))
        else:
            yield from self._moved()
            yield from self._unguarded(before, after)
            yield from (self._change(ChangeKind.LOOSENED, note=line) for line in self._looser)
            if self.renamed_from:
                # One that did better, or under other conditions, may as well be another check.
                doubtful = self.result.outcome in (Outcome.IMPROVED, Outcome.NOT_COMPARABLE)
                kind = ChangeKind.REPLACED if doubtful else ChangeKind.RENAMED
                yield self._change(kind, note=self._old_name)

    @property
    def remarks(self) -> list[str]:
        """The changes that no score shows."""
        return [*filter(None, [self._old_name]), *self._looser]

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

    def _moved(self) -> Iterator[Change]:
        # A suite's own rows come first, and then the largest changes.
        scores = sorted(self.result.scores, key=lambda it: (bool(it.dataset), severity(it)))
        drops = [score for score in scores if score.outcome is Outcome.REGRESSED]
        reset = [score for score in scores if score.outcome is Outcome.NOT_COMPARABLE]
        kind = ChangeKind.REPLACED if reset else ChangeKind.DROP
        # Such as that the protocol changed, or that some seeds were wrecked, which no mean shows.
        if self.result.notes and (drops or reset):
            yield self._change(kind, note=" ".join(self.result.notes))
        yield from map(partial(self._of_score, ChangeKind.DROP), drops)
        yield from map(partial(self._of_score, ChangeKind.REPLACED), reset)
        gains = (score for score in scores if score.outcome is Outcome.IMPROVED)
        yield from map(partial(self._of_score, ChangeKind.GAIN), gains)

    def _unguarded(self, before: Record, after: Record) -> Iterator[Change]:
        if datasets := [name for name in before.datasets if name not in after.datasets]:
            yield self._change(ChangeKind.REMOVED, note=f"It leaves out {some(datasets)}.")
        kept = {metric for _, metric in after.rows}
        yield from self._removed(before, [it for it in before.leading_rows if it[1] not in kept])
        if costs := sorted(_cost_limits(before).keys() - _cost_limits(after).keys()):
            yield self._change(ChangeKind.REMOVED, note=f"It leaves out {some(costs)}.")

    def _removed(self, before: Record, rows: list[MetricKey]) -> Iterator[Change]:
        for row in rows:
            yield self._change(ChangeKind.REMOVED, *row, before=stored_mean(before, row))

    def _of_score(self, kind: ChangeKind, score: Row) -> Change:
        values = score.baseline, score.now, score.note
        return replace(self._change(kind, score.dataset, score.metric, *values), unit=score.unit)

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
    """One for each check of either version, with a renamed test counted once."""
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
