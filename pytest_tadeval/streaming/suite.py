"""One detector on many datasets with one seed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any

from pytest_tadeval.datasets import Dataset, dataset_names
from pytest_tadeval.datasets.dataset import NamedDatasets
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.recipe import Recipe
from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming.measures.definition import Metric, mean_where_defined
from pytest_tadeval.streaming.measures.lookup import Metrics, under_protocols
from pytest_tadeval.streaming.run import Run, checked_seed, make_runs, repeat_runs
from pytest_tadeval.streaming.scoring import Job
from pytest_tadeval.streaming.thresholds import ThresholdLike, as_rule

if TYPE_CHECKING:
    import pandas as pd

Selector = Dataset | str


@dataclass(frozen=True, eq=False, repr=False)
class Suite:
    """Runs by dataset name. A metric is the mean where it is defined, or a score of the corpus.

    >>> good = Run.from_scores([0, 1], [0.1, 0.9], name="good")
    >>> bad = Run.from_scores([0, 1], [0.9, 0.1], name="bad")
    >>> Suite.from_runs([good, bad]).metrics["auroc"]
    0.5
    """

    name: str
    runs: dict[str, Run]
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @classmethod
    def from_runs(cls, runs: Iterable[Run], *, name: str = "suite") -> Suite:
        """Gather runs that exist already, such as those of `Run.from_scores`."""
        runs = list(runs)
        if not runs or not all(isinstance(run, Run) for run in runs):
            raise InputError("A suite is made of one or more runs.")
        _check_distinct(run.name for run in runs)
        return cls(name, {run.name: run for run in runs})

    def __repr__(self) -> str:
        return f"<Suite of {self.detector} on {self.name}: {len(self.runs)} runs, seed {self.seed}>"

    def __reduce__(self) -> tuple[type[Suite], tuple[object, ...]]:
        return Suite, (self.name, self.runs)

    @property
    def detector(self) -> str:
        return "+".join(dict.fromkeys(run.detector for run in self.runs.values()))

    @property
    def seed(self) -> int:
        return next(iter(self.runs.values())).seed

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs.values())

    @property
    def default_metrics(self) -> tuple[str, ...]:
        protocols = [run.points.protocol for run in self.runs.values()]
        of_runs = [name for run in self.runs.values() for name in run.default_metrics]
        of_suites = [name for protocol in protocols for name in protocol.suite_metrics]
        return tuple(dict.fromkeys(of_runs + of_suites))

    @property
    def metrics(self) -> Metrics:
        return Metrics(self.metric, self._measure, self.default_metrics, self._cache)

    def metric(self, name_or_metric: str | Metric) -> Metric:
        """The metric that a name stands for here, with the settings of the datasets' protocols."""
        return under_protocols(name_or_metric, (run.points.protocol for run in self.runs.values()))

    def floor(self, wanted: Metric) -> float | None:
        """The least tolerance of a relative metric's mean: that of one run, shared among all."""
        if wanted.floor is None:
            return None
        return fmean(map(wanted.floor, self.runs.values())) / len(self.runs)

    @property
    def repeatable(self) -> bool:
        return all(run.repeatable for run in self.runs.values())

    def repeat(self, seeds: Iterable[int], *, jobs: int = 1) -> Iterator[Suite]:
        """Yield the same suite with each of these seeds."""
        repeats = repeat_runs(list(self.runs.values()), seeds, jobs)
        return (Suite.from_runs(runs, name=self.name) for runs in repeats)

    def to_frame(self, metrics: Iterable[str | Metric] | None = None) -> pd.DataFrame:
        """Return a row for each dataset, with NaN where a metric is undefined.

        >>> Suite.from_runs([Run.from_scores([0, 1], [0.1, 0.9], name="a")]).to_frame(["auroc"])
                 auroc
        dataset...
        a          1.0
        """
        import pandas as pd

        if metrics is None:
            metrics = [name for name in self.default_metrics if not self.metric(name).corpus]
        wanted = [self.metric(it) for it in ([metrics] if isinstance(metrics, str) else metrics)]
        rows = [[float(run.metrics[it]) for it in wanted] for run in self.runs.values()]
        index = pd.Index(list(self.runs), name="dataset")
        return pd.DataFrame(rows, index=index, columns=[it.name for it in wanted])

    def _measure(self, wanted: Metric) -> float:
        # In a mixed suite, the NAB score is of NAB's series, and the solved share of UCR's.
        runs = list(self.runs.values())
        runs = [run for run in runs if wanted.name in run.points.protocol.suite_metrics] or runs
        if wanted.corpus:
            return wanted.value_of(runs)
        return mean_where_defined([run.metrics[wanted] for run in runs])


def runs_of(subject: Run | Suite) -> dict[str, Run]:
    """Return the runs of a suite, or the one run, by the names of their datasets."""
    if not isinstance(subject, Run | Suite):
        raise InputError(
            f"Expected a Run or a Suite, not {type(subject).__name__}. Make one with "
            "tad_run(detector, dataset), tad_suite(...) or Run.from_scores(labels, scores)."
        )
    return subject.runs if isinstance(subject, Suite) else {subject.name: subject}


def evaluate_suite(
    detector: object,
    *what: Selector | Iterable[Selector],
    seed: int = 0,
    threshold: ThresholdLike = None,
    jobs: int = 1,
    cost: bool = False,
    **protocol: Any,
) -> Suite:
    """Run the detector over suites, patterns, datasets or lists of them, `jobs` at a time.

    >>> from river import anomaly
    >>> evaluate_suite(anomaly.GaussianScorer(), "synthetic/spikes", "synthetic/f*")
    <Suite of GaussianScorer on synthetic/spikes+synthetic/f*: 3 runs, seed 0>
    """
    __tracebackhide__ = True
    rule, seed, recipe = as_rule(threshold), checked_seed(seed), Recipe.of(detector)
    groups = [_listed(given) for given in what]
    if not (selectors := [selector for group in groups for selector in group]):
        raise InputError("Name what to run on: a suite such as 'nab', a pattern, or datasets.")
    datasets = dict.fromkeys(
        dataset
        for selector in selectors
        for dataset in ([selector] if isinstance(selector, Dataset) else dataset_names(selector))
    )
    _check_distinct(map(_name, datasets))
    # All data is loaded first, so that a missing file does not end an hour of work.
    todo = [Job(recipe, Points.of(dataset, **protocol), seed, cost) for dataset in datasets]
    runs = make_runs(todo, [rule] * len(todo), jobs)
    return Suite.from_runs(runs, name="+".join(name for group in groups for name in _names(group)))


def _listed(given: Selector | Iterable[Selector]) -> Sequence[Selector]:
    if isinstance(given, str | Dataset) or not isinstance(given, Iterable):
        return [given]
    return given if isinstance(given, NamedDatasets) else list(given)


def _names(group: Sequence[Selector]) -> list[str]:
    return [group.name] if isinstance(group, NamedDatasets) else list(map(_name, group))


def _name(selector: Selector) -> str:
    return selector.name if isinstance(selector, Dataset) else selector


def _check_distinct(names: Iterable[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"A suite holds {count} datasets named {name!r}. Give each its own name.")
