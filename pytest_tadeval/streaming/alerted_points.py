"""A run's alerts, and how they meet each labelled event."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval import metrics
from pytest_tadeval.datasets.arrays import read_only
from pytest_tadeval.detectors import Recipe
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.streaming.scored_points import ScoredPoints
from pytest_tadeval.streaming.thresholds import Rule

if TYPE_CHECKING:
    import pandas as pd

_TYPES = {
    "start": np.int64,
    "stop": np.int64,
    "precision": np.float64,
    "recall": np.float64,
    "hits": np.int64,
    "delay": np.float64,
    "false_alerts": np.int64,
}


@dataclass(frozen=True, eq=False, repr=False)
class AlertedPoints(ScoredPoints):
    """Scored points under an alert rule: all that a built-in metric is computed from."""

    rule: Rule
    seed: int = 0
    recipe: Recipe | None = None
    """How to make the detector again, unless the scores were made elsewhere."""

    def __post_init__(self) -> None:
        if not len(self.labels):
            raise InputError(f"exclude= covers every row of {self.name} after the warm-up.")
        if not self.rule.ships and self.only_alerts:
            raise InputError(
                f"{self.detector} gives alerts and no scores, so the rule '{self.rule}' would make "
                "alerts up. Leave threshold= out to judge its own."
            )
        self.rule.check(self)

    @property
    def repeatable(self) -> bool:
        return self.recipe is not None

    @property
    def values(self) -> Floats | None:
        """The unscaled values of the points that count."""
        return read_only(self.points.values[self.counted]) if self.repeatable else None

    @cached_property
    def alerts(self) -> list[Bools]:
        """The alerts of each budget, the smallest first, or the one set that the rule gives."""
        return [read_only(alerts) for alerts in self.rule.alerts(self)]

    @cached_property
    def affiliations(self) -> list[metrics.Affiliation]:
        """The affiliation of each set of alerts."""
        if (edges := self.uneven_edges) is None:
            return metrics.affiliation_each(self.labels, self.alerts)
        return [metrics.affiliation(self.labels, it, timestamps=edges) for it in self.alerts]

    @cached_property
    def zone_stops(self) -> Floats:
        """Where each event's affiliation zone ends, as a position among the points."""
        stops: Floats = self.affiliations[0].columns["zone_stop"]
        if (edges := self.uneven_edges) is None:
            return stops
        return np.interp(stops, edges, np.arange(len(edges)))

    def delays(self, alerts: Bools) -> Floats:
        """From each event's start to the first alert in it, on the clock. NaN if there is none."""
        events, raised = self.labelled_events, np.flatnonzero(alerts)
        firsts = np.append(raised, len(alerts))[raised.searchsorted(events.starts)]
        found = firsts < events.stops
        ends = np.array([events.starts, np.where(found, firsts, events.starts)])
        start, first = ends if self.clock is None else self.clock.times[ends]
        return np.where(found, first - start, np.nan)

    @cached_property
    def event_columns(self) -> dict[str, NDArray[Any]]:
        """The table of `events` as plain arrays, which needs no pandas.

        Affiliation is the mean over the budgets, and the counts are those of the largest.
        """
        if not self.ordered or not self.labels.any():
            return {name: np.empty(0, dtype) for name, dtype in _TYPES.items()}
        tables = [result.columns for result in self.affiliations]
        starts, stops = self.labelled_events.starts, self.labelled_events.stops
        precisions = np.array([table["precision"] for table in tables])
        with np.errstate(invalid="ignore"):  # 0/0 is the NaN of a zone that never has an alert.
            precision = np.nansum(precisions, axis=0) / np.isfinite(precisions).sum(axis=0)
        alerts = np.flatnonzero(self.alerts[-1])
        hits = alerts.searchsorted(stops) - alerts.searchsorted(starts)
        # A point that a border cuts in two counts for the zone in which it starts.
        in_zone = np.diff(alerts.searchsorted(self.zone_stops), prepend=0)
        return {
            "start": starts,
            "stop": stops,
            "precision": precision,
            "recall": np.mean([table["recall"] for table in tables], axis=0),
            "hits": hits,
            "delay": self.delays(self.alerts[-1]),
            "false_alerts": in_zone - hits,
        }

    @property
    def events(self) -> pd.DataFrame:
        """One row for each labelled event, with its time stamps if there are any."""
        import pandas as pd

        events = pd.DataFrame(self.event_columns).rename_axis("event")
        if self.timestamps is not None:
            events["first_time"] = self.timestamps[self.event_columns["start"]]
            events["last_time"] = self.timestamps[self.event_columns["stop"] - 1]
        return events

    def event_name(self, event: int) -> str:
        """An event's first and last time stamp, or else its rows."""
        ends = [self.event_columns["start"][event], self.event_columns["stop"][event] - 1]
        if self.timestamps is None:
            first, last = self.rows[ends]
            return f"row {first}" if first == last else f"rows {first} to {last}"
        first, last = map(_spelled, self.timestamps[ends])
        zone = " UTC" if self.points.dataset.zone else ""
        return f"{first}{zone}" if first == last else f"{first} to {last}{zone}"


def _spelled(stamp: np.generic) -> str:
    if isinstance(stamp, np.datetime64):
        whole_minute = stamp == stamp.astype("datetime64[m]")
        return str(np.datetime_as_string(stamp, "m" if whole_minute else "auto")).replace("T", " ")
    return f"time {stamp}"
