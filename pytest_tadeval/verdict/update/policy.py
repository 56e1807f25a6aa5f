"""Which checks get a new baseline."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import Key, Record, Tolerances, digest
from pytest_tadeval.verdict.check import Check
from pytest_tadeval.verdict.conditions.comparison import Remedy
from pytest_tadeval.verdict.result import Proposal, Result
from pytest_tadeval.verdict.update.baseline import new_baseline, out_of_date
from pytest_tadeval.wording import COST_METRICS, some

_NO_VALUES = "No metric has a value on today's data, so the baseline stays as it is."


@dataclass(frozen=True)
class UpdatePolicy:
    """Which baselines a session was asked for."""

    accept: bool = False
    """Store every baseline that is missing or out of date, drops included (--tad-update)."""
    record_missing: bool = False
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
        __tracebackhide__ = True
        result, remedy = check.result, _remedy(check)
        if remedy is None:
            has_lost_all = check.comparison is not None and not check.today.has_values
            return result.noted(_NO_VALUES) if has_lost_all else result
        is_safe = remedy is Remedy.REFRESH or (remedy is Remedy.PRUNE and self.prune)
        due = tuple(_reasons_to_refresh(check, replaced)) if remedy is not Remedy.UPDATE else ()
        result = replace(result, due=due, accept_with=remedy.value if result.failed else ())
        accepts = self.accept or (self.refresh and is_safe)
        proposes = self.propose and (result.failed or result.outcome.moved or bool(result.changes))
        if not (accepts or proposes or self._is_missing(result)):
            is_refused = self.refresh and not result.failed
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
        return self.record_missing and result.outcome is Outcome.NEW


def _remedy(check: Check) -> Remedy | None:
    """Return the least that it takes to store this result, or None if it cannot be stored."""
    result = check.result
    if result.outcome is Outcome.CONSTANT or not check.today.has_values:
        return None
    is_looser = result.loosened or (check.comparison and check.comparison.unguarded)
    is_lower = any(row.loss > 0 for row in result.scores if row.metric not in COST_METRICS)
    has_dropped = result.outcome is Outcome.REGRESSED or (
        result.exact and result.failed and is_lower
    )
    if has_dropped or is_looser or _may_be_loosened(check):
        return Remedy.UPDATE
    needs = [obstacle.remedy for obstacle in check.comparison.obstacles] if check.comparison else []
    return next((it for it in (Remedy.UPDATE, Remedy.PRUNE) if it in needs), Remedy.REFRESH)


def _why_refused(check: Check) -> str:
    unguarded = check.comparison.unguarded if check.comparison else ()
    loss = f"would not guard {some(unguarded)}" if unguarded else "would be looser"
    return f"It is not refreshed, because the new baseline {loss}. That needs --tad-update."


def _may_be_loosened(check: Check) -> bool:
    """Tell whether a drop passes by a wide tolerance, where format 1 cannot say if that is new."""
    is_unknown = check.stored is not None and check.stored.tolerance is None
    return is_unknown and any(
        Tolerances().share * row.span < row.loss <= (row.tolerance or 0)
        for row in check.result.scores
    )


def _reasons_to_refresh(check: Check, replaced: Record | None) -> Iterator[str]:
    if check.comparison is None:
        return
    if check.comparison.has_moved or any(row.outcome is Outcome.NEW for row in check.result.scores):
        yield "new data or metrics"
    if replaced is None:
        yield "a new name"
    if check.result.outcome is Outcome.IMPROVED:
        yield "gains"
    elif check.pair and (reason := out_of_date(check.result, *check.pair, check.settings)):
        yield reason
