"""What each command does with each outcome."""

import json
import shutil

import pytest

from tests.project import GUARD, arguments

pytestmark = pytest.mark.untraced

FILE = "tad_baselines/test_it/test_guard.json"
TREES = """
def test_guard(tad_run, tad_baseline):
    tad_baseline.check(tad_run(trees, "synthetic/spikes", max_points=1000))
"""


def test_a_missing_baseline_fails_writes_nothing_and_names_the_command(project):
    project.write(GUARD)
    result = project.run()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        ["*has no baseline*", "Record:  pytest test_it.py::test_guard --tad-refresh"]
    )
    assert project.files() == {}


def test_tad_baseline_records_what_is_missing_and_fails_until_the_next_run(project):
    project.write(GUARD)
    result = project.run("--tad-baseline")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        ["    tad_baseline.check(*", "Recorded 1 baseline*review and commit."]
    )
    assert list(project.files()) == [FILE]
    result = project.run("--tad-baseline")
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        ["1 check passed: 1 unchanged", "unchanged *auroc*", "test_guard  0.9*"]
    )


def test_tad_baseline_records_every_check_of_a_test_at_once(project):
    project.write("""
        def test_two(tad_run, tad_baseline):
            tad_baseline.check(tad_run(gaussian, "synthetic/spikes"))
            tad_baseline.check(tad_run(gaussian, "synthetic/drift"))
    """)
    project.run("--tad-baseline").assert_outcomes(failed=1)
    project.run().assert_outcomes(passed=1)


@pytest.mark.parametrize("flags", [(), ("--tad-baseline",), ("--tad-prune",)])
def test_a_drop_fails_and_changes_no_baseline(project, flags):
    before = project.record(GUARD)
    result = project.run(*flags, fault="lag")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        [
            "    tad_baseline.check(*",
            "E*got worse on synthetic/spikes.",
            "E*metric*baseline*now*limit",
            "E*auroc*0.9*0.4*min 0.9*",
            "E*events got worse:",
            "E*row*: missed now*",
            "1 check got worse",
            "test_guard  * 0.* -> 0.*",
        ]
    )
    assert "pytest_tadeval" not in result.stdout.str()
    assert project.files() == before


def test_the_accept_command_of_a_failure_accepts_that_test_alone(project):
    project.record("""
        @pytest.mark.parametrize("label", ["it's $HOME; *", "other"])
        def test_guard(label, tad_run, tad_baseline):
            tad_baseline.check(tad_run(gaussian, "synthetic/spikes"))
    """)
    accepted = project.run(*arguments(project.run("-x", fault="lag"), "Accept"), fault="lag")
    accepted.assert_outcomes(passed=1)
    accepted.stdout.fnmatch_lines(["*  accepted drop: * -> *", "Recorded 1 baseline in 1 file*"])
    project.run(fault="lag").assert_outcomes(passed=1, failed=1)


def test_an_improvement_passes_and_is_shown(project):
    project.write(GUARD)
    project.run("--tad-update", fault="lag")
    result = project.run()
    assert result.ret == 0
    result.stdout.fnmatch_lines(["test_guard  improved: * 0.* -> 0.*"])


def test_a_random_detector_costs_one_run_until_it_changes(project):
    before = project.record(TREES)
    run, [result] = project.results()
    assert (run.ret, result["outcome"], result["runs"]) == (0, "unchanged", 1)
    run, [result] = project.results(fault="scale")
    assert (run.ret, result["outcome"]) == (0, "moved scores")
    project.run("--tad-exact", fault="scale").stdout.fnmatch_lines(["E*the check is exact*"])
    run, [result] = project.results(fault="shift")
    assert (run.ret, result["outcome"], result["seeding"]) == (0, "within noise", "seeded")
    assert result["runs"] > 1
    project.run(fault="lag").assert_outcomes(failed=1)
    project.run("--tad-update").stdout.fnmatch_lines(["No baseline changed."])
    assert project.files() == before


def test_all_seeds_finds_a_fault_that_spares_the_first_seed(project):
    project.record("""
        from detectors import Altered, anomaly

        def some_seeds(seed):
            fault = os.environ["FAULT"] if seed % 3 == 2 else ""
            return Altered(anomaly.HalfSpaceTrees(4, 4, window_size=100, seed=seed), fault)

        def test_guard(tad_run, tad_baseline):
            tad_baseline.check(tad_run(some_seeds, "synthetic/spikes", max_points=1000))
    """)
    assert project.run("--tad-all-seeds").ret == 0
    project.run("--tad-all-seeds", fault="lag").assert_outcomes(failed=1)


def test_a_deleted_baseline_fails(project):
    project.record(GUARD)
    shutil.rmtree(project.path / "tad_baselines")
    project.run().assert_outcomes(failed=1)


@pytest.mark.parametrize(
    "source",
    [
        "def test_nothing(): pass",
        "",
        "def test_run(tad_run):\n    tad_run(gaussian, 'synthetic/spikes')",
    ],
)
def test_tad_baseline_fails_if_no_check_ran(project, source):
    project.write(source)
    result = project.run("--tad-baseline")
    assert result.ret != 0
    result.stdout.fnmatch_lines(["*no check ran*"])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (('spikes")', 'spikes", warmup=300)'), "The protocol changed*warmup was 256 and is 300"),
        (("))", "), metrics=['aupr'])"), "The baseline does not hold aupr"),
    ],
)
def test_other_settings_are_not_comparable_until_accepted(project, change, said):
    before = project.record(GUARD)
    project.write(GUARD.replace(*change))
    result = project.run("--tad-baseline")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E*not comparable*", f"E*{said}*"])
    assert project.files() == before
    assert project.run("--tad-update").ret == project.run().ret == 0


@pytest.mark.parametrize("flag", ["--tad-update", "--tad-baseline"])
def test_constant_scores_are_not_recorded(project, flag):
    project.write(GUARD)
    result = project.run(flag, fault="constant")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        ["E*constant scores*", "E*Every score is 1*", "*allow_constant=True*"]
    )
    assert project.files() == {}
    project.write(GUARD.replace("))", "), allow_constant=True)"))
    assert project.run("--tad-update", fault="constant").ret == 0


NO_ANOMALIES = """
    from pytest_tadeval import Dataset

    def test_guard(tad_run, tad_baseline):
        tad_baseline.check(tad_run(gaussian, Dataset("calm", range(400), [0] * 400)))
"""


def test_a_check_with_nothing_to_guard_skips_with_the_reason(project):
    project.write(NO_ANOMALIES)
    result = project.run("-rs", "--tad-baseline")
    result.assert_outcomes(skipped=1)
    result.stdout.fnmatch_lines(["SKIPPED*nothing to guard on calm*anomal*"])
    assert result.ret == 1
    assert project.files() == {}


def test_a_check_with_nothing_to_guard_does_not_hide_the_next_one(project):
    project.record(
        NO_ANOMALIES + '        tad_baseline.check(tad_run(gaussian, "synthetic/spikes"))'
    )
    project.run(fault="lag").assert_outcomes(failed=1)


def test_data_that_lost_its_anomalies_is_still_judged_on_the_old_labels(project):
    before = project.record(NO_ANOMALIES.replace("[0] * 400", "[0] * 399 + [1]"))
    project.write(NO_ANOMALIES)
    result = project.run("--tad-update", "-v")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["1 check passed: 1 unchanged", "*No metric has a value on today*"])
    assert project.files() == before


@pytest.mark.parametrize(
    "swallowing",
    [
        GUARD.replace(
            "    tad_baseline.check", "    with suppress(AssertionError): tad_baseline.check"
        ),
        "@pytest.mark.xfail" + GUARD,
    ],
    ids=["except", "xfail"],
)
def test_a_swallowed_drop_still_fails_the_session(project, swallowing):
    project.record(GUARD)
    project.write("from contextlib import suppress\n", swallowing)
    result = project.run(fault="lag")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*did not fail, but its check is regressed."])


def test_a_session_that_exits_with_zero_before_its_checks_fails(project):
    project.record(GUARD, GUARD.replace("test_guard", "test_later"))
    project.write(
        GUARD, "def test_exit(): pytest.exit('done', 0)\n", GUARD.replace("_guard", "_later")
    )
    result = project.run()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["2 tests gave no result."])


@pytest.mark.parametrize("ending", ["assert False", "pytest.skip('later')"])
@pytest.mark.parametrize("flag", ["--tad-update", "--tad-baseline"])
def test_nothing_is_recorded_from_a_test_that_does_not_pass(project, flag, ending):
    project.write(f"{GUARD}    {ending}")
    project.run(flag).stdout.fnmatch_lines(["Not recorded, as the test did not pass*"])
    assert project.files() == {}


def test_a_check_in_a_fixtures_teardown_still_fails(project):
    project.write("""
        @pytest.fixture
        def late(tad_run, tad_baseline):
            yield
            tad_baseline.check(tad_run(gaussian, "synthetic/spikes"))

        def test_guard(late): pass
    """)
    project.run("--tad-baseline").assert_outcomes(passed=1, errors=1)
    assert project.run().ret == 0


def test_ini_options_set_the_defaults_and_arguments_go_before_them(project):
    project.ini("tad_seeds = 3\ntad_tolerance = 0.9")
    stored = json.loads(project.record(TREES)[FILE])["tests"]["test_guard"]["synthetic/spikes"]
    assert len(stored["datasets"]["synthetic/spikes"]["metrics"]["auroc"]) == 3
    assert project.run(fault="lag").ret == 0
    project.write(TREES.replace("))", "), tolerance={'auroc': 0.05})"))
    project.run(fault="lag").assert_outcomes(failed=1)


def test_a_suite_reports_all_its_drops_at_once(project):
    project.record("""
        def test_suite(tad_suite, tad_baseline):
            tad_baseline.check(tad_suite(gaussian, "synthetic/[lsv]*"))
    """)
    result = project.run("--tad-table", fault="lag")
    result.stdout.fnmatch_lines(
        ["E*auroc*average", "E*and 6 more, which --tad-table lists", "E*events of synth*"]
    )
    for name in ("spikes", "level_shift", "variance_change"):
        result.stdout.fnmatch_lines([f" synthetic/{name}", "  auroc*REGRESSED"], consecutive=True)
    assert sum(line.startswith("E ") for line in result.outlines) <= 24


def test_a_long_list_of_worsened_events_is_cut_and_is_whole_under_v(project):
    project.record("""
        import numpy as np
        from pytest_tadeval import Run

        def test_guard(tad_baseline):
            labels = np.arange(700) % 100 // 10 == 4
            scores = np.roll(labels, 30 * bool(os.environ["FAULT"])) + np.arange(700) / 1e4
            tad_baseline.check(Run.from_scores(labels, scores))
    """)
    events = ["E*All 7 events got worse:", *["E*row* to *: *"] * 7]
    short, whole = (project.run(*args, fault="lag").stdout for args in ([], ["-v"]))
    short.fnmatch_lines([*events[:6], "E* and 2 more, which -v lists"], consecutive=True)
    whole.fnmatch_lines(events, consecutive=True)
    whole.no_fnmatch_line("*which -v lists*")


def test_a_missed_event_of_nyc_taxi_is_named_first_by_its_dates(project, mirror):
    project.record("""
        import numpy as np
        from river import anomaly

        class Forgetful:
            def __init__(self):
                self.model, self.seen = anomaly.HalfSpaceTrees(seed=0), 0

            def score_one(self, x):
                christmas = os.environ["FAULT"] and 8423 <= self.seen < 8630
                return 0.0 if christmas else self.model.score_one(x)

            def learn_one(self, x):
                self.model.learn_one(x)
                self.seen += 1

        def test_taxi(tad_run, tad_baseline):
            run = tad_run(Forgetful, "nab/realKnownCause/nyc_taxi")
            tad_baseline.check(run, seeds=1)
    """)
    project.run(fault="miss").stdout.fnmatch_lines(
        ["E* 5 events got worse:", "E*2014-12-23 11:30 to 2014-12-27 18:30: missed now*"],
        consecutive=True,
    )


def test_xfail_excuses_constant_scores_and_tests_of_other_things(project):
    project.write("@pytest.mark.xfail" + GUARD, "@pytest.mark.xfail\ndef test_other(): 1 / 0")
    result = project.run(fault="constant")
    result.assert_outcomes(xfailed=2)
    assert result.ret == 0
    assert project.run("--tad-baseline").ret == 1
