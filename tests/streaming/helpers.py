"""Small data and small detectors for the tests of runs."""

import numpy as np

from pytest_tadeval.datasets import Dataset, Protocol

SCALED = Protocol(scale=True)


def series(n=400, features=1, *, name="series", **options):
    """A noisy wave around 50, with two short rises in its second half."""
    noise = np.random.RandomState(n).normal(size=(n, features))
    X = 50 + noise + np.sin(np.arange(n) / 4)[:, None]
    y = np.zeros(n, dtype=bool)
    for start in (n * 6 // 10, n * 17 // 20):
        y[start : start + 5] = True
    X[y] += 6
    return Dataset(name, X, y, **options)


class Distance:
    """A river-style detector: the distance of the first feature from its running mean."""

    def __init__(self):
        self.count, self.mean = 0, 0.0

    def score_one(self, x):
        return abs(x[0] - self.mean)

    def learn_one(self, x):
        self.count += 1
        self.mean += (x[0] - self.mean) / self.count


class RowDistance:
    """The same in PySAD's style."""

    def __init__(self):
        self.count, self.mean = 0, 0.0

    def score_partial(self, X):
        return abs(X[0] - self.mean)

    def fit_partial(self, X, y=None):
        self.count += 1
        self.mean += (X[0] - self.mean) / self.count
        return self


class Spy(Distance):
    """Writes each call into a list that the test keeps."""

    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def score_one(self, x):
        self.calls.append(("score", dict(x)))
        return super().score_one(x)

    def learn_one(self, x):
        self.calls.append(("learn", dict(x)))
        super().learn_one(x)


class Replay:
    """Gives these scores, one for each point."""

    def __init__(self, scores):
        self.scores = list(scores)

    def score_one(self, x):
        return self.scores[0]

    def learn_one(self, x):
        del self.scores[0]


def by_hand(detector, dataset):
    """The scores of the loop that a user would write for a river detector, on scaled values."""
    X = (dataset.X - dataset.X.min(axis=0)) / np.ptp(dataset.X, axis=0)
    scores = []
    for row in X.tolist():
        x = dict(enumerate(row))
        scores.append(detector.score_one(x))
        detector.learn_one(x)
    return np.array(scores)[min(256, len(X) // 4) :]


def same(first, second):
    return np.array_equal(first.scores, second.scores)
