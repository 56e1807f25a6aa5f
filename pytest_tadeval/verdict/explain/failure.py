"""The text of a failed check. It fits one screen, however many events or datasets there are."""

from collections.abc import Sequence

from pytest_tadeval.baselines.record import WHOLE_SUITE
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import (
    COST_METRICS,
    LOST_INCIDENTS,
    aligned,
    count,
    printable,
    some,
    spread_text,
)

_ROWS_SHOWN = 6
_MEANS_SHOWN = 3

_HEADLINES = {
    Outcome.REGRESSED: "{detector} got worse on {name}",
    Outcome.CONSTANT: "{detector} gives constant scores on {name}",
    Outcome.NOT_COMPARABLE: "{detector} on {name} is not comparable with its baseline",
    Outcome.NEW: "{detector} on {name} has no baseline",
}
_INEXACT = "{detector} changed on {name}: the check is exact, and its outcome is '{outcome}'"


def explain(result: Result, *notes: str) -> str:
    """Say what went wrong and where. The caller's notes come last."""
    names = {"detector": result.detector, "name": result.name, "outcome": result.outcome}
    headline = _HEADLINES.get(result.outcome, _INEXACT).format(**names)
    lead = [result.totals, result.summary]
    rows = failing_rows(result)
    if result.outcome is Outcome.REGRESSED and _trend(result.scores) is Outcome.IMPROVED:
        headline = f"{lead.pop()}: {result.detector} on {result.name}"
    if rows and result.seeds > 1 and result.seeding != "deterministic":
        headline += f" ({count(result.seeds, 'seed')})"
    # The causes describe a cost in words, so it needs no row.
    table = _table([row for row in rows if row.metric not in COST_METRICS], len(result.inputs) > 1)
    opening = [f"{headline}.", *map(sentence, filter(None, lead))]
    causes = [*result.causes, *filter(None, [changes_text(result)])]
    paragraphs = [opening, table, causes, notes]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def failing_rows(result: Result) -> list[Row]:
    """Return the rows that fail a check, worst first. In an exact check, any change does."""
    if result.outcome.fails:
        rows = [row for row in result.scores if row.outcome is Outcome.REGRESSED]
    else:
        rows = [row for row in result.scores if row.change]
    # The causes name the missed incidents, which says more than their count.
    rows = [row for row in rows if row.metric != LOST_INCIDENTS or not result.missed]
    return sorted(rows, key=lambda row: -abs(row.share))


def summary(rows: Sequence[Row]) -> str:
    """Say how a suite's means and its datasets did. The text is empty if none of them moved.

    >>> rows = [("", "improved"), ("a", "regressed"), ("b", "improved"), ("c", "unchanged")]
    >>> summary([Row(name, "auroc", Outcome(outcome)) for name, outcome in rows])
    'Better on average, worse on 1 of 3 datasets, better on 1'
    """
    rows = [row for row in rows if row.metric not in COST_METRICS]
    datasets = {row.dataset for row in rows} - {WHOLE_SUITE}
    worse = {row.dataset for row in rows if row.outcome is Outcome.REGRESSED} & datasets
    better = ({row.dataset for row in rows if row.outcome is Outcome.IMPROVED} & datasets) - worse
    trend = _trend(rows)
    if not datasets or trend is None or not (trend.moved or worse or better):
        return ""
    moved = {"worse": worse, "better": better}
    parts = [f"{word} on {len(names):,}" for word, names in moved.items() if names]
    if parts:
        parts[0] += f" of {count(len(datasets), 'dataset')}"
    word = {Outcome.REGRESSED: "worse", Outcome.IMPROVED: "better"}.get(trend, "level")
    # "Worse on average, worse on 3 datasets" would say the same thing twice.
    is_implied = word == ("worse" if worse else "better") and bool(parts)
    return ", ".join(parts if is_implied else [f"{word} on average", *parts]).capitalize()


def _trend(rows: Sequence[Row]) -> Outcome | None:
    """Return how a suite's means moved, or None for a single run.

    A gain in one mean does not make up for a drop in another, nor for a lost incident. A
    detector that stops alerting has fewer false alerts, and is still plainly worse.
    """
    means = [row for row in rows if row.dataset == WHOLE_SUITE and row.metric not in COST_METRICS]
    lost = [row for row in rows if row.metric == LOST_INCIDENTS]
    outcomes = {row.outcome for row in means + lost}
    moves = (move for move in (Outcome.REGRESSED, Outcome.IMPROVED) if move in outcomes)
    return next(moves, Outcome.UNCHANGED) if means else None


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def changes_text(result: Result, most: int | None = 3) -> str:
    return f"Other changes: {some(result.changes, most, '; ')}." if result.changes else ""


def baseline_text(row: Row) -> str:
    # An unchanged row often shows one seed's value, which is not the centre of the spread.
    spread = None if row.outcome is Outcome.UNCHANGED else row.spread
    return spread_text(row.metric, row.baseline, spread, row.unit)


def limit_text(row: Row) -> str:
    """Format the worst value that may pass, as in "min 0.790" or "max 24 kB".

    A failed row is proved to be beyond its tolerance. A row that passed is only known to be
    within the smallest drop that its seeds can detect, which may be more than the tolerance.
    """
    room = row.tolerance if row.outcome is Outcome.REGRESSED else row.detectable
    start = row.now if row.baseline is None else row.baseline
    # A check that has failed on another row stops before it has the seeds to judge this one.
    if room is None or start is None or (row.outcome is Outcome.WITHIN_NOISE and row.loss > room):
        return ""
    if row.higher_is_better:
        # Few seeds can leave more room than a share has, and no share is negative.
        is_share = row.span == 1 and row.chance is not None and start >= 0
        return f"min {row.text(max(start - room, 0) if is_share else start - room)}"
    return f"max {row.text(start + room)}"


def _table(rows: list[Row], in_suite: bool) -> list[str]:
    if not rows:
        return []
    means = [row for row in rows if row.dataset == WHOLE_SUITE][:_MEANS_SHOWN]
    shown = [*means, *(row for row in rows if row.dataset != WHOLE_SUITE)][:_ROWS_SHOWN]
    cells = [("metric", "baseline", "now", "limit", "on" if in_suite else "")]
    for row in shown:
        place = (row.dataset or "average") if in_suite else ""
        cells.append((row.metric, baseline_text(row), row.now_text, limit_text(row), place))
    lines = [f"  {line}" for line in aligned(cells, "llrrl")]
    if hidden := len(rows) - len(shown):
        lines.append(f"  and {hidden:,} more, which --tad-table lists")
    undefined = {row.metric: row.note for row in shown if row.now is None}
    return lines + [
        f"{name} is undefined now: {why.rstrip('.')}." for name, why in undefined.items()
    ]
