"""Proving that a baseline is stale. Whatever cannot be proved unused is kept."""

import ast
import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, Self

import msgspec
import pytest

from pytest_tadeval.baselines.record import Key, function_of
from pytest_tadeval.baselines.sources import names_in
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.plugin.inventory import Inventory, full_name, takes

Gone = Literal["", "test", "parameters", "perhaps"]

_NAMELESS = re.compile(rb"\bglobals\(\)|^[ \t]+from \S+ import \*", re.MULTILINE)
"""Code that can make tests without naming them. No test of such a module is taken for gone."""


class StoredEntry(NamedTuple):
    key: Key
    module: Path | None
    gone: Gone
    """Whether its test function is gone, or only its parameters.

    It is "perhaps" gone if the function was not collected, and the module's code still names it.
    """


class Survey(msgspec.Struct):
    """What a process knows of the stored baselines when its tests have run."""

    folders: set[str] = set()
    stored: set[Key] = set()
    """The baselines of the paths that pytest was given."""
    stale: set[Key] = set()
    absent: set[Key] = set()
    """The baselines whose test is not among those of its module. Not all of them are stale."""
    used: set[Key] = set()
    skipped: set[Key] = set()
    """The baselines whose test or module skipped."""
    unguarded: set[str] = set()
    """The tests that take `tad_baseline` and have no baseline. Each may be a renamed test."""
    passed: set[str] = set()
    """The tests that passed without a baseline. They need none, or are being recorded now."""

    @classmethod
    def joined(cls, own: Self, encoded: Iterable[str]) -> Self:
        """One process's survey together with those of the workers."""
        surveys = [own, *(msgspec.json.decode(text, type=cls) for text in encoded)]
        columns = zip(*map(msgspec.structs.astuple, surveys), strict=True)
        return cls(*(set().union(*column) for column in columns))

    def encoded(self) -> str:
        return msgspec.json.encode(self).decode()


def survey(inventory: Inventory) -> Survey:
    """An entry is stale if its test passed without using it, or is gone."""
    store, nodes, entries = inventory.store, inventory.nodes, stored_entries(inventory)
    passed = {(node.path, full_name(node)) for node in nodes if inventory.passed(node)}
    # Parameters can depend on what is installed, so they count as gone only if their
    # function passed with other parameters.
    functions_passed = {(module, function_of(test)) for module, test in passed}
    used = set(map(store.located, inventory.used))
    found = Survey(
        folders={store.name(each) for each in inventory.folders},
        stored={it.key for it in entries},
        absent={it.key for it in entries if it.gone},
        used=used,
    )
    for key, module, gone in entries:
        unused = (module, key.test) in passed and key not in used
        dropped = gone == "parameters" and (module, function_of(key.test)) in functions_passed
        if unused or dropped or gone == "test":
            found.stale.add(key)
        elif not inventory.skipped.isdisjoint([(module, key.test), (module, "")]):
            found.skipped.add(key)
    guarded = {(entry.module, entry.key.test) for entry in entries}
    for node in nodes if found.stale else ():
        if takes(node, "tad_baseline") and (node.path, full_name(node)) not in guarded:
            (found.passed if inventory.passed(node) else found.unguarded).add(inventory.title(node))
    found.unguarded.update(_not_collected(inventory, found) if found.stale else ())
    return found


@lru_cache(maxsize=1)
def stored_entries(inventory: Inventory) -> list[StoredEntry]:
    """The entries of the modules that pytest was given, and of deleted modules beside them."""
    return list(_entries(inventory))


def _entries(inventory: Inventory) -> Iterator[StoredEntry]:
    store, config = inventory.store, inventory.config
    names = {place: {node.name for node in nodes} for place, nodes in inventory.children.items()}
    functions = {place: set(map(function_of, children)) for place, children in names.items()}
    mentioned = cache(_mentioned_names)
    bases = {
        (node.path, full_name(node)): _files_of_bases(node.obj)
        for node in inventory.nodes
        if isinstance(node, pytest.Class)
    }

    @cache
    def may_define(file: Path, name: str) -> bool:
        """Whether a file has this name more often than the collected tests and classes explain."""
        named = (it for it in inventory.nodes if function_of(it.name) == name)
        places = {it.reportinfo()[:2] for it in named if isinstance(it, pytest.Item | pytest.Class)}
        counts = mentioned(file)
        return counts is None or counts[name] > sum(path == file for path, _ in places)

    def gone(module: Path, test: str) -> Gone:
        """Follow a test's name through its classes, as far as pytest has collected them."""
        path = function_of(test).split("::")
        for depth, name in enumerate(path):
            place = (module, "::".join(path[:depth]))
            if place not in names:
                return ""
            if name not in functions[place]:
                # A test under `if HAS_TORCH:` is in the source, though not collected today.
                files = (module, *bases.get(place, ()))
                return "perhaps" if any(may_define(file, name) for file in files) else "test"
        return "" if name + test.removeprefix(function_of(test)) in names[place] else "parameters"

    given = {(config.invocation_params.dir / argument).resolve() for argument in config.args}
    below = (it for folder in inventory.skipped_folders for it in folder.rglob(store.baseline_dir))
    for folder in sorted(inventory.folders | {it.parent for it in below}):
        files = store.files_beside(folder)
        beside = sorted(folder.iterdir(), key=inventory.modules.__contains__) if files else []
        modules = {
            store.folder_of(it): it
            for it in beside
            if it.suffix == ".py" or it in inventory.modules
        }
        is_given = not given.isdisjoint((real := folder.resolve(), *real.parents))
        for file in files:
            module = modules.get(file.rpartition("/")[0])
            if module is None or is_given or module in inventory.modules:
                with suppress(BaselineError):  # the test that needs the file says what is wrong
                    for key in store.keys(file):
                        yield StoredEntry(key, module, gone(module, key.test) if module else "test")


def _not_collected(inventory: Inventory, found: Survey) -> Iterator[str]:
    """The tests that pytest did not collect, and that may be a stale baseline's renamed test."""
    store, patterns = inventory.store, inventory.config.getini("python_files")
    was_stale = {function_of(key.test).rpartition("::")[2] for key in found.stale}
    stale_modules = {key.module for key in found.stale}
    classes = {(key.module, key.test.partition("::")[0]) for key in found.stored}
    for node in inventory.nodes:
        if (
            isinstance(node, pytest.Class)
            and (node.path, full_name(node)) not in inventory.children
        ):
            stem = store.name(node.path.with_suffix(""))
            if stem in stale_modules and (stem, full_name(node)) not in classes:
                yield inventory.title(node)
    collected = {(node.path, function_of(node.name)) for node in inventory.nodes}
    folders = inventory.folders | inventory.skipped_folders
    matching = {it for folder in folders for pattern in patterns for it in folder.glob(pattern)}
    for module in filter(Path.is_file, matching):
        files = store.path(store.folder_of(module)).glob("*.json")
        recorded = {it.stem.rpartition(".")[2].casefold() for it in files}
        for name, arguments in _test_functions(module):
            guards = "tad_baseline" in arguments or name in was_stale
            if guards and (module, name) not in collected and name.casefold() not in recorded:
                yield f"{store.name(module)}::{name}"


def _test_functions(module: Path) -> Iterator[tuple[str, list[str]]]:
    """The name and arguments of each test that a module defines, without importing it."""
    try:
        tree = ast.parse(module.read_bytes())
    except (SyntaxError, ValueError):
        yield "*", ["tad_baseline"]  # it may hold any test
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name[:4] == "test":
            yield node.name, [it.arg for it in (*node.args.args, *node.args.kwonlyargs)]


def _files_of_bases(cls: type) -> list[Path]:
    files = (getattr(inspect.getmodule(base), "__file__", None) for base in cls.__mro__[1:])
    return [Path(file) for file in files if file and file.endswith(".py")]


def _mentioned_names(module: Path) -> Counter[str] | None:
    """Count the names in a module's code, or return None if it may make tests of any name."""
    source = module.read_bytes()
    return None if _NAMELESS.search(source) else names_in(source)
