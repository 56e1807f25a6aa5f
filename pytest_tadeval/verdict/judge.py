"""The verdict on a whole check: its rows weighed by the rule, on as few seeds as will do."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import asdict, replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, MetricKey, Record, Scale, Values
from pytest_tadeval.verdict import seed_noise
from pytest_tadeval.verdict.result import Outcome, Score
from pytest_tadeval.verdict.samples import Sample, resolution
from pytest_tadeval.verdict.tolerances import CheckSettings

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


def judge(
    stored: Record,
    first: Sample,
    take: Callable[[int], Mapping[MetricKey, Values]],
    limits: CheckSettings,
) -> Verdict:
    """Compare with a baseline. `take(k)` gives each row's values for the first k seeds."""
    most = min(stored.seeds, limits.seeds)
    looks = [1] if _reproduces(stored, first) else seed_noise.looks(most)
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
            seed_noise.same(rows[row][:1], [value], resolution(stored.scale(row[1]).span))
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
        criteria = seed_noise.Criteria(
            tolerance=limits.tolerance(metric, scale),
            level=seed_noise.LEVEL / groups / peers,
            step=resolution(scale.span),
            most_seeds=most,
            higher_is_better=scale.higher_is_better,
            lenient=lenient,
        )
        evidence = seed_noise.weigh(before[dataset, metric], values, criteria)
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
