"""The table as CSV: a row for each value, and one for each check or baseline without values."""

import csv
import io
from collections.abc import Iterator
from functools import cache
from operator import attrgetter

from pytest_tadeval.reports.columns import COLUMNS
from pytest_tadeval.reports.table import UNCHECKED, ScoreTable, in_order, node_of, notes
from pytest_tadeval.wording import printable

_OF_ROW = [column.field for column in COLUMNS if not column.of_check]
_OF_CHECK = [column.field for column in COLUMNS if column.of_check]
_FIELDS = ("test", "check", "detector", *_OF_ROW, *_OF_CHECK)


def render(table: ScoreTable) -> str:
    text, inert = io.StringIO(), cache(_inert)
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(_FIELDS)
    for row in _rows(table):
        writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in row])
    return text.getvalue()


def _rows(table: ScoreTable) -> Iterator[tuple[object, ...]]:
    for it in table.base.concerns if table.base else ():
        where = {"detector": it.detector, "dataset": it.dataset, "metric": it.metric}
        values = {"baseline": it.before, "now": it.after, "change": it.change}
        yield _sparse(
            test=it.test, check=it.check, **where, **values, outcome=it.kind, note=it.note
        )
    of_row, of_check = attrgetter(*_OF_ROW), attrgetter(*_OF_CHECK)
    for result in table.results:
        names, cost = (result.test, result.name, result.detector), of_check(result)
        yield from (names + of_row(row) + cost for row in in_order(result.scores))
        if not result.scores:
            named = dict(zip(_FIELDS, names, strict=False))
            yield _sparse(**named, outcome=result.outcome, note=" ".join(notes(result)))
    for key in table.unchecked_keys:
        yield _sparse(test=node_of(key), check=key.check, outcome=UNCHECKED)


def _sparse(**cells: object) -> tuple[object, ...]:
    return tuple(map(cells.get, _FIELDS))


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return ("'" if text.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(text)
