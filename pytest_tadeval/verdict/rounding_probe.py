"""Can rounding alone explain a deterministic detector's drop?

A detector that picks among tied neighbours or bins gives visibly other scores when another
processor rounds another way. Inputs that are one bit apart show how far that can take it.
"""

from dataclasses import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, MetricKey, Record
from pytest_tadeval.errors import TadError
from pytest_tadeval.verdict.noise.sameness import DOUBLE_ROUNDING
from pytest_tadeval.verdict.noise.seeds import defined
from pytest_tadeval.verdict.noise.statistics import deviation, mean
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.verdict.samples import Sample, Samples

FARTHEST = {2: 10, 8: 3}
"""After so many nudged runs, the scores may have moved so many times as far as a nudge moved them.

Two runs tell whether the scores react to last bits at all, and eight measure how far.
"""
DEVIATIONS = 3
"""The old and the new value must both be within so many standard deviations of the nudged ones."""


def rounding_drops(samples: Samples, stored: Record, drops: list[Row]) -> dict[MetricKey, float]:
    """The size of each of these drops if rounding explains them all, and else nothing."""
    now = samples.first.checksums
    concerned = {score.dataset for score in drops}
    moved = {
        name: abs(was - now[name])
        for name, part in stored.datasets.items()
        for was in part.checksums[:1]
        if abs(was - now[name]) > DOUBLE_ROUNDING and concerned & {name, WHOLE_SUITE}
    }
    if not moved or any(score.change is None for score in drops):
        return {}
    nudged: list[Sample] = []
    for runs, factor in FARTHEST.items():
        try:
            nudged += [_nudged(samples, nudge + 1) for nudge in range(len(nudged), runs)]
        except TadError:
            return {}
        for name, distance in moved.items():
            if distance > factor * max(abs(each.checksums[name] - now[name]) for each in nudged):
                return {}
    explained = all(_is_within_reach(score, nudged) for score in drops)
    return {score.row: round(score.loss, 9) for score in drops} if explained else {}


def _nudged(samples: Samples, nudge: int) -> Sample:
    points = {name: replace(run.points, nudge=nudge) for name, run in samples.runs.items()}
    return samples.sample_of(samples.on(points))


def _is_within_reach(score: Row, nudged: list[Sample]) -> bool:
    values = defined([sample.values[score.row] for sample in nudged])
    if len(values) < len(nudged):
        return False
    reach = DEVIATIONS * deviation(values) + (score.tolerance or 0)
    return all(abs((value or 0) - mean(values)) <= reach for value in (score.baseline, score.now))
