"""Whatever goes wrong, the old baselines stay whole and the exit status is not 0."""

import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_tadeval.baselines import formats
from tests.project import GUARD

DRIFT = '    tad_baseline.check(tad_run(gaussian, "synthetic/drift"))\n'
TWO_FILES = GUARD + GUARD.replace("test_guard", "test_second")
PYTEST = [sys.executable, "-m", "pytest", "-p", "tadeval", "-q"]


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EROFS], ids=["full", "read-only"])
def test_a_disk_that_refuses_the_second_file_leaves_both_as_they_were(project, monkeypatch, error):
    before = project.record(TWO_FILES)
    calls = []

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) == 2:
            raise OSError(error, os.strerror(error))

    monkeypatch.setattr(os, "fsync", fsync)
    result = project.run("--tad-update", fault="lag")
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"Cannot write the baselines*{os.strerror(error)}*"])
    assert project.files() == before


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_kill_9_in_the_middle_of_writing_leaves_the_old_files_and_no_lasting_trace(project):
    before = project.record(TWO_FILES)
    project.pytester.makeconftest("import os\nos.fsync = lambda _: os.kill(os.getpid(), 9)")
    assert project.run("--tad-update", fault="lag", subprocess=True).ret == -9
    assert before.items() <= project.files().items()
    (project.path / "conftest.py").unlink()
    assert project.run("--tad-update", fault="lag").ret == 0
    assert project.files().keys() == before.keys()


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_kill_9_between_two_files_leaves_a_moved_check_with_a_baseline(project):
    project.record(GUARD + DRIFT)
    project.write(GUARD, "def test_moved(tad_run, tad_baseline):\n" + DRIFT)
    project.pytester.makeconftest("""
        import os, pathlib

        def replace(draft, path):
            os.replace(draft, path)
            os.kill(os.getpid(), 9)

        pathlib.Path.replace = replace
    """)
    assert project.run("--tad-refresh", "--tad-prune", subprocess=True).ret == -9
    assert ("test_moved", "synthetic/drift") in project.entries()


@pytest.mark.untraced
def test_ctrl_c_changes_no_baseline(project):
    before = project.record(GUARD)
    project.write(GUARD, "def test_interrupted(): raise KeyboardInterrupt")
    result = project.run("--tad-update", fault="lag", subprocess=True)
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines(["*cut short, so no baseline was changed*"])
    assert project.files() == before


@pytest.mark.untraced
def test_a_worker_that_dies_after_its_check_records_nothing(project):
    before = project.record(GUARD)
    project.write(GUARD + "    os._exit(0)")
    assert project.run("--tad-update", "-n", "1", fault="lag").ret == 1
    assert project.files() == before


def test_a_report_that_cannot_be_written_at_the_end_fails_the_run(project):
    project.record(GUARD)
    project.write(GUARD + "    os.mkdir('scores.md')")
    result = project.run("--tad-report=scores.md")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["Cannot write*scores.md*"])


def test_two_processes_that_update_one_file_at_once_lose_nothing(project):
    project.write("""
        @pytest.mark.parametrize("side", ["left", "right"])
        def test_guard(side, tad_run, tad_baseline):
            tad_baseline.check(tad_run(gaussian, "synthetic/spikes"))
    """)
    # Both have read the folder before either writes, and each dawdles while it writes.
    project.pytester.makeconftest("""
        import os, pathlib, time, pytest

        os.fsync = lambda _: time.sleep(0.3)

        @pytest.hookimpl(tryfirst=True)
        def pytest_sessionfinish(session):
            pathlib.Path(f"{session.config.option.keyword}.ready").touch()
            for _ in range(3000):
                if len(list(pathlib.Path().glob("*.ready"))) < 2:
                    time.sleep(0.01)
    """)
    both = [subprocess.Popen([*PYTEST, "--tad-update", "-k", side]) for side in ("left", "right")]
    assert [process.wait(120) for process in both] == [0, 0]
    assert {test for test, _ in project.entries()} == {"test_guard[left]", "test_guard[right]"}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("sequences", [10, pytest.param(1000, marks=pytest.mark.slow)])
def test_random_life_cycles_lose_no_live_entry(tmp_path, sequences):
    script = Path(__file__).with_name("life_cycle.py")
    done = subprocess.run(
        [sys.executable, script, str(tmp_path), str(sequences)], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    assert done.stdout.decode().startswith(f"{sequences} sequences")


def test_an_update_that_changes_nothing_clears_the_drafts_of_a_killed_one(project):
    before = project.record(GUARD)
    for draft in ("test_it/.test_guard.json.draft", "test_gone/.test_gone.json.draft"):
        (project.path / "tad_baselines" / draft).parent.mkdir(exist_ok=True)
        (project.path / "tad_baselines" / draft).write_text("{")
    assert project.run().ret == 0
    assert len(project.files()) == 3
    assert project.run("--tad-update").ret == 0
    assert project.files() == before


def test_an_update_clears_drafts_that_lie_outside_the_rootdir(project, monkeypatch):
    monkeypatch.setattr("pytest_tadeval.baselines.store.LOCK_SECONDS", 0)
    before = project.record(GUARD)
    (project.path / "tad_baselines/test_it/.test_guard.json.draft").write_text("{")
    beside = project.pytester.mkdir("ci")
    assert project.run(f"--rootdir={beside}", "--tad-update", "test_it.py", fault="lag").ret == 0
    after = project.files()
    assert after.keys() == before.keys()
    assert after != before


@pytest.mark.skipif(os.name == "nt", reason="needs the right to make symbolic links")
def test_a_rootdir_behind_a_symbolic_link_finds_the_baselines(project, tmp_path):
    before = project.record(GUARD)
    link = tmp_path / "workspace"
    link.symlink_to(project.path)
    arguments = [f"--rootdir={link}", "test_it.py"]
    assert project.run(*arguments, "--tad-baseline").ret == 0
    assert project.run(*arguments, "--tad-refresh", fault="lag").ret == 1
    assert project.files() == before


def test_a_prune_that_fails_still_reports_the_drop_that_was_stored(project, monkeypatch):
    project.record(GUARD, "def test_gone(tad_run, tad_baseline):\n" + DRIFT)
    project.write(GUARD)

    def refuse(path):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    monkeypatch.setattr("pytest_tadeval.baselines.store._remove", refuse)
    outcome, [result] = project.results("--tad-update", "--tad-prune", fault="lag")
    assert (outcome.ret, result["accepted"]) == (1, True)
    outcome.stdout.fnmatch_lines(
        ["Recorded 1 baseline*", "Failed while deleting 1 stale baseline:"]
    )
    assert ("test_gone", "synthetic/drift") in project.entries()


def test_a_file_that_could_not_be_read_again_is_not_written(project, monkeypatch):
    before = project.record(TWO_FILES)
    monkeypatch.setattr(formats, "MOST_BYTES", 3 * max(map(len, before.values())) // 2)
    project.write(
        TWO_FILES + '    tad_baseline.check(tad_run(gaussian, "synthetic/spikes"), name="b")'
    )
    result = project.run("--tad-update", fault="scale")
    assert result.ret == 1
    said = " ".join(result.stdout.str().split())
    assert re.search("No baseline was changed.*test_second.json.*several test functions", said)
    assert project.files() == before
