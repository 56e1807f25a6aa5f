"""A session's leaderboards in the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pytest_tadeval.reports.ranking.leaderboard import leaderboards, leading_boards
from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.reports.views.lines import BLANK, BOLD, LIGHT, Line, more_than, wrapped
from pytest_tadeval.wording import aligned, number, shortened

if TYPE_CHECKING:
    from pytest_tadeval.reports.ranking.comparison import Leaderboard

_MOST_DETECTORS = 24


def render(table: ScoreTable, detail: Detail, width: int) -> Iterator[Line]:
    if detail is Detail.NORMAL:
        for board in leading_boards(table.results):
            yield from _ranking(board, _MOST_DETECTORS, width)
    elif detail is Detail.ALL:
        for board in leaderboards(table.results):
            yield from _ranking(board, None, width)
            if len(board.datasets) > 1:
                yield from _by_dataset(board, width)


def _ranking(board: Leaderboard, most: int | None, width: int) -> Iterator[Line]:
    rows = [[f"{'*' if best else ' '} {name}", *cells] for (name, *cells), best in board.rows()]
    yield from _ruled([[board.title, *board.headings[1:]], *rows[:most]], width)
    yield from [*more_than(rows, most), *wrapped(board.note("*"), width, LIGHT), BLANK]


def _by_dataset(board: Leaderboard, width: int) -> Iterator[Line]:
    """As many detectors side by side as fit half the width, and the others in further blocks."""
    names = [shortened(name, width // 2 - 2) for name in board.detectors]
    abreast = max(width // 2 // (max(*map(len, names), 6) + 2), 1)
    for start in range(0, len(names), abreast):
        block = slice(start, start + abreast)
        rows = [[name, *map(number, values[block])] for name, values in board.values.items()]
        yield from [*_ruled([[board.metric, *names[block]], *rows], width), BLANK]


def _ruled(rows: Sequence[Sequence[str]], width: int) -> list[Line]:
    header, *texts = aligned(rows, "l".ljust(len(rows[0]), "r"), width=width)
    return [(header, BOLD), ("-" * len(header), {}), *((text, {}) for text in texts)]
