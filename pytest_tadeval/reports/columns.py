"""The values of a row in the score table, as the terminal, Markdown and HTML show them."""

from collections.abc import Callable

from pytest_tadeval.verdict.explain.failure import baseline_text, limit_text
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.wording import number

COLUMNS: dict[str, Callable[[Row], str]] = {
    "baseline": baseline_text,
    "now": lambda row: row.now_text,
    "change": lambda row: row.change_text,
    "limit": limit_text,
    "chance": lambda row: number(row.chance),
}
"""For each heading, how a row's value is spelled. Its tooltip is in words.html.jinja."""
