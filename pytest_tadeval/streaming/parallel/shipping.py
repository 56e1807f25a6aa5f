"""Send a job to another process, with all that its scores depend on in this one."""

import inspect
import io
import os
import pickle
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from pytest_tadeval.detectors.digest.origins import file_of, is_test_module, libraries_of
from pytest_tadeval.detectors.generators import GENERATORS, GLOBALS, global_generator
from pytest_tadeval.streaming.deciding import score_and_decide
from pytest_tadeval.streaming.scoring import Job, Scored

# The arguments of `warnings.warn_explicit`.
Warned = tuple[str, type[Warning], str, int]

_OF_IMPORTS = ("__builtins__", "__loader__", "__spec__")


class WorkerFailedError(Exception):
    """Workers cannot make these runs. Only this process can tell if the detector is at fault."""


def packed(job: Job, *, same_machine: bool) -> Callable[[], tuple[Scored, list[Warned]]]:
    """Return a call that makes the job's run in a worker, under the settings of this process."""
    # Sending the project's code as it is now takes a test's patches along. A cluster's workers
    # may be threads of this process, where unpickling a class would overwrite the user's own.
    try:
        content = _pickled(job, _is_the_projects if same_machine else _cannot_be_imported)
    except Exception as error:
        raise WorkerFailedError(f"it could not be sent to a worker: {error!r}") from None
    # The environment may hold secrets, so it never goes to a cluster.
    environment = dict(os.environ) if same_machine else None
    return partial(_run, content, list(sys.path), np.geterr(), environment, Path.cwd())


def _run(
    content: bytes,
    path: list[str],
    numpy_errors: Any,
    environment: dict[str, str] | None,
    folder: Path,
) -> tuple[Scored, list[Warned]]:
    """In a worker, return the job's scores and the warnings that it gave."""
    from threadpoolctl import threadpool_limits

    # Workers are reused, and pytest adds to the path as it collects.
    sys.path.extend(each for each in path if each not in sys.path)
    np.seterr(**numpy_errors)
    if environment is not None:
        # joblib limits each worker's threads through the environment.
        limits = {name: value for name, value in os.environ.items() if "_THREADS" in name}
        os.environ.clear()
        os.environ.update(limits | environment)
        os.chdir(folder)
    try:
        job, filters = pickle.loads(content)
        # The limit that `measures.cost` sets for a timed run does not reach another process.
        threads = threadpool_limits(1) if job.meter else nullcontext()
        with threads, warnings.catch_warnings(record=True) as caught:
            warnings.filters[:] = filters  # type: ignore[index]
            scored = score_and_decide(job)
    except Exception as error:
        raise WorkerFailedError(f"it failed in a worker: {error!r}") from None
    return scored, [(str(it.message), it.category, it.filename, it.lineno) for it in caught]


def _pickled(job: Job, is_sent: Callable[[Path, str], bool]) -> bytes:
    """Pickle a job and the warning filters, with the code of the modules that `is_sent` picks."""
    import cloudpickle

    checked = set(cloudpickle.list_registry_pickle_by_value())

    class CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: object) -> object:
            if issubclass(type(part), GENERATORS) and part in GLOBALS:
                # A copy of the generator behind `from random import gauss` would never be seeded.
                return global_generator, (GLOBALS.index(part),)
            has_code = issubclass(type(part), type | FunctionType | ModuleType)
            module = inspect.getmodule(part) if has_code else None
            if module and (name := module.__name__) not in checked:
                checked.add(name)
                file = file_of(module) if sys.modules.get(name) is module else None
                if file and file.suffix == ".py" and is_sent(file, name):
                    cloudpickle.register_pickle_by_value(module)
                    registered.callback(cloudpickle.unregister_pickle_by_value, module)
            if module and part is module and name in cloudpickle.list_registry_pickle_by_value():
                # cloudpickle's own way never ends for modules that import each other.
                variables = {key: it for key, it in vars(module).items() if key not in _OF_IMPORTS}
                return ModuleType, (name,), variables
            return super().reducer_override(part)

    with ExitStack() as registered, io.BytesIO() as content:
        CodePickler(content).dump((job, warnings.filters))
        return content.getvalue()


def _is_the_projects(file: Path, name: str) -> bool:
    return libraries_of(file) is None


def _cannot_be_imported(file: Path, name: str) -> bool:
    """Whether a module is one that pytest has loaded by its path, or that no import would find."""
    package = name.partition(".")[0]
    return is_test_module(file) or not any(it.find_spec(package, None) for it in sys.meta_path)
