"""Edits to a detector that work on its scores: harmful ones, and harmless ones."""

import numpy as np


def lagged(scores, lag):
    return np.concatenate([np.full(lag, scores[0]), scores[:-lag]])


def spread(scores):
    # Between quantiles, since a few scores can be 1e10.
    return np.subtract(*np.quantile(scores, [0.84, 0.16])) / 2 or 1.0


def blurred(scores, rng, size):
    return scores + rng.normal(0, size * spread(scores), len(scores))


ONE_IN_FOUR = "wrecks one seed in four"

# Each takes a healthy run's scores and a generator of its own for that case and seed.
SCORE_FAULTS = {
    "lag 1": lambda scores, rng: lagged(scores, 1),
    "lag 50": lambda scores, rng: lagged(scores, 50),
    "rounding": lambda scores, rng: np.round(scores / (2 * spread(scores))),
    "noise": lambda scores, rng: blurred(scores, rng, 1),
    "clipping": lambda scores, rng: np.minimum(scores, np.quantile(scores, 0.9)),
    "10% zeroed": lambda scores, rng: np.where(rng.rand(len(scores)) < 0.1, 0, scores),
    "wider spread over seeds": lambda scores, rng: blurred(scores, rng, 4 * rng.rand() ** 3),
    ONE_IN_FOUR: lambda scores, rng: rng.permutation(scores) if rng.rand() < 0.25 else scores,
}

HARMLESS = {
    "refactoring": lambda scores, rng: scores,
    "increasing rescaling": lambda scores, rng: 10 * np.arcsinh(scores) + 3,
    "noise of 1e-12": lambda scores, rng: scores * (1 + rng.normal(0, 1e-12, len(scores))),
}
