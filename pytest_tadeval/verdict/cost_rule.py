"""The rule by which a cost has moved, for a check and for `diff` alike. It measures nothing."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, DatasetRecord, Record
from pytest_tadeval.cost.record import CostRecord, DatasetCost
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.wording import STATE, TIME, cost_text, count

NOT_TIMED = "not judged under a tracer or profiler"

# Smaller changes never count, whatever their factor: one more attribute, or a cold cache.
_LEAST_BYTES = 1000
_LEAST_STEPS_IN_A_RUN = 500
# Just under the byte that a pickle spends on the smallest item of a list.
_LEAST_LEAK_A_POINT, _LEAST_LEAK = 0.9, 64
_EVEN_GAIN = 1.5
# Waiting does not follow the workload, as it depends on disks, networks and other processes.
_ROOM_FOR_WAITING = 10
_DATASETS_SHOWN = 3


@dataclass(frozen=True)
class CostChange:
    """How the cost of one check compares with its baseline."""

    scores: tuple[Row, ...] = ()
    causes: tuple[str, ...] = ()
    outcome: Outcome = Outcome.UNCHANGED


def compare_costs(before: Record | None, after: Record) -> CostChange:
    """Compare two baselines. A step of the workload is shown as one microsecond."""
    inputs = {name: (part.data, part.protocol) for name, part in after.datasets.items()}

    def is_same(name: str, part: DatasetRecord) -> bool:
        return inputs.get(name) == (part.data, part.protocol)

    return weigh_costs(comparable_cost(before, is_same), after.cost, is_new=before is None)


def comparable_cost(
    stored: Record | None, is_same: Callable[[str, DatasetRecord], bool]
) -> CostRecord | None:
    """The stored cost of those datasets that are still the same, under the same protocol."""
    if stored is None or stored.cost is None:
        return None
    same = {name for name, part in stored.datasets.items() if is_same(name, part)}
    costs = {name: cost for name, cost in stored.cost.datasets.items() if name in same}
    return replace(stored.cost, datasets=costs)


def weigh_costs(
    before: CostRecord | None,
    now: CostRecord | None,
    units: Mapping[str, float] | None = None,
    *,
    is_new: bool = False,
) -> CostChange:
    """Compare each dataset's cost. `units` has the microseconds of a step on this machine."""
    limits, was = now.limits if now else {}, before.datasets if before else {}
    by_dataset, drops = [], []
    for name, cost in now.datasets.items() if now else ():
        for metric, limit in limits.items():
            unit = (units or {}).get(name, 1.0) if metric == TIME else 1.0
            score = _score(name, metric, was.get(name), cost, limit, unit)
            by_dataset.append(score)
            if score.outcome is Outcome.REGRESSED:
                drops.append((score, _drop(score, was[name], cost, limit)))
    in_suite = len(by_dataset) > len(limits)
    means = [_mean([it for it in by_dataset if it.metric == name]) for name in limits if in_suite]
    apart = [] if is_new else list(_mismatches(before, limits, by_dataset))
    outcomes = [score.outcome for score in by_dataset if score.outcome is not Outcome.NEW]
    outcome = min(
        [*outcomes, Outcome.NOT_COMPARABLE if apart else Outcome.UNCHANGED],
        key=lambda outcome: outcome.urgency,
    )
    return CostChange((*means, *by_dataset), (*_worst(drops, in_suite), *apart), outcome)


def moved(metric: str, before: DatasetCost | None, now: DatasetCost, limit: float) -> Outcome:
    value, was = _value(metric, now), before and _value(metric, before)
    if value is None:
        return Outcome.NOT_CHECKED
    if before is None or was is None:
        return Outcome.NEW
    if _is_worse(metric, before, now, limit):
        return Outcome.REGRESSED
    return Outcome.IMPROVED if _is_worse(metric, now, before, limit) else Outcome.UNCHANGED


def least_leak(points: float) -> float:
    """The fewest bytes by which a state must grow over so many points to be leaking."""
    return max(_LEAST_LEAK_A_POINT * points, _LEAST_LEAK)


def gains_evenly(before: DatasetCost, now: DatasetCost) -> bool:
    """Whether the state gains alike on its baseline in each quarter, which chance does not do."""
    if not len(before.state) == len(now.state) >= 3:
        return False
    gains = np.diff(np.subtract(now.state, before.state))
    return bool(0 < gains.max() <= _EVEN_GAIN * gains.min())


def _value(metric: str, cost: DatasetCost) -> float | None:
    return cost.time if metric == TIME else max(cost.state, default=None)


def _tolerance(metric: str, cost: DatasetCost, limit: float) -> float:
    room = (limit - 1) * (_value(metric, cost) or 0)
    if metric == STATE:
        return max(room, _LEAST_BYTES)
    room *= 1 + (_ROOM_FOR_WAITING - 1) * cost.waiting / 100
    return max(room, _LEAST_STEPS_IN_A_RUN / cost.points)


def _is_worse(metric: str, before: DatasetCost, now: DatasetCost, limit: float) -> bool:
    rise = (_value(metric, now) or 0) - (_value(metric, before) or 0)
    if rise > _tolerance(metric, before, limit):
        return True
    return metric == STATE and _leaks(before, now, limit)


def _leaks(before: DatasetCost, now: DatasetCost, limit: float) -> bool:
    """Whether the state gains on its baseline in both of the last two quarters.

    Going by the difference finds a small leak in a large state, and in one that rises and falls.
    """
    if not len(before.state) == len(now.state) >= 3:
        return False
    least = least_leak(now.points / 4)
    gains = np.diff(np.subtract(now.state, before.state))
    # An uneven gain may be no more than other random numbers do to a state that moves anyway.
    is_even = gains_evenly(before, now)
    usual = max(_rise(before.state), 0) if is_even else np.abs(np.diff(before.state)).max()
    # A window that is emptied at other moments also gains at times, but reaches no new height.
    grows = max(now.state) > max(before.state) or _rise(now.state) > least
    return grows and bool(gains[-2:].min() > least + (limit - 1) * usual)


def _rise(sizes: tuple[int, ...]) -> int:
    """The bytes gained in each of the last two quarters, at least."""
    return int(np.diff(sizes[-3:]).min()) if len(sizes) >= 3 else 0


def _growth(cost: DatasetCost) -> str:
    rise = _rise(cost.state)
    is_growing = rise > least_leak(cost.points / 4)
    return f"{cost_text(STATE, 4 * rise / cost.points)} a point" if is_growing else ""


def _score(
    name: str, metric: str, before: DatasetCost | None, now: DatasetCost, limit: float, unit: float
) -> Row:
    value, was = _value(metric, now), before and _value(metric, before)
    reference = before if before and was else now
    tolerance = None if value is None else _rounded(unit * _tolerance(metric, reference, limit))
    growth = _growth(now) if metric == STATE else ""
    return Row(
        name,
        metric,
        moved(metric, before, now, limit),
        now=value and _rounded(unit * value),
        baseline=_rounded(unit * was) if was and value else None,
        tolerance=tolerance,
        detectable=tolerance,
        higher_is_better=False,
        span=_rounded(unit * (was or value or 1)),
        note=NOT_TIMED if value is None else growth and f"grows by {growth}",
    )


def _rounded(value: float) -> float:
    return round(float(value), 4)


def _mean(scores: list[Row]) -> Row:
    """The suite's row. It only sums up, as each dataset is judged by itself."""
    first = min(scores, key=lambda score: score.outcome.urgency)
    means = {}
    for field in ("now", "baseline", "tolerance", "detectable", "span"):
        values = [getattr(score, field) for score in scores]
        means[field] = None if None in values else _rounded(fmean(values))
    note = NOT_TIMED if means["now"] is None else ""
    return replace(first, dataset=WHOLE_SUITE, note=note, **means)


def _drop(score: Row, before: DatasetCost, now: DatasetCost, limit: float) -> str:
    value, was = score.now or 0, score.baseline or 1
    figures = f"{cost_text(score.metric, value)}, from {cost_text(score.metric, was)}"
    factor = f"{value / was:,.{0 if value >= 10 * was else 1}f} times"
    if score.metric == TIME:
        text = f"it is {factor} slower: a point takes {figures}. The limit is {limit:g} times."
        return text + f" It waits for {now.waiting}% of that time." * (now.waiting > 0)
    growth = f"grows with the stream by {_growth(now) or 'more than it did'}"
    if earlier := _growth(before):
        growth += f", from {earlier}"
    if value - was <= (score.tolerance or 0):
        return f"its state {growth}, and has reached {figures}."
    trend = growth if _growth(now) else "does not grow with the stream"
    return f"its state is {factor} larger: {figures}. The limit is {limit:g} times. It {trend}."


def _worst(drops: list[tuple[Row, str]], in_suite: bool) -> Iterator[str]:
    drops = sorted(drops, key=lambda drop: (drop[0].baseline or 0) / (drop[0].now or 1))
    for metric in (TIME, STATE):
        of_metric = [(score.dataset, text) for score, text in drops if score.metric == metric]
        for name, text in of_metric[:_DATASETS_SHOWN]:
            yield f"On {name}, {text}" if in_suite else text[0].upper() + text[1:]
        if hidden := of_metric[_DATASETS_SHOWN:]:
            yield f"{metric} also passed its limit on {count(len(hidden), 'more dataset')}."


def _mismatches(
    before: CostRecord | None, limits: Mapping[str, float], scores: list[Row]
) -> Iterator[str]:
    guarded, held = (before.limits, before.datasets) if before else ({}, {})
    if dropped := [metric for metric in guarded if metric not in limits]:
        yield f"The baseline guards {' and '.join(dropped)}, and this check does not."
    if added := [metric for metric in limits if metric not in guarded]:
        yield f"The baseline does not hold {' or '.join(added)}."
    elif any(
        it.outcome is Outcome.NEW and it.metric == TIME and it.dataset in held for it in scores
    ):
        yield f"The baseline holds no {TIME}, as it was recorded under a tracer or profiler."
