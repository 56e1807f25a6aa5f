"""Affiliation at every threshold, exactly, in O(n log n).

Alerts are raised one at a time from the highest score down. Each changes the precision and the
recall of its own zone only, so running sums of those changes trace the whole curve.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.affiliations.neighbours import previous_smaller
from pytest_tadeval.metrics.affiliations.score import Truth
from pytest_tadeval.metrics.affiliations.zones import Zones, precision_loss, recall_loss
from pytest_tadeval.metrics.inputs import Floats, Ints, as_labels, as_scores
from pytest_tadeval.metrics.ranking import tie_edges
from pytest_tadeval.metrics.results import NO_ANOMALY, harmonic_means

# Blocks of this many cells keep their temporary arrays in the processor's cache.
_BLOCK = 1 << 14


@dataclass(frozen=True, eq=False)
class AffiliationCurve:
    """Precision and recall of `scores >= threshold`, for each distinct score from high to low.

    `best_threshold` is the highest one that gives `best_f1`.
    """

    thresholds: Floats
    precision: Floats
    recall: Floats
    best_f1: float
    best_threshold: float
    average_precision: float


@dataclass(frozen=True, eq=False)
class _Cells:
    """The points, split in two where a zone border cuts them. Rank 0 has the highest score."""

    edges: Floats
    zone: Ints
    firsts: Ints
    rank: Ints
    by_rank: Ints


def affiliation_curve(
    labels: ArrayLike, scores: ArrayLike, *, timestamps: ArrayLike | None = None
) -> AffiliationCurve:
    """Return affiliation at every distinct threshold, with the best F1 and the average precision.

    >>> curve = affiliation_curve([0, 0, 1, 0], [0.1, 0.9, 0.7, 0.1])
    >>> curve.thresholds.tolist(), curve.recall.tolist(), curve.best_threshold
    ([0.9, 0.7, 0.1], [0.75, 1.0, 1.0], 0.7)
    """
    labels = as_labels(labels)
    scores = as_scores(scores, len(labels))
    truth = Truth.of(labels, timestamps)
    zones = truth.zones
    if len(zones) == 0:
        nothing = np.empty(0)
        return AffiliationCurve(nothing, nothing, nothing, NO_ANOMALY, NO_ANOMALY, NO_ANOMALY)
    edges = (
        np.arange(len(labels) + 1.0) if truth.edges is None else truth.clock.elapsed(truth.edges)
    )
    cells, descending = _rank_cells(zones, edges, scores)

    last_ties = tie_edges(descending)[1:] - 1
    thresholds = descending[last_ties]
    precision = _precision_by_rank(zones, cells)[last_ties]
    recall = _recall_by_rank(zones, cells)[last_ties]
    f1 = harmonic_means(precision, recall)
    best = f1.argmax()
    area = precision[0] * recall[0] + (precision[1:] * np.diff(recall)).sum()
    return AffiliationCurve(
        thresholds, precision, recall, float(f1[best]), float(thresholds[best]), float(area)
    )


def _rank_cells(zones: Zones, edges: Floats, scores: Floats) -> tuple[_Cells, Floats]:
    after = edges.searchsorted(zones.zone_start)
    cuts = edges[after] != zones.zone_start
    edges = np.insert(edges, after[cuts], zones.zone_start[cuts])
    scores = np.insert(scores, after[cuts], scores[after[cuts] - 1])
    firsts = edges.searchsorted(zones.zone_start)
    zone = np.arange(len(zones)).repeat(np.diff(firsts, append=len(scores)))

    by_rank = scores.argsort()[::-1]
    rank = np.empty(len(scores), dtype=np.int64)
    rank[by_rank] = np.arange(len(scores))
    return _Cells(edges, zone, firsts, rank, by_rank), scores[by_rank]


def _precision_by_rank(zones: Zones, cells: _Cells) -> Floats:
    """A zone's precision is a running mean, over its cells in rank order, of fixed values."""
    losses = np.empty(len(cells.zone))
    for first in range(0, len(losses), _BLOCK):
        block = slice(first, first + _BLOCK)
        own, start, stop = zones[cells.zone[block]], cells.edges[:-1][block], cells.edges[1:][block]
        near = np.maximum(own.start - stop, start - own.stop)
        loss = precision_loss(near, near + (stop - start), own) / own.zone_length
        losses[block] = np.where(near < 0, 0, loss)

    ranks = np.sort((cells.zone << 32) | cells.rank) & 0xFFFFFFFF
    in_zone_order = cells.by_rank[ranks]
    mean_loss = _running_sums(losses[in_zone_order], cells.firsts)
    mean_loss /= _running_sums(np.diff(cells.edges)[in_zone_order], cells.firsts)

    changes = np.empty(len(ranks))
    changes[ranks[1:]] = np.diff(mean_loss)
    openings = ranks[cells.firsts]
    changes[openings] = mean_loss[cells.firsts]
    openings.sort()
    alerted_zones = np.arange(1, len(zones) + 1).repeat(np.diff(openings, append=len(ranks)))
    return np.clip(1 - changes.cumsum() / alerted_zones, 0, 1)


def _running_sums(values: Floats, firsts: Ints) -> Floats:
    """Return cumulative sums that restart at each of `firsts`. `values` is overwritten."""
    # Taking each total out again keeps the sum small, and so its rounding error.
    exact_firsts = values[firsts]
    values[firsts[1:]] -= np.add.reduceat(values, firsts)[:-1]
    sums = values.cumsum(out=values)
    sums += (exact_firsts - sums[firsts]).repeat(np.diff(firsts, append=len(values)))
    return sums


def _recall_by_rank(zones: Zones, cells: _Cells) -> Floats:
    """An alert splits the gap between its zone's earlier alerts, and gains what that saves."""
    cell = _recall_changers(zones, cells)
    zone, rank = cells.zone[cell], cells.rank[cell]
    # Shifted so that a search for a smaller rank ends where it leaves the zone.
    left = previous_smaller((zone << 32) + rank)
    right = len(cell) - 1 - previous_smaller((rank - (zone << 32))[::-1])[::-1]
    zone_or_none = np.append(zone, -1)
    has_left, has_right = zone_or_none[left] == zone, zone_or_none[right] == zone

    # A missing neighbour stands so far off that it is never the nearest alert.
    own, start, stop = zones[zone], cells.edges[cell], cells.edges[cell + 1]
    away = 2 * own.zone_length
    before = np.where(has_left, stop.take(left, mode="clip"), own.zone_start - away)
    after = np.where(has_right, start.take(right, mode="clip"), own.zone_stop + away)
    everything = own.event_length * own.zone_length
    old_loss = np.where(has_left | has_right, _gap_loss(before, after, own), everything)
    saved = old_loss - _gap_loss(before, start, own) - _gap_loss(stop, after, own)

    gains = np.zeros(len(cells.rank))
    gains[rank] = np.maximum(saved, 0) / everything
    return np.minimum(gains.cumsum(out=gains) / len(zones), 1)


def _recall_changers(zones: Zones, cells: _Cells) -> Ints:
    """Return the cells inside an event, and those that outrank all between them and their event."""
    bounds = cells.edges.searchsorted(np.array([zones.zone_start, zones.start, zones.stop]).T)
    lengths = np.diff(bounds.ravel(), append=len(cells.rank))
    side = np.tile(np.array([-1, 0, 1], dtype=np.int8), len(zones)).repeat(lengths)
    # Shifting each stretch restarts the running minimum there.
    shift = (np.arange(len(lengths)) << 32).repeat(lengths)
    rightward, leftward = cells.rank - shift, cells.rank + shift
    changes = side == 0
    changes |= (side > 0) & (np.minimum.accumulate(rightward) == rightward)
    changes |= (side < 0) & (np.minimum.accumulate(leftward[::-1])[::-1] == leftward)
    return changes.nonzero()[0]


def _gap_loss(left: Floats, right: Floats, zones: Zones) -> Floats:
    """Integrate the recall loss of the part of the event between two alerts."""
    half = (right - left) * 0.5
    loss = np.zeros(len(half))
    for near, far, room in (
        (zones.start - left, zones.stop - left, zones.zone_stop - left),
        (right - zones.stop, right - zones.start, right - zones.zone_start),
    ):
        near = np.maximum(near, 0)
        loss += recall_loss(near, np.maximum(np.minimum(far, half), near), room)
    return loss
