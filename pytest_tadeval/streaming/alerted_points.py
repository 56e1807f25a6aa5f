"""A run's alerts, and how they meet each labelled event."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval import metrics
from pytest_tadeval.datasets.arrays import read_only
from pytest_tadeval.metrics.inputs import Bools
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

    def __post_init__(self) -> None:
        self.rule.check(self)

    @cached_property
    def alerts(self) -> list[Bools]:
        """The alerts of each budget, the smallest first, or the one set that the rule gives."""
        return [read_only(alerts) for alerts in self.rule.alerts(self)]

    @cached_property
    def affiliations(self) -> list[metrics.Affiliation]:
        """The affiliation of each set of alerts."""
        return metrics.affiliation_each(self.labels, self.alerts)

    @cached_property
    def event_columns(self) -> dict[str, NDArray[Any]]:
        """The table of `events` as plain arrays, which needs no pandas.

        Affiliation is the mean over the budgets, and the counts are those of the largest.
        """
        if not self.ordered or not self.labels.any():
            return {name: np.empty(0, dtype) for name, dtype in _TYPES.items()}
        tables = [result.columns for result in self.affiliations]
        starts, stops = tables[0]["start"], tables[0]["stop"]
        precisions = np.array([table["precision"] for table in tables])
        with np.errstate(invalid="ignore"):  # 0/0 is the NaN of a zone that never has an alert.
            precision = np.nansum(precisions, axis=0) / np.isfinite(precisions).sum(axis=0)
        alerts = np.flatnonzero(self.alerts[-1])
        first = alerts.searchsorted(starts)
        hits = alerts.searchsorted(stops) - first
        # A point that a border cuts in two counts for the zone in which it starts.
        in_zone = np.diff(alerts.searchsorted(tables[0]["zone_stop"]), prepend=0)
        return {
            "start": starts,
            "stop": stops,
            "precision": precision,
            "recall": np.mean([table["recall"] for table in tables], axis=0),
            "hits": hits,
            "delay": np.where(hits > 0, np.append(alerts, 0)[first] - starts, np.nan),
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
        return str(first) if first == last else f"{first} to {last}"


def _spelled(stamp: np.generic) -> str:
    if isinstance(stamp, np.datetime64):
        whole_minute = stamp == stamp.astype("datetime64[m]")
        return str(np.datetime_as_string(stamp, "m" if whole_minute else "auto")).replace("T", " ")
    return f"time {stamp}"
