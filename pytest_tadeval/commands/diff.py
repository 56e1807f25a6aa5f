"""`diff`: what changed between two sets of baselines."""

import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.revisions import Files, Repository, records_in
from pytest_tadeval.commands.settings import configured_folder
from pytest_tadeval.errors import BaselineError, InputError
from pytest_tadeval.reports.causes import notes
from pytest_tadeval.reports.review.differences import Difference, differences
from pytest_tadeval.reports.table import ScoreTable, entry_title, is_suite, outcomes_text
from pytest_tadeval.reports.views import markdown as markdown_view
from pytest_tadeval.reports.views import values
from pytest_tadeval.reports.views.lines import fitted
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import printable

_is_folder = os.path.isdir  # Path.is_dir raises an error for a name that is too long


def diff(old: str, new: str | None, verbose: bool, markdown: bool, baseline_dir: str | None) -> int:
    git = Repository(Path(), baseline_dir or configured_folder(Path.cwd()))
    old, new = _sides(old, new, git)
    before = records_in(_named(old, git), f"in {old}")
    later = new or "the work tree"
    after = records_in(_named(new, git) if new else git.work_tree(), f"in {later}")
    if not before and not after:
        raise BaselineError(
            f"Neither {old} nor {later} holds a baseline in a folder named "
            f"{git.baseline_dir}. --baseline-dir gives another name."
        )
    found = differences(before, after)
    # Without a detector there is no leaderboard: `diff` sets each check against its own past.
    results = [
        replace(it.explained, detector="", accepted=_only_adds(it)) for it in found if it.after
    ]
    gone = [f"Deleted: {entry_title(each.key)}" for each in found if not each.after]
    if markdown:
        # These make the exit status 1 although their check passed, so they must not look green.
        concerns = [
            f"{it.kind.capitalize()}: {it.title}. {it.text}"
            for each in found
            if each.after and not each.result.failed
            for it in each.changes()
            if it.kind.concerns
        ]
        print(markdown_view.render(ScoreTable(results, errors=gone + concerns)), end="")
    else:
        changed = [_moved(it) for it in results if it.outcome is not Outcome.UNCHANGED or notes(it)]
        width = shutil.get_terminal_size().columns
        rows = values.by_row(ScoreTable(results if verbose else changed), width)
        table = [text for text, _ in fitted([rows], width)]
        print(*table, *map(printable, gone), outcomes_text(ScoreTable(results).results), sep="\n")
    return int(any(change.kind.concerns for each in found for change in each.changes()))


def _only_adds(it: Difference) -> bool:
    """Tell whether it is a new check or an honest data update, so that nothing is left to store."""
    return not it.before or bool(it.result.changes and not it.result.failed)


def _moved(result: Result) -> Result:
    """Leave out the rows of a suite's datasets that did not move."""
    rows = tuple(row for row in result.scores if row.outcome.moved or not row.dataset)
    return replace(result, scores=rows) if is_suite(result) else result


def _sides(old: str, new: str | None, git: Repository) -> tuple[str, str | None]:
    """The folder or the revision on each side. None stands for the work tree."""
    if "" in (old, new):  # as from an unset variable; a Path would read it as this folder
        raise InputError("An empty name is neither a folder nor a git revision.")
    if _is_folder(old):
        return old, new or "."
    if ".." not in old or ".." in Path(old).parts:
        return old, new
    if new is not None:
        raise InputError(f"{old} names both sides, which leaves no place for {new}.")
    return git.span(old)


def _named(name: str, git: Repository) -> Files:
    if _is_folder(name):
        files = _in_folder(Path(name), git)
        if not files and git.has_revision(name):
            raise InputError(
                f"{name} is a git revision, and also a folder without baselines. For the "
                f"revision, write {name}~0."
            )
        return files
    try:
        return git.files_at(git.resolve(name))
    except BaselineError as error:
        raise BaselineError(f"{name} is neither a folder nor a git revision: {error}") from None


def _in_folder(folder: Path, git: Repository) -> Files:
    """The files of a project, or else of a baselines folder itself, under whatever name."""
    found = {
        path.relative_to(folder).as_posix(): path
        for path in folder.rglob(f"{git.baseline_dir}/*/*.json")
    }
    paths = {name: path for name, path in found.items() if git.is_baseline(name)}
    if not paths and folder != Path():
        paths = {
            f"{git.baseline_dir}/{it.parent.name}/{it.name}": it for it in folder.glob("*/*.json")
        }
    return {name: formats.read_bytes(path) for name, path in paths.items()}
