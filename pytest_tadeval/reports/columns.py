"""The values of a row in the score table, as the terminal, Markdown and HTML show them."""

from collections.abc import Callable
from typing import NamedTuple

from pytest_tadeval.verdict.explain.failure import baseline_text, limit_text
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.wording import number


class Column(NamedTuple):
    heading: str
    text: Callable[[Row], str]
    meaning: str


COLUMNS = (
    Column("baseline", baseline_text, "The stored mean, ± its standard deviation over seeds"),
    Column("now", lambda row: row.now_text, "The mean over the seeds that were run"),
    Column("change", lambda row: row.change_text, "From the baseline to now"),
    Column(
        "limit",
        limit_text,
        "The worst value that may pass, given the tolerance and the noise of the seeds",
    ),
    Column("chance", lambda row: number(row.chance), "What random scores get"),
)
