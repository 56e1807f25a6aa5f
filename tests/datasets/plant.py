"""A small plant for the tests of labels, periods and training rows."""

import numpy as np
import pandas as pd

N = 60
TIMES = pd.date_range("2024-01-20 10:00", periods=N, freq="min")
LABELS = np.isin(np.arange(N), [10, 11, 12, 40])
INCIDENTS = [("2024-01-20 10:10", "2024-01-20 10:12"), ("2024-01-20 10:40", "2024-01-20 10:40")]


def pump(seed=0, **columns):
    random = np.random.RandomState(seed)
    values = {"flow": random.normal(70, 2, N).round(2), "pressure": random.rand(N).round(3)}
    return pd.DataFrame({"time": TIMES, **values, **columns})


def save(path, content, **options):
    path.parent.mkdir(exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    else:
        content.to_csv(path, **{"index": False, **options})
    return path


def rows(flags):
    return np.flatnonzero(flags).tolist()
