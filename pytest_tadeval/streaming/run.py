"""One detector on one dataset with one seed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
from pytest_tadeval.streaming.alerted_points import AlertedPoints
from pytest_tadeval.streaming.named_metrics import Metric, Metrics
from pytest_tadeval.streaming.scoring import Job, Scored, missing_scores
from pytest_tadeval.streaming.thresholds import Budgets, OwnAlerts, Rule, ThresholdLike, as_rule
from pytest_tadeval.streaming.timelines import timeline_of
from pytest_tadeval.streaming.workers import score_all, worker_count
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.validation import whole_number

_SUSPICIOUS_AUROC = 0.35


@dataclass(frozen=True, eq=False, repr=False)
class Run(AlertedPoints):
    """A detector's scores on a dataset, and all that follows from them.

    >>> run = Run.from_scores([0, 0, 1, 0], [0.1, 0.4, 0.9, 0.2], name="pump")
    >>> run.metrics["auroc"], run.metrics["affiliation_f1"]
    (1.0, 1.0)
    >>> run.events[["start", "stop", "hits"]].to_dict("records")
    [{'start': 2, 'stop': 3, 'hits': 1}]
    """

    seed: int = 0
    recipe: Recipe | None = None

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
        scores = _as_given_scores(scores, len(labels))
        if missing := missing_scores(scores, points):
            raise InputError(f"There are {missing}. Give them a score, or a longer warm-up.")
        return cls(points, Scored(detector, scores), as_rule(threshold) or Budgets())

    def __repr__(self) -> str:
        return f"<Run of {self.detector} on {self.name}, seed {self.seed}>"

    def __reduce__(self) -> tuple[type[Run], tuple[object, ...]]:
        return Run, (self.points, self.scored, self.rule, self.seed, self.recipe)

    @property
    def values(self) -> Floats | None:
        """The unscaled points after the warm-up."""
        return self.points.values[self.points.warmup :] if self.repeatable else None

    @property
    def default_metrics(self) -> tuple[str, ...]:
        return self.points.protocol.metrics

    @property
    def metrics(self) -> Metrics:
        return Metrics(self._measure, self.default_metrics, self._cache)

    @property
    def timeline(self) -> Timeline:
        """What a plot shows of this run."""
        seed = f" · seed {self.seed}" if self.repeatable else ""
        return timeline_of(self, f"{self.detector} on {self.name}{seed}", self.values)

    def plot(self, *, points: int = 20_000) -> Any:
        """A plotly figure of values, scores, events and alerts, thinned to about `points`.

        Points in no time order get their scores by class, and the ROC and precision-recall curves.
        """
        return figure(self.timeline, points=points)

    @property
    def hint(self) -> str:
        """The likely causes, if the scores are constant or rank anomalies below normal points."""
        if self.constant:
            return _why_constant(self)
        auroc = self.metrics["auroc"]
        if isinstance(auroc, Undefined) or auroc >= _SUSPICIOUS_AUROC:
            return ""
        return (
            f"AUROC is {auroc:.3f}, far below the 0.5 of chance. Scores must be high for "
            "anomalies: is their sign flipped?"
        )

    @property
    def identity(self) -> dict[str, str]:
        """What two runs must share to be compared."""
        data = self.points.dataset
        return {
            "data": data.timed_fingerprint if self.points.in_time else data.fingerprint,
            "protocol": self.points.description,
            "alerts": str(self.rule),
        }

    @property
    def repeatable(self) -> bool:
        return self.recipe is not None

    def repeat(self, seeds: Iterable[int], *, jobs: int = 1) -> Iterator[Run]:
        """Yield the same run with each of these seeds. Only `jobs` runs are made ahead."""
        __tracebackhide__ = True
        return (runs[0] for runs in repeat_runs([self], seeds, jobs))

    def _measure(self, metric: Metric) -> float:
        value = metric.compute([self] if metric.corpus else self)
        if isinstance(value, Undefined) and self.points.labels.any() and not self.labels.any():
            return Undefined(
                f"the warm-up of {self.points.warmup} points removed all the anomalies"
            )
        return value


def evaluate(
    detector: object,
    dataset: Dataset | str,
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
        rule = rule or (OwnAlerts() if scored.gives_alerts else Budgets())
        runs.append(Run(job.points, scored, rule, job.seed, job.recipe))
    return runs


def repeat_runs(runs: Sequence[Run], seeds: Iterable[int], jobs: int) -> Iterator[list[Run]]:
    """Yield all these runs again for each seed, in waves that keep the workers busy."""
    __tracebackhide__ = True
    originals = [Job(run.recipe, run.points, run.seed) for run in runs if run.recipe]
    if len(originals) < len(runs):
        raise InputError("Scores that were made elsewhere cannot be repeated with another seed.")
    pending = map(checked_seed, seeds)
    # A wave runs to its end, so a caller that stops early leaves nothing to cancel.
    while wave := list(islice(pending, -(-worker_count(jobs) // len(runs)))):
        todo = [replace(job, seed=seed) for seed in wave for job in originals]
        made = make_runs(todo, [run.rule for run in runs] * len(wave), jobs)
        for start in range(0, len(made), len(runs)):
            yield made[start : start + len(runs)]


def _as_given_scores(scores: ArrayLike, n: int) -> Floats:
    try:
        given = np.ma.filled(np.ma.array(scores, dtype=np.float64, copy=True), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The scores must be one number for each point: {error}") from None
    if given.shape not in ((n,), (n, 1)):
        raise InputError(f"There are {n} labels, but the scores have the shape {given.shape}.")
    return np.array(given).reshape(n)


def _why_constant(run: Run) -> str:
    if run.values is not None and (run.values == run.values[0]).all():
        return "The data itself is constant."
    if not run.repeatable:
        return f"Every score is {run.scores[0]:g}."
    causes = [
        f"it may still be training after all {len(run.points)} points "
        "(KitNet trains on its first 1,100)",
        "it may not be learning",
    ]
    if not run.points.protocol.scale:
        causes.insert(0, "it may need values in [0, 1], as HalfSpaceTrees does (drop scale=False)")
    return f"Every score is {run.scores[0]:g}. Likely causes: {'; '.join(causes)}."
