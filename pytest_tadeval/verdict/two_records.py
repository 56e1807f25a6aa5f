"""The verdict when one baseline has replaced another, for `diff`, `history` and --tad-base."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome, most_urgent
from pytest_tadeval.baselines.record import WHOLE_SUITE, MetricKey, Record, Step, cost_on
from pytest_tadeval.baselines.renames import with_dataset_names
from pytest_tadeval.verdict import incidents, unscaled
from pytest_tadeval.verdict.conditions import mismatches
from pytest_tadeval.verdict.cost.compare import with_costs
from pytest_tadeval.verdict.explain import notes
from pytest_tadeval.verdict.explain.failure import sentence, summary
from pytest_tadeval.verdict.judge import FEWEST_STORED, rows_of_a_baseline, weigh_values
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.noise.seeds import mean_of
from pytest_tadeval.verdict.result import Result, Row, with_units
from pytest_tadeval.verdict.tolerances import (
    CheckSettings,
    loosened,
    wider_limits,
    wider_tolerances,
)
from pytest_tadeval.verdict.update.steps import accepted_means, next_number
from pytest_tadeval.wording import some


def compare_records(before: Record | None, after: Record) -> Result:
    """Judge the later baseline as a check judges a run, by the earlier one's tolerances.

    If the conditions changed on the way, go by what each update found under the old ones.
    """
    settings = CheckSettings.of(after)
    if before is None:
        result = _result(after, Outcome.NEW, rows_of_a_baseline(after, Outcome.NEW, settings))
        return with_costs(result, None, after.cost)
    # A recording stops anywhere from FEWEST_STORED on, so only fewer seeds show a limit.
    limited = after.seeding != "deterministic" and after.seeds < FEWEST_STORED
    wider = loosened(before, settings.overridden(seeds=after.seeds if limited else None))
    if before.cost and after.cost:
        # A limit that is gone counts as a removed guard, and not as a wider one.
        wider += wider_limits(before.cost, before.cost.limits | after.cost.limits)
    steps = _steps_between(before, after)
    has_moved = before.conditions != after.conditions or any(step.changes for step in steps)
    result = _by_steps(steps, after) if steps and has_moved else _directly(before, after)
    if result.outcome is Outcome.REGRESSED:
        rules = notes.on_rules(before, {name: it.alerts for name, it in after.datasets.items()})
        result = result.noted(rules, notes.on_libraries(before.libraries, after.libraries))
    return replace(result, loosened=wider)


def _steps_between(before: Record, after: Record) -> Sequence[Step]:
    """Return the steps that lead from one baseline to the other, if the later one has them all."""
    number = next_number(before)
    steps = [step for step in after.steps if step.number >= number]
    is_linked = steps and (steps[0].number, steps[0].left) == (number, before.conditions)
    return steps if is_linked and not _starts_lower(steps[0], before) else ()


def _starts_lower(step: Step, before: Record) -> bool:
    """Tell whether the step began from a worse baseline, which was deleted and recorded anew."""
    means = accepted_means(before)
    return any(
        replace(row, baseline=means[row.metric], now=step.accepted[row.metric]).loss
        > (row.detectable or row.tolerance or 0.0)
        for row in rows_of_a_baseline(before, Outcome.NEW, CheckSettings.of(before))
        if row.row in before.leading_rows and row.metric in means.keys() & step.accepted
    )


def _by_steps(steps: Sequence[Step], after: Record) -> Result:
    """Show each row's most urgent outcome, with its values under the conditions of that time."""
    rows: dict[MetricKey, Row] = {}
    found = [row for step in steps for row in step.rows]
    for it in sorted(found, key=lambda row: row.outcome.urgency):
        scale = after.scale(it.metric)
        row = Row(
            it.dataset, it.metric, it.outcome, it.now, it.baseline,
            higher_is_better=it.higher_is_better, span=scale.span, settings=scale.settings,
        )  # fmt: skip
        rows.setdefault(row.row, row)
    recorded = rows_of_a_baseline(after, Outcome.NOT_CHECKED, CheckSettings.of(after))
    others = [row for row in recorded if row.row not in rows and row.row in after.leading_rows]
    result = _result(after, most_urgent(it.outcome for it in steps), (*rows.values(), *others))
    said = Counter(change for step in steps for change in step.changes)
    changes = tuple(it if times == 1 else f"{it} ({times} times)" for it, times in said.items())
    return replace(result, changes=changes).noted(steps[-1].totals and sentence(steps[-1].totals))


def _directly(before: Record, after: Record) -> Result:
    before = with_dataset_names(before, after.fingerprints)
    now, scales = SeedValues.of(after), {metric: after.scale(metric) for _, metric in after.rows}
    shared = [name for name in before.datasets if name in after.datasets]
    other = [it for it in shared if before.datasets[it].conditions != after.datasets[it].conditions]
    lines = [f"the data or the protocol changed on {some(other)}"] if other else []
    if gone := [name for name in before.datasets if name not in shared]:
        lines.append(f"the check has lost {some(gone)}")
    held = [*now.rows, *(row for row in before.rows if row[0] in gone)]
    lines += mismatches.other_metrics(before, held, scales, now.floors)
    rescaled = mismatches.rescaled(before, scales, now.floors)
    other += [WHOLE_SUITE] if other or before.datasets.keys() != after.datasets.keys() else []
    apart = {row for row in before.rows.keys() & now.rows if row[0] in other or row[1] in rescaled}
    now = replace(
        now,
        rows={row: values for row, values in now.rows.items() if row not in apart},
        misses={name: misses for name, misses in now.misses.items() if name not in other},
    )

    # Format 1 stored no tolerance. The later baseline may narrow the default, and never widen it.
    settings = CheckSettings.of(after)
    if before.tolerance or wider_tolerances(before, settings):
        settings = CheckSettings.of(before)
    verdict = weigh_values(before, now, settings)
    rows = verdict.rows
    if doubt := mismatches.another_detector(before, after.detector, now, verdict.outcome):
        rows = mismatches.not_compared(rows)
        lines.append(doubt)
    if len(rows) < len(after.rows):
        rows = _with_other_rows(rows, before, after, apart)
    if lost := incidents.lost_incidents(before, now):
        rows = (incidents.lost_row(before, lost, settings), *rows)
    if before.unscaled and not apart and verdict.outcome is not Outcome.REGRESSED:
        rows += _on_unscaled_values(before.unscaled, after, settings)
    outcomes = [verdict.outcome, *(row.outcome for row in rows if row.outcome is not Outcome.NEW)]
    outcome = most_urgent([*outcomes, *([Outcome.NOT_COMPARABLE] if lines or apart else [])])
    moved = notes.MOVED if outcome is Outcome.MOVED_SCORES else ""
    result = _result(after, outcome, rows)
    result = result.noted(*map(sentence, lines), *notes.on_drops(rows, now), moved)
    return with_costs(result, cost_on(before, {*shared} - {*other}), after.cost)


def _result(record: Record, outcome: Outcome, rows: Sequence[Row]) -> Result:
    parts = record.datasets.items()
    return Result(
        "",
        outcome,
        with_units(rows, {name: part.in_time for name, part in parts}),
        detector=record.detector,
        inputs=record.fingerprints,
        protocols={
            name: ", ".join(f"{k}={v}" for k, v in it.protocol.items()) for name, it in parts
        },
        alert_rules={name: part.alerts for name, part in parts},
        summary=summary(rows),
    )


def _with_other_rows(
    judged: tuple[Row, ...], before: Record, after: Record, apart: set[MetricKey]
) -> tuple[Row, ...]:
    """Return every row of the later baseline, also those that are new or not comparable."""
    rows = {row.row: row for row in rows_of_a_baseline(after, Outcome.NEW, CheckSettings.of(after))}
    for key in apart:
        was = mean_of(before.rows[key])
        rows[key] = replace(rows[key], outcome=Outcome.NOT_COMPARABLE, baseline=was)
    return tuple((rows | {row.row: row for row in judged}).values())


def _on_unscaled_values(was: Record, after: Record, settings: CheckSettings) -> tuple[Row, ...]:
    # A baseline stops holding a dataset's unscaled run once the detector cannot cope with it.
    raw = after.unscaled
    lost = (was.datasets.keys() & after.datasets.keys()) - set(raw.datasets if raw else ())
    rows = unscaled.lost(was, settings, lost, "it has stopped coping") if lost else ()
    if raw is None:
        return rows
    now = SeedValues.of(raw)
    if was.datasets.keys() != raw.datasets.keys():  # Their means cannot be compared.
        now = replace(now, rows={row: values for row, values in now.rows.items() if row[0]})
    verdict = weigh_values(was, now, settings, one_of_many=True)
    return rows + unscaled.drops(verdict.rows)
