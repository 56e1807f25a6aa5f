"""The cost guard from a user's test to the baseline file and back."""

import json

import pytest

from pytest_tadeval import Run
from pytest_tadeval.commands import main

pytestmark = pytest.mark.usefixtures("machine")

GUARD = """
from functools import partial
from pytest_tadeval import Run
from tests.cost_clock import Costly

def test_guard(tad_run, tad_suite, tad_baseline):
    detector = partial(Costly, **eval(os.environ["FAULT"] or "{{}}"))
    tad_baseline.check({subject}, {arguments})
"""
RUN = 'tad_run(detector, "synthetic/spikes", max_points=800)'
SUITE = 'tad_suite(detector, "synthetic/[dfls]*", max_points=800)'


def guard(arguments="cost=True", subject=RUN):
    return GUARD.format(arguments=arguments, subject=subject)


def checked(project, *args, **settings):
    outcome, [result] = project.results("--tad-baseline", *args, fault=repr(settings))
    assert bool(outcome.ret) == (result["outcome"] in ("regressed", "not comparable"))
    return result


def rows(result, dataset="synthetic/spikes"):
    return {score["metric"]: score for score in result["scores"] if score["dataset"] == dataset}


def updated(project, *args, **settings):
    project.run("--tad-update", *args, fault=repr(settings))
    return project.files()


def stored(project):
    [content] = project.files().values()
    [record] = json.loads(content)["tests"]["test_guard"].values()
    return record


def test_unchanged_code_costs_one_run_on_a_machine_of_any_speed(project, machine):
    files = project.record(guard())
    machine.speed, machine.runs = 5.0, 0
    result = checked(project)
    time = rows(result)["time_per_point"]
    assert (result["outcome"], machine.runs) == ("unchanged", 1)
    assert (time["baseline"], time["now"]) == (50, 50)
    assert updated(project) == files


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"steps": 30}, "It is 3.0 times slower: a point takes 30 µs, from 10 µs."),
        ({"steps": 30}, "The time for a point does not grow with the stream."),
        ({"slowing": 0.1}, "The time for a point grows with the stream, from 39.9 µs"),
        ({"size": 100_000}, "The limit is 1.5 times. It does not grow with the stream."),
        ({"leak": 1000}, "The limit is 1.5 times. It grows with the stream by 1 kB a point."),
        ({"leak": 2}, "Its state grows with the stream by 2 B a point, and has reached"),
        ({"leak": 2, "size": 0}, "Its state grows with the stream by 2 B a point"),
    ],
)
def test_a_failure_says_how_much_and_whether_it_grows(project, settings, said):
    project.record(guard())
    outcome = project.run("--tad-baseline", fault=repr(settings))
    outcome.assert_outcomes(failed=1)
    assert said in outcome.stdout.str()


def test_a_slowdown_is_measured_again_before_it_fails(project, machine):
    project.record(guard())
    machine.hiccups, machine.runs = [4], 0
    assert (checked(project)["outcome"], machine.runs) == ("unchanged", 2)
    machine.hiccups = [4, 3, 3, 1, 3, 3]
    assert checked(project)["outcome"] == "regressed"


def test_an_outlier_is_not_recorded(project, machine):
    project.record(guard("seeds=1, cost=True"))
    expected = stored(project)["cost"]
    next(project.path.glob("tad_baselines/**/*.json")).unlink()
    machine.hiccups = [4, 0.2, 3]
    updated(project)
    assert stored(project)["cost"] == expected


def test_small_steps_do_not_wear_the_stored_cost_down(project):
    project.record(guard())
    before = stored(project)["cost"]
    updated(project, steps=16, size=13_000)
    assert stored(project)["cost"] == before
    assert checked(project, steps=25)["outcome"] == "regressed"


def test_a_gain_is_recorded_and_a_loss_only_when_it_is_accepted(project):
    project.record(guard())
    before = stored(project)["cost"]["datasets"]["synthetic/spikes"]
    assert checked(project, steps=4)["outcome"] == "improved"
    files = updated(project, steps=4, size=11_000)
    assert stored(project)["cost"]["datasets"]["synthetic/spikes"] == {**before, "time": 4}
    assert checked(project, steps=40)["outcome"] == "regressed"
    assert project.files() == files
    updated(project, steps=40)
    assert stored(project)["cost"]["datasets"]["synthetic/spikes"]["time"] == 40


def test_under_a_tracer_only_the_state_is_judged_and_the_table_says_so(project, machine):
    files = project.record(guard())
    machine.traced = True
    outcome = project.run("--tad-baseline", fault="{'steps': 100}")
    outcome.assert_outcomes(passed=1)
    assert "not judged under a tracer or profiler" in outcome.stdout.str()
    assert checked(project, leak=8)["outcome"] == "regressed"
    assert updated(project) == files


def test_a_baseline_recorded_under_a_tracer_asks_for_its_time(project, machine):
    machine.traced = True
    project.record(guard())
    assert checked(project)["outcome"] == "unchanged"
    machine.traced = False
    assert "recorded under a tracer" in " ".join(checked(project)["causes"])
    updated(project)
    assert checked(project, steps=30)["outcome"] == "regressed"


def test_turning_the_guard_on_or_off_needs_an_update_that_leaves_the_rest_alone(project):
    files, without = project.record(guard("")), stored(project)
    project.ini("tad_cost = true")
    assert checked(project)["outcome"] == "not comparable"
    updated(project)
    assert stored(project) == {**without, "cost": stored(project)["cost"]}
    project.write(guard("cost=False"))
    assert checked(project)["outcome"] == "not comparable"
    assert updated(project) == files


def test_limits_can_be_changed_or_left_out(project):
    project.record(guard("cost={'time_per_point': 4, 'state_bytes': None}"))
    assert checked(project, steps=30, leak=1000)["outcome"] == "unchanged"
    assert checked(project, steps=50)["outcome"] == "regressed"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("cost=2", "cost is True, False or limits"),
        ("cost={'time_per_pont': 2}", "Did you mean 'time_per_point'"),
        ("cost={'state_bytes': 0.5}", "a factor above 1"),
        ("metrics=['auroc', 'state_bytes']", "cost=True"),
    ],
)
def test_senseless_settings_are_refused(project, arguments, said):
    project.write(guard(arguments))
    outcome = project.run("--tad-update")
    outcome.assert_outcomes(failed=1)
    assert said in "".join(line for line in outcome.outlines if line.startswith("E"))


def test_a_suite_is_judged_on_each_dataset(project):
    project.record(guard("cost=True, metrics=['auroc']", SUITE))
    result = checked(project, steps=30)
    assert rows(result, "")["time_per_point"]["now"] == 30
    assert "On synthetic/drift, it is 3.0 times slower" in " ".join(result["causes"])
    assert "time_per_point also passed its limit on 2 more datasets." in result["causes"]


def test_scores_from_elsewhere_pass_with_a_note(project):
    project.ini("tad_cost = true")
    project.record(guard("", "Run.from_scores([0, 1], [0, 1])"))
    result = checked(project)
    assert result["outcome"] == "unchanged"
    assert "made elsewhere" in rows(result, "scores")["state_bytes"]["note"]


def test_accept_stores_a_reported_cost_and_diff_judges_it_by_the_same_rule(project, git, capsys):
    project.record(guard())
    git.commit()
    checked(project, steps=30)
    assert main(["accept", "report.json"]) == 0
    assert checked(project, steps=30)["outcome"] == "unchanged"
    capsys.readouterr()
    assert main(["diff", "HEAD"]) == 1
    assert "3.0×" in capsys.readouterr().out


def test_a_state_that_swells_on_the_way_and_ends_as_before_fails(project):
    project.write(guard())
    updated(project, size=0)
    result = checked(project, size=0, window=790, emptied=True)
    assert result["outcome"] == "regressed"
    assert "times larger" in " ".join(result["causes"])


def test_other_data_is_not_blamed_on_a_tracer_nor_on_the_detector(project, git, capsys):
    project.write(guard())
    updated(project, leak=100)
    git.commit()
    project.write(guard(subject=RUN.replace("800", "1600")))
    result = checked(project, leak=100)
    assert result["outcome"] == "not comparable"
    assert "tracer" not in " ".join(result["causes"])
    updated(project, leak=100)
    capsys.readouterr()
    main(["diff", "HEAD"])
    assert "regressed" not in capsys.readouterr().out


BY_CHANCE = """
from tests.cost_clock import Costly

def test_guard(tad_run, tad_baseline):
    sizes, leak = eval(os.environ["FAULT"] or "[20, 20], 0")

    def detector(seed):
        return Costly(size=1000 * sizes[min(seed, len(sizes) - 1)], leak=leak * (seed == 0))

    tad_baseline.check(tad_run(detector, "synthetic/spikes", max_points=800), seeds=1, cost=True)
"""


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        ("[40, 45, 25], 0", "unchanged"),
        ("[10, 11, 15], 0", "unchanged"),
        ("[40, 45, 35], 0", "regressed"),
        ("[10, 11, 9], 0", "improved"),
        # An even gain is no chance, though the noise of other seeds may hide it.
        ("[20, 20], 8", "regressed"),
    ],
)
def test_a_state_has_moved_only_if_other_seeds_agree(project, fault, outcome):
    project.record(BY_CHANCE)
    before = stored(project)["cost"]
    assert project.results("--tad-baseline", fault=fault)[1][0]["outcome"] == outcome
    project.run("--tad-update", fault=fault)
    assert (stored(project)["cost"] == before) == (outcome == "unchanged")


def test_a_new_wait_fails_and_one_that_was_accepted_has_room_to_vary(project, machine):
    project.record(guard())
    assert "waiting" not in str(stored(project)["cost"])
    [cause, _] = checked(project, sleep=90)["causes"]
    assert cause.endswith(
        "100 µs, from 10 µs. The limit is 2 times. It waits for 90% of that time."
    )
    updated(project, sleep=90)
    before = stored(project)["cost"]
    machine.speed = 0.5
    assert checked(project, sleep=270)["outcome"] == "unchanged"
    updated(project, sleep=270)
    assert stored(project)["cost"] == before
    assert checked(project, sleep=900)["outcome"] == "regressed"


def test_the_estimate_of_a_long_recording_counts_the_runs_for_the_cost(project, monkeypatch, capfd):
    monkeypatch.setattr(Run, "seconds", 15.0)
    project.write(guard())
    project.run("--tad-update")
    assert "takes 6 runs of 15 s" in capfd.readouterr().err
