"""How alerts meet incidents: which are found, how late, and how often they alert again."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.incidents import IncidentRows
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.datasets.stamps import as_seconds
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.streaming.elapsed import Elapsed

Columns = dict[str, NDArray[Any]]


class Totals(NamedTuple):
    """What an operator would count, as `run.totals` gives it."""

    found: int
    """The incidents that have an alert."""
    incidents: int
    """The incidents that count. Unordered data has none."""
    false_alerts: int
    """The runs of alerts that touch no incident. On unordered data, each point counts alone."""
    delays: tuple[float, ...]
    """The delay of each incident that was found: in seconds, or in rows if the run has no clock."""


def counted_incidents(points: Points, rows: Ints) -> tuple[Ints, IncidentRows]:
    """Return the numbers of the incidents that have one of these rows, and their places in them.

    An incident that starts in the warm-up or in excluded rows is timed from its first point that
    counts, because an earlier alert would not be seen.
    """
    logged, rows = points.dataset.incident_rows, rows if points.ordered else rows[:0]
    starts, stops = rows.searchsorted(logged.starts), rows.searchsorted(logged.stops)
    (numbers,) = np.nonzero(starts < stops)
    starts, first_rows, leads = starts[numbers], logged.starts[numbers], logged.leads[numbers]
    if (stamps := points.dataset.timestamps) is not None:
        # The protocol may have dropped the incident's first rows.
        leads = leads + as_seconds(stamps[rows[starts]] - stamps[first_rows], points.dataset.tick)
    start_counts = points.rows[points.rows.searchsorted(first_rows)] == rows[starts]
    return numbers, IncidentRows(starts, stops[numbers], np.where(start_counts, leads, 0.0))


def delays(incidents: IncidentRows, alerts: Events, clock: Elapsed | None) -> Floats:
    """Return the time from each incident's logged start to its first alert, or else NaN."""
    next_alerts = np.append(alerts.starts, 0)[alerts.stops.searchsorted(incidents.starts, "right")]
    starts, firsts = incidents.starts, np.maximum(next_alerts, incidents.starts)
    waits = (
        clock.times[firsts] - clock.times[starts] + incidents.leads if clock else firsts - starts
    )
    return np.where(overlaps(incidents, alerts) > 0, waits, np.nan)


def repeats(incidents: IncidentRows, alerts: Events) -> Ints:
    """Return how many runs of alerts each incident has after its first."""
    return np.maximum(overlaps(incidents, alerts) - 1, 0)


def false_alerts(labels: Bools, alerts: Bools, *, ordered: bool) -> int:
    """Count the runs of alerts that touch no event. Without order, each point counts alone."""
    if not ordered:
        return int(np.count_nonzero(alerts & ~labels))
    return int(np.count_nonzero(overlaps(Events.of(alerts), Events.of(labels)) == 0))


def overlaps(spans: IncidentRows | Events, others: Events) -> Ints:
    """Return how many of the others each span overlaps."""
    begun = others.starts.searchsorted(spans.stops)
    return np.asarray(begun - others.stops.searchsorted(spans.starts, "right"))
