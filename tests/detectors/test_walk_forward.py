"""A walk-forward run gives the scores of the loop that a user would write with pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pytest_tadeval import Dataset, assert_contract, evaluate, load_dataset
from pytest_tadeval.datasets.protocol import WalkForward
from pytest_tadeval.errors import DetectorError, InputError
from tests.detectors.plant import ZScore, dataset, pump, table
from tests.detectors.test_batch_libraries import make

FRAME = pump()
PUMP = dataset(FRAME)
BY_ROWS = WalkForward(train=100, every=70)


class Monitor(ZScore):
    def predict(self, X):
        return self.score(X) > 2


def by_hand(new, X, train, every, *methods):
    """Return what each method gives, with a new detector for each window of time."""
    outputs, train, every = [[] for _ in methods], pd.Timedelta(train), pd.Timedelta(every)
    now = X.index[0] + train
    while now <= X.index[-1]:
        if len(window := X[(X.index >= now) & (X.index < now + every)]):
            detector = new()
            detector.fit(X[(X.index >= now - train) & (X.index < now)])
            for output, method in zip(outputs, methods, strict=True):
                output += list(getattr(detector, method)(window))
        now += every
    return outputs


@pytest.mark.parametrize("start", ["2024-03-27", "2024-10-23"])
def test_irregular_times_across_a_change_of_daylight_saving(start):
    minutes = np.random.RandomState(0).randint(1, 70, size=400).cumsum()
    times = pd.Timestamp(start, tz="Europe/Berlin") + pd.to_timedelta(minutes, unit="min")
    frame = FRAME.assign(time=times)
    run = evaluate(Monitor, dataset(frame), fit=WalkForward(train="48h", every="7h"))
    scores, alerts = by_hand(Monitor, table(frame), "48h", "7h", "score", "predict")
    assert times[0].utcoffset() != times[-1].utcoffset()
    assert_array_equal(run.scores, scores)
    assert_array_equal(run.alerts[0], alerts)


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_skab_with_pyod(mirror):
    data = load_dataset("skab/valve1/0")
    X = pd.DataFrame(data.X, index=pd.DatetimeIndex(data.timestamps))
    run = evaluate(make("pyod.models.knn.KNN"), data, fit=WalkForward("5min", "2min"), scale=False)
    methods = "decision_function", "predict"
    scores, alerts = by_hand(lambda: make("pyod.models.knn.KNN"), X, "5min", "2min", *methods)
    assert_array_equal(run.scored.scores[-len(scores) :], scores)
    assert_array_equal(run.scored.decisions[-len(scores) :], alerts)
    assert np.isnan(run.scored.scores[: -len(scores)]).all()


@settings(max_examples=20)
@given(st.integers(1, 300), st.integers(20, 500))
def test_each_fit_is_fresh_and_sees_only_the_rows_before_those_that_it_scores(train, every):
    calls = []

    class Rows:
        def fit(self, X):
            assert not vars(self)
            self.rows = X[:, 0].tolist()

        def score(self, X):
            calls.append((self.rows, X[:, 0].tolist()))
            return X[:, 0] + 0.5

    data = Dataset("rows", np.arange(400), np.arange(400) == 399)
    evaluate(Rows(), data, fit=WalkForward(train, every))
    rows = list(range(400))
    assert calls == [(rows[at - train : at], rows[at : at + every]) for at in rows[train::every]]


def test_every_fit_gets_the_runs_seed():
    def forest(seed):
        return make("sklearn.ensemble.IsolationForest", n_estimators=2, random_state=seed)

    class Noise:
        def fit(self, X):
            self.offset = np.random.rand()

        def score(self, X):
            return np.full(len(X), self.offset)

    X, run = PUMP.X, evaluate(forest(42), PUMP, fit=BY_ROWS, seed=7)
    fits = [(forest(7).fit(X[at - 100 : at]), X[at : at + 70]) for at in range(100, 400, 70)]
    assert_array_equal(run.scores, np.concatenate([-it.score_samples(X) for it, X in fits]))
    assert_array_equal(run.alerts[0], np.concatenate([it.predict(X) == -1 for it, X in fits]))
    noise = evaluate(Noise, PUMP, fit=BY_ROWS, seed=7)
    assert (set(noise.scores), noise.randomness) == ({np.random.RandomState(7).rand()}, "global")


@pytest.mark.parametrize(
    ("method", "form"),
    [
        ("detect", lambda hot: hot),
        ("detect", lambda hot: hot.index[hot]),
        ("detect", lambda hot: np.flatnonzero(hot).tolist()),
        ("score", lambda hot: hot * 1.0),
    ],
)
def test_alerts_in_any_form_stay_alerts_although_some_windows_have_none(method, form):
    members = {"fit": lambda self, X: None, method: lambda self, X: form(X["temperature"] > 80)}
    run = evaluate(type("Limit", (), members), PUMP, fit=BY_ROWS)
    assert_array_equal(run.alerts, [FRAME["label"][100:]])


def test_counts_stay_scores_although_some_windows_have_only_0_and_1():
    class Counts(ZScore):
        def score(self, X):
            return (X["temperature"] > 71) + 2 * (X["temperature"] > 80)

    run = evaluate(Counts, PUMP, fit=BY_ROWS)
    assert_array_equal(run.scores, Counts().score(FRAME)[100:])
    assert run.scored.decisions is None


def test_scores_of_sliding_windows_are_aligned_in_each_span():
    class Rolling(ZScore):
        def score(self, X):
            return X["temperature"].rolling(3).sum()

    with pytest.raises(DetectorError, match="align="):
        evaluate(Rolling, PUMP, fit=BY_ROWS)
    spans = [Rolling().score(FRAME[at : at + 70]) for at in range(100, 400, 70)]
    run = evaluate(Rolling, PUMP, fit=BY_ROWS, align="end")
    assert_array_equal(run.scores, pd.concat([it.fillna(it.min()) for it in spans]))


def test_an_error_names_the_span_in_which_it_happened():
    class Fussy(ZScore):
        def fit(self, X):
            assert X["temperature"].max() < 80
            super().fit(X)

    with pytest.raises(DetectorError, match="failed on the points from index 310 of pump"):
        evaluate(Fussy, PUMP, fit=BY_ROWS)


def test_what_cannot_be_fitted_anew_is_refused():
    trained = ZScore()
    trained.fit(table(FRAME))
    with pytest.raises(InputError, match="already trained"):
        evaluate(trained, PUMP, fit=BY_ROWS)
    with pytest.raises(InputError, match="with a method called fit"):
        evaluate(lambda X: X[:, 0], PUMP, fit=BY_ROWS)


def test_the_contract_sees_whether_a_detector_looks_ahead_within_a_span():
    class Peeks(ZScore):
        def score(self, X):
            return super().score(X) / super().score(X).max()

    assert_contract(Monitor, PUMP, fit=BY_ROWS)
    with pytest.raises(AssertionError, match=r"1 of 8 checks:\n  no_lookahead"):
        assert_contract(Peeks, PUMP, fit=BY_ROWS)


@pytest.mark.parametrize("has_scores", [False, True])
def test_positions_that_fill_a_window_are_alerts_or_else_refused(has_scores):
    class Positions:
        def fit(self, X): ...

        def detect(self, X):
            return np.flatnonzero(X[:, 0] > 4)

    class Flags(Positions):
        def detect(self, X):
            return (X[:, 0] > 4).astype(int)

    if has_scores:
        Positions.score = lambda self, X: X[:, 0]
    labels = np.array([0] * 9 + [1] * 3 + [0] * 6)
    data = Dataset("outage", 9 * labels + np.linspace(0, 1, 18), labels)
    run = evaluate(Positions, data, fit=WalkForward(6, 3))
    assert_array_equal(run.scored.decisions, labels)
    for every in (1, 2):
        with pytest.raises(DetectorError, match="Return booleans"):
            evaluate(Positions, data, fit=WalkForward(6, every))
        run = evaluate(Flags, data, fit=WalkForward(6, every))
        assert_array_equal(run.scored.decisions, labels)
