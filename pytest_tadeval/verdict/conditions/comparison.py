"""What a check can compare with its baseline, what is new, and what stands in the way."""

from collections import defaultdict
from collections.abc import Mapping
from enum import Enum

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, DatasetRecord, Record
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.streaming import OwnAlerts, Run, runs_of
from pytest_tadeval.verdict.conditions import mismatches, recorded
from pytest_tadeval.verdict.conditions.changes import changes_since
from pytest_tadeval.verdict.conditions.part import restricted
from pytest_tadeval.verdict.explain.failure import sentence
from pytest_tadeval.verdict.explain.notes import on_libraries
from pytest_tadeval.verdict.measurement import (
    WHAT_ALERTS_FIND,
    Chosen,
    Measurement,
    Subject,
    digest_of_all,
    gathered,
    run_again,
)
from pytest_tadeval.wording import some


class Remedy(Enum):
    """The flags with which pytest stores a check that fails."""

    REFRESH = ("--tad-refresh",)
    PRUNE = ("--tad-refresh", "--tad-prune")
    UPDATE = ("--tad-update",)


class Obstacle(Struct, frozen=True):
    """A reason why a part of the baseline cannot be compared, which fails the check."""

    change: str
    """What has changed, as a clause that the baseline's steps can store."""
    remedy: Remedy
    way_out: str = ""

    @property
    def note(self) -> str:
        return f"{sentence(self.change)} {self.way_out}".rstrip()


class Comparison(Struct, frozen=True):
    measured: Measurement
    """Today's detector under the baseline's conditions, or under today's if none can be had."""
    comparable: Record | None = None
    """The part of the baseline that can be compared, if there is any."""
    changes: tuple[str, ...] = ()
    """What is new since the recording. It is not guarded until the baseline is refreshed."""
    obstacles: tuple[Obstacle, ...] = ()

    @property
    def has_moved(self) -> bool:
        """Whether a baseline recorded today would have other conditions."""
        return bool(self.changes or self.obstacles)


def compare(subject: Subject, today: Measurement, stored: Record, chosen: Chosen) -> Comparison:
    """Set a run or a suite beside its baseline, and run it again on older data if need be."""
    shared = {name: run for name, run in runs_of(subject).items() if name in stored.datasets}
    points, obstacles = _recorded_points(shared, stored)
    try:
        runs = _runs_on(points, shared, stored, today.jobs)
    except DetectorError as error:
        change = "nothing was judged, as the detector runs on today's rows but not on the old ones"
        obstacles.append(Obstacle(change, Remedy.UPDATE, str(error).partition("\n")[0]))
        runs = {}
    changes = tuple(changes_since(runs, today.runs, stored))
    part = restricted(stored, runs.keys()) if runs else None
    if gone := [name for name in stored.datasets if name not in shared]:
        obstacle = Obstacle(f"the check has lost {some(gone)}", Remedy.PRUNE)
        # A score of the whole corpus, for one, cannot be judged on the series that are left.
        is_judged = part is not None and part.suite.keys() == stored.suite.keys()
        obstacles.append(
            obstacle if is_judged else _unless_touched(obstacle, shared or today.runs, stored)
        )
    if silent := [
        name for name, run in shared.items() if stored.datasets[name].ships and not run.rule.ships
    ]:
        change = f"the detector has lost its own alerts or its threshold on {some(silent)}"
        obstacles.append(Obstacle(change, Remedy.UPDATE))
    labelled = [name for name in runs if shared[name].labels.any()]
    if labelled and all(_is_new_and_useless(shared[name], runs[name]) for name in labelled):
        change = "the check has a new threshold that never alerts, or always does"
        obstacles.append(Obstacle(change, Remedy.UPDATE))
    if part is None:
        return Comparison(today, None, changes, tuple(obstacles))

    measured = _measured_on(runs, today, chosen, part)
    lacking = mismatches.other_metrics(part, measured.metrics, measured.scales, measured.floors)
    obstacles += (Obstacle(change, Remedy.UPDATE) for change in lacking)
    new_rows = today.metrics.keys() - stored.rows.keys()
    added = some(
        sorted({metric for name, metric in new_rows if name in runs or name == WHOLE_SUITE})
    )
    if added and (chosen is None or added == WHAT_ALERTS_FIND):
        changes += (f"{today.subject.name} has new metrics ({added})",)
    elif added:
        obstacles.append(Obstacle(f"the baseline does not hold {added}", Remedy.REFRESH))
    if not measured.metrics or mismatches.rescaled(part, measured.scales, measured.floors):
        return Comparison(today, None, changes, tuple(obstacles))
    return Comparison(measured, part, changes, tuple(obstacles))


def _is_new_and_useless(run: Run, as_recorded: Run) -> bool:
    """Tell whether a threshold replaces the baseline's budgets, and alerts never or always."""
    is_new = run.rule != as_recorded.rule and not isinstance(run.rule, OwnAlerts)
    return is_new and np.count_nonzero(run.alerts[-1]) in (0, len(run.scores))


def _measured_on(
    runs: dict[str, Run], today: Measurement, chosen: Chosen, stored: Record
) -> Measurement:
    """Measure the baseline's rows on these runs, unless today's measurement is just that."""
    if runs == today.runs and stored.rows.keys() == today.metrics.keys():
        return today
    subject = today.subject if runs == today.runs else gathered([*runs.values()], today.subject)
    measured = Measurement.of(subject, chosen, today.jobs, only=stored.rows)
    ran_again = any(run.scored is not today.runs[name].scored for name, run in runs.items())
    return measured.counting(today) if ran_again else measured


def _recorded_points(
    runs: Mapping[str, Run], stored: Record
) -> tuple[dict[str, Points], list[Obstacle]]:
    """Return the recorded points of each dataset that still has them, and why the others do not."""
    points, other_data, other_protocols = {}, [], defaultdict(list)
    for name, run in runs.items():
        part = stored.datasets[name]
        data = recorded.recorded_data(run, part)
        then = recorded.recorded_points(run.points, data, part) if data else run.points
        is_same = data is not None and not recorded.has_other_features(data, part)
        free = () if is_same else _sizes_from_the_data(run.points)
        if data and not np.isnan(data.X).any():
            free += ("missing",)  # A rule for the gaps in new rows does nothing to the old ones.
        if difference := mismatches.other_protocol(part.protocol, then.settings, but=free):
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
        is_relabelled = all(
            runs[it].points.dataset.unlabelled != stored.datasets[it].unlabelled
            for it in other_data
        )
        change = (
            f"{some(other_data)} changed between unlabelled and labelled"
            if is_relabelled
            else f"old rows or values of {some(other_data)} have changed"
        )
        obstacles.append(_unless_touched(Obstacle(change, Remedy.REFRESH), runs, stored))
    return points, obstacles


def _unless_touched(obstacle: Obstacle, runs: Mapping[str, Run], stored: Record) -> Obstacle:
    """Let a refresh take data that no baseline can judge only if the detector is untouched."""
    if is_as_recorded(runs, stored):
        return replace(obstacle, way_out="The detector is untouched.")
    if not (digest := digest_of_all(runs.values())).code:
        doubt = "Whether such a detector has changed cannot be told, so review its new values."
        return Obstacle(obstacle.change, Remedy.UPDATE, doubt)
    versions = on_libraries(stored.libraries, digest.libraries)
    doubt = versions or "The detector, its features or its training rows may have changed too."
    way_out = "Change the data and the detector in separate commits, with a refresh between them."
    return Obstacle(obstacle.change, Remedy.UPDATE, f"{doubt} {way_out}")


def _sizes_from_the_data(points: Points) -> tuple[str, ...]:
    """Name the settings of a protocol that follow from the data, and not from the user's choice."""
    is_chosen = points.protocol.warmup is not None and not points.dataset.training_rows
    return (
        ("points",) if is_chosen and points.missing != "drop" else ("points", "warmup", "training")
    )


def is_as_recorded(runs: Mapping[str, Run], stored: Record) -> bool:
    """Tell whether the detector's code, libraries, features and alert rules are as recorded."""
    parts = stored.datasets
    # If every series has a new name, each must be run as one of the old ones was.
    pairs = [(run, [parts[name]]) for name, run in runs.items() if name in parts] or [
        (run, [*parts.values()]) for run in runs.values()
    ]
    if not all(any(_is_run_alike(run, part) for part in among) for run, among in pairs):
        return False
    digest = digest_of_all(runs.values())
    return digest.code == stored.code != "" and digest.libraries == stored.libraries


def _is_run_alike(run: Run, part: DatasetRecord) -> bool:
    has_its_rule = str(run.rule) == part.alerts or not (run.rule.ships or part.ships)
    return has_its_rule and not recorded.has_other_features(run.points.dataset, part)


def _runs_on(
    points: Mapping[str, Points], runs: Mapping[str, Run], stored: Record, jobs: int
) -> dict[str, Run]:
    known = {name: recorded.without_a_new_run(runs[name], it) for name, it in points.items()}
    fresh = iter(run_again([runs[name] for name, run in known.items() if not run], points, jobs))
    return {
        name: recorded.under_recorded_rule(run or next(fresh), stored.datasets[name])
        for name, run in known.items()
    }
