"""The verdict on a whole check: its rows weighed by one rule, on as few seeds as will do.

Both sides are records, so a check and `diff` cannot disagree about the same values.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

import msgspec

from pytest_tadeval.baselines.record import WHOLE_SUITE, MetricKey, Record, by_row
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.seeds import Criteria, Evidence, Values, defined, same, weigh
from pytest_tadeval.verdict.noise.statistics import deviation
from pytest_tadeval.verdict.result import ROUNDING, UNSCALED, Outcome, Row, most_urgent
from pytest_tadeval.verdict.tolerances import CheckSettings, resolution, span_of

LOOKS = (4, 8, 12, 20, 32, 48)
"""After so many seeds a check looks at its evidence, and again after the last."""
WIDE_LOOK = 12
"""Touched code runs so many seeds, which miss a fault in one seed of four 3 times in 100."""
FEWEST_STORED = 20
"""A random detector's baseline has so many seeds at least, if it may."""
WRECK_SHARE = 0.1
"""A wrecked seed is this share of the range below the worst stored one, at least."""
AIM = 2
"""A baseline stores enough seeds to detect a drop of so many tolerances, if it may."""


@dataclass(frozen=True)
class Verdict:
    scores: tuple[Row, ...]
    seeds: int
    settled: bool
    scores_moved: bool = False

    @property
    def outcome(self) -> Outcome:
        moved = [Outcome.MOVED_SCORES] if self.scores_moved else []
        return most_urgent([*moved, *(score.outcome for score in self.scores)])


def judge(
    stored: Record,
    take: Callable[[int], Record],
    settings: CheckSettings,
    fewest: int,
    *,
    one_of_many: bool = False,
) -> Verdict:
    """Compare with a baseline. `take(k)` gives the record of the first k seeds.

    No check passes on fewer than `fewest` seeds, if it has that many.
    """
    was_deterministic = stored.seeding == "deterministic"
    # It may have become random, and then needs as many seeds as a random detector.
    most = min(FEWEST_STORED if was_deterministic else stored.seeds, settings.seeds)
    looks = sorted({seeds for seeds in (*LOOKS, fewest) if seeds < most} | {most})
    for seeds in [most] if settings.all_seeds and not was_deterministic else looks:
        now = take(seeds)
        verdict = weigh_records(stored, now, settings, most, one_of_many=one_of_many)
        if was_deterministic and sameness.varies(now):
            fewest = most if settings.all_seeds else WIDE_LOOK
        if verdict.outcome is Outcome.REGRESSED or (verdict.settled and seeds >= fewest):
            break
    return verdict


def weigh_records(
    stored: Record,
    now: Record,
    settings: CheckSettings,
    most: int,
    *,
    one_of_many: bool = False,
    but: Collection[MetricKey] = (),
) -> Verdict:
    """Judge the rows that both hold, when `now` has the first of `most` seeds."""
    values = {
        row: it for row, it in sameness.without_rounding(stored, now).items() if row not in but
    }
    weighing = _Weighing(stored, now, settings, values, most, one_of_many)
    verdict = weighing.verdict(lenient=False)
    return weighing.verdict(lenient=True) if verdict.outcome is Outcome.REGRESSED else verdict


def as_recorded(record: Record, outcome: Outcome, settings: CheckSettings) -> tuple[Row, ...]:
    """A new baseline's scores, with the drops that it will be able to detect."""
    latest = msgspec.structs.replace(record, accepted={}, rounding={})
    return tuple(
        msgspec.structs.replace(
            score, baseline=None, outcome=outcome if score.outcome.guarded else score.outcome
        )
        for score in weigh_records(latest, latest, settings, record.seeds).scores
    )


def detects_its_aim(record: Record, settings: CheckSettings, seeds: int) -> bool:
    """Whether so many seeds with this spread would detect a drop of AIM tolerances.

    One of many datasets is always noisy, so a suite goes by its means.
    """
    weighing = _Weighing(record, record, settings, dict(record.rows), seeds, one_of_many=False)
    for row, values in record.leading_rows.items():
        criteria, known = weighing.criteria(row, seeds), defined(values)
        if len(known) and criteria.detectable(deviation(known), seeds) > AIM * criteria.tolerance:
            return False
    return True


def unscaled_drops(scores: Iterable[Row]) -> tuple[Row, ...]:
    """Those rows of the run on unscaled values that a result shows, named for it."""
    return tuple(
        msgspec.structs.replace(score, metric=score.metric + UNSCALED, unscaled=True)
        for score in scores
        if score.outcome is Outcome.REGRESSED
    )


def lost_on_unscaled(
    stored: Record, settings: CheckSettings, datasets: Collection[str], reason: str
) -> tuple[Row, ...]:
    """The rows of the datasets whose unscaled values the detector has stopped coping with."""
    return unscaled_drops(
        msgspec.structs.replace(score, baseline=score.now, now=None, note=reason)
        for score in as_recorded(stored, Outcome.REGRESSED, settings)
        if score.dataset in datasets
    )


class _Weighing:
    def __init__(
        self,
        stored: Record,
        now: Record,
        settings: CheckSettings,
        values: dict[MetricKey, Values],
        most: int,
        one_of_many: bool,
    ) -> None:
        self._stored, self._now, self._settings = stored, now, settings
        self._latest, self._accepted = stored.rows, stored.accepted_rows
        self._values, self._most, self._one_of_many = values, most, one_of_many
        self._floors = by_row(stored.floors) | by_row(now.floors)
        self._rounding = by_row(stored.rounding) | by_row(now.rounding)
        self._on_suite = sum(dataset == WHOLE_SUITE for dataset, _ in values)
        self._was_deterministic = stored.seeding == "deterministic"
        self._reproduces = sameness.reproduces(stored, now)
        self._varies = sameness.varies(now)
        self._has_one_value = now.seeding == "deterministic" or sameness.lost_its_seed(stored, now)

    def verdict(self, *, lenient: bool) -> Verdict:
        weighed = [self._weigh(row, lenient) for row in self._values]
        return Verdict(
            tuple(score for score, _ in weighed),
            self._now.seeds,
            all(settled for _, settled in weighed),
            # Format 1 cannot tell moved scores from rounding.
            scores_moved=not self._reproduces and not self._stored.is_format_1,
        )

    def criteria(self, row: MetricKey, most: int, *, lenient: bool = False) -> Criteria:
        scale, span, floor = self._stored.scale(row[1]), self._span(row), self._floors.get(row, 0.0)
        in_suite = bool(self._on_suite and row[0] != WHOLE_SUITE)
        knows_its_spread = len(self._accepted[row]) >= FEWEST_STORED or self._was_deterministic
        return Criteria(
            tolerance=self._settings.tolerated(row, span, floor) + self._rounding.get(row, 0.0),
            step=resolution(scale.span),
            most_seeds=most,
            wreck=max(WRECK_SHARE * span, floor / WRECK_SHARE),
            share=self._share(row),
            higher_is_better=scale.higher_is_better,
            one_of_many=self._one_of_many or in_suite,
            counts_deep_wrecks=in_suite and knows_its_spread and not self._one_of_many,
            lenient=lenient,
        )

    def _weigh(self, row: MetricKey, lenient: bool) -> tuple[Row, bool]:
        accepted, latest, values, most = self._aligned(row)
        scale, span = self._stored.scale(row[1]), self._span(row)
        tolerance = self._settings.tolerated(row, span, self._floors.get(row, 0.0))
        criteria = self.criteria(row, most, lenient=lenient)
        evidence = _weigh_against_both(accepted, latest, values, criteria)
        score = Row(
            *row,
            evidence.outcome,
            now=evidence.now,
            baseline=evidence.baseline,
            spread=evidence.spread,
            tolerance=tolerance,
            detectable=evidence.detectable,
            higher_is_better=scale.higher_is_better,
            span=span,
            settings=scale.settings,
            wrecked_seeds=evidence.wrecked,
        )
        if (
            row in self._rounding
            and score.outcome is not Outcome.REGRESSED
            and score.loss > tolerance
        ):
            score = msgspec.structs.replace(score, note=ROUNDING)
        return score, evidence.settled

    def _aligned(self, row: MetricKey) -> tuple[Values, Values, Values, int]:
        """A row's accepted, latest and new values, and how many seeds the new ones may get."""
        accepted, latest, values = self._accepted[row], self._latest[row], self._values[row]
        if self._reproduces and len(values) <= len(latest):
            return accepted, latest, latest, min(len(latest), self._most)
        if self._was_deterministic and self._varies:
            # The one value of a deterministic detector is what each of its seeds gave.
            return accepted * FEWEST_STORED, latest * FEWEST_STORED, values, self._most
        if len(latest) == 1:
            return accepted, latest, values[:1], 1
        if self._has_one_value:
            return accepted, latest, tuple(values[:1]) * len(latest), len(latest)
        return accepted, latest, values, self._most

    def _span(self, row: MetricKey) -> float:
        return span_of(self._accepted[row], self._stored.scale(row[1]), self._floors.get(row))

    def _share(self, row: MetricKey) -> float:
        """The level is split between a suite's own rows and its datasets', and then evenly."""
        on_datasets = len(self._values) - self._on_suite
        groups = 2 if self._on_suite and on_datasets else 1
        return 1 / groups / (self._on_suite if row[0] == WHOLE_SUITE else on_datasets)


def _weigh_against_both(
    accepted: Values, latest: Values, values: Values, criteria: Criteria
) -> Evidence:
    """The accepted values are the reference. The latest see more if they pair, or are more."""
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
