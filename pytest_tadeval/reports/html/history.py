"""The page of `history --html`: a chart for each check, with a lane for each of its metrics."""

from collections.abc import Sequence

from pytest_tadeval.plots.layout import Panel, stacked
from pytest_tadeval.plots.style import BLUE, GREEN, RED, Json, plain
from pytest_tadeval.reports.html.page import page
from pytest_tadeval.reports.review.history import Step, metrics_of
from pytest_tadeval.verdict.result import Outcome, Row

_MOST_TICKS = 4
_MARKERS = {Outcome.REGRESSED: (RED, "x", 10), Outcome.IMPROVED: (GREEN, "diamond", 9)}


def render(title: str, checks: Sequence[tuple[str, Sequence[Step]]]) -> str:
    """Return the page for each check's heading and steps. The checks with a drop come first."""
    entries = [(heading, steps, _figure(steps)) for heading, steps in checks]
    entries.sort(key=lambda it: all(step.outcome != Outcome.REGRESSED for step in it[1]))
    return page("history", ["history"], plotly=bool(checks), title=title, checks=entries)


def _figure(steps: Sequence[Step]) -> Json:
    ticks = range(len(steps))[:: -(len(steps) // (_MOST_TICKS + 1) + 1)]
    xaxis = {
        "tickvals": list(ticks),
        "ticktext": [f"{steps[it].commit.short}<br>{steps[it].commit.date}" for it in ticks],
        "tickangle": 0,
        "range": [-0.5 - 0.1 * len(steps), 1.1 * len(steps) - 0.5],
        "showgrid": False,
        "fixedrange": True,
    }
    return stacked([_lane(steps, metric) for metric in metrics_of(steps)], xaxis)


def _lane(steps: Sequence[Step], metric: str) -> Panel:
    """Draw one metric. Each point is marked by what this metric did, whatever the others did."""
    rows = [step.rows.get(metric, Row("", metric, Outcome.NOT_CHECKED)) for step in steps]
    markers = [_MARKERS.get(row.outcome, (BLUE, "circle", 5)) for row in rows]
    colours, symbols, sizes = zip(*markers, strict=True)
    line = {
        "name": plain(metric),
        "y": [row.now for row in rows],
        "hovertext": [
            f"{plain(f'{step.commit.short} {step.commit.subject:.60}')}<br>"
            f"<b>{_text(row)}</b> {'' if step.outcome == 'start' else row.outcome}"
            for step, row in zip(steps, rows, strict=True)
        ],
        "hovertemplate": "%{hovertext}<extra></extra>",
        "mode": "lines+markers",
        "cliponaxis": False,
        "line": {"color": BLUE, "width": 1.5, "shape": "hv"},
        "marker": {
            "color": colours,
            "symbol": symbols,
            "size": sizes,
            "opacity": 1,
            "line": {"width": 0},
        },
    }
    return Panel(f"<b>{plain(metric)}</b>   {_text(rows[-1])}", [line], _scale(rows), pixels=50)


def _scale(rows: Sequence[Row]) -> Json:
    """Return an axis with the lowest and the highest value as ticks, in the metric's unit."""
    texts = {row.now: _text(row) for row in rows if row.now is not None}
    low, high = min(texts, default=0.0), max(texts, default=0.0)
    # The lane spans a part of the values' size at least, so that noise does not look like a drop.
    half = 0.65 * max(high - low, 0.1 * max(abs(low), abs(high))) or 1
    ticks = [low, high] if high - low > half / 2 else [high]
    return {
        "range": [(low + high) / 2 - half, (low + high) / 2 + half],
        "tickvals": ticks,
        "ticktext": [texts.get(it, "") for it in ticks],
        "fixedrange": True,
    }


def _text(row: Row) -> str:
    """Return a metric's value with its unit. A delay that is not in seconds is in rows."""
    is_in_rows = row.metric == "detection_delay" and row.now is not None and not row.unit
    return f"{row.now:,.1f} rows" if is_in_rows else row.text(row.now)
