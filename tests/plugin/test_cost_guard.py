"""The cost guard from a user's test to the baseline file and back."""

import json

import pytest

from pytest_tadeval.commands import main

pytestmark = [pytest.mark.usefixtures("machine"), pytest.mark.untraced]

GUARD = """
from functools import partial
from tests.cost_clock import Costly

def test_guard(tad_run, tad_baseline):
    detector = partial(Costly, **eval(os.environ["FAULT"] or "{{}}"))
    tad_baseline.check({subject}, {arguments})
"""
RUN = 'tad_run(detector, "synthetic/spikes", max_points=800)'


def guard(arguments="cost=True", subject=RUN):
    return GUARD.format(arguments=arguments, subject=subject)


def checked(project, *args, **settings):
    outcome, [result] = project.results("--tad-baseline", *args, fault=repr(settings))
    assert bool(outcome.ret) == (result["outcome"] in ("regressed", "not comparable"))
    return result


def updated(project, *args, **settings):
    project.run("--tad-update", *args, fault=repr(settings))
    return project.files()


def stored(project):
    [content] = project.files().values()
    [record] = json.loads(content)["tests"]["test_guard"].values()
    return record


def test_an_update_of_unchanged_code_changes_no_byte_on_a_machine_of_any_speed(project, machine):
    files = project.record(guard())
    machine.speed = 5.0
    assert checked(project)["outcome"] == "unchanged"
    assert updated(project) == files


def test_a_failure_says_how_much_slower_the_detector_is(project):
    project.record(guard())
    outcome = project.run("--tad-baseline", fault="{'steps': 30}")
    outcome.assert_outcomes(failed=1)
    assert "It is 3.0 times slower: a point takes 30 µs, from 10 µs." in outcome.stdout.str()


def test_the_guard_is_turned_on_by_an_update_and_cannot_be_turned_off_without_one(project):
    project.record(guard(""))
    without = stored(project)
    project.ini("tad_cost = true")
    assert checked(project)["outcome"] == "unchanged"
    updated(project)
    assert stored(project) == {**without, "cost": stored(project)["cost"]}
    project.write(guard("cost=False"))
    assert checked(project)["outcome"] == "not comparable"
    updated(project)
    assert "cost" not in stored(project)


def test_a_cost_among_the_metrics_is_refused(project):
    project.write(guard("metrics=['auroc', 'peak_bytes']"))
    outcome = project.run("--tad-update")
    outcome.assert_outcomes(failed=1)
    assert "peak_bytes is guarded with cost=True" in outcome.stdout.str()


def test_accept_stores_a_reported_cost_and_diff_judges_it_by_the_same_rule(project, git, capsys):
    project.record(guard())
    git.commit()
    checked(project, steps=30)
    assert main(["accept", "report.json"]) == 0
    assert checked(project, steps=30)["outcome"] == "unchanged"
    capsys.readouterr()
    assert main(["diff", "HEAD"]) == 1
    assert "3.0×" in capsys.readouterr().out


SHARING = """
import functools
import numpy as np
from tests.cost_clock import Costly

SEEN = {{}}
remembered = functools.cache(abs)
table = functools.cache(functools.partial(np.zeros, 500_000))

class Sharing(Costly):
    seen = set()

    def score_one(self, x):
        [value] = x.values()
        table(), np.zeros(2_000)
        {line}
        return super().score_one(x)

@pytest.mark.parametrize("name", ["first", "second"])
def test_guard(name, tad_run, tad_baseline):
    tad_baseline.check(tad_run(Sharing, "synthetic/spikes", max_points=800), seeds=1, cost=True)
"""


@pytest.mark.parametrize(
    "line",
    ["remembered(value)", "SEEN[value] = self.seen", "Sharing.seen.add(value)", "np.zeros(66_000)"],
)
def test_memory_outside_the_state_fails_each_test_that_runs_the_detector(project, line):
    project.record(SHARING.format(line=""))
    project.write(SHARING.format(line=line))
    outcome = project.run("--tad-baseline")
    outcome.assert_outcomes(failed=2)
    assert "Its peak memory" in outcome.stdout.str()


@pytest.mark.parametrize(
    "line", ["remembered(self.seen)", "SEEN[self.seen] = None", "Sharing.kept.add(self.seen)"]
)
def test_a_table_by_the_number_of_the_point_fails_only_when_it_is_new(project, line):
    module = SHARING.replace("seen = set()", "kept = set()")
    project.record(module.format(line=""))
    project.write(module.format(line=line))
    assert "something that outlives it" in project.run("--tad-baseline").stdout.str()
    for path in project.path.glob("tad_baselines/*.json"):
        path.unlink()
    project.record(module.format(line=line))
    project.write(module.format(line=f"{line}; harmless = 1"))
    project.run("--tad-baseline", "-k", "second").assert_outcomes(passed=1)


def test_a_table_that_the_first_test_fills_does_not_count_for_any(project):
    files = project.record(SHARING.format(line=""))
    for name in ("first", "second"):
        _, [result] = project.results("--tad-update", "-k", name)
        assert (result["outcome"], project.files()) == ("unchanged", files)
