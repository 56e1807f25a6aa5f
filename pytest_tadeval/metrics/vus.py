"""VUS-ROC and VUS-PR (Paparrizos and others, VLDB 2022), as TSB-AD 1.5 computes them.

For each buffer width w up to the window, a normal point within w // 2 of an event gets a soft
label, and events whose buffers overlap form a group. At a threshold with N alerts, I of them
anomalous, soft labels worth B, and a share E of the groups hit:

    P' = P + B / 2        TPR = E · min(1, (I + B) / P')
    precision = (I + B) / N        FPR = (N - I - B) / (n - P')

Only points in or near an event move TPR, so the series is sorted once and then left alone. Only B
and E depend on the width, so each width visits just the thresholds at which they change.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints, as_labels, as_scores
from pytest_tadeval.metrics.ranking import Ranking, one_class, tie_edges
from pytest_tadeval.validation import whole_number

# Both count (width, threshold) pairs: a block bounds the memory, and a tile fits in the cache.
_BLOCK = 1 << 21
_TILE = 1 << 15


@dataclass(frozen=True)
class Vus:
    """The mean areas under the ROC and the precision-recall curve, over all buffer widths."""

    roc: float
    pr: float


@dataclass(frozen=True, eq=False)
class _Steps:
    """What no width changes, for the thresholds from high to low. Step 0 is before any alert.

    `alerts` is N at a step, and `alerts_before` is N at the threshold just above it, which need
    not be a step. `hits` is I. `sums` are running sums over the steps of ΔI times each of:
    I / N, 1 / N, and the mean of N - I before and after.
    """

    n: int
    alerts: Floats
    alerts_before: Floats
    hits: Floats
    sums: Floats


@dataclass(frozen=True, eq=False)
class _Tile:
    """B (`soft`) and E (`found`) for some widths, one in each row, at consecutive turning points.

    `saturated` is the step from which each width has I + B >= P'.
    """

    at: Ints
    soft: Floats
    found: Floats
    saturated: Ints


def vus(
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    window: int = 100,
    thresholds: int | Literal["all"] = "all",
) -> Vus:
    """Return the volumes under the ROC and precision-recall surfaces, for buffers up to `window`.

    `thresholds=250` gives the published figures, but is too coarse for rare anomalies.

    >>> result = vus([0, 0, 0, 1, 1, 0, 0, 0], [0, 0, 9, 5, 4, 0, 0, 1], window=4)
    >>> round(result.roc, 3), round(result.pr, 3)
    (0.915, 0.758)
    """
    whole_number("window", window, least=0)
    if not isinstance(thresholds, str):
        whole_number("thresholds", thresholds, least=2)
    elif thresholds != "all":
        raise InputError(f"thresholds must be 'all' or a number of thresholds, not {thresholds!r}.")
    labels = as_labels(labels)
    scores = as_scores(scores, len(labels))
    if (undefined := one_class(labels)) is not None:
        return Vus(undefined, undefined)

    window = int(window)
    near = Surroundings.of(Events.of(labels), len(labels), reach=window // 2)
    steps, step = _steps(Ranking(scores), scores[near.points], labels[near.points], thresholds)
    areas = [_areas(steps, tile) for tile in _tiles(steps, near, step, window)]
    above_roc, pr = np.sum(areas, axis=0) / (window + 1)
    return Vus(float(np.clip(1 - above_roc, 0, 1)), min(float(pr), 1.0))


def _steps(
    ranking: Ranking, scores: Floats, labels: Bools, thresholds: int | Literal["all"]
) -> tuple[_Steps, Ints]:
    """Return the steps, and the step at which each of these points raises an alert."""
    n = len(ranking.ascending)
    order = scores.argsort()
    ascending = scores[order]
    if thresholds == "all":
        edges = tie_edges(ascending)
        below, up_to = ranking.span(ascending[edges[:-1]])
    else:
        # The published figures depend on the rounding of exactly this expression.
        positions = np.linspace(0, n - 1, thresholds).astype(int)
        levels = np.unique(ranking.ascending[n - 1 - positions])
        edges = np.append(ascending.searchsorted(levels), len(scores))
        below = ranking.below(levels)
        up_to = np.append(below[1:], n)
    step = np.empty(len(scores), dtype=np.int64)
    step[order] = np.arange(len(below), 0, -1).repeat(np.diff(edges))

    alerts, alerts_before = np.append(0.0, n - below[::-1]), np.append(0.0, n - up_to[::-1])
    new_hits = np.bincount(step[labels], minlength=len(alerts)).astype(np.float64)
    hits = new_hits.cumsum()
    per_alert = new_hits / np.maximum(alerts, 1)
    false_alerts = (alerts + alerts_before + new_hits) / 2 - hits
    sums = np.array([per_alert * hits, per_alert, new_hits * false_alerts]).cumsum(axis=1)
    return _Steps(n, alerts, alerts_before, hits, sums), step


def _tiles(steps: _Steps, near: Surroundings, step: Ints, window: int) -> Iterator[_Tile]:
    """Cover every width and its turning points: where B or E changes, or I + B reaches P'.

    TPR is 1 from the horizon on, and a wider buffer can only bring the horizon forward.
    """
    soft_points, groups = SoftPoints.of(near, step), Groups(near, step)
    horizon = len(steps.hits) - 1
    rows = max(_BLOCK // (len(soft_points.steps) + len(near.events) + horizon), 1)
    for first in range(0, window + 1, rows):
        widths = np.arange(first, min(first + rows, window + 1))
        soft_steps, soft_totals = soft_points.running_totals(widths, horizon)
        group_rows, group_steps = groups.widen(widths)
        saturated = _saturation(steps, soft_steps, soft_totals, horizon)

        turns = np.zeros(horizon + 1, dtype=bool)
        turns[0] = turns[soft_steps] = turns[group_steps] = turns[saturated] = True
        at = turns.nonzero()[0]
        column = np.empty(horizon + 1, dtype=np.int64)
        column[at] = np.arange(len(at))
        soft_alerts = np.bincount(column[soft_steps], minlength=len(at)).cumsum()
        cells = group_rows * len(at) + column[group_steps]
        found = np.bincount(cells, minlength=len(widths) * len(at)).reshape(len(widths), -1)
        found.cumsum(axis=1, out=found)
        per_group = 1 / found[:, -1:]

        stride = max(_TILE // len(widths), 1)
        for start in range(0, len(at) - 1, stride):
            tile = slice(start, start + stride + 1)
            soft = soft_totals.take(soft_alerts[tile], axis=1)
            yield _Tile(at[tile], soft, found[:, tile] * per_group, saturated)
        horizon = max(saturated[-1], group_steps[group_rows == len(widths) - 1].max())


def _saturation(steps: _Steps, soft_steps: Ints, soft_totals: Floats, horizon: int) -> Ints:
    """Return the first step with I + B >= P' for each width, by bisection."""
    rows = np.arange(len(soft_totals))
    low, high = np.zeros_like(rows), np.full_like(rows, horizon)
    for _ in range(int(horizon).bit_length()):
        middle = (low + high) >> 1
        soft = soft_totals[rows, soft_steps.searchsorted(middle, side="right")]
        reached = steps.hits[middle] + soft * 0.5 >= steps.hits[-1]
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return high


def _areas(steps: _Steps, tile: _Tile) -> tuple[float, float]:
    """Return the area above the ROC curve, and that under the PR curve, summed over the widths.

    Both add up ΔTPR: the one times the mean FPR before and after, the other times the precision.
    """
    soft, found = tile.soft, tile.found
    positives = soft * 0.5
    positives += steps.hits[-1]
    slope = found / positives
    per_negative = 1 / (steps.n - positives)
    hits, alerts = steps.hits.take(tile.at), steps.alerts.take(tile.at[1:])

    # From each turning point until the next, B and E stand still, and TPR grows in line with I.
    start, last = tile.at[:-1], tile.at[1:] - 1
    soft_before, hits_before = soft[:, :-1], steps.hits.take(last)
    precision_sum, per_alert_sum, false_sum = (s.take(last) - s.take(start) for s in steps.sums)
    growth = slope[:, :-1]
    if start[-1] >= tile.saturated.min():
        growth = growth * (start < tile.saturated[:, None])
    pr = growth.sum(axis=0) * precision_sum + _column_dots(growth, soft_before) * per_alert_sum
    growth = growth * per_negative[:, :-1]
    above_roc = growth.sum(axis=0) * false_sum
    above_roc -= _column_dots(growth, soft_before) * (hits_before - hits[:-1])

    # At the next one, it jumps.
    true_before, true = hits_before + soft_before, hits[1:] + soft[:, 1:]
    jump = np.minimum(slope[:, 1:] * true, found[:, 1:])
    jump -= np.minimum(slope[:, :-1] * true_before, found[:, :-1])
    pr += _column_dots(jump, true) / alerts
    false_rates = (alerts - true) * per_negative[:, 1:]
    false_rates += (steps.alerts_before.take(tile.at[1:]) - true_before) * per_negative[:, :-1]
    above_roc += _column_dots(jump, false_rates) * 0.5
    return above_roc.sum(), pr.sum()


def _column_dots(first: Floats, second: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->j", first, second)
    return dots


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The points in or within reach of an event.

    `events` and `soft` (the normal points) are positions in `points`. `nearest` and `second` are
    the distances from each soft point to two different events; reach + 1 stands for any further.
    """

    points: Ints
    events: Events
    gaps: Ints
    soft: Ints
    nearest: Ints
    second: Ints

    @classmethod
    def of(cls, events: Events, n: int, reach: int) -> Surroundings:
        starts, stops = events.starts, events.stops
        gaps = starts[1:] - stops[:-1]
        # Each event takes the soft points that are nearest to it.
        before = np.minimum(np.append(starts[0], gaps // 2), reach)
        after = np.minimum(np.append(gaps - gaps // 2, n - stops[-1]), reach)
        widened = Events(starts - before, stops + after)
        ends = widened.lengths.cumsum()
        inner = Events(ends - after - events.lengths, ends - after)

        # Stretch 2i is before event i, and stretch 2i + 1 is after it.
        lengths = np.column_stack([before, after]).ravel()
        firsts = np.column_stack([inner.starts - before, inner.stops]).ravel()
        soft = Events(firsts, firsts + lengths).points()
        points = widened.points()
        at = points[soft]

        def around(of_before: Ints, of_after: Ints) -> Ints:
            return np.column_stack([of_before, of_after]).ravel().repeat(lengths)

        nearest = np.abs(at - around(starts, stops - 1))
        previous, following = (
            np.append(-reach - 1, stops[:-1] - 1),
            np.append(starts[1:], n + reach),
        )
        second = np.minimum(at - around(previous, previous), around(following, following) - at)
        return cls(points, inner, gaps, soft, nearest, np.minimum(second, reach + 1))


@dataclass(frozen=True, eq=False)
class SoftPoints:
    """Soft points in the order of their steps, merged where step and distances agree."""

    steps: Ints
    nearest: Ints
    second: Ints
    counts: Floats

    @classmethod
    def of(cls, near: Surroundings, step: Ints) -> SoftPoints:
        bits = int(near.second.max(initial=0)).bit_length()
        keys = np.sort((((step[near.soft] << bits) | near.nearest) << bits) | near.second)
        edges = tie_edges(keys)
        keys, mask = keys[edges[:-1]], (1 << bits) - 1
        return cls(keys >> (2 * bits), (keys >> bits) & mask, keys & mask, np.diff(edges) * 1.0)

    def running_totals(self, widths: Ints, last_step: int) -> tuple[Ints, Floats]:
        """Return the steps of the points in reach, and each width's sum of the first j labels.

        A soft label is sqrt(1 - distance / width), or 1 within reach of two events.
        """
        widths = widths[:, None]
        reach = widths[-1, 0] // 2
        stop = self.steps.searchsorted(last_step, side="right")
        kept = (self.nearest[:stop] <= reach).nonzero()[0]
        nearest, second = self.nearest[kept], self.second[kept]

        distances = np.arange(nearest.max(initial=0) + 1)
        weights = np.sqrt(1 - np.minimum(distances / np.maximum(widths, 1), 1))
        weights[distances > widths // 2] = 0
        labels = weights.take(np.append(0, nearest), axis=1)
        shared = (second <= reach).nonzero()[0]
        labels[:, shared + 1] = np.maximum(labels[:, shared + 1], second[shared] <= widths // 2)
        labels *= np.append(0.0, self.counts[kept])
        return self.steps[kept], labels.cumsum(axis=1, out=labels)


class Groups:
    """The events, merged where their buffers share a point, as the buffers widen."""

    def __init__(self, near: Surroundings, step: Ints) -> None:
        self._near, self._step = near, step
        edges = np.column_stack([near.events.starts, near.events.stops]).ravel()
        self._first_alerts = np.minimum.reduceat(np.append(step, 0), edges)[::2]

    def widen(self, widths: Ints) -> tuple[Ints, Ints]:
        """Take the next widths, and return each group's row and the step of its first alert."""
        events, reaches = self._near.events, widths[:, None] // 2
        first_alerts = np.minimum(
            self._step.take(events.starts - reaches, mode="clip"),
            self._step.take(events.stops - 1 + reaches, mode="clip"),
        )
        first_alerts = np.minimum(np.minimum.accumulate(first_alerts), self._first_alerts)
        self._first_alerts = first_alerts[-1]
        opens_group = np.ones(first_alerts.shape, dtype=bool)
        opens_group[:, 1:] = self._near.gaps >= 2 * reaches
        groups = opens_group.ravel().nonzero()[0]
        return groups // len(events), np.minimum.reduceat(first_alerts.ravel(), groups)
