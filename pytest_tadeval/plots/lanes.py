"""The figure of a series: lanes of features, scores and alerts over one axis of rows."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.plots.layout import Panel, stacked
from pytest_tadeval.plots.rounding import apart, heights
from pytest_tadeval.plots.rows_axis import backdrop, rows_axis
from pytest_tadeval.plots.sketch import Feature, Sketch
from pytest_tadeval.plots.style import BLUE, GREY, PURPLE, Json, plain
from pytest_tadeval.plots.timeline import Timeline

_LETTERS_ON_A_PHONE, _FEW_EVENTS, _FEW_CATEGORIES = 48, 40, 4
_NO_SCALE = {"range": [-1, 1], "visible": False, "fixedrange": True}


def series_figure(sketch: Sketch) -> Json:
    """Return the `data` and the `layout` of a plotly figure, with the events in focus in red.

    >>> from pytest_tadeval import Run
    >>> figure = series_figure(Sketch(Run.from_scores([0, 0], [0.1, 0.4]).timeline, points=100))
    >>> [(trace["name"], trace["y"]) for trace in figure["data"]]
    [('score', [0.1, 0.4]), ('alerts', [])]
    """
    return stacked(
        list(_lanes(sketch)),
        rows_axis(sketch),
        shapes=backdrop(sketch.run, sketch.focus),
        hovermode="x unified",
        hoversubplots="axis",
    )


def judged_heights(sketch: Sketch, values: ArrayLike) -> list[float | None]:
    """Return the heights of these values in the lane that has the alert line."""
    run = sketch.run
    if run.calibrated is None:
        return heights(values, run.scores[sketch.kept])
    # Calibrated scores are close to 1, so the height is their number of nines: 0.999 is at 3.
    least = (1 - (run.line or 0)) / 100
    return list((-np.log10(np.maximum(1 - np.asarray(values), least))).round(3).tolist())


def _lanes(sketch: Sketch) -> Iterator[Panel]:
    run, kept = sketch.run, sketch.kept
    if len(run.peaks):
        yield Panel("", [_events(run)], _NO_SCALE, pixels=14)
    if run.features is None:
        yield Panel(
            "<b>values</b>   left out: --tad-report-values draws them", [], _NO_SCALE, pixels=1
        )
    yield from (_feature_lane(sketch, name, feature) for name, feature in sketch.features.items())
    if run.calibrated is not None:
        scores = _line(sketch, "score", heights(run.scores[kept], run.scores[kept]), BLUE)
        yield Panel("<b>score</b>", [scores], {}, pixels=70)
    if not run.only_alerts:
        yield _judged_lane(sketch)
    rows = run.rows[kept][run.alerts[kept]].tolist()
    marker = {"symbol": "line-ns", "size": 11, "line": {"color": PURPLE, "width": 1.5}}
    marks = {"name": "alerts", "x": rows, "y": [0] * len(rows), "mode": "markers", "marker": marker}
    rule = re.sub(r"\d+\.\d{7,}", lambda digits: apart(float(digits[0]))[0], run.rule)
    heading = f"<b>alerts: {_cut(rule, _LETTERS_ON_A_PHONE)}</b>"
    yield Panel(heading, [marks | {"hoverinfo": "skip"}], _NO_SCALE, pixels=16)


def _feature_lane(sketch: Sketch, name: str, feature: Feature) -> Panel:
    values, scale = feature.line[sketch.kept], {}
    line = _line(sketch, plain(name), heights(values, values), GREY)
    if feature.names:
        texts = ["" if code is None else plain(feature.names[int(code)]) for code in line["y"]]
        line |= {"hovertext": texts, "hovertemplate": "%{hovertext}"}
        line["line"]["shape"] = "hvh"
        codes = list(range(0, len(feature.names), -(-len(feature.names) // _FEW_CATEGORIES)))
        scale = {"tickvals": codes, "ticktext": [_cut(feature.names[it], 8) for it in codes]}
    pixels = 90 if len(sketch.features) == 1 else 60
    return Panel(f"<b>{_cut(name, _LETTERS_ON_A_PHONE)}</b>", [line], scale, pixels=pixels)


def _judged_lane(sketch: Sketch) -> Panel:
    run = sketch.run
    name = "score" if run.calibrated is None else "calibrated score"
    line = _line(sketch, name, judged_heights(sketch, run.judged[sketch.kept]), BLUE)
    heading, scale, shapes = f"<b>{name}</b>", {}, []
    if run.calibrated is not None:
        scale = {"tickvals": list(range(17)), "ticktext": [apart(1 - 0.1**n)[0] for n in range(17)]}
        texts = ["" if y is None else apart(1 - 0.1**y)[0] for y in line["y"]]
        line |= {"hovertext": texts, "hovertemplate": "%{hovertext}"}
    if run.line is not None:
        [height] = judged_heights(sketch, [run.line])
        across = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": height, "y1": height}
        dashed = {"color": PURPLE, "width": 1.5, "dash": "6px,3px"}
        shapes = [{"name": "alert line", **across, "line": dashed}]
        heading += f"   <span style='color:{PURPLE}'>– – alert line at {apart(run.line)[0]}</span>"
    return Panel(heading, [line], scale, pixels=130, shapes=shapes)


def _line(sketch: Sketch, name: str, y: list[float | None], colour: str) -> Json:
    """Return a line that breaks where a value is missing."""
    rows = sketch.run.rows[sketch.kept]
    steps = np.unique(np.diff(rows)).tolist()
    return {
        "name": name,
        **({"x0": int(rows[0]), "dx": steps[0]} if len(steps) == 1 else {"x": rows.tolist()}),
        "y": y,
        # A line alone cannot show a point that has no neighbour.
        "mode": "lines+markers" if None in y or len(y) == 1 else "lines",
        "line": {"color": colour, "width": 1},
        "marker": {"size": 2},
        "hovertemplate": "%{y}",
    }


def _events(run: Timeline) -> Json:
    events = range(len(run.peaks))
    few = len(events) <= _FEW_EVENTS
    symbols = np.where(run.events["hits"] > 0, "triangle-down", "triangle-down-open").tolist()
    return {
        "name": "events",
        "x": run.rows[run.peaks].tolist(),
        "y": [0] * len(events),
        "mode": "markers+text" if few else "markers",
        "marker": {"symbol": symbols, "size": 9 if few else 5, "color": GREY},
        "text": [str(event) for event in events] if few else "",
        "textposition": "middle right",
        "hovertext": [f"event {event}, {run.reason(event)}" for event in events],
        "hovertemplate": "%{hovertext}<extra></extra>",
    }


def _cut(text: str, letters: int) -> str:
    return plain(text if len(text) <= letters else f"{text[: letters - 1]}…")
