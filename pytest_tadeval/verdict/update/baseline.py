"""The baseline that stores the result of a check."""

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome, most_urgent
from pytest_tadeval.baselines.record import Record
from pytest_tadeval.verdict.check import Check
from pytest_tadeval.verdict.explain import notes
from pytest_tadeval.verdict.explain.failure import sentence
from pytest_tadeval.verdict.explain.results import result_of
from pytest_tadeval.verdict.judge import rows_of_a_baseline, weigh_values
from pytest_tadeval.verdict.measurement import Measurement, digest_of_all
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.result import Result
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.verdict.update import accepted
from pytest_tadeval.verdict.update.recording import record, seeds_wanted, with_heading
from pytest_tadeval.verdict.update.steps import with_step
from pytest_tadeval.wording import COST_METRICS, some


def new_baseline(check: Check, result: Result, *, is_forced: bool) -> tuple[Record, Result]:
    """Return the baseline, and the result with the further runs that it took.

    The baseline is first brought up to date under its own conditions, and only then moves to
    today's. `is_forced` means that only a person may store this result.
    """
    stored, measured, comparable = check.stored, *check.compared
    moves = check.comparison.has_moved
    quality = most_urgent(row.outcome for row in result.scores if row.metric not in COST_METRICS)
    if stored is None or (comparable and quality.fails):
        # A drop that a person accepts starts the baseline anew.
        new, measured = _under_todays_conditions(check, measured, earlier=[])
    elif comparable is None:
        new, measured = _under_todays_conditions(check, measured, earlier=[stored])
    else:
        new, measured = _brought_up_to_date(comparable, measured, result, check.settings)
        if hidden := _on_hidden_drops(new, check.settings):
            # Recording on the new data would erase this drop, so the old data's baseline stays.
            result, moves = result.noted(hidden), False
            new = new if comparable is stored else stored
        elif moves:
            new, measured = _under_todays_conditions(check, measured, earlier=[stored, new])

    totals = result_of(measured, Outcome.NEW, (), stored).totals if moves else ""
    on_new_data = totals and f"the totals on the new data: {totals}"
    if moves:
        # No baseline can judge the new data, so a person must review how the detector does there.
        result = result.noted(on_new_data and sentence(on_new_data), *notes.on_runs(measured))
    if quality in (Outcome.NEW, Outcome.NOT_COMPARABLE):
        # With nothing to compare, the result shows the values that are being recorded.
        rows = rows_of_a_baseline(new, quality, check.settings)
        shown = result_of(measured, quality, rows, stored)
        costs = tuple(row for row in result.scores if row.metric in COST_METRICS)
        result = replace(result, scores=shown.scores + costs, totals=shown.totals)

    new = replace(new, cost=check.cost and check.cost.to_store(measured.subject))
    if stored:
        is_step = moves or (is_forced and result.outcome.fails)
        steps = with_step(stored, check, is_forced, on_new_data) if is_step else stored.steps
        new = replace(new, steps=steps)
        if not _has_moved_before(stored) and replace(new, libraries=stored.libraries) == stored:
            new = stored  # A new version of a library alone changes no file.
    return new, replace(result, runs=len(measured.times), seconds=sum(measured.times))


def _brought_up_to_date(
    stored: Record, measured: Measurement, result: Result, settings: CheckSettings
) -> tuple[Record, Measurement]:
    """Return the baseline with today's values under its own conditions, and its accepted ones."""
    if out_of_date(result, measured, stored, settings):
        new, measured = record(measured, settings, stored)
        stored = accepted.under_same_conditions(stored, new, settings)
    return with_heading(stored, measured, settings), measured


def _under_todays_conditions(
    check: Check, measured: Measurement, earlier: list[Record]
) -> tuple[Record, Measurement]:
    """Record today's rows and metrics, and carry over what the earlier baselines require."""
    today = check.today
    # The seeds that the check has run serve for the recording, if they are of the same rows.
    if measured.subject is not today.subject or measured.metrics.keys() != today.metrics.keys():
        measured = replace(today, times=measured.times)
    new, measured = record(measured, check.settings, earlier[0] if earlier else None)
    return accepted.under_new_conditions(earlier, new, check.settings), measured


def out_of_date(
    result: Result, measured: Measurement, stored: Record, settings: CheckSettings
) -> str:
    """Say why the stored values must be measured again under their own conditions, if at all."""
    if any(part.rows is None for part in stored.datasets.values()):
        return "an older format"
    rules = any(str(run.rule) != stored.datasets[it].alerts for it, run in measured.runs.items())
    digest = digest_of_all(measured.runs.values())
    if rules or stored.code != digest.code:
        return "edited code"
    if _has_moved_before(stored) and stored.libraries != digest.libraries:
        return "other libraries"
    rows = [row for row in result.scores if row.row in measured.metrics and not row.rounding]
    moved = result.outcome is Outcome.MOVED_SCORES or any(
        row.outcome.urgency < Outcome.UNCHANGED.urgency for row in rows
    )
    # An unrepeatable detector never gives its stored values again, and its noise is worth no diff.
    if moved and (stored.seeding != "unrepeatable" or result.outcome is Outcome.IMPROVED):
        return "other scores"
    is_random = stored.seeding in ("seeded", "unrepeatable")
    could_try = stored.seeding == "untried" and measured.subject.repeatable
    wants_more = settings.seeds > stored.seeds and (
        could_try or (is_random and seeds_wanted(stored, settings) > stored.seeds)
    )
    return "another number of seeds" if wants_more or settings.halves_seeds_of(stored) else ""


def _has_moved_before(stored: Record) -> bool:
    """Tell whether the data changes. If so, only stored versions can show an untouched detector."""
    return any(step.changes for step in stored.steps)


def _on_hidden_drops(new: Record, settings: CheckSettings) -> str:
    """Say so if all the seeds together prove a drop that the check's few did not."""
    rows = weigh_values(new, SeedValues.of(new), settings).rows if new.accepted else ()
    if drops := sorted({row.metric for row in rows if row.outcome is Outcome.REGRESSED}):
        return (
            f"All {new.seeds} seeds prove a drop in {some(drops)}, which this update does not "
            "accept. The next check will fail and show it."
        )
    return ""
