import re
import sys

import numpy as np
import pytest
from river import anomaly

from pytest_tadeval import metrics
from pytest_tadeval.datasets import Dataset, Protocol
from pytest_tadeval.errors import InputError, TadError
from pytest_tadeval.streaming import GaussianTail, Run, TopK, evaluate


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
    events = metrics.affiliation(run.labels, run.alerts[-1]).columns
    expected = np.column_stack([events["start"], events["stop"]]) + first - 0.5
    np.testing.assert_array_equal(bands(drawn), expected)
    borders = [float(x) for x in re.findall(r"M([\d.]+),", shape(drawn, "zones"))]
    assert borders == (events["zone_start"][1:] + first - 0.5).tolist()


def test_stamps_that_repeat_or_step_back_label_the_rows_and_move_nothing():
    minutes = np.array([0, 5, 5, 2, 10], dtype="m8[m]")
    stamps = np.datetime64("2014-03-09T01:00", "ns") + minutes
    drawn = Run.from_scores([0, 0, 0, 1, 0], [1, 2, 3, 9, 4], timestamps=stamps).plot()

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
    drawn = Run.from_scores([0, 1], [1, 2], timestamps=stamps).plot()
    assert drawn.layout.xaxis.labelalias["row 1"] == last


def test_a_protocol_that_skips_rows_is_drawn_at_the_datasets_own_rows():
    labels = np.zeros(400, dtype=int)
    labels[200:220] = 1
    protocol = Protocol(keep="thinned", max_points=100, warmup=10)
    dataset = Dataset("skipped", np.arange(400.0), labels, protocol=protocol)
    drawn = evaluate(small_forest(), dataset).plot()

    assert rows(trace(drawn, "value")) == trace(drawn, "value").y == tuple(range(40, 400, 4))
    assert bands(drawn) == [(198, 218)]


def test_a_long_series_keeps_its_peaks_its_alerts_and_the_points_around_an_event():
    scores = np.random.default_rng(0).random(300_000)
    labels = np.zeros(len(scores), dtype=bool)
    labels[150_000:150_010] = True
    scores[[7, 123_457, 299_990]] = 50, -40, 30
    drawn = Run.from_scores(labels, scores, threshold=10).plot(points=1000)

    points = dict(zip(trace(drawn, "score").x, trace(drawn, "score").y, strict=True))
    assert len(points) <= 1000
    assert [points[row] for row in (7, 123_457, 299_990)] == [50, -40, 30]
    assert set(range(149_950, 150_060)) <= set(points)
    assert trace(drawn, "alerts").x == (7, 299_990)
    assert "300,000 points thinned" in drawn.layout.title.text


def test_of_many_features_those_that_move_in_the_events_are_drawn():
    values = np.random.default_rng(0).normal(size=(120, 1000))
    labels = np.arange(120) // 10 == 8
    values[:, 3] = 0
    values[:, 4] *= 1e6
    values[80:90, [17, 40, 500, 999]] += 20
    drawn = evaluate(small_forest(), Dataset("wide", values, labels)).plot()

    names = [each.name for each in drawn.data if each.name.startswith("feature")]
    assert names == ["feature 17", "feature 40", "feature 500", "feature 999"]
    assert "4 of 1,000 features" in drawn.layout.title.text


def test_ten_thousand_events_are_one_shape():
    labels = np.arange(50_000) % 5 == 2
    drawn = Run.from_scores(labels, np.sin(np.arange(50_000))).plot(points=100)
    assert len(bands(drawn)) == 10_000
    assert len(drawn.layout.shapes) < 10


@pytest.mark.parametrize(
    ("labels", "scores"),
    [([1], [0.5]), ([0], [0.5]), ([1, 1], [2, 2]), ([0, 1, 0], [-np.inf, np.inf, 0])],
)
def test_degenerate_runs_are_drawn(labels, scores):
    drawn = Run.from_scores(labels, scores).plot()
    assert np.isfinite(trace(drawn, "score").y).sum() == len(labels)
    bars = Run.from_scores(labels, scores, ordered=False).plot().data[:2]
    assert [sum(each.y) for each in bars] == [0 in labels, 1 in labels]


def test_names_hold_nothing_that_plotly_would_interpret():
    run = Run.from_scores([0, 1], [1, 2], name="<a href='x'>%{x}</a>", detector="$x$ &lt;")
    assert not set(re.sub(r"&#\d+;", "", run.plot().layout.title.text)) & set("<>&$")
    assert "%{" not in run.plot().layout.title.text


@pytest.mark.parametrize(
    ("threshold", "lines", "reason"),
    [
        (4.5, [4.5], "its highest score, 4, is below the alert line, 4.5"),
        (TopK(1), [9], "its highest score, 4, is below the alert line, 9"),
        (None, [7], "its highest score, 4, is below the alert line, 7"),
        (100, [100], "its highest score, 4, is below the alert line, 100"),
    ],
)
def test_the_line_is_that_of_the_runs_own_rule(threshold, lines, reason):
    drawn = Run.from_scores([0, 0, 1, 1, 0], [9, 1, 4, 2, 7], threshold=threshold).plot()
    assert [each.y0 for each in drawn.layout.shapes if each.type == "line"] == lines
    assert trace(drawn, "events").hovertext == (f"event 0, missed: {reason}",)


def test_an_event_that_loses_a_tie_is_not_said_to_be_below_the_line():
    labels = np.arange(100) == 50
    [text] = trace(
        Run.from_scores(labels, np.arange(100).clip(9, 10) - 9, threshold="budgets").plot(),
        "events",
    ).hovertext
    assert text.endswith("its highest score, 1, raised no alert")


def test_a_calibrated_score_reaches_the_line_where_the_run_alerts():
    scores = np.random.default_rng(0).normal(size=500)
    run = Run.from_scores(np.arange(500) == 9, scores, threshold=GaussianTail(0.9, recent=2))
    drawn = run.plot()
    [line] = [each.y0 for each in drawn.layout.shapes if each.name == "alert line"]
    above = np.array(trace(drawn, "calibrated score").y) >= line
    assert above.tolist() == (metrics.gaussian_tail(scores, recent=2) >= 0.9).tolist()
    assert above.any()


def test_a_long_threshold_is_rounded_in_the_rules_name():
    drawn = Run.from_scores([0, 1], [1, 3], threshold=2.041657817310711).plot()
    assert drawn.layout.annotations[-1].text == "<b>alerts: score &#62;= 2.042</b>"


@pytest.mark.parametrize("decimals", [1, 9], ids=["ties", "no ties"])
def test_the_curves_of_unordered_rows_enclose_scikit_learns_areas(decimals):
    from sklearn.metrics import average_precision_score, roc_auc_score

    random = np.random.default_rng(0)
    labels = random.random(20_000) < 0.02
    scores = (random.normal(size=20_000) + 2 * labels).round(decimals)
    drawn = Run.from_scores(labels, scores, ordered=False).plot()

    x, y = np.array(trace(drawn, "ROC").x), np.array(trace(drawn, "ROC").y)
    area = np.diff(x) @ (y[1:] + y[:-1]) / 2
    assert area == pytest.approx(roc_auc_score(labels, scores), abs=0.002)
    x, y = (
        np.array(trace(drawn, "precision-recall").x),
        np.array(trace(drawn, "precision-recall").y),
    )
    assert np.diff(x) @ y[1:] == pytest.approx(average_precision_score(labels, scores), abs=0.005)
    for name, mean in ("normal", 0), ("anomalous", 2):
        bars = trace(drawn, name)
        assert np.dot(bars.x, bars.y) == pytest.approx(mean, abs=0.15)


def test_one_huge_score_does_not_squeeze_the_others_into_one_bar():
    scores = np.append(np.linspace(0, 1, 999), np.inf)
    scores[0] = -1e12
    drawn = Run.from_scores(np.arange(1000) > 900, scores, ordered=False).plot()
    assert max(trace(drawn, "normal").y) < 0.05


def test_too_few_points_are_refused():
    with pytest.raises(InputError, match="points"):
        Run.from_scores([0, 1], [1, 2]).plot(points=3)


def test_without_plotly_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "plotly.graph_objects", None)
    with pytest.raises(TadError, match="extra `report`"):
        Run.from_scores([0, 1], [1, 2]).plot()
