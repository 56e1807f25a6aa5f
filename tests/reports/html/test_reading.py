"""Reading why a check failed from the report's plots and tables, in headless Chromium."""

import re

import numpy as np
import pytest

from pytest_tadeval import Conformal, metrics
from pytest_tadeval.reports.html.drawings import plots
from pytest_tadeval.reports.html.report import render
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.verdict.check import check
from tests.reports.html.browser import CUT_OFF
from tests.reports.html.conftest import gauge, long_series, noisy
from tests.reports.html.tables import EVENTS, PLANTS, SETTINGS, series

pytestmark = pytest.mark.untraced

PUMP, WORKS, FLEET = "test_pump (pump)", "test_works (works)", "test_fleet (fleet)"


def shape(tab, name):
    return tab.plot(f"layout.shapes.find((shape) => shape.name === '{name}')")


def in_view(tab, name):
    """The points of a line that are in sight, and the range of its lane."""
    trace = tab.plot(f"data.find((trace) => trace.name === '{name}')")
    low, high = tab.plot("layout.xaxis.range")
    points = {row: y for row, y in zip(trace["x"], trace["y"], strict=True) if low < row < high}
    return points, tab.plot(f"layout.{trace['yaxis'].replace('y', 'yaxis')}.range")


def test_a_missed_event_lies_below_the_line_of_the_checks_own_rule(mixed):
    scores = series(missed=1).scores
    line, peak = np.sort(scores)[-60], scores[EVENTS[1]].max()
    mixed.visit(check=PUMP)
    mixed.click("#events a")

    assert shape(mixed, "alert line")["y0"] == pytest.approx(line, rel=1e-3)
    assert shape(mixed, "what if") is None
    marks = mixed.texts("#plot .annotation-text")
    assert "alerts: the top 60 scores" in marks
    assert f"score   – – alert line at {line:.4g}" in marks
    assert f"its highest: {peak:.4g}" in marks
    why = f"Missed: its highest score, {peak:.4g}, is below the alert line, {line:.4g}."
    assert why in mixed.text("#why")


def test_the_lane_of_private_values_says_that_they_are_left_out(show):
    done = check(gauge(11.5), None, SETTINGS)
    tab = show(render(ScoreTable([done.result], [plots(done.result, *done.compared)])))
    note = tab.page.locator("#plot .annotation-text", has_text="--tad-report-values")
    assert note.bounding_box()["y"] > tab.page.locator("#plot").bounding_box()["y"]


def test_a_calibrated_rule_is_drawn_on_the_calibrated_scores(mixed):
    peak = metrics.conformal(series(missed=1).scores, window=300)[EVENTS[1]].max()
    mixed.visit(check="test_tank (tank)", event=1)
    assert f"calibrated score, {peak:.4g}, is below the alert line, 0.99." in mixed.text("#why")
    points, (low, high) = in_view(mixed, "calibrated score")
    height = shape(mixed, "alert line")["y0"]
    assert low < max(points[row] for row in range(500, 530)) < height < high


def reading(tab):
    return [tab.text(f"#slider-{name}") for name in ("rule", "found", "false", "points")]


def marks(tab):
    """The rows of the alerts in the plot, and whether each event is drawn as found."""
    symbols = tab.plot("data[0].marker.symbol")
    return tab.plot("data.at(-1).x"), [symbol == "triangle-down" for symbol in symbols]


def test_the_alerts_and_the_found_events_follow_the_slider_from_the_checks_own_rule(mixed):
    run = series(missed=1)
    mixed.visit(check=PUMP)
    line, own = shape(mixed, "alert line"), marks(mixed)
    rule = "The check's own alerts: the top 60 scores"
    assert reading(mixed) == [rule, "2 of 3", str(run.totals.false_alerts), "60"]
    assert own == (np.flatnonzero(run.alerts[-1]).tolist(), [True, False, True])

    mixed.page.press("#stop", "ArrowRight")
    assert int(reading(mixed)[3]) < 60
    mixed.page.press("#stop", "End")
    mixed.settle()
    highest = int(run.scores.argmax())
    assert reading(mixed)[1:] == ["1 of 3", "0", "1"]
    assert marks(mixed) == ([highest], [it.start <= highest < it.stop for it in EVENTS])
    assert shape(mixed, "what if")["y0"] == pytest.approx(run.scores.max(), rel=1e-3)
    assert shape(mixed, "alert line") == line

    low, middle, high = map(float, mixed.texts("#slider .x span"))
    assert low <= run.scores.min() < middle < high <= run.scores.max()
    assert mixed.texts("#slider .y span") == ["1", "0.5", "0"]
    mixed.click("#best")
    assert mixed.text("#slider-f1") == f"{run.metrics['affiliation_best_f1']:.3f}"
    mixed.click("#own-rule")
    assert (shape(mixed, "what if"), marks(mixed), reading(mixed)[0]) == (None, own, rule)


def test_a_rule_that_is_no_fixed_threshold_is_a_stop_with_its_own_numbers(mixed):
    run = series(missed=1, threshold=Conformal(0.99))
    mixed.visit(check="test_tank (tank)")
    rule, _, false, points = reading(mixed)
    assert rule.endswith(str(run.rule))
    assert (int(false), int(points)) == (run.totals.false_alerts, run.alerts[0].sum())
    mixed.page.press("#stop", "Home")
    mixed.settle()
    assert marks(mixed)[1] == [True] * 3


def test_a_random_detector_shows_only_what_was_measured_and_its_dots_agree(mixed):
    runs = list(noisy().repeat(range(8)))
    mixed.visit(check="test_noisy (faint)")

    assert mixed.text("#events-note") == "1 seed, not compared with the baseline's mean of 8 seeds"
    found = ["yes" if hits else "no" for hits in runs[0].events["hits"]]
    assert mixed.texts("#events [data-label=Found]") == found[:6]
    values = np.array([run.metrics["auroc"] for run in runs])
    places = 100 * (values - values.min()) / np.ptp(values)
    for side, seeds in ("baseline", places[:1]), ("now", places[:1]), ("rest", places[1:]):
        dots = mixed.page.locator(f"#own [data-metric=auroc] .dot.{side}")
        drawn = dots.evaluate_all("dots => dots.map(dot => parseFloat(dot.style.left))")
        assert drawn == pytest.approx(seeds, abs=0.01)
    for side in ("baseline", "now"):
        shown = mixed.text(f"#own [data-metric=auroc] [data-field={side}]")
        assert shown.startswith(f"{values[0]:.3f}")


def test_a_suite_leads_with_its_totals_and_names_the_lost_incident_with_its_columns(mixed):
    mixed.visit(check=FLEET)
    lost = "1 incident now missed (INC-2)"
    assert mixed.text("#checks [aria-current] .what") == lost
    assert mixed.texts("#about p")[0].startswith("Found 2 of 3 incidents (was 3); 0 false alerts")
    assert mixed.texts("#datasets .name") == ["lossy", "late"]
    assert mixed.texts("#datasets .what") == [lost, "detection_delay 0 s → 30 h"]

    mixed.click("#own .causes a:text-is('INC-2: missed now (severity: <b>high)')")
    lines = ["INC-1: found (severity: low)", "INC-2: missed (severity: <b>high)"]
    assert mixed.texts("#why .incident") == mixed.texts("#events .name p") == lines
    mixed.visit(check=FLEET, dataset="late")
    assert mixed.text("#events .name p") == "severity: low"


def test_the_metrics_that_held_are_one_click_away(mixed):
    mixed.visit(check=FLEET, dataset="late")
    assert set(mixed.texts("#own td.outcome")) == {"regressed"}
    mixed.click("#own tfoot button")
    assert "false_alert_rate" in mixed.texts("#own .name")


def test_an_unlabelled_check_speaks_of_the_baselines_alerts(mixed):
    mixed.visit(check="test_spare (spare)", event=1)
    words = mixed.page.inner_text("#detail")
    assert "This data has no labels" in words
    assert not re.search("labelled event|false alert|anomal", words, re.IGNORECASE)
    assert mixed.text("#why b") == "row 150."
    assert reading(mixed)[1:] == ["1 of 2", "1", "2"]


def test_the_page_has_plain_words_and_explains_the_others(mixed):
    mixed.visit(check=PUMP)
    words = mixed.page.inner_text("body").lower()
    assert not re.search("budget|lost most|zone|!", words)
    assert "no better than random scores" in words
    terms = "#checks .pill, #series [data-shape]:has(i), #own th.number, #own .name span"
    tooltips = mixed.page.locator(terms).evaluate_all("all => all.map(each => each.title)")
    assert len(tooltips) > 20
    assert all(tooltips)


def test_a_late_lost_event_of_a_long_series_has_all_its_points_and_fills_its_lane(mixed):
    scores = long_series(lost=True).scores
    mixed.visit(check="test_long (long)")
    assert in_view(mixed, "score")[1][1] > 1e9
    for _ in range(2):
        mixed.click("#events .pager button:last-child")
    assert mixed.text("#events .pager span") == "13–18 of 20 events"
    mixed.click("#events a")

    points, (low, high) = in_view(mixed, "score")
    assert len(points) == 108
    assert list(points.values()) == pytest.approx(scores[list(points)], rel=1e-3)
    assert -0.5 < low < min(points.values()) < 1.75 < high < 2.5


def test_lanes_rescale_when_the_reader_drags_and_a_double_click_shows_all(mixed):
    mixed.visit(check=PUMP)
    mixed.page.locator("#plot").scroll_into_view_if_needed()
    area = mixed.page.locator("#plot .nsewdrag").nth(1).bounding_box()
    mixed.page.mouse.move(area["x"] + 0.3 * area["width"], area["y"] + 20)
    mixed.page.mouse.down()
    mixed.page.mouse.move(area["x"] + 0.4 * area["width"], area["y"] + 20, steps=2)
    mixed.page.mouse.up()
    mixed.page.wait_for_function("document.querySelector('#plot').layout.xaxis.range[0] > 0")
    mixed.settle()
    assert mixed.plot("layout.xaxis.range") == pytest.approx([300, 400], abs=2)
    assert in_view(mixed, "score")[1] == pytest.approx([-0.1, 1.1], abs=0.05)

    # The second time, the first click of the pair falls on an event and zooms to it.
    for share in (0.05, 0.51):
        mixed.page.mouse.dblclick(area["x"] + share * area["width"], area["y"] + 20, delay=60)
        mixed.settle()
        assert (mixed.plot("layout.xaxis.range"), mixed.texts("#why b")) == ([-0.5, 999.5], [])


def test_a_cause_leads_to_its_event_with_each_column_and_the_former_alert(mixed):
    mixed.visit(check=PUMP)
    mixed.click("#own .causes a:has-text('2020-01-21 20:00')")

    assert mixed.plot("layout.xaxis.range") == [449.5, 579.5]
    row = dict(
        zip(mixed.texts("#events th"), mixed.texts("#events [aria-current] td"), strict=True)
    )
    assert (row["Found"], row["AUROC"]) == ("yes → no", "1.00 → 0.00")
    assert re.fullmatch(r"0 \w+ → none", row["Delay"])
    assert row["False points"] == f"0 → {series(missed=1).events['false_alerts'][1]}"
    assert shape(mixed, "former alert")["x0"] == 500


def test_a_click_on_an_event_in_the_plot_chooses_it(mixed):
    mixed.visit(check=PUMP)
    mixed.page.locator("#plot").scroll_into_view_if_needed()
    area = mixed.page.locator("#plot .nsewdrag").nth(1).bounding_box()
    mixed.page.mouse.click(area["x"] + 0.21 * area["width"], area["y"] + 20, delay=100)
    mixed.page.wait_for_selector("#events [aria-current]")
    mixed.settle()
    assert mixed.plot("layout.xaxis.range") == [149.5, 269.5]
    assert "Found: 20 of its 20 points alert." in mixed.text("#why")
    mixed.click("#whole")
    assert (mixed.plot("layout.xaxis.range"), mixed.texts("#why b")) == ([-0.5, 999.5], [])


def test_a_frames_columns_name_the_lanes_and_delays_are_in_time(mixed):
    mixed.visit(check=WORKS, event=0)
    lanes = mixed.texts("#plot .annotation-text")
    assert (lanes[0], lanes[2], lanes[3]) == ("flow (l/s)", "mode", "alerts: the detector's own")
    assert mixed.text("#events [data-label=Delay]") == "15 min → 60 min"
    assert shape(mixed, "former alert")["x0"] == 203
    assert mixed.texts("#slider") == []


def test_the_cost_is_drawn_along_the_stream(mixed):
    mixed.visit(check=WORKS)
    time, state = mixed.plot("data.filter((trace) => trace.name === 'now')", "#cost .figure")
    assert (time["x"][-1], state["x"][-1]) == (400, 400)
    assert all(1e-8 < seconds < 1e-2 for seconds in time["y"])
    # Pickle takes 9 bytes for a float.
    assert state["y"][-1] == pytest.approx(9 * 400, abs=200)
    mixed.visit(check=PUMP)
    assert mixed.texts("#cost") == []


def test_a_leak_is_drawn_first_and_against_the_baselines_state(mixed):
    mixed.visit(check="test_leak (synthetic/spikes)")
    assert mixed.text("#checks [aria-current] .what").startswith("memory")
    tops = [mixed.page.locator(it).bounding_box()["y"] for it in ("#cost", "#own", "#series")]
    assert tops == sorted(tops)
    before, now = mixed.plot("data.slice(0, 2)", "#cost .figure")
    assert before["x"] == now["x"] == [500, 1000, 1500, 2000]
    assert max(before["y"]) < 500
    # Pickle takes 9 bytes for a float.
    assert np.diff(now["y"]) == pytest.approx(9 * 500, abs=50)


def test_rows_in_no_order_get_their_scores_by_class_and_both_curves(mixed):
    mixed.visit(check="test_ledger (ledger)")
    headings = mixed.texts("#ranking .annotation-text")
    assert headings[0].split() == ["scores", "■", "940", "normal", "■", "60", "anomalous"]
    assert headings[1].startswith("ROC curve")
    assert headings[2].startswith("precision-recall curve")
    assert mixed.page.locator("#ranking .barlayer .trace").count() == 2
    assert mixed.texts("#series, #events, #slider") == []


def test_a_plot_that_was_hidden_while_the_window_changed_fits_it(mixed):
    mixed.visit(check=PUMP)
    mixed.visit(check="test_ledger (ledger)")
    mixed.resize(600)
    mixed.visit(check=PUMP)
    widths = "plot => [plot.clientWidth, plot.querySelector('svg').clientWidth]"
    frame, drawn = mixed.page.eval_on_selector("#plot", widths)
    assert drawn == frame < 600


@pytest.mark.parametrize("width", [390, 800])
def test_no_text_is_cut_off(mixed, width):
    mixed.resize(width)
    for name in (PLANTS, "test_ledger (ledger)", "test_noisy (faint)", FLEET, WORKS):
        mixed.visit(check=name, event=0)
        mixed.resize(width)
        assert mixed.page.evaluate(CUT_OFF) == []
        if name == PLANTS:
            dates = mixed.texts("#plot .xtick")
            assert len(dates) >= 2
            assert all(re.fullmatch(r"2020-01-\d\d ?\d\d:00", date) for date in dates)
