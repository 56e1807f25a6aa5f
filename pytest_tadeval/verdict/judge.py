"""The verdict on a whole check: its rows weighed by one rule, on as few seeds as will do.

A check and `diff` both come here, so they cannot disagree about the same values.
"""

from msgspec import Struct
from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome, most_urgent
from pytest_tadeval.baselines.record import WHOLE_SUITE, MetricKey, Record, by_row
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.noise.seeds import (
    TOUCHED_SEEDS,
    Criteria,
    Evidence,
    Values,
    defined,
    mean_of,
    same,
    weigh,
)
from pytest_tadeval.verdict.noise.statistics import deviation
from pytest_tadeval.verdict.result import ROUNDING, Row
from pytest_tadeval.verdict.tolerances import CheckSettings, resolution, span_of

LOOKS = (4, 8, 12, 20, 32, 48)
"""A check looks at its evidence after these numbers of seeds, and again after the last."""
FEWEST_STORED = 20
"""A random detector's baseline has at least this many seeds, unless `seeds=` allows fewer."""
COLLAPSE_SHARE = 0.1
"""A collapsed seed lies at least this share of the range below the worst stored one."""
AIM = 2
"""A baseline stores enough seeds to detect a drop of this many tolerances, if `seeds=` allows."""


class Verdict(Struct, frozen=True):
    rows: tuple[Row, ...]
    seeds: int
    settled: bool
    """Whether more seeds are unlikely to turn this into a regression."""
    reproduces: bool
    """Whether the scores are the stored ones, apart from rounding."""

    @property
    def outcome(self) -> Outcome:
        moved = [] if self.reproduces else [Outcome.MOVED_SCORES]
        return most_urgent([*moved, *(row.outcome for row in self.rows)])


def judge(
    stored: Record,
    measured: Measurement,
    settings: CheckSettings,
    fewest: int,
    *,
    one_of_many: bool = False,
) -> tuple[Verdict, Measurement]:
    """Run more seeds until the verdict is settled, and return it with the longer measurement.

    No check passes on fewer than `fewest` seeds, if it may run that many.
    """
    was_deterministic = stored.seeding == "deterministic"
    # It may have become random, and then needs as many seeds as a random detector.
    most = min(FEWEST_STORED if was_deterministic else stored.seeds, settings.seeds)
    looks = sorted({seeds for seeds in (*LOOKS, fewest) if seeds < most} | {most})
    for seeds in [most] if settings.all_seeds and not was_deterministic else looks:
        measured = measured.with_seeds(seeds)
        now = measured.values(seeds)
        verdict = weigh_values(stored, now, settings, most, one_of_many=one_of_many)
        if was_deterministic and now.varies:
            fewest = most if settings.all_seeds else TOUCHED_SEEDS
        if verdict.outcome is Outcome.REGRESSED or (verdict.settled and seeds >= fewest):
            break
    return verdict, measured


def weigh_values(
    stored: Record,
    now: SeedValues,
    settings: CheckSettings,
    most: int | None = None,
    *,
    one_of_many: bool = False,
) -> Verdict:
    """Judge the rows that both hold. `most` is given if `now` has only the first of its seeds."""
    weighing = _Weighing(stored, now, settings, most or now.seeds, one_of_many)
    verdict = weighing.verdict(lenient=False)
    return weighing.verdict(lenient=True) if verdict.outcome is Outcome.REGRESSED else verdict


def rows_of_a_baseline(
    record: Record, outcome: Outcome, settings: CheckSettings
) -> tuple[Row, ...]:
    """Return a baseline's own values as rows, with the drops that it is able to detect."""
    return tuple(
        replace(row, baseline=None, outcome=outcome if row.outcome.guarded else row.outcome)
        for row in weigh_values(replace(record, accepted={}), SeedValues.of(record), settings).rows
    )


def detects_its_aim(record: Record, settings: CheckSettings, seeds: int) -> bool:
    """Tell whether so many seeds with this spread would detect a drop of AIM tolerances.

    Among many datasets one is always noisy, so a suite goes by its means.
    """
    weighing = _Weighing(record, SeedValues.of(record), settings, seeds, one_of_many=False)
    for row, values in record.leading_rows.items():
        criteria, known = weighing.criteria(row, seeds), defined(values)
        if len(known) and criteria.detectable(deviation(known), seeds) > AIM * criteria.tolerance:
            return False
    return True


class _Weighing:
    """The rows of one check, and what they share: the seeds, and the significance level."""

    def __init__(
        self, stored: Record, now: SeedValues, settings: CheckSettings, most: int, one_of_many: bool
    ) -> None:
        self._stored, self._now, self._settings = stored, now, settings
        self._most, self._one_of_many = most, one_of_many
        self._values = sameness.without_rounding(stored, now)
        self._floors, self._spent = now.floors | by_row(stored.floors), by_row(stored.spent)
        self._on_suite = sum(dataset == WHOLE_SUITE for dataset, _ in self._values)
        self._was_deterministic = stored.seeding == "deterministic"
        self._reproduces = sameness.reproduces(stored, now)
        self._knows_scores = all(part.checksums for part in stored.datasets.values())
        self._became_random = self._was_deterministic and now.varies
        self._has_shifted = sameness.has_shifted(stored, now)
        self._has_one_value = now.deterministic or sameness.lost_its_seed(stored, now)

    def verdict(self, *, lenient: bool) -> Verdict:
        weighed = [self._weigh(row, lenient) for row in self._values]
        rows, settled = tuple(row for row, _ in weighed), all(done for _, done in weighed)
        return Verdict(rows, self._now.seeds, settled, self._reproduces)

    def criteria(self, row: MetricKey, most: int, *, lenient: bool = False) -> Criteria:
        scale, span, floor = self._stored.scale(row[1]), self._span(row), self._floors.get(row, 0.0)
        in_suite = bool(self._on_suite and row[0] != WHOLE_SUITE)
        knows_its_spread = (
            len(self._stored.accepted_rows[row]) >= FEWEST_STORED or self._was_deterministic
        )
        return Criteria(
            tolerance=self._settings.tolerated(row, span, floor) * (1 - self._spent.get(row, 0)),
            step=resolution(scale.span),
            most_seeds=most,
            collapse=max(COLLAPSE_SHARE * span, floor / COLLAPSE_SHARE),
            share=self._share(row),
            higher_is_better=scale.higher_is_better,
            one_of_many=self._one_of_many or in_suite,
            counts_deep_collapses=in_suite and knows_its_spread and not self._one_of_many,
            can_jump=self._has_shifted and row[1] in self._now.of_alerts,
            lenient=lenient,
        )

    def _weigh(self, key: MetricKey, lenient: bool) -> tuple[Row, bool]:
        accepted, latest, values, most = self._aligned(key)
        scale, criteria = self._stored.scale(key[1]), self.criteria(key, most, lenient=lenient)
        evidence = _weigh_against_both(accepted, latest, values, criteria)
        outcome, baseline = evidence.outcome, evidence.baseline
        if outcome is Outcome.UNCHANGED and len(self._now.rows[key]) < len(latest):
            # A few seeds differ from the mean of many, so they are shown beside the same few.
            baseline = mean_of(latest[: self._now.seeds])
        rounding = self._now.rows[key] != self._values[key] and outcome is not Outcome.REGRESSED
        row = Row(
            *key,
            most_urgent([outcome, Outcome.WITHIN_NOISE]) if rounding else outcome,
            now=None if evidence.now is None else mean_of(self._now.rows[key]),
            baseline=baseline,
            spread=evidence.spread,
            tolerance=criteria.tolerance,
            detectable=evidence.detectable,
            higher_is_better=scale.higher_is_better,
            note=ROUNDING if rounding else "",
            rounding=rounding,
            span=self._span(key),
            settings=scale.settings,
            wrecked_seeds=evidence.collapsed,
        )
        return row, evidence.settled

    def _aligned(self, row: MetricKey) -> tuple[Values, Values, Values, int]:
        """Return a row's accepted, latest and new values, and how many new ones there may be."""
        accepted, latest, values = (
            self._stored.accepted_rows[row],
            self._stored.rows[row],
            self._values[row],
        )
        if self._reproduces and self._knows_scores and len(values) <= len(latest):
            # The seeds that have run gave their stored scores, so the others are taken to as well.
            return accepted, latest, latest, min(len(latest), self._most)
        if self._became_random:
            # The one value of a deterministic detector is what each of its seeds gave.
            return accepted * FEWEST_STORED, latest * FEWEST_STORED, values, self._most
        if len(latest) == 1:
            return accepted, latest, values[:1], 1
        if self._has_one_value:
            # Every seed now gives the same value, so it stands for each of the stored seeds.
            return accepted, latest, tuple(values[:1]) * len(latest), len(latest)
        return accepted, latest, values, self._most

    def _span(self, row: MetricKey) -> float:
        return span_of(
            self._stored.accepted_rows[row], self._stored.scale(row[1]), self._floors.get(row)
        )

    def _share(self, row: MetricKey) -> float:
        """Split the significance level between a suite's means and its datasets, then evenly."""
        on_datasets = len(self._values) - self._on_suite
        groups = 2 if self._on_suite and on_datasets else 1
        return 1 / groups / (self._on_suite if row[0] == WHOLE_SUITE else on_datasets)


def _weigh_against_both(
    accepted: Values, latest: Values, values: Values, criteria: Criteria
) -> Evidence:
    """Compare with the accepted values, and also with the latest ones.

    The latest values can detect a smaller drop if their seeds pair with today's, or if there are
    more of them.
    """
    evidence = weigh(accepted, values, criteria)
    if accepted == latest or evidence.outcome is Outcome.REGRESSED:
        return evidence
    if same(latest, values, criteria.step):
        kept = evidence.outcome if not evidence.outcome.guarded else Outcome.UNCHANGED
        return replace(evidence, outcome=kept)
    recent = weigh(latest, values, criteria)
    sees_more = recent.intact or len(latest) > len(accepted)
    if sees_more and recent.outcome is Outcome.REGRESSED:
        return recent
    outcome = Outcome.WITHIN_NOISE if evidence.outcome is Outcome.UNCHANGED else evidence.outcome
    settled = evidence.settled and (recent.settled or not sees_more)
    return replace(evidence, outcome=outcome, settled=settled)
