"""Rounding never fails a check, and is never an excuse for a real drop."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import anomaly
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from pytest_tadeval import Dataset, Metric, Run, Suite, TopK, evaluate, evaluate_suite, load_dataset
from pytest_tadeval.verdict.noise.scores import DOUBLE_ROUNDING, checksum
from pytest_tadeval.verdict.result import Outcome
from tests.verdict.helpers import Baseline, rescored, run, surprise, trees


def mean_of_5(X, by="convolve"):
    sums = np.cumsum(np.append(0, X[:, 0]))
    means = np.convolve(X[:, 0], np.ones(5) / 5, "valid")
    return np.append(np.zeros(4), (sums[5:] - sums[:-5]) / 5 if by == "cumsum" else means)


def jittered(subject, size=1e-12):
    if isinstance(subject, Suite):
        return Suite.from_runs(
            [jittered(it, size) for it in subject.runs.values()], name=subject.name
        )
    noise = np.random.RandomState(1).normal(size=len(subject.scores))
    return rescored(subject, subject.scores * (1 + size * noise))


def largest_move(old, new):
    return max(abs(old.metrics[name] - new.metrics[name]) for name in old.default_metrics)


@pytest.mark.parametrize("ways", [("convolve", "cumsum"), ("cumsum", "convolve")])
def test_one_mean_computed_two_ways_passes_and_shows_its_measured_values(mirror, ways):
    name = "nab/realAWSCloudwatch/ec2_cpu_utilization_24ae8d"
    old, new = (evaluate(partial(mean_of_5, by=by), name) for by in ways)
    assert largest_move(old, new) > 0.02
    baseline = Baseline(old)
    result = baseline.check(new, exact=True)
    assert not result.failed
    for row in result.scores:
        assert row.now == pytest.approx(new.metrics[row.metric], abs=1e-6)
        assert (row.note == "within rounding") == (abs(row.change) > 2e-6)
    baseline.update(new)
    assert baseline.stored.rows == baseline.previous.rows
    assert baseline.check(new).runs == 1


def test_noise_that_breaks_a_random_detectors_ties_passes():
    def coarse(X, seed, size=0):
        noise = np.random.RandomState(seed).normal(size=len(X))
        return (1 + np.round(surprise(X, seed) / 8)) * (1 + size * noise)

    old, new = run(coarse), run(partial(coarse, size=1e-12))
    assert largest_move(old, new) > 0.02
    assert not Baseline(old, seeds=12).check(new, exact=True).failed


@pytest.mark.slow
def test_noise_passes_on_all_of_nab_and_single_precision_does_not(mirror):
    suite = evaluate_suite(anomaly.GaussianScorer, "nab")
    baseline = Baseline(suite, seeds=1)
    assert not baseline.check(jittered(suite)).failed
    single = [rescored(it, it.scores.astype(np.float32)) for it in suite.runs.values()]
    assert "nab_standard" in baseline.message(Suite.from_runs(single, name="nab"))


def test_single_precision_that_loses_the_top_ranks_is_a_drop():
    labels = np.arange(1000) % 100 == 99
    scores = 1 - np.where(labels, 1e-9, 10.0 ** -np.random.RandomState(0).uniform(0, 8.5, 1000))
    old, new = (Run.from_scores(labels, it) for it in (scores, scores.astype(np.float32)))
    assert Baseline(old).check(new).outcome is Outcome.REGRESSED


@pytest.mark.parametrize(
    "tail", [lambda z: 1 - stats.norm.cdf(z), lambda z: stats.norm.sf(z) + 1e-12]
)
def test_p_values_that_lose_their_far_tail_are_a_drop(tail):
    labels = np.arange(1000) % 100 == 99
    z = np.where(labels, 20, np.random.RandomState(1).exponential(3, 1000).clip(max=18))
    old, new = (Run.from_scores(labels, -it(z)) for it in (stats.norm.sf, tail))
    assert Baseline(old).check(new).outcome is Outcome.REGRESSED


def test_single_precision_that_joins_ties_passes():
    labels = np.arange(1000) % 10 == 9
    scores = np.where(labels, 0.1 + 0.2, np.where(np.arange(1000) % 2, 0.3, 0.1))
    exact, single = (Run.from_scores(labels, it) for it in (scores, scores.astype(np.float32)))
    assert largest_move(exact, single) > 0.1
    baseline = Baseline(exact)
    assert not baseline.check(single).failed
    baseline.update(single)
    assert baseline.stored == baseline.previous


def test_single_precision_that_moves_no_metric_is_unchanged():
    old = run(lambda X: surprise(X, 0))
    new = rescored(old, old.scores.astype(np.float32))
    assert Baseline(old).check(new, exact=True).outcome is Outcome.UNCHANGED


@given(st.integers(0, 1000), st.integers(-30, 30), st.sampled_from([0, 1e12, 1e300, np.inf]))
def test_a_checksum_tells_rounding_from_a_change_at_any_scale(seed, exponent, outlier):
    rng = np.random.RandomState(seed)
    scores = rng.exponential(size=500) * 10.0 ** (abs(exponent) if outlier else exponent)
    scores[7] = outlier
    noisy = scores * (1 + 1e-12 * rng.normal(size=500))
    swapped = scores[[1, 0, *range(2, 500)]]
    assert abs(checksum(noisy) - checksum(scores)) <= DOUBLE_ROUNDING
    assert abs(checksum(swapped) - checksum(scores)) > DOUBLE_ROUNDING


def test_a_checksum_tells_tiny_scores_apart():
    scores = np.linspace(1, 2, 100) * 1e-200
    assert abs(checksum(scores[::-1]) - checksum(scores)) > DOUBLE_ROUNDING


def test_the_same_scores_do_not_excuse_a_metric_or_alerts_that_changed():
    old = run(anomaly.GaussianScorer)
    baseline = Baseline(old, Metric("mine", lambda run: 0.9))
    baseline.metrics = Metric("mine", lambda run: 0.5)
    assert baseline.check(old).outcome is Outcome.REGRESSED

    old, new = (
        run(anomaly.QuantileFilter(anomaly.GaussianScorer(), it, False)) for it in (0.99, 0.2)
    )
    assert (old.scores == new.scores).all()
    assert Baseline(old).check(new).outcome is Outcome.REGRESSED


def test_a_strict_comparison_that_loses_incidents_on_counts_is_a_drop():
    counts = np.random.RandomState(0).poisson(1, 2000).clip(max=4)
    counts[300::170] = [5] * 8 + [9] * 2
    data = Dataset("errors", counts, counts >= 5)
    baseline = Baseline(evaluate(lambda X: X[:, 0] >= 5, data))
    result = baseline.update(evaluate(lambda X: X[:, 0] > 5, data))
    assert result.outcome is baseline.diff.outcome is Outcome.REGRESSED
    assert len(result.missed) == 8


def assert_regressed_to_its_true_value(labels, probabilities, edit):
    before, after = (roc_auc_score(labels, it) for it in (probabilities, edit(probabilities)))
    assert before - after > 0.02
    baseline = Baseline(Run.from_scores(labels, probabilities), "auroc")
    [row] = baseline.update(Run.from_scores(labels, edit(probabilities))).scores
    assert row.outcome is baseline.diff.outcome is Outcome.REGRESSED
    assert (row.baseline, row.now) == pytest.approx((before, after), abs=1e-6)


def test_a_trained_models_clipped_probabilities_are_a_drop(mirror):
    data = load_dataset("odds/mnist")
    probabilities = GaussianNB().fit(data.X, data.y).predict_proba(data.X)[:, 1]
    assert_regressed_to_its_true_value(data.y, probabilities, lambda p: p.clip(1e-15, 1 - 1e-15))


@pytest.mark.parametrize("ordinary", [3, 800])
@pytest.mark.parametrize("decades", [0.3, 30])
@pytest.mark.parametrize(
    "edit", [partial(np.round, decimals=14), lambda p: p.clip(min=1e-12), lambda p: 1 - (1 - p)]
)
def test_tiny_probabilities_that_lose_their_order_are_a_drop(edit, decades, ordinary):
    rng = np.random.RandomState(0)
    labels = np.arange(2000) % 10 == 0
    probabilities = 1e-18 * 10 ** (decades * (rng.normal(size=2000) + 2 * labels - 6) / 4)
    probabilities[rng.choice(2000, ordinary, replace=False)] = rng.uniform(0.1, 1, ordinary)
    assert_regressed_to_its_true_value(labels, probabilities, edit)


def test_probabilities_that_are_clipped_near_one_are_a_drop():
    labels = np.arange(1000) % 10 == 0
    exponents = np.where(labels, 15, np.random.RandomState(0).uniform(0, 14, 1000))
    assert_regressed_to_its_true_value(labels, 1 - 10**-exponents, lambda p: p.clip(max=1 - 1e-12))


@pytest.mark.parametrize("order", [1, -1])
def test_noise_around_zero_from_a_difference_is_rounding(order):
    steps = np.repeat(np.random.RandomState(3).randint(1, 9, 40) / 7, 50)
    labels = np.arange(2000) // 50 % 8 == 3
    runs = [
        Run.from_scores(labels, abs(steps - mean_of_5(steps[:, None], by)), warmup=5)
        for by in ("convolve", "cumsum")[::order]
    ]
    assert largest_move(*runs) > 0.02
    assert not Baseline(runs[0]).check(runs[1], exact=True).failed


def test_another_level_of_a_rule_is_never_put_down_to_rounding():
    old, new = (run(anomaly.GaussianScorer, threshold=TopK(it)) for it in (80, 2))
    baseline = Baseline(old)
    assert baseline.update(new).outcome is baseline.diff.outcome is Outcome.REGRESSED


def test_the_summary_names_a_large_move_that_passed_as_rounding(project):
    project.record("""
        import numpy as np
        from pytest_tadeval import Run

        def test_ties(tad_baseline):
            labels = np.arange(1000) % 10 == 9
            scores = np.where(labels, 0.1 + 0.2, np.where(np.arange(1000) % 2, 0.3, 0.1))
            run = Run.from_scores(labels, scores.astype(os.environ["FAULT"] or "f8"))
            tad_baseline.check(run, metrics="auroc")
    """)
    result = project.run(fault="f4")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["Ties that rounding * auroc from 1.000 to 0.778, *"])


def test_ties_at_the_users_threshold_are_never_put_down_to_rounding():
    labels = np.arange(1000) % 100 == 99
    old, new = (
        Run.from_scores(labels, labels * it, threshold=0.1 + 0.2) for it in (0.1 + 0.2, 0.3)
    )
    assert Baseline(old).check(new).outcome is Outcome.REGRESSED


@given(st.integers(0, 1000), st.integers(2, 30), st.sampled_from([0, 1e-15, 1e-12]))
def test_noise_on_tied_scores_passes_and_any_swap_of_levels_is_measured(seed, levels, size):
    rng = np.random.RandomState(seed)
    labels, scores = np.arange(200) % 20 == 0, rng.randint(levels, size=200) / 7
    baseline = Baseline(Run.from_scores(labels, scores), "auroc")
    noisy = Run.from_scores(labels, scores + size * rng.normal(size=200))
    assert not baseline.check(noisy).failed
    swapped = np.where(scores == 0, 1 / 7, np.where(scores == 1 / 7, 0, scores))
    drop = roc_auc_score(labels, scores) - roc_auc_score(labels, swapped)
    assert baseline.check(Run.from_scores(labels, swapped)).failed == (round(drop, 6) > 0.01)


def test_squared_scores_pass_as_moved_and_fail_an_exact_check():
    def detector(seed, power=1):
        model = trees(seed)
        return lambda X: np.array([model.score_one({0: x}) + x for x in X[:, 0]]) ** power

    baseline = Baseline(run(detector), seeds=4)
    squared = run(partial(detector, power=2))
    result = baseline.check(squared)
    assert (result.outcome, result.failed) == (Outcome.MOVED_SCORES, False)
    assert result.notes[0].startswith("Its scores have moved")
    assert "its outcome is 'moved scores'" in baseline.message(squared, exact=True)
    assert not baseline.update(squared, exact=True).failed
    assert baseline.diff.outcome is Outcome.MOVED_SCORES
    assert baseline.check(squared, exact=True).outcome is Outcome.UNCHANGED


@pytest.mark.parametrize("offset", [1e8, -3e8])
def test_a_drop_in_scores_on_a_large_offset_is_no_rounding(offset):
    labels = np.arange(1000) % 100 == 50
    noise = np.random.RandomState(0).normal(0, 0.01, 1000)
    baseline = Baseline(Run.from_scores(labels, offset + noise + 0.05 * labels))
    assert not baseline.check(Run.from_scores(labels, offset + noise + 0.05 * labels)).failed
    assert baseline.check(Run.from_scores(labels, offset + noise)).failed


def test_noise_on_constant_scores_is_rounding():
    noisy = 1 + 1e-12 * np.random.RandomState(0).normal(size=1000)
    assert abs(checksum(noisy) - checksum(np.ones(1000))) < DOUBLE_ROUNDING
