"""The report for a pull request or a step summary. The tables of values are folded."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from pytest_tadeval.reports.causes import LINES_OF_A_FINDING, Finding, notes, status, tone
from pytest_tadeval.reports.columns import COLUMNS
from pytest_tadeval.reports.ranking.leaderboard import leaderboards
from pytest_tadeval.reports.table import ScoreTable, by_dataset, is_suite
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.wording import markdown_code, markdown_table, markdown_text

# GitHub refuses a comment of more than 65,536 characters.
_MOST_CHARACTERS = 60_000
_LONGEST_TEXT = 500
_MOST_BOARDS = 3
_SIGNS = {"bad": "❌", "warn": "⚠️", "good": "✅"}
_MARKS = {"bad": "🔴 ", "warn": "🟡 ", "good": "🟢 ", "plain": ""}


def render(table: ScoreTable) -> str:
    lines = [f"### {_SIGNS[table.tone]} {markdown_text(table.verdict)}", ""]
    lines += _fitting(
        (f"**Error:** {markdown_code(it[:_LONGEST_TEXT])}\n" for it in table.errors), 1 / 12
    )
    lines += _fitting(_findings(table.findings()), 1 / 6)
    commands = (f"**{label}:** {markdown_code(it)}\n" for label, it in table.commands.items())
    lines += _fitting(commands, 1 / 12)
    if base := table.base:
        lines += [f"**{markdown_text(base.headline)}**", ""]
        lines += _fitting(_findings(base.findings()), 1 / 8)
    # The notes name a flag in backticks, which here become code.
    for note in filter(None, [*table.closing_notes(), table.untimed, table.slowest()]):
        lines += [re.sub(r"\\`(--tad-\w+)\\`", r"`\1`", markdown_text(note)), ""]
    changes = ((name, said) for name, said, _ in base.findings(in_full=True)) if base else ()
    lines += _folded("All changes to the baselines", _lists(changes), 1 / 8)
    events = ((table.label(it), dict.fromkeys([*notes(it), *it.causes])) for it in table.results)
    lines += _folded("Notes and events", _lists(events), 1 / 6)
    boards = "\n".join(it.to_markdown() for it in islice(leaderboards(table), _MOST_BOARDS))
    lines += _folded("Leaderboard", boards.splitlines(), 1 / 12)
    unchecked = (f"- {markdown_code(name)}" for name in table.unchecked.values())
    lines += _folded("Baselines that no test checked", unchecked, 1 / 12)
    headings = ["check", "metric", *COLUMNS, "outcome"]
    values = markdown_table(headings, f"ll{'r' * len(COLUMNS)}l", _values(table))
    left = 1 - sum(len(line) + 1 for line in lines) / _MOST_CHARACTERS
    return "\n".join([*lines, *_folded("All values", values, left)])


def _findings(findings: Iterable[Finding]) -> Iterator[str]:
    def cells(finding: Finding) -> list[str]:
        lines = (markdown_text(it[:_LONGEST_TEXT]) for it in finding.lines[:LINES_OF_A_FINDING])
        return [_MARKS[finding.tone] + markdown_code(finding.name), "<br>".join(lines)]

    return markdown_table(["check", "what happened"], "ll", map(cells, findings))


def _lists(lists: Iterable[tuple[str, Collection[str]]]) -> Iterator[str]:
    """List the lines under each name that has any. An indented line becomes a nested item."""
    for name, lines in lists:
        items = [f"{'  ' * it.startswith(' ')}- {markdown_text(it.strip())}" for it in lines]
        yield from [markdown_code(name), "", *items, ""] if items else ()


def _values(table: ScoreTable) -> Iterator[list[str]]:
    for result in table.results:
        check = markdown_code(table.label(result)) + f", {status(result)}" * result.accepted
        # A check that raised an error has no rows, and gets an empty one for its outcome.
        for dataset, rows in by_dataset(result).items() or [("", [Row("", "", result.outcome)])]:
            name = f"↳ {markdown_code(dataset)}" if dataset and is_suite(result) else check
            for place, row in enumerate(rows):
                values = (text(row) for text in COLUMNS.values())
                yield ["" if place else name, markdown_code(row.metric), *values, _outcome(row)]


def _outcome(row: Row) -> str:
    text = f"**{row.outcome}**" if row.outcome is Outcome.REGRESSED else row.outcome
    return _MARKS[tone(row.outcome)] + text + (f" ({markdown_text(row.note)})" if row.note else "")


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
    return [*kept, ""] if kept else []
