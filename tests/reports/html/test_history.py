"""The page of `history --html`, in headless Chromium."""

from pytest_tadeval.commands.history import history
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
# Their names sort first, and they change too, but not for the worse.
OTHERS = """
@pytest.mark.parametrize("number", range(6))
def test_other(number, tad_run, tad_baseline):
    data = Dataset("<i>valve", np.arange(20.0), np.arange(20) > 9)
    run = tad_run(lambda X: X[:, 0], data, threshold=10 if os.environ["FAULT"] else 12, warmup=0)
    tad_baseline.check(run, metrics="detection_delay")
"""


def test_each_metric_has_a_named_lane_with_its_unit_and_its_own_outcome(
    project, git, show, spare_tab
):
    project.record(TRADE, OTHERS)
    git.commit()
    project.run("--tad-update", fault="lower")
    git("commit", "-am", "<i>Lower %{x}")
    history("HEAD", "", False, False, project.path / "history.html", None)
    spare_tab.page.set_viewport_size({"width": 390, "height": 500})
    tab = show(project.path / "history.html")
    tab.page.wait_for_selector("section:first-child .scatterlayer .trace")

    assert tab.text("h1") == "Baseline history: 1 check got worse"
    assert tab.text(".steps .bad") == "false_alert_rate got worse"
    assert "“<i>Lower %{x}”" in tab.texts(".steps")[0]
    lanes = [text.split(maxsplit=1) for text in tab.texts("section:first-child .annotation-text")]
    assert lanes[1:] == [["detection_delay", "0 s"], ["false_alert_rate", "0.200"]]
    assert tab.texts(".y2tick") == ["0 s", "10 h"]
    last = tab.plot("data.map((it) => [it.yaxis, it.hovertext[1], it.marker.symbol[1]])", ".chart")
    assert [(axis, text.rpartition("</b> ")[2], symbol) for axis, text, symbol in last] == [
        ("y", "unchanged", "circle"),
        ("y2", "improved", "diamond"),
        ("y3", "regressed", "x"),
    ]
    assert "<i>" not in last[0][1]
    assert tab.page.evaluate(CUT_OFF) == []

    # A chart is drawn only when it comes into view.
    assert tab.page.locator(".js-plotly-plot").count() < 5
    tab.page.locator("section").last.scroll_into_view_if_needed()
    tab.page.wait_for_selector("section:last-child .scatterlayer .trace")
    assert "<i>valve" in tab.text("section:last-child h2")
    assert tab.texts("section:last-child .ytick") == ["0.0 rows", "2.0 rows"]
