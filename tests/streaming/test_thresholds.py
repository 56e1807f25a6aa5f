from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import anomaly, preprocessing

from pytest_tadeval import Dataset, metrics
from pytest_tadeval.errors import DetectorError, InputError
from pytest_tadeval.streaming import BestF1, Conformal, GaussianTail, Quantile, Run, TopK, evaluate
from tests.streaming.helpers import Distance, series

LABELS = series(1000).y
SCORES = np.random.RandomState(0).normal(size=1000) + 2 * LABELS
RULES = [None, 1.5, TopK(7), Quantile(0.99), Conformal(0.99), GaussianTail(0.7), "best_f1"]


def alerts(threshold, scores=SCORES, labels=LABELS, **options):
    return Run.from_scores(labels, scores, threshold=threshold, **options).alerts


def test_the_default_is_four_budgets_rounded_up():
    labels = np.arange(1000) < 30
    assert [it.sum() for it in alerts(None, labels=labels)] == [3, 6, 15, 30]
    assert [it.sum() for it in alerts(None, labels=np.arange(1000) < 7)] == [1, 2, 4, 7]


def test_a_number_includes_the_scores_that_equal_it():
    assert alerts(2, [1, 2, 3], [0, 0, 1])[0].tolist() == [False, True, True]


def test_top_k_is_the_k_highest():
    assert set(np.flatnonzero(alerts(TopK(7))[0])) == set(SCORES.argsort()[-7:])


@pytest.mark.parametrize(("q", "count"), [(0.99, 10), (0.9, 100), (0.9985, 2), (1 - 1e-12, 1)])
def test_a_quantile_gives_clipped_scores_no_more_alerts(q, count):
    assert alerts(Quantile(q))[0].sum() == count
    assert alerts(Quantile(q), np.minimum(SCORES, 0))[0].sum() == count


@pytest.mark.parametrize("rule", [None, TopK(7), Quantile(0.99), Conformal(0.99), "best_f1"])
def test_rules_of_rank_ignore_an_increasing_rescaling(rule):
    assert np.array_equal(alerts(rule), alerts(rule, np.exp(SCORES)))


@pytest.mark.parametrize("wild", [1e10, -1e10, np.nan])
@pytest.mark.parametrize("rule", RULES)
def test_warmup_scores_move_no_threshold(rule, wild):
    scores = np.where(np.arange(1000) < 100, wild, SCORES)
    expected = alerts(rule, warmup=100)
    assert expected[0].any()
    assert np.array_equal(alerts(rule, scores, warmup=100), expected)


@pytest.mark.parametrize(
    ("rule", "calibrator"), [(Conformal, metrics.conformal), (GaussianTail, metrics.gaussian_tail)]
)
def test_a_calibrator_can_be_shown_the_warmup_as_in_pysads_benchmark(rule, calibrator):
    run = Run.from_scores(LABELS, SCORES, warmup=100, threshold=rule(0.7, 200, with_warmup=True))
    assert np.array_equal(run.alerts[0], calibrator(SCORES, window=200)[100:] >= 0.7)
    assert run.identity["alerts"].endswith("with the warm-up")


def test_the_highest_reachable_level_is_reached():
    assert alerts(Conformal(299 / 300), np.arange(1000))[0].sum() == 701
    assert alerts(GaussianTail(0.998, window=100), np.arange(1000) >= 990)[0].sum() == 1


@pytest.mark.parametrize(
    "rule",
    [
        lambda: Conformal(0.999),
        lambda: Conformal(0.9999, window=None),
        lambda: GaussianTail(0.999, window=100),
        lambda: GaussianTail(0.999, recent=200),
    ],
)
def test_a_level_that_cannot_be_reached_is_an_error(rule):
    with pytest.raises(InputError, match="cannot be reached"):
        Run.from_scores(LABELS, SCORES, threshold=rule())


def test_best_f1_is_the_top_of_the_affiliation_curve():
    run = Run.from_scores(LABELS, SCORES, threshold="best_f1")
    assert run.metrics["affiliation_f1"] == pytest.approx(run.metrics["affiliation_best_f1"])


@settings(max_examples=50)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1), st.booleans())
def test_best_pointwise_f1_beats_every_other_threshold(points, ordered):
    labels, scores = np.array(points).T
    run = Run.from_scores(labels, scores, threshold=BestF1(pointwise=ordered), ordered=ordered)
    if labels.any():
        best = max(metrics.pointwise(labels, scores >= it).f1 for it in set(scores))
        assert run.metrics["pointwise_f1"] == pytest.approx(best)
    else:
        assert not run.alerts[0].any()


@pytest.mark.parametrize("score_warmup", [True, False])
@pytest.mark.parametrize("in_pipeline", [True, False])
def test_a_filters_decision_before_it_learns_is_its_rule(in_pipeline, score_warmup):
    data, twin = series(), anomaly.QuantileFilter(anomaly.GaussianScorer(grace_period=5), q=0.9)
    detector = preprocessing.StandardScaler() | twin.clone() if in_pipeline else twin.clone()
    run = evaluate(detector, data, scale=False, score_warmup=score_warmup)
    decisions = []
    for value in data.X[:, 0].tolist():
        decisions.append(twin.classify(twin.score_one({}, value)))
        twin.learn_one({}, value)
    assert run.identity["alerts"] == "the detector's own"
    assert [it.tolist() for it in run.alerts] == [decisions[100:]]


def classifying(normal, anomalous):
    class Limit(Distance):
        def score_one(self, x):
            return x[0]

        def classify(self, score):
            return anomalous if score > 5 else normal

    return evaluate(Limit, Dataset("pump", [1, 9, 2, 3], [0, 1, 0, 0]), warmup=0)


@pytest.mark.parametrize("answers", [(False, True), (0, 1), (np.False_, np.True_)])
def test_a_stream_may_classify_with_booleans_or_0_and_1(answers):
    assert classifying(*answers).alerts[0].tolist() == [False, True, False, False]


@pytest.mark.parametrize(("answers", "refused"), [(("ok", "alarm"), "'ok'"), ((1, -1), "-1")])
def test_a_stream_may_not_classify_with_words_or_signs(answers, refused):
    with pytest.raises(DetectorError, match=f"classify must return a boolean.* not {refused}"):
        classifying(*answers)


def test_a_fixed_threshold_that_every_score_reaches_gets_a_note():
    at = partial(Run.from_scores, [0, 0, 1], [1, 2, 3])
    assert at(threshold=1).notes == ("Every point alerts (score >= 1.0).",)
    assert at(threshold=2).notes == ()


def test_a_given_rule_overrules_a_filter():
    detector = anomaly.ThresholdFilter(anomaly.GaussianScorer(), threshold=0.9)
    assert len(evaluate(detector, series(), threshold="budgets").alerts) == 4


def test_each_rule_has_a_text_of_its_own():
    texts = [Run.from_scores(LABELS, SCORES, threshold=it).identity["alerts"] for it in RULES]
    assert texts == [
        "budgets of 10%, 20%, 50%, 100%",
        "score >= 1.5",
        "top 7",
        "above quantile 0.99",
        "conformal >= 0.99, window=300",
        "Gaussian tail >= 0.7, window=8000, recent=10",
        "best F1",
    ]


@pytest.mark.parametrize(
    ("threshold", "message"),
    [
        (lambda: "best", "Did you mean 'best_f1'"),
        (lambda: np.nan, "is no threshold"),
        (lambda: True, "is no threshold"),
        (lambda: "own", "Distance raises no alerts of its own"),
        (lambda: Quantile(99), "between 0 and 1"),
        (lambda: TopK(0), "at least 1"),
        (lambda: TopK(300), "all of the 300 scores"),
    ],
)
def test_bad_rules_are_refused(threshold, message):
    with pytest.raises(InputError, match=message):
        evaluate(Distance, series(), threshold=threshold())


def test_a_series_that_is_too_short_for_a_level_is_named():
    with pytest.raises(InputError, match="cannot be reached on web7: among 3 scores"):
        Run.from_scores([0, 0, 1], [1, 2, 3], name="web7", threshold=Conformal(0.99))
