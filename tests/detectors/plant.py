"""A user's own table, and the loops that its owner would write by hand."""

import numpy as np
import pandas as pd

from pytest_tadeval import Dataset

SENSORS = ["temperature", "pressure"]


def pump(n=400, seed=0):
    """Irregular times with one long gap, a temperature that rises in two incidents, and text."""
    random = np.random.RandomState(seed)
    steps = random.randint(50, 70, size=n)
    steps[n // 2] = 2 * 86_400
    label = np.zeros(n, dtype=int)
    for start in (n * 6 // 10, n * 17 // 20):
        label[start : start + max(1, n // 50)] = 1
    return pd.DataFrame(
        {
            "time": pd.Timestamp("2024-03-01") + pd.to_timedelta(steps.cumsum(), unit="s"),
            "temperature": 70 + random.normal(size=n) + 25 * label,
            "pressure": 2 + random.normal(scale=0.1, size=n),
            "mode": random.choice(["idle", "run"], size=n),
            "label": label,
        }
    )


def dataset(frame, features=SENSORS, **options):
    return Dataset.from_frame(frame, name="pump", features=features, **options)


def table(frame, features=SENSORS):
    return frame.set_index("time")[features]


def river_loop(detector, frame, features=SENSORS):
    scores = []
    for x in frame[features].to_dict("records"):
        scores.append(detector.score_one(x))
        detector.learn_one(x)
    return np.array(scores)


class ZScore:
    """An in-house batch detector on DataFrames."""

    def fit(self, X, y=None):
        self.mean, self.spread = X.mean(), X.std()

    def score(self, X):
        return ((X - self.mean) / self.spread).abs().max(axis=1)
