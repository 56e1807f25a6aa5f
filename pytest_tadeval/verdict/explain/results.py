"""Turn a measurement and its verdict into the result that reports show."""

import math
from collections.abc import Iterable

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import Record
from pytest_tadeval.streaming import runs_of
from pytest_tadeval.streaming.definition import mean_where_defined
from pytest_tadeval.verdict import incidents
from pytest_tadeval.verdict.explain import causes, notes
from pytest_tadeval.verdict.explain.failure import summary
from pytest_tadeval.verdict.judge import Verdict
from pytest_tadeval.verdict.measurement import Measurement, rounded
from pytest_tadeval.verdict.result import AT_CHANCE, CONSTANT, Result, Row, with_units
from pytest_tadeval.verdict.tolerances import CheckSettings, resolution


def described(measured: Measurement, outcome: Outcome, before: Record | None = None) -> Result:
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
    result = result_of(measured, outcome, rows, before)
    reasons = [row.note for row in result.scores if outcome is Outcome.UNDEFINED]
    return result.noted(*reasons, *notes.on_runs(measured))


def explained(
    measured: Measurement,
    stored: Record,
    verdict: Verdict,
    lost: incidents.Lost,
    settings: CheckSettings,
) -> Result:
    """Return the result of a comparison, which says where and why a metric dropped."""
    outcome, rows = verdict.outcome, verdict.rows
    result = result_of(measured, outcome, rows, stored)
    if outcome is Outcome.MOVED_SCORES:
        result = result.noted(notes.MOVED)
    if outcome is Outcome.REGRESSED:
        result = result.noted(*notes.on_drops(rows, measured.values()))
        lines = causes.of_drops(measured, stored, rows, lost, in_full=settings.verbose)
        result = replace(result, causes=(*result.causes, *lines))
        result = result.noted(*notes.on_the_detector(measured, stored))
    # What unlabelled data loses are alerts, which have no names that an operator would know.
    labelled = [name for name in lost if not measured.runs[name].points.dataset.unlabelled]
    missed = [causes.incident_name(measured, name, it) for name in labelled for it in lost[name]]
    # Ties that rounding made or broke do not fail an exact check.
    only_rounding = verdict.reproduces and outcome is Outcome.WITHIN_NOISE
    return replace(
        result.noted(*notes.on_runs(measured)),
        missed=tuple(dict.fromkeys(missed)),
        seeding=stored.seeding,
        exact=settings.exact and not only_rounding,
    )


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
        runs=len(measured.times),
        seeds=measured.seeds,
        seconds=sum(measured.times),
        inputs={name: it["data"] for name, it in identities.items()},
        protocols={name: it["protocol"] for name, it in identities.items()},
        alert_rules={name: it["alerts"] for name, it in identities.items()},
        summary=summary(rows),
        totals=_totals(measured, outcome, before),
    )


def _totals(measured: Measurement, outcome: Outcome, before: Record | None) -> str:
    """Say what the alerts achieve on the user's own data, whose incidents an operator knows."""
    own = [run for run in measured.runs.values() if not run.points.protocol.pinned]
    if not own or not (totals := incidents.mean_totals([it.totals for it in measured.samples])):
        return ""
    was = before.totals if before and outcome is not Outcome.UNCHANGED else None
    text = incidents.totals_text(totals, was or totals, own[0])
    # An alert that never stops touches an incident, so it would count as a perfect result.
    if (rate := mean_where_defined([run.alerts[-1].mean() for run in own])) > 0.5:
        text = f"alerts on {rate:.0%} of the rows; {text}"
    # The recording showed the mean of all seeds, from which one seed's totals differ.
    is_one_of_many = before and before.seeding == "seeded" and measured.seeds == 1 < before.seeds
    return f"{text} (seed {measured.subject.seed})" if is_one_of_many else text


def _annotated(row: Row, measured: Measurement) -> Row:
    """Add what chance gets, and a note if the value is undefined, constant or no better."""
    if row.now is None:
        return replace(row, note=measured.why_undefined(row.row))
    metric, runs = measured.metrics[row.row], runs_of(measured.part(row.row)).values()
    chance = None
    if metric.chance and not metric.corpus:
        levels = [metric.chance(run) for run in runs if not math.isnan(run.metrics[metric])]
        chance = rounded(mean_where_defined(levels), metric) if levels else None
    if row.dataset and measured.runs[row.dataset].constant:
        return replace(row, chance=chance, note=CONSTANT, constant=True)
    # Few false alerts are no worse than chance, even where a detector finds nothing.
    can_beat_chance = row.higher_is_better and any(run.labels.any() for run in runs)
    if can_beat_chance and chance is not None and row.now - chance < resolution(metric.span):
        return replace(row, chance=chance, note=row.note or AT_CHANCE, at_chance=True)
    return replace(row, chance=chance)
