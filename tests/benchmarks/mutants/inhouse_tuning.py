"""Detectors such as a team writes for its own data: the half that the verdict may be tuned on."""

import math

import numpy as np

ERROR_LIMIT = 5


class CountRule:
    """Alerts on many errors in one minute, or on a raised sum over a few minutes."""

    def __init__(self, minutes=3, total=13):
        self.minutes = minutes
        self.total = total

    def predict(self, X):
        errors = X[:, 0]
        recent = np.convolve(errors, np.ones(self.minutes))[: len(errors)]
        return (errors >= ERROR_LIMIT) | (recent >= self.total)


class NaiveBayes:
    """The probability of a wide class against the normal one. Most rows get a tiny value."""

    def __init__(self, prior=1e-14, width=3.0):
        self.prior = prior
        self.width = width

    def fit(self, X):
        self.centre = X.mean(axis=0)
        self.spread = X.std(axis=0) + 1e-9
        return self

    def score(self, X):
        squares = (((X - self.centre) / self.spread) ** 2).sum(axis=1)
        evidence = 0.5 * squares * (1 - 1 / self.width**2) - X.shape[1] * math.log(self.width)
        odds = self.prior * np.exp(np.minimum(evidence, 500))
        return np.clip(odds / (1 + odds), 1e-24, 1.0)


class Hysteresis:
    """Raises an alarm at a high z-score, and holds it until the score is low again."""

    RAISE = 3.0
    CLEAR = 1.5

    def fit(self, X):
        self.centre = np.median(X[:, 0])
        self.spread = 1.4826 * np.median(np.abs(X[:, 0] - self.centre))
        return self

    def score(self, X):
        return np.abs(X[:, 0] - self.centre) / self.spread

    def predict(self, X):
        alarm = False
        alerts = []
        for score in self.score(X).tolist():
            if score >= self.RAISE:
                alarm = True
            elif alarm and score < self.CLEAR:
                alarm = False
            alerts.append(alarm)
        return np.array(alerts)


class MovingChart:
    """A control chart with exponential weights, which learns little from outliers."""

    def __init__(self, rate=0.02, cap=2.5):
        self.rate = rate
        self.cap = cap
        self.seen = 0
        self.mean = 0.0
        self.variance = 1.0

    def score_one(self, x):
        if self.seen < 10:
            return 0.0
        return abs(x[0] - self.mean) / math.sqrt(self.variance + 1e-12)

    def learn_one(self, x):
        error = x[0] - self.mean
        if self.seen >= 30:
            limit = self.cap * math.sqrt(self.variance)
            error = max(-limit, min(limit, error))
        self.seen += 1
        weight = max(self.rate, 1 / self.seen)
        self.mean += weight * error
        self.variance = (1 - weight) * (self.variance + weight * error**2)


class Projections:
    """The largest robust z-score along a few random directions."""

    def __init__(self, seed, directions=12, level=0.99, margin=1.2):
        self.seed = seed
        self.directions = directions
        self.level = level
        self.margin = margin

    def fit(self, X):
        rng = np.random.default_rng(self.seed)
        self.axes = rng.normal(size=(X.shape[1], self.directions))
        projected = X @ self.axes
        self.centre = np.median(projected, axis=0)
        self.spread = np.mean(np.abs(projected - self.centre), axis=0) + 1e-9
        self.limit = self.margin * np.quantile(self.score(X), self.level)
        return self

    def score(self, X):
        return (np.abs(X @ self.axes - self.centre) / self.spread).max(axis=1)

    def predict(self, X):
        return self.score(X) > self.limit
