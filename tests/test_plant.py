"""An in-house user's whole path: many files, incidents, maintenance, and their own class."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pytest_tadeval import Dataset

pytestmark = pytest.mark.untraced

PLANT = Path(__file__).parent.parent / "examples" / "plant"

GUARD = """\
from monitor import PumpMonitor
from pytest_tadeval import Dataset
pumps = Dataset.many("data/*.csv", events="incidents.csv", exclude="maintenance.csv", train="clean.csv")
def test_pumps(tad_suite, tad_baseline):
    tad_baseline.check(tad_suite(PumpMonitor, pumps, fit="warmup", threshold=3.5))
"""  # noqa: E501


def by_hand(folder, monitor, name):
    """The mean delay in seconds, and the false alerts a day."""

    def read(file, *times):
        return pd.read_csv(folder / file, parse_dates=list(times))

    model = monitor(seed=0).fit(read("clean.csv", "time").set_index("time"))
    alerts = model.predict(read(f"data/{name}.csv", "time").set_index("time")) >= 3.5
    incidents, stops = (
        read(file, "start", "end").query(f"pump == {name!r}")
        for file in ("incidents.csv", "maintenance.csv")
    )
    for stop in stops.itertuples():
        alerts = alerts.drop(alerts[stop.start : stop.end].index)
    anomalous, delays = pd.Series(False, alerts.index), []
    for incident in incidents.itertuples():
        anomalous[incident.start : incident.end] = True
        delays.append((alerts[incident.start : incident.end].idxmax() - incident.start).seconds)
    touched = anomalous[alerts].groupby((alerts != alerts.shift()).cumsum()).any()
    return np.mean(delays), (~touched).sum() / (len(alerts) / 144)


def test_forty_files_are_guarded_on_delay_and_false_alerts_in_five_lines(project):
    runpy.run_path(PLANT / "generate.py")["generate"](project.path, pumps=40)
    source = Path(shutil.copy(PLANT / "monitor.py", project.path))
    project.pytester.makepyfile(test_pumps=GUARD)
    project.ini("tad_seeds = 4")
    outcome, [recorded] = project.results("--tad-update")
    assert (outcome.ret, recorded["seeding"], len(recorded["inputs"])) == (0, "seeded", 40)
    assert recorded["name"] == "own data"
    assert project.run("--tad-baseline").ret == 0

    source.write_text(source.read_text().replace(".max(axis=1)", ".mean(axis=1)"))
    outcome, [result] = project.results("--tad-baseline")
    means = {
        score["metric"]: score["outcome"] for score in result["scores"] if not score["dataset"]
    }
    assert outcome.ret == 1
    assert means["detection_delay"] == "regressed"
    assert "false_alerts_per_day" in means


def test_the_examples_metrics_are_those_of_pandas_by_hand(tad_suite):
    monitor = runpy.run_path(PLANT / "monitor.py")["PumpMonitor"]
    tables = {"events": "incidents.csv", "exclude": "maintenance.csv", "train": "clean.csv"}
    pumps = Dataset.many(PLANT / "data", **{key: PLANT / file for key, file in tables.items()})
    runs = tad_suite(monitor, pumps, fit="warmup", threshold=3.5).runs
    assert len(runs) == 3
    for name, run in runs.items():
        measured = run.metrics["detection_delay"], run.metrics["false_alerts_per_day"]
        assert measured == pytest.approx(by_hand(PLANT, monitor, name))


def test_the_examples_files_are_those_that_its_script_writes(tmp_path):
    runpy.run_path(PLANT / "generate.py")["generate"](tmp_path)
    written = sorted(path.relative_to(tmp_path) for path in tmp_path.rglob("*.csv"))
    assert len(written) == 7
    for file in written:
        assert (tmp_path / file).read_text() == (PLANT / file).read_text()
