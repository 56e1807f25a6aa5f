"""What goes into the page, before a browser makes anything of it."""

import json
import re
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import anomaly

from pytest_tadeval import Dataset, Run, Suite, evaluate, metrics
from pytest_tadeval.reports.changes import BaseChanges, Change, ChangeKind
from pytest_tadeval.reports.html import drawings, report, slider
from pytest_tadeval.reports.html.drawings import plots
from pytest_tadeval.reports.html.report import render
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.verdict.check import check
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.verdict.tolerances import CheckSettings
from tests.reports.html.conftest import Noisy, noisy, unlabelled
from tests.reports.html.tables import (
    SETTINGS,
    checked,
    opened,
    recorded,
    series,
    table_of,
    unpacked,
)


def cells(events, event):
    [row] = [each for each in events["rows"] if each["event"] == event]
    return {
        heading: cell for (heading, _), cell in zip(events["columns"], row["cells"], strict=True)
    }


def test_the_report_and_the_notebook_have_the_same_lines():
    run = evaluate(anomaly.GaussianScorer(), "synthetic/spikes")
    assert unpacked(run)[run.name]["series"]["data"] == json.loads(run.plot().to_json())["data"]


@given(st.data(), st.integers(3, 25))
def test_every_stop_of_the_slider_is_exact(data, n):
    pool = st.sampled_from([-np.inf, -2.5, 0.3, 0.1 + 0.2, 1 - 1e-15, 12345.678, np.inf])
    scores = np.array(data.draw(st.lists(pool, min_size=n, max_size=n)))
    labels = data.draw(st.lists(st.booleans(), min_size=n, max_size=n).filter(any))
    numbers = unpacked(Run.from_scores(labels, scores))["scores"]["slider"]
    stops = numbers["stops"]

    def runs_of(flags):
        return [list(rows) for flag, rows in groupby(range(n), flags.__getitem__) if flag]

    assert len(stops["threshold"]) == len(set(scores))
    for stop, text in enumerate(stops["threshold"]):
        first, _, less = text.replace(",", "").partition(" − ")
        alerts = scores >= float(first) - float(less or 0)
        expected = metrics.affiliation(labels, alerts)
        for name in ("precision", "recall", "f1"):
            assert stops[name][stop] == pytest.approx(getattr(expected, name), abs=1e-6)
        found = [alerts[event].any() for event in runs_of(labels)]
        false = sum(not any(labels[row] for row in rows) for rows in runs_of(alerts))
        counts = [stops[name][stop] for name in ("points", "found", "false")]
        assert counts == [alerts.sum(), sum(found), false]
        assert [stop < reach for reach in numbers["reach"]] == found


def test_a_long_curve_keeps_its_ends_and_its_best_point():
    run = series()
    numbers = unpacked(run)["pump"]["slider"]
    stops = numbers["stops"]
    assert len(stops["threshold"]) <= slider.STOPS + 1
    assert (stops["points"][0], stops["points"][-1]) == (1000, 1)
    best = run.metrics["affiliation_best_f1"]
    assert stops["f1"][numbers["best"]] == pytest.approx(best, abs=1e-6)


def test_events_come_with_their_values_before_and_now_the_lost_one_first():
    events = unpacked(series(missed=1), series())["pump"]["events"]
    assert (events["rows"][0]["event"], events["rows"][0]["worse"]) == (1, True)
    assert cells(events, 1)["Found"] == ["yes", "no", True]
    assert cells(events, 0)["Found"] == ["", "yes", False]


def shipped(delay=0, false_alerts=1):
    """One event in a series so long that neither changes its affiliation or its AUROC."""
    labels = np.arange(20_000) // 100 == 100
    scores = np.where(labels, 1.0, 0.0)
    scores[10_000 + delay : 10_100] = scores[10_100 : 10_100 + false_alerts] = 2
    return Run.from_scores(labels, scores, threshold=2)


@pytest.mark.parametrize(
    ("now", "column", "cause"),
    [
        (shipped(delay=30), "Delay", "found 30 rows later"),
        (shipped(false_alerts=31), "False points", "30 new false alerts around it"),
    ],
)
def test_an_event_that_is_only_later_or_noisier_is_blamed_for_that_drop(now, column, cause):
    metric = "detection_delay" if column == "Delay" else "false_alert_rate"
    result, drawn = checked(now, shipped(), metric)
    [drawing] = json.loads(drawn)
    assert result.failed
    assert drawing["causes"][0] == [f"rows 10000 to 10099: {cause}", 0]
    assert cells(opened(drawing)["events"], 0)[column][2]


@pytest.mark.parametrize(("threshold", "moves"), [("budgets", True), (1, False)])
def test_a_missed_event_says_so_if_the_alert_line_depends_on_other_scores(threshold, moves):
    rows = unpacked(series(missed=1, threshold=threshold))["pump"]["events"]["rows"]
    said = ["Alerts go to the top scores" in row["story"] for row in rows]
    assert said == [False, moves, False]


def test_times_that_are_floats_have_no_rounding_error_on_the_axis():
    figure = unpacked(series(timestamps=np.arange(1000) * 0.1))["pump"]["series"]
    assert figure["layout"]["xaxis"]["labelalias"]["row 7"] == "0.7"


def test_scores_too_small_for_plotly_to_scale_are_drawn_as_zero():
    figure = unpacked(Run.from_scores([0, 1], [1e-320, 3e-320]))["scores"]["series"]
    assert figure["data"][1]["y"] == [0, 0]


def test_a_gain_is_shown_beside_the_baseline_and_marks_no_event():
    events = unpacked(series(), series(missed=1))["pump"]["events"]
    assert cells(events, 1)["Found"] == ["no", "yes", False]
    assert not any(row["worse"] for row in events["rows"])


OTHER_DATA = Run.from_scores([0, 1, 0], [0.1, 0.9, 0.2], name="other")


@pytest.mark.parametrize("other", [OTHER_DATA, series(ordered=False)], ids=["data", "order"])
def test_values_of_a_baseline_that_is_not_comparable_are_not_shown(other):
    events = unpacked(series(missed=1), other)["pump"]["events"]
    assert cells(events, 1)["Found"] == ["", "no", False]
    assert "no baseline" in events["note"]


def test_a_check_that_fails_on_its_cost_alone_blames_no_event():
    done = check(noisy(), recorded(noisy()), SETTINGS)
    slower = Row("faint", "time_per_point", Outcome.REGRESSED, 9, 1, higher_is_better=False)
    [drawing] = json.loads(
        plots(done.result.joined(Outcome.REGRESSED, (slower,), ()), *done.compared)
    )
    assert drawing["causes"] == []
    assert not any(row["worse"] for row in opened(drawing)["events"]["rows"])


def test_a_new_unlabelled_check_is_not_drawn_as_finding_its_own_alerts():
    drawing = unpacked(unlabelled(50, 150))["spare"]
    traces = {trace["name"]: trace for trace in drawing["series"]["data"]}
    assert traces["alerts"]["x"] == [50, 150]
    assert not {"events", "slider"} & {*traces, *drawing}


def test_unlabelled_rows_in_no_order_are_not_called_anomalous():
    def run():
        data = Dataset("ledger", np.arange(200.0), unlabelled=True, ordered=False)
        return evaluate(lambda X: X[:, 0], data)

    traces = unpacked(run(), run())["ledger"]["ranking"]["data"]
    assert [trace["name"] for trace in traces] == ["other", "baseline alert"]


def test_other_seeds_of_the_same_detector_are_not_set_beside_a_mean_of_more():
    stored = recorded(noisy(), settings=CheckSettings(seeds=40))
    done = check(noisy(Noisy(shift=1000)), stored, CheckSettings(seeds=12))
    [drawing] = json.loads(plots(done.result, *done.compared))
    events = opened(drawing)["events"]
    assert not done.result.failed
    assert events["note"].endswith("not compared with the baseline's mean of 40 seeds")
    assert not any(before for row in events["rows"] for before, _, _ in row["cells"])


class Shaky(Noisy):
    def __init__(self, seed=0, shift=0, noise=1):
        super().__init__(seed, shift)
        self.noise = noise

    def score_one(self, x):
        return x[0] + self.noise * self.random.rand()


@pytest.mark.parametrize("edit", [{}, {"shift": 1000}, {"noise": 1.01}, {"noise": 3}], ids=str)
def test_the_numbers_of_a_row_are_the_means_of_its_dots(edit):
    settings = CheckSettings(seeds=20)
    stored = recorded(noisy(Shaky), settings=settings)
    done = check(noisy(Shaky(**edit)), stored, settings)
    dots = opened(json.loads(plots(done.result, *done.compared))[0])["seeds"]["faint"]
    for row in done.result.scores:
        values = dots[row.metric]["values"]
        means = np.mean(values["baseline"]), np.mean(values["now"])
        assert means == pytest.approx((row.baseline, row.now))
        assert len(values["baseline"] + values["rest"]) == 20


def test_a_detector_without_a_seed_is_always_set_beside_its_baseline():
    def run(power):
        return evaluate(lambda X: abs(X[:, 0]) ** power, "synthetic/spikes")

    events = unpacked(run(2), run(1))["synthetic/spikes"]["events"]
    assert events["note"] == "baseline (1 seed) → now (1 seed)"


def test_plotting_never_runs_the_detector(monkeypatch):
    done = check(noisy(), recorded(noisy()), SETTINGS)
    monkeypatch.delattr(Noisy, "score_one")
    assert json.loads(plots(done.result, *done.compared))[0]["packed"]


def test_a_suite_has_its_datasets_from_the_largest_drop_or_else_the_lowest_value():
    def suite(**missed):
        return Suite.from_runs([series(name, missed=missed.get(name)) for name in "abc"])

    assert list(unpacked(suite(b=2, c=1), suite())) == ["c", "b", "a"]
    assert list(unpacked(suite(b=2))) == ["b", "a", "c"]


def test_a_suite_stays_within_its_size_and_keeps_the_causes_of_what_it_leaves_out(monkeypatch):
    def suite(missed):
        return Suite.from_runs([series(f"s{number}", missed=missed) for number in range(12)])

    monkeypatch.setattr(drawings, "MOST_BYTES", 50_000)
    sent = json.loads(checked(suite(1), suite(None))[1])
    assert 30_000 < sum(len(each["packed"]) for each in sent) < 50_000
    assert sent[0]["packed"]
    assert not sent[-1]["packed"]
    assert sent[-1]["causes"][0][1] == 1


def test_a_full_page_leaves_out_the_plots_of_the_least_urgent_checks(monkeypatch):
    table = table_of(same=(series(), series()), worse=(series(missed=0), series()))
    monkeypatch.setattr(report, "MOST_BYTES", len(table.plots[0]))
    html = render(table)
    worst, other = (json.loads(text)[0]["packed"] for text in table.plots)
    assert (worst in html, other in html) == (True, False)


def test_plotly_is_inlined_once_and_only_if_there_is_a_plot():
    table = table_of(a=(series("a"), None), b=(series("b"), None))
    assert render(table).count("* plotly.js v") == 1
    assert "* plotly.js v" not in render(ScoreTable(table.results))


def test_two_results_with_one_title_get_addresses_of_their_own():
    result, _ = checked(series())
    html = render(ScoreTable([result, result]))
    assert 'id="check=(pump)"' in html
    assert 'id="check=(pump) 2"' in html


def test_a_suite_with_many_accepted_drops_does_not_hide_another_checks():
    drops = [
        Change(ChangeKind.DROP, "test_suite", dataset=f"d{n}", metric="auroc") for n in range(50)
    ]
    drops.append(Change(ChangeKind.REMOVED, "test_other"))
    html = render(ScoreTable([], base=BaseChanges("main", "abc", tuple(drops))))
    shown = re.sub(r"<details>.*?</details>", "", html, flags=re.DOTALL)
    assert ("test_other" in shown, "on d49" in shown, "on d49" in html) == (True, False, True)


def test_the_page_is_green_only_if_something_was_checked():
    verdict = '<h1 id="verdict" class="{}">'.format
    assert verdict("good") in render(ScoreTable([checked(series(), series())[0]]))
    assert verdict("warn") in render(ScoreTable([]))
