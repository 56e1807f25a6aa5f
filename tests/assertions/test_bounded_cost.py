from functools import cache, partial

import pytest
from river import anomaly, preprocessing

from pytest_tadeval import assert_bounded
from pytest_tadeval.errors import InputError
from tests.cost_clock import Costly
from tests.streaming.helpers import series

pytestmark = pytest.mark.usefixtures("machine")


def test_a_small_leak_in_a_large_state_fails():
    with pytest.raises(AssertionError) as caught:
        assert_bounded(partial(Costly, size=1_000_000, leak=8))
    assert str(caught.value).splitlines() == [
        "Costly is not bounded on 40,000 points of a noisy wave (seed 0):",
        "  Its state grows by 8 B a point, from 1.16 MB at half way to 1.32 MB.",
        "  If it only fills a window of over 20,000 points, pass a length= of twice that window.",
    ]


def test_a_long_window_gets_a_longer_stream_unless_the_stream_is_given(machine):
    assert_bounded(partial(Costly, window=4_000))
    assert machine.runs == 6
    assert_bounded(partial(Costly, window=4_000), length=8_000)
    with pytest.raises(AssertionError, match=r"(?s)on 400 points of series.*use more data"):
        assert_bounded(partial(Costly, window=4_000), series(400))


@pytest.mark.parametrize("window", [100, 157, 313, 1000, 2048])
def test_a_window_that_is_emptied_when_full_passes(window):
    assert_bounded(partial(Costly, window=window, emptied=True))


def test_a_leak_beside_such_a_window_fails():
    with pytest.raises(AssertionError, match="Its state grows"):
        assert_bounded(partial(Costly, window=256, emptied=True, leak=8), length=2_500)


@pytest.mark.parametrize("keep", [[].append, set().add, cache(abs)])
def test_a_leak_outside_the_state_fails(keep):
    class Sharing(Costly):
        def learn_one(self, x):
            keep(*x.values())
            super().learn_one(x)

    with pytest.raises(AssertionError, match="Its allocated memory grows by"):
        assert_bounded(Sharing, length=1_000)


def test_a_leak_that_a_repeat_only_writes_over_fails():
    kept = {}

    class Numbering(Costly):
        def learn_one(self, x):
            kept[self.seen] = None
            super().learn_one(x)

    with pytest.raises(AssertionError, match="something that outlives it"):
        assert_bounded(Numbering, length=1_000)


def test_growing_time_fails_without_waiting_for_ever(machine):
    with pytest.raises(AssertionError, match=r"on 1,250 points.*\n  The time for a point grows"):
        assert_bounded(partial(Costly, slowing=30))


def test_a_leak_that_starts_late_fails():
    class Late(Costly):
        def learn_one(self, x):
            self.leak = 8 * (self.seen > 1000)
            super().learn_one(x)

    with pytest.raises(AssertionError, match="Its state grows"):
        assert_bounded(partial(Late, steps=10_000))


def test_growing_time_is_not_judged_under_a_tracer(machine):
    machine.traced = True
    assert_bounded(partial(Costly, slowing=2), length=400)
    assert machine.runs == 2


def test_a_disturbance_late_in_one_run_does_not_fail(machine):
    class Disturbed(Costly):
        def learn_one(self, x):
            super().learn_one(x)
            machine.work(100 * (machine.runs == 1 and self.seen > 300))

    assert_bounded(Disturbed, length=400)
    assert machine.runs == 3


@pytest.mark.parametrize(
    "detector",
    [
        anomaly.GaussianScorer(window_size=500),
        anomaly.PredictiveAnomalyDetection(),
        anomaly.QuantileFilter(anomaly.HalfSpaceTrees(n_trees=3), q=0.9),
        preprocessing.StandardScaler() | anomaly.OneClassSVM(),
    ],
)
@pytest.mark.untraced
def test_rivers_detectors_are_bounded(detector):
    assert assert_bounded(detector) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"detector": lambda X: X[:, 0]}, "takes all points at once"),
        ({"dataset": series(100)}, "It takes 200 points"),
        ({"length": 0}, "length"),
        ({"dataset": "synthetic/spikes", "length": 500}, "max_points"),
    ],
)
def test_what_cannot_show_growth_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        assert_bounded(**{"detector": Costly, **arguments})
