"""Reading why a check failed from the report's plots and tables, in headless Chromium."""

import re

import numpy as np
import pytest

from pytest_tadeval import metrics
from tests.reports.html.conftest import long_series, noisy
from tests.reports.html.tables import EVENTS, PLANTS, series

PUMP, WORKS = "test_pump (pump)", "test_works (works)"

# Every text that reaches past the window, its card or its plot, or that overlaps another tick.
CUT_OFF = """() => {
    const cut = [];
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const range = document.createRange();
    while (walker.nextNode()) {
        const holder = walker.currentNode.parentElement;
        range.selectNodeContents(walker.currentNode);
        const box = range.getBoundingClientRect();
        if (!box.width || !holder.checkVisibility()) continue;
        if (holder.closest("#js-plotly-tester, .scroll, .textpoint")) continue;
        const frame = holder.closest(".js-plotly-plot, .card, body").getBoundingClientRect();
        if (box.left < frame.left - 1 || box.right > frame.right + 1) cut.push(holder.textContent);
    }
    const ticks = [...document.querySelectorAll("#plot .xtick text")]
        .map((tick) => tick.getBoundingClientRect());
    if (ticks.some((box, at) => at && box.left < ticks[at - 1].right)) cut.push("ticks overlap");
    if (document.documentElement.scrollWidth > innerWidth) cut.push("the page scrolls sideways");
    return cut;
}"""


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
    assert "alerts: budgets of 10%, 20%, 50%, 100%" in marks
    assert f"score   – – alert line at {line:.4g} (60 alerts)" in marks
    assert f"its highest: {peak:.4g}" in marks
    why = f"Missed: its highest score, {peak:.4g}, is below the alert line, {line:.4g}."
    assert why in mixed.text("#why")
    assert "alerts" not in mixed.text("#slider")


def test_a_calibrated_rule_is_drawn_on_the_calibrated_scores(mixed):
    peak = metrics.conformal(series(missed=1).scores, window=300)[EVENTS[1]].max()
    mixed.visit(check="test_tank (tank)", event=1)
    assert f"calibrated score, {peak:.4g}, is below the alert line, 0.99." in mixed.text("#why")
    points, (low, high) = in_view(mixed, "calibrated score")
    height = shape(mixed, "alert line")["y0"]
    assert low < max(points[row] for row in range(500, 530)) < height < high


def test_the_slider_is_a_what_if_that_leaves_the_checks_line_and_alerts_alone(mixed):
    run = series(missed=1, timestamps=None)
    mixed.visit(check=PUMP)
    before = shape(mixed, "alert line"), mixed.plot("data.at(-1).x")
    mixed.page.press("#stop", "Home")
    mixed.page.press("#stop", "ArrowRight")
    mixed.settle()

    assert shape(mixed, "what if")["y0"] == pytest.approx(np.sort(run.scores)[-2], rel=1e-3)
    assert "what if" in mixed.texts("#plot .annotation-text")
    assert (shape(mixed, "alert line"), mixed.plot("data.at(-1).x")) == before
    mixed.click("#best")
    assert mixed.text("#slider-f1") == f"{run.metrics['affiliation_best_f1']:.3f}"
    mixed.click("#hide-what-if")
    assert shape(mixed, "what if") is None


def test_each_rounded_threshold_of_the_slider_gives_the_numbers_beside_it(mixed):
    run = series()
    mixed.visit(check="test_valve (valve)")
    readings = mixed.page.evaluate("""() => {
        const slider = document.querySelector("#stop");
        return Array.from({ length: +slider.max + 1 }, (_, stop) => {
            slider.value = stop;
            slider.dispatchEvent(new Event("input"));
            return ["threshold", "precision", "recall", "f1", "points"].map(
                (name) => document.querySelector(`#slider-${name}`).textContent);
        });
    }""")
    assert len(readings) > 150
    for threshold, *numbers in readings:
        assert len(threshold) <= 9
        alerts = run.scores >= float(threshold)
        exact = metrics.affiliation(run.labels, alerts)
        assert numbers.pop() == f"{alerts.sum():,}"
        expected = [exact.precision, exact.recall, exact.f1]
        assert list(map(float, numbers)) == pytest.approx(expected, abs=0.000501)


def test_an_unchanged_random_detector_shows_no_change_and_each_seed(mixed):
    runs = list(noisy().repeat(range(8)))
    mixed.visit(check="test_noisy (faint)")

    assert "→" not in mixed.text("#events table")
    assert mixed.text("#events-note") == "unchanged: the baseline's mean of 8 seeds"
    found = np.mean([run.events["hits"] > 0 for run in runs], axis=0)
    assert mixed.texts("#events [data-label=Found]") == [f"{share:.0%}" for share in found[:6]]
    places = mixed.page.eval_on_selector_all(
        "#own [data-metric=auroc] .baseline", "dots => dots.map(dot => parseFloat(dot.style.left))"
    )
    values = np.array([run.metrics["auroc"] for run in runs])
    assert places == pytest.approx(100 * (values - values.min()) / np.ptp(values), abs=0.01)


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

    mixed.page.mouse.dblclick(area["x"] + 0.05 * area["width"], area["y"] + 20)
    mixed.settle()
    assert mixed.plot("layout.xaxis.range") == [-0.5, 999.5]


def test_a_cause_leads_to_its_event_with_each_column_and_the_former_alert(mixed):
    mixed.visit(check=PUMP)
    mixed.click("#own .causes a:has-text('2020-01-21 20:00')")

    assert mixed.plot("layout.xaxis.range") == [449.5, 579.5]
    row = dict(
        zip(mixed.texts("#events th"), mixed.texts("#events [aria-current] td"), strict=True)
    )
    assert (row["Found"], row["AUROC"]) == ("100% → 0%", "1.00 → 0.00")
    assert re.fullmatch(r"0 \w+ → none", row["Delay"])
    assert row["False alerts"] == f"0 → {series(missed=1).events['false_alerts'][1]}"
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


@pytest.mark.parametrize("width", [390, 700, 800, 1920])
def test_no_text_is_cut_off(mixed, width):
    mixed.resize(width)
    for check in (PLANTS, "test_ledger (ledger)", "test_noisy (faint)", WORKS):
        mixed.visit(check=check, event=0)
        mixed.resize(width)
        assert mixed.page.evaluate(CUT_OFF) == []
        if check == PLANTS:
            dates = mixed.texts("#plot .xtick")
            assert len(dates) >= 2
            assert all(re.fullmatch(r"2020-01-\d\d ?\d\d:00", date) for date in dates)
