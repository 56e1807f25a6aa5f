import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import anomaly

from pytest_tadeval import metrics
from pytest_tadeval.assertions import assert_beats_random
from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming import Run, Suite, evaluate

N = 3000


def events(*spans):
    labels = np.zeros(N, dtype=bool)
    for start, length in spans:
        labels[start : start + length] = True
    return labels


ONE = events((1700, 60))
SEVERAL = events((400, 80), (1130, 50), (1900, 120), (2450, 70))


def noise(seed=0):
    return np.random.RandomState(seed).normal(size=N)


def passes(result, **options):
    try:
        assert_beats_random(result, **options)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("labels", [ONE, SEVERAL])
@pytest.mark.parametrize(
    "control",
    [
        np.zeros_like,
        np.ones_like,
        lambda labels: noise(),
        metrics.random_alerts,
        metrics.adversary_alerts,
        lambda labels: ~labels,
        lambda labels: np.arange(N),
    ],
)
def test_detectors_without_skill_fail(labels, control):
    with pytest.raises(AssertionError, match=r"does not beat random: p = .*\n  AUROC is"):
        assert_beats_random(Run.from_scores(labels, control(labels)))


@pytest.mark.parametrize("labels", [ONE, SEVERAL, events((2000, 1)), events((900, 600))])
def test_good_detectors_pass_even_with_one_event(labels):
    assert passes(Run.from_scores(labels, labels))
    assert passes(Run.from_scores(labels, noise() + 4 * labels))


def test_a_detector_that_marks_one_point_of_each_event_passes():
    scores = noise()
    scores[[440, 1150, 1950, 2500]] = 10
    run = Run.from_scores(SEVERAL, scores)
    assert run.metrics["auroc"] < 0.55
    assert passes(run)


def test_a_real_detector_passes():
    assert passes(evaluate(anomaly.GaussianScorer, "synthetic/spikes"))


def test_unordered_data_is_tested_too():
    labels = np.random.RandomState(1).rand(N) < 0.05
    assert passes(Run.from_scores(labels, noise() + labels, ordered=False))
    assert not passes(Run.from_scores(labels, noise(), ordered=False))


CLUSTER = events(*((start, 6) for start in range(1500, 1600, 10)))


@pytest.mark.parametrize("labels", [ONE, SEVERAL, CLUSTER])
def test_a_random_walk_passes_no_more_often_than_alpha_although_its_auroc_is_often_high(labels):
    runs = [Run.from_scores(labels, noise(seed).cumsum()) for seed in range(200)]
    assert sum(run.metrics["auroc"] > 0.6 for run in runs) > 15
    assert sum(passes(run, alpha=0.05) for run in runs) <= 15


def test_a_clock_fails_although_all_events_are_late():
    labels = events(*((start, 30) for start in range(2000, 2700, 100)))
    assert not passes(Run.from_scores(labels, np.arange(N)), alpha=0.05)


def test_a_good_detector_that_is_a_little_late_passes():
    assert passes(Run.from_scores(SEVERAL, np.roll(SEVERAL, 25)))


@settings(max_examples=40)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4)), min_size=2, max_size=60))
def test_the_verdict_depends_on_ranks_alone(points):
    labels, scores = np.array(points).T
    verdicts = [passes(Run.from_scores(labels, it), alpha=0.3) for it in (scores, np.exp(scores))]
    assert verdicts[0] == verdicts[1]


def test_a_series_on_which_nothing_can_be_significant_says_so():
    with pytest.raises(AssertionError, match=r"Even the labels themselves get only p = 0\.2"):
        assert_beats_random(Run.from_scores([0, 0, 1, 0], [0, 0, 1, 0]))


def test_nothing_passes_without_anomalies():
    with pytest.raises(AssertionError, match="the labels hold no anomaly"):
        assert_beats_random(Run.from_scores(np.zeros(N), noise()))


def test_a_suite_pools_evidence_that_is_weak_on_each_dataset():
    def suite(signal):
        runs = [Run.from_scores(ONE, noise(i) + signal * ONE, name=str(i)) for i in range(20)]
        return Suite.from_runs([*runs, Run.from_scores(np.zeros(N), noise(), name="normal")])

    assert sum(map(passes, suite(0.15).runs.values())) < 5
    assert passes(suite(0.15))
    with pytest.raises(AssertionError, match="The mean AUROC is"):
        assert_beats_random(suite(0))


@pytest.mark.parametrize("alpha", [0, 1, np.nan, "0.05"])
def test_a_senseless_alpha_is_refused(alpha):
    with pytest.raises(InputError, match="alpha must be"):
        assert_beats_random(Run.from_scores(ONE, ONE), alpha=alpha)


def test_a_clear_result_stops_early_and_one_near_the_border_gets_all_placements():
    def failure_at(rank):
        # One point with this rank among 1,000 has a p-value of about rank / 1,000.
        with pytest.raises(AssertionError) as caught:
            assert_beats_random(Run.from_scores(np.arange(1000) == 1000 - rank, np.arange(1000)))
        return re.search(r"p = ([\d.]+).* of (\d+) random", str(caught.value), re.DOTALL).groups()

    (far, few), (near, many) = failure_at(300), failure_at(18)
    assert (float(far), few) == (pytest.approx(0.3, abs=0.04), "1000")
    assert (float(near), many) == (pytest.approx(0.018, abs=0.005), "5000")


def test_an_event_that_is_placed_over_the_end_goes_on_at_the_start():
    scores = np.zeros(200)
    scores[:20] = scores[-20:] = scores[90:130] = 1
    labels = np.zeros(200, dtype=bool)
    labels[80:140] = True
    with pytest.raises(AssertionError) as caught:
        assert_beats_random(Run.from_scores(labels, scores))
    inside = [np.roll(labels, shift) @ scores for shift in range(200)]
    p = float(re.search(r"p = ([\d.]+),", str(caught.value))[1])
    assert p == pytest.approx(np.mean(np.array(inside) >= inside[0]), abs=0.03)
