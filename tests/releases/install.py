"""The wheel, the sdist and a git URL, each in a clean environment, follow the manual and guard."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.manual import README, TUTORIAL, follow
from tests.readme import shell
from tests.releases.environments import ROOT, Environment, new_project

GUARD = """
import os
from collections import deque

import pytest
from river import anomaly

CHANGE = os.environ.get("CHANGE", "")


class Trees(anomaly.HalfSpaceTrees):
    def __init__(self, seed=None):
        super().__init__(seed=(seed or 0) + 1000 * (CHANGE == "seed"))
        self.late = deque([0.0] * 200)

    def _seen(self, x):
        return dict([next(iter(x.items()))]) if CHANGE == "first feature" else x

    def learn_one(self, x):
        super().learn_one(self._seen(x))

    def score_one(self, x):
        score = super().score_one(self._seen(x))
        if CHANGE == "lag":
            self.late.append(score)
            return self.late.popleft()
        return 10 * score if CHANGE == "scale" else score


@pytest.mark.tad_datasets(*DATASETS)
def test(tad_dataset, tad_run, tad_baseline):
    tad_baseline.check(tad_run(Trees, tad_dataset))
"""
CACHES = shutil.ignore_patterns("__pycache__")
ODDS = ["odds/cardio", "odds/wbc"]
NAB = ["nab/realTraffic/speed_7578", "nab/realAdExchange/exchange-3_cpc_results"]


def failing(environment, project, change):
    status, results = environment.pytest(project, "--tad-baseline", CHANGE=change)
    failed = {each["name"] for each in results.values() if each["outcome"] in ("regressed", "new")}
    assert status == bool(failed)
    print(
        f"  {change or 'unchanged'}:",
        {each["name"]: (each["outcome"], each["runs"]) for each in results.values()},
    )
    return failed, {each["runs"] for each in results.values()}


def baselines(project):
    return {path.name: path.read_bytes() for path in project.glob("tad_baselines/*/*")}


def follow_the_manual(environment, folder):
    for page in (README, TUTORIAL):
        project = folder / page.stem
        project.mkdir(parents=True)
        followed = follow(page, project, shell(project, environment.python))
        assert followed == page.read_text(encoding="utf-8"), followed
        print(f"  {page.name}: as shown")
    command = [environment.python.with_name("tadeval"), "--version"]
    subprocess.run(command, cwd=folder, check=True)


def guard_built_in_data(environment, folder):
    project = new_project(folder, f"DATASETS = ['synthetic/spikes']{GUARD}")
    assert environment.pytest(project, "--tad-update", TADEVAL_MIRROR="")[0] == 0
    assert failing(environment, project, "") == (set(), {1})
    assert failing(environment, project, "lag")[0] == {"synthetic/spikes"}


def guard_the_plant(environment, folder):
    """The committed baseline passes, and a monitor whose alerts come later fails on the delay."""
    project = Path(shutil.copytree(ROOT / "examples/plant", folder, ignore=CACHES))
    assert failing(environment, project, "") == (set(), {1})
    source = project / "monitor.py"
    source.write_text(source.read_text().replace(".max(axis=1)", ".mean(axis=1)"))
    status, results = environment.pytest(project, "--tad-baseline")
    scores = results["test_pumps"]["scores"]
    assert status == 1
    assert "detection_delay" in {it["metric"] for it in scores if it["outcome"] == "regressed"}


def guard_real_data(environment, folder):
    project = new_project(folder, f"DATASETS = {ODDS + NAB}{GUARD}")
    assert environment.pytest(project, "--tad-update")[0] == 0
    serial = baselines(project)
    assert failing(environment, project, "") == (set(), {1})
    for change in ("scale", "seed"):
        assert failing(environment, project, change)[0] == set()
    assert failing(environment, project, "first feature")[0] == set(ODDS)
    assert failing(environment, project, "lag")[0] >= set(NAB)
    shutil.rmtree(project / "tad_baselines")
    assert environment.pytest(project)[0] == 1
    environment.pip("install", "pytest-xdist")
    assert environment.pytest(project, "--tad-update", "-n", "2")[0] == 0
    assert baselines(project) == serial


with tempfile.TemporaryDirectory() as scratch:
    dist = Path(scratch, "dist")
    subprocess.run(
        [sys.executable, "-m", "build", "-o", dist, ROOT], check=True, capture_output=True
    )
    sources = {
        "wheel": next(dist.glob("*.whl")).as_uri(),
        "sdist": next(dist.glob("*.tar.gz")).as_uri(),
        # After a name and "@", older releases of pip refuse a URL that has no host.
        "git": "git+" + ROOT.as_uri().replace("file://", "file://localhost"),
    }
    for name, source in sources.items():
        print(name)
        environment = Environment(Path(scratch, f"{name}-env"))
        environment.pip("install", f"pytest-tadeval @ {source}")
        guard_built_in_data(environment, Path(scratch, name))
        environment.pip("install", f"pytest-tadeval[report] @ {source}")
        follow_the_manual(environment, Path(scratch, f"{name}-manual"))
        guard_the_plant(environment, Path(scratch, f"{name}-plant"))
        if name == "wheel" and os.environ.get("TADEVAL_MIRROR"):
            guard_real_data(environment, Path(scratch, "real"))
