import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics import aupr, auroc, top_k_alerts, ucr_solved
from tests.metrics import literal
from tests.metrics.cases import close, each_case, flags, labelled, scores_for, with_scores


@each_case("auroc_aupr")
def test_the_areas_agree_with_scikit_learn(case):
    labels = flags(case["labels"], case["n"])
    assert auroc(labels, case["scores"]) == close(case["expected"]["auroc"])
    assert aupr(labels, case["scores"]) == close(case["expected"]["average_precision"])


@given(with_scores())
def test_the_areas_follow_their_definitions(series):
    assert auroc(*series) == close(literal.auroc(*series))
    assert aupr(*series) == close(literal.aupr(*series))


@given(labelled(), st.sampled_from([32, 64]), st.data())
def test_many_anomalies_are_ranked_exactly_whatever_the_floats(labels, width, data):
    pool = data.draw(st.lists(st.floats(allow_nan=False, width=width), min_size=1))
    pool = np.array(pool, dtype=f"float{width}")
    pool = np.r_[pool, -pool, np.nextafter(pool, np.zeros_like(pool))]
    n = len(labels)
    scores = pool[data.draw(st.lists(st.integers(0, len(pool) - 1), min_size=n, max_size=n))]
    assert auroc(labels, scores) == close(literal.auroc(labels, scores))
    assert aupr(labels, scores) == close(literal.aupr(labels, scores))


@pytest.mark.parametrize("rate", [0.01, 0.5, 0.99])
@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8"])
@pytest.mark.parametrize("decimals", [0, 3, 15])
def test_long_series_agree_with_scikit_learn(rate, dtype, decimals):
    theirs = pytest.importorskip("sklearn.metrics")
    random = np.random.RandomState(0)
    labels = random.uniform(size=40_000) < rate
    scores = (random.normal(size=40_000) + labels).round(decimals).astype(dtype)
    scores.flags.writeable = False
    wide = scores.astype(float)  # Or scikit-learn may add up in float32.
    assert auroc(labels, scores) == close(theirs.roc_auc_score(labels, wide), 1e-12)
    assert aupr(labels, scores) == close(theirs.average_precision_score(labels, wide), 1e-12)


def test_a_tiny_score_beside_a_huge_one_is_not_tied_with_zero():
    assert auroc([0, 1, 0, 1], [0, 5e-324, -1e300, 1e300]) == 1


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
        assert (top_k_alerts(np.arctan(scores), k)[0] == alerts).all()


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


@pytest.mark.parametrize(
    ("length", "margin", "reach"), [(10, "archive", 100), (130, "archive", 130), (130, 0, 0)]
)
def test_the_archives_margin_grows_with_a_long_anomaly(length, margin, reach):
    labels = flags([(300, 300 + length)], 600)
    solved = [at for at in range(600) if ucr_solved(labels, np.arange(600) == at, margin=margin)]
    assert solved == list(range(300 - reach, 300 + length + reach))


@pytest.mark.parametrize("margin", ["length", -1, 0.5, None])
def test_an_unknown_margin_is_refused(margin):
    with pytest.raises(InputError, match="margin"):
        ucr_solved([0, 1], [0, 1], margin=margin)


def test_only_the_first_of_equal_highest_scores_can_solve_a_series():
    assert ucr_solved(flags([(300, 310)], 600), flags([(5, 6), (300, 310)], 600)) == 0
