import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pytest_tadeval.metrics import aupr, auroc, top_k_alerts, ucr_solved
from tests.metrics import literal
from tests.metrics.cases import close, each_case, flags, scores_for, with_scores


@each_case("auroc_aupr")
def test_the_areas_agree_with_scikit_learn(case):
    labels = flags(case["labels"], case["n"])
    assert auroc(labels, case["scores"]) == close(case["expected"]["auroc"])
    assert aupr(labels, case["scores"]) == close(case["expected"]["average_precision"])


@given(with_scores())
def test_the_areas_follow_their_definitions(series):
    assert auroc(*series) == close(literal.auroc(*series))
    assert aupr(*series) == close(literal.aupr(*series))


def test_constant_scores_get_chance_and_no_reward_for_the_tie():
    labels, scores = [0] * 9 + [1], [0.5] * 10
    assert (auroc(labels, scores), aupr(labels, scores)) == (0.5, 0.1)


def test_scores_that_differ_in_the_last_bit_are_not_tied():
    assert auroc([0, 1], [0.3, 0.1 + 0.2]) == 1


@given(st.integers(1, 30).flatmap(scores_for))
def test_a_budget_is_exactly_the_k_highest_scores_and_holds_the_smaller_budgets(scores):
    budgets = top_k_alerts(scores, range(len(scores) + 1))
    for k, alerts in enumerate(budgets):
        assert alerts.sum() == k
        assert scores[alerts].min(initial=np.inf) >= scores[~alerts].max(initial=-np.inf)
        assert not (budgets[max(k - 1, 0)] & ~alerts).any()
        assert (top_k_alerts(np.arctan(scores), [k])[0] == alerts).all()


def test_the_order_of_ties_is_frozen_because_baselines_depend_on_it():
    def splitmix64(position):
        z = (position + 1) * 0x9E3779B97F4A7C15 % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    assert splitmix64(0) == 0xE220A8397B1DCDAF
    (alerts,) = top_k_alerts(np.zeros(1000), [25])
    assert set(alerts.nonzero()[0]) == set(sorted(range(1000), key=splitmix64)[-25:])


def test_tied_alerts_spread_evenly_over_the_series():
    (alerts,) = top_k_alerts(np.zeros(10_000), [1000])
    assert np.abs(alerts.reshape(10, -1).sum(axis=1) - 100).max() < 35


def test_a_ucr_series_is_solved_up_to_100_points_from_either_end_of_the_anomaly():
    labels = flags([(300, 310)], 600)
    solved = [peak for peak in range(600) if ucr_solved(labels, np.arange(600) == peak)]
    assert solved == list(range(200, 410))


def test_only_the_first_of_equal_highest_scores_can_solve_a_series():
    assert ucr_solved(flags([(300, 310)], 600), flags([(5, 6), (300, 310)], 600)) == 0
