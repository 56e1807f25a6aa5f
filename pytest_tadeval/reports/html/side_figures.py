"""The small figures of a check: its seeds, its cost along the stream, and the what-if slider."""

from collections.abc import Iterable

import numpy as np

from pytest_tadeval.baselines.record import Record
from pytest_tadeval.metrics.results import harmonic_means
from pytest_tadeval.plots.panels import along_the_stream, side_by_side
from pytest_tadeval.plots.rounding import heights, short_threshold
from pytest_tadeval.plots.sketch import Sketch
from pytest_tadeval.plots.style import Json
from pytest_tadeval.streaming import Run
from pytest_tadeval.streaming.measures.cost import allocations_of, known_cost
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.wording import PEAK, TIME, count, printable

STOPS = 300


def seed_strips(
    measured: Measurement, stored: Record | None, scores: Iterable[Row]
) -> dict[str, Json]:
    """By dataset and metric, the values of each seed that was stored and that was run."""
    strips: dict[str, Json] = {}
    before, now = stored.accepted_rows if stored else {}, measured.values(measured.seeds).rows
    for score in scores:
        row = score.dataset, score.metric
        sides = {"baseline": () if score.baseline is None else before.get(row, ()), "now": now[row]}
        known = {side: [each for each in sides[side] if each is not None] for side in sides}
        if any(len(set(values)) > 1 for values in known.values()):
            ranges = (
                f"{side}: {' to '.join(_ends(score, values))} in {count(len(values), 'seed')}"
                for side, values in known.items()
                if values
            )
            strips.setdefault(printable(score.dataset), {})[printable(score.metric)] = {
                **known,
                "ends": _ends(score, [*known["baseline"], *known["now"]]),
                "summary": "; ".join(ranges),
            }
    return strips


def _ends(score: Row, values: list[float]) -> list[str]:
    return [score.text(value) for value in sorted({min(values), max(values)})]


def cost_panels(run: Run, stored: Record | None, scores: Iterable[Row]) -> Json:
    """The time and the state along the stream, and the allocated memory if its row regressed."""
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
    panels = [
        along_the_stream("time for a point", "s", (cost.stops, seconds), time_before),
        along_the_stream("size of the state", "B", _spread(end, cost.sizes), state_before),
    ]
    if part and PEAK in rows and rows[PEAK].outcome is Outcome.REGRESSED:
        held = _spread(end, allocations_of(run).held), _spread(part.points, part.allocated)
        panels.append(along_the_stream("memory still allocated", "B", *held))
    note = "A tracer or a profiler was on, which distorts the time." if cost.traced else ""
    return {"cost": side_by_side(panels), "cost_note": note}


def _spread(points: int, sizes: tuple[int, ...]) -> tuple[list[float], tuple[int, ...]]:
    """Sizes that were taken at even distances, with the number of points at which each was."""
    return np.linspace(0, points, len(sizes) + 1)[1:].tolist(), sizes


def slider_stops(run: Run, sketch: Sketch) -> Json:
    """Exact points of the curve from the highest threshold down, densest at few alerts."""
    curve, ascending = run.curve, np.sort(run.scores)
    total = len(curve.thresholds)
    best = int(np.flatnonzero(curve.thresholds == curve.best_threshold)[0])
    spaced = np.geomspace(1, total, STOPS).round().astype(int) - 1
    stops = np.arange(total) if total <= STOPS else np.union1d(spaced, [best])
    thresholds, precision, recall = (
        column[stops] for column in (curve.thresholds, curve.precision, curve.recall)
    )
    below = ascending.searchsorted(thresholds)
    next_lower = np.where(below, ascending[below - 1], -np.inf)
    return {
        "threshold": list(map(short_threshold, thresholds.tolist(), next_lower.tolist())),
        "height": heights(thresholds, run.scores[sketch.kept]),
        "points": (len(ascending) - below).tolist(),
        "precision": precision.round(6).tolist(),
        "recall": recall.round(6).tolist(),
        "f1": harmonic_means(precision, recall).round(6).tolist(),
        "best": int(stops.searchsorted(best)),
    }
