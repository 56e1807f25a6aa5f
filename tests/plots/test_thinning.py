"""Fewer points and fewer digits give the same picture."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_tadeval import Run
from pytest_tadeval.plots.rounding import apart, heights
from pytest_tadeval.plots.sketch import FOCUS_POINTS, Sketch, telling_features, thin


@given(st.integers(1, 3000), st.integers(100, 400), st.integers(1, 5), st.data())
def test_thinning_keeps_to_its_budget_and_keeps_the_extremes(n, points, width, data):
    random = np.random.default_rng(n)
    lines = random.normal(size=(width, n))
    lines[:, 1:][random.random((width, n - 1)) < data.draw(st.sampled_from([0, 0.1, 0.99]))] = (
        np.nan
    )
    start = data.draw(st.integers(0, n - 1))
    kept = thin(list(lines), (0, n), points)

    assert len(kept) <= points
    assert {*np.nanargmax(lines, axis=1), *np.nanargmin(lines, axis=1)} <= set(kept)
    assert thin(list(lines), (start, n), points).min() >= start


def test_thousands_of_events_in_focus_all_keep_their_own_points():
    labels = np.arange(600_000) % 200 // 8 == 12
    timeline = Run.from_scores(labels, np.sin(np.arange(600_000))).timeline
    kept = Sketch(timeline, 1000, focus=range(3000)).kept
    assert np.isin(np.flatnonzero(labels), kept).all()
    assert len(kept) < 1.3 * FOCUS_POINTS


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8))
def test_heights_are_finite_and_keep_their_order(values):
    drawn = heights(np.sort(values), np.sort(values))
    assert np.isfinite(drawn).all()
    assert drawn == sorted(drawn)


@pytest.mark.parametrize("elsewhere", [1e9, 0, 1e30])
def test_a_small_signal_on_a_large_offset_is_not_rounded_flat(elsewhere):
    values = np.append(1e9 + np.linspace(0, 0.01, 50), elsewhere)
    assert len(set(heights(values, values)[:50])) == 50


@given(st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_numbers_that_differ_are_spelled_differently(one, other):
    assert len(set(apart(one, other))) == len({one, other})


def test_a_gap_or_a_rare_word_in_the_events_makes_a_feature_telling():
    anomalous = np.arange(300) >= 290
    features = {
        "calm": np.arange(300.0) % 7,
        "empty": np.full(300, np.nan),
        "patchy": np.where(np.arange(300) % 2, np.nan, 1),
        "mode": np.array(["day", "night"] * 150, dtype=object),
        "id": np.arange(300).astype(str).astype(object),
        "dropout": np.where(anomalous, np.nan, 1),
        "status": np.where(anomalous, "fault", "ok").astype(object),
    }
    assert list(telling_features(features, ~anomalous, anomalous, 2)) == ["dropout", "status"]
    assert list(telling_features(features, ~anomalous, anomalous & False, 2)) == ["calm", "empty"]
