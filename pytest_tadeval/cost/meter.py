"""Measure a detector's time and the size of its state at a few stops along the stream.

A fixed workload is timed between the laps. Time in units of that workload changes far less from
one machine, Python or load to another than time in seconds does.
"""

import gc
import math
import statistics
import sys
import time
import tracemalloc
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from pytest_tadeval.cost.state import SharedLists, state_size
from pytest_tadeval.wording import TIME, cost_text

# The workload takes under half a millisecond, so this keeps it within 5% of a long run.
_SECONDS_BETWEEN_WORKLOADS = 0.01
# Work in proportion to the points seen so far gives 2.3.
_SLOWING = 1.5
# A busy or throttled machine keeps a process from running for less than this, each time.
_SECONDS_FOR_A_PREEMPTION = 0.05
_WORKLOAD_STEPS = 100
_SENSORS = np.linspace(0.0, 1.0, 8)


@dataclass(frozen=True)
class Metering:
    """How closely to watch a run. The state is sized at the end of some of its laps."""

    laps: int = 8
    sizings: int = 1
    """Sizing gives each object a real `__dict__`, which slows it down by up to half from then on.
    So a run whose time counts is sized only at its end."""


@dataclass(frozen=True)
class Cost:
    """What one run cost. A stop is a count of points, with the warm-up."""

    stops: tuple[int, ...]
    microseconds: tuple[float, ...]
    """The time for a point in the lap that ends at each stop: CPU time and waiting."""
    unit: float
    """The microseconds that a step of the fixed workload took meanwhile."""
    state_stops: tuple[int, ...]
    sizes: tuple[int, ...]
    waiting: float = 0.0
    """The share of the time in which the detector slept or waited."""
    traced: bool = False
    """Whether a tracer or a profiler was on, which distorts the times."""
    unseen: tuple[str, ...] = ()
    """The types in the state whose contents the sizes leave out."""

    @property
    def time_per_point(self) -> float:
        return self.time_between(0, 1)

    @property
    def seconds(self) -> float:
        return self.time_per_point * self.stops[-1] / 1e6

    @property
    def relative_time(self) -> float:
        """The time for a point in steps of the fixed workload."""
        return self.time_per_point / self.unit

    @property
    def state_bytes(self) -> int:
        return max(self.sizes)

    @property
    def is_sized_along(self) -> bool:
        """Whether the state was also sized on the way, if there is a way: a batch has none."""
        return len(self.sizes) > 1 or len(self.stops) == 1

    @property
    def is_slowing(self) -> bool:
        """Whether a point takes far longer in the last quarter than in the second."""
        return self.time_between(0.75, 1) > _SLOWING * self.time_between(0.25, 0.5)

    @property
    def time_trend(self) -> str:
        if not self.is_slowing:
            return "does not grow with the stream"
        early, late = (cost_text(TIME, self.time_between(at, at + 0.25)) for at in (0.25, 0.75))
        return f"grows with the stream, from {early} in its second quarter to {late} in its last"

    def fastest_laps(self, other: Self) -> Self:
        """Two measurements in one. Whatever disturbs a lap only ever adds to its time."""
        return replace(self, microseconds=tuple(map(min, self.microseconds, other.microseconds)))

    def time_between(self, start: float, stop: float) -> float:
        """The microseconds for a point in the laps between two shares of the stream."""
        laps = slice(int(start * len(self.stops)), math.ceil(stop * len(self.stops)))
        lengths = np.diff(self.stops, prepend=0)
        return float(np.average(self.microseconds[laps], weights=lengths[laps]))


class _Stopwatch:
    """Stops during full garbage collections, whose time goes by all else that the process holds."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._pauses, self.started = pauses(), clock()

    def read(self) -> tuple[float, float]:
        """The seconds of CPU time, and those of waiting that a busy machine does not explain."""
        running = clock() - self.started
        idle, waits, preemptions = np.subtract(pauses(), self._pauses).tolist()
        return running, max(idle - _SECONDS_FOR_A_PREEMPTION * preemptions, 0) if waits else 0.0

    def pause(self, phase: str, info: dict[str, int]) -> None:
        if info["generation"] == 2:
            # At the start this leaves the time so far, and at the stop a start that much earlier.
            self.started = clock() - self.started


class Meter:
    """Times a run from its creation on. Call `lap` at each of `stops`, or only at the last.

    >>> seen = []
    >>> meter = Meter(seen, 800, Metering(sizings=4))
    >>> for stop in meter.stops:
    ...     seen += [0.5] * 100
    ...     meter.lap(stop)
    >>> np.diff(meter.result().sizes).tolist()
    [1800, 1800, 1800]
    """

    def __init__(self, detector: object, points: int, metering: Metering) -> None:
        self.stops = _even_stops(points, metering.laps)
        self._state_stops = _even_stops(points, metering.sizings)
        self._detector, self._shared = detector, SharedLists(detector)
        self._seconds: dict[int, tuple[float, float]] = {}
        self._sizes: dict[int, int] = {}
        self._unseen: set[str] = set()
        self._traced = is_traced()
        self._units = [time_workload()]
        self._since_workload = 0.0
        self._watch = _Stopwatch()
        gc.callbacks.append(self._watch.pause)
        weakref.finalize(self, gc.callbacks.remove, self._watch.pause)

    def lap(self, stop: int) -> None:
        self._seconds[stop] = running, _ = self._watch.read()
        self._since_workload += running
        if self._since_workload > _SECONDS_BETWEEN_WORKLOADS:
            self._units.append(time_workload())
            self._since_workload = 0.0
        if stop in self._state_stops:
            self._sizes[stop], unseen = state_size(self._detector, *self._shared.added())
            self._unseen |= unseen
        self._watch.restart()

    def result(self) -> Cost:
        lengths = np.diff(list(self._seconds), prepend=0)
        running, waiting = np.transpose([*self._seconds.values()])
        # So short a wait, as for a pool of threads, would show only on an idle machine.
        waiting *= waiting.sum() > _SECONDS_FOR_A_PREEMPTION
        seconds = running + waiting
        return Cost(
            stops=tuple(self._seconds),
            microseconds=tuple((1e6 * seconds / lengths).tolist()),
            unit=statistics.median(self._units),
            state_stops=tuple(self._sizes),
            sizes=tuple(self._sizes.values()),
            waiting=float(waiting.sum() and waiting.sum() / seconds.sum()),
            traced=self._traced or is_traced(),
            unseen=tuple(sorted(self._unseen)),
        )


def clock() -> float:
    return _finest_clock()()


def pauses() -> tuple[float, int, int]:
    """The seconds that `clock` has missed, how often the process waited, and was preempted."""
    if sys.platform == "win32":
        return 0.0, 0, 0
    import resource

    usage = resource.getrusage(resource.RUSAGE_SELF)
    return time.perf_counter() - clock(), usage.ru_nvcsw, usage.ru_nivcsw


@cache
def _finest_clock() -> Callable[[], float]:
    """CPU time, unless it comes in ticks that outlast a lap, as on Windows and in sandboxes."""
    readings = set()
    for _ in range(3):
        readings.add(time.process_time())
        _workload()
    return time.process_time if len(readings) == 3 else time.perf_counter


def time_workload() -> float:
    """Return the microseconds of a step of the workload, from the best of three tries."""
    tries = []
    for _ in range(3):
        started = clock()
        _workload()
        tries.append(clock() - started)
    return 1e6 * min(tries) / _WORKLOAD_STEPS


class _Moments:
    def __init__(self) -> None:
        self.count, self.mean, self.squares = 0, 0.0, 0.0

    def update(self, value: float) -> float:
        self.count += 1
        step = value - self.mean
        self.mean += step / self.count
        self.squares += step * (value - self.mean)
        return math.sqrt(self.squares / self.count)


def _workload() -> None:
    """Do what detectors do: calls, dicts, arithmetic, and numpy on small arrays.

    Stored times are in units of this code, so a change to it needs a new baseline format.
    """
    moments = _Moments()
    for step in range(_WORKLOAD_STEPS):
        point = {0: step * 0.01, 1: 0.5}
        for value in point.values():
            spread = moments.update(value)
        if step % 4 == 0:
            np.abs(_SENSORS - spread).max()


def _even_stops(points: int, count: int) -> tuple[int, ...]:
    return tuple(sorted({math.ceil(points * (lap + 1) / count) for lap in range(count)}))


def is_traced() -> bool:
    # From Python 3.12 on, coverage, debuggers and cProfile may use sys.monitoring's six slots.
    monitoring = getattr(sys, "monitoring", None)
    monitored = monitoring is not None and any(map(monitoring.get_tool, range(6)))
    hooked = sys.gettrace() is not None or sys.getprofile() is not None
    return monitored or hooked or tracemalloc.is_tracing()
