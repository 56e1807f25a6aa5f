"""`history`: the stored values of each check over a range of commits."""

import shutil
from pathlib import Path

from pytest_tadeval.baselines.revisions import UNSHALLOW, Repository
from pytest_tadeval.commands.settings import configured_folder
from pytest_tadeval.errors import BaselineError, InputError
from pytest_tadeval.reports.review import history_tables
from pytest_tadeval.reports.review.history import History
from pytest_tadeval.reports.writing import ensure_writable, write_text
from pytest_tadeval.wording import count, markdown_text, printable

# Each step takes a verdict to compute, so without -v their number is limited.
_MOST_STEPS, _FEWEST_OF_A_CHECK = 2000, 20
_SIZE_WITHOUT_A_TERMINAL = (200, 0)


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
    found = History(git, git.commits(start, end))
    if not found.checks:
        reason = " ".join(found.problems[:1]) or (
            f"Are they committed, in folders named {git.baseline_dir} in or below this one?"
        )
        raise BaselineError(f"The history of {revisions} holds no baseline. {reason}")
    checks = [it for it in found.checks if any(keyword.lower() in n.lower() for n in it.titles)]
    if not checks:
        raise InputError(f"No check has {keyword!r} in its name, or had it.")

    first, last = found.commits[0], found.commits[-1]
    summary = (
        f"{count(len(checks), 'check')} over {count(len(found.commits), 'commit')}, "
        f"from {first.short} ({first.date}) to {last.short} ({last.date})"
    )
    notes = [*found.problems, *[UNSHALLOW] * (not first.parent and git.shallow)]
    changing = sum(len(check.versions) > 1 for check in checks) or 1
    most = None if verbose else max(_MOST_STEPS // changing, _FEWEST_OF_A_CHECK)
    if html:
        from pytest_tadeval.reports.html import history as history_charts

        write_text(history_charts.render(summary, checks, most), html)
    if markdown:
        tables = (line for check in checks for line in history_tables.markdown_lines(check, most))
        lines = [f"### {summary}", "", *(f"{markdown_text(note)}\n" for note in notes), *tables]
    else:
        width = shutil.get_terminal_size(_SIZE_WITHOUT_A_TERMINAL).columns
        listed = () if html else checks
        lines = [it for check in listed for it in history_tables.terminal_lines(check, most, width)]
        lines += map(printable, [*notes, summary, *[f"Wrote {html}"] * bool(html)])
    print("\n".join(lines))
    return 0
