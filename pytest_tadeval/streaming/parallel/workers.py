"""Spread runs over joblib, with the results, the warnings and the errors of a serial run."""

import os
import threading
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from pytest_tadeval.detectors import label
from pytest_tadeval.errors import DetectorError, InputError, TadError
from pytest_tadeval.progress import counted
from pytest_tadeval.streaming.parallel.patches import Checksums
from pytest_tadeval.streaming.parallel.shipping import ProcessSettings, Shipment, Warned
from pytest_tadeval.streaming.scoring import Job, Scored, score

Item = TypeVar("Item")
Reply = tuple[Scored, list[Warned]] | None

_WATCH_SECONDS = 0.5


def worker_count(jobs: int) -> int:
    """Return how many runs go on at once. As in joblib, -1 means every core.

    >>> worker_count(1)
    1
    """
    if isinstance(jobs, bool) or not isinstance(jobs, int) or jobs == 0:
        raise InputError(f"jobs must be a number of processes, or -1 for all cores, not {jobs!r}.")
    if jobs == 1:
        return 1
    import joblib

    return int(joblib.effective_n_jobs(jobs))


def score_all(todo: Sequence[Job], jobs: int) -> list[Scored]:
    """Return the scores of each job, in order."""
    __tracebackhide__ = True
    spread = worker_count(jobs) > 1 and len(todo) > 1
    done = _in_workers(todo, jobs) if spread else {}
    # Only this process can run code that it has patched.
    left = [index for index in range(len(todo)) if index not in done]
    done |= {index: score(todo[index]) for index in _with_progress(left, todo, len(left))}
    return [done[index] for index in range(len(todo))]


def _in_workers(todo: Sequence[Job], jobs: int) -> dict[int, Scored]:
    __tracebackhide__ = True
    from concurrent.futures import BrokenExecutor

    import joblib

    backend, _ = joblib.parallel.get_active_backend()
    has_threads = getattr(backend, "uses_threads", False)
    has_children = not has_threads and type(backend).__module__.startswith("joblib._parallel")
    settings = ProcessSettings.here(same_machine=has_children)
    code: Checksums = {}
    imports: dict[str, set[str]] = {}

    def packed(job: Job) -> Job | Shipment:
        return job if has_threads else Shipment.of(job, settings, code, imports)

    # The longest go first, so that no worker starts one when the others are about to finish.
    order = sorted(range(len(todo)), key=lambda index: -todo[index].points.values.size)
    calls = (joblib.delayed(_work)(index, packed(todo[index])) for index in order)
    parallel = joblib.Parallel(
        jobs,
        return_as="generator_unordered" if backend.supports_return_generator else "list",
        batch_size=1,
        **({"initializer": _end_with_parent} if has_children else {}),
    )
    try:
        replies = dict(_with_progress(parallel(calls), todo, len(todo)))
    except TadError as error:
        # joblib's frames say nothing. The worker's own traceback stays, as the cause.
        raise error.with_traceback(None) from error.__cause__
    except BrokenExecutor as error:
        raise DetectorError(
            f"A worker process died while it ran {label(todo[0].recipe.source)}. The detector may "
            "have crashed or run out of memory: run it with one job to see where."
        ) from error
    done = {}
    for index in range(len(todo)):
        if reply := replies[index]:
            done[index], warned = reply
            for warning in warned:
                warnings.warn_explicit(*warning)
    return done


def _work(index: int, task: Job | Shipment) -> tuple[int, Reply]:
    return index, task.run() if isinstance(task, Shipment) else (score(task), [])


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its workers, so each watches for that itself."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _with_progress(results: Iterable[Item], todo: Sequence[Job], total: int) -> Iterator[Item]:
    return counted(results, label(todo[0].recipe.source), total, "run")
