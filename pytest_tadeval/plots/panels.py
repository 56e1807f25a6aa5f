"""The figure of rows in no order: how their scores rank the anomalies."""

import numpy as np

from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.metrics.ranking import count_at_least
from pytest_tadeval.plots.layout import Panel, side_by_side
from pytest_tadeval.plots.style import AMBER, BLUE, DOTTED, GREY, Json, faded
from pytest_tadeval.plots.timeline import Timeline

_BINS, _CURVE_POINTS = 40, 400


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
    x = {"title": {"text": "score, with the tails in the outer bars"}}
    y = {"title": {"text": "share of the class"}, "tickformat": ".0%"}
    return Panel("   ".join(["<b>scores</b>", *keys]), traces, y, x)


def _curves(run: Timeline) -> list[Panel]:
    thresholds = np.unique(run.scores)[::-1]
    anomalies, rows = int(run.labels.sum()), len(run.labels)
    hits = count_at_least(run.scores[run.labels], thresholds)
    alerts = count_at_least(run.scores, thresholds)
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
    curve = {
        "name": name,
        "x": x[kept].round(5).tolist(),
        "y": y[kept].round(5).tolist(),
        "mode": "lines",
        "line": {"color": BLUE, "shape": shape},
        "hovertemplate": f"{across} %{{x:.3f}}<br>{up} %{{y:.3f}}<extra></extra>",
    }
    level = {"name": "random", "y": chance, "mode": "lines", "line": DOTTED, "hoverinfo": "skip"}
    y_axis, x_axis = ({"title": {"text": text}, "range": [-0.02, 1.02]} for text in (up, across))
    return Panel(f"<b>{name} curve</b>   ··· random scores", [level, curve], y_axis, x_axis)
