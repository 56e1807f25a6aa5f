import numpy as np
import pandas as pd
import pytest
from river import anomaly

from pytest_tadeval.datasets import dataset_names, load_dataset
from pytest_tadeval.datasets.catalog.benchmarks import skab
from pytest_tadeval.streaming import evaluate_suite
from tests.datasets.conftest import put


def test_sensors_keep_their_names_and_change_points_are_no_feature(folder, monkeypatch):
    rows = ["2020-03-09 10:14:33;1.5;32.0;0.0;1.0", "2020-03-09 10:14:35;2.5;31.0;1.0;0.0"]
    text = "\r\n".join(["datetime;Current;Flow Rate;anomaly;changepoint", *rows, ""])
    monkeypatch.setitem(skab.COLLECTION.sources, "valve1/0", (put(folder, "0.csv", text.encode()),))
    dataset = load_dataset("skab/valve1/0")
    assert dataset.columns == ("Current", "Flow Rate")
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1.5, 32], [2.5, 31]], [0, 1])
    assert dataset.timestamps[1] == np.datetime64("2020-03-09T10:14:35")


class FlowWatch:
    """Reads its sensors by name, and has a limit in their own units."""

    def __init__(self):
        self.flow = anomaly.GaussianScorer()

    def score_one(self, x):
        return self.flow.score_one(None, x["Volume Flow RateRMS"]) + (x["Voltage"] > 250)

    def learn_one(self, x):
        self.flow.learn_one(None, x["Volume Flow RateRMS"])


def test_every_real_file_equals_a_hand_written_pandas_loop(mirror):
    roc_auc_score = pytest.importorskip("sklearn.metrics").roc_auc_score
    suite = evaluate_suite(FlowWatch, "skab")
    for name in dataset_names("skab"):
        frame = pd.read_csv(mirror / f"{name}.csv", sep=";", index_col=0, parse_dates=True)
        sensors = frame.drop(columns=["anomaly", "changepoint"])
        detector, scores = FlowWatch(), []
        for row in sensors.to_dict("records"):
            scores.append(detector.score_one(row))
            detector.learn_one(row)
        run, labels = suite.runs[name], frame["anomaly"].iloc[400:]
        assert np.array_equal(load_dataset(name).X, sensors)
        assert np.array_equal(run.timestamps, frame.index[400:])
        assert (run.scores.tolist(), run.labels.tolist()) == (scores[400:], labels.tolist())
        assert run.metrics["auroc"] == pytest.approx(roc_auc_score(labels, scores[400:]))
    corpus = [load_dataset(name) for name in suite.runs]
    assert (len(corpus), sum(map(len, corpus))) == (34, 37_401)
    assert sum(dataset.y.sum() for dataset in corpus) == 13_067
