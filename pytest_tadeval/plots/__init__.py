"""A run as a picture: the one figure that notebooks and the HTML report share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pytest_tadeval.errors import TadError
from pytest_tadeval.plots.layout import lay_out
from pytest_tadeval.plots.sketch import Sketch

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from pytest_tadeval.streaming.run import Run

__all__ = ["Sketch", "figure", "lay_out"]


def figure(run: Run, *, points: int = 20_000) -> Figure:
    """Plot values, scores, labelled events, affiliation zones and alerts along the series.

    A series of more than `points` is thinned, and keeps its peaks.

    >>> from pytest_tadeval.streaming import Run
    >>> run = Run.from_scores([0, 0, 1, 0], [0.1, 0.4, 0.9, 0.2])
    >>> [trace.name for trace in figure(run).data]
    ['events', 'score', 'threshold', 'alerts', '≥ threshold']
    """
    try:
        from plotly.graph_objects import Figure
    except ImportError:
        raise TadError("A plot needs plotly: install the extra `report`.") from None
    return Figure(lay_out(Sketch(run, points)))
