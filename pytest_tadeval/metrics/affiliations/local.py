"""The precision, recall and distances of each event, from the alerts in its zone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pytest_tadeval.metrics.affiliations.zones import (
    Pieces,
    Zones,
    blocks,
    precision_loss,
    recall_loss,
)
from pytest_tadeval.metrics.inputs import Floats, Ints
from pytest_tadeval.metrics.ranking import tie_edges


@dataclass(frozen=True, eq=False)
class Local:
    """One value for each zone. `early` and `late` add up to the precision distance."""

    precision: Floats
    recall: Floats
    early: Floats
    late: Floats
    recall_distance: Floats
    predicted_events: Ints

    def __getitem__(self, rows: slice) -> Local:
        return Local(*(column[rows] for column in vars(self).values()))


def measure(zones: Zones, pieces: Pieces) -> Local:
    """Integrate over the pieces of each zone. Instants are left to `measure_instants`."""
    # A piece is the nearest alert up to halfway to its neighbours in the zone.
    half_gaps = np.full(len(pieces.zone) + 1, np.inf)
    neighbours = pieces.zone[1:] == pieces.zone[:-1]
    np.copyto(half_gaps[1:-1], (pieces.start[1:] - pieces.stop[:-1]) * 0.5, where=neighbours)
    totals = np.zeros((6, len(zones)))
    for block in blocks(len(pieces.zone)):
        zone = pieces.zone[block]
        territory = np.array([half_gaps[1:][block], half_gaps[block]])
        integrals = _integrals(pieces.start[block], pieces.stop[block], zones[zone], territory)
        firsts = tie_edges(zone)[:-1]
        totals[:, zone[firsts]] += np.add.reduceat(integrals, firsts, axis=1)

    with np.errstate(invalid="ignore"):  # 0 / 0 is the NaN of a zone without alerts.
        early, late, mean_alert_loss = totals[1:4] / totals[0]
        recall_distance, mean_event_loss = totals[4:] / zones.event_length
        precision = 1 - mean_alert_loss / zones.zone_length
        recall = 1 - mean_event_loss / zones.zone_length
    empty = pieces.counts == 0
    recall[empty], recall_distance[empty] = 0, np.inf
    return Local(precision, recall, early, late, recall_distance, pieces.counts)


def measure_instants(zones: Zones, pieces: Pieces) -> Local:
    """Like `measure`, where an event or a piece may be an instant: [t, t + ε) as ε tends to 0."""
    local = measure(zones, pieces)
    zone, own = pieces.zone, zones[pieces.zone]
    early = np.maximum(own.start - pieces.stop, 0)
    late = np.maximum(pieces.start - own.stop, 0)
    distance = early + late

    # Predicted instants weigh nothing beside a piece that lasts. Alone, they weigh the same.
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
    """Return each piece's length, distance early and late, loss, and its event's distance and loss.

    `territory` is how far to its right, and to its left, a piece is the nearest alert.
    """
    # Row 0 is the part of each piece before its event, and row 1 the part after it.
    near = np.maximum(np.array([zones.start - stop, start - zones.stop]), 0)
    overhang = np.array([zones.start - start, stop - zones.stop])
    far = np.maximum(overhang, 0)
    early, late = (far - near) * (far + near) * 0.5
    alert_loss = precision_loss(near, far, zones)

    # Row 0 is the part of the event that the piece serves on its right, and row 1 on its left.
    far = np.maximum(np.minimum(territory, -overhang[::-1]), near)
    room = np.array([zones.zone_stop - stop, start - zones.zone_start])
    event_distance = (far - near) * (far + near) * 0.5
    event_loss = recall_loss(near, far, room)
    both_sides = (rows[0] + rows[1] for rows in (alert_loss, event_distance, event_loss))
    return np.array([stop - start, early, late, *both_sides])
