"""Which of a session's detectors are ranked together, and how the ranking reads."""

import pytest
from msgspec.structs import replace

from pytest_tadeval.reports.ranking import leaderboard
from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.reports.views import markdown
from pytest_tadeval.verdict.result import Outcome
from tests.reports.results import result, shown


def leaderboards(results):
    return leaderboard.leaderboards(ScoreTable(results))


def contest(datasets, **levels):
    """Each detector wobbles about its level in its own way."""
    return [
        result(f"d{i}", level + (i * (3 + 2 * j) % 7) / 100 + i * j / 1e4, detector=name)
        for i in range(datasets)
        for j, (name, level) in enumerate(levels.items())
    ]


def test_all_who_are_not_significantly_worse_than_the_first_are_marked():
    results = contest(14, A=0.8, B=0.8, C=0.5)
    rows = [line.split() for line in shown(results, Detail.ALL)]
    assert sorted(row[1] for row in rows if row[:1] == ["*"]) == ["A", "B"]
    [last] = [row for row in rows if row[:1] == ["C"]]
    assert last[2:4] == ["3.00", "0/0/14"]
    assert float(last[4]) == pytest.approx(3 * 2 / 2**14, rel=0.05)
    text = markdown.render(ScoreTable(results))
    assert [f"**<code>{name}</code>**" in text for name in "ABC"] == [True, True, False]


def test_a_win_on_too_few_datasets_singles_nobody_out():
    [board] = leaderboards(contest(3, A=0.9, B=0.1))
    assert board.best == ["A", "B"]


def test_the_best_is_the_lowest_where_lower_is_better():
    pair = [result(now=now, detector=str(now), higher_is_better=False) for now in (0.2, 0.1)]
    assert next(leaderboards(pair)).detectors == ["0.1", "0.2"]


def test_detectors_are_ranked_only_where_all_of_them_ran():
    boards = leaderboards(contest(3, A=0.9, B=0.6, C=0.3)[:-1])
    assert [(it.detectors, it.datasets) for it in boards] == [
        (["A", "B"], ["d0", "d1", "d2"]),
        (["A", "B", "C"], ["d0", "d1"]),
    ]


@pytest.mark.parametrize("field", ["inputs", "protocols"])
def test_runs_under_other_conditions_are_never_ranked_together(field):
    usual = [result(now=0.5, detector="A"), result(now=0.6, detector="B")]
    others = [replace(it, **{field: {"d": "keep=all, warmup=9"}}) for it in usual]
    assert not list(leaderboards([usual[0], others[1]]))
    assert [board.datasets for board in leaderboards(usual + others)] == [["d"], ["d"]]


def test_each_protocol_of_a_dataset_has_a_board_that_names_it():
    runs = [
        replace(result(detector=name), protocols={"d": f"warmup={rows}"})
        for name in "AB"
        for rows in (100, 900)
    ]
    notes = [board.note().rpartition(". ")[2] for board in leaderboards(runs)]
    assert notes == ["d ran with warmup=100.", "d ran with warmup=900."]


def test_the_metric_with_the_most_datasets_comes_first():
    few = [result("other", detector=name, metric="auroc") for name in "AB"]
    boards = leaderboards(few + contest(3, A=0.9, B=0.1))
    assert [board.metric for board in boards] == ["affiliation_precision", "auroc"]


def test_a_threshold_is_part_of_the_detector():
    pair = [replace(result(detector=it), alert_rules={"d": f"above {it}"}) for it in ("3.5", "4")]
    assert sorted(next(leaderboards(pair)).detectors) == ["3.5", "4"]


def test_other_settings_of_a_metric_and_costs_are_not_ranked():
    assert not list(leaderboards([result(detector=it, settings=it) for it in "AB"]))
    assert not list(leaderboards([result(detector=it, metric="state_bytes") for it in "AB"]))


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        (["t.py::test_trees[d-3]", "t.py::test_trees[d-8]"], ["A (trees 3)", "A (trees 8)"]),
        (["a.py::test_it", "b.py::test_it"], ["A (a.py::test_it)", "A (b.py::test_it)"]),
        (["t.py::test_loop"] * 2, ["A (loop)", "A (loop) #2"]),
    ],
)
def test_one_class_with_two_settings_is_told_apart_by_its_tests(tests, expected):
    pair = [result(now=now, test=test) for now, test in zip((0.6, 0.5), tests, strict=True)]
    assert next(leaderboards(pair)).detectors == expected


def test_a_setting_keeps_its_number_where_an_earlier_one_has_no_value():
    loop = [result(now=now, test="t.py::test_loop") for now in (0.1, 0.6, 0.5)]
    loop = [replace(it, scores=(*it.scores, replace(it.scores[0], metric="f1"))) for it in loop]
    loop[0] = replace(loop[0], scores=loop[0].scores[1:])
    boards = {it.metric: it.detectors for it in leaderboards(loop)}
    assert boards["affiliation_precision"] == ["A (loop) #2", "A (loop) #3"]


def test_a_check_that_got_worse_is_not_ranked():
    assert not list(
        leaderboards([result(detector="A"), result(detector="B", outcome=Outcome.REGRESSED)])
    )


def test_a_detector_that_ran_twice_is_no_contest():
    assert not list(leaderboards([result(test="t.py::test_one"), result(test="t.py::test_two")]))


@pytest.mark.parametrize("on_a_dataset", [2, 2000])
def test_the_leaderboard_grows_as_the_checks_do(on_a_dataset):
    crowd = [result(f"d{i // on_a_dataset}", i / 2000, detector=f"D{i}") for i in range(2000)]
    assert len(shown(crowd, Detail.ALL)) < 7 * len(crowd)
    assert len(markdown.render(ScoreTable(crowd))) < 65_536


def test_the_terminal_ranks_only_on_request_and_then_lists_everyone():
    crowd = [result(now=i / 100, detector=f"D{i}") for i in range(30)]
    assert "mean rank" not in "".join(shown(crowd))
    assert sum(line.startswith("* D") for line in shown(crowd, Detail.ALL)) == 30


def test_a_session_does_not_rank_runs_of_two_protocols(project):
    project.write("""
        @pytest.mark.parametrize(("detector", "warmup"), [(gaussian, 100), (trees, 300)])
        def test_it(detector, warmup, tad_run):
            tad_run(detector, "synthetic/spikes", warmup=warmup, max_points=900)
    """)
    output = project.run("--tad-table", "-v").stdout.str()
    assert "2 runs without a check" in output
    assert "mean rank" not in output
