"""Rounding and real edits in deterministic detectors whose scores are full of ties."""

import warnings
from functools import partial

import numpy as np
from sklearn.neighbors import LocalOutlierFactor

from pytest_tadeval import load_dataset
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.verdict.update.recording import record
from tests.benchmarks.verdict.cases import run_on
from tests.benchmarks.verdict.trials import HARM, RULE, Trial, checked


def moving_mean(X, length=5, by_cumsum=False, noise=0.0):
    values = np.append(np.full(length, X[0, -1]), X[:, -1])
    if by_cumsum:
        return (np.cumsum(values)[length:] - np.cumsum(values)[:-length]) / length
    means = np.convolve(values, np.ones(length) / length, "valid")[1:]
    return means * (1 + noise * np.random.RandomState(0).normal(size=len(X)))


def local_outliers(X, neighbours=20, offset=0.0):
    """An offset changes no distance but by rounding, as another processor would."""
    with warnings.catch_warnings(action="ignore"):
        return -LocalOutlierFactor(neighbours).fit(X + offset).negative_outlier_factor_


ROUNDING = {
    "a mean by cumsum for convolve": (moving_mean, {"by_cumsum": True}),
    "noise of 1e-12 in a moving mean": (moving_mean, {"noise": 1e-12}),
    "LOF's distances round another way": (local_outliers, {"offset": 0.1}),
}
EDITS = {
    "a moving mean of 3 for 5": (moving_mean, {"length": 3}),
    "LOF with 15 neighbours for 20": (local_outliers, {"neighbours": 15}),
}


def deterministic_trials(name):
    """Each change both ways, as one of the two is usually a drop."""
    dataset, found = load_dataset(name), []
    for change, (detector, arguments) in (ROUNDING | EDITS).items():
        runs = [run_on(each, dataset) for each in (detector, partial(detector, **arguments))]
        for old, new in (runs, runs[::-1]):
            drop = max(old.metrics[metric] - new.metrics[metric] for metric in old.metrics)
            outcome = checked(new, record(Measurement.of(old), CheckSettings())[0])
            found.append(Trial(RULE, change, False, change in EDITS and drop >= HARM, **outcome))
    return found
