"""The guarded metrics of a run or a suite, measured for as many seeds as a check asks for."""

import hashlib
import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import NamedTuple, Self

from pytest_tadeval.baselines.record import WHOLE_SUITE, MetricKey, Scale
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.digest import Digest, digest_of
from pytest_tadeval.errors import InputError
from pytest_tadeval.progress import counted
from pytest_tadeval.streaming import Metric, OwnAlerts, Run, Suite, runs_of
from pytest_tadeval.streaming.run import make_runs
from pytest_tadeval.streaming.scoring import Job
from pytest_tadeval.verdict.events import EventTable, measure_events
from pytest_tadeval.verdict.incidents import Findings, findings_of
from pytest_tadeval.verdict.noise import scores
from pytest_tadeval.verdict.noise.judge import TOUCHED_SEEDS
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.tolerances import resolution
from pytest_tadeval.wording import COST_METRICS, printable

Subject = Run | Suite
Chosen = str | Metric | Iterable[str | Metric] | None

WHAT_ALERTS_FIND = "pointwise_recall"


class Details(NamedTuple):
    """What a check needs of one run only if it records it or finds a change."""

    order: scores.Order
    events: EventTable | None


@dataclass(frozen=True)
class Sample:
    """What one seed gave."""

    values: dict[MetricKey, float | None]
    checksums: dict[str, float]
    findings: Findings
    details: Callable[[str], Details]
    seconds: float


@dataclass(frozen=True)
class Measurement:
    """A sample for the seed of the test's own run, and for each of the seeds that follow it."""

    subject: Subject
    metrics: dict[MetricKey, Metric]
    samples: tuple[Sample, ...]
    jobs: int = 1
    run_count: int = 1
    """How many runs this took, including repeats and runs on other points."""
    seconds: float = 0.0

    @classmethod
    def of(
        cls,
        subject: Subject,
        chosen: Chosen = None,
        jobs: int = 1,
        only: Collection[MetricKey] | None = None,
    ) -> Self:
        """Measure the chosen metrics, or else the default ones, in all rows or `only` in some."""
        guarded = guarded_rows(subject, chosen)
        metrics = {row: each for row, each in guarded.items() if only is None or row in only}
        first = _sample(subject, metrics, lazily=True)
        return cls(subject, metrics, (first,), jobs, seconds=subject.seconds)

    def with_seeds(self, seeds: int) -> Self:
        """Return the measurement with at least so many seeds, by running those that it lacks."""
        __tracebackhide__ = True
        if not (more := self._samples_after(range(self.seeds, seeds))):
            return self
        return replace(self._counting(more), samples=self.samples + more)

    def repeated(self) -> tuple[Self, bool]:
        """Run the first seed again, and tell whether it gave the same scores.

        If it gives other scores and then repeats those, the detector has changed since the test's
        run, and this raises an error.
        """
        __tracebackhide__ = True
        again = self._samples_after([0])
        if not self._values_of((self.first, *again)).varies:
            return self._counting(again), True
        again += self._samples_after([0])
        if not self._values_of(again).varies:
            raise InputError(
                f"{self.detector} does not give the scores of the test's run again, so its further "
                "seeds would be of another detector. Has a variable, a file or a patch that it "
                "depends on changed since that run? Check each run before you change these, or "
                "bind the values with functools.partial."
            )
        return self._counting(again), False

    def counting(self, runs: int, seconds: float) -> Self:
        """Return the measurement with further runs added to what it took."""
        return replace(self, run_count=self.run_count + runs, seconds=self.seconds + seconds)

    @property
    def runs(self) -> dict[str, Run]:
        return runs_of(self.subject)

    @property
    def detector(self) -> str:
        return self.subject.detector or "unnamed"

    @property
    def first(self) -> Sample:
        return self.samples[0]

    @property
    def seeds(self) -> int:
        return len(self.samples)

    @property
    def has_values(self) -> bool:
        return any(value is not None for value in self.first.values.values())

    @property
    def seeds_to_see_chance(self) -> int:
        """How many seeds must agree before the detector counts as deterministic.

        One that takes a seed, or that drew random numbers, may use them only now and then.
        """
        return 2 if all(run.randomness == "none" for run in self.runs.values()) else TOUCHED_SEEDS

    @cached_property
    def scales(self) -> dict[str, Scale]:
        return {each.name: scale_of(each) for each in self.metrics.values()}

    @cached_property
    def floors(self) -> dict[MetricKey, float]:
        """The least tolerance of each row whose tolerance is relative."""
        floors = {row: self._part(row).floor(each) for row, each in self.metrics.items()}
        return {row: float(f"{floor:.6g}") for row, floor in floors.items() if floor is not None}

    @cached_property
    def of_alerts(self) -> tuple[str, ...]:
        """The metrics that are computed from the user's own alerts."""
        ships = any(run.rule.ships for run in self.runs.values())
        return tuple(sorted({it.name for it in self.metrics.values() if it.of_alerts and ships}))

    def values(self, seeds: int) -> SeedValues:
        """Return the values of the first seeds."""
        return self._values_of(self.samples[:seeds])

    def events(self, dataset: str, seeds: int) -> list[EventTable]:
        tables = (sample.details(dataset).events for sample in self.samples[:seeds])
        return [table for table in tables if table]

    def why_undefined(self, row: MetricKey) -> str:
        value = self._part(row).metrics[self.metrics[row]]
        return str(getattr(value, "reason", "it has no value for some seeds"))

    def chance(self, row: MetricKey) -> float | None:
        """Return what random scores get. For a suite, it is the mean over the datasets."""
        metric = self.metrics[row]
        if metric.chance is None or metric.corpus:
            return None
        runs = [self.runs[row[0]]] if row[0] else self.runs.values()
        levels = [metric.chance(run) for run in runs if not math.isnan(run.metrics[metric])]
        return _stored(sum(levels) / len(levels), metric) if levels else None

    def _part(self, row: MetricKey) -> Subject:
        return self.runs[row[0]] if row[0] else self.subject

    def _values_of(self, samples: Sequence[Sample]) -> SeedValues:
        return SeedValues(
            {row: tuple(sample.values[row] for sample in samples) for row in self.metrics},
            {name: [sample.checksums[name] for sample in samples] for name in self.runs},
            self.floors,
            of_alerts=self.of_alerts,
            order=lambda dataset, seed: samples[seed].details(dataset).order,
            ranks=lambda dataset: ranks_of(self.runs[dataset]),
        )

    def _samples_after(self, offsets: Sequence[int]) -> tuple[Sample, ...]:
        __tracebackhide__ = True
        if not offsets:
            return ()
        seeds = [self.subject.seed + offset for offset in offsets]
        repeats: Iterable[Subject] = self.subject.repeat(seeds, jobs=self.jobs)
        repeats = counted(repeats, printable(self.subject.name), len(seeds), "seed")
        return tuple(_sample(subject, self.metrics, lazily=False) for subject in repeats)

    def _counting(self, samples: Sequence[Sample]) -> Self:
        return self.counting(len(samples), sum(sample.seconds for sample in samples))


def guarded_rows(subject: Subject, chosen: Chosen) -> dict[MetricKey, Metric]:
    """Return the metric of each row that a check guards."""
    if isinstance(chosen, str | Metric):
        chosen = [chosen]
    wanted = None if chosen is None else list(chosen)

    def of(one: Subject) -> list[Metric]:
        metrics = [one.metric(each) for each in wanted or one.default_metrics]
        return metrics + [one.metric(WHAT_ALERTS_FIND)] * _rewards_silence(one, metrics)

    runs, leading = runs_of(subject), of(subject)
    if wanted is not None and (not wanted or len({it.name for it in leading}) < len(leading)):
        raise InputError("metrics= needs at least one metric, and each metric only once.")
    if costs := [each.name for each in leading if each.name in COST_METRICS]:
        raise InputError(f"{costs[0]} is guarded with cost=True, and not through metrics=.")
    if isinstance(subject, Run):
        return {(subject.name, each.name): each for each in leading}
    guarded = {(WHOLE_SUITE, each.name): each for each in leading}
    for name, run in runs.items():
        guarded.update({(name, each.name): each for each in of(run) if not each.corpus})
    return guarded


def _rewards_silence(subject: Subject, metrics: Sequence[Metric]) -> bool:
    """Tell whether a detector that never alerts would pass. Ordered data guards its incidents."""
    directions = {each.higher_is_better for each in metrics if each.of_alerts}
    return directions == {False} and any(
        run.rule.ships and not run.ordered and run.labels.any() for run in runs_of(subject).values()
    )


def digest_of_all(runs: Iterable[Run]) -> Digest:
    """Return one digest for the detectors of these runs. Its code is "" if any is unknown."""
    digests = [
        run.shared("digest", partial(digest_of, run.recipe, run.points, run.seed))
        if run.recipe
        else Digest("", "", {})
        for run in runs
    ]
    arguments, codes = {it.arguments for it in digests}, {it.code for it in digests}
    libraries = {name: version for it in digests for name, version in it.libraries.items()}
    return Digest(_joined(arguments), "" if "" in codes else _joined(codes), libraries)


def run_again(runs: Sequence[Run], points: Mapping[str, Points], jobs: int) -> list[Run]:
    """Run the same detectors with the same seeds and alert rules on other points."""
    __tracebackhide__ = True
    todo = [Job(run.recipe, points[run.name], run.seed) for run in runs if run.recipe]
    return make_runs(todo, [run.rule for run in runs], jobs) if todo else []


def gathered(runs: Sequence[Run], like: Subject) -> Subject:
    """Return these runs as a suite if `like` is one, and else the one run."""
    return Suite.from_runs(runs, name=like.name) if isinstance(like, Suite) else runs[0]


def scale_of(metric: Metric) -> Scale:
    settings = sorted(metric.stored_settings.items())
    spelled = " ".join(f"{name}={json.dumps(value)}" for name, value in settings)
    return Scale(metric.higher_is_better, spelled, float(metric.span))


def ranks_of(run: Run) -> str:
    return run.shared("ranks", lambda: scores.ranks(run.scores, run.alerts))


def _sample(subject: Subject, metrics: Mapping[MetricKey, Metric], *, lazily: bool) -> Sample:
    """Measure one seed. Only the test's own runs stay in memory, so only their details can wait."""
    runs = runs_of(subject)
    values = {
        row: _stored((runs[row[0]] if row[0] else subject).metrics[each], each)
        for row, each in metrics.items()
    }
    checksums = {name: _checksum(run) for name, run in runs.items()}
    details: Callable[[str], Details]
    if lazily:
        details = cache(lambda name: _details(runs[name]))
    else:
        details = {name: _details(run) for name, run in runs.items()}.__getitem__
    return Sample(values, checksums, findings_of(runs.values()), details, subject.seconds)


def _details(run: Run) -> Details:
    order = scores.order(run.scores, run.alerts if run.rule.ships else [], str(run.rule))
    return Details(order, measure_events(run) if len(run.event_columns["start"]) else None)


def _checksum(run: Run) -> float:
    # A detector's own alerts can change while its scores do not.
    return scores.checksum(run.scores, run.alerts[0] if run.rule == OwnAlerts() else None)


def _stored(value: float, metric: Metric) -> float | None:
    if math.isnan(value):
        return None
    return round(float(value), -round(math.log10(resolution(metric.span)))) + 0.0  # never -0.0


def _joined(digests: Collection[str]) -> str:
    if len(digests) == 1:
        return next(iter(digests))
    return hashlib.sha256(" ".join(sorted(digests)).encode()).hexdigest()[:12]
