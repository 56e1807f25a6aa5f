"""`diff` and --tad-base show what changed, and nothing else, in unusual git checkouts."""

import subprocess
import sys

import pytest
from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key
from pytest_tadeval.baselines.store import Store
from pytest_tadeval.commands import main
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.reports.review.base import find_base, since
from tests.conftest import Git
from tests.reports.results import result
from tests.reports.stored import Stored, record

DROP = [("accepted drop", 0.9, 0.5)]


def changes(root, *results, **options):
    found = since(find_base("HEAD", root), Store(root), results, **options)
    return [(change.kind, change.before, change.after) for change in found.changes]


def test_tests_in_a_hidden_folder_are_compared(git):
    stored = Stored(git, ".ci")
    stored.commit(test_a=record(0.9))
    stored.write(test_a=record(0.5))
    assert changes(git.folder) == DROP
    Stored(git, "old/.ci").write(test_a=record(0.9))
    Stored(git, "new/.ci").write(test_a=record(0.5))
    assert main(["diff", str(git.folder / "old"), str(git.folder / "new")]) == 1


@pytest.fixture
def submodule(git):
    (git.folder / "inner").mkdir()
    inner = Stored(Git(git.folder / "inner"))
    (inner.root / "test_it.py").write_text("def test_a(): ...")
    inner.commit(test_a=record(0.9))
    git.commit()
    return inner


def test_tests_in_a_submodule_are_compared(git, submodule, monkeypatch):
    assert changes(git.folder) == []
    submodule.write(test_a=record(0.5))
    assert changes(git.folder) == DROP
    submodule.commit()
    git.commit()
    monkeypatch.chdir(git.folder)
    assert main(["diff", "HEAD~..HEAD"]) == 1


def test_a_test_that_is_deleted_in_a_submodule_is_a_removed_guard(git, submodule):
    (submodule.root / "test_it.py").write_text("")
    key = Key("inner/tad_baselines/test_it/test_a.json", "test_a", "pump")
    assert changes(git.folder, stale=[key]) == [("removed guard", 0.9, None)]


def test_a_submodule_that_lacks_the_old_commit_matters_only_if_it_has_baselines(git, submodule):
    git("update-index", "--cacheinfo", f"160000,{'1' * 40},inner")
    git("commit", "-m", "Point to a commit that was never fetched")
    with pytest.raises(BaselineError, match=r"no revision '1111.*inner"):
        changes(git.folder)
    submodule.write()
    assert changes(git.folder) == []


def test_a_checked_baseline_that_git_ignores_is_reported_as_not_compared(git):
    (git.folder / ".gitignore").write_text("tad_baselines")
    Stored(git).commit(test_a=record())
    checked = replace(result(), key=Key("tad_baselines/test_it/test_a.json", "test_a", "pump"))
    [change] = since(find_base("HEAD", git.folder), Store(git.folder), [checked]).concerns
    assert "not compared" in change.note


def test_a_sparse_checkout_removes_no_guard(git):
    Stored(git, "other").write(test_a=record(0.7, data="other"))
    Stored(git, "ours").commit(test_a=record(0.9))
    git("sparse-checkout", "set", "ours")
    assert not (git.folder / "other").exists()
    Stored(git, "ours").write(test_a=record(0.5))
    assert changes(git.folder) == DROP


def test_a_hook_in_a_linked_worktree_sees_a_project_in_a_subfolder(
    git, tmp_path_factory, monkeypatch
):
    Stored(git, "ours").commit(test_a=record(0.9), test_b=record(0.7, data="other"))
    git("worktree", "add", str(linked := tmp_path_factory.mktemp("linked")))
    Stored(git, linked / "ours").write(test_a=record(0.5), test_b=record(0.7, data="other"))
    # This is the environment that git gives to a pre-commit hook there.
    private = git.folder / ".git/worktrees" / linked.name
    monkeypatch.setenv("GIT_DIR", str(private))
    monkeypatch.setenv("GIT_INDEX_FILE", str(private / "index"))
    assert changes(linked / "ours") == DROP


def test_baselines_behind_a_filter_are_read_as_a_checkout_would_write_them(
    git, monkeypatch, capsys
):
    for step, flag in (("clean", "-e"), ("smudge", "-d")):
        git("config", f"filter.packed.{step}", f"'{sys.executable}' -S -m base64 {flag}")
    stored = Stored(git, "ours")
    (git.folder / ".gitattributes").write_text("/ours/**/*.json filter=packed")
    stored.commit(test_a=record(0.9))
    held = ["git", "show", "HEAD:ours/tad_baselines/test_it/test_a.json"]
    assert b"auroc" not in subprocess.check_output(held, cwd=git.folder)
    stored.write(test_a=record(0.5))
    assert changes(stored.root) == DROP
    monkeypatch.chdir(stored.root)
    assert main(["history"]) == 0
    assert "0.900" in capsys.readouterr().out
