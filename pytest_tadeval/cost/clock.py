"""The clocks, and the fixed workload against which a detector's time is measured.

Time in steps of that workload changes far less from one machine, Python or load to another than
time in seconds does.
"""

import math
import sys
import time
import timeit
import tracemalloc
from typing import Any

import numpy as np

from pytest_tadeval.metrics.inputs import Floats

_WORKLOAD_STEPS = 100
_SENSORS = np.linspace(0.0, 1.0, 8)
# A container that is throttled gets its share of the processor once in this many seconds.
_SECONDS_TO_SEE_THE_LOAD = 0.1
_SHORTEST_WAIT = 0.05
CPU_TICK = 1 / 64 if sys.platform == "win32" else 0.0


def clocks() -> Floats:
    """Read the wall clock and the process's CPU clock, in seconds."""
    return np.array([time.perf_counter(), time.process_time()])


def running_time(wall: Any, cpu: Any) -> Any:
    """Return the CPU time, made finer by the wall clock where the CPU clock has coarse ticks.

    A tick takes 16 ms on Windows, which is longer than many runs. Elsewhere it is too short to
    matter, and the result is the CPU time.
    """
    return np.clip(wall, cpu - CPU_TICK, cpu + CPU_TICK)


def waiting_time(wall: float, running: float) -> float:
    """Return the seconds for which a run slept or waited, or 0 if a busy machine explains them.

    No system reports in a portable way why a process did not run. So the load is measured, and a
    run has waited only if it took more than twice as long as that load explains.
    """
    if wall - running < max(running, _SHORTEST_WAIT):
        return 0.0
    explained = machine_load() * running
    return wall - explained if wall - explained > max(explained, _SHORTEST_WAIT) else 0.0


def machine_load() -> float:
    """Measure how many seconds pass for each second of CPU time that this process gets."""
    started = clocks()
    while (spent := clocks() - started)[0] < _SECONDS_TO_SEE_THE_LOAD:
        _workload()
    return max(float(spent[0] / max(spent[1], 1e-6)), 1.0)


def time_workload() -> float:
    """Return the microseconds that a step of the workload takes, from the best of three tries."""
    return 1e6 * min(timeit.repeat(_workload, number=1, repeat=3)) / _WORKLOAD_STEPS


def is_traced() -> bool:
    """Whether coverage, a debugger, a profiler or tracemalloc is on, which distorts all times."""
    # From Python 3.12 on, such tools may use one of the six slots of sys.monitoring.
    monitoring = getattr(sys, "monitoring", None)
    monitored = monitoring is not None and any(map(monitoring.get_tool, range(6)))
    return monitored or bool(sys.gettrace() or sys.getprofile()) or tracemalloc.is_tracing()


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
