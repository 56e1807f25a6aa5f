"""A user's project in a scratch folder, driven through pytester."""

import json
import os
import pkgutil
import shlex
from importlib import import_module
from textwrap import dedent

import pytest_tadeval
from tests.tracing import untraced

# pytester forgets the modules that an inner run imports, and compiled ones cannot load twice.
for _module in pkgutil.walk_packages(pytest_tadeval.__path__, "pytest_tadeval."):
    import_module(_module.name)
for _name in ("filelock", "joblib", "pandas", "river.anomaly", "scipy.stats", "tabulate"):
    import_module(_name)

# Real river detectors, which the environment variable FAULT breaks or changes harmlessly.
DETECTORS = """
import os
from collections import deque

from river import anomaly

RUNS = []


class Altered:
    def __init__(self, model, fault):
        self.model = model
        self.fault = fault if fault in ("lag", "scale", "constant", "nan") else ""
        self.late = deque([0.0] * 200)
        RUNS.append(fault)

    def score_one(self, x):
        takes_value = isinstance(self.model, anomaly.GaussianScorer)
        score = self.model.score_one(None, *x.values()) if takes_value else self.model.score_one(x)
        if self.fault == "lag":
            self.late.append(score)
            return self.late.popleft()
        return {"scale": 10 * score, "constant": 1.0, "nan": float("nan")}.get(self.fault, score)

    def learn_one(self, x):
        if isinstance(self.model, anomaly.GaussianScorer):
            self.model.learn_one(None, *x.values())
        else:
            self.model.learn_one(x)


def gaussian():
    return Altered(anomaly.GaussianScorer(), os.environ.get("FAULT"))


def trees(seed):
    fault = os.environ.get("FAULT")
    seed += 1000 if fault == "shift" else 0
    return Altered(anomaly.HalfSpaceTrees(4, 4, window_size=100, seed=seed), fault)
"""

# Each of pytest's own plugins takes time to register, in every inner session.
# In pytest 8, the last one also collects the outer process's garbage five times a run.
UNUSED_PLUGINS = ("doctest", "faulthandler", "legacypath", "pastebin", "recwarn", "setupplan",
                  "threadexception", "unraisableexception")  # fmt: skip

HEADER = "import os\nimport pytest\nfrom detectors import gaussian, trees\n"

GUARD = """
def test_guard(tad_run, tad_baseline):
    tad_baseline.check(tad_run(gaussian, "synthetic/spikes"))
"""


def arguments(run, label):
    """The arguments of the command that a run printed after `label`, as a shell reads them."""
    line = next(line for line in run.outlines if line.startswith(f"{label}:"))
    command = line.partition("pytest ")[2]
    # PowerShell reads two single quotes inside single quotes as one.
    return shlex.split(command.replace("''", r"'\''") if os.name == "nt" else command)


class Project:
    def __init__(self, pytester, monkeypatch):
        self.pytester = pytester
        self.path = pytester.path
        self.monkeypatch = monkeypatch
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # files change within one second
        monkeypatch.setattr("sys.dont_write_bytecode", True)
        monkeypatch.setattr("sys.argv", ["pytest"])  # however the outer session was started
        monkeypatch.setenv("COLUMNS", "200")
        monkeypatch.delenv("CI", raising=False)  # or the short summary repeats whole messages
        self.ini()
        pytester.makepyfile(detectors=DETECTORS)

    def ini(self, text=""):
        self.pytester.makeini(f"[pytest]\npythonpath = .\n{text}")

    def write(self, *sources, name="test_it"):
        self.pytester.makepyfile(**{name: HEADER + "".join(map(dedent, sources))})

    def run(self, *args, fault="", subprocess=False):
        self.monkeypatch.setenv("FAULT", fault)
        plugins = ["-p", "tadeval", *(f"-pno:{name}" for name in UNUSED_PLUGINS)]
        plugins += ["-p", "xdist"] if "-n" in args else []
        run = self.pytester.runpytest_subprocess if subprocess else self.pytester.runpytest
        return run(*plugins, *args)

    def record(self, *sources, name="test_it"):
        """Write a module, store its baselines, and return all the baseline files."""
        self.write(*sources, name=name)
        with untraced():
            assert self.run("--tad-update").ret == 0
        return self.files()

    def results(self, *args, **options):
        """Run, and return the run with the results of its JSON report."""
        outcome = self.run("--tad-report=report.json", *args, **options)
        return outcome, json.loads((self.path / "report.json").read_bytes())["results"]

    def files(self):
        found = self.path.glob("**/tad_baselines/**/*")
        return {
            path.relative_to(self.path).as_posix(): path.read_bytes()
            for path in found
            if path.is_file()
        }

    def entries(self):
        """(test, check) for every stored baseline."""
        return {
            (test, check)
            for name, content in self.files().items()
            if name.endswith(".json")
            for test, checks in json.loads(content)["tests"].items()
            for check in checks
        }
