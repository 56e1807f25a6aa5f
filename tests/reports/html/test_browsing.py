"""Finding a check in the report, in headless Chromium."""

from urllib.parse import parse_qsl, urlsplit

import pytest
from msgspec.structs import replace

from pytest_tadeval import Suite
from pytest_tadeval.reports.html import render
from pytest_tadeval.reports.html.page import Chart, chart_page
from pytest_tadeval.reports.table import ScoreTable
from tests.reports.html import browser
from tests.reports.html.tables import PLANTS, checked, series, table_of


def address(tab):
    return dict(parse_qsl(urlsplit(tab.page.url).fragment))


def listed(tab):
    return [name.split()[0] for name in tab.texts("#checks .name")]


def test_the_worst_check_is_first_and_open(mixed):
    mixed.visit()
    assert mixed.texts("#checks .pill") == ["regressed"] * 6 + ["new"] * 2 + ["unchanged"] * 2
    first = mixed.texts("#checks .name")[0]
    assert mixed.text("#about h2") == first == mixed.text("#checks [aria-current] .name")
    assert mixed.text("#verdict") == "failed"


def test_the_address_holds_check_dataset_event_and_filter(mixed):
    mixed.visit()
    mixed.type("regressed")
    mixed.click("#checks a:has-text('test_plants')")
    mixed.click("#datasets a:text-is('north')")
    mixed.click("#events a")
    state = {"filter": "regressed", "check": PLANTS, "dataset": "north"}
    assert address(mixed) == state | {"event": "0"}

    def sight():
        mixed.settle()
        texts = [mixed.texts(part) for part in ("#checks .name", "#about", ".caption", "#why")]
        return texts, mixed.page.input_value("#filter"), mixed.plot("layout.xaxis.range")

    before = sight()
    assert before[2] == [149.5, 269.5]
    mixed.page.reload()
    assert sight() == before

    mixed.page.go_back()
    assert (sight()[2], address(mixed)) == ([-0.5, 999.5], state)
    mixed.page.go_back()
    assert sight()[0][2] == ["scores on south"]
    mixed.page.go_forward()
    mixed.page.go_forward()
    assert sight() == before


def test_typing_a_filter_is_one_step_back(mixed):
    mixed.visit(check="test_pump (pump)")
    mixed.page.locator("#filter").press_sequentially("val")
    mixed.page.go_back()
    mixed.settle()
    assert (mixed.text("#about h2"), mixed.page.input_value("#filter")) == ("test_pump (pump)", "")


def test_an_address_from_another_report_opens_the_worst_check(mixed):
    mixed.visit(check="gone", dataset="gone", event="1", sort="gone")
    assert mixed.text("#about h2") == mixed.texts("#checks .name")[0]
    assert mixed.texts("#events [aria-current]") == []


@pytest.mark.parametrize(
    ("words", "checks", "metric"),
    [
        ("valve", ["test_valve"], "auroc"),
        ("GAUSS pump", ["test_gauss"], "auroc"),
        ("unchanged", ["test_noisy", "test_valve"], "auroc"),
        ("aupr", ["test_ledger"], "aupr"),
        ("forest regressed _f1", ["test_pump"], "affiliation_f1"),
    ],
)
def test_a_filter_for_a_name_an_outcome_or_a_metric_opens_the_first_match(
    mixed, words, checks, metric
):
    mixed.visit(check="test_tank (tank)")
    mixed.type(words)
    assert listed(mixed) == checks
    assert mixed.text("#about h2").startswith(checks[0])
    assert mixed.texts("#checks .metric")[0] == metric


def test_a_filter_that_matches_nothing_leaves_no_check_open(mixed):
    mixed.visit(check="test_pump (pump)")
    mixed.click("#outcomes [value=new]")
    assert (listed(mixed), mixed.text("#about h2")) == (
        ["test_gauss", "test_ledger"],
        "test_gauss (pump)",
    )
    mixed.type("valve")
    assert (mixed.texts("#detail"), mixed.text("#no-checks")) == ([], "No checks to show.")


def test_a_suite_shows_the_scores_and_causes_of_the_chosen_dataset_alone(mixed):
    def sight():
        [auroc] = mixed.texts("#own [data-metric=auroc] [data-field=now]")
        return mixed.text(".caption"), auroc, mixed.texts("#own .causes a")[:1]

    def expected(name, missed, event):
        auroc = series(missed=missed).metrics["auroc"]
        return f"scores on {name}", f"{auroc:.3f}", event

    def same(one, other):
        return one[:2] == other[:2] and [text[:16] for text in one[2]] == other[2]

    mixed.visit(check=PLANTS)
    assert same(sight(), expected("south", 1, ["2020-01-21 20:00"]))
    mixed.page.select_option("#dataset", "west")
    mixed.settle()
    assert same(sight(), expected("west", None, []))
    # A failure's text names only the two worst datasets.
    mixed.type("plants east")
    assert same(sight(), expected("east", 2, ["2020-02-03 08:00"]))
    assert mixed.text("#checks .metric").endswith(" on east")
    mixed.visit(check=PLANTS, dataset="calm")
    assert mixed.text(".caption") == "scores on calm"
    assert mixed.texts("#events, #slider, #why") == []


def test_a_suite_that_guards_only_a_metric_of_the_whole_still_plots_each_dataset(mixed):
    mixed.visit(check="test_corpus (pair)", dataset="b")
    assert mixed.texts("#detail .scores .name, #datasets") == ["nab_standard"]
    assert "missed now" in mixed.texts("#own .causes a")[0]
    assert mixed.text(".caption") == "scores on b"


def test_the_table_sorts_and_keeps_its_open_check(mixed):
    mixed.visit(metric="auroc", check="test_valve (valve)")
    mixed.click("#checks th[data-field=now] button")
    ascending = mixed.texts("#checks td[data-field=now]")
    assert ascending == sorted(ascending)
    mixed.click("#checks th[data-field=now] button")
    assert mixed.texts("#checks td[data-field=now]") == ascending[::-1] != ascending
    mixed.click("#checks th[data-field=change] button")
    changes = mixed.texts("#checks td[data-field=change]")
    assert (changes[0], changes[-3:]) == ("-0.500", ["0.000", "", ""])
    assert mixed.text("#about h2") == "test_valve (valve)"


def test_the_keyboard_alone_opens_checks_and_zooms(mixed):
    def press(key):
        mixed.page.keyboard.press(key)
        mixed.settle()

    def tab_to(selector):
        for _ in range(40):
            mixed.page.keyboard.press("Tab")
            if mixed.page.evaluate("wanted => document.activeElement.matches(wanted)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    mixed.visit(outcome="unchanged")
    mixed.page.focus("#filter")
    tab_to("#checks a")
    press("ArrowDown")
    assert mixed.text("#about h2") == "test_valve (valve)"
    tab_to("#plot")
    for key, expected in ("+", [249.5, 749.5]), ("ArrowLeft", [124.5, 624.5]), ("0", [-0.5, 999.5]):
        press(key)
        assert mixed.plot("layout.xaxis.range") == expected
    tab_to("#events a")
    press("Enter")
    assert mixed.plot("layout.xaxis.range") == [149.5, 269.5]


@pytest.fixture(scope="module")
def many_checks():
    """Ten regressions among 40 checks in two modules, without plots."""
    worse, same = checked(series(missed=1), series())[0], checked(series(), series())[0]
    results = [
        replace(worse if number < 5 else same, test=f"{folder}/test_it.py::test_{number:02}[pump]")
        for folder in ("fast", "slow")
        for number in range(20)
    ]
    return render(ScoreTable(results))


def test_a_long_list_shows_its_regressions_and_says_how_many_checks_follow(show, many_checks):
    tab = show(many_checks)
    tab.resize(1920, 1080)
    assert tab.texts("#checks .pill").count("regressed") == 10
    assert tab.page.eval_on_selector("#list", "list => list.scrollHeight <= list.clientHeight")
    assert tab.text("#list .pager span") == "1–15 of 40 checks"
    tab.click("#list .pager button:last-child")
    assert tab.text("#list .pager span") == "16–30 of 40 checks"
    tab.visit(check="slow/test_it.py::test_19[pump]")
    assert tab.text("#list .pager span") == "31–40 of 40 checks"


def test_one_test_name_in_two_modules_is_told_apart(show, many_checks):
    tab = show(many_checks)
    tab.type("test_00")
    assert tab.texts("#checks .name") == [
        "fast/test_it.py::test_00[pump]",
        "slow/test_it.py::test_00[pump]",
    ]
    tab.click("#checks tr:last-child a")
    assert tab.text("#about h2") == "slow/test_it.py::test_00[pump]"


def assert_table_and_causes(tab):
    assert len(listed(tab)) == 10
    assert tab.texts("#checks tr:has-text('test_pump') [data-field=change]") == ["-0.500"]
    assert tab.texts("input, select, button") == []
    tab.page.click("#checks a:has-text('test_pump')")
    assert "2020-01-21 20:00 to 2020-01-23 01:00: missed now" in tab.text(":target .causes")


def test_without_scripts_it_shows_the_table_and_the_causes(chromium, mixed_file):
    with browser.blank(chromium, java_script_enabled=False) as tab:
        tab.open(mixed_file)
        assert_table_and_causes(tab)


def test_it_shows_them_under_a_policy_that_blocks_scripts_and_styles(show, mixed_file):
    # As Jenkins serves an artifact, which also leaves <noscript> unshown.
    policy = """<meta http-equiv="Content-Security-Policy" content="default-src 'none'">"""
    tab = show(mixed_file.read_text(encoding="utf-8").replace("<head>", f"<head>{policy}", 1))
    assert_table_and_causes(tab)
    tab.problems[:] = [text for text in tab.problems if "Content Security Policy" not in text]


def test_users_text_stays_text(show):
    text = "</script><script>document.title=1</script><!--<a href='x'>%{x}</a><i>&lt;$x${{7*7}}\"#+"

    def suite(missed):
        return Suite.from_runs([series(text, detector=text, missed=missed)], name=text)

    table = table_of(**{f"{text}::{text}": (suite(1), suite(None))})
    [result] = table.results
    scores = tuple(replace(each, metric=text + each.metric, note=text) for each in result.scores)
    result = replace(result, scores=scores).noted(text)
    tab = show(render(ScoreTable([result], table.plots, errors=[text])))
    tab.click("#own .causes a")

    assert tab.page.title().startswith("Detector scores")
    assert tab.page.locator("a:not([href^='#']), main i:not([class])").count() == 0
    for place in ("#about h2", ".notes", "#own", "#dataset", "#datasets", "#metric", "#checks"):
        assert text in tab.text(place)
    assert (tab.text(".caption"), tab.text(".error")) == (f"{text} on {text}", text)
    assert address(tab)["dataset"] == text


def test_the_page_runs_no_script_but_its_own(mixed):
    mixed.page.evaluate("""() => document.body.append(
        Object.assign(document.createElement("script"), { text: "document.title = 'ran'" }))""")
    assert mixed.page.title() != "ran"
    assert "Content Security Policy" in mixed.problems.pop()


def test_the_theme_follows_the_system_until_it_is_switched(show):
    tab = show(render(ScoreTable([], errors=["No check ran."])))
    tab.page.emulate_media(color_scheme="dark")

    def brightness():
        colour = tab.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert brightness() < 50
    tab.click("#theme")
    assert brightness() > 200


def test_a_page_of_charts_draws_each_as_it_comes_into_view(show, spare_tab):
    charts = [Chart(f"<i>{n}", "", {"data": [{"y": [0, n]}]}) for n in range(30)]
    spare_tab.page.set_viewport_size({"width": 600, "height": 300})
    tab = show(chart_page("History", charts))
    tab.page.wait_for_selector("section:first-child .scatterlayer .trace")
    assert tab.page.locator(".js-plotly-plot").count() < 5
    tab.page.locator("section").last.scroll_into_view_if_needed()
    tab.page.wait_for_selector("section:last-child .scatterlayer .trace")
    assert tab.plot("data[0].y", "section:last-child .chart") == [0, 29]
    assert tab.texts("h2")[0] == "<i>0"
    tab.resize(400, 300)  # which waits until each chart fits


@pytest.mark.skipif(bool(browser.firefox_missing()), reason=browser.firefox_missing())
def test_the_report_opens_and_plots_in_firefox(mixed_file):
    when_drawn = """const done = arguments[0];
        const texts = (name) => [...document.querySelectorAll(name)].map((e) => e.textContent);
        const look = () => document.querySelector("#detail[aria-busy=false]")
            ? done([texts("#why b"), texts(".annotation-text"), texts(".js-line").length])
            : setTimeout(look, 50);
        look();"""
    with browser.firefox() as send:
        send("url", url=f"{mixed_file.as_uri()}#check=test_pump+(pump)&event=1")
        why, marks, lines = send("execute/async", script=when_drawn, args=[])
    assert why == ["Event 1, 2020-01-21 20:00 to 2020-01-23 01:00. "]
    assert "baseline's first alert" in marks
    assert lines == 1
