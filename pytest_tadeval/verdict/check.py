"""One check from start to end: measure, repeat the baseline's conditions, judge and explain."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome, most_urgent
from pytest_tadeval.baselines.record import Record, cost_on
from pytest_tadeval.cost.rule import cost_limits
from pytest_tadeval.verdict import incidents, unscaled
from pytest_tadeval.verdict.conditions import mismatches
from pytest_tadeval.verdict.conditions.comparison import (
    Comparison,
    Obstacle,
    Pair,
    Remedy,
    compare,
    is_as_recorded,
)
from pytest_tadeval.verdict.conditions.recorded import with_own_alerts_as_labels
from pytest_tadeval.verdict.cost.check import CostVerdict
from pytest_tadeval.verdict.explain.results import described, explained
from pytest_tadeval.verdict.measurement import Chosen, Measurement, Subject
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.judge import TOUCHED_SEEDS, Verdict, judge
from pytest_tadeval.verdict.noise.seeds import defined
from pytest_tadeval.verdict.result import Result, Row
from pytest_tadeval.verdict.tolerances import CheckSettings, loosened, wider_limits


@dataclass(frozen=True)
class Check:
    """The result of a check, with all that an update or a plot needs to go on from it."""

    result: Result
    settings: CheckSettings
    today: Measurement
    """The test's own run or suite."""
    stored: Record | None = None
    comparison: Comparison | None = None
    """It is None if there is no baseline, or if the scores are constant."""
    cost: CostVerdict | None = None

    @property
    def pair(self) -> Pair | None:
        return self.comparison.pair if self.comparison else None

    @property
    def shown(self) -> tuple[Measurement, Record | None]:
        """The measurement that the result's rows are of, and the baseline beside it."""
        return self.pair or (self.today, None)


def check(
    subject: Subject,
    stored: Record | None,
    settings: CheckSettings,
    metrics: Chosen = None,
) -> Check:
    """Judge a run or a suite against its baseline, if it has one."""
    __tracebackhide__ = True
    today = Measurement.of(with_own_alerts_as_labels(subject), metrics, settings.jobs)
    settings.validate(today.metrics, today.scales, {metric for _, metric in today.floors})
    labelled = [run for run in today.runs.values() if run.labels.any()]
    if labelled and all(run.constant for run in labelled) and not settings.allow_constant:
        return Check(described(today, Outcome.CONSTANT), settings, today, stored)
    if stored is None and not today.has_values:
        reasons = dict.fromkeys(map(today.why_undefined, today.metrics))
        return Check(described(today, Outcome.UNDEFINED, *reasons), settings, today)
    if stored is None:
        return _with_cost(Check(described(today, Outcome.NEW), settings, today))

    comparison = compare(subject, today, stored, metrics)
    if comparison.pair:
        result, pair, doubts = _judged(*comparison.pair, settings)
        comparison = dataclasses.replace(
            comparison, pair=pair, obstacles=comparison.obstacles + doubts
        )
    else:
        result = described(today, Outcome.NOT_COMPARABLE, before=stored)
    wider = loosened(stored, settings) + wider_limits(stored.cost, cost_limits(settings.cost))
    result = replace(result, changes=comparison.changes, loosened=wider)
    result = _failing_on(result, comparison.obstacles)
    return _with_cost(Check(result, settings, today, stored, comparison))


def unchecked(subject: Subject) -> Check:
    """Describe a run or a suite that no check was asked for."""
    today = Measurement.of(with_own_alerts_as_labels(subject))
    return Check(described(today, Outcome.NOT_CHECKED), CheckSettings(), today)


def with_obstacle(check: Check, obstacle: Obstacle) -> Check:
    """Return the check with a reason to doubt that its baseline is this detector's."""
    assert check.comparison is not None
    rows = tuple(map(mismatches.not_compared, check.result.scores))
    obstacles = (*check.comparison.obstacles, obstacle)
    return dataclasses.replace(
        check,
        result=_failing_on(replace(check.result, scores=rows), [obstacle]),
        comparison=dataclasses.replace(check.comparison, obstacles=obstacles),
    )


def _is_untouched(measured: Measurement, stored: Record) -> bool:
    """Tell whether one run will do: it gave the stored scores, and the detector is as recorded."""
    if stored.seeding == "unrepeatable" or not sameness.reproduces(stored, measured.values(1)):
        return False
    return is_as_recorded(measured.runs, stored)


def _judged(
    measured: Measurement, stored: Record, settings: CheckSettings
) -> tuple[Result, Pair, tuple[Obstacle, ...]]:
    """Return the result, the pair with the seeds that ran, and any doubt about the detector."""
    __tracebackhide__ = True
    if not measured.subject.repeatable:
        settings = settings.overridden(seeds=1)
    untouched = not settings.all_seeds and _is_untouched(measured, stored)
    if_touched = (
        measured.seeds_to_see_chance if stored.seeding == "deterministic" else TOUCHED_SEEDS
    )
    verdict, measured = judge(stored, measured, settings, fewest=1 if untouched else if_touched)
    if _seeds_may_be_of_another_detector(measured, stored, verdict):
        measured, _ = measured.repeated()  # It raises an error if they are.

    rows, now = verdict.rows, measured.values(verdict.seeds)
    # One seed of a random detector says nothing of what most seeds miss.
    sees_enough = not verdict.reproduces or verdict.seeds >= min(stored.seeds, TOUCHED_SEEDS)
    findings = [sample.findings for sample in measured.samples]
    has_shifted = stored.seeding != "deterministic" and not sameness.spares_a_seed(stored, now)
    lost = (
        incidents.lost_incidents(stored, findings, has_shifted=has_shifted) if sees_enough else {}
    )
    if lost:
        rows = (incidents.lost_row(stored, lost, settings), *rows)
    outcome = most_urgent([verdict.outcome, *(row.outcome for row in rows)])
    doubt = mismatches.another_detector(stored, measured.detector, now, outcome)
    doubts = (Obstacle(doubt, Remedy.UPDATE),) if doubt and settings.same_detector else ()
    rows = tuple(map(mismatches.not_compared, rows)) if doubts else rows
    if stored.unscaled and not untouched and outcome is not Outcome.REGRESSED:
        drops, measured = unscaled.judged(measured, stored.unscaled, settings)
        rows, outcome = rows + drops, Outcome.REGRESSED if drops else outcome

    result = explained(measured, stored, outcome, rows, lost, every_event=settings.verbose)
    # Ties that rounding made or broke do not fail an exact check.
    only_rounding = verdict.reproduces and outcome is Outcome.WITHIN_NOISE
    result = replace(result, seeding=stored.seeding, exact=settings.exact and not only_rounding)
    return result, Pair(measured, stored), doubts


def _seeds_may_be_of_another_detector(
    measured: Measurement, stored: Record, verdict: Verdict
) -> bool:
    """Tell whether the test's own run is fine and the later seeds are worse, or the reverse.

    That happens if a variable which the detector uses has changed since the test's run.
    """
    if verdict.seeds == 1 or stored.seeding == "unrepeatable":
        return False
    is_as_stored = sameness.reproduces(stored, measured.values(1))
    if verdict.outcome is Outcome.REGRESSED:
        return is_as_stored and not verdict.reproduces
    before = stored.rows

    def is_below_all(row: Row) -> bool:
        sign, first = (1 if row.higher_is_better else -1), measured.first.values[row.row]
        values = defined(before[row.row])
        if first is None or not len(values):
            return False
        return bool((sign * (values - first) > (row.tolerance or 0)).all())

    return not is_as_stored and any(map(is_below_all, verdict.rows))


def _failing_on(result: Result, obstacles: Sequence[Obstacle]) -> Result:
    if not (lines := tuple(obstacle.note for obstacle in obstacles)):
        return result
    return replace(
        result,
        outcome=most_urgent([result.outcome, Outcome.NOT_COMPARABLE]),
        causes=lines + result.causes,
        notes=lines + result.notes,
    )


def _with_cost(check: Check) -> Check:
    """Add the verdict on time and memory, under the same conditions as the scores."""
    (measured, stored), limits = check.shown, cost_limits(check.settings.cost)
    before = cost_on(stored, measured.runs.keys()) if stored else None
    touched = bool(limits) and not (stored and _is_untouched(measured, stored))
    cost = CostVerdict(measured.subject, before, limits, measured.jobs, touched, not stored)
    result = check.result.joined(cost.outcome, cost.rows, cost.notes)
    return dataclasses.replace(check, result=result, cost=cost)
