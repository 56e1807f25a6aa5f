"""`history`, over repositories whose baselines are written by hand or by real runs."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from pytest_tadeval.baselines.record import Tolerances
from tests.project import GUARD
from tests.reports.stored import Stored, record


@pytest.fixture
def stored(git, monkeypatch):
    monkeypatch.chdir(git.folder)
    return Stored(git)


def steps(said):
    """The words of each step's line, without the commit."""
    return [line.split()[1:] for line in said.splitlines() if re.match(r"  [0-9a-f]{7} ", line)]


def test_each_change_of_a_value_is_a_step_with_its_commit_and_subject(stored, command):
    first = stored.commit("Add", test_a=record(0.9))
    stored.commit("Docs")
    stored.commit("Refactor", test_a=record(0.9, code="other"))
    drop = stored.commit("Hurry", test_a=record(0.7))
    stored.commit("Mend", test_a=record(0.95))
    status, said = command("history")
    assert status == 0
    assert steps(said) == [
        ["0.900", "new", "Add"],
        ["0.700", "REGRESSED", "Hurry"],
        ["0.950", "improved", "Mend"],
    ]
    assert said.startswith("test_it::test_a (pump): Trees\n")
    assert f"  {drop}  0.700" in said
    assert said.splitlines()[-1].startswith(f"1 check over 5 commits, from {first} ")


def test_a_range_starts_with_the_values_that_held_before_it(stored, command):
    for auroc in (0.5, 0.6, 0.7, 0.8):
        stored.commit(f"To{auroc}", test_a=record(auroc), test_b=record(0.3, data="other"))
    said = command("history", "HEAD~2..HEAD~1")[1]
    assert [step[:2] for step in steps(said)] == [
        ["0.600", "start"],
        ["0.700", "improved"],
        ["0.300", "start"],
    ]
    assert len(steps(command("history", "HEAD..HEAD")[1])) == 2
    assert len(steps(command("history", "HEAD~", "-k", "TEST_A")[1])) == 3


def test_a_merged_branch_is_one_step(stored, git, command):
    stored.commit("Add", test_a=record(0.9))
    git("switch", "-c", "side")
    stored.commit("Break", test_a=record(0.1))
    stored.commit("Half", test_a=record(0.5))
    git("switch", "main")
    stored.commit("Docs")
    assert [step[-1] for step in steps(command("history", "main...side")[1])][1:] == [
        "Break",
        "Half",
    ]
    git("merge", "side", "-m", "Merge")
    assert steps(command("history")[1])[1:] == [["0.500", "REGRESSED", "Merge"]]


@pytest.mark.parametrize("pruned_later", [False, True])
def test_a_renamed_test_keeps_its_history(stored, command, pruned_later):
    stored.commit("Add", test_old=record(0.9))
    if pruned_later:
        stored.commit("Rename", test_old=record(0.9), test_new=record(0.9))
    stored.commit("Rename", test_new=record(0.9))
    stored.commit("Hurry", test_new=record(0.7))
    said = command("history", "-k", "test_old")[1]
    assert [step[-1] for step in steps(said)] == ["Add", "Rename", "Hurry"]
    assert said.startswith("test_it::test_new (pump)")
    assert "It was test_it::test_old (pump)." in said


def test_a_test_that_is_moved_and_broken_at_once_shows_its_drop(stored, command):
    stored.commit("Add", test_a=record(0.9))
    stored.write()
    stored.write("test_other", test_b=record(0.6))
    stored.commit("Move")
    assert steps(command("history")[1])[-1] == ["0.600", "REGRESSED", "Move"]


def test_another_detector_on_the_same_data_is_no_rename(stored, command):
    stored.commit("Add", test_a=record(0.9))
    stored.commit("Swap", test_b=record(0.6, detector="LODA"))
    stored.commit("Revert", test_a=record(0.9))
    outcomes = [step[-2] for step in steps(command("history")[1])]
    assert outcomes == ["new", "removed", "new", "new", "removed"]


def test_a_wider_tolerance_and_another_protocol_are_said(stored, command):
    stored.commit(test_a=record())
    stored.commit(test_a=record(tolerance=Tolerances(0.2)))
    stored.commit(test_a=record(warmup=9, tolerance=Tolerances(0.2)))
    said = command("history")[1]
    assert len(steps(said)) == 3
    assert re.search(r"tolerance.*0\.01.*0\.2", said)
    assert "protocol changed on pump" in said


def test_format_1_and_a_real_update_make_one_history(project, git, command):
    old = (Path(__file__).parents[1] / "baselines/format_1.json").read_bytes()
    folder = project.path / "tad_baselines/test_old"
    folder.mkdir(parents=True)
    (folder / "test_it.json").write_bytes(old)
    project.record(GUARD)
    git.commit()
    project.run("--tad-update", fault="lag")
    git.commit()
    status, said = command("history")
    assert status == 0
    assert max(map(len, said.splitlines())) <= 80
    assert "REGRESSED" in steps(said)[1]
    for checks in json.loads(old)["tests"].values():
        assert all(name in said for name in checks)


def test_a_damaged_version_is_named_and_stepped_over(stored, command):
    stored.commit("Add", test_a=record(0.9))
    path = stored.root / "tad_baselines/test_it/test_a.json"
    whole = path.read_text()
    path.write_text("<<<<<<< ours\n" + whole)
    bad = stored.commit("Conflict")
    path.write_text("\ufeff" + whole.replace("0.9", "0.5"), encoding="utf-8")
    stored.commit("Mend")
    path.write_text(whole.replace("0.9", '"high"'))
    stored.commit("Edit")
    status, said = command("history")
    assert status == 0
    assert [step[-2:] for step in steps(said)[1:]] == [["REGRESSED", "Mend"], ["damaged", "Edit"]]
    assert f"test_a.json at {bad} has a merge conflict" in said


def test_a_long_history_keeps_its_first_and_latest_steps(stored, command, monkeypatch):
    module = sys.modules["pytest_tadeval.commands.history"]
    monkeypatch.setattr(module, "_FEWEST_OF_A_CHECK", 1)
    for step in range(5):
        stored.commit(f"Step{step}", test_a=record(0.5 + step / 10))
    assert len(steps(command("history")[1])) == 5
    monkeypatch.setattr(module, "_MOST_STEPS", 2)
    said = command("history")[1]
    assert [step[-1] for step in steps(said)] == ["Step0", "Step3", "Step4"]
    assert "-v lists all" in said
    assert "-v lists all" in command("history", "--markdown")[1]
    assert len(steps(command("history", "-v")[1])) == 5


def test_a_project_in_a_subfolder_sees_only_its_own(git, command, monkeypatch):
    Stored(git, "other").commit(test_a=record(0.1))
    Stored(git, "ours é").commit(test_a=record(0.9))
    Stored(git, "ours é/.venv/lib/site-packages/other").commit(test_a=record(0.2))
    Stored(git, "ours é").commit(test_a=record(0.5))
    monkeypatch.chdir(git.folder / "ours é")
    assert [step[0] for step in steps(command("history")[1])] == ["0.900", "0.500"]


def test_one_git_process_reads_all_blobs(stored, command, monkeypatch):
    started, popen = [], subprocess.Popen

    def counted(arguments, **options):
        started.append(arguments[1])
        return popen(arguments, **options)

    for step in range(4):
        stored.commit(test_a=record(0.5 + step / 10), test_b=record(step / 10, data="other"))
    monkeypatch.setattr(subprocess, "Popen", counted)
    assert len(steps(command("history")[1])) == 8
    assert started.count("cat-file") == 1
    assert len(started) < 8


def test_a_subject_stays_text(stored, command):
    subject = "<img src=x> | **@a** \x1b[2J"
    stored.commit(test_a=record(0.9, more={"delay": 30.0}))
    stored.commit(subject, test_a=record(0.5, more={"delay": 30.0}))
    assert "\x1b" not in command("history")[1]
    page = MarkdownIt("commonmark").enable("table").render(command("history", "--markdown")[1])
    assert '<td style="text-align:left"><code>&lt;img src=x&gt; | **@a** \\x1b[2J</code>' in page
    assert "<strong>regressed</strong>" in page

    assert command("history", "--html", "out/page.html")[1].endswith("page.html\n")
    page = Path("out/page.html").read_text(encoding="utf-8")
    assert "<img src=x>" not in page


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["nowhere"], "no revision 'nowhere'"),
        (["^main"], "no revision '^main'"),
        (["HEAD~"], "holds no baseline"),
        (["-k", "nothing"], "No check has 'nothing'"),
        (["--html", "page.md"], "an .html file"),
        (["--", "--output=file"], "no revision"),
    ],
)
def test_bad_input_is_refused(stored, command, args, said):
    stored.commit()
    stored.commit(test_a=record())
    status, text = command("history", *args)
    assert (status, said in text) == (2, True)


def test_a_shallow_clone_says_that_there_is_more(stored, git, command, tmp_path_factory):
    stored.commit(test_a=record(0.9))
    stored.commit(test_a=record(0.5))
    clone = tmp_path_factory.mktemp("clone")
    git("clone", "--depth=1", git.folder.as_uri(), str(clone))
    os.chdir(clone)
    said = command("history")[1]
    assert (len(steps(said)), "git fetch --unshallow" in said) == (1, True)


def test_without_a_repository_or_git_the_error_says_so(stored, command, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(stored.root.parent))
    shutil.rmtree(stored.root / ".git")
    assert "git failed in" in command("history")[1]
    monkeypatch.setenv("PATH", "")
    assert "Cannot run git" in command("history")[1]


def test_an_object_that_git_lacks_is_an_error(stored, git, command):
    stored.commit(test_a=record(0.9))
    name = "HEAD:tad_baselines/test_it/test_a.json"
    blob = subprocess.check_output(["git", "rev-parse", name], text=True).strip()
    stored.commit(test_a=record(0.5))
    (git.folder / ".git/objects" / blob[:2] / blob[2:]).rename(git.folder / "lost")
    status, said = command("history")
    assert status == 2
    assert "git cannot read its object" in said


def test_a_drop_shows_if_the_test_is_renamed_to_a_name_that_was_once_removed(stored, command):
    stored.commit("Add", test_b=record(0.7))
    stored.write()
    stored.commit("Remove")
    stored.commit("Add another", test_a=record(0.9))
    stored.commit("Rename and break", test_b=record(0.5))
    outcomes = re.findall("new|removed|REGRESSED", command("history")[1])
    assert outcomes == ["new", "removed", "new", "REGRESSED"]
