"""The outcomes of a check. Baselines and reports store them by these names."""

from collections.abc import Iterable
from enum import StrEnum


class Outcome(StrEnum):
    """From the most urgent to the least."""

    ERROR = "error"
    REGRESSED = "regressed"
    CONSTANT = "constant"
    NOT_COMPARABLE = "not comparable"
    NEW = "new"
    IMPROVED = "improved"
    WITHIN_NOISE = "within noise"
    MOVED_SCORES = "moved scores"
    UNCHANGED = "unchanged"
    UNDEFINED = "undefined"
    NOT_CHECKED = "not checked"

    @property
    def urgency(self) -> int:
        return _ORDER[self]

    @property
    def fails(self) -> bool:
        return self.urgency <= Outcome.NEW.urgency

    @property
    def moved(self) -> bool:
        return self.urgency <= Outcome.IMPROVED.urgency

    @property
    def guarded(self) -> bool:
        return self.urgency <= Outcome.UNCHANGED.urgency


_ORDER = {outcome: place for place, outcome in enumerate(Outcome)}


def most_urgent(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=_ORDER.__getitem__, default=Outcome.UNDEFINED)
