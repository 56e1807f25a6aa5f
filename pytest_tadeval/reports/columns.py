"""The columns of the score table. The terminal, Markdown, CSV and HTML all read this one list."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pytest_tadeval.verdict.explain.failure import baseline_text, limit_text
from pytest_tadeval.verdict.result import Result, Row
from pytest_tadeval.wording import number


@dataclass(frozen=True)
class ReportColumn:
    field: str
    """The attribute of `Row` or `Result` that holds the value, and the CSV's heading."""
    heading: str = ""
    """The heading in the terminal, Markdown and HTML. Without one, only the CSV has the column."""
    meaning: str = ""
    spell: Callable[[Any], str] | None = None
    """For a column of numbers, the function that formats a `Row` or a `Result`."""
    of_check: bool = False
    """Whether the value comes from the check's `Result`, and not from one `Row`."""

    def value(self, source: Result | Row) -> Any:
        return getattr(source, self.field)

    def text(self, source: Result | Row) -> str:
        return self.spell(source) if self.spell else str(self.value(source))


COLUMNS = (
    ReportColumn("dataset"),
    ReportColumn("metric", "metric"),
    ReportColumn(
        "baseline",
        "baseline",
        "The stored mean, ± its standard deviation over seeds",
        baseline_text,
    ),
    ReportColumn("spread"),
    ReportColumn(
        "now",
        "now",
        "The mean over the seeds that were run",
        lambda row: row.now_text,
    ),
    ReportColumn(
        "change",
        "change",
        "From the baseline to now",
        lambda row: row.change_text,
    ),
    ReportColumn("tolerance"),
    ReportColumn(
        "detectable",
        "limit",
        "The worst value that may pass, given the tolerance and the noise of the seeds",
        limit_text,
    ),
    ReportColumn("chance", "chance", "What random scores get", lambda row: number(row.chance)),
    ReportColumn("outcome", "outcome"),
    ReportColumn("note"),
    ReportColumn("runs", "runs", "How often the detector ran", "{0.runs:,}".format, of_check=True),
    ReportColumn("seconds", "time", "In the detector", "{0.seconds:.2f} s".format, of_check=True),
)
SHOWN = tuple(column for column in COLUMNS if column.heading)
