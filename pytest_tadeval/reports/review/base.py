"""--tad-base: the baselines in the work tree against those at which the branch began."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, Record, Tolerances
from pytest_tadeval.baselines.revisions import Files, Repository, records_in
from pytest_tadeval.baselines.sources import names_in
from pytest_tadeval.baselines.store import FOLDER, Store
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.reports.changes import BaseChanges, Change, ChangeKind
from pytest_tadeval.reports.review.differences import differences
from pytest_tadeval.reports.table import node_of, place
from pytest_tadeval.verdict.result import Outcome, Result, Row

_UNTRACKED = "It was not compared, because git ignores it or it lies outside of this repository."


class Base(NamedTuple):
    revision: str
    commit: str
    baseline_dir: str = FOLDER


def find_base(revision: str, root: Path, baseline_dir: str = FOLDER) -> Base:
    """The merge base of a revision and HEAD. What the revision gained since is not the branch's."""
    return Base(revision, Repository(root).merge_base(revision, "HEAD"), baseline_dir)


def since(
    base: Base,
    root: Path,
    results: Sequence[Result],
    stale: Collection[Key] = (),
    skipped: Collection[Key] = (),
) -> BaseChanges:
    """What the branch did to the baselines, and to the tests that use them.

    `stale` holds the baselines that no test uses, and `skipped` those whose test skipped.
    """
    checked = {key.file for result in results if (key := result.key)}
    # With `pytest -c ci/pytest.ini` the tests lie outside of the root, perhaps on another drive.
    paths = [os.path.normpath(root / file) for file in checked if not Path(file).drive]
    git, store = (
        Repository(Path(os.path.commonpath([root, *paths])), base.baseline_dir),
        Store(root),
    )
    was, now = (
        {store.name(git.folder / name): content for name, content in files.items()}
        for files in (git.files_at(base.commit), git.work_tree())
    )
    changes = [
        Change(ChangeKind.UNREADABLE, file, note=_UNTRACKED)
        for file in sorted(checked)
        if store.located(Key(file, "", "")).file not in now and (root / file).exists()
    ]
    deleted, unused = _without_tests(git, base.commit, root, stale, skipped)
    tolerated = [it for it in results if any(map(_is_tolerated_drop, it.scores))]
    touched = {name for name in was | now if was.get(name) != now.get(name)}
    touched |= {key.file for key in (*deleted, *unused, *(it.key for it in tolerated)) if key}
    before = _readable(was, touched, f"at {base.revision}", changes)
    after = _readable(now, touched, "in the work tree", changes)
    after = {key: record for key, record in after.items() if key not in deleted}
    found = [it for it in differences(before, after) if it.renamed_from or it.before != it.after]
    for difference in sorted(found, key=lambda it: place(it.result)):
        changes += difference.changes()
    for key in sorted(unused.keys() & before.keys() & after.keys()):
        where = node_of(key), key.check, before[key].detector
        changes.append(Change(ChangeKind.UNUSED, *where, note=unused[key]))
    changes += _loosened_in_tests(results, changes)
    changes += _tolerated_in_format_1(tolerated, after)
    changes.sort(key=lambda change: list(ChangeKind).index(change.kind))
    node_ids = {node_of(result.key): result.test for result in results if result.key}
    named = tuple(replace(it, test=node_ids.get(it.test, it.test)) for it in changes)
    return BaseChanges(base.revision, base.commit, named)


def _without_tests(
    git: Repository, commit: str, root: Path, stale: Collection[Key], skipped: Collection[Key]
) -> tuple[set[Key], dict[Key, str]]:
    """The baselines whose test the branch deleted, and a note for each other that is unused.

    Only a run of the base could tell whether those others were in use there, so the notes do
    not say that the branch is the cause.
    """

    paths = {key.module: root / f"{key.module}.py" for key in (*stale, *skipped)}
    files = {it: Path(os.path.relpath(path, git.folder)).as_posix() for it, path in paths.items()}
    at_base = git.files_at(commit, set(files.values())) if files else {}
    sources = {
        module: (at_base.get(files[module], b""), path.read_bytes() if path.is_file() else b"")
        for module, path in paths.items()
    }
    names = cache(names_in)
    deleted, unused = set(), {}
    for key in stale:
        was, now = map(names, sources[key.module])
        parts = key.test.partition("[")[0].split("::")
        if (was - now).intersection(parts):
            deleted.add(key)
        elif parts[0] in was:
            unused[key] = "No test checks it in this run."
    for key in skipped:
        old, new = sources[key.module]
        if old.splitlines() != new.splitlines():
            unused[key] = "Its test skipped in this run, and the branch edits the test's file."
    return deleted, unused


def _readable(
    files: Files, wanted: set[str], version: str, changes: list[Change]
) -> dict[Key, Record]:
    """The baselines of the wanted files. A damaged file is added to `changes`, and is no error.

    Otherwise a branch that mends a damaged file could never pass.
    """
    records: dict[Key, Record] = {}
    for name in sorted(wanted & files.keys()):
        try:
            records |= records_in({name: files[name]}, version)
        except BaselineError as error:
            changes.append(Change(ChangeKind.UNREADABLE, name, note=str(error)))
    return records


def _loosened_in_tests(results: Sequence[Result], known: list[Change]) -> list[Change]:
    """A test can widen its tolerance and leave its baseline as it is."""
    said = {(change.test, change.check, change.note) for change in known}
    return [
        Change(ChangeKind.LOOSENED, node_of(key), key.check, result.detector, note=line)
        for result in sorted(results, key=lambda it: (it.test, it.name))
        for line in result.loosened
        if (key := result.key) and (node_of(key), key.check, line) not in said
    ]


def _is_tolerated_drop(row: Row) -> bool:
    usual = Tolerances().share * row.span
    return row.outcome is Outcome.WITHIN_NOISE and usual < row.loss <= (row.tolerance or 0)


def _tolerated_in_format_1(results: list[Result], stored: dict[Key, Record]) -> Iterator[Change]:
    """Format 1 cannot say whether a wide tolerance is new, so the drops that pass are shown."""
    for result in sorted(results, key=lambda it: (it.test, it.name)):
        if (key := result.key) and key in stored and stored[key].tolerance is None:
            for it in filter(_is_tolerated_drop, result.scores):
                note = f"It passes at a tolerance of {it.text(it.tolerance)}, which may be new."
                where = node_of(key), key.check, result.detector, it.dataset, it.metric
                yield Change(ChangeKind.LOOSENED, *where, it.baseline, it.now, note, it.unit)
