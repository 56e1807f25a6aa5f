"""What a check found. The field names are the JSON report's: see docs/internals/formats.md."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome as Outcome
from pytest_tadeval.baselines.outcome import most_urgent
from pytest_tadeval.baselines.record import WHOLE_SUITE, Key, MetricKey, Number, Record, Tolerances
from pytest_tadeval.wording import change_text, value_text

CONSTANT = "constant scores"
AT_CHANCE = "at or below chance"
ROUNDING = "within rounding"


class Row(Struct, frozen=True, gc=False):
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
    span: Annotated[float, Meta(gt=0, le=1e100)] = 1.0
    """The metric's range, or the size of its baseline if it has no range."""
    settings: str = ""
    unit: str = ""
    """It is "s" if the values are seconds."""
    wrecked_seeds: int = 0
    """How many seeds fell far below the worst stored one."""
    at_chance: bool = False
    """Whether random scores would do as well."""
    rounding: bool = False
    """Whether only ties that rounding made or broke have moved the value."""
    constant: bool = False
    """Whether the detector gave every point the same score."""
    unscaled: bool = False
    """Whether it was measured on unscaled values. The name of the metric then says so too."""

    @property
    def row(self) -> MetricKey:
        return self.dataset, self.metric

    @property
    def change(self) -> float | None:
        if self.now is None or self.baseline is None:
            return None
        return round(self.now - self.baseline, 12)

    def text(self, value: float | None) -> str:
        """A value of this metric, in its unit."""
        return value_text(self.metric, value, self.unit)

    @property
    def now_text(self) -> str:
        return self.text(self.now) or "none"

    @property
    def change_text(self) -> str:
        return change_text(self.metric, self.baseline, self.now, self.unit)

    @property
    def loss(self) -> float:
        """The change in the bad direction, which is infinite if the metric has lost its value."""
        if self.change is None:
            return float("inf") if self.outcome is Outcome.REGRESSED else 0.0
        return -self.change if self.higher_is_better else self.change

    @property
    def share(self) -> float:
        """The loss as a share of the span, by which drops of different metrics are ranked."""
        return self.loss / self.span

    @property
    def needs_wide_tolerance(self) -> bool:
        """Whether the loss is within this row's tolerance, and beyond the default one."""
        return Tolerances().share * self.span < self.loss <= (self.tolerance or 0)


def with_units(rows: Iterable[Row], in_time: Mapping[str, bool]) -> tuple[Row, ...]:
    """Mark delays as seconds on the datasets that are measured in time."""
    timed = {name for name, is_timed in in_time.items() if is_timed}
    timed |= {WHOLE_SUITE} if len(timed) == len(in_time) else set()
    return tuple(
        replace(it, unit="s") if it.metric == "detection_delay" and it.dataset in timed else it
        for it in rows
    )


class Proposal(Struct, frozen=True):
    """A baseline that would accept a result, and the digest of the one that it replaces."""

    record: Record
    replaces: str


class Result(Struct, frozen=True):
    """One check, or one run or suite that had none."""

    name: str
    outcome: Outcome
    scores: tuple[Row, ...]
    """A suite's own scores come first."""
    test: str = ""
    detector: str = ""
    runs: int = 0
    seconds: Number = 0.0
    seeding: str = ""
    inputs: dict[str, str] = {}
    protocols: dict[str, str] = {}
    alert_rules: dict[str, str] = {}
    summary: str = ""
    """For a suite that moved, how its mean and its datasets did."""
    causes: tuple[str, ...] = ()
    """The lines that explain the outcome: the notes, and the events that got worse."""
    notes: tuple[str, ...] = ()
    """The sentences about the whole check, which are the causes without the lists of events."""
    loosened: tuple[str, ...] = ()
    """Each tolerance that is wider than the one that the baseline was recorded with."""
    missed: tuple[str, ...] = ()
    """The names of the incidents that the baseline found and the detector now misses."""
    totals: str = ""
    """For the user's own alerts, the incidents found, the false alerts and the median delay."""
    changes: tuple[str, ...] = ()
    """What has changed besides the detector, such as "pump-1 has 50 new rows"."""
    due: tuple[str, ...] = ()
    """Each reason why --tad-refresh would write this baseline, such as "gains"."""
    accept_with: tuple[str, ...] = ()
    """The flags with which pytest would store the result of a check that failed."""
    exact: bool = False
    """Whether every outcome but "unchanged" fails."""
    accepted: bool = False
    key: Key | None = None
    proposal: Proposal | None = None
    seeds: int = 0
    """How many seeds were judged. Repeats, and seeds for a new baseline, count only as runs."""

    @property
    def failed(self) -> bool:
        inexact = self.exact and self.outcome.urgency < Outcome.UNCHANGED.urgency
        return (self.outcome.fails or inexact) and not self.accepted

    def noted(self, *lines: str) -> Self:
        """The result with more lines about the whole check."""
        lines = tuple(dict.fromkeys(line for line in lines if line and line not in self.notes))
        return replace(self, causes=self.causes + lines, notes=self.notes + lines)

    def joined(self, outcome: Outcome, scores: tuple[Row, ...], notes: Iterable[str]) -> Self:
        """The result with the verdict on something else that the check guards, such as the cost."""
        # An exact check is about the scores, so a gain in something else must not fail it.
        exact = self.exact and not (
            self.outcome is Outcome.UNCHANGED and outcome is Outcome.IMPROVED
        )
        outcome = most_urgent([self.outcome, outcome]) if outcome.moved else self.outcome
        return replace(self, outcome=outcome, exact=exact, scores=self.scores + scores).noted(
            *notes
        )
