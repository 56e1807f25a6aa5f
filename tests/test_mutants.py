"""A quick seeded sample of the mutation benchmark, and tests of its own parts."""

import random

import pytest

from tests.benchmarks.mutants.bound import cpu_limit
from tests.benchmarks.mutants.cases import GROUPS
from tests.benchmarks.mutants.edits import edits_of
from tests.benchmarks.mutants.oracle import CRASHES, HARMFUL, SAME, Oracle
from tests.benchmarks.mutants.project import Project

pytestmark = pytest.mark.untraced

CASES = {case.name: case for case in GROUPS["tuning"]}


def edit_to(oracle, text):
    return next(edit for edit in oracle.edits if text in edit.after)


@pytest.mark.parametrize(
    "name",
    [
        "river/GaussianScorer",
        "pysad/StandardAbsoluteDeviation",
        "pyod/MAD",
        "in-house/CountRule",
        "in-house/NaiveBayes",
        "in-house/Hysteresis",
        "in-house/Projections",
    ],
)
def test_harmful_edits_fail_and_edits_that_change_nothing_pass(name, tmp_path):
    oracle, project = Oracle(CASES[name]), Project(CASES[name], tmp_path)
    wanted = [HARMFUL, HARMFUL, HARMFUL, SAME]
    for edit in random.Random(0).sample(oracle.edits, len(oracle.edits)):
        if wanted and (kind := oracle.effect(edit).kind) in wanted:
            wanted.remove(kind)
            verdict = project.check(edit)
            assert verdict.is_red == (kind == HARMFUL), f"{edit.diff}\n{verdict.output}"
    assert not wanted


def test_only_an_edited_copy_of_the_project_counts_as_touched(tmp_path):
    case = CASES["in-house/Projections"]
    project, oracle = Project(case, tmp_path), Oracle(case)
    assert project.check().runs == 1
    assert project.check(edit_to(oracle, ">= self.limit")).runs > 1


def test_the_oracle_names_the_harm():
    oracle = Oracle(CASES["in-house/CountRule"])
    assert oracle.effect(edit_to(oracle, "errors > ERROR")).harms["found"] == "found 10 -> 9"
    assert "false alerts" in oracle.effect(edit_to(oracle, "ERROR_LIMIT = 2")).harms
    assert oracle.effect(edit_to(oracle, "X[:, 1]")).kind == CRASHES


def test_edits_change_one_thing_in_the_lines_that_run():
    source = "def f(x, on=True):\n    return abs(x) < x\n    return x + 1\n"
    assert {edit.after.strip() for edit in edits_of(source, {2})} == {
        "def f(x, on=False):",
        "pass",
        "return x < x",
        "return abs(x) <= x",
        "return abs(x) >= x",
    }


def test_an_endless_loop_is_stopped():
    def spin():
        while True:
            pass

    with pytest.raises(TimeoutError), cpu_limit(0):
        spin()
