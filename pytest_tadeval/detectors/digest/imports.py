"""Follow a detector's code through the project's files. Nothing is imported to do so.

A module counts as a whole, with all that it imports, and so does a package that is imported itself.
But a package's `__init__.py` may import every model. So to take a name from a package, or to import
one of its modules, reaches only that.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Collection
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pytest_tadeval.detectors.digest.origins import Versions, is_test_module, libraries_of
from pytest_tadeval.detectors.digest.settings import file_checksum
from pytest_tadeval.detectors.digest.syntax import Source, stamp_of

_NATIVE = (".pyx", ".pxd", ".pxi", ".rs", ".c", ".cc", ".cpp", ".h", ".hpp", ".f90")
# In a test module, a file with one of these suffixes holds the data to test on.
_DATA = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".gz", ".npy", ".npz")
_NOT_SOURCES = ("build", "target", "site-packages")
_REACHED: dict[frozenset[Path], ReachedCode] = {}


def reached_by(files: frozenset[Path]) -> ReachedCode:
    """Return the code that these files reach. It is followed again only if a file has changed."""
    known = _REACHED.get(files)
    if not known or any(stamp_of(file) != stamp for file, stamp in known.stamps.items()):
        _REACHED[files] = ReachedCode(files)
    return _REACHED[files]


class ReachedCode:
    """The project's code that some files reach, and the libraries in which it ends."""

    def __init__(self, files: frozenset[Path]) -> None:
        self.facts: set[str] = set()
        self.strings: set[str] = set()
        self.stamps: dict[Path, object] = {}
        self.versions: Versions = {}
        # Each entry is a module with the dotted name that is taken from it, or None for no name.
        self._pending: list[tuple[Path, tuple[str, ...] | None]] = [(file, None) for file in files]
        seen = set()
        for file, names in self._pending:
            if (versions := libraries_of(file)) is not None:
                self.versions |= versions
            # A version that git computes changes with every commit.
            elif (file, names) not in seen and names != ("__version__",):
                seen.add((file, names))
                if file not in self.stamps:
                    self._add(file)
                if file.stem == "__init__" and names is not None:
                    self._add_exports(file, names)

    def _add(self, file: Path) -> None:
        stamp = self.stamps[file] = stamp_of(file)
        is_package = file.stem == "__init__"
        # Python runs a package's `__init__.py` before it imports any of its modules.
        if (package := file.parents[is_package] / "__init__.py").exists():
            self._pending.append((package, None))
        if file.suffix != ".py":
            self.facts |= _native_sources(file)
            return
        source, data = Source(file, stamp), _DATA if is_test_module(file) else ()
        self.facts.add(f"{file.stem}: {source.checksum}")
        self.strings.update(text for text in source.strings if not text.endswith(data))
        self._follow(file, source.names if is_package else source.imports)
        # A module that a package imports whole, as in `from . import defaults`, may configure it.
        for name, targets in source.imports.items() if is_package else ():
            is_whole = targets & {f".{name}", f"{file.parent.name}.{name}"}
            if is_whole and (module := file.with_name(f"{name}.py")).exists():
                self._pending.append((module, ()))
        if "import_module" in source.names and (own := file.with_name("__init__.py")).exists():
            # The name of what it imports may be computed, so all of its own package counts.
            self._pending.append((own, ()))

    def _add_exports(self, file: Path, names: tuple[str, ...]) -> None:
        """Add what a dotted name means in a package, or all of the package if there is no name."""
        modules = _modules_in(file.parent)
        if not names:
            self._pending += [(it, ()) for it in modules.values() if not is_test_module(it)]
            self._follow(file, Source(file, self.stamps[file]).imports)
        elif names[0] in modules:
            self._pending.append((modules[names[0]], names[1:]))
        else:
            self._follow(file, names[:1])

    def _follow(self, file: Path, names: Collection[str]) -> None:
        """Add what the imports of a file bind to these names. A star import may bind any."""
        imports = Source(file, self.stamps[file]).imports
        for name in imports.keys() & {*names, "*"} if names else ():
            for target in imports[name]:
                self.facts.add(f"{file.stem}: {name} is {target}")
                path = tuple(filter(None, target.split(".")))
                if level := len(target) - len(target.lstrip(".")):
                    self._pending.append((file.parents[level - 1] / "__init__.py", path))
                elif module := _top_level(path[0]):
                    self._pending.append((module, path[1:]))


def _modules_in(package: Path) -> dict[str, Path]:
    """Return a package's modules. Unlike a path on Windows, their names tell `LODA` from `loda`."""
    return {
        name: entry if entry.suffix else entry / "__init__.py"
        for entry in sorted(package.iterdir(), key=lambda entry: entry.suffix == ".py")
        if (name := entry.name.partition(".")[0]).isidentifier() and name[:2] != "__"
        if entry.suffix in (".py", ".so", ".pyd") or (not entry.suffix and entry.is_dir())
    }


def _top_level(name: str) -> Path | None:
    """Return the file of a top-level module. For a namespace package, it does not exist."""
    spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
    if spec and spec.has_location:
        return Path(str(spec.origin))
    folders = (spec and spec.submodule_search_locations) or ()
    return next((Path(folder, "__init__.py") for folder in folders), None)


@cache
def _native_sources(binary: Path) -> set[str]:
    """A compiled module differs between platforms, so its project's sources stand in for it."""
    markers = ("pyproject.toml", "setup.py")
    project = next(it for it in binary.parents if any((it / name).exists() for name in markers))
    facts = set()
    for folder, folders, names in os.walk(project):
        folders[:] = [it for it in folders if it[0] != "." and it not in _NOT_SOURCES]
        # Cython writes a C or C++ file beside each of its own.
        made = {
            name.replace(".pyx", it) for name in names for it in (".c", ".cpp") if ".pyx" in name
        }
        files = [Path(folder, it) for it in names if it.endswith(_NATIVE) and it not in made]
        facts |= {file_checksum(file, stamp_of(file)) for file in files}
    if not facts or "site-packages" in binary.parts:
        raise FileNotFoundError(f"{binary} has no sources.")
    return facts
