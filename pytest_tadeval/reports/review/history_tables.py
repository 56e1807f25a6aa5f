"""A history as tables for the terminal and for Markdown."""

import textwrap
from collections.abc import Iterator
from itertools import zip_longest

from pytest_tadeval.reports.review.history import CheckHistory, Step, metrics_of
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.wording import (
    aligned,
    markdown_code,
    markdown_header,
    markdown_row,
    markdown_text,
    printable,
)

_LEFT_OUT = "earlier steps: -v lists all"
_SHORTEST_SUBJECT = 24


def terminal_lines(check: CheckHistory, most: int | None, width: int) -> Iterator[str]:
    steps = check.steps(most)
    metrics = metrics_of(steps)
    # A long name of a metric takes two lines, which leaves room for the commits' subjects.
    headings = [["commit"], *(name.replace("_", " ", 1).split(" ", 1) for name in metrics)]
    header = list(zip_longest(*map(reversed, [*headings, ["outcome"]]), fillvalue=""))[::-1]
    rows = [[it.commit.short, *map(it.text, metrics), _outcome(it)] for it in steps if it]
    texts = aligned([*header, *rows], f"l{'r' * len(metrics)}l")
    used = max(map(len, texts)) + 2
    room = max(width - used - 2, _SHORTEST_SUBJECT)
    yield printable(check.heading)
    yield from (f"  {text}" for text in texts[: len(header) - 1])
    yield f"  {texts[len(header) - 1]:{used}}subject"
    body = iter(texts[len(header) :])
    for step in steps:
        if step is None:
            yield f"  ... {_LEFT_OUT}"
            continue
        subject = printable(step.commit.subject)
        subject = subject if len(subject) <= room else f"{subject[: room - 3]}..."
        yield f"  {next(body):{used}}{subject}".rstrip()
        for note in step.notes:
            yield from (f"    {line}" for line in textwrap.wrap(printable(note), width - 4))
    yield ""


def markdown_lines(check: CheckHistory, most: int | None) -> Iterator[str]:
    steps = check.steps(most)
    metrics = metrics_of(steps)
    headings = ["commit", "date", *map(markdown_code, metrics), "outcome", "subject"]
    yield from [f"#### {markdown_code(check.heading)}", ""]
    yield from markdown_header(headings, f"ll{'r' * len(metrics)}ll")
    for step in steps:
        if step is None:
            yield markdown_row(["...", _LEFT_OUT])
            continue
        outcome = f"**{step.outcome}**" if step.outcome is Outcome.REGRESSED else step.outcome
        notes = f" ({markdown_text(' '.join(step.notes))})" if step.notes else ""
        cells = [step.commit.short, step.commit.date, *map(step.text, metrics), outcome + notes]
        yield markdown_row([*cells, markdown_code(step.commit.subject)])
    yield ""


def _outcome(step: Step) -> str:
    return step.outcome.upper() if step.outcome is Outcome.REGRESSED else step.outcome
