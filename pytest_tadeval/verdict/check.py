"""One check from start to end: is there anything to compare, and what does comparing show?"""

import dataclasses
from functools import partial

from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, MetricKey, Record
from pytest_tadeval.errors import TadError
from pytest_tadeval.verdict import comparability, unscaled
from pytest_tadeval.verdict.cost import CostVerdict, cost_limits
from pytest_tadeval.verdict.explain import causes
from pytest_tadeval.verdict.explain.failure import summary
from pytest_tadeval.verdict.explain.notes import on_scores
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.judge import (
    WIDE_LOOK,
    Verdict,
    judge,
    lost_on_unscaled,
    unscaled_drops,
)
from pytest_tadeval.verdict.noise.seeds import defined
from pytest_tadeval.verdict.recording import record
from pytest_tadeval.verdict.result import (
    AT_CHANCE,
    CONSTANT,
    Outcome,
    Result,
    Row,
    most_urgent,
    with_units,
)
from pytest_tadeval.verdict.rounding_probe import rounding_drops
from pytest_tadeval.verdict.samples import Samples
from pytest_tadeval.verdict.tolerances import CheckSettings, loosened, resolution

_NOT_REPEATED = (
    "The run that the test made is worse than every stored seed, and its seed does not give it "
    "again, so it is judged alone. Does the detector depend on something that has changed since?"
)


def check(
    samples: Samples,
    stored: Record | None,
    settings: CheckSettings,
    *,
    allow_constant: bool = False,
    same_detector: bool = True,
) -> Result:
    """Judge a run or a suite against its baseline, if it has one."""
    settings.validate(samples.metrics, samples.scales, {metric for _, metric in samples.floors})
    labelled = [run for run in samples.runs.values() if run.labels.any()]
    if labelled and all(run.constant for run in labelled) and not allow_constant:
        return describe(samples, Outcome.CONSTANT, labelled[0].hint)
    if stored is None and not samples.has_values:
        reasons = dict.fromkeys(_why_undefined(samples, row) for row in samples.metrics)
        return describe(samples, Outcome.UNDEFINED, *reasons)
    limits = cost_limits(settings.cost)
    touched = bool(limits and stored and not _is_untouched(samples, stored))
    cost = samples.cost = CostVerdict(samples.subject, stored, limits, samples.jobs, touched)
    if stored is None:
        result = describe(samples, Outcome.NEW, causes.hint(samples))
    elif apart := _mismatches(samples, stored):
        result = describe(samples, Outcome.NOT_COMPARABLE, *apart)
    else:
        result = _compared(samples, stored, settings, same_detector)
        wider = loosened(stored, settings)
        result = replace(result, seeding=stored.seeding, exact=settings.exact, loosened=wider)
    return result.joined(cost.outcome, cost.scores, cost.causes)


def check_against(samples: Samples, reference: Samples, settings: CheckSettings) -> Result:
    """Judge a run or a suite against another detector's, in place of a stored baseline."""
    stored = replace(record(reference, settings, alone=True), code="")
    return check(samples, stored, settings, same_detector=False)


def describe(samples: Samples, outcome: Outcome, *notes: str) -> Result:
    """The first seed's scores, with no baseline beside them."""
    scores = tuple(
        Row(
            *row,
            Outcome.UNDEFINED if value is None else outcome,
            now=value,
            higher_is_better=(scale := samples.scales[row[1]]).higher_is_better,
            span=scale.span,
            settings=scale.settings,
        )
        for row, value in samples.first.values.items()
    )
    return _result(samples, outcome, annotated(scores, samples)).noted(*notes)


def annotated(scores: tuple[Row, ...], samples: Samples) -> tuple[Row, ...]:
    """The scores with what chance gets, and with a note on any that needs one."""
    return tuple(_annotated(score, samples) for score in scores)


def _mismatches(samples: Samples, stored: Record) -> list[str]:
    # The default metrics have grown since format 1, whose baselines keep guarding what they hold.
    may_add = stored.is_format_1 and samples.by_default
    first = samples.beside(stored, 1)
    return list(comparability.mismatches(stored, first, may_add_metrics=may_add))


def _compared(
    samples: Samples, stored: Record, settings: CheckSettings, same_detector: bool
) -> Result:
    if not samples.subject.repeatable:
        settings = dataclasses.replace(settings, seeds=1)
    untouched = _is_untouched(samples, stored) and not settings.all_seeds
    wide = samples.seeds_to_see_chance if stored.seeding == "deterministic" else WIDE_LOOK
    verdict = _judged(samples, stored, settings, 1 if untouched else wide)
    notes: list[str] = []
    if _first_run_stands_apart(samples, stored, verdict):
        alone = dataclasses.replace(settings, seeds=1)
        verdict = judge(stored, partial(samples.beside, stored), alone, 1)
        notes.append(_NOT_REPEATED)
    scores, outcome = annotated(verdict.scores, samples), verdict.outcome
    now = samples.beside(stored, verdict.seeds)
    if same_detector and (doubt := comparability.another_detector(stored, now, outcome)):
        scores = tuple(map(comparability.not_compared, scores))
        outcome = most_urgent([outcome, Outcome.NOT_COMPARABLE])
        notes.append(doubt)
    if stored.unscaled and not untouched and outcome is not Outcome.REGRESSED:
        raw_outcome, drops = _on_unscaled_values(samples, stored.unscaled, settings)
        scores, outcome = scores + drops, most_urgent([outcome, raw_outcome])
    if outcome is Outcome.MOVED_SCORES:
        now = samples.record(1)
    notes += on_scores(outcome, scores, stored, now)
    result = _result(samples, outcome, scores).noted(*notes)
    if verdict.outcome is Outcome.REGRESSED:
        events = causes.of_drops(samples, stored, verdict.scores)
        result = replace(result, causes=(*result.causes, *events))
        result = result.noted(causes.hint(samples), *causes.on_the_detector(samples, stored))
    return result


def _is_untouched(samples: Samples, stored: Record) -> bool:
    """Whether one run will do: it gave its stored scores, and the code is as it was recorded."""
    if stored.seeding == "unrepeatable" or not _first_run_is_as_stored(samples, stored):
        return False
    # Format 1 has no digest of the code, and is trusted as it was by the release that wrote it.
    return stored.is_format_1 or stored.code == samples.code != ""


def _judged(
    samples: Samples,
    stored: Record,
    settings: CheckSettings,
    fewest: int,
    *,
    one_of_many: bool = False,
) -> Verdict:
    """The verdict on seed noise, and for a deterministic detector's drops, on rounding."""
    take = partial(samples.beside, stored)
    verdict = judge(stored, take, settings, fewest, one_of_many=one_of_many)
    drops = [score for score in verdict.scores if score.outcome is Outcome.REGRESSED]
    can_probe = stored.seeding == "deterministic" and samples.subject.repeatable
    if drops and can_probe and not sameness.varies(take(verdict.seeds)):
        samples.rounding = rounding_drops(samples, stored, drops)
        if samples.rounding:
            verdict = judge(stored, take, settings, fewest, one_of_many=one_of_many)
    return verdict


def _first_run_stands_apart(samples: Samples, stored: Record, verdict: Verdict) -> bool:
    """Whether later seeds must not outvote the test's own run, as they are of another detector."""
    passed = verdict.seeds > 1 and verdict.outcome is not Outcome.REGRESSED
    if not passed or stored.seeding == "unrepeatable" or _first_run_is_as_stored(samples, stored):
        return False
    before = stored.rows

    def is_below_all(score: Row) -> bool:
        sign, first = (1 if score.higher_is_better else -1), samples.first.values[score.row]
        values = defined(before[score.row])
        if first is None or not len(values):
            return False
        return bool((sign * (values - first) > (score.tolerance or 0)).all())

    return any(map(is_below_all, verdict.scores)) and not samples.repeats_itself()


def _first_run_is_as_stored(samples: Samples, stored: Record) -> bool:
    return sameness.reproduces(stored, samples.beside(stored, 1))


def _on_unscaled_values(
    samples: Samples, stored: Record, settings: CheckSettings
) -> tuple[Outcome, tuple[Row, ...]]:
    """The outcome on unscaled values, where no gain counts, and the rows that dropped there."""
    try:
        raw = unscaled.of_datasets(samples, stored.datasets)
        if flat := unscaled.gone_constant(raw, stored):
            return Outcome.REGRESSED, lost_on_unscaled(stored, settings, flat, CONSTANT)
        with unscaled.counted_for(samples, raw):
            verdict = _judged(raw, stored, settings, 1, one_of_many=True)
    except TadError as error:
        reason, leading = str(error).splitlines()[0], [name for name, _ in stored.leading_rows]
        return Outcome.REGRESSED, lost_on_unscaled(stored, settings, leading, reason)
    outcome = Outcome.WITHIN_NOISE if verdict.outcome is Outcome.IMPROVED else verdict.outcome
    return outcome, unscaled_drops(verdict.scores)


def _result(samples: Samples, outcome: Outcome, scores: tuple[Row, ...]) -> Result:
    identities = {name: run.identity for name, run in samples.runs.items()}
    protocols = {name: it["protocol"] for name, it in identities.items()}
    return Result(
        name=samples.subject.name,
        outcome=outcome,
        scores=with_units(scores, protocols),
        detector=samples.subject.detector,
        runs=samples.count,
        seconds=samples.seconds,
        inputs={name: it["data"] for name, it in identities.items()},
        protocols=protocols,
        alert_rules={name: it["alerts"] for name, it in identities.items()},
        summary=summary(scores),
    )


def _annotated(score: Row, samples: Samples) -> Row:
    if score.now is None:
        return replace(score, note=_why_undefined(samples, score.row))
    chance, note = samples.chance(score.row), score.note
    runs = [samples.runs[score.dataset]] if score.dataset else samples.runs.values()
    if score.dataset != WHOLE_SUITE and samples.runs[score.dataset].constant:
        note = CONSTANT
    elif chance is not None and any(run.labels.any() for run in runs):  # else none beats chance
        edge = score.now - chance if score.higher_is_better else chance - score.now
        note = AT_CHANCE if edge < resolution(samples.metrics[score.row].span) else note
    return replace(score, chance=chance, note=note)


def _why_undefined(samples: Samples, row: MetricKey) -> str:
    return str(getattr(samples.value(row), "reason", "it has no value for some seeds"))
