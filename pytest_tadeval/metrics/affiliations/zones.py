"""The geometry of affiliation: zones, and closed forms for its integrals.

The zone of a labelled event holds the times that are nearer to it than to any other event. The
*loss* of a distance is the length of the part of the zone that lies nearer than that distance.
Precision and recall are means of 1 - loss / zone length, which is the chance that a random instant
of the zone would have been no nearer.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from numpy.typing import NDArray

from pytest_tadeval.metrics.events import ranges
from pytest_tadeval.metrics.inputs import Floats, Ints
from pytest_tadeval.metrics.ranking import tie_edges

Positions = NDArray[Any]


class Zones(Struct, frozen=True, eq=False):
    """Events [start, stop) inside their zones [zone_start, zone_stop).

    >>> Zones.around(np.array([1, 7]), np.array([2, 8]), 10).zone_stop.tolist()
    [4.5, 10.0]
    """

    zone_start: Floats
    start: Floats
    stop: Floats
    zone_stop: Floats

    @classmethod
    def around(cls, starts: Positions, stops: Positions, length: float) -> Zones:
        """Cut the time from 0 to `length` in the middle of each gap between events."""
        borders = np.zeros(len(starts) + 1)
        borders[1:-1] = (stops[:-1] + starts[1:]) / 2
        borders[-1] = length
        return cls(borders[:-1], starts.astype(np.float64), stops.astype(np.float64), borders[1:])

    def snapped(self, edges: Floats, tolerance: float) -> Zones:
        """Move each border onto one of the ascending `edges` that it misses only by rounding.

        Otherwise an alert that ends on a border would leave a sliver in the next zone, and the
        sliver would count as that zone's alert.
        """
        if len(edges) == 0:
            return self
        borders = np.append(self.zone_start, self.zone_stop[-1:])
        inner = borders[1:-1]
        nearest = edges.take(edges.searchsorted(inner - tolerance), mode="clip")
        np.copyto(inner, nearest, where=np.abs(nearest - inner) <= tolerance)
        return Zones(borders[:-1], self.start, self.stop, borders[1:])

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, index: Ints) -> Zones:
        return Zones(*(column.take(index) for column in astuple(self)))

    def tile(self, copies: int, period: float) -> Zones:
        """Return copies of these zones, each one `period` later than the last."""
        shifts = np.arange(copies, dtype=np.float64)[:, None] * period
        return Zones(*((column + shifts).ravel() for column in astuple(self)))

    @property
    def event_length(self) -> Floats:
        return self.stop - self.start

    @property
    def zone_length(self) -> Floats:
        return self.zone_stop - self.zone_start

    @property
    def margin(self) -> Floats:
        """The distance from the event to the nearer border of its zone."""
        return np.minimum(self.start - self.zone_start, self.zone_stop - self.stop)


class Pieces(Struct, frozen=True, eq=False):
    """The predicted events, cut in two wherever they cross the border between zones.

    `zone` has the index of each piece's zone, and `counts` the number of pieces in each zone.
    """

    start: Floats
    stop: Floats
    zone: Ints
    counts: Ints

    @classmethod
    def cut(cls, zones: Zones, starts: Positions, stops: Positions) -> Pieces:
        starts, stops = starts.astype(np.float64), stops.astype(np.float64)
        first_starting = starts.searchsorted(zones.zone_start)
        # An instant exactly on a border belongs to the later zone. Without the minimum, it would be
        # left out of both.
        first = np.minimum(stops.searchsorted(zones.zone_start, side="right"), first_starting)
        counts = np.concatenate([first_starting[1:], [len(starts)]]) - first
        index, zone = ranges(first, counts), np.arange(len(zones)).repeat(counts)
        start = np.maximum(starts.take(index), zones.zone_start.take(zone))
        return cls(start, np.minimum(stops.take(index), zones.zone_stop.take(zone)), zone, counts)


def capped_integral(near: Floats, far: Floats, cap: Floats) -> Floats:
    """Return the integral of min(d, cap) over the distances d from `near` to `far`.

    It multiplies differences, and never subtracts squares, which would cancel on long series.
    """
    knee = np.minimum(np.maximum(cap, near), far)
    return (knee - near) * (knee + near) * 0.5 + (far - knee) * cap


def precision_loss(near: Floats, far: Floats, zones: Zones) -> Floats:
    """Integrate the loss of alerts that lie from `near` to `far` outside the event, on one side.

    The loss at distance d is the sum of three lengths that lie nearer: the event itself, d on the
    side with more room, and min(d, margin) on the other side.
    """
    own_side = (far - near) * (zones.event_length + (far + near) * 0.5)
    return own_side + capped_integral(near, far, zones.margin)


def recall_loss(near: Floats, far: Floats, room: Floats) -> Floats:
    """Integrate the loss of the part of an event that is `near` to `far` from its nearest alert.

    The loss at distance d is min(2d, room). `room` is the distance from that alert to the zone's
    border on the far side of the event.
    """
    return 2 * capped_integral(near, far, room * 0.5)


class ZoneValues(Struct, frozen=True, eq=False):
    """One value for each zone.

    The mean distance from the alerts to the event is split into `early`, from the alerts before the
    event, and `late`, from those after it.
    """

    precision: Floats
    recall: Floats
    early: Floats
    late: Floats
    recall_distance: Floats
    predicted_events: Ints

    def __getitem__(self, rows: slice) -> ZoneValues:
        return ZoneValues(*(column[rows] for column in astuple(self)))


def measure(zones: Zones, pieces: Pieces) -> ZoneValues:
    """Return each zone's precision, recall and distances. For instants, use `measure_instants`."""
    # A piece is the nearest alert up to halfway to its neighbours in the zone.
    half_gaps = np.full(len(pieces.zone) + 1, np.inf)
    neighbours = pieces.zone[1:] == pieces.zone[:-1]
    np.copyto(half_gaps[1:-1], (pieces.start[1:] - pieces.stop[:-1]) * 0.5, where=neighbours)
    territory = np.array([half_gaps[1:], half_gaps[:-1]])
    integrals = _integrals(pieces.start, pieces.stop, zones[pieces.zone], territory)
    totals, empty = np.zeros((len(integrals), len(zones))), pieces.counts == 0
    totals[:, ~empty] = np.add.reduceat(integrals, tie_edges(pieces.zone)[:-1], axis=1)

    with np.errstate(invalid="ignore"):  # 0 / 0 is the NaN of a zone without alerts.
        early, late, mean_alert_loss = totals[1:4] / totals[0]
        recall_distance, mean_event_loss = totals[4:] / zones.event_length
        precision = 1 - mean_alert_loss / zones.zone_length
        recall = 1 - mean_event_loss / zones.zone_length
    recall[empty], recall_distance[empty] = 0, np.inf
    return ZoneValues(precision, recall, early, late, recall_distance, pieces.counts)


def measure_instants(zones: Zones, pieces: Pieces) -> ZoneValues:
    """Like `measure`, where an event or a piece may be an instant: [t, t + ε) as ε tends to 0."""
    local = measure(zones, pieces)
    zone, own = pieces.zone, zones[pieces.zone]
    early = np.maximum(own.start - pieces.stop, 0)
    late = np.maximum(pieces.start - own.stop, 0)
    distance = early + late

    # An instant has no length, so it does not count beside a piece that has one. If a zone has only
    # instants, they count equally.
    alone = np.isnan(local.precision) & (pieces.counts > 0)
    inside = (own.start <= pieces.start) & (pieces.start < own.stop)
    loss = np.where(inside, 0, own.event_length + distance + np.minimum(distance, own.margin))
    for column, values in (
        (local.precision, 1 - loss / own.zone_length),
        (local.early, early),
        (local.late, late),
    ):
        column[alone] = np.bincount(zone, values, len(zones))[alone] / pieces.counts[alone]

    # A labelled instant is judged by its nearest piece.
    nearest = np.full(len(zones), np.inf)
    np.minimum.at(nearest, zone, distance)
    instant = (zones.event_length == 0) & (pieces.counts > 0)
    recall = 1 - (nearest + np.minimum(nearest, zones.margin)) / zones.zone_length
    local.recall[instant], local.recall_distance[instant] = recall[instant], nearest[instant]
    return local


def _integrals(start: Floats, stop: Floats, zones: Zones, territory: Floats) -> Floats:
    """Return six rows of integrals, with a column for each piece.

    The first four are over the piece: its length, its distance before the event, its distance after
    the event, and its loss. The last two are the distance and the loss of the part of the event
    that has this piece as its nearest alert. `territory` says how far to its right, and to its
    left, a piece is the nearest alert.
    """
    # Row 0 is the part of each piece before its event, and row 1 the part after it.
    near = np.maximum(np.array([zones.start - stop, start - zones.stop]), 0)
    overhang = np.array([zones.start - start, stop - zones.stop])
    far = np.maximum(overhang, 0)
    early, late = (far - near) * (far + near) * 0.5
    alert_loss = precision_loss(near, far, zones)

    # Of the part of the event that is nearest to this piece, row 0 lies to the right of the piece
    # and row 1 to its left.
    far = np.maximum(np.minimum(territory, -overhang[::-1]), near)
    room = np.array([zones.zone_stop - stop, start - zones.zone_start])
    event_distance = (far - near) * (far + near) * 0.5
    event_loss = recall_loss(near, far, room)
    both_sides = (rows[0] + rows[1] for rows in (alert_loss, event_distance, event_loss))
    return np.array([stop - start, early, late, *both_sides])
