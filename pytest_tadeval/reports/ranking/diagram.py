"""The critical-difference diagram of a leaderboard (Demšar, JMLR 2006)."""

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.plots.style import BLUE, GREY, LAYOUT, Json, plain, plotly_figure

_ROW_PIXELS = 20


def critical_difference(
    title: str, names: Sequence[str], ranks: Floats, apart: Bools, best: Sequence[str]
) -> Any:
    """Detectors on an axis of mean ranks, with a bar across each group that no test tells apart."""
    groups = list(_groups(apart))
    top, left = 1 + len(groups) / 2, (len(names) + 1) // 2
    # Each half hangs its labels in the order that keeps the lines from crossing.
    data, labels = [], []
    for place, (name, rank) in enumerate(zip(names, ranks.tolist(), strict=True)):
        on_left, colour = place < left, BLUE if name in best else GREY
        edge, row = (1, place) if on_left else (len(names), len(names) - 1 - place)
        data.append(_line([rank, rank, edge], [0, top + row, top + row], colour, 1.2))
        label = {"text": f"{plain(name)} ({rank:.2f})", "x": edge, "y": top + row}
        side = {"xanchor": "right" if on_left else "left", "showarrow": False}
        labels.append(label | side | {"font": {"color": colour, "size": 12}})
    for row, (first, last) in enumerate(groups, 1):
        ends = {"mode": "lines+markers", "marker": {"size": 5}, "name": "no significant difference"}
        data.append(_line(ranks[[first, last]].tolist(), [row / 2] * 2, "#586272", 4) | ends)
    margin = 7 * max(map(len, names)) + 70
    layout = {
        "xaxis": {
            "range": [0.99, len(names) + 0.01],
            "side": "top",
            "showgrid": False,
            "showline": True,
            "linecolor": GREY,
            "ticks": "outside",
        },
        "yaxis": {"visible": False, "range": [top + left, 0]},
        "title": {"text": f"Mean rank by {plain(title)}", "x": 0.5, "font": {"size": 14}},
        "annotations": labels,
        "margin": {"l": margin, "r": margin, "t": 70, "b": 10},
        "height": round(80 + _ROW_PIXELS * (top + left)),
        "hovermode": False,
    }
    return plotly_figure({"data": data, "layout": LAYOUT | layout})


def _groups(apart: Bools) -> Iterator[tuple[int, int]]:
    """The first and last of each longest run of neighbours in which no two differ."""
    last = 0
    for first in range(len(apart)):
        reached = last = max(last, first)
        while last + 1 < len(apart) and not apart[first : last + 1, last + 1].any():
            last += 1
        if last > reached:
            yield first, last


def _line(x: list[float], y: list[float], colour: str, width: float) -> Json:
    return {"x": x, "y": y, "mode": "lines", "line": {"color": colour, "width": width}}
