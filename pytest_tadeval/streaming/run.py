"""One detector on one dataset with one seed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.datasets import Dataset, Protocol
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.advice import advice_on_missing_scores
from pytest_tadeval.detectors.recipe import Recipe
from pytest_tadeval.errors import DetectorError, InputError
from pytest_tadeval.metrics.inputs import Floats, as_labels
from pytest_tadeval.plots import Timeline, figure
from pytest_tadeval.streaming import hints
from pytest_tadeval.streaming.alerted_points import AlertedPoints
from pytest_tadeval.streaming.measures.definition import Metric
from pytest_tadeval.streaming.measures.lookup import Metrics, under_protocols
from pytest_tadeval.streaming.measures.operators import guarded_by_default
from pytest_tadeval.streaming.parallel.workers import score_all, worker_count
from pytest_tadeval.streaming.scoring import Job, Scored, missing_scores
from pytest_tadeval.streaming.thresholds import Budgets, OwnAlerts, Rule, ThresholdLike, as_rule
from pytest_tadeval.streaming.timelines import timeline_of
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.validation import whole_number


@dataclass(frozen=True, eq=False, repr=False)
class Run(AlertedPoints):
    """A detector's scores on a dataset, and all that follows from them.

    >>> run = Run.from_scores([0, 0, 1, 0], [0.1, 0.4, 0.9, 0.2], name="pump")
    >>> run.metrics["auroc"], run.metrics["affiliation_f1"]
    (1.0, 1.0)
    >>> run.events[["start", "stop", "hits"]].to_dict("records")
    [{'start': 2, 'stop': 3, 'hits': 1}]
    """

    @classmethod
    def from_scores(
        cls,
        labels: ArrayLike,
        scores: ArrayLike,
        *,
        name: str = "scores",
        detector: str = "scores",
        timestamps: ArrayLike | None = None,
        ordered: bool = True,
        warmup: int = 0,
        threshold: ThresholdLike = None,
        calibrate: bool = True,
    ) -> Run:
        """Wrap scores that were made elsewhere, one for each label and high for anomalies.

        Booleans are taken as alerts.

        >>> Run.from_scores([0, 0, 0, 1], [None, None, 0.1, 0.9], warmup=2).scores.tolist()
        [0.1, 0.9]
        """
        labels = as_labels(labels)
        if not len(labels):
            raise InputError("There are no labels. Give one label and one score for each point.")
        protocol = Protocol(keep="all", scale=True)
        no_values = np.zeros(len(labels))
        dataset = Dataset(
            name, no_values, labels, timestamps=timestamps, ordered=ordered, protocol=protocol
        )
        points = Points.of(dataset, warmup=warmup, calibrate=calibrate)
        given, scores = scores, _as_given_scores(scores, len(labels))
        are_alerts = np.asarray(given).dtype == bool
        if missing := missing_scores(scores, points):
            raise InputError(f"There are {missing}. Give them a score, or a longer warm-up.")
        scored = Scored(detector, scores, scores == 1 if are_alerts else None, are_alerts)
        return cls(points, scored, as_rule(threshold) or _default_rule(scored))

    def __repr__(self) -> str:
        return f"<Run of {self.detector} on {self.name}, seed {self.seed}>"

    def __reduce__(self) -> tuple[type[Run], tuple[object, ...]]:
        return Run, (self.points, self.scored, self.rule, self.seed, self.recipe)

    @property
    def default_metrics(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.points.protocol.metrics + guarded_by_default(self)))

    @property
    def metrics(self) -> Metrics:
        return Metrics(self.metric, self._measure, self.default_metrics, self._cache)

    def metric(self, name_or_metric: str | Metric) -> Metric:
        """The metric that a name stands for here, with the settings of the dataset's protocol."""
        return under_protocols(name_or_metric, [self.points.protocol])

    def floor(self, wanted: Metric) -> float | None:
        """The least tolerance of a metric whose tolerance is relative, and None for any other."""
        return None if wanted.floor is None else wanted.floor(self)

    @property
    def timeline(self) -> Timeline:
        """What a plot shows of this run."""
        return timeline_of(self)

    def plot(self, *, points: int = 20_000) -> Any:
        """A plotly figure of values, scores, events and alerts, thinned to about `points`.

        Points in no time order get their scores by class, and the ROC and precision-recall curves.
        """
        return figure(self.timeline, points=points)

    @cached_property
    def hint(self) -> str:
        """Advice, if the scores are constant or rank anomalies below normal points."""
        if self.constant:
            return hints.on_constant_scores(self, self.on if self.repeatable else None)
        return hints.on_sign(self.metrics["auroc"])

    @property
    def identity(self) -> dict[str, str]:
        """What two runs must share to be compared."""
        data = self.points.dataset
        return {
            "data": data.timed_fingerprint if self.points.in_time else data.fingerprint,
            "protocol": self.points.description,
            "alerts": str(self.rule),
        }

    def on(self, points: Points) -> Run:
        """Run the same detector with the same seed and alert rule on other points."""
        __tracebackhide__ = True
        return make_runs([replace(_job_of(self), points=points)], [self.rule], jobs=1)[0]

    def repeat(self, seeds: Iterable[int], *, jobs: int = 1) -> Iterator[Run]:
        """Yield the same run with each of these seeds. Only `jobs` runs are made ahead."""
        __tracebackhide__ = True
        return (runs[0] for runs in repeat_runs([self], seeds, jobs))

    def _measure(self, metric: Metric) -> float:
        value = metric.value_of([self] if metric.corpus else self)
        if isinstance(value, Undefined) and self.points.labels.any() and not self.labels.any():
            warmup = self.points.warmup
            by_warmup = not self.points.labels[warmup:].any()
            cause = f"the warm-up of {warmup} points" if by_warmup else "exclude="
            return Undefined(f"{cause} removed all the anomalies")
        return value


def evaluate(
    detector: object,
    dataset: Dataset | str,
    *,
    seed: int = 0,
    threshold: ThresholdLike = None,
    cost: bool = False,
    **protocol: Any,
) -> Run:
    """Run a fresh copy of the detector over a dataset: score each point, and then learn it.

    The detector is an instance, a class, a factory or a plain function. The dataset's protocol
    is overridden by keywords such as `warmup`, `scale` and `fit`. `cost` also measures the
    detector's time and state, which saves a second run if they are asked for later.

    >>> from river import anomaly
    >>> run = evaluate(anomaly.GaussianScorer(), "synthetic/spikes")
    >>> run
    <Run of GaussianScorer on synthetic/spikes, seed 0>
    >>> run.metrics["auroc"] > 0.6
    True
    """
    __tracebackhide__ = True
    rule, seed = as_rule(threshold), checked_seed(seed)
    job = Job(Recipe.of(detector), Points.of(dataset, **protocol), seed, cost)
    return make_runs([job], [rule], jobs=1)[0]


def checked_seed(seed: object) -> int:
    if (number := whole_number("seed", seed, least=0)) >= 2**32:
        raise InputError(f"seed must be below 2**32, not {seed}.")
    return number


def make_runs(todo: Sequence[Job], rules: Sequence[Rule | None], jobs: int) -> list[Run]:
    """Return a run for each job, under its rule or else the detector's default."""
    __tracebackhide__ = True
    runs = []
    for job, rule, scored in zip(todo, rules, score_all(todo, jobs), strict=True):
        if missing := missing_scores(scored.scores, job.points):
            advice = advice_on_missing_scores(scored.scores, job.points, in_batch=scored.in_batch)
            problem = f"With seed {job.seed}, {scored.detector} gave {missing}."
            raise DetectorError(f"{problem} {advice}".rstrip())
        rule = rule or _default_rule(scored)
        runs.append(Run(job.points, scored, rule, job.seed, job.recipe))
    return runs


def repeat_runs(runs: Sequence[Run], seeds: Iterable[int], jobs: int) -> Iterator[list[Run]]:
    """Yield all these runs again for each seed, in waves that keep the workers busy."""
    __tracebackhide__ = True
    originals = [_job_of(run) for run in runs]
    pending = map(checked_seed, seeds)
    # A wave runs to its end, so a caller that stops early leaves nothing to cancel.
    while wave := list(islice(pending, -(-worker_count(jobs) // len(runs)))):
        todo = [replace(job, seed=seed) for seed in wave for job in originals]
        made = make_runs(todo, [run.rule for run in runs] * len(wave), jobs)
        for start in range(0, len(made), len(runs)):
            yield made[start : start + len(runs)]


def _job_of(run: Run) -> Job:
    if run.recipe is None:
        raise InputError("Scores that were made elsewhere cannot be repeated with another seed.")
    return Job(run.recipe, run.points, run.seed)


def _default_rule(scored: Scored) -> Rule:
    return OwnAlerts() if scored.gives_alerts else Budgets()


def _as_given_scores(scores: ArrayLike, n: int) -> Floats:
    try:
        given = np.ma.filled(np.ma.array(scores, dtype=np.float64, copy=True), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The scores must be one number for each point: {error}") from None
    if given.shape not in ((n,), (n, 1)):
        raise InputError(f"There are {n} labels, but the scores have the shape {given.shape}.")
    return np.array(given).reshape(n)
