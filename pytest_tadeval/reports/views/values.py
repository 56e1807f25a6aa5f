"""The two tables of values in the terminal: a line for each check, or a line for each row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_tadeval.reports.causes import notes, status, tone
from pytest_tadeval.reports.columns import COLUMNS
from pytest_tadeval.reports.table import ScoreTable, by_dataset, is_suite
from pytest_tadeval.reports.views.lines import BOLD, COLOURS, LIGHT, Line, more_than, tabulated
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import aligned, count

MOST_CHECKS = 60
_MAIN_METRICS = 3
_AT_CHANCE: Line = ("!: no better than random scores", LIGHT)


def by_check(table: ScoreTable, results: Sequence[Result], width: int) -> Iterator[Iterator[Line]]:
    """Give each check one line. Checks with the same outcome and main metrics share a paragraph."""
    blocks: defaultdict[tuple[str, ...], dict[str, dict[str, Row]]] = defaultdict(dict)
    for result in (result for result in results if result.scores):
        # The first rows are a suite's means, or those of a run's only dataset.
        rows = {it.metric: it for it in result.scores if it.dataset == result.scores[0].dataset}
        heading = "no baseline" if result.failed else result.outcome
        blocks[heading, *list(rows)[:_MAIN_METRICS]][table.name(result)] = rows
    return (
        _block(heading, list(checks.items()), width) for (heading, *_), checks in blocks.items()
    )


def _block(heading: str, checks: list[tuple[str, dict[str, Row]]], width: int) -> Iterator[Line]:
    """Show as many metrics as fit beside the names, and at least one."""
    names, shown = zip(*checks[:MOST_CHECKS], strict=True)
    columns = [[heading, *names]]
    for metric in dict.fromkeys(metric for rows in shown for metric in rows):
        columns.append([metric, *(_change(it[metric]) if metric in it else "" for it in shown)])
    while len(columns) > 2 and _width(columns, gap=2) > width:
        columns.pop()
    yield from tabulated(list(zip(*columns, strict=True)), width)
    if any(text.startswith("!") for column in columns[1:] for text in column):
        yield _AT_CHANCE
    yield more_than(checks, MOST_CHECKS)


def by_row(table: ScoreTable, width: int) -> Iterator[Line]:
    """Give each row one line, under a heading for its check and one for its dataset."""
    rows = [row for result in table.results for row in result.scores]
    header, *texts = _aligned_rows(rows, width)
    text_of = dict(zip(map(id, rows), texts, strict=True))
    yield from [(header, BOLD), ("-" * len(header), {})] if rows else ()
    for result in table.results:
        facts = [status(result)] if result.accepted or not result.scores else []
        facts += [f"{count(result.runs, 'run')} in {result.seconds:.2f} s"] if result.runs else []
        yield ", ".join([table.label(result), *facts]), BOLD
        yield from ((f"  {note}", LIGHT) for note in notes(result))
        for dataset, own in by_dataset(result).items():
            yield f" {dataset}" if is_suite(result) else "", {}
            for row in own:
                yield text_of[id(row)], COLOURS[tone(row.outcome)]
                # Why a metric is undefined repeats in many rows, so only the files have it.
                if row.note and not row.at_chance and row.outcome is not Outcome.UNDEFINED:
                    yield f"    {row.note}", LIGHT
    if any(row.at_chance or row.constant for row in rows):
        yield _AT_CHANCE


def _aligned_rows(rows: list[Row], width: int) -> list[str]:
    cells = {
        "check / metric": [f"  {row.metric}" for row in rows],
        **{heading: list(map(text, rows)) for heading, text in COLUMNS.items()},
        "now": list(map(_value, rows)),
        "outcome": [row.outcome.replace("regressed", "REGRESSED") for row in rows],
    }
    columns = {name: [name, *texts] for name, texts in cells.items() if any(texts) or not rows}
    # A narrow terminal goes without these columns, so that no name is cut.
    for optional in ("change", "chance", "limit"):
        if _width(list(columns.values()), gap=1) > width:
            columns.pop(optional, None)
    gap = "  " if _width(list(columns.values()), gap=2) <= width else " "
    sides = "".join(
        "l" if it in ("check / metric", "baseline", "outcome") else "r" for it in columns
    )
    return aligned(list(zip(*columns.values(), strict=True)), sides, gap)


def _width(columns: list[list[str]], gap: int) -> int:
    return sum(max(map(len, column)) + gap for column in columns) - gap


def _value(row: Row) -> str:
    return "!" * (row.at_chance or row.constant) + row.now_text


def _change(row: Row) -> str:
    """The value, and its change if that is within noise."""
    return _value(row) + (f" ({row.change_text})" if row.outcome is Outcome.WITHIN_NOISE else "")
