"""What a branch did to the baselines, as the reports show it."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from itertools import groupby

from msgspec import Struct

from pytest_tadeval.reports.causes import Finding
from pytest_tadeval.wording import change_text, check_title, count, value_text


class ChangeKind(StrEnum):
    """From the most urgent to the least."""

    DROP = "accepted drop"
    REMOVED = "removed guard"
    LOOSENED = "loosened guard"
    REPLACED = "replaced baseline"
    UNUSED = "unused baseline"
    UNREADABLE = "unreadable file"
    DATA = "data update"
    GAIN = "accepted gain"
    RENAMED = "renamed check"
    NEW = "new check"

    @property
    def concerns(self) -> bool:
        """Whether a reviewer must see it, as it may let a worse detector pass."""
        return self not in (ChangeKind.DATA, ChangeKind.GAIN, ChangeKind.RENAMED, ChangeKind.NEW)


class Change(Struct, frozen=True):
    """One change to a check, or to one of its metrics. The field names are the JSON report's."""

    kind: ChangeKind
    test: str
    check: str = ""
    detector: str = ""
    dataset: str = ""
    metric: str = ""
    before: float | None = None
    after: float | None = None
    note: str = ""
    unit: str = ""

    @property
    def title(self) -> str:
        return check_title(self.test, self.check)

    @property
    def change(self) -> float | None:
        if self.before is None or self.after is None:
            return None
        return round(self.after - self.before, 12)

    @property
    def text(self) -> str:
        """The change in a line, such as "auroc on odds/pima: 0.912 -> 0.500 (-0.412)"."""
        if not self.metric:
            return self.note
        where = "" if self.dataset in ("", self.check) else f" on {self.dataset}"
        ends = (
            value_text(self.metric, it, self.unit) or "none" for it in (self.before, self.after)
        )
        change = change_text(self.metric, self.before, self.after, self.unit)
        words = f"{self.metric}{where}:", " -> ".join(ends), change and f"({change})", self.note
        return " ".join(filter(None, words))


class BaseChanges(Struct, frozen=True):
    """How the baselines differ from those of the commit at which a branch left a revision."""

    revision: str
    commit: str
    changes: tuple[Change, ...] = ()
    """Sorted by kind. Within a kind, the check with the largest drop comes first."""

    @property
    def concerns(self) -> list[Change]:
        return [change for change in self.changes if change.kind.concerns]

    @property
    def headline(self) -> str:
        concerns = self.tally() or "no accepted drop, and no guard removed or loosened"
        others = self.tally(concerns=False)
        against = f"Against {self.revision} ({self.commit[:7]})"
        return f"{against}: {concerns}." + (f" Also {others}." if others else "")

    def tally(self, concerns: bool = True) -> str:
        """Count the checks of each kind, as in "2 accepted drops, 1 removed guard"."""
        checks = dict.fromkeys((it.kind, it.test, it.check) for it in self.changes)
        kinds = Counter(kind for kind, _, _ in checks if kind.concerns == concerns)
        return ", ".join(count(amount, kind) for kind, amount in kinds.items())

    def by_check(self) -> Iterator[list[Change]]:
        """Group the changes by their kind and their check."""
        groups = groupby(self.changes, key=lambda it: (it.kind, it.test, it.check))
        return (list(group) for _, group in groups)

    def findings(self, *, in_full: bool = False) -> Iterator[Finding]:
        """List the concerns and the data updates. A short report has each check's first value."""
        for first, *others in self.by_check():
            lines = [change.text for change in (first, *others)]
            # A change without a metric is a note, which comes before the values.
            shown = lines if in_full else lines[: 1 if first.metric else 2]
            if hidden := len(lines) - len(shown):
                shown[-1] = f"{shown[-1].rstrip('.')}, and {hidden:,} more"
            if first.kind.concerns or first.kind is ChangeKind.DATA:
                tone = "warn" if first.kind.concerns else "plain"
                yield Finding(f"{first.kind}: {first.title}", shown, tone)
