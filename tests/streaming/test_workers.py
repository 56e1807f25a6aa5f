import io
import os
import random
import signal
import subprocess
import sys
import time
import warnings
from importlib import import_module
from random import uniform
from textwrap import dedent

import joblib
import numpy as np
import pytest
from numpy.random import rand
from threadpoolctl import threadpool_info, threadpool_limits

from pytest_tadeval.cost.meter import TimeMeter
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.streaming import (
    ADAPTERS,
    METRICS,
    Adapter,
    Batch,
    Metric,
    evaluate,
    evaluate_suite,
)
from pytest_tadeval.streaming.parallel.shipping import packed
from pytest_tadeval.streaming.scoring import score
from tests.streaming.helpers import Distance, same, series

DATASETS = [series(n, name=f"series{n}") for n in (60, 100, 80)]

# Wine's taskkill fails, so joblib warns and then ends the worker in another way. As an error, the
# warning would leave the worker running.
pytestmark = pytest.mark.filterwarnings("ignore:Failed to kill subprocesses")


@pytest.fixture(autouse=True)
def _workers_under_wine(monkeypatch):
    """Wine can run workers too, once Python is told which Windows its pipes are like."""
    if sys.platform == "win32" and sys.getwindowsversion().major < 10:
        real = sys.getwindowsversion()

        class Version(tuple):
            def __getattr__(self, name):
                return getattr(real, name)

        monkeypatch.setattr(sys, "getwindowsversion", lambda: Version((10, 0, *real[2:])))


class Global(Distance):
    """Draws from both global generators, and lets other threads in between."""

    def score_one(self, x):
        time.sleep(0)
        return super().score_one(x) + np.random.rand() + random.random() + rand() + uniform(0, 1)


def assert_as_serial(suite):
    serial = evaluate_suite(Global(), DATASETS, seed=suite.seed)
    assert list(suite.runs) == list(serial.runs)
    assert all(map(same, suite.runs.values(), serial.runs.values()))
    assert dict(suite.metrics) == dict(serial.metrics)


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_results_are_those_of_one_job(backend):
    np.random.seed(1)
    with joblib.parallel_config(backend=backend):
        suite = evaluate_suite(Global(), DATASETS, seed=5, jobs=2)
        repeats = list(suite.repeat([1, 2], jobs=2))
    assert np.random.rand() == np.random.RandomState(1).rand()
    for it in (suite, *repeats):
        assert_as_serial(it)


@pytest.fixture
def runs_here(monkeypatch):
    """The datasets and seeds of the runs that this process makes."""
    made = []

    def counting(job):
        made.append((job.points.dataset.name, job.seed))
        return score(job)

    monkeypatch.setattr("pytest_tadeval.streaming.parallel.workers.score_and_decide", counting)
    return made


def test_only_the_shortest_run_of_a_suite_is_repeated_here(runs_here):
    suite = evaluate_suite(Global(), DATASETS, jobs=2)
    assert len(list(suite.repeat([1, 2, 3], jobs=2))) == 3
    assert runs_here == [("series60", 0)]


def test_later_seeds_are_checked_against_the_tests_own_run(runs_here):
    run = evaluate(Global(), DATASETS[1])
    assert [it.seed for it in run.repeat([1, 2, 3, 4], jobs=2)] == [1, 2, 3, 4]
    assert runs_here == [("series100", 0)]


def test_a_detector_that_scores_differently_in_a_worker_stays_here(capsys):
    suite = evaluate_suite(lambda X: X[:, 0] * 0 + os.getpid(), DATASETS, jobs=2)
    for each in (suite, *suite.repeat([1, 2], jobs=2)):
        assert {run.scores[0] for run in each.runs.values()} == {os.getpid()}
    assert capsys.readouterr().err.count("ran with one job, because a worker gave") == 1


def test_a_runs_seeds_come_back_in_order_and_may_be_left_unfinished():
    run = evaluate_suite(Global, DATASETS[0]).runs["series60"]
    repeats = run.repeat(range(10**9), jobs=2)
    for seed, expected in enumerate(run.repeat(range(3))):
        assert (repeat := next(repeats)).seed == seed
        assert same(repeat, expected)
    repeats.close()


@pytest.mark.filterwarnings("ignore:`apply_async` is deprecated")  # joblib 1.5.0 warns of itself.
def test_a_real_dask_cluster_gives_the_same_results(runs_here):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, distributed.Client(cluster), joblib.parallel_config(backend="dask"):
        plain = evaluate_suite(Distance(), DATASETS, jobs=-1)
        assert len(runs_here) == 1
        suite = evaluate_suite(Global(), DATASETS, seed=5, jobs=-1)
    assert_as_serial(suite)
    assert dict(plain.metrics) == dict(evaluate_suite(Distance(), DATASETS).metrics)


def test_added_adapters_and_metrics_work_with_workers():
    class Foreign:
        gain = 3

    adapter = Adapter(
        "foreign", lambda it: isinstance(it, Foreign), lambda it: Batch(lambda X: it.gain * X[:, 0])
    )
    top = Metric("top", lambda run: run.scores.max())
    ADAPTERS.add(adapter), METRICS.add(top)
    try:
        assert evaluate_suite(Foreign(), DATASETS, jobs=2, scale=True).metrics["top"] == 3
    finally:
        ADAPTERS.pop(adapter.name), METRICS.pop(top.name)


def test_an_error_in_a_worker_reads_as_it_does_with_one_job():
    def fails_on_80(X):
        return X[:, 0] + 1 / (len(X) - 80)

    messages = []
    for jobs in (1, 2):
        with pytest.raises(DetectorError, match="failed on series80 with seed 0") as caught:
            evaluate_suite(fails_on_80, DATASETS, jobs=jobs)
        messages.append(str(caught.value))
        assert not any("joblib" in str(entry.path) for entry in caught.traceback)
    assert messages[0] == messages[1]
    assert "test_workers.py" in messages[0]


def test_what_a_worker_cannot_unpickle_stays_here(capsys):
    class Fragile:
        def __reduce__(self):
            return int, ("not a number",)

    fragile = Fragile()
    assert scores_with(2, lambda: fragile and Distance()) == scores_with(1, Distance)
    assert "it failed in a worker: ValueError" in capsys.readouterr().err


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(DetectorError, match="A worker process died"):
        evaluate_suite(lambda X: os._exit(1), DATASETS, jobs=2)


def test_classes_of_test_modules_reach_workers_under_importlib(pytester):
    pytester.makepyfile(
        **{
            "checks/__init__": "",
            "checks/parts": "def gain(): return 2",
            "checks/test_mine": """
                from pytest_tadeval.streaming import evaluate_suite
                from . import parts

                class Mine:
                    def score_one(self, x):
                        assert x
                        return parts.gain() * x[0]

                    def learn_one(self, x):
                        pass

                def test_mine():
                    suite = evaluate_suite(Mine(), "synthetic/f*", jobs=2)
                    assert dict(suite.metrics) == dict(evaluate_suite(Mine, "synthetic/f*").metrics)
            """,
        }
    )
    command = [sys.executable, "-I", "-m", "pytest", "--import-mode=importlib"]
    pytester.run(*command, "--disable-plugin-autoload").assert_outcomes(passed=1)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_on_a_terminal(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    evaluate_suite(Distance, DATASETS)
    assert ("Distance" in screen.getvalue() and "0/3" in screen.getvalue()) == is_terminal
    assert bool(screen.getvalue()) == is_terminal


def scores_with(jobs, detector):
    runs = evaluate_suite(detector, DATASETS, jobs=jobs).runs.values()
    return [run.scores.tolist() for run in runs]


def warns_of_80(X):
    if len(X) == 80:
        warnings.warn("eighty points", RuntimeWarning, stacklevel=1)
    return X[:, 0]


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_warning_filters_hold_with_any_number_of_jobs(jobs):
    with pytest.raises(DetectorError, match="RuntimeWarning: eighty points"):
        scores_with(jobs, warns_of_80)
    with pytest.warns(RuntimeWarning, match="eighty points") as caught:
        scores_with(jobs, warns_of_80)
    assert len(caught) == 1


PATCHES = {
    "method": lambda it: (it.Jump, "score_one", lambda self, x: x[0]),
    "inherited method": lambda it: (it.Base, "learn_one", lambda self, x: None),
    "constant": lambda it: (it, "GAIN", -1),
    "function": lambda it: (it, "lift", abs),
    "attribute": lambda it: (it.SETTINGS, "sign", -1),
    "nested dict": lambda it: (it.SETTINGS, "table", {"a": {"b": -1}}),
    "array": lambda it: (it.SETTINGS, "weights", np.zeros(2)),
    "on the longest dataset only": lambda it: (it.SETTINGS, "most", 90),
}


@pytest.mark.parametrize("patch", PATCHES)
def test_a_patch_between_two_suites_gives_the_serial_result(patch, monkeypatch, pytester):
    pytester.syspathinsert()
    name = f"library_with_{patch.replace(' ', '_')}"
    source = """
        import types, numpy
        GAIN = 1
        SETTINGS = types.SimpleNamespace(
            sign=1, table={"a": {"b": 1}}, weights=numpy.ones(2), most=1000
        )
        def lift(value): return value
        class Base:
            last = count = 0
            def learn_one(self, x): self.last, self.count = x[0], self.count + 1
        class Jump(Base):
            def score_one(self, x):
                gain = GAIN * SETTINGS.sign * SETTINGS.table["a"]["b"] * SETTINGS.weights[1]
                return gain * lift(x[0] - self.last) * (self.count < SETTINGS.most)
    """
    pytester.makepyfile(**{name: source})
    library = import_module(name)
    healthy = scores_with(2, library.Jump)
    monkeypatch.setattr(*PATCHES[patch](library))
    assert scores_with(2, library.Jump) == scores_with(1, library.Jump) != healthy


def test_a_patch_to_an_installed_library_gives_the_serial_result(monkeypatch):
    from river.anomaly import GaussianScorer

    healthy = scores_with(2, GaussianScorer)
    monkeypatch.setattr(GaussianScorer, "score_one", lambda self, x, y: y)
    assert scores_with(2, GaussianScorer) == scores_with(1, GaussianScorer) != healthy


def test_a_module_that_cannot_be_pickled_stays_here(pytester, runs_here, capsys):
    pytester.syspathinsert()
    source = "import threading\nLOCK = threading.Lock()\ndef it(X): return LOCK and X[:, 0]"
    pytester.makepyfile(locked=source)
    assert scores_with(2, import_module("locked").it) == scores_with(1, lambda X: X[:, 0])
    assert len(runs_here) == 2 * len(DATASETS)
    assert "could not be sent to a worker: TypeError" in capsys.readouterr().err


def test_modules_that_import_each_other_reach_the_workers(pytester, runs_here):
    pytester.syspathinsert()
    pytester.makepyfile(
        hen="import egg\ndef it(X): return egg.GAIN * X[:, 0]", egg="import hen\nGAIN = 1"
    )
    assert scores_with(2, import_module("hen").it) == scores_with(1, lambda X: X[:, 0])
    assert len(runs_here) == 1 + len(DATASETS)


def test_a_patch_to_what_the_detector_imports_gives_the_serial_result(monkeypatch, pytester):
    pytester.syspathinsert()
    pytester.makepyfile(
        amplifier="GAIN = 1",
        amplified="import amplifier\ndef detector(X): return amplifier.GAIN * X[:, 0]",
    )

    def imports_late(X):
        import amplifier

        return amplifier.GAIN * X[:, 0]

    detectors = import_module("amplified").detector, imports_late
    healthy = scores_with(1, imports_late)
    monkeypatch.setattr("amplifier.GAIN", -1)
    for detector in detectors:
        assert scores_with(2, detector) == scores_with(1, detector) != healthy


def test_unpatched_libraries_run_in_the_workers(runs_here):
    from pysad.models import LODA
    from river import anomaly
    from sklearn.ensemble import IsolationForest

    kinds = [
        (anomaly.GaussianScorer(), {}),
        (LODA, {}),
        (IsolationForest(n_estimators=5), {"fit": "all"}),
    ]
    for detector, options in kinds:
        assert len(evaluate_suite(detector, DATASETS, jobs=2, **options).runs) == 3
    assert len(runs_here) == len(kinds)


def test_workers_see_the_environment_as_it_is_at_each_call(monkeypatch, runs_here):
    def gain(X):
        return X[:, 0] * 0 + float(os.environ.get("GAIN", 0))

    monkeypatch.setenv("GAIN", "2")
    assert scores_with(2, gain)[0][0] == 2
    monkeypatch.delenv("GAIN")
    assert scores_with(2, gain)[0][0] == 0
    assert len(runs_here) == 2


def test_workers_end_when_their_parent_is_terminated(tmp_path):
    source = """
        import os, pathlib, sys, time
        import joblib, pandas
        from pytest_tadeval import evaluate_suite

        if os.name == "nt":
            sys.getwindowsversion = lambda: (10, 0)  # for Wine

        def hangs(X):
            pathlib.Path(f"{os.getpid()}.pid").touch()
            time.sleep(40)

        evaluate_suite(hangs, "synthetic/f*", jobs=2)
    """
    command = [sys.executable, "-c", dedent(source)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as parent:
        while len(list(tmp_path.glob("*.pid"))) < 2 and parent.poll() is None:
            time.sleep(0.05)
        parent.terminate()
        # The workers hold the pipe open for as long as they live.
        assert parent.communicate(timeout=30)[0] == b""
    assert parent.returncode == (1 if os.name == "nt" else -signal.SIGTERM)


def test_a_timed_run_has_one_thread_in_a_worker_too():
    def threads(X):
        # Wine's OpenMP reports the number of cores, whatever limit is set.
        pools = [it["num_threads"] for it in threadpool_info() if it["prefix"] != "vcomp"]
        return np.full(len(X), float(max(pools)))

    timed = evaluate(threads, "synthetic/spikes").job(meter=TimeMeter)
    with threadpool_limits(2):
        scored, _ = packed(timed, same_machine=False)()
    assert set(scored.scores) == {1}
