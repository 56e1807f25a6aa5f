"""Spread runs over joblib, with the results, the warnings and the errors of one job.

A worker imports libraries afresh, so it may lack what a test has patched. To find out, one run of
each detector is made both here and in a worker. If their scores differ, all runs are made here.
"""

import os
import sys
import threading
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors import Recipe, label
from pytest_tadeval.errors import DetectorError, InputError
from pytest_tadeval.progress import counted, tell
from pytest_tadeval.streaming.deciding import score_and_decide
from pytest_tadeval.streaming.parallel.shipping import WorkerFailedError, packed
from pytest_tadeval.streaming.scoring import Job, Scored

_WATCH_SECONDS = 0.5

# The first run that this process made of each recipe, and whether a worker gave the same scores.
_FIRST_RUNS: WeakKeyDictionary[Recipe, tuple[Points, int, Scored]] = WeakKeyDictionary()
_WORKERS_AGREE: WeakKeyDictionary[Recipe, bool] = WeakKeyDictionary()


def worker_count(jobs: int) -> int:
    """Return how many runs go on at once. As in joblib, -1 means every core.

    >>> worker_count(1)
    1
    """
    if isinstance(jobs, bool) or not isinstance(jobs, int) or jobs == 0:
        raise InputError(f"jobs must be a number of processes, or -1 for all cores, not {jobs!r}.")
    # Wine may call itself Windows 7 while its pipes act as in Windows 8, and joblib then hangs.
    if jobs == 1 or (sys.platform == "win32" and sys.getwindowsversion()[:2] < (6, 2)):
        return 1
    import joblib

    # Threads share the global generators, so their runs could only take turns.
    backend, _ = joblib.parallel.get_active_backend()
    return 1 if getattr(backend, "uses_threads", False) else int(joblib.effective_n_jobs(jobs))


def score_all(todo: Sequence[Job], jobs: int) -> list[Scored]:
    """Return the scores of each job, in order."""
    name, problem = label(todo[0].recipe.source) if todo else "", ""
    spread = worker_count(jobs) > 1 and len(todo) > 1
    if spread and all(_WORKERS_AGREE.get(job.recipe, True) for job in todo):
        try:
            return _in_workers(todo, jobs, name)
        except WorkerFailedError as error:
            problem = str(error)
            _WORKERS_AGREE.update({job.recipe: False for job in todo})
    # If the detector fails here too, its error is the one that one job gives.
    done = [_score_here(job) for job in counted(todo, name, len(todo), "run")]
    if problem:
        tell(f"{name} ran with one job, because {problem}.")
    return done


def _score_here(job: Job) -> Scored:
    scored = score_and_decide(job)
    _FIRST_RUNS.setdefault(job.recipe, (job.points, job.seed, scored))
    return scored


def _in_workers(todo: Sequence[Job], jobs: int, name: str) -> list[Scored]:
    from concurrent.futures import BrokenExecutor

    import joblib

    backend, _ = joblib.parallel.get_active_backend()
    has_children = type(backend).__module__.startswith("joblib._parallel")
    # The longest go first, so that no worker starts one when the others are about to finish.
    longest_first = sorted(todo, key=lambda job: -job.points.values.size)
    # A worker repeats the run that the test has made. If there is none, the shortest is made twice.
    doubted = {job.recipe: job for job in longest_first if job.recipe not in _WORKERS_AGREE}
    repeats = {it: Job(it, *_FIRST_RUNS[it][:2]) for it in doubted if it in _FIRST_RUNS}
    tasks = [*repeats.values(), *longest_first]
    calls = (joblib.delayed(packed(job, same_machine=has_children))() for job in tasks)
    parallel = joblib.Parallel(
        jobs,
        return_as="generator" if backend.supports_return_generator else "list",
        batch_size=1,
        **({"initializer": _end_with_parent, "initargs": (os.getpid(),)} if has_children else {}),
    )
    try:
        replies = dict(zip(tasks, counted(parallel(calls), name, len(tasks), "run"), strict=True))
    except BrokenExecutor as error:
        raise DetectorError(
            f"A worker process died while it ran {name}. The detector may "
            "have crashed or run out of memory: run it with one job to see where."
        ) from error
    for job in (doubted | repeats).values():
        _compare(job, replies[job][0], on_cluster=not has_children)
    for warning in (it for job in todo for it in replies[job][1]):
        warnings.warn_explicit(*warning)
    return [replies[job][0] for job in todo]


def _compare(job: Job, there: Scored, *, on_cluster: bool) -> None:
    """Raise unless a worker's scores and alerts are exactly those of this process."""
    with warnings.catch_warnings(record=True):  # The worker has given them already.
        here = _FIRST_RUNS[job.recipe][2] if job.recipe in _FIRST_RUNS else _score_here(job)
    if not here.equals(there):
        raise WorkerFailedError("a worker gave other scores. It may be patched or unseeded")
    # One equal run proves nothing here, because the other threads draw only now and then.
    if on_cluster and here.randomness == "global":
        raise WorkerFailedError("it would share the global generators with the cluster's threads")
    _WORKERS_AGREE[job.recipe] = True


def _end_with_parent(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each watches for that itself."""

    def watch() -> None:
        if sys.platform == "win32":  # pragma: no cover
            # There, a process keeps the id of its parent even when that has ended.
            import _winapi

            with suppress(OSError):  # It has ended already.
                handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
                _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
        else:
            # The process that started this one may be a fork server, which ends with the parent.
            while os.getppid() == starter:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    starter = os.getppid()
    threading.Thread(target=watch, daemon=True).start()
