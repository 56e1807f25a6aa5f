"""Events: the maximal runs of ones in labels or alerts."""

from __future__ import annotations

import numpy as np
from msgspec import Struct

from pytest_tadeval.metrics.inputs import Bools, Ints


class Events(Struct, frozen=True, eq=False):
    """Sorted half-open ranges of positions that do not overlap.

    >>> events = Events.of(np.array([True, True, False, True]))
    >>> events.starts.tolist(), events.stops.tolist()
    ([0, 3], [2, 4])
    """

    starts: Ints
    stops: Ints

    @classmethod
    def of(cls, flags: Bools) -> Events:
        padded = np.zeros(len(flags) + 2, dtype=bool)
        padded[1:-1] = flags
        edges = (padded[1:] != padded[:-1]).nonzero()[0]
        return cls(edges[::2], edges[1::2])

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Ints:
        return self.stops - self.starts

    def points(self) -> Ints:
        """Return every position inside an event, in order."""
        return ranges(self.starts, self.lengths)

    def overlaps(self, other: Events) -> tuple[Ints, Ints, Events]:
        """Find the pairs of one event here and one in `other` that overlap.

        The result has each pair's index here, its index in `other`, and the range that both cover.
        There are fewer such pairs than events on both sides together.
        """
        first = other.stops.searchsorted(self.starts, side="right")
        counts = other.starts.searchsorted(self.stops) - first
        ours, theirs = np.arange(len(self)).repeat(counts), ranges(first, counts)
        starts = np.maximum(self.starts[ours], other.starts[theirs])
        return ours, theirs, Events(starts, np.minimum(self.stops[ours], other.stops[theirs]))


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return `arange(start, start + length)` for each pair, end to end.

    >>> ranges(np.array([2, 7]), np.array([3, 1])).tolist()
    [2, 3, 4, 7]
    """
    positions: Ints = (starts + lengths - lengths.cumsum()).repeat(lengths)
    positions += np.arange(len(positions))
    return positions
