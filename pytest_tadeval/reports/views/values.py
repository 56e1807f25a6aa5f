"""The two tables of values in the terminal: a line for each check, or a line for each row."""

from collections.abc import Iterator, Sequence

from pytest_tadeval.reports.columns import SHOWN
from pytest_tadeval.reports.table import Detail, ScoreTable, in_order, is_suite, notes, status, tone
from pytest_tadeval.reports.views.lines import (
    BLANK,
    BOLD,
    COLOURS,
    LIGHT,
    Line,
    more_than,
    tabulated,
    wrapped,
)
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import aligned, count

MOST_CHECKS = 60
_MAIN_METRICS, _ROOM_FOR_METRICS = 3, 47
_COLUMNS = [column for column in SHOWN if not column.of_check]
# A narrow terminal goes without these columns, from the first on, so that no name is cut.
_OPTIONAL = ("change", "chance", "detectable")
_AT_CHANCE: Line = ("!: no better than random scores", LIGHT)


def by_check(table: ScoreTable, results: Sequence[Result], width: int) -> Iterator[Line]:
    """Give each check one line. Checks with the same outcome and main metrics share a heading."""
    blocks: dict[tuple[str, bool, tuple[str, ...]], list[tuple[str, dict[str, Row]]]] = {}
    for result in (result for result in results if result.scores):
        # The first rows are a suite's means, or those of a run's only dataset.
        rows = {it.metric: it for it in result.scores if it.dataset == result.scores[0].dataset}
        heading = "no baseline" if result.failed else str(result.outcome)
        # Long names get a block of their own, so that they crowd out no metric of the others.
        name = table.name(result)
        key = (heading, len(name) > width - _ROOM_FOR_METRICS, tuple(rows)[:_MAIN_METRICS])
        blocks.setdefault(key, []).append((name, rows))
    for (heading, _, _), checks in blocks.items():
        yield from _block(heading, checks[:MOST_CHECKS], width)
        yield from [*more_than(checks, MOST_CHECKS), BLANK]


def _block(heading: str, checks: list[tuple[str, dict[str, Row]]], width: int) -> Iterator[Line]:
    """Show as many metrics as fit beside the names, and at least one."""
    columns = [[heading, *(name for name, _ in checks)]]
    room, flagged = width - max(map(len, columns[0])), False
    for metric in dict.fromkeys(metric for _, rows in checks for metric in rows):
        cells = [rows.get(metric) for _, rows in checks]
        column = [metric, *(_value_and_change(row) if row else "" for row in cells)]
        room -= 2 + max(map(len, column))
        if room < 0 and len(columns) > 1:
            break
        columns.append(column)
        flagged |= any(row and _is_flagged(row) for row in cells)
    header, *lines = tabulated(list(zip(*columns, strict=True)), "r" * len(columns), width)
    yield from ((text, BOLD) for text in header)
    yield from ((text, {}) for texts in lines for text in texts)
    yield from [_AT_CHANCE] * flagged


def _value_and_change(row: Row) -> str:
    return _value(row) + (f" ({row.change_text})" if row.outcome is Outcome.WITHIN_NOISE else "")


def _value(row: Row) -> str:
    return "!" * _is_flagged(row) + row.now_text


def _is_flagged(row: Row) -> bool:
    return row.at_chance or row.constant


def by_row(table: ScoreTable, detail: Detail, width: int) -> list[Line]:
    """Give each row one line. Below the highest detail, a suite shows only datasets that moved."""
    # Headings span the columns, so the rows are aligned first and the headings put in between.
    parts: list[Line | Row] = []
    for result in table.results:
        parts += [*_heading(table, result, width), *_under_datasets(result, detail, width)]
    rows = [part for part in parts if isinstance(part, Row)]
    texts = iter(_aligned_rows(rows, width))
    header = next(texts)
    lines = [
        (next(texts), COLOURS[tone(it.outcome)]) if isinstance(it, Row) else it for it in parts
    ]
    lines += [_AT_CHANCE] * any(map(_is_flagged, rows))
    return [(header, BOLD), ("-" * len(header), {}), *lines, BLANK] if parts else []


def _heading(table: ScoreTable, result: Result, width: int) -> Iterator[Line]:
    facts = [status(result)] if result.accepted or not result.scores else []
    facts += [f"{count(result.runs, 'run')} in {result.seconds:.2f} s"] * bool(result.runs)
    yield from wrapped(", ".join([table.label(result), *facts]), width, BOLD)
    for note in notes(result):
        yield from wrapped(note, width, LIGHT, indent=2)


def _under_datasets(result: Result, detail: Detail, width: int) -> Iterator[Line | Row]:
    dataset = "" if is_suite(result) else next(iter(result.inputs), "")
    for row in in_order(result.scores):
        if detail is not Detail.ALL and is_suite(result) and row.dataset and not row.outcome.moved:
            continue
        if row.dataset != dataset:
            dataset = row.dataset
            yield from wrapped(dataset + f" ({row.note})" * row.constant, width, {}, 1)
        yield row
        # The reason why a metric is undefined repeats in many rows, so only the files have it.
        if row.note and not _is_flagged(row) and row.outcome is not Outcome.UNDEFINED:
            yield from wrapped(row.note, width, LIGHT, indent=4)


def _aligned_rows(rows: list[Row], width: int) -> list[str]:
    texts = {it.field: [it.heading, *map(it.text, rows)] for it in _COLUMNS}
    texts["metric"] = ["check / metric", *(f"  {row.metric}" for row in rows)]
    texts["now"][1:] = map(_value, rows)
    texts["outcome"][1:] = (
        row.outcome.upper() if row.outcome is Outcome.REGRESSED else row.outcome for row in rows
    )
    texts = {field: column for field, column in texts.items() if any(column[1:]) or not rows}
    widths = {field: max(map(len, column)) for field, column in texts.items()}
    for field in _OPTIONAL:
        if sum(widths[name] + 1 for name in texts) - 1 > width:
            texts.pop(field, None)
    gap = "  " if sum(widths[name] + 2 for name in texts) - 2 <= width else " "
    sides = "".join("l" if it in ("metric", "baseline", "outcome") else "r" for it in texts)
    return aligned(list(zip(*texts.values(), strict=True)), sides, gap)
