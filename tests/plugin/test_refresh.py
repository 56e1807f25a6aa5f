"""`--tad-refresh` on the example plant, as its data and its detector change."""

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


def test_a_change_that_no_refresh_will_store_is_named(plant, project):
    plant.append(50)
    run = project.run("--tad-refresh", "-k", "pumps", "-o", "tad_tolerance=0.5")
    assert "only `--tad-update` stores that" in " ".join(run.outlines)
