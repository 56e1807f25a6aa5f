"""Compare two records of cost, and add the rows and the notes to a result."""

from collections.abc import Iterator, Mapping
from statistics import fmean

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome, most_urgent
from pytest_tadeval.baselines.record import WHOLE_SUITE
from pytest_tadeval.cost.meter import Cost
from pytest_tadeval.cost.record import CostRecord, DatasetCost
from pytest_tadeval.cost.rule import (
    FILLS_SHARED,
    NOT_TIMED,
    allowed_rise,
    growth,
    is_worse,
    value_of,
)
from pytest_tadeval.verdict.result import Result, Row
from pytest_tadeval.wording import PEAK, STATE, TIME, some, value_text

_UNMEASURED = {TIME: NOT_TIMED, PEAK: "not traced, as the detector is untouched"}


def with_costs(
    result: Result,
    stored: CostRecord | None,
    after: CostRecord | None,
    costs: Mapping[str, Cost] | None = None,
) -> Result:
    """Add the verdict on each dataset's cost. A metric that the baseline lacks fails nothing.

    `stored` is None if there is no baseline at all. `costs` has the measurements behind `after`.
    Without them, a step of the workload is shown as one microsecond.
    """
    before, after, costs = stored or CostRecord({}, {}), after or CostRecord({}, {}), costs or {}
    rows = [
        _row(name, metric, before.datasets.get(name), now, limit, costs.get(name))
        for name, now in after.datasets.items()
        for metric, limit in after.limits.items()
    ]
    notes = list(_on_drops(rows, after, costs))
    outcomes = [row.outcome for row in rows if row.outcome is not Outcome.NEW]
    if dropped := [metric for metric in before.limits if metric not in after.limits]:
        notes.append(f"The baseline guards {' and '.join(dropped)}, and this check does not.")
        outcomes.append(Outcome.NOT_COMPARABLE)
    # Where a whole dataset is new to a baseline that guards cost, the check itself says so.
    lacking = {
        row.metric: None
        for row in rows
        if row.outcome is Outcome.NEW and (row.dataset in before.datasets or not before.limits)
    }
    if lacking and stored:
        notes.append(f"The baseline holds no {' or '.join(lacking)}, which --tad-refresh will add.")
    means = [_mean(rows, metric) for metric in after.limits if len(after.datasets) > 1]
    return result.joined(most_urgent(outcomes), (*means, *rows), notes)


def moved(metric: str, before: DatasetCost | None, now: DatasetCost, limit: float) -> Outcome:
    """The outcome of one metric on one dataset."""
    if value_of(metric, now) is None:
        return Outcome.NOT_CHECKED
    if before is None or value_of(metric, before) is None:
        return Outcome.NEW
    if is_worse(metric, beside(before, now), now, limit):
        return Outcome.REGRESSED
    # A busy machine hides some waiting, and an earlier test hides a shared leak. Neither is a gain.
    as_before = replace(now, waiting=before.waiting, has_table=True)
    is_better = is_worse(metric, as_before, beside(before, now), limit)
    return Outcome.IMPROVED if is_better else Outcome.UNCHANGED


def beside(before: DatasetCost, now: DatasetCost) -> DatasetCost:
    """The baseline as it bears on a run. A state sized only at the end meets the stored end."""
    return replace(before, state=before.state[-len(now.state) :], batch=now.batch)


def _row(
    name: str,
    metric: str,
    before: DatasetCost | None,
    now: DatasetCost,
    limit: float,
    cost: Cost | None,
) -> Row:
    row = Row(name, metric, moved(metric, before, now, limit), higher_is_better=False)
    if row.outcome is Outcome.NOT_CHECKED:
        return replace(row, note=_UNMEASURED.get(metric, ""))
    reference = beside(before, now) if before and row.outcome is not Outcome.NEW else now
    unit = cost.unit if cost and metric == TIME else 1.0
    value, was = (round((value_of(metric, it) or 0) * unit, 4) for it in (now, reference))
    tolerance = round(allowed_rise(metric, reference, limit) * unit, 4)
    return replace(
        row,
        now=value,
        baseline=None if reference is now else was,
        tolerance=tolerance,
        detectable=tolerance,
        span=was or 1.0,
        note=_row_note(metric, now, cost.unseen if cost else ()),
    )


def _row_note(metric: str, now: DatasetCost, unseen: tuple[str, ...]) -> str:
    if rate := growth(metric, now):
        return f"still growing by {value_text(metric, rate)} a point"
    if metric == PEAK and now.fills_shared:
        return "still growing outside the detector"
    return f"without what is inside {', '.join(unseen)}" if metric == STATE and unseen else ""


def _mean(rows: list[Row], metric: str) -> Row:
    """The suite's row. It only sums up, as each dataset is judged by itself."""
    rows = [row for row in rows if row.metric == metric]
    worst, means = min(rows, key=lambda row: row.outcome.urgency), {}
    for field in ("now", "baseline", "tolerance", "detectable", "span"):
        values = [getattr(row, field) for row in rows]
        means[field] = None if None in values else round(fmean(values), 4)
    return replace(worst, dataset=WHOLE_SUITE, **means)


def _on_drops(rows: list[Row], after: CostRecord, costs: Mapping[str, Cost]) -> Iterator[str]:
    """Describe each metric's worst drop."""
    drops = [row for row in rows if row.outcome is Outcome.REGRESSED]
    # A larger state takes more memory too, which needs no note of its own.
    larger = {row.dataset for row in drops if row.metric == STATE}
    drops = [row for row in drops if row.metric != PEAK or row.dataset not in larger]
    for metric in dict.fromkeys(row.metric for row in drops):
        worst, *others = sorted(
            (it for it in drops if it.metric == metric), key=lambda it: -it.share
        )
        now, cost = after.datasets[worst.dataset], costs.get(worst.dataset)
        start = f"On {worst.dataset}, it" if len(after.datasets) > 1 else "It"
        yield start + _on_drop(worst, now)
        if others:
            yield f"{metric} also passed its limit on {some([row.dataset for row in others])}."
        if metric == TIME and cost and not now.batch:
            yield cost.slowing or "The time for a point does not grow with the stream."


def _on_drop(row: Row, now: DatasetCost) -> str:
    """The rest of a note that starts with "It"."""
    value, was = row.now or 0, row.baseline or 1
    figures = f"{value_text(row.metric, value)}, from {value_text(row.metric, was)}"
    factor = f"{value / was:,.{0 if value >= 10 * was else 1}f} times"
    limit = value_text(row.metric, was + (row.tolerance or 0))
    if row.metric == TIME:
        waits = f" It waits for {now.waiting}% of that time." if now.waiting else ""
        return f" is {factor} slower: a point takes {figures}. The limit is {limit}.{waits}"
    what, rate = "state" if row.metric == STATE else "peak memory", growth(row.metric, now)
    pace = f"{value_text(row.metric, rate)} a point" if rate else "more than it did"
    if row.loss > (row.tolerance or 0):
        trend = f"grows with the stream by {pace}" if rate else "does not grow with the stream"
        return f"s {what} is {factor} larger: {figures}. The limit is {limit}. It {trend}."
    if row.metric == PEAK and now.fills_shared:
        return f" {FILLS_SHARED}."
    return f"s {what} grows with the stream by {pace}, and has reached {figures}."
