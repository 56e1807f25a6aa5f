"""A detector on a dataset. Its scores are kept on disk, so that each run is paid for once."""

import pickle
import re
import zlib
from functools import cached_property, partial
from itertools import product
from pathlib import Path

import numpy as np

from pytest_tadeval import evaluate, load_dataset
from pytest_tadeval.baselines.record import DatasetRecord, Record
from pytest_tadeval.verdict.measurement import Measurement
from tests.benchmarks.verdict.changes import HARMLESS, SCORE_FAULTS
from tests.benchmarks.verdict.detectors import HEALTHY, code_faults, scores_of

# The two groups share no dataset. The rule was fixed before the second was looked at.
DETECTORS = {
    "tuning": [
        "river HalfSpaceTrees",
        "PySAD LODA",
        "PySAD RSHash",
        "scikit-learn GaussianMixture",
        "scikit-learn KMeans",
        "PyOD Sampling",
    ],
    "held-out": [
        "scikit-learn IsolationForest",
        "PyOD LODA",
        "PyOD CBLOF",
        "river MinMaxScaler | HalfSpaceTrees",
        "PySAD HalfSpaceTrees",
    ],
}
DATASETS = {
    "tuning": [
        "odds/cardio",
        "odds/pima",
        "odds/satimage-2",
        "nab/realTraffic/speed_7578",
        "nab/realAdExchange/exchange-3_cpc_results",
        "ucr/142_InternalBleeding6",
        "synthetic/spikes",
        "synthetic/level_shift",
    ],
    "held-out": [
        "odds/ionosphere",
        "odds/satellite",
        "odds/wbc",
        "nab/realAWSCloudwatch/rds_cpu_utilization_cc0c53",
        "nab/realAWSCloudwatch/ec2_cpu_utilization_825cc2",
        "nab/realAdExchange/exchange-2_cpm_results",
        "nab/realTraffic/occupancy_t4013",
        "synthetic/contextual",
        "synthetic/frequency_change",
    ],
}
GROUPS = {name: list(product(DETECTORS[name], DATASETS[name])) for name in DETECTORS}
POOL = 128
"""Healthy seeds, from which each shift of the random numbers draws its two halves."""


def replay(X, seed, *, cache, detector, change, draws=None):
    """The detector after an edit. `draws` maps each seed to the one whose numbers it draws."""
    seed = seed if draws is None else draws[seed]
    alter = (SCORE_FAULTS | HARMLESS).get(change)
    code, points = HEALTHY if alter else change, f"{zlib.crc32(X.tobytes()):08x}"
    path = Path(cache, re.sub(r"\W+", "_", detector), points, f"{code} {seed}.npy")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, scores_of(detector, code, X, seed))
    rng = np.random.RandomState(zlib.crc32(f"{detector} {points} {change} {seed}".encode()))
    return alter(np.load(path), rng) if alter else np.load(path)


def run_on(function, dataset, seed=0):
    protocol = {"max_points": 4000 if dataset.ordered else 1500}
    if dataset.X.shape[1] == 1:
        protocol["shingle"] = 8
    return evaluate(function, dataset, seed=seed, **protocol)


class Case:
    def __init__(self, detector, dataset, cache):
        self.detector, self.dataset, self.cache = detector, load_dataset(dataset), cache
        self.faults = (*code_faults(detector), *SCORE_FAULTS)
        self.path = cache / re.sub(r"\W+", "_", f"values {detector} {dataset}")
        self.samples = pickle.loads(self.path.read_bytes()) if self.path.exists() else {}
        self.rng = np.random.RandomState(zlib.crc32(self.path.name.encode()))

    def run(self, change=HEALTHY, draws=None, seed=0):
        """What a test in the edited repository would pass to its check."""
        edit = {"cache": str(self.cache), "detector": self.detector, "change": change}
        return run_on(partial(replay, **edit, draws=draws), self.dataset, seed)

    @cached_property
    def metrics(self):
        """The baseline's metrics. Scores that a fault makes 0 or 1 would get more by default."""
        return list(self.run().metrics)

    def record(self, change, seeds):
        """The values of these seeds, from the cache, for the trials that are drawn by thousands."""
        for seed in seeds:
            if (change, seed) not in self.samples:
                first = Measurement.of(self.run(change, seed=seed), self.metrics).first
                values = {metric: value for (_, metric), value in first.values.items()}
                self.samples[change, seed] = values, *first.checksums.values()
        values, checksums = zip(*(self.samples[change, seed] for seed in seeds), strict=True)
        metrics = {name: tuple(each[name] for each in values) for name in values[0]}
        part = DatasetRecord(data="", protocol={}, alerts="", metrics=metrics, checksums=checksums)
        return Record(detector="any", seeding="seeded", first_seed=0, datasets={"data": part})

    def values(self, change, seeds):
        """A row for each metric, and a column for each seed."""
        return np.array(list(self.record(change, seeds).rows.values()))

    def halves(self):
        """The seeds of a baseline and of a harmless shift of its random numbers."""
        return self.rng.permutation(POOL).reshape(2, -1).tolist()

    def save(self):
        self.path.write_bytes(pickle.dumps(self.samples))
