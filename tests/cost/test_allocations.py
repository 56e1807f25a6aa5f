import gc
import sys
import tracemalloc
from functools import cache, lru_cache, partial

import numpy as np
import pytest

from pytest_tadeval import Dataset, evaluate
from pytest_tadeval.streaming.measures.cost import allocations_of
from tests.streaming.helpers import Distance, series

DATA = series(800)


class Calling(Distance):
    """Calls a function with each value that it learns."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def learn_one(self, x):
        super().learn_one(x)
        self.function(x[0])


def calling(function, data=DATA):
    return evaluate(lambda: Calling(function), data)


def test_memory_that_is_needed_for_a_moment_is_the_peak_and_is_not_held():
    found = allocations_of(calling(lambda value: np.zeros(100_000)))
    assert found.peak == pytest.approx(800_000, abs=15_000)
    assert max(found.held) < 10_000


def test_the_peak_of_a_batch_detector_is_that_of_its_call():
    run = evaluate(lambda X: np.subtract.outer(X[:, 0], X[:, 0]).max(axis=1), DATA)
    assert run.metrics["peak_bytes"] == pytest.approx(800 * 800 * 8, rel=0.05)


def test_the_loops_own_arrays_and_points_do_not_count():
    # The scores alone take 80 kB.
    assert evaluate(Distance, series(10_000)).metrics["peak_bytes"] < 30_000


@pytest.mark.parametrize("keep", [cache(abs), {}.setdefault, set().add, [].append])
def test_a_leak_outside_the_detector_shows_however_often_the_data_was_run(keep):
    for _ in range(3):
        # Each of the 200 points of a quarter leaves at least its float behind.
        assert np.diff(allocations_of(calling(keep)).held).min() >= 200 * 20


def test_a_lazy_import_and_a_table_that_is_made_once_do_not_count(tmp_path, monkeypatch):
    (tmp_path / "heavy_module.py").write_text("TABLE = bytes(3_000_000)")
    monkeypatch.syspath_prepend(tmp_path)
    table = cache(partial(np.zeros, 500_000))
    run = calling(lambda value: (__import__("heavy_module"), table()))
    # This process starts as if a worker had made the run.
    del sys.modules["heavy_module"]
    table.cache_clear()
    assert run.metrics["peak_bytes"] < 20_000
    del sys.modules["heavy_module"]


def test_a_cache_of_limited_size_and_garbage_do_not_grow():
    def cycle(value):
        held = [value]
        held.append(held)

    for function in (lru_cache(32)(abs), cycle):
        assert np.abs(np.diff(allocations_of(calling(function)).held)).max() < 1000


def test_whole_numbers_and_ties_stay_in_the_traced_run():
    seen = []
    data = Dataset("levels", np.tile([0, 1, 7, 0.25], 50), np.arange(200) == 150)
    allocations_of(calling(lambda value: seen.append(value), data))
    zero, quarter, one, seven = sorted(set(seen[-200:]))
    assert (zero, one, seven) == (0, 1, 7)
    assert 0.24997 < quarter < 0.25


def test_a_detector_that_needs_its_exact_values_is_traced_on_those():
    sizes = dict.fromkeys(DATA.X[:, 0].tolist(), 500_000)
    peak = calling(lambda value: bytearray(sizes[value])).metrics["peak_bytes"]
    assert peak == pytest.approx(500_000, abs=15_000)


@pytest.mark.parametrize("was_tracing", [False, True])
def test_tracemalloc_and_the_collector_are_left_as_they_were(was_tracing):
    if was_tracing:
        tracemalloc.start()
    try:
        held = bytearray(1_000_000)
        assert calling(abs).metrics["peak_bytes"] < len(held) / 50
        assert (tracemalloc.is_tracing(), gc.get_freeze_count()) == (was_tracing, 0)
    finally:
        tracemalloc.stop()
