"""What a check can compare with its baseline, what is new, and what stands in the way."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, Record, Table, Values
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.streaming import Run, runs_of
from pytest_tadeval.verdict import comparability, conditions
from pytest_tadeval.verdict.explain.notes import sentence
from pytest_tadeval.verdict.measurement import (
    Chosen,
    Measurement,
    Subject,
    digest_of_all,
    gathered,
    run_again,
)
from pytest_tadeval.verdict.noise.seeds import same
from pytest_tadeval.verdict.tolerances import resolution
from pytest_tadeval.wording import count, some


class Remedy(Enum):
    """The flags with which pytest stores a check that fails."""

    REFRESH = ("--tad-refresh",)
    PRUNE = ("--tad-refresh", "--tad-prune")
    UPDATE = ("--tad-update",)


@dataclass(frozen=True)
class Obstacle:
    """A reason why a part of the baseline cannot be compared, which fails the check."""

    change: str
    """What has changed, as a clause that the baseline's steps can store."""
    remedy: Remedy
    way_out: str = ""

    @property
    def note(self) -> str:
        return f"{sentence(self.change)} {self.way_out}".rstrip()


@dataclass(frozen=True)
class Comparison:
    """Today's detector under the baseline's conditions, on the datasets that allow it."""

    measured: Measurement | None
    stored: Record | None
    """The part of the baseline that `measured` can be compared with."""
    changes: tuple[str, ...]
    """What is new since the recording. It is not guarded until the baseline is refreshed."""
    obstacles: tuple[Obstacle, ...]


def compare(subject: Subject, today: Measurement, stored: Record, chosen: Chosen) -> Comparison:
    """Set a run or a suite beside its baseline, and run it again on older data if need be."""
    __tracebackhide__ = True
    shared = {name: run for name, run in runs_of(subject).items() if name in stored.datasets}
    points, obstacles = _recorded_points(shared, stored)
    if gone := [name for name in stored.datasets if name not in shared]:
        way_out = "If that is on purpose, --tad-refresh --tad-prune drops it from the baseline."
        obstacles.append(Obstacle(f"the check has lost {some(gone)}", Remedy.PRUNE, way_out))
    runs = _runs_on(points, shared, stored, today.jobs)
    changes = list(_changes(today.runs, runs, stored))
    if not runs:
        return Comparison(None, None, tuple(changes), tuple(obstacles))

    part = restricted(stored, runs.keys())
    if part.suite.keys() != stored.suite.keys() and not is_as_recorded(shared, stored):
        lost = some(sorted(stored.suite.keys() - part.suite.keys()))
        obstacles.append(
            Obstacle(f"the suite's {lost} cannot be judged on a part of it", Remedy.UPDATE, _APART)
        )
    measured = today
    if runs != today.runs or part.rows.keys() != today.metrics.keys():
        then = today.subject if runs == today.runs else gathered(list(runs.values()), subject)
        measured = Measurement.of(then, chosen, today.jobs, only=part.rows)
        reran = any(run.scored is not today.runs[name].scored for name, run in runs.items())
        measured = measured.counting(1, today.seconds) if reran else measured
    notes = comparability.other_metrics(
        part, measured.metrics.keys(), measured.scales, measured.floors
    )
    obstacles += (Obstacle(change, Remedy.UPDATE) for change in notes)
    if added := sorted(
        {it for name, it in today.metrics.keys() - stored.rows.keys() if name in runs or not name}
    ):
        if chosen is None:
            changes.append(f"the check has new metrics ({some(added)})")
        else:
            obstacles.append(Obstacle(f"the baseline does not hold {some(added)}", Remedy.REFRESH))
    if not measured.metrics or comparability.rescaled(part, measured.scales, measured.floors):
        return Comparison(None, None, tuple(changes), tuple(obstacles))
    return Comparison(measured, part, tuple(changes), tuple(obstacles))


def restricted(stored: Record, names: Collection[str]) -> Record:
    """Return the baseline of some of its datasets, with the suite's means taken over those."""
    if len(names) == len(stored.datasets):
        return stored
    latest = {name: part.metrics for name, part in stored.datasets.items()}
    accepted = {name: rows | stored.accepted.get(name, {}) for name, rows in latest.items()}
    # A score of the whole corpus is no mean of its datasets' rows, and cannot be had for a part.
    means = [
        metric
        for metric, values in stored.suite.items()
        if _is_mean(values, _means(latest, latest, metric), stored.scale(metric).span)
        and _means(latest, names, metric)
    ]
    kept = {name: rows for name, rows in stored.accepted.items() if name in names}
    if kept:
        kept[WHOLE_SUITE] = {metric: _means(accepted, names, metric) for metric in means}
    raw = stored.unscaled
    raw_names = [name for name in names if raw and name in raw.datasets]
    return replace(
        stored,
        datasets={name: part for name, part in stored.datasets.items() if name in names},
        suite={metric: _means(latest, names, metric) for metric in means},
        accepted=kept,
        totals=None,
        unscaled=restricted(raw, raw_names) if raw and raw_names else None,
    )


_APART = "Change the data and the detector in separate commits, so that each can be judged."


def _recorded_points(
    runs: Mapping[str, Run], stored: Record
) -> tuple[dict[str, Points], list[Obstacle]]:
    """Return the recorded points of each dataset that still has them, and why the others do not."""
    points, other_data, other_protocols = {}, [], defaultdict(list)
    for name, run in runs.items():
        part = stored.datasets[name]
        data = conditions.recorded_data(run.points.dataset, part)
        then = conditions.recorded_points(run.points, data, part) if data else run.points
        if difference := comparability.other_protocol(
            part.protocol, then.settings, sizes=bool(data)
        ):
            other_protocols[difference].append(name)
        elif data is None:
            other_data.append(name)
        else:
            points[name] = then
    obstacles = [
        Obstacle(f"the protocol changed on {some(names)}: {difference}", Remedy.UPDATE)
        for difference, names in other_protocols.items()
    ]
    if other_data:
        change = f"old rows or values of {some(other_data)} have changed"
        if is_as_recorded(runs, stored):
            obstacles.append(
                Obstacle(
                    change,
                    Remedy.REFRESH,
                    "The detector is untouched, so --tad-refresh takes the new data.",
                )
            )
        else:
            obstacles.append(
                Obstacle(change, Remedy.UPDATE, f"The detector may have changed too. {_APART}")
            )
    return points, obstacles


def is_as_recorded(runs: Mapping[str, Run], stored: Record) -> bool:
    """Tell whether the detector's code, libraries and alert rules are the recorded ones."""
    digest = digest_of_all(runs.values())
    same_rules = all(
        str(run.rule) == part.alerts or run.points.dataset.unlabelled != part.unlabelled
        for run, part in ((run, stored.datasets[name]) for name, run in runs.items())
    )
    return same_rules and digest.code == stored.code != "" and digest.libraries == stored.libraries


def _runs_on(
    points: Mapping[str, Points], runs: Mapping[str, Run], stored: Record, jobs: int
) -> dict[str, Run]:
    __tracebackhide__ = True
    known = {name: conditions.without_a_new_run(runs[name], it) for name, it in points.items()}
    fresh = iter(run_again([runs[name] for name, run in known.items() if not run], points, jobs))
    return {
        name: conditions.under_recorded_rule(run or next(fresh), stored.datasets[name])
        for name, run in known.items()
    }


def _changes(today: Mapping[str, Run], then: Mapping[str, Run], stored: Record) -> Iterator[str]:
    """Say in the user's words how today's conditions differ from the recorded ones."""
    amounts: dict[str, dict[str, int]] = defaultdict(dict)
    for name, old in then.items():
        if old is not today[name]:
            for kind, amount in _differences(today[name], old).items():
                if amount:
                    amounts[kind][name] = amount
    for kind, by_name in amounts.items():
        many = len(by_name) > 1
        names = f"{len(by_name):,} series" if many else next(iter(by_name))
        total = sum(by_name.values())
        yield kind.format(
            names=names,
            has="have" if many else "has",
            new_rows=count(total, "new row"),
            rows=count(total, "row"),
        )
    if added := [name for name in today if name not in stored.datasets]:
        yield f"{some(added)} {'are' if len(added) > 1 else 'is'} new"


def _differences(run: Run, old: Run) -> dict[str, int]:
    data, was = run.points.dataset, old.points.dataset
    rows = len(was)
    excluded = [
        np.zeros(rows, bool) if it.excluded is None else it.excluded[:rows] for it in (data, was)
    ]
    labels = 0 if data.unlabelled else int(np.count_nonzero(data.y[:rows] != was.y))
    logs = [conditions.spans_of(it.incident_rows.before(rows)) for it in (data, was)]
    return {
        "{names} {has} {new_rows}": len(data) - rows,
        "the labels of {names} changed on {rows}": labels,
        "the incidents of {names} have other logged times": not (labels or data.unlabelled)
        and logs[0] != logs[1],
        "the exclusions of {names} changed on {rows}": int(
            np.count_nonzero(excluded[0] != excluded[1])
        ),
        "the default warm-up of {names} has moved": len(data) == rows
        and run.points.warmup != old.points.warmup,
        "the detector has alerts of its own on {names}": run.rule != old.rule,
    }


def _means(table: Table[Values], names: Collection[str], metric: str) -> Values:
    """Return each seed's mean over the datasets on which a metric has a value."""
    rows = [table[name][metric] for name in names if metric in table[name]]
    known = [[it for it in seed if it is not None] for seed in zip(*rows, strict=False)]
    return tuple(fmean(values) if values else None for values in known)


def _is_mean(values: Values, means: Values, span: float) -> bool:
    return bool(means) and same(values, means, resolution(span))
