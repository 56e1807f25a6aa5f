"""`tad_baseline.check`: a check, and what each outcome means for the test."""

import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.errors import InputError
from pytest_tadeval.plugin import orphans
from pytest_tadeval.plugin.attempt import Attempt
from pytest_tadeval.streaming import Suite
from pytest_tadeval.verdict.check import Check, check, with_obstacle
from pytest_tadeval.verdict.explain.failure import explain
from pytest_tadeval.verdict.measurement import Chosen, Subject, listed
from pytest_tadeval.verdict.result import Result
from pytest_tadeval.verdict.tolerances import Cost, Tolerance
from pytest_tadeval.wording import check_title

_Checker = Callable[[Record | None], Check]
_ALLOW_CONSTANT = "If that is intended, pass allow_constant=True."


class BaselineFixture:
    """The type of `tad_baseline`, whose method `check` compares a run with its baseline."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    if not TYPE_CHECKING:  # A type checker should still say that it cannot be called.

        def __call__(self, *args, **kwargs):
            raise InputError("tad_baseline is not a function. Call tad_baseline.check(run).")

    def check(
        self,
        run_or_suite: Subject,
        *,
        name: str | None = None,
        metrics: Chosen = None,
        tolerance: Tolerance = None,
        dataset_tolerance: Tolerance = None,
        seeds: int | None = None,
        exact: bool | None = None,
        cost: Cost | None = None,
        allow_constant: bool = False,
    ) -> Result:
        """Fail the test if a metric is below its baseline by more than seed noise explains.

        Args:
            run_or_suite: What `tad_run`, `tad_suite` or `Run.from_scores` returned.
            name: Tells several checks of one test apart. The default is the dataset's name.
            metrics: The names of the metrics to guard, or `metric(name, **settings)`. The default
                depends on the dataset and on the alert rule.
            tolerance: The drop that always passes, as a share of each metric's range (0.01). A
                mapping gives drops in each metric's own units, as in `{"lost_incidents": 2}`.
            dataset_tolerance: In a suite, the drop that one dataset may have. `tolerance` then
                applies to the means alone.
            seeds: The most seeds to record or to run (64). Fewer seeds detect less.
            exact: Whether any change of the scores fails the check, even one for the better.
            cost: Whether to guard time and memory too. A mapping gives the factor by which each
                may rise, as in `{"time_per_point": 3}`.
            allow_constant: Whether a detector may give every point the same score.

        Returns:
            The result of a check that passed, with a row for each metric in `scores`.
        """
        attempt, options = self._attempt, self._attempt.options
        settings = replace(
            options.limits.overridden(
                tolerance, seeds, dataset_tolerance=dataset_tolerance, exact=exact, cost=cost
            ),
            allow_constant=allow_constant,
            jobs=options.jobs,
            verbose=attempt.item.config.get_verbosity() > 0,
        )
        key = attempt.claim(run_or_suite, name)
        check_against = partial(check, run_or_suite, settings=settings, metrics=listed(metrics))
        if stored := attempt.store.get(key):
            checked = check_against(stored)
            result = self._decided(checked, key, key)
        else:
            checked, result = self._without_a_baseline(check_against, key, run_or_suite)
        attempt.add(result, checked)

        if result.failed and result.outcome is Outcome.NEW and options.policy.baseline:
            attempt.fail_later(explain(result), sys._getframe(1))
        elif result.failed:
            way_out = [_ALLOW_CONSTANT] if result.outcome is Outcome.CONSTANT else []
            attempt.failure = AssertionError(explain(result, *way_out))
            raise attempt.failure
        return result

    def _without_a_baseline(
        self, check_against: _Checker, key: Key, subject: Subject
    ) -> tuple[Check, Result]:
        """Judge a check that is new or renamed. A new name must not turn a drop into a baseline."""
        attempt, own = self._attempt, self._attempt.unclaimed()
        former = orphans.former_entry(attempt.item.config, key, subject, own)
        if former and (as_renamed := self._as_renamed(check_against, key, former, subject)):
            return as_renamed
        checked = check_against(None)
        result = self._decided(checked, key, key)
        if former and former not in own and result.outcome is Outcome.NEW:
            record = attempt.store.checks(former)[former.check]
            result = result.noted(orphans.on_a_rename(former, record, checked.today))
        return checked, result

    def _as_renamed(
        self, check_against: _Checker, key: Key, former: Key, subject: Subject
    ) -> tuple[Check, Result] | None:
        """Judge a check against its former entry, or return None if it counts as new."""
        attempt, policy = self._attempt, self._attempt.options.policy
        record, is_own = attempt.store.checks(former)[former.check], former in attempt.unclaimed()
        # A suite is named after its datasets, so it gets another name when it gains one.
        is_named_for_data = isinstance(subject, Suite) and key.check == subject.name
        was_resized = is_own and is_named_for_data and bool(record.suite)
        records_unasked = (policy.refresh or policy.baseline) and not policy.update
        if record.detector != subject.detector or not (was_resized or records_unasked):
            return None
        checked = check_against(record)
        if not (was_resized or policy.refresh or checked.result.outcome is Outcome.REGRESSED):
            return None
        result = self._decided(checked, key, former)
        if result.failed and is_own and not was_resized:
            attempt.suspect(former, result, checked)
            return None
        return checked, result

    def _decided(self, checked: Check, key: Key, stored_as: Key) -> Result:
        """Return the result with its name, its key and any baseline that the session wants."""
        attempt = self._attempt
        if checked.stored and (doubt := orphans.shifted_id(attempt.item, key, checked)):
            checked = with_obstacle(checked, doubt)
        result = attempt.options.policy.decide(checked, attempt.store.get(key))
        if stored_as != key:
            title = check_title(stored_as.test, stored_as.check)
            result = result.noted(f"It is judged against the baseline of {title}.")
            if not attempt.options.policy.stores(result):
                # The entry still guards this check, so it must not be pruned.
                attempt.inventory.used.add(stored_as)
        return replace(result, name=key.check, key=key if result.proposal else stored_as)
