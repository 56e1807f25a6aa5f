"""The columns of the score table. The terminal, Markdown, CSV and HTML all read this one list."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pytest_tadeval.verdict.result import Result, Score
from pytest_tadeval.wording import COST_METRICS, cost_text, number


def value_text(metric: str, value: float | None) -> str:
    """
    >>> value_text("auroc", 0.5), value_text("state_bytes", 16_000)
    ('0.500', '16 kB')
    """
    return (
        cost_text(metric, value) if value is not None and metric in COST_METRICS else number(value)
    )


def change_text(metric: str, before: float | None, after: float | None) -> str:
    """A difference, or for a cost a factor.

    >>> change_text("auroc", 0.75, 0.5), change_text("time_per_point", 10, 31)
    ('-0.250', '3.1×')
    """
    if before is None or after is None:
        return ""
    if metric in COST_METRICS and before:
        return f"{after / before:,.{0 if after >= 10 * before else 1}f}×"
    return number(after - before, signed=True)


def _baseline(score: Score) -> str:
    spread = f" ±{number(score.spread)}" if score.spread and score.baseline is not None else ""
    return value_text(score.metric, score.baseline) + spread


@dataclass(frozen=True)
class ReportColumn:
    field: str
    """The attribute of `Score` or `Result` that holds the value, and the CSV's heading."""
    heading: str = ""
    """What the tables for people call it. Without one, only the CSV has the column."""
    meaning: str = ""
    spell: Callable[[Any], str] | None = None
    """For a column of numbers, its text for a `Score` or a `Result`."""
    of_check: bool = False
    """Whether the value comes from the check's `Result`, and not from one `Score`."""

    def value(self, source: Result | Score) -> Any:
        return getattr(source, self.field)

    def text(self, source: Result | Score) -> str:
        return self.spell(source) if self.spell else str(self.value(source))


COLUMNS = (
    ReportColumn("dataset"),
    ReportColumn("metric", "metric"),
    ReportColumn(
        "baseline", "baseline", "The stored mean, ± its standard deviation over seeds", _baseline
    ),
    ReportColumn("spread"),
    ReportColumn(
        "now",
        "now",
        "The mean over the seeds that were run",
        lambda score: value_text(score.metric, score.now) or "none",
    ),
    ReportColumn(
        "change",
        "change",
        "From the baseline to now",
        lambda score: change_text(score.metric, score.baseline, score.now),
    ),
    ReportColumn("tolerance"),
    ReportColumn(
        "detectable",
        "min drop",
        "The minimum detectable drop: a smaller one may pass",
        lambda score: value_text(score.metric, score.detectable),
    ),
    ReportColumn("chance", "chance", "What random scores get", lambda score: number(score.chance)),
    ReportColumn("outcome", "outcome"),
    ReportColumn("note"),
    ReportColumn("runs", "runs", "How often the detector ran", "{0.runs:,}".format, of_check=True),
    ReportColumn("seconds", "time", "In the detector", "{0.seconds:.2f} s".format, of_check=True),
)
SHOWN = tuple(column for column in COLUMNS if column.heading)
