"""The message of a failed assertion."""

from collections.abc import Sequence

from pytest_tadeval.streaming import Run, Suite

_MOST_LINES = 10


def failure(result: Run | Suite, problem: str, details: Sequence[str] = ()) -> AssertionError:
    """Return an error that names the detector, the data and the seed, and fits one screen."""
    lines = list(details[:_MOST_LINES])
    if len(details) > _MOST_LINES:
        lines.append(f"and {len(details) - _MOST_LINES} more")
    if isinstance(result, Run):
        lines += result.notes
    heading = f"{result.detector} on {result.name} (seed {result.seed}) {problem}"
    return AssertionError("\n  ".join([heading, *lines]))
