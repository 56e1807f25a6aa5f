"""The buffers that VUS puts around events: their soft labels and their groups, for each width.

The module `vus` explains the terms.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pytest_tadeval.metrics.events import Events, ranges
from pytest_tadeval.metrics.inputs import Floats, Ints
from pytest_tadeval.metrics.ranking import tie_edges


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The points that lie in an event or within the widest reach of one.

    `points` are positions in the series. `events` and `soft` are positions in `points`, and `soft`
    has the normal ones. `gaps` are the lengths between the events. For each soft point, `nearest`
    and `second` are the distances to the nearest and the second nearest event. Any distance beyond
    the reach is stored as reach + 1.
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

        # List the soft points before each event, and then those after each event. Each stretch
        # starts at its event and runs away from it.
        lengths = np.append(before, after)
        nearest = ranges(np.ones_like(lengths), lengths)
        soft = np.append(inner.starts, inner.stops - 1).repeat(lengths)
        split = before.sum()
        soft[:split] -= nearest[:split]
        soft[split:] += nearest[split:]

        # The second nearest event is either at the other end of the point's own gap, or on the far
        # side of the nearest event.
        left, right = np.append(2 * reach, gaps), np.append(gaps, 2 * reach)
        second = np.append(left + 1, right + 1).repeat(lengths)
        second -= nearest
        behind = np.append(right + events.lengths, left + events.lengths).repeat(lengths)
        behind += nearest
        np.minimum(np.minimum(second, behind, out=second), reach + 1, out=second)
        return cls(widened.points(), inner, gaps, soft, nearest, second)


@dataclass(frozen=True, eq=False)
class SoftPoints:
    """The soft points, in the order of the steps at which they get their alerts.

    Points with the same step and the same two distances are merged into one entry, and `counts`
    says how many each entry stands for. It is None if none were merged.
    """

    steps: Ints
    nearest: Ints
    second: Ints
    counts: Floats | None

    @classmethod
    def of(cls, near: Surroundings, step: Ints) -> SoftPoints:
        bits = int(near.second.max(initial=0)).bit_length()
        keys = step.take(near.soft)
        for distances in (near.nearest, near.second):
            keys <<= bits
            keys |= distances
        keys.sort()
        counts = None
        if (keys[1:] == keys[:-1]).any():
            edges = tie_edges(keys)
            keys, counts = keys.take(edges[:-1]), np.diff(edges) * 1.0
        mask = (1 << bits) - 1
        short = keys.astype(np.min_scalar_type(-1 << 2 * bits))
        keys >>= 2 * bits
        return cls(keys, (short >> bits) & mask, short & mask, counts)

    def up_to(self, step: int) -> int:
        """Count the points that have raised an alert by this step."""
        return int(self.steps.searchsorted(step, side="right"))

    def running_totals(self, widths: Ints, last_step: int) -> tuple[Ints, Floats]:
        """Return the steps of the points in reach, and the running sums of their soft labels.

        The sums have a row for each width, and column j is the sum of the first j labels. A soft
        label is sqrt(1 - distance / width), or 1 for a point within reach of two events.
        """
        widths = widths[:, None]
        reach = int(widths[-1, 0]) // 2
        kept = (self.nearest[: self.up_to(last_step)] <= reach).nonzero()[0]
        nearest, second = self.nearest.take(kept), self.second.take(kept)

        distances = np.arange(int(nearest.max(initial=0)) + 1)
        weights = np.sqrt(1 - np.minimum(distances / np.maximum(widths, 1), 1))
        weights[distances > widths // 2] = 0
        totals = weights.take(np.append(0, nearest), axis=1)
        totals[:, 0], labels = 0, totals[:, 1:]
        if second.min(initial=reach + 1) <= reach:
            np.maximum(labels, second <= (widths // 2).astype(second.dtype), out=labels)
        if self.counts is not None:
            labels *= self.counts.take(kept)
        return self.steps.take(kept), totals.cumsum(axis=1, out=totals)


class Groups:
    """The events, merged where their buffers share a point, as the buffers widen."""

    def __init__(self, near: Surroundings, step: Ints) -> None:
        self._step, self._gaps = step, near.gaps
        self._firsts, self._lasts = near.events.starts, near.events.stops - 1
        # The last event's stop may be the end of the array, which reduceat does not take.
        edges = np.column_stack([self._firsts, near.events.stops]).ravel()
        self._first_alerts = np.minimum.reduceat(step[: edges[-1]], edges[:-1])[::2]

    def __len__(self) -> int:
        return len(self._firsts)

    def widen(self, reaches: Ints) -> tuple[Ints, Ints]:
        """Widen the buffers to each of these reaches, which must continue from the last call's.

        The result has an entry for each group at each reach: the index of the reach, and the step
        at which the group gets its first alert.
        """
        count, reaches = len(self), reaches[:, None]
        first_alerts = np.minimum(
            self._step.take(self._firsts - reaches, mode="clip"),
            self._step.take(self._lasts + reaches, mode="clip"),
        )
        first_alerts = np.minimum(np.minimum.accumulate(first_alerts), self._first_alerts)
        opens_group = np.ones(first_alerts.shape, dtype=bool)
        opens_group[:, 1:] = self._gaps >= 2 * reaches
        groups = opens_group.ravel().nonzero()[0]
        first_alerts = np.minimum.reduceat(first_alerts.ravel(), groups)

        # What has merged stays merged, so the next call has fewer to widen.
        firsts = opens_group[-1].nonzero()[0]
        self._firsts, self._gaps = self._firsts.take(firsts), self._gaps.take(firsts[1:] - 1)
        self._lasts = self._lasts.take(np.append(firsts[1:], count) - 1)
        self._first_alerts = first_alerts[-len(firsts) :]
        return groups // count, first_alerts
