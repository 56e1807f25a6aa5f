"""Which checks get a new baseline."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import Key, Record, digest
from pytest_tadeval.verdict.check import Check
from pytest_tadeval.verdict.conditions.comparison import Remedy
from pytest_tadeval.verdict.conditions.mismatches import rescaled
from pytest_tadeval.verdict.result import Proposal, Result
from pytest_tadeval.verdict.update.baseline import new_baseline, out_of_date
from pytest_tadeval.wording import COST_METRICS, some

_NO_VALUES = (
    "No metric has a value on today's data, so the baseline stays as it is. "
    "To give it up, remove the check and run --tad-prune."
)


class UpdatePolicy(Struct, frozen=True):
    """Which baselines a session was asked for."""

    update: bool = False
    """Store every baseline that is missing or out of date, drops included (--tad-update)."""
    baseline: bool = False
    """Store the missing ones, whose tests still fail (--tad-baseline)."""
    propose: bool = False
    """Store nothing, but attach baselines to the results, for `accept` (a JSON report)."""
    refresh: bool = False
    """Store every baseline that accepts no drop (--tad-refresh)."""
    prune: bool = False
    """Let a refresh drop the series that are gone (--tad-prune)."""

    def decide(self, check: Check, replaced: Record | None) -> Result:
        """Return the result with the baseline that would store it, if one is wanted and allowed.

        `replaced` is what is now stored under the check's name. The check may have been judged
        against the baseline of its former name.
        """
        result = check.result
        if result.outcome is Outcome.CONSTANT or not check.today.has_values:
            return result.noted(_NO_VALUES) if check.stored else result
        remedy = _remedy(check)
        is_safe = remedy is Remedy.REFRESH or (remedy is Remedy.PRUNE and self.prune)
        due = tuple(_reasons_to_refresh(check)) if remedy is not Remedy.UPDATE else ()
        result = replace(result, due=due, accept_with=remedy.value if result.failed else ())
        accepts = self.update or (self.refresh and is_safe)
        proposes = self.propose and (result.failed or result.outcome.moved or bool(result.changes))
        if not (accepts or proposes or self._is_missing(result)):
            guards_less = result.outcome is Outcome.NOT_COMPARABLE and _unguarded(check)
            is_refused = self.refresh and (guards_less or not result.failed)
            return result.noted(_why_refused(check)) if is_refused else result
        new, result = new_baseline(check, result, is_forced=remedy is Remedy.UPDATE)
        if new == replaced and not result.failed:
            return replace(result, due=())
        proposal = Proposal(new, digest(replaced))
        return replace(result, seeding=new.seeding, accepted=accepts, proposal=proposal)

    def stores(self, result: Result) -> bool:
        """Tell whether the result's baseline is written, and not just reported."""
        return result.proposal is not None and (result.accepted or self._is_missing(result))

    def records(self, results: Iterable[Result]) -> dict[Key, Record]:
        """Return all that the session writes."""
        due = filter(self.stores, results)
        return {each.key: each.proposal.record for each in due if each.key and each.proposal}

    def withhold(self, result: Result) -> Result:
        """Take the baseline from a check whose test did not pass, which must write nothing."""
        return replace(result, accepted=False, proposal=None) if self.stores(result) else result

    def _is_missing(self, result: Result) -> bool:
        return self.baseline and result.outcome is Outcome.NEW


def _remedy(check: Check) -> Remedy:
    """Return the least that it takes to store this result."""
    result = check.result
    is_lower = any(row.loss > 0 for row in result.scores if row.metric not in COST_METRICS)
    has_dropped = result.outcome is Outcome.REGRESSED or (
        result.exact and result.failed and is_lower
    )
    if has_dropped or result.loosened or _unguarded(check) or _may_be_loosened(check):
        return Remedy.UPDATE
    needs = [obstacle.remedy for obstacle in check.comparison.obstacles]
    return next((it for it in (Remedy.UPDATE, Remedy.PRUNE) if it in needs), Remedy.REFRESH)


def _why_refused(check: Check) -> str:
    loss = f"would not guard {some(names)}" if (names := _unguarded(check)) else "would be looser"
    return f"It is not refreshed, because the new baseline {loss}. That needs --tad-update."


def _unguarded(check: Check) -> list[str]:
    """Name the stored metrics that have no value on any of today's data, or other settings."""
    today, stored = check.today, check.stored
    if stored is None:
        return []
    held = {metric for (_, metric), values in stored.rows.items() if values[0] is not None}
    held -= {metric for (_, metric), value in today.first.values.items() if value is not None}
    if not any(run.points.dataset.unlabelled for run in today.runs.values()):
        # Labels are a better guard than agreement with the old alerts.
        held -= {it for part in stored.datasets.values() if part.unlabelled for it in part.metrics}
    elif not any(run.labels.any() for run in today.runs.values()):
        # A baseline without any alert cannot show that the detector has fallen silent.
        alerting = [it for it in stored.datasets.values() if it.incidents and it.incidents.starts]
        held |= {metric for part in alerting for metric in part.metrics}
    return sorted({*held, *rescaled(stored, today.scales, today.floors)})


def _may_be_loosened(check: Check) -> bool:
    """Tell whether a drop passes by a wide tolerance, where format 1 cannot say if that is new."""
    is_unknown = check.stored is not None and check.stored.tolerance is None
    return is_unknown and any(row.needs_wide_tolerance for row in check.result.scores)


def _reasons_to_refresh(check: Check) -> Iterator[str]:
    result, (measured, comparable) = check.result, check.compared
    has_new_rows = comparable and any(row.outcome is Outcome.NEW for row in result.scores)
    if check.comparison.has_moved or has_new_rows:
        yield "new data or metrics"
    if result.outcome is Outcome.IMPROVED:
        yield "gains"
    elif comparable and (reason := out_of_date(result, measured, comparable, check.settings)):
        yield reason
