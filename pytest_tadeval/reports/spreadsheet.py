"""The table as CSV: a row for each score, and one for each thing to say that has no score."""

import csv
import io
from collections.abc import Iterator

from pytest_tadeval.reports.columns import COLUMNS
from pytest_tadeval.reports.table import UNCHECKED, ScoreTable, in_order, node_of, notes
from pytest_tadeval.wording import printable

_FIELDS = ("test", "check", "detector", *(column.field for column in COLUMNS))


def render(table: ScoreTable) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(_FIELDS)
    writer.writerows(map(_inert, map(row.get, _FIELDS)) for row in _rows(table))
    return text.getvalue()


def _rows(table: ScoreTable) -> Iterator[dict[str, object]]:
    for it in table.base.concerns if table.base else ():
        names = {"test": it.test, "check": it.check, "detector": it.detector}
        values = {"baseline": it.before, "now": it.after, "change": it.change}
        where = {"dataset": it.dataset, "metric": it.metric}
        yield {**names, **where, **values, "outcome": it.kind, "note": it.note}
    for result in table.results:
        check = {"test": result.test, "check": result.name, "detector": result.detector}
        check |= {column.field: column.value(result) for column in COLUMNS if column.of_check}
        for score in in_order(result.scores):
            yield {**check, **{it.field: it.value(score) for it in COLUMNS if not it.of_check}}
        if not result.scores:
            yield {**check, "outcome": result.outcome, "note": " ".join(notes(result))}
    for key in table.unchecked_keys:
        yield {"test": node_of(key), "check": key.check, "outcome": UNCHECKED}


def _inert(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(cell, str):
        return cell
    return ("'" if cell.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(cell)
