"""`accept`: store the baselines that CI's reports propose, with no run."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, digest
from pytest_tadeval.baselines.store import Store
from pytest_tadeval.commands.settings import configured_folder
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.reports.table import Detail, ScoreTable, entry_title
from pytest_tadeval.reports.views import document, terminal
from pytest_tadeval.verdict.result import Proposal, Result
from pytest_tadeval.wording import check_title, count, printable


def accept(reports: list[Path], root: Path, baseline_dir: str | None) -> int:
    store = Store(root.resolve(), baseline_dir or configured_folder(root.resolve()))
    try:
        results = [result for path in reports for result in document.read(path)]
    except BaselineError as error:
        raise BaselineError(
            f"{error} Give the report that --tad-report=NAME.json wrote. If another release wrote "
            "it, rerun CI."
        ) from None
    due = {}
    for key, (result, proposal) in _proposals(results).items():
        _ensure_ours(store, key)
        stored = store.get(key)
        if stored == proposal.record:
            continue
        if digest(stored) != proposal.replaces:
            raise BaselineError(
                f"The baseline of {entry_title(key)} is not the one that the report was made "
                "against. Check out that commit, or rerun CI. Nothing was changed."
            )
        due[key] = (replace(result, accepted=True), proposal.record)
    store.apply({key: record for key, (_, record) in due.items()})
    table = ScoreTable([result for result, _ in due.values()])
    for text, _ in terminal.render(table, Detail.MOVED):
        print(text)
    print(f"Recorded {count(len(due), 'baseline')}" + (": review and commit." if due else "."))
    refused = [result for result in results if result.outcome.fails and not result.proposal]
    for result in refused:
        title = printable(check_title(result.test, result.name))
        print(f"Cannot accept {title}: it is {result.outcome}, with no record.")
    return 1 if refused else 0


def _proposals(results: Iterable[Result]) -> dict[Key, tuple[Result, Proposal]]:
    found: dict[Key, tuple[Result, Proposal]] = {}
    for result in results:
        if result.key and result.proposal:
            _, first = found.setdefault(result.key, (result, result.proposal))
            if first != result.proposal:
                raise BaselineError(
                    f"The reports disagree on {entry_title(result.key)}. Accept only one."
                )
    return found


def _ensure_ours(store: Store, key: Key) -> None:
    """A report may name only the file that a test module under the root would write itself."""
    printed = key.file.isprintable() and key.test.isprintable()
    module = store.root / f"{key.module}.py"
    exists = os.path.isfile(module)  # noqa: PTH113, as Path.is_file raises for too long a name
    inside = printed and exists and module.resolve().is_relative_to(store.root)
    if not inside or store.key(module, key.test, key.check) != key:
        raise BaselineError(
            f"The report names {key.file!r}, which is not the baseline file of a test under "
            f"{store.root} with tad_baseline_dir={store.baseline_dir}. Run this from pytest's "
            "rootdir or pass --root, and pass --baseline-dir if the report's job sets another."
        )
