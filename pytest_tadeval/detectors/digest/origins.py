"""Whose code a file is, and what stands in for source that is not read."""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path

OWN, PLATFORM = "", "platform"

# Their versions differ between the Pythons of one project, so they are no part of a digest.
_PLATFORM = {"numpy", "pandas", "scipy", "numba", "pytest", "_pytest", "pytest_tadeval"}
# Reading these would take seconds, so their versions stand for their source.
FRAMEWORKS = {"sklearn", "statsmodels", "torch", "tensorflow", "keras", "jax", "polars"}
DETECTOR_LIBRARIES = {"river", "pysad", "pyod", "aeon", "sktime", "darts", "stumpy", "TSB_AD"}

_INSTALLED = ("site-packages", "dist-packages")
_NATIVE = {".pyx", ".pxd", ".pxi", ".rs", ".c", ".cc", ".cpp", ".h", ".hpp", ".f90"}


class UnknownCodeError(Exception):
    """Some code has no source to read."""


@cache
def origin(path: str) -> str:
    """OWN for the user's files, PLATFORM for Python and its basics, or else a library's name.

    >>> import json, river
    >>> origin(json.__file__), origin(river.__file__)
    ('platform', 'river')
    """
    if not path:  # a module that is built into Python
        return PLATFORM
    file = Path(path)
    site = next((folder for folder in file.parents if folder.name in _INSTALLED), None)
    if site is not None:
        package = file.relative_to(site).parts[0].partition(".")[0]
        return (
            PLATFORM if package in _PLATFORM else OWN if package in _built_here(site) else package
        )
    python = Path(sysconfig.get_path("stdlib"))
    ours = Path(__file__).parents[2]
    folders = (python, python.with_name("DLLs"), ours)
    return PLATFORM if any(map(file.is_relative_to, folders)) else OWN


@cache
def _built_here(site: Path) -> set[str]:
    """The packages that were installed from a folder, a file or git, as tox does, and no index."""
    found: set[str] = set()
    for note in site.glob("*.dist-info/direct_url.json"):
        record, installer = note.with_name("RECORD"), note.with_name("INSTALLER")
        if record.exists() and not (installer.exists() and b"conda" in installer.read_bytes()):
            lines = record.read_text("utf-8").splitlines()
            found.update(line.partition("/")[0].partition(".")[0] for line in lines)
    return found


@cache
def version_of(library: str) -> str:
    from importlib import metadata

    version = getattr(sys.modules.get(library), "__version__", None)
    if version is None:
        version = " ".join(
            map(metadata.version, metadata.packages_distributions().get(library, ()))
        )
    return str(version).partition("+")[0]  # torch's "+cpu" names the platform


@cache
def native_sources(binary: Path) -> str:
    """A checksum of the Cython, Rust and C files of the project that holds a compiled module."""
    markers = ("pyproject.toml", "setup.py")
    projects = [it for it in binary.parents if any((it / name).exists() for name in markers)]
    is_copy = any(folder.name in _INSTALLED for folder in binary.parents)
    files = list(_native_files(projects[0])) if projects and not is_copy else []
    if not files:
        raise UnknownCodeError
    texts = sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    return hashlib.sha256(b"\0".join(texts)).hexdigest()


def _native_files(project: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(project):
        left_out = ("build", "target", *_INSTALLED)
        folders[:] = [name for name in folders if name[0] != "." and name not in left_out]
        for file in (Path(folder, name) for name in names):
            is_generated = file.suffix in (".c", ".cpp") and f"{file.stem}.pyx" in names
            if file.suffix in _NATIVE and not is_generated:
                yield file
