"""`--tad-refresh` on the example plant, as its data and its detector change."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.project import GUARD

PLANT = Path(__file__).parents[2] / "examples/plant"


class Plant:
    def __init__(self, project):
        self.project = project
        shutil.copytree(
            PLANT,
            project.path,
            ignore=shutil.ignore_patterns("tad_baselines", "__pycache__"),
            dirs_exist_ok=True,
        )
        project.ini("tad_seeds = 4")
        assert project.run("--tad-refresh").ret == 0

    def append(self, rows):
        path = self.project.path / "data/pump-1.csv"
        table = pd.read_csv(path, dtype=str)
        more, times = table.head(rows).copy(), pd.to_datetime(table.iloc[:, 0])
        more.iloc[:, 0] = (
            times[:rows] + (times.iloc[-1] - times[0]) + (times[1] - times[0])
        ).astype(str)
        pd.concat([table.assign(**{table.columns[0]: times.astype(str)}), more]).to_csv(
            path, index=False
        )

    def edit(self, file, old, new):
        text = (self.project.path / file).read_text()
        assert old in text
        (self.project.path / file).write_text(text.replace(old, new))


@pytest.fixture
def plant(project):
    return Plant(project)


def test_new_rows_pass_with_one_line_and_a_refresh_guards_them(plant, project):
    plant.append(50)
    before = project.files()
    run = project.run("--tad-baseline")
    assert (run.ret, project.files()) == (0, before)
    run.stdout.fnmatch_lines(["*pump-1 has 50 new rows, which *--tad-refresh* will guard*"])
    run.stdout.no_fnmatch_line("*--tad-update*")
    refresh = project.run("--tad-refresh")
    assert refresh.ret == 0
    refresh.stdout.fnmatch_lines(["test_pumps*The totals on the new data: found 6 of 6*"])
    project.run("--tad-baseline").stdout.no_fnmatch_line("*--tad-refresh*")


def test_new_rows_do_not_hide_a_dropped_sensor(plant, project):
    plant.append(50)
    plant.edit("monitor.py", '("temperature", "pressure")', '("temperature",)')
    before = project.files()
    run, [result] = project.results("--tad-refresh", "-k", "pumps")
    assert (run.ret, project.files()) == (1, before)
    dropped = {row["dataset"] for row in result["scores"] if row["outcome"] == "regressed"}
    assert dropped >= {"pump-1", "pump-2", "pump-3"}


def test_a_refresh_refuses_a_drop_and_records_a_gain(project):
    before = project.record(GUARD)
    assert project.run("--tad-refresh", fault="lag").ret == 1
    assert project.files() == before
    project.run("--tad-update", fault="lag")
    project.run().stdout.fnmatch_lines(["*--tad-refresh*"])
    assert project.run("--tad-refresh").ret == 0
    assert project.run(fault="lag").ret == 1


def test_a_refresh_does_not_record_a_drop_under_a_new_name(project):
    before = project.record(GUARD)
    project.write(GUARD.replace("test_guard", "test_renamed"))
    run = project.run("--tad-refresh", "--tad-prune", fault="lag")
    assert (run.ret, project.files()) == (1, before)
    run.stdout.fnmatch_lines(["*judged against the baseline of test_guard*"])
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert project.entries() == {("test_renamed", "synthetic/spikes")}


@pytest.mark.parametrize("flag", ["--tad-refresh", "--tad-baseline"])
@pytest.mark.parametrize("rename", [("test_guard", "test_renamed"), ("))", "), name='mine')")])
def test_no_run_but_an_update_records_a_drop_as_a_new_baseline(project, flag, rename):
    before = project.record(GUARD)
    project.write(GUARD.replace(*rename))
    assert project.run(flag, fault="lag").ret == 1
    assert project.files() == before


SUITE = """
def test_guard(tad_suite, tad_baseline):
    tad_baseline.check(tad_suite(gaussian, "synthetic/spikes", "synthetic/drift"{}))
"""


def test_a_suite_that_gains_a_dataset_keeps_its_baseline_under_its_new_name(project):
    before = project.record(SUITE.format(""))
    project.write(SUITE.format(', "synthetic/level_shift"'))
    run, [result] = project.results("--tad-prune")
    assert (run.ret, result["changes"]) == (0, ["synthetic/level_shift is new"])
    assert project.run("--tad-refresh", "--tad-prune", fault="lag").ret == 1
    assert project.files() == before
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    [content] = project.files().values()
    [entry] = json.loads(content)["tests"]["test_guard"].values()
    assert len(entry["datasets"]) == 3


def test_a_suite_that_grows_twice_without_a_prune_is_still_judged(project):
    project.record(SUITE.format(""))
    project.write(SUITE.format(', "synthetic/level_shift"'))
    assert project.run("--tad-refresh").ret == 0
    before = project.files()
    project.write(SUITE.format(', "synthetic/level_shift", "synthetic/contextual"'))
    assert project.run("--tad-refresh", fault="lag").ret == 1
    assert project.files() == before


def test_a_refresh_does_not_record_a_drop_under_another_name_of_the_check(project):
    before = project.record(GUARD.replace("))", "), name='old')"))
    project.write(GUARD.replace("))", "), name='new')"))
    run, [result] = project.results("--tad-refresh", "--tad-prune", fault="lag")
    assert (run.ret, result["outcome"], project.files()) == (1, "regressed", before)
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert project.entries() == {("test_guard", "new")}


def test_a_check_that_is_added_above_an_old_one_is_new(project):
    project.record(GUARD)
    lower = 'tad_baseline.check(tad_run(gaussian, "synthetic/spikes", warmup=5), name="early")'
    project.write(GUARD.replace("):\n", f"):\n    {lower}\n", 1))
    run, results = project.results("--tad-refresh")
    assert (run.ret, [it["outcome"] for it in results]) == (0, ["new", "unchanged"])


def test_a_change_that_no_refresh_will_store_is_named(plant, project):
    plant.append(50)
    run = project.run("--tad-refresh", "-k", "pumps", "-o", "tad_tolerance=0.5")
    assert "only `--tad-update` stores that" in " ".join(run.outlines)
