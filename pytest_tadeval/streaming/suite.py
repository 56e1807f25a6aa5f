"""One detector on many datasets with one seed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming import display
from pytest_tadeval.streaming.definition import Metric, mean_where_defined
from pytest_tadeval.streaming.lookup import Metrics, under_protocols
from pytest_tadeval.streaming.run import Run, repeat_runs
from pytest_tadeval.validation import one_or_many
from pytest_tadeval.wording import count, some

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Suite:
    """The runs of one detector on several datasets, which `runs` holds by the datasets' names.

    A metric's value is its mean over the runs where it is defined. A metric of a corpus, such as
    the NAB score, is computed from all runs at once.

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
        """Gather runs that exist already.

        Args:
            runs: Runs on datasets with different names. Detectors, seeds and rules may differ.
            name: The name of the suite, in reports and baselines.
        """
        runs = list(runs)
        if not runs or not all(isinstance(run, Run) for run in runs):
            raise InputError("A suite is made of one or more runs.")
        check_distinct(run.name for run in runs)
        return cls(name, {run.name: run for run in runs})

    @property
    def _heading(self) -> str:
        runs = count(len(self.runs), "run")
        return f"Suite of {self.detector} on {self.name}, {runs}, seed {self.seed}"

    def __repr__(self) -> str:
        return display.summary(self._heading, self.metrics)

    def _repr_html_(self) -> str:
        rows = [("all", self.metrics), *((name, run.metrics) for name, run in self.runs.items())]
        return display.html_table(self._heading, self.metrics, rows)

    def __reduce__(self) -> tuple[type[Suite], tuple[object, ...]]:
        return Suite, (self.name, self.runs)

    @property
    def detector(self) -> str:
        return "+".join(dict.fromkeys(run.detector for run in self.runs.values()))

    @property
    def seed(self) -> int:
        """The seed of the first run."""
        return next(iter(self.runs.values())).seed

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs.values())

    @cached_property
    def default_metrics(self) -> tuple[str, ...]:
        """The names of the metrics that a check guards unless it is given others."""
        protocols = [run.points.protocol for run in self.runs.values()]
        of_runs = [name for run in self.runs.values() for name in run.default_metrics]
        of_suites = [name for protocol in protocols for name in protocol.suite_metrics]
        return tuple(dict.fromkeys(of_runs + of_suites))

    @property
    def metrics(self) -> Metrics:
        """The value of any metric over the whole suite, as in `suite.metrics["auroc"]`."""
        return Metrics(self.metric, self._measure, self.default_metrics, self._cache)

    def metric(self, name_or_metric: str | Metric) -> Metric:
        """Return the metric that a name stands for, with the settings of the protocols."""
        return under_protocols(name_or_metric, (run.points.protocol for run in self.runs.values()))

    def floor(self, wanted: Metric) -> float | None:
        """Return the least tolerance of a relative metric's mean. The runs share one floor."""
        if wanted.floor is None:
            return None
        runs = self._runs_for(wanted)
        floor = mean_where_defined([wanted.floor(run) for run in runs]) / len(runs)
        return wanted.least_tolerance(floor, self.metrics[wanted])

    @property
    def repeatable(self) -> bool:
        return all(run.repeatable for run in self.runs.values())

    def repeat(self, seeds: Iterable[int], *, jobs: int = 1) -> Iterator[Suite]:
        """Yield the same suite with each of these `seeds`.

        Args:
            seeds: The seeds to run the detector with. If the runs have different seeds, the first
                gets the new seed and the others move as far.
            jobs: The number of processes that share the runs.
        """
        repeats = repeat_runs(list(self.runs.values()), seeds, jobs)
        return (Suite.from_runs(runs, name=self.name) for runs in repeats)

    def to_frame(self, metrics: Iterable[str | Metric] | None = None) -> pd.DataFrame:
        """Return a row for each dataset, with NaN where a metric is undefined.

        Args:
            metrics: The columns. The default is the metrics that a check guards on each run.

        >>> Suite.from_runs([Run.from_scores([0, 1], [0.1, 0.9], name="a")]).to_frame(["auroc"])
                 auroc
        dataset...
        a          1.0
        """
        import pandas as pd

        if metrics is None:
            metrics = [name for name in self.default_metrics if not self.metric(name).corpus]
        wanted = list(map(self.metric, one_or_many(metrics)))
        rows = [[float(run.metrics[it]) for it in wanted] for run in self.runs.values()]
        index = pd.Index(list(self.runs), name="dataset")
        return pd.DataFrame(rows, index=index, columns=[it.name for it in wanted])

    def _measure(self, wanted: Metric) -> float:
        runs = self._runs_for(wanted)
        if wanted.corpus and not wanted.unsuited(runs[0].points):
            return wanted.value_of(runs)
        return mean_where_defined([run.metrics[wanted] for run in runs])

    def _runs_for(self, wanted: Metric) -> list[Run]:
        runs = list(self.runs.values())
        runs = [run for run in runs if not wanted.unsuited(run.points)] or runs
        # In a mixed suite, the NAB score is of NAB's series, and the solved share of UCR's.
        return [run for run in runs if wanted.name in run.points.protocol.suite_metrics] or runs


def runs_of(subject: Run | Suite) -> dict[str, Run]:
    """Return the runs of a suite, or the one run, by the names of their datasets."""
    if not isinstance(subject, Run | Suite):
        raise InputError(
            f"Expected a Run or a Suite, not {type(subject).__name__}. Make one with "
            "tad_run(detector, dataset), tad_suite(...) or Run.from_scores(labels, scores)."
        )
    return subject.runs if isinstance(subject, Suite) else {subject.name: subject}


def input_difference(one: Mapping[str, Run], other: Mapping[str, Run]) -> str:
    """Say in what the inputs of two sets of runs differ. The text is empty if they are the same.

    The alert rules may differ, because a threshold is part of the detector.
    """
    if unmatched := sorted(one.keys() ^ other.keys()):
        return f"the datasets' names differ ({some(unmatched)})"
    differences = (
        f"the {words} of {name} differ ({run.identity[part]} against {other[name].identity[part]})"
        for name, run in one.items()
        for part, words in (("data", "values or labels"), ("protocol", "protocols"))
        if run.identity[part] != other[name].identity[part]
    )
    return next(differences, "")


def check_distinct(names: Iterable[str]) -> None:
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"There are {times} datasets named {name!r}. Give each its own name.")
