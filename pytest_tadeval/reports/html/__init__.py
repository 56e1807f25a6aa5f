"""The page: the table's texts, the drawings, and the code that shows them, all in one file."""

import base64
import hashlib
from collections import Counter
from importlib.resources import files
from typing import Any

import msgspec

from pytest_tadeval.reports.columns import SHOWN
from pytest_tadeval.reports.html.drawings import Drawings, plots
from pytest_tadeval.reports.leaderboard import leaderboards
from pytest_tadeval.reports.table import ScoreTable, in_order, is_suite, status, title, tone
from pytest_tadeval.verdict.result import Result, Score
from pytest_tadeval.wording import count, printable

__all__ = ["plots", "render"]

MOST_BYTES = 100_000_000
"""Of drawings on one page. The least urgent checks go without."""

_NUMERIC = [column for column in SHOWN if column.spell]
_SCRIPTS = ("dom", "checks", "plot", "slider", "events", "detail", "main")


def render(table: ScoreTable) -> str:
    """Return the page. It loads nothing, and runs no script but its own.

    >>> render(ScoreTable([])).splitlines()[0]
    '<!doctype html>'
    """
    from jinja2 import Environment, StrictUndefined
    from plotly.offline import get_plotlyjs

    drawings = _fitting(table)
    scripts = [get_plotlyjs()] if any(each.packed for each in drawings) else []
    scripts.append("\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)]))
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"printable": printable, "count": count, "tone": tone}
    return environment.from_string(_asset("report.html.jinja")).render(
        table=table,
        columns=_NUMERIC,
        outcomes=Counter(result.outcome for result in table.results),
        boards=list(leaderboards(table.results)),
        checks=[_check(result) for result in table.results],
        drawings=[msgspec.to_builtins(each) for each in drawings],
        style=_asset("report.css"),
        scripts=scripts,
        allowed=" ".join(f"'sha256-{_digest(script)}'" for script in scripts),
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _fitting(table: ScoreTable) -> list[Drawings]:
    fitting, room = [], MOST_BYTES
    for text in table.plots:
        drawings = msgspec.json.decode(text, type=Drawings)
        room -= len(text)
        everything = len(drawings.packed) + drawings.left_out
        fitting.append(drawings if room >= 0 else Drawings([], everything))
    return fitting


def _check(result: Result) -> dict[str, Any]:
    module, _, test = printable(title(result)).partition("::")
    return {
        "module": module if test else "",
        "test": test or module,
        "detector": printable(result.detector),
        "outcome": result.outcome,
        "status": status(result),
        "tone": tone(result.outcome),
        "suite": is_suite(result),
        **_numbers(result),
        "seeding": result.seed_effect,
        "causes": [printable(cause) for cause in result.causes],
        "scores": [_score(score) for score in in_order(result.scores)],
    }


def _score(score: Score) -> dict[str, Any]:
    return {
        "dataset": printable(score.dataset),
        "metric": printable(score.metric),
        "outcome": score.outcome,
        "tone": tone(score.outcome),
        "loss": min(score.loss, 1e300),
        "note": printable(score.note),
        **_numbers(score),
    }


def _numbers(source: Result | Score) -> dict[str, Any]:
    """Each number as the text to show and the value to sort by."""
    columns = [each for each in _NUMERIC if each.of_check == isinstance(source, Result)]
    return {each.field: (each.text(source), each.value(source)) for each in columns}
