import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings

from tests.fuzzing import damaged
from tests.project import GUARD

TREES = """
def test_trees(tad_run, tad_baseline):
    tad_baseline.check(tad_run(trees, "synthetic/spikes", max_points=1000), seeds=12)
"""


@pytest.mark.untraced
def test_accepting_two_shards_writes_what_an_update_would(project, command):
    before = project.record(GUARD, TREES)
    for shard in ("guard", "trees"):
        assert project.run("-k", shard, f"--tad-report={shard}.json", fault="lag").ret == 1
    assert project.files() == before
    status, said = command("accept", "guard.json", "trees.json")
    assert (status, "regressed (accepted)" in said, "Recorded 2 baselines" in said) == (
        0,
        True,
        True,
    )
    accepted = project.files()
    assert command("accept", "guard.json") == (0, "Recorded 0 baselines.\n")
    for name, content in before.items():
        (project.path / name).write_bytes(content)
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


def test_a_report_with_a_span_of_zero_is_refused(project, command):
    project.write(GUARD)
    project.run("--tad-report=r.json")
    report = json.loads((project.path / "r.json").read_bytes())
    report["results"][0]["scores"][0]["span"] = 0
    (project.path / "r.json").write_text(json.dumps(report))
    status, said = command("accept", "r.json")
    assert (status, "span" in said, "rerun CI" in said, project.files()) == (2, True, True, {})


def test_accepting_a_change_within_noise_keeps_the_reference_as_an_update_does(project, command):
    before = project.record(TREES)
    _, [result] = project.results("--tad-update", fault="shift")
    updated = project.files()
    for name, content in before.items():
        (project.path / name).write_bytes(content)
    assert (result["outcome"], command("accept", "report.json")[0]) == ("within noise", 0)
    assert project.files() == updated != before


def test_accepting_a_renamed_check_shows_its_drop(project, command):
    project.record(GUARD)
    project.write(GUARD.replace("test_guard", "test_renamed"))
    assert project.run("--tad-report=scores.json", fault="lag").ret == 1
    assert "regressed (accepted)" in command("accept", "scores.json")[1]
