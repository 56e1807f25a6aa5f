"""The verdict when one baseline has replaced another, for `diff`, `history` and --tad-base."""

from msgspec.structs import replace

from pytest_tadeval.baselines.record import MetricKey, Record
from pytest_tadeval.verdict import comparability
from pytest_tadeval.verdict.cost_rule import compare_costs
from pytest_tadeval.verdict.explain.failure import summary
from pytest_tadeval.verdict.explain.notes import on_scores
from pytest_tadeval.verdict.noise.judge import (
    FEWEST_STORED,
    as_recorded,
    lost_on_unscaled,
    unscaled_drops,
    weigh_records,
)
from pytest_tadeval.verdict.result import Outcome, Result, Row, most_urgent, with_units
from pytest_tadeval.verdict.tolerances import CheckSettings, loosened, wider_tolerances


def compare_records(before: Record | None, after: Record) -> Result:
    """Judge the later baseline as a check judges a run, by the earlier one's tolerances."""
    cost = compare_costs(before, after)
    return _compare_scores(before, after).joined(cost.outcome, cost.scores, cost.causes)


def _compare_scores(before: Record | None, after: Record) -> Result:
    settings = CheckSettings.of(after)
    if before is None:
        return _result(after, Outcome.NEW, as_recorded(after, Outcome.NEW, settings))
    causes = list(comparability.mismatches(before, after, may_add_metrics=before.is_format_1))
    apart = comparability.incomparable_rows(before, after)
    # A recording stops anywhere from FEWEST_STORED on, so only fewer seeds show a limit.
    limited = after.seeding != "deterministic" and after.seeds < FEWEST_STORED
    wider = loosened(before, settings.overridden(seeds=after.seeds if limited else None))
    # Format 1 stores no tolerance. The later one may narrow the default, and never widen it.
    narrower = before.is_format_1 and not wider_tolerances(before, settings)
    settings = settings if narrower else CheckSettings.of(before)
    verdict = weigh_records(before, after, settings, after.seeds, but=apart)
    scores = verdict.scores
    if doubt := comparability.another_detector(before, after, verdict.outcome):
        scores = tuple(map(comparability.not_compared, scores))
        causes.append(doubt)
    if len(scores) < len(after.rows):
        scores = _with_other_rows(scores, before, after, apart)
    if before.unscaled and not apart and verdict.outcome is not Outcome.REGRESSED:
        scores += _on_unscaled_values(before.unscaled, after, settings)
    outcomes = [verdict.outcome, *(it.outcome for it in scores if it.outcome is not Outcome.NEW)]
    outcome = most_urgent([*outcomes, *([Outcome.NOT_COMPARABLE] if causes else [])])
    result = replace(_result(after, outcome, scores), loosened=wider)
    return result.noted(*causes, *on_scores(outcome, scores, before, after))


def _result(record: Record, outcome: Outcome, scores: tuple[Row, ...]) -> Result:
    parts = record.datasets.items()
    protocols = {name: part.protocol for name, part in parts}
    return Result(
        "",
        outcome,
        with_units(scores, protocols),
        detector=record.detector,
        inputs={name: part.data for name, part in parts},
        protocols=protocols,
        alert_rules={name: part.alerts for name, part in parts},
        summary=summary(scores),
    )


def _with_other_rows(
    judged: tuple[Row, ...], before: Record, after: Record, apart: set[MetricKey]
) -> tuple[Row, ...]:
    """Every row of the later baseline: judged, new, or set beside a value of other conditions."""
    settings = CheckSettings.of(after)
    was = {score.row: score.now for score in as_recorded(before, Outcome.NEW, settings)}
    scores = {score.row: score for score in as_recorded(after, Outcome.NEW, settings)}
    for row in apart:
        scores[row] = replace(scores[row], outcome=Outcome.NOT_COMPARABLE, baseline=was[row])
    return tuple((scores | {score.row: score for score in judged}).values())


def _on_unscaled_values(was: Record, after: Record, settings: CheckSettings) -> tuple[Row, ...]:
    # A baseline stops holding a dataset's unscaled run once the detector cannot cope with it.
    raw = after.unscaled
    lost = (was.datasets.keys() & after.datasets.keys()) - set(raw.datasets if raw else ())
    scores = lost_on_unscaled(was, settings, lost, "it has stopped coping") if lost else ()
    if raw:
        apart = comparability.incomparable_rows(was, raw)
        verdict = weigh_records(was, raw, settings, raw.seeds, one_of_many=True, but=apart)
        scores += unscaled_drops(verdict.scores)
    return scores
