"""`assert_contract`, and the checks that are short enough to share a file."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from msgspec import structs

from pytest_tadeval.assertions.contract.entry_points import entry_points, in_two_calls, learns_first
from pytest_tadeval.assertions.contract.key_order import key_order
from pytest_tadeval.assertions.contract.state import pickles, pure_scoring
from pytest_tadeval.assertions.contract.trial import DEFAULT_DATASET, DRIFTING_DATASET, Trial
from pytest_tadeval.datasets import Dataset, load_dataset
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.datasets.protocol import WalkForward
from pytest_tadeval.datasets.selection import Align, Fit, Missing
from pytest_tadeval.detectors.copies import snapshot
from pytest_tadeval.detectors.recipe import Recipe
from pytest_tadeval.errors import DetectorError, InputError
from pytest_tadeval.registry import check_setting, suggesting_keywords
from pytest_tadeval.streaming import Batch, Budgets, OwnAlerts, Run
from pytest_tadeval.streaming.deciding import score_and_decide
from pytest_tadeval.streaming.evaluation import ByProtocol, chosen
from pytest_tadeval.streaming.run import checked_seed
from pytest_tadeval.streaming.scoring import Job, score
from pytest_tadeval.validation import one_or_many

# The default data's spikes are so plain that only scores with the wrong sign get less.
_LEAST_AUROC = 0.2


@suggesting_keywords()
def assert_contract(
    detector: object,
    dataset: Dataset | str = DEFAULT_DATASET,
    *,
    waive: str | Iterable[str] = (),
    seed: int = 0,
    fit: Fit | WalkForward | None = None,
    missing: Missing = "keep",
    align: Align | None = None,
    score_warmup: bool = True,
    warmup: int | ByProtocol | None = "protocol",
    scale: bool | ByProtocol = "protocol",
    max_points: int | ByProtocol | None = "protocol",
    shingle: int | ByProtocol = "protocol",
    calibrate: bool | ByProtocol = "protocol",
    clock: Literal["time", "rows"] | ByProtocol = "protocol",
) -> None:
    """Check a detector for bugs that its scores barely show, such as looking ahead.

    The detector runs about a dozen times, and one failure lists every check that it breaks. A
    keyword that is left at "protocol" takes its value from the dataset's `Protocol`.

    Args:
        detector: An instance, a class, a factory, or a function from points to scores.
        dataset: A `Dataset`, or a name from the catalog. The default needs no download.
        waive: The names of checks to skip, out of `CONTRACT_CHECKS`.
        seed: The seed for the detector and for the global random generators.
        fit: What a batch detector is fitted on: "warmup", "all", "never" or a `WalkForward`.
        missing: Whether a row with a NaN is kept, dropped, or filled with the previous value.
        align: For a detector that scores windows, which point of each window gets the score.
        score_warmup: False only learns the warm-up, for a detector that cannot score untrained.
        warmup: How many of the first scores are not compared.
        scale: Whether to scale each numeric feature to [0, 1].
        max_points: The most points to keep. 500 suits a slow detector.
        shingle: How many of the latest rows make up each point.
        calibrate: Has no effect here. It is accepted so that a run's keywords can be reused.
        clock: Has no effect here either.

    >>> from river import anomaly
    >>> assert_contract(anomaly.GaussianScorer())
    >>> assert_contract(anomaly.PredictiveAnomalyDetection())
    Traceback (most recent call last):
    AssertionError: PredictiveAnomalyDetection on synthetic/spikes (seed 0) breaks 1 of 8 checks:
      pure_scoring: ...
    """
    waived = one_or_many(waive)
    for name in waived:
        check_setting(str(name), _CHECKS, kind="check to waive")
    checks = {name: check for name, check in _CHECKS.items() if name not in waived}
    if not checks:
        raise InputError("Every check is waived, so nothing would be checked.")
    overrides = chosen(
        fit=fit,
        missing=missing,
        align=align,
        score_warmup=score_warmup,
        warmup=warmup,
        scale=scale,
        max_points=max_points,
        shingle=shingle,
        calibrate=calibrate,
        clock=clock,
    )
    points = Points.of(dataset, **overrides)
    trial = Trial(Job(Recipe.of(detector), points, checked_seed(seed)))
    is_silent = trial.plain.decisions is not None and not trial.expected.any()
    if is_silent and points.dataset.name == DEFAULT_DATASET:
        trial = trial.on(load_dataset(DRIFTING_DATASET))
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
    seed = trial.job.seed
    job = trial.job_with(seed_goes_to="arguments", fixed_seed=seed)
    first = score(job)
    # A seed argument must decide the scores, whatever the state of the global generators.
    global_seed = seed ^ 1 if first.randomness == "argument" else seed
    found = trial.between_runs(first, score(structs.replace(job, seed=global_seed)))
    return found and (
        f"in two runs with one seed, {found}. A detector that takes a seed must draw only from "
        "that, and not from a global generator such as np.random"
    )


def _no_lookahead(trial: Trial) -> str | None:
    if isinstance(trial.connected, Batch):
        return _uses_later_points(trial)
    # A stream hides later points, so a detector can only learn the point itself too early.
    found = trial.effect(in_two_calls(trial)) if learns_first(trial) else None
    return found and f"it learns each point before it scores it. When it scores first, {found}"


def _uses_later_points(trial: Trial) -> str | None:
    other_future = replace(trial.points, other_from=trial.middle)
    other = score_and_decide(structs.replace(trial.job, points=other_future))
    scores, expected = other.scores[trial.points.warmup :], trial.expected
    # A point without a window is given the lowest score, wherever that lies.
    padded = np.logical_and.accumulate((scores == scores.min()) & (expected == expected.min()))
    found = trial.effect(np.where(padded, expected, scores)[: trial.middle - trial.points.warmup])
    found = found or trial.confirmed(trial.other_alerts(trial.plain, other, trial.middle))
    return found and f"when only the points from index {trial.middle} on change, {found}"


def _keeps_input(trial: Trial) -> str | None:
    given: list[tuple[int, object, object]] = []

    def noted(_: object, index: int, point: Any) -> Any:
        given.append((index, point, _content(point)))
        return point

    trial.with_input(noted)
    if not (changed := [index for index, point, was in given if _content(point) != was]):
        return None
    return f"it writes into the points that it is given, from {trial.points.locate(changed[0])} on"


def _content(point: Any) -> object:
    # A darts series also holds a cache, which changes when it is read.
    return snapshot(point.to_dataframe() if hasattr(type(point), "to_dataframe") else point)


def _usable_scores(trial: Trial) -> str | None:
    points = trial.points
    if (unusable := ~np.isfinite(trial.expected)).any():
        first = points.locate(points.warmup + int(unusable.argmax()))
        return (
            f"{unusable.sum()} scores after the warm-up are NaN or infinite, the first at {first}"
        )
    rule = Budgets() if trial.plain.decisions is None else OwnAlerts()
    run = Run(points, trial.plain, rule, trial.job.seed, trial.job.recipe)
    if run.constant:
        return f"its scores are constant, so this data shows nothing of it. {run.hint}"
    # With fewer than ten spikes, chance alone could give any AUROC.
    has_spikes = points.dataset.name == DEFAULT_DATASET and run.labels.sum() >= 10
    if has_spikes and (auroc := run.metrics["auroc"]) < _LEAST_AUROC:
        return f"its scores are low for plain spikes (AUROC {auroc:.3f}): is their sign flipped?"
    return None


_CHECKS: dict[str, Callable[[Trial], str | None]] = {
    "reproducible": _reproducible,
    "no_lookahead": _no_lookahead,
    "keeps_input": _keeps_input,
    "usable_scores": _usable_scores,
    "pure_scoring": pure_scoring,
    "pickles": pickles,
    "entry_points": entry_points,
    "key_order": key_order,
}

CONTRACT_CHECKS = tuple(_CHECKS)
