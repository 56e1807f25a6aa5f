"""The whole output of a red run: short failures, a short summary, and commands that work."""

import os
import re
import subprocess

import pytest

from pytest_tadeval.plugin.next_steps import quoted
from tests.project import GUARD, arguments

pytestmark = pytest.mark.untraced

# With FAULT=lag, the first five of these thirteen checks get worse.
THIRTEEN = """
    import numpy as np

    @pytest.mark.parametrize("n", range(13), ids="a series of the plant, number {}".format)
    def test_it(n, tad_run, tad_baseline):
        lag = 200 * (n < 5 and os.environ["FAULT"] == "lag")
        def distance(X):
            return np.roll(abs(X[:, 0] - X[:, 0].mean()), lag)
        tad_baseline.check(tad_run(distance, "synthetic/spikes"))
"""
ONE = """
    @pytest.mark.parametrize("name", ["it's $HOME; [x]"])
    def test_it(name, tad_run, tad_baseline):
        sign = -1 if os.environ["FAULT"] else 1
        tad_baseline.check(tad_run(lambda X: sign * abs(X[:, 0]), "synthetic/spikes"))
"""


def test_a_red_run_fits_one_screen_and_ends_with_its_commands(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    project.record(THIRTEEN)
    run = project.run("--tad-baseline", fault="lag")
    failures, summary = re.split(
        r"=+ (?:FAILURES|tadeval scores|short test .*?) =+\n", run.stdout.str()
    )[1:3]
    lines = summary.splitlines()
    assert lines[0] == "5 of 13 checks got worse"
    assert len(lines) <= 40
    assert max(map(len, [*lines, *failures.splitlines()])) <= 80
    assert all(f"number {n}]" in summary for n in range(5, 13))
    assert [line.partition(":")[0] for line in lines[-2:]] == ["Inspect", "Accept"]
    assert "import numpy" not in failures
    assert "def test_it" not in failures
    project.run(*arguments(run, "Accept"), fault="lag").assert_outcomes(passed=5)
    assert project.run(fault="lag").ret == 0


def test_the_accept_command_takes_no_drop_that_the_session_left_out(project):
    project.record(THIRTEEN)
    run = project.run("-k", "not 4", "--tb=long", fault="lag")
    assert "def test_it" in run.stdout.str()
    project.run(*arguments(run, "Accept"), fault="lag").assert_outcomes(passed=4)


def test_the_accept_command_takes_no_drop_of_a_test_that_raised(project):
    service = GUARD.replace("    tad_b", "    assert os.environ['FAULT'] != 'lag' or UP\n    tad_b")
    project.record("UP = os.path.exists('up')\n", service, THIRTEEN)
    run = project.run(fault="lag")
    run.assert_outcomes(failed=6, passed=8)
    (project.path / "up").touch()
    project.run(*arguments(run, "Accept"), fault="lag").assert_outcomes(passed=5)
    project.run(fault="lag").assert_outcomes(failed=1, passed=13)


def test_no_command_accepts_a_test_whose_later_check_did_not_run(project):
    project.record(GUARD + '    tad_baseline.check(tad_run(gaussian, "synthetic/drift"))')
    output = project.run("--tad-report=r.md", "--tad-report=r.html", fault="lag").stdout.str()
    assert "Accept:" not in output
    assert "No command accepts test_it.py::test_guard: the failure kept later checks" in output
    for report in ("r.md", "r.html"):
        assert "No command accepts" in (project.path / report).read_text(encoding="utf-8")


def test_the_commands_start_pytest_as_the_session_was_started(project, monkeypatch):
    project.record(GUARD)
    monkeypatch.setattr("sys.argv", [pytest.__file__.replace("__init__", "__main__")])
    kept = ["--tad-offline", "--rootdir=.", "--import-mode=importlib"]
    run = project.run(*kept, fault="lag")
    run.stdout.fnmatch_lines(["Inspect: python -m pytest *", "Accept:  python -m pytest *"])
    assert arguments(run, "Accept") == ["test_it.py::test_guard", *kept, "--tad-update"]


def test_a_run_without_a_check_is_named_unless_its_test_raised(project):
    project.write("""
        def test_it(tad_run, tad_baseline):
            tad_run(gaussian, "synthetic/spikes")
            assert not os.environ["FAULT"]
    """)
    assert "Not checked against a baseline: test_it" in project.run().outlines
    assert "1 check raised an error" in project.run(fault="lag").outlines


def test_the_numbers_of_a_random_detector_say_which_seeds_they_are_of(project):
    project.record("""
        import numpy as np
        from pytest_tadeval import Dataset

        def test_it(tad_run, tad_baseline):
            y = np.arange(600) % 100 > 89
            lag = 50 * bool(os.environ["FAULT"])
            def make(seed):
                return lambda X: np.roll(X[:, 0], lag) + np.random.RandomState(seed).rand(len(X))
            data = Dataset("pump", y * 0.5 + np.arange(600) / 1e6, y)
            tad_baseline.check(tad_run(make, data, threshold=0.95, warmup=0), seeds=8)
    """)
    unchanged = project.run("--tad-table").stdout.str()
    assert "(seed 0)" in unchanged
    assert "±" not in unchanged
    [alone, with_report] = (
        re.search(r"got worse on pump \(\d seeds\)", project.run(*args, fault="lag").stdout.str())[
            0
        ]
        for args in ([], ["--tad-report=r.json"])
    )
    assert alone == with_report


def test_a_missing_baseline_is_recorded_by_a_refresh_and_a_drop_by_an_update(project, monkeypatch):
    project.write(ONE, name="deep/test_it")
    monkeypatch.chdir(project.path / "deep")
    missing = project.run("--tad-exact", "-o", "tad_seeds=8")
    assert "--tad-update" not in missing.stdout.str()
    test = "test_it.py::test_it[it's $HOME; [x]]"
    assert arguments(missing, "Record") == [
        test,
        "--tad-exact",
        "-o",
        "tad_seeds=8",
        "--tad-refresh",
    ]
    recording = project.run("--tad-baseline")
    assert "Record:" not in recording.stdout.str()
    assert arguments(project.run(fault="flip"), "Accept") == [test, "--tad-update"]


def test_an_inherited_test_shows_only_its_own_line(project):
    project.write(
        "class Guarded:" + GUARD.replace("(tad_run, ", "(self, tad_run, ").replace("\n", "\n    "),
        name="base",
    )
    project.write("from base import Guarded\nclass TestIt(Guarded): pass")
    frames = [line for line in project.run().outlines if re.search(r"\.py:\d+: in ", line)]
    assert frames == ["base.py:6: in test_guard"]


def test_constant_scores_cannot_be_accepted(project):
    project.write(ONE.replace("sign *", "0 *"))
    output = project.run().stdout.str()
    assert "1 check gave constant scores" in output
    assert ("Inspect:" in output, "Accept:" in output, "Record:" in output) == (True, False, False)


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_the_shell_reads_a_quoted_word_as_it_was():
    word = 't[it\'s "$HOME" `id`; * !]'
    said = subprocess.run(
        ["sh", "-c", f"printf %s {quoted(word)}"], capture_output=True, check=True
    )
    assert said.stdout.decode() == word


def test_windows_gets_quotes_only_where_a_word_needs_them():
    words = ["--tad-update", "a.py::test[1]", "a,b", "t[50%]"]
    expected = ["--tad-update", '"a.py::test[1]"', '"a,b"', "'t[50%]'"]
    assert [quoted(word, windows=True) for word in words] == expected


def test_the_last_line_says_that_time_was_not_judged(project, machine):
    project.record("""
        from tests.cost_clock import Costly

        def test_it(tad_run, tad_baseline):
            steps = 170 if os.environ["FAULT"] else 10
            run = tad_run(lambda: Costly(steps), "synthetic/spikes", max_points=600)
            tad_baseline.check(run, cost=True)
    """)
    machine.traced = True
    run = project.run("-q", "--tad-report=r.md", fault="slow")
    assert run.ret == 0
    assert run.outlines[-1].startswith("Time was not judged in 1 check")
    assert run.outlines[-1] in (project.path / "r.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("chosen", [("-m", "heavy"), ("-m", ""), ("-qm", "heavy")])
def test_the_commands_keep_a_marker_that_overrides_the_ini_file(project, chosen):
    project.ini("markers = heavy")
    project.record("@pytest.mark.heavy" + GUARD)
    project.ini("markers = heavy\naddopts = -m 'not heavy'")
    command = arguments(project.run(*chosen, fault="lag"), "Accept")
    project.run(*command, fault="lag").assert_outcomes(passed=1)
