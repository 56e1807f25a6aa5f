"""The figure of a series: lanes of features, scores and alerts over one axis of rows."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.plots.rounding import apart, heights
from pytest_tadeval.plots.rows_axis import backdrop, rows_axis
from pytest_tadeval.plots.sketch import Feature, Sketch
from pytest_tadeval.plots.style import AXIS, BLUE, GREY, LAYOUT, PURPLE, Json, faded, plain

_MARGIN = {"l": 58, "r": 10, "t": 4, "b": 40}
_LINE_PIXELS, _AIR_PIXELS, _LETTERS_ON_A_PHONE = 14, 12, 52
_FEW_EVENTS, _FEW_CATEGORIES = 40, 4


@dataclass(frozen=True)
class _Lane:
    name: str
    pixels: int
    traces: list[Json]
    scale: Json | None = None
    """The settings of its y axis. A lane of markers has none."""
    note: str = ""
    """A text that follows the name, in plotly's markup."""
    shapes: list[Json] = field(default_factory=list)

    @property
    def heading(self) -> list[str]:
        return textwrap.wrap(self.name, _LETTERS_ON_A_PHONE, max_lines=2, placeholder="…")

    @property
    def headroom(self) -> int:
        return _LINE_PIXELS * len(self.heading) + _AIR_PIXELS if self.name else 4


def series_figure(sketch: Sketch) -> Json:
    """Return the `data` and the `layout` of a plotly figure, with the events in focus in red.

    >>> from pytest_tadeval import Run
    >>> figure = series_figure(Sketch(Run.from_scores([0, 0], [0.1, 0.4]).timeline, points=100))
    >>> [(trace["name"], trace["y"]) for trace in figure["data"]]
    [('score', [0.1, 0.4]), ('alerts', [])]
    """
    lanes = list(_lanes(sketch))
    inner = sum(lane.headroom + lane.pixels for lane in lanes)
    data: list[Json] = []
    axes, headings, shapes, top = {}, [], backdrop(sketch.run, sketch.focus), inner
    for place, lane in enumerate(lanes, start=1):
        suffix = str(place) if place > 1 else ""
        top -= lane.headroom
        data += [{"type": "scatter", "yaxis": f"y{suffix}", **trace} for trace in lane.traces]
        shapes += [{"yref": f"y{suffix}", **shape} for shape in lane.shapes]
        scale = {"range": [-1, 1], "visible": False, "fixedrange": True}
        axes[f"yaxis{suffix}"] = {
            "domain": [(top - lane.pixels) / inner, top / inner],
            "anchor": "x",
            **(
                scale
                if lane.scale is None
                else {**AXIS, "nticks": 3 + lane.pixels // 60, **lane.scale}
            ),
        }
        headings += [_heading(lane, top / inner)] if lane.name else []
        top -= lane.pixels
    layout = {
        **LAYOUT,
        "height": inner + _MARGIN["t"] + _MARGIN["b"],
        "margin": _MARGIN,
        "hovermode": "x unified",
        "hoversubplots": "axis",
        "xaxis": {"anchor": data[-1]["yaxis"], **rows_axis(sketch)},
        "annotations": headings,
        "shapes": shapes,
        **axes,
    }
    return {"data": data, "layout": layout}


def judged_heights(sketch: Sketch, values: ArrayLike) -> list[float | None]:
    """Return the heights of these values in the lane that has the alert line."""
    run = sketch.run
    if run.calibrated is None:
        return heights(values, run.scores[sketch.kept])
    # Calibrated scores are close to 1, so the height is their number of nines: 0.999 is at 3.
    least = (1 - run.cutoffs[-1]) / 100
    return list((-np.log10(np.maximum(1 - np.asarray(values), least))).round(3).tolist())


def _lanes(sketch: Sketch) -> Iterator[_Lane]:
    run, kept = sketch.run, sketch.kept
    if len(run.peaks):
        yield _Lane("", 14, [_events(sketch)])
    if run.features is None:
        yield _Lane("values", 1, [], note="   left out: --tad-report-values draws them")
    yield from (_feature_lane(sketch, name, feature) for name, feature in sketch.features.items())
    if run.calibrated is not None:
        scores = _line(sketch, "score", heights(run.scores[kept], run.scores[kept]), BLUE)
        yield _Lane("score", 70, scores, {})
    if not run.only_alerts:
        yield _judged_lane(sketch)
    rows = run.rows[kept][run.alerts[kept]].tolist()
    marker = {"symbol": "line-ns", "size": 11, "line": {"color": PURPLE, "width": 1.5}}
    marks = {"name": "alerts", "x": rows, "y": [0] * len(rows), "mode": "markers", "marker": marker}
    rule = re.sub(r"\d+\.\d{7,}", lambda digits: apart(float(digits[0]))[0], run.rule)
    yield _Lane(f"alerts: {rule}", 16, [{**marks, "hoverinfo": "skip"}])


def _feature_lane(sketch: Sketch, name: str, feature: Feature) -> _Lane:
    values = feature.line[sketch.kept]
    pixels = 90 if len(sketch.features) == 1 else 60
    traces = _line(sketch, plain(name), heights(values, values), GREY)
    if not feature.names:
        return _Lane(name, pixels, traces, {})
    texts = ("" if code is None else str(feature.names[int(code)]) for code in traces[0]["y"])
    traces[0] |= {"hovertext": list(map(plain, texts)), "hovertemplate": "%{hovertext}"}
    traces[0]["line"]["shape"] = "hvh"
    codes = np.linspace(0, len(feature.names) - 1, _FEW_CATEGORIES).round().astype(int)
    ticks = {code: str(feature.names[code]) for code in codes.tolist()}
    labels = [plain(text if len(text) < 9 else f"{text[:7]}…") for text in ticks.values()]
    return _Lane(name, pixels, traces, {"tickvals": list(ticks), "ticktext": labels})


def _judged_lane(sketch: Sketch) -> _Lane:
    run = sketch.run
    values = run.judged[sketch.kept]
    name = "score" if run.calibrated is None else "calibrated score"
    traces, scale = _line(sketch, name, judged_heights(sketch, values), BLUE), {}
    if run.calibrated is not None:
        nines = range(17)
        scale = {"tickvals": list(nines), "ticktext": [apart(1 - 0.1**n)[0] for n in nines]}
        texts = ["" if y is None else apart(1 - 0.1**y)[0] for y in traces[0]["y"]]
        traces[0] |= {"hovertext": texts, "hovertemplate": "%{hovertext}"}
    if not run.cutoffs:
        return _Lane(name, 130, traces, scale)
    *smaller, largest = judged_heights(sketch, run.cutoffs)
    shapes = [_level("budget", height, faded(PURPLE, 0.55), 1, "1px,3px") for height in smaller]
    shapes.append(_level("alert line", largest, PURPLE, 1.5, "6px,3px"))
    note = f"   <span style='color:{PURPLE}'>– – alert line at {apart(run.cutoffs[-1])[0]}</span>"
    return _Lane(name, 130, traces, scale, note, shapes)


def _level(name: str, height: float | None, colour: str, width: float, dash: str) -> Json:
    across = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": height, "y1": height}
    return {"name": name, **across, "line": {"color": colour, "width": width, "dash": dash}}


def _line(sketch: Sketch, name: str, y: list[float | None], colour: str) -> list[Json]:
    """Return a line that breaks where rows do not count, and a dot for each isolated point."""
    run, kept = sketch.run, sketch.kept
    breaks = np.flatnonzero((np.diff(kept) == 1) & np.isin(kept[:-1], run.gaps)) + 1
    rows = np.insert(run.rows[kept], breaks, run.rows[kept][breaks - 1] + 1)
    drawn: Floats = np.insert(np.array(y, dtype=float), breaks, np.nan)
    known = np.pad(~np.isnan(drawn), 1)
    steps = np.unique(np.diff(rows)).tolist()
    line = {
        "name": name,
        **({"x0": int(rows[0]), "dx": steps[0]} if len(steps) == 1 else {"x": rows.tolist()}),
        "y": np.where(known[1:-1], drawn, np.array(None)).tolist(),
        "mode": "lines",
        "line": {"color": colour, "width": 1},
        "hovertemplate": "%{y}",
    }
    if not (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():
        return [line]
    dots = {"x": rows[alone].tolist(), "y": drawn[alone].tolist(), "hoverinfo": "skip"}
    return [line, {"name": "", **dots, "mode": "markers", "marker": {"color": colour, "size": 3}}]


def _events(sketch: Sketch) -> Json:
    run = sketch.run
    events = range(len(run.peaks))
    few = len(events) <= _FEW_EVENTS
    found = run.events["hits"] > 0
    return {
        "name": "events",
        "x": run.rows[run.peaks].tolist(),
        "y": [0] * len(events),
        "mode": "markers+text" if few else "markers",
        "marker": {
            "symbol": np.where(found, "triangle-down", "triangle-down-open").tolist(),
            "size": 9 if few else 5,
            "color": GREY,
        },
        "text": [str(event) for event in events] if few else "",
        "textposition": "middle right",
        "hovertext": [f"event {event}, {run.reason(event)}" for event in events],
        "hovertemplate": "%{hovertext}<extra></extra>",
    }


def _heading(lane: _Lane, top: float) -> Json:
    return {
        "text": f"<b>{'<br>'.join(map(plain, lane.heading))}</b>{lane.note}",
        "align": "left",
        "xref": "paper",
        "x": 0,
        "xanchor": "left",
        "xshift": -_MARGIN["l"],
        "yref": "paper",
        "y": top,
        "yanchor": "bottom",
        "yshift": 5,
        "showarrow": False,
    }
