"""A session's leaderboards in the terminal."""

from collections.abc import Iterator, Sequence

from pytest_tadeval.reports.ranking.leaderboard import leaderboards
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.reports.views.lines import BLANK, BOLD, LIGHT, Line, tabulated, wrapped


def render(table: ScoreTable, width: int) -> Iterator[Line]:
    note = ""
    for board in leaderboards(table.results):
        rows = [[f"{'*' if best else ' '} {name}", *cells] for (name, *cells), best in board.rows()]
        yield from _headed([[board.title, *board.headings[1:]], *rows], width)
        if board.note("*") != note:
            yield from wrapped(note := board.note("*"), width, LIGHT)
        yield BLANK


def _headed(rows: Sequence[Sequence[str]], width: int) -> list[Line]:
    header, *others = tabulated(rows, "r" * len(rows[0]), width)
    return [*((text, BOLD) for text in header), *((text, {}) for row in others for text in row)]
