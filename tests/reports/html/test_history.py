"""The page of `history --html`, in headless Chromium."""

from types import SimpleNamespace

from pytest_tadeval.commands.history import history
from pytest_tadeval.reports.html.history import render
from pytest_tadeval.reports.review.history import Step
from tests.reports.html.browser import CUT_OFF

# A lower threshold finds the incident sooner, and raises false alerts.
TRADE = """
import numpy as np
from pytest_tadeval import Dataset

def test_pump(tad_run, tad_baseline):
    flow, labels = np.arange(300) % 5 * 2.0, np.arange(300) // 20 == 10
    flow[labels] = np.arange(20) + 7
    data = Dataset("pump", flow, labels, timestamps=np.datetime64("2024-05-01T00") + np.arange(300))
    run = tad_run(lambda X: X[:, 0], data, threshold=7 if os.environ["FAULT"] else 17, warmup=0)
    tad_baseline.check(run, metrics=["auroc", "detection_delay", "false_alert_rate"])
"""


def test_each_metric_has_a_named_lane_with_its_unit_and_its_own_outcome(project, git, show):
    project.record(TRADE)
    git.commit()
    project.run("--tad-update", fault="lower")
    git("commit", "-am", "<i>Lower %{x}")
    history("HEAD", "", False, False, project.path / "history.html", None)
    tab = show(project.path / "history.html")
    tab.page.wait_for_selector(".scatterlayer .trace")

    assert tab.text("h1") == "Baseline history: 1 check got worse"
    assert tab.text(".steps .bad") == "false_alert_rate got worse"
    assert "“<i>Lower %{x}”" in tab.text(".steps")
    lanes = [text.split(maxsplit=1) for text in tab.texts(".annotation-text")]
    assert lanes[1:] == [["detection_delay", "0 s"], ["false_alert_rate", "0.200"]]
    assert tab.texts(".y2tick") == ["0 s", "10 h"]
    last = tab.plot("data.map((it) => [it.yaxis, it.hovertext[1], it.marker.symbol[1]])", ".chart")
    assert [(axis, text.rpartition("</b> ")[2], symbol) for axis, text, symbol in last] == [
        ("y", "unchanged", "circle"),
        ("y2", "improved", "diamond"),
        ("y3", "regressed", "x"),
    ]
    assert "<i>" not in last[0][1]
    tab.resize(390)
    assert tab.page.evaluate(CUT_OFF) == []


def test_charts_are_drawn_as_they_come_into_view_and_drops_come_first(show, spare_tab):
    commit = SimpleNamespace(short="abc1234", date="2024-05-01", subject="")

    def check(number):
        steps = [Step(commit, "start", {"detection_delay": 0.0}), None]
        steps.append(Step(commit, "regressed" if number == 7 else "removed", {}))
        return SimpleNamespace(heading=f"<i>{number}", steps=lambda most: steps)

    spare_tab.page.set_viewport_size({"width": 600, "height": 300})
    tab = show(render("", list(map(check, range(30))), most=1))
    tab.page.wait_for_selector("section:first-child .scatterlayer .trace")
    assert tab.page.locator(".js-plotly-plot").count() < 5
    assert tab.texts("h2")[:2] == ["<i>7", "<i>0"]
    assert tab.texts("section:first-child .ytick") == ["0.000 rows"]
    tab.page.locator("section").last.scroll_into_view_if_needed()
    tab.page.wait_for_selector("section:last-child .scatterlayer .trace")
    assert "removed since abc1234" in tab.text("section:last-child .steps")
