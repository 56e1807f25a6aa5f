"""Detectors such as a team writes for its own data: the half that is kept out of any tuning."""

import math
import random
from collections import deque

import numpy as np

LOW = 0.36
HIGH = 0.64
TINY = 1e-30


class TwoOfThree:
    """Alerts when two of the last three counts are high, or when one is very high."""

    def __init__(self, high=4, very_high=7):
        self.high = high
        self.very_high = very_high
        self.recent = deque(maxlen=2)

    def score_one(self, x):
        votes = sum(count >= self.high for count in self.recent) + (x[0] >= self.high)
        return bool(x[0] >= self.very_high or (votes >= 2 and x[0] > 1))

    def learn_one(self, x):
        self.recent.append(x[0])


class TailProbability:
    """Minus the joint p-value of a row's features, so that outliers lie in a far tail."""

    def __init__(self, sharpness=2.0):
        self.sharpness = sharpness

    def fit(self, X):
        low, self.centre, high = np.percentile(X, [25, 50, 75], axis=0)
        self.spread = (high - low) / 1.349
        return self

    def score(self, X):
        z = self.sharpness * np.abs(X - self.centre) / self.spread
        tails = np.vectorize(math.erfc)(z / math.sqrt(2))
        return -np.maximum(tails.prod(axis=1), TINY)


class LatchedCusum:
    """Two cumulative sums. The alarm stays on until the reading has been calm for some rows."""

    def __init__(self, slack=1.0, limit=3.0, calm_rows=2):
        self.slack = slack
        self.limit = limit
        self.calm_rows = calm_rows

    def fit(self, X):
        self.centre = X[:, 0].mean()
        self.spread = X[:, 0].std(ddof=1)
        return self

    def predict(self, X):
        up = down = 0.0
        hold = 0
        alerts = np.zeros(len(X), dtype=bool)
        for i, z in enumerate(((X[:, 0] - self.centre) / self.spread).tolist()):
            up = max(0.0, up + z - self.slack)
            down = max(0.0, down - z - self.slack)
            if max(up, down) > self.limit or (hold > 0 and abs(z) > 2):
                hold = self.calm_rows
                up = down = 0.0
            elif hold > 0:
                hold -= 1
            alerts[i] = hold > 0
        return alerts


class OperatingRange:
    """Fixed limits for every sensor, applied to a weighted mean of the last two readings."""

    def score(self, X):
        earlier = np.vstack([X[:1], X[:-1]])
        smooth = 0.7 * X + 0.3 * earlier
        return np.maximum(LOW - smooth, smooth - HIGH).max(axis=1) / (HIGH - LOW)

    def predict(self, X):
        return self.score(X) > 0


class Reservoir:
    """The distance to the nearest of a random sample of earlier normal points."""

    def __init__(self, seed, size=8, novel=0.2):
        self.rng = random.Random(seed)
        self.size = size
        self.novel = novel
        self.seen = 0
        self.sample = []

    def score_one(self, x):
        point = list(x.values())
        return min((math.dist(point, kept) for kept in self.sample), default=0.0)

    def learn_one(self, x):
        self.seen += 1
        if len(self.sample) < self.size:
            self.sample.append(list(x.values()))
        elif self.rng.random() < self.size / self.seen and self.score_one(x) < self.novel:
            self.sample[self.rng.randrange(self.size)] = list(x.values())


class BaggedEllipses:
    """The mean Mahalanobis distance over random subsets of the rows and the features."""

    def __init__(self, seed, bags=6, share=0.5, contamination=0.02):
        self.seed = seed
        self.bags = bags
        self.share = share
        self.contamination = contamination

    def fit(self, X):
        rng = np.random.default_rng(self.seed)
        self.models = []
        for _ in range(self.bags):
            columns = rng.choice(X.shape[1], X.shape[1] // 2 + 1, replace=False)
            rows = X[rng.random(len(X)) < self.share][:, columns]
            covariance = np.cov(rows, rowvar=False) + 1e-6 * np.eye(len(columns))
            self.models.append((columns, rows.mean(axis=0), np.linalg.inv(covariance)))
        self.limit = np.quantile(self.score(X), 1 - self.contamination)
        return self

    def score(self, X):
        total = np.zeros(len(X))
        for columns, centre, precision in self.models:
            offset = X[:, columns] - centre
            total += np.sqrt((offset @ precision * offset).sum(axis=1))
        return total / self.bags

    def predict(self, X):
        return self.score(X) >= self.limit
