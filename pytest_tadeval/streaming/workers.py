"""Spread runs over joblib, with the results and the errors of a serial run."""

from __future__ import annotations

import inspect
import io
import pickle
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from types import ModuleType
from typing import Any, TypeVar

from pytest_tadeval.detectors import label
from pytest_tadeval.detectors.generators import GENERATORS, GLOBALS, global_generator
from pytest_tadeval.errors import DetectorError, InputError, TadError
from pytest_tadeval.progress import counted
from pytest_tadeval.streaming.scoring import Job, Scored, score

Item = TypeVar("Item")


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
    if worker_count(jobs) == 1 or len(todo) == 1:
        return list(_with_progress(map(score, todo), todo))
    from concurrent.futures import BrokenExecutor

    import joblib

    # The longest go first, so that no worker starts one when the others are about to finish.
    order = sorted(range(len(todo)), key=lambda index: -todo[index].points.values.size)
    calls = (joblib.delayed(_work)(index, _PickledJob(todo[index])) for index in order)
    parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
    try:
        results = dict(_with_progress(parallel(calls), todo))
    except TadError as error:
        # joblib's frames say nothing. The worker's own traceback stays, as the cause.
        raise error.with_traceback(None) from error.__cause__
    except BrokenExecutor as error:
        raise DetectorError(
            f"A worker process died while it ran {label(todo[0].recipe.source)}. The detector may "
            "have crashed or run out of memory: run it with one job to see where."
        ) from error
    return [results[index] for index in range(len(todo))]


def _work(index: int, pickled: _PickledJob) -> tuple[int, Scored]:
    return index, score(pickled.open())


def _with_progress(results: Iterable[Item], todo: Sequence[Job]) -> Iterator[Item]:
    return counted(results, label(todo[0].recipe.source), len(todo), "run")


class _PickledJob:
    """A job that a thread takes as it is, and that a process unpickles inside its task.

    There, a failure is an ordinary error rather than the death of the worker.
    """

    def __init__(self, job: Job) -> None:
        self.job: Job | None = job
        self.name = label(job.recipe.source)
        self.path = list(sys.path)
        try:
            self.content = _pickled(job)
        except Exception as error:
            raise DetectorError(self._cannot_travel(error)) from error

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "job": None}

    def open(self) -> Job:
        if self.job is not None:
            return self.job
        # Workers are reused, and pytest adds to the path as it collects.
        sys.path.extend(folder for folder in self.path if folder not in sys.path)
        try:
            job: Job = pickle.loads(self.content)
        except Exception as error:
            raise DetectorError(self._cannot_travel(error)) from error
        return job

    def _cannot_travel(self, error: Exception) -> str:
        return (
            f"{self.name} cannot be sent to a worker process: {type(error).__name__}: {error}. "
            "Pass a factory that makes what cannot be pickled, or use one job."
        )


def _pickled(job: Job) -> bytes:
    """Pickle the job with the code of test modules, which a worker may be unable to import."""
    import cloudpickle

    checked = set(cloudpickle.list_registry_pickle_by_value())

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: object) -> object:
            if isinstance(part, GENERATORS) and part in GLOBALS:
                # As in `from random import gauss`: a copy of it would never be seeded.
                return global_generator, (GLOBALS.index(part),)
            has_code = inspect.isclass(part) or inspect.isfunction(part) or inspect.ismodule(part)
            module = inspect.getmodule(part) if has_code else None
            if module and module.__name__ not in checked:
                checked.add(module.__name__)
                if sys.modules.get(module.__name__) is module and _is_local(module):
                    cloudpickle.register_pickle_by_value(module)
                    registered.callback(cloudpickle.unregister_pickle_by_value, module)
            return super().reducer_override(part)

    with ExitStack() as registered, io.BytesIO() as file:
        Pickler(file).dump(job)
        return file.getvalue()


def _is_local(module: ModuleType) -> bool:
    """Whether this is a test module or a conftest, or else one that no import would find."""
    package, last = module.__name__.partition(".")[0], module.__name__.rpartition(".")[2]
    is_source = str(getattr(module, "__file__", "")).endswith(".py")
    if package in sys.stdlib_module_names or not is_source:
        return False
    if last == "conftest" or last.startswith("test_") or last.endswith("_test"):
        return True
    return not any(finder.find_spec(package, None) for finder in sys.meta_path)
