import cProfile
import gc
import pickle
import sys
import threading
import time
import tracemalloc
from collections import deque
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import anomaly, preprocessing

from pytest_tadeval import Run, Undefined, assert_at_most, evaluate, evaluate_suite
from pytest_tadeval.cost import meter as cost
from pytest_tadeval.cost.state import state_size
from pytest_tadeval.streaming.scoring import Job, score
from tests.cost_clock import Costly
from tests.streaming.helpers import Distance, series

DATA = series(800)


def size(thing):
    return state_size(thing)[0]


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
    assert suite.metrics["state_bytes"] == pytest.approx(60_000 + size(leaky()), rel=0.01)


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
    sized = score(Job(run.recipe, run.points, 0, cost.Metering(sizings=4)))
    assert np.array_equal(sized.scores, run.scored.scores)
    assert run.metrics["state_bytes"] == pytest.approx(800 * 9, abs=200)


def test_a_run_that_nobody_asks_the_cost_of_has_no_meter(monkeypatch):
    monkeypatch.delattr(cost.Meter, "lap")
    assert evaluate(Distance, DATA).scored.cost is None


@pytest.mark.parametrize(
    "make",
    [
        lambda: preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(n_trees=3, seed=0),
        lambda: anomaly.QuantileFilter(anomaly.HalfSpaceTrees(n_trees=3, seed=0), q=0.9),
        anomaly.LocalOutlierFactor,
    ],
)
def test_the_size_of_real_detectors_is_near_that_of_their_pickle(make):
    model = make()
    for value in np.random.RandomState(0).rand(200).tolist():
        model.learn_one({0: value})
    assert size(model) == pytest.approx(len(pickle.dumps(model)), rel=0.25)


class Holder:
    __slots__ = ("held",)

    def __init__(self, held):
        self.held = held


class Refuses:
    def __init__(self, held):
        self.held = held

    def __reduce__(self):
        raise TypeError("never")


class Table(dict):
    def __getstate__(self):
        return None


def generator_of(held):
    yield held


WRAPPERS = [
    Holder,
    Refuses,
    generator_of,
    lambda held: Table(key=held),
    lambda held: lambda: held,
    lambda held: deque([held, held]),
    lambda held: partial(print, held),
    lambda held: [held].append,
    lambda held: {"lock": threading.Lock(), "module": np.random, "held": held},
]


@settings(max_examples=50)
@given(st.lists(st.sampled_from(WRAPPERS), max_size=6))
def test_an_array_counts_once_however_it_is_held(wrappers):
    held = np.zeros(10_000)
    for wrap in wrappers:
        held = wrap(held)
    found, unseen = state_size(held)
    assert 80_000 < found < 81_000
    assert not unseen


def test_a_chain_too_deep_for_pickle_is_sized():
    chain = None
    for _ in range(20_000):
        chain = Holder(chain)
    with pytest.raises(RecursionError):
        pickle.dumps(chain)
    assert size(chain) > 20_000


def test_what_cannot_be_looked_into_is_named():
    nested = []
    for _ in range(100_000):
        nested = [nested]
    assert state_size(Holder(memoryview(b"abc")))[1] == {"memoryview"}
    assert state_size(nested)[1] == {"deeply nested container"}


def test_a_timed_run_is_sized_only_at_its_end_and_the_metric_is_the_peak(machine):
    run = evaluate(partial(Costly, window=600, emptied=True), DATA, cost=True)
    assert run.scored.cost.state_stops == (800,)
    assert run.metrics["state_bytes"] - run.scored.cost.sizes[-1] == pytest.approx(400 * 9, abs=30)


@pytest.fixture
def untraced(monkeypatch):
    """Hide the coverage that this suite may run under."""
    monkeypatch.setattr(sys, "gettrace", lambda: None)
    if cost.is_traced():
        pytest.skip("something else monitors this process")


@pytest.mark.usefixtures("untraced")
def test_profilers_and_tracers_are_noticed(monkeypatch):
    with cProfile.Profile():
        assert evaluate(Distance, DATA, cost=True).scored.cost.traced
    tracemalloc.start()
    try:
        assert cost.is_traced()
    finally:
        tracemalloc.stop()
    assert not evaluate(Distance, DATA, cost=True).scored.cost.traced
    monkeypatch.setattr(sys, "gettrace", lambda: print)
    assert cost.is_traced()


def test_a_full_garbage_collection_is_not_timed(machine):
    class Collecting(Costly):
        def learn_one(self, x):
            if self.seen == 0:
                gc.callbacks.append(collecting)
                gc.collect()
                gc.callbacks.remove(collecting)
            super().learn_one(x)

    def collecting(phase, info):
        machine.work(10**6 * (phase == "start"))

    callbacks = list(gc.callbacks)
    assert evaluate(Collecting, DATA).metrics["time_per_point"] == pytest.approx(10)
    assert set(gc.callbacks) <= set(callbacks)


def test_no_depth_of_the_callers_stack_makes_each_call_of_the_detector_map_memory():
    resource = pytest.importorskip("resource")
    data, faults = series(200), []

    class Counting(Distance):
        def learn_one(self, x):
            super().learn_one(x)
            if self.count in (1, 200):
                faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)

    def at_depth(depth):
        return at_depth(depth - 1) if depth else evaluate(Counting, data)

    for depth in range(200):
        at_depth(depth)
    # At the end of a chunk, each point has a page fault or more.
    assert np.diff(faults)[::2].max() < 150


def test_a_cpu_clock_with_coarse_ticks_is_not_used(monkeypatch):
    monkeypatch.setattr(cost.time, "process_time", lambda: 0.015625)
    assert cost._finest_clock.__wrapped__() is cost.time.perf_counter


def test_a_fixed_limit_on_time_is_measured_again_before_it_fails(machine):
    machine.hiccups = [5]
    assert_at_most(evaluate(Costly, DATA, cost=True), time_per_point=11, state_bytes=20_000)
    with pytest.raises(AssertionError, match="time_per_point is 10, above 9 by 1"):
        assert_at_most(evaluate(Costly, DATA), time_per_point=9)


def test_a_fixed_limit_on_time_does_not_fail_under_a_tracer(machine):
    machine.traced = True
    with pytest.warns(UserWarning, match="time_per_point is not judged under a tracer"):
        assert_at_most(evaluate(Costly, DATA), time_per_point=9)


@pytest.mark.parametrize("waits", [False, True])
def test_time_that_a_busy_machine_takes_away_is_no_waiting(machine, waits):
    class Preempted(Costly):
        def learn_one(self, x):
            machine.pause(20_000, by_itself=False)
            machine.pause(0, by_itself=waits)
            super().learn_one(x)

    assert evaluate(Preempted, DATA).metrics["time_per_point"] == pytest.approx(10)


def test_the_system_tells_of_a_sleep():
    pytest.importorskip("resource")
    if cost._finest_clock() is not time.process_time:
        pytest.skip("the wall clock counts it here")
    before = cost.pauses()
    time.sleep(0.02)
    idle, waits, _ = np.subtract(cost.pauses(), before)
    assert idle > 0
    assert waits >= 1


KEPT = []


@pytest.mark.parametrize("where", ["class", "module"])
def test_what_a_run_adds_to_a_shared_list_is_its_state(where):
    class Sharing(Distance):
        kept = deque()  # noqa: RUF012

        def learn_one(self, x):
            super().learn_one(x)
            (self.kept if where == "class" else KEPT).append(x[0])

    for _ in range(2):
        assert evaluate(Sharing, DATA).metrics["state_bytes"] == pytest.approx(800 * 9, abs=200)
