"""Rounding never fails a check, and is never an excuse for a real drop."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import anomaly
from scipy import stats
from sklearn.neighbors import LocalOutlierFactor

from pytest_tadeval import Dataset, Metric, Run, Suite, evaluate, evaluate_suite
from pytest_tadeval.baselines.record import DatasetRecord, Record
from pytest_tadeval.verdict.noise.sameness import DOUBLE_ROUNDING, checksum
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.verdict.samples import Sample, Samples
from pytest_tadeval.verdict.two_records import compare_records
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
def test_one_mean_computed_two_ways_is_unchanged(mirror, ways):
    name = "nab/realAWSCloudwatch/ec2_cpu_utilization_24ae8d"
    old, new = (evaluate(partial(mean_of_5, by=by), name) for by in ways)
    assert largest_move(old, new) > 0.02
    baseline = Baseline(old)
    assert baseline.check(new, exact=True).outcome is Outcome.UNCHANGED
    baseline.update(new)
    assert baseline.stored.rows == baseline.previous.rows
    assert baseline.check(new).runs == 1


def test_noise_that_breaks_a_random_detectors_ties_is_unchanged():
    def coarse(X, seed, size=0):
        noise = np.random.RandomState(seed).normal(size=len(X))
        return (1 + np.round(surprise(X, seed) / 8)) * (1 + size * noise)

    old, new = run(coarse), run(partial(coarse, size=1e-12))
    assert largest_move(old, new) > 0.02
    assert Baseline(old, seeds=12).check(new).outcome is Outcome.UNCHANGED


@pytest.mark.slow
def test_noise_passes_on_all_of_nab_and_single_precision_does_not(mirror):
    suite = evaluate_suite(anomaly.GaussianScorer, "nab")
    baseline = Baseline(suite, seeds=1)
    assert baseline.check(jittered(suite)).outcome is Outcome.UNCHANGED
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


def test_single_precision_that_joins_ties_is_unchanged():
    labels = np.arange(1000) % 10 == 9
    scores = np.where(labels, 0.1 + 0.2, np.where(np.arange(1000) % 2, 0.3, 0.1))
    exact, single = (Run.from_scores(labels, it) for it in (scores, scores.astype(np.float32)))
    assert largest_move(exact, single) > 0.1
    baseline = Baseline(exact)
    assert baseline.update(single).outcome is Outcome.UNCHANGED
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


def on_a_grid():
    rng = np.random.RandomState(5)
    labels = np.arange(150) % 10 == 0
    X = np.where(labels[:, None], rng.randint(1, 7, (150, 4)), rng.randint(1, 6, (150, 4))) / 7
    return Dataset("grid", X, labels, ordered=False)


def neighbours(X, offset=0.0):
    """The offset changes no distance, but for rounding."""
    return -LocalOutlierFactor(10).fit(X + offset).negative_outlier_factor_


@pytest.mark.filterwarnings("ignore:Duplicate values")
def test_tied_neighbours_that_rounding_picks_among_are_no_drop():
    grid = on_a_grid()
    runs = [evaluate(partial(neighbours, offset=it / 10), grid) for it in range(6)]
    worst, *_, best = sorted(runs, key=lambda it: it.metrics["aupr"])
    assert best.metrics["aupr"] - worst.metrics["aupr"] > 0.01
    baseline = Baseline(best)
    result = baseline.update(worst)
    assert result.outcome is baseline.diff.outcome is Outcome.WITHIN_NOISE
    assert "this is rounding" in result.notes[0]
    assert all(score.loss <= score.detectable + 1e-9 for score in result.scores)
    again = baseline.check(worst)
    assert (again.outcome, again.runs) == (Outcome.UNCHANGED, 1)
    assert baseline.check(evaluate(lambda X: -neighbours(X), grid)).outcome is Outcome.REGRESSED


def test_a_detector_that_counts_equal_values_gets_no_allowance():
    def rarity(X, digits=2):
        _, which, counts = np.unique(X[:, :digits], axis=0, return_inverse=True, return_counts=True)
        return -counts[which.reshape(-1)]

    grid = on_a_grid()
    assert Baseline(evaluate(rarity, grid)).check(evaluate(partial(rarity, digits=1), grid)).failed


def test_a_steady_detectors_drop_costs_two_more_runs():
    result = Baseline(run(lambda X: surprise(X, 0))).check(run(lambda X: surprise(X, 0)[::-1]))
    assert (result.outcome, result.runs) == (Outcome.REGRESSED, 2 + 2)
    assert not any(score.wrecked_seeds for score in result.scores)


@pytest.mark.slow
@pytest.mark.parametrize("kernels", [("Nehalem", ""), ("", "Nehalem")])
def test_a_baseline_travels_between_processors(mirror, tmp_path, kernels):
    (tmp_path / "test_lof.py").write_text(
        "from sklearn.neighbors import LocalOutlierFactor\n"
        "def test(tad_run, tad_baseline):\n"
        "    tad_baseline.check(tad_run(LocalOutlierFactor(), 'odds/lympho', fit='all'))\n"
    )
    for kernel, options in zip(kernels, (["--tad-update"], ["--tad-table"]), strict=True):
        environment = os.environ | ({"OPENBLAS_CORETYPE": kernel} if kernel else {})
        command = [sys.executable, "-m", "pytest", *options]
        assert subprocess.run(command, cwd=tmp_path, env=environment).returncode == 0


def test_squared_scores_pass_as_moved_and_fail_an_exact_check():
    def detector(seed, power=1):
        model = trees(seed)
        return lambda X: np.array([model.score_one({0: x}) + x for x in X[:, 0]]) ** power

    baseline = Baseline(run(detector), seeds=4)
    squared = run(partial(detector, power=2))
    result = baseline.check(squared)
    assert (result.outcome, result.failed) == (Outcome.MOVED_SCORES, False)
    assert "The lowest, median and highest score on synthetic/spikes were" in result.notes[1]
    assert "its outcome is 'moved scores'" in baseline.message(squared, exact=True)
    assert not baseline.update(squared, exact=True).failed
    assert baseline.diff.outcome is Outcome.MOVED_SCORES
    assert baseline.check(squared, exact=True).outcome is Outcome.UNCHANGED


@pytest.mark.parametrize(
    ("distance", "value", "outcome"),
    [
        (0.9e-10, 0.5, "unchanged"),
        (1.1e-10, 0.5, "regressed"),
        (0.9e-6, 0.9, "unchanged"),
        (1.1e-6, 0.9, "moved scores"),
    ],
)
def test_how_close_checksums_are_of_the_same_scores(distance, value, outcome):
    def record(value, checksum, ranks):
        part = DatasetRecord(
            data="",
            protocol="",
            alerts="",
            ranks=ranks,
            metrics={"m": (value,)},
            checksums=(checksum,),
        )
        return Record(detector="any", seeding="deterministic", first_seed=0, datasets={"d": part})

    assert compare_records(record(0.9, 0, "a"), record(value, distance, "b")).outcome == outcome


@pytest.mark.parametrize(
    ("first_two", "later", "deviations", "outcome", "runs"),
    [
        (1 / 9, 1 / 2.9, 2.9, "within noise", 2 + 8 + 1),
        (1 / 11, 1 / 2.9, 2.9, "regressed", 2 + 2),
        (1 / 9, 1 / 3.1, 2.9, "regressed", 2 + 8),
        (1 / 9, 1 / 2.9, 3.1, "regressed", 2 + 8),
    ],
)
def test_how_far_nudged_runs_must_reach(monkeypatch, first_two, later, deviations, outcome, runs):
    old, new = (run(lambda X, it=it: surprise(X, 0, blur=it), scale=False) for it in (0, 5))
    baseline, now = Baseline(old, "auroc"), Samples(new, "auroc").first
    [[row, value]], [[name, at]] = now.values.items(), now.checksums.items()
    distance = abs(baseline.stored.datasets[name].checksums[0] - at)
    spread = (old.metrics["auroc"] - value - 0.01) / deviations

    def nudged(samples, nudge):
        samples.spent(1, 0)
        moved = at + distance * (first_two if nudge <= 2 else later)
        return Sample({row: value + (-1) ** nudge * spread * (7 / 8) ** 0.5}, {name: moved})

    monkeypatch.setattr("pytest_tadeval.verdict.rounding_probe._nudged", nudged)
    result = baseline.check(new)
    assert (result.outcome, result.runs) == (outcome, runs)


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
