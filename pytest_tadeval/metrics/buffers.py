"""The buffers that VUS puts around events: their soft labels and their groups, for each width."""

from __future__ import annotations

from collections.abc import Iterator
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
class Buffers:
    """A block of widths, one in each row, and the steps at which their points raise alerts.

    Column j of `soft_sums` is the total soft label of the first j of `soft_steps`. `group_steps`
    holds the first alert of each group, row after row, with its row in `group_rows`.
    """

    soft_steps: Ints
    soft_sums: Floats
    group_steps: Ints
    group_rows: Ints

    @classmethod
    def blocks(cls, near: Surroundings, step: Ints, window: int, size: int) -> Iterator[Buffers]:
        """Yield the widths from 0 to `window`, in blocks of about `size` values."""
        steps, nearest, second, counts = _kinds_of_soft_points(near, step)
        rows = max(size // (len(steps) + len(near.events) + int(step.max())), 1)
        edges = np.column_stack([near.events.starts, near.events.stops]).ravel()
        first_alerts = np.minimum.reduceat(np.append(step, 0), edges)[::2]
        for first in range(0, window + 1, rows):
            widths = np.arange(first, min(first + rows, window + 1))
            reaches = widths[:, None] // 2

            kept = (nearest <= reaches[-1]).nonzero()[0]
            sums = _soft_sums(widths, nearest[kept], second[kept], counts[kept])

            ends = (near.events.starts - reaches, near.events.stops - 1 + reaches)
            at_ends = np.minimum(*(step.take(end, mode="clip") for end in ends))
            widened = np.minimum(np.minimum.accumulate(at_ends), first_alerts)
            first_alerts = widened[-1]
            opens_group = np.ones(widened.shape, dtype=bool)
            opens_group[:, 1:] = near.gaps >= 2 * reaches
            groups = opens_group.ravel().nonzero()[0]
            group_steps = np.minimum.reduceat(widened.ravel(), groups)
            yield cls(steps[kept], sums, group_steps, groups // len(near.events))

    def __len__(self) -> int:
        return len(self.soft_sums)

    def soft_total(self, steps: Ints) -> Floats:
        """Return B for each width at each of these steps."""
        return self.soft_sums.take(self.soft_steps.searchsorted(steps, side="right"), axis=1)

    def soft_total_each(self, steps: Ints) -> Floats:
        """Return B for each width at a step of its own."""
        return self.soft_sums[np.arange(len(self)), self.soft_steps.searchsorted(steps, "right")]

    def share_found(self, steps: Ints) -> Floats:
        """Return E for each width at these ascending steps, which include all `group_steps`."""
        column = np.empty(steps[-1] + 1, dtype=np.int64)
        column[steps] = np.arange(len(steps))
        cells = self.group_rows * len(steps) + column[self.group_steps]
        found = np.bincount(cells, minlength=len(self) * len(steps)).reshape(len(self), -1)
        found = found.cumsum(axis=1)
        return found / found[:, -1:]


def _kinds_of_soft_points(near: Surroundings, step: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Merge the soft points that agree in step and distances. Return them by step, with counts."""
    bits = int(near.second.max(initial=0)).bit_length()
    keys = np.sort((((step[near.soft] << bits) | near.nearest) << bits) | near.second)
    edges = tie_edges(keys)
    keys, mask = keys[edges[:-1]], (1 << bits) - 1
    return keys >> (2 * bits), (keys >> bits) & mask, keys & mask, np.diff(edges)


def _soft_sums(widths: Ints, nearest: Ints, second: Ints, counts: Ints) -> Floats:
    """A soft label is sqrt(1 - distance / width), or 1 within reach of two events."""
    distances, widths = np.arange(nearest.max(initial=0) + 1), widths[:, None]
    weights = np.sqrt(1 - np.minimum(distances / np.maximum(widths, 1), 1))
    weights[distances > widths // 2] = 0
    labels = weights.take(np.append(0, nearest), axis=1)
    shared = (second <= widths[-1] // 2).nonzero()[0]
    labels[:, shared + 1] = np.maximum(labels[:, shared + 1], second[shared] <= widths // 2)
    labels *= np.append(0.0, counts)
    return labels.cumsum(axis=1, out=labels)
