"""The summary of a session in the terminal: the verdict, what happened, and what to run next."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from pytest_tadeval.reports.changes import BaseChanges, Change, leading
from pytest_tadeval.reports.table import Detail, Finding, ScoreTable, is_news
from pytest_tadeval.reports.views import boards, values
from pytest_tadeval.reports.views.lines import BLANK, BOLD, COLOURS, LIGHT, Line, more_than, wrapped
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import printable, some, wrap

_LINES_OF_A_FINDING = 3
_MOST_LISTED = 10


def render(
    table: ScoreTable, detail: Detail, width: int = 80, notes: Sequence[str] = ()
) -> list[Line]:
    """Return the lines of the summary. `notes` say what the session wrote or skipped."""
    lines: list[Line] = []
    if table.results or table.unchecked_keys or table.base:
        lines += wrapped(table.verdict, width, BOLD | COLOURS[table.tone])
    for error in table.errors:
        lines += wrapped(error, width, BOLD | COLOURS["bad"])
    for _, findings in groupby(table.findings(detail), key=lambda it: it.tone == "bad"):
        lines += [BLANK, *_findings(list(findings), width)]
    lines.append(BLANK)
    lines += _base(table.base, detail, width) if table.base else ()
    lines += _everything(table, width) if detail is Detail.ALL else _others(table, detail, width)
    for note in notes:
        lines += wrapped(note, width, {})
    for note in table.closing_notes(detail):
        lines += wrapped(note, width, COLOURS["warn"])
    # A command is never wrapped, so that it can be copied.
    lines += [(printable(f"{f'{label}:':9}{it}"), BOLD) for label, it in table.commands.items()]
    return _without_spare_blanks(lines)


def _findings(findings: Sequence[Finding], width: int) -> Iterator[Line]:
    """Put the names on the left and the causes on the right. A long name gets its own line."""
    names = [printable(finding.name) for finding in findings]
    longest = max((len(name) for name in names if len(name) <= width * 2 // 5), default=2)
    for name, (_, causes, tone) in zip(names, findings, strict=True):
        first, *others = (wrap(" " * (longest + 2) + printable(it).strip(), width) for it in causes)
        if len(first) > _LINES_OF_A_FINDING:
            first[_LINES_OF_A_FINDING - 1 :] = [
                f"{wrap(first[_LINES_OF_A_FINDING - 1], width - 4)[0]} ..."
            ]
        if len(name) <= longest:
            first[0] = name + first[0][len(name) :]
        else:
            first[:0] = wrap(name, width)
        yield from ((line, COLOURS[tone]) for line in first)
        room = _LINES_OF_A_FINDING - len(first)
        for lines in others:
            if len(lines) <= room:
                room -= len(lines)
                yield from ((line, {}) for line in lines)


def _others(table: ScoreTable, detail: Detail, width: int) -> Iterator[Line]:
    """Show the checks that have no finding. At the lowest detail, only the new ones."""
    results = [it for it in table.results if not is_news(it)]
    idle = dict.fromkeys(table.name(it) for it in results if it.outcome is Outcome.NOT_CHECKED)
    if idle and detail is Detail.MOVED:
        yield from wrapped(f"Not checked against a baseline: {some(list(idle))}", width, {})
    results = [it for it in results if detail is Detail.NORMAL or it.outcome is Outcome.NEW]
    # On a user's own data, the incidents found and the false alerts say more than the metrics.
    totals = [Finding(table.name(it), [it.totals], "plain") for it in results if _by_totals(it)]
    yield from [
        *_findings(totals[: values.MOST_CHECKS], width),
        *more_than(totals, values.MOST_CHECKS),
        BLANK,
    ]
    yield from values.by_check(table, [it for it in results if not _by_totals(it)], width)
    names_by_note: dict[str, list[str]] = {}
    # The notes on a check that passed were shown when its baseline was recorded.
    for result in (it for it in results if it.outcome.fails or not it.outcome.guarded):
        for note in result.notes:
            names_by_note.setdefault(note, []).append(table.name(result))
    for note, names in list(names_by_note.items())[:_MOST_LISTED]:
        yield from wrapped(f"{some(names)}: {note}", width, COLOURS["warn"])
    yield from [*more_than(list(names_by_note), _MOST_LISTED), BLANK]


def _by_totals(result: Result) -> bool:
    return bool(result.totals) and not result.failed


def _everything(table: ScoreTable, width: int) -> Iterator[Line]:
    yield from [*values.by_row(table, Detail.ALL, width), *boards.render(table, width)]
    if table.unchecked:
        yield "No test checked these baselines:", COLOURS["warn"]
    for name in table.unchecked:
        yield from wrapped(name, width, {}, indent=2)
    yield from [BLANK, *wrapped(table.slowest(), width, LIGHT)]


def _base(base: BaseChanges, detail: Detail, width: int) -> Iterator[Line]:
    colour = COLOURS["warn" if base.concerns else "plain"]
    yield from wrapped(base.headline, width, BOLD | colour)
    groups = list(base.by_check())
    most = None if detail is Detail.ALL else _MOST_LISTED
    for changes in groups[:most]:
        yield from wrapped(f"{changes[0].kind}: {changes[0].title}", width, colour)
        shown = changes if detail is Detail.ALL else leading(changes)
        texts = list(map(_described, shown))
        if hidden := len(changes) - len(shown):
            texts[-1] = f"{texts[-1].rstrip('.')}, and {hidden:,} more"
        yield from (line for text in texts for line in wrapped(text, width, {}, indent=2))
    yield from [*more_than(groups, most), BLANK]


def _described(change: Change) -> str:
    """Describe a change, as in "auroc on odds/pima: 0.912 -> 0.500 (-0.412)"."""
    _, _, dataset, metric, before, after, difference, note = change.cells()
    moved = f"{before or 'none'} -> {after or 'none'}" + (f" ({difference})" if difference else "")
    what = f"{metric} on {dataset}" if dataset else metric
    return " ".join(filter(None, (metric and f"{what}: {moved}", note)))


def _without_spare_blanks(lines: list[Line]) -> list[Line]:
    """Each part ends with a blank line, even an empty part. Keep only those between two parts."""
    kept = [
        line for before, line in zip([BLANK, *lines], lines, strict=False) if line[0] or before[0]
    ]
    return kept[:-1] if kept[-1:] == [BLANK] else kept
