"""The manual's recipe for `git bisect run`, as it is printed there."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.manual import ROOT, blocks
from tests.project import GUARD


@pytest.mark.slow
def test_bisecting_finds_the_commit_behind_a_drop_that_was_accepted_later(
    project, git, monkeypatch
):
    source = project.path / "detectors.py"
    good = source.read_text()
    bad = good.replace('os.environ.get("FAULT")', '"lag"')

    def commit(subject, text):
        source.write_text(f"{text}\n# {subject}\n")
        git("add", "-A")
        git("commit", "-m", subject)

    project.ini("addopts = -p tadeval")
    project.record(GUARD, name="tests/test_trees")
    commit("Release", good)
    git("tag", "v1.0")
    commit("Tidy", good)
    commit("Break the import", "import nothing_of_the_kind")
    commit("Mend the import", good)
    commit("Hurry", bad)
    assert project.run("--tad-update").ret == 0
    commit("Accept", bad)
    commit("Document", bad)

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    recipe = blocks(ROOT / "docs/how-to/reviewing.md", "sh")[-1]
    done = subprocess.run(["sh", "-c", recipe], capture_output=True, text=True, check=True)
    verdict = done.stdout.partition("is the first bad commit")[2]
    assert "    Hurry\n" in verdict
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""
