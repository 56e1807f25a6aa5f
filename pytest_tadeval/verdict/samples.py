"""The guarded metrics of a run or a suite, seed after seed, measured only as far as needed."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pytest_tadeval.baselines.record import (
    WHOLE_SUITE,
    EventScores,
    MetricKey,
    Numbers,
    Scale,
    Values,
)
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.progress import counted
from pytest_tadeval.streaming import Metric, Run, Suite, metric, runs_of
from pytest_tadeval.wording import printable

Subject = Run | Suite
Chosen = str | Metric | Iterable[str | Metric] | None
EventTable = dict[str, Floats]


def resolution(span: float) -> float:
    """The step in which values are stored: a millionth of the range, so last bits never show."""
    return 10.0 ** (math.floor(math.log10(span)) - 6)


@dataclass(frozen=True)
class Sample:
    """What one seed gave."""

    values: dict[MetricKey, float | None]
    scores: dict[str, str]
    """A digest for each dataset. Coarse metrics can stay put while the scores change."""


class Samples:
    """Samples for the subject's own seed and those that follow it."""

    def __init__(self, subject: Subject, metrics: Chosen = None, *, jobs: int = 1) -> None:
        self.subject = subject
        self.runs = runs_of(subject)
        self.metrics = _guarded(subject, metrics)
        self.count = 1
        self.seconds = subject.seconds
        self._jobs = jobs
        self._samples = [self._sample(subject)]
        self._later_events: list[dict[str, EventTable]] = []

    @cached_property
    def scales(self) -> dict[str, Scale]:
        return {
            each.name: Scale(each.higher_is_better, _spelled(each), float(each.span))
            for each in self.metrics.values()
        }

    @property
    def first(self) -> Sample:
        return self._samples[0]

    @property
    def seeds(self) -> int:
        """How many seeds have been run. `count` also has the run that repeats the first."""
        return len(self._samples)

    def take(self, seeds: int) -> dict[MetricKey, Values]:
        """Each row's values for so many seeds."""
        samples = self.samples(seeds)
        return {row: tuple(sample.values[row] for sample in samples) for row in self.metrics}

    def samples(self, seeds: int) -> list[Sample]:
        for subject in self._repeat(range(len(self._samples), seeds)):
            self._samples.append(self._sample(subject))
            self._later_events.append(_events(subject))
        return self._samples[:seeds]

    def repeats_itself(self) -> bool:
        """Whether the first seed gives the same scores a second time."""
        [again] = self._repeat([0])
        return self._sample(again) == self.first

    def events(self, dataset: str, seeds: int) -> list[EventTable]:
        tables = [self._first_events, *self._later_events][:seeds]
        return [table[dataset] for table in tables if dataset in table]

    def value(self, row: MetricKey) -> float:
        """The first seed's value as it was computed, so an undefined one has its reason."""
        return (self.runs[row[0]] if row[0] else self.subject).metrics[self.metrics[row]]

    def chance(self, row: MetricKey) -> float | None:
        """What random scores get. For a suite, the mean over the datasets that count."""
        level = self.metrics[row].chance
        if level is None or self.metrics[row].corpus:
            return None
        runs = [self.runs[row[0]]] if row[0] else self.runs.values()
        levels = [level(run) for run in runs if not math.isnan(run.metrics[self.metrics[row]])]
        return _stored(sum(levels) / len(levels), self.metrics[row]) if levels else None

    @cached_property
    def _first_events(self) -> dict[str, EventTable]:
        return _events(self.subject)

    def _repeat(self, offsets: Sequence[int]) -> Iterator[Subject]:
        if offsets:
            seeds = [self.subject.seed + offset for offset in offsets]
            repeats: Iterator[Subject] = self.subject.repeat(seeds, jobs=self._jobs)
            for subject in counted(repeats, printable(self.subject.name), len(seeds), "seed"):
                self.count += 1
                self.seconds += subject.seconds
                yield subject

    def _sample(self, subject: Subject) -> Sample:
        runs = runs_of(subject)
        values = {
            row: _stored((runs[row[0]] if row[0] else subject).metrics[each], each)
            for row, each in self.metrics.items()
        }
        return Sample(values, {name: _ups_and_downs(run) for name, run in runs.items()})


def _guarded(subject: Subject, chosen: Chosen) -> dict[MetricKey, Metric]:
    if isinstance(chosen, str | Metric):
        chosen = [chosen]
    wanted = None if chosen is None else [metric(each) for each in chosen]
    if wanted is not None and (not wanted or len({each.name for each in wanted}) < len(wanted)):
        raise InputError("metrics= needs at least one metric, and each metric only once.")

    def of(one: Subject) -> list[Metric]:
        return wanted or [metric(name) for name in one.default_metrics]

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
    return " ".join(f"{name}={json.dumps(value)}" for name, value in sorted(each.settings.items()))


def _ups_and_downs(run: Run) -> str:
    # No increasing rescaling changes where the scores rise, and no sort is needed to see it.
    rises = np.packbits(run.scores[1:] > run.scores[:-1])
    return hashlib.sha256(rises.tobytes()).hexdigest()[:8]


def _events(subject: Subject) -> dict[str, EventTable]:
    runs = runs_of(subject).items()
    return {name: measure_events(run) for name, run in runs if len(run.event_columns["start"])}


def measure_events(run: Run) -> EventTable:
    """One seed's column for each field of `EventScores`."""
    columns = run.event_columns
    table = {name: columns[name] for name in ("delay", "false_alerts", "precision", "recall")}
    table |= {"found": columns["hits"] > 0, "auroc": _auroc_by_event(run)}
    return {name: np.asarray(column, dtype=np.float64) for name, column in table.items()}


def _auroc_by_event(run: Run) -> Floats:
    # AUROC is the mean, over the anomalous points, of the share of normal points below each.
    normal, scores = np.sort(run.scores[~run.labels]), run.scores[run.labels]
    below = np.searchsorted(normal, scores, "left") + np.searchsorted(normal, scores, "right")
    lengths = run.event_columns["stop"] - run.event_columns["start"]
    totals = np.add.reduceat(below, np.cumsum(lengths) - lengths)
    return np.asarray(totals / (2 * max(len(normal), 1) * lengths), dtype=np.float64)


def average_events(tables: Sequence[EventTable]) -> EventScores | None:
    if not tables:
        return None
    columns = {name: _mean([table[name] for table in tables]) for name in tables[0]}
    return EventScores(**columns, every=1)


def _mean(columns: list[Floats]) -> Numbers:
    stacked = np.array(columns)
    with np.errstate(invalid="ignore"):
        means = np.nansum(stacked, axis=0) / np.sum(~np.isnan(stacked), axis=0)
    return tuple(None if mean != mean else mean for mean in means.round(3).tolist())
