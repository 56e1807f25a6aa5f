from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval import Dataset, evaluate
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming import WalkForward


class FromMean:
    def fit(self, X):
        self.mean = np.mean(X)

    def decision_function(self, X):
        return abs(np.asarray(X)[:, 0] - self.mean)


def at(times, **options):
    n = len(times)
    values = np.random.RandomState(0).rand(n)
    return Dataset("pump", values, np.arange(n) == n - 1, timestamps=times, **options)


def hours(*numbers):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(numbers, "h")


@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from(["20min", "3h", "7h"]))
def test_scores_are_those_of_a_pandas_loop_across_a_change_of_daylight_saving(seed, every):
    steps = pd.to_timedelta(np.random.RandomState(seed).randint(0, 60, 80).cumsum(), "min")
    data = at(pd.Timestamp("2024-10-26 12:00", tz="Europe/Berlin") + steps)
    values, train = data.to_frame()[0], pd.Timedelta("5h")
    expected, cut = [], values.index[0] + train
    while cut <= values.index[-1]:
        fitted = values[(values.index >= cut - train) & (values.index < cut)]
        scored = values[(values.index >= cut) & (values.index < cut + pd.Timedelta(every))]
        expected += (scored - fitted.mean()).abs().tolist()
        cut += pd.Timedelta(every)
    run = evaluate(FromMean, data, fit=WalkForward("5h", every))
    assert run.scores.tolist() == pytest.approx(expected)


def test_rows_and_unix_times_give_the_same_folds():
    data = at(1_700_000_000_000 + 100 * np.arange(10))
    for fit in (WalkForward(4, 3), WalkForward("400ms", "300ms")):
        assert Points.of(data, fit=fit).folds == ((0, 4, 7), (3, 7, 10))


def test_the_first_window_is_the_warmup_unless_that_is_longer():
    data, fit = at(np.arange(100)), WalkForward(10, 5)
    assert [Points.of(data, fit=fit, warmup=it).warmup for it in (None, 3, 22)] == [10, 10, 22]


def test_an_incident_in_the_first_window_gets_a_note():
    data = Dataset("pump", np.arange(40) ** 2, np.isin(np.arange(40), [9, 39]))
    [note] = evaluate(FromMean, data, fit=WalkForward(10, 5)).notes
    assert note.startswith("The training rows hold 1 incident (row 9).")


def test_equal_lengths_are_stored_alike_and_others_are_not():
    def stored(*lengths):
        return Points.of(at(hours(*range(99))), fit=WalkForward(*lengths)).settings["fit"]

    assert stored("48h", "90min") == stored(timedelta(2), np.timedelta64(5400, "s"))
    assert stored("48h", "90min") == "walk-forward(train=2D every=90min)"
    assert stored(48, 2) == "walk-forward(train=48 every=2)"


@pytest.mark.parametrize(
    ("data", "lengths", "message"),
    [
        (at(hours(0, 1, 2, 9, 10)), ("2h", "1h"), "no rows to fit on before 2024-01-01 09:00"),
        (at(hours(0, 1, 2)), ("3h", "1h"), "leaves no row of pump to score"),
        (at(hours(0, 1, 2)), (3, 1), "leaves no row of pump to score"),
        (at(hours(0, 2, 1)), ("1h", "1h"), "time stamps that never step back"),
        (Dataset("a", [1, 2], [0, 1]), ("1h", "1h"), "as numbers of rows"),
        (at(hours(0, 1, 2), ordered=False), (1, 1), "needs points in time order"),
        (at(hours(0, 1, 2)), ("1h", 1), "two durations or two numbers"),
        (at(hours(0, 1, 2)), (1, 0), "neither may be 0"),
        (at(hours(0, 1, 2)), ("28", "7"), "train must be a number of points, or a duration"),
    ],
)
def test_windows_that_cannot_work_are_refused(data, lengths, message):
    with pytest.raises(InputError, match=message):
        Points.of(data, fit=WalkForward(*lengths))
