"""Affiliation at every threshold, exactly, in O(n log n).

Alerts are raised one at a time from the highest score down. Each changes the precision and the
recall of its own zone only, so running sums of those changes trace the whole curve.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.affiliations.score import LabelledEvents
from pytest_tadeval.metrics.affiliations.zones import Zones, blocks, precision_loss, recall_loss
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints, as_labels, as_scores
from pytest_tadeval.metrics.ranking import tie_edges
from pytest_tadeval.metrics.results import NO_ANOMALY, harmonic_means

# Zones are independent, and are taken in batches of about this many cells to stay in the cache.
_CELLS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class AffiliationCurve:
    """Affiliation of the alerts `scores >= threshold`, at every threshold.

    Attributes:
        thresholds: The distinct scores, from high to low.
        precision: The precision at each threshold.
        recall: The recall at each threshold.
        best_f1: The highest F1 of any threshold.
        best_threshold: The highest threshold that gives `best_f1`.
        average_precision: The sum of the precisions, each weighted by the recall that its threshold
            adds.
    """

    thresholds: Floats
    precision: Floats
    recall: Floats
    best_f1: float
    best_threshold: float
    average_precision: float


@dataclass(frozen=True, eq=False)
class _Cells:
    """The cells of some zones. A cell is a point, or the part of a point on one side of a border.

    `firsts` has the first cell of each zone, and `edges` the times between the cells. The cell with
    the highest score has rank 0, and is the first to get an alert.
    """

    zones: Zones
    firsts: Ints
    zone: Ints
    edges: Floats
    rank: Ints


def affiliation_curve(
    labels: ArrayLike, scores: ArrayLike, *, timestamps: ArrayLike | None = None
) -> AffiliationCurve:
    """Return affiliation at every distinct threshold, with the best F1 and the average precision.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        scores: A number for each point. A higher score means more anomalous.
        timestamps: When each point starts, as in `affiliation`. Without them, distances count
            points.

    >>> curve = affiliation_curve([0, 0, 1, 0], [0.1, 0.9, 0.7, 0.1])
    >>> curve.thresholds.tolist(), curve.recall.tolist(), curve.best_threshold
    ([0.9, 0.7, 0.1], [0.75, 1.0, 1.0], 0.7)
    """
    labels = as_labels(labels)
    scores = as_scores(scores, len(labels))
    truth = LabelledEvents.of(labels, timestamps)
    zones = truth.zones
    if len(zones) == 0:
        nothing = np.empty(0)
        return AffiliationCurve(nothing, nothing, nothing, NO_ANOMALY, NO_ANOMALY, NO_ANOMALY)
    edges = np.arange(len(labels) + 1.0) if truth.edges is None else truth.edges
    after = edges.searchsorted(zones.zone_start)
    cuts = edges[after] != zones.zone_start
    edges = np.insert(edges, after[cuts], zones.zone_start[cuts])
    scores = np.insert(scores, after[cuts], scores[after[cuts] - 1])

    by_rank = np.negative(scores).argsort()
    thresholds, (precision, recall) = scores.take(by_rank), _trace(zones, edges, by_rank)
    last_ties = np.append(thresholds[1:] != thresholds[:-1], True)
    thresholds, precision, recall = thresholds[last_ties], precision[last_ties], recall[last_ties]
    f1 = harmonic_means(precision, recall)
    best = f1.argmax()
    area = precision[0] * recall[0] + (precision[1:] * np.diff(recall)).sum()
    return AffiliationCurve(
        thresholds, precision, recall, float(f1[best]), float(thresholds[best]), float(area)
    )


def _trace(zones: Zones, edges: Floats, by_rank: Ints) -> tuple[Floats, Floats]:
    """Return the precision and the recall after each cell, in the order of `by_rank`."""
    n = len(by_rank)
    rank = np.empty(n, dtype=np.int64)
    rank[by_rank] = np.arange(n)
    firsts = np.append(edges.searchsorted(zones.zone_start), n)
    losses, gains = np.empty(n), np.zeros(n)
    for low, high in pairwise(tie_edges(firsts[:-1] // _CELLS_AT_ONCE).tolist()):
        start, stop = firsts[low], firsts[high]
        zone = np.arange(high - low, dtype=np.int64).repeat(np.diff(firsts[low : high + 1]))
        own_firsts, own_edges = firsts[low:high] - start, edges[start : stop + 1]
        cells = _Cells(zones[np.arange(low, high)], own_firsts, zone, own_edges, rank[start:stop])
        # With the zone in the high half of a word, one sort orders the cells by zone and rank.
        ranks = np.sort((zone << 32) | cells.rank) & 0xFFFFFFFF
        losses[ranks] = _precision_changes(cells, by_rank.take(ranks) - start)
        changers = _recall_changers(cells)
        gains[cells.rank[changers]] = _recall_changes(cells, changers)

    # Precision is a mean over the zones that have an alert so far, and recall over all zones.
    first_alerts = np.sort(np.minimum.reduceat(rank, firsts[:-1]))
    precision, recall = losses.cumsum(out=losses), gains.cumsum(out=gains)
    precision /= np.arange(1.0, len(zones) + 1).repeat(np.diff(first_alerts, append=n))
    np.subtract(1, precision, out=precision)
    recall /= len(zones)
    return precision.clip(0, 1, out=precision), recall.clip(0, 1, out=recall)


def _precision_changes(cells: _Cells, order: Ints) -> Floats:
    """Return what each cell adds to its zone's mean loss, for cells in order of zone and rank."""
    starts, stops = cells.edges[:-1], cells.edges[1:]
    losses, lengths = np.empty(len(order)), stops - starts
    for block in blocks(len(losses)):
        own = cells.zones[cells.zone[block]]
        near = np.maximum(own.start - stops[block], starts[block] - own.stop)
        loss = precision_loss(near, near + lengths[block], own) / own.zone_length
        losses[block] = np.where(near < 0, 0, loss)
    mean_loss = _running_sums(losses.take(order), cells.firsts)
    mean_loss /= _running_sums(lengths.take(order), cells.firsts)
    changes = np.diff(mean_loss, prepend=0)
    changes[cells.firsts] = mean_loss[cells.firsts]
    return changes


def _running_sums(values: Floats, firsts: Ints) -> Floats:
    """Return cumulative sums that restart at each of `firsts`. `values` is overwritten."""
    # Subtracting each part's total at the start of the next keeps the running sum small, and with
    # it the rounding error.
    exact_firsts = values[firsts]
    values[firsts[1:]] -= np.add.reduceat(values, firsts)[:-1]
    sums = values.cumsum(out=values)
    sums += (exact_firsts - sums[firsts]).repeat(np.diff(firsts, append=len(values)))
    return sums


def _recall_changes(cells: _Cells, cell: Ints) -> Floats:
    """Return how much an alert at each of these cells adds to the recall of its zone.

    The new alert splits the gap between the nearest alerts of higher score on its left and right.
    Its gain is the loss of that gap minus the losses of the two new gaps.
    """
    zone, rank = cells.zone[cell], cells.rank[cell]
    # The offset makes all cells of the neighbouring zone smaller, so a search stops there.
    left = previous_smaller((zone << 32) + rank)
    right = len(cell) - 1 - previous_smaller((rank - (zone << 32))[::-1])[::-1]
    zone_or_none = np.append(zone, -1)
    has_left, has_right = zone_or_none[left] == zone, zone_or_none[right] == zone

    starts, stops = cells.edges[cell], cells.edges[cell + 1]
    gains = np.empty(len(cell))
    for block in blocks(len(cell)):
        own, start, stop = cells.zones[zone[block]], starts[block], stops[block]
        # Where there is no alert on one side, use one so far away that it is never the nearest.
        away = 2 * own.zone_length
        before = np.where(has_left[block], stops[left[block]], own.zone_start - away)
        after = np.where(
            has_right[block], starts.take(right[block], mode="clip"), own.zone_stop + away
        )
        everything = own.event_length * own.zone_length
        old = np.where(
            has_left[block] | has_right[block], _gap_loss(before, after, own), everything
        )
        new = _gap_loss(before, start, own) + _gap_loss(stop, after, own)
        gains[block] = np.maximum(old - new, 0) / everything
    return gains


def _recall_changers(cells: _Cells) -> Ints:
    """Return the cells whose alert can change the recall.

    These are the cells inside an event, and those with a higher score than all cells between them
    and their event. Any other cell already has an alert between it and the event.
    """
    zones = cells.zones
    bounds = cells.edges.searchsorted(np.array([zones.zone_start, zones.start, zones.stop]).T)
    lengths = np.diff(bounds.ravel(), append=len(cells.rank))
    side = np.tile(np.array([-1, 0, 1], dtype=np.int8), len(zones)).repeat(lengths)
    # A zone has three stretches: before, in and after its event. Giving each an offset of its own
    # makes the running minimum start again there.
    shift = (np.arange(len(lengths), dtype=np.int64) << 32).repeat(lengths)
    rightward, leftward = cells.rank - shift, cells.rank + shift
    changes: Bools = side == 0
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


def previous_smaller(values: Ints) -> Ints:
    """Return the index of the nearest smaller value before each value, or -1 if there is none.

    All searches climb a tree of minima together, each until it meets a node with a smaller value,
    and then descend from there. One search takes O(log distance) steps, whatever the order.

    >>> previous_smaller(np.array([3, 5, 4, 1, 2])).tolist()
    [-1, 0, 0, -1, 3]
    """
    # Leaf 0 is smaller than everything, so every search ends.
    level = np.append(np.iinfo(np.int64).min, values)
    searching = node = np.arange(len(values))
    climbed = []
    while len(searching):
        met = level[node] < values[searching]
        climbed.append((level, searching[met], node[met]))
        # Step one node to the left, and up to its parent.
        searching, node = searching[~met], (node[~met] - 1) >> 1
        level = np.minimum(level[:-1:2], level[1::2])

    for level, ended_here, at in reversed(climbed):
        right_child = 2 * node + 1
        child = right_child - (level[right_child] >= values[searching])
        searching, node = np.concatenate([searching, ended_here]), np.concatenate([child, at])
    previous = np.empty(len(values), dtype=np.int64)
    previous[searching] = node - 1
    return previous
