"""Proving that a baseline is unused. Whatever cannot be proved unused is kept."""

from __future__ import annotations

import tokenize
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_tadeval.baselines.record import Key
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.plugin.inventory import INVENTORY, Inventory, full_name
from pytest_tadeval.wording import number

if TYPE_CHECKING:
    from pytest_tadeval.verdict.samples import Samples

_ORPHANS = pytest.StashKey[dict[tuple[str, str | None], list[Key]]]()
_MOST_COMPARED = 20


def stale_keys(inventory: Inventory, items: Iterable[pytest.Item]) -> Iterator[Key]:
    """The entries whose test passed without using them, or is gone."""
    passed = {(item.path, full_name(item)) for item in items if inventory.passed.get(item.nodeid)}
    # Parameters can depend on what is installed, so a function must have run to vouch for them.
    vouching = {(module, _function(test)) for module, test in passed}
    for key, module, absence in _entries(inventory):
        unused = (module, key.test) in passed and key not in inventory.used
        dropped = absence == "parameters" and (module, _function(key.test)) in vouching
        if unused or dropped or absence == "test":
            yield key


def rename_hint(config: pytest.Config, key: Key, samples: Samples) -> tuple[str, ...]:
    """Point a check without a baseline to an entry on the same data whose test is gone."""
    inventory = config.stash[INVENTORY]
    if _ORPHANS not in config.stash:
        orphans = config.stash[_ORPHANS] = {}
        for old, _, absence in _entries(inventory):
            if absence:
                for shared in (_parameters(old.test), None):
                    orphans.setdefault((old.check, shared), []).append(old)
    data = {name: run.identity["data"] for name, run in samples.runs.items()}
    hints = {}
    # Entries with the same parameters are the likeliest, and thousands may share a check's name.
    parameters = _parameters(key.test)
    alike = config.stash[_ORPHANS].get((key.check, parameters))
    for old in (alike or config.stash[_ORPHANS].get((key.check, None), []))[:_MOST_COMPARED]:
        record = inventory.store.entries(old.file)[old.test][old.check]
        if {name: part.data for name, part in record.datasets.items()} == data:
            then = {row: values[0] for row, values in record.rows.items()}
            differences = [
                f"{row[1]} was {number(then[row])} and is {number(value)}"
                for row, value in samples.first.values.items()
                if then.get(row, value) != value
            ]
            verdict = f"its {differences[0]}." if differences else "the scores are the same."
            hints[len(differences)] = (
                f"Was it renamed from {old.test}? That entry is in {old.file},",
                f"and {verdict} --tad-update --tad-prune replaces it.",
            )
    return hints[min(hints)] if hints else ()


def _entries(inventory: Inventory) -> Iterator[tuple[Key, Path | None, str]]:
    """Each entry beside the collected folders, its module, and which part of it is absent."""
    modules = {(path.parent, path.stem): path for path, _ in inventory.children}
    names = {place: set(children) for place, children in inventory.children.items()}
    functions = {place: set(map(_function, children)) for place, children in names.items()}
    mentioned = cache(_mentioned_names)

    def absence(module: Path, test: str) -> str:
        path = _function(test).split("::")
        for depth, name in enumerate(path):
            place = (module, "::".join(path[:depth]))
            if place not in names:
                return ""
            if name not in functions[place]:
                # A test under `if HAS_TORCH:` is in the source, though not collected today.
                return "" if name in mentioned(module) else "test"
        return "" if name + _parameters(test) in names[place] else "parameters"

    for folder in sorted(inventory.folders):
        files = inventory.store.files_beside(folder)
        stems = {path.stem for path in folder.iterdir()} if files else set()
        for file in files:
            stem = Path(file).parent.name
            module = modules.get((folder, stem))
            if module is None and stem in stems:
                continue
            try:
                keys = list(inventory.store.keys(file))
            except BaselineError:
                continue  # the test that needs the file says what is wrong with it
            yield from (
                (key, module, absence(module, key.test) if module else "test") for key in keys
            )


def _function(test: str) -> str:
    return test.partition("[")[0]


def _parameters(test: str) -> str:
    return test.removeprefix(_function(test))


def _mentioned_names(module: Path) -> set[str]:
    """Every name in the module's code, whether or not that code ran."""
    with module.open("rb") as source:
        tokens = tokenize.tokenize(source.readline)
        return {token.string for token in tokens if token.type == tokenize.NAME}
