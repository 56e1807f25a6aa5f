"""The page of `history --html`: a chart for each check, with a lane for each of its metrics."""

from collections.abc import Sequence

from pytest_tadeval.plots.style import AXIS, BLUE, GREEN, LAYOUT, RED, Json, plain
from pytest_tadeval.reports.html.page import page
from pytest_tadeval.reports.review.history import CheckHistory, Step, metrics_of
from pytest_tadeval.verdict.result import Outcome

_MOST_TICKS = 4
_LANE_PIXELS, _MARGIN = 76, {"l": 66, "r": 16, "t": 4, "b": 40}
_MARKERS = {Outcome.REGRESSED: (RED, "x", 10), Outcome.IMPROVED: (GREEN, "diamond", 9)}


def render(title: str, checks: Sequence[CheckHistory], most: int | None) -> str:
    """Return the page. Each check has its first step and its `most` latest ones.

    The checks with a drop come first.
    """
    entries = []
    for check in checks:
        steps = list(filter(None, listed := check.steps(most)))
        entries.append((check.heading, steps, len(steps) < len(listed), _figure(steps)))
    entries.sort(key=lambda it: all(step.outcome != Outcome.REGRESSED for step in it[1]))
    return page("history", ["history"], plotly=bool(checks), title=title, checks=entries)


def _figure(steps: Sequence[Step]) -> Json:
    metrics = metrics_of(steps)
    data, axes, headings = [], {}, []
    for lane, metric in enumerate(metrics):
        number, top = lane + 1 if lane else "", 1 - (lane + 0.3) / len(metrics)
        data.append(_line(steps, metric) | {"yaxis": f"y{number}"})
        domain = [max(top - 0.7 / len(metrics), 0), top]
        axes[f"yaxis{number}"] = _scale(steps, metric) | {"domain": domain}
        corner = {"xref": "paper", "x": 0, "xshift": -_MARGIN["l"], "yref": "paper", "y": top}
        anchors = {"xanchor": "left", "yanchor": "bottom", "showarrow": False}
        headings.append(
            {"text": f"<b>{plain(metric)}</b>   {_text(steps[-1], metric)}", **corner, **anchors}
        )
    ticks = range(len(steps))[:: -(len(steps) // (_MOST_TICKS + 1) + 1)]
    axes["xaxis"] = AXIS | {
        "anchor": data[-1]["yaxis"] if data else "y",
        "tickvals": list(ticks),
        "ticktext": [f"{steps[it].commit.short}<br>{steps[it].commit.date}" for it in ticks],
        "tickangle": 0,
        "range": [-0.5 - 0.1 * len(steps), 1.1 * len(steps) - 0.5],
        "showgrid": False,
        "fixedrange": True,
    }
    height = _LANE_PIXELS * len(metrics) + _MARGIN["t"] + _MARGIN["b"]
    layout = {**LAYOUT, **axes, "annotations": headings, "margin": _MARGIN, "height": height}
    return {"data": data, "layout": layout}


def _line(steps: Sequence[Step], metric: str) -> Json:
    """Draw one metric. Each point is marked by what this metric did, whatever the others did."""
    outcomes = [step.outcomes.get(metric, Outcome.NOT_CHECKED) for step in steps]
    markers = [_MARKERS.get(outcome, (BLUE, "circle", 5)) for outcome in outcomes]
    colours, symbols, sizes = zip(*markers, strict=True)
    return {
        "name": plain(metric),
        "y": [step.values.get(metric) for step in steps],
        "hovertext": [
            f"{plain(f'{step.commit.short} {step.commit.subject:.60}')}<br>"
            f"<b>{_text(step, metric)}</b> {'' if step.outcome == 'start' else outcome}"
            for step, outcome in zip(steps, outcomes, strict=True)
        ],
        "hovertemplate": "%{hovertext}<extra></extra>",
        "mode": "lines+markers",
        "cliponaxis": False,
        "line": {"color": BLUE, "width": 1.5, "shape": "hv"},
        "marker": {"color": colours, "symbol": symbols, "size": sizes, "opacity": 1}
        | {"line": {"width": 0}},
    }


def _scale(steps: Sequence[Step], metric: str) -> Json:
    """Return an axis with the lowest and the highest value as ticks, in the metric's unit."""
    texts = {
        it: _text(step, metric) for step in steps if (it := step.values.get(metric)) is not None
    }
    low, high = min(texts, default=0.0), max(texts, default=0.0)
    # The lane spans a part of the values' size at least, so that noise does not look like a drop.
    half = 0.65 * max(high - low, 0.1 * max(abs(low), abs(high))) or 1
    ticks = [it for it in ([low, high] if high - low > half / 2 else [high]) if it in texts]
    return AXIS | {
        "range": [(low + high) / 2 - half, (low + high) / 2 + half],
        "tickvals": ticks,
        "ticktext": [texts[it] for it in ticks],
        "fixedrange": True,
    }


def _text(step: Step, metric: str) -> str:
    """Return a metric's value with its unit. A delay that is not in seconds is in rows."""
    value, is_delay = step.values.get(metric), metric == "detection_delay"
    is_in_rows = is_delay and value is not None and not step.units.get(metric)
    return f"{value:,.1f} rows" if is_in_rows else step.text(metric)
