"""The report: every check as plain HTML, which its scripts then make interactive."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE
from pytest_tadeval.reports.changes import HEADINGS, Change
from pytest_tadeval.reports.columns import SHOWN
from pytest_tadeval.reports.html.drawings import Drawing
from pytest_tadeval.reports.html.page import page
from pytest_tadeval.reports.ranking.leaderboard import leaderboards
from pytest_tadeval.reports.table import ScoreTable, is_suite, notes, severity, status, title, tone
from pytest_tadeval.verdict.result import Result, Row
from pytest_tadeval.wording import count, printable, value_text

MOST_BYTES = 100_000_000
"""Of drawings on one page. The least urgent checks go without."""

_CHANGES_OF_A_CHECK = 3
_SCRIPTS = (
    *("address", "pager", "checks"),
    *("view", "marks", "plot", "panels", "seeds", "slider", "events", "detail"),
    "main",
)


class DatasetScores(NamedTuple):
    """What a check shows of one dataset, or of its suite as a whole."""

    dataset: str
    scores: list[tuple[int, Row]]
    """Each with its place in `CheckEntry.ranked`."""
    drawing: Drawing


@dataclass(frozen=True)
class CheckEntry:
    """One result, in the terms of the templates."""

    result: Result
    key: str
    """What the address calls it."""
    label: str
    drawings: list[Drawing]

    @property
    def title(self) -> str:
        return title(self.result)

    @property
    def status(self) -> str:
        return status(self.result)

    @property
    def is_suite(self) -> bool:
        return is_suite(self.result)

    @property
    def notes(self) -> list[str]:
        # What the seed does is among the facts.
        return notes(replace(self.result, seeding=""))

    @property
    def facts(self) -> list[str]:
        result = self.result
        cost = f"{count(result.runs, 'run')} in {result.seconds:.2f} s" if result.runs else ""
        return list(filter(None, [result.detector, result.seed_effect, cost]))

    @cached_property
    def ranked(self) -> list[Row]:
        """The scores, from the one that stands for the check."""
        return sorted(self.result.scores, key=severity)

    @property
    def parts(self) -> list[DatasetScores]:
        ranks = {id(score): rank for rank, score in enumerate(self.ranked)}
        drawings = {each.dataset: each for each in self.drawings}
        order = [WHOLE_SUITE, *drawings, *(score.dataset for score in self.ranked)]
        parts = {name: DatasetScores(name, [], drawings.get(name, Drawing(name))) for name in order}
        for score in self.result.scores:
            parts[score.dataset].scores.append((ranks[id(score)], score))
        return [part for part in parts.values() if part.scores or part.dataset]


def render(table: ScoreTable) -> str:
    """
    >>> render(ScoreTable([])).splitlines()[0]
    '<!doctype html>'
    """
    checks = list(_entries(table))
    outcomes = Counter(result.outcome for result in table.results)
    numeric = [column for column in SHOWN if column.spell]
    return page(
        "report",
        _SCRIPTS,
        plotly=any(drawing.packed for check in checks for drawing in check.drawings),
        title=f"Detector scores: {table.summary()}",
        table=table,
        verdict=_verdict(table),
        outcomes=outcomes,
        checks=checks,
        score_columns=[column for column in numeric if not column.of_check],
        check_columns=[column for column in numeric if column.of_check],
        boards=list(leaderboards(table.results)),
        leading=list(_leading_changes(table)),
        change_columns=_change_columns,
        tone=tone,
        value_text=value_text,
    )


def _verdict(table: ScoreTable) -> tuple[str, str]:
    """The session in a word or two, and its tone."""
    if not table.failed and not any(result.outcome.guarded for result in table.results):
        return "nothing checked", "warn"
    words = {"bad": "failed", "warn": "passed, but needs a look", "good": "checks passed"}
    return words[table.tone], table.tone


def _leading_changes(table: ScoreTable) -> Iterator[Change]:
    """A few for each check that concerns a reviewer, so that no suite crowds out the others."""
    for changes in table.base.by_check() if table.base else ():
        yield from changes[:_CHANGES_OF_A_CHECK]


def _change_columns(changes: Sequence[Change]) -> dict[str, tuple[str, ...]]:
    """The texts under each heading that has any."""
    columns = zip(*(change.cells() for change in changes), strict=True)
    return {heading: texts for heading, texts in zip(HEADINGS, columns, strict=True) if any(texts)}


def _entries(table: ScoreTable) -> Iterator[CheckEntry]:
    room = MOST_BYTES
    seen: Counter[str] = Counter()
    for result, text in zip(table.results, table.plots or [""] * len(table.results), strict=True):
        drawings = msgspec.json.decode(text or "[]", type=list[Drawing])
        if (room := room - len(text)) < 0:
            drawings = [replace(each, packed="") for each in drawings]
        # A test may run the same dataset twice without a check.
        seen[key := printable(title(result))] += 1
        key += f" {seen[key]}" if seen[key] > 1 else ""
        yield CheckEntry(result, key, table.label(result), drawings)
