"""Follow a definition's names through the files that define them. Nothing is imported."""

from __future__ import annotations

import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pytest_tadeval.detectors.digest_syntax import (
    VARIABLE,
    Definition,
    Dotted,
    Import,
    ParsedFile,
    parsed,
)

OWN, PLATFORM = "", "platform"

# Their versions differ between the Pythons of one project, so they are no part of a digest.
_PLATFORM = {"numpy", "pandas", "scipy", "numba", "pytest", "_pytest", "pytest_tadeval"}
# Reading these would take seconds, so their versions stand for their source.
FRAMEWORKS = {"sklearn", "statsmodels", "torch", "tensorflow", "keras", "jax", "polars"}
_DETECTOR_LIBRARIES = {"river", "pysad", "pyod", "aeon", "sktime", "darts", "stumpy", "TSB_AD"}

_INSTALLED = ("site-packages", "dist-packages")
_COMPILED = (".so", ".pyd", ".pyc")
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
    ours = Path(__file__).parents[1]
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


class ModuleWalk:
    """Gathers a fact for each definition that is reached. A module is its file, or its folder."""

    def __init__(self) -> None:
        self.facts: set[str] = set()
        self.libraries = {OWN, *_DETECTOR_LIBRARIES}
        """The origins whose code counts, whoever calls it."""
        self.entry_files: set[str] = set()
        """The files of the functions that are part of the detector. Whatever these call counts."""
        self.volatile_attributes: set[str] = set()
        self.volatile_names: set[str] = set()
        self.filled: set[str] = set()
        self.source = cache(self._source)
        self._entries = cache(os.listdir)
        self._top_level = cache(_top_level)
        self._above = cache(_above)
        self._child = cache(self._find_child)
        self._seen: set[tuple[str, object]] = set()
        self._pending: list[tuple[str, Dotted]] = []

    def counts(self, module: str, caller: str, is_class: bool = False) -> bool:
        """Whether a module's source belongs in the digest. A framework's version is added here."""
        library = origin(module)
        wanted = library in (*self.libraries, origin(caller)) or caller in self.entry_files
        if library not in FRAMEWORKS:
            return wanted and library != PLATFORM
        if wanted or is_class:
            self._add_version(library)
        return False

    def add(self, file: str, definition: Definition, uses: Iterable[Dotted]) -> None:
        """Add a definition, and what these names mean in it."""
        self.facts.add(f"{_stem(file)}: {definition.checksum}")
        self.volatile_attributes |= definition.volatile
        self.filled |= definition.filled
        for dotted in uses:
            self.use(file, dotted)
            for target in definition.imports.get(dotted[0], ()) if dotted else ():
                self._follow(file, target, dotted[1:])
        for target in definition.imports.get("", ()):
            self._follow(file, target, (VARIABLE,))

    def use(self, module: str, dotted: Dotted) -> None:
        if (module, dotted) not in self._seen:
            self._seen.add((module, dotted))
            self._pending.append((module, dotted))

    def finish(self) -> None:
        while self._pending:
            self._look_up(*self._pending.pop())

    def _source(self, file: str) -> ParsedFile:
        source = parsed(Path(file).read_bytes())
        if origin(file) != OWN:
            self._add_version(origin(file))
        self.volatile_names |= source.volatile
        return source

    def _look_up(self, module: str, dotted: Dotted) -> None:
        if dotted[:1] == ("__version__",):
            return  # a version that git computes changes with every commit
        if module.endswith(_COMPILED):
            self._add_compiled(module)
            return
        is_any = not dotted or dotted[0].startswith(VARIABLE)
        if folder := _package_folder(module):
            names = dotted[:1]
            if is_any and dotted:
                names = tuple(
                    it.partition(".")[0] for it in self._entries(folder) if it[:2] != "__"
                )
            for child in filter(None, (self._child(folder, name) for name in names)):
                self.use(child, dotted if is_any else dotted[1:])
        if not module.endswith(".py"):
            return
        source = self.source(module)
        rest = () if is_any else dotted[1:]
        for name in {*source.statements, *source.imports} if is_any else ("", dotted[0]):
            for statement in source.statements.get(name, ()):
                if (module, statement) not in self._seen:
                    self._seen.add((module, statement))
                    definition = source.definition(statement)
                    self.add(module, definition, definition.uses)
            for target in source.imports.get(name, ()):
                self.facts.add(f"{_stem(module)}: {name} is {tuple(target)}")
                self._follow(module, target, rest)
        for target in source.imports.get("*", ()):
            self._follow(module, target, dotted)

    def _follow(self, caller: str, target: Import, rest: Dotted) -> None:
        path = target.module
        if target.level:
            module = self._above(caller, target.level)
        else:
            module, path = self._top_level(path[0]), path[1:]
        if module and self.counts(module, caller):
            for name in path:
                module = self._child(_package_folder(module), name)
            if module:
                self.use(module, target.names + rest)

    def _find_child(self, folder: str, name: str) -> str:
        """The module of this name in a package's folder, or "" if there is none."""
        # The listing tells the class `loda` from `LODA.py` where the disk does not.
        entries = self._entries(folder) if folder and name else []
        if name in entries and Path(folder, name).is_dir():
            return _as_package(Path(folder, name))
        compiled = (it for it in entries if it.endswith(_COMPILED) and it.startswith(f"{name}."))
        file = f"{name}.py" if f"{name}.py" in entries else next(compiled, "")
        return file and f"{folder}{os.sep}{file}"

    def _add_version(self, library: str) -> None:
        self.facts.add(f"{library} {_version(library)}")

    def _add_compiled(self, file: str) -> None:
        """A binary differs between platforms, so its version or its sources stand in for it."""
        if origin(file) == OWN:
            self.facts.add(_native_sources(Path(file)))
        else:
            self._add_version(origin(file))


@cache
def _stem(file: str) -> str:
    # A module's full name depends on pytest's import mode, and its path on the machine.
    return Path(file).stem


@cache
def _package_folder(module: str) -> str:
    if module.endswith("__init__.py"):
        return str(Path(module).parent)
    return "" if module.endswith((".py", *_COMPILED)) else module


def _as_package(folder: Path) -> str:
    return str(file if (file := folder / "__init__.py").exists() else folder)


def _above(file: str, level: int) -> str:
    """The package that a relative import starts from."""
    return "".join(map(_as_package, Path(file).parents[level - 1 : level]))


def _top_level(name: str) -> str:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None and name not in sys.modules:
        spec = find_spec(name)
    if spec is None:
        return ""
    folders = spec.submodule_search_locations or ()
    return str(spec.origin) if spec.has_location else next(iter(folders), "")


@cache
def _version(library: str) -> str:
    from importlib import metadata

    version = getattr(sys.modules.get(library), "__version__", None)
    if version is None:
        version = " ".join(
            map(metadata.version, metadata.packages_distributions().get(library, ()))
        )
    return str(version).partition("+")[0]  # torch's "+cpu" names the platform


@cache
def _native_sources(binary: Path) -> str:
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
