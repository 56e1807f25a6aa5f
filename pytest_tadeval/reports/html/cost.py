"""The charts of a check's time and memory along the stream."""

from collections.abc import Iterable

import numpy as np

from pytest_tadeval.baselines.record import Record
from pytest_tadeval.plots.panels import along_the_stream, side_by_side
from pytest_tadeval.plots.style import Json
from pytest_tadeval.streaming import Run
from pytest_tadeval.streaming.measures.cost import allocations_of, known_cost
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.wording import PEAK, STATE, TIME


def cost_panels(run: Run, stored: Record | None, scores: Iterable[Row]) -> Json:
    """Draw the time and the state, and the allocated memory if it regressed, the worse first."""
    if not (cost := known_cost(run)) or len(cost.stops) < 2:
        return {}
    end = cost.stops[-1]
    # A baseline has the mean time, in this machine's microseconds, and the state at each quarter.
    rows = {row.metric: row for row in scores}
    mean = rows[TIME].baseline if TIME in rows else None
    time_before = ([0, end], [mean / 1e6] * 2) if mean else None
    part = stored.cost.datasets.get(run.name) if stored and stored.cost else None
    state_before = _spread(part.points, part.state) if part and part.state else None
    seconds = [each / 1e6 for each in cost.microseconds]
    panels = {
        TIME: along_the_stream("time for a point", "s", (cost.stops, seconds), time_before),
        STATE: along_the_stream("size of the state", "B", _spread(end, cost.sizes), state_before),
    }
    worse = {metric for metric, row in rows.items() if row.outcome is Outcome.REGRESSED}
    if part and PEAK in worse:
        held = _spread(end, allocations_of(run).held), _spread(part.points, part.allocated)
        panels[PEAK] = along_the_stream("memory still allocated", "B", *held)
    worse_first = [panels[metric] for metric in sorted(panels, key=lambda it: it not in worse)]
    note = "A tracer or a profiler was on, which distorts the time." if cost.traced else ""
    return {"cost": side_by_side(worse_first), "cost_note": note}


def _spread(points: int, sizes: tuple[int, ...]) -> tuple[list[float], tuple[int, ...]]:
    """Pair sizes that were taken at even distances with the number of points seen by then."""
    return np.linspace(0, points, len(sizes) + 1)[1:].tolist(), sizes
