"""A test of whether scores know where the anomalies are.

Neighbouring scores are alike and anomalies come in stretches, so shuffling points would call a
slow drift significant. This test leaves the scores as they are and moves whole events in time.
"""

import math
from numbers import Real

import numpy as np

from pytest_tadeval.assertions.failures import failure
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.metrics.ranking import count_at_least, tie_edges
from pytest_tadeval.streaming import Run, Suite, runs_of
from pytest_tadeval.undefined import Undefined

# If the p-value is exactly alpha, about this many of the drawn placements beat the true one.
_PLACEMENTS_IN_TAIL = 50
_SMALLEST_ALPHA = 1e-4
_EVENTS_AT_ONCE = 1 << 15


def assert_beats_random(result: Run | Suite, *, alpha: float = 0.01) -> None:
    """Fail unless the scores fit the events better than nearly all random placements of them.

    Args:
        result: A run, or a suite, whose runs are judged together.
        alpha: The level of the test. Scores that know nothing pass about this often at most.

    >>> labels = np.arange(500) // 10 == 30
    >>> assert_beats_random(Run.from_scores(labels, labels))
    >>> assert_beats_random(Run.from_scores(labels, np.roll(labels, 100)))
    Traceback (most recent call last):
    AssertionError: scores on scores (seed 0) does not beat random: p = 1, above alpha = 0.01.
      AUROC is 0.490, and the scores fit 1000 of 1000 random placements of the events as well.
    """
    if not isinstance(alpha, Real) or not _SMALLEST_ALPHA <= alpha < 0.5:
        raise InputError(f"alpha must be at least {_SMALLEST_ALPHA} and below 0.5, not {alpha!r}.")
    runs = [it for it in runs_of(result).values() if not isinstance(it.metrics["auroc"], Undefined)]
    if isinstance(auroc := result.metrics["auroc"], Undefined):
        raise failure(result, f"cannot be compared with random scores: {auroc.reason}.")
    p, draws = _p_value([(run.labels, run.scores) for run in runs], alpha)
    if p <= alpha:
        return
    details = [
        f"{'The mean ' * (len(runs) > 1)}AUROC is {auroc:.3f}, and the scores fit "
        f"{round(p * (draws + 1)) - 1} of {draws} random placements of the events as well."
    ]
    least, _ = _p_value([(run.labels, run.labels) for run in runs], alpha)
    if least > alpha:
        details.append(
            f"Even the labels themselves get only p = {least:.2g}, as there is too little data. "
            "Use more, or a larger alpha."
        )
    raise failure(result, f"does not beat random: p = {p:.2g}, above alpha = {alpha:g}.", details)


def _p_value(pairs: list[tuple[Bools, Floats | Bools]], alpha: float) -> tuple[float, int]:
    """Return the p-value and the number of placements that were drawn for it.

    A fifth of the placements is drawn first, and is enough if the p-value is far from alpha. At a
    p-value of alpha, about ten of those beat the true one, and hardly ever under two or over
    thirty. So stopping early moves the level of the test by less than a hundredth of alpha.
    """
    series = [(Events.of(labels), _running_weights(scores)) for labels, scores in pairs]
    for rivals in (_PLACEMENTS_IN_TAIL // 5, _PLACEMENTS_IN_TAIL):
        draws = math.ceil(rivals / alpha)
        p = _share_as_good(series, draws)
        if not alpha / 5 < p < 3 * alpha:
            break
    return p, draws


def _share_as_good(series: list[tuple[Events, Ints]], draws: int) -> float:
    """Return the share of placements, the true one included, that have as much evidence as it.

    Each placement is ranked among all by each of two statistics, and its evidence is the better
    rank. The random placements get the same choice, so using two statistics does not raise the
    level. The evidence of several series is added up as in Fisher's method.
    """
    generator = np.random.RandomState(0)
    evidence = np.zeros(draws + 1)
    for events, totals in series:
        sums = _placed_sums(events, totals, draws, generator)
        outdone_by = np.min([count_at_least(row, row) for row in sums], axis=0)
        evidence -= np.log(outdone_by)
    return float(np.mean(evidence >= evidence[0]))


def _running_weights(scores: Floats | Bools) -> Ints:
    """Return the running totals of two weights, as whole numbers so that equal sums are equal.

    The first weight is a point's rank, whose sum over the events gives AUROC. The second is 1 over
    its rank from the top, which suits a detector that marks only a point or two of each event. The
    totals run through the series twice, for events that are placed across its end.
    """
    order = scores.argsort()
    edges = tie_edges(scores.take(order))
    twice_from_top = np.empty(len(scores), dtype=np.int64)
    twice_from_top[order] = (2 * len(scores) + 1 - edges[:-1] - edges[1:]).repeat(np.diff(edges))
    weights = np.column_stack([-twice_from_top, 2**40 // twice_from_top])
    return np.vstack([[0, 0], weights, weights]).cumsum(axis=0)


def _placed_sums(
    events: Events, totals: Ints, draws: int, generator: np.random.RandomState
) -> Floats:
    """Return the weights inside the events as they are, and then in each random placement.

    All events are rotated together, which keeps their clusters. Each also moves by up to half the
    gap to its nearest neighbour. Without that, every rotation by less than an event's length
    would still fit the scores, however many events the detector found.
    """
    n = len(totals) // 2
    gaps = (np.roll(events.starts, -1) - events.stops) % n
    reach = np.minimum(gaps, np.roll(gaps, 1)) // 2

    def sums(starts: Ints) -> Ints:
        starts = starts % n
        inside = totals.take(starts + events.lengths, axis=0) - totals.take(starts, axis=0)
        return np.asarray(np.einsum("ijk->ik", inside))

    found = [sums(events.starts[None])]
    step = max(1, _EVENTS_AT_ONCE // len(events))
    for done in range(0, draws, step):
        count = min(step, draws - done)
        rotations = generator.randint(n, size=(count, 1))
        moves = (generator.rand(count, len(events)) * (2 * reach + 1)).astype(np.int64)
        found.append(sums(events.starts - reach + rotations + moves))
    return np.concatenate(found).T.astype(np.float64)
