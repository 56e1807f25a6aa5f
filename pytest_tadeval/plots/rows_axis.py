"""The axis that a series' lanes share, and the events, zones and gaps along it.

The axis counts rows. Time stamps may repeat or step back, so they are used only as its labels.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.plots.sketch import Sketch
from pytest_tadeval.plots.style import AMBER, GREY, RED, Json, faded
from pytest_tadeval.plots.timeline import Timeline

_FEW_ZONES = 40


def rows_axis(sketch: Sketch) -> Json:
    """Return the settings of the x axis.

    >>> from pytest_tadeval import Run
    >>> rows_axis(Sketch(Run.from_scores([0, 0], [0.1, 0.4]).timeline, points=100))["range"]
    [-0.5, 1.5]
    """
    [[low, high]] = sketch.run.spans([0], [len(sketch.run.rows)]).tolist()
    return {
        "range": [low, high],
        "minallowed": low,
        "maxallowed": high,
        "tickformat": "d",
        "hoverformat": "d",
        "tickprefix": "row ",
        "labelalias": _stamps(sketch),
        "nticks": 8,
        "ticks": "outside",
        "ticklen": 4,
        "tickcolor": GREY,
        "showgrid": False,
        "spikethickness": 1,
        "spikedash": "solid",
        "spikecolor": GREY,
    }


def backdrop(run: Timeline, marked: Sequence[int]) -> list[Json]:
    """Return the bands of events and gaps, and the borders between the events' zones.

    All the bands of one kind are one path, because plotly takes seconds to draw a few hundred.

    >>> from pytest_tadeval import Run
    >>> backdrop(Run.from_scores([0, 1], [0.1, 0.4]).timeline, marked=())[0]["path"]
    'M0.5,0V1H1.5V0Z'
    """
    events = _bands(run.spans(run.events["start"], run.events["stop"]))
    # Rows that were excluded or dropped leave a longer step than the protocol's own.
    after_gaps = np.flatnonzero(np.diff(run.rows) > run.step) + 1
    gaps = _bands(run.spans(after_gaps, after_gaps)[:, ::-1])
    borders = np.interp(run.zone_borders - 0.5, np.arange(len(run.rows)), run.rows).round(2)
    # Dashes that stand close together would merge into stripes.
    zone_style = (0.7, "2px,3px") if len(events) <= _FEW_ZONES else (0.1, "solid")
    # The outline keeps an event in sight when it is narrower than a pixel.
    styles = {
        "gaps": (gaps, GREY, 0, "solid"),
        "events": ([events[i] for i in np.delete(range(len(events)), marked)], AMBER, 0.5, "solid"),
        "marked": ([events[event] for event in marked], RED, 0.5, "solid"),
        "zones": ([f"M{border},0V1" for border in borders], GREY, *zone_style),
    }
    return [
        {
            "name": name,
            "type": "path",
            "path": "".join(paths),
            "xref": "x",
            "yref": "paper",
            "layer": "below",
            "fillcolor": faded(colour, 0.15),
            "line": {"color": faded(colour, opacity), "width": 1, "dash": dash},
        }
        for name, (paths, colour, opacity, dash) in styles.items()
        if paths
    ]


def _bands(spans: Floats) -> list[str]:
    return [f"M{start},0V1H{stop}V0Z" for start, stop in spans.tolist()]


def _stamps(sketch: Sketch) -> dict[str, str]:
    """Return the time stamp of each row that is drawn, or that a tick may fall on."""
    run = sketch.run
    if run.stamps is None:
        return {}
    # Plotly puts its ticks at round rows, and the multiples of this step include them.
    first, last = run.rows[[0, -1]].tolist()
    step = 10 ** math.ceil(math.log10(max(3 * (last - first) / sketch.points, 1)))
    ticks = np.arange(first + -first % step, last + 1, step)
    rows = np.unique(np.concatenate([run.rows[sketch.kept], run.rows[run.peaks], ticks]))
    texts = _spelled(run.stamps[rows])
    return {f"row {row}": text for row, text in zip(rows.tolist(), texts, strict=True)}


def _spelled(stamps: NDArray[Any]) -> list[str]:
    if stamps.dtype.kind == "M":
        return [it.replace("T", " ") for it in np.datetime_as_string(stamps, "auto").tolist()]
    return [f"{it:.15g}" if isinstance(it, float) else str(it) for it in stamps.tolist()]
