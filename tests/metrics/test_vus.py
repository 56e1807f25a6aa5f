import sys
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval.metrics import aupr, auroc, vus, vus_window
from tests.metrics import literal
from tests.metrics.cases import close, each_case, flags, with_scores

pytestmark = pytest.mark.untraced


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


@pytest.mark.parametrize("block", [1, 3000, 10**6])
@pytest.mark.parametrize("lead_in", [0, 70])
def test_vus_follows_its_definition_where_events_crowd(block, lead_in):
    random = np.random.RandomState(1)
    starts = np.arange(lead_in, 590, 10)
    labels = flags([(at, at + random.randint(1, 6)) for at in starts + random.randint(4)], 600)
    scores = (random.normal(size=600) + 1.5 * labels).round(2)
    with mock.patch.multiple(sys.modules[vus.__module__], _BLOCK=block, _TILE=block // 10):
        result = vus(labels, scores, window=45)
    assert [result.roc, result.pr] == close(literal.vus(labels, scores, 45, "all"))


@pytest.mark.parametrize(("period", "window"), [(5, 125), (6, 6), (48, 48), (303, 303), (304, 125)])
def test_the_window_is_the_period_if_that_is_from_6_to_303(period, window):
    assert vus_window(np.arange(20_000) % period == 0) == window


@pytest.mark.parametrize("values", [[], [1.0], [np.nan] * 9, [0.1] * 500, [1, 2, 1, 2]])
def test_a_series_without_a_period_gets_a_window_of_125(values):
    assert vus_window(values) == 125


def test_the_window_comes_from_the_first_20_000_values_that_are_there():
    early, late = np.arange(20_000) % 20, 9 * (np.arange(90_000) % 31)
    assert vus_window(np.r_[np.nan, early, late]) == 20


def test_the_window_of_tsb_ads_first_series_is_the_published_one(mirror):
    [path] = mirror.glob("tsb-ad/001_*.csv")
    assert vus_window(pd.read_csv(path)["Data"]) == 6
