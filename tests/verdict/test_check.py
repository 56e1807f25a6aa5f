"""Recording and checking real runs, without pytest's plumbing."""

import numpy as np
import pytest
from river import anomaly

from pytest_tadeval import Metric, Run, Suite, assert_not_worse, metric
from pytest_tadeval.verdict.explain.failure import explain
from pytest_tadeval.verdict.result import Outcome
from tests.verdict.helpers import Baseline, run, trees

pytestmark = pytest.mark.untraced


def checked(old, new, metrics=None):
    return Baseline(old, metrics).check(new)


def test_another_first_seed_is_a_harmless_change():
    assert checked(run(trees), run(trees, seed=1000)).outcome is Outcome.WITHIN_NOISE


def test_a_coarse_metric_that_stays_put_on_the_first_seed_does_not_end_the_check():
    coarse = Metric("first_seed_or_good", lambda run: run.seed == 0 or run.metrics["auroc"] > 0.6)
    noise = lambda seed: lambda X: np.random.RandomState(seed).rand(len(X))  # noqa: E731
    assert checked(run(trees), run(noise), coarse).outcome is Outcome.REGRESSED


def test_a_metrics_settings_must_match():
    baseline = Baseline(run(anomaly.GaussianScorer), "vus_pr")
    baseline.metrics = metric("vus_pr", window=7)
    result = baseline.check(run(anomaly.GaussianScorer))
    assert result.outcome is Outcome.NOT_COMPARABLE
    assert "settings of vus_pr changed" in result.causes[0]
    assert "window=7" in result.causes[0]


def test_an_infinite_metric_is_nothing_to_guard():
    baseline = Baseline(metrics=Metric("endless", lambda run: np.inf))
    assert baseline.check(run(trees)).outcome is Outcome.UNDEFINED


def events(count):
    labels = np.tile(np.repeat([0, 1, 0], [40, 10, 50]), count)
    return labels, labels + np.random.RandomState(0).normal(0, 0.01, len(labels))


def test_a_precision_that_becomes_undefined_fails_with_the_reason():
    labels, scores = events(3)
    old, new = (Run.from_scores(labels, each, threshold=0.5) for each in (scores, scores / 10))
    assert "affiliation_precision is undefined now: there are no alerts" in explain(
        checked(old, new)
    )


@pytest.mark.parametrize(
    ("rows", "score", "said"),
    [
        (slice(140, 147), 0, "found 3.5 min later"),
        (slice(105, 125), 1, "20 new false alerts around it"),
        (slice(141, 150), 0, "its scores rank lower"),
    ],
)
def test_the_cause_names_the_event_and_what_happened_to_it(rows, score, said):
    labels, scores = events(3)
    altered = scores.copy()
    altered[rows] = score
    stamps = np.datetime64("2024-01-01") + np.arange(300) * np.timedelta64(30, "s")
    old, new = (
        Run.from_scores(labels, s, threshold=0.5, timestamps=stamps) for s in (scores, altered)
    )
    heading, first, *_ = checked(old, new).causes
    assert heading.endswith(" 3 events got worse:")
    assert first.startswith(f"  2024-01-01 01:10 to 2024-01-01 01:14:30: {said}")


def worsened(count):
    """The heading and the lines on so many events, all of which get worse."""
    labels, scores = events(count)
    old, new = (Run.from_scores(labels, each) for each in (scores, np.roll(scores, 30)))
    return checked(old, new, "auroc").causes


def test_a_single_event_is_called_the_one_event():
    assert worsened(1)[0] == "The one event got worse:"


def test_six_events_are_listed_whole():
    heading, *lines = worsened(6)
    assert heading == "All 6 events got worse:"
    assert sorted(line.partition(":")[0] for line in lines) == sorted(
        f"  rows {start} to {start + 9}" for start in range(40, 600, 100)
    )


def test_a_failure_fits_one_screen_with_500_events():
    labels, scores = events(500)
    old, new = (Run.from_scores(labels, each) for each in (scores, np.roll(scores, 30)))
    lines = explain(checked(old, new)).splitlines()
    assert "All 500 events got worse:" in lines
    assert len(lines) <= 20


def suite(**scores):
    labels, _ = events(3)
    return Suite.from_runs(
        Run.from_scores(labels, each, name=name) for name, each in scores.items()
    )


def test_constant_scores_in_a_suite_are_flagged_and_fail_only_if_all_are():
    _, good = events(3)
    mixed = Baseline().check(suite(a=good, b=0 * good))
    assert mixed.outcome is Outcome.NEW
    assert {score.dataset for score in mixed.scores if score.constant} == {"b"}
    assert Baseline().check(suite(a=0 * good, b=0 * good)).outcome is Outcome.CONSTANT


def test_a_rewrite_may_shift_the_stream_but_not_get_worse():
    assert_not_worse(run(lambda seed: trees(seed + 500)), run(trees), seeds=20)
    with pytest.raises(AssertionError, match=r"(?s)got worse.*auroc.*the reference, HalfSpace"):
        assert_not_worse(run(lambda seed: trees(seed, height=1)), run(trees), seeds=20)


def test_a_deterministic_rewrite_of_a_random_detector_is_judged_in_full():
    def drawn(X, seed):
        return np.arange(len(X)) + np.random.RandomState(seed).uniform(0.5, 0.9)

    def fixed(value):
        return run(lambda X: np.arange(len(X)) + value, warmup=0)

    first, old = Metric("first", lambda run: run.scores[0]), run(drawn, warmup=0)
    assert_not_worse(fixed(0.7), old, metrics=first)
    with pytest.raises(AssertionError, match="got worse"):
        assert_not_worse(fixed(0.56), old, metrics=first)


def test_a_reference_on_other_data_or_without_a_score_never_passes():
    with pytest.raises(AssertionError, match="not comparable"):
        assert_not_worse(run(trees, warmup=10), run(trees), seeds=1)
    calm = Run.from_scores([0, 0], [1, 2])
    with pytest.raises(AssertionError, match="no score to compare with"):
        assert_not_worse(calm, calm)


def test_an_exported_model_must_give_the_same_scores_to_pass_an_exact_comparison():
    labels, scores = events(3)
    original = Run.from_scores(labels, scores)
    assert_not_worse(Run.from_scores(labels, scores.astype(np.float32)), original, exact=True)
    assert_not_worse(Run.from_scores(labels, scores + 0.25), original)
    with pytest.raises(AssertionError, match="moved"):
        assert_not_worse(Run.from_scores(labels, scores + 0.25), original, exact=True)


def test_a_reference_may_have_another_threshold():
    labels, scores = events(3)
    at = {level: Run.from_scores(labels, scores, threshold=level) for level in (0.5, 0.6, 5)}
    assert_not_worse(at[0.6], at[0.5])
    with pytest.raises(AssertionError, match=r"Found 0 of 3 incidents \(was 3\)"):
        assert_not_worse(at[5], at[0.5])
