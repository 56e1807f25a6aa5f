"""One check from start to end: is there anything to compare, and what does comparing show?"""

from collections.abc import Iterator
from dataclasses import replace as replace_field

from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, MetricKey, Record, digest
from pytest_tadeval.verdict import events, update
from pytest_tadeval.verdict.judge import Verdict, as_recorded, judge, mismatches
from pytest_tadeval.verdict.result import AT_CHANCE, CONSTANT, Outcome, Proposal, Result, Score
from pytest_tadeval.verdict.samples import Samples, resolution
from pytest_tadeval.verdict.tolerances import CheckSettings

_EVENTS_SHOWN = 5


def check(
    samples: Samples, stored: Record | None, limits: CheckSettings, *, allow_constant: bool = False
) -> Result:
    """Judge a run or a suite against its baseline, if it has one."""
    limits.validate(samples.scales)
    labelled = [run for run in samples.runs.values() if run.labels.any()]
    if labelled and all(run.constant for run in labelled) and not allow_constant:
        return describe(samples, Outcome.CONSTANT, labelled[0].hint)
    if stored is None:
        if has_values(samples):
            return describe(samples, Outcome.NEW)
        reasons = dict.fromkeys(_why_undefined(samples, row) for row in samples.metrics)
        return describe(samples, Outcome.UNDEFINED, *reasons)
    identities = {name: run.identity for name, run in samples.runs.items()}
    if reasons_apart := list(mismatches(stored, identities, samples.scales, list(samples.metrics))):
        return describe(samples, Outcome.NOT_COMPARABLE, *reasons_apart)
    if not samples.subject.repeatable:
        limits = replace_field(limits, seeds=1)
    verdict = judge(stored, samples.first, samples.take, limits)
    result = _result(
        samples, verdict.outcome, verdict.scores, tuple(_causes(samples, stored, verdict))
    )
    return replace(result, seeding=stored.seeding)


def describe(samples: Samples, outcome: Outcome, *causes: str) -> Result:
    """The first seed's scores, with no baseline beside them."""
    scores = tuple(
        Score(
            *row,
            Outcome.UNDEFINED if value is None else outcome,
            now=value,
            higher_is_better=samples.metrics[row].higher_is_better,
        )
        for row, value in samples.first.values.items()
    )
    return _result(samples, outcome, scores, tuple(filter(None, causes)))


def has_values(samples: Samples) -> bool:
    return any(value is not None for value in samples.first.values.values())


def needs_recording(
    result: Result, samples: Samples, stored: Record | None, limits: CheckSettings
) -> bool:
    """Whether an update has anything to write."""
    if stored is None or result.outcome.moved or not result.outcome.guarded:
        return result.outcome.moved
    if stored.seeding == "untried" and limits.seeds > 1 and samples.subject.repeatable:
        return True
    random = stored.seeding in ("seeded", "unrepeatable")
    if random and update.seeds_wanted(stored.rows, stored.scales, limits) > stored.seeds:
        return True
    # An unrepeatable detector is never unchanged, and its noise is not worth a diff.
    return result.outcome is Outcome.WITHIN_NOISE and stored.seeding != "unrepeatable"


def propose(
    result: Result, samples: Samples, stored: Record | None, limits: CheckSettings
) -> Result:
    """Add the baseline that would accept this result, unless none may."""
    if result.outcome is Outcome.CONSTANT or not has_values(samples):
        return result
    record = update.record(samples, limits)
    if result.outcome in (Outcome.NEW, Outcome.NOT_COMPARABLE):
        scores = as_recorded(record, result.outcome, limits)
        result = replace(result, scores=tuple(_annotated(score, samples) for score in scores))
    return replace(
        result,
        runs=samples.count,
        seconds=samples.seconds,
        seeding=record.seeding,
        proposal=Proposal(record, digest(stored)),
    )


def _result(
    samples: Samples, outcome: Outcome, scores: tuple[Score, ...], causes: tuple[str, ...]
) -> Result:
    return Result(
        name=samples.subject.name,
        outcome=outcome,
        scores=tuple(_annotated(score, samples) for score in scores),
        detector=samples.subject.detector,
        runs=samples.count,
        seconds=samples.seconds,
        inputs={name: run.identity["data"] for name, run in samples.runs.items()},
        causes=causes,
    )


def _annotated(score: Score, samples: Samples) -> Score:
    row = (score.dataset, score.metric)
    if score.now is None:
        return replace(score, note=_why_undefined(samples, row))
    chance, note = samples.chance(row), ""
    if score.dataset != WHOLE_SUITE and samples.runs[score.dataset].constant:
        note = CONSTANT
    elif chance is not None:
        edge = score.now - chance if score.higher_is_better else chance - score.now
        note = AT_CHANCE if edge < resolution(samples.metrics[row].span) else ""
    return replace(score, chance=chance, note=note)


def _why_undefined(samples: Samples, row: MetricKey) -> str:
    return str(getattr(samples.value(row), "reason", "it has no value for some seeds"))


def _causes(samples: Samples, stored: Record, verdict: Verdict) -> Iterator[str]:
    """The events behind the worst drops, and what the detector's scores suggest."""
    if verdict.outcome is not Outcome.REGRESSED:
        return
    worst_first = sorted(
        verdict.scores, key=lambda score: (score.outcome is not Outcome.REGRESSED, -score.loss)
    )
    datasets = dict.fromkeys(score.dataset for score in worst_first if score.dataset)
    for name in list(datasets)[:2]:
        run, before = samples.runs[name], stored.datasets[name].events
        now = events.average_events(samples.events(name, verdict.seeds))
        if before and now and len(before.found) == len(now.found):
            worse = events.worsened_events(before, now)
            shown = worse[: _EVENTS_SHOWN if len(datasets) == 1 else 2]
            if worse:
                place = f" of {name}" if len(datasets) > 1 else ""
                yield f"{len(worse):,} of the {len(now.found):,} events{place} got worse:"
            for event in shown:
                yield f"  {events.where(run, event)}: {events.what_happened(before, now, event)}"
        if run.hint and len(datasets) == 1:
            yield run.hint
