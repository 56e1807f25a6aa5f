"""Which checks get a new baseline, and what it holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome, most_urgent
from pytest_tadeval.baselines.record import Key, Record, Step, StepRow, digest
from pytest_tadeval.verdict import accepted
from pytest_tadeval.verdict.check import Check
from pytest_tadeval.verdict.comparison import Remedy
from pytest_tadeval.verdict.explain.results import result_of
from pytest_tadeval.verdict.measurement import Measurement, digest_of_all
from pytest_tadeval.verdict.noise.judge import as_recorded, weigh_values
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.recording import record, seeds_wanted, with_heading
from pytest_tadeval.verdict.result import ROUNDING, Proposal, Result
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.wording import COST_METRICS, some

MOST_STEPS = 60
"""A baseline remembers so many updates, which is more than a year of weekly ones."""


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
    """Store only those that ask no less than the old ones (--tad-refresh)."""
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
            return result
        is_safe = remedy is Remedy.REFRESH or (remedy is Remedy.PRUNE and self.prune)
        due = tuple(_reasons_to_refresh(check, replaced)) if remedy is not Remedy.UPDATE else ()
        result = replace(result, due=due, accept_with=remedy.value if result.failed else ())
        accepts = self.accept or (self.refresh and is_safe)
        proposes = self.propose and (result.failed or result.outcome.moved or bool(result.changes))
        if not (accepts or proposes or self._is_missing(result)):
            if self.refresh and result.loosened:
                return result.noted(
                    "--tad-refresh stores no looser guard. That needs --tad-update."
                )
            return result
        new, result = _new_baseline(check, result)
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
    needs = (
        {obstacle.remedy for obstacle in check.comparison.obstacles} if check.comparison else set()
    )
    unexplained = result.outcome is Outcome.NOT_COMPARABLE and not needs
    cost_fails = check.cost and check.stored and check.cost.outcome.fails
    if result.outcome is Outcome.REGRESSED or result.loosened or unexplained or cost_fails:
        return Remedy.UPDATE
    return next((it for it in (Remedy.UPDATE, Remedy.PRUNE) if it in needs), Remedy.REFRESH)


def _reasons_to_refresh(check: Check, replaced: Record | None) -> Iterator[str]:
    comparison, result = check.comparison, check.result
    if comparison is None:
        return
    if comparison.changes or comparison.obstacles:
        yield "new data or metrics"
    if replaced is None:
        yield "a new name"
    if any(row.outcome is Outcome.NEW and row.metric in COST_METRICS for row in result.scores):
        yield "new data or metrics"
    if result.outcome is Outcome.IMPROVED:
        yield "gains"
    elif comparison.measured and comparison.stored:
        yield from _out_of_date(result, comparison.measured, comparison.stored, check.settings)


def _out_of_date(
    result: Result, measured: Measurement, stored: Record, settings: CheckSettings
) -> list[str]:
    """Return why the stored values must be measured again under their own conditions, if at all."""
    if any(part.rows is None for part in stored.datasets.values()):
        return ["an older format"]
    rules = any(str(run.rule) != stored.datasets[it].alerts for it, run in measured.runs.items())
    if rules or stored.code != digest_of_all(measured.runs.values()).code:
        return ["edited code"]
    rows = [row for row in result.scores if row.row in measured.metrics and row.note != ROUNDING]
    moved = result.outcome is Outcome.MOVED_SCORES or any(
        row.outcome.urgency < Outcome.UNCHANGED.urgency for row in rows
    )
    # An unrepeatable detector never gives its stored values again, and its noise is worth no diff.
    if moved and (stored.seeding != "unrepeatable" or result.outcome is Outcome.IMPROVED):
        return ["other scores"]
    is_random = stored.seeding in ("seeded", "unrepeatable")
    could_try = stored.seeding == "untried" and measured.subject.repeatable
    wants_more = settings.seeds > stored.seeds and (
        could_try or (is_random and seeds_wanted(stored, settings) > stored.seeds)
    )
    return ["another number of seeds"] if wants_more or settings.halves_seeds_of(stored) else []


def _new_baseline(check: Check, result: Result) -> tuple[Record, Result]:
    """Return the baseline that stores a result, and the result with the runs that this took."""
    __tracebackhide__ = True
    stored, settings, (measured, comparable) = check.stored, check.settings, check.shown
    is_move = bool(check.comparison and (check.comparison.changes or check.comparison.obstacles))
    costs = tuple(row for row in result.scores if row.metric in COST_METRICS)
    quality = most_urgent(row.outcome for row in result.scores if row.metric not in COST_METRICS)
    # A drop that a person accepts starts the baseline anew. Otherwise it builds on the old one.
    earlier = [stored] if stored and not (comparable and quality.fails) else []
    if earlier and comparable:
        new, measured = _refreshed(result, measured, comparable, settings)
        if hidden := _on_hidden_drops(new, settings):
            # Moving on would forget the drop, so the baseline stays under its old conditions.
            result, is_move = result.noted(hidden), False
            new = new if comparable is stored else earlier[0]
        earlier.append(new)
    if is_move or not earlier:
        # The seeds that the check has run serve again, if they were of today's rows.
        is_same = (
            measured.subject is check.today.subject
            and measured.metrics.keys() == check.today.metrics.keys()
        )
        spent = (
            (0, 0.0)
            if is_same
            else (measured.run_count - 1, measured.seconds - check.today.seconds)
        )
        new, measured = record(
            measured if is_same else check.today, settings, stored if earlier else None
        )
        new, measured = (
            accepted.under_new_conditions(earlier, new, settings),
            measured.counting(*spent),
        )
    if quality in (Outcome.NEW, Outcome.NOT_COMPARABLE):
        shown = result_of(measured, quality, as_recorded(new, quality, settings))
        result = replace(result, scores=shown.scores + costs, totals=shown.totals)
    new = replace(new, cost=check.cost and check.cost.to_store(measured.subject))
    if stored:
        new = replace(new, steps=_steps(check, stored, is_move))
        # A new version of a library is no reason to change a file.
        new = stored if replace(new, libraries=stored.libraries) == stored else new
    return new, replace(result, runs=measured.run_count, seconds=measured.seconds)


def _refreshed(
    result: Result, measured: Measurement, stored: Record, settings: CheckSettings
) -> tuple[Record, Measurement]:
    """Return the baseline under its own conditions, after a check that found no drop."""
    __tracebackhide__ = True
    if _out_of_date(result, measured, stored, settings):
        new, measured = record(measured, settings, stored)
        stored = accepted.under_same_conditions(stored, new, settings)
    return with_heading(stored, measured, settings), measured


def _on_hidden_drops(new: Record, settings: CheckSettings) -> str:
    """Say so if all the seeds together prove a drop that the check's few did not."""
    rows = weigh_values(new, SeedValues.of(new), settings, new.seeds).rows if new.accepted else ()
    if drops := sorted({row.metric for row in rows if row.outcome is Outcome.REGRESSED}):
        return (
            f"All {new.seeds} seeds prove a drop in {some(drops)}, which this update does not "
            "accept. The next check will fail and show it."
        )
    return ""


def _steps(check: Check, stored: Record, is_move: bool) -> tuple[Step, ...]:
    """Add this update to the steps, if it accepts a failure or moves to new conditions."""
    result = check.result
    is_forced = _remedy(check) is Remedy.UPDATE and (result.outcome.fails or is_move)
    if not (is_move or is_forced):
        return stored.steps
    leading = {name for name, _ in stored.leading_rows}
    rows = tuple(
        StepRow(
            row.dataset,
            row.metric,
            row.outcome,
            _short(row.baseline),
            _short(row.now),
            row.higher_is_better,
        )
        for row in result.scores
        if row.baseline is not None
        and (
            row.outcome is Outcome.REGRESSED
            or (row.dataset in leading and row.metric not in COST_METRICS)
        )
    )
    judged = most_urgent([Outcome.UNCHANGED, *(row.outcome for row in rows)])
    obstacles = check.comparison.obstacles if check.comparison else ()
    step = Step(
        number=stored.steps[-1].number + 1 if stored.steps else 1,
        left=stored.conditions,
        outcome=most_urgent([judged, Outcome.NOT_COMPARABLE]) if is_forced else judged,
        changes=(*result.changes, *(obstacle.change for obstacle in obstacles)),
        rows=rows,
    )
    return (*stored.steps[1 - MOST_STEPS :], step)


def _short(value: float | None) -> float | None:
    return value and float(f"{value:.6g}")
