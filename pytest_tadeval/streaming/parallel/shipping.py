"""Send a job to another process, with all that its scores depend on in this one."""

import inspect
import io
import os
import pickle
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from pytest_tadeval.detectors import label
from pytest_tadeval.detectors.generators import GENERATORS, GLOBALS, global_generator
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.streaming.parallel.patches import Checksums, checksums, imported_by
from pytest_tadeval.streaming.scoring import Job, Scored, score

# What nearly every job brings along. These are large, or hold state that differs in a worker.
_NOT_WATCHED = sys.stdlib_module_names | {
    "__main__",
    "_pytest",
    "cloudpickle",
    "joblib",
    "numpy",
    "pandas",
    "pytest",
    "pytest_tadeval",
    "scipy",
}

# In a worker, each module as it was when first seen, before later runs could change it.
_AS_IMPORTED: Checksums = {}

Warned = tuple[str, type[Warning], str, int]
"""The arguments of `warnings.warn_explicit`."""


@dataclass(frozen=True)
class ProcessSettings:
    """The settings of this process that a worker must take over."""

    path: list[str]
    warning_filters: bytes
    numpy_errors: Any
    environment: dict[str, str] | None
    folder: Path | None

    @classmethod
    def here(cls, *, same_machine: bool) -> Self:
        """The environment may hold secrets, so it never goes to a cluster."""
        local = (dict(os.environ), Path.cwd()) if same_machine else (None, None)
        return cls(list(sys.path), _pickled(warnings.filters)[0], np.geterr(), *local)

    def take_over(self) -> None:
        # Workers are reused, and pytest adds to the path as it collects.
        sys.path.extend(folder for folder in self.path if folder not in sys.path)
        np.seterr(**self.numpy_errors)
        if self.environment is not None and self.folder is not None:
            for name in os.environ.keys() - self.environment.keys():
                # joblib limits each worker's threads through the environment.
                if "_THREADS" not in name:
                    del os.environ[name]
            os.environ.update(self.environment)
            os.chdir(self.folder)


@dataclass(frozen=True)
class Shipment:
    """A pickled job. It is unpickled inside the task, where a failure does not kill the worker."""

    name: str
    settings: ProcessSettings
    content: bytes
    packages: set[str]
    """Those whose code the job refers to, and those that they import."""
    code: Checksums

    @classmethod
    def of(
        cls, job: Job, settings: ProcessSettings, known: Checksums, imports: dict[str, set[str]]
    ) -> Self:
        """The shipments of one call share the `known` checksums and each package's `imports`."""
        name = label(job.recipe.source)
        with _travelling(name):
            content, packages = _pickled(job)
        for package in packages - _NOT_WATCHED - imports.keys():
            imports[package] = imported_by(package)
        packages = packages.union(*(imports.get(it, ()) for it in packages)) - _NOT_WATCHED
        known |= checksums(packages, known)
        return cls(name, settings, content, packages, dict(known))

    def run(self) -> tuple[Scored, list[Warned]] | None:
        """Return the scores and the warnings, or None if the sender's code is patched."""
        self.settings.take_over()
        with _travelling(self.name):
            job, filters = map(pickle.loads, (self.content, self.settings.warning_filters))
        if self._is_patched():
            return None
        with warnings.catch_warnings(record=True) as caught:
            warnings.filters[:] = filters  # type: ignore[index]
            try:
                scored = score(job)
            except DetectorError:
                if self._is_patched():
                    return None
                raise
        warned = [(str(it.message), it.category, it.filename, it.lineno) for it in caught]
        # The run may have imported more modules.
        return None if self._is_patched() else (scored, warned)

    def _is_patched(self) -> bool:
        _AS_IMPORTED.update(checksums(self.packages, _AS_IMPORTED))
        return any(
            _AS_IMPORTED.get(module, theirs) != theirs for module, theirs in self.code.items()
        )


@contextmanager
def _travelling(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise DetectorError(
            f"{name} cannot be sent to a worker process: {type(error).__name__}: {error}. "
            "Pass a factory that makes what cannot be pickled, or use one job."
        ) from error


def _pickled(content: object) -> tuple[bytes, set[str]]:
    """Pickle with the code of test modules, which a worker may be unable to import.

    Also return the packages that the worker has to import.
    """
    import cloudpickle

    checked = set(cloudpickle.list_registry_pickle_by_value())
    packages: set[str] = set()

    class CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: object) -> object:
            if isinstance(part, GENERATORS) and part in GLOBALS:
                # As in `from random import gauss`: a copy of it would never be seeded.
                return global_generator, (GLOBALS.index(part),)
            module = _module_of(part)
            if module and module.__name__ not in checked:
                checked.add(module.__name__)
                if sys.modules.get(module.__name__) is module and _is_local(module):
                    cloudpickle.register_pickle_by_value(module)
                    registered.callback(cloudpickle.unregister_pickle_by_value, module)
                else:
                    packages.add(module.__name__.partition(".")[0])
            if inspect.isfunction(part):  # It may import a package only when it is called.
                names = filter(sys.modules.__contains__, part.__code__.co_names)
                packages.update(name.partition(".")[0] for name in names)
            return super().reducer_override(part)

    with ExitStack() as registered, io.BytesIO() as file:
        CodePickler(file).dump(content)
        return file.getvalue(), packages


def _module_of(part: object) -> ModuleType | None:
    has_code = inspect.isclass(part) or inspect.isfunction(part) or inspect.ismodule(part)
    return inspect.getmodule(part) if has_code else None


def _is_local(module: ModuleType) -> bool:
    """Whether this is a test module or a conftest, or else one that no import would find."""
    package, last = module.__name__.partition(".")[0], module.__name__.rpartition(".")[2]
    is_source = str(getattr(module, "__file__", "")).endswith(".py")
    if package in sys.stdlib_module_names or not is_source:
        return False
    if last == "conftest" or last.startswith("test_") or last.endswith("_test"):
        return True
    return not any(finder.find_spec(package, None) for finder in sys.meta_path)
