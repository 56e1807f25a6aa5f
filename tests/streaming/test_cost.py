import pickle
import threading
from functools import partial

import numpy as np
import pytest

from pytest_tadeval import Run, Undefined, assert_at_most, evaluate, evaluate_suite
from pytest_tadeval.cost.meter import TimeMeter
from pytest_tadeval.streaming.scoring import Job, score
from tests.cost_clock import Costly
from tests.streaming.helpers import Distance, series

DATA = series(800)


@pytest.mark.parametrize("options", [{}, {"score_warmup": False}, {"cost": True}])
def test_time_and_state_are_metrics_of_a_run(machine, options):
    run = evaluate(partial(Costly, steps=7, size=50_000), DATA, **options)
    scored = 600 / 800 if "score_warmup" in options else 1
    assert run.metrics["time_per_point"] == pytest.approx(7 * scored)
    assert run.metrics["state_bytes"] == pytest.approx(len(pickle.dumps(Costly(size=50_000))), 0.01)


@pytest.mark.parametrize(("metered", "runs"), [(False, 2), (True, 1)])
def test_only_a_run_without_a_meter_is_made_again(machine, metered, runs):
    run = evaluate(Costly, DATA, cost=metered)
    assert run.metrics["time_per_point"] == pytest.approx(10)
    assert machine.runs == runs


def test_a_suite_costs_the_mean_of_its_runs_and_its_workers_measure_too():
    leaky = partial(Costly, size=0, leak=100)
    suite = evaluate_suite(leaky, series(400, name="a"), series(800, name="b"), cost=True, jobs=2)
    assert [run.scored.cost.stops[-1] for run in suite.runs.values()] == [400, 800]
    assert suite.metrics["state_bytes"] == pytest.approx(
        60_000 + len(pickle.dumps(leaky())), rel=0.01
    )


def test_scores_from_elsewhere_have_no_cost():
    metrics = Run.from_scores([0, 1], [0, 1]).metrics
    assert isinstance(metrics["time_per_point"], Undefined)
    assert "made elsewhere" in metrics["state_bytes"].reason


def test_a_batch_detector_is_sized_once_it_is_fitted():
    knn = pytest.importorskip("pyod.models.knn").KNN
    run = evaluate(knn, DATA, fit="all", cost=True)
    assert run.scored.cost.stops == (800,)
    assert run.metrics["state_bytes"] == pytest.approx(len(pickle.dumps(knn().fit(DATA.X))), 0.1)


class Fragile(Distance):
    """Pickling empties it, and hides its cache."""

    def __init__(self):
        super().__init__()
        self.cache, self.lock = [], threading.Lock()

    def learn_one(self, x):
        super().learn_one(x)
        self.cache.append(x[0])

    def __getstate__(self):
        self.cache.clear()
        self.mean = 0.0
        return {}


def test_sizing_never_disturbs_a_detector_and_sees_what_its_pickle_hides():
    run = evaluate(Fragile, DATA)
    sized = score(Job(run.recipe, run.points, run.seed, partial(TimeMeter, sizings=4)))
    assert np.array_equal(sized.scores, evaluate(Distance, DATA).scored.scores)
    assert run.metrics["state_bytes"] == pytest.approx(800 * 9, abs=200)


def test_a_run_that_nobody_asks_the_cost_of_has_no_meter(monkeypatch):
    monkeypatch.delattr(TimeMeter, "lap")
    assert evaluate(Distance, DATA).scored.cost is None


def test_a_timed_run_is_sized_only_at_its_end_and_the_metric_is_the_peak(machine):
    run = evaluate(partial(Costly, window=600, emptied=True), DATA, cost=True)
    assert len(run.scored.cost.sizes) == 1
    assert run.metrics["state_bytes"] - run.scored.cost.sizes[-1] == pytest.approx(400 * 9, abs=30)


def test_a_fixed_limit_on_time_is_measured_again_before_it_fails(machine):
    machine.hiccups = [5]
    assert_at_most(evaluate(Costly, DATA, cost=True), time_per_point=11, state_bytes=20_000)
    with pytest.raises(AssertionError, match="time_per_point is 10, above 9 by 1"):
        assert_at_most(evaluate(Costly, DATA), time_per_point=9)


def test_a_fixed_limit_on_time_does_not_fail_under_a_tracer(machine):
    machine.traced = True
    with pytest.warns(UserWarning, match="time_per_point is not judged under a tracer"):
        assert_at_most(evaluate(Costly, DATA), time_per_point=9)
