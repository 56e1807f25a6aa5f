"""A history as a page with a chart for each check."""

from collections.abc import Sequence
from itertools import compress, cycle

from pytest_tadeval.plots.style import (
    AMBER,
    AXIS,
    BLUE,
    GREEN,
    GREY,
    LAYOUT,
    PURPLE,
    RED,
    Json,
    faded,
    plain,
)
from pytest_tadeval.reports.html.page import Chart, chart_page
from pytest_tadeval.reports.review.history import CheckHistory, Step, metrics_of
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.wording import some

_MOST_TICKS = 7


def render(title: str, checks: Sequence[CheckHistory], most: int | None) -> str:
    return chart_page(title, [_chart(check, most) for check in checks])


def _chart(check: CheckHistory, most: int | None) -> Chart:
    listed = check.steps(most)
    steps = [step for step in listed if step]
    last = steps[-1]
    notes = [f'Last step: {last.outcome}, at {last.commit.short} "{last.commit.subject}".']
    if drops := [it.commit.short for it in reversed(steps) if it.outcome is Outcome.REGRESSED]:
        notes.append(f"Red marks a drop: {some(drops)}.")
    if len(steps) < len(listed):
        notes.append("Earlier steps are left out, but for the first: -v draws all.")
    return Chart(check.heading, " ".join(notes), _figure(steps, _lanes(steps)))


def _lanes(steps: Sequence[Step]) -> list[list[str]]:
    """The metrics that peak between 0.1 and 1 share a lane, and each other one has its own."""
    metrics = metrics_of(steps)
    peaks = {it: max(abs(step.values.get(it) or 0) for step in steps) for it in metrics}
    shares = [metric for metric in metrics if 0.1 <= peaks[metric] <= 1]
    return [shares] * bool(shares) + [[metric] for metric in metrics if metric not in shares]


def _figure(steps: Sequence[Step], lanes: Sequence[Sequence[str]]) -> Json:
    """A line for each metric over a check's steps, in lanes that each have their own axis."""
    places = list(range(len(steps)))
    about = [plain(f"{it.commit.short} {it.commit.date} {it.commit.subject:.60}") for it in steps]
    hover = [f"{text}<br>{step.outcome}" for text, step in zip(about, steps, strict=True)]
    dropped = [step.outcome is Outcome.REGRESSED for step in steps]
    layout: Json = {}
    data, colours = [], cycle((BLUE, GREEN, PURPLE, AMBER, GREY))
    for lane, metrics in enumerate(lanes, 1):
        top = 1 - (lane - 1) / len(lanes)
        domain = [max(top - 0.88 / len(lanes), 0), top]
        layout[f"yaxis{lane}" if lane > 1 else "yaxis"] = AXIS | {"domain": domain}
        for metric in metrics:
            values, colour = [step.values.get(metric) for step in steps], next(colours)
            trace = {
                "name": plain(metric),
                "yaxis": f"y{lane}" if lane > 1 else "y",
                "x": places,
                "y": values,
                "text": [step.text(metric) for step in steps],
                "customdata": hover,
                "hovertemplate": "%{customdata}<br><b>%{text}</b> %{fullData.name}<extra></extra>",
                "mode": "lines+markers",
                "line": {"color": colour, "width": 1.5, "shape": "hv"},
                "marker": {"size": 5},
            }
            data.append(trace)
    ticks = places[:: len(steps) // _MOST_TICKS + 1]
    layout["xaxis"] = AXIS | {
        "anchor": f"y{len(lanes)}" if len(lanes) > 1 else "y",
        "tickvals": ticks,
        "ticktext": [steps[place].commit.short for place in ticks],
        "range": [-0.5, len(steps) - 0.5],
        "showgrid": False,
    }
    band = {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "layer": "below",
        "line": {"width": 0},
    }
    layout |= {
        "shapes": [
            band | {"x0": place - 0.2, "x1": place + 0.2, "fillcolor": faded(RED, 0.2)}
            for place in compress(places, dropped)
        ],
        "showlegend": True,
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.02},
        "margin": {"l": 48, "r": 12, "t": 30, "b": 30},
        "height": 150 + 100 * len(lanes),
    }
    return {"data": data, "layout": LAYOUT | layout}
