import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval.metrics import affiliation, affiliation_curve
from pytest_tadeval.metrics.affiliations.curve import previous_smaller
from tests.metrics.cases import close, each_case, edges_for, flags, pair, with_scores


@each_case("best_threshold_affiliation")
def test_the_best_f1_is_the_maximum_of_the_authors_code_over_all_thresholds(case):
    curve = affiliation_curve(flags(case["labels"], case["n"]), case["scores"])
    assert curve.best_f1 == close(case["expected"]["affiliation_f_all_thresholds"])


@settings(max_examples=150)
@given(with_scores(), st.data())
def test_the_curve_is_affiliation_at_each_distinct_score(series, data):
    labels, scores = series
    stamps = data.draw(st.none() | edges_for(len(labels)))
    curve = affiliation_curve(labels, scores, timestamps=stamps)
    assert curve.thresholds.tolist() == sorted(set(scores), reverse=True)

    results = [affiliation(labels, scores >= t, timestamps=stamps) for t in curve.thresholds]
    precision, recall = np.transpose([pair(result) for result in results])
    assert curve.precision == close(precision)
    assert curve.recall == close(recall)
    assert curve.average_precision == close(np.diff(recall, prepend=0) @ precision)
    assert curve.best_f1 == close(max(result.f1 for result in results))
    best = affiliation(labels, scores >= curve.best_threshold, timestamps=stamps)
    assert best.f1 == close(curve.best_f1)


@pytest.mark.parametrize("shape", ["noise", "ramp", "sawtooth"])
@pytest.mark.parametrize("timed", [False, True])
def test_the_curve_stays_exact_on_a_long_series(shape, timed):
    n, random = 100_000, np.random.RandomState(0)
    labels = flags([(start, start + 700) for start in random.choice(n, 30)], n)
    stamps = 1.7e9 + random.exponential(size=n).cumsum() + np.arange(n) / 100 if timed else None
    ramp = np.arange(n, dtype=float)
    scores = {"noise": random.normal(size=n), "ramp": ramp, "sawtooth": -(ramp % 977)}[shape]
    curve = affiliation_curve(labels, scores, timestamps=stamps)
    for step in np.geomspace(1, len(curve.thresholds), 12).astype(int) - 1:
        expected = affiliation(labels, scores >= curve.thresholds[step], timestamps=stamps)
        assert [curve.precision[step], curve.recall[step]] == close(pair(expected), 1e-10)


def test_a_perfect_ranking_gets_one():
    labels = flags([(3, 9), (40, 41)], 50)
    curve = affiliation_curve(labels, labels + np.linspace(0, 0.5, 50))
    assert [curve.best_f1, curve.average_precision] == close([1, 1], 1e-15)


@given(st.lists(st.integers(-20, 20), max_size=70))
def test_previous_smaller_finds_what_a_backward_scan_finds(values):
    expected = [
        max((j for j in range(i) if values[j] < value), default=-1)
        for i, value in enumerate(values)
    ]
    assert previous_smaller(np.array(values, dtype=np.int64)).tolist() == expected
