"""The buffers that VUS puts around events: their soft labels and their groups, for each width."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pytest_tadeval.metrics.events import Events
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
