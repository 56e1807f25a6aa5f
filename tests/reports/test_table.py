"""What the views say beside the scores: order, names, errors, notes, costs and what was missed."""

import csv
import io
import json

import pytest
from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key
from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.reports.views import document, markdown, spreadsheet
from pytest_tadeval.verdict.result import Outcome, Result, Row
from tests.reports.results import result, shown


def views(results, detail=Detail.MOVED, **more):
    table = ScoreTable(results, **more)
    texts = markdown.render(table), spreadsheet.render(table), document.render(table)
    return ["\n".join(shown(results, detail, **more)), *texts]


def test_drops_are_ranked_as_shares_of_their_range():
    slip = result("slip", 48.0, Outcome.REGRESSED, metric="nab_standard", baseline=50.0, span=100)
    fall = result("fall", 0.06, Outcome.REGRESSED, baseline=0.94)
    for text in views([slip, fall]):
        assert text.index("fall") < text.index("slip")
    suite = replace(slip, scores=(replace(slip.scores[0], dataset=""), *slip.scores, *fall.scores))
    for text in views(
        [replace(suite, name="x", inputs=slip.inputs | fall.inputs, test="t.py::test_x")],
        Detail.ALL,
    )[:3]:
        assert text.index("fall") < text.index("slip")


def test_an_error_comes_first_with_its_message():
    broken = Result("d", Outcome.ERROR, (), "t.py::test_broken", "B").noted("KeyError: flow")
    for text in views([result(now=0.1, outcome=Outcome.REGRESSED), broken]):
        assert text.index("test_broken") < text.index("test_A")
        assert "KeyError: flow" in text
    assert shown([broken]) == [
        "1 check raised an error",
        "",
        "test_broken  raised an error: KeyError: flow",
    ]


@pytest.mark.parametrize(
    ("modules", "labels"),
    [
        (["tests/test_a.py", "tests/test_b.py"], ["test_a.py::", "test_b.py::"]),
        ([f"{'x' * 25}/{it}/{'y' * 20}/test_a.py" for it in "pq"], ["/p/", "/q/"]),
    ],
)
def test_two_modules_with_one_test_name_are_told_apart(modules, labels):
    pair = [result("long/" * 20, test=f"{module}::test_it") for module in modules]
    for text in views([*pair, result()], Detail.NORMAL):
        assert [text.count(label) for label in labels] == [1, 1]
    lines = shown([*pair, result()])
    assert max(map(len, lines)) <= 80
    assert any(line.startswith("test_A[d]") for line in lines)


def test_every_view_counts_the_baselines_that_were_not_checked():
    keys = [Key("tad_baselines/test_it/test_x.json", f"test_x[{i}]", "d") for i in range(12)]
    terminal, text, sheet, report = views([result()], unchecked=keys)
    assert terminal == "1 check passed: 1 unchanged; 12 baselines not checked"
    assert terminal in text
    assert "✅" not in text
    rows = csv.DictReader(io.StringIO(sheet))
    assert [row["outcome"] for row in rows] == ["unchanged", *["baseline not checked"] * 12]
    assert len(json.loads(report)["unchecked"]) == 12
    lines = shown([], Detail.ALL, unchecked=keys)
    assert sorted(lines[3:]) == sorted(f"  test_it::test_x[{i}] (d)" for i in range(12))


@pytest.mark.parametrize(
    "fields",
    [
        {"outcome": Outcome.NEW, "notes": ("Flip it.",), "causes": ("Flip it.",)},
        {"outcome": Outcome.REGRESSED, "summary": "Flip it."},
        {"loosened": ("Flip it.",)},
    ],
)
def test_what_is_said_of_a_check_shows_however_many_others_there_are(fields):
    others = [result(f"d{i}", outcome=Outcome.NEW) for i in range(100)]
    terminal, text, _, report = views([*others, replace(result(), **fields)])
    assert terminal.count("Flip it.") == 1
    assert "Flip it." in text
    assert "Flip it." in report


def test_moved_scores_show_in_the_shortest_table():
    terminal, text, *_ = views([result(outcome=Outcome.MOVED_SCORES).noted("They moved.")])
    assert terminal.splitlines() == ["1 check passed: 1 moved scores", "", "test_A[d]  They moved."]
    assert "They moved." in text.partition("<details>")[0]


def test_costs_stand_beside_the_scores_in_their_units():
    time = Row("d", "time_per_point", Outcome.REGRESSED, 31.0, 10.0, higher_is_better=False)
    state = Row("d", "state_bytes", Outcome.UNCHANGED, 16e6, 16e6, note="grows by 9 B a point")
    costly = replace(result(outcome=Outcome.REGRESSED), scores=(*result().scores, time, state))
    terminal, text, *_ = views([costly], Detail.ALL)
    lines = terminal.splitlines()
    assert lines[2] == "test_A[d]  time per point 10 µs -> 31 µs"
    assert lines[-3].split() == ["time_per_point", "10", "µs", "31", "µs", "3.1×", "REGRESSED"]
    assert lines[-1] == "    grows by 9 B a point"
    assert "| 16 MB | 16 MB | 1.0× |" in text


def test_the_checks_that_took_most_of_the_time_are_named():
    timed = [replace(result(f"d{i}"), seconds=it) for i, it in enumerate((1, 50, 2, 30, 17))]
    sentence = (
        "Slowest, of 100.0 s in detectors: test_A[d1] 50.0 s, test_A[d3] 30.0 s, test_A[d4] 17.0 s."
    )
    assert shown(timed, Detail.ALL, 100)[-1] == sentence
    assert "Slowest, of 100.0 s" in markdown.render(ScoreTable(timed))
    assert ScoreTable([result("a"), result("b")]).slowest() == ""


def test_a_narrow_terminal_loses_columns_and_keeps_whole_names():
    rows = [result("a", outcome=Outcome.NOT_COMPARABLE), result("b", 0.3, Outcome.REGRESSED)]
    narrow, wide = (shown(rows, Detail.ALL, width) for width in (80, 200))
    assert max(map(len, narrow)) <= 80
    for lines, change in ((narrow, ""), (wide, " -0.500")):
        [row] = [" ".join(line.split()) for line in lines if line.endswith("REGRESSED")]
        assert row == f"affiliation_precision 0.800 ±0.071 0.300{change} min 0.790 0.500 REGRESSED"


@pytest.mark.parametrize("width", [80, 200])
def test_the_count_of_runs_stands_beside_the_name_of_its_check(width):
    lines = shown([replace(result(), runs=4, seconds=1.5)], Detail.ALL, width)
    assert lines[-2] == "test_A[d], 4 runs in 1.50 s"
    assert lines[-1].startswith("  affiliation_precision ")


def test_two_detectors_of_one_test_on_one_dataset_are_told_apart():
    pair = [result(detector=name, test="t.py::test_it") for name in ("First", "Second")]
    for text in views(pair, Detail.ALL)[:2]:
        assert "test_it (d): First" in text
        assert "test_it (d): Second" in text


def test_a_run_that_accepts_a_drop_or_loosens_a_guard_does_not_look_green():
    accepted = replace(result(now=0.1, outcome=Outcome.REGRESSED), accepted=True)
    assert "(accepted)" in markdown.render(ScoreTable([accepted]))
    for each in (accepted, replace(result(), loosened=("It is wider.",))):
        assert markdown.render(ScoreTable([each])).startswith("### ⚠️")


def test_a_delay_in_seconds_reads_as_a_duration():
    late = result(now=2028, outcome=Outcome.REGRESSED, baseline=1590, spread=73.3, unit="s")
    terminal, text, sheet, _ = views([late])
    assert terminal.endswith("26.5 min -> 33.8 min")
    assert "| 26.5 ±1.2 min | 33.8 min | +7.3 min |" in text
    assert ",2028,438," in sheet
