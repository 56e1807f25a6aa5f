"""Suites of real samples whose random numbers shift, with wrecked seeds on one dataset or on none.

A suite holds one detector's tables or its series, as these share their metrics. A dataset comes
into it several times, each with its own draw of the healthy seeds.
"""

import math
from contextlib import suppress
from itertools import cycle, islice
from statistics import fmean
from unittest.mock import patch

import numpy as np

from pytest_tadeval.baselines.record import DatasetRecord, Record
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.verdict import judge
from pytest_tadeval.verdict.noise import seeds as seed_noise
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.verdict.update.recording import seeds_wanted
from tests.benchmarks.verdict.cases import POOL, Case
from tests.benchmarks.verdict.changes import ONE_IN_FOUR
from tests.benchmarks.verdict.detectors import HEALTHY
from tests.benchmarks.verdict.trials import LABELLING
from tests.verdict.helpers import Drawn

SUITE_HEADERS = ["Change", "Cases", "Datasets", "Deep wrecks count", "Failed", "Share", "Runs"]
DATASETS = 17
SETTINGS = CheckSettings()


class Pool:
    """A case's healthy and wrecked values: a row for each metric, and a column for each seed."""

    def __init__(self, detector, dataset, cache):
        case = Case(detector, dataset, cache)
        self.metrics = tuple(metric for _, metric in case.record(HEALTHY, [0]).rows)
        self.kind = detector, self.metrics
        self.healthy = case.values(HEALTHY, range(POOL))
        self.auroc = self.healthy[self.metrics.index("auroc")].mean()
        seeds = [*range(20), *LABELLING]
        faulty = case.values(ONE_IN_FOUR, seeds)
        self.wrecked = faulty[:, (faulty != case.values(HEALTHY, seeds)).any(axis=0)]


def record_of(metrics, values):
    """From values by dataset, metric and seed. One dataset makes a single run."""

    def named(rows):
        return dict(zip(metrics, map(tuple, rows.tolist()), strict=True))

    parts = {
        str(index): DatasetRecord(data="", protocol={}, alerts="", metrics=named(rows))
        for index, rows in enumerate(values)
    }
    suite = named(values.mean(axis=0).round(6)) if len(values) > 1 else {}
    return Record(detector="any", seeding="seeded", first_seed=0, datasets=parts, suite=suite)


def trial(first, pools, size, wrecks, rng):
    """Record and check a suite around one case, which alone gets the wrecked seeds."""
    akin = [pool for pool in pools if pool.kind == first.kind]
    members = [first, *islice(cycle(rng.permutation(akin)), size - 1)]
    drawn = np.array([pool.healthy[:, rng.permutation(POOL)] for pool in members])
    before, after = np.split(drawn, 2, axis=2)
    hit = np.flatnonzero(rng.rand(POOL // 2) < wrecks)
    after[0][:, hit] = first.wrecked[:, rng.randint(first.wrecked.shape[1], size=len(hit))]

    stored = record_of(first.metrics, before[..., : judge.FEWEST_STORED])
    while (more := seeds_wanted(stored, SETTINGS)) > stored.seeds:
        stored = record_of(first.metrics, before[..., :more])
    verdict, _ = judge.judge(
        stored,
        Drawn(lambda k: record_of(first.metrics, after[..., :k])),
        SETTINGS,
        judge.TOUCHED_SEEDS,
    )
    return verdict.outcome is Outcome.REGRESSED, verdict.seeds


def measured(change, cases, pools, count, size, *, wrecks=0.25, deep=True):
    rng = np.random.RandomState(0)
    with patch.object(seed_noise, "DEEP", seed_noise.DEEP if deep else math.inf):
        found = [trial(case, pools, size, wrecks, rng) for case in islice(cycle(cases), count)]
    failed, runs = zip(*found, strict=True)
    figures = f"{sum(failed)} of {count:,}", f"{fmean(failed):.1%}", f"{fmean(runs):.1f}"
    return [change, len(cases), size, "" if size == 1 else "yes" if deep else "no", *figures]


def suite_table(group, cache, shifts):
    pools = []
    for case in group:
        with suppress(DetectorError):
            pools.append(Pool(*case, cache))
    table = []
    for low, high in [(0.9, 1), (0.7, 0.9)]:
        cases = [pool for pool in pools if low < pool.auroc <= high]
        change = f"{ONE_IN_FOUR}, from an AUROC of {low} to {high}"
        table += [
            measured(change, cases, pools, shifts // 5, size, deep=deep)
            for size, deep in [(1, True), (DATASETS, False), (DATASETS, True)]
            if cases
        ]
    return [*table, measured("a harmless shift", pools, pools, shifts, DATASETS, wrecks=0)]
