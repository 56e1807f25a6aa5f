"""The charts of a check's time and memory along the stream."""

from collections.abc import Iterable, Sequence

import numpy as np

from pytest_tadeval.baselines.record import Record
from pytest_tadeval.plots.layout import Panel, side_by_side
from pytest_tadeval.plots.style import BLUE, DOTTED, Json
from pytest_tadeval.streaming import Run
from pytest_tadeval.streaming.measures.cost import allocations_of, known_cost
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.wording import PEAK, STATE, TIME


def cost_panels(run: Run, stored: Record | None, scores: Iterable[Row]) -> Json | None:
    """Draw the time and the state, and the allocated memory if it regressed, the worse first."""
    if not (cost := known_cost(run)) or len(cost.stops) < 2:
        return None
    end, rows = cost.stops[-1], {row.metric: row for row in scores}
    # A baseline has the mean time, in this machine's microseconds, and the sizes at each quarter.
    mean = rows[TIME].baseline if TIME in rows else None
    part = stored.cost.datasets.get(run.name) if stored and stored.cost else None
    time = {"x": cost.stops, "y": [each / 1e6 for each in cost.microseconds]}
    time_before = {"x": [0, end], "y": [mean / 1e6] * 2} if mean else None
    state_before = _evenly(part.points, part.state) if part and part.state else None
    panels = {
        TIME: _panel("time for a point", "s", time, time_before),
        STATE: _panel("size of the state", "B", _evenly(end, cost.sizes), state_before),
    }
    worse = {metric for metric, row in rows.items() if row.outcome is Outcome.REGRESSED}
    if part and PEAK in worse:
        held = _evenly(end, allocations_of(run).held), _evenly(part.points, part.allocated)
        panels[PEAK] = _panel("memory still allocated", "B", *held)
    return side_by_side([panels[it] for it in sorted(panels, key=lambda it: it not in worse)])


def _panel(heading: str, unit: str, now: Json, before: Json | None) -> Panel:
    """Draw a cost against the number of points seen, with the baseline's as a dotted line."""
    hover = {"hovertemplate": f"%{{y:.3~s}}{unit} after %{{x:,}} points"}
    traces = [{**now, **hover, "name": "now", "mode": "lines+markers", "line": {"color": BLUE}}]
    if before:
        traces.insert(0, {**before, **hover, "name": "baseline", "mode": "lines", "line": DOTTED})
    y = {"rangemode": "tozero", "tickformat": "~s", "ticksuffix": unit}
    x = {"rangemode": "tozero", "title": {"text": "points seen"}}
    return Panel(f"<b>{heading}</b>" + "   ··· baseline" * bool(before), traces, y, x)


def _evenly(points: int, sizes: Sequence[int]) -> Json:
    """Pair sizes that were taken at even distances with the number of points seen by then."""
    return {"x": np.linspace(0, points, len(sizes) + 1)[1:].tolist(), "y": sizes}
