"""Turn a measurement into a baseline, with as many seeds as the detector needs."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import partial

import numpy as np
from msgspec.structs import replace

from pytest_tadeval import progress
from pytest_tadeval.baselines.record import (
    WHOLE_SUITE,
    DatasetRecord,
    Record,
    Scale,
    Seeding,
    Values,
    as_table,
)
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict import incidents, unscaled
from pytest_tadeval.verdict.conditions.recorded import conditions_of
from pytest_tadeval.verdict.events import average_events
from pytest_tadeval.verdict.judge import FEWEST_STORED, detects_its_aim
from pytest_tadeval.verdict.measurement import Measurement, digest_of_all
from pytest_tadeval.verdict.noise.seeds import mean_of
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.wording import duration_name, printable

LONG_SECONDS = 60
MOST_EVENTS = 1000
"""For one dataset. Events only explain a drop, and a sample of them does that too."""
LUMPY = 0.75
"""If no more than this share of the seeds' values differ, a detector gets all the seeds allowed."""


def record(
    measured: Measurement, settings: CheckSettings, stored: Record | None = None
) -> tuple[Record, Measurement]:
    """Return a new baseline, and the measurement with the further runs that it took.

    It has no fewer seeds than the `stored` one, and keeps guarding its unscaled runs.
    """
    new, measured = record_seeds(measured, settings, stored)
    before = stored.unscaled if stored else None
    if raw := unscaled.where_it_copes(measured, before.datasets if before else (), new.seeds):
        new = replace(new, unscaled=_bare(_record_of(raw, raw.seeds, new.seeding, before)))
        measured = measured.counting(raw)
    return with_heading(new, measured, settings), measured


def record_seeds(
    measured: Measurement, settings: CheckSettings, stored: Record | None = None
) -> tuple[Record, Measurement]:
    """Find out what the seed does to the detector, and record as many seeds as that calls for."""
    if settings.seeds == 1 or not measured.subject.repeatable:
        return _record_of(measured, 1, "untried", stored), measured
    trial = min(measured.seeds_to_see_chance, settings.seeds)
    measured = measured.with_seeds(2)
    _tell_if_long(measured, settings)
    measured = measured.with_seeds(trial)
    if not measured.values(trial).varies:
        return _record_of(measured, 1, "deterministic", stored), measured
    measured, repeats = measured.repeated()
    seeding: Seeding = "seeded" if repeats else "unrepeatable"
    seeds = min(max(stored.seeds if stored else 0, FEWEST_STORED), settings.seeds)
    while True:
        measured = measured.with_seeds(seeds)
        new = _record_of(measured, seeds, seeding, stored)
        if (seeds := seeds_wanted(new, settings)) <= new.seeds:
            return new, measured


def with_heading(stored: Record, measured: Measurement, settings: CheckSettings) -> Record:
    """Bring up to date what the baseline says of the detector and the check."""
    means = {metric: mean_of(values) for (_, metric), values in stored.leading_rows.items()}
    digest = digest_of_all(measured.runs.values())
    return replace(
        stored,
        detector=measured.subject.detector,
        arguments=digest.arguments,
        code=digest.code,
        libraries=digest.libraries,
        means={name: mean and float(f"{mean:.4g}") for name, mean in means.items()},
        tolerance=settings.tolerance,
        dataset_tolerance=settings.dataset_tolerance,
    )


def seeds_wanted(stored: Record, settings: CheckSettings) -> int:
    """Return how many seeds a random detector with these values should have stored."""
    # Seeds that repeat each other have found a few optima, and a rare one may be far worse.
    # In a suite, a dataset that is easy or hopeless gives all seeds one value, which means nothing.
    distinct = [_distinct(part.metrics.values()) for part in stored.datasets.values()]
    fewest = min([_distinct(stored.leading_rows.values()), *(it for it in distinct if it > 1)])
    if fewest <= LUMPY * stored.seeds:
        return settings.seeds
    choices = range(min(FEWEST_STORED, settings.seeds), settings.seeds)
    return choices.start + bisect_left(
        choices, True, key=partial(detects_its_aim, stored, settings)
    )


def _record_of(
    measured: Measurement, seeds: int, seeding: Seeding, stored: Record | None
) -> Record:
    now = measured.values(seeds)
    table = as_table(now.rows)
    parts = {}
    for name, run in measured.runs.items():
        orders = [now.order(name, seed) for seed in range(seeds)]
        has_tails = any(order.near != order.strict for order in orders)
        parts[name] = DatasetRecord(
            **conditions_of(run, stored.datasets.get(name) if stored else None),
            score_range=_score_range(run),
            ranks=now.ranks(name),
            metrics=table.get(name, {}),
            checksums=now.checksums[name],
            orders=tuple(order.strict for order in orders),
            tails=tuple((order.near, order.distinct) for order in orders if has_tails),
            missed=tuple(sorted(now.misses[name])) if name in now.misses else None,
            events=average_events(measured.events(name, seeds), MOST_EVENTS),
        )
    return Record(
        detector=measured.subject.detector,
        totals=incidents.mean_totals([sample.totals for sample in measured.samples[:seeds]]),
        seeding=seeding,
        first_seed=measured.subject.seed,
        scales={name: scale for name, scale in measured.scales.items() if scale != Scale()},
        of_alerts=tuple(sorted(now.of_alerts)),
        floors=as_table(measured.floors),
        suite=table.get(WHOLE_SUITE, {}),
        datasets=parts,
    )


def _score_range(run: Run) -> tuple[float, ...]:
    """Return the lowest, the median and the highest score, to four digits."""
    scores = np.quantile(run.scores.clip(-1e100, 1e100), [0, 0.5, 1], method="lower")
    return tuple(float(f"{score:.4g}") + 0.0 for score in scores)


def _bare(raw: Record) -> Record:
    """Leave out of the unscaled baseline what its one metric has no use for."""
    unused = {"incidents": None, "excluded": None, "missed": None, "events": None}
    parts = {name: replace(part, **unused) for name, part in raw.datasets.items()}
    return replace(raw, totals=None, datasets=parts)


def _distinct(rows: Iterable[Values]) -> int:
    """Count the different results that the seeds gave."""
    return len(set(zip(*rows, strict=True)))


def _tell_if_long(measured: Measurement, settings: CheckSettings) -> None:
    """Tell a person who is about to wait long how long it will take."""
    each = measured.times[-1]  # The first run may have had to compile the detector.
    is_random = measured.values(2).varies
    runs = min(FEWEST_STORED if is_random else measured.seeds_to_see_chance, settings.seeds)
    if runs * each > LONG_SECONDS:
        check = printable(f"{measured.subject.detector} on {measured.subject.name}")
        fewer = "seeds=5, " if is_random and runs > 5 else ""
        progress.tell(
            f"Recording {check} takes {runs} or more runs of {duration_name(each)}: at least "
            f"{duration_name(runs * each)} of one core. To shorten it, pass {fewer}a lower "
            "max_points= or --tad-jobs."
        )
