"""A run that is repeated later sees the variables of the time when it was made."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

from pytest_tadeval import evaluate
from tests.streaming.helpers import RowDistance, same, series

DATA = series(40)
SIGN = 1


@dataclass
class Settings:
    sign: int = 1


def repeats_as_it_was(runs, jobs=1):
    return not same(*runs) and all(
        same(run, again) for run in runs for again in run.repeat([1, 2], jobs=jobs)
    )


@pytest.mark.parametrize(
    "kind", ["function", "helper", "factory", "partial", "class", "static", "instance", "attribute"]
)
def test_a_loop_variable_is_put_back(kind):
    def signed(X):
        return sign * X.T[0]

    class Signed(RowDistance):
        def score_partial(self, X):
            return sign * X[0]

    class Static(RowDistance):
        score_partial = staticmethod(signed)

    holder = RowDistance()
    holder.score_partial = signed
    detector = {
        "function": signed,
        "helper": lambda X: signed(X) + 1,
        "factory": lambda seed: Signed(),
        "partial": partial(lambda X, inner: inner(X), inner=signed),
        "class": Signed,
        "static": Static,
        "instance": Signed(),
        "attribute": holder,
    }[kind]
    runs = []
    for sign in (-1, 1):  # noqa: B007
        runs.append(evaluate(detector, DATA))
    assert repeats_as_it_was(runs)
    assert sign == 1


def test_a_global_is_put_back(monkeypatch):
    runs = []
    for sign in (-1, 1):
        monkeypatch.setitem(globals(), "SIGN", sign)
        runs.append(evaluate(lambda X: SIGN * X[:, 0], DATA))
    assert repeats_as_it_was(runs)


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_settings_that_are_changed_in_place_are_put_back(jobs):
    config, settings, weights, runs = {"inner": {}}, Settings(), np.zeros(1), []

    def detector(X):
        return X @ weights + 10 * config["inner"]["sign"] + 100 * settings.sign

    for sign in (-1, 1):
        config["inner"]["sign"] = settings.sign = weights[0] = sign
        runs.append(evaluate(detector, DATA))
    assert repeats_as_it_was(runs, jobs)
    assert (config, settings) == ({"inner": {"sign": 1}}, Settings(1))


def test_what_the_runs_themselves_write_stays_shared():
    seeds, count = [], 0

    def detector(X, seed):
        nonlocal count
        count += 1
        seeds.append(seed)
        return X

    runs = [evaluate(detector, DATA, seed=seed) for seed in (1, 2)]
    for run in runs:
        list(run.repeat([3]))
    assert (seeds, count) == ([1, 2, 3, 3], 4)


def test_a_variable_that_was_deleted_since_is_put_back():
    sign = -1
    run = evaluate(lambda X: sign * X, DATA)  # noqa: F821
    del sign
    assert same(run, *run.repeat([1]))
    assert same(run, *run.repeat([1]))
