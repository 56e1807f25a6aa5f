"""A user's test module for tests/releases/cost.py. That script rewrites FAULT."""

import copy
import functools
import json
import time
from pathlib import Path

import numpy as np
import pytest
from pysad import models
from river import anomaly, preprocessing

from pytest_tadeval import Dataset, evaluate

FAULT = ""
LOW, HIGH = [0.0], [1.0]
DETECTORS = {
    "Gaussian": lambda: anomaly.GaussianScorer(),
    "Deviation": lambda: anomaly.StandardAbsoluteDeviation(),
    "Predictive": lambda: anomaly.PredictiveAnomalyDetection(),
    "Trees": lambda: anomaly.HalfSpaceTrees(seed=0),
    "SVM": lambda: preprocessing.StandardScaler() | anomaly.OneClassSVM(),
    "Filter": lambda: anomaly.QuantileFilter(anomaly.HalfSpaceTrees(5, 6, seed=0), q=0.95),
    "LODA": lambda: models.LODA(random_state=0),
    "RSHash": lambda: models.RSHash(LOW, HIGH, num_components=20, random_state=0),
    "Storm": lambda: models.ExactStorm(window_size=500),
    "KNNCAD": lambda: models.KNNCAD(100),
    "xStream": lambda: models.xStream(10, 10, 5, random_state=0),
    "PysadTrees": lambda: models.HalfSpaceTrees(LOW, HIGH, max_depth=8, random_state=0),
    "Median": lambda: models.MedianAbsoluteDeviation(),
    "Entropy": lambda: models.RelativeEntropy(0.0, 1.0),
}
DATASETS = ["spikes", "level_shift", "drift", "variance_change"]
COPIES, NUMBERED, remembered = [], {}, functools.cache(abs)


class Faulty:
    """A detector with one of the faults of tests/releases/cost.py, or with none."""

    def __init__(self, model):
        self.model, self.kept, self.seen = model, bytearray(), 0
        # Two of the three that do the work lie outside the state.
        COPIES[:] = [model] + [copy.deepcopy(model) for _ in range(2 * (FAULT == "slow"))]

    def misbehave(self, value):
        self.seen += 1
        if FAULT == "leak":
            self.kept += b"12345678"
        elif FAULT == "cache":
            remembered(value)
        elif FAULT == "numbered":
            NUMBERED[self.seen] = value
        elif FAULT == "spike" and self.seen == 1000:
            np.empty(5_000_000, dtype=np.uint8)


class FaultyRiver(Faulty):
    def score_one(self, x):
        return max([model.score_one(x) for model in COPIES])

    def learn_one(self, x):
        self.misbehave(x[0])
        for model in COPIES:
            model.learn_one(x)


class FaultyPysad(Faulty):
    def score_partial(self, X):
        return max([model.score_partial(X) for model in COPIES])

    def fit_partial(self, X):
        self.misbehave(float(X[0]))
        for model in COPIES:
            model.fit_partial(X)


def check(tad_baseline, run, cost=True):
    tad_baseline.check(run, metrics=["auroc"], seeds=1, cost=cost, allow_constant=True)


@pytest.mark.parametrize("dataset", DATASETS)
@pytest.mark.parametrize("name", DETECTORS)
def test_unchanged(name, dataset, tad_run, tad_baseline):
    check(tad_baseline, tad_run(DETECTORS[name], f"synthetic/{dataset}"))


@pytest.mark.parametrize("dataset", DATASETS[:2])
@pytest.mark.parametrize("name", list(DETECTORS)[3:13])
def test_faulty(name, dataset, tad_run, tad_baseline):
    NUMBERED.clear()  # Only the first test that fills it would fail.

    def faulty():
        model = DETECTORS[name]()
        return (FaultyRiver if hasattr(model, "score_one") else FaultyPysad)(model)

    check(tad_baseline, tad_run(faulty, f"synthetic/{dataset}"))


def noise(points):
    random = np.random.RandomState(0)
    return Dataset(f"noise{points}", random.rand(points), random.rand(points) < 0.01)


SECOND_LONG = {
    "Gaussian": (DETECTORS["Gaussian"], [1_000_000]),
    "Trees": (DETECTORS["Trees"], [50_000]),
    "TreesSuite": (DETECTORS["Trees"], [2_000 + extra for extra in range(20)]),
    "LODA": (DETECTORS["LODA"], [30_000]),
    "CutForest": (lambda: models.RobustRandomCutForest(5, random_state=0), [3_000]),
}


@pytest.mark.parametrize("name", SECOND_LONG)
@pytest.mark.parametrize("cost", ["off", "on"])
def test_overhead(name, cost, tad_suite, tad_baseline):
    from pytest_tadeval.detectors.digest import digest_of  # The released version lacks it.

    detector, data = SECOND_LONG[name]
    data = [noise(points) for points in data]
    # Neither side pays for the first imports, or for the first reading of the detector's source.
    first = evaluate(detector, noise(100))
    first.metrics["auroc"], digest_of(first.recipe, first.points, first.seed)
    started = time.process_time()
    check(tad_baseline, tad_suite(detector, data), cost == "on")
    with Path("seconds.jsonl").open("a") as file:
        print(json.dumps([name, cost, time.process_time() - started]), file=file)
