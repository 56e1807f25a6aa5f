"""Names, units, times, gaps and text reach the detector as they are in the user's table."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from river import anomaly, compose, drift, preprocessing

from pytest_tadeval import Dataset, assert_contract, evaluate, evaluate_suite
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import InputError
from tests.detectors.plant import SENSORS, ZScore, dataset, pump, river_loop, table
from tests.streaming.helpers import RowDistance, Spy

FRAME = pump()
PUMP = dataset(FRAME)
TREES = {"n_trees": 2, "height": 4, "window_size": 10}


class Keeper(Spy):
    def score_one(self, x):
        return 0.0

    def learn_one(self, x):
        self.calls.append(x)


def seen(data, **protocol):
    calls = []
    evaluate(lambda: Keeper(calls), data, **protocol)
    return calls


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: compose.Discard("temperature") | anomaly.OneClassSVM(),
        lambda seed: compose.Select("pressure") | anomaly.OneClassSVM(),
        lambda seed: anomaly.HalfSpaceTrees(
            limits={"temperature": (60, 100), "pressure": (1, 3)}, seed=seed, **TREES
        ),
    ],
)
def test_a_river_detector_finds_its_columns_by_name(make):
    run = evaluate(make(None), PUMP, seed=3)
    assert not run.constant
    assert_array_equal(run.scores, river_loop(make(3), FRAME)[100:])


def test_a_threshold_is_in_the_datas_own_units():
    run = evaluate(lambda X: X[:, 0], PUMP, threshold=80)
    assert_array_equal(run.alerts[0], FRAME["temperature"][100:] >= 80)
    assert run.metrics["pointwise_f1"] == 1


def test_a_later_value_changes_no_earlier_score():
    raised = FRAME.copy()
    raised.loc[399, "temperature"] += 9_999
    runs = [evaluate(RowDistance, dataset(frame)) for frame in (FRAME, raised)]
    assert_array_equal(runs[0].scores[:-1], runs[1].scores[:-1])


def test_a_detector_that_loses_its_digits_on_large_values_is_seen_to():
    def z_score(X):
        values = pd.Series(X[:, 0])
        mean = values.expanding().mean()
        variance = (values**2).expanding().mean() - mean**2
        return ((values - mean).abs() / np.sqrt(variance.clip(lower=1e-12))).to_numpy()

    frame = FRAME.assign(temperature=1e9 + FRAME["temperature"] / 100)
    run = evaluate(z_score, dataset(frame))
    assert_array_equal(run.scores, z_score(frame[SENSORS].to_numpy())[100:])
    assert run.metrics["auroc"] < evaluate(z_score, dataset(frame), scale=True).metrics["auroc"]


def test_text_times_and_whole_numbers_keep_their_types():
    frame = FRAME.assign(count=np.arange(400) % 7, at=FRAME["time"], on=FRAME["pressure"] > 2)
    features = ["mode", "temperature", "count", "at", "on"]
    points = seen(dataset(frame, features, timestamp="time"))
    assert points == frame[features].to_dict("records")
    assert [type(it) for it in points[0].values()] == [str, float, int, pd.Timestamp, bool]


def test_scaling_leaves_text_alone_and_a_shingle_names_its_past():
    frame = pd.DataFrame({"flow": [2, 4, 6], "mode": ["a", "b", "c"], "label": [0, 0, 1]})
    points = seen(dataset(frame, ["flow", "mode"]), scale=True, shingle=2)
    assert points[2] == {"flow[t-1]": 0.5, "mode[t-1]": "b", "flow": 1.0, "mode": "c"}


def test_a_value_watcher_gets_the_number_and_has_the_text_as_features():
    class Watcher:
        def score_one(self, x, y):
            return y * (x == {"mode": "run"})

        def learn_one(self, x, y): ...

    run = evaluate(Watcher, dataset(FRAME, ["temperature", "mode"]), warmup=0)
    assert_array_equal(run.scores, FRAME["temperature"] * (FRAME["mode"] == "run"))


def annotated(X: pd.DataFrame):
    return X["temperature"] + X.index.hour


def annotated_in_words(X: "pd.DataFrame"):
    return annotated(X)


def by_arguments(X, columns, timestamps):
    return X[:, columns.index("temperature")] + pd.DatetimeIndex(timestamps).hour


@pytest.mark.parametrize("function", [annotated, annotated_in_words, by_arguments])
def test_a_function_can_ask_for_names_and_times(function):
    assert_array_equal(evaluate(function, PUMP).scores, annotated(table(FRAME))[100:])


def test_a_function_can_ask_for_a_polars_frame():
    polars = pytest.importorskip("polars")

    def function(X: polars.DataFrame):
        return X.get_column("pressure")

    assert_array_equal(evaluate(function, PUMP).scores, FRAME["pressure"][100:])


def test_an_array_holds_text_as_it_is():
    run = evaluate(lambda X: X[:, 0] * (X[:, 1] == "run"), dataset(FRAME, ["pressure", "mode"]))
    assert_array_equal(run.scores, (FRAME["pressure"] * (FRAME["mode"] == "run"))[100:])


def test_names_and_times_are_none_where_the_data_has_none():
    given = []
    data = Dataset("a", [1, 2, 3], [0, 0, 1])
    evaluate(lambda X, columns, timestamps: given.extend([columns, timestamps]) or X, data)
    assert given == [None, None]


GAPS = pd.DataFrame(
    {
        "flow": [np.nan, 1, 2, np.nan, 4, 5],
        "mode": ["a", "b", None, "d", "e", "f"],
        "label": [0, 0, 0, 0, 1, 0],
    }
)


@pytest.mark.parametrize(
    ("missing", "flows", "modes"),
    [("previous", [1, 1, 2, 2, 4, 5], "abbdef"), ("drop", [1, 4, 5], "bef")],
)
def test_a_gap_is_filled_or_dropped_on_request(missing, flows, modes):
    points = seen(dataset(GAPS, ["flow", "mode"]), missing=missing, warmup=1)
    assert [tuple(x.values()) for x in points] == list(zip(flows, modes, strict=True))


def test_a_first_gap_is_never_filled_from_past_the_warmup():
    assert np.isnan(seen(dataset(GAPS, ["flow"]), missing="previous", warmup=0)[0]["flow"])


def test_gaps_take_no_part_in_scaling():
    flows = [x["flow"] for x in seen(dataset(GAPS, ["flow"]), scale=True)]
    assert_array_equal(flows, [np.nan, 0, 0.25, np.nan, 0.75, 1])


def test_dropped_rows_leave_the_training_rows_and_the_labels_in_their_places():
    data = dataset(GAPS, ["flow"], train=GAPS[["flow"]])
    run = evaluate(lambda X: X[:, 0], data, missing="drop")
    assert (run.scores.tolist(), run.labels.tolist()) == ([1, 2, 4, 5], [0, 0, 1, 0])


@pytest.mark.parametrize(
    ("data", "missing", "message"),
    [
        (Dataset("a", [[np.nan, 1], [1, np.nan]], [0, 1]), "drop", "Every row of a has a gap"),
        (Dataset("a", [1, 2], [0, 1], ordered=False), "previous", "needs points in time order"),
        (PUMP, "ffill", "missing must be one of 'keep', 'drop', 'previous'"),
    ],
)
def test_a_rule_for_gaps_that_cannot_work_is_refused(data, missing, message):
    with pytest.raises(InputError, match=message):
        evaluate(RowDistance, data, missing=missing)


def test_the_protocol_names_the_clock_only_where_it_is_time():
    def ends_in_time(stamps, **protocol):
        data = Dataset("a", [1, 2, 3, 4], [0, 0, 1, 0], timestamps=stamps)
        return Points.of(data, warmup=1, **protocol).description.endswith(", clock=time")

    assert ends_in_time([0, 1, 1, 5])
    assert ends_in_time([9, 1, 2, 3])
    assert not ends_in_time([0, 1, 2, 3], clock="rows")
    assert not any(map(ends_in_time, [None, [0, 2, 1, 3], [1, 1, 1, 1]]))


def test_the_contract_holds_for_a_detector_on_frames_and_breaks_if_it_looks_ahead():
    class Peeks(ZScore):
        def score(self, X):
            X["pressure"] -= X["pressure"].mean()
            return X["pressure"]

    assert_contract(ZScore, PUMP, fit="warmup")
    with pytest.raises(AssertionError, match=r"breaks 2 of .*\n  no_lookahead.*\n  keeps_input"):
        assert_contract(Peeks, PUMP, fit="warmup")


@st.composite
def frames(draw):
    """A table with any names, units and number types, and with gaps."""
    names = draw(
        st.lists(
            st.text("xyz é/", min_size=1).map("s_{}_v".format), min_size=1, max_size=3, unique=True
        )
    )
    frame = pump(draw(st.integers(30, 60)), draw(st.integers(0, 99)))[["time", "label"]]
    random = np.random.RandomState(draw(st.integers(0, 99)))
    for name in names:
        values = (random.normal(size=len(frame)) + 9 * frame["label"]) * 10 ** draw(
            st.integers(1, 9)
        )
        frame[name] = values.astype(draw(st.sampled_from(["float64", "int64"])))
    missing = draw(st.sampled_from(["keep", "drop", "previous"]))
    clean = frame
    if missing != "keep":
        frame = frame.copy()
        frame[names[0]] = frame[names[0]].mask(frame.index.isin(random.randint(1, 30, size=3)))
        clean = frame.dropna() if missing == "drop" else frame.ffill()
    return frame, clean, names, missing


def trees(seed):
    return preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=seed, **TREES)


def distance(X):
    return np.abs(X - X[0]).max(axis=1)


def rolling(X: pd.DataFrame):
    return X.iloc[:, 0].rolling("5min").max()


def windows(X):
    return np.convolve(X[:, 0], [1, 1, 1], "valid")


def scores_by_hand(clean, names):
    """Yield each kind of detector with its settings, and its scores after a warm-up of 10."""
    from pyod.models.knn import KNN
    from pysad.models import LODA
    from sklearn.neighbors import KernelDensity

    X = table(clean, names)
    values, first = np.ascontiguousarray(X.to_numpy(dtype=float)), X.iloc[:, 0]
    yield trees(None), {}, river_loop(trees(4), clean, names)[10:]
    trained = trees(1)
    river_loop(trained, clean, names)
    yield pickle.loads(pickle.dumps(trained)), {}, river_loop(trained, clean, names)[10:]
    loda = LODA(num_random_cuts=2, random_state=4)
    yield LODA(num_random_cuts=2), {}, [loda.fit_score_partial(row) for row in values][10:]
    yield KNN(), {"fit": "all"}, KNN().fit(values).decision_scores_[10:]
    density = KernelDensity(bandwidth=1e9).fit(X[:10])
    yield KernelDensity(bandwidth=1e9), {"fit": "warmup"}, -density.score_samples(X[10:])
    yield density, {"fit": "never"}, -density.score_samples(X)[10:]
    model = ZScore()
    model.fit(X[:10])
    yield ZScore, {"fit": "warmup"}, model.score(X[10:])
    yield model, {"fit": "never"}, model.score(X)[10:]
    yield distance, {}, distance(values)[10:]
    yield rolling, {}, rolling(X)[10:]
    yield windows, {"align": "end"}, windows(values)[8:]
    yield (lambda X: X[:, 0] > 0), {}, first[10:] > 0
    yield (
        (lambda X, timestamps: [timestamps[[12, 14]].tolist()]),
        {},
        np.isin(range(10, len(X)), [12, 13, 14]),
    )
    if len(names) == 1:
        watcher, hinkley = anomaly.GaussianScorer(grace_period=3), drift.PageHinkley(5)
        scores = [(watcher.score_one({}, y), watcher.learn_one({}, y))[0] for y in first.tolist()]
        yield anomaly.GaussianScorer(grace_period=3), {}, scores[10:]
        flags = [(hinkley.update(y), hinkley.drift_detected)[1] for y in first.tolist()]
        yield drift.PageHinkley(5), {}, flags[10:]


@settings(max_examples=15)
@given(frames())
@pytest.mark.untraced
def test_every_kind_of_detector_gives_the_scores_of_a_hand_written_loop(drawn):
    pytest.importorskip("pysad", minversion="0.7")
    frame, clean, names, missing = drawn
    data = dataset(frame, names)
    for detector, options, expected in scores_by_hand(clean, names):
        run = evaluate(detector, data, seed=4, warmup=10, missing=missing, **options)
        assert_array_equal(run.scores, np.ravel(expected), err_msg=run.detector)
        assert_array_equal(run.labels, clean["label"][10:])


def test_a_gap_in_a_polars_frame_is_nan():
    polars = pytest.importorskip("polars")

    def function(X: polars.DataFrame):
        return X.get_column("flow").is_nan().to_numpy()

    run = evaluate(function, dataset(GAPS, ["flow"]), warmup=0)
    assert_array_equal(run.scores, GAPS["flow"].isna())


def test_each_series_of_a_suite_can_have_its_own_model():
    limits = {"north": 80, "south": 71}

    class Limit:
        def __init__(self, dataset_name):
            self.limit = limits[dataset_name]

        def detect(self, X):
            return X["temperature"] > self.limit

    hosts = [Dataset.from_frame(FRAME, name=name, features=SENSORS) for name in limits]
    for detector in (Limit, lambda X, dataset_name: X[:, 0] > limits[dataset_name]):
        for run, limit in zip(
            evaluate_suite(detector, hosts).runs.values(), limits.values(), strict=True
        ):
            assert_array_equal(run.alerts[0], FRAME["temperature"][100:] > limit)
