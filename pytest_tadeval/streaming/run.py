"""One detector on one dataset with one seed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.datasets.arrays import check_oldest_first, check_same_order, read_only
from pytest_tadeval.datasets.incidents import IncidentRows
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.notes import note_on_missing_scores
from pytest_tadeval.detectors.recipe import Recipe
from pytest_tadeval.errors import DetectorError, InputError
from pytest_tadeval.metrics import (
    Affiliation,
    affiliation,
    affiliation_each,
)
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.streaming import display, events, given, incidents, notes
from pytest_tadeval.streaming.calibrated_thresholds import Calibrated
from pytest_tadeval.streaming.counted import Counted
from pytest_tadeval.streaming.deciding import with_shared_signs
from pytest_tadeval.streaming.definition import Metric
from pytest_tadeval.streaming.incidents import Columns, Totals
from pytest_tadeval.streaming.lookup import Metrics, under_protocols
from pytest_tadeval.streaming.parallel.workers import score_all, worker_count
from pytest_tadeval.streaming.scoring import Job, Randomness, missing_scores
from pytest_tadeval.streaming.thresholds import (
    OwnAlerts,
    Rule,
    ThresholdLike,
    as_rule,
    default_rule,
)
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.validation import whole_number
from pytest_tadeval.wording import count

if TYPE_CHECKING:
    import pandas as pd

    from pytest_tadeval.cost.meter import Meter
    from pytest_tadeval.plots import Timeline

Shared = TypeVar("Shared")


@dataclass(frozen=True, eq=False, repr=False)
class Run(Counted):
    """A detector's scores on a dataset, its alerts, and all that is measured on them.

    `evaluate` and the fixture `tad_run` make one. Its arrays have an entry for each point that
    counts, which is each point after the warm-up that the dataset does not exclude.

    >>> run = Run.from_scores([0, 0, 1, 0], [0.1, 0.4, 0.9, 0.2], name="pump")
    >>> run.metrics["auroc"], run.metrics["affiliation_f1"]
    (1.0, 1.0)
    >>> run.events[["start", "stop", "hits"]].to_dict("records")
    [{'start': 2, 'stop': 3, 'hits': 1}]
    """

    rule: Rule
    seed: int = 0
    recipe: Recipe | None = None
    """How to make the detector again, unless the scores were made elsewhere."""
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if not len(self.labels):
            raise InputError(f"exclude= covers every row of {self.name} after the warm-up.")
        if not self.rule.ships and self.only_alerts:
            raise InputError(
                f"{self.detector} gives alerts and no scores, so the rule '{self.rule}' would make "
                "alerts up. Leave threshold= out to judge its own."
            )
        if self.rule.needs_labels and self.points.dataset.unlabelled:
            raise InputError(
                f"The rule '{self.rule}' needs labels, and {self.name} has none. Leave threshold= "
                "out, or give a number or Quantile(q)."
            )
        self.rule.check(self)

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
        """Wrap scores that were made elsewhere. Such a run cannot be repeated with other seeds.

        Args:
            labels: For each point, 1 or True if it is an anomaly.
            scores: For each point, a number that is high for anomalies. Booleans are alerts, and
                so are 0 and 1 if `threshold` is None or "own", unless all are 1.
            name: The name of the dataset, in reports and baselines.
            detector: The name of the detector.
            timestamps: The time of each point.
            ordered: Whether the order of the points means anything.
            warmup: How many of the first points do not count. Their scores may be None or NaN.
            threshold: How scores become alerts, as in `evaluate`.
            calibrate: Whether the NAB score replaces each score by its rank among earlier ones.

        >>> Run.from_scores([0, 0, 0, 1], [None, None, 0.1, 0.9], warmup=2).scores.tolist()
        [0.1, 0.9]
        """
        check_same_order("The scores'", labels, scores, of="labels")
        check_same_order("The times'", labels, timestamps, of="labels")
        check_same_order("The times'", scores, timestamps, of="scores")
        if ordered and timestamps is None:
            check_oldest_first(name, None, labels, scores)
        dataset = given.as_dataset(name, labels, timestamps, ordered=ordered)
        points = Points.of(dataset, warmup=warmup, calibrate=calibrate)
        rule = as_rule(threshold)
        scored = given.as_scored(detector, scores, points, has_rule=rule not in (None, OwnAlerts()))
        return cls(points, scored, rule or default_rule(points, scored))

    # What was run.

    @property
    def name(self) -> str:
        """The name of the dataset."""
        return self.points.dataset.name

    @property
    def detector(self) -> str:
        """The name of the detector."""
        return self.scored.detector

    @property
    def seconds(self) -> float:
        return self.scored.seconds

    @property
    def randomness(self) -> Randomness:
        """Whether the detector was given the seed, drew from a global generator, or neither."""
        return self.scored.randomness

    @property
    def repeatable(self) -> bool:
        return self.recipe is not None

    @cached_property
    def identity(self) -> dict[str, str]:
        """The data, the protocol and the alert rule, as a baseline stores them."""
        data = self.points.dataset
        return {
            "data": data.timed_fingerprint if self.points.in_time else data.fingerprint,
            "protocol": self.points.description,
            "alerts": str(self.rule),
        }

    # The points that count. `Counted` has their labels, scores, rows and times.

    @cached_property
    def alerts(self) -> list[Bools]:
        """The one set of alerts that the rule gives, or one for each budget, the smallest first."""
        return [read_only(alerts) for alerts in self.rule.alerts(self)]

    @property
    def values(self) -> Floats | None:
        """The features as the dataset has them, or None if the scores were made elsewhere."""
        return read_only(self.points.values[self.counted]) if self.repeatable else None

    # Metrics.

    @cached_property
    def default_metrics(self) -> tuple[str, ...]:
        """The names of the metrics that a check guards unless it is given others."""
        if self.points.dataset.unlabelled:
            return ("alert_agreement", "alert_overlap") if self.ordered else ("alert_agreement",)
        if not self.rule.ships:
            return tuple(dict.fromkeys(self.points.protocol.metrics))
        # Fewer alerts always means fewer false ones, so what the alerts find is guarded too.
        # An alert that never stops touches an incident, so only the rate counts it as false.
        applies = {
            "detection_delay": self.labels.any() and self.ordered,
            "false_alerts_per_day": self.elapsed is not None,
            "false_alert_rate": True,
            "pointwise_recall": self.labels.any(),
            "repeat_alerts": self.labels.any() and self.ordered,
        }
        return tuple(dict.fromkeys([*self.points.protocol.metrics, *filter(applies.get, applies)]))

    @property
    def metrics(self) -> Metrics:
        """The value of any metric, as in `run.metrics["auroc"]`."""
        return Metrics(self.metric, self._measure, self.default_metrics, self.cache)

    def metric(self, name_or_metric: str | Metric) -> Metric:
        """Return the metric that a name stands for, with the settings of the dataset's protocol."""
        return under_protocols(name_or_metric, [self.points.protocol])

    def floor(self, wanted: Metric) -> float | None:
        """Return the least tolerance of a metric whose tolerance is relative, or else None."""
        return wanted.floor and wanted.least_tolerance(wanted.floor(self), self.metrics[wanted])

    def shared(self, key: Hashable, compute: Callable[[], Shared]) -> Shared:
        """Compute something once for all the metrics of this run."""
        if key not in self.cache:
            self.cache[key] = compute()
        return self.cache[key]  # type: ignore[no-any-return]

    def _measure(self, wanted: Metric) -> float:
        if reason := wanted.unsuited(self.points):
            return reason
        value = wanted.value_of([self] if wanted.corpus else self)
        if isinstance(value, Undefined) and self.points.labels.any() and not self.labels.any():
            removers = f"the warm-up of {self.points.warmup} points"
            if self.points.dataset.excluded is not None:
                removers += " and exclude="
            return Undefined(f"{removers} removed all the anomalies")
        return value

    # Events, which are the runs of anomalous points.

    @cached_property
    def affiliations(self) -> list[Affiliation]:
        """The affiliation of each set of alerts."""
        if (edges := self.uneven_edges) is None:
            return affiliation_each(self.labels, self.alerts)
        return [affiliation(self.labels, alerts, timestamps=edges) for alerts in self.alerts]

    @cached_property
    def zone_stops(self) -> Floats:
        """Where each event's affiliation zone ends, as a position among the points."""
        stops, edges = self.affiliations[0].columns["zone_stop"], self.uneven_edges
        return stops if edges is None else np.interp(stops, edges, np.arange(len(edges)))

    @cached_property
    def event_columns(self) -> Columns:
        """The table of `events` as plain arrays, which needs no pandas."""
        if not self.ordered or not self.labels.any():
            return events.NO_EVENTS
        alerts = self.alerts[-1]
        return events.columns(self.labels, alerts, self.affiliations, self.zone_stops, self.clock)

    @property
    def events(self) -> pd.DataFrame:
        """A row for each event, which is a stretch of anomalous points.

        `start` and `stop` are its positions in `labels`, and `precision` and `recall` are its
        affiliation. `hits` counts the alerts inside it, `delay` is the wait for the first one, and
        `false_alerts` counts the other alerts in its zone. Under budgets, these three are those of
        the largest budget.
        """
        import pandas as pd

        table = pd.DataFrame(self.event_columns).rename_axis("event")
        if self.timestamps is not None:
            table["first_time"] = self.timestamps[self.event_columns["start"]]
            table["last_time"] = self.timestamps[self.event_columns["stop"] - 1]
        return table

    def event_name(self, event: int) -> str:
        """Name an event by its times or its rows, after the ids of its incidents."""
        start, stop = self.event_columns["start"][event], self.event_columns["stop"][event]
        return events.name(self.points.dataset, self.rows[start], self.rows[stop - 1])

    # Incidents, which are the rows of the user's log.

    @cached_property
    def counted_incidents(self) -> tuple[Ints, IncidentRows]:
        """The numbers of the dataset's incidents that count, and their places among the points."""
        return incidents.counted_incidents(self.points, self.rows)

    @cached_property
    def incident_columns(self) -> Columns:
        """For each incident that counts: its number, `found`, `delay` and `repeats`."""
        numbers, places = self.counted_incidents
        alerts = Events.of(self.alerts[-1])
        delays = incidents.delays(places, alerts, self.clock)
        return {
            "incident": numbers,
            "found": ~np.isnan(delays),
            "delay": delays,
            "repeats": incidents.repeats(places, alerts),
        }

    @property
    def incidents(self) -> pd.DataFrame:
        """A row for each incident that counts: the log's columns, `found`, `delay` and `repeats`.

        `repeats` counts the runs of alerts inside the incident after its first. A column of the
        log that has one of these three names gets the suffix `_in_log`.
        """
        import pandas as pd

        ours = pd.DataFrame(self.incident_columns).set_index("incident")
        return self.points.dataset.incidents.merge(
            ours, how="right", left_index=True, right_index=True, suffixes=("_in_log", "")
        )

    @cached_property
    def totals(self) -> Totals:
        """The incidents that were found, their delays, and the false alerts."""
        found, delays = self.incident_columns["found"], self.incident_columns["delay"]
        false_alerts = incidents.false_alerts(self.labels, self.alerts[-1], ordered=self.ordered)
        return Totals(int(found.sum()), len(found), false_alerts, tuple(delays[found].tolist()))

    # What a person reads.

    @cached_property
    def hint(self) -> str:
        """The note on scores that are constant or rank anomalies below normal points, or ""."""
        if self.constant:
            return notes.on_constant_scores(self, has_values=self.repeatable)
        return notes.on_sign(self.metrics["auroc"])

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Sentences about anything that makes this run's values mean less than they seem to."""
        scaled = self.repeatable and self.points.protocol.scale
        may_have_anomalies = self.labels.any() or self.points.dataset.unlabelled
        should_alert = scaled or (may_have_anomalies and not self.constant)
        is_silent = self.rule.ships and should_alert and not self.alerts[0].any()
        sentences = (
            self.hint,
            self.scored.note,
            notes.on_endless_alerts(self, self.rule, self.alerts[0]),
            notes.on_silence(self.rule, self.scores, scaled=scaled) if is_silent else "",
            *notes.on_incidents(self.points),
        )
        return tuple(filter(None, sentences))

    @property
    def timeline(self) -> Timeline:
        """What a plot shows of this run."""
        from pytest_tadeval.plots import Timeline

        dataset, values = self.points.dataset, self.values
        seed = f" · seed {self.seed}" if self.repeatable else ""
        zone = " · times in UTC" if dataset.zone else ""
        top = f"the top {count(int(self.alerts[-1].sum()), 'score')}"
        return Timeline(
            title=f"{self.detector} on {self.name}{seed}{zone}",
            ordered=self.ordered,
            unlabelled=dataset.unlabelled,
            rows=self.rows,
            labels=self.labels,
            scores=self.scores,
            only_alerts=self.only_alerts,
            rule=top if len(self.alerts) > 1 else str(self.rule),
            alerts=self.alerts[-1],
            line=display.alert_line(self.rule, self.scores, self.alerts[-1]),
            calibrated=self.rule.calibrated(self) if isinstance(self.rule, Calibrated) else None,
            features={} if values is None else display.features(dataset, values, self.rows),
            stamps=dataset.timestamps,
            events=self.event_columns,
            zone_borders=self.zone_stops[:-1] if len(self.event_columns["start"]) else np.empty(0),
        )

    def plot(self, *, points: int = 20_000) -> Any:
        """Return a plotly figure of the values, scores, events and alerts.

        Unordered data gets its scores by class, and the ROC and precision-recall curves.

        Args:
            points: About how many points to draw. A longer series is thinned.
        """
        from pytest_tadeval.plots import figure

        return figure(self.timeline, points=points)

    @property
    def _heading(self) -> str:
        return f"Run of {self.detector} on {self.name}, seed {self.seed}"

    def __repr__(self) -> str:
        return display.summary(self._heading, self.metrics)

    def _repr_html_(self) -> str:
        return display.html_table(self._heading, self.metrics, [(self.name, self.metrics)])

    def __reduce__(self) -> tuple[type[Run], tuple[object, ...]]:
        return Run, (self.points, self.scored, self.rule, self.seed, self.recipe)

    # Other runs that follow from this one.

    def under(self, threshold: ThresholdLike) -> Run:
        """Return the same scores under another `threshold`, without running the detector.

        Args:
            threshold: A number or an alert rule, as in `evaluate`.
        """
        return replace(self, rule=as_rule(threshold) or default_rule(self.points, self.scored))

    def against(self, dataset: Dataset) -> Run:
        """Return the same scores and warm-up on a `dataset` of the same values and other labels."""
        points = replace(self.points, dataset=dataset)
        if points.warmup != self.points.warmup:
            points = replace(points, protocol=replace(points.protocol, warmup=self.points.warmup))
        return replace(self, points=points)

    def job(self, later_seed: int = 0, meter: Callable[[int], Meter] | None = None) -> Job:
        """Return the job that makes this run again, with its seed or one so much higher."""
        if self.recipe is None:
            raise InputError("Scores that were made elsewhere cannot be repeated.")
        seed = (self.seed + later_seed) % 2**32
        return Job(self.recipe, self.points, seed, meter, self.scored.gives_signs)

    def repeat(self, seeds: Iterable[int], *, jobs: int = 1) -> Iterator[Run]:
        """Yield the same run with each of these `seeds`.

        Args:
            seeds: The seeds to run the detector with.
            jobs: The number of processes that share the runs.
        """
        return (runs[0] for runs in repeat_runs([self], seeds, jobs))


def checked_seed(seed: object) -> int:
    if (number := whole_number("seed", seed, least=0)) >= 2**32:
        raise InputError(f"seed must be below 2**32, not {seed}.")
    return number


def make_runs(todo: Sequence[Job], rules: Sequence[Rule | None], jobs: int) -> list[Run]:
    """Return a run for each job, under its rule or else the detector's default."""
    runs, done = [], with_shared_signs(todo, score_all(todo, jobs))
    for job, rule, scored in zip(todo, rules, done, strict=True):
        if missing := missing_scores(scored.scores, job.points):
            advice = note_on_missing_scores(scored.scores, job.points, in_batch=scored.in_batch)
            problem = f"With seed {job.seed}, {scored.detector} gave {missing}."
            raise DetectorError(f"{problem} {advice}".rstrip())
        rule = rule or default_rule(job.points, scored)
        runs.append(Run(job.points, scored, rule, job.seed, job.recipe))
    return runs


def repeat_runs(runs: Sequence[Run], seeds: Iterable[int], jobs: int) -> Iterator[list[Run]]:
    """Yield all these runs again for each seed, in waves that keep the workers busy.

    The first run gets that seed, and each other run moves as far from its own seed.
    """
    moves = (checked_seed(seed) - runs[0].seed for seed in seeds)
    # A wave runs to its end, so a caller that stops early leaves nothing to cancel. Workers wait
    # for each other at that end, so a list of seeds, which is likely all wanted, gets long waves.
    workers = worker_count(jobs)
    length = workers * (32 if workers > 1 and isinstance(seeds, list) else 1)
    while wave := list(islice(moves, -(-length // len(runs)))):
        todo = [run.job(move) for move in wave for run in runs]
        made = make_runs(todo, [run.rule for run in runs] * len(wave), jobs)
        yield from (made[start : start + len(runs)] for start in range(0, len(made), len(runs)))
