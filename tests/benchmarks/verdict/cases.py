"""A detector on a dataset, with its samples kept on disk so that each run is paid for once."""

import pickle
import re
import zlib
from itertools import product

import numpy as np

from pytest_tadeval.datasets import load_dataset
from pytest_tadeval.streaming import Run, evaluate
from pytest_tadeval.verdict.samples import Samples
from tests.benchmarks.verdict.changes import CODE_FAULTS, HARMLESS, SCORE_FAULTS, Changed

HEALTHY = "healthy"

# The two groups share no detector and no dataset.
GROUPS = {
    "tuning": product(
        ["river HalfSpaceTrees", "PySAD LODA", "PySAD xStream"],
        [
            "odds/cardio",
            "odds/letter",
            "odds/satimage-2",
            "nab/realTraffic/speed_7578",
            "nab/realAdExchange/exchange-3_cpc_results",
            "ucr/142_InternalBleeding6",
            "synthetic/spikes",
            "synthetic/level_shift",
        ],
    ),
    "held-out": product(
        ["river LODA", "PySAD RSHash", "PySAD HalfSpaceTrees"],
        [
            "odds/pendigits",
            "odds/pima",
            "odds/shuttle",
            "odds/vowels",
            "nab/realAWSCloudwatch/iio_us-east-1_i-a2eb1cd9_NetworkIn",
            "nab/realAdExchange/exchange-4_cpm_results",
            "nab/realTraffic/TravelTime_451",
            "ucr/136_InternalBleeding17",
            "ucr/161_WalkingAceleration1",
            "synthetic/variance_change",
            "synthetic/drift",
            "synthetic/broken_correlation",
        ],
    ),
}
GROUPS = {name: list(pairs) for name, pairs in GROUPS.items()}


class Case:
    def __init__(self, detector, dataset, cache):
        self.detector = detector
        self.dataset = load_dataset(dataset)
        self.path = cache / re.sub(r"\W", "_", f"{detector} {dataset}")
        self.samples = pickle.loads(self.path.read_bytes()) if self.path.exists() else {}

    def run(self, fault=HEALTHY, seed=0):
        def build(seed, n_features, n_points):
            return Changed(self.detector, fault, seed, n_features, n_points)

        protocol = {"max_points": 4000 if self.dataset.ordered else 1500}
        if self.dataset.X.shape[1] == 1:
            protocol["shingle"] = 8
        return evaluate(build, self.dataset, seed=seed, **protocol)

    def sample(self, change, seed):
        if (change, seed) not in self.samples:
            if change in CODE_FAULTS:
                self.samples[change, seed] = Samples(self.run(change, seed)).first
            else:
                self._sample_healthy_and_derived(seed)
        return self.samples[change, seed]

    def _sample_healthy_and_derived(self, seed):
        run = self.run(HEALTHY, seed)
        self.samples[HEALTHY, seed] = Samples(run).first
        for change, alter in (SCORE_FAULTS | HARMLESS).items():
            rng = np.random.RandomState(zlib.crc32(f"{self.path.name} {change} {seed}".encode()))
            scores = alter(run.scores, rng)
            altered = Run.from_scores(run.labels, scores, name=run.name, ordered=run.ordered)
            self.samples[change, seed] = Samples(altered).first

    def values(self, change, seeds):
        samples = [self.sample(change, seed) for seed in seeds]
        return {row: tuple(each.values[row] for each in samples) for row in samples[0].values}

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(pickle.dumps(self.samples))
