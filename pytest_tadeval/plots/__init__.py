"""A run as a picture: the one figure that notebooks and the HTML report share."""

from typing import Any

from pytest_tadeval.errors import TadError
from pytest_tadeval.plots.layout import lay_out
from pytest_tadeval.plots.sketch import Sketch, Timeline

__all__ = ["Sketch", "Timeline", "figure", "lay_out"]


def figure(timeline: Timeline, *, points: int) -> Any:
    """Return a plotly figure of values, scores, labelled events, affiliation zones and alerts.

    >>> from pytest_tadeval import Run
    >>> run = Run.from_scores([0, 0, 1, 0], [0.1, 0.4, 0.9, 0.2])
    >>> [trace.name for trace in run.plot().data]
    ['events', 'score', 'threshold', 'alerts', '≥ threshold']
    """
    try:
        from plotly.graph_objects import Figure
    except ImportError:
        raise TadError("A plot needs plotly: install the extra `report`.") from None
    return Figure(lay_out(Sketch(timeline, points)))
