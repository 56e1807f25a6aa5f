"""The two ways to run a detector: on one dataset, and on a suite of them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from pytest_tadeval.datasets import Dataset, dataset_names
from pytest_tadeval.datasets.arrays import is_frame
from pytest_tadeval.datasets.dataset import NamedDatasets
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.datasets.protocol import WalkForward
from pytest_tadeval.datasets.selection import Align, Fit, Missing
from pytest_tadeval.detectors.recipe import Recipe
from pytest_tadeval.errors import InputError
from pytest_tadeval.registry import near_matches, suggesting_keywords
from pytest_tadeval.streaming.run import Run, checked_seed, make_runs
from pytest_tadeval.streaming.scoring import Job
from pytest_tadeval.streaming.suite import Suite, check_distinct
from pytest_tadeval.streaming.thresholds import Rule, ThresholdLike, as_rule
from pytest_tadeval.wording import some

Selector = Dataset | str
Thresholds = ThresholdLike | Mapping[str, ThresholdLike]
ByProtocol = Literal["protocol"]


@suggesting_keywords()
def evaluate(
    detector: object,
    dataset: Dataset | str,
    *,
    seed: int = 0,
    threshold: Thresholds = None,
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
    cost: bool = False,
) -> Run:
    """Run a fresh copy of a detector on a dataset.

    A streaming detector scores each point and then learns it. A batch detector is fitted as `fit`
    says. A keyword that is left at "protocol" takes its value from the dataset's `Protocol`.

    Args:
        detector: An instance, a class, a factory, or a function from points to scores.
        dataset: A `Dataset`, or a name from the catalog such as "synthetic/spikes".
        seed: The seed for the detector and for the global random generators.
        threshold: How scores become alerts. A number alerts at or above it, and "own" takes the
            detector's own alerts. There are also "budgets", "best_f1", `Quantile`, `TopK`,
            `Conformal` and `GaussianTail`. A mapping gives a rule for each dataset's name. The
            default is "own" if the detector has alerts. Otherwise it is "budgets", or the top
            1% of the scores on unlabelled data.
        fit: What a batch detector is fitted on. "warmup" fits on the warm-up and scores the
            rest, "all" fits on all points and scores them, "never" scores with a trained model,
            and a `WalkForward` refits on a sliding window.
        missing: What happens to a row with a NaN. "keep" passes it on, "drop" leaves it out, and
            "previous" fills in the last known value.
        align: For a detector that scores windows, which point of each window gets the score.
        score_warmup: False only learns the warm-up, for a detector that cannot score untrained.
        warmup: How many of the first points no metric counts. None stands for a quarter of the
            points and at most 256. On your own ordered data that ends before the first
            incident, except with `fit="warmup"`.
        scale: Whether to scale each numeric feature to [0, 1]. Your own data is not scaled.
        max_points: The most points to keep. None keeps all.
        shingle: How many of the latest rows make up each point.
        calibrate: Whether the NAB score replaces each score by its rank among the earlier ones.
        clock: Whether distances and delays are measured in time or in rows.
        cost: Whether to measure the detector's cost now, which saves a second run later.

    >>> from river import anomaly
    >>> evaluate(anomaly.GaussianScorer(), "synthetic/spikes")
    <Run of GaussianScorer on synthetic/spikes, seed 0: auroc 0.933, affiliation_precision ...>
    """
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
    job = _job(Recipe.of(detector), Points.of(dataset, **overrides), checked_seed(seed), cost)
    return make_runs([job], _rules(threshold, [job.points.dataset.name]), jobs=1)[0]


@suggesting_keywords()
def evaluate_suite(
    detector: object,
    *what: Selector | Iterable[Selector],
    seed: int = 0,
    threshold: Thresholds = None,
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
    cost: bool = False,
    jobs: int = 1,
) -> Suite:
    """Run a fresh copy of a detector on each of several datasets.

    A keyword that is left at "protocol" takes its value from each dataset's `Protocol`.
    `evaluate` says more about the keywords.

    Args:
        detector: An instance, a class, a factory, or a function from points to scores.
        *what: Datasets, names, patterns such as "nab/real*", suites such as "nab", or lists.
        seed: The seed for the detector and for the global random generators.
        threshold: How scores become alerts: one rule for all datasets, or a mapping from each
            dataset's name to its rule. The mapping must name every dataset and no other.
        fit: What a batch detector is fitted on: "warmup", "all", "never" or a `WalkForward`.
        missing: Whether a row with a NaN is kept, dropped, or filled with the previous value.
        align: For a detector that scores windows, which point of each window gets the score.
        score_warmup: False only learns the warm-up, for a detector that cannot score untrained.
        warmup: How many of the first points no metric counts.
        scale: Whether to scale each numeric feature to [0, 1].
        max_points: The most points to keep of each dataset. None keeps all.
        shingle: How many of the latest rows make up each point.
        calibrate: Whether the NAB score replaces each score by its rank among the earlier ones.
        clock: Whether distances and delays are measured in time or in rows.
        cost: Whether to measure the detector's cost now, which saves a second run later.
        jobs: How many processes share the runs. -1 uses every core.

    >>> from river import anomaly
    >>> evaluate_suite(anomaly.GaussianScorer(), "synthetic/spikes", "synthetic/f*")
    <Suite of GaussianScorer on synthetic/spikes+synthetic/f*, 3 runs, seed 0: auroc 0...>
    """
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
    seed, recipe, groups = checked_seed(seed), Recipe.of(detector), [_listed(it) for it in what]
    names = list(datasets := selected(groups))
    if isinstance(threshold, Mapping) and (unknown := [it for it in threshold if it not in names]):
        suggestion = near_matches(str(unknown[0]), names) or f" It has {some(names)}."
        raise InputError(f"threshold= names {unknown[0]!r}, which the suite lacks.{suggestion}")
    rules = _rules(threshold, names)
    # All data is loaded first, so that a missing file does not end an hour of work.
    todo = [_job(recipe, Points.of(it, **overrides), seed, cost) for it in datasets.values()]
    name = "+".join(name for group in groups for name in _names(group))
    return Suite.from_runs(make_runs(todo, rules, jobs), name=name)


def selected(what: Iterable[Selector | Iterable[Selector]]) -> dict[str, Selector]:
    """Return each dataset that these datasets, patterns or lists of them stand for, by its name."""
    if not (selectors := [selector for given in what for selector in _listed(given)]):
        raise InputError("Name what to run on: a suite such as 'nab', a pattern, or datasets.")
    datasets = dict.fromkeys(
        dataset
        for selector in selectors
        for dataset in ([selector] if isinstance(selector, Dataset) else dataset_names(selector))
    )
    check_distinct(map(_name, datasets))
    return {_name(dataset): dataset for dataset in datasets}


def _job(recipe: Recipe, points: Points, seed: int, cost: bool) -> Job:
    if not cost:
        return Job(recipe, points, seed)
    from pytest_tadeval.cost.meter import TimeMeter

    return Job(recipe, points, seed, TimeMeter)


def chosen(**keywords: object) -> dict[str, Any]:
    """Return the keywords that the user has not left to the protocol."""
    return {name: value for name, value in keywords.items() if value != "protocol"}


def _rules(threshold: Thresholds, names: Sequence[str]) -> list[Rule | None]:
    if not isinstance(threshold, Mapping):
        return [as_rule(threshold)] * len(names)
    if lacking := [repr(name) for name in names if name not in threshold]:
        raise InputError(
            f"threshold= has no rule for {some(lacking)}. Give each dataset a rule, or None for "
            "the default."
        )
    return [as_rule(threshold[name]) for name in names]


def _listed(given: Any) -> Sequence[Selector]:
    is_data = is_frame(given) or (isinstance(given, np.ndarray) and given.dtype.kind not in "UO")
    if is_data or isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    return given if isinstance(given, NamedDatasets) else list(given)


def _names(group: Sequence[Selector]) -> list[str]:
    return [group.name] if isinstance(group, NamedDatasets) else list(map(_name, group))


def _name(selector: Selector) -> str:
    return selector.name if isinstance(selector, Dataset) else selector
