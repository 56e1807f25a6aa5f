"""What an update writes: which checks get a baseline, and what it holds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from pytest_tadeval.baselines.record import (
    WHOLE_SUITE,
    DatasetRecord,
    Key,
    MetricKey,
    Record,
    Scale,
    Seeding,
    Values,
    digest,
)
from pytest_tadeval.verdict import statistics
from pytest_tadeval.verdict.check import annotated, as_recorded, has_values
from pytest_tadeval.verdict.result import Outcome, Proposal, Result
from pytest_tadeval.verdict.samples import Samples, average_events
from pytest_tadeval.verdict.tolerances import CheckSettings

# A detector that was handed the seed, or drew random numbers, may use them only now and then.
_SEEDS_TO_RULE_OUT_CHANCE = 5


@dataclass(frozen=True)
class UpdatePolicy:
    """Which baselines a session was asked for."""

    accept: bool = False
    """Store every baseline that is missing or out of date (--tad-update)."""
    record_missing: bool = False
    """Store the missing ones, whose tests still fail (--tad-baseline)."""
    propose: bool = False
    """Store nothing, but attach baselines to the results, for `accept` (a JSON report)."""

    def decide(
        self, result: Result, samples: Samples, stored: Record | None, limits: CheckSettings
    ) -> Result:
        """Add the baseline that would accept this result, if one is wanted and allowed."""
        if self.accept:
            wanted = needs_recording(result, samples, stored, limits)
        else:
            wanted = (self.propose and result.outcome.moved) or self._is_missing(result)
        if not wanted or result.outcome is Outcome.CONSTANT or not has_values(samples):
            return result
        return replace(_proposed(result, samples, stored, limits), accepted=self.accept)

    def stores(self, result: Result) -> bool:
        """Whether the result's baseline is written, and not just reported."""
        return result.proposal is not None and (result.accepted or self._is_missing(result))

    def records(self, results: Iterable[Result]) -> dict[Key, Record]:
        """All that the session writes."""
        due = filter(self.stores, results)
        return {each.key: each.proposal.record for each in due if each.key and each.proposal}

    def withhold(self, result: Result) -> Result:
        """The result of a check whose test did not pass, which must write nothing."""
        return replace(result, accepted=False, proposal=None) if self.stores(result) else result

    def _is_missing(self, result: Result) -> bool:
        return self.record_missing and result.outcome is Outcome.NEW


def needs_recording(
    result: Result, samples: Samples, stored: Record | None, limits: CheckSettings
) -> bool:
    """Whether an update has anything to write."""
    if stored is None or result.outcome.moved or not result.outcome.guarded:
        return result.outcome.moved
    if stored.seeding == "untried" and limits.seeds > 1 and samples.subject.repeatable:
        return True
    random = stored.seeding in ("seeded", "unrepeatable")
    if random and seeds_wanted(stored.rows, stored.scales, limits) > stored.seeds:
        return True
    # An unrepeatable detector is never unchanged, and its noise is not worth a diff.
    return result.outcome is Outcome.WITHIN_NOISE and stored.seeding != "unrepeatable"


def _proposed(
    result: Result, samples: Samples, stored: Record | None, limits: CheckSettings
) -> Result:
    new = record(samples, limits)
    if result.outcome in (Outcome.NEW, Outcome.NOT_COMPARABLE):
        scores = as_recorded(new, result.outcome, limits)
        result = replace(result, scores=tuple(annotated(score, samples) for score in scores))
    return replace(
        result,
        runs=samples.count,
        seconds=samples.seconds,
        seeding=new.seeding,
        proposal=Proposal(new, digest(stored)),
    )


def record(samples: Samples, limits: CheckSettings) -> Record:
    seeding = _seeding(samples, limits)
    seeds = 1
    if seeding in ("seeded", "unrepeatable"):
        while (wanted := seeds_wanted(samples.take(seeds), samples.scales, limits)) > seeds:
            seeds = wanted
    by_dataset: dict[str, dict[str, Values]] = {}
    for (dataset, metric), values in samples.take(seeds).items():
        by_dataset.setdefault(dataset, {})[metric] = values
    parts = {
        name: DatasetRecord(
            alerts=run.identity["alerts"],
            data=run.identity["data"],
            protocol=run.identity["protocol"],
            metrics=by_dataset.get(name, {}),
            scores=samples.first.scores[name],
            events=average_events(samples.events(name, seeds)),
        )
        for name, run in samples.runs.items()
    }
    scales = {name: scale for name, scale in samples.scales.items() if scale != Scale()}
    return Record(
        datasets=parts,
        first_seed=samples.subject.seed,
        seeding=seeding,
        scales=scales,
        suite=by_dataset.get(WHOLE_SUITE, {}),
        tolerance=limits.tolerance,
        dataset_tolerance=limits.dataset_tolerance,
    )


def seeds_wanted(
    rows: Mapping[MetricKey, Values], scales: Mapping[str, Scale], limits: CheckSettings
) -> int:
    """How many seeds a random detector with these values should have stored."""
    # One of many datasets is always noisy, so a suite goes by its means.
    leading = {row: values for row, values in rows.items() if row[0] == WHOLE_SUITE} or rows
    wanted = (
        statistics.seeds_to_store(values, limits.tolerated(row, scales.get(row[1], Scale()).span))
        for row, values in leading.items()
    )
    return min(max(wanted), limits.seeds)


def _seeding(samples: Samples, limits: CheckSettings) -> Seeding:
    if limits.seeds == 1 or not samples.subject.repeatable:
        return "untried"
    seedless = all(run.randomness == "none" for run in samples.runs.values())
    trial = samples.samples(min(2 if seedless else _SEEDS_TO_RULE_OUT_CHANCE, limits.seeds))
    if all(sample == samples.first for sample in trial):
        return "deterministic"
    return "seeded" if samples.repeats_itself() else "unrepeatable"
