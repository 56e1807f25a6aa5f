"""`history`: the stored values of each check over a range of commits."""

import shutil
from pathlib import Path

from pytest_tadeval.baselines.revisions import Repository
from pytest_tadeval.commands.settings import configured_folder
from pytest_tadeval.errors import BaselineError, InputError
from pytest_tadeval.reports.review.history import histories
from pytest_tadeval.reports.review.history_tables import markdown_lines, terminal_lines
from pytest_tadeval.reports.writing import ensure_writable, write_text
from pytest_tadeval.wording import count, markdown_text, printable

# Each step takes a verdict to compute, so without -v their number is limited.
_MOST_STEPS, _FEWEST_OF_A_CHECK = 2000, 20


def history(
    revisions: str,
    keyword: str,
    verbose: bool,
    markdown: bool,
    html: Path | None,
    baseline_dir: str | None,
) -> int:
    if html:
        if html.suffix.lower() != ".html":
            raise InputError(f"--html takes the path of an .html file, not {html}.")
        ensure_writable(html)
    git = Repository(Path(), baseline_dir or configured_folder(Path.cwd()))
    start, end = git.span(revisions) if ".." in revisions else (None, git.resolve(revisions))
    commits = git.commits(start, end)
    found, notes = histories(git, commits)
    if not found:
        reason = " ".join(notes[:1]) or (
            f"Are they committed, in folders named {git.baseline_dir} in or below this one?"
        )
        raise BaselineError(f"The history of {revisions} holds no baseline. {reason}")
    if not (checks := [check for check in found if check.is_named(keyword)]):
        raise InputError(f"No check has {keyword!r} in its name, or had it.")

    first, last = commits[0], commits[-1]
    summary = (
        f"{count(len(checks), 'check')} over {count(len(commits), 'commit')}, "
        f"from {first.short} ({first.date}) to {last.short} ({last.date})"
    )
    notes += filter(None, [git.shallow_note] if not first.parent else [])
    most = None if verbose else max(_MOST_STEPS // len(checks), _FEWEST_OF_A_CHECK)
    tables = [(check.heading, check.steps(most)) for check in checks]
    if html:
        from pytest_tadeval.reports.html import history as history_charts

        write_text(history_charts.render(summary, tables), html)
    if markdown:
        lines = [f"### {summary}", "", *(f"{markdown_text(note)}\n" for note in notes)]
        lines += (line for table in tables for line in markdown_lines(*table))
    else:
        width = shutil.get_terminal_size(fallback=(200, 0)).columns
        lines = [] if html else [line for it in tables for line in terminal_lines(*it, width)]
        lines += map(printable, [*notes, summary, *[f"Wrote {html}"] * bool(html)])
    print("\n".join(lines))
    return 0
