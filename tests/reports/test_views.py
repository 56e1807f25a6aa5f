"""The terminal, Markdown, CSV and JSON views of one table."""

import csv
import html
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.reports.views import document, markdown, spreadsheet
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import printable
from tests.project import GUARD
from tests.reports.results import names, result, shown

pytestmark = pytest.mark.untraced

THOUSAND = [result(f"nab/realKnownCause/{'long_' * 12}{i}") for i in range(997)] + [
    result("gain", 0.9, Outcome.IMPROVED),
    result("small", 0.7, Outcome.REGRESSED),
    result("large", 0.3, Outcome.REGRESSED, at_chance=True),
]


def test_a_thousand_checks_fit_a_screen_with_the_worst_first():
    lines = shown(THOUSAND, Detail.MOVED)
    assert lines[0] == "2 of 1,000 checks got worse"
    assert re.findall(r"\[(\w+)\]", "".join(lines)) == ["large", "small", "gain"]
    assert len(lines) < 10
    assert shown(THOUSAND)[-1] == "  and 937 more; -v lists all"


def test_every_line_fits_80_columns():
    noisy = [
        result(f"d{i}", outcome=Outcome.WITHIN_NOISE, detector=f"Detector{j}" * 2)
        for i in range(3)
        for j in range(9)
    ]
    lines = shown(THOUSAND + noisy, Detail.ALL)
    assert len(lines) > 2000
    assert max(map(len, lines)) <= 80


@given(st.permutations(THOUSAND[-8:]))
def test_the_order_of_tests_does_not_show(results):
    assert spreadsheet.render(ScoreTable(results)) == spreadsheet.render(ScoreTable(THOUSAND[-8:]))


@given(names)
def test_names_stay_text_in_markdown(name):
    hostile = Result(name, Outcome.NEW, (Row(name, name, Outcome.NEW),), causes=(f"x {name} y",))
    page = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .render(markdown.render(ScoreTable([hostile])))
    )
    ours = {
        "h3",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "code",
        "ul",
        "li",
        "details",
        "summary",
        "br",
    }
    assert set(re.findall(r"</?(\w+)", page)) <= ours
    cells = re.findall(r"<td[^>]*>(.*?)</td>", page)
    assert cells[7] == "🟡 new"
    assert html.unescape(cells[1]) == f"<code>{printable(name)}</code>"


@given(names)
def test_names_stay_text_in_csv_and_on_the_terminal(name):
    hostile = [result(name, 0.7, Outcome.REGRESSED, detector=name, test=name)]
    [row] = csv.DictReader(io.StringIO(spreadsheet.render(ScoreTable(hostile))))
    assert row["check"].removeprefix("'") == printable(name)
    assert not any(
        row[key].lstrip().startswith(tuple("=+-@")) for key in ("test", "check", "dataset")
    )
    assert float(row["change"]) == -0.1
    assert all(line.isprintable() for line in shown(hostile))


def test_markdown_fits_a_pull_request_comment_and_keeps_the_regressions():
    text = markdown.render(ScoreTable(THOUSAND))
    assert len(text) < 65_536
    assert text.partition("<details>")[0].count("🔴") == 2
    assert "rest is in the other report formats" in text


def test_json_gives_back_the_results(tmp_path):
    (tmp_path / "r.json").write_text(document.render(ScoreTable(THOUSAND)), encoding="utf-8")
    assert document.read(tmp_path / "r.json") == ScoreTable(THOUSAND).results


def test_detail_follows_the_flags(project):
    project.record("""
        def test_suite(tad_suite, tad_baseline):
            tad_baseline.check(tad_suite(gaussian, "synthetic/[ds]*"))
    """)
    # A line for the check, or one for the suite's mean and each of its two datasets.
    for args, lines in {"": 0, "--tad-baseline -q": 0, "--tad-baseline": 1, "-v": 3}.items():
        output = project.run(*args.split()).outlines
        assert sum(" auroc " in line for line in output) == lines
        assert "1 check passed: 1 unchanged" in output


def test_colour_follows_pytests_setting(project):
    project.record(GUARD)
    assert "\x1b[31mtest_guard" in project.run("--color=yes", fault="lag").stdout.str()
    assert "\x1b" not in project.run("--color=no", fault="lag").stdout.str()


def test_runs_without_a_check_reach_every_report(project):
    project.write("""
        @pytest.mark.parametrize("detector", [gaussian, trees])
        def test_it(detector, tad_run):
            tad_run(detector, "synthetic/spikes")
    """)
    run = project.run("--tad-table", "--tad-report=out/r.md", "--tad-report=out/r.CSV")
    run.stdout.fnmatch_lines(
        ["0 checks; 2 runs without a check", "  auroc*not checked", "auroc on synthetic/spikes*"]
    )
    assert run.ret == 0
    for name in ("r.md", "r.CSV"):
        assert (project.path / "out" / name).read_text(encoding="utf-8").count("not checked") == 6


@pytest.mark.parametrize("source", ["raise ImportError", "def test_it(): assert False"])
def test_a_report_is_not_green_when_a_test_never_reached_its_check(project, source):
    project.record(GUARD)
    project.write(source, name="test_other")
    assert project.run("--tad-report=r.md").ret != 0
    assert "❌" in (project.path / "r.md").read_text(encoding="utf-8")


def test_a_first_recording_of_many_checks_is_summed_up():
    fresh = [result(f"d{i}", outcome=Outcome.NEW) for i in range(100)]
    lines = shown(fresh, Detail.MOVED)
    assert (lines[0], lines[-1]) == ("100 checks had no baseline", "  and 40 more; -v lists all")


def test_a_session_writes_its_plots_into_the_html_report(project):
    project.record(GUARD)
    project.run("--tad-report=plain.html", "-k", "nothing")
    assert project.run("--tad-report=r.html", fault="lag").ret == 1
    page, plain = ((project.path / name).read_bytes() for name in ("r.html", "plain.html"))
    assert b"missed now" in page
    assert len(page) > len(plain) + 10_000


def test_a_real_session_shows_its_error_its_advice_its_costs_and_its_suites_summary(project):
    project.write("""
        def broken(X):
            raise KeyError("flow")

        def test_broken(tad_run, tad_baseline):
            tad_baseline.check(tad_run(broken, "synthetic/spikes"))

        def test_flipped(tad_run, tad_baseline):
            run = tad_run(lambda X: -abs(X[:, 0] - X[:, 0].mean()), "synthetic/spikes")
            tad_baseline.check(run)

        def test_suite(tad_suite, tad_baseline):
            suite = tad_suite(gaussian, "synthetic/[ds]*")
            tad_baseline.check(suite, cost={"time_per_point": None})
    """)
    first = project.run("--tad-update", "--tad-report=first.md", "-v")
    second = project.run("--tad-report=second.md", "-k", "suite", fault="lag")
    for run, name, said in [
        (first, "first.md", r"test_broken.*KeyError.*test_flipped.*(sign|negat)"),
        (first, "first.md", r"state.{1,2}bytes.* k?B"),
        (second, "second.md", r"orse on 2 of 2"),
    ]:
        assert re.search(said, run.stdout.str().partition("tadeval scores")[2], re.S)
        assert re.search(said, (project.path / name).read_text(encoding="utf-8"), re.S)


def test_a_flag_in_a_closing_note_is_code_in_markdown():
    shrunk = replace(result(), changes=("d has fewer labels",))
    assert "only `--tad-update` stores" in markdown.render(ScoreTable([shrunk]))
