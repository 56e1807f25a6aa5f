"""Baselines outlive the move from numpy 1.26 to the newest, and the examples pass on each Python.

    python -m tests.releases.upgrades [PYTHON ...]

The interpreters are by default python3.11 to python3.14. The first must be able to run numpy 1.26.
"""

import shutil
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from tests.releases.environments import ROOT, Environment

PYTHONS = sys.argv[1:] or [f"python3.{minor}" for minor in range(11, 15)]
REQUIRED = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
OLDEST = [requirement.replace(">=", "==") for requirement in REQUIRED]

EVERY_METRIC = """
import numpy as np
import pytest

from pytest_tadeval.streaming import METRICS


def mahalanobis(X):
    centred = X - X.mean(axis=0)
    return (centred @ np.linalg.pinv(centred.T @ centred) * centred).sum(axis=1)


def spectral_residual(X):
    spectrum = np.fft.fft(X[:, 0])
    residual = np.log(abs(spectrum)) - np.convolve(np.log(abs(spectrum)), [1 / 3] * 3, "same")
    return abs(np.fft.ifft(np.exp(residual + 1j * np.angle(spectrum))))


@pytest.mark.parametrize("detector", [mahalanobis, spectral_residual])
def test_every_metric(detector, tad_suite, tad_baseline):
    suite = tad_suite(detector, "synthetic")
    names = [it.name for it in METRICS.values() if it.higher_is_better]
    tad_baseline.check(suite, metrics=names)
"""


def install(folder, python, *pins):
    environment = Environment(folder, python)
    environment.pip("install", "--no-compile", ROOT, *pins)
    return environment


def copy_examples(folder, *left_out):
    ignore = shutil.ignore_patterns("__pycache__", ".*", *left_out)
    return shutil.copytree(ROOT / "examples", folder, ignore=ignore)


def passes(what, environment, project, option):
    status, results = environment.pytest(project, option)
    outcomes = Counter(result["outcome"] for result in results.values())
    print(f"{what}: exit status {status}, {dict(outcomes)}", flush=True)
    assert status == 0
    assert outcomes


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    examples = copy_examples(scratch / "examples")
    recorded = copy_examples(scratch / "recorded", "tad_baselines")
    (recorded / "test_every_metric.py").write_text(EVERY_METRIC)
    oldest = install(scratch / "oldest", PYTHONS[0], *OLDEST)
    passes("Recording on numpy 1.26", oldest, recorded, "--tad-update")
    for number, python in enumerate(PYTHONS):
        newest = install(scratch / f"newest{number}", python)
        passes(f"Those baselines on {python}, newest numpy", newest, recorded, "--tad-baseline")
        passes(f"The examples on {python}", newest, examples, "--tad-baseline")
