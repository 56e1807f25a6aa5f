"""The message of a failed assertion, and a failure that several assertions share."""

from collections.abc import Sequence

from pytest_tadeval.streaming import Budgets, Run, Suite, runs_of
from pytest_tadeval.wording import first_lines

_MOST_LINES = 10


def failure(result: Run | Suite, problem: str, details: Sequence[str] = ()) -> AssertionError:
    """Return an error that names the detector, the data and the seed, and fits one screen."""
    lines = first_lines(details, _MOST_LINES)
    if isinstance(result, Run):
        lines += result.notes
    heading = f"{result.detector} on {result.name} (seed {result.seed}) {problem}"
    return AssertionError("\n  ".join([heading, *lines]))


def require_working_predict(result: Run | Suite) -> None:
    """Fail if alert budgets would be judged in place of a `predict` that may be broken."""
    for run in runs_of(result).values():
        if run.scored.may_be_broken and isinstance(run.rule, Budgets):
            raise failure(
                run,
                "has no alerts to judge, as its predict gave no clear ones. If that method is not "
                "its decision, pass a number, a Quantile or a TopK as threshold=.",
            )
