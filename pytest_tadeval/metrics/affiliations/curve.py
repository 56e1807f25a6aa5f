"""Affiliation at every threshold, exactly, in O(n log n).

Alerts are raised one at a time from the highest score down. Each changes the precision and the
recall of its own zone only, so running sums of those changes trace the whole curve.

A *cell* is a point, or the part of a point on one side of a border between zones. `edges` are the
times between the cells. The cell with the highest score has rank 0, and is the first to get an
alert.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.affiliations.score import LabelledEvents
from pytest_tadeval.metrics.affiliations.zones import Zones, precision_loss, recall_loss
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints, as_labels, as_scores
from pytest_tadeval.metrics.ranking import tie_edges
from pytest_tadeval.metrics.results import NO_ANOMALY, harmonic_means

# Zones are independent, and are taken in batches of about this many cells to stay in the cache.
_CELLS_AT_ONCE = 1 << 14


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
        batch, own_edges = zones[np.arange(low, high)], edges[start : stop + 1]
        zone = np.arange(high - low, dtype=np.int64).repeat(np.diff(firsts[low : high + 1]))
        # With the zone in the high half of a word, one sort orders the cells by zone and rank.
        ranks = np.sort((zone << 32) | rank[start:stop]) & 0xFFFFFFFF
        losses[ranks] = _precision_changes(batch, own_edges, zone, by_rank.take(ranks) - start)
        cells = _recall_changers(batch, own_edges, rank[start:stop])
        ranks = rank[start + cells]
        gains[ranks] = _recall_changes(batch, own_edges[[cells, cells + 1]], zone[cells], ranks)

    # Precision is a mean over the zones that have an alert so far, and recall over all zones.
    first_alerts = np.sort(np.minimum.reduceat(rank, firsts[:-1]))
    alerted = np.arange(1.0, len(zones) + 1).repeat(np.diff(first_alerts, append=n))
    return (1 - losses.cumsum() / alerted).clip(0, 1), (gains.cumsum() / len(zones)).clip(0, 1)


def _precision_changes(zones: Zones, edges: Floats, zone: Ints, order: Ints) -> Floats:
    """Return what each cell adds to its zone's mean loss, for cells in order of zone and rank."""
    own, lengths, firsts = zones[zone], np.diff(edges), tie_edges(zone)[:-1]
    near = np.maximum(own.start - edges[1:], edges[:-1] - own.stop)
    losses = np.where(near < 0, 0, precision_loss(near, near + lengths, own) / own.zone_length)
    mean_loss = _running_sums(losses[order], firsts) / _running_sums(lengths[order], firsts)
    changes = np.diff(mean_loss, prepend=0)
    changes[firsts] = mean_loss[firsts]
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


def _recall_changes(zones: Zones, times: Floats, zone: Ints, rank: Ints) -> Floats:
    """Return how much an alert at each of some cells adds to the recall of its zone.

    The new alert splits the gap between the nearest alerts of higher score on its left and right.
    Its gain is the loss of that gap minus the losses of the two new gaps. `times` has a row for
    the cells' starts and one for their stops.
    """
    # The offset makes all cells of the neighbouring zone smaller, so a search stops there.
    left = previous_smaller((zone << 32) + rank)
    right = len(rank) - 1 - previous_smaller((rank - (zone << 32))[::-1])[::-1]
    zone_or_none = np.append(zone, -1)
    has_left, has_right = zone_or_none[left] == zone, zone_or_none[right] == zone

    own, (starts, stops) = zones[zone], times
    # Where there is no alert on one side, use one so far away that it is never the nearest.
    away = 2 * own.zone_length
    before = np.where(has_left, stops[left], own.zone_start - away)
    after = np.where(has_right, starts.take(right, mode="clip"), own.zone_stop + away)
    everything = own.event_length * own.zone_length
    old = np.where(has_left | has_right, _gap_loss(before, after, own), everything)
    new = _gap_loss(before, starts, own) + _gap_loss(stops, after, own)
    return np.maximum(old - new, 0) / everything


def _recall_changers(zones: Zones, edges: Floats, rank: Ints) -> Ints:
    """Return the cells whose alert can change the recall.

    These are the cells inside an event, and those with a higher score than all cells between them
    and their event. Any other cell already has an alert between it and the event.
    """
    bounds = edges.searchsorted(np.array([zones.zone_start, zones.start, zones.stop]).T)
    lengths = np.diff(bounds.ravel(), append=len(rank))
    side = np.tile(np.array([-1, 0, 1], dtype=np.int8), len(zones)).repeat(lengths)
    # A zone has three stretches: before, in and after its event. Giving each an offset of its own
    # makes the running minimum start again there.
    shift = (np.arange(len(lengths), dtype=np.int64) << 32).repeat(lengths)
    rightward, leftward = rank - shift, rank + shift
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

    All searches run together. Each skips the longest stretch that holds no smaller value, in jumps
    of falling powers of two.

    >>> previous_smaller(np.array([3, 5, 4, 1, 2])).tolist()
    [-1, 0, 0, -1, 3]
    """
    # minima[k][i] is the least of the 2**k values before index i. No jump may pass the start.
    minima = [np.append(np.iinfo(np.int64).min, values)]
    for k in range(len(values).bit_length() - 1):
        last, length = minima[-1], 1 << k
        minima.append(np.append(last[:length], np.minimum(last[length:], last[:-length])))
    positions = np.arange(len(values), dtype=np.int64)
    for k in reversed(range(len(minima))):
        positions -= (minima[k].take(positions) >= values) * (1 << k)
    return positions - 1
