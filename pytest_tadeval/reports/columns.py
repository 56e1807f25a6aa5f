"""The columns of the score table. The terminal, Markdown, CSV and HTML all read this one list."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pytest_tadeval.verdict.result import Result, Score
from pytest_tadeval.wording import number


@dataclass(frozen=True)
class ReportColumn:
    field: str
    """The attribute of `Score` or `Result` that holds the value, and the CSV's heading."""
    heading: str = ""
    """What the tables for people call it. Without one, only the CSV has the column."""
    meaning: str = ""
    spell: Callable[[float], str] | None = number
    """How a number is written. A column of text has None."""
    of_check: bool = False
    """Whether the value comes from the check's `Result`, and not from one `Score`."""

    def value(self, source: Result | Score) -> Any:
        return getattr(source, self.field)

    def text(self, source: Result | Score) -> str:
        # A field may bring its own text, as the baseline does with its standard deviation.
        value = getattr(source, f"{self.field}_text", None) or self.value(source)
        if self.spell and isinstance(value, int | float):
            return self.spell(value)
        return str(value or "")


COLUMNS = (
    ReportColumn("dataset", spell=None),
    ReportColumn("metric", "metric", spell=None),
    ReportColumn("baseline", "baseline", "The stored mean, ± its standard deviation over seeds"),
    ReportColumn("spread"),
    ReportColumn("now", "now", "The mean over the seeds that were run"),
    ReportColumn("change", "change", spell=partial(number, signed=True)),
    ReportColumn("tolerance"),
    ReportColumn("detectable", "min drop", "The minimum detectable drop: a smaller one may pass"),
    ReportColumn("chance", "chance", "What random scores get"),
    ReportColumn("outcome", "outcome", spell=None),
    ReportColumn("note", spell=None),
    ReportColumn("runs", "runs", "How often the detector was run", "{:,}".format, of_check=True),
    ReportColumn("seconds", "time", "Spent in the detector", "{:.2f} s".format, of_check=True),
)
SHOWN = tuple(column for column in COLUMNS if column.heading)
