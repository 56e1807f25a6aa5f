"""Whole pytest processes and commands, timed as a user meets them.

python -m tests.benchmarks.session [start] [nab] [each] [jobs] [checks] [digest]
The parts nab and each need TADEVAL_MIRROR and tsadmetrics.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from tests.benchmarks.timing import fastest

QUIET = ["-m", "pytest", "-q", "-p", "no:cacheprovider"]
# Every ordinary start of pytest searches the installed packages for plugins. Without autoloading,
# only `-p` makes it do so. So the runs without our plugin name a module that has no hooks.
PYTEST = [*QUIET, "-p", "keyword"]
OURS = [*QUIET, "-p", "tadeval"]
ENVIRONMENT = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}


def python(*args):
    done = subprocess.run([sys.executable, *args], env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def seconds(*args):
    return fastest(lambda: python(*args), budget=0, least=1, clock=time.perf_counter)


def in_turns(*commands, rounds=20):
    """The best time of each. They take turns, so that a slow spell of the machine hits all."""
    times = [[seconds(*command) for command in commands] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def added_by_guards(bare, hand, guard, rounds):
    """Time three test modules. Return the first one's time, and what each of the others adds."""
    for name, source in {"bare": bare, "hand": hand, "guard": guard}.items():
        Path(f"test_{name}.py").write_text(source)
    python(*OURS, "test_guard.py", "--tad-update")
    least, by_hand, ours = in_turns(
        [*PYTEST, "test_bare.py"],
        [*PYTEST, "test_hand.py"],
        [*OURS, "test_guard.py", "--tad-baseline"],
        rounds=rounds,
    )
    return least, by_hand - least, ours - least


def start():
    Path("test_plain.py").write_text("def test(): pass")
    logs = [
        python("-X", "importtime", "-c", "import pytest, pytest_tadeval.plugin") for _ in range(9)
    ]
    own = min(int(re.findall(r"(\d+) \| pytest_tadeval.plugin$", log, re.M)[0]) for log in logs)
    print(f"the plugin's import: {own / 1000:.1f} ms (target: at most 5)")
    without, with_it = in_turns(PYTEST, OURS)
    print(f"a pytest run that does not use it: {with_it / without:.2f} times as long")


LOOP = """
import os
from river import anomaly

def loop(values):
    model, scores = anomaly.GaussianScorer(), []
    for value in values:
        scores.append(model.score_one(None, value))
        model.learn_one(None, value)
    return scores
"""
BARE = f"""{LOOP}
import numpy as np

def test():
    for values in np.load("series.npz").values():
        assert loop(values.tolist())
"""
BY_HAND = f"""{LOOP}
import json, math, pathlib
import numpy as np, pandas as pd
from sklearn.metrics import roc_auc_score
from tsadmetrics.metrics.Registry import Registry

def test():
    nab, found = pathlib.Path(os.environ["TADEVAL_MIRROR"], "nab"), {{}}
    for name, windows in json.loads((nab / "labels/combined_windows.json").read_text()).items():
        frame = pd.read_csv(nab / "data" / name, parse_dates=["timestamp"])
        labels = np.zeros(len(frame), int)
        for first, last in windows:
            labels[frame.timestamp.between(first, last)] = 1
        values = ((frame.value - frame.value.min()) / (np.ptp(frame.value) or 1)).tolist()
        labels, scores = labels[256:], np.array(loop(values))[256:]
        if labels.any():
            order, f1 = np.argsort(-scores), []
            for share in (0.1, 0.2, 0.5, 1):
                alerts = np.zeros(len(labels), int)
                alerts[order[: math.ceil(share * labels.sum())]] = 1
                f1.append(Registry.get_metric("aff_f").compute(labels, alerts))
            found[name] = [roc_auc_score(labels, scores), np.mean(f1)]
    stored = pathlib.Path("by_hand.json")
    if not stored.exists():
        stored.write_text(json.dumps(found))
    for name, values in json.loads(stored.read_text()).items():
        assert all(now > was - 0.01 for now, was in zip(found[name], values))
"""
GUARD = """
from river import anomaly

def test(tad_suite, tad_baseline):
    tad_baseline.check(tad_suite(anomaly.GaussianScorer(), "nab"))
"""


def nab(rounds=8):
    import numpy as np

    from pytest_tadeval import dataset_names, load_dataset

    series = [load_dataset(name).X[:, 0] for name in dataset_names("nab")]
    np.savez("series.npz", *((each - each.min()) / (np.ptp(each) or 1) for each in series))
    bare, hand, ours = added_by_guards(BARE, BY_HAND, GUARD, rounds)
    print(
        f"guarding all of NAB, beyond the bare loop's {bare:.2f} s: {ours:.2f} s against "
        f"{hand:.2f} s by hand, a ratio of {ours / hand:.2f} (target: at most 0.33)"
    )


TRIVIAL = """
import numpy as np, pytest

def steps(X):
    return np.abs(np.diff(X[:, 0], prepend=X[0, 0]))
"""
EACH_BY_HAND = f"""{TRIVIAL}
import json, math, os, pathlib
import pandas as pd
from sklearn.metrics import roc_auc_score
from tsadmetrics.metrics.Registry import Registry

NAB = pathlib.Path(os.environ["TADEVAL_MIRROR"], "nab")
WINDOWS = json.loads((NAB / "labels/combined_windows.json").read_text())

@pytest.mark.parametrize("name", [it for it in WINDOWS if it.startswith("real") and WINDOWS[it]])
def test(name):
    frame = pd.read_csv(NAB / "data" / name, parse_dates=["timestamp"])
    labels = np.zeros(len(frame), int)
    for first, last in WINDOWS[name]:
        labels[frame.timestamp.between(first, last)] = 1
    values = ((frame.value - frame.value.min()) / (np.ptp(frame.value) or 1)).to_numpy()
    labels, scores = labels[256:], steps(values[:, None])[256:]
    order, f1 = np.argsort(-scores), []
    for share in (0.1, 0.2, 0.5, 1):
        alerts = np.zeros(len(labels), int)
        alerts[order[: math.ceil(share * labels.sum())]] = 1
        f1.append(Registry.get_metric("aff_f").compute(labels, alerts))
    found = [roc_auc_score(labels, scores), np.mean(f1)]
    stored = pathlib.Path(name.replace("/", "-") + ".json")
    if not stored.exists():
        stored.write_text(json.dumps(found))
    assert all(now > was - 0.01 for now, was in zip(found, json.loads(stored.read_text())))
"""
EACH_GUARD = f"""{TRIVIAL}
import pandas

@pytest.mark.tad_datasets("nab/real*")
def test(tad_dataset, tad_run, tad_baseline):
    tad_baseline.check(tad_run(steps, tad_dataset))
"""


def each(rounds=100):
    """One test for each of NAB's real series, in a project that imports pandas anyway.

    The result is a small difference between two whole processes, so it needs many rounds.
    """
    empty = "import pandas\ndef test(): pass"
    start, hand, ours = added_by_guards(empty, EACH_BY_HAND, EACH_GUARD, rounds)
    print(
        f"a trivial function on NAB's real series, beyond the {start:.2f} s of pytest and pandas: "
        f"{ours:.3f} s against {hand:.3f} s by hand, a ratio of {ours / hand:.3f} (target: 0.167)"
    )


def jobs():
    Path("test_slow.py").write_text(
        "from river import anomaly\n"
        "def test(tad_suite, tad_baseline):\n"
        "    tad_baseline.check(tad_suite(anomaly.HalfSpaceTrees(50), 'synthetic'), seeds=20)"
    )
    times = []
    for count in (1, 2):
        shutil.rmtree("tad_baselines", ignore_errors=True)
        times.append(seconds(*OURS, "--tad-update", f"--tad-jobs={count}"))
    print(
        f"recording a suite that takes {times[0]:.0f} s: two jobs are {times[0] / times[1]:.2f} "
        "times as fast as one (target: at least 1.8)"
    )


MANY = """
import pytest
from river import anomaly

@pytest.mark.parametrize("n", range({count}))
def test(n, tad_run, tad_baseline):
    tad_baseline.check(tad_run(anomaly.GaussianScorer(grace_period=9 + n % 90), "synthetic/spikes"))
"""
# What a check cannot go below: pytest's own cost for a test, and the detector's loop.
MANY_BARE = """
import numpy as np, pytest

VALUES = np.load("spikes.npy").tolist()

@pytest.mark.parametrize("n", range({count}))
def test(n):
    assert loop(VALUES)
"""
# Two whole runs differ by more than reporting costs, so the reporting is timed from inside.
STOPWATCH = """
import time, pytest

@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_sessionfinish():
    start = time.perf_counter()
    yield
    print(f"closing took {time.perf_counter() - start}")
"""


def checks(counts=(1000, 5000)):
    import numpy as np

    from pytest_tadeval import load_dataset

    np.save("spikes.npy", load_dataset("synthetic/spikes").X[:, 0])
    Path("conftest.py").write_text(STOPWATCH)
    reports = [f"--tad-report=scores.{suffix}" for suffix in ("md", "csv", "json")]
    for count in counts:
        shutil.rmtree("tad_baselines", ignore_errors=True)
        Path("test_many.py").write_text(LOOP + MANY_BARE.format(count=count))
        bare = seconds(*PYTEST, "-vv")
        Path("test_many.py").write_text(MANY.format(count=count))
        record = seconds(*OURS, "--tad-update", "--tad-report=new.json")
        began = time.perf_counter()
        output = python(*OURS, "--tad-baseline", "-vv", *reports)
        whole = time.perf_counter() - began
        closing = float(re.findall(r"closing took (\S+)", output)[0])
        shutil.rmtree("old", ignore_errors=True)
        shutil.move("tad_baselines", "old")
        accept = seconds("-m", "pytest_tadeval", "accept", "new.json")
        diff = seconds("-m", "pytest_tadeval", "diff", "old", "tad_baselines")
        each = {"record": record, "check": whole, "accept": accept, "diff": diff}
        print(
            f"{count:,} checks: reporting adds {closing / (whole - closing):.1%} "
            "(target: under 10%); "
            + ", ".join(f"{name} {1000 * took / count:.1f} ms" for name, took in each.items())
            + " a check (target: a check in at most 4 ms); "
            f"a test of the bare loop takes {1000 * bare / count:.1f} ms"
        )


DIGEST = """
import time
from pysad import models
from river import anomaly, preprocessing
from pytest_tadeval import evaluate
from pytest_tadeval.detectors import Recipe
from pytest_tadeval.detectors.digest import digest_of

run = evaluate({}, "synthetic/spikes")
times = []
for _ in range(21):
    start = time.process_time()
    assert digest_of(Recipe.of(run.recipe.source), run.points, 0).code
    times.append(1000 * (time.process_time() - start))
print(f"{{times[0]:.0f}} ms at first, and then {{sorted(times)[10]:.1f}} ms", end="")
"""


def digest():
    pipeline = "preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees()"
    for detector in ("anomaly.GaussianScorer()", pipeline, "models.LODA"):
        print(f"the digest of {detector}: {python('-c', DIGEST.format(detector))}")


PARTS = {part.__name__: part for part in (start, nab, each, jobs, checks, digest)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            PARTS[name]()
