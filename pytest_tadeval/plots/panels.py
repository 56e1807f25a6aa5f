"""Small charts side by side: how scores rank anomalies, and what a detector costs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.plots.style import AMBER, AXIS, BLUE, GREY, LAYOUT, Json, faded
from pytest_tadeval.plots.timeline import Timeline

_BINS, _CURVE_POINTS = 40, 400
_PANEL_PIXELS = 260
_REFERENCE = {"color": GREY, "width": 1.5, "dash": "2px,3px"}

Series = tuple[Sequence[float], Sequence[float]]
"""The x and the y of a line's points."""


class Panel(NamedTuple):
    heading: str
    """It is in plotly's markup."""
    traces: list[Json]
    x: Json
    y: Json


def ranking_figure(run: Timeline) -> Json:
    """Draw the scores of normal and anomalous rows, and the ROC and precision-recall curves.

    >>> from pytest_tadeval import Run
    >>> figure = ranking_figure(Run.from_scores([0, 1], [0.1, 0.4], ordered=False).timeline)
    >>> [trace["name"] for trace in figure["data"]]
    ['normal', 'anomalous', 'random', 'ROC', 'random', 'precision-recall']
    """
    panels = [_histograms(run)]
    if run.labels.any() and not (run.labels.all() or run.unlabelled):
        panels += _curves(run)
    return side_by_side(panels)


def along_the_stream(heading: str, unit: str, now: Series, before: Series | None) -> Panel:
    """Draw a cost against the number of points seen, with the baseline's as a dotted line.

    >>> along_the_stream("state", "B", ([10, 20], [80, 160]), None).traces[0]["y"]
    [80, 160]
    """
    traces, heading = [_curve("now", *now)], f"<b>{heading}</b>"
    traces[0] |= {"mode": "lines+markers", "marker": {"size": 5}}
    if before:
        traces.insert(0, _curve("baseline", *before) | {"line": _REFERENCE})
        heading += "   ··· baseline"
    for trace in traces:
        spelled = f"%{{y:.3~s}}{unit} after %{{x:,}} points"
        trace["hovertemplate"] = f"{trace['name']}: {spelled}<extra></extra>"
    x = {"title": {"text": "points seen"}, "range": [0, 1.03 * now[0][-1]]}
    highest = max(max(trace["y"]) for trace in traces)
    y = {"range": [0, 1.15 * highest], "tickformat": "~s", "ticksuffix": unit}
    return Panel(heading, traces, x, y)


def side_by_side(panels: Sequence[Panel]) -> Json:
    """Return the `data` and the `layout` of a figure with these panels in one row.

    >>> side_by_side([Panel("", [], {}, {})] * 2)["layout"]["grid"]["columns"]
    2
    """
    data: list[Json] = []
    axes, headings = {}, []
    for place, panel in enumerate(panels, start=1):
        n = str(place) if place > 1 else ""
        data += [{"xaxis": f"x{n}", "yaxis": f"y{n}", **trace} for trace in panel.traces]
        for name, own in (f"xaxis{n}", panel.x), (f"yaxis{n}", panel.y):
            title = {**own.get("title", {}), "standoff": 4, "font": {"size": 11}}
            axes[name] = {**AXIS, "nticks": 6, "fixedrange": True, **own, "title": title}
        corner = {"xref": f"x{n} domain", "x": 0, "yref": f"y{n} domain", "y": 1}
        anchors = {"xanchor": "left", "yanchor": "bottom", "showarrow": False}
        headings.append({"text": panel.heading, **corner, **anchors, "yshift": 2})
    layout = {
        **LAYOUT,
        "height": _PANEL_PIXELS,
        "margin": {"l": 58, "r": 14, "t": 26, "b": 42},
        "grid": {"rows": 1, "columns": len(panels), "pattern": "independent", "ygap": 0.3},
        "barmode": "overlay",
        "bargap": 0.1,
        "annotations": headings,
        **axes,
    }
    return {"data": data, "layout": layout}


def _histograms(run: Timeline) -> Panel:
    """Draw each class's scores as shares of it. Extreme scores are counted in the outer bars."""
    names = ("other", "baseline alert") if run.unlabelled else ("normal", "anomalous")
    classes = {names[0]: (~run.labels, GREY), names[1]: (run.labels, AMBER)}
    known = np.isfinite(run.scores)
    parts = [run.scores[rows & known] for rows, _ in classes.values() if (rows & known).any()]
    ends = [np.quantile(part, [0.02, 0.98], method="nearest") for part in parts or [np.zeros(1)]]
    low, high = np.clip([np.min(ends), np.max(ends)], -1e300, 1e300)
    pad = max((high - low) / _BINS, abs(high) * 1e-9) or 0.5
    edges = np.linspace(low - pad, high + pad, _BINS + 1)
    traces, keys = [], []
    for name, (rows, colour) in classes.items():
        counts = np.histogram(run.scores[rows].clip(edges[0], edges[-1]), edges)[0]
        traces.append(
            {
                "type": "bar",
                "name": name,
                "x": ((edges[1:] + edges[:-1]) / 2).tolist(),
                "y": (counts / max(counts.sum(), 1)).round(5).tolist(),
                "marker": {"color": faded(colour, 0.65), "line": {"width": 0}},
                "hovertemplate": f"%{{y:.1%}} of {name} rows near %{{x:.4~g}}<extra></extra>",
            }
        )
        keys.append(f"<span style='color:{colour}'>■</span> {counts.sum():,} {name}")
    heading = "   ".join(["<b>scores</b>", *keys])
    share = {"title": {"text": "share of the class"}, "tickformat": ".0%"}
    return Panel(
        heading, traces, {"title": {"text": "score, with the tails in the outer bars"}}, share
    )


def _curves(run: Timeline) -> list[Panel]:
    thresholds = np.unique(run.scores)[::-1]
    anomalies, rows = int(run.labels.sum()), len(run.labels)
    hits = anomalies - np.sort(run.scores[run.labels]).searchsorted(thresholds)
    alerts = rows - np.sort(run.scores).searchsorted(thresholds)
    rates = {
        "false positive rate": np.append(0, alerts - hits) / (rows - anomalies),
        "true positive rate": np.append(0, hits) / anomalies,
    }
    # The curve steps at each gain in recall, so that the area below it is the AUPR.
    gains = np.flatnonzero(np.diff(hits, prepend=0))
    shares = {
        "recall": np.append(0, hits[gains]) / anomalies,
        "precision": (hits / alerts)[np.append(gains[0], gains)],
    }
    return [
        _unit_square("ROC", rates, chance=[0, 1], shape="linear"),
        _unit_square("precision-recall", shares, chance=[anomalies / rows] * 2, shape="vh"),
    ]


def _unit_square(name: str, axes: dict[str, Floats], chance: list[float], shape: str) -> Panel:
    (across, x), (up, y) = axes.items()
    # A curve may bend only in one corner, so its points are kept at even distances along it.
    way = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
    marks = way.searchsorted(np.linspace(0, way[-1], _CURVE_POINTS))
    kept = np.union1d(marks, np.maximum(marks - 1, 0))
    curve = _curve(name, x[kept].round(5).tolist(), y[kept].round(5).tolist())
    curve["line"]["shape"] = shape
    curve["hovertemplate"] = f"{across} %{{x:.3f}}<br>{up} %{{y:.3f}}<extra></extra>"
    level = _curve("random", [0, 1], chance) | {"line": _REFERENCE, "hoverinfo": "skip"}
    scales = ({"title": {"text": text}, "range": [-0.02, 1.02]} for text in axes)
    return Panel(f"<b>{name} curve</b>   ··· random scores", [level, curve], *scales)


def _curve(name: str, x: Sequence[float], y: Sequence[float]) -> Json:
    line = {"color": BLUE, "width": 2}
    return {"type": "scatter", "name": name, "x": x, "y": y, "mode": "lines", "line": line}
