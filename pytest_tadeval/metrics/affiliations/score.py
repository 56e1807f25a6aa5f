"""Affiliation of alerts to labelled events."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.affiliations.clock import Clock, Times, as_times, point_edges
from pytest_tadeval.metrics.affiliations.zones import (
    Pieces,
    Zones,
    ZoneValues,
    measure,
    measure_instants,
)
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, as_alerts, as_labels, labels_and_alerts
from pytest_tadeval.metrics.results import NO_ALERT, NO_ANOMALY, PrecisionRecall

if TYPE_CHECKING:
    import pandas as pd


class LabelledEvents(Struct, frozen=True, eq=False):
    """The labelled events and their zones. `starts` and `stops` are in the caller's own times.

    `edges` holds the elapsed time at the start of each point and at the end of the last. It is None
    if there are no time stamps, and point i then starts at i.
    """

    starts: Times
    stops: Times
    zones: Zones
    clock: Clock
    edges: Floats | None = None

    @classmethod
    def of(cls, labels: Bools, timestamps: ArrayLike | None) -> LabelledEvents:
        events = Events.of(labels)
        if timestamps is None:
            zones = Zones.around(events.starts, events.stops, len(labels))
            return cls(events.starts, events.stops, zones, Clock(np.int64(0)))
        times = point_edges(timestamps, len(labels))
        clock = Clock(times[0])
        edges = clock.elapsed(times)
        if (merged := edges[1:] == edges[:-1]).any():
            raise InputError(
                f"The step after time stamp {merged.argmax()} is too short to measure in a series "
                "this long. Leave the stamps out to measure in points."
            )
        zones = Zones.around(edges[events.starts], edges[events.stops], edges[-1])
        zones = zones.snapped(edges, clock.rounding(edges[-1]))
        return cls(times[events.starts], times[events.stops], zones, clock, edges)

    def elapsed(self, positions: NDArray[Any]) -> NDArray[Any]:
        """Return the time from the start of the series to the start of these points."""
        return positions if self.edges is None else self.edges[positions]


@dataclass(frozen=True)
class Affiliation(PrecisionRecall):
    """Affiliation precision and recall as means over the labelled events. Chance is about 0.5.

    `events` has the values of each event.
    """

    _truth: LabelledEvents = field(repr=False, compare=False)
    _local: ZoneValues = field(repr=False, compare=False)

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        """The table of `events` as plain arrays, which needs no pandas."""
        truth, local, clock = self._truth, self._local, self._truth.clock
        offset = local.late - local.early
        # 0 for a zone without alerts, and else 1, 2 or 3 by the sign of the offset.
        timing = (local.predicted_events > 0).astype(np.intp) + (offset >= 0) + (offset > 0)
        return {
            "start": truth.starts,
            "stop": truth.stops,
            "zone_start": clock.times(truth.zones.zone_start),
            "zone_stop": clock.times(truth.zones.zone_stop),
            "precision": local.precision,
            "recall": local.recall,
            "precision_distance": clock.durations(local.early + local.late),
            "recall_distance": clock.durations(local.recall_distance),
            "predicted_events": local.predicted_events,
            "offset": clock.durations(offset),
            "timing": _TIMINGS[timing],
        }

    @cached_property
    def events(self) -> pd.DataFrame:
        """One row for each labelled event. Distances are durations if the stamps are datetimes."""
        import pandas as pd

        return pd.DataFrame(self.columns).rename_axis("event")


_TIMINGS = np.array(["no alert", "early", "centred", "late"])


def affiliation(
    labels: ArrayLike, alerts: ArrayLike, *, timestamps: ArrayLike | None = None
) -> Affiliation:
    """Return how near the alerts are to the labelled events, and the events to the alerts.

    Each event has a *zone*: the times that are nearer to it than to any other event. Precision is
    high if the alerts in a zone are nearer to its event than random times would be. Recall is high
    if each part of the event is nearer to an alert than it would be to a random time.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        alerts: 1 or True for each point that has an alert.
        timestamps: Increasing numbers or datetimes, one for each point. A point lasts until the
            next stamp, and one more stamp may give the end of the last point. Without stamps, point
            i lasts from i to i + 1.

    >>> result = affiliation([0, 0, 1, 1, 0, 0, 0, 0], [0, 0, 0, 1, 1, 0, 0, 0])
    >>> result
    Affiliation(precision=0.8125, recall=0.9375)
    >>> result.events[["start", "stop", "recall_distance", "timing"]].to_dict("records")
    [{'start': 2, 'stop': 4, 'recall_distance': 0.25, 'timing': 'late'}]
    """
    labels, alerts = labels_and_alerts(labels, alerts)
    truth, predicted = LabelledEvents.of(labels, timestamps), Events.of(alerts)
    starts, stops = truth.elapsed(predicted.starts), truth.elapsed(predicted.stops)
    return _summarise(truth, measure(truth.zones, Pieces.cut(truth.zones, starts, stops)))


def affiliation_each(labels: ArrayLike, alert_sets: Iterable[ArrayLike]) -> list[Affiliation]:
    """Return the affiliation of several sets of alerts to the same labels.

    On a short series this takes about as long as one call of `affiliation`.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        alert_sets: Several arrays, each with 1 or True for the points that have an alert.

    >>> [result.recall for result in affiliation_each([0, 1], [[0, 1], [0, 0]])]
    [1.0, 0.0]
    """
    labels = as_labels(labels)
    checked = [as_alerts(alerts, len(labels)) for alerts in alert_sets]
    truth = LabelledEvents.of(labels, None)
    # Each zone is measured by itself, so the sets can be joined into one long series.
    zones = truth.zones.tile(len(checked), len(labels))
    predicted = Events.of(np.ravel(checked))
    local = measure(zones, Pieces.cut(zones, predicted.starts, predicted.stops))
    count = len(truth.zones)
    return [_summarise(truth, local[i * count : (i + 1) * count]) for i in range(len(checked))]


def affiliation_from_events(truth: ArrayLike, predicted: ArrayLike, span: ArrayLike) -> Affiliation:
    """Return the affiliation of events that are given by their times.

    Times are numbers or datetimes. An event whose start equals its stop is a point anomaly.

    Args:
        truth: The labelled events as (start, stop) pairs, sorted and without overlaps.
        predicted: The alerts, in the same form.
        span: The start and the stop of the whole series, which must contain all events.

    >>> affiliation_from_events([(50, 50)], [(60, 60)], span=(0, 100))
    Affiliation(precision=0.8, recall=0.8)
    """
    span = as_times(span, "span's times")
    if span.shape != (2,) or span[0] >= span[1]:
        raise InputError(f"The span must be a start and a later stop, not {span}.")
    clock = Clock(span[0])
    length = clock.elapsed(span)[1]
    times, elapsed = _as_pairs(truth, "labelled events", clock, length)
    _, alerts = _as_pairs(predicted, "predicted events", clock, length)
    zones = Zones.around(elapsed[:, 0], elapsed[:, 1], length)
    zones = zones.snapped(alerts.ravel(), clock.rounding(length))
    if (zones.zone_length == 0).any():
        index = (zones.zone_length == 0).argmax()
        raise InputError(
            f"The labelled event at index {index} has no zone. Merge it with the next."
        )
    local = measure_instants(zones, Pieces.cut(zones, alerts[:, 0], alerts[:, 1]))
    return _summarise(LabelledEvents(times[:, 0].copy(), times[:, 1].copy(), zones, clock), local)


def _as_pairs(events: ArrayLike, name: str, clock: Clock, length: float) -> tuple[Times, Floats]:
    times = as_times(events, name)
    if times.size == 0:
        times = np.full((0, 2), clock.origin)
    if times.ndim != 2 or times.shape[1] != 2:
        raise InputError(f"The {name} must be (start, stop) pairs, not shape {times.shape}.")
    elapsed = clock.elapsed(times)
    starts, stops = elapsed.T
    for faulty, fault in (
        (stops < starts, "stops before it starts"),
        ((starts < 0) | (stops > length), "is not inside the span"),
        (
            starts < np.append(0, stops[:-1]),
            "starts before the last one stops: sort and merge them",
        ),
        (starts == np.append(-1, starts[:-1]), "starts with the last one: merge them"),
    ):
        if faulty.any():
            raise InputError(f"Of the {name}, the one at index {faulty.argmax()} {fault}.")
    return times, elapsed


def _summarise(truth: LabelledEvents, local: ZoneValues) -> Affiliation:
    if len(truth.zones) == 0:
        return Affiliation(NO_ANOMALY, NO_ANOMALY, truth, local)
    defined = local.precision[local.predicted_events > 0]
    precision = float(defined.sum()) / len(defined) if len(defined) else NO_ALERT
    return Affiliation(precision, float(local.recall.sum()) / len(truth.zones), truth, local)
