"""The rule on plain values: its levels, its power, and what each of its constants decides."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pytest_tadeval.baselines.record import Scale
from pytest_tadeval.verdict.judge import judge, weigh_values
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.noise.seeds import TOUCHED_SEEDS, Criteria, weigh
from pytest_tadeval.verdict.noise.statistics import p_count, p_paired, p_ranks
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.verdict.tolerances import CheckSettings
from tests.verdict.helpers import Drawn, judged, record_of

pytestmark = pytest.mark.untraced


def bell(seeds, spread, order=0, mean=0.8):
    """Values with just this mean and standard deviation, in an order of their own."""
    values = stats.norm.ppf((np.arange(seeds) + 0.5) / seeds)
    return mean + spread * np.random.RandomState(order).permutation(values / values.std(ddof=1))


def fails(*values, **options):
    return judged(*values, **options).outcome is Outcome.REGRESSED


@given(st.permutations(range(9)), st.integers(2, 4))
def test_the_rank_test_counts_what_enumeration_counts(values, new):
    now, stored = np.array(values[:new], float), np.array(values[new:], float)
    expected = np.mean([sum(pick) <= now.sum() for pick in itertools.combinations(values, new)])
    if now.max() < stored.min():
        expected = min(expected, stats.ttest_ind(stored, now, alternative="greater").pvalue)
    assert p_ranks(stored, now) == pytest.approx(expected)


def test_the_paired_test_is_students():
    stored, now = np.random.RandomState(0).normal(size=(2, 30))
    expected = stats.ttest_rel(stored, now, alternative="greater").pvalue
    assert p_paired(stored, now, all_stored=False) == pytest.approx(expected)


SHAPES = {
    "normal": lambda rng: rng.normal(0.8, 0.05, 128),
    "two values": lambda rng: rng.choice([0.5, 0.9], 128),
    "some failures": lambda rng: np.where(rng.rand(128) < 0.12, 0.5, rng.normal(0.95, 0.005, 128)),
    "against the ceiling": lambda rng: 1 - rng.exponential(0.05, 128),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shifted_random_numbers_pass_whatever_the_distribution(shape):
    rng = np.random.RandomState(0)
    assert not any(fails(*SHAPES[shape](rng).reshape(2, 64)) for _ in range(100))


@pytest.mark.parametrize("shape", ["normal", "against the ceiling"])
def test_five_seeds_hold_their_level(shape):
    rng = np.random.RandomState(0)
    assert sum(fails(*SHAPES[shape](rng)[:10].reshape(2, 5)) for _ in range(400)) <= 4


@pytest.mark.parametrize("spread", [0.0005, 0.004, 0.02, 0.08])
@pytest.mark.parametrize("seeds", [2, 5, 20, 64])
def test_a_drop_of_the_detectable_size_is_mostly_caught(spread, seeds):
    rng, caught = np.random.RandomState(0), 0
    for _ in range(30):
        stored, now = rng.normal(0.8, spread, (2, seeds))
        [score] = judged(stored, stored).rows
        caught += fails(stored, now - score.detectable - 2e-6)
    assert caught >= (16 if seeds < 20 else 24)


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(1, 24), st.floats(0, 0.3), st.booleans(), st.booleans())
def test_no_check_passes_with_twice_its_detectable_drop(seed, seeds, drop, paired, in_suite):
    rng = np.random.RandomState(seed)
    stored, noise = rng.standard_t(1.5, (2, seeds)) * 10.0 ** rng.uniform(-4, -1, (2, 1))
    now = paired * stored + noise - drop * (rng.rand(seeds) < rng.rand())
    mean = {"": stored} if in_suite else {}
    verdict = judged({"d": stored, **mean}, {"d": now, **mean})
    if verdict.outcome is not Outcome.REGRESSED:
        assert all(score.loss < 2 * score.detectable for score in verdict.rows)


def test_the_detectable_drop_is_the_proof_and_two_standard_errors():
    for seeds, level in [(64, 1.2e-4), (5, 1 / 2 / 252), (3, 0.01)]:
        [score] = judged(bell(seeds, 0.05), bell(seeds, 0.05)).rows
        errors = stats.t.isf(level, 2 * seeds - 2) + 2
        assert score.detectable == pytest.approx(errors * 0.05 * np.sqrt(2 / seeds))


def test_a_look_before_the_last_needs_a_tenth_of_the_level():
    stored, criteria = bell(64, 0.05), Criteria(0.01, 1e-6, 64)
    for drop in np.arange(0.04, 0.075, 0.002):
        now = bell(20, 0.05, order=1) - drop
        p = stats.mannwhitneyu(stored, now, alternative="greater", method="exact").pvalue
        assert (weigh(list(stored), list(now), criteria).outcome is Outcome.REGRESSED) == (
            p < 1.2e-5
        )


@pytest.mark.parametrize(("drop", "settled"), [(0.0165, True), (0.0175, False)])
def test_a_check_stops_once_even_luck_would_prove_no_drop(drop, settled):
    # With all seeds, a proof takes 3.78 errors of 0.0088. The 52 to come add 1.28 x 0.013 at most.
    now = bell(12, 0.05, order=1) - drop + 0.0003
    assert weigh(list(bell(64, 0.05)), list(now), Criteria(0.01, 1e-6, 64)).settled is settled


def test_a_check_looks_after_these_seeds():
    stored = bell(64, 0.05)
    found = {
        judged(stored, bell(64, 0.05, order) - drop).seeds
        for order in range(1, 5)
        for drop in (0.035, 0.045, 0.06, 0.09, 0.11, 0.3)
    }
    assert found == {4, 8, 12, 20, 32, 48, 64}


@pytest.mark.parametrize(("noise", "intact"), [(0.028, True), (0.031, False)])
def test_seeds_are_paired_if_that_cuts_the_error_enough(noise, intact):
    stored = bell(64, 0.035)
    extra = bell(64, 1, order=1, mean=0)
    extra -= (stored - 0.8) * (extra @ (stored - 0.8)) / ((stored - 0.8) @ (stored - 0.8))
    now = stored + (noise + 0.0025) * extra / extra.std(ddof=1)
    assert weigh(list(stored), list(now), Criteria(0.01, 1e-6, 64)).intact is intact


def test_intact_random_numbers_show_a_drop_far_smaller_than_the_spread():
    stored = bell(64, 0.07)
    verdict = judged(stored, stored - 0.012)
    assert (verdict.outcome, verdict.seeds) == (Outcome.REGRESSED, 12)
    assert verdict.rows[0].change == pytest.approx(-0.012)
    assert judged(stored, stored - 0.008).outcome is Outcome.WITHIN_NOISE
    assert fails(stored[:5], stored[:5] - 0.012)


@pytest.mark.parametrize(
    ("spread", "gaps", "wrecked"),
    [
        (0.001, [0.305], True),
        (0.001, [0.295], False),
        (0.001, [0.102] * 3, True),
        (0.001, [0.098] * 4, False),
        (0.05, [0.153] * 3, True),
        (0.05, [0.147] * 3, False),
    ],
)
def test_how_deep_and_how_many_wrecked_seeds_are_a_drop(spread, gaps, wrecked):
    stored, now = bell(20, spread), bell(20, spread, order=1, mean=0.9)
    now[3 : 3 + 2 * len(gaps) : 2] = stored.min() - np.array(gaps)
    assert fails(stored, now) is wrecked


def test_one_outlier_among_a_suites_many_rows_is_no_drop():
    stored, now = bell(20, 0.001), bell(20, 0.001, order=1)
    outlier = np.where(np.arange(20) == 2, 0.3, now)
    assert not fails({"": stored, "d": stored}, {"": now, "d": outlier})
    assert fails({"": stored, "d": stored}, {"": now, "d": np.where(outlier < 0.5, 0.3, stored)})


def shifted_suite(gaps, spread=0.001, seeds=20):
    """Stored and new rows, where only the dataset has seeds so far below its worst stored one."""
    stored, now = bell(seeds, spread), bell(seeds, spread, order=1) + 1e-5
    wrecked = now.copy()
    wrecked[list(gaps)] = stored.min() - np.array(list(gaps.values()))
    return {"": stored, "d": stored}, {"": now, "d": wrecked}


@pytest.mark.parametrize(
    ("spread", "gaps", "failed", "seeds"),
    [
        (0.001, {2: 0.202, 5: 0.202}, True, 8),
        (0.001, {2: 0.198, 5: 0.198, 7: 0.198}, False, 20),
        (0.05, {2: 0.303, 5: 0.303}, True, 8),
        (0.05, {2: 0.297, 5: 0.297}, False, 20),
        (0.001, {11: 0.202, 19: 0.202}, True, 20),
        (0.001, {11: 0.7}, False, 20),
    ],
)
def test_two_deep_wrecks_on_one_dataset_fail_a_suite(spread, gaps, failed, seeds):
    verdict = judged(*shifted_suite(gaps, spread))
    assert (verdict.outcome is Outcome.REGRESSED, verdict.seeds) == (failed, seeds)


def test_one_deep_wreck_calls_for_all_seeds():
    shallow, deep = (judged(*shifted_suite({2: gap}, seeds=64)) for gap in (0.198, 0.202))
    assert shallow.seeds < deep.seeds == 64


def test_deep_wrecks_need_twenty_stored_seeds_or_a_deterministic_baseline():
    gaps = {2: 0.3, 5: 0.3}
    assert not fails(*shifted_suite(gaps, seeds=19))
    assert fails({"": [0.8], "d": [0.8]}, shifted_suite(gaps)[1], seeding="deterministic")


def test_deep_wrecks_do_not_count_on_unscaled_values():
    stored, now = map(record_of, shifted_suite({2: 0.3, 5: 0.3}))
    outcomes = [
        weigh_values(stored, SeedValues.of(now), CheckSettings(), 20, one_of_many=unscaled).outcome
        for unscaled in (False, True)
    ]
    assert outcomes == [Outcome.REGRESSED, Outcome.WITHIN_NOISE]


@pytest.mark.parametrize(("gain", "outcome"), [(0.035, "within noise"), (0.045, "improved")])
def test_a_gain_is_named_on_weaker_evidence(gain, outcome):
    now = np.tile(bell(12, 0.05, order=1), 6) + gain
    assert judged(bell(64, 0.05), now).outcome == outcome


@settings(max_examples=40)
@given(st.integers(1, 64), st.integers(1, 64), st.sampled_from([0, 0.01, 0.2]))
def test_no_number_of_seeds_leaves_a_guard_blind(stored, seeds, share):
    values = np.random.RandomState(stored).normal(0.9, 0.02, (2, stored))
    verdict = judged(values[0], values[1] - 0.5, seeds=seeds, tolerance=share)
    assert verdict.outcome is Outcome.REGRESSED
    assert verdict.seeds <= seeds


@settings(max_examples=40)
@given(st.integers(0, 1000), st.floats(-0.2, 0.2))
def test_lower_is_better_mirrors_higher_is_better(seed, change):
    stored, now = np.random.RandomState(seed).normal(0.5, 0.03, (2, 20))
    higher = judged(stored, now + change)
    lower = judged(-stored, -now - change, scales={"m": Scale(higher_is_better=False)})
    assert (lower.outcome, lower.seeds) == (higher.outcome, higher.seeds)
    assert lower.rows[0].loss == pytest.approx(higher.rows[0].loss)


def test_the_tolerance_follows_the_range_or_else_the_baseline():
    for drop, options in [
        (1, {"scales": {"m": Scale(span=100)}}),
        (0.58, {"floors": {"d": {"m": 0.1}}}),
        (3, {"floors": {"d": {"m": 3}}}),
    ]:
        assert not fails([58.0], [58 - drop], **options)
        assert fails([58.0], [57.99 - drop], **options)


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
    assert judged(stored, now).outcome is outcome


def test_a_suites_mean_shows_a_drop_too_small_for_any_one_dataset():
    stored, now = np.random.RandomState(0).normal(0.8, 0.05, (2, 40, 20))
    now -= 0.02
    suites = (
        {"": it.mean(axis=0)} | {str(i): row for i, row in enumerate(it)} for it in (stored, now)
    )
    assert judged(*suites).rows[0].outcome is Outcome.REGRESSED
    assert not any(fails(*each) for each in zip(stored[:5], now[:5], strict=True))


def test_a_few_worse_seeds_among_intact_ones_are_a_drop():
    stored = bell(64, 0.07)
    assert fails(stored, np.where(np.arange(64) % 8 == 7, 0.55, stored))


def test_a_collapse_does_not_hide_behind_first_seeds_that_were_already_low():
    assert fails([0] * 12 + [1] * 52, [0] * 64)


@given(st.integers(0, 12), st.integers(0, 20))
def test_the_test_of_counts_is_fishers(now, before):
    expected = stats.fisher_exact([[now, 12 - now], [before, 20 - before]], alternative="greater")
    assert p_count(now, 12, before, 20) == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("miss", [0.0, None])
def test_a_rare_seed_may_miss_at_the_users_threshold_but_one_in_three_may_not(miss):
    def outcome(every, **declared):
        now = [miss if seed % every == 5 % every else 1.0 for seed in range(64)]
        drawn = Drawn(lambda seeds: record_of({"d": now[:seeds]}, **declared))
        return judge(record_of({"d": [1.0] * 64}), drawn, CheckSettings(), TOUCHED_SEEDS)[0].outcome

    assert outcome(64) is outcome(3, of_alerts=("m",)) is Outcome.REGRESSED
    assert outcome(64, of_alerts=("m",)) is not Outcome.REGRESSED
