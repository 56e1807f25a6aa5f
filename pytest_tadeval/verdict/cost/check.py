"""Guard the cost of a run or a suite: measure no more than it takes to be sure, then judge."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE
from pytest_tadeval.cost.record import CostRecord, DatasetCost
from pytest_tadeval.cost.rule import gains_evenly, growth, least_leak, value_of
from pytest_tadeval.errors import InputError
from pytest_tadeval.registry import near_matches
from pytest_tadeval.streaming import Run, Suite, runs_of
from pytest_tadeval.streaming.measures.cost import (
    MADE_ELSEWHERE,
    allocations_of,
    cost_of,
    fills_shared,
    known_cost,
    settle_time,
    sizes_of,
    time_again,
)
from pytest_tadeval.streaming.measures.shared_tables import reaches_large_table
from pytest_tadeval.verdict.cost.compare import beside, compare_costs, moved
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.wording import PEAK, STATE, TIME

DEFAULT_LIMITS = {TIME: 2.0, STATE: 1.5, PEAK: 1.5}

# A time that has gone this share of the way to its limit may be a slowdown that was lucky.
_DOUBTFUL = 0.7
# Runs that take less than this together are always sized and traced, as that costs next to nothing.
_QUICK_SECONDS = 0.05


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
        if metric not in DEFAULT_LIMITS:
            known = near_matches(str(metric), DEFAULT_LIMITS)
            raise InputError(
                f"cost= has no limit named {metric!r}."
                + (known or f" It takes {TIME}, {STATE} and {PEAK}.")
            )
        if limit is not None and not (isinstance(limit, Real) and 1 < limit < 1e100):
            raise InputError(
                f"The limit of {metric} is a factor above 1, or None to leave it unguarded, "
                f"not {limit!r}."
            )
    return {metric: float(limit) for metric, limit in {**DEFAULT_LIMITS, **cost}.items() if limit}


class CostVerdict:
    """Measures the cost of a run or a suite, and gives the `outcome`, its `rows` and its `notes`.

    `before` holds the stored cost of the datasets that can be compared. `touched` says that the
    detector's code or its libraries may have changed since, and `is_new` that there is no baseline.
    """

    def __init__(
        self,
        subject: Run | Suite,
        before: CostRecord | None,
        limits: dict[str, float],
        jobs: int = 1,
        touched: bool = False,
        is_new: bool = False,
    ) -> None:
        __tracebackhide__ = True
        self._limits, self._jobs, self._before = limits, jobs, before.datasets if before else {}
        runs = self._runs = runs_of(subject) if limits and subject.repeatable else {}
        time_again([run for run in runs.values() if not known_cost(run)], jobs)
        settle_time(runs.values() if TIME in limits else (), jobs, self._time_is_in_doubt)
        costs = {name: cost_of(run) for name, run in runs.items()}
        in_full = touched or sum(cost.seconds for cost in costs.values()) < _QUICK_SECONDS
        self._now = {name: self._measured(run, in_full) for name, run in runs.items()}

        units = {name: cost.unit for name, cost in costs.items()}
        now = CostRecord(self._now, limits) if runs else None
        change = compare_costs(before, now, is_new, units)
        self.outcome = change.outcome
        self.rows = tuple(map(self._with_unseen, change.rows)) or self._unmeasurable(subject)
        slower = [it for it in change.rows if (it.metric, it.outcome) == (TIME, Outcome.REGRESSED)]
        trends = [
            costs[row.dataset].slowing or "The time for a point does not grow with the stream."
            for row in slower
            if row.dataset in costs and not self._now[row.dataset].batch
        ]
        # A note that the time grows sorts after the one that it does not.
        self.notes = (*change.notes, *sorted(trends)[-1:])

    def to_store(self, today: Run | Suite) -> CostRecord | None:
        """The cost for a baseline of `today`, which is the subject or its run on today's data."""
        __tracebackhide__ = True
        costs = {name: self._to_store(run) for name, run in runs_of(today).items() if self._runs}
        return CostRecord(costs, self._limits) if costs else None

    def _to_store(self, run: Run) -> DatasetCost:
        """Keep each stored figure that has not passed its limit, so that small steps add up."""
        __tracebackhide__ = True
        before, judged = self._before.get(run.name), self._now.get(run.name)
        is_as_judged = judged and _points(run) == _points(self._runs[run.name])
        cost = (self if is_as_judged else CostVerdict(run, None, self._limits))._now[run.name]
        if before is None or judged is None:
            return cost
        # Only the first test that fills a table sees it grow, so these signs stay once stored.
        if PEAK in self._limits:
            cost = replace(
                cost,
                has_table=before.has_table or cost.has_table,
                fills_shared=before.fills_shared or judged.fills_shared,
            )
        for metric, limit in self._limits.items():
            if moved(metric, before, judged, limit).moved:
                continue
            if is_as_judged or value_of(metric, cost) is None:
                cost = replace(cost, **_figures(metric, before))
            elif measured := value_of(metric, judged):
                # New data must not hide a rise that the old data showed, however small it is.
                share = min((value_of(metric, beside(before, judged)) or 0) / measured, 1)
                cost = replace(cost, **_figures(metric, cost, share))
        return cost

    def _time_is_in_doubt(self, run: Run) -> bool:
        before, now, limit = self._before.get(run.name), _timed(run), self._limits[TIME]
        nearly = moved(TIME, before, now, 1 + _DOUBTFUL * (limit - 1)) is Outcome.REGRESSED
        return nearly or moved(TIME, before, now, limit).moved

    def _measured(self, run: Run, in_full: bool) -> DatasetCost:
        """The run's figures. An untouched detector whose state ends as before is not run again."""
        __tracebackhide__ = True
        before, end = self._before.get(run.name), cost_of(run).sizes[-1]
        now = _timed(run) if TIME in self._limits else replace(_timed(run), time=None, waiting=0)
        now = replace(now, state=(end,)) if STATE in self._limits else now
        if before and before.state:
            in_full |= abs(end - before.state[-1]) > least_leak(STATE, before.points / 2)
        for metric in (it for it in (STATE, PEAK) if it in self._limits):
            if in_full or before is None or value_of(metric, before) is None:
                now = self._confirmed(run, metric, now)
        return now

    def _confirmed(self, run: Run, metric: str, cost: DatasetCost) -> DatasetCost:
        """Add a figure of memory. One that has moved counts only if the next seeds agree.

        Other random numbers can change the size of a state. A table that the whole process shares
        may happen to be enlarged in one run, which adds to its peak.
        """
        __tracebackhide__ = True
        before, limit = self._before.get(run.name), self._limits[metric]
        first = _with_memory(cost, run, metric, 0)
        # A leak that the traced run cannot see needs a table that the baseline did not have.
        is_new_table = first.has_table and before and before.peak and not before.has_table
        if metric == PEAK and is_new_table and not growth(PEAK, first):
            first = replace(first, fills_shared=fills_shared(run))
        outcome = moved(metric, before, first, limit)
        if before is None or not outcome.moved or outcome is Outcome.NEW:
            return first
        # The noise of other seeds could hide a leak that is plain to see in this one.
        if gains_evenly(metric, before, first) and not growth(metric, before):
            return first
        for later_seed in range(1, 3 if run.randomness == "none" else 6):
            other = _with_memory(first, run, metric, later_seed)
            if moved(metric, before, other, limit) not in (outcome, Outcome.REGRESSED):
                return other
        return first

    def _with_unseen(self, row: Row) -> Row:
        is_state = row.metric == STATE and row.dataset in self._runs
        unseen = ", ".join(cost_of(self._runs[row.dataset]).unseen) if is_state else ""
        return replace(row, note=row.note or (unseen and f"without what is inside {unseen}"))

    def _unmeasurable(self, subject: Run | Suite) -> tuple[Row, ...]:
        name = WHOLE_SUITE if isinstance(subject, Suite) else subject.name
        return tuple(
            Row(name, metric, Outcome.UNDEFINED, higher_is_better=False, note=MADE_ELSEWHERE.reason)
            for metric in self._limits
        )


def _timed(run: Run) -> DatasetCost:
    cost = cost_of(run)
    is_timed = not cost.traced
    return DatasetCost(
        points=cost.stops[-1],
        time=max(float(f"{cost.time_per_point / cost.unit:.3g}"), 1e-6) if is_timed else None,
        waiting=round(100 * cost.waiting / cost.seconds) if is_timed and cost.waiting else 0,
        batch=len(cost.stops) == 1,
    )


def _with_memory(cost: DatasetCost, run: Run, metric: str, later_seed: int) -> DatasetCost:
    __tracebackhide__ = True
    if metric == STATE:
        return replace(cost, state=sizes_of(run, later_seed))
    found = allocations_of(run, later_seed)
    has_table = reaches_large_table(run.recipe and run.recipe.source, len(run.points) / 2)
    return replace(cost, peak=found.peak, allocated=found.held, has_table=has_table)


def _figures(metric: str, cost: DatasetCost, share: float = 1) -> dict[str, Any]:
    """The fields of the record that hold this metric, scaled to a share of their values."""
    if metric == TIME:
        return {"time": cost.time and float(f"{cost.time * share:.3g}"), "waiting": cost.waiting}
    if metric == STATE:
        return {"state": tuple(math.ceil(size * share) for size in cost.state)}
    allocated = tuple(math.ceil(size * share) for size in cost.allocated)
    return {"peak": cost.peak and math.ceil(cost.peak * share), "allocated": allocated}


def _points(run: Run) -> tuple[int, str]:
    return len(run.points), run.points.description
