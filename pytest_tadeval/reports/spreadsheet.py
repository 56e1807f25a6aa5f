"""The table as CSV, one row for each score."""

import csv
import io

from pytest_tadeval.reports.table import ScoreTable, in_order
from pytest_tadeval.wording import printable

_OF_SCORE = (
    "dataset",
    "metric",
    "baseline",
    "spread",
    "now",
    "change",
    "tolerance",
    "detectable",
    "chance",
    "outcome",
    "note",
)


def render(table: ScoreTable) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(("test", "check", "detector", *_OF_SCORE, "runs", "seconds"))
    for result in table.results:
        names = [_inert(name) for name in (result.test, result.name, result.detector)]
        for score in in_order(result.scores):
            cells = (_inert(getattr(score, field)) for field in _OF_SCORE)
            writer.writerow((*names, *cells, result.runs, round(result.seconds, 4)))
    return text.getvalue()


def _inert(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(cell, str):
        return cell
    return ("'" if cell.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(cell)
