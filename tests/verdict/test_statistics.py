import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_tadeval.baselines.record import DatasetRecord, Record, Scale, Tolerances
from pytest_tadeval.verdict import statistics
from pytest_tadeval.verdict.check import judge
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.verdict.samples import Sample
from pytest_tadeval.verdict.statistics import p_paired, p_shuffled
from pytest_tadeval.verdict.tolerances import CheckSettings


def as_values(values):
    return tuple(None if value is None else float(value) for value in values)


def verdict(stored, now, scale=None, **limits):
    """Judge one metric on one dataset."""
    part = DatasetRecord(alerts="", data="", metrics={"m": as_values(stored)}, protocol="")
    record = Record(
        datasets={"d": part}, first_seed=0, seeding="seeded", scales={"m": scale or Scale()}
    )
    first = Sample({("d", "m"): now[0]}, {"d": "new scores"})
    return judge(record, first, lambda k: {("d", "m"): as_values(now[:k])}, CheckSettings(**limits))


grids = st.lists(st.integers(0, 64), min_size=1, max_size=5)


@given(grids, grids)
def test_the_permutation_test_counts_what_enumeration_counts(stored, now):
    stored = [0, 64, *stored]
    sums = [sum(pick) for pick in itertools.combinations(now + stored, len(now))]
    expected = np.mean(np.array(sums) <= sum(now))
    assert p_shuffled(np.array(stored) / 64, np.array(now) / 64) == pytest.approx(expected)


def test_with_many_seeds_both_tests_are_students():
    from scipy import stats

    stored, now = np.random.RandomState(0).normal(size=(2, 30))
    assert p_shuffled(stored, now) == pytest.approx(
        stats.ttest_ind(stored, now, alternative="greater").pvalue
    )
    assert p_paired(stored - now) == pytest.approx(
        stats.ttest_rel(stored, now, alternative="greater").pvalue
    )


SHAPES = {
    "normal": lambda rng: rng.normal(0.8, 0.05, 128),
    "two values": lambda rng: rng.choice([0.5, 0.9], 128),
    "rare failures": lambda rng: np.where(rng.rand(128) < 0.05, 0.5, rng.normal(0.95, 0.005, 128)),
    "against the ceiling": lambda rng: 1 - rng.exponential(0.05, 128),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shifted_stream_passes_whatever_the_distribution(shape):
    rng = np.random.RandomState(0)
    draws = (SHAPES[shape](rng).reshape(2, 64) for _ in range(200))
    assert not any(verdict(*draw).outcome is Outcome.REGRESSED for draw in draws)


@pytest.mark.parametrize("spread", [0.0005, 0.004, 0.02, 0.08])
@pytest.mark.parametrize("seeds", [2, 12, 64])
def test_a_drop_of_the_detectable_size_is_mostly_caught(spread, seeds):
    rng, caught = np.random.RandomState(0), 0
    for _ in range(40):
        stored, now = rng.normal(0.8, spread, (2, seeds))
        [score] = verdict(stored, stored).scores
        caught += verdict(stored, now - score.detectable - 2e-6).outcome is Outcome.REGRESSED
    assert caught >= 28


def test_an_intact_stream_shows_a_drop_far_smaller_than_the_spread():
    stored = np.random.RandomState(0).normal(0.8, 0.07, 64)
    found = verdict(stored, stored - 0.012)
    assert (found.outcome, found.seeds) == (Outcome.REGRESSED, 10)
    assert found.scores[0].change == pytest.approx(-0.012)
    assert verdict(stored, stored - 0.008).outcome is Outcome.WITHIN_NOISE


@given(st.integers(1, 64), st.integers(1, 64), st.sampled_from([0, 0.01, 0.2]))
def test_no_number_of_seeds_leaves_a_guard_blind(stored, seeds, share):
    values = np.random.RandomState(stored).normal(0.9, 0.02, (2, stored))
    found = verdict(values[0], values[1] - 0.5, seeds=seeds, tolerance=Tolerances(share))
    assert found.outcome is Outcome.REGRESSED
    assert found.seeds <= seeds


@given(st.integers(0, 1000), st.floats(-0.2, 0.2))
def test_lower_is_better_mirrors_higher_is_better(seed, change):
    stored, now = np.random.RandomState(seed).normal(0.5, 0.03, (2, 20))
    higher = verdict(stored, now + change)
    lower = verdict(-stored, -now - change, Scale(higher_is_better=False))
    assert (lower.outcome, lower.seeds) == (higher.outcome, higher.seeds)
    assert lower.scores[0].loss == pytest.approx(higher.scores[0].loss)


def test_the_default_tolerance_follows_the_range():
    assert verdict([58.0], [57.1], Scale(span=100)).outcome is Outcome.WITHIN_NOISE
    assert verdict([58.0], [56.9], Scale(span=100)).outcome is Outcome.REGRESSED


@pytest.mark.parametrize(
    ("stored", "now", "outcome"),
    [
        ([0.8] * 20, [0.8, 0.8, None], Outcome.REGRESSED),
        ([0.8, None] * 10, [None] * 20, Outcome.REGRESSED),
        ([0.8, None] * 10, [None, 0.8] * 10, Outcome.WITHIN_NOISE),
        ([None], [None], Outcome.UNDEFINED),
        ([None], [0.3], Outcome.IMPROVED),
    ],
)
def test_an_undefined_value_is_never_a_number(stored, now, outcome):
    assert verdict(stored, now).outcome is outcome


def test_a_suites_mean_shows_a_drop_too_small_for_any_one_dataset():
    rng = np.random.RandomState(0)
    stored, now = rng.normal(0.8, 0.05, (2, 40, 20))
    now -= 0.02

    def rows(values, seeds):
        by_dataset = {(str(i), "m"): as_values(each[:seeds]) for i, each in enumerate(values)}
        return {("", "m"): as_values(values.mean(axis=0)[:seeds]), **by_dataset}

    parts = {
        str(i): DatasetRecord(alerts="", data="", metrics={"m": as_values(each)}, protocol="")
        for i, each in enumerate(stored)
    }
    record = Record(
        datasets=parts, first_seed=0, seeding="seeded", suite={"m": as_values(stored.mean(axis=0))}
    )
    first = Sample({row: values[0] for row, values in rows(now, 1).items()}, {})
    found = judge(record, first, lambda seeds: rows(now, seeds), CheckSettings())
    assert found.scores[0].outcome is Outcome.REGRESSED
    assert all(
        verdict(*each).outcome is not Outcome.REGRESSED
        for each in zip(stored[:5], now[:5], strict=True)
    )


def test_more_seeds_are_stored_where_the_spread_is_larger():
    noise = np.random.RandomState(0).normal(size=20)
    counts = [
        statistics.seeds_to_store(list(spread * noise), 0.01) for spread in (0, 0.001, 0.02, 0.03)
    ]
    assert counts[0] == counts[1] == 20 < counts[2] < counts[3]
    assert math.isfinite(statistics.seeds_to_store(list(noise), 0))


def test_a_few_wrecked_seeds_among_intact_ones_are_a_drop():
    stored = np.random.RandomState(0).normal(0.8, 0.07, 64)
    now = np.where(np.arange(64) % 8 == 0, 0.5, stored)
    assert verdict(stored, now).outcome is Outcome.REGRESSED


@given(st.integers(0, 10_000), st.floats(0, 0.2), st.booleans())
def test_leniency_never_takes_a_regression_back(seed, drop, paired):
    stored, noise = np.random.RandomState(seed).standard_t(2, (2, 20)) * 0.02
    now = (paired * stored + noise - drop)[: 3 + seed % 17]
    strict, lenient = (
        statistics.weigh(
            list(stored),
            list(now),
            statistics.Criteria(0.01, statistics.LEVEL, 1e-6, 20, lenient=each),
        )
        for each in (False, True)
    )
    assert lenient.outcome.urgency <= strict.outcome.urgency


def test_a_collapse_does_not_hide_behind_first_seeds_that_were_already_low():
    assert verdict([0, 0, 0] + [1] * 61, [0] * 64).outcome is Outcome.REGRESSED
