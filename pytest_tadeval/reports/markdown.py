"""The table for a pull request or a step summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_tadeval.reports.columns import SHOWN, ReportColumn
from pytest_tadeval.reports.leaderboard import Leaderboard, leaderboards
from pytest_tadeval.reports.table import Detail, ScoreTable, in_order, is_suite, title
from pytest_tadeval.verdict.result import Outcome, Result, Score
from pytest_tadeval.wording import count, printable

# GitHub refuses a comment of more than 65,536 characters.
_MOST_CHARACTERS = 60_000
_HEADER = [
    f"| Check | {' | '.join(column.heading.capitalize() for column in SHOWN)} |",
    "|:--|" + "".join("--:|" if column.spell else ":--|" for column in SHOWN),
]
_MARKS = {Outcome.REGRESSED: "🔴 **{}**", Outcome.IMPROVED: "🟢 {}"}
# Punctuation that means something in Markdown or HTML, or that starts a link.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$!#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def render(table: ScoreTable) -> str:
    lines = [f"### {'❌' if table.failed else '✅'} Detector scores", "", f"{table.summary()}.", ""]
    lines += [f"**Error:** {_code(error)}\n" for error in table.errors[:10]]
    moved = list(table.shown(Detail.MOVED))
    if moved:
        lines += [*_fitting([*_HEADER, *_rows(moved)], _MOST_CHARACTERS // 3), ""]
    lines += _fitting(list(_causes(result for result, _ in moved)), _MOST_CHARACTERS // 6)
    if board := next(leaderboards(table.results), None):
        lines += [*_fitting(list(_leaderboard(board)), _MOST_CHARACTERS // 6), ""]
    if sum(len(each.scores) for each in table.results) > sum(len(scores) for _, scores in moved):
        everything = [*_HEADER, *_rows((each, in_order(each.scores)) for each in table.results)]
        room = _MOST_CHARACTERS - sum(len(line) + 1 for line in lines)
        lines += ["<details><summary>All scores</summary>", "", *_fitting(everything, room)]
        lines += ["", "</details>"]
    return "\n".join(lines) + "\n"


def _rows(shown: Iterable[tuple[Result, list[Score]]]) -> Iterator[str]:
    for result, scores in shown:
        check, in_suite, dataset = _code(title(result)), is_suite(result), ""
        for score in scores:
            if in_suite and score.dataset != dataset:
                dataset = score.dataset
                check = f"{check} ↳ {_code(dataset)}".lstrip()
            cost = result if score is scores[0] and result.runs else None
            yield _row(check, *(_cell(column, cost, score) for column in SHOWN))
            check = ""


def _cell(column: ReportColumn, result: Result | None, score: Score) -> str:
    if column.of_check:
        return column.text(result) if result else ""
    text = column.text(score)
    if column.field == "outcome":
        mark = _MARKS.get(score.outcome, "🟡 {}" if score.outcome.fails else "{}")
        return mark.format(text) + (f" ({_text(score.note)})" if score.note else "")
    return text if column.spell else _code(text)


def _causes(results: Iterable[Result]) -> Iterator[str]:
    for result in results:
        if result.causes:
            items = (f"{'  ' * it.startswith(' ')}- {_text(it.strip())}\n" for it in result.causes)
            yield f"{_code(title(result))}\n\n{''.join(items)}"


def _leaderboard(board: Leaderboard) -> Iterator[str]:
    def marked(cells: list[tuple[str, bool]]) -> list[str]:
        return [f"**{text}**" if best else text for text, best in cells]

    yield _row(_code(board.metric), *map(_code, board.detectors))
    yield "|:--|" + "--:|" * len(board.detectors)
    if ranks := board.mean_ranks():
        yield _row(f"mean rank on {count(len(board.complete), 'dataset')}", *marked(ranks))
    yield from (_row(_code(name), *marked(board.cells(name))) for name in board.values)


def _fitting(lines: Sequence[str], room: int) -> list[str]:
    for kept, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            rest = f"{len(lines) - kept:,} more are in the other report formats."
            return [*lines[:kept], "", rest]
    return list(lines)


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", printable(text))


def _code(text: str) -> str:
    # Inside <code>, GitHub turns no @name into a mention and no #1 into a link.
    return f"<code>{_text(text)}</code>"
