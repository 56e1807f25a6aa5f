import os
import shutil
import subprocess
import sys

import pytest

from tests.project import GUARD
from tests.reports.stored import Stored, record

TREES = """
def test_trees(tad_run, tad_baseline):
    tad_baseline.check(tad_run(trees, "synthetic/spikes", max_points=1000), seeds=12)
"""


NEW = GUARD.replace("_guard", "_new").replace("spikes", "drift")


def test_diff_shows_what_an_update_accepted_between_revisions(project, git, command):
    project.record(GUARD, TREES, GUARD.replace("test_guard", "test_gone"))
    git.commit()
    assert command("diff", "HEAD") == (0, "3 checks: 3 unchanged\n")
    project.write(GUARD, TREES.replace("seeds=12", "seeds=2, metrics='aupr'"), NEW)
    project.run("--tad-update", "--tad-prune", fault="lag")
    status, said = command("diff", "HEAD")
    git.commit()
    assert command("diff", "HEAD~", "HEAD") == (status, said)
    assert status == 1
    pytest.LineMatcher(said.splitlines()).fnmatch_lines(
        [
            "test_guard (synthetic/spikes)",
            "  auroc * -0.* REGRESSED",
            "*the baseline guards affiliation_f1, *",
            "Deleted: test_it::test_gone (synthetic/spikes)",
            "3 checks: 1 regressed, 1 not comparable, 1 new",
        ]
    )
    assert "**regressed**" in command("diff", "HEAD~", "--markdown")[1]


def test_diff_compares_two_baseline_folders(project, command):
    project.write(GUARD)
    project.run("--tad-update", fault="lag")
    shutil.copytree("tad_baselines", "old")
    project.run("--tad-update")
    status, said = command("diff", "old", "tad_baselines")
    assert (status, said.splitlines()[-1]) == (0, "1 check: 1 improved")


@pytest.mark.parametrize(
    ("old", "said"),
    [("nowhere", "neither a folder nor a git revision"), ("HEAD", "holds a baseline")],
)
def test_diff_does_not_pass_on_nothing(project, git, command, old, said):
    git.commit()
    status, text = command("diff", old)
    assert (status, said in text) == (2, True)


def test_two_dots_compare_the_tips_and_three_start_at_the_merge_base(git, command, monkeypatch):
    monkeypatch.chdir(git.folder)
    stored = Stored(git)
    stored.commit(test_a=record(0.7))
    git("branch", "side")
    stored.commit(test_a=record(0.9))
    git("switch", "side")
    stored.commit(test_a=record(0.8))
    stored.write(test_a=record(0.1))
    for asked, status, outcome in [
        ("main..side", 1, "regressed"),
        ("main...side", 0, "improved"),
        ("main...", 0, "improved"),
        ("..main", 0, "improved"),
        ("side", 1, "regressed"),
    ]:
        found, said = command("diff", asked)
        assert (found, said.splitlines()[-1]) == (status, f"1 check: 1 {outcome}")
    assert "names both sides" in command("diff", "main..side", "side")[1]


def test_a_folder_with_two_dots_in_its_path_is_a_folder(git, command, monkeypatch):
    Stored(git, "old").write(test_a=record(0.9))
    Stored(git, "new").write(test_a=record(0.5))
    monkeypatch.chdir(git.folder / "new")
    assert command("diff", "../old")[1].endswith("1 check: 1 regressed\n")


def test_a_renamed_test_is_not_a_deleted_one(git, command, monkeypatch):
    monkeypatch.chdir(git.folder)
    Stored(git).commit(test_old=record())
    Stored(git).write(test_new=record())
    status, said = command("diff", "HEAD")
    assert (status, "It was test_it::test_old (pump)." in said) == (0, True)


@pytest.mark.parametrize(("auroc", "status"), [(0.9, 0), (0.5, 1)])
def test_a_renamed_dataset_is_not_a_deleted_one(git, command, monkeypatch, auroc, status):
    monkeypatch.chdir(git.folder)
    Stored(git).commit(test_it=record(0.9))
    Stored(git).write(test_it=record(datasets={"valve": record(auroc).datasets["pump"]}))
    found, said = command("diff", "HEAD")
    assert (found, "regressed" in said, "leaves out" in said) == (status, bool(status), False)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_any_encoding_of_the_console_will_do(git, encoding):
    Stored(git).commit(test_测试=record((0.9, 0.91)))
    Stored(git).write(test_测试=record((0.1, 0.11)))

    def output(*args):
        command = [sys.executable, "-m", "pytest_tadeval", "diff", "HEAD", *args]
        environment = os.environ | {"PYTHONIOENCODING": encoding}
        done = subprocess.run(command, cwd=git.folder, env=environment, capture_output=True)
        assert done.stderr == b""
        return done.stdout

    assert "❌ 1 check got worse" in output("--markdown").decode("utf-8")
    assert "test_\\u6d4b\\u8bd5" in output().decode(encoding)


@pytest.mark.parametrize("name", ["", "../missing", "x" * 300, "^HEAD"], ids=range(4))
def test_a_name_of_nothing_is_refused(git, command, name):
    Stored(git).commit(test_a=record())
    status, said = command("diff", name)
    assert status == 2
    assert f"{name} is neither a folder nor a git revision" in said


def test_a_folder_without_baselines_cannot_hide_a_branch_of_its_name(git, command, monkeypatch):
    monkeypatch.chdir(git.folder)
    Stored(git).commit(test_it=record(0.9))
    subprocess.run(["git", "branch", "release"], check=True)
    (git.folder / "release").mkdir()
    Stored(git).write(test_it=record(0.5))
    assert [command("diff", name)[0] for name in ("release", "release~0")] == [2, 1]


def test_markdown_is_not_green_if_the_status_is_1(git, command, monkeypatch):
    monkeypatch.chdir(git.folder)
    Stored(git).commit(test_old=record(0.5))
    Stored(git).write(test_new=record(0.9))
    status, said = command("diff", "HEAD", "--markdown")
    assert (status, "✅" in said, "Replaced baseline" in said) == (1, False, True)
