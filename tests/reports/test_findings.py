"""The top of every view: the verdict, the cause of each failure, and when a refresh is due."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pytest_tadeval.reports.causes import causes, status
from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.reports.views import markdown
from pytest_tadeval.verdict.explain.failure import explain, limit_text, summary
from pytest_tadeval.verdict.result import Outcome, Result, Row
from tests.reports.results import result, shown

TOTALS = "found 49 of 63 incidents (was 62); 76 false alerts (was 140)"


def drop(name="d", now=0.4, **fields):
    return result(name, now, Outcome.REGRESSED, metric="auroc", **fields)


def pumps(missed=("INC-41", "INC-44")):
    """A suite that has stopped alerting on one pump, and so has fewer false alerts."""
    lower = {"higher_is_better": False}
    rows = (
        Row("", "false_alerts_per_day", Outcome.IMPROVED, 0.1, 2.0, **lower),
        Row("pump-1", "auroc", Outcome.UNCHANGED, 0.9, 0.9),
        Row("pump-2", "lost_incidents", Outcome.REGRESSED, len(missed), 0, tolerance=0, **lower),
    )
    check = Result("plant", Outcome.REGRESSED, rows, "t.py::test_pumps", "Monitor")
    inputs = {"pump-1": "a", "pump-2": "b"}
    return replace(check, inputs=inputs, missed=missed, totals=TOTALS, summary=summary(rows))


def top(results, **more):
    return markdown.render(ScoreTable(results, **more)).partition("<details>")[0]


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ([drop(), result("e")], "1 of 2 checks got worse"),
        ([drop(), drop("e")], "2 checks got worse"),
        (
            [drop(), result("e", outcome=Outcome.NEW), result("f")],
            "2 of 3 checks failed: 1 got worse, 1 had no baseline",
        ),
        ([replace(result(now=0.9, outcome=Outcome.IMPROVED), exact=True)], "1 check changed"),
        ([replace(drop(), accepted=True)], "1 check: 1 regressed (accepted)"),
        (
            [result(), result("e", outcome=Outcome.NOT_CHECKED)],
            "1 check passed: 1 unchanged; 1 run",
        ),
    ],
)
def test_every_view_starts_with_the_verdict(results, verdict):
    for detail in Detail:
        assert shown(results, detail)[0].startswith(verdict)
    assert verdict in top(results).splitlines()[0]


def test_a_red_run_says_what_broke_in_words():
    grown = Row("d", "state_bytes", Outcome.REGRESSED, 34e3, 6e3, note="still growing")
    leak = Result("d", Outcome.REGRESSED, (grown,), "t.py::test_neighbours")
    family = [drop(f"speed_{i}", 0.4 + i / 20) for i in range(5)] + [result("speed_5")]
    assert shown([leak, *family, pumps()], Detail.MOVED) == [
        "7 of 8 checks got worse",
        "",
        "test_neighbours  memory 6 kB -> 34 kB, still growing",
        "test_pumps       2 incidents now missed (INC-41, INC-44)",
        f"                 {TOTALS}",
        "test_A (5 of 6)  speed_0: auroc 0.800 -> 0.400",
        "                 also speed_1, speed_2, speed_3 and 1 more",
    ]


def test_incidents_that_are_named_by_their_times_are_never_cut():
    times = tuple(f"pump-{i} 2024-03-03 21:30 to 2024-03-04 00:20" for i in range(3))
    text = " ".join(" ".join(shown([pumps(times)])).split())
    assert f"3 incidents now missed ({times[0]} and 2 more)" in text


def test_checks_that_share_a_finding_hide_no_missed_incident():
    family = [drop(f"p{i}", 0.4 + i / 20) for i in range(4)]
    family[2:] = [replace(it, missed=(f"INC-{it.name}",)) for it in family[2:]]
    assert shown(family)[2] == "test_A (4 of 4)  2 incidents now missed (INC-p2, INC-p3)"


def shared_finding(*checks):
    """The lines on one test's checks, each given as its parameter, dataset and missed incidents."""
    family = [
        replace(drop(dataset, test=f"t.py::test_it[{name}]"), missed=tuple(missed))
        for name, dataset, *missed in checks
    ]
    return [line.removeprefix("test_it (4 of 4)").strip() for line in shown(family)[2:]]


def test_an_incident_that_several_checks_miss_on_one_dataset_counts_once():
    checks = [(name, "pump", "INC-1") for name in "abc"] + [("d", "pump", "INC-1", "INC-2")]
    assert shared_finding(*checks)[0] == "2 incidents now missed (INC-1, INC-2)"


def test_incidents_of_one_name_on_different_datasets_count_apart():
    checks = [(name, f"pump-{name}", "row 40") for name in "abcd"]
    assert shared_finding(*checks)[0].startswith("4 incidents now missed (row 40")


def test_only_the_checks_that_missed_an_incident_are_listed_under_it():
    checks = ("a", "pump"), ("b", "pump", "INC-1"), ("c", "pump"), ("d", "pump", "INC-2")
    assert shared_finding(*checks)[1] == "in b, d"


def test_checks_with_long_ids_are_still_named_under_what_they_missed():
    ids = [f"GaussianTail(level=0.99, window={window}, recent=10)" for window in range(4)]
    lines = shared_finding(*((name, "pump", "INC-1") for name in ids))
    assert lines[1] == f"in {ids[0]} and 3 more"


def test_the_first_screen_of_the_markdown_has_the_incidents_and_the_commands():
    text = top([pumps(), *map(drop, "abc")], commands={"Accept": "pytest t.py --tad-update"})
    assert len(text.splitlines()) < 15
    assert "2 incidents now missed (INC-41, INC-44)" in text
    assert "<code>pytest t.py --tad-update</code>" in text


def test_the_highest_detail_names_every_check_and_every_missed_incident():
    tickets = tuple(f"INC-{i}" for i in range(100, 130))
    results = [pumps(tickets), *(drop(f"speed_{i}") for i in range(10, 99))]
    short, full = (" ".join(shown(results, it, 200)) for it in (Detail.NORMAL, Detail.ALL))
    assert "(INC-100, INC-101, INC-102 and 27 more)" in short
    assert all(name in full for name in (*tickets, *(it.name for it in results)))


@settings(max_examples=40)
@given(st.lists(st.integers(1, 70), min_size=1, max_size=3), st.integers(60, 200), st.data())
def test_lines_fit_and_no_name_is_cut(lengths, width, data):
    outcomes = st.sampled_from([Outcome.REGRESSED, Outcome.WITHIN_NOISE, Outcome.NEW])
    names = [
        letter * min(length, width - 10) for letter, length in zip("xyz", lengths, strict=False)
    ]
    results = [result(name, 0.7, data.draw(outcomes)).noted("A note. " * 30) for name in names]
    for detail in (Detail.NORMAL, Detail.ALL):
        lines = shown(results, detail, width)
        assert max(map(len, lines)) <= width
        assert all(f"test_A[{name}]" in "\n".join(lines) for name in names)


def test_a_long_error_takes_three_lines():
    broken = Result("d", Outcome.ERROR, (), "t.py::test_it").noted("KeyError: " + "flow " * 200)
    lines = shown([broken])[2:]
    assert (len(lines), lines[-1][-8:]) == (3, "flow ...")


def test_a_passing_check_takes_one_line_with_its_value_or_its_totals():
    noisy = result("b", 0.79, Outcome.WITHIN_NOISE)
    lines = shown([result("a"), noisy, replace(result("c"), totals=TOTALS)])
    assert [" ".join(line.split()) for line in lines if line.startswith("test_")] == [
        f"test_A[c] {TOTALS}",
        "test_A[b] 0.790 (-0.010)",
        "test_A[a] 0.800",
    ]


def test_a_note_that_many_recordings_share_is_said_once():
    fresh = [result(f"d{i}", outcome=Outcome.NEW).noted("Nothing alerts.") for i in range(12)]
    assert "\n".join(shown(fresh)).count("Nothing alerts.") == 1


def test_one_line_says_that_a_refresh_is_due_and_why():
    gain = replace(result("a", 0.9, Outcome.IMPROVED), due=("gains", "edited code"))
    edits = [replace(result(name), due=("edited code",)) for name in "bc"]
    line = "A refresh is due (gains, edited code): run `--tad-refresh` on main."
    assert shown([gain, *edits], Detail.MOVED)[-1] == line
    assert line in top([gain, *edits])
    assert "refresh" not in "".join(shown([replace(gain, accepted=True)]))
    assert "refresh" not in "".join(shown([*edits, drop()]))


def test_new_data_is_named_once_whether_the_check_passes_or_fails():
    changed = {"changes": ("pump-1 has 50 new rows",)}
    grown = replace(result(), due=("new rows",), **changed)
    for detail in Detail:
        assert [line for line in shown([grown], detail) if "new rows" in line] == [
            "Since the recording, pump-1 has 50 new rows, which `--tad-refresh` will guard."
        ]
    assert explain(replace(drop(), **changed)).endswith("Other changes: pump-1 has 50 new rows.")


def test_the_limit_of_a_share_is_never_negative():
    row = Row("d", "precision", Outcome.WITHIN_NOISE, 0.3, 0.3, detectable=0.4, chance=0.1)
    assert limit_text(row) == "min 0.000"
    assert limit_text(replace(row, chance=None)) == "min -0.100"


def test_a_row_that_too_few_seeds_left_unjudged_shows_no_limit_that_it_is_beyond():
    row = Row("pump", "auroc", Outcome.WITHIN_NOISE, now=0.603, baseline=0.65, detectable=0.031)
    assert limit_text(row) == ""
    assert limit_text(replace(row, now=0.63)) == "min 0.619"


def test_only_a_stored_failure_is_called_accepted():
    new, worse = (replace(it, accepted=True) for it in (result(outcome=Outcome.NEW), drop()))
    assert (status(new), status(worse)) == ("new", "regressed (accepted)")


def test_a_baseline_that_a_refresh_replaced_is_said_to_be_recorded_anew():
    moved = replace(result(outcome=Outcome.NOT_COMPARABLE), accepted=True).noted("Rows changed.")
    assert shown([moved])[::2] == [
        "1 check: 1 recorded anew",
        "test_A[d]  recorded anew: Rows changed.",
    ]


def test_a_failure_leads_with_the_totals():
    assert explain(pumps()).splitlines() == [
        "Monitor got worse on plant.",
        "Found 49 of 63 incidents (was 62); 76 false alerts (was 140).",
        "Worse on 1 of 2 datasets.",
    ]


def test_a_gain_in_one_mean_does_not_make_a_drop_in_another_mixed():
    rows = [Row("", "auroc", Outcome.REGRESSED), Row("", "false_alert_rate", Outcome.IMPROVED)]
    assert summary([*rows, Row("a", "auroc", Outcome.WITHIN_NOISE)]) == "Worse on average"


def test_a_row_has_one_limit_which_is_named_for_its_direction():
    failed = replace(drop(detectable=0.178), seeding="deterministic")
    for text in (explain(failed), "\n".join(shown([failed], Detail.ALL)), top([failed])):
        assert not any(word in text for word in ("0.178", "0.622", "no effect"))
    assert "min 0.790" in explain(failed)
    assert (
        limit_text(result(outcome=Outcome.WITHIN_NOISE, detectable=0.178).scores[0]) == "min 0.622"
    )
    memory = Row("d", "peak_bytes", Outcome.REGRESSED, 9e4, 16e3, None, 8e3, higher_is_better=False)
    assert limit_text(memory) == "max 24 kB"


def test_lost_alerts_of_unlabelled_data_are_told_in_words():
    row = Row("pump", "lost_incidents", Outcome.REGRESSED, 1, 0, higher_is_better=False)
    said = ("It now misses 1 alert that the baseline raised:", "  row 7")
    lines = causes(Result("pump", Outcome.REGRESSED, (row,), causes=said))
    assert lines == ["It now misses 1 alert that the baseline raised"]


def test_a_step_that_could_not_be_compared_says_what_changed():
    lines = causes(Result("pump", Outcome.NOT_COMPARABLE, (), changes=("the check has lost a",)))
    assert lines == ["could not be compared: the check has lost a"]
