"""The report's page. It holds every check as plain HTML, which its scripts make interactive."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE
from pytest_tadeval.reports.causes import causes, notes, status
from pytest_tadeval.reports.columns import COLUMNS
from pytest_tadeval.reports.html.drawings import Drawing
from pytest_tadeval.reports.html.page import page
from pytest_tadeval.reports.ranking.leaderboard import leaderboards
from pytest_tadeval.reports.table import ScoreTable, is_news, is_suite, severity
from pytest_tadeval.verdict.result import Result, Row
from pytest_tadeval.wording import LOST_INCIDENTS, check_title, printable, value_text

MOST_BYTES = 100_000_000
"""The drawings of one page stop at this size, and the least urgent checks go without."""

_SCRIPTS = (
    *("address", "pager", "checks"),
    *("view", "marks", "plot", "panels", "seeds", "slider", "events", "detail"),
    "main",
)


class Part(NamedTuple):
    """What a check shows of one dataset, or of its suite as a whole."""

    dataset: str
    rows: list[tuple[int, Row]]
    """Each row comes with its rank among all the rows of the check."""
    drawing: Drawing


class Entry(NamedTuple):
    """One check, as the templates need it."""

    result: Result
    key: str
    """The check's name in the page's address."""
    cause: str
    """What happened to it, in one line. It is empty if a metric's value says it all."""
    lead: Row | None
    """The row that stands for the check in the list."""
    parts: list[Part]


def render(table: ScoreTable) -> str:
    """Return the whole page.

    >>> render(ScoreTable([])).splitlines()[0]
    '<!doctype html>'
    """
    checks = list(_entries(table))
    has_checked = table.failed or any(result.outcome.guarded for result in table.results)
    return page(
        "report",
        _SCRIPTS,
        plotly=any(part.drawing.packed for check in checks for part in check.parts),
        title=table.verdict,
        colour=table.tone if has_checked else "warn",
        table=table,
        outcomes=Counter(result.outcome for result in table.results),
        checks=checks,
        columns=COLUMNS,
        boards=list(leaderboards(table)),
        check_title=check_title,
        status=status,
        is_suite=is_suite,
        notes=notes,
        value_text=value_text,
    )


def _entries(table: ScoreTable) -> Iterator[Entry]:
    room = MOST_BYTES
    seen: Counter[str] = Counter()
    for result, text in zip(table.results, table.plots, strict=True):
        drawings = msgspec.json.decode(text or "[]", type=list[Drawing])
        if (room := room - len(text)) < 0:
            drawings = [replace(each, packed="") for each in drawings]
        # A test may run the same dataset twice without a check, and both need an address.
        seen[key := printable(check_title(result.test, result.name))] += 1
        key += f" {seen[key]}" if seen[key] > 1 else ""
        cause = causes(result)[0] if result.failed or is_news(result) else result.totals
        ranked = sorted(result.scores, key=_rank)
        yield Entry(result, key, cause, next(iter(ranked), None), _parts(result, ranked, drawings))


def _rank(row: Row) -> tuple[int, bool, bool, float]:
    """Put first the row that the check's cause names: lost incidents, or else the worst dataset."""
    urgency, size = severity(row)
    return urgency, row.metric != LOST_INCIDENTS, row.outcome.moved and not row.dataset, size


def _parts(result: Result, ranked: list[Row], drawings: list[Drawing]) -> list[Part]:
    """Group the rows by dataset. Within each, those that fail come first."""
    ranks = {id(row): rank for rank, row in enumerate(ranked)}
    drawn = {each.dataset: each for each in drawings}
    order = [WHOLE_SUITE, *drawn, *(row.dataset for row in ranked)]
    parts = {name: Part(name, [], drawn.get(name, Drawing(name))) for name in order}
    for row in sorted(result.scores, key=lambda row: not row.outcome.fails):
        parts[row.dataset].rows.append((ranks[id(row)], row))
    return [part for part in parts.values() if part.rows or part.dataset]
