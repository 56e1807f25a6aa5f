"""`tad_baseline.check`: a check, and what each outcome means for the test."""

import sys
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.errors import InputError
from pytest_tadeval.plugin.attempt import Attempt
from pytest_tadeval.plugin.positions import shifted_id
from pytest_tadeval.verdict.check import check, with_obstacle
from pytest_tadeval.verdict.explain.failure import explain
from pytest_tadeval.verdict.measurement import Chosen, Subject, listed
from pytest_tadeval.verdict.result import Result
from pytest_tadeval.verdict.tolerances import Cost, Tolerance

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
        own = attempt.store.get(key)
        stored_as = key if own else attempt.resized_from(key, run_or_suite)
        stored = own or attempt.store.get(stored_as)
        checked = check(run_or_suite, stored, settings, listed(metrics))
        if checked.stored and (doubt := shifted_id(attempt.item, key, checked)):
            checked = with_obstacle(checked, doubt)
        result = options.policy.decide(checked, own)
        result = replace(result, name=key.check, key=key if result.proposal else stored_as)
        if stored_as != key:
            result = result.noted(f"It is judged against the baseline of {stored_as.check}.")
            if not options.policy.stores(result):
                attempt.borrow(stored_as, key)
        attempt.add(result, checked)

        if result.failed and result.outcome is Outcome.NEW and options.policy.baseline:
            attempt.fail_later(explain(result), sys._getframe(1))
        elif result.failed:
            way_out = [_ALLOW_CONSTANT] if result.outcome is Outcome.CONSTANT else []
            attempt.failure = AssertionError(explain(result, *way_out))
            raise attempt.failure
        return result
