"""Checks for bugs that scores barely show."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pytest_tadeval.assertions.trial import Trial
from pytest_tadeval.datasets import Dataset
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.recipe import Recipe
from pytest_tadeval.errors import DetectorError, InputError
from pytest_tadeval.registry import near_matches
from pytest_tadeval.streaming import Batch, Budgets, Run
from pytest_tadeval.streaming.run import checked_seed
from pytest_tadeval.streaming.scoring import Job, missing_scores

DEFAULT_DATASET = "synthetic/spikes"


def assert_contract(
    detector: object,
    dataset: Dataset | str = DEFAULT_DATASET,
    *,
    waive: str | Iterable[str] = (),
    seed: int = 0,
    **protocol: Any,
) -> None:
    """Fail with every check of `CONTRACT_CHECKS` that the detector breaks, but those waived.

    >>> from river import anomaly
    >>> assert_contract(anomaly.GaussianScorer())
    >>> assert_contract(anomaly.PredictiveAnomalyDetection())
    Traceback (most recent call last):
    AssertionError: PredictiveAnomalyDetection on synthetic/spikes (seed 0) breaks 1 of 6 checks:
      pure_scoring: ...
    """
    __tracebackhide__ = True
    waived = [waive] if isinstance(waive, str) else list(waive)
    for name in waived:
        if name not in _CHECKS:
            hint = near_matches(str(name), _CHECKS) or f" The checks: {', '.join(_CHECKS)}."
            raise InputError(f"There is no check {name!r} to waive.{hint}")
    checks = {name: check for name, check in _CHECKS.items() if name not in waived}
    if not checks:
        raise InputError("Every check is waived, so nothing would be checked.")
    trial = Trial.of(Job(Recipe.of(detector), Points.of(dataset, **protocol), checked_seed(seed)))
    broken = {name: problem for name, check in checks.items() if (problem := _try(check, trial))}
    if broken:
        lines = [
            f"{trial.plain.detector} on {trial.points.dataset.name} (seed {seed}) breaks "
            f"{len(broken)} of {len(checks)} checks:",
            *(f"{name}: {problem}" for name, problem in broken.items()),
            f"If that is by design, pass waive={[*waived, *broken]}.",
        ]
        raise AssertionError("\n  ".join(lines))


def _try(check: Callable[[Trial], str | None], trial: Trial) -> str | None:
    try:
        return check(trial)
    except DetectorError as error:
        return str(error).partition("\n")[0]


def _reproducible(trial: Trial) -> str | None:
    # A generator that only the plugin can seed is of no use to the detector's users.
    found = trial.difference(*(trial.again(private_generators=False) for _ in range(2)))
    return found and f"in two runs with one seed, {found}"


def _no_lookahead(trial: Trial) -> str | None:
    if isinstance(trial.connected, Batch):
        found = trial.effect(trial.with_other_future())
        return found and f"when only the points from index {trial.middle} on change, {found}"
    # A stream hides the future, so all that a detector can know too early is the point itself.
    if not trial.connected.step:
        return None
    if trial.difference(trial.expected, trial.in_two_calls(learn_first=True)):
        return None
    found = trial.effect(trial.in_two_calls(learn_first=False))
    return found and f"it learns each point before it scores it. When it scores first, {found}"


def _keeps_input(trial: Trial) -> str | None:
    if not (changed := trial.changed_inputs()):
        return None
    if isinstance(trial.connected, Batch):
        return "it writes into the array that it is given"
    first = trial.points.locate(changed[0])
    return f"it writes into {len(changed)} of the points that it is given, the first at {first}"


def _usable_scores(trial: Trial) -> str | None:
    points = trial.points
    if missing := missing_scores(trial.plain.scores, points):
        return f"it gives {missing}"
    if (infinite := np.isinf(trial.expected)).any():
        first = points.locate(points.warmup + int(infinite.argmax()))
        return f"it gives {infinite.sum()} infinite scores after the warm-up, the first at {first}"
    run = Run(points, trial.plain, Budgets(), trial.job.seed, trial.job.recipe)
    return f"its scores are constant. {run.hint}" if run.constant else None


def _pure_scoring(trial: Trial) -> str | None:
    found = trial.effect(trial.with_extra_scoring(), trial.fitted_then_scored)
    return found and f"it learns or changes when it scores. After scoring other points, {found}"


def _pickles(trial: Trial) -> str | None:
    found = trial.effect(trial.with_pickling(), trial.fitted_then_scored)
    return found and f"after pickling, {found}"


_CHECKS: dict[str, Callable[[Trial], str | None]] = {
    "reproducible": _reproducible,
    "no_lookahead": _no_lookahead,
    "keeps_input": _keeps_input,
    "usable_scores": _usable_scores,
    "pure_scoring": _pure_scoring,
    "pickles": _pickles,
}

CONTRACT_CHECKS = tuple(_CHECKS)
