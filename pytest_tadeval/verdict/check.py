"""One check from start to end: is there anything to compare, and what does comparing show?"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from dataclasses import replace as replace_field

from msgspec.structs import asdict, replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, MetricKey, Record, Scale, Values
from pytest_tadeval.verdict import statistics
from pytest_tadeval.verdict.explanation import what_happened, worsened_events
from pytest_tadeval.verdict.result import AT_CHANCE, CONSTANT, Outcome, Result, Score
from pytest_tadeval.verdict.samples import Sample, Samples, average_events, resolution
from pytest_tadeval.verdict.tolerances import CheckSettings

_EVENTS_SHOWN = 5

Identities = Mapping[str, Mapping[str, str]]
"""For each dataset: its data, protocol and alerts."""


@dataclass(frozen=True)
class Verdict:
    scores: tuple[Score, ...]
    seeds: int
    settled: bool

    @property
    def outcome(self) -> Outcome:
        return min((score.outcome for score in self.scores), key=lambda outcome: outcome.urgency)


def check(
    samples: Samples, stored: Record | None, limits: CheckSettings, *, allow_constant: bool = False
) -> Result:
    """Judge a run or a suite against its baseline, if it has one."""
    limits.validate(samples.metrics, samples.scales, ())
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


def _result(
    samples: Samples, outcome: Outcome, scores: tuple[Score, ...], causes: tuple[str, ...]
) -> Result:
    return Result(
        name=samples.subject.name,
        outcome=outcome,
        scores=tuple(annotated(score, samples) for score in scores),
        detector=samples.subject.detector,
        runs=samples.count,
        seconds=samples.seconds,
        inputs={name: run.identity["data"] for name, run in samples.runs.items()},
        protocols={name: run.identity["protocol"] for name, run in samples.runs.items()},
        alert_rules={name: run.identity["alerts"] for name, run in samples.runs.items()},
        causes=causes,
    )


def annotated(score: Score, samples: Samples) -> Score:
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
        now = average_events(samples.events(name, verdict.seeds))
        if before and now and len(before.found) == len(now.found):
            worse = worsened_events(before, now)
            shown = worse[: _EVENTS_SHOWN if len(datasets) == 1 else 2]
            if worse:
                place = f" of {name}" if len(datasets) > 1 else ""
                yield f"{len(worse):,} of the {len(now.found):,} events{place} got worse:"
            for event in shown:
                yield f"  {run.event_name(event)}: {what_happened(before, now, event)}"
        if run.hint and len(datasets) == 1:
            yield run.hint


def judge(
    stored: Record,
    first: Sample,
    take: Callable[[int], Mapping[MetricKey, Values]],
    limits: CheckSettings,
) -> Verdict:
    """Compare with a baseline. `take(k)` gives each row's values for the first k seeds."""
    most = min(stored.seeds, limits.seeds)
    looks = [1] if _reproduces(stored, first) else statistics.looks(most)
    looks = [most] if limits.all_seeds else looks
    for seeds in looks:
        verdict = _weigh_rows(stored, take(seeds), limits, most)
        if verdict.outcome is Outcome.REGRESSED:
            return _weigh_rows(stored, take(seeds), limits, most, lenient=True)
        if verdict.settled:
            break
    return verdict


def _reproduces(stored: Record, first: Sample) -> bool:
    rows = stored.rows
    return (
        stored.seeding != "unrepeatable"
        and all(stored.datasets[name].scores == digest for name, digest in first.scores.items())
        and all(
            statistics.same(rows[row][:1], [value], resolution(stored.scale(row[1]).span))
            for row, value in first.values.items()
        )
    )


def _weigh_rows(
    stored: Record,
    now: Mapping[MetricKey, Values],
    limits: CheckSettings,
    most: int,
    lenient: bool = False,
) -> Verdict:
    before = stored.rows
    # The check's level is split between the suite's own rows and the datasets', then evenly.
    on_suite = sum(dataset == WHOLE_SUITE for dataset, _ in now)
    groups = 1 if on_suite in (0, len(now)) else 2
    scores, settled = [], True
    for (dataset, metric), values in now.items():
        scale = stored.scale(metric)
        peers = on_suite if dataset == WHOLE_SUITE else len(now) - on_suite
        criteria = statistics.Criteria(
            tolerance=limits.tolerated((dataset, metric), scale.span),
            level=statistics.LEVEL / groups / peers,
            step=resolution(scale.span),
            most_seeds=most,
            higher_is_better=scale.higher_is_better,
            lenient=lenient,
        )
        evidence = statistics.weigh(before[dataset, metric], values, criteria)
        settled &= evidence.settled
        scores.append(
            Score(
                dataset,
                metric,
                evidence.outcome,
                now=evidence.now,
                baseline=evidence.baseline,
                spread=evidence.spread,
                tolerance=criteria.tolerance,
                detectable=evidence.detectable,
                higher_is_better=scale.higher_is_better,
                span=scale.span,
                settings=scale.settings,
            )
        )
    return Verdict(tuple(scores), len(values), settled)


def compare_records(
    before: Record | None, after: Record
) -> tuple[Outcome, tuple[Score, ...], tuple[str, ...]]:
    """The outcome, the scores and any causes, when one baseline has replaced another."""
    rows = after.rows
    causes: tuple[str, ...] = ()
    if before is not None:
        identities = {name: asdict(part) for name, part in after.datasets.items()}
        scales = {metric: after.scale(metric) for _, metric in rows}
        causes = tuple(mismatches(before, identities, scales, list(rows)))
        if dropped := sorted({metric for _, metric in before.rows} - set(scales)):
            causes += (f"The baseline has stopped guarding {_some(dropped)}.",)
    if before is None or causes:
        outcome = Outcome.NEW if before is None else Outcome.NOT_COMPARABLE
        return outcome, as_recorded(after, outcome, CheckSettings()), causes
    # Lenient, because a reviewer wants to see every likely drop.
    verdict = _weigh_rows(before, rows, CheckSettings(), after.seeds, lenient=True)
    return verdict.outcome, verdict.scores, ()


def as_recorded(record: Record, outcome: Outcome, limits: CheckSettings) -> tuple[Score, ...]:
    """A new baseline's scores, with the drops that it will be able to see."""
    scores = _weigh_rows(record, record.rows, limits, record.seeds).scores
    return tuple(
        replace(score, baseline=None, outcome=outcome if score.outcome.guarded else score.outcome)
        for score in scores
    )


def mismatches(
    stored: Record, identities: Identities, scales: Mapping[str, Scale], rows: list[MetricKey]
) -> Iterator[str]:
    """Each reason why results made this way cannot be compared with the baseline."""
    if added := [name for name in identities if name not in stored.datasets]:
        yield f"The baseline has no results on {_some(added)}."
    if gone := [name for name in stored.datasets if name not in identities]:
        yield f"The baseline also covers {_some(gone)}."
    shared = [name for name in identities if name in stored.datasets]
    for aspect, noun in (("data", "data"), ("protocol", "protocol"), ("alerts", "alert rule")):
        was = {name: getattr(stored.datasets[name], aspect) for name in shared}
        if changed := [name for name in shared if was[name] != identities[name][aspect]]:
            before, now = was[changed[0]], identities[changed[0]][aspect]
            yield f"The {noun} changed on {_some(changed)}: was {before}, is {now}."
    known = stored.rows
    unstored = {row[1] for row in rows if row not in known and row[0] not in added}
    if unstored:
        yield f"The baseline does not hold {_some(sorted(unstored))}."
    for metric, scale in scales.items():
        if metric not in unstored and stored.scale(metric) != scale:
            before, now = _spelled(stored.scale(metric)), _spelled(scale)
            yield f"The settings of {metric} changed: was {before}, is {now}."


def _spelled(scale: Scale) -> str:
    direction = "higher" if scale.higher_is_better else "lower"
    return f"{scale.settings} (range {scale.span:g}, {direction} is better)".lstrip()


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
