"""A history as tables for the terminal and for Markdown."""

from collections.abc import Iterator, Sequence

from pytest_tadeval.reports.review.history import Step, metrics_of
from pytest_tadeval.wording import (
    aligned,
    markdown_code,
    markdown_table,
    markdown_text,
    printable,
    wrap,
)

_SHORTEST_SUBJECT = 24


def terminal_lines(heading: str, steps: Sequence[Step], width: int) -> Iterator[str]:
    metrics = metrics_of(steps)
    # A long name of a metric takes two lines, which leaves room for the commits' subjects.
    halves = [name.rpartition("_") for name in metrics]
    rows = [
        ["", *(half[0] for half in halves), "", ""],
        ["  commit", *(half[2] for half in halves), "outcome", "subject"],
        *(_cells(step, metrics) for step in steps),
    ]
    upper, lower, *texts = aligned(rows, f"l{'r' * len(metrics)}ll")
    yield from filter(None, [printable(heading), upper, lower])
    room = max(width, lower.rindex("subject") + _SHORTEST_SUBJECT)
    for step, text in zip(steps, texts, strict=True):
        yield from wrap(text, room, most=1)
        yield from (line for note in step.notes for line in wrap(f"    {printable(note)}", width))
    yield ""


def _cells(step: Step, metrics: Sequence[str]) -> list[str]:
    outcome = step.outcome.replace("regressed", "REGRESSED")
    return [f"  {step.commit.short}", *map(step.text, metrics), outcome, step.commit.subject]


def markdown_lines(heading: str, steps: Sequence[Step]) -> list[str]:
    def cells(step: Step) -> list[str]:
        commit, outcome = step.commit, step.outcome.replace("regressed", "**regressed**")
        outcome += f" ({markdown_text(' '.join(step.notes))})" if step.notes else ""
        values = map(step.text, metrics)
        return [commit.short, commit.date, *values, outcome, markdown_code(commit.subject)]

    metrics = metrics_of(steps)
    headings = ["commit", "date", *map(markdown_code, metrics), "outcome", "subject"]
    table = markdown_table(headings, f"ll{'r' * len(metrics)}ll", map(cells, steps))
    return [f"#### {markdown_code(heading)}", "", *table, ""]
