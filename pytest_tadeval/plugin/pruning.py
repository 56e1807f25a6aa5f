"""Proving that a baseline is stale. Whatever cannot be proved unused is kept."""

from __future__ import annotations

import tokenize
from collections.abc import Generator, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_tadeval.errors import BaselineError
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.wording import number

if TYPE_CHECKING:
    from pytest_tadeval.baselines.record import Key
    from pytest_tadeval.baselines.store import Store
    from pytest_tadeval.verdict.samples import Samples

STALE = "tadeval_stale"


def full_name(node: pytest.Item | pytest.Collector) -> str:
    """A test's classes, name and parameters, as in "TestTrees::test_cardio[3]"."""
    inside = [each for each in node.listchain() if not isinstance(each, pytest.Directory)]
    return "::".join(
        each.name for each in inside if not isinstance(each, pytest.Session | pytest.File)
    )


class Inventory:
    """Which tests exist, which of them passed, and which baselines they used."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.folders: set[Path] = set()
        self.children: dict[tuple[Path, str], list[str]] = {}
        """What each module and class holds, before -k, -m or --lf leave anything out."""
        self.passed: dict[str, bool] = {}
        self.used: set[Key] = set()

    @cached_property
    def store(self) -> Store:
        from pytest_tadeval.baselines.store import Store

        return Store(self.config.rootpath)

    # The innermost wrapper, because --lf filters the report in a wrapper of its own.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Directory):
            self.folders.add(collector.path)
        elif isinstance(collector, pytest.Module | pytest.Class):
            # --lf also answers for whole modules with an empty report, without importing them.
            faked = not report.result and self.config.getoption("lf", False)
            if report.passed and not faked:
                names = [child.name for child in report.result]
                self.children[collector.path, full_name(collector)] = names
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            self.passed[report.nodeid] = False
        elif report.when == "call" and not hasattr(report, "context"):  # not a subtest
            self.passed.setdefault(report.nodeid, True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Under xdist, hand over the stale keys. A worker that crashes so prunes nothing."""
        output: dict[str, Any] | None = getattr(self.config, "workeroutput", None)
        if output is not None:
            output[STALE] = [(key.file, key.test, key.check) for key in self.stale(session)]

    def stale(self, session: pytest.Session) -> list[Key]:
        if not self.used and not self.config.stash[OPTIONS].asked:
            return []
        return list(_stale_keys(self, session.items))


INVENTORY = pytest.StashKey[Inventory]()
_ORPHANS = pytest.StashKey["dict[tuple[str, str | None], list[Key]]"]()
_MOST_COMPARED = 20


def _stale_keys(inventory: Inventory, items: Iterable[pytest.Item]) -> Iterator[Key]:
    """The entries whose test passed without using them, or is gone."""
    passed = {(item.path, full_name(item)) for item in items if inventory.passed.get(item.nodeid)}
    # Parameters can depend on what is installed, so they count as gone only if their
    # function passed with other parameters.
    functions_passed = {(module, _function(test)) for module, test in passed}
    for key, module, absence in _entries(inventory):
        unused = (module, key.test) in passed and key not in inventory.used
        dropped = absence == "parameters" and (module, _function(key.test)) in functions_passed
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
