"""What a check can compare with its baseline, what is new, and what stands in the way."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from pytest_tadeval.baselines.record import WHOLE_SUITE, Record
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.streaming import Run, runs_of
from pytest_tadeval.verdict.conditions import mismatches, recorded
from pytest_tadeval.verdict.conditions.changes import changes_since
from pytest_tadeval.verdict.conditions.part import restricted
from pytest_tadeval.verdict.explain.notes import sentence
from pytest_tadeval.verdict.measurement import (
    Chosen,
    Measurement,
    Subject,
    digest_of_all,
    gathered,
    run_again,
)
from pytest_tadeval.wording import some

_APART = "Change the data and the detector in separate commits, so that each can be judged."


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


class Pair(NamedTuple):
    """Today's detector under the baseline's conditions, and the part of the baseline for those."""

    measured: Measurement
    stored: Record


@dataclass(frozen=True)
class Comparison:
    pair: Pair | None
    """It is None if no dataset can be compared."""
    changes: tuple[str, ...]
    """What is new since the recording. It is not guarded until the baseline is refreshed."""
    obstacles: tuple[Obstacle, ...]

    @property
    def has_moved(self) -> bool:
        """Whether a baseline recorded today would have other conditions."""
        return bool(self.changes or self.obstacles)


def compare(subject: Subject, today: Measurement, stored: Record, chosen: Chosen) -> Comparison:
    """Set a run or a suite beside its baseline, and run it again on older data if need be."""
    __tracebackhide__ = True
    shared = {name: run for name, run in runs_of(subject).items() if name in stored.datasets}
    points, obstacles = _recorded_points(shared, stored)
    if gone := [name for name in stored.datasets if name not in shared]:
        way_out = "If that is on purpose, --tad-refresh --tad-prune drops it from the baseline."
        obstacles.append(Obstacle(f"the check has lost {some(gone)}", Remedy.PRUNE, way_out))
    runs = _runs_on(points, shared, stored, today.jobs)
    changes = list(changes_since(runs, today.runs, stored.datasets))
    if not runs:
        return Comparison(None, tuple(changes), tuple(obstacles))

    part = restricted(stored, runs.keys())
    unjudged = sorted(stored.suite.keys() - part.suite.keys())
    if unjudged and not is_as_recorded(shared, stored):
        change = f"the suite's {some(unjudged)} cannot be judged on a part of it"
        obstacles.append(Obstacle(change, Remedy.UPDATE, _APART))
    measured = _measured_on(runs, today, chosen, part)
    lacking = mismatches.other_metrics(part, measured.metrics, measured.scales, measured.floors)
    obstacles += (Obstacle(change, Remedy.UPDATE) for change in lacking)
    new_rows = today.metrics.keys() - stored.rows.keys()
    added = some(
        sorted({metric for name, metric in new_rows if name in runs or name == WHOLE_SUITE})
    )
    if added and chosen is None:
        changes.append(f"{today.subject.name} has new metrics ({added})")
    elif added:
        obstacles.append(Obstacle(f"the baseline does not hold {added}", Remedy.REFRESH))
    can_judge = measured.metrics and not mismatches.rescaled(part, measured.scales, measured.floors)
    return Comparison(Pair(measured, part) if can_judge else None, tuple(changes), tuple(obstacles))


def _measured_on(
    runs: dict[str, Run], today: Measurement, chosen: Chosen, stored: Record
) -> Measurement:
    """Measure the baseline's rows on these runs, unless today's measurement is just that."""
    if runs == today.runs and stored.rows.keys() == today.metrics.keys():
        return today
    subject = today.subject if runs == today.runs else gathered([*runs.values()], today.subject)
    measured = Measurement.of(subject, chosen, today.jobs, only=stored.rows)
    ran_again = any(run.scored is not today.runs[name].scored for name, run in runs.items())
    return measured.counting(1, today.seconds) if ran_again else measured


def _recorded_points(
    runs: Mapping[str, Run], stored: Record
) -> tuple[dict[str, Points], list[Obstacle]]:
    """Return the recorded points of each dataset that still has them, and why the others do not."""
    points, other_data, other_protocols = {}, [], defaultdict(list)
    for name, run in runs.items():
        part = stored.datasets[name]
        data = recorded.recorded_data(run.points.dataset, part)
        then = recorded.recorded_points(run.points, data, part) if data else run.points
        if difference := mismatches.other_protocol(part.protocol, then.settings, sizes=bool(data)):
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
    known = {name: recorded.without_a_new_run(runs[name], it) for name, it in points.items()}
    fresh = iter(run_again([runs[name] for name, run in known.items() if not run], points, jobs))
    return {
        name: recorded.under_recorded_rule(run or next(fresh), stored.datasets[name])
        for name, run in known.items()
    }
