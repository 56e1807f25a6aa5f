"""One check from start to end: measure, repeat the baseline's conditions, judge and explain."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome, most_urgent
from pytest_tadeval.baselines.record import Record, cost_on
from pytest_tadeval.baselines.renames import with_dataset_names
from pytest_tadeval.cost.rule import cost_limits
from pytest_tadeval.verdict import incidents, unscaled
from pytest_tadeval.verdict.conditions import labels, mismatches
from pytest_tadeval.verdict.conditions.comparison import (
    Comparison,
    Obstacle,
    Remedy,
    compare,
    is_as_recorded,
)
from pytest_tadeval.verdict.conditions.recorded import with_own_alerts_as_labels
from pytest_tadeval.verdict.explain.results import described, explained
from pytest_tadeval.verdict.judge import Verdict, judge
from pytest_tadeval.verdict.measurement import Chosen, Measurement, Subject
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.seeds import TOUCHED_SEEDS, defined
from pytest_tadeval.verdict.result import Result, Row
from pytest_tadeval.verdict.tolerances import CheckSettings, loosened, wider_limits

if TYPE_CHECKING:
    from pytest_tadeval.verdict.cost.check import CostVerdict


class Check(Struct, frozen=True):
    """The result of a check, with all that an update or a plot needs to go on from it."""

    result: Result
    settings: CheckSettings
    today: Measurement
    """The test's own run or suite."""
    stored: Record | None
    """The whole baseline, of which `comparison` holds the part that can be compared."""
    comparison: Comparison
    cost: "CostVerdict | None" = None

    @property
    def compared(self) -> tuple[Measurement, Record | None]:
        """The detector's values, and the part of the baseline that they were compared with."""
        return self.comparison.measured, self.comparison.comparable


def check(
    subject: Subject,
    stored: Record | None,
    settings: CheckSettings,
    metrics: Chosen = None,
) -> Check:
    """Judge a run or a suite against its baseline, if it has one."""
    today = Measurement.of(with_own_alerts_as_labels(subject), metrics, settings.jobs)
    settings.validate(today.metrics, today.scales, {metric for _, metric in today.floors})
    labelled = [run for run in today.runs.values() if run.labels.any()]
    if labelled and all(run.constant for run in labelled) and not settings.allow_constant:
        return _unjudged(today, Outcome.CONSTANT, settings)
    if stored is None and not today.has_values:
        return _unjudged(today, Outcome.UNDEFINED, settings)
    if stored is None:
        return _with_cost(_unjudged(today, Outcome.NEW, settings))

    fingerprints = {name: run.identity["data"] for name, run in today.runs.items()}
    stored = with_dataset_names(stored, fingerprints)
    comparison = compare(subject, today, stored, metrics)
    if comparison.comparable:
        result, comparison = _judged(comparison, comparison.comparable, settings)
        result = result.noted(labels.on_a_drop(result, comparison.measured, today))
        doubts = labels.hidden_losses(result, comparison.measured, today)
        comparison = replace(comparison, obstacles=(*comparison.obstacles, *doubts))
    else:
        result = described(today, Outcome.NOT_COMPARABLE, before=stored)
    wider = loosened(stored, settings) + wider_limits(stored.cost, cost_limits(settings.cost))
    result = replace(result, changes=comparison.changes, loosened=wider)
    result = _failing_on(result, comparison.obstacles)
    return _with_cost(Check(result, settings, today, stored, comparison))


def unchecked(subject: Subject) -> Check:
    """Describe a run or a suite that no check was asked for."""
    today = Measurement.of(with_own_alerts_as_labels(subject))
    return _unjudged(today, Outcome.NOT_CHECKED, CheckSettings())


def with_obstacle(check: Check, obstacle: Obstacle) -> Check:
    """Return the check with a reason to doubt that its baseline is this detector's."""
    scores = mismatches.not_compared(check.result.scores)
    result = replace(check.result, outcome=Outcome.NOT_COMPARABLE, scores=scores)
    comparison = replace(check.comparison, obstacles=(*check.comparison.obstacles, obstacle))
    return replace(check, result=_failing_on(result, [obstacle]), comparison=comparison)


def _unjudged(today: Measurement, outcome: Outcome, settings: CheckSettings) -> Check:
    return Check(described(today, outcome), settings, today, None, Comparison(today))


def _judged(
    comparison: Comparison, stored: Record, settings: CheckSettings
) -> tuple[Result, Comparison]:
    """Return the result, and the comparison with the seeds that ran and any doubt they raise."""
    measured, obstacles = comparison.measured, comparison.obstacles
    if not measured.subject.repeatable:
        settings = replace(settings, seeds=1)
    untouched = not settings.all_seeds and _is_untouched(measured, stored)
    if_touched = (
        measured.seeds_to_see_chance if stored.seeding == "deterministic" else TOUCHED_SEEDS
    )
    verdict, measured = judge(stored, measured, settings, fewest=1 if untouched else if_touched)
    if _seeds_may_be_of_another_detector(measured, stored, verdict):
        # This raises an error if the first seed does not give the scores of the test's run again.
        measured, _ = measured.repeated()

    now = measured.values()
    # A few seeds that gave their stored scores cannot show which incidents most seeds miss.
    sees_enough = not verdict.reproduces or now.seeds >= min(stored.seeds, TOUCHED_SEEDS)
    if lost := incidents.lost_incidents(stored, now) if sees_enough else {}:
        verdict = replace(verdict, rows=(incidents.lost_row(stored, lost, settings), *verdict.rows))
    doubt = mismatches.another_detector(stored, measured.subject.detector, now, verdict.outcome)
    if doubt and settings.same_detector:
        verdict = replace(verdict, rows=mismatches.not_compared(verdict.rows))
        obstacles += (Obstacle(doubt, Remedy.UPDATE),)
    if stored.unscaled and not untouched and verdict.outcome is not Outcome.REGRESSED:
        drops, measured = unscaled.judged(measured, stored.unscaled, settings)
        verdict = replace(verdict, rows=verdict.rows + drops)
    result = explained(measured, stored, verdict, lost, settings)
    return result, replace(comparison, measured=measured, obstacles=obstacles)


def _is_untouched(measured: Measurement, stored: Record) -> bool:
    """Tell whether one run will do: it gave the stored scores, and the detector is as recorded."""
    repeats = stored.seeding != "unrepeatable" and sameness.reproduces(stored, measured.values(1))
    return repeats and is_as_recorded(measured.runs, stored)


def _seeds_may_be_of_another_detector(
    measured: Measurement, stored: Record, verdict: Verdict
) -> bool:
    """Tell whether the test's own run is fine and the later seeds are worse, or the reverse.

    That happens if a variable which the detector uses has changed since the test's run.
    """
    if measured.seeds == 1 or stored.seeding == "unrepeatable":
        return False
    is_as_stored = sameness.reproduces(stored, measured.values(1))
    if verdict.outcome is Outcome.REGRESSED:
        return is_as_stored and not verdict.reproduces

    def is_below_all(row: Row) -> bool:
        first = replace(row, now=measured.first.values[row.row])
        losses = [replace(first, baseline=it).loss for it in defined(stored.rows[row.row])]
        return min(losses, default=0) > (row.tolerance or 0)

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
    (measured, stored), limits = check.compared, cost_limits(check.settings.cost)
    if not (limits or (stored and stored.cost)):
        return check
    from pytest_tadeval.verdict.cost.check import CostVerdict

    before = cost_on(stored, measured.runs.keys()) if stored else None
    touched = bool(limits) and not (stored and _is_untouched(measured, stored))
    cost = CostVerdict(measured.subject, before, limits, measured.jobs, touched)
    return replace(check, result=cost.added_to(check.result), cost=cost)
