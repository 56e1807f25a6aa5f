"""What goes into the page. What a browser makes of it is in test_html_browser.py."""

import base64
import json
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import anomaly

from pytest_tadeval import metrics
from pytest_tadeval.reports.html import drawings, plots, render
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.streaming import Run, Suite, evaluate
from pytest_tadeval.verdict.check import check
from pytest_tadeval.verdict.samples import Samples
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.verdict.update import record

EVENTS = (slice(200, 220), slice(500, 530), slice(800, 810))


def series(name="pump", *, missed=None, **options):
    """A run that finds three events, or all but one."""
    labels, scores = np.zeros(1000, dtype=bool), np.random.RandomState(0).rand(1000)
    for number, event in enumerate(EVENTS):
        labels[event] = True
        scores[event] += -1 if number == missed else 1
    return Run.from_scores(labels, scores, name=name, **options)


def recorded(subject):
    return record(Samples(subject), CheckSettings(seeds=3))


def table_of(*pairs, errors=()):
    """The table of checks of each subject against its stored record."""
    results, drawn = [], []
    for subject, stored in pairs:
        samples = Samples(subject)
        results.append(check(samples, stored, CheckSettings(seeds=3)))
        drawn.append(plots(samples, stored))
    return ScoreTable(results, drawn, errors)


def unpacked(subject, stored=None):
    packed = json.loads(plots(Samples(subject), stored))["packed"]
    return {name: json.loads(zlib.decompress(base64.b64decode(text))) for name, text in packed}


def test_the_report_and_the_notebook_have_the_same_figure():
    run = evaluate(anomaly.GaussianScorer(), "synthetic/spikes")
    assert unpacked(run)[run.name]["figure"] == json.loads(run.plot().to_json())


@given(st.data(), st.integers(2, 25))
def test_every_stop_of_the_slider_is_exact(data, n):
    # Scores that differ only in their last bit are drawn at one height, and still told apart.
    pool = st.sampled_from([-np.inf, 0.0, 0.3, 0.1 + 0.2, 1 - 1e-15, 1.0, np.inf])
    scores = np.array(data.draw(st.lists(pool, min_size=n, max_size=n)))
    labels = data.draw(st.lists(st.booleans(), min_size=n, max_size=n).filter(any))
    slider = unpacked(Run.from_scores(labels, scores))["scores"]["slider"]

    assert list(map(float, slider["threshold"])) == sorted(set(scores), reverse=True)
    for stop, threshold in enumerate(slider["threshold"]):
        alerts = scores >= float(threshold)
        expected = metrics.affiliation(labels, alerts)
        for name in ("precision", "recall", "f1"):
            assert slider[name][stop] == pytest.approx(getattr(expected, name), abs=1e-9)
        assert slider["alerts"][stop] == alerts.sum()
        assert [first <= stop for first in slider["from_stop"]] == alerts.tolist()


def test_a_long_curve_keeps_its_ends_and_its_best_point():
    run = series()
    slider = unpacked(run)["pump"]["slider"]
    assert len(slider["threshold"]) <= drawings.STOPS + 1
    assert (slider["alerts"][0], slider["alerts"][-1]) == (1, 1000)
    assert slider["f1"][slider["best"]] == pytest.approx(run.metrics["affiliation_best_f1"])


def test_events_come_with_their_values_before_and_now():
    events = unpacked(series(missed=1), recorded(series()))["pump"]["events"]
    assert (events["before"]["found"], events["now"]["found"]) == ([1, 1, 1], [1, 0, 1])
    assert events["worse"][0][0] == 1
    assert events["worse"][0][1].startswith("missed now")


@pytest.mark.parametrize(
    "other",
    [
        series(warmup=10),
        series(threshold=1),
        series("other"),
        Run.from_scores(np.roll(series().labels, 1), series().scores, name="pump"),
    ],
    ids=["protocol", "alerts", "dataset", "data"],
)
def test_values_of_a_baseline_that_is_not_comparable_are_not_shown(other):
    events = unpacked(series(), recorded(other))["pump"]["events"]
    assert (events["before"], events["worse"]) == (None, [])


def test_plotting_never_runs_the_detector():
    run = evaluate(anomaly.HalfSpaceTrees(n_trees=2, height=3), "synthetic/spikes")
    stored, samples = recorded(run), Samples(run)
    assert samples.repeats_itself()
    plots(samples, stored)
    assert samples.count == 2


def test_a_suite_has_its_ordered_datasets_from_the_largest_drop():
    def suite(**missed):
        runs = [series(name, missed=missed.get(name)) for name in "abc"]
        return Suite.from_runs([*runs, series("unordered", ordered=False)])

    assert list(unpacked(suite(b=2, c=1), recorded(suite()))) == ["c", "b", "a"]
    assert list(unpacked(suite(b=2))) == ["b", "a", "c"]


def test_a_suite_stays_within_its_size_and_counts_what_it_leaves_out(monkeypatch):
    monkeypatch.setattr(drawings, "MOST_BYTES", 50_000)
    runs = [series(f"s{number}", missed=1 if number == 7 else None) for number in range(12)]
    text = plots(Samples(Suite.from_runs(runs)), None)
    sent = json.loads(text)

    assert len(text) < 50_500
    assert sent["packed"][0][0] == "s7"
    assert 0 < sent["left_out"] == 12 - len(sent["packed"])


def test_a_full_page_leaves_out_the_plots_of_the_least_urgent_checks(monkeypatch):
    stored = recorded(series())
    table = table_of((series(), stored), (series(missed=0), stored))
    monkeypatch.setattr("pytest_tadeval.reports.html.MOST_BYTES", len(table.plots[0]))
    html = render(table)
    worst, other = (json.loads(text)["packed"][0][1] for text in table.plots)
    assert (worst in html, other in html) == (True, False)


def test_plotly_is_inlined_once_and_only_if_there_is_a_plot():
    ordered = table_of((series("a"), None), (series("b"), None))
    assert render(ordered).count("* plotly.js v") == 1
    assert "* plotly.js v" not in render(table_of((series(ordered=False), None)))


def test_the_page_is_green_only_if_something_was_checked():
    run = series(ordered=False)
    assert ">checks passed<" in render(table_of((run, recorded(run))))
    assert ">nothing checked<" in render(ScoreTable([]))
