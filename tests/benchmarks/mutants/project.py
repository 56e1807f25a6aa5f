"""A user's project that guards one detector, checked by real pytest sessions in this process."""

import contextlib
import io
import os
import shutil
import sys
from dataclasses import dataclass
from unittest import mock

import numpy as np
import pytest

from tests.benchmarks.mutants.bound import cpu_limit

TEST = """\
from pathlib import Path

import numpy as np
from detector import build

from pytest_tadeval import Dataset

with np.load(Path(__file__).with_name("data.npz")) as arrays:
    X, Y, TRAIN = arrays["X"], arrays["y"], arrays["train"]


def shipped({parameter}):
    return build(TRAIN.copy(), {seed})


def test_guard(tad_run, tad_baseline):
    dataset = Dataset("data", X, {labels}, ordered={ordered})
    tad_baseline.check(tad_run(shipped, dataset, **{options}))
"""
# The plugins that are left out cost more than a small check does, and play no part in it.
ARGUMENTS = ["-p", "tadeval", "--capture=sys", "--assert=plain", "--tb=line", "-q"] + [
    f"-pno:{name}" for name in ("cacheprovider", "faulthandler", "unraisableexception")
]


class RecordingError(Exception):
    pass


@dataclass(frozen=True)
class Verdict:
    is_red: bool
    outcome: str
    runs: int
    output: str


class Project:
    """Records the baseline of the unedited detector in `folder`, with default settings."""

    def __init__(self, case, folder, *, unlabelled=False):
        self.case, self.folder, self.checks = case, folder, 0
        self.recorded = folder / "recorded"
        self.recorded.mkdir(parents=True)
        data = case.data()
        options = {"warmup": data.warmup}
        if case.calls == "arrays":
            options["fit"] = "warmup" if data.ordered else "never"
        if case.threshold is not None:
            options["threshold"] = case.threshold
        test = TEST.format(
            parameter="seed" if case.is_random else "",
            seed="seed" if case.is_random else None,
            labels="unlabelled=True" if unlabelled else "Y",
            ordered=data.ordered,
            options=options,
        )
        files = {
            "pytest.ini": "[pytest]\nfilterwarnings = ignore\n",
            "test_guard.py": test,
            "detector.py": case.code(),
        }
        for name, text in files.items():
            (self.recorded / name).write_text(text, encoding="utf-8")
        np.savez(self.recorded / "data.npz", X=data.X, y=data.y, train=data.train)
        recording = _session(self.recorded, "--tad-update")
        if recording.is_red:
            raise RecordingError(f"{case.name} could not be recorded:\n{recording.output}")

    def check(self, edit=None):
        """The verdict of CI on a fresh checkout that has this edit."""
        # Each checkout has a new path, as Python and the digest remember files by their paths.
        self.checks += 1
        checkout = shutil.copytree(self.recorded, self.folder / str(self.checks))
        (checkout / "detector.py").write_text(self.case.code(edit), encoding="utf-8")
        try:
            return _session(checkout, "--tad-baseline")
        except TimeoutError:  # It hangs for a seed that the oracle did not try.
            return Verdict(True, "timed out", 0, "")
        finally:
            shutil.rmtree(checkout)


class _Listener:
    outcome, runs = "error", 0

    def pytest_tad_results(self, results):
        for result in results:
            self.outcome, self.runs = str(result.outcome), result.runs


def _session(folder, flag):
    listener, output = _Listener(), io.StringIO()
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
        mock.patch.dict(os.environ, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_ADDOPTS=""),
        mock.patch.multiple(sys, path=sys.path.copy(), dont_write_bytecode=True),
        cpu_limit(120),
    ):
        try:
            status = pytest.main([*ARGUMENTS, flag], plugins=[listener])
        finally:
            for name in ("detector", "test_guard"):
                sys.modules.pop(name, None)
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise RuntimeError(f"pytest ended with {status!r}:\n{output.getvalue()}")
    return Verdict(status != pytest.ExitCode.OK, listener.outcome, listener.runs, output.getvalue())
