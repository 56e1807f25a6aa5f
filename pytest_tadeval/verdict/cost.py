"""Guard the cost of a run or a suite: measure no more than it takes to be sure, then judge."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, DatasetRecord, Record
from pytest_tadeval.cost.record import CostRecord, DatasetCost
from pytest_tadeval.errors import InputError
from pytest_tadeval.registry import near_matches
from pytest_tadeval.streaming import Run, Suite, runs_of
from pytest_tadeval.streaming.measures.cost import (
    MADE_ELSEWHERE,
    cost_of,
    known_cost,
    settle_time,
    size_along,
    sizes_with_seed,
    time_again,
)
from pytest_tadeval.verdict.cost_rule import (
    CostChange,
    comparable_cost,
    gains_evenly,
    least_leak,
    moved,
    weigh_costs,
)
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.verdict.tolerances import Cost
from pytest_tadeval.wording import STATE, TIME

DEFAULT_LIMITS = {TIME: 2.0, STATE: 1.5}

_FIELDS = {TIME: ("time", "waiting"), STATE: ("state",)}
# A time that has gone this share of the way to its limit may be a slowdown that was lucky.
_DOUBTFUL = 0.7
_OTHER_SEEDS = 5


def cost_limits(cost: Cost) -> dict[str, float]:
    """The factor by which each guarded metric may rise.

    >>> cost_limits({"time_per_point": 3}), cost_limits({"time_per_point": None})
    ({'time_per_point': 3.0, 'state_bytes': 1.5}, {'state_bytes': 1.5})
    """
    if isinstance(cost, bool):
        return dict(DEFAULT_LIMITS) if cost else {}
    if not isinstance(cost, Mapping):
        raise InputError(f"cost is True, False or limits such as {{{TIME!r}: 3}}, not {cost!r}.")
    for metric, limit in cost.items():
        if metric not in DEFAULT_LIMITS:
            hint = near_matches(str(metric), DEFAULT_LIMITS) or f" It takes {TIME} and {STATE}."
            raise InputError(f"cost= has no limit named {metric!r}.{hint}")
        if limit is not None and not (isinstance(limit, Real) and 1 < limit < 1e100):
            raise InputError(
                f"The limit of {metric} is a factor above 1, or None to leave it unguarded, "
                f"not {limit!r}."
            )
    return {metric: float(limit) for metric, limit in {**DEFAULT_LIMITS, **cost}.items() if limit}


@dataclass(frozen=True)
class CostVerdict:
    """The cost of one check beside its baseline. Nothing is measured until it is asked for."""

    subject: Run | Suite
    stored: Record | None
    limits: dict[str, float]
    jobs: int = 1
    is_touched: bool = False
    """Whether the detector's code may have changed since the baseline."""

    @property
    def outcome(self) -> Outcome:
        return self._change.outcome

    @property
    def scores(self) -> tuple[Row, ...]:
        return self._change.scores

    @property
    def causes(self) -> tuple[str, ...]:
        return self._change.causes

    def to_store(self) -> CostRecord | None:
        """The stored cost, with only those figures replaced that are new or passed their limit."""
        __tracebackhide__ = True
        if not self._runs:
            return None
        moving = {(score.dataset, score.metric) for score in self.scores if score.outcome.moved}
        settle_time([run for name, run in self._runs.items() if (name, TIME) in moving], self.jobs)
        costs = {name: self._now(name) for name in self._runs}
        for name, before in self._before.items():
            for metric in self.limits:
                if (name, metric) not in moving:
                    kept = {field: getattr(before, field) for field in _FIELDS[metric]}
                    costs[name] = replace(costs[name], **kept)
        return CostRecord(costs, self.limits)

    @cached_property
    def _runs(self) -> dict[str, Run]:
        return runs_of(self.subject) if self.limits and self.subject.repeatable else {}

    @cached_property
    def _baseline(self) -> CostRecord | None:
        def is_same(name: str, part: DatasetRecord) -> bool:
            if (run := self._runs.get(name)) is None or part.protocol != run.points.description:
                return False
            return part.data == run.identity["data"] or run.points.dataset.matches(part.data)

        return comparable_cost(self.stored, is_same)

    @property
    def _before(self) -> dict[str, DatasetCost]:
        return self._baseline.datasets if self._baseline else {}

    @cached_property
    def _change(self) -> CostChange:
        __tracebackhide__ = True
        runs = self._runs
        time_again([run for run in runs.values() if not known_cost(run)], self.jobs)
        size_along([run for run in runs.values() if self._state_in_doubt(run)], self.jobs)
        settle_time(runs.values(), self.jobs, self._time_in_doubt)
        now = {name: self._beyond_chance(run) for name, run in runs.items()}
        change = weigh_costs(
            self._baseline,
            CostRecord(now, self.limits) if runs else None,
            {name: cost_of(run).unit for name, run in runs.items()},
            is_new=self.stored is None,
        )
        scores = tuple(map(self._with_unseen, change.scores)) or self._unmeasurable()
        return CostChange(scores, (*change.causes, *self._time_trend(scores)), change.outcome)

    def _now(self, name: str) -> DatasetCost:
        cost, before = cost_of(self._runs[name]), self._before.get(name)
        sizes = cost.sizes
        if not cost.is_sized_along and before and before.state:
            # It ends as its baseline does, or it would have been sized all the way.
            sizes = (*before.state[:-1], sizes[-1])
        is_timed = TIME in self.limits and not cost.traced
        return DatasetCost(
            points=cost.stops[-1],
            state=sizes if STATE in self.limits else (),
            time=float(f"{cost.relative_time:.3g}") if is_timed else None,
            waiting=round(100 * cost.waiting) if is_timed else 0,
        )

    def _beyond_chance(self, run: Run) -> DatasetCost:
        """The run's cost, with another seed's state if that shows its own to have been chance."""
        __tracebackhide__ = True
        before, now = self._before.get(run.name), self._now(run.name)
        if before is None or STATE not in self.limits or run.randomness == "none":
            return now
        outcome = moved(STATE, before, now, self.limits[STATE])
        if outcome in (Outcome.REGRESSED, Outcome.IMPROVED) and not gains_evenly(before, now):
            for seed in range(run.seed + 1, run.seed + 1 + _OTHER_SEEDS):
                other = replace(now, state=sizes_with_seed(run, seed))
                if moved(STATE, before, other, self.limits[STATE]) is Outcome.UNCHANGED:
                    return other
                if other == now:
                    break
        return now

    def _time_in_doubt(self, name: str) -> bool:
        if TIME not in self.limits:
            return False
        before, now, limit = self._before.get(name), self._now(name), self.limits[TIME]
        nearly = moved(TIME, before, now, 1 + _DOUBTFUL * (limit - 1))
        return nearly is Outcome.REGRESSED or moved(TIME, before, now, limit) is Outcome.IMPROVED

    def _state_in_doubt(self, run: Run) -> bool:
        """Whether anything speaks against the state having gone its baseline's way."""
        before, cost = self._before.get(run.name), cost_of(run)
        if STATE not in self.limits or before is None or not before.state:
            return STATE in self.limits
        distance = abs(cost.sizes[-1] - before.state[-1])
        return self.is_touched or distance > least_leak(before.points / 2)

    def _with_unseen(self, score: Row) -> Row:
        if score.metric != STATE or score.dataset == WHOLE_SUITE:
            return score
        unseen = ", ".join(cost_of(self._runs[score.dataset]).unseen)
        notes = (score.note, unseen and f"without what is inside {unseen}")
        return replace(score, note="; ".join(filter(None, notes)))

    def _unmeasurable(self) -> tuple[Row, ...]:
        name = WHOLE_SUITE if isinstance(self.subject, Suite) else self.subject.name
        note = MADE_ELSEWHERE.reason
        return tuple(
            Row(name, metric, Outcome.UNDEFINED, higher_is_better=False, note=note)
            for metric in self.limits
        )

    def _time_trend(self, scores: tuple[Row, ...]) -> tuple[str, ...]:
        slower = [it for it in scores if it.metric == TIME and it.outcome is Outcome.REGRESSED]
        costs = [cost_of(self._runs[score.dataset]) for score in slower if score.dataset]
        worst = max(costs, key=lambda cost: cost.is_slowing, default=None)
        if worst is None or len(worst.stops) == 1:
            return ()
        return (f"The time for a point {worst.time_trend}.",)
