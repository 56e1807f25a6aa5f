import re
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import anomaly

from pytest_tadeval import metrics
from pytest_tadeval.datasets import Dataset, Protocol
from pytest_tadeval.errors import InputError, TadError
from pytest_tadeval.plots.sketch import heights, telling_features, thin
from pytest_tadeval.streaming import Run, evaluate


def figure(run, **options):
    return run.plot(**options)


def trace(drawn, name):
    [found] = [each for each in drawn.data if each.name == name]
    return found


def rows(line):
    return line.x or tuple(line.x0 + line.dx * np.arange(len(line.y)))


def shape(drawn, name):
    [found] = [each for each in drawn.layout.shapes if each.name == name]
    return found.path


def bands(drawn):
    pairs = re.findall(r"M([-\d.]+),0V1H([-\d.]+)", shape(drawn, "events"))
    return [(float(start), float(stop)) for start, stop in pairs]


def small_forest():
    return anomaly.HalfSpaceTrees(n_trees=2, height=3, window_size=20)


def test_the_figure_shows_a_real_runs_values_scores_events_zones_and_alerts():
    run = evaluate(anomaly.GaussianScorer(), "synthetic/spikes")
    drawn, first = run.plot(), run.rows[0]

    assert rows(trace(drawn, "score")) == tuple(run.rows)
    np.testing.assert_allclose(trace(drawn, "score").y, run.scores, rtol=1e-3)
    np.testing.assert_allclose(trace(drawn, "value").y, run.values[:, 0], rtol=1e-3)
    assert trace(drawn, "alerts").x == tuple(run.rows[run.alerts[-1]])
    best = metrics.affiliation_curve(run.labels, run.scores).best_threshold
    assert trace(drawn, "≥ threshold").x == tuple(run.rows[run.scores >= best])
    events = metrics.affiliation(run.labels, run.alerts[-1]).columns
    expected = np.column_stack([events["start"], events["stop"]]) + first - 0.5
    np.testing.assert_array_equal(bands(drawn), expected)
    borders = [float(x) for x in re.findall(r"M([\d.]+),", shape(drawn, "zones"))]
    assert borders == (events["zone_start"][1:] + first - 0.5).tolist()


def test_stamps_that_repeat_or_step_back_label_the_rows_and_move_nothing():
    minutes = np.array([0, 5, 5, 2, 10], dtype="m8[m]")
    stamps = np.datetime64("2014-03-09T01:00", "ns") + minutes
    drawn = figure(Run.from_scores([0, 0, 0, 1, 0], [1, 2, 3, 9, 4], timestamps=stamps))

    assert rows(trace(drawn, "score")) == (0, 1, 2, 3, 4)
    labels = drawn.layout.xaxis.labelalias
    assert [labels[f"row {row}"] for row in (1, 2, 3)] == [
        "2014-03-09 01:05",
        "2014-03-09 01:05",
        "2014-03-09 01:02",
    ]


@pytest.mark.parametrize(
    ("stamps", "last"),
    [
        (np.array([0, 1], "M8[D]"), "1970-01-02"),
        (np.array([0, 61], "M8[s]"), "1970-01-01 00:01:01"),
        (np.array([0, 1], "M8[ns]"), "1970-01-01 00:00:00.000000001"),
        ([1_700_000_000_000_000_000, 1_700_000_000_000_000_001], "1700000000000000001"),
    ],
)
def test_stamps_are_spelled_as_finely_as_they_need(stamps, last):
    drawn = figure(Run.from_scores([0, 1], [1, 2], timestamps=stamps))
    assert drawn.layout.xaxis.labelalias["row 1"] == last


def test_a_protocol_that_skips_rows_is_drawn_at_the_datasets_own_rows():
    labels = np.zeros(400, dtype=int)
    labels[200:220] = 1
    protocol = Protocol(keep="thinned", max_points=100, warmup=10)
    dataset = Dataset("skipped", np.arange(400.0), labels, protocol=protocol)
    drawn = figure(evaluate(small_forest(), dataset))

    assert rows(trace(drawn, "value")) == trace(drawn, "value").y == tuple(range(40, 400, 4))
    assert bands(drawn) == [(198, 218)]


def test_a_long_series_keeps_its_peaks_its_alerts_and_the_points_around_an_event():
    scores = np.random.default_rng(0).random(300_000)
    labels = np.zeros(len(scores), dtype=bool)
    labels[150_000:150_010] = True
    scores[[7, 123_457, 299_990]] = 50, -40, 30
    drawn = figure(Run.from_scores(labels, scores, threshold=10), points=1000)

    points = dict(zip(trace(drawn, "score").x, trace(drawn, "score").y, strict=True))
    assert len(points) <= 1000
    assert [points[row] for row in (7, 123_457, 299_990)] == [50, -40, 30]
    assert set(range(149_950, 150_060)) <= set(points)
    assert trace(drawn, "alerts").x == (7, 299_990)
    assert "300,000 points thinned" in drawn.layout.title.text


@given(st.integers(1, 3000), st.integers(100, 400), st.integers(1, 5), st.data())
def test_thinning_keeps_to_its_budget_and_keeps_the_ends_and_extremes(n, points, width, data):
    lines = np.random.default_rng(n).normal(size=(width, n))
    starts = data.draw(st.lists(st.integers(0, n - 1), max_size=10))
    windows = [(start, data.draw(st.integers(start + 1, n))) for start in starts]
    kept = thin(list(lines), points, windows)

    assert len(kept) <= points
    assert (np.diff(kept) > 0).all()
    assert {0, n - 1, *lines.argmax(axis=1), *lines.argmin(axis=1)} <= set(kept)


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8))
def test_heights_are_finite_and_keep_their_order(values):
    drawn = heights(np.sort(values))
    assert np.isfinite(drawn).all()
    assert drawn == sorted(drawn)


def test_a_small_signal_on_a_large_offset_is_not_rounded_flat():
    values = 1e9 + np.linspace(0, 0.01, 50)
    assert len(set(heights(values))) == 50


def test_of_many_features_those_that_move_in_the_events_are_drawn():
    values = np.random.default_rng(0).normal(size=(120, 1000))
    labels = np.arange(120) // 10 == 8
    values[:, 3] = 0
    values[:, 4] *= 1e6
    values[80:90, [17, 500, 999]] += 20
    drawn = figure(evaluate(small_forest(), Dataset("wide", values, labels)))

    names = [each.name for each in drawn.data if each.name.startswith("feature")]
    assert names == ["feature 17", "feature 500", "feature 999"]
    assert "3 of 1,000 features" in drawn.layout.title.text
    assert telling_features(values, np.zeros(120, dtype=bool), 3) == [0, 1, 2]


def test_ten_thousand_events_are_two_shapes():
    labels = np.arange(50_000) % 5 == 2
    drawn = figure(Run.from_scores(labels, np.sin(np.arange(50_000))), points=100)
    assert len(bands(drawn)) == 10_000
    assert len(drawn.layout.shapes) == 2


@pytest.mark.parametrize(
    ("labels", "scores"),
    [([1], [0.5]), ([0], [0.5]), ([1, 1], [2, 2]), ([0, 1, 0], [-np.inf, np.inf, 0])],
)
def test_degenerate_runs_are_drawn(labels, scores):
    drawn = figure(Run.from_scores(labels, scores))
    assert np.isfinite(trace(drawn, "score").y).sum() == len(labels)


def test_names_hold_nothing_that_plotly_would_interpret():
    run = Run.from_scores([0, 1], [1, 2], name="<a href='x'>%{x}</a>", detector="$x$ &lt;")
    assert not set(re.sub(r"&#\d+;", "", figure(run).layout.title.text)) & set("<>&%$")


def test_unordered_points_are_refused():
    with pytest.raises(InputError, match="no time order"):
        figure(Run.from_scores([0, 1], [1, 2], ordered=False))


def test_too_few_points_are_refused():
    with pytest.raises(InputError, match="points"):
        figure(Run.from_scores([0, 1], [1, 2]), points=3)


def test_without_plotly_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "plotly.graph_objects", None)
    with pytest.raises(TadError, match="extra `report`"):
        figure(Run.from_scores([0, 1], [1, 2]))
