"""--tad-base: the baselines in the work tree against those at which the branch began."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, Record, function_of
from pytest_tadeval.baselines.revisions import Files, Repository, records_in
from pytest_tadeval.baselines.sources import names_in
from pytest_tadeval.baselines.store import Store
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.reports.changes import BaseChanges, Change, ChangeKind
from pytest_tadeval.reports.review.differences import differences
from pytest_tadeval.reports.table import node_of, place
from pytest_tadeval.verdict.result import Outcome, Result

_UNTRACKED = "It was not compared, because git ignores it or it lies outside of this repository."


def find_base(revision: str, root: Path) -> BaseChanges:
    """The merge base of a revision and HEAD. What the revision gained since is not the branch's."""
    return BaseChanges(revision, Repository(root).merge_base(revision, "HEAD"))


def since(
    base: BaseChanges,
    store: Store,
    results: Sequence[Result],
    stale: Collection[Key] = (),
    skipped: Collection[Key] = (),
) -> BaseChanges:
    """What the branch did to the baselines, and to the tests that use them.

    `stale` holds the baselines that no test uses, and `skipped` those whose test skipped.
    """
    checked = {key.file for result in results if (key := result.key)}
    # With `pytest -c ci/pytest.ini` the tests lie outside of the root, perhaps on another drive.
    paths = [store.path(file) for file in checked if not Path(file).drive]
    git = Repository(Path(os.path.commonpath([store.root, *paths])), store.baseline_dir)
    was, now = (
        {store.name(git.folder / name): content for name, content in files.items()}
        for files in (git.files_at(base.commit), git.work_tree())
    )
    changes = [
        Change(ChangeKind.UNREADABLE, file, note=_UNTRACKED)
        for file in sorted(checked)
        if store.located(Key(file, "", "")).file not in now and store.path(file).exists()
    ]
    deleted, unused = _without_tests(git, base.commit, store, stale, skipped)
    # Parsing is slow, so a file is left out if neither the branch nor this run has news on it.
    wanted = {name for name in was | now if was.get(name) != now.get(name)}
    wanted |= checked | {key.file for key in (*deleted, *unused)}
    before = _readable(was, wanted, f"at {base.revision}", changes)
    after = _readable(now, wanted, "in the work tree", changes)
    after = {key: record for key, record in after.items() if key not in deleted}
    found = [it for it in differences(before, after) if it.renamed_from or it.before != it.after]
    for difference in sorted(found, key=lambda it: place(it.result)):
        changes += difference.changes()
    for key in sorted(unused.keys() & before.keys() & after.keys()):
        where = node_of(key), key.check, before[key].detector
        changes.append(Change(ChangeKind.UNUSED, *where, note=unused[key]))
    changes += (it for result in sorted(results, key=place) for it in _loosened(result, after))
    # A wider tolerance that was also stored is found twice.
    changes = sorted(dict.fromkeys(changes), key=lambda it: list(ChangeKind).index(it.kind))
    node_ids = {node_of(result.key): result.test for result in results if result.key}
    named = tuple(replace(it, test=node_ids.get(it.test, it.test)) for it in changes)
    return replace(base, changes=named)


def _without_tests(
    git: Repository, commit: str, store: Store, stale: Collection[Key], skipped: Collection[Key]
) -> tuple[set[Key], dict[Key, str]]:
    """The baselines whose test the branch deleted, and a note for each other that is unused.

    Only a run of the base could tell whether those others were in use there, so the notes do
    not say that the branch is the cause.
    """
    paths = {key.module: store.path(f"{key.module}.py") for key in (*stale, *skipped)}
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
        parts = function_of(key.test).split("::")
        if (was.keys() - now).intersection(parts):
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


def _loosened(result: Result, stored: dict[Key, Record]) -> Iterator[Change]:
    """A test can widen its tolerance and leave its baseline as it is."""
    if not (key := result.key):
        return
    change = partial(Change, ChangeKind.LOOSENED, node_of(key), key.check, result.detector)
    yield from (change(note=line) for line in result.loosened)
    # Format 1 cannot say whether a wide tolerance is new, so the drops that pass by it are shown.
    for it in result.scores if key in stored and stored[key].tolerance is None else ():
        if it.needs_wide_tolerance and it.outcome is Outcome.WITHIN_NOISE:
            note = f"It passes at a tolerance of {it.text(it.tolerance)}, which may be new."
            yield change(*it.row, it.baseline, it.now, note, it.unit)
