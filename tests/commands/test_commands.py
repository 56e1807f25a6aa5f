import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings

from pytest_tadeval.commands import main
from tests.fuzzing import damaged
from tests.project import GUARD

TREES = """
def test_trees(tad_run, tad_baseline):
    tad_baseline.check(tad_run(trees, "synthetic/spikes", max_points=1000), seeds=12)
"""


@pytest.fixture
def command(capsys):
    def run(*args):
        capsys.readouterr()
        status = main(args)
        return status, "".join(capsys.readouterr())

    return run


def test_the_module_runs_as_a_program():
    command = [sys.executable, "-m", "pytest_tadeval", "datasets", "synthetic/spikes", "odds/wbc"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[1].split()[:3] == ["synthetic/spikes", "built", "in"]
    assert lines[2].split()[2:4] == ["kB", "missing"]


def test_fetch_fills_the_cache_from_a_mirror(command, mirror, monkeypatch, tmp_path):
    monkeypatch.setenv("TADEVAL_DATA_DIR", str(tmp_path))
    assert command("fetch", "odds/wbc")[0] == 0
    monkeypatch.delenv("TADEVAL_MIRROR")
    assert "cached" in command("datasets", "odds/wbc")[1]


def test_bad_input_is_one_line_and_status_2(command):
    status, said = command("fetch", "odds/wcb")
    assert (status, said.count("\n")) == (2, 1)
    assert "odds/wbc" in said


def test_accepting_two_shards_writes_what_an_update_would(project, command):
    before = project.record(GUARD, TREES)
    for shard in ("guard", "trees"):
        assert project.run("-k", shard, f"--tad-report={shard}.json", fault="lag").ret == 1
    assert project.files() == before
    status, said = command("accept", "guard.json", "trees.json")
    assert (status, "REGRESSED" in said, "Recorded 2 baselines" in said) == (0, True, True)
    accepted = project.files()
    assert command("accept", "guard.json") == (0, "Recorded 0 baselines.\n")
    shutil.rmtree(project.path / "tad_baselines")
    project.run("--tad-update", fault="lag")
    assert project.files() == accepted != before


def test_a_report_made_against_another_baseline_is_refused(project, command):
    project.write(GUARD)
    project.run("--tad-report=old.json", fault="lag")
    project.run("--tad-report=other.json")
    assert "reports disagree" in command("accept", "old.json", "other.json")[1]
    before = project.record(GUARD)
    assert "not the one that the report was made against" in command("accept", "old.json")[1]
    assert project.files() == before


def test_constant_scores_cannot_be_accepted(project, command):
    project.write(GUARD)
    project.run("--tad-report=r.json", fault="constant")
    status, said = command("accept", "r.json")
    assert (status, "Cannot accept" in said, project.files()) == (1, True, {})


@pytest.mark.parametrize(
    "file",
    [
        "../tad_baselines/test_it/test_guard.json",
        "tad_baselines/../../test_guard.json",
        "tad_baselines/test_it/../../../test_guard.json",
        "tad_baselines/test_it/conftest.py",
        "tad_baselines/nothing/test_guard.json",
        "{outside}/tad_baselines/test_it/test_guard.json",
        "x" * 5000 + "/tad_baselines/test_it/test_guard.json",
    ],
    ids=lambda file: file[-50:],
)
def test_a_report_cannot_write_outside_the_baselines(project, command, file):
    project.write(GUARD)
    project.write(GUARD, name="inner/test_it")
    project.run("--tad-report=r.json", "test_it.py")
    report = json.loads((project.path / "r.json").read_text())
    report["results"][0]["key"]["file"] = file.format(outside=project.path.as_posix())
    (project.path / "r.json").write_text(json.dumps(report))
    status, said = command("accept", "r.json", "--root=inner")
    assert (status, "not the baseline file of a test" in said, project.files()) == (2, True, {})


def test_any_damage_to_a_report_gives_a_result_or_our_own_error(project, command):
    project.write(GUARD)
    project.run("--tad-report=r.json")

    @settings(max_examples=400, suppress_health_check=[HealthCheck.too_slow])
    @given(damaged((project.path / "r.json").read_bytes()))
    def accepts_or_refuses(content):
        shutil.rmtree(project.path / "tad_baselines", ignore_errors=True)
        (project.path / "r.json").write_bytes(content)
        status, _ = command("accept", "r.json")
        written = set(project.files())
        assert written <= ({"tad_baselines/test_it/test_guard.json"} if status == 0 else set())

    accepts_or_refuses()


def test_diff_shows_what_an_update_accepted_between_revisions(project, git, command):
    project.record(GUARD, TREES, GUARD.replace("test_guard", "test_gone"))
    git.commit()
    assert command("diff", "HEAD") == (0, "3 checks: 3 unchanged\n")
    project.write(
        GUARD, TREES.replace("seeds=12", "seeds=2, metrics='aupr'"), GUARD.replace("_guard", "_new")
    )
    project.run("--tad-update", "--tad-prune", fault="lag")
    status, said = command("diff", "HEAD")
    git.commit()
    assert command("diff", "HEAD~", "HEAD") == (status, said)
    assert status == 1
    pytest.LineMatcher(said.splitlines()).fnmatch_lines(
        [
            "test_guard (synthetic/spikes)",
            "  auroc * -0.* REGRESSED",
            "*stopped guarding*",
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
