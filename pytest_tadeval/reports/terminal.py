"""The table as lines for a terminal, each with pytest's markup."""

import textwrap
from collections.abc import Iterator
from itertools import islice

from pytest_tadeval.reports.columns import SHOWN
from pytest_tadeval.reports.leaderboard import Leaderboard, leaderboards
from pytest_tadeval.reports.table import FOLD_ABOVE, Detail, ScoreTable, is_suite, title, tone
from pytest_tadeval.verdict.result import CONSTANT, Outcome, Result, Score
from pytest_tadeval.wording import aligned, count, printable

Markup = dict[str, bool]
Line = tuple[str, Markup]

_COLUMNS = [column for column in SHOWN if not column.of_check]
_MOST_DETECTORS = 24
_MARKUP = {"bad": {"red": True}, "warn": {"yellow": True}, "good": {"green": True}, "plain": {}}


def render(table: ScoreTable, detail: Detail, width: int = 80) -> list[Line]:
    if not table.results:
        return []
    lines = _scores(table, detail, width)
    boards = {Detail.MOVED: 0, Detail.NORMAL: 1, Detail.ALL: None}[detail]
    for board in islice(leaderboards(table.results), boards):
        lines += [*_leaderboard(board, detail, width), ("", {})]
    colour = "red" if table.failed else "green"
    return [*lines, (table.summary(), {"bold": True, colour: True})]


def _scores(table: ScoreTable, detail: Detail, width: int) -> list[Line]:
    # Headings span the columns, so the scores are aligned first and the headings slipped in.
    parts: list[Line | Score] = []
    # Module paths take room, and are shown only if two modules have tests of one name.
    tests = {result.test for result in table.results}
    brief = len({test.partition("::")[2] for test in tests}) == len(tests)
    for result, scores in table.shown(detail):
        name = title(result).split("::", 1)[-1] if brief else title(result)
        parts += _heading(result, name, width)
        dataset = "" if is_suite(result) else next(iter(result.inputs), "")
        for score in scores:
            if score.dataset != dataset:
                dataset = score.dataset
                note = f" ({CONSTANT})" if score.note == CONSTANT else ""
                parts.append((f" {_shortened(printable(dataset) + note, width - 1)}", {}))
            parts.append(score)
    folded = list(table.folded(detail))
    for name, scores in folded:
        parts += [(_shortened(printable(name), width), {"bold": True}), *scores]
    if not parts:
        return []
    rows = [part for part in parts if isinstance(part, Score)]
    header = _cells({column.field: column.heading for column in _COLUMNS}, "check / ", " ")
    sides = "".join("r" if each.spell and each.field != "baseline" else "l" for each in _COLUMNS)
    texts = iter(aligned([header, *map(_row, rows)], sides, gap=" "))
    lines: list[Line] = [(next(texts), {"bold": True}), ("-" * min(width, 79), {})]
    for it in parts:
        lines.append((next(texts), _MARKUP[tone(it.outcome)]) if isinstance(it, Score) else it)
    legend = []
    if any(score.detectable is not None for score in rows):
        legend.append("min drop: the minimum detectable drop. A smaller one may pass.")
    if any(map(_is_flagged, rows)):
        legend.append("!: at or below chance" + (" in some." if folded else "."))
    if folded:
        legend.append("-v lists every check.")
    lines += [(text, {"light": True}) for text in textwrap.wrap(" ".join(legend), width)]
    return [*lines, ("", {})]


def _heading(result: Result, name: str, width: int) -> list[Line]:
    facts = [count(len(result.inputs), "dataset")] if is_suite(result) else []
    if result.runs:
        facts.append(f"{count(result.runs, 'run')}, {result.seconds:.2f} s")
    cost = ", ".join(["accepted"] * result.accepted + facts)
    name = _shortened(printable(name), width - len(cost) - 3)
    lines = [(f"{name} {cost:>{width - len(name) - 2}}".rstrip(), {"bold": True})]
    notes = [*result.causes] if result.outcome is Outcome.NOT_COMPARABLE else []
    if result.seeding == "unrepeatable" or (result.seed_effect and result.outcome.moved):
        notes.append(f"{result.detector or 'detector'}: {result.seed_effect}")
    for note in notes:
        wrapped = textwrap.wrap(printable(note), width - 2)
        lines += [(f"  {text}", {"light": True}) for text in wrapped]
    return lines


def _row(score: Score) -> list[str]:
    texts = {column.field: column.text(score) for column in _COLUMNS}
    if score.outcome is Outcome.REGRESSED:
        texts["outcome"] = texts["outcome"].upper()
    return _cells(texts, "  ", "!" if _is_flagged(score) else " ")


def _cells(texts: dict[str, str], indent: str, flag: str) -> list[str]:
    metric = indent + _shortened(texts["metric"], 30)
    return list((texts | {"metric": metric, "now": texts["now"] + flag}).values())


def _is_flagged(score: Score) -> bool:
    return bool(score.note) and score.now is not None


def _leaderboard(board: Leaderboard, detail: Detail, width: int) -> Iterator[Line]:
    if len(board.detectors) > _MOST_DETECTORS and detail is not Detail.ALL:
        yield f"-v compares the {len(board.detectors):,} detectors side by side.", {}
        return
    listed = board.values if detail is Detail.ALL or len(board.values) <= FOLD_ABOVE else ()
    rows = {_shortened(printable(name), width // 2): board.cells(name) for name in listed}
    if ranks := board.mean_ranks():
        rows[f"mean rank on {count(len(board.complete), 'dataset')}"] = ranks
    names = [f"{board.metric} (* best)", *rows]
    room = width - max(map(len, names))
    # As many detectors side by side as fit, and the others in further blocks.
    block, used = [names], 0
    for place, detector in enumerate(board.detectors):
        column = [_shortened(printable(detector), room - 3) + " "]
        column += [
            text + ("*" if best else " ") for text, best in (row[place] for row in rows.values())
        ]
        if used + max(map(len, column)) + 1 > room and used:
            yield from [*_block(block), ("", {})]
            block, used = [names], 0
        block.append(column)
        used += max(map(len, column)) + 1
    yield from _block(block)


def _block(columns: list[list[str]]) -> list[Line]:
    header, *rows = aligned(list(zip(*columns, strict=True)), "l".ljust(len(columns), "r"), " ")
    return [(header, {"bold": True}), ("-" * len(header), {}), *((row, {}) for row in rows)]


def _shortened(text: str, width: int) -> str:
    """Both ends of a name tell it from its neighbours, so the middle goes."""
    half = max((width - 3) // 2, 1)
    return text if len(text) <= width else f"{text[:half]}...{text[-half:]}"
