"""The summary of a session in the terminal: the verdict, what happened, and what to run next."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from pytest_tadeval.reports.causes import LINES_OF_A_FINDING, Finding
from pytest_tadeval.reports.table import Detail, ScoreTable, is_news
from pytest_tadeval.reports.views import values
from pytest_tadeval.reports.views.lines import (
    BOLD,
    COLOURS,
    LIGHT,
    Line,
    fitted,
    more_than,
    tabulated,
)
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.wording import printable, some, wrap

_MOST_LISTED = 10


def render(
    table: ScoreTable, detail: Detail, width: int = 80, notes: Sequence[str] = ()
) -> list[Line]:
    """Return the lines of the summary. `notes` say what the session wrote or skipped."""
    verdict = table.verdict if table.results or table.unchecked or table.base else ""
    errors = [(error, BOLD | COLOURS["bad"]) for error in table.errors]
    groups = groupby(table.findings(detail), key=lambda it: it.tone == "bad")
    paragraphs = [
        [(verdict, BOLD | COLOURS[table.tone]), *errors],
        *(_findings(list(findings), width) for _, findings in groups),
        _base(table, detail),
        *(_everything(table, width) if detail is Detail.ALL else _others(table, detail, width)),
        [
            *((it, {}) for it in notes),
            *((it, COLOURS["warn"]) for it in table.closing_notes(detail)),
        ],
    ]
    # A command is never wrapped, so that it can be copied.
    commands = [(printable(f"{f'{label}:':9}{it}"), BOLD) for label, it in table.commands.items()]
    return fitted(paragraphs, width) + ([("", {}), *commands] if commands else [])


def _findings(findings: Sequence[Finding], width: int) -> Iterator[Line]:
    """Put the names on the left and the causes on the right. A long name gets its own line."""
    names = [printable(finding.name) for finding in findings]
    longest = max((len(name) for name in names if len(name) <= width * 2 // 5), default=2)
    for name, (_, causes, tone) in zip(names, findings, strict=True):
        indented = (" " * (longest + 2) + printable(cause).strip() for cause in causes)
        first, *others = (wrap(it, width, most=LINES_OF_A_FINDING) for it in indented)
        first[:1] = [name + first[0][len(name) :]] if len(name) <= longest else [name, first[0]]
        yield from ((line, COLOURS[tone]) for line in first)
        room = LINES_OF_A_FINDING - len(first)
        for lines in others:
            if len(lines) <= room:
                room -= len(lines)
                yield from ((line, {}) for line in lines)


def _base(table: ScoreTable, detail: Detail) -> Iterator[Line]:
    if base := table.base:
        yield base.headline, BOLD | COLOURS["warn" if base.concerns else "plain"]
        findings = list(base.findings(in_full=detail is Detail.ALL))
        most = len(findings) if detail is Detail.ALL else _MOST_LISTED
        for name, lines, tone in findings[:most]:
            yield name, COLOURS[tone]
            yield from ((f"  {line}", {}) for line in lines)
        yield more_than(findings, most)


def _others(table: ScoreTable, detail: Detail, width: int) -> Iterator[Iterable[Line]]:
    """Show the checks that have no finding. At the lowest detail, only the new ones."""
    results = [it for it in table.results if not is_news(it)]
    if detail is Detail.MOVED:
        idle = dict.fromkeys(table.name(it) for it in results if it.outcome is Outcome.NOT_CHECKED)
        yield [(f"Not checked against a baseline: {some(list(idle))}", {})] if idle else []
        results = [it for it in results if it.outcome is Outcome.NEW]
    # On a user's own data, the incidents found and the false alerts say more than the metrics.
    totals = [
        Finding(table.name(it), [it.totals], "plain")
        for it in results
        if it.totals and not it.failed
    ]
    yield [*_findings(totals[: values.MOST_CHECKS], width), more_than(totals, values.MOST_CHECKS)]
    yield from values.by_check(table, [it for it in results if it.failed or not it.totals], width)
    names_by_note = defaultdict(list)
    # The notes on a check that passed were shown when its baseline was recorded.
    for result in (it for it in results if it.outcome.fails or not it.outcome.guarded):
        for note in result.notes:
            names_by_note[note].append(table.name(result))
    notes = [(f"{some(names)}: {note}", COLOURS["warn"]) for note, names in names_by_note.items()]
    yield [*notes[:_MOST_LISTED], more_than(notes, _MOST_LISTED)]


def _everything(table: ScoreTable, width: int) -> Iterator[Iterable[Line]]:
    from pytest_tadeval.reports.ranking.leaderboard import leaderboards

    yield values.by_row(table, width)
    # Neighbouring boards mostly have the same note, which then follows the last of them.
    for note, boards in groupby(leaderboards(table), key=lambda it: it.note("*")):
        for board in boards:
            rows = [[f"{'*' if best else ' '} {it}", *cells] for (it, *cells), best in board.rows()]
            yield tabulated([[board.title, *board.headings[1:]], *rows], width)
        yield [(note, LIGHT)]
    if table.unchecked:
        heading = "No test checked these baselines:", COLOURS["warn"]
        yield [heading, *((f"  {name}", {}) for name in table.unchecked.values())]
    yield [(table.slowest(), LIGHT)]
