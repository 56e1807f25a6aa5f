"""`tad_baseline.check`: a check, and what each outcome means for the test."""

import os
import shlex
import sys

import pytest
from msgspec.structs import replace

from pytest_tadeval.plugin.attempt import Attempt
from pytest_tadeval.plugin.inventory import full_name
from pytest_tadeval.plugin.orphans import rename_hint, shifted_ids
from pytest_tadeval.verdict.check import check, describe
from pytest_tadeval.verdict.explain.failure import explain
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.verdict.samples import Chosen, Samples, Subject
from pytest_tadeval.verdict.tolerances import Cost, Tolerance


class Guard:
    """What `tad_baseline` gives."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    def __repr__(self) -> str:
        return "<tad_baseline>"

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
        """Fail the test if the scores are below the baseline by more than seed noise explains.

        `name` tells several checks in one test apart. `tolerance` is a share of each metric's
        range, or a mapping from metrics to drops in their own units. In a suite it governs the
        means, and `dataset_tolerance` each dataset. `seeds` bounds the runs. `exact` fails on any
        change of the scores. `cost` also guards the time for a point and the size of the state.
        """
        __tracebackhide__ = True
        attempt, options = self._attempt, self._attempt.options
        limits = options.limits.overridden(
            tolerance, seeds, dataset_tolerance=dataset_tolerance, exact=exact, cost=cost
        )
        samples = Samples(run_or_suite, metrics, jobs=options.jobs)
        key = attempt.claim(run_or_suite, name)
        stored = attempt.store.get(key)

        result = check(samples, stored, limits, allow_constant=allow_constant)
        changed = result.outcome is not Outcome.UNCHANGED
        if result.outcome.guarded and (
            doubts := shifted_ids(attempt.item, key, samples, changed=changed)
        ):
            result = result if result.outcome.fails else describe(samples, Outcome.NOT_COMPARABLE)
            result = result.noted(*doubts)
        result = options.policy.decide(result, samples, stored, limits)
        if result.outcome is Outcome.NEW:
            result = result.noted(*rename_hint(attempt.item.config, key, samples))
        result = replace(result, name=key.check, key=key)
        attempt.add(result, samples, stored)

        if result.failed and result.outcome is Outcome.NEW and options.baseline:
            advice = f"It is recorded: review and commit {attempt.store.located(key).file}"
            attempt.fail_later(explain(result, advice), sys._getframe(1))
        elif result.failed:
            attempt.failure = AssertionError(explain(result, *self._advice(result)))
            raise attempt.failure
        return result

    def _advice(self, result: Result) -> list[str]:
        command = _command(self._attempt.item)
        if result.outcome is Outcome.CONSTANT:
            return ["If that is intended, pass allow_constant=True.", f"Rerun:  {command}"]
        if all(score.now is None for score in result.scores):
            return ["No metric has a value now, so nothing can be recorded.", f"Rerun:  {command}"]
        if result.outcome is Outcome.NEW:
            return [f"Record: {command} --tad-update"]
        return [f"Rerun:  {command}", f"Accept: {command} --tad-update"]


def _command(item: pytest.Item) -> str:
    """What runs this one test from the folder where pytest was started."""
    folder = item.config.invocation_params.dir
    path = item.path.relative_to(folder) if item.path.is_relative_to(folder) else item.path
    flags = [flag for flag in ("--tad-exact", "--tad-all-seeds") if item.config.getoption(flag)]
    return " ".join(["pytest", quoted(f"{path.as_posix()}::{full_name(item)}"), *flags])


def quoted(word: str, windows: bool = os.name == "nt") -> str:
    """Quote a word for the shell. On Windows, PowerShell's quotes serve where cmd's cannot.

    >>> print(quoted("t[a b]", windows=True), quoted("t[$it's]", windows=True))
    "t[a b]" 't[$it''s]'
    """
    if not windows:
        return shlex.quote(word)
    return "'{}'".format(word.replace("'", "''")) if set(word) & set('"%$`') else f'"{word}"'
