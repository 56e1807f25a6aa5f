"""One table of results, and the files that it is written to: Markdown, CSV, JSON and HTML."""

import csv
import io
import tempfile
from importlib.util import find_spec
from pathlib import Path

import msgspec

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.store import FOLDER
from pytest_tadeval.errors import InputError
from pytest_tadeval.reports.columns import COLUMNS
from pytest_tadeval.reports.markdown import render as as_markdown
from pytest_tadeval.reports.table import ScoreTable, in_order
from pytest_tadeval.verdict.result import Result
from pytest_tadeval.wording import printable

FORMAT = 1


class JsonReport(msgspec.Struct, frozen=True):
    format: int
    results: list[Result]
    errors: list[str]


def as_json(table: ScoreTable) -> str:
    return msgspec.json.encode(JsonReport(FORMAT, table.results, [*table.errors])).decode() + "\n"


def read_json(path: Path) -> list[Result]:
    return formats.decode(formats.read_bytes(path), JsonReport, path, newest=FORMAT).results


def as_csv(table: ScoreTable) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(("test", "check", "detector", *(column.field for column in COLUMNS)))
    for result in table.results:
        for score in in_order(result.scores):
            values = (each.value(result if each.of_check else score) for each in COLUMNS)
            writer.writerow(map(_inert, (result.test, result.name, result.detector, *values)))
    return text.getvalue()


def _inert(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(cell, str):
        return cell
    return ("'" if cell.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(cell)


def _as_html(table: ScoreTable) -> str:
    from pytest_tadeval.reports.html import render  # it loads numpy

    return render(table)


_VIEWS = {".md": as_markdown, ".csv": as_csv, ".json": as_json, ".html": _as_html}


def ensure_writable(path: Path) -> None:
    """Refuse now what would fail after the tests have run."""
    if path.suffix.lower() not in _VIEWS:
        raise InputError(f"{path} must end in one of {', '.join(_VIEWS)}.")
    if FOLDER in path.parts:
        raise InputError(f"{path} is inside {FOLDER}, which holds only baselines.")
    if path.suffix.lower() == ".html" and not (find_spec("plotly") and find_spec("jinja2")):
        raise InputError("An HTML report needs plotly and jinja2: install the extra `report`.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") if path.exists() else tempfile.TemporaryFile(dir=path.parent):
            pass
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def write_report(table: ScoreTable, path: Path) -> None:
    try:
        path.write_text(_VIEWS[path.suffix.lower()](table), encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
