"""The buffers that VUS puts around events: their soft labels and their groups, for each width."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pytest_tadeval.metrics.events import Events, ranges
from pytest_tadeval.metrics.inputs import Floats, Ints
from pytest_tadeval.metrics.ranking import tie_edges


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

        # The stretches before each event come first, and then those after. All run outwards.
        lengths = np.append(before, after)
        nearest = ranges(np.ones_like(lengths), lengths)
        soft = np.append(inner.starts, inner.stops - 1).repeat(lengths)
        split = before.sum()
        soft[:split] -= nearest[:split]
        soft[split:] += nearest[split:]

        # The second nearest event lies across the point's own gap, or behind the nearest.
        left, right = np.append(2 * reach, gaps), np.append(gaps, 2 * reach)
        second = np.append(left + 1, right + 1).repeat(lengths)
        second -= nearest
        behind = np.append(right + events.lengths, left + events.lengths).repeat(lengths)
        behind += nearest
        np.minimum(np.minimum(second, behind, out=second), reach + 1, out=second)
        return cls(widened.points(), inner, gaps, soft, nearest, second)


@dataclass(frozen=True, eq=False)
class SoftPoints:
    """Soft points in the order of their steps, merged where step and distances agree.

    `counts` is None if none were merged.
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
        """Return the steps of the points in reach, and each width's sum of the first j labels.

        A soft label is sqrt(1 - distance / width), or 1 within reach of two events.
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
        """Take the next reaches, and return each group's row and the step of its first alert."""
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
