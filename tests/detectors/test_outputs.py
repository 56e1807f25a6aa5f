"""Detectors that give alerts, intervals, or one score for each window."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from river import drift

from pytest_tadeval import Dataset, evaluate
from pytest_tadeval.errors import DetectorError, InputError
from tests.detectors.plant import ZScore, dataset, pump, table
from tests.streaming.helpers import Distance, Replay, series

FRAME = pump()
PUMP = dataset(FRAME)
HOT = (FRAME["temperature"] > 71.5).to_numpy()
TIMES = FRAME["time"]


def only_alerts(run):
    (alerts,) = run.alerts
    return np.flatnonzero(alerts) + run.rows[0]


def in_house(method, function):
    members = {"fit": lambda self, X: None, method: lambda self, X: function(X)}
    return type("InHouse", (), members)


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        list,
        lambda it: it.astype(int),
        lambda it: it.astype(float),
        lambda it: it[:, None],
        lambda it: pd.Series(it, dtype="boolean").mask(~it),
        lambda it: np.ma.masked_array(it, mask=~it),
    ],
)
def test_booleans_are_judged_as_the_alerts_that_they_are(form):
    run = evaluate(lambda X: form(X[:, 0] > 71.5), PUMP, warmup=0)
    assert_array_equal(only_alerts(run), np.flatnonzero(HOT))


def test_a_looser_rule_has_more_false_alerts():
    strict, loose = (evaluate(lambda X, at=at: X[:, 0] > at, PUMP) for at in (80, 71))
    assert strict.metrics["pointwise_precision"] == 1 > loose.metrics["pointwise_precision"]


@pytest.mark.parametrize("kind", [bool, np.bool_])
def test_a_stream_may_give_booleans(kind):
    run = evaluate(Replay([None, 0.0, *map(kind, HOT[2:])]), PUMP)
    assert_array_equal(run.alerts, [HOT[100:]])


def test_a_streams_numbers_and_constant_floats_stay_scores():
    assert len(evaluate(Replay(HOT.astype(int).tolist()), PUMP).alerts) == 4
    assert len(evaluate(lambda X: HOT * 0.0, PUMP).alerts) == 4


@pytest.mark.parametrize("method", ["predict", "detect"])
def test_0_and_1_from_a_method_that_decides_are_alerts(method):
    run = evaluate(in_house(method, lambda X: (X["temperature"] > 71.5) * 1.0), PUMP, fit="warmup")
    assert_array_equal(run.alerts, [HOT[100:]])


def test_a_fixed_rule_needs_no_fit():
    class Rule:
        def detect(self, X):
            return X["temperature"] > 71.5

    assert_array_equal(evaluate(Rule, PUMP).alerts, [HOT[100:]])


def test_plus_and_minus_one_are_refused():
    with pytest.raises(DetectorError, match="-1 and 1, and either may mean an anomaly"):
        evaluate(in_house("predict", lambda X: np.where(HOT, -1.0, 1)), PUMP, fit="all")
    with pytest.raises(DetectorError, match="-1 and 1, and either may mean an anomaly"):
        evaluate(lambda X: np.where(HOT, -1, 1), PUMP)


@pytest.mark.parametrize(
    ("predict", "sets"),
    [
        (lambda self, X: self.score(X) > 2, 1),
        (lambda self, X: X * 0.5, 4),
        (lambda self, steps: [0.0] * int(steps), 4),
    ],
)
def test_alerts_beside_scores_are_judged_and_a_forecast_is_not(predict, sets):
    model = type("Both", (ZScore,), {"predict": predict})()
    run = evaluate(model, PUMP, fit="warmup")
    model.fit(table(FRAME)[:100])
    assert_array_equal(run.scores, model.score(table(FRAME)[100:]))
    assert len(run.alerts) == sets
    assert sets == 4 or np.array_equal(run.alerts[0], run.scores > 2)


@pytest.mark.parametrize(
    "broken",
    [{"predict": lambda self, X: X["temprature"] > 80}, {"detect": lambda self, X: X + "80"}],
)
def test_broken_alerts_beside_sound_scores_are_an_error(broken):
    with pytest.raises(DetectorError, match="Both failed on pump"):
        evaluate(type("Both", (ZScore,), broken), PUMP, fit="warmup")


@pytest.mark.parametrize(
    "intervals",
    [
        [(140, 142), (200, 200)],
        [[200, 200], [141, 142], [140, 141]],
        np.array([[140, 142], [200, 200]]),
        [(TIMES[240], TIMES[242]), (TIMES[300], TIMES[300])],
        [(str(TIMES[240]), str(TIMES[242])), (str(TIMES[300]), str(TIMES[300]))],
        pd.DataFrame({"start": TIMES[[240, 300]].array, "end": TIMES[[242, 300]].array, "size": 1}),
        pd.IntervalIndex.from_tuples([(140, 143), (200, 201)], closed="left"),
        [140, 141, 142, 200],
        np.array([140, 141, 142, 200]),
        TIMES[[240, 241, 242, 300]],
        TIMES[[240, 241, 242, 300]].tolist(),
        [pd.Interval(TIMES[239], TIMES[242]), pd.Interval(TIMES[299], TIMES[300])],
    ],
)
def test_intervals_are_of_times_or_of_the_rows_that_were_given(intervals):
    run = evaluate(in_house("detect", lambda X: intervals), PUMP, fit="warmup")
    assert only_alerts(run).tolist() == [240, 241, 242, 300]


def test_intervals_may_be_in_a_time_zone_or_in_numeric_times():
    def ends(X: pd.DataFrame):
        return [(X.index[200], X.index[201])]

    zoned = dataset(FRAME.assign(time=TIMES.dt.tz_localize("Asia/Tokyo")))
    numeric = Dataset("a", PUMP.X, PUMP.y, timestamps=np.arange(400) / 2)
    for data in (zoned, numeric):
        for function in (ends, lambda X, timestamps: [(timestamps[200], timestamps[201])]):
            assert only_alerts(evaluate(function, data)).tolist() == [200, 201]


def test_numbers_that_may_be_times_or_positions_are_refused_unless_they_come_from_the_index():
    data = dataset(FRAME.assign(time=np.arange(400)), timestamp="time")
    picked = in_house("detect", lambda X: X.index[140:142])
    assert only_alerts(evaluate(picked, data, fit="warmup")).tolist() == [240, 241]
    counted = in_house("detect", lambda X: np.arange(140, 142))
    assert only_alerts(evaluate(counted, data, fit="all")).tolist() == [140, 141]
    with pytest.raises(DetectorError, match="140 may be a time or a position"):
        evaluate(counted, data, fit="warmup")


def test_no_interval_is_no_alert():
    assert only_alerts(evaluate(lambda X: [], PUMP)).tolist() == []


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ([(5, 3)], "ends before it starts"),
        ([(5, 900)], "of rows from 0 to 399"),
        ([(TIMES[0], TIMES[1])], "the data has no such times"),
        (["high"] * 400, "expected 400 scores, not values such as"),
        (np.zeros(401), r"expected 400 scores, not shape \(401,\)"),
    ],
)
def test_an_output_that_means_nothing_is_refused(output, message):
    with pytest.raises(DetectorError, match=message):
        evaluate(lambda X: output, series())


@pytest.mark.parametrize(
    "function",
    [
        lambda X: X.sort_values("mode")["temperature"],
        lambda X: X.groupby("mode")["temperature"].rolling(1).max(),
        lambda X: X.reset_index().sort_values("mode")["temperature"],
        lambda X: X["temperature"].tz_localize("UTC"),
        lambda X: X.set_index("mode")["temperature"],
    ],
)
def test_a_result_with_another_index_goes_back_to_its_rows(function):
    run = evaluate(in_house("score", function), dataset(FRAME, ["temperature", "mode"]), fit="all")
    assert_array_equal(run.scores, FRAME["temperature"][100:])


@pytest.mark.parametrize(
    ("function", "times"),
    [
        (lambda X: X["temperature"][X["pressure"] > 1.9], TIMES),
        (lambda X: X["temperature"].resample("10min").max().fillna(0), TIMES),
        (lambda X: X["temperature"].sort_values(), TIMES.dt.floor("2min")),
    ],
)
def test_a_result_whose_index_skips_or_confuses_points_is_refused(function, times):
    data = dataset(FRAME.assign(time=times).drop(columns="mode"))
    with pytest.raises(DetectorError, match="does not name each point once"):
        evaluate(in_house("score", function), data, fit="all", align="end")


def test_windows_that_were_dropped_at_the_start_are_aligned_despite_repeated_times():
    rolled = in_house("score", lambda X: X["temperature"].rolling(3).sum().dropna())
    data = dataset(FRAME.assign(time=TIMES.dt.floor("2min")).drop(columns="mode"))
    run = evaluate(rolled, data, fit="all", align="end")
    assert_array_equal(run.scores, FRAME["temperature"].rolling(3).sum()[100:])


def test_windows_with_a_stride_are_not_taken_for_one_long_window():
    with pytest.raises(DetectorError, match="too few for sliding windows"):
        evaluate(lambda X: window_sums(X)[::2], PUMP, align="end")


@pytest.mark.parametrize(
    "make", [drift.ADWIN, drift.PageHinkley, lambda: drift.KSWIN(0.01, 40, 10, seed=0)]
)
def test_a_drift_detector_alerts_at_the_point_that_sets_it_off(make):
    values = np.random.RandomState(0).normal(size=200) + 9 * (np.arange(200) >= 120)
    detector, expected = make(), []
    for index, value in enumerate(values.tolist()):
        detector.update(value)
        expected += [index] * detector.drift_detected
    run = evaluate(make(), Dataset("a", values, np.arange(200) // 20 == 6), warmup=0)
    assert only_alerts(run).tolist() == expected != []


def window_sums(X):
    return np.convolve(X[:, 0], np.ones(10), "valid")


NAN = np.full(9, np.nan)


@pytest.mark.parametrize(("align", "shift"), [("start", -9), ("centre", None), ("end", 0)])
@pytest.mark.parametrize(
    "function",
    [window_sums, lambda X: np.r_[window_sums(X), NAN], lambda X: np.r_[NAN, window_sums(X)]],
)
def test_a_windows_score_goes_to_the_point_that_align_names(function, align, shift):
    rolled = FRAME["temperature"].rolling(10, center=shift is None).sum().shift(shift or 0)
    run = evaluate(function, PUMP, align=align, warmup=0)
    np.testing.assert_allclose(run.scores, rolled.fillna(rolled.min()))
    assert f"align={align}" in run.identity["protocol"]


def test_scores_that_lack_at_both_ends_are_already_in_place():
    scores = FRAME["temperature"].rolling(9, center=True).sum()
    run = evaluate(lambda X: scores, PUMP, align="centre", warmup=0)
    assert_array_equal(run.scores, scores.fillna(scores.min()))


def test_a_point_without_a_window_raises_no_alert():
    run = evaluate(lambda X: np.ones(391, dtype=bool), PUMP, align="start", warmup=0)
    assert only_alerts(run).tolist() == list(range(391))


@pytest.mark.parametrize("function", [window_sums, lambda X: np.r_[window_sums(X), NAN]])
def test_window_scores_without_align_are_told_of_it(function):
    with pytest.raises(DetectorError, match="align='start', 'centre' or 'end'") as caught:
        evaluate(function, PUMP)
    assert "warmup" not in str(caught.value)


def test_a_stream_has_no_windows_to_align():
    with pytest.raises(InputError, match="scores point by point"):
        evaluate(Distance, series(), align="end")


def test_floats_that_repeat_a_switchs_two_values_stay_scores():
    switch = Dataset("switch", np.arange(100) % 7 == 0, np.arange(100) == 70)
    assert str(evaluate(lambda X: X[:, 0], switch).rule).startswith("budgets")


def test_rising_whole_scores_of_windows_are_scores_once_they_are_aligned():
    run = evaluate(lambda X: np.arange(391), PUMP, align="end", warmup=0)
    assert_array_equal(run.scores, [0] * 9 + list(range(391)))
    assert len(run.alerts) == 4


def test_a_decision_beside_window_scores_may_still_give_positions():
    members = {"score": lambda self, X: np.arange(391), "detect": lambda self, X: [240, 300]}
    assert only_alerts(evaluate(type("Both", (), members), PUMP, align="end")).tolist() == [
        240,
        300,
    ]


def test_alert_times_need_the_zone_that_the_frame_has():
    times = pd.date_range("2024-01-13", periods=9, freq="h", tz="Europe/Berlin")
    values = (np.arange(9) == 4) * 9.0
    data = Dataset("a", values, values > 0, timestamps=times)

    def zoned(X: pd.DataFrame):
        return X.index[X[0] > 0]

    def local(X: pd.DataFrame):
        return zoned(X).tz_localize(None)

    for detector in (zoned, lambda X, timestamps: timestamps[X[:, 0] > 0]):
        assert evaluate(detector, data, warmup=0).alerts[0].nonzero()[0].tolist() == [4]

    class Decides:
        predict = staticmethod(local)

        def score(self, X: pd.DataFrame):
            return X[0]

    for detector in (local, Decides):
        with pytest.raises(DetectorError, match="has no time zone"):
            evaluate(detector, data, warmup=0)
    for zone in ("UTC", "Etc/UTC", "dateutil/UTC"):
        in_utc = Dataset("a", values, values > 0, timestamps=times.tz_convert(zone))
        assert evaluate(Decides, in_utc, warmup=0).alerts[0].nonzero()[0].tolist() == [4]
