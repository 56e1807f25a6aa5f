"""The guarded metrics of a run or a suite, seed after seed, measured only as far as needed."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pytest_tadeval.baselines.record import (
    WHOLE_SUITE,
    DatasetRecord,
    MetricKey,
    Record,
    Scale,
    Values,
    as_table,
)
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.digest import code_digest
from pytest_tadeval.errors import InputError
from pytest_tadeval.progress import counted
from pytest_tadeval.streaming import Metric, OwnAlerts, Run, Suite, runs_of
from pytest_tadeval.streaming.run import make_runs
from pytest_tadeval.streaming.scoring import Job
from pytest_tadeval.verdict.cost import CostVerdict
from pytest_tadeval.verdict.events import EventTable, measure_events
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.judge import WIDE_LOOK
from pytest_tadeval.verdict.tolerances import resolution
from pytest_tadeval.wording import COST_METRICS, printable

Subject = Run | Suite
Chosen = str | Metric | Iterable[str | Metric] | None


@dataclass(frozen=True)
class Sample:
    """What one seed gave."""

    values: dict[MetricKey, float | None]
    checksums: dict[str, float]
    """Of the scores on each dataset. Coarse metrics can stay put while the scores change."""


class Samples:
    """Samples for the subject's own seed and those that follow it."""

    def __init__(self, subject: Subject, metrics: Chosen = None, *, jobs: int = 1) -> None:
        self.subject = subject
        self.runs = runs_of(subject)
        self.metrics = _guarded(subject, metrics)
        self.by_default = metrics is None
        self.jobs = jobs
        self.count = 1
        """How many runs have been made, those on other points included."""
        self.seconds = subject.seconds
        self.rounding: dict[MetricKey, float] = {}
        """The drops that a probe has put down to rounding."""
        self.unscaled: Samples | None = None
        """The samples on unscaled values, once there are any."""
        self.cost: CostVerdict | None = None
        """The cost beside its baseline, once a check has asked for it."""
        self._samples = [self.sample_of(subject)]
        self._later_events: list[dict[str, EventTable]] = []

    @cached_property
    def scales(self) -> dict[str, Scale]:
        return {
            each.name: Scale(each.higher_is_better, _spelled(each), float(each.span))
            for each in self.metrics.values()
        }

    @cached_property
    def floors(self) -> dict[MetricKey, float]:
        """The least tolerance of each row whose tolerance is relative."""
        floors = {row: self._part(row).floor(each) for row, each in self.metrics.items()}
        return {row: float(f"{floor:.6g}") for row, floor in floors.items() if floor is not None}

    @cached_property
    def code(self) -> str:
        """A digest of the detector's parameters and source, or "" if they cannot be known."""
        by_recipe = {id(run.recipe): run for _, run in sorted(self.runs.items(), reverse=True)}
        digests = {_digest(run) for run in by_recipe.values()}
        return "" if "" in digests else "+".join(sorted(digests))

    @property
    def detector(self) -> str:
        return self.subject.detector or "unnamed"

    @property
    def first(self) -> Sample:
        return self._samples[0]

    @property
    def seeds(self) -> int:
        """How many seeds have been run."""
        return len(self._samples)

    @property
    def has_values(self) -> bool:
        return any(value is not None for value in self.first.values.values())

    @property
    def seeds_to_see_chance(self) -> int:
        """How many seeds must agree before the detector counts as deterministic.

        One that was handed the seed, or drew random numbers, may use them only now and then.
        """
        return 2 if all(run.randomness == "none" for run in self.runs.values()) else WIDE_LOOK

    def take(self, seeds: int) -> dict[MetricKey, Values]:
        """Each row's values for so many seeds."""
        samples = self.samples(seeds)
        return {row: tuple(sample.values[row] for sample in samples) for row in self.metrics}

    def samples(self, seeds: int) -> list[Sample]:
        for subject in self._repeat(range(len(self._samples), seeds)):
            self._samples.append(self.sample_of(subject))
            self._later_events.append(_events(subject))
        return self._samples[:seeds]

    def repeats_itself(self) -> bool:
        """Whether the first seed gives the same scores a second time."""
        [again] = self._repeat([0])
        return not sameness.varies(self._record([self.first, self.sample_of(again)], None, _none))

    def record(self, seeds: int, stored: Record | None = None) -> Record:
        """The values of so many seeds, and what makes them comparable."""
        return self._record(self.samples(seeds), stored, _in_full)

    def beside(self, stored: Record, seeds: int) -> Record:
        """As much of the record as a comparison with this baseline needs."""
        before = stored.rows
        as_stored = all(before.get(row, [])[:1] == (it,) for row, it in self.first.values.items())
        details = _as_format_1 if stored.is_format_1 else _none if as_stored else _in_full
        return self._record(self.samples(seeds), stored, details)

    def on(self, points: Mapping[str, Points]) -> Subject:
        """Run the first seed on other points, for some or all of the datasets."""
        runs = [self.runs[name] for name in points]
        todo = [Job(run.recipe, points[run.name], run.seed) for run in runs if run.recipe]
        subject = self.gathered(make_runs(todo, [run.rule for run in runs], self.jobs))
        self.spent(1, subject.seconds)
        return subject

    def gathered(self, runs: Sequence[Run]) -> Subject:
        """These runs as a suite if the subject is one, and else the one run."""
        is_suite = isinstance(self.subject, Suite)
        return Suite.from_runs(runs, name=self.subject.name) if is_suite else runs[0]

    def spent(self, runs: int, seconds: float) -> None:
        self.count += runs
        self.seconds += seconds

    def sample_of(self, subject: Subject) -> Sample:
        runs = runs_of(subject)
        values = {
            row: _stored((runs[row[0]] if row[0] else subject).metrics[each], each)
            for row, each in self.metrics.items()
        }
        return Sample(values, {name: _checksum(run) for name, run in runs.items()})

    def events(self, dataset: str, seeds: int) -> list[EventTable]:
        tables = [self._first_events, *self._later_events][:seeds]
        return [table[dataset] for table in tables if dataset in table]

    def value(self, row: MetricKey) -> float:
        """The first seed's value as it was computed, so an undefined one has its reason."""
        return self._part(row).metrics[self.metrics[row]]

    def chance(self, row: MetricKey) -> float | None:
        """What random scores get. For a suite, the mean over the datasets that count."""
        level = self.metrics[row].chance
        if level is None or self.metrics[row].corpus:
            return None
        runs = [self.runs[row[0]]] if row[0] else self.runs.values()
        levels = [level(run) for run in runs if not math.isnan(run.metrics[self.metrics[row]])]
        return _stored(sum(levels) / len(levels), self.metrics[row]) if levels else None

    def _part(self, row: MetricKey) -> Subject:
        return self.runs[row[0]] if row[0] else self.subject

    @cached_property
    def _first_events(self) -> dict[str, EventTable]:
        return _events(self.subject)

    def _repeat(self, offsets: Sequence[int]) -> Iterator[Subject]:
        if offsets:
            seeds = [self.subject.seed + offset for offset in offsets]
            repeats: Iterator[Subject] = self.subject.repeat(seeds, jobs=self.jobs)
            for subject in counted(repeats, printable(self.subject.name), len(seeds), "seed"):
                self.spent(1, subject.seconds)
                yield subject

    def _record(
        self, samples: list[Sample], stored: Record | None, details: Callable[[Run], dict[str, Any]]
    ) -> Record:
        table = as_table({row: tuple(it.values[row] for it in samples) for row in self.metrics})
        parts = {
            name: DatasetRecord(
                **(details(run) | identity(run, stored)),
                metrics=table.get(name, {}),
                checksums=tuple(sample.checksums[name] for sample in samples),
            )
            for name, run in self.runs.items()
        }
        return Record(
            detector=self.detector,
            seeding="untried",
            first_seed=self.subject.seed,
            scales={name: scale for name, scale in self.scales.items() if scale != Scale()},
            floors=as_table(self.floors),
            rounding=as_table(self.rounding),
            suite=table.get(WHOLE_SUITE, {}),
            datasets=parts,
        )


def identity(run: Run, stored: Record | None) -> dict[str, Any]:
    """A run's data, protocol and alert rule, with the data under its stored name if it has one."""
    part = stored.datasets.get(run.name) if stored else None
    if part and part.protocol == run.points.description and run.points.dataset.matches(part.data):
        return run.identity | {"data": part.data}
    return run.identity


def _score_range(run: Run) -> tuple[float, ...]:
    """The lowest, the median and the highest score, to four digits."""
    scores = np.quantile(run.scores.clip(-1e100, 1e100), [0, 0.5, 1], method="lower")
    return tuple(float(f"{score:.4g}") + 0.0 for score in scores)


def _in_full(run: Run) -> dict[str, Any]:
    def details() -> dict[str, Any]:
        return {
            "score_range": _score_range(run),
            "ranks": sameness.ranks(run.scores, run.alerts),
            "rough_ranks": sameness.rough_ranks(run.scores),
        }

    return run.shared("details for a record", details)


def _as_format_1(run: Run) -> dict[str, Any]:
    return {"scores": sameness.ups_and_downs(run.scores)}


def _none(run: Run) -> dict[str, Any]:
    return {}


def _guarded(subject: Subject, chosen: Chosen) -> dict[MetricKey, Metric]:
    if isinstance(chosen, str | Metric):
        chosen = [chosen]
    wanted = None if chosen is None else list(chosen)

    def of(one: Subject) -> list[Metric]:
        return [one.metric(each) for each in wanted or one.default_metrics]

    if wanted is not None and (not wanted or len({it.name for it in of(subject)}) < len(wanted)):
        raise InputError("metrics= needs at least one metric, and each metric only once.")
    if costs := [each.name for each in of(subject) if each.name in COST_METRICS]:
        raise InputError(f"{costs[0]} is guarded with cost=True, and not through metrics=.")
    if isinstance(subject, Run):
        return {(subject.name, each.name): each for each in of(subject)}
    guarded = {(WHOLE_SUITE, each.name): each for each in of(subject)}
    for name, run in subject.runs.items():
        guarded.update({(name, each.name): each for each in of(run) if not each.corpus})
    return guarded


def _stored(value: float, each: Metric) -> float | None:
    if math.isnan(value):
        return None
    return round(float(value), -round(math.log10(resolution(each.span)))) + 0.0  # never -0.0


def _spelled(each: Metric) -> str:
    settings = sorted(each.stored_settings.items())
    return " ".join(f"{name}={json.dumps(value)}" for name, value in settings)


def _digest(run: Run) -> str:
    return code_digest(run.recipe, run.points, run.seed) if run.recipe else ""


def _checksum(run: Run) -> float:
    # A detector's own alerts can change while its scores do not.
    return sameness.checksum(run.scores, run.alerts[0] if run.rule == OwnAlerts() else None)


def _events(subject: Subject) -> dict[str, EventTable]:
    runs = runs_of(subject).items()
    return {name: measure_events(run) for name, run in runs if len(run.event_columns["start"])}
