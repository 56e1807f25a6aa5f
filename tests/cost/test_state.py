import gc
import pickle
import threading
import weakref
from collections import deque
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import anomaly, preprocessing

from pytest_tadeval.cost.state import state_size


def size(thing):
    return state_size(thing, set())


def unseen(thing):
    state_size(thing, names := set())
    return names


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


class Items(list):
    def __getstate__(self):
        return None


def generator_of(held):
    yield held


WRAPPERS = [
    Holder,
    Refuses,
    generator_of,
    lambda held: Table(key=held),
    lambda held: Items([held]),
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
    assert 80_000 < size(held) < 81_000
    assert not unseen(held)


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
    assert unseen(Holder(memoryview(b"abc"))) == {"memoryview"}
    assert unseen(nested) == {"deeply nested container"}


def test_no_property_is_read_and_no_proxy_is_woken():
    asked = []

    class Curious:
        def __init__(self):
            self.held = bytes(5000)

        @property
        def expensive(self):
            asked.append("property")

        @property
        def __class__(self):
            asked.append("class")

    class Lazy(Curious):
        """Like Django's settings, which load themselves when they are pickled."""

        def __getattr__(self, name):
            asked.append(name)

        def __reduce__(self):
            asked.append("reduce")

    kept = Curious()
    assert size([Curious(), Lazy(), weakref.proxy(kept)]) == pytest.approx(10_000, abs=200)
    assert asked == []


def test_flasks_proxies_are_sized_outside_of_a_request():
    flask = pytest.importorskip("flask")
    assert 5000 < size(Holder([flask.current_app, flask.request, flask.g, bytes(5000)])) < 6000


def test_a_numba_function_has_one_size_before_and_after_it_is_compiled():
    double = pytest.importorskip("numba").njit(lambda value: 2 * value)
    before = size(Holder(double))
    assert double(2.0) == 4.0
    assert size(Holder(double)) == before < 5000


def test_the_garbage_collector_is_left_as_it_was():
    thresholds = gc.get_threshold()
    size([Holder(1)])
    assert gc.get_threshold() == thresholds
