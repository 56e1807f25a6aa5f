"""Choosing a view by a path's suffix, and writing it."""

import os
from importlib.util import find_spec
from pathlib import Path

from pytest_tadeval.baselines.store import FOLDER
from pytest_tadeval.errors import InputError
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.reports.views import document, markdown, spreadsheet


def _html(table: ScoreTable) -> str:
    from pytest_tadeval.reports.html import render  # only this view needs the plots

    return render(table)


_VIEWS = {
    ".md": markdown.render,
    ".csv": spreadsheet.render,
    ".json": document.render,
    ".html": _html,
}


def ensure_writable(path: Path) -> None:
    """Refuse a path before the tests run, if writing the report would fail after them."""
    if path.suffix.lower() not in _VIEWS:
        raise InputError(f"{path} must end in one of {', '.join(_VIEWS)}.")
    if FOLDER in path.parts:
        raise InputError(f"{path} is inside {FOLDER}, which holds only baselines.")
    if path.suffix.lower() == ".html" and not (find_spec("plotly") and find_spec("jinja2")):
        raise InputError("An HTML report needs plotly and jinja2: install the extra `report`.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        existed = os.path.lexists(path)
        path.open("ab").close()
        if not existed:
            path.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def write_report(table: ScoreTable, path: Path) -> None:
    write_text(_VIEWS[path.suffix.lower()](table), path)


def write_text(text: str, path: Path) -> None:
    try:
        path.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
