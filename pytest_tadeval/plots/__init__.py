"""The figures of a run, which notebooks and the HTML report share."""

from typing import Any

from pytest_tadeval.plots.lanes import series_figure
from pytest_tadeval.plots.panels import ranking_figure
from pytest_tadeval.plots.sketch import Sketch
from pytest_tadeval.plots.style import plain, plotly_figure
from pytest_tadeval.plots.timeline import Timeline
from pytest_tadeval.validation import whole_number

__all__ = ["Timeline", "figure"]

_TITLE_PIXELS = 28


def figure(timeline: Timeline, *, points: int) -> Any:
    """Return a plotly figure of the series, or of the ranking if the points have no order.

    >>> from pytest_tadeval import Run
    >>> run = Run.from_scores([0, 0, 1, 0], [0.1, 0.4, 0.9, 0.2])
    >>> [trace.name for trace in figure(run.timeline, points=100).data]
    ['events', 'score', 'alerts']
    """
    sketch = Sketch(timeline, whole_number("points", points, least=100))
    drawn = plotly_figure(series_figure(sketch) if timeline.ordered else ranking_figure(timeline))
    return drawn.update_layout(
        title={"text": plain(sketch.caption), "font": {"size": 12}, "x": 0, "y": 0.99},
        height=drawn.layout.height + _TITLE_PIXELS,
        margin={"t": drawn.layout.margin.t + _TITLE_PIXELS},
    )
