"""What the assertions' arguments and messages have in common."""

from collections.abc import Sequence

from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming import Run, Suite

_MOST_LINES = 10


def runs_of(result: Run | Suite) -> list[Run]:
    if isinstance(result, Suite):
        return list(result.runs.values())
    if not isinstance(result, Run):
        raise InputError(
            f"Expected a run or a suite, as tad_run and tad_suite return, not {result!r:.60}."
        )
    return [result]


def failure(result: Run | Suite, problem: str, details: Sequence[str] = ()) -> AssertionError:
    """Return an error that names the detector, the data and the seed, and fits one screen."""
    lines = list(details[:_MOST_LINES])
    if len(details) > _MOST_LINES:
        lines.append(f"and {len(details) - _MOST_LINES} more")
    if isinstance(result, Run) and result.hint:
        lines.append(result.hint)
    heading = f"{result.detector} on {result.name} (seed {result.seed}) {problem}"
    return AssertionError("\n  ".join([heading, *lines]))
