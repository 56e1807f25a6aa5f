"""The table as lines for a terminal, each with pytest's markup."""

from collections.abc import Iterator

from pytest_tadeval.reports.changes import BaseChanges, Change
from pytest_tadeval.reports.columns import SHOWN
from pytest_tadeval.reports.table import Detail, ScoreTable, is_suite, notes, tone
from pytest_tadeval.reports.views import boards
from pytest_tadeval.reports.views.lines import BLANK, BOLD, LIGHT, Line, more_than, wrapped
from pytest_tadeval.verdict.result import AT_CHANCE, CONSTANT, Outcome, Result, Row
from pytest_tadeval.wording import aligned, count, printable, shortened

_COLUMNS = [column for column in SHOWN if not column.of_check]
_SIDES = "".join("r" if it.spell and it.field != "baseline" else "l" for it in _COLUMNS)
_MARKUP = {"bad": {"red": True}, "warn": {"yellow": True}, "good": {"green": True}, "plain": {}}
_MOST_LISTED = 10
"""Below the highest detail, no list is longer."""


def render(table: ScoreTable, detail: Detail, width: int = 80) -> list[Line]:
    if not (table.results or table.unchecked_keys or table.base):
        return []
    return [
        *(_base(table.base, detail, width) if table.base else ()),
        *scores(table, detail, width),
        *boards.render(table, detail, width),
        *_unchecked(table.unchecked, detail, width),
        *wrapped(table.slowest(), width, LIGHT),
        (printable(table.summary()), BOLD | _MARKUP[table.tone]),
    ]


def scores(table: ScoreTable, detail: Detail, width: int = 80) -> list[Line]:
    # Headings span the columns, so the scores are aligned first and the headings slipped in.
    parts: list[Line | Row] = []
    for result, shown in table.shown(detail):
        parts += [*_heading(table, result, width), *_under_datasets(result, shown, width)]
    folded = list(table.folded(detail))
    for name, means in folded:
        parts += [(shortened(name, width), BOLD), *means]
    if not parts:
        return []
    rows = [part for part in parts if isinstance(part, Row)]
    texts = iter(_aligned_rows(rows, width))
    lines: list[Line] = [(next(texts), BOLD), ("-" * min(width, 79), {})]
    for it in parts:
        lines.append((next(texts), _MARKUP[tone(it.outcome)]) if isinstance(it, Row) else it)
    legend = []
    if any(score.detectable is not None for score in rows):
        legend.append("min drop: the minimum detectable drop. A smaller one may pass.")
    if any(map(_is_flagged, rows)):
        legend.append("!: at or below chance" + (" in some." if folded else "."))
    if folded:
        legend.append("-v lists every check.")
    return [*lines, *wrapped(" ".join(legend), width, LIGHT), BLANK]


def _heading(table: ScoreTable, result: Result, width: int) -> Iterator[Line]:
    facts = [] if result.scores else [result.outcome.upper()]
    facts += ["accepted"] * result.accepted
    facts += [count(len(result.inputs), "dataset")] * is_suite(result)
    facts += [f"{count(result.runs, 'run')}, {result.seconds:.2f} s"] * bool(result.runs)
    cost, module = ", ".join(facts), printable(table.module_label(result.test))
    # The module is there to tell two tests apart, so it is never the part that is cut.
    room = width - len(cost) - 3
    if len(module) > room // 2:
        yield module, BOLD
        module = ""
    name = module + shortened(table.title(result).split("::", 1)[-1], room - len(module))
    colour = {} if result.scores else _MARKUP[tone(result.outcome)]
    yield f"{name} {cost:>{width - len(name) - 2}}".rstrip(), BOLD | colour
    for note in notes(result):
        yield from wrapped(note, width, colour or LIGHT, indent=2)


def _under_datasets(result: Result, shown: list[Row], width: int) -> Iterator[Line | Row]:
    dataset = "" if is_suite(result) else next(iter(result.inputs), "")
    for score in shown:
        if score.dataset != dataset:
            dataset, note = score.dataset, f" ({CONSTANT})" * (score.note == CONSTANT)
            yield f" {shortened(dataset + note, width - 1)}", {}
        yield score
        # Why a metric is undefined is the same in row after row, and the files have it.
        if score.note and not _is_flagged(score) and score.outcome is not Outcome.UNDEFINED:
            yield from wrapped(score.note, width, LIGHT, indent=4)


def _aligned_rows(rows: list[Row], width: int) -> list[str]:
    """The header and the rows. If they are too wide, the longest names of metrics give way."""
    cells = [{column.field: column.heading for column in _COLUMNS}]
    cells[0] |= {"metric": "check / metric", "now": "now "}
    for score in rows:
        texts = {column.field: column.text(score) for column in _COLUMNS}
        texts["metric"] = f"  {score.metric}"
        texts["now"] += "!" if _is_flagged(score) else " "
        if score.outcome is Outcome.REGRESSED:
            texts["outcome"] = texts["outcome"].upper()
        cells.append(texts)
    return aligned([list(texts.values()) for texts in cells], _SIDES, " ", width)


def _is_flagged(score: Row) -> bool:
    return score.note in (AT_CHANCE, CONSTANT)


def _base(base: BaseChanges, detail: Detail, width: int) -> Iterator[Line]:
    colour = _MARKUP["warn" if base.concerns else "plain"]
    yield from wrapped(base.headline, width, BOLD | colour)
    groups = list(base.by_check())
    most = None if detail is Detail.ALL else _MOST_LISTED
    for changes in groups[:most]:
        yield from wrapped(f"{changes[0].kind}: {changes[0].title}", width, colour)
        for change in changes[:most]:
            yield from wrapped(_described(change), width, {}, indent=2)
        yield from more_than(changes, most)
    yield from more_than(groups, most)
    yield BLANK


def _described(change: Change) -> str:
    """As in "auroc on odds/pima: 0.912 -> 0.500 (-0.412)"."""
    _, _, dataset, metric, before, after, difference, note = change.cells()
    values = f"{before or 'none'} -> {after or 'none'}" + (f" ({difference})" if difference else "")
    what = f"{metric} on {dataset}" if dataset else metric
    return " ".join(filter(None, (metric and f"{what}: {values}", note)))


def _unchecked(names: list[str], detail: Detail, width: int) -> Iterator[Line]:
    if names and detail is not Detail.MOVED:
        most = None if detail is Detail.ALL else _MOST_LISTED
        yield "No test checked these baselines:", _MARKUP["warn"]
        yield from ((f"  {shortened(name, width - 2)}", {}) for name in names[:most])
        yield from [*more_than(names, most), BLANK]
