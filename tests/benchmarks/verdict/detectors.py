"""Real random detectors as functions from points to scores, with or without a fault in the code."""

import warnings

import numpy as np
import pysad.models as pysad
from pyod.models.cblof import CBLOF
from pyod.models.loda import LODA
from pyod.models.sampling import Sampling
from river import anomaly, preprocessing
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.mixture import GaussianMixture

HEALTHY = "healthy"
BATCH_FAULTS = ("stops learning", "half the features", "smaller model", "bad parameter")
STREAM_FAULTS = (*BATCH_FAULTS, "learns before scoring", "periodic reset")


class River:
    """A river detector behind PySAD's methods, so that one loop can break both."""

    def __init__(self, model):
        self.model = model

    def score_partial(self, x):
        return self.model.score_one(dict(enumerate(x.tolist())))

    def fit_partial(self, x):
        self.model.learn_one(dict(enumerate(x.tolist())))

    def fit_score_partial(self, x):
        point = dict(enumerate(x.tolist()))
        score = self.model.score_one(point)
        self.model.learn_one(point)
        return score


def trees(seed, fewer, bad):
    return anomaly.HalfSpaceTrees(10 // fewer, 2 if bad else 8, seed=seed)


# Each takes the seed, the points, a divisor for its size, and whether one parameter is badly set.
# All have their library's defaults but RSHash and PySAD's HalfSpaceTrees, which are slow.
STREAMING = {
    "river HalfSpaceTrees": lambda seed, X, fewer, bad: River(trees(seed, fewer, bad)),
    "river MinMaxScaler | HalfSpaceTrees": lambda seed, X, fewer, bad: River(
        preprocessing.MinMaxScaler() | trees(seed, fewer, bad)
    ),
    "PySAD LODA": lambda seed, X, fewer, bad: pysad.LODA(
        2 if bad else 10, 100 // fewer, random_state=seed
    ),
    "PySAD RSHash": lambda seed, X, fewer, bad: pysad.RSHash(
        X.min(axis=0), X.max(axis=0), 0.5 if bad else 0.015, 20 // fewer, random_state=seed
    ),
    "PySAD HalfSpaceTrees": lambda seed, X, fewer, bad: pysad.HalfSpaceTrees(
        X.min(axis=0), X.max(axis=0), 5 if bad else 100, 25 // fewer, 8, random_state=seed
    ),
}

# Each is fitted on its second argument, and returns the function that scores.
BATCH = {
    "scikit-learn GaussianMixture": lambda seed, X, fewer, bad: negated(
        GaussianMixture(2 if fewer > 1 else 4, reg_covar=1 if bad else 1e-6, random_state=seed)
        .fit(X)
        .score_samples
    ),
    "scikit-learn KMeans": lambda seed, X, fewer, bad: nearest(
        KMeans(40 if bad else 2 if fewer > 1 else 8, random_state=seed).fit(X).transform
    ),
    "scikit-learn IsolationForest": lambda seed, X, fewer, bad: negated(
        IsolationForest(
            n_estimators=100 // fewer, max_samples=4 if bad else "auto", random_state=seed
        )
        .fit(X)
        .score_samples
    ),
    "PyOD Sampling": lambda seed, X, fewer, bad: (
        Sampling(
            subset_size=20 // fewer, metric="cosine" if bad else "minkowski", random_state=seed
        )
        .fit(X)
        .decision_function
    ),
    "PyOD LODA": lambda seed, X, fewer, bad: (
        LODA(n_bins=2 if bad else 10, n_random_cuts=100 // fewer, random_state=seed)
        .fit(X)
        .decision_function
    ),
    "PyOD CBLOF": lambda seed, X, fewer, bad: (
        CBLOF(4 if fewer > 1 else 8, use_weights=bad, alpha=0.9, random_state=seed)
        .fit(X)
        .decision_function
    ),
}


def negated(score):
    return lambda X: -score(X)


def nearest(distances):
    return lambda X: distances(X).min(axis=1)


def code_faults(detector):
    return STREAM_FAULTS if detector in STREAMING else BATCH_FAULTS


def scores_of(detector, fault, X, seed):
    """The scores of one run, which are NaN if the detector raises."""
    X = X[:, : X.shape[1] // 2] if fault == "half the features" else X
    learned = len(X) // 5 if fault == "stops learning" else len(X)
    settings = (5 if fault == "smaller model" else 1, fault == "bad parameter")
    with warnings.catch_warnings(action="ignore"):
        try:
            if detector in BATCH:
                return BATCH[detector](seed, X[:learned], *settings)(X)
            return streamed(lambda: STREAMING[detector](seed, X, *settings), fault, X, learned)
        except (ValueError, ZeroDivisionError):
            return np.full(len(X), np.nan)


def streamed(build, fault, X, learned):
    model, scores = build(), np.empty(len(X))
    for index, x in enumerate(X):
        if fault == "periodic reset" and index % 400 == 399:
            model = build()
        if fault == "learns before scoring":
            model.fit_partial(x)
        frozen = index >= learned or fault == "learns before scoring"
        scores[index] = model.score_partial(x) if frozen else model.fit_score_partial(x)
    return scores
