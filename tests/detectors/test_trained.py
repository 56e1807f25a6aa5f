"""A model that has learned is never refitted, cloned or rebuilt in silence."""

import copy
import pickle
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from river import anomaly, preprocessing

from pytest_tadeval import assert_contract, evaluate
from pytest_tadeval.errors import DetectorError, InputError
from tests.detectors.plant import ZScore, dataset, pump, river_loop, table
from tests.detectors.test_batch_libraries import make

FRAME = pump()
PUMP, X = dataset(FRAME), table(FRAME)
CLEAN = table(pump(seed=1))[:200]

WAYS = {
    "instance": lambda model: model,
    "loader": lambda model: lambda: pickle.loads(pickle.dumps(model)),
    "loader with a seed": lambda model: lambda seed: pickle.loads(pickle.dumps(model)),
}


def forest(train):
    model = make("sklearn.ensemble.IsolationForest", n_estimators=5).fit(train)
    return model, -model.score_samples(X if hasattr(train, "columns") else X.to_numpy())


def pipeline(train):
    steps = [("scale", make("sklearn.preprocessing.StandardScaler"))]
    model = make("sklearn.pipeline.Pipeline", steps=[*steps, ("knn", make("pyod.models.knn.KNN"))])
    return model.fit(train), model[-1].decision_function(model[0].transform(X))


def in_house(train):
    model = ZScore()
    model.fit(train)
    return model, model.score(X)


def in_house_pipeline(train):
    model, expected = in_house(train)
    return make("sklearn.pipeline.Pipeline", steps=[("z", model)]), expected


MODELS = [forest, lambda train: forest(train.to_numpy()), pipeline, in_house, in_house_pipeline]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("train", MODELS)
def test_a_trained_model_is_scored_as_it_is_and_never_refitted(train, way):
    model, expected = train(CLEAN)
    run = evaluate(WAYS[way](model), PUMP, fit="never", seed=5)
    assert_array_equal(run.scores, expected[100:])
    for fit in ("warmup", "all"):
        with pytest.raises(InputError, match=r"already trained.* fit='never'"):
            evaluate(WAYS[way](model), PUMP, fit=fit)


def test_a_librarys_trained_model_needs_no_fit_mode_and_may_come_from_a_cache():
    model, expected = forest(CLEAN)
    run = evaluate(lambda: model, PUMP)
    assert_array_equal(next(run.repeat([1])).scores, expected[100:])
    assert run.randomness == "none"


def test_a_trained_part_of_an_in_house_class_is_not_refitted():
    class Wraps:
        def __init__(self):
            self.model = make("sklearn.neighbors.KernelDensity")

        def fit(self, X):
            self.model.fit(X)
            return self

        def score(self, X):
            return -self.model.score_samples(X)

    assert evaluate(Wraps(), PUMP, fit="warmup").metrics["auroc"] == 1
    with pytest.raises(InputError, match="already trained"):
        evaluate(Wraps().fit(CLEAN), PUMP, fit="warmup")


class Holds:
    def __init__(self, model, refit=lambda model, X: model.fit(X)):
        self.model, self.refit = model, refit

    def fit(self, X):
        self.model = self.refit(self.model, X)

    def score(self, X):
        return -self.model.score_samples(X)


def loading_class(model, refit):
    class Loads(Holds):
        def __init__(self):
            super().__init__(copy.deepcopy(model), refit)

    return Loads


@pytest.mark.parametrize("way", [Holds, lambda *it: partial(Holds, *it), loading_class])
@pytest.mark.parametrize(
    "refit", [lambda model, X: model.fit(X), lambda model, X: copy.deepcopy(model).fit(X)]
)
def test_a_trained_model_in_a_wrapper_is_not_refitted(way, refit):
    with pytest.raises(InputError, match="already trained"):
        evaluate(way(forest(CLEAN)[0], refit), PUMP, fit="warmup")


def test_a_wrappers_fit_may_use_a_trained_model():
    model = make("sklearn.neighbors.KernelDensity").fit(CLEAN)
    run = evaluate(Holds(model, lambda it, X: (it.score_samples(X), it)[1]), PUMP, fit="warmup")
    assert_array_equal(run.scores, -model.score_samples(X[100:]))


def test_a_fit_that_returns_a_new_model_is_not_lost():
    @dataclass(frozen=True)
    class Centred:
        mean: float = 0

        def fit(self, X):
            return replace(self, mean=X["temperature"].mean())

        def score(self, X):
            return X["temperature"] - self.mean

    run = evaluate(Centred, PUMP, fit="warmup")
    assert_array_equal(run.scores, Centred().fit(X[:100]).score(X[100:]))


def test_a_fit_that_writes_into_what_was_learned_is_refused():
    class Centred:
        def __init__(self):
            self.means = {}

        def fit(self, X):
            self.means.update(X.mean())

        def score(self, X):
            return X["temperature"] - self.means["temperature"]

    (model := Centred()).fit(CLEAN)
    with pytest.raises(InputError, match="already trained"):
        evaluate(model, PUMP, fit="warmup")


def test_a_setting_is_no_training():
    model = ZScore()
    model.site = "north"
    assert evaluate(model, PUMP, fit="warmup").metrics["auroc"] == 1


def test_a_setting_that_changes_no_score_is_no_training_beside_a_seeded_part():
    model = Holds(make("sklearn.ensemble.IsolationForest", n_estimators=5, random_state=42))
    model.site = "north"
    assert evaluate(model, PUMP, fit="warmup").randomness == "argument"


def test_a_frozen_step_stays_as_it_is_while_the_rest_is_fitted():
    frozen = pytest.importorskip("sklearn.frozen")
    scaler = frozen.FrozenEstimator(make("sklearn.preprocessing.StandardScaler").fit(CLEAN))
    steps = [("scale", scaler), ("svm", make("sklearn.svm.OneClassSVM"))]
    model = make("sklearn.pipeline.Pipeline", steps=steps)
    run = evaluate(model, PUMP, fit="warmup")
    assert_array_equal(run.scores, -model.fit(X[:100]).score_samples(X[100:]))


def test_a_swapped_model_file_fails_its_check(pytester):
    pytester.makepyfile(
        test_model="""
        import pickle
        from pathlib import Path
        from tests.detectors.plant import dataset, pump

        def test_model(tad_run, tad_baseline):
            def load():
                return pickle.loads(Path("model.pickle").read_bytes())

            tad_baseline.check(tad_run(load, dataset(pump()), fit="never"))
        """
    )
    path = pytester.path / "model.pickle"
    path.write_bytes(pickle.dumps(in_house(CLEAN)[0]))
    pytester.runpytest("--tad-update").assert_outcomes(passed=1)
    path.write_bytes(pickle.dumps(in_house(CLEAN + np.array([25, 0]))[0]))
    result = pytester.runpytest("--tad-baseline")
    result.assert_outcomes(failed=1)
    assert "got worse" in result.stdout.str()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("own_seed", [None, 42])
def test_a_trained_stream_goes_on_learning(way, own_seed):
    trees = anomaly.HalfSpaceTrees(n_trees=2, height=4, window_size=20, seed=own_seed)
    model = preprocessing.MinMaxScaler() | trees
    river_loop(model, pump(seed=1))
    run = evaluate(WAYS[way](model), PUMP, warmup=0, seed=7)
    assert_array_equal(run.scores, river_loop(model, FRAME))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("RobustRandomCutForest", (2, 1, 8, 0.0, 3)), ("xStream", (5, 3, 4, 10)), ("LODA", (5, 5))],
)
def test_a_trained_pysad_model_goes_on_learning(name, arguments):
    pytest.importorskip("pysad", minversion="0.7")
    model = getattr(pytest.importorskip("pysad.models"), name)(*arguments)
    model.fit(CLEAN.to_numpy()[:30])
    run = evaluate(model, PUMP, warmup=0, max_points=40, seed=7)
    assert_array_equal(run.scores, model.fit_score(X.to_numpy()[:40]))


class Linear:
    def __init__(self, seed=None):
        self.seed, self.weights = seed, np.random.RandomState(seed).normal(size=2)

    def score_partial(self, X):
        return X @ self.weights

    def fit_partial(self, X): ...


class Zeros(Linear):
    def __init__(self, seed=None):
        self.seed, self.weights = seed, np.zeros(2)


class Kept(Linear):
    def __init__(self, seed=None):
        self.generator = np.random.default_rng(seed)
        self.weights = self.generator.normal(size=2)


def with_weights(detector):
    detector.weights = np.array([1.0, 0.0])
    return detector


@pytest.mark.parametrize("detector", [Linear(3), Zeros(), Zeros(3)])
def test_weights_that_were_set_are_kept(detector):
    run = evaluate(with_weights(detector), PUMP, seed=7)
    assert_array_equal(run.scores, FRAME["temperature"][100:])


@pytest.mark.parametrize("detector", [Linear(), with_weights(Linear()), with_weights(Kept())])
def test_weights_that_may_have_been_set_or_drawn_are_asked_about(detector):
    with pytest.raises(DetectorError, match=r"'weights' may be random .* copy.deepcopy\(model\)"):
        evaluate(detector, PUMP)
    run = evaluate(lambda seed: copy.deepcopy(detector), PUMP)
    assert_array_equal(run.scores, [row @ detector.weights for row in X.to_numpy()[100:]])


def test_a_part_is_not_drawn_again_once_another_has_learned_from_it():
    class Centred:
        def __init__(self, projection):
            self.projection, self.mean = projection, 0.0

        def score_partial(self, X):
            return abs(self.projection.score_partial(X) - self.mean)

        def fit_partial(self, X):
            self.mean += 0.1 * (self.projection.score_partial(X) - self.mean)

    model = Centred(Linear(3))
    assert evaluate(model, PUMP, seed=7).scores[0] != evaluate(model, PUMP, seed=3).scores[0]
    model.fit_partial(X.to_numpy()[0])
    assert evaluate(model, PUMP, seed=7, warmup=0).scores[0] == model.score_partial(PUMP.X[0])


def test_tensors_are_compared_by_their_values():
    torch = pytest.importorskip("torch")

    class Centred:
        def __init__(self):
            self.mean = torch.zeros(2)

        def fit(self, X: torch.Tensor):
            self.mean = X.mean(0)

        def score(self, X: torch.Tensor):
            return (X - self.mean).abs()[:, 0]

    assert_contract(Centred, PUMP, fit="warmup")
    (model := Centred()).fit(torch.ones(3, 2))
    with pytest.raises(InputError, match="already trained"):
        evaluate(model, PUMP, fit="warmup")


def test_what_was_learned_into_an_object_of_ones_own_is_not_replaced():
    @dataclass
    class Stats:
        mean: float

    class Own:
        def __init__(self, power=1):
            self.power, self.stats = power, None

        def fit(self, X: np.ndarray):
            self.stats = Stats(float(X.mean()))

        def score(self, X: np.ndarray):
            return np.abs(X[:, 0] - self.stats.mean) ** self.power

    model = Own()
    assert evaluate(model, "synthetic/spikes", fit="warmup").metrics["auroc"] > 0.9
    model.fit(np.zeros((5, 1)) + 7)
    with pytest.raises(InputError, match="already trained"):
        evaluate(model, "synthetic/spikes", fit="warmup")


def test_an_unfitted_step_that_was_set_later_may_be_replaced_by_fit():
    class Own:
        def __init__(self, power=1):
            self.power, self.scaler, self.fits = power, None, 1

        def fit(self, X: np.ndarray):
            self.scaler = copy.deepcopy(self.scaler).fit(X)

        def score(self, X: np.ndarray):
            return np.abs(self.scaler.transform(X)[:, 0]) ** self.power

    model = Own()
    model.scaler = make("sklearn.preprocessing.RobustScaler")
    assert evaluate(model, "synthetic/spikes", fit="warmup").metrics["auroc"] > 0.9


def test_a_frozen_part_of_a_trained_instance_is_not_replaced():
    pytest.importorskip("sklearn.frozen")

    class Own:
        def __init__(self, power=1):
            self.power, self.scaler, self.fits = power, None, 1

        def fit(self, X: np.ndarray):
            scaler = make("sklearn.preprocessing.RobustScaler").fit(X)
            self.scaler = make("sklearn.frozen.FrozenEstimator", estimator=scaler)

        def score(self, X: np.ndarray):
            return np.abs(self.scaler.transform(X)[:, 0]) ** self.power

    model = Own()
    model.fit(np.arange(9.0)[:, None])
    with pytest.raises(InputError, match="already trained"):
        evaluate(model, "synthetic/spikes", fit="warmup")


@dataclass(frozen=True)
class Neighbours:
    """An immutable detector, whose `fit` returns the one that holds the training values."""

    known: tuple = ()

    def fit(self, X):
        return replace(self, known=tuple(X["temperature"]))

    def score(self, X):
        return np.abs(X["temperature"].to_numpy()[:, None] - self.known).min(axis=1)


def test_the_state_of_a_model_that_fit_returns_is_sized():
    run = evaluate(Neighbours, PUMP, fit="warmup")
    fitted = pickle.dumps(Neighbours().fit(X[:100]))
    assert run.metrics["state_bytes"] == pytest.approx(len(fitted), rel=0.15)


def test_the_contract_pickles_the_model_that_fit_returns():
    assert_contract(Neighbours, PUMP, fit="warmup")


class NamingItself(Neighbours):
    def fit(self, X):
        return NamingItself(tuple(X["temperature"]))


class Inheriting(NamingItself):
    pass


class Promoting(Neighbours):
    def fit(self, X):
        return type("Fitted", (Promoting,), {})(tuple(X["temperature"]))


@pytest.mark.parametrize("detector", [Inheriting, Promoting])
def test_a_fit_that_returns_a_base_class_or_a_subclass_is_refused(detector):
    with pytest.raises(DetectorError, match="may be the fitted detector or a part of it"):
        evaluate(detector, PUMP, fit="warmup")


def test_a_wrapper_whose_fit_returns_its_inner_model_still_scores_itself():
    class Negating:
        def fit(self, X):
            self.inner = Neighbours().fit(X)
            return self.inner

        def score(self, X):
            return -self.inner.score(X)

    run = evaluate(Negating, PUMP, fit="warmup")
    assert_array_equal(run.scores, -Neighbours().fit(X[:100]).score(X[100:]))
