import inspect
import pickle
import random
import uuid
from collections import deque
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from river import anomaly, compose, feature_extraction, preprocessing

from pytest_tadeval.assertions import assert_contract
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.streaming import evaluate
from tests.streaming.helpers import SCALED, Distance, by_hand, same, series

DATA = series(120, features=3, protocol=SCALED)
forest = partial(anomaly.HalfSpaceTrees, n_trees=2, height=4, window_size=20)


class Wrapper:
    def __init__(self, inner, lag=0):
        self.parts = SimpleNamespace(inner=inner)
        self.score_one, self.learn_one = inner.score_one, inner.learn_one


class Subclass(anomaly.HalfSpaceTrees):
    def __init__(self, gain=1, **arguments):
        super().__init__(**arguments)
        self.gain = gain


def follows_the_seed(detector, data=DATA):
    first = evaluate(detector, data, seed=1)
    np.random.rand(), random.random()
    return same(first, evaluate(detector, data, seed=1)) and not same(first, *first.repeat([2]))


@pytest.mark.parametrize("own_seed", [None, 42])
@pytest.mark.parametrize("given_as", ["instance", "factory"])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda it: it,
        lambda it: preprocessing.MinMaxScaler() | it,
        lambda it: compose.Pipeline(("a", preprocessing.MinMaxScaler()), ("b", it)),
        lambda it: anomaly.QuantileFilter(it, q=0.9),
        lambda it: anomaly.ThresholdFilter(preprocessing.MinMaxScaler() | it, threshold=0.9),
        lambda it: preprocessing.MinMaxScaler() | anomaly.QuantileFilter(it, q=0.9),
        lambda it: (compose.Select(0) + compose.Select(1)) | it,
        lambda it: Wrapper(preprocessing.MinMaxScaler() | it),
        lambda it: Subclass(n_trees=2, height=4, window_size=20, seed=it.seed),
    ],
)
def test_every_wrapping_gets_the_seed(wrap, given_as, own_seed):
    def factory():
        return wrap(forest(seed=own_seed))

    run = evaluate(factory if given_as == "factory" else factory(), DATA, seed=7)
    assert np.array_equal(run.scores, by_hand(wrap(forest(seed=7)), DATA))
    assert run.randomness == "argument"


@pytest.mark.parametrize(
    ("factory", "used"),
    [
        (lambda seed: forest(seed=seed + 1000), 1007),
        (lambda random_state=0: forest(seed=random_state + 1), 8),
        (lambda seed: forest(seed=42), 42),
        (partial(forest, seed=42), 7),
    ],
)
def test_a_factory_that_takes_the_seed_is_trusted_with_it(factory, used):
    run = evaluate(factory, DATA, seed=7)
    assert np.array_equal(run.scores, by_hand(forest(seed=used), DATA))


def test_a_random_step_before_a_plain_detector_gets_the_seed():
    def pipeline(own_seed=None):
        return feature_extraction.RBFSampler(n_components=3, seed=own_seed) | anomaly.OneClassSVM()

    for detector in (pipeline(), pipeline(42), pipeline):
        run = evaluate(detector, DATA, seed=7)
        assert np.array_equal(run.scores, by_hand(pipeline(7), DATA))
        assert run.randomness == "argument"


def test_the_members_of_an_ensemble_get_different_seeds():
    class Disagreement:
        def __init__(self):
            self.members = [forest(), forest()]

        def score_one(self, x):
            return self.members[0].score_one(x) - self.members[1].score_one(x)

        def learn_one(self, x):
            for member in self.members:
                member.learn_one(x)

    assert follows_the_seed(Disagreement)
    assert not evaluate(Disagreement(), DATA).constant


@pytest.mark.parametrize("make", [forest, Distance, lambda: Wrapper(forest(seed=3))])
def test_the_users_instance_is_never_changed(make):
    detector = make()
    before = pickle.dumps(detector)
    evaluate(detector, DATA, seed=5)
    assert pickle.dumps(detector) == before


@pytest.mark.parametrize("make", [forest, Distance])
def test_repeats_come_from_a_snapshot(make):
    detector = make()
    run = evaluate(detector, DATA)
    by_hand(detector, DATA)
    assert same(run, *run.repeat([0]))


@pytest.mark.parametrize(
    "detector", [anomaly.GaussianScorer(), anomaly.GaussianScorer(window_size=50), Distance]
)
def test_a_detector_that_never_draws_has_no_randomness(detector):
    assert evaluate(detector, series()).randomness == "none"


class Noisy(Distance):
    def __init__(self, draw):
        super().__init__()
        self.draw = draw

    def score_one(self, x):
        return self.draw()


@pytest.mark.parametrize("draw", [lambda: np.random.rand(), lambda: random.random()])
def test_the_global_generators_are_seeded_and_restored(draw):
    random.seed(1), np.random.seed(1)
    expected = draw()
    random.seed(1), np.random.seed(1)
    assert evaluate(Noisy(draw), DATA).randomness == "global"
    with pytest.raises(DetectorError):
        evaluate(Noisy(lambda: draw() / 0), DATA)
    assert draw() == expected
    assert follows_the_seed(Noisy(draw))


@pytest.mark.parametrize("generator", [random, np.random, np.random.mtrand._rand])
def test_a_global_generator_that_an_instance_holds_is_not_copied(generator):
    class Holds(Noisy):
        def score_one(self, x):
            return self.draw.random()

    assert follows_the_seed(Holds(generator))
    assert evaluate(Holds(generator), DATA).randomness == "global"


@pytest.mark.parametrize("make", [random.Random, np.random.RandomState, np.random.default_rng])
def test_a_private_generator_is_seeded(make):
    class Private(Distance):
        def __init__(self):
            super().__init__()
            self.generator = make()

        def score_one(self, x):
            return self.generator.random()

    assert follows_the_seed(Private)
    assert follows_the_seed(Private())
    assert evaluate(Private, DATA).randomness == "argument"


class Projection:
    """Draws in its constructor, like the detectors of PySAD."""

    def __init__(self, width=3, seed=None):
        self._width, self.seed = width, seed
        generator = np.random.default_rng(seed)
        self.weights, self.column = generator.normal(size=width), int(generator.integers(2))

    def score_partial(self, X):
        return X[: len(self.weights)] @ self.weights + self.column

    def fit_partial(self, X):
        pass


@pytest.mark.parametrize("own_seed", range(4))
def test_what_a_constructor_drew_is_drawn_again(own_seed):
    expected = evaluate(partial(Projection, 2), DATA, seed=7)
    assert same(evaluate(Projection(2, own_seed), DATA, seed=7), expected)


def test_a_frozen_detector_with_slots_gets_the_seed():
    @dataclass(frozen=True, slots=True)
    class Frozen:
        gain: float = 1
        seed: int | None = None

        def score_one(self, x):
            return self.gain * self.seed

        def learn_one(self, x):
            pass

    assert evaluate(Frozen(2), DATA, seed=7).scores[0] == 14
    assert evaluate(lambda: Frozen(3), DATA, seed=7).scores[0] == 21


class Forgetful(Distance):
    """Keeps neither argument under its name, and draws only as it runs."""

    def __init__(self, window=2, gain=1, seed=None):
        self.window, self.factor = deque(maxlen=window), gain
        self.generator, self.random_state = random.Random(seed), seed

    def score_one(self, x):
        return self.factor * self.window.maxlen + self.generator.random()

    def learn_one(self, x):
        pass


def test_an_instance_that_forgets_its_arguments_must_come_from_a_factory():
    with pytest.raises(DetectorError, match=r"not store its argument 'gain'.* Pass the class"):
        evaluate(Forgetful(5, 10), DATA)
    run = evaluate(lambda: Forgetful(5, 10), DATA, seed=7)
    assert np.array_equal(run.scores, by_hand(Forgetful(5, 10, seed=7), DATA))


def test_an_attribute_set_after_construction_is_kept():
    detector = Subclass(n_trees=2, window_size=20)
    detector.counter = 10
    by_constructor = Subclass(n_trees=2, window_size=20)
    assert follows_the_seed(detector)
    assert not same(evaluate(detector, DATA), evaluate(by_constructor, DATA))


class Parses(Distance):
    def __init__(self, mode="a,b", seed=None):
        super().__init__()
        self.mode, self.seed = mode.split(","), seed

    def score_one(self, x):
        return len(self.mode) + self.seed


def test_an_instance_whose_attribute_is_no_valid_argument_must_come_from_a_factory():
    with pytest.raises(DetectorError, match="refuses the arguments that it has stored"):
        evaluate(Parses("a,b,c", seed=7), DATA)
    assert evaluate(lambda: Parses("a,b,c"), DATA, seed=4).scores[0] == 7


def test_an_attribute_that_no_seed_repeats_is_no_obstacle():
    class Named(Forgetful):
        def __init__(self, seed=None):
            super().__init__(seed=seed)
            self.name = uuid.uuid4()

    assert same(evaluate(Named(), DATA, seed=7), evaluate(Named, DATA, seed=7))


def test_a_detector_that_ignores_its_seed_does_not_pass_for_reproducible():
    class Ignores(Projection):
        def __init__(self, seed=None):
            self.weights, self.column = np.random.default_rng().normal(size=3), 0

    with pytest.raises(AssertionError, match="reproducible: in two runs with one seed"):
        assert_contract(Ignores, DATA)


def test_the_seed_that_a_generator_took_from_the_system_shows_that_nothing_was_set():
    class Keeps(Projection):
        def __init__(self, seed=None):
            self.generator, self.column = np.random.default_rng(seed), 0
            self.weights = self.generator.normal(size=3)

    assert same(evaluate(lambda: Keeps(), DATA, seed=7), evaluate(Keeps, DATA, seed=7))


def test_a_seed_that_is_not_stored_may_be_the_default():
    class Fixed(Projection):
        def __init__(self, seed=42):
            self.weights, self.column = np.random.RandomState(seed).normal(size=3), 0

    assert same(evaluate(Fixed(), DATA, seed=7), evaluate(Fixed, DATA, seed=7))


class GlobalProjection(Projection):
    def __init__(self, width=3):
        self.width, self.weights, self.column = width, np.random.normal(size=width), 0


def test_a_constructor_that_draws_from_a_global_generator_must_run_inside_the_run():
    assert follows_the_seed(lambda: GlobalProjection(2))
    assert evaluate(GlobalProjection, DATA).randomness == "global"
    with pytest.raises(DetectorError, match=r"'weights' may be random numbers .* Pass the class"):
        evaluate(GlobalProjection(2), DATA)


BOUNDS = {"feature_mins": [0.0] * 3, "feature_maxes": [1.0] * 3}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("HalfSpaceTrees", {**BOUNDS, "num_trees": 3, "max_depth": 4, "window_size": 10}),
        ("IForestASD", {"window_size": 8, "n_estimators": 3}),
        ("Inqmad", {"input_shape": 3, "dim_x": 10, "sigma": 0.5, "initial_size": 5}),
        ("KitNet", {"grace_feature_mapping": 5, "grace_anomaly_detector": 5}),
        ("LODA", {"num_bins": 5, "num_random_cuts": 7}),
        ("RandomModel", {}),
        ("RobustRandomCutForest", {"num_trees": 2, "tree_size": 8}),
        ("RSHash", {**BOUNDS, "num_components": 5, "num_hash_fns": 2}),
        ("xStream", {"num_components": 5, "n_chains": 3, "depth": 4, "window_size": 10}),
    ],
)
def test_a_pysad_instance_runs_as_if_it_were_constructed_with_the_seed(name, arguments):
    pytest.importorskip("pysad", minversion="0.7" if name in ("Inqmad", "KitNet") else "0.6")
    cls, data = getattr(pytest.importorskip("pysad.models"), name), series(30, 3, protocol=SCALED)
    run = evaluate(cls(**arguments), data, seed=7)
    if "random_state" in inspect.signature(cls).parameters:
        assert same(run, evaluate(cls(**arguments, random_state=42), data, seed=7))
    assert same(run, evaluate(partial(cls, **arguments), data, seed=7))
    assert not same(run, *run.repeat([8]))
    assert run.randomness != "none"


def test_a_pysad_wrappers_batch_model_gets_the_seed():
    models = pytest.importorskip("pysad.models")
    detector = models.IForestASD(window_size=8, n_estimators=3, random_state=42)
    assert follows_the_seed(detector, series(16, 3))


def test_a_pysad_instance_that_trained_in_its_constructor_is_not_silently_reset():
    models = pytest.importorskip("pysad.models")
    pytest.importorskip("pysad", minversion="0.7")
    detector = models.HalfSpaceTrees(**BOUNDS, max_depth=3, initial_window_X=np.zeros((5, 3)))
    run = evaluate(detector, DATA, warmup=0, scale=False)
    assert np.array_equal(run.scores, detector.fit_score(DATA.X))


def test_weights_that_were_drawn_after_the_test_set_seed_0_follow_the_runs_seed():
    class Projection:
        def __init__(self):
            self.weights = np.random.randn(3)

        def fit(self, X): ...

        def score(self, X):
            return np.sin(X[:, :1] * self.weights).sum(axis=1)

    np.random.seed(0)
    run = evaluate(Projection(), "synthetic/spikes", fit="warmup", seed=5)
    weights = np.random.RandomState(5).randn(3)
    assert np.allclose(run.scores, np.sin(run.points.block(256, 2000) * weights).sum(axis=1))
