from functools import partial
from importlib import import_module

import numpy as np
import pytest

from pytest_tadeval.errors import DetectorError, InputError
from pytest_tadeval.streaming import ADAPTERS, Adapter, Batch, evaluate
from tests.streaming.helpers import same, series

DATA = series(features=2)


def make(path, **arguments):
    module, _, name = path.rpartition(".")
    pytest.importorskip(module.partition(".")[0])
    return getattr(import_module(module), name)(**arguments)


def distance(X):
    return np.abs(X - np.median(X, axis=0)).sum(axis=1)


@pytest.mark.parametrize("fit", ["warmup", "all"])
@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("sklearn.ensemble.IsolationForest", {"n_estimators": 20}),
        ("sklearn.neighbors.LocalOutlierFactor", {}),
        ("sklearn.neighbors.KernelDensity", {"bandwidth": 0.1}),
        ("sklearn.svm.OneClassSVM", {}),
        ("sklearn.mixture.GaussianMixture", {}),
        ("pyod.models.ecod.ECOD", {}),
        ("pyod.models.iforest.IForest", {"n_estimators": 20}),
        (
            "aeon.anomaly_detection.series.distance_based.KMeansAD",
            {"window_size": 2, "n_clusters": 1},
        ),
        ("aeon.anomaly_detection.series.outlier_detection.IsolationForest", {"window_size": 2}),
    ],
)
def test_batch_detectors_score_anomalies_high(path, arguments, fit):
    run = evaluate(make(path, **arguments), DATA, fit=fit)
    assert run.metrics["auroc"] > 0.9
    assert run.identity["protocol"].endswith(f"fit={fit}")


def test_the_fit_mode_must_be_given():
    with pytest.raises(InputError, match=r"ECOD is a batch detector.* fit='warmup'.* fit='all'"):
        evaluate(make("pyod.models.ecod.ECOD"), DATA)


def test_fitting_on_an_empty_warmup_is_refused():
    with pytest.raises(InputError, match="at least one point"):
        evaluate(make("pyod.models.ecod.ECOD"), DATA, fit="warmup", warmup=0)


def test_the_fit_modes_are_the_calls_that_a_pyod_user_makes():
    knn = make("pyod.models.knn.KNN")
    on_warmup = evaluate(knn, DATA, fit="warmup", scale=False)
    on_all = evaluate(knn, DATA, fit="all", scale=False)
    assert not hasattr(knn, "decision_scores_")
    assert np.array_equal(on_warmup.scores, knn.fit(DATA.X[:100]).decision_function(DATA.X[100:]))
    assert np.array_equal(on_all.scores, knn.fit(DATA.X).decision_scores_[100:])


def test_training_points_are_not_their_own_neighbours():
    lof = make("sklearn.neighbors.LocalOutlierFactor")
    run = evaluate(lof, DATA, fit="all", scale=False)
    assert np.array_equal(run.scores, -lof.fit(DATA.X).negative_outlier_factor_[100:])


@pytest.mark.parametrize(
    "path", ["sklearn.ensemble.IsolationForest", "pyod.models.iforest.IForest"]
)
def test_a_pipeline_has_the_sign_and_the_seed_of_its_last_step(path):
    steps = [("scale", make("sklearn.preprocessing.StandardScaler"))]
    steps.append(("forest", make(path, n_estimators=10, random_state=42)))
    run = evaluate(make("sklearn.pipeline.Pipeline", steps=steps), DATA, fit="all", seed=1)
    again, other = run.repeat([1, 2])
    assert run.metrics["auroc"] > 0.9
    assert run.randomness == "argument"
    assert same(run, again)
    assert not same(run, other)


@pytest.mark.parametrize(
    ("path", "anomalous"), [("sklearn.svm.OneClassSVM", -1), ("pyod.models.knn.KNN", 1)]
)
def test_the_alerts_of_predict_are_the_default(path, anomalous):
    detector = make(path)
    run = evaluate(detector, DATA, fit="warmup", scale=False)
    assert len(evaluate(detector, DATA, fit="warmup", threshold="budgets").alerts) == 4
    assert np.array_equal(
        run.alerts[0], detector.fit(DATA.X[:100]).predict(DATA.X[100:]) == anomalous
    )


def test_own_alerts_need_a_model_that_decides():
    with pytest.raises(InputError, match="KernelDensity raises no alerts of its own"):
        evaluate(make("sklearn.neighbors.KernelDensity"), DATA, fit="all", threshold="own")


def test_a_search_is_scored_by_its_best_model():
    density = make("sklearn.neighbors.KernelDensity")
    grid = {"estimator": density, "param_grid": {"bandwidth": [0.1, 1]}, "cv": 2}
    search = make("sklearn.model_selection.GridSearchCV", **grid)
    run = evaluate(search, DATA, fit="warmup", scale=False)
    assert np.array_equal(run.scores, -search.fit(DATA.X[:100]).score_samples(DATA.X[100:]))


@pytest.mark.parametrize("declared", [True, False])
def test_an_in_house_decision_function_is_high_for_anomalies_unless_it_says_otherwise(declared):
    base = pytest.importorskip("sklearn.base")

    class InHouse(*[base.OutlierMixin] * declared, base.BaseEstimator):
        def fit(self, X, y=None):
            self.centre_ = np.median(X, axis=0)
            return self

        def decision_function(self, X):
            return (np.abs(X - self.centre_).sum(axis=1) - 6) * (-1 if declared else 1)

        def predict(self, X):
            return np.where(self.decision_function(X) < 0, -1, 1) if declared else X[:, 0] > 54

    steps = [
        ("nothing", "passthrough"),
        ("same", make("sklearn.preprocessing.FunctionTransformer")),
    ]
    pipeline = make("sklearn.pipeline.Pipeline", steps=[*steps, ("last", InHouse())])
    for detector in (InHouse(), pipeline):
        run = evaluate(detector, DATA, fit="warmup", scale=False, threshold="own")
        assert run.metrics["auroc"] == 1
        assert run.metrics["pointwise_f1"] > 0.8


def test_a_model_that_is_no_detector_is_not_taken_for_an_in_house_class():
    with pytest.raises(DetectorError, match="KMeans is no detector"):
        evaluate(make("sklearn.cluster.KMeans"), DATA, fit="all")


def test_an_added_batch_adapter_needs_only_fit_and_score():
    class Centre:
        def train(self, X):
            self.centre = np.median(X, axis=0)

    adapter = Adapter(
        "centre",
        accepts=lambda it: isinstance(it, Centre),
        connect=lambda it: Batch(lambda X: np.abs(X - it.centre).sum(axis=1), it.train),
    )
    ADAPTERS.add(adapter)
    try:
        assert same(evaluate(Centre, DATA, fit="all"), evaluate(distance, DATA))
    finally:
        ADAPTERS.pop(adapter.name)


def test_a_plain_function_is_called_once_with_all_points():
    shapes = []
    run = evaluate(lambda X: shapes.append(X.shape) or distance(X), DATA)
    assert shapes == [(400, 2)]
    assert (run.detector, run.randomness, run.metrics["auroc"]) == ("lambda", "none", 1)


class Callable:
    def __call__(self, X):
        return distance(X)


@pytest.mark.parametrize(
    "function",
    [
        Callable,
        Callable(),
        Callable().__call__,
        lambda: distance,
        lambda X: distance(X)[:, None],
        lambda X, n_features: distance(X[:, :n_features]).tolist(),
        partial(lambda X, power: distance(X) ** power, power=1),
    ],
)
def test_anything_that_maps_points_to_scores_is_a_function(function):
    assert same(evaluate(function, DATA), evaluate(distance, DATA))


def test_a_function_can_ask_for_the_seed():
    run = evaluate(lambda X, seed: X[:, 0] * 0 + seed, DATA, seed=7)
    assert (run.scores[0], run.randomness) == (7, "argument")


@pytest.mark.parametrize(
    ("function", "found"), [(lambda X: X, r"shape \(400, 2\)"), (lambda x: x.sum(), "one float64")]
)
def test_a_function_must_give_one_score_a_point(function, found):
    with pytest.raises(DetectorError, match=f"expected 400 scores, not {found}"):
        evaluate(function, DATA)


def test_inverted_scores_are_never_flipped_but_get_a_hint():
    run = evaluate(lambda X: -distance(X), DATA)
    assert run.metrics["auroc"] == 0
    assert "sign flipped" in run.hint
    assert evaluate(distance, DATA).hint == ""
