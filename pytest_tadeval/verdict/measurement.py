"""The guarded metrics of a run or a suite, measured for as many seeds as a check asks for."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import chain
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, MetricKey, Scale, Totals
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.digest import Digest, digest_of
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.progress import counted
from pytest_tadeval.streaming import Metric, OwnAlerts, Run, Suite, runs_of
from pytest_tadeval.streaming.run import make_runs
from pytest_tadeval.validation import one_or_many
from pytest_tadeval.verdict.events import measure_events
from pytest_tadeval.verdict.incidents import missed_incidents, totals_of
from pytest_tadeval.verdict.noise import scores
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.noise.seeds import TOUCHED_SEEDS
from pytest_tadeval.verdict.tolerances import resolution
from pytest_tadeval.wording import COST_METRICS, printable

Subject = Run | Suite
Chosen = str | Metric | Iterable[str | Metric] | None

WHAT_ALERTS_FIND = "pointwise_recall"


class Sample(Struct, frozen=True):
    """What one seed gave."""

    values: dict[MetricKey, float | None]
    checksums: dict[str, float]
    missed: dict[str, list[int]]
    """The incidents without an alert, on each series where the alerts are the user's own."""
    totals: Totals | None
    """What those alerts achieve on the series that have labels."""
    details: Callable[[str], tuple[scores.Order, Floats | None]]
    """The order of a dataset's scores and its table of events, which few checks need."""


class Measurement(Struct, frozen=True, dict=True, eq=False):
    """A sample for the seed of the test's own run, and for each of the seeds that follow it."""

    subject: Subject
    metrics: dict[MetricKey, Metric]
    samples: tuple[Sample, ...]
    jobs: int
    times: tuple[float, ...]
    """The seconds of each run that this took, including repeats and runs on other points."""

    @classmethod
    def of(
        cls,
        subject: Subject,
        chosen: Chosen = None,
        jobs: int = 1,
        only: Collection[MetricKey] | None = None,
    ) -> Self:
        """Measure the chosen metrics, or else the default ones, in all rows or `only` in some."""
        guarded = _guarded_rows(subject, chosen)
        metrics = {row: each for row, each in guarded.items() if only is None or row in only}
        return cls(subject, metrics, (_sample(subject, metrics),), jobs, (subject.seconds,))

    def with_seeds(self, seeds: int) -> Self:
        """Return the measurement with at least so many seeds, by running those that it lacks."""
        return self._running(range(self.seeds, seeds)) if seeds > self.seeds else self

    def repeated(self) -> tuple[Self, bool]:
        """Run the first seed again, and tell whether it gave the same scores.

        If it gives other scores and then repeats those, the detector has changed since the test's
        run, and this raises an error.
        """
        twice = replace(self, samples=self.samples[:1])._running([0])
        repeats = not twice.values().varies
        if not repeats:
            twice = replace(twice, samples=twice.samples[1:])._running([0])
            if not twice.values().varies:
                raise InputError(
                    f"{self.subject.detector} does not give the scores of the test's run again, so "
                    "its further seeds would be of another detector. Has a variable, a file or a "
                    "patch that it depends on changed since that run? Check each run before you "
                    "change these, or bind the values with functools.partial."
                )
        return replace(self, times=twice.times), repeats

    def counting(self, other: "Measurement") -> Self:
        """Return the measurement with the runs of another added to those that it took."""
        return replace(self, times=self.times + other.times)

    @cached_property
    def runs(self) -> dict[str, Run]:
        return runs_of(self.subject)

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
        return {each.name: _scale_of(each) for each in self.metrics.values()}

    @cached_property
    def floors(self) -> dict[MetricKey, float]:
        """The least tolerance of each row whose tolerance is relative."""
        floors = {row: self.part(row).floor(each) for row, each in self.metrics.items()}
        return {row: float(f"{floor:.6g}") for row, floor in floors.items() if floor is not None}

    def values(self, seeds: int | None = None) -> SeedValues:
        """Return what the first seeds gave, or else all that have run."""
        samples = self.samples[:seeds]
        ships = any(run.rule.ships for run in self.runs.values())
        return SeedValues(
            seeds=len(samples),
            rows={row: tuple(it.values[row] for it in samples) for row in self.metrics},
            checksums={name: tuple(it.checksums[name] for it in samples) for name in self.runs},
            floors=self.floors,
            of_alerts={it.name for it in self.metrics.values() if it.of_alerts and ships},
            misses={
                name: Counter(chain.from_iterable(it.missed[name] for it in samples))
                for name in self.first.missed
            },
            order=lambda dataset, seed: samples[seed].details(dataset)[0],
            ranks=lambda dataset: _ranks_of(self.runs[dataset]),
        )

    def events(self, dataset: str, seeds: int | None = None) -> list[Floats]:
        """Return the first seeds' tables of events. A dataset without events has none."""
        tables = (sample.details(dataset)[1] for sample in self.samples[:seeds])
        return [table for table in tables if table is not None]

    def part(self, row: MetricKey) -> Subject:
        """Return the run that a row is of, or else the whole suite."""
        return self.runs.get(row[0], self.subject)

    def why_undefined(self, row: MetricKey) -> str:
        value = self.part(row).metrics[self.metrics[row]]
        return str(getattr(value, "reason", "it has no value for some seeds"))

    def _running(self, offsets: Sequence[int]) -> Self:
        """Return the measurement with a sample for each seed that lies so far after the first."""
        seeds = [self.subject.seed + offset for offset in offsets]
        repeats: Iterable[Subject] = self.subject.repeat(seeds, jobs=self.jobs)
        samples, times = list(self.samples), list(self.times)
        for subject in counted(repeats, printable(self.subject.name), len(seeds), "seed"):
            # Only the test's own runs stay in memory, so the details of the others cannot wait.
            details = {name: _details(run) for name, run in runs_of(subject).items()}
            samples.append(replace(_sample(subject, self.metrics), details=details.__getitem__))
            times.append(subject.seconds)
        return replace(self, samples=tuple(samples), times=tuple(times))


def listed(chosen: Chosen) -> list[str | Metric] | None:
    """Return `metrics=` as a list. A check reads it several times, which a generator cannot be."""
    return None if chosen is None else one_or_many(chosen)


def _guarded_rows(subject: Subject, chosen: Chosen) -> dict[MetricKey, Metric]:
    """Return the metric of each row that a check guards."""
    if (wanted := listed(chosen)) is not None:
        names = [subject.metric(each).name for each in wanted]
        if not names or len({*names}) < len(names):
            raise InputError("metrics= needs at least one metric, and each metric only once.")
        if costs := [name for name in names if name in COST_METRICS]:
            raise InputError(f"{costs[0]} is guarded with cost=True, and not through metrics=.")
    parts: dict[str, Subject] = {WHOLE_SUITE: subject} if isinstance(subject, Suite) else {}
    guarded: dict[MetricKey, Metric] = {}
    for name, part in (parts | runs_of(subject)).items():
        metrics = [part.metric(each) for each in wanted or part.default_metrics]
        if _rewards_silence(part, metrics):
            metrics.append(part.metric(WHAT_ALERTS_FIND))
        guarded |= {(name, it.name): it for it in metrics if part is subject or not it.corpus}
    return guarded


def _rewards_silence(subject: Subject, metrics: Sequence[Metric]) -> bool:
    """Tell whether a detector that never alerts would pass.

    That can happen only on unordered data. On ordered data, its lost incidents fail the check.
    """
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
    todo = [replace(run.job(), points=points[run.name]) for run in runs]
    return make_runs(todo, [run.rule for run in runs], jobs) if todo else []


def gathered(runs: Sequence[Run], like: Subject) -> Subject:
    """Return these runs as a suite if `like` is one, and else the one run."""
    return Suite.from_runs(runs, name=like.name) if isinstance(like, Suite) else runs[0]


def _scale_of(metric: Metric) -> Scale:
    settings = sorted(metric.stored_settings.items())
    spelled = " ".join(f"{name}={json.dumps(value)}" for name, value in settings)
    return Scale(metric.higher_is_better, spelled, float(metric.span))


def _ranks_of(run: Run) -> str:
    return run.shared("ranks", lambda: scores.ranks(run.scores, run.alerts))


def _sample(subject: Subject, metrics: Mapping[MetricKey, Metric]) -> Sample:
    runs = runs_of(subject)
    shipping = [run for run in runs.values() if run.rule.ships and run.ordered]
    labelled = [run for run in shipping if not run.points.dataset.unlabelled]
    return Sample(
        values={
            row: rounded(runs.get(row[0], subject).metrics[each], each)
            for row, each in metrics.items()
        },
        checksums={name: _checksum(run) for name, run in runs.items()},
        missed={run.name: missed_incidents(run) for run in shipping},
        totals=totals_of(labelled) if labelled else None,
        details=cache(lambda name: _details(runs[name])),
    )


def _details(run: Run) -> tuple[scores.Order, Floats | None]:
    order = scores.order(run.scores, run.alerts if run.rule.ships else [], str(run.rule))
    return order, measure_events(run) if len(run.event_columns["start"]) else None


def _checksum(run: Run) -> float:
    # A detector's own alerts can change while its scores do not.
    return scores.checksum(run.scores, run.alerts[0] if run.rule == OwnAlerts() else None)


def rounded(value: float, metric: Metric) -> float | None:
    """Return a value as a baseline stores it."""
    if math.isnan(value):
        return None
    return round(float(value), -round(math.log10(resolution(metric.span)))) + 0.0  # never -0.0


def _joined(digests: Collection[str]) -> str:
    if len(digests) == 1:
        return next(iter(digests))
    return hashlib.sha256(" ".join(sorted(digests)).encode()).hexdigest()[:12]
