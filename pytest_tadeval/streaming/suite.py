"""One detector on many datasets with one seed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming.metric_lookup import Metrics, metric
from pytest_tadeval.streaming.named_metrics import Metric, mean_where_defined
from pytest_tadeval.streaming.run import Run, repeat_runs

if TYPE_CHECKING:
    import pandas as pd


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
        check_distinct(run.name for run in runs)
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
        of_runs = [name for protocol in protocols for name in protocol.metrics]
        of_suites = [name for protocol in protocols for name in protocol.suite_metrics]
        return tuple(dict.fromkeys(of_runs + of_suites))

    @property
    def metrics(self) -> Metrics:
        return Metrics(self._measure, self.default_metrics, self._cache)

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
            metrics = [name for name in self.default_metrics if not metric(name).corpus]
        wanted = [metric(it) for it in ([metrics] if isinstance(metrics, str) else metrics)]
        rows = [[float(run.metrics[it]) for it in wanted] for run in self.runs.values()]
        index = pd.Index(list(self.runs), name="dataset")
        return pd.DataFrame(rows, index=index, columns=[it.name for it in wanted])

    def _measure(self, wanted: Metric) -> float:
        # In a mixed suite, the NAB score is of NAB's series, and the solved share of UCR's.
        runs = list(self.runs.values())
        runs = [run for run in runs if wanted.name in run.points.protocol.suite_metrics] or runs
        if wanted.corpus:
            return wanted.compute(runs)
        return mean_where_defined([run.metrics[wanted] for run in runs])


def check_distinct(names: Iterable[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"A suite holds {count} datasets named {name!r}. Give each its own name.")
