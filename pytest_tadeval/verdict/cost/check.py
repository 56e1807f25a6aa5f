"""Guard the cost of a run or a suite: measure no more than it takes to be sure, then judge."""

import math
from typing import Any, cast

from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE
from pytest_tadeval.cost.meter import Cost, TimeMeter
from pytest_tadeval.cost.record import CostRecord, DatasetCost
from pytest_tadeval.cost.rule import gains_evenly, growth, least_leak, value_of
from pytest_tadeval.cost.shared_tables import reaches_large_table
from pytest_tadeval.streaming import Run, Suite, runs_of
from pytest_tadeval.streaming.measures.built_in import MADE_ELSEWHERE
from pytest_tadeval.streaming.measures.cost import (
    allocations_of,
    cost_of,
    known_cost,
    left_objects,
    settle_time,
    sized,
)
from pytest_tadeval.verdict.cost.compare import beside, moved, with_costs
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import PEAK, STATE, TIME

# A time that has gone this share of the way to its limit may be a slowdown that was lucky.
_DOUBTFUL = 0.7
# Runs that take less than this together are always sized and traced, as that costs next to nothing.
_QUICK_SECONDS = 0.05


class CostVerdict:
    """Measures the cost of a run or a suite, for the check's result and for its next baseline.

    `before` holds the stored cost of the datasets that can be compared, and is None if there is no
    baseline. `touched` says that the detector's code or its libraries may have changed since.
    """

    def __init__(
        self,
        subject: Run | Suite,
        before: CostRecord | None,
        limits: dict[str, float],
        jobs: int = 1,
        touched: bool = False,
    ) -> None:
        self._subject, self._stored, self._limits = subject, before, limits
        self._before = before.datasets if before else {}
        runs = self._runs = _with_detector(subject) if limits else {}
        settle_time(runs.values(), jobs, self._needs_timing)
        self._costs = {name: cost_of(run) for name, run in runs.items()}
        in_full = touched or sum(cost.seconds for cost in self._costs.values()) < _QUICK_SECONDS
        self._now = {name: self._measured(run, in_full) for name, run in runs.items()}

    def added_to(self, result: Result) -> Result:
        """Return the result with the verdict on the cost. Scores from elsewhere have no cost."""
        if self._runs:
            return with_costs(
                result, self._stored, CostRecord(self._now, self._limits), self._costs
            )
        name = WHOLE_SUITE if isinstance(self._subject, Suite) else self._subject.name
        rows = tuple(
            Row(name, metric, Outcome.UNDEFINED, higher_is_better=False, note=MADE_ELSEWHERE.reason)
            for metric in self._limits
        )
        return with_costs(replace(result, scores=result.scores + rows), self._stored, None)

    def to_store(self, today: Run | Suite) -> CostRecord | None:
        """The cost for a baseline of `today`, which is the subject or its run on today's data."""
        costs = {
            name: self._to_store(run) for name, run in _with_detector(today).items() if self._runs
        }
        return CostRecord(costs, self._limits) if costs else None

    def _to_store(self, run: Run) -> DatasetCost:
        before, judged = self._before.get(run.name), self._now.get(run.name)
        is_as_judged = judged and _points(run) == _points(self._runs[run.name])
        cost = (self if is_as_judged else CostVerdict(run, None, self._limits))._now[run.name]
        return _keeping(before, judged, cost, self._limits) if before and judged else cost

    def _needs_timing(self, run: Run) -> bool:
        """Whether the run has not been timed, or its time is new, near its limit or past it."""
        if not known_cost(run) or TIME not in self._limits:
            return not known_cost(run)
        before, now, limit = self._before.get(run.name), self._timed(run), self._limits[TIME]
        nearly = moved(TIME, before, now, 1 + _DOUBTFUL * (limit - 1)) is Outcome.REGRESSED
        return nearly or moved(TIME, before, now, limit).moved

    def _timed(self, run: Run) -> DatasetCost:
        """The figures that one timed run gives: its time, and the size of the state at its end."""
        cost = cost_of(run)
        is_timed = TIME in self._limits and not cost.traced
        return DatasetCost(
            points=cost.stops[-1],
            state=cost.sizes[-1:] if STATE in self._limits else (),
            time=max(float(f"{cost.time_per_point / cost.unit:.3g}"), 1e-6) if is_timed else None,
            waiting=round(100 * cost.waiting / cost.seconds) if is_timed and cost.waiting else 0,
            batch=len(cost.stops) == 1,
        )

    def _measured(self, run: Run, in_full: bool) -> DatasetCost:
        """The run's figures. An untouched detector whose state ends as before is not run again."""
        before, now, end = self._before.get(run.name), self._timed(run), cost_of(run).sizes[-1]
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
        before, limit = self._before.get(run.name), self._limits[metric]
        first = _with_memory(cost, run, metric, 0)
        if before is None or value_of(metric, before) is None:
            return first
        # A leak that the traced run cannot see needs a table that the baseline did not have.
        if first.has_table and not before.has_table and not growth(PEAK, first):
            # If a worker made the run, the one that was sized is the first in this process.
            own = cast("Cost | None", run.scored.cost) or sized(run)
            first = replace(
                first, fills_shared=left_objects(run.job(meter=TimeMeter), own, sized(run))
            )
        outcome = moved(metric, before, first, limit)
        # The noise of other seeds could hide a leak that is plain to see in this one.
        is_plain_leak = gains_evenly(metric, before, first) and not growth(metric, before)
        if not outcome.moved or is_plain_leak:
            return first
        for later_seed in range(1, 3 if run.randomness == "none" else 6):
            other = _with_memory(first, run, metric, later_seed)
            if moved(metric, before, other, limit) not in (outcome, Outcome.REGRESSED):
                return other
        return first


def with_stored_figures(stored: CostRecord, now: CostRecord) -> CostRecord:
    """Return a renamed check's cost, with each stored figure that has not passed its limit."""
    costs = dict(now.datasets)
    for name in costs.keys() & stored.datasets:
        # A new check does not look for a leak into a new table, so the next check has to.
        cost = replace(costs[name], has_table=costs[name].has_table and PEAK not in stored.limits)
        costs[name] = _keeping(stored.datasets[name], cost, cost, now.limits)
    return replace(now, datasets=costs)


def _with_detector(subject: Run | Suite) -> dict[str, Run]:
    """Leave out the runs whose scores were made elsewhere, which have no cost."""
    return {name: run for name, run in runs_of(subject).items() if run.repeatable}


def _keeping(
    before: DatasetCost, judged: DatasetCost, new: DatasetCost, limits: dict[str, float]
) -> DatasetCost:
    """Keep each stored figure that has not passed its limit, so that small steps add up.

    `judged` is the cost on the baseline's data. `new` is that on today's, and is the same object
    unless the data has changed.
    """
    cost = new
    # Only the first test that fills a table sees it grow, so these signs stay once stored.
    if PEAK in limits:
        cost = replace(
            cost,
            has_table=before.has_table or new.has_table,
            fills_shared=before.fills_shared or judged.fills_shared,
        )
    for metric, limit in limits.items():
        if moved(metric, before, judged, limit).moved:
            continue
        if new is judged or value_of(metric, new) is None:
            cost = replace(cost, **_figures(metric, before))
        elif measured := value_of(metric, judged):
            # New data must not hide a rise that the old data showed, however small it is.
            share = min((value_of(metric, beside(before, judged)) or 0) / measured, 1)
            cost = replace(cost, **_figures(metric, new, share))
    return cost


def _with_memory(cost: DatasetCost, run: Run, metric: str, later_seed: int) -> DatasetCost:
    if metric == STATE:
        return replace(cost, state=sized(run, later_seed).sizes)
    found = allocations_of(run, later_seed)
    has_table = reaches_large_table(run.job().recipe.source, len(run.points) / 2)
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
