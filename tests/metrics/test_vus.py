import sys
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval.metrics import aupr, auroc, vus
from tests.metrics import literal
from tests.metrics.cases import close, each_case, flags, with_scores


@each_case("vus")
def test_vus_agrees_with_tsb_ad(case):
    for stored in case["results"]:
        result = vus(flags(case["labels"], case["n"]), case["scores"], **stored["params"])
        assert result.roc == close(stored["expected"]["vus_roc"])
        assert result.pr == close(stored["expected"]["vus_pr"])


@settings(max_examples=300)
@given(
    with_scores(),
    st.integers(0, 12) | st.just(90),
    st.sampled_from(["all", 2, 7, 250]),
    st.sampled_from([1, 200, 10**6]),
)
def test_vus_follows_its_definition_in_blocks_of_any_size(series, window, thresholds, block):
    with mock.patch.multiple(sys.modules[vus.__module__], _BLOCK=block, _TILE=block // 10):
        result = vus(*series, window=window, thresholds=thresholds)
    assert [result.roc, result.pr] == close(literal.vus(*series, window, thresholds))


@pytest.mark.parametrize("thresholds", ["all", 250])
@pytest.mark.parametrize("signal", [-1, 0, 2])
def test_vus_follows_its_definition_on_a_long_series(thresholds, signal):
    random = np.random.RandomState(0)
    labels = flags([(start, start + 9) for start in random.choice(1500, 25)], 1500)
    scores = random.normal(size=1500) + signal * labels
    result = vus(labels, scores, window=30, thresholds=thresholds)
    assert [result.roc, result.pr] == close(literal.vus(labels, scores, 30, thresholds))


def test_without_a_buffer_one_event_gets_auroc_and_aupr():
    labels, scores = flags([(20, 30)], 100), np.random.RandomState(0).normal(size=100)
    result = vus(labels, scores, window=0)
    assert [result.roc, result.pr] == close([auroc(labels, scores), aupr(labels, scores)])


def test_250_thresholds_miss_a_perfect_ranking_of_rare_anomalies_and_the_default_does_not():
    labels = flags([(50_000, 50_020)], 100_000)
    scores = labels + np.random.RandomState(0).uniform(size=len(labels))
    assert vus(labels, scores).pr == close(1)
    assert vus(labels, scores, thresholds=250).pr < 0.11
