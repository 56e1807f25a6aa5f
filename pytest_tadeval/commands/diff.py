"""`diff`: what changed between two sets of baselines."""

import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.baselines.revisions import Files, Repository, is_baseline, records_in
from pytest_tadeval.commands.settings import configured_folder
from pytest_tadeval.errors import BaselineError, InputError
from pytest_tadeval.reports.review.differences import Difference, differences
from pytest_tadeval.reports.table import Detail, ScoreTable, entry_title
from pytest_tadeval.reports.views import markdown as markdown_view
from pytest_tadeval.reports.views import values
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import printable

_is_folder = os.path.isdir  # Path.is_dir raises an error for a name that is too long


def diff(old: str, new: str | None, verbose: bool, markdown: bool, baseline_dir: str | None) -> int:
    git = Repository(Path(), baseline_dir or configured_folder(Path.cwd()))
    sides = _sides(old, new, git)
    before, after = (_records(files, name) for name, files in sides)
    if not before and not after:
        raise BaselineError(
            f"Neither {sides[0][0]} nor {sides[1][0]} holds a baseline in a folder named "
            f"{git.baseline_dir}. --baseline-dir gives another name."
        )
    found = differences(before, after)
    results = [_shown(each) for each in found if each.after]
    gone = [f"Deleted: {entry_title(each.key)}" for each in found if not each.after]
    if markdown:
        print(markdown_view.render(ScoreTable(results, errors=gone)), end="")
    else:
        changed = [
            it
            for it in results
            if verbose or it.outcome is not Outcome.UNCHANGED or it.notes or it.changes
        ]
        detail, width = Detail.ALL if verbose else Detail.NORMAL, shutil.get_terminal_size().columns
        shown = [text for text, _ in values.by_row(ScoreTable(changed), detail, width)]
        print(*shown, *map(printable, gone), ScoreTable(results).summary(), sep="\n")
    return int(any(change.kind.concerns for each in found for change in each.changes()))


def _shown(difference: Difference) -> Result:
    """The result, with a note on each change that its rows do not show."""
    result = difference.result.noted(*difference.notes)
    # Without a detector there is no leaderboard: `diff` sets each check against its own past.
    return replace(result, detector="", accepted=result.outcome is Outcome.NEW)


def _sides(old: str, new: str | None, git: Repository) -> list[tuple[str, Files]]:
    """The name and the files of each side."""
    if "" in (old, new):  # as from an unset variable; a Path would read it as this folder
        raise InputError("An empty name is neither a folder nor a git revision.")
    if ".." in old and ".." not in Path(old).parts and not _is_folder(old):
        if new is not None:
            raise InputError(f"{old} names both sides, which leaves no place for {new}.")
        start, end = git.span(old)
        return [(commit[:7], git.files_at(commit)) for commit in (start, end)]
    if new is None and not _is_folder(old):
        return [(old, _named(old, git)), ("the work tree", git.work_tree())]
    return [(name, _named(name, git)) for name in (old, new or ".")]


def _named(name: str, git: Repository) -> Files:
    if _is_folder(name):
        return _in_folder(Path(name), git.baseline_dir)
    try:
        return git.files_at(git.resolve(name))
    except BaselineError as error:
        raise BaselineError(f"{name} is neither a folder nor a git revision: {error}") from None


def _in_folder(folder: Path, baseline_dir: str) -> Files:
    """The files of a project, or else of a baselines folder itself, under whatever name."""
    names = (
        path.relative_to(folder).as_posix() for path in folder.rglob(f"{baseline_dir}/*/*.json")
    )
    paths = {name: folder / name for name in names if is_baseline(name, baseline_dir)}
    if not paths and folder != Path():
        paths = {f"{baseline_dir}/{it.parent.name}/{it.name}": it for it in folder.glob("*/*.json")}
    return {name: formats.read_bytes(path) for name, path in paths.items()}


def _records(files: Files, source: str) -> dict[Key, Record]:
    parsed = (records_in(name, content, f"in {source}") for name, content in sorted(files.items()))
    return {key: record for records in parsed for key, record in records.items()}
