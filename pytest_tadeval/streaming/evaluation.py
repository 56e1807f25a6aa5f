"""The two ways in: a detector on one dataset, and on many."""

from collections.abc import Iterable, Iterator
from typing import Any

from pytest_tadeval.datasets import Dataset, dataset_names
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.recipe import Recipe
from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming.run import Run, checked_seed, make_runs
from pytest_tadeval.streaming.scoring import Job
from pytest_tadeval.streaming.suite import Suite, check_distinct
from pytest_tadeval.streaming.thresholds import ThresholdLike, as_rule

Selector = Dataset | str


def evaluate(
    detector: object,
    dataset: Selector,
    *,
    seed: int = 0,
    threshold: ThresholdLike = None,
    **protocol: Any,
) -> Run:
    """Run a fresh copy of the detector over a dataset: score each point, and then learn it.

    The detector is an instance, a class, a factory or a plain function. The dataset's protocol
    is overridden by `warmup`, `scale`, `max_points`, `shingle`, `calibrate`, `score_warmup`
    and `fit`.

    >>> from river import anomaly
    >>> run = evaluate(anomaly.GaussianScorer(), "synthetic/spikes")
    >>> run
    <Run of GaussianScorer on synthetic/spikes, seed 0>
    >>> run.metrics["auroc"] > 0.6
    True
    """
    __tracebackhide__ = True
    rule, seed = as_rule(threshold), checked_seed(seed)
    job = Job(Recipe.of(detector), Points.of(dataset, **protocol), seed)
    return make_runs([job], [rule], jobs=1)[0]


def evaluate_suite(
    detector: object,
    *what: Selector | Iterable[Selector],
    seed: int = 0,
    threshold: ThresholdLike = None,
    jobs: int = 1,
    **protocol: Any,
) -> Suite:
    """Run the detector over suites, patterns, datasets or lists of them, `jobs` at a time.

    >>> from river import anomaly
    >>> evaluate_suite(anomaly.GaussianScorer(), "synthetic/spikes", "synthetic/f*")
    <Suite of GaussianScorer on synthetic/spikes+synthetic/f*: 3 runs, seed 0>
    """
    __tracebackhide__ = True
    rule, seed, recipe = as_rule(threshold), checked_seed(seed), Recipe.of(detector)
    selectors = list(_flattened(what))
    if not selectors:
        raise InputError("Name what to run on: a suite such as 'nab', a pattern, or datasets.")
    datasets = dict.fromkeys(
        dataset
        for selector in selectors
        for dataset in ([selector] if isinstance(selector, Dataset) else dataset_names(selector))
    )
    check_distinct(map(_name, datasets))
    # All data is loaded first, so that a missing file does not end an hour of work.
    todo = [Job(recipe, Points.of(dataset, **protocol), seed) for dataset in datasets]
    runs = make_runs(todo, [rule] * len(todo), jobs)
    return Suite.from_runs(runs, name="+".join(map(_name, selectors)))


def _flattened(what: Iterable[Selector | Iterable[Selector]]) -> Iterator[Selector]:
    for given in what:
        if isinstance(given, str | Dataset) or not isinstance(given, Iterable):
            yield given
        else:
            yield from given


def _name(selector: Selector) -> str:
    return selector.name if isinstance(selector, Dataset) else selector
