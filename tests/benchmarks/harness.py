"""What a run costs beyond the detector: `python -m tests.benchmarks.harness [PART ...]`.

Every figure is a ratio of two measurements taken in turns. `jobs` needs two idle cores.
"""

import sys
import time

import numpy as np
import pandas as pd
from river import anomaly

from pytest_tadeval.assertions import assert_beats_random, assert_detects
from pytest_tadeval.datasets import Dataset, Protocol
from pytest_tadeval.streaming import METRICS, Run, evaluate, evaluate_suite
from tests.benchmarks.timing import fastest, peak_bytes


def report(what, figure, target="", met=True):
    print(f"{what:<64}{figure:>12}   {target}{'' if met else '   MISSED'}", flush=True)


def series(n, features=1, *, events=10, name="series"):
    X = np.random.RandomState(0).normal(size=(n, features))
    y = np.arange(n) % (n // events) // max(1, n // events // 50) == 25
    X[y] += 3
    return Dataset(name, X, y, protocol=Protocol(scale=True))


def plant(n, features):
    """A user's frame with named columns and irregular times, and its dataset."""
    data = series(n, features)
    frame = pd.DataFrame(data.X).add_prefix("sensor_")
    seconds = np.random.RandomState(0).randint(1, 120, n).cumsum()
    times = np.datetime64("2024-01-01T00:00:00") + seconds
    return frame, Dataset.from_frame(frame.assign(time=times, label=data.y))


def in_turns(*calls, rounds=7):
    """The fastest time of each call, measured alternately so that all meet the same load."""
    times = [[fastest(call, budget=0, least=1) for call in calls] for _ in range(rounds)]
    return np.min(times, axis=0)


def whole_run(detector, dataset):
    return dict(evaluate(detector, dataset).metrics)


def scaled(dataset):
    return (dataset.X - dataset.X.min(axis=0)) / np.ptp(dataset.X, axis=0)


def loop_over_values(values):
    detector, scores = anomaly.GaussianScorer(), []
    for value in values.tolist():
        scores.append(detector.score_one(None, value))
        detector.learn_one(None, value)
    return scores


def loop_over_features(detector, X):
    scores = []
    for row in X.tolist():
        x = dict(enumerate(row))
        scores.append(detector.score_one(x))
        detector.learn_one(x)
    return scores


def univariate():
    for n in (2_000, 4_000, 20_000, 200_000):
        data = series(n)
        values = scaled(data)[:, 0]
        bare, whole = in_turns(
            lambda values=values: loop_over_values(values),
            lambda data=data: whole_run(anomaly.GaussianScorer(), data),
            rounds=max(7, 200_000 // n),
        )
        added = (whole - bare) / n * 1e6
        report(f"GaussianScorer, {n:,} points: added a point", f"{added:.2f} µs", "≤ 1", added <= 1)


class FirstSensor:
    def score_one(self, x):
        return x["sensor_0"]

    def learn_one(self, x):
        pass


def loop_over_frame(frame):
    detector, scores, names = FirstSensor(), [], list(frame)
    for row in frame.to_numpy().tolist():
        x = dict(zip(names, row, strict=True))
        scores.append(detector.score_one(x))
        detector.learn_one(x)
    return scores


def own_data():
    for n, features in ((2_000, 1), (2_000, 5), (20_000, 5), (200_000, 5), (20_000, 38)):
        frame, data = plant(n, features)
        bare, whole = in_turns(
            lambda frame=frame: loop_over_frame(frame),
            lambda data=data: dict(evaluate(FirstSensor, data, threshold=3).metrics),
            rounds=max(7, 200_000 // n),
        )
        added = (whole - bare) / n * 1e6
        what = f"{features} named columns in time, {n:,} points: added a point"
        report(what, f"{added:.2f} µs", "≤ 1", added <= 1)


def multivariate():
    for features, n in ((38, 10_000), (1_000, 2_000)):
        data = series(n, features)
        X = scaled(data)
        bare, whole = in_turns(
            lambda X=X: loop_over_features(anomaly.HalfSpaceTrees(seed=0), X),
            lambda data=data: whole_run(anomaly.HalfSpaceTrees(), data),
        )
        added = whole / bare - 1
        report(
            f"HalfSpaceTrees, {features:,} features: added", f"{added:.1%}", "≤ 10%", added <= 0.1
        )


def long_series():
    short, long = series(500_000), series(5_000_000)
    times = in_turns(
        lambda: whole_run(anomaly.GaussianScorer(), short),
        lambda: whole_run(anomaly.GaussianScorer(), long),
        rounds=2,
    )
    growth = times[1] / times[0] / 10
    report("5 million points: time a point, to 500,000", f"{growth:.2f}×", "≤ 1.2", growth <= 1.2)
    arrays = long.X.nbytes + long.y.nbytes
    peak = 1 + peak_bytes(lambda: whole_run(anomaly.GaussianScorer(), long)) / arrays
    report("5 million points: peak memory, to X and y, with them", f"{peak:.2f}×", "< 5", peak < 5)


def many_events():
    data = series(1_000_000, events=10_000)
    scores = data.X[:, 0] + 9 * data.y

    def run():
        return Run.from_scores(data.y, scores)

    work = {
        "default metrics": lambda: dict(run().metrics),
        "table of events": lambda: run().events,
        "every metric": lambda: [it.metrics[metric] for it in [run()] for metric in METRICS],
        "assert_detects": lambda: assert_detects(run()),
        "assert_beats_random": lambda: assert_beats_random(run()),
    }
    argsort, *times = in_turns(scores.argsort, *work.values(), rounds=2)
    for name, seconds in zip(work, times, strict=True):
        report(f"10,000 events in a million points: {name}", f"{seconds / argsort:.1f} sorts")


def jobs():
    datasets = [series(20_000, 5, name=f"series{index}") for index in range(24)]
    detector = anomaly.HalfSpaceTrees(n_trees=25)

    def seconds(jobs):
        start = time.perf_counter()
        evaluate_suite(detector, datasets, jobs=jobs)
        return time.perf_counter() - start

    gain = seconds(1) / seconds(2)
    report("A slow suite: two jobs to one, start-up included", f"{gain:.2f}×", "≥ 1.7", gain >= 1.7)


PARTS = {
    it.__name__: it for it in (univariate, own_data, multivariate, long_series, many_events, jobs)
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
