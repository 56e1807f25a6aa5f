"""Meters that watch one run. The loop stops at each of a meter's `stops` and calls its `lap`.

A batch detector has no stops on the way, so its loop calls `lap` once, at the end.
"""

import gc
import math
import sys
import tracemalloc
import weakref
from functools import partial

import numpy as np
from msgspec import Struct

from pytest_tadeval.cost import clock
from pytest_tadeval.cost.state import state_size
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.wording import TIME, value_text

# If a point takes time in proportion to the points seen so far, the factor is 2.3.
_SLOWING = 1.5
# The loop prepares the points of a lap at once, and that memory is not the detector's.
_POINTS_IN_A_TRACED_LAP = 32


class Cost(Struct, frozen=True):
    """The time that one run took, and the size of the detector's state."""

    stops: tuple[int, ...]
    """The number of points at the end of each lap, with the warm-up."""
    microseconds: tuple[float, ...]
    """The time for a point in each lap."""
    seconds: float
    """The CPU time of the whole run, and its waiting."""
    waiting: float
    """The seconds of that for which the detector slept or waited."""
    unit: float
    """The microseconds that a step of the fixed workload took during the run."""
    traced: bool
    """Whether a tracer or a profiler was on, which distorts the times."""
    sizes: tuple[int, ...]
    """The bytes of state at even distances along the stream. The last is at its end."""
    unseen: tuple[str, ...]
    """The types in the state whose contents the sizes leave out."""
    new_objects: float
    """How many objects the process gained a point, in the lesser of the last two quarters."""

    @property
    def time_per_point(self) -> float:
        return 1e6 * self.seconds / self.stops[-1]

    @property
    def slowing(self) -> str:
        """A note if a point takes far longer in the last quarter than in the second, or ""."""
        quarters = np.array_split(self.microseconds, min(4, len(self.stops)))
        early, late = quarters[len(quarters) // 4].mean(), quarters[-1].mean()
        note = (
            f"The time for a point grows with the stream, from {value_text(TIME, early)} in its "
            f"second quarter to {value_text(TIME, late)} in its last."
        )
        return note if late > _SLOWING * early else ""


class Allocations(Struct, frozen=True):
    """The memory that was allocated in one run, in bytes beyond what the new detector held."""

    peak: int
    held: tuple[int, ...]
    """What was still allocated at even distances along the stream. The last is at its end."""


class TimeMeter:
    """Times a run from the meter's creation on, and sizes the state `sizings` times.

    Sizing gives each object a real `__dict__`, which slows it down by up to half from then on. So
    a run whose time counts is sized only once, at its end.

    >>> seen, meter = [], TimeMeter(800, sizings=4)
    >>> for stop in meter.stops:
    ...     seen += [0.5] * 100
    ...     meter.lap(stop, seen)
    >>> np.diff(meter.result().sizes).tolist()
    [1800, 1800, 1800]
    """

    def __init__(self, points: int, laps: int = 8, sizings: int = 1) -> None:
        self.stops, self._sized_at = _even_stops(points, laps), _even_stops(points, sizings)
        self._laps: dict[int, Floats] = {}
        self._sizes: list[int] = []
        self._counted_at, self._objects = _even_stops(points, 4)[1:], list[int]()
        self._unseen: set[str] = set()
        self._units = [clock.time_workload()]
        self._started = clock.clocks()
        pause = partial(_pause_for_full_collection, self._started)
        gc.callbacks.append(pause)
        weakref.finalize(self, gc.callbacks.remove, pause)

    def lap(self, stop: int, detector: object) -> None:
        self._laps[stop] = clock.clocks() - self._started
        self._units.append(clock.time_workload())
        if stop in self._counted_at:
            _clear_garbage(generation=1)
            self._objects.append(sys.getallocatedblocks())
        if stop in self._sized_at:
            self._sizes.append(state_size(detector, self._unseen))
        self._started[:] = clock.clocks()

    def result(self) -> Cost:
        wall, cpu = np.transpose([*self._laps.values()])
        running = float(clock.running_time(wall.sum(), cpu.sum()))
        waiting = clock.waiting_time(float(wall.sum()), running)
        laps = wall if waiting else clock.running_time(wall, cpu)
        return Cost(
            stops=tuple(self._laps),
            microseconds=tuple((1e6 * laps / np.diff([0, *self._laps])).tolist()),
            seconds=running + waiting,
            waiting=waiting,
            unit=float(np.median(self._units)),
            traced=clock.is_traced(),
            sizes=tuple(self._sizes),
            unseen=tuple(sorted(self._unseen)),
            new_objects=4 * int(min(np.diff(self._objects), default=0)) / self.stops[-1],
        )


class AllocationMeter:
    """Reads tracemalloc, which the caller has started, `sizings` times along the stream.

    It counts from its creation on. A stream stops once more before its first point, and is counted
    from there, because the loop has allocated the array of scores by then.
    """

    def __init__(self, points: int, sizings: int = 4) -> None:
        self._sized_at = _even_stops(points, sizings)
        self.stops = sorted({*self._sized_at, *range(0, points, _POINTS_IN_A_TRACED_LAP)})
        self._held: list[int] = []
        self.lap(0, None)

    def lap(self, stop: int, detector: object) -> None:
        if stop == 0:
            _clear_garbage(generation=2)
            self._before = tracemalloc.get_traced_memory()[0]
            tracemalloc.reset_peak()
        elif stop in self._sized_at:
            _clear_garbage(generation=2)
            held, self._peak = (it - self._before for it in tracemalloc.get_traced_memory())
            self._held.append(held)

    def result(self) -> Allocations:
        return Allocations(max(self._peak, 1), tuple(self._held))


Meter = TimeMeter | AllocationMeter


def _pause_for_full_collection(started: Floats, phase: str, info: dict[str, int]) -> None:
    """Leave out a full garbage collection, whose time depends on all that the process holds."""
    if info["generation"] == 2:
        # When the collection starts, this keeps the time so far. When it stops, the same line
        # gives a start that lies that much before the present.
        started[:] = clock.clocks() - started


def _clear_garbage(generation: int) -> None:
    # Garbage is no leak, and neither are the names that Python's cache of attributes holds.
    gc.collect(generation)
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()


def _even_stops(points: int, count: int) -> list[int]:
    return sorted({math.ceil(points * (lap + 1) / count) for lap in range(count)})
