"""A user's test module for tests/releases/cost.py. FAULT slows its detectors or makes them leak."""

import copy
import json
import os
import time
from pathlib import Path

import numpy as np
import pytest
from pysad import models
from river import anomaly, preprocessing

from pytest_tadeval import Dataset, evaluate
from pytest_tadeval.detectors.digest import code_digest

FAULT = os.environ.get("FAULT")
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
COPIES = []


class Faulty:
    """Does the work of three detectors, two of them outside its state, or keeps 8 bytes a point."""

    def __init__(self, model):
        self.model, self.kept = model, bytearray()
        COPIES[:] = [model] + [copy.deepcopy(model) for _ in range(2 * (FAULT == "slow"))]
        self.leak = b"12345678" * (FAULT == "leak")


class FaultyRiver(Faulty):
    def score_one(self, x):
        return max([model.score_one(x) for model in COPIES])

    def learn_one(self, x):
        self.kept += self.leak
        for model in COPIES:
            model.learn_one(x)


class FaultyPysad(Faulty):
    def score_partial(self, X):
        return max([model.score_partial(X) for model in COPIES])

    def fit_partial(self, X):
        self.kept += self.leak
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
    detector, data = SECOND_LONG[name]
    data = [noise(points) for points in data]
    # Neither side pays for the first imports, or for the first reading of the detector's source.
    first = evaluate(detector, noise(100))
    first.metrics["auroc"], code_digest(first.recipe, first.points)
    started = time.process_time()
    check(tad_baseline, tad_suite(detector, data), cost == "on")
    with Path("seconds.jsonl").open("a") as file:
        print(json.dumps([name, cost, time.process_time() - started]), file=file)
