"""The cost guard on real installs of river and PySAD, and on three Pythons. Needs uv.

Name some of the steps to run only those. `--folder` keeps the environments for the next time.
`--quick` takes one dataset and two Pythons.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from tests.releases.environments import ROOT, Environment, new_project

PYTHONS = ("3.11", "3.12", "3.13")
RELEASED = f"git+{ROOT.as_uri()}@360416e"
TIME, STATE, PEAK = METRICS = ("time_per_point", "state_bytes", "peak_bytes")
FAULTS = {"slow": TIME, "leak": STATE, "cache": PEAK, "numbered": PEAK, "spike": PEAK}
PROJECT = Path(__file__).with_name("cost_project.py").read_text()
RIVER = """
from river import anomaly
from pytest_tadeval import assert_bounded

def test_trees(tad_run, tad_baseline):
    tad_baseline.check(tad_run(anomaly.HalfSpaceTrees(), "synthetic/spikes"), seeds=1, cost=True)

def test_bounded():
    assert_bounded(anomaly.LocalOutlierFactor())
"""


class UvEnvironment(Environment):
    def __init__(self, folder, python, *packages):
        subprocess.run(["uv", "venv", "-q", "--allow-existing", "-p", python, folder], check=True)
        self.python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
        self.pip("install", "--compile-bytecode", "--reinstall-package=pytest-tadeval", *packages)

    def pip(self, *args):
        subprocess.run(["uv", "pip", *args, "--quiet", "--python", self.python], check=True)


@cache
def environment(python="3.11", river="0.28.0", plugin=ROOT):
    packages = [f"river=={river}"]
    if river == "0.28.0":
        packages += ["pysad==0.7.0", "pytest-xdist", "pytest-cov"]
    name = f"{python}-{river}" if plugin == ROOT else "released"
    return UvEnvironment(OPTIONS.folder / name, python, plugin, *packages)


def selected(tests):
    return "-k", f"{tests} and spikes" if OPTIONS.quick and tests in (
        "faulty",
        "unchanged",
    ) else tests


def recorded(source, tests, **options):
    shutil.rmtree(OPTIONS.folder / "project", ignore_errors=True)
    project = new_project(OPTIONS.folder / "project", source)
    status, _ = environment(**options).pytest(project, "--tad-update", *selected(tests))
    assert status == 0, "the recording failed"
    return project


def edit(project, fault):
    """Give the detectors a fault. Any other word is a harmless edit, which makes them touched."""
    source = PROJECT.replace('FAULT = ""', f"FAULT = {fault!r}")
    (project / "test_guard.py").write_text(source)


def row(result, metric):
    return next(score for score in result["scores"] if score["metric"] == metric)


def factors(results, metric):
    rows = [row(result, metric) for result in results.values()]
    found = [it["now"] / it["baseline"] for it in rows if it["now"] and it["baseline"]]
    return f"{min(found):.2f} to {max(found):.2f}" if found else "not judged"


def rollback():
    project = recorded(RIVER, "trees")
    status, results = environment(river="0.22.0").pytest(project, "--tad-baseline", "-k", "trees")
    print("river 0.28 back to 0.22:", *results["test_trees"]["causes"], sep="\n  ")
    return status == 1 and row(results["test_trees"], TIME)["outcome"] == "regressed"


def faults():
    project, caught = recorded(PROJECT, "faulty"), []
    for fault, metric in FAULTS.items():
        edit(project, fault)
        _, results = environment().pytest(project, "--tad-baseline", *selected("faulty"))
        found = [row(it, metric)["outcome"] == "regressed" for it in results.values()]
        print(f"{fault}: {sum(found)} of {len(found)} caught; factors {factors(results, metric)}")
        caught += found
    return sum(caught) >= 0.95 * len(caught)


@contextmanager
def busy_machine():
    is_busy = hasattr(os, "getloadavg") and os.getloadavg()[0] > 2 * os.cpu_count()
    with ExitStack() as stack:
        for _ in range(0 if is_busy else os.cpu_count()):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(spinner.kill)
        yield


def outcomes_of_the_cost(label, results):
    print(f"{label}:", ", ".join(f"{name} {factors(results, name)}" for name in METRICS))
    return [row(result, metric)["outcome"] for result in results.values() for metric in METRICS]


def unchanged():
    project, outcomes = recorded(PROJECT, "unchanged"), Counter()
    conditions = {
        "touched, busy, -n 2": ["-n2"],
        "untouched, coverage": ["--cov=.", "--cov-report="],
    }
    for python in PYTHONS[::2] if OPTIONS.quick else PYTHONS:
        pytest = environment(python).pytest
        for name, arguments in conditions.items():
            edit(project, "" if "untouched" in name else "harmless")
            with busy_machine() if "busy" in name else ExitStack():
                _, results = pytest(project, "--tad-baseline", *selected("unchanged"), *arguments)
            outcomes.update(outcomes_of_the_cost(f"Python {python}, {name}", results))
    print(f"unchanged code, {outcomes.total() // len(METRICS)} checks, rows: {dict(outcomes)}")
    return set(outcomes) <= {"unchanged", "not checked"}


def released():
    project = recorded(PROJECT, "unchanged", plugin=RELEASED)
    status, results = environment().pytest(project, "--tad-baseline", *selected("unchanged"))
    outcomes = Counter(outcomes_of_the_cost("recorded by 0.2.0", results))
    print(f"{len(results)} checks, rows: {dict(outcomes)}")
    return status == 0 and set(outcomes) == {"unchanged", "new"}


def bounded():
    project, statuses = recorded(RIVER, "trees"), []
    for river in ("0.28.0", "0.25.0"):
        command = [environment(river=river).python, "-m", "pytest", "-k", "bounded"]
        done = subprocess.run(command, cwd=project, capture_output=True, text=True)
        said = [line for line in done.stdout.splitlines() if line.startswith("E ")]
        print(f"LocalOutlierFactor of river {river}:", *said or ["bounded"], sep="\n  ")
        statuses.append((done.returncode, "is not bounded" in done.stdout))
    return statuses == [(0, False), (1, True)]


def overhead():
    project, seconds = recorded(PROJECT, "overhead"), defaultdict(list)
    (log := project / "seconds.jsonl").unlink()
    for _ in range(3 if OPTIONS.quick else 7):
        environment().pytest(project, "--tad-baseline", "-k", "overhead")
    for name, cost, taken in map(json.loads, log.read_text().splitlines()):
        seconds[name, cost].append(taken)
    added = []
    for name in dict.fromkeys(name for name, _ in seconds):
        without = min(seconds[name, "off"])
        added.append(min(seconds[name, "on"]) / without - 1)
        print(f"{name}: guarding the cost adds {added[-1]:.1%} to {without:.2f} s of CPU time")
    return max(added) <= 0.15


STEPS = {it.__name__: it for it in (rollback, faults, unchanged, released, bounded, overhead)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("steps", nargs="*", help=", ".join(STEPS))
        parser.add_argument("--folder", type=Path, default=Path(scratch))
        parser.add_argument("--quick", action="store_true")
        OPTIONS = parser.parse_args()
        OPTIONS.folder = OPTIONS.folder.resolve()
        OPTIONS.folder.mkdir(parents=True, exist_ok=True)
        missed = [name for name in OPTIONS.steps or STEPS if not STEPS[name]()]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)
