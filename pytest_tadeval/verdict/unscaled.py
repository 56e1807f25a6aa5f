"""The run on unscaled values. A protocol that scales the data hides the loss of a detector's own
scaler, so a baseline also guards the AUROC on the values as they are, where the detector copes."""

import math
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from pytest_tadeval.baselines.record import Record
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import TadError
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.samples import Samples

METRIC = "auroc"
MOST_SEEDS = 10
COPING = 0.5
"""The part of its lead over chance that a detector must keep on unscaled values."""
_CHANCE = 0.5


def of_datasets(samples: Samples, names: Collection[str]) -> Samples:
    """The samples on the unscaled values of these datasets. The detector may raise."""
    if samples.unscaled is None or samples.unscaled.runs.keys() != set(names):
        with quietly():
            subject = samples.on({name: _unscaled(samples.runs[name]) for name in names})
        samples.unscaled = Samples(subject, METRIC, jobs=samples.jobs)
    return samples.unscaled


def where_it_copes(samples: Samples, guarded: Collection[str]) -> Samples | None:
    """The samples on the datasets that are `guarded`, and on those where the detector copes."""
    known = samples.unscaled.runs if samples.unscaled else {}
    runs = []
    for name, run in samples.runs.items():
        if run.repeatable and run.points.protocol.scale and not math.isnan(run.metrics[METRIC]):
            with suppress(TadError), quietly():
                raw = known.get(name) or run.on(_unscaled(run))
                if name in guarded or _copes(raw, run):
                    runs.append(raw)
    if not runs:
        return None
    if [run.name for run in runs] != list(known):
        samples.unscaled = Samples(samples.gathered(runs), METRIC, jobs=samples.jobs)
        samples.spent(1, samples.unscaled.seconds)
    return samples.unscaled


def gone_constant(raw: Samples, stored: Record) -> list[str]:
    """The datasets with constant scores, where every stored seed did better than that."""
    return [
        name
        for name, run in raw.runs.items()
        if run.constant and all((it or 0) > _CHANCE for it in stored.rows.get((name, METRIC), [0]))
    ]


@contextmanager
def quietly() -> Iterator[None]:
    """The user did not ask for these runs, so an overflow in them is not theirs to see."""
    with warnings.catch_warnings(action="ignore"):
        yield


@contextmanager
def counted_for(samples: Samples, raw: Samples) -> Iterator[None]:
    """Add the further seeds that `raw` runs to the count of the check."""
    runs, seconds = raw.count, raw.seconds
    try:
        with quietly():
            yield
    finally:
        samples.spent(raw.count - runs, raw.seconds - seconds)


def _unscaled(run: Run) -> Points:
    return replace(run.points, protocol=replace(run.points.protocol, scale=False))


def _copes(raw: Run, scaled: Run) -> bool:
    lead, usual_lead = (run.metrics[METRIC] - _CHANCE for run in (raw, scaled))
    return lead > max(COPING * usual_lead, 0)
