"""Baselines of every released format open whole, keep guarding, and move to the newest."""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest
from river import anomaly

from pytest_tadeval import evaluate, metric
from pytest_tadeval.baselines import formats
from pytest_tadeval.verdict.result import Outcome
from tests.verdict.helpers import Baseline, run, surprise, trees

# Never regenerate these files. They stand for what users have committed.
HERE = Path(__file__).parent
FILES = {path.stem: path.read_bytes() for path in HERE.glob("format_*.json")}
PLANT = HERE.parents[1] / "examples/plant"
UNUSED = {"scores", "rough_ranks"}


def assert_holds(new, old):
    """Every value of the old text is in the new one, but for rows that were excused as rounding."""
    for dataset, metrics in old.pop("rounding", {}).items():
        for name in metrics:
            del old["accepted"][dataset][name]
    for name, value in old.items():
        if name == "protocol" and isinstance(value, str):
            assert {f"{key}={it}" for key, it in new[name].items()} == set(value.split(", "))
        elif isinstance(value, dict):
            assert_holds(new[name], value)
        elif name not in UNUSED:
            assert new[name] == value


@pytest.mark.parametrize("name", sorted(FILES))
def test_a_file_is_read_whole_and_survives_being_written_in_the_newest_format(name):
    entries = formats.parse(FILES[name], name)
    written = formats.render(entries)
    assert_holds(json.loads(written)["tests"], json.loads(FILES[name])["tests"])
    assert formats.parse(written, "again") == entries


def test_the_newest_format_is_written_as_it_was_released():
    assert formats.render(formats.parse(FILES["format_3"], "")) == FILES["format_3"]


def test_format_1_guards_and_keeps_its_values_in_a_refresh():
    old = formats.parse(FILES["format_1"], "")["test_all"]["synthetic/spikes"]
    metrics = ["auroc", "aupr", "false_alert_rate", metric("vus_pr", window=10)]
    baseline = Baseline(metrics=metrics, stored=old, seeds=3)
    healthy = evaluate(anomaly.HalfSpaceTrees, "synthetic/spikes")
    assert baseline.check(healthy).due == ("an older format",)
    assert baseline.check(evaluate(partial(trees, height=1), "synthetic/spikes")).failed
    assert baseline.refresh(healthy).outcome is baseline.diff.outcome is Outcome.UNCHANGED
    assert (baseline.stored.detector, baseline.stored.rows) == ("HalfSpaceTrees", old.rows)
    assert baseline.refresh(healthy).proposal is None


def test_a_wide_tolerance_cannot_refresh_a_drop_into_format_1():
    old = formats.parse(FILES["format_1"], "")["test_all"]["synthetic/spikes"]
    metrics = ["auroc", "aupr", "false_alert_rate", metric("vus_pr", window=10)]
    baseline = Baseline(metrics=metrics, stored=old, seeds=3, tolerance=0.999)
    result = baseline.refresh(evaluate(lambda X, seed: -surprise(X, seed), "synthetic/spikes"))
    assert result.proposal is None
    assert "--tad-update" in result.notes[-1] or result.failed


def test_format_2_guards_its_accepted_values_and_keeps_them_in_a_refresh():
    old = formats.parse(FILES["format_2"], "")["test_all"]["trees"]
    baseline = Baseline(stored=old, seeds=old.seeds)
    assert old.accepted_rows != old.rows
    assert baseline.check(run(lambda X: -surprise(X, 0))).outcome is Outcome.REGRESSED
    assert baseline.refresh(run(lambda seed: trees(seed + 100))).outcome is Outcome.UNCHANGED
    assert baseline.stored.accepted_rows == old.accepted_rows


def test_a_drop_that_format_2_put_down_to_rounding_stays_allowed():
    text = json.loads(FILES["format_2"])
    entry = text["tests"]["test_all"]["trees"]
    entry["rounding"] = {"synthetic/spikes": {"auroc": 0.02}}
    stored = formats.parse(json.dumps(text).encode(), "")["test_all"]["trees"]
    row = "synthetic/spikes", "auroc"
    assert "auroc" in entry["accepted"]["synthetic/spikes"]
    assert stored.accepted_rows[row] == stored.rows[row]


def test_format_2_is_judged_across_appended_rows(project):
    shutil.copytree(
        PLANT,
        project.path,
        ignore=shutil.ignore_patterns("tad_baselines", "__pycache__"),
        dirs_exist_ok=True,
    )
    project.pytester.makepyfile(
        test_plant="""
        from monitor import PumpMonitor
        from pytest_tadeval import Dataset

        def test_pumps(tad_suite, tad_baseline):
            pumps = Dataset.many(
                "data", events="incidents.csv", exclude="maintenance.csv", train="clean.csv"
            )
            tad_baseline.check(tad_suite(PumpMonitor, pumps, fit="warmup", threshold=3.5))
        """
    )
    folder = project.path / "tad_baselines/test_plant"
    folder.mkdir(parents=True)
    (folder / "test_pumps.json").write_bytes(FILES["format_2_plant"])
    with (project.path / "data/pump-1.csv").open("a") as file:
        *_, last = (PLANT / "data/pump-1.csv").read_text().splitlines()
        file.write("2030" + last[4:] + "\n")
    outcome, [result] = project.results()
    assert (outcome.ret, result["outcome"]) == (0, "unchanged")
    assert "pump-1 has 1 new row" in result["changes"]
