"""The table for a pull request or a step summary."""

from collections.abc import Iterable, Iterator
from itertools import chain

from pytest_tadeval.reports.changes import HEADINGS, BaseChanges
from pytest_tadeval.reports.columns import SHOWN, ReportColumn
from pytest_tadeval.reports.ranking.leaderboard import leading_boards
from pytest_tadeval.reports.table import Detail, ScoreTable, in_order, is_suite, notes, tone
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import (
    markdown_code,
    markdown_header,
    markdown_row,
    markdown_text,
    shortened,
)

# GitHub refuses a comment of more than 65,536 characters.
_MOST_CHARACTERS = 60_000
_LONGEST_ERROR, _CHANGES_OF_A_CHECK = 1000, 10
_HEADER = markdown_header(
    ["check", *(column.heading for column in SHOWN)],
    "l" + "".join("r" if column.spell else "l" for column in SHOWN),
)
_SIGNS = {"bad": "❌", "warn": "⚠️", "good": "✅"}
_MARKS = {"bad": "🔴 **{}**", "warn": "🟡 {}", "good": "🟢 {}", "plain": "{}"}


def render(table: ScoreTable) -> str:
    lines = [f"### {_SIGNS[table.tone]} Detector scores", ""]
    lines += _fitting(_base(table.base), 1 / 4) if table.base else []
    lines += [f"{markdown_text(table.summary())}.", ""]
    errors = (f"**Error:** {markdown_code(shortened(it, _LONGEST_ERROR))}\n" for it in table.errors)
    lines += _fitting(errors, 1 / 12)
    if moved := list(table.shown(Detail.MOVED)):
        lines += _fitting(chain(_HEADER, _rows(table, moved)), 1 / 4)
    lines += _fitting(_remarks(table), 1 / 6)
    boards = (board.to_markdown().split("\n") for board in leading_boards(table.results))
    lines += _fitting(chain.from_iterable(boards), 1 / 12)
    if names := table.unchecked:
        items = (f"- {markdown_code(name)}" for name in names)
        lines += _folded("Baselines that no test checked", _fitting(items, 1 / 12))
    lines += [markdown_code(slowest), ""] if (slowest := table.slowest()) else []
    if sum(len(each.scores) for each in table.results) > sum(len(scores) for _, scores in moved):
        everything = _rows(table, ((each, in_order(each.scores)) for each in table.results))
        left = 1 - sum(len(line) + 1 for line in lines) / _MOST_CHARACTERS
        lines += _folded("All scores", _fitting(chain(_HEADER, everything), left))
    return "\n".join(lines)


def _base(base: BaseChanges) -> Iterator[str]:
    yield f"**{markdown_text(base.headline)}**"
    if base.concerns:
        yield from ["", *markdown_header(HEADINGS, "llllrrrl")]
    for changes in base.by_check():
        for change in changes[:_CHANGES_OF_A_CHECK]:
            kind, check, dataset, metric, *values, note = change.cells()
            lead = [f"**{kind}**", markdown_code(check)] if change is changes[0] else ["", ""]
            names = map(markdown_code, (dataset, metric))
            yield markdown_row([*lead, *names, *values, markdown_text(note)])
        if rest := changes[_CHANGES_OF_A_CHECK:]:
            yield markdown_row(["", "", f"and {len(rest):,} more"])


def _rows(table: ScoreTable, shown: Iterable[tuple[Result, list[Row]]]) -> Iterator[str]:
    for result, scores in shown:
        check, in_suite, dataset = markdown_code(table.title(result)), is_suite(result), ""
        check += " (accepted)" * result.accepted
        if not scores:
            cells = (_outcome(result.outcome) * (it.field == "outcome") for it in SHOWN)
            yield markdown_row([check, *cells])
        for score in scores:
            if score.dataset != dataset and (in_suite or score.dataset not in result.inputs):
                dataset = score.dataset
                check = f"{check} ↳ {markdown_code(dataset)}".lstrip()
            cost = result if score is scores[0] and result.runs else None
            yield markdown_row([check, *(_cell(column, cost, score) for column in SHOWN)])
            check = ""


def _cell(column: ReportColumn, result: Result | None, score: Row) -> str:
    if column.of_check:
        return column.text(result) if result else ""
    if column.field == "outcome":
        return _outcome(score.outcome) + (f" ({markdown_text(score.note)})" if score.note else "")
    return column.text(score) if column.spell else markdown_code(column.text(score))


def _outcome(outcome: Outcome) -> str:
    return _MARKS[tone(outcome)].format(outcome)


def _remarks(table: ScoreTable) -> Iterator[str]:
    for result in table.results:
        said = notes(result)
        if lines := [*said, *(cause for cause in result.causes if cause not in said)]:
            items = (f"{'  ' * it.startswith(' ')}- {markdown_text(it.strip())}\n" for it in lines)
            yield f"{markdown_code(table.title(result))}\n\n{''.join(items)}"


def _folded(summary: str, lines: list[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", "", *lines, "</details>", ""]


def _fitting(lines: Iterable[str], share: float) -> list[str]:
    """As many lines as fit this share of a comment, and a blank one. The rest are never made."""
    kept: list[str] = []
    room = share * _MOST_CHARACTERS
    for line in lines:
        room -= len(line) + 1
        if room < 0:
            return [*kept, "", "The rest is in the other report formats.", ""]
        kept.append(line)
    return [*kept, ""] if kept and kept[-1][-1:] not in ("", "\n") else kept
