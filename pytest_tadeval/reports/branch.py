"""--tad-base: the baselines in the work tree against those at which the branch began."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.baselines.revisions import Files, Repository, records_in
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.reports.changes import BaseChanges, Change, ChangeKind
from pytest_tadeval.reports.differences import differences
from pytest_tadeval.reports.table import node_of
from pytest_tadeval.verdict.result import Result


class Base(NamedTuple):
    revision: str
    commit: str


def find_base(revision: str, root: Path) -> Base:
    """The merge base of a revision and HEAD. What the revision gained since is not the branch's."""
    return Base(revision, Repository(root).merge_base(revision, "HEAD"))


def since(
    base: Base, root: Path, results: Sequence[Result], stale: Collection[Key] = ()
) -> BaseChanges:
    """What the branch changed. A `stale` baseline is still on disk, but it guards nothing."""
    # With `pytest -c ci/pytest.ini`, the tests lie outside of pytest's root.
    files = {key.file for result in results if (key := result.key)}
    top = Path(os.path.commonpath([root, *(os.path.normpath(root / file) for file in files)]))
    repository = Repository(top)

    def from_root(files: Files) -> Files:
        return {Path(os.path.relpath(top / it, root)).as_posix(): files[it] for it in files}

    was, now = from_root(repository.files_at(base.commit)), from_root(repository.work_tree())
    touched = {name for name in was | now if was.get(name) != now.get(name)}
    touched |= {key.file for key in stale}
    changes: list[Change] = []
    before = _readable(was, touched, f"at {base.revision}", changes)
    after = _readable(now, touched, "in the work tree", changes)
    for key in stale:
        after.pop(key, None)
    found = [it for it in differences(before, after) if it.renamed_from or it.before != it.after]
    for difference in sorted(found, key=lambda it: it.worst):
        changes += difference.changes()
    changes += _loosened_in_tests(results, changes)
    changes.sort(key=lambda change: list(ChangeKind).index(change.kind))
    return BaseChanges(*base, tuple(_with_node_ids(changes, results)))


def _readable(
    files: Files, wanted: set[str], place: str, changes: list[Change]
) -> dict[Key, Record]:
    """The records of the files that can be read, so that a branch which mends one is not stuck."""
    records: dict[Key, Record] = {}
    for name in sorted(wanted & files.keys()):
        try:
            records |= records_in(name, files[name], place)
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


def _with_node_ids(changes: list[Change], results: Sequence[Result]) -> Iterator[Change]:
    node_ids = {node_of(result.key): result.test for result in results if result.key}
    return (replace(it, test=node_ids.get(it.test, it.test)) for it in changes)
