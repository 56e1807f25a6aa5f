"""The run on unscaled values.

A protocol that scales the data would hide the loss of a detector's own scaler. So a baseline also
guards the AUROC on the values as they are, on the datasets where the detector copes with them.
"""

import math
import warnings
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

import msgspec

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import Record
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import TadError
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.judge import judge, rows_of_a_baseline
from pytest_tadeval.verdict.measurement import Measurement, gathered, run_again
from pytest_tadeval.verdict.result import CONSTANT, Row
from pytest_tadeval.verdict.tolerances import CheckSettings

METRIC = "auroc"
MOST_SEEDS = 10
COPING = 0.5
"""The part of its lead over chance that a detector must keep on unscaled values."""
_CHANCE = 0.5


def judged(
    measured: Measurement, stored: Record, settings: CheckSettings
) -> tuple[tuple[Row, ...], Measurement]:
    """Return the rows that dropped on unscaled values, and the measurement that counts them."""
    runs = [measured.runs[name] for name in stored.datasets]
    try:
        with _quietly():
            made = run_again(runs, {run.name: _unscaled(run) for run in runs}, measured.jobs)
            raw = Measurement.of(gathered(made, measured.subject), METRIC, measured.jobs)
            if flat := [
                run.name for run in made if run.constant and _beat_chance(stored, run.name)
            ]:
                return lost(stored, settings, flat, CONSTANT), measured.counting(raw)
            verdict, raw = judge(stored, raw, settings, 1, one_of_many=True)
    except TadError as error:
        leading = [name for name, _ in stored.leading_rows]
        return lost(stored, settings, leading, str(error).splitlines()[0]), measured
    return drops(verdict.rows), measured.counting(raw)


def where_it_copes(
    measured: Measurement, guarded: Collection[str], seeds: int
) -> Measurement | None:
    """Measure on the datasets that are already `guarded`, and on those where the detector copes."""
    scaled = [
        run
        for run in measured.runs.values()
        if run.repeatable and run.points.protocol.scale and not math.isnan(run.metrics[METRIC])
    ]
    runs = []
    for raw in _where_it_runs(scaled, measured.jobs):
        lead, usual_lead = (it.metrics[METRIC] - _CHANCE for it in (raw, measured.runs[raw.name]))
        if raw.name in guarded or lead > max(COPING * usual_lead, 0):
            runs.append(raw)
    if runs:
        with suppress(TadError), _quietly():
            first = Measurement.of(gathered(runs, measured.subject), METRIC, measured.jobs)
            return first.with_seeds(min(seeds, MOST_SEEDS))
    return None


def _where_it_runs(runs: list[Run], jobs: int) -> list[Run]:
    """Make these runs on unscaled values, and leave out those in which the detector fails."""
    with suppress(TadError), _quietly():
        return run_again(runs, {run.name: _unscaled(run) for run in runs}, jobs)
    return [raw for run in runs for raw in _where_it_runs([run], 1)] if len(runs) > 1 else []


def drops(rows: Iterable[Row]) -> tuple[Row, ...]:
    """Return the rows that regressed, under a name that tells them from the scaled ones."""
    return tuple(
        msgspec.structs.replace(row, metric=f"{row.metric} (unscaled)", unscaled=True)
        for row in rows
        if row.outcome is Outcome.REGRESSED
    )


def lost(
    stored: Record, settings: CheckSettings, datasets: Collection[str], reason: str
) -> tuple[Row, ...]:
    """Return the rows of datasets whose unscaled values the detector has stopped coping with."""
    return drops(
        msgspec.structs.replace(row, baseline=row.now, now=None, note=reason)
        for row in rows_of_a_baseline(stored, Outcome.REGRESSED, settings)
        if row.dataset in datasets
    )


def _quietly() -> AbstractContextManager[None]:
    """Hide warnings such as an overflow, since the user did not ask for these runs."""
    return warnings.catch_warnings(action="ignore")


def _unscaled(run: Run) -> Points:
    return replace(run.points, protocol=replace(run.points.protocol, scale=False))


def _beat_chance(stored: Record, name: str) -> bool:
    return all((value or 0) > _CHANCE for value in stored.rows.get((name, METRIC), [0]))
