"""The report for a pull request or a step summary. The tables of values are folded."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from textwrap import shorten

from pytest_tadeval.reports.changes import HEADINGS, Change, leading
from pytest_tadeval.reports.columns import SHOWN
from pytest_tadeval.reports.ranking.leaderboard import leading_boards
from pytest_tadeval.reports.table import ScoreTable, in_order, is_suite, notes, tone
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.wording import markdown_code, markdown_header, markdown_row, markdown_text

# GitHub refuses a comment of more than 65,536 characters.
_MOST_CHARACTERS = 60_000
_LONGEST_TEXT = 500
_LINES_OF_A_FINDING = 3
_COLUMNS = [column for column in SHOWN if column.spell and not column.of_check]
_SIGNS = {"bad": "❌", "warn": "⚠️", "good": "✅"}
_MARKS = {"bad": "🔴 ", "warn": "🟡 ", "good": "🟢 ", "plain": ""}


def render(table: ScoreTable) -> str:
    lines = [f"### {_SIGNS[table.tone]} {markdown_text(table.verdict)}", ""]
    lines += _fitting((f"**Error:** {markdown_code(_short(it))}\n" for it in table.errors), 1 / 12)
    lines += _fitting(_findings(table), 1 / 6)
    commands = (f"**{label}:** {markdown_code(it)}\n" for label, it in table.commands.items())
    lines += _fitting(commands, 1 / 12)
    if base := table.base:
        first = [change for changes in base.by_check() for change in leading(changes)]
        lines += [f"**{markdown_text(base.headline)}**", "", *_fitting(_changes(first), 1 / 8)]
    # The notes name a flag in backticks, which here become code.
    for note in filter(None, [*table.closing_notes(), table.untimed]):
        lines += [markdown_text(note).replace(r"\`--tad-refresh\`", "`--tad-refresh`"), ""]
    if base and len(first) < len(base.changes):
        lines += _folded("All changes to the baselines", _changes(base.changes), 1 / 8)
    lines += _folded("Notes and events", _notes(table), 1 / 6)
    boards = (board.to_markdown().split("\n") for board in leading_boards(table.results))
    lines += _folded("Leaderboard", chain.from_iterable(boards), 1 / 12)
    unchecked = (f"- {markdown_code(name)}" for name in table.unchecked)
    lines += _folded("Baselines that no test checked", unchecked, 1 / 12)
    left = 1 - sum(len(line) + 1 for line in lines) / _MOST_CHARACTERS
    return "\n".join([*lines, *_folded("All values", _values(table), left)])


def _findings(table: ScoreTable) -> Iterator[str]:
    for place, (name, causes, colour) in enumerate(table.findings()):
        yield from markdown_header(["check", "what happened"], "ll") if place == 0 else ()
        what = "<br>".join(markdown_text(_short(it)) for it in causes[:_LINES_OF_A_FINDING])
        yield markdown_row([_MARKS[colour] + markdown_code(name), what])


def _changes(changes: Sequence[Change]) -> Iterator[str]:
    yield from markdown_header(HEADINGS, "llllrrrl") if changes else ()
    for change in changes:
        kind, check, dataset, metric, *values, note = change.cells()
        names = map(markdown_code, (check, dataset, metric))
        yield markdown_row([kind, *names, *values, markdown_text(note)])


def _notes(table: ScoreTable) -> Iterator[str]:
    for result in table.results:
        if lines := dict.fromkeys([*notes(result), *result.causes]):
            items = (f"{'  ' * it.startswith(' ')}- {markdown_text(it.strip())}\n" for it in lines)
            yield f"{markdown_code(table.title(result))}\n\n{''.join(items)}"
    yield from filter(None, [markdown_code(table.slowest())])


def _values(table: ScoreTable) -> Iterator[str]:
    headings = ["check", "metric", *(column.heading for column in _COLUMNS), "outcome"]
    yield from markdown_header(headings, f"ll{'r' * len(_COLUMNS)}l") if table.results else ()
    for result in table.results:
        check = markdown_code(table.title(result)) + " (accepted)" * result.accepted
        dataset = "" if is_suite(result) else next(iter(result.inputs), "")
        # A check that raised an error has no rows, and gets an empty one for its outcome.
        for row in in_order(result.scores) or [Row(dataset, "", result.outcome)]:
            if row.dataset != dataset:
                dataset = row.dataset
                check = f"{check} ↳ {markdown_code(dataset)}".lstrip()
            values = (column.text(row) for column in _COLUMNS)
            yield markdown_row([check, markdown_code(row.metric), *values, _outcome(row)])
            check = ""


def _outcome(row: Row) -> str:
    text = f"**{row.outcome}**" if row.outcome is Outcome.REGRESSED else row.outcome
    return _MARKS[tone(row.outcome)] + text + (f" ({markdown_text(row.note)})" if row.note else "")


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else shorten(text, _LONGEST_TEXT, placeholder=" ...")


def _folded(summary: str, lines: Iterable[str], share: float) -> list[str]:
    kept = _fitting(lines, share)
    return [f"<details><summary>{summary}</summary>", "", *kept, "</details>", ""] if kept else []


def _fitting(lines: Iterable[str], share: float) -> list[str]:
    """Take as many lines as fit into this share of a comment, and end them with a blank line."""
    kept: list[str] = []
    room = share * _MOST_CHARACTERS
    for line in lines:
        room -= len(line) + 1
        if room < 0:
            return [*kept, "", "The rest is in the other report formats.", ""]
        kept.append(line)
    return [*kept, ""] if kept and kept[-1][-1:] not in ("", "\n") else kept
