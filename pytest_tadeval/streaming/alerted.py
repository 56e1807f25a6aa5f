"""The second layer of a `Run`: its alerts, and how they meet the events and the incidents.

An event is a stretch of anomalous points, and an incident is a row of the user's log.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.arrays import read_only
from pytest_tadeval.datasets.incidents import IncidentRows
from pytest_tadeval.datasets.stamps import Stamps, as_seconds
from pytest_tadeval.metrics import Affiliation, affiliation, affiliation_each
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.streaming.counted import Counted
from pytest_tadeval.streaming.thresholds import Rule
from pytest_tadeval.wording import some

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, NDArray[Any]]

_NO_EVENTS: Columns = {
    name: np.empty(0, np.float64 if name in ("precision", "recall", "delay") else np.int64)
    for name in ("start", "stop", "precision", "recall", "hits", "delay", "false_alerts")
}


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


@dataclass(frozen=True, eq=False, repr=False)
class Alerted(Counted):
    """The scores under an alert rule. Of several budgets, the tables go by the largest."""

    rule: Rule

    @cached_property
    def alerts(self) -> list[Bools]:
        """The one set of alerts that the rule gives, or one for each budget, the smallest first."""
        return [read_only(alerts) for alerts in self.rule.alerts(self)]

    @cached_property
    def affiliations(self) -> list[Affiliation]:
        """The affiliation of each set of alerts."""
        if (edges := self.uneven_edges) is None:
            return affiliation_each(self.labels, self.alerts)
        return [affiliation(self.labels, alerts, timestamps=edges) for alerts in self.alerts]

    @cached_property
    def zone_stops(self) -> Floats:
        """Where each event's affiliation zone ends, as a position among the points."""
        stops, edges = self.affiliations[0].columns["zone_stop"], self.uneven_edges
        return stops if edges is None else np.interp(stops, edges, np.arange(len(edges)))

    @cached_property
    def event_columns(self) -> Columns:
        """The table of `events` as plain arrays, which needs no pandas."""
        if not self.ordered or not self.labels.any():
            return _NO_EVENTS
        events, raised = IncidentRows.of(self.labels), np.flatnonzero(self.alerts[-1])
        precisions = np.array([each.columns["precision"] for each in self.affiliations])
        with np.errstate(invalid="ignore"):  # A zone that never has an alert gets NaN from 0 / 0.
            precision = np.nansum(precisions, axis=0) / np.isfinite(precisions).sum(axis=0)
        hits = raised.searchsorted(events.stops) - raised.searchsorted(events.starts)
        return {
            "start": events.starts,
            "stop": events.stops,
            "precision": precision,
            "recall": np.mean([each.columns["recall"] for each in self.affiliations], axis=0),
            "hits": hits,
            "delay": self.delays(events, Events.of(self.alerts[-1])),
            # A point that a border cuts in two counts for the zone in which it starts.
            "false_alerts": np.diff(raised.searchsorted(self.zone_stops), prepend=0) - hits,
        }

    @property
    def events(self) -> pd.DataFrame:
        """A row for each event, which is a stretch of anomalous points.

        `start` and `stop` are its positions in `labels`, and `precision` and `recall` are its
        affiliation. `hits` counts the alerts inside it, `delay` is the wait for the first one, and
        `false_alerts` counts the other alerts in its zone. Under budgets, these three are those of
        the largest budget.
        """
        import pandas as pd

        table = pd.DataFrame(self.event_columns).rename_axis("event")
        if self.timestamps is not None:
            table["first_time"] = self.timestamps[self.event_columns["start"]]
            table["last_time"] = self.timestamps[self.event_columns["stop"] - 1]
        return table

    def event_name(self, event: int) -> str:
        """Name an event by its times or its rows, after the ids of its incidents."""
        dataset, columns = self.points.dataset, self.event_columns
        first, last = self.rows[[columns["start"][event], columns["stop"][event] - 1]]
        place = f"row {first}" if first == last else f"rows {first} to {last}"
        if dataset.timestamps is not None:
            place = Stamps(dataset.timestamps[[first, last]], dataset.zone).span()
        logged, ids = dataset.incident_rows, dataset.incident_ids
        inside = np.flatnonzero((logged.starts <= last) & (first < logged.stops))
        named = some([ids[incident] for incident in inside if ids and ids[incident]])
        return f"{named} ({place})" if named else place

    @cached_property
    def counted_incidents(self) -> tuple[Ints, IncidentRows]:
        """The numbers of the dataset's incidents that count, and their places among the points.

        An incident that starts in the warm-up or in excluded rows is timed from its first point
        that counts, because an earlier alert would not be seen.
        """
        dataset, kept = self.points.dataset, self.points.rows
        logged, rows = dataset.incident_rows, self.rows if self.ordered else self.rows[:0]
        starts, stops = rows.searchsorted(logged.starts), rows.searchsorted(logged.stops)
        (numbers,) = np.nonzero(starts < stops)
        starts, first_rows, leads = starts[numbers], logged.starts[numbers], logged.leads[numbers]
        if (stamps := dataset.timestamps) is not None:
            # The protocol may have dropped the incident's first rows.
            leads = leads + as_seconds(stamps[rows[starts]] - stamps[first_rows], dataset.tick)
        start_counts = kept[kept.searchsorted(first_rows)] == rows[starts]
        return numbers, IncidentRows(starts, stops[numbers], np.where(start_counts, leads, 0.0))

    @cached_property
    def incident_columns(self) -> Columns:
        """For each incident that counts: its number, `found`, `delay` and `repeats`."""
        (numbers, places), alerts = self.counted_incidents, Events.of(self.alerts[-1])
        return {
            "incident": numbers,
            "found": _overlaps(places, alerts) > 0,
            "delay": self.delays(places, alerts),
            "repeats": repeats(places, alerts),
        }

    @property
    def incidents(self) -> pd.DataFrame:
        """A row for each incident that counts: the log's columns, `found`, `delay` and `repeats`.

        `repeats` counts the runs of alerts inside the incident after its first. A column of the
        log that has one of these three names gets the suffix `_in_log`.
        """
        import pandas as pd

        ours = pd.DataFrame(self.incident_columns).set_index("incident")
        return self.points.dataset.incidents.merge(
            ours, how="right", left_index=True, right_index=True, suffixes=("_in_log", "")
        )

    @cached_property
    def totals(self) -> Totals:
        """The incidents that were found, their delays, and the false alerts."""
        found, delays = self.incident_columns["found"], self.incident_columns["delay"]
        waits = tuple(delays[found].tolist())
        return Totals(len(waits), len(found), self.false_alerts(self.alerts[-1]), waits)

    def false_alerts(self, alerts: Bools) -> int:
        """Count the runs of alerts that touch no event. Without order, each point counts alone."""
        if not self.ordered:
            return int(np.count_nonzero(alerts & ~self.labels))
        return int(np.count_nonzero(_overlaps(Events.of(alerts), Events.of(self.labels)) == 0))

    def delays(self, incidents: IncidentRows, alerts: Events) -> Floats:
        """Return the time from each incident's logged start to its first alert, or else NaN."""
        starts, clock = incidents.starts, self.clock
        next_alerts = np.append(alerts.starts, 0)[alerts.stops.searchsorted(starts, "right")]
        firsts = np.maximum(next_alerts, starts)
        waits = (
            clock.times[firsts] - clock.times[starts] + incidents.leads
            if clock
            else firsts - starts
        )
        return np.where(_overlaps(incidents, alerts) > 0, waits, np.nan)


def repeats(incidents: IncidentRows, alerts: Events) -> Ints:
    """Return how many runs of alerts each incident has after its first."""
    return np.maximum(_overlaps(incidents, alerts) - 1, 0)


def _overlaps(spans: IncidentRows | Events, others: Events) -> Ints:
    """Return how many of the others each span overlaps."""
    begun = others.starts.searchsorted(spans.stops)
    return np.asarray(begun - others.stops.searchsorted(spans.starts, "right"))
