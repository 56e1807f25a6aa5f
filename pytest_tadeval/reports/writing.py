"""Choosing a view by a path's suffix, and writing it."""

import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from pytest_tadeval.errors import InputError
from pytest_tadeval.reports.table import ScoreTable

# The module that renders each kind of file. It is imported only when such a file is written.
_VIEWS = {
    ".md": "views.markdown",
    ".csv": "views.spreadsheet",
    ".json": "views.document",
    ".html": "html.report",
}


def ensure_writable(path: Path) -> None:
    """Refuse a path before the tests run, if writing the report would fail after them."""
    if path.suffix.lower() not in _VIEWS:
        raise InputError(f"{path} must end in one of {', '.join(_VIEWS)}.")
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
    view = import_module(f"pytest_tadeval.reports.{_VIEWS[path.suffix.lower()]}")
    write_text(view.render(table), path)


def write_text(text: str, path: Path) -> None:
    try:
        path.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
