"""--tad-base: the baselines in the work tree against those at which the branch began."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pytest_tadeval.baselines.record import USUAL_TOLERANCES, Key, Record
from pytest_tadeval.baselines.revisions import Files, Repository, records_in
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.reports.changes import BaseChanges, Change, ChangeKind
from pytest_tadeval.reports.review.differences import differences
from pytest_tadeval.reports.table import node_of
from pytest_tadeval.verdict.result import Outcome, Result, Row


class Base(NamedTuple):
    revision: str
    commit: str


def find_base(revision: str, root: Path) -> Base:
    """The merge base of a revision and HEAD. What the revision gained since is not the branch's."""
    return Base(revision, Repository(root).merge_base(revision, "HEAD"))


def since(
    base: Base,
    root: Path,
    results: Sequence[Result],
    stale: Collection[Key] = (),
    unchecked: Collection[Key] = (),
) -> BaseChanges:
    """What the branch changed, also in tests whose baselines are on disk but guard nothing."""
    # With `pytest -c ci/pytest.ini`, the tests lie outside of pytest's root.
    files = {key.file for result in results if (key := result.key)}
    top = Path(os.path.commonpath([root, *(os.path.normpath(root / file) for file in files)]))
    repository = Repository(top)

    def from_root(files: Files) -> Files:
        return {Path(os.path.relpath(top / it, root)).as_posix(): files[it] for it in files}

    was, now = from_root(repository.files_at(base.commit)), from_root(repository.work_tree())
    touched = {name for name in was | now if was.get(name) != now.get(name)}
    silenced = _silenced(repository, base.commit, root, stale, unchecked)
    tolerated = [it for it in results if any(map(_is_tolerated_drop, it.scores))]
    touched |= {key.file for key in (*silenced, *(it.key for it in tolerated)) if key}
    changes: list[Change] = []
    before = _readable(was, touched, f"at {base.revision}", changes)
    after = _readable(now, touched, "in the work tree", changes)
    for key in silenced:
        after.pop(key, None)
    found = [it for it in differences(before, after) if it.renamed_from or it.before != it.after]
    for difference in sorted(found, key=lambda it: it.worst):
        changes += difference.changes()
    changes += _loosened_in_tests(results, changes)
    changes += _tolerated_in_format_1(tolerated, after)
    changes.sort(key=lambda change: list(ChangeKind).index(change.kind))
    return BaseChanges(*base, tuple(_with_node_ids(changes, results)))


def _silenced(
    git: Repository, commit: str, root: Path, stale: Collection[Key], unchecked: Collection[Key]
) -> set[Key]:
    """The baselines whose tests this branch deleted or began to skip, and not an earlier one."""

    def module(key: Key) -> str:
        return Path(os.path.relpath(root / f"{key.module}.py", git.folder)).as_posix()

    was_there = cache(partial(git.mentions, commit))
    skipping = git.edits_with("skip", commit) if unchecked else set()
    deleted = {key for key in stale if was_there(module(key), re.split(r"::|\[", key.test)[0])}
    return deleted | {key for key in unchecked if module(key) in skipping}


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


def _is_tolerated_drop(score: Row) -> bool:
    usual = USUAL_TOLERANCES.share * score.span
    return score.outcome is Outcome.WITHIN_NOISE and usual < score.loss <= (score.tolerance or 0)


def _tolerated_in_format_1(results: list[Result], stored: dict[Key, Record]) -> Iterator[Change]:
    """Format 1 cannot say whether a wide tolerance is new, so the drops that pass are shown."""
    for result in sorted(results, key=lambda it: (it.test, it.name)):
        if (key := result.key) and key in stored and stored[key].is_format_1:
            for it in filter(_is_tolerated_drop, result.scores):
                note = f"It passes at a tolerance of {it.text(it.tolerance)}, which may be new."
                where = node_of(key), key.check, result.detector, it.dataset, it.metric
                yield Change(ChangeKind.LOOSENED, *where, it.baseline, it.now, note, it.unit)


def _with_node_ids(changes: list[Change], results: Sequence[Result]) -> Iterator[Change]:
    node_ids = {node_of(result.key): result.test for result in results if result.key}
    return (replace(it, test=node_ids.get(it.test, it.test)) for it in changes)
