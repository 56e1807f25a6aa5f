"""Random detectors, and the faults and harmless changes that are seeded into them."""

import numpy as np
import pysad.models as pysad
from river import anomaly


class River:
    """A river detector behind PySAD's methods, so that one wrapper can break both."""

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


# Each takes the seed, the number of features, a divisor for its ensemble, and whether one
# parameter is badly set. The slow ones have small ensembles, which makes them noisier to guard.
DETECTORS = {
    "river HalfSpaceTrees": lambda seed, d, fewer, bad: River(
        anomaly.HalfSpaceTrees(10 // fewer, 2 if bad else 8, window_size=100, seed=seed)
    ),
    "PySAD LODA": lambda seed, d, fewer, bad: pysad.LODA(
        2 if bad else 10, 100 // fewer, random_state=seed
    ),
    "PySAD xStream": lambda seed, d, fewer, bad: pysad.xStream(
        10, 10 // fewer, depth=1 if bad else 4, window_size=100, random_state=seed
    ),
    "river LODA": lambda seed, d, fewer, bad: River(
        anomaly.LODA(2 if bad else 10, 25 // fewer, seed=seed)
    ),
    "PySAD RSHash": lambda seed, d, fewer, bad: pysad.RSHash(
        np.zeros(d), np.ones(d), 0.5 if bad else 0.015, 20 // fewer, random_state=seed
    ),
    "PySAD HalfSpaceTrees": lambda seed, d, fewer, bad: pysad.HalfSpaceTrees(
        np.zeros(d), np.ones(d), 5 if bad else 100, 25 // fewer, max_depth=8, random_state=seed
    ),
}

CODE_FAULTS = (
    "stops learning",
    "learns before scoring",
    "half the features",
    "fewer trees",
    "bad parameter",
    "periodic reset",
)


class Changed:
    """A detector with one of CODE_FAULTS, or with none."""

    def __init__(self, detector, fault, seed, n_features, n_points):
        self.fault = fault
        self.features = n_features // 2 if fault == "half the features" else n_features
        self.stop = n_points // 5 if fault == "stops learning" else n_points
        fewer, bad = 5 if fault == "fewer trees" else 1, fault == "bad parameter"
        self.build = lambda: DETECTORS[detector](seed, self.features, fewer, bad)
        self.model = self.build()
        self.seen = 0

    def score_partial(self, x):
        return self.model.score_partial(x[: self.features])

    def fit_partial(self, x):
        self.model.fit_partial(x[: self.features])

    def fit_score_partial(self, x):
        self.seen += 1
        if self.fault == "periodic reset" and self.seen % 400 == 0:
            self.model = self.build()
        if self.seen > self.stop:
            return self.score_partial(x)
        if self.fault == "learns before scoring":
            self.fit_partial(x)
            return self.score_partial(x)
        return self.model.fit_score_partial(x[: self.features])


def _lagged(scores, lag):
    return np.concatenate([np.full(lag, scores[0]), scores[:-lag]])


def _spread(scores):
    # Between quantiles, since a few scores can be 1e10.
    return np.subtract(*np.quantile(scores, [0.84, 0.16])) / 2 or 1.0


SOME_SEEDS = "wrecks one seed in four"

# Each takes a healthy run's scores and a generator of its own for that case and seed.
SCORE_FAULTS = {
    "lag 1": lambda scores, rng: _lagged(scores, 1),
    "lag 50": lambda scores, rng: _lagged(scores, 50),
    "rounding": lambda scores, rng: np.round(scores / (2 * _spread(scores))),
    "noise": lambda scores, rng: scores + rng.normal(0, _spread(scores), len(scores)),
    "clipping": lambda scores, rng: np.minimum(scores, np.quantile(scores, 0.9)),
    "10% zeroed": lambda scores, rng: np.where(rng.rand(len(scores)) < 0.1, 0, scores),
    SOME_SEEDS: lambda scores, rng: rng.permutation(scores) if rng.rand() < 0.25 else scores,
}

HARMLESS = {
    "increasing rescaling": lambda scores, rng: 10 * np.arcsinh(scores) + 3,
    "noise of 1e-12": lambda scores, rng: scores + rng.normal(0, 1e-12, len(scores)),
}

FAULTS = (*CODE_FAULTS, *SCORE_FAULTS)
