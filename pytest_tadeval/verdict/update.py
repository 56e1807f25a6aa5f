"""Turning samples into a baseline, with as many seeds as the detector needs."""

from collections.abc import Mapping

from pytest_tadeval.baselines.record import (
    WHOLE_SUITE,
    DatasetRecord,
    MetricKey,
    Record,
    Scale,
    Seeding,
    Values,
)
from pytest_tadeval.verdict import seed_noise
from pytest_tadeval.verdict.events import average_events
from pytest_tadeval.verdict.samples import Samples
from pytest_tadeval.verdict.tolerances import CheckSettings

# A detector that was handed the seed, or drew random numbers, may use them only now and then.
_SEEDS_TO_RULE_OUT_CHANCE = 5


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
    return Record(parts, samples.subject.seed, seeding, scales, by_dataset.get(WHOLE_SUITE, {}))


def seeds_wanted(
    rows: Mapping[MetricKey, Values], scales: Mapping[str, Scale], limits: CheckSettings
) -> int:
    """How many seeds a random detector with these values should have stored."""
    # One of many datasets is always noisy, so a suite goes by its means.
    leading = {row: values for row, values in rows.items() if row[0] == WHOLE_SUITE} or rows
    wanted = (
        seed_noise.seeds_to_store(values, limits.tolerance(metric, scales.get(metric, Scale())))
        for (_, metric), values in leading.items()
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
