"""Follow a definition's names through the files that define them. Nothing is imported."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from pytest_tadeval.detectors.digest.origins import (
    DETECTOR_LIBRARIES,
    FRAMEWORKS,
    OWN,
    PLATFORM,
    native_sources,
    origin,
    version_of,
)
from pytest_tadeval.detectors.digest.syntax import (
    VARIABLE,
    Definition,
    Dotted,
    Import,
    ParsedFile,
    parsed,
)

NAMES_CHANCE = "chance"
"""The fact that the project's own code speaks of random numbers, seeds or hash()."""

_COMPILED = (".so", ".pyd", ".pyc")

Answer = TypeVar("Answer")


class _Answers(dict[str, Answer]):
    """What a walk has asked of the disk, each question once."""

    def __init__(self, ask: Callable[[str], Answer]) -> None:
        self._ask = ask

    def __missing__(self, question: str) -> Answer:
        self[question] = self._ask(question)
        return self[question]

    def hold(self) -> bool:
        """Whether the disk still gives these answers."""
        with suppress(OSError, SyntaxError):
            return all(self._ask(question) == answer for question, answer in self.items())
        return False


class ModuleWalk:
    """Gathers a fact for each definition that is reached. A module is its file, or its folder."""

    def __init__(self) -> None:
        self.facts: set[str] = set()
        self.libraries = {OWN, *DETECTOR_LIBRARIES}
        """The origins whose code counts, whoever calls it."""
        self.entry_files: set[str] = set()
        """The files of the functions that are part of the detector. Whatever these call counts."""
        self.volatile_attributes: set[str] = set()
        self.changing: set[str] = set()
        """The names whose values tell of the machine, or of what has run before."""
        self.sources = _Answers(self._source)
        self._entries = _Answers(os.listdir)
        self._top_level = _Answers(_top_level)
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
        self.changing |= definition.changed
        if definition.names_chance and origin(file) == OWN:
            self.facts.add(NAMES_CHANCE)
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
        """Follow the names that were used. An earlier walk serves while no file has changed."""
        start = frozenset(self._pending), frozenset(self.libraries), frozenset(self.entry_files)
        walk = self._from(*start)
        if not all(each.hold() for each in (walk._top_level, walk._entries, walk.sources)):
            self._from.cache_clear()
            walk = self._from(*start)
        self.facts |= walk.facts
        self.volatile_attributes |= walk.volatile_attributes
        self.changing |= walk.changing

    @staticmethod
    @lru_cache(maxsize=256)
    def _from(
        places: frozenset[tuple[str, Dotted]], libraries: frozenset[str], entries: frozenset[str]
    ) -> ModuleWalk:
        walk = ModuleWalk()
        walk.libraries, walk.entry_files = set(libraries), set(entries)
        for place in places:
            walk.use(*place)
        while walk._pending:
            walk._look_up(*walk._pending.pop())
        return walk

    def _source(self, file: str) -> ParsedFile:
        source = parsed(Path(file).read_bytes())
        if origin(file) != OWN:
            self._add_version(origin(file))
        self.changing |= source.volatile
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
                    it.partition(".")[0] for it in self._entries[folder] if it[:2] != "__"
                )
            for child in filter(None, (self._child(folder, name) for name in names)):
                self.use(child, dotted if is_any else dotted[1:])
        if not module.endswith(".py"):
            return
        source = self.sources[module]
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
            module, path = self._top_level[path[0]], path[1:]
        if module and self.counts(module, caller):
            for name in path:
                module = self._child(_package_folder(module), name)
            if module:
                self.use(module, target.names + rest)

    def _find_child(self, folder: str, name: str) -> str:
        """The module of this name in a package's folder, or "" if there is none."""
        # The listing tells the class `loda` from `LODA.py` where the disk does not.
        entries = self._entries[folder] if folder and name else []
        if name in entries and Path(folder, name).is_dir():
            return _as_package(Path(folder, name))
        compiled = (it for it in entries if it.endswith(_COMPILED) and it.startswith(f"{name}."))
        file = f"{name}.py" if f"{name}.py" in entries else next(compiled, "")
        return file and f"{folder}{os.sep}{file}"

    def _add_version(self, library: str) -> None:
        self.facts.add(f"{library} {version_of(library)}")

    def _add_compiled(self, file: str) -> None:
        """A binary differs between platforms, so its version or its sources stand in for it."""
        if origin(file) == OWN:
            self.facts.add(native_sources(Path(file)))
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
