"""What a check found. The field names are the JSON report's: see docs/reports.md."""

from enum import StrEnum

from msgspec import Struct

from pytest_tadeval.baselines.record import Key, Number, Record
from pytest_tadeval.wording import number

CONSTANT = "constant scores"
AT_CHANCE = "at or below chance"

_SEED_EFFECTS = {
    "deterministic": "its seed has no effect",
    "unrepeatable": "its scores differ for the same seed",
}


class Outcome(StrEnum):
    """From the most urgent to the least."""

    REGRESSED = "regressed"
    CONSTANT = "constant"
    NOT_COMPARABLE = "not comparable"
    NEW = "new"
    IMPROVED = "improved"
    WITHIN_NOISE = "within noise"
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


class Score(Struct, frozen=True):
    """One metric on one dataset, or on a whole suite if `dataset` is empty."""

    dataset: str
    metric: str
    outcome: Outcome
    now: Number | None = None
    baseline: Number | None = None
    spread: Number | None = None
    tolerance: Number | None = None
    detectable: Number | None = None
    chance: Number | None = None
    higher_is_better: bool = True
    note: str = ""

    @property
    def change(self) -> float | None:
        if self.now is None or self.baseline is None:
            return None
        return round(self.now - self.baseline, 12)

    @property
    def baseline_text(self) -> str:
        """The baseline, with its standard deviation over seeds if it has one."""
        has_spread = self.spread and self.baseline is not None
        return number(self.baseline) + (f" ±{number(self.spread)}" if has_spread else "")

    @property
    def now_text(self) -> str:
        return number(self.now) or "none"

    @property
    def loss(self) -> float:
        """The change in the bad direction, which is infinite if the metric has lost its value."""
        if self.change is None:
            return float("inf") if self.outcome is Outcome.REGRESSED else 0.0
        return -self.change if self.higher_is_better else self.change


class Proposal(Struct, frozen=True):
    """A baseline that would accept a result, and the digest of the one that it replaces."""

    record: Record
    replaces: str


class Result(Struct, frozen=True):
    """One check, or one run or suite that had none."""

    name: str
    outcome: Outcome
    scores: tuple[Score, ...]
    """A suite's own scores come first."""
    test: str = ""
    detector: str = ""
    runs: int = 0
    seconds: Number = 0.0
    seeding: str = ""
    inputs: dict[str, str] = {}
    causes: tuple[str, ...] = ()
    accepted: bool = False
    key: Key | None = None
    proposal: Proposal | None = None

    @property
    def seed_effect(self) -> str:
        """What the seed does to the detector, where that is not what one would assume."""
        return _SEED_EFFECTS.get(self.seeding, "")

    @property
    def failed(self) -> bool:
        return self.outcome.fails and not self.accepted
