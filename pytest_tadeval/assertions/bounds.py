"""Limits on metrics: fixed numbers, or what a reference implementation scores."""

import math
import warnings
from collections.abc import Iterator, Mapping
from numbers import Real
from statistics import fmean

from msgspec.structs import replace
from numpy import timedelta64

from pytest_tadeval.assertions.failures import failure, require_working_predict
from pytest_tadeval.cost.rule import NOT_TIMED
from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming import Budgets, Metric, Run, Suite, metric, runs_of
from pytest_tadeval.streaming.measures.cost import cost_of, settle_time
from pytest_tadeval.streaming.suite import input_difference
from pytest_tadeval.streaming.thresholds import AtLeast
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.verdict.check import check
from pytest_tadeval.verdict.conditions.recorded import with_own_alerts_as_labels
from pytest_tadeval.verdict.explain.failure import explain
from pytest_tadeval.verdict.measurement import Chosen, Measurement, Subject, listed
from pytest_tadeval.verdict.tolerances import CheckSettings, Tolerance
from pytest_tadeval.verdict.update.recording import record_seeds
from pytest_tadeval.wording import TIME, count

Bounds = Mapping[str | Metric, float]

# A mean of exact shares can miss a round limit in its last bit.
_ROUNDING = 1e-12


def assert_at_least(result: Run | Suite, limits: Bounds | None = None, /, **named: float) -> None:
    """Fail unless each metric reaches its limit.

    Args:
        result: A run, or a suite, which is judged by its means. The metric must have a value on
            each of its datasets that has anomalies.
        limits: Limits for metrics with settings, as in `{metric("vus_pr", window=50): 0.3}`.
        named: The least value of each metric, as in `auroc=0.8`.

    >>> run = Run.from_scores([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], name="pump", detector="Mine")
    >>> assert_at_least(run, auroc=0.7)
    >>> assert_at_least(run, auroc=0.8)
    Traceback (most recent call last):
    AssertionError: Mine on pump (seed 0) misses a limit:
      auroc is 0.75, below 0.8 by 0.05
    """
    _assert_limits(result, limits or {}, named, at_least=True)


def assert_at_most(result: Run | Suite, limits: Bounds | None = None, /, **named: float) -> None:
    """Fail if a metric for which lower is better exceeds its limit.

    Args:
        result: A run, or a suite, which is judged by its means. The metric must have a value on
            each of its datasets that has anomalies.
        limits: Limits for metrics with settings, as in `{metric("vus_pr", window=50): 0.3}`.
        named: The greatest value of each metric, as in `false_alert_rate=0.01`.

    >>> run = Run.from_scores([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], threshold=0.5)
    >>> assert_at_most(run, false_alert_rate=0.01)
    """
    _assert_limits(result, limits or {}, named, at_least=False)


def assert_not_worse(
    run: Subject,
    reference: Subject,
    *,
    metrics: Chosen = None,
    tolerance: Tolerance = None,
    seeds: int | None = None,
    exact: bool = False,
    jobs: int = 1,
) -> None:
    """Fail if a run or a suite is worse than a reference on the same data, beyond seed noise.

    Args:
        run: The run or the suite of the new detector.
        reference: That of the detector which it replaces. Its threshold may differ, but it must
            have a threshold or alerts of its own if the new detector has.
        metrics: The metrics to compare. The default is what a check would guard.
        tolerance: The drop that always passes, as in `tad_baseline.check`.
        seeds: The most seeds to run for each side (64).
        exact: Whether the scores must be the same apart from rounding, as those of an exported
            or ported model should be.
        jobs: The number of processes that share the seeds.

    >>> from pytest_tadeval import Run
    >>> old = Run.from_scores([0, 0, 1, 0], [0.1, 0.9, 0.8, 0.2], name="pump")
    >>> new = Run.from_scores([0, 0, 1, 0], [0.1, 0.3, 0.8, 0.2], name="pump")
    >>> assert_not_worse(new, old)
    """
    defaults = CheckSettings(same_detector=False, jobs=jobs)
    settings = defaults.overridden(tolerance, seeds, exact=exact)
    metrics = listed(metrics)
    old = Measurement.of(with_own_alerts_as_labels(reference), metrics, jobs)
    if not old.has_values:
        reasons = "; ".join(dict.fromkeys(map(old.why_undefined, old.metrics)))
        raise AssertionError(f"The reference has no score to compare with: {reasons}.")
    if difference := _difference(runs_of(run), runs_of(reference)):
        raise AssertionError(
            f"{run.detector} on {run.name} is not comparable with the reference on "
            f"{reference.name}: {difference}."
        )
    stored, _ = record_seeds(old, settings)
    result = replace(check(run, stored, settings, metrics).result, changes=())
    if result.failed:
        raise AssertionError(
            explain(result, f"The baseline here is the reference, {reference.detector}.")
        )


def _difference(new: Mapping[str, Run], old: Mapping[str, Run]) -> str:
    """Say in what the inputs of two sides differ. The text is empty if they are the same."""
    # A check would put such a run back under the budgets, and so would never see its alerts.
    unjudged = (
        f"on {name} it has its own alert rule ({run.rule}), and the reference has only budgets. "
        "Give both a threshold=, or pass threshold='budgets' to both to compare their scores alone"
        for name, run in new.items()
        if run.rule.ships and not run.only_alerts and isinstance(old[name].rule, Budgets)
    )
    return input_difference(new, old) or next(unjudged, "")


def _assert_limits(
    result: Run | Suite, limits: Bounds, named: Mapping[str, float], *, at_least: bool
) -> None:
    runs_of(result)
    if not isinstance(limits, Mapping) or not (limits or named):
        example = "auroc=0.8" if at_least else "false_alert_rate=0.01"
        raise InputError(f"There is nothing to check. Give a limit by name, as in {example}.")
    misses = []
    for name, limit in [*limits.items(), *named.items()]:
        wanted = metric(name)
        _check_limit(wanted, limit, at_least)
        if wanted.of_alerts:
            require_working_predict(result)
            for run in runs_of(result).values():
                if run.constant and run.rule.fixes_count and run.labels.any():
                    raise failure(run, "has constant scores, so its alerts would be made up.")
        first = _strictly(result, wanted)
        seems_slow = wanted.name == TIME and not isinstance(first, Undefined) and first > limit
        value = _settled_time(result) if seems_slow else first
        if value is None:
            warnings.warn(f"{TIME} is {NOT_TIMED}.", stacklevel=3)
        elif isinstance(value, Undefined):
            misses.append(f"{wanted.name} is undefined: {value.reason}")
        elif (gap := limit - value if at_least else value - limit) > _ROUNDING:
            side = "below" if at_least else "above"
            worst = _worst_datasets(result, wanted)
            misses.append(f"{wanted.name} is {value:.4g}, {side} {limit:g} by {gap:.2g}{worst}")
        elif wanted.name == "detection_delay":
            misses += _unseen_misses(result, limit)
    if misses:
        amount = "a limit" if len(misses) == 1 else f"{len(misses)} limits"
        raise failure(result, f"misses {amount}:", misses)


def _strictly(result: Run | Suite, wanted: Metric) -> float:
    """Return a metric's value. A mean is undefined if it leaves out a dataset with anomalies.

    Otherwise a detector that falls silent on most datasets would be judged by the others alone.
    """
    for run in result.runs.values() if isinstance(result, Suite) and not wanted.corpus else ():
        value = run.metrics[wanted]
        if isinstance(value, Undefined) and run.labels.any() and not wanted.unsuited(run.points):
            return Undefined(f"on {run.name}, {value.reason}")
    return result.metrics[wanted]


def _unseen_misses(result: Run | Suite, limit: float) -> Iterator[str]:
    """Point out missed incidents if the limit is so long that a silent detector would meet it."""
    runs = runs_of(result).values()
    if not (missed := sum(run.totals.incidents - run.totals.found for run in runs)):
        return
    silent = Suite.from_runs(run.under(AtLeast(math.nan)) for run in runs)  # No score reaches NaN.
    if (most := silent.metrics["detection_delay"]) <= limit + _ROUNDING:
        yield (
            f"it misses {count(missed, 'incident')}, which detection_delay cannot show. A miss "
            f"counts as the incident's length, so a detector that never alerts gets {most:.4g}. "
            "To require only some of the incidents, use assert_detects(..., within=)."
        )


def _settled_time(result: Run | Suite) -> float | None:
    """Measure the time again, as one run can be disturbed. Under a tracer, there is no telling."""
    runs = [run for run in runs_of(result).values() if run.repeatable]
    if any(cost_of(run).traced for run in runs):
        return None
    settle_time(runs)
    return fmean(cost_of(run).time_per_point for run in runs)


def _check_limit(wanted: Metric, limit: object, at_least: bool) -> None:
    if not isinstance(limit, Real) or isinstance(limit, timedelta64) or not math.isfinite(limit):
        unit = " of seconds, or of rows on data without times" * (wanted.name == "detection_delay")
        raise InputError(
            f"The limit of {wanted.name} must be a finite number{unit}, not {limit!r}."
        )
    if wanted.higher_is_better != at_least:
        better, other = ("lower", "at_most") if at_least else ("higher", "at_least")
        raise InputError(f"A {better} {wanted.name} is better, so limit it with assert_{other}.")


def _worst_datasets(result: Run | Suite, wanted: Metric) -> str:
    if isinstance(result, Run) or wanted.corpus:
        return ""
    values = [(run.metrics[wanted], run.name) for run in result.runs.values()]
    defined = [pair for pair in values if not isinstance(pair[0], Undefined)]
    worst = sorted(defined, reverse=not wanted.higher_is_better)[:3]
    return "; worst on " + ", ".join(f"{name} ({value:.3g})" for value, name in worst)
