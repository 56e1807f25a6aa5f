import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval.cost.record import DatasetCost
from pytest_tadeval.verdict.cost.compare import moved
from pytest_tadeval.verdict.result import Outcome

WORSE, BETTER, SAME = Outcome.REGRESSED, Outcome.IMPROVED, Outcome.UNCHANGED


@pytest.mark.parametrize(
    ("points", "before", "now", "outcome"),
    [
        (2000, 10, 20, SAME),
        (2000, 10, 20.1, WORSE),
        (2000, 10, 5, SAME),
        (2000, 10, 4.9, BETTER),
        (2000, 0.01, 0.25, SAME),
        (2000, 0.01, 0.27, WORSE),
    ],
)
def test_time_moves_past_its_factor_unless_a_whole_run_is_too_short(points, before, now, outcome):
    costs = DatasetCost(points, time=before), DatasetCost(points, time=now)
    assert moved("time_per_point", *costs, 2.0) is outcome


@pytest.mark.parametrize(
    ("before", "now", "outcome"),
    [
        ([10_000], [15_000], SAME),
        ([10_000], [15_001], WORSE),
        ([100], [1_100], SAME),
        ([100], [1_101], WORSE),
        # One byte a point is a leak, and a window that is full by the third quarter is not.
        ([10_000] * 4, [10_500, 11_000, 11_500, 12_000], WORSE),
        ([10_000] * 4, [10_400, 10_800, 11_200, 11_600], SAME),
        ([10_000] * 4, [10_000, 12_000, 14_000, 14_000], SAME),
        # What grew before may grow up to the limit faster.
        ([90_000, 92_000, 94_000, 96_000], [90_000, 93_000, 96_000, 99_000], SAME),
        ([90_000, 92_000, 94_000, 96_000], [90_000, 94_000, 98_000, 102_000], WORSE),
        ([90_000, 92_000, 94_000, 96_000], [90_000] * 4, BETTER),
        # An uneven gain counts in a state that stood still, and not between two seeds of xStream.
        ([10_000] * 4, [10_000, 10_000, 11_000, 14_000], WORSE),
        ([68_124, 79_688, 81_011, 81_256], [82_868, 99_236, 101_145, 103_842], SAME),
        # A window that is emptied at other moments.
        ([9_000, 9_000, 5_000, 3_000], [9_000, 4_000, 3_000, 8_000], SAME),
    ],
)
def test_state_moves_by_its_size_or_by_its_growth(before, now, outcome):
    costs = DatasetCost(2000, tuple(before)), DatasetCost(2000, tuple(now))
    assert moved("state_bytes", *costs, 1.5) is outcome


@settings(max_examples=100)
@given(st.lists(st.integers(10**6, 10**6 + 5_000), min_size=4, max_size=4))
def test_a_leak_of_eight_bytes_is_found_in_a_large_state_that_rises_and_falls(sizes):
    leaky = tuple(size + 8 * 500 * (quarter + 1) for quarter, size in enumerate(sizes))
    before = DatasetCost(2000, tuple(sizes))
    assert moved("state_bytes", before, DatasetCost(2000, leaky), 1.5) is WORSE
    assert moved("state_bytes", before, before, 1.5) is SAME


@pytest.mark.parametrize(("added", "outcome"), [(2.4, SAME), (9.9, SAME), (10.1, WORSE)])
def test_a_batch_may_gain_some_fixed_milliseconds(added, outcome):
    before = DatasetCost(600, time=1.4)
    now = DatasetCost(600, time=1.4 + 1000 * added / 600, batch=True)
    assert moved("time_per_point", before, now, 2.0) is outcome


@pytest.mark.parametrize(("now", "outcome"), [(25, SAME), (800, SAME), (900, WORSE), (10, BETTER)])
def test_a_baseline_that_waits_has_room_in_both_directions(now, outcome):
    costs = DatasetCost(2000, time=100, waiting=75), DatasetCost(2000, time=now)
    assert moved("time_per_point", *costs, 2.0) is outcome


@pytest.mark.parametrize(
    ("before", "now", "held", "outcome"),
    [
        (100_000, 150_000, [0] * 4, SAME),
        (100_000, 150_001, [0] * 4, WORSE),
        (100_000, 60_000, [0] * 4, BETTER),
        (1_000, 21_000, [0] * 4, SAME),
        (1_000, 21_001, [0] * 4, WORSE),
        # Eight bytes a point are a leak however high the peak is, and a cache that fills is none.
        (10**8, 10**8, [4_000, 8_000, 12_000, 16_000], WORSE),
        (10**8, 10**8, [4_000, 8_000, 12_000, 12_000], SAME),
    ],
)
def test_allocated_memory_moves_by_its_peak_or_by_its_growth(before, now, held, outcome):
    stored = DatasetCost(2000, peak=before, allocated=(0,) * 4)
    assert moved("peak_bytes", stored, DatasetCost(2000, peak=now, allocated=held), 1.5) is outcome
