import inspect
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from river import anomaly, compose, preprocessing

from pytest_tadeval.datasets import Dataset, Protocol
from pytest_tadeval.errors import DetectorError, InputError
from pytest_tadeval.streaming import ADAPTERS, Adapter, Stream, evaluate
from tests.streaming.helpers import SCALED, Distance, RowDistance, same, series

RIVER = [
    cls
    for name in anomaly.__all__
    if inspect.isclass(cls := getattr(anomaly, name, None))
    and not inspect.isabstract(cls)
    and not name.endswith("Filter")
]
PYSAD = [
    *("ExactStorm", "HalfSpaceTrees", "IForestASD", "Inqmad", "KitNet", "KNNCAD", "LODA"),
    *("LocalOutlierProbability", "MedianAbsoluteDeviation", "NullModel", "RandomModel", "RSHash"),
    *("RelativeEntropy", "RobustRandomCutForest", "SeasonalESD", "SeasonalHybridESD"),
    *("StandardAbsoluteDeviation", "xStream"),
]


@pytest.fixture
def models():
    pytest.importorskip("pysad", minversion="0.7")
    return pytest.importorskip("pysad.models")


@pytest.mark.parametrize("cls", RIVER)
def test_every_river_detector_runs_from_its_class_as_from_an_instance(cls):
    data = series(300 if cls is anomaly.HalfSpaceTrees else 120, protocol=SCALED)
    run = evaluate(cls, data, seed=3)
    assert run.detector == cls.__name__
    assert not run.constant
    assert same(run, evaluate(cls(), data, seed=3))


@pytest.mark.parametrize("name", PYSAD)
def test_every_pysad_detector_runs_from_its_class(models, name):
    n = {"KNNCAD": 340, "LocalOutlierProbability": 60}.get(name, 16)
    run = evaluate(getattr(models, name), series(n, period=4))
    assert run.detector == name
    assert np.isfinite(run.scores).all()


def test_no_pysad_detector_is_left_out(models):
    names = {name for name, cls in vars(models).items() if inspect.isclass(cls)}
    assert names == {*PYSAD, "PerfectModel"}


def test_the_model_that_needs_labels_is_refused(models):
    with pytest.raises(DetectorError, match="no detector ever sees them"):
        evaluate(models.PerfectModel, series())


@pytest.mark.parametrize("scale", [True, False])
def test_pysad_arguments_are_filled_in_as_its_benchmark_does(scale):
    given = {}

    class Needy(RowDistance):
        def __init__(
            self,
            feature_mins,
            feature_maxes,
            min_val,
            max_val,
            input_shape,
            initial_X,
            probationary_period,
            period,
            window_size,
        ):
            super().__init__()
            given.update(locals())

    X = np.column_stack([np.arange(100), np.arange(100) * 2 + 1])
    evaluate(Needy, Dataset("a", X, np.zeros(100), period=7), scale=scale)
    low, high = ([0, 0], [1, 1]) if scale else ([0, 1], [24, 49])
    assert (given["feature_mins"].tolist(), given["feature_maxes"].tolist()) == (low, high)
    assert (given["min_val"], given["max_val"]) == (0, high[1])
    assert (given["input_shape"], given["initial_X"].shape) == (2, (25, 2))
    assert (given["probationary_period"], given["period"], given["window_size"]) == (15, 7, 22)


def test_a_seasonal_class_needs_a_period_from_somewhere(models):
    with pytest.raises(DetectorError, match="needs a period, and series has none"):
        evaluate(models.SeasonalESD, series(20))
    chosen = evaluate(partial(models.SeasonalESD, period=4), series(20, period=5))
    assert same(chosen, evaluate(models.SeasonalESD, series(20, period=4)))


def test_pysad_is_driven_through_fit_score_partial():
    class DoesMore(RowDistance):
        def fit_score_partial(self, X, y=None):
            assert y is None
            return np.array([X[0] + 100])

    assert evaluate(DoesMore, series()).scores.min() >= 100


@pytest.mark.parametrize("cls", [anomaly.QuantileFilter, anomaly.ThresholdFilter])
def test_a_filter_class_asks_for_its_inner_detector(cls):
    with pytest.raises(DetectorError, match=r"needs the argument 'anomaly_detector'.* an instance"):
        evaluate(cls, series())


class Watcher:
    def __init__(self, calls):
        self.calls = calls

    def score_one(self, x, y):
        return y

    def learn_one(self, x, y):
        self.calls.append((x, y))


def test_a_value_taking_detector_gets_the_value_and_never_the_label():
    calls, data = [], Dataset("a", [5, 6, 7], [0, 0, 1])
    evaluate(lambda: Watcher(calls), data, scale=False)
    evaluate(lambda: Watcher(calls), data, scale=False, shingle=2)
    assert calls == [({}, 5), ({}, 6), ({}, 7), ({0: 5}, 5), ({0: 5}, 6), ({0: 6}, 7)]


def test_a_value_taking_detector_refuses_several_features():
    with pytest.raises(DetectorError, match="watches one value, and series has 3 features"):
        evaluate(anomaly.GaussianScorer, series(features=3))


def never_filters(detector):
    return anomaly.ThresholdFilter(detector, threshold=2)


@pytest.mark.parametrize(
    "wrap",
    [
        never_filters,
        lambda it: preprocessing.StandardScaler() | it,
        lambda it: preprocessing.StandardScaler() | never_filters(it),
    ],
)
def test_a_value_taking_detector_gets_its_value_through_any_wrapping(wrap):
    wrapped = evaluate(wrap(anomaly.GaussianScorer()), series())
    assert same(wrapped, evaluate(anomaly.GaussianScorer(), series()))


def test_a_wrapper_that_passes_anything_on_is_taken_at_its_word():
    class Passes:
        _supervised = True

        def __init__(self):
            self.inner = anomaly.GaussianScorer()

        def score_one(self, *args):
            return self.inner.score_one(*args)

        def learn_one(self, *args):
            self.inner.learn_one(*args)

    assert same(evaluate(Passes, series()), evaluate(anomaly.GaussianScorer, series()))


def test_features_are_named_by_their_column_numbers():
    data = series(features=3)
    selected = evaluate(compose.Select(2) | compose.Renamer({2: 0}) | anomaly.OneClassSVM(), data)
    assert selected.detector == "Select|Renamer|OneClassSVM"
    assert same(selected, evaluate(anomaly.OneClassSVM(), Dataset("a", data.X[:, 2], data.y)))


def test_a_factory_asks_for_what_it_needs_by_name():
    given = {}

    def factory(seed, n_features, n_points, warmup_points, *, probation, period=None, other=1):
        given.update(locals())
        return Distance()

    evaluate(factory, series(features=2, period=25), seed=9, shingle=3)
    assert given.pop("warmup_points").shape == (100, 6)
    expected = {"seed": 9, "n_features": 6, "n_points": 400, "probation": 60, "period": 25}
    assert expected.items() | {("other", 1)} <= {it for it in given.items() if it[0] != "given"}


def test_a_function_keeps_a_none_that_is_its_own_setting():
    given = []

    def of_frame(X: pd.DataFrame, columns=None):
        given.append(columns)
        return X["flow"]

    def of_array(X, columns=None):
        given.append(columns)
        return X[:, 0]

    data = Dataset("pump", pd.DataFrame({"flow": series().X[:, 0]}), series().y)
    for detector in (of_frame, partial(of_array, columns=None), of_array):
        evaluate(detector, data)
    assert given == [None, None, ["flow"]]


@pytest.mark.parametrize(("period", "in_kept_points"), [(None, None), (24, 12), (25, None)])
def test_a_period_is_counted_in_kept_points(period, in_kept_points):
    given = []
    data = series(period=period, protocol=Protocol(keep="thinned", max_points=200))
    evaluate(lambda period: given.append(period) or Distance(), data)
    assert given == [in_kept_points]


@pytest.mark.parametrize(
    ("detector", "message"),
    [
        (42, "int is no detector"),
        (preprocessing.MinMaxScaler() | preprocessing.MaxAbsScaler(), "Scaler is no detector"),
        (preprocessing.MinMaxScaler, "^MinMaxScaler is no detector"),
        (lambda: None, "lambda returned this: NoneType is no detector"),
        (lambda: Distance, "Distance is no detector"),
        (lambda seed, n_feature: Distance(), "Did you mean 'n_features'"),
        (lambda sed: Distance(), "A factory takes only seed, n_features"),
        (lambda X, y: y, "No detector ever sees the labels"),
        (lambda: 1 / 0, "failed while it was built for series with seed 0: ZeroDivisionError"),
    ],
)
def test_what_is_no_detector_is_named(detector, message):
    with pytest.raises(DetectorError, match=message):
        evaluate(detector, series())


def test_an_instance_that_cannot_be_copied_can_come_from_a_factory():
    class Locked(Distance):
        def __init__(self):
            super().__init__()
            self.lock = threading.Lock()

    with pytest.raises(DetectorError, match=r"cannot be copied .* Pass its class"):
        evaluate(Locked(), series())
    assert same(evaluate(Locked, series()), evaluate(Distance, series()))


def test_a_pysad_class_learns_nothing_of_later_points_from_its_range():
    models = pytest.importorskip("pysad.models")
    X = np.random.RandomState(0).normal(size=(40, 2))
    raised = np.vstack([X[:-1], X[-1] + 9_999])
    detector = partial(models.HalfSpaceTrees, num_trees=2, max_depth=4, window_size=5)
    runs = [evaluate(detector, Dataset("a", it, np.zeros(40))) for it in (X, raised)]
    assert not runs[0].constant
    assert np.array_equal(runs[0].scores[:-1], runs[1].scores[:-1])
    with pytest.raises(DetectorError, match="the range of the warm-up, and there is none"):
        evaluate(detector, Dataset("a", X, np.zeros(40)), warmup=0)


def test_a_factory_that_hands_on_a_trained_part_is_refused_by_the_recording(pytester):
    pytester.makepyfile(
        test_shared="""
        from river import anomaly, preprocessing

        def test(tad_run, tad_baseline):
            scaler = preprocessing.MinMaxScaler()
            run = tad_run(lambda: scaler | anomaly.OneClassSVM(), "synthetic/spikes", scale=False)
            tad_baseline.check(run)
        """
    )
    result = pytester.runpytest("--tad-update")
    assert result.ret
    assert "has already run" in result.stdout.str()


@pytest.fixture
def add_adapter():
    added = []
    yield lambda adapter: (ADAPTERS.add(adapter), added.append(adapter))
    for adapter in added:
        ADAPTERS.pop(adapter.name)


def test_an_added_adapter_is_asked_before_the_built_in_ones(add_adapter):
    plain = evaluate(RowDistance, series())
    add_adapter(
        Adapter(
            "negated",
            accepts=lambda it: isinstance(it, RowDistance),
            connect=lambda it: Stream(lambda x: -it.score_partial(x), it.fit_partial),
        )
    )
    assert np.array_equal(evaluate(RowDistance, series()).scores, -plain.scores)


def test_an_added_adapter_cannot_take_the_name_of_a_built_in_one():
    with pytest.raises(InputError, match="'river' is already taken"):
        ADAPTERS.add(Adapter("river", accepts=callable, connect=Stream))


def test_an_adapter_that_connects_nothing_is_named(add_adapter):
    add_adapter(Adapter("broken", accepts=lambda it: True, connect=lambda it: None))
    with pytest.raises(DetectorError, match="'broken' must connect a Stream or a Batch"):
        evaluate(Distance, series())


def switching(score, learn):
    """A class that gives 0 until it has learned 50 points, and then replaces its method."""

    def learn_point(self, x, y=None):
        self.seen = getattr(self, "seen", 0) + 1
        if self.seen == 50:
            setattr(self, score.__name__, lambda *point: float(self.seen))

    return type("Switching", (), {score.__name__: score, learn: learn_point})


class Untrained:
    def score_partial(self, x):
        return 0.0

    class OfFeatures:
        def score_one(self, x):
            return 0.0

    class OfOneValue:
        def score_one(self, x, y):
            return 0.0


@pytest.mark.parametrize(
    ("score", "learn"),
    [
        (Untrained.score_partial, "fit_partial"),
        (Untrained.OfFeatures.score_one, "learn_one"),
        (Untrained.OfOneValue.score_one, "learn_one"),
    ],
    ids=["pysad", "river", "river-value"],
)
def test_a_method_that_a_stream_replaces_is_called_from_then_on(score, learn):
    run = evaluate(switching(score, learn), series(120), warmup=0)
    assert run.scores.tolist() == [0] * 50 + list(range(50, 120))
