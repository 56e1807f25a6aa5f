"""What a branch did to the baselines, as the reports show it."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from itertools import groupby

from msgspec import Struct

from pytest_tadeval.wording import change_text, check_title, count, value_text

HEADINGS = ("what", "check", "dataset", "metric", "before", "after", "change", "note")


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

    def cells(self) -> tuple[str, ...]:
        """The texts under HEADINGS."""
        before, after = (value_text(self.metric, it, self.unit) for it in (self.before, self.after))
        change = change_text(self.metric, self.before, self.after, self.unit)
        dataset = "" if self.dataset == self.check else self.dataset
        return self.kind, self.title, dataset, self.metric, before, after, change, self.note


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
        """Group the concerns and the data updates by their kind and their check."""
        shown = (it for it in self.changes if it.kind.concerns or it.kind is ChangeKind.DATA)
        groups = groupby(shown, key=lambda it: (it.kind, it.test, it.check))
        return (list(group) for _, group in groups)


def leading(changes: list[Change]) -> list[Change]:
    """Choose what a short report shows of one check: its first value, and a note before it."""
    return changes[: 1 if changes[0].metric else 2]
