"""The series that the metrics are timed on."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Workload:
    """Labels and alerts are int64, which every peer reads and which is our slowest common input."""

    labels: np.ndarray
    scores: np.ndarray
    alerts: np.ndarray


def mirror():
    """The folder of real benchmark files, or None."""
    folder = os.environ.get("TADEVAL_MIRROR")
    return Path(folder) if folder and Path(folder).is_dir() else None


def swat():
    """W1: SWaT's 449,919 points and 35 events, with the affiliation paper's iForest alerts."""
    labels, alerts = (
        np.loadtxt(mirror() / "affiliation-paper" / f"swat_{name}.gz", dtype=np.int64)
        for name in ("groundtruth", "iforest")
    )
    noise = np.random.RandomState(0).normal(size=len(labels))
    return Workload(labels, alerts + 0.3 * noise, alerts)


def slots(n, events, *, longest=100):
    """One event at a random place in each equal slot. Alerts are the top 1.08% of the scores."""
    random = np.random.RandomState(0)
    slot = n // events
    lengths = random.randint(max(longest // 10, 1), longest + 1, size=events)
    starts = np.arange(events) * slot + random.randint(slot - lengths)
    edges = np.zeros(n, dtype=np.int64)
    edges[starts], edges[starts + lengths] = 1, -1
    labels = edges.cumsum()
    return _with_top_alerts(labels, random.normal(size=n) + 1.5 * labels)


def _with_top_alerts(labels, scores):
    return Workload(labels, scores, (scores >= np.quantile(scores, 1 - 0.0108)).astype(np.int64))


def usual(n):
    """W2 at 10,000 points and W3 at 1,000,000."""
    return slots(n, max(n // 1000, 2), longest=min(100, n // 10))


def alternating(n):
    base, alerts = usual(n), np.arange(n) % 2
    return Workload(base.labels, base.scores + 10 * alerts, alerts)


def crowded(n):
    """An event every 10 points."""
    return slots(n, n // 10, longest=5)


def tied(n):
    base = usual(n)
    return _with_top_alerts(base.labels, base.scores.round())


def one_long_event(n):
    """Sorted scores over an event that fills half the series: the worst order for neighbours."""
    labels = (np.abs(np.arange(n) - n // 2) < n // 4).astype(np.int64)
    return _with_top_alerts(labels, np.arange(n, dtype=float))


SCORE_KINDS = {
    "float64": lambda scores: scores,
    "float32": lambda scores: scores.astype(np.float32),
    "tied float64": lambda scores: scores.round(2),
    "heavily tied float32": lambda scores: scores.round().astype(np.float32),
}


def scattered(n, rate, kind):
    """Boolean labels with anomalies at random points, and scores of one of those kinds."""
    random = np.random.RandomState(0)
    labels = random.uniform(size=n) < rate
    return labels, SCORE_KINDS[kind](random.normal(size=n) + 1.5 * labels)


def nab_corpus(detector):
    """NAB's 58 series as (labels, scores), with the scores that NAB stores for a detector."""
    from pytest_tadeval.datasets import load_dataset

    with np.load(mirror() / "nab-scores" / f"{detector}.npz") as stored:
        return [(load_dataset(f"nab/{name}").y, stored[name]) for name in stored]
