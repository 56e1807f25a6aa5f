"""The report as a reader meets it, in headless Chromium."""

from contextlib import ExitStack

import numpy as np
import pytest
from msgspec.structs import replace

from pytest_tadeval import metrics
from pytest_tadeval.reports import write_report
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.streaming import Run, Suite
from tests.reports import browser
from tests.reports.test_html import recorded, series, table_of

pytestmark = pytest.mark.skipif(bool(browser.missing()), reason=browser.missing())

HOURS = np.datetime64("2020-01-01T00") + np.arange(1000)


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as started:
        yield started


@pytest.fixture
def show(chromium, tmp_path):
    """Open a table or a file. Whatever a test does, the page must stay silent and offline."""
    reports = []
    with ExitStack() as stack:

        def show(source, **looks):
            if isinstance(source, ScoreTable):
                write_report(source, tmp_path / "report.html")
                source = tmp_path / "report.html"
            reports.append(stack.enter_context(browser.opened(chromium, source, **looks)))
            return reports[-1]

        yield show
    for report in reports:
        assert (report.problems, report.requests) == ([], [])


@pytest.fixture(scope="module")
def mixed():
    pump = series(timestamps=HOURS, missed=1, detector="Forest")
    return table_of(
        (series("valve"), recorded(series("valve"))),
        (series("ledger", ordered=False, missed=2), None),
        (pump, recorded(series(timestamps=HOURS))),
        (series(timestamps=HOURS, detector="Gauss"), None),
    )


def column(page, number):
    return page.locator(f"#checks tbody td:nth-child({number})").all_text_contents()


def shown_range(page):
    return page.evaluate("document.querySelector('#plot').layout.xaxis.range")


def drawn_rows(page, name):
    find = "name => document.querySelector('#plot').data.find(each => each.name === name).x"
    return page.evaluate(find, name)


def test_the_worst_check_is_first_and_open_with_its_causes_and_events(show, mixed):
    page = show(mixed).page

    assert column(page, 1) == ["regressed", "new", "new", "unchanged"]
    assert page.text_content("#name") == "(pump)"
    assert "1 run in" in page.text_content("#facts")
    assert "2020-01-21 20:00 to 2020-01-23 01:00: missed now" in page.text_content("#causes")
    first_event = page.locator("#events tbody tr").first.locator("td").all_text_contents()
    assert first_event[1] == "2020-01-21 20:00 to 2020-01-23 01:00"
    assert first_event[4] == "100% → 0%"
    assert "2020-01-09 08:00" in page.locator("#plot .xtick").all_text_contents()
    assert page.locator(".js-plotly-plot").count() == 1
    best = page.locator(".board").first.locator("tbody tr", has_text="pump").locator("mark")
    assert best.all_text_contents() == ["1.000"]


def test_the_sliders_numbers_equal_affiliation_at_every_stop(show):
    # Long enough to be thinned: the numbers are those of the whole series.
    random = np.random.RandomState(1)
    labels = np.arange(20_000) % 3000 > 2950
    scores = random.rand(20_000) + labels * random.rand(20_000)
    report = show(table_of((Run.from_scores(labels, scores), None)))
    readings = report.page.evaluate("""() => {
        const slider = document.querySelector("#stop");
        return Array.from({ length: +slider.max + 1 }, (_, stop) => {
            slider.value = stop;
            slider.dispatchEvent(new Event("input"));
            return ["threshold", "precision", "recall", "f1", "alerts"].map(
                (name) => document.querySelector(`#slider-${name}`).textContent);
        });
    }""")

    report.settle()
    assert drawn_rows(report.page, "≥ threshold") == drawn_rows(report.page, "score")
    assert len(readings) > 200
    for threshold, *numbers in readings:
        alerts = scores >= float(threshold)
        exact = metrics.affiliation(labels, alerts)
        qualities = [f"{value:.3f}" for value in (exact.precision, exact.recall, exact.f1)]
        assert numbers == [*qualities, f"{alerts.sum():,}"]


def test_the_slider_moves_the_alerts_in_the_plot_and_returns_to_the_best_f1(show, mixed):
    report, run = show(mixed), series(missed=1)
    page = report.page
    page.press("#stop", "Home")
    page.press("#stop", "ArrowRight")
    report.settle()
    assert drawn_rows(page, "≥ threshold") == sorted(np.argsort(run.scores)[-2:])

    page.click("#best")
    assert page.text_content("#slider-f1") == f"{run.metrics['affiliation_best_f1']:.3f}"


def test_a_click_on_an_event_zooms_to_it_from_the_table_and_from_the_plot(show, mixed):
    report = show(mixed)
    page = report.page
    page.click("#events tbody tr")
    assert shown_range(page) == [449.5, 579.5]
    page.click("#whole")
    assert shown_range(page) == [-0.5, 999.5]

    area = page.locator("#plot .nsewdrag").nth(1).bounding_box()
    page.mouse.click(area["x"] + 0.21 * area["width"], area["y"] + 20, delay=100)
    report.settle()
    assert shown_range(page) == [149.5, 269.5]
    assert page.text_content("#events [aria-current] td") == "0"


def test_the_table_sorts_and_filters(show, mixed):
    page = show(mixed).page
    page.select_option("#metric", "auroc")
    page.click("#checks th.now button")
    ascending = column(page, 5)
    assert ascending == sorted(ascending)
    page.click("#checks th.now button")
    assert column(page, 5) == ascending[::-1] != ascending
    page.click("#checks th.change button")
    assert column(page, 6) == ["-0.500", "0.000", "", ""]

    page.click("#outcomes button[value=new]")
    assert column(page, 1) == ["new", "new"]
    page.fill("#filter", "GAUSS pump")
    assert column(page, 2) == ["(pump)"]
    page.fill("#filter", "nothing like it")
    assert page.is_visible("#no-checks")


def test_the_keyboard_alone_opens_checks_and_zooms(show, mixed):
    report = show(mixed)
    page = report.page

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#checks tbody tr")
    page.keyboard.press("ArrowDown")
    assert "no time order" in page.inner_text("#not-drawn")
    assert not page.is_visible("#plot")
    page.keyboard.press("End")
    report.settle()
    assert page.text_content("#name") == "(valve)"

    tab_to("#plot")
    for key, expected in ("+", [249.5, 749.5]), ("ArrowLeft", [124.5, 624.5]), ("0", [-0.5, 999.5]):
        page.keyboard.press(key)
        assert shown_range(page) == expected
    tab_to("#events button")
    page.keyboard.press("Enter")
    assert shown_range(page) == [149.5, 269.5]


def test_a_suite_opens_on_its_worst_dataset_and_offers_the_others(show):
    def suite(missed):
        calm = Run.from_scores([0, 0, 0], [1, 2, 3], name="calm")
        return Suite.from_runs([series("a"), calm, series("b", missed=missed)])

    report = show(table_of((suite(0), recorded(suite(None)))))
    page = report.page
    assert page.locator("#dataset option").all_text_contents() == ["b", "a", "calm"]
    assert page.text_content("#plot .gtitle") == "scores on b"
    page.click("#scores button:text-is('calm')")
    report.settle()
    assert page.text_content("#plot .gtitle") == "scores on calm"
    assert not page.is_visible("#stop")


def test_many_events_are_listed_a_hundred_at_a_time(show):
    rows = np.arange(1500)
    page = show(table_of((Run.from_scores(rows % 10 == 5, np.sin(rows)), None))).page
    assert page.locator("#events tbody tr").count() == 100
    page.click("#more")
    assert page.locator("#events tbody tr").count() == 150
    assert not page.is_visible("#more")


def test_users_text_stays_text(show):
    text = "</script><script>document.title=1</script><!--<a href='x'>%{x}</a><b>&lt;$x${{7*7}}"
    runs = [series(text, detector=f"{text} {number}", missed=number) for number in (0, 1)]
    table = table_of(*((Suite.from_runs([run], name=text), None) for run in runs))
    results = [
        replace(
            result,
            test=f"{text}::{text}",
            causes=(text,),
            scores=tuple(
                replace(each, metric=text + each.metric, note=text) for each in result.scores
            ),
        )
        for result in table.results
    ]
    page = show(ScoreTable(results, table.plots, errors=[text])).page

    assert page.title().startswith("Detector scores")
    assert page.locator("a, main b, main script").count() == 0
    assert page.text_content("#plot .gtitle") == f"{text} 0 on {text}"
    for place in ("#name", "#facts", "#causes", "#scores", "#dataset", "#metric", "#checks"):
        assert text in page.text_content(place)
    assert page.text_content(".error[role=alert]") == text
    assert page.text_content(".board").count(text) == 4


def test_the_page_runs_no_script_but_its_own(show, mixed):
    report = show(mixed)
    report.page.evaluate("""() => document.body.append(
        Object.assign(document.createElement("script"), { text: "document.title = 'ran'" }))""")
    assert report.page.title() != "ran"
    assert "Content Security Policy" in report.problems.pop()


def test_the_theme_follows_the_system_until_it_is_switched(show):
    page = show(ScoreTable([], errors=["No check ran."]), scheme="dark").page

    def brightness():
        return int(
            page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0]
        )

    assert brightness() < 50
    page.click("#theme")
    assert brightness() > 200
    assert page.text_content("#verdict") == "failed"


def test_a_real_session_reports_the_event_that_a_detector_lost(show, pytester, mirror):
    source = """
        from river import anomaly

        class Detector(anomaly.GaussianScorer):
            seen = 0

            def score_one(self, x, y):
                self.seen += 1
                return 0.0 if self.seen in {blind} else super().score_one(x, y)

        def test_taxi(tad_run, tad_baseline):
            tad_baseline.check(tad_run(Detector(), "nab/realKnownCause/nyc_taxi"))

        def test_unchecked(tad_run):
            tad_run(anomaly.GaussianScorer(), "synthetic/spikes")
    """
    pytester.makepyfile(test_guard=source.format(blind=()))
    pytester.runpytest_subprocess("--tad-update").assert_outcomes(passed=2)
    pytester.makepyfile(test_guard=source.format(blind=range(9800, 10_320)))
    outcome = pytester.runpytest_subprocess("--tad-report=report.html", "-n", "1")
    outcome.assert_outcomes(failed=1, passed=1)
    page = show(pytester.path / "report.html").page

    assert column(page, 1) == ["regressed", "not checked"]
    assert page.text_content("#events tbody button") == "2015-01-24 20:30 to 2015-01-29 03:30"
