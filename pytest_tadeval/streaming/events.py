"""The table of a run's events, which are its runs of anomalous points, and their names."""

from collections.abc import Sequence

import numpy as np

from pytest_tadeval import metrics
from pytest_tadeval.datasets import Dataset
from pytest_tadeval.datasets.incidents import IncidentRows
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.streaming.elapsed import Elapsed
from pytest_tadeval.streaming.incidents import Columns, delays
from pytest_tadeval.wording import some

NO_EVENTS: Columns = {
    name: np.empty(0, np.float64 if name in ("precision", "recall", "delay") else np.int64)
    for name in ("start", "stop", "precision", "recall", "hits", "delay", "false_alerts")
}


def columns(
    labels: Bools,
    alerts: Bools,
    affiliations: Sequence[metrics.Affiliation],
    zone_stops: Floats,
    clock: Elapsed | None,
) -> Columns:
    """Return the table as arrays. Precision and recall are means over the affiliations."""
    events, raised = IncidentRows.of(labels), np.flatnonzero(alerts)
    precisions = np.array([each.columns["precision"] for each in affiliations])
    with np.errstate(invalid="ignore"):  # A zone that never has an alert gets 0 / 0, which is NaN.
        precision = np.nansum(precisions, axis=0) / np.isfinite(precisions).sum(axis=0)
    hits = raised.searchsorted(events.stops) - raised.searchsorted(events.starts)
    return {
        "start": events.starts,
        "stop": events.stops,
        "precision": precision,
        "recall": np.mean([each.columns["recall"] for each in affiliations], axis=0),
        "hits": hits,
        "delay": delays(events, Events.of(alerts), clock),
        # A point that a border cuts in two counts for the zone in which it starts.
        "false_alerts": np.diff(raised.searchsorted(zone_stops), prepend=0) - hits,
    }


def name(dataset: Dataset, first: int, last: int) -> str:
    """Name the event between these rows by its times or rows, after the ids of its incidents."""
    place = dataset.span_name(first, last)
    incidents, ids = dataset.incident_rows, dataset.incident_ids
    inside = np.flatnonzero((incidents.starts <= last) & (first < incidents.stops)) if ids else ()
    named = some([ids[incident] for incident in inside if ids and ids[incident]])
    return f"{named} ({place})" if named else place
