"""What a baseline remembers of its updates, so that `diff` can see through a change of data."""

from pytest_tadeval.baselines.outcome import Outcome, most_urgent
from pytest_tadeval.baselines.record import Record, Step, StepRow
from pytest_tadeval.verdict.check import Check
from pytest_tadeval.verdict.noise.seeds import mean_of

MOST_STEPS = 60
"""A baseline remembers so many updates, which is more than a year of weekly ones."""


def with_step(stored: Record, check: Check, is_forced: bool, totals: str) -> tuple[Step, ...]:
    """Return the baseline's steps, followed by what this check found under the old conditions."""
    leading = stored.leading_rows
    rows = tuple(
        StepRow(*row.row, row.outcome, _short(row.baseline), _short(row.now), row.higher_is_better)
        for row in check.result.scores
        if row.baseline is not None and (row.outcome is Outcome.REGRESSED or row.row in leading)
    )
    at_best = Outcome.NOT_COMPARABLE if is_forced else Outcome.NOT_CHECKED
    step = Step(
        number=next_number(stored),
        left=stored.conditions,
        accepted=accepted_means(stored),
        outcome=most_urgent([at_best, *(row.outcome for row in rows)]),
        changes=(*check.result.changes, *(it.change for it in check.comparison.obstacles)),
        totals=totals,
        rows=rows,
    )
    return (*stored.steps[1 - MOST_STEPS :], step)


def next_number(record: Record) -> int:
    return record.steps[-1].number + 1 if record.steps else 1


def accepted_means(record: Record) -> dict[str, float]:
    """Return the mean of the accepted values for each metric that stands for the check."""
    means = {row[1]: _short(mean_of(record.accepted_rows[row])) for row in record.leading_rows}
    return {metric: mean for metric, mean in means.items() if mean is not None}


def _short(value: float | None) -> float | None:
    return value and float(f"{value:.6g}")
