"""How long each point of a run lasts, for the metrics that are measured in time."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pytest_tadeval.datasets.stamps import as_seconds
from pytest_tadeval.metrics.inputs import Floats, Ints


class Elapsed(Struct, frozen=True, eq=False, dict=True):
    """The seconds since the first point that counts. They do not advance during excluded rows.

    A point lasts until the next time stamp, and the last point lasts as long as the one before it.
    Points with the same stamp share the time until the next one.

    >>> elapsed = Elapsed.of(np.array([0, 10, 10, 30]), 1.0, slice(None))
    >>> elapsed.times.tolist(), elapsed.edges.tolist()
    ([0.0, 10.0, 10.0, 30.0], [0.0, 10.0, 20.0, 30.0, 50.0])
    """

    times: Floats
    """Each point's own time stamp."""
    edges: Floats
    """The n + 1 times between which the points last."""

    @classmethod
    def of(cls, stamps: NDArray[Any], tick: float, counted: slice | Ints) -> Self | None:
        """Return None if the stamps never advance. `tick` is the unit of numeric stamps."""
        steps = np.where(stamps[1:] > stamps[:-1], as_seconds(np.diff(stamps), tick), 0.0)
        (lasts,) = np.nonzero(steps)
        if not len(lasts):
            return None
        durations, leads = np.append(steps, steps[lasts[-1]]), np.zeros(len(stamps))
        if len(lasts) < len(steps):
            # Points that repeat a stamp divide the time until the next stamp among them.
            lasts = np.append(lasts, len(steps))
            sizes = np.diff(lasts, prepend=-1)
            durations = np.repeat(durations[lasts] / sizes, sizes)
            leads = (np.arange(len(stamps)) - np.repeat(lasts + 1 - sizes, sizes)) * durations
        edges = np.append(0.0, durations[counted].cumsum())
        return cls(edges[:-1] - leads[counted], edges)

    @cached_property
    def is_regular(self) -> bool:
        """Whether all points last equally long, so that rows measure the same as time."""
        durations = np.diff(self.edges)
        return bool(np.ptp(durations) <= 1e-9 * durations[0])

    @property
    def days(self) -> float:
        return float(self.edges[-1]) / 86_400
