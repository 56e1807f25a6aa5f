"""Arranging small charts in one figure: side by side, or stacked over one x axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_tadeval.plots.style import LAYOUT, Json

_LEFT_MARGIN, _HEADING_PIXELS = 64, 26


class Panel(NamedTuple):
    heading: str
    """It is in plotly's markup."""
    traces: list[Json]
    y: Json
    """The settings of its y axis."""
    x: Json | None = None
    """The settings of its x axis. A lane has none, as all lanes share one."""
    pixels: int = 0
    """The height of a lane."""
    shapes: Sequence[Json] = ()


def side_by_side(panels: Sequence[Panel]) -> Json:
    """Return the `data` and the `layout` of a figure with these panels in one row.

    >>> side_by_side([Panel("", [], {}, {})] * 2)["layout"]["grid"]["columns"]
    2
    """
    fixed = {"nticks": 6, "fixedrange": True}
    layout = {
        "height": 260,
        "margin": {"l": _LEFT_MARGIN, "r": 14, "t": _HEADING_PIXELS, "b": 42},
        "grid": {"rows": 1, "columns": len(panels), "pattern": "independent", "ygap": 0.3},
        "barmode": "overlay",
        "bargap": 0.1,
    }
    return _figure([it._replace(x=fixed | (it.x or {}), y=fixed | it.y) for it in panels], layout)


def stacked(lanes: Sequence[Panel], xaxis: Json, **more: object) -> Json:
    """Return a figure with these lanes from top to bottom. `more` is added to its layout."""
    heights = [lane.pixels + (_HEADING_PIXELS if lane.heading else 4) for lane in lanes]
    total, placed = sum(heights), []
    for lane, end in zip(lanes, np.cumsum(heights).tolist(), strict=True):
        domain = [(total - end) / total, (total - end + lane.pixels) / total]
        axis = {"domain": domain, "anchor": "x", "nticks": 3 + lane.pixels // 60}
        placed.append(lane._replace(y=axis | lane.y))
    layout = {
        "height": total + 44,
        "margin": {"l": _LEFT_MARGIN, "r": 12, "t": 4, "b": 40},
        "xaxis": {"anchor": f"y{len(lanes) if len(lanes) > 1 else ''}", **xaxis},
    }
    return _figure(placed, layout | more)


def _figure(panels: Sequence[Panel], layout: Json) -> Json:
    """Give each panel its numbered axes and its heading. A lane's heading starts in the margin."""
    data: list[Json] = []
    layout = {**LAYOUT, "annotations": [], "shapes": [], **layout}
    for place, panel in enumerate(panels, start=1):
        n = str(place) if place > 1 else ""
        x, y = f"x{n}" if panel.x else "x", f"y{n}"
        data += ({"type": "scatter", "xaxis": x, "yaxis": y, **it} for it in panel.traces)
        layout |= {f"yaxis{n}": panel.y} | ({f"xaxis{n}": panel.x} if panel.x else {})
        layout["shapes"] += ({"yref": y, **shape} for shape in panel.shapes)
        # A lane is placed on the paper, as plotly does not make the axis of one without traces.
        corner = (
            {"xref": f"{x} domain", "yref": f"{y} domain", "y": 1}
            if panel.x
            else {
                "xref": "paper",
                "xshift": -_LEFT_MARGIN,
                "yref": "paper",
                "y": panel.y["domain"][1],
            }
        )
        anchors = {"x": 0, "xanchor": "left", "yanchor": "bottom", "yshift": 4, "showarrow": False}
        layout["annotations"] += (
            [{"text": panel.heading, **corner, **anchors}] if panel.heading else []
        )
    return {"data": data, "layout": layout}
