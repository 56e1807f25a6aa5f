"""Ten pull requests to a copy of PySAD 0.7 whose models are all guarded. Needs TADEVAL_MIRROR.

Each must get the right colour. The untouched tree must cost one run a check, and a pull request
that touches one model at most 1.5 times its CPU time. Every run starts from a fresh copy.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

GUARDS = """
from functools import partial

import pytest
from pysad import models

TABLE, SERIES = "odds/pima", "nab/realTraffic/speed_7578"
DATA = dict.fromkeys(
    ["KNNCAD", "MedianAbsoluteDeviation", "RelativeEntropy", "StandardAbsoluteDeviation"], SERIES
) | dict.fromkeys(["SeasonalESD", "SeasonalHybridESD"], "synthetic/contextual")
# Other models have their defaults. These would take seconds a run, or not finish training.
ARGUMENTS = {
    "IForestASD": {"n_estimators": 5},
    "Inqmad": {"dim_x": 100},
    "KitNet": {"grace_feature_mapping": 50, "grace_anomaly_detector": 150},
    "RobustRandomCutForest": {"num_trees": 4, "tree_size": 64},
}

# PerfectModel repeats the labels, which no detector is given.
@pytest.mark.parametrize("name", [name for name in models.__all__ if name != "PerfectModel"])
def test(name, tad_run, tad_baseline):
    model = partial(getattr(models, name), **ARGUMENTS.get(name, {}))
    run = tad_run(model, DATA.get(name, TABLE))
    tad_baseline.check(run, allow_constant=name == "NullModel")
"""
# A JSON report would also record new baselines for the failures, which costs runs.
CONFTEST = """
import json, pathlib

def pytest_tad_results(results):
    found = {it.test[it.test.index("[") + 1 : -1]: (it.failed, it.runs) for it in results}
    pathlib.Path("results.json").write_text(json.dumps(found))
"""
MOST_COST = 1.5


class PullRequest(NamedTuple):
    title: str
    file: str
    old: str
    new: str
    breaks: tuple[str, ...] = ()


PULL_REQUESTS = [
    PullRequest(
        "Document the base class, and add a model",
        "core/base_model.py",
        "class BaseModel(ABC):",
        "class Draft(ABC): ...\n\n\n# Every model's base.\nclass BaseModel(ABC):",
    ),
    PullRequest(
        "LODA draws its random numbers in another order",
        "models/loda.py",
        "rng.permutation(self.num_features)[:n_nonzero_components]",
        "np.argsort(rng.rand(self.num_features))[:n_nonzero_components]",
    ),
    PullRequest(
        "The variance is rounded differently",
        "statistics/variance_meter.py",
        "self.mean + delta / self.count",
        "self.mean * (1 - 1 / self.count) + num / self.count",
    ),
    PullRequest(
        "ExactStorm counts its neighbours",
        "models/exact_storm.py",
        "np.mean(dists <= self.radius_)",
        "np.count_nonzero(dists <= self.radius_) / len(dists)",
    ),
    PullRequest(
        "The base class converts scores with item()",
        "core/base_model.py",
        "float(score.reshape(-1)[0])",
        "float(score.item())",
    ),
    PullRequest(
        "LODA keeps one projection for one seed in four",
        "models/loda.py",
        "self.n_random_cuts = num_random_cuts",
        "self.n_random_cuts = 1 if (random_state or 0) % 4 == 3 else num_random_cuts",
        ("LODA",),
    ),
    PullRequest(
        "RSHash loses its normalisation",
        "models/rs_hash.py",
        "(np.asarray(X, dtype=np.float64) - self.minimum) / self.range",
        "np.asarray(X, dtype=np.float64)",
        ("RSHash",),
    ),
    PullRequest(
        "StandardAbsoluteDeviation gets a signed default",
        "models/standard_absolute_deviation.py",
        "absolute=True",
        "absolute=False",
        ("StandardAbsoluteDeviation",),
    ),
    PullRequest(
        "KNNCAD compares the wrong way round",
        "models/knn_cad.py",
        "np.array(scores) < new_score",
        "np.array(scores) > new_score",
        ("KNNCAD",),
    ),
    PullRequest(
        "A window without a limit keeps three points",
        "utils/window.py",
        "len(self.window) > self.window_size:",
        "len(self.window) > (3 if self.window_size > 5000 else self.window_size):",
        ("ExactStorm",),
    ),
]


def run_pytest(project, *args):
    """The exit status, each model's failure and runs, and the CPU seconds."""
    before = os.times()
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--tad-offline", *args]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    after = os.times()
    assert done.returncode in (0, 1), done.stdout + done.stderr
    results = json.loads((project / "results.json").read_text())
    return done.returncode, results, sum(after[2:4]) - sum(before[2:4])


def check(main, change=None):
    with tempfile.TemporaryDirectory() as scratch:
        branch = shutil.copytree(main, Path(scratch, "branch"))
        if change:
            source = (file := branch / "pysad" / change.file).read_text("utf-8")
            assert source.count(change.old) == 1, change.title
            file.write_text(source.replace(change.old, change.new), "utf-8")
        return run_pytest(branch, "--tad-baseline")


def record(main):
    shutil.copytree(Path(find_spec("pysad").origin).parent, main / "pysad")
    (main / "pytest.ini").write_text("[pytest]\npythonpath = .\n")
    (main / "conftest.py").write_text(CONFTEST)
    (main / "test_models.py").write_text(GUARDS)
    status, results, seconds = run_pytest(main, "--tad-update")
    assert status == 0, results
    runs = sum(runs for _, runs in results.values())
    print(f"Recording {len(results)} models: {runs} runs, {seconds:.0f} s")


def problems(main):
    status, results, untouched = min((check(main) for _ in range(3)), key=lambda it: it[2])
    print(f"The untouched tree: {sum(it[1] for it in results.values())} runs, {untouched:.1f} s")
    if status or any(runs != 1 for _, runs in results.values()):
        yield f"the untouched tree gave {results}"
    for change in PULL_REQUESTS:
        status, results, seconds = check(main, change)
        failed = tuple(name for name, (failed, _) in results.items() if failed)
        runs = [runs for name, (_, runs) in results.items() if runs > 1 or name in failed]
        print(
            f"{'red  ' if status else 'green'} {change.title}: {len(runs)} of {len(results)} "
            f"checks looked wider, with {sum(runs)} runs; {seconds / untouched:.2f} times the cost"
        )
        if (status, failed) != (int(bool(change.breaks)), change.breaks):
            yield f"{change.title}: exit status {status}, and {failed or 'no check'} failed"
        if change.file.startswith("models/") and seconds > MOST_COST * untouched:
            yield f"{change.title}: over {MOST_COST} times the cost"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder))
        sys.exit("\n".join(problems(Path(folder))) or None)
