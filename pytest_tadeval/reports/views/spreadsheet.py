"""The table as CSV: a row for each value, and one for each check or baseline without values."""

import csv
import io
from collections.abc import Iterator
from functools import cache
from operator import attrgetter

from pytest_tadeval.reports.causes import notes
from pytest_tadeval.reports.table import ScoreTable, by_dataset, node_of
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.wording import printable

_OF_A_ROW = (
    *("dataset", "metric", "baseline", "spread", "now", "change"),
    *("tolerance", "detectable", "chance", "outcome", "note"),
)
_FIELDS = ("test", "check", "detector", *_OF_A_ROW, "runs", "seconds")


def render(table: ScoreTable) -> str:
    text, inert = io.StringIO(), cache(_inert)
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for row in _rows(table):
        writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in row])
    return text.getvalue()


def _rows(table: ScoreTable) -> Iterator[tuple[object, ...]]:
    yield _FIELDS
    cells = attrgetter(*_OF_A_ROW)
    for it in table.base.concerns if table.base else ():
        values = it.dataset, it.metric, it.before, None, it.after, it.change, None, None, None
        yield it.test, it.check, it.detector, *values, it.kind, it.note, None, None
    for result in table.results:
        names = result.test, result.name, result.detector
        rows = [row for rows in by_dataset(result).values() for row in rows]
        for row in rows or [Row("", "", result.outcome, note=" ".join(notes(result)))]:
            yield *names, *cells(row), result.runs, result.seconds
    for key in table.unchecked:
        named = {"test": node_of(key), "check": key.check, "outcome": "baseline not checked"}
        yield tuple(map(named.get, _FIELDS))


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return ("'" if text.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(text)
