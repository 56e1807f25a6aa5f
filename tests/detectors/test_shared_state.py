"""An instance whose copy would go on using the original is refused."""

import pytest
from numpy.testing import assert_array_equal
from river import anomaly, compose, preprocessing

from pytest_tadeval import evaluate
from pytest_tadeval.errors import DetectorError
from tests.detectors.plant import dataset, pump

FRAME = pump()
PUMP = dataset(FRAME)


def test_a_callable_instance_that_would_write_into_the_original_is_refused():
    class Recorder:
        def __init__(self):
            self.seen = []
            self.push = self.seen.append

        def __call__(self, X):
            self.push(len(X))
            return X[:, 0]

    with pytest.raises(DetectorError, match="Recorder cannot be copied"):
        evaluate(instance := Recorder(), PUMP)
    assert not instance.seen
    assert_array_equal(evaluate(Recorder, PUMP).scores, PUMP.X[100:, 0])


def test_a_plain_function_may_use_an_object_that_holds_a_closure():
    class Picker:
        def __init__(self):
            columns = [0]
            self.pick = lambda X: X[:, columns]

    picker = Picker()
    assert_array_equal(evaluate(lambda X: picker.pick(X), PUMP).scores, PUMP.X[100:, 0])


def test_a_fixed_rule_runs_with_the_argument_that_its_error_names():
    class Rules:
        def __init__(self):
            self.limit = 80
            self.rules = [lambda X: X["temperature"] > self.limit]

        def detect(self, X):
            return self.rules[0](X)

    with pytest.raises(DetectorError, match="pass fit='never'"):
        evaluate(Rules(), PUMP)
    assert_array_equal(evaluate(Rules(), PUMP, fit="never").alerts[0], FRAME["label"][100:])


def test_a_factory_may_reuse_only_parts_that_learn_nothing():
    scaler, select = preprocessing.MinMaxScaler(), compose.Select("temperature")
    whole = anomaly.OneClassSVM()
    next(evaluate(lambda: select | anomaly.OneClassSVM(), PUMP).repeat([1]))
    for factory in (lambda: scaler | anomaly.OneClassSVM(), lambda: whole):
        run = evaluate(factory, PUMP)
        with pytest.raises(DetectorError, match="has already run"):
            next(run.repeat([1]))
