"""The rule by which a cost has got worse, for a check and for `diff` alike. It measures nothing."""

from collections.abc import Mapping
from numbers import Real

import numpy as np

from pytest_tadeval.cost.record import DatasetCost
from pytest_tadeval.errors import InputError
from pytest_tadeval.registry import check_setting
from pytest_tadeval.wording import PEAK, STATE, TIME

DEFAULT_LIMITS = {TIME: 2.0, STATE: 1.5, PEAK: 1.5}
NOT_TIMED = "not judged under a tracer or profiler"
FILLS_SHARED = "keeps adding objects to something that outlives it, such as a cache or a global"

# A smaller rise never counts, whatever its factor. One more attribute must not fail a check.
_LEAST_BYTES = {STATE: 1000, PEAK: 20_000}
# The same for the time of a whole run, in steps of about a microsecond. A batch is one call, so a
# fixed cost of some milliseconds, such as validating the input, says nothing about its points.
_LEAST_STEPS_IN_A_STREAM, _LEAST_STEPS_IN_A_BATCH = 500, 10_000
# The slowest leak, in bytes for each point and in all. The smallest item of a list takes one byte
# in a pickle and eight bytes in memory.
_LEAST_LEAK = {STATE: (0.9, 64), PEAK: (4.0, 1000)}
# Waiting does not follow the workload, as it depends on disks, networks and other processes.
_ROOM_FOR_WAITING = 10
_EVEN_GAIN = 1.5


def cost_limits(cost: bool | Mapping[str, float | None]) -> dict[str, float]:
    """The factor by which each guarded metric may rise.

    >>> cost_limits({"time_per_point": 3, "peak_bytes": None})
    {'time_per_point': 3.0, 'state_bytes': 1.5}
    """
    if isinstance(cost, bool):
        return dict(DEFAULT_LIMITS) if cost else {}
    if not isinstance(cost, Mapping):
        raise InputError(f"cost is True, False or limits such as {{{TIME!r}: 3}}, not {cost!r}.")
    for metric, limit in cost.items():
        check_setting(str(metric), list(DEFAULT_LIMITS))
        if limit is not None and not (isinstance(limit, Real) and 1 < float(limit) < 1e100):
            raise InputError(
                f"The limit of {metric} is a factor above 1, or None to leave it unguarded, "
                f"not {limit!r}."
            )
    return {metric: float(limit) for metric, limit in {**DEFAULT_LIMITS, **cost}.items() if limit}


def value_of(metric: str, cost: DatasetCost) -> float | None:
    """The figure to which a metric's limit applies, or None if it was not measured."""
    return {TIME: cost.time, STATE: max(cost.state, default=None), PEAK: cost.peak}[metric]


def allowed_rise(metric: str, cost: DatasetCost, limit: float) -> float:
    room = (limit - 1) * (value_of(metric, cost) or 0)
    if metric != TIME:
        return max(room, _LEAST_BYTES[metric])
    least = _LEAST_STEPS_IN_A_BATCH if cost.batch else _LEAST_STEPS_IN_A_STREAM
    return max(room * (1 + (_ROOM_FOR_WAITING - 1) * cost.waiting / 100), least / cost.points)


def is_worse(metric: str, before: DatasetCost, now: DatasetCost, limit: float) -> bool:
    """Whether the figure has passed its limit, or the memory has started to leak."""
    if metric == PEAK and now.fills_shared and not before.has_table:
        return True
    rise = (value_of(metric, now) or 0) - (value_of(metric, before) or 0)
    return rise > allowed_rise(metric, before, limit) or _leaks(metric, before, now, limit)


def growth(metric: str, cost: DatasetCost) -> float:
    """The bytes for each point by which the memory grows in both of the last quarters, or 0."""
    steps = _steps(metric, cost)[-2:]
    grows = len(steps) == 2 and min(steps) > least_leak(metric, cost.points / 4)
    return 4 * min(steps) / cost.points if grows else 0.0


def least_leak(metric: str, points: float) -> float:
    """The fewest bytes by which the memory must grow over so many points to be leaking."""
    for_a_point, in_all = _LEAST_LEAK[metric]
    return max(for_a_point * points, in_all)


def gains_evenly(metric: str, before: DatasetCost, now: DatasetCost) -> bool:
    """Whether the memory gains alike on its baseline in each quarter, which chance does not do."""
    gains = _gains(metric, before, now)
    return len(gains) == 3 and 0 < max(gains) <= _EVEN_GAIN * min(gains)


def _leaks(metric: str, before: DatasetCost, now: DatasetCost, limit: float) -> bool:
    """Whether the memory gains on its baseline in both of the last two quarters.

    Going by the difference finds a small leak in a large state, and in one that rises and falls.
    """
    if len(gains := _gains(metric, before, now)) < 3:
        return False
    allowed = least_leak(metric, now.points / 4) + (limit - 1) * max(0, *_steps(metric, before)[1:])
    # A window that is emptied at other moments also gains at times, but reaches no new height.
    is_higher = max(_sizes(metric, now)) > max(_sizes(metric, before))
    return min(gains[1:]) > allowed and (is_higher or growth(metric, now) > 0)


def _sizes(metric: str, cost: DatasetCost) -> tuple[int, ...]:
    return {TIME: (), STATE: cost.state, PEAK: cost.allocated}[metric]


def _steps(metric: str, cost: DatasetCost) -> list[int]:
    """By how many bytes the memory grew in the second, the third and the last quarter."""
    return [int(step) for step in np.diff(_sizes(metric, cost))]


def _gains(metric: str, before: DatasetCost, now: DatasetCost) -> list[int]:
    return [
        new - old for old, new in zip(_steps(metric, before), _steps(metric, now), strict=False)
    ]
