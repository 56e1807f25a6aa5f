"""Bugs put into real detectors, and the kinds of detector that the contract must not trip over."""

from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from river import anomaly, compose, drift, feature_extraction, preprocessing

from pytest_tadeval import Dataset, assert_contract
from pytest_tadeval.errors import DetectorError
from tests.assertions.test_contract import broken
from tests.streaming.helpers import series

pytest.importorskip("pysad", minversion="0.7")
LODA = partial(pytest.importorskip("pysad.models").LODA, num_random_cuts=5)
IsolationForest = pytest.importorskip("sklearn.ensemble").IsolationForest
SPIKES = {"data": "synthetic/spikes", "max_points": 1200}


def pyod(name):
    return getattr(import_module(f"pyod.models.{name.lower()}"), name)


def altered(cls, **changes):
    """A subclass in which each method is replaced by a function of itself and its arguments."""
    cls = getattr(cls, "func", cls)

    def method(name, change):
        return lambda self, *args: change(partial(getattr(cls, name), self), *args)

    return type(cls.__name__, (cls,), {name: method(name, it) for name, it in changes.items()})


def negated(method, *args):
    return -method(*args)


def idle(method, *args):
    return None


@pytest.mark.parametrize(
    "change",
    [
        {"score_partial": negated},
        {"score_partial": lambda method, X: 1.01 * method(X)},
        {"fit_partial": idle},
        {"fit": idle},
        {"score": lambda method, X: method(X)[::-1]},
        {"fit_score": negated},
    ],
)
def test_a_wrong_entry_point_of_a_streaming_detector_breaks(change):
    assert broken(altered(LODA, **change)) == ["entry_points"]


@pytest.mark.parametrize("fit", ["warmup", "all"])
@pytest.mark.parametrize(
    "change",
    [
        {"decision_function": negated},
        {"predict": lambda method, X: 1 - method(X)},
        {"predict_proba": lambda method, X: method(X)[:, ::-1]},
    ],
)
def test_a_wrong_entry_point_of_a_batch_detector_breaks(change, fit):
    assert broken(altered(pyod("KNN"), **change), fit=fit, waive="no_lookahead") == ["entry_points"]


def test_a_wrong_entry_point_of_scikit_learn_breaks():
    forest = partial(altered(IsolationForest, predict=negated), n_estimators=3)
    assert broken(forest, fit="warmup") == ["entry_points"]


def test_scores_that_are_negated_at_every_entry_point_break_on_the_default_data():
    ecod = altered(pyod("ECOD"), decision_function=negated)
    assert broken(ecod, fit="warmup", waive="no_lookahead", **SPIKES) == ["usable_scores"]


class IgnoresItsSeed(LODA.func):
    def _init_model(self, num_features):
        self.random_state = None
        super()._init_model(num_features)


@pytest.mark.parametrize("detector", [IgnoresItsSeed, IgnoresItsSeed(random_state=1)])
def test_a_seed_argument_must_decide_the_scores(detector):
    with pytest.raises(AssertionError, match=r"1 of 8 checks:\n  reproducible: .* np.random"):
        assert_contract(detector, series(120, 2))


def test_a_detector_without_a_seed_argument_may_draw_globally():
    assert broken(lambda X: X[:, 0] + np.random.rand(len(X)), waive="pure_scoring") == []


def by_position(method, x):
    return method(dict(enumerate(x.values())))


def test_the_order_of_keys_must_not_matter_even_if_the_default_data_has_one():
    trees = altered(anomaly.HalfSpaceTrees, score_one=by_position, learn_one=by_position)
    trees = partial(trees, n_trees=2, height=4, window_size=20)
    assert broken(trees, series(120, 3), scale=True) == ["key_order"]
    assert broken(trees, "synthetic/spikes", max_points=300) == ["key_order"]


@pytest.mark.parametrize("read", [lambda x: next(iter(x.values())), lambda x: float(*x.values())])
def test_a_detector_of_one_value_is_not_blamed_for_data_that_it_was_not_given(read):
    def first(method, x):
        return method({0: read(x)})

    trees = altered(anomaly.HalfSpaceTrees, score_one=first, learn_one=first)
    trees = partial(trees, n_trees=2, height=4, window_size=20)
    assert broken(trees, "synthetic/spikes", max_points=300) == []


@pytest.mark.parametrize(
    "detector",
    [
        feature_extraction.RBFSampler(n_components=3) | anomaly.OneClassSVM(),
        preprocessing.StandardScaler() | anomaly.OneClassSVM(),
        anomaly.LocalOutlierFactor(3),
    ],
)
def test_healthy_river_detectors_pass_on_several_features(detector):
    assert broken(detector, series(60, 3)) == []


@pytest.mark.parametrize("name", ["KNN", "LOF", "PCA", "OCSVM", "LODA"])
def test_healthy_pyod_detectors_pass(name):
    assert broken(pyod(name), series(200, 3), fit="warmup") == []


@pytest.mark.untraced
def test_training_scores_that_are_only_rounding_errors_are_not_compared():
    assert broken(pyod("KPCA"), "synthetic/spikes", fit="warmup", max_points=300) == []


def plant():
    data = series(120, 2)
    frame = pd.DataFrame(data.X, columns=["heat", "flow"], copy=True)
    frame["time"] = pd.date_range("2024-01-01", periods=120, freq="h")
    frame["mode"], frame["label"] = ["idle", "busy"] * 60, data.y
    frame.loc[[40, 41, 90], "flow"] = np.nan
    excluded = [(frame["time"][50], frame["time"][55])]
    return Dataset.from_frame(frame, features=["heat", "flow", "mode"], exclude=excluded)


class InHouse:
    def fit(self, frame):
        self.mean = frame["heat"].mean()

    def score(self, frame):
        return (frame["heat"] - self.mean).abs()


class FillsGapsInPlace(InHouse):
    def score(self, frame):
        frame["flow"] = frame["flow"].fillna(0)
        return super().score(frame)


class FillsGapsFromLater(InHouse):
    def score(self, frame):
        return super().score(frame) + frame["flow"].fillna(frame["flow"].max())


def too_hot(frame: pd.DataFrame):
    return frame["heat"] > 54


def trained():
    model = InHouse()
    model.fit(pd.DataFrame({"heat": [49.0, 51.0]}))
    return model


@pytest.mark.parametrize(
    ("detector", "options", "checks"),
    [
        (InHouse, {"fit": "warmup"}, []),
        (InHouse, {"fit": "warmup", "missing": "drop"}, []),
        (trained(), {"fit": "never"}, []),
        (too_hot, {}, []),
        (compose.Select("heat") | preprocessing.StandardScaler() | anomaly.OneClassSVM(), {}, []),
        (FillsGapsInPlace, {"fit": "warmup"}, ["keeps_input"]),
        (FillsGapsFromLater, {"fit": "warmup"}, ["no_lookahead"]),
    ],
)
def test_named_features_with_text_gaps_and_excluded_rows(detector, options, checks):
    assert broken(detector, plant(), **options) == checks


@pytest.mark.parametrize("detector", [drift.ADWIN(), drift.PageHinkley(threshold=5)])
def test_drift_detectors_pass(detector):
    assert assert_contract(detector) is None


def test_a_source_of_alerts_that_stays_silent_shows_nothing():
    with pytest.raises(AssertionError, match=r"usable_scores: .* It raises no alert"):
        assert_contract(lambda X: X[:, 0] > 1000, series(120))


def test_a_window_looks_ahead_unless_its_score_goes_to_its_end():
    class Sums:
        def fit(self, X):
            return self

        def score(self, X):
            return np.convolve(X[:, 0], np.ones(5), "valid")

    falling = Dataset("falling", -np.arange(400.0) + np.sin(np.arange(400)), np.arange(400) == 300)
    assert broken(Sums, falling, fit="warmup", align="end") == []
    assert broken(Sums, falling, fit="warmup", align="start") == ["no_lookahead"]


@pytest.mark.parametrize("fit", ["warmup", "all"])
@pytest.mark.parametrize("answer", [0, 1])
def test_a_predict_that_always_gives_one_answer_breaks(answer, fit):
    knn = altered(pyod("KNN"), predict=lambda method, X: np.full(len(X), answer))
    assert broken(knn, fit=fit, waive="no_lookahead") == ["entry_points"]


def test_a_predict_that_raises_is_the_detectors_own_error():
    with pytest.raises(DetectorError, match="ZeroDivisionError"):
        assert_contract(altered(pyod("KNN"), predict=lambda method, X: 1 / 0), fit="warmup")


@pytest.mark.parametrize(("twice", "checks"), [(False, []), (True, ["entry_points"])])
def test_scaling_the_points_twice_breaks_although_the_default_data_is_scaled(twice, checks):
    class Centred(pyod("KNN")):
        def fit(self, X, y=None):
            self.top_ = max(X.max(), 1)
            self.centre_ = np.median(X / self.top_)
            self.decision_scores_ = self.decision_function(X / self.top_ if twice else X)
            self._classes = 2
            return self._process_decision_scores()

        def decision_function(self, X):
            return np.abs(X[:, 0] / self.top_ - self.centre_)

    assert broken(Centred, fit="warmup", **SPIKES) == checks
