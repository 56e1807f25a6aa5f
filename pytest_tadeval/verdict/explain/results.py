"""Turn a measurement and its verdict into the result that reports show."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import WHOLE_SUITE, Record
from pytest_tadeval.verdict import incidents
from pytest_tadeval.verdict.explain import causes, notes
from pytest_tadeval.verdict.explain.failure import summary
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import AT_CHANCE, CONSTANT, Result, Row, with_units
from pytest_tadeval.verdict.tolerances import resolution


def described(
    measured: Measurement, outcome: Outcome, *lines: str, before: Record | None = None
) -> Result:
    """Return the first seed's values, with no baseline beside them."""
    rows = (
        Row(
            *key,
            Outcome.UNDEFINED if value is None else outcome,
            now=value,
            higher_is_better=(scale := measured.scales[key[1]]).higher_is_better,
            span=scale.span,
            settings=scale.settings,
        )
        for key, value in measured.first.values.items()
    )
    return result_of(measured, outcome, rows, before).noted(*lines, *notes.on_runs(measured))


def explained(
    measured: Measurement,
    stored: Record,
    outcome: Outcome,
    rows: Sequence[Row],
    lost: Mapping[str, Sequence[int]],
    *,
    every_event: bool,
) -> Result:
    """Return the result of a comparison, which says where and why a metric dropped."""
    result = result_of(measured, outcome, rows, None if outcome is Outcome.UNCHANGED else stored)
    if result.totals and measured.seeds == 1 < stored.seeds and stored.seeding == "seeded":
        # The recording showed the mean of all seeds, from which one seed's totals differ.
        result = replace(result, totals=f"{result.totals} (seed {measured.subject.seed})")
    result = result.noted(*notes.on_rows(outcome, rows, stored, measured.values(measured.seeds)))
    if outcome is Outcome.MOVED_SCORES:
        result = result.noted(*notes.on_score_ranges(stored, measured))
    if outcome is Outcome.REGRESSED:
        lines = causes.of_drops(measured, stored, rows, lost, every_event=every_event)
        result = replace(result, causes=(*result.causes, *lines))
        result = result.noted(*notes.on_the_detector(measured, stored))
    # What unlabelled data loses are alerts, which have no names that an operator would know.
    labelled = [name for name in lost if not measured.runs[name].points.dataset.unlabelled]
    missed = [causes.incident_name(measured, name, it) for name in labelled for it in lost[name]]
    return replace(result, missed=tuple(dict.fromkeys(missed))).noted(*notes.on_runs(measured))


def result_of(
    measured: Measurement, outcome: Outcome, rows: Iterable[Row], before: Record | None = None
) -> Result:
    runs = measured.runs
    identities = {name: run.identity for name, run in runs.items()}
    rows = [_annotated(row, measured) if row.row in measured.metrics else row for row in rows]
    return Result(
        name=measured.subject.name,
        outcome=outcome,
        scores=with_units(rows, {name: run.points.in_time for name, run in runs.items()}),
        detector=measured.subject.detector,
        runs=measured.run_count,
        seeds=measured.seeds,
        seconds=measured.seconds,
        inputs={name: it["data"] for name, it in identities.items()},
        protocols={name: it["protocol"] for name, it in identities.items()},
        alert_rules={name: it["alerts"] for name, it in identities.items()},
        summary=summary(rows),
        totals=_totals(measured, before),
    )


def _totals(measured: Measurement, before: Record | None) -> str:
    """Say what the alerts achieve on the user's own data, whose incidents an operator knows."""
    totals = incidents.mean_totals([sample.findings for sample in measured.samples])
    own = [run for run in measured.runs.values() if not run.points.protocol.pinned]
    if totals is None or not own:
        return ""
    return incidents.totals_text(totals, before.totals if before else None, own[0])


def _annotated(row: Row, measured: Measurement) -> Row:
    """Add what chance gets, and a note if the value is undefined, constant or no better."""
    if row.now is None:
        return replace(row, note=measured.why_undefined(row.row))
    row = replace(row, chance=measured.chance(row.row))
    runs = [measured.runs[row.dataset]] if row.dataset else measured.runs.values()
    if row.dataset != WHOLE_SUITE and measured.runs[row.dataset].constant:
        return replace(row, note=CONSTANT, constant=True)
    # Few false alerts are no worse than chance, even where a detector finds nothing.
    can_beat_chance = row.higher_is_better and any(run.labels.any() for run in runs)
    step = resolution(measured.metrics[row.row].span)
    if (
        can_beat_chance
        and row.chance is not None
        and row.now is not None
        and row.now - row.chance < step
    ):
        return replace(row, note=row.note or AT_CHANCE, at_chance=True)
    return row
