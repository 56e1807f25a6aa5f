"""Finding a check in the report, in headless Chromium."""

from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from msgspec.structs import replace

from pytest_tadeval import Run, Suite
from pytest_tadeval.reports.changes import BaseChanges, Change, ChangeKind
from pytest_tadeval.reports.html.report import render
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.verdict.result import Outcome, Row
from tests.reports.html import browser
from tests.reports.html.browser import CUT_OFF
from tests.reports.html.conftest import hand_back
from tests.reports.html.tables import PLANTS, checked, series, table_of

pytestmark = pytest.mark.untraced


def address(tab):
    return dict(parse_qsl(urlsplit(tab.page.url).fragment))


def listed(tab):
    return [name.split()[0] for name in tab.texts("#checks .name")]


def test_the_worst_check_is_first_and_open(mixed):
    mixed.visit()
    assert mixed.texts("#checks .pill") == ["regressed"] * 9 + ["new"] * 2 + ["unchanged"] * 2
    first = mixed.texts("#checks .name")[0]
    assert mixed.text("#about h2") == first == mixed.text("#checks [aria-current] .name")
    assert mixed.text("#verdict").startswith("11 of 13 checks failed")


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


def top_of(tab, selector):
    return tab.page.locator(selector).first.bounding_box()["y"]


def is_on_screen(tab, selector):
    box = tab.page.locator(selector).last.bounding_box()
    return 0 <= box["y"] <= tab.page.viewport_size["height"] - box["height"]


def test_a_link_scrolls_to_its_check_or_its_event(mixed):
    mixed.resize(1366, 650)
    mixed.visit(check="test_pump (pump)")
    assert top_of(mixed, "#detail") == pytest.approx(12, abs=2)
    mixed.visit(check=PLANTS, dataset="north", event=0)
    assert is_on_screen(mixed, "#why")
    assert is_on_screen(mixed, "#plot")


@pytest.mark.parametrize(
    ("link", "gone", "opened"),
    [
        ({"check": "test_old", "sort": "old"}, "no check test_old.", []),
        ({"check": PLANTS, "dataset": "old", "event": 1}, "no dataset old.", [PLANTS]),
        ({"check": PLANTS, "event": 99}, "no event 99 in this check.", [PLANTS]),
    ],
)
def test_a_link_to_what_is_gone_says_so_and_opens_nothing_in_its_place(mixed, link, gone, opened):
    mixed.visit(**link)
    assert gone in mixed.text("#gone")
    assert is_on_screen(mixed, "#gone")
    assert (mixed.texts("#about h2"), mixed.texts("#events [aria-current]")) == (opened, [])


def test_a_link_opens_its_check_even_if_the_check_has_another_outcome_now(mixed):
    mixed.visit(outcome="regressed", check="test_valve (valve)")
    assert (mixed.text("#about h2"), mixed.texts("#gone")) == ("test_valve (valve)", [])


@pytest.mark.parametrize(
    ("words", "checks", "metric"),
    [
        ("GAUSS pump", ["test_gauss"], "had no baseline"),
        ("inc-2", ["test_fleet"], "1 incident now missed"),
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
    assert mixed.texts("#checks .what")[0].startswith(metric)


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
    assert mixed.text("#checks .what").endswith(" on east")
    mixed.visit(check=PLANTS, dataset="calm")
    assert mixed.text(".caption") == "scores on calm"
    assert mixed.texts("#events, #slider, #why") == []


def test_a_suite_that_guards_only_a_metric_of_the_whole_still_plots_each_dataset(mixed):
    mixed.visit(check="test_corpus (pair)", dataset="b")
    assert mixed.texts("#detail .scores .name, #datasets") == ["nab_standard"]
    assert "missed now" in mixed.texts("#own .causes a")[0]
    assert mixed.text(".caption") == "scores on b"


def test_a_chosen_metric_sorts_by_its_value(mixed):
    mixed.visit(metric="auroc")
    mixed.click("#checks th[data-field=now] button")
    ascending = mixed.texts("#checks td[data-field=now]")
    assert ascending == sorted(ascending)
    mixed.click("#checks th[data-field=now] button")
    assert mixed.texts("#checks td[data-field=now]") == ascending[::-1] != ascending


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
def red_tab(chromium, tmp_path_factory):
    """Of 40 checks in two modules, ten got worse, on a branch with six accepted drops."""
    worse, same = checked(series(missed=1), series())[0], checked(series(), series())[0]
    results = [
        replace(worse if number < 5 else same, test=f"{folder}/test_it.py::test_{number:02}[pump]")
        for folder in ("fast", "slow")
        for number in range(20)
    ]
    # Ten minutes more of ten hours are a smaller loss than 0.5 of AUROC, and a doubling is larger.
    late = Row("pump", "detection_delay", Outcome.REGRESSED, 36_600, 36_000, span=36_000, unit="s")
    large = Row("pump", "state_bytes", Outcome.REGRESSED, 200, 100, span=100)
    for place, row in enumerate([late, large]):
        results[place] = replace(results[place], scores=(replace(row, higher_is_better=False),))
    flat = Run.from_scores(series().labels, np.ones(1000), name="flat")
    suite = Suite.from_runs([series("art_noise"), flat], name="art")
    results[-3] = replace(checked(suite, suite)[0], test="test_art")
    results[-2] = replace(same, test="test_seeds", outcome=Outcome.WITHIN_NOISE)
    results[-1] = replace(same, test="test_noise")
    drops = tuple(
        Change(ChangeKind.DROP, f"test_old_{number}", metric="auroc", before=0.9, after=0.8)
        for number in range(6)
    )
    commands = {"Inspect": "pytest --tad-report=tad.html", "Accept": "pytest --tad-update"}
    path = tmp_path_factory.mktemp("html") / "red.html"
    table = ScoreTable(results, base=BaseChanges("main", "abc", drops), commands=commands)
    path.write_text(render(table), encoding="utf-8")
    with browser.opened(chromium, path) as tab:
        yield tab


@pytest.fixture
def red(red_tab):
    red_tab.visit()
    red_tab.page.evaluate("scrollTo(0, 0)")
    yield red_tab
    hand_back(red_tab)


@pytest.mark.parametrize(("width", "failures"), [(1366, 10), (390, 6)])
def test_the_first_screen_says_what_broke_and_what_to_do(red, width, failures):
    red.resize(width, 650)
    assert red.text("#verdict") == "10 of 40 checks got worse"
    assert red.text(".command") == "pytest --tad-update"
    assert red.texts("#checks .what")[1] == "auroc 1.000 → 0.500"
    for part in ("#verdict", ".command", "#next a", f"#checks tbody tr:nth-child({failures})"):
        assert is_on_screen(red, part)
    assert top_of(red, "#base") > top_of(red, "#detail")
    assert red.page.evaluate(CUT_OFF) == []
    red.click("#next a:has-text('6 accepted drops')")
    assert is_on_screen(red, "#base h2")


def test_the_accepted_drops_follow_the_filter(red):
    assert len(red.texts("#base .name")) == 6
    red.type("old_3")
    assert red.texts("#base .name") == ["test_old_3"]


def test_the_screen_follows_the_selection(red):
    red.resize(390, 650)
    red.page.focus("#checks a")
    for _ in range(15):
        red.page.keyboard.press("ArrowDown")
        assert is_on_screen(red, "#checks [aria-current]")
    assert red.text("#list .pager span") == "16–30 of 40 checks"


def test_sorting_by_change_starts_at_the_worst_whatever_the_units(red):
    red.visit(check="test_noise (pump)")
    assert red.text("#list .pager span") == "31–40 of 40 checks"
    red.click("#checks th[data-field=change] button")
    assert red.text("#list .pager span") == "1–15 of 40 checks"
    changes = red.texts("#checks td[data-field=change]")
    assert changes[:11] == ["2.0×", *["-0.500"] * 8, "+10 min", "0.000"]
    red.click("#list .pager button:last-child")
    assert red.text("#list .pager span") == "16–30 of 40 checks"


def test_a_filter_finds_a_name_before_an_outcome_a_dataset_or_a_note(red):
    red.type("noise")
    assert listed(red) == ["test_noise", "test_seeds", "test_art"]
    assert red.text("#about h2") == "test_noise (pump)"
    red.type("constant")
    assert (listed(red), red.page.input_value("#dataset")) == (["test_art"], "flat")


def test_one_test_name_in_two_modules_is_told_apart(red):
    red.type("test_03")
    assert red.texts("#checks .name") == [
        "fast/test_it.py::test_03[pump]",
        "slow/test_it.py::test_03[pump]",
    ]
    red.click("#checks tr:last-child a")
    assert red.text("#about h2") == "slow/test_it.py::test_03[pump]"


def assert_table_and_causes(tab):
    assert len(listed(tab)) == 13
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
    change = Change(ChangeKind.DROP, text, dataset=text, metric=text, note=text)
    more = {"base": BaseChanges(text, "abc", (change,)), "commands": {"Accept": text}}
    tab = show(render(ScoreTable([result], table.plots, errors=[text], **more)))
    tab.click("#own .causes a")

    assert tab.page.title().startswith("1 check got worse")
    assert tab.page.locator("a:not([href^='#']), main i:not([class])").count() == 0
    for place in (
        "#about h2",
        ".notes",
        "#own",
        "#dataset",
        "#datasets",
        "#metric",
        "#checks",
        "#base",
        ".command",
    ):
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


@pytest.mark.skipif(bool(browser.firefox_missing()), reason=browser.firefox_missing())
def test_the_report_opens_and_plots_in_firefox(mixed_file):
    when_drawn = """const done = arguments[0];
        const texts = (name) => [...document.querySelectorAll(name)].map((e) => e.textContent);
        const look = () => document.querySelector("#detail[aria-busy=false]")
            ? done([texts("#why b"), texts(".annotation-text"), texts(".js-line").length, scrollY])
            : setTimeout(look, 50);
        look();"""
    with browser.firefox() as send:
        send("url", url=f"{mixed_file.as_uri()}#check=test_pump+(pump)&event=1")
        why, marks, lines, scrolled = send("execute/async", script=when_drawn, args=[])
    assert why == ["2020-01-21 20:00 to 2020-01-23 01:00. "]
    assert "baseline's first alert" in marks
    assert (lines, scrolled > 300) == (1, True)
