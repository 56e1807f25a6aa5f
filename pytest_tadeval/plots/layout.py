"""The figure in plotly's own terms, as plain lists and dicts that need no plotly to build.

Lanes share one axis of rows. Time stamps may repeat or step back, so they only label it.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_tadeval.metrics.inputs import Ints
from pytest_tadeval.plots.sketch import Sketch, heights

Json = dict[str, Any]

# Mid tones on a clear ground, which read on light and on dark pages alike.
_TEXT, _VALUE, _SCORE, _THRESHOLD = "#737c8a", "#8590a2", "#3b82e0", "#14a08c"
_ALERT, _GRID = "#9a6be0", "rgba(128,138,155,0.16)"
_EVENT, _MARKED, _BORDER = "rgba(224,160,32,{})", "rgba(229,72,77,{})", "rgba(133,144,162,{})"
_MARGIN = {"l": 100, "r": 12, "t": 26, "b": 28}
_FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, Helvetica, Arial, sans-serif'
_GAP = 10
_FEW_EVENTS = 40


@dataclass(frozen=True)
class _Lane:
    name: str
    pixels: int
    traces: list[Json]
    has_scale: bool = False


def lay_out(sketch: Sketch) -> Json:
    """Return the `data` and the `layout` of a plotly figure."""
    lanes = _lanes(sketch)
    inner = sum(lane.pixels + _GAP for lane in lanes) - _GAP
    data: list[Json] = []
    axes, labels, top = {}, [], inner
    for place, lane in enumerate(lanes, start=1):
        suffix = str(place) if place > 1 else ""
        domain = [(top - lane.pixels) / inner, top / inner]
        top -= lane.pixels + _GAP
        data += [{"type": "scatter", "yaxis": f"y{suffix}", **trace} for trace in lane.traces]
        axes[f"yaxis{suffix}"] = _scale(lane, domain)
        labels.append(_label(lane, domain))
    layout = {
        "template": {"layout": {"font": {"family": _FONT, "size": 11}}},
        "font": {"color": _TEXT},
        "title": {"text": _title(sketch), "font": {"size": 12}, "x": 0, "xref": "paper"},
        "height": inner + _MARGIN["t"] + _MARGIN["b"],
        "margin": _MARGIN,
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "showlegend": False,
        "hovermode": "x unified",
        "hoversubplots": "axis",
        "hoverlabel": {"bgcolor": "#fff", "bordercolor": _VALUE, "font": {"color": "#1c2330"}},
        "xaxis": {"anchor": data[-1]["yaxis"], **_rows_axis(sketch)},
        "annotations": labels,
        "shapes": _shapes(sketch),
        **axes,
    }
    return {"data": data, "layout": layout}


def _lanes(sketch: Sketch) -> list[_Lane]:
    run, kept = sketch.run, sketch.kept
    rows = run.rows[kept]
    steps = np.unique(np.diff(rows)).tolist()
    along = {"x0": int(rows[0]), "dx": steps[0]} if len(steps) == 1 else {"x": rows.tolist()}

    def line(name: str, y: list[float], colour: str) -> Json:
        style = {"mode": "lines", "line": {"color": colour, "width": 1}, "hovertemplate": "%{y}"}
        return {"name": name, **along, "y": y, **style}

    def rug(name: str, x: list[int], colour: str) -> _Lane:
        marker = {"symbol": "line-ns", "size": 9, "line": {"color": colour, "width": 1.5}}
        style = {"mode": "markers", "marker": marker, "hoverinfo": "skip"}
        return _Lane(name, 10, [{"name": name, "x": x, "y": [0] * len(x), **style}])

    lanes = [_Lane("events", 14, [_events(sketch)])] if len(sketch.surroundings) else []
    alone = run.values is not None and run.values.shape[1] == 1
    for column, values in sketch.features.items():
        name = "value" if alone else f"feature {column}"
        trace = line(name, heights(values[kept]), _VALUE)
        lanes.append(_Lane(name, 100 if alone else 56, [trace], has_scale=True))
    scores = [line("score", heights(run.scores[kept]), _SCORE)]
    rugs = [rug("alerts", rows[run.alerts[kept]].tolist(), _ALERT)]
    if run.threshold is not None:
        height = heights(np.append(run.scores[kept], run.threshold))[-1]
        scores.append(
            {
                "name": "threshold",
                "x": sketch.edges([0, len(run.labels)]).tolist(),
                "y": [height, height],
                "mode": "lines",
                "line": {"color": _THRESHOLD, "width": 1.5, "dash": "4px,3px"},
                "hoverinfo": "skip",
            }
        )
        above = rows[run.scores[kept] >= run.threshold]
        rugs.append(rug("≥ threshold", above.tolist(), _THRESHOLD))
    return [*lanes, _Lane("score", 110, scores, has_scale=True), *rugs]


def _middles(sketch: Sketch) -> Ints:
    columns = sketch.run.events
    positions: Ints = (columns["start"] + columns["stop"] - 1) // 2
    return sketch.run.rows[positions]


def _events(sketch: Sketch) -> Json:
    columns = sketch.run.events
    qualities = enumerate(zip(columns["precision"], columns["recall"], strict=True))
    texts = [
        f"event {event}: precision {precision:.2f}, recall {recall:.2f}".replace("nan", "none")
        for event, (precision, recall) in qualities
    ]
    few = len(texts) <= _FEW_EVENTS
    return {
        "name": "events",
        "x": _middles(sketch).tolist(),
        "y": [0] * len(texts),
        "mode": "markers+text" if few else "markers",
        "marker": {"symbol": "triangle-down", "size": 9 if few else 5, "color": _VALUE},
        "text": [str(event) for event in range(len(texts))] if few else "",
        "textposition": "middle right",
        "hovertext": texts,
        "hovertemplate": "%{hovertext}<extra></extra>",
    }


def _shapes(sketch: Sketch) -> list[Json]:
    """One path for all of a kind, as plotly takes seconds over a few hundred shapes."""
    columns = sketch.run.events
    starts, stops = sketch.edges(columns["start"]), sketch.edges(columns["stop"])
    bands = [f"M{start},0V1H{stop}V0Z" for start, stop in zip(starts, stops, strict=True)]
    borders = [f"M{border},0V1" for border in sketch.edges(sketch.zone_borders)]
    # Dashes that stand close together would merge into stripes.
    zone_style = (0.8, "2px,3px") if len(bands) <= _FEW_EVENTS else (0.1, "solid")
    # The outline keeps an event in sight when it is narrower than a pixel.
    styles = {
        "events": (bands, _EVENT, 0.45, "solid"),
        "marked": ([bands[event] for event in sketch.marked], _MARKED, 0.55, "solid"),
        "zones": (borders, _BORDER, *zone_style),
    }
    return [
        {
            "name": name,
            "type": "path",
            "path": "".join(paths),
            "xref": "x",
            "yref": "paper",
            "layer": "below",
            "fillcolor": colour.format(0.15),
            "line": {"color": colour.format(opacity), "width": 1, "dash": dash},
        }
        for name, (paths, colour, opacity, dash) in styles.items()
        if paths
    ]


def _rows_axis(sketch: Sketch) -> Json:
    low, high = sketch.edges([0, len(sketch.run.labels)]).tolist()
    stamps = sketch.stamps(also=_middles(sketch))
    return {
        "range": [low, high],
        "minallowed": low,
        "maxallowed": high,
        "tickformat": "d",
        "hoverformat": "d",
        "tickprefix": "row ",
        "labelalias": {f"row {row}": stamp for row, stamp in stamps.items()},
        "nticks": 8,
        "ticks": "outside",
        "ticklen": 4,
        "tickcolor": _VALUE,
        "showgrid": False,
        "zeroline": False,
        "spikethickness": 1,
        "spikedash": "solid",
        "spikecolor": _VALUE,
    }


def _scale(lane: _Lane, domain: list[float]) -> Json:
    axis = {"domain": domain, "anchor": "x", "fixedrange": True, "zeroline": False}
    if lane.has_scale:
        return {
            **axis,
            "gridcolor": _GRID,
            "nticks": 4,
            "ticklabelstandoff": 4,
            "exponentformat": "SI",
        }
    return {**axis, "range": [-1, 1], "visible": False}


def _label(lane: _Lane, domain: list[float]) -> Json:
    return {
        "text": lane.name,
        "xref": "paper",
        "x": 0,
        "xanchor": "left",
        "xshift": 2 - _MARGIN["l"],
        "yref": "paper",
        "y": sum(domain) / 2,
        "yanchor": "middle",
        "showarrow": False,
    }


def _title(sketch: Sketch) -> str:
    run = sketch.run
    parts = [run.title]
    if run.values is not None and len(sketch.features) < run.values.shape[1]:
        parts.append(f"{len(sketch.features)} of {run.values.shape[1]:,} features")
    if len(sketch.kept) < len(run.labels):
        parts.append(f"{len(run.labels):,} points thinned to {len(sketch.kept):,}, peaks kept")
    # Plotly reads tags, entities, %{templates} and $TeX$ in any label. JSON takes no surrogates.
    return re.sub(r"[<>&%$\ud800-\udfff]", lambda match: f"&#{ord(match[0])};", " · ".join(parts))
