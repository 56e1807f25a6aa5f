"""The precision, recall and distances of each event, from the alerts in its zone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pytest_tadeval.metrics.affiliations.zones import Pieces, Zones, precision_loss, recall_loss
from pytest_tadeval.metrics.inputs import Floats, Ints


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
    start, stop, own = pieces.start, pieces.stop, pieces.zones
    occupied = pieces.counts.nonzero()[0]
    firsts = (pieces.counts.cumsum() - pieces.counts)[occupied]

    # Row 0 is the part of each piece before its event, and row 1 the part after it.
    near = np.maximum(np.array([own.start - stop, start - own.stop]), 0)
    reach = np.array([own.start - start, stop - own.stop])
    far = np.maximum(reach, 0)
    alert_distance = (far - near) * (far + near) * 0.5
    alert_loss = precision_loss(near, far, own)

    # A piece is the nearest alert up to halfway to its neighbours in the zone.
    # Row 0 is the part of the event that it serves on its right, and row 1 that on its left.
    half_gaps = np.full(len(start) + 1, np.inf)
    half_gaps[1:-1] = (start[1:] - stop[:-1]) * 0.5
    half_gaps[firsts] = np.inf
    served = np.minimum(np.array([half_gaps[1:], half_gaps[:-1]]), -reach[::-1])
    served = np.maximum(served, near)
    room = np.array([own.zone_stop - stop, start - own.zone_start])
    event_distance = (served - near) * (served + near) * 0.5
    event_loss = recall_loss(near, served, room)

    integrals = [
        stop - start,
        *alert_distance,
        alert_loss[0] + alert_loss[1],
        event_distance[0] + event_distance[1],
        event_loss[0] + event_loss[1],
    ]
    totals = np.zeros((len(integrals), len(zones)))
    totals[:, occupied] = np.add.reduceat(np.array(integrals), firsts, axis=1)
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
    own = pieces.zones
    zone = np.arange(len(zones)).repeat(pieces.counts)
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
