"""A session's leaderboards in the terminal."""

from collections.abc import Iterator

from pytest_tadeval.reports.ranking.leaderboard import leaderboards
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.reports.views.lines import BLANK, BOLD, LIGHT, Line, tabulated, wrapped


def render(table: ScoreTable, width: int) -> Iterator[Line]:
    note = ""
    for board in leaderboards(table.results):
        rows = [[f"{'*' if best else ' '} {name}", *cells] for (name, *cells), best in board.rows()]
        headings = [board.title, *board.headings[1:]]
        for place, texts in enumerate(tabulated([headings, *rows], "r" * len(headings), width)):
            yield from ((text, {} if place else BOLD) for text in texts)
        if board.note("*") != note:
            yield from wrapped(note := board.note("*"), width, LIGHT)
        yield BLANK
