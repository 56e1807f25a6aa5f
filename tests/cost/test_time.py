import cProfile
import gc
import itertools
import sys
import time
import tracemalloc
from functools import partial

import numpy as np
import pytest

from pytest_tadeval import evaluate
from pytest_tadeval.cost import clock
from tests.cost_clock import Costly
from tests.streaming.helpers import Distance, series

DATA = series(800)


def time_for_a_point(**settings):
    return evaluate(partial(Costly, **settings), DATA, cost=True).metrics["time_per_point"]


@pytest.mark.parametrize(
    ("load", "steps", "sleep", "microseconds"),
    [
        (1, 100, 0, 100),
        (9, 100, 0, 100),
        (1, 100, 300, 400),
        (4, 100, 900, 1000),
        # The run takes less than twice as long as the load explains.
        (1, 100, 90, 100),
        (4, 100, 300, 100),
        # The waiting adds up to less than 50 ms.
        (1, 10, 60, 10),
    ],
)
def test_time_is_cpu_time_and_the_waiting_that_the_load_does_not_explain(
    machine, load, steps, sleep, microseconds
):
    machine.load = load
    assert time_for_a_point(steps=steps, sleep=sleep) == pytest.approx(microseconds)


def test_a_cpu_clock_with_the_ticks_of_windows_times_short_runs_and_busy_machines(
    machine, monkeypatch
):
    machine.tick = 0.015625
    monkeypatch.setattr(clock, "CPU_TICK", machine.tick)
    assert time_for_a_point(steps=3) == pytest.approx(3)
    machine.load = 6
    assert time_for_a_point(steps=300) == pytest.approx(300, rel=0.15)


def test_the_load_is_the_wall_time_for_a_second_of_cpu_time(monkeypatch):
    readings = (np.array([0.03, 0.01]) * count for count in itertools.count())
    monkeypatch.setattr(clock, "clocks", partial(next, readings))
    assert clock.machine_load() == pytest.approx(3)


def test_a_real_sleep_counts(monkeypatch):
    def sleepy(X):
        time.sleep(0.1)
        return X[:, 0]

    monkeypatch.setattr(clock, "machine_load", lambda: 1.0)
    assert evaluate(sleepy, DATA, cost=True).scored.cost.seconds > 0.09


@pytest.fixture
def untraced(monkeypatch):
    """Hide the coverage that this suite may run under."""
    monkeypatch.setattr(sys, "gettrace", lambda: None)
    if clock.is_traced():
        pytest.skip("something else monitors this process")


@pytest.mark.usefixtures("untraced")
def test_profilers_and_tracers_are_noticed(monkeypatch):
    with cProfile.Profile():
        assert evaluate(Distance, DATA, cost=True).scored.cost.traced
    tracemalloc.start()
    try:
        assert clock.is_traced()
    finally:
        tracemalloc.stop()
    assert not evaluate(Distance, DATA, cost=True).scored.cost.traced
    monkeypatch.setattr(sys, "gettrace", lambda: print)
    assert clock.is_traced()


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
