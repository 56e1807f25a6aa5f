"""A test of whether scores know where the anomalies are.

Neighbouring scores are alike and anomalies come in stretches, so shuffling points would call a
slow drift significant. The scores stay as they are instead, and whole events are moved in time.
"""

import math
from numbers import Real

import numpy as np

from pytest_tadeval.assertions.failures import failure
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.metrics.ranking import Ranking
from pytest_tadeval.streaming import Run, Suite, runs_of
from pytest_tadeval.undefined import Undefined

# Enough placements are drawn for this many to beat a result whose p-value is exactly alpha.
_PLACEMENTS_IN_TAIL = 50
_SMALLEST_ALPHA = 1e-4
_EVENTS_AT_ONCE = 1 << 18


def assert_beats_random(result: Run | Suite, *, alpha: float = 0.01) -> None:
    """Fail unless the scores fit the events better than nearly all random placements of them.

    Scores that know nothing pass with a probability of about `alpha` at most.

    >>> labels = np.arange(500) // 10 == 30
    >>> assert_beats_random(Run.from_scores(labels, labels))
    >>> assert_beats_random(Run.from_scores(labels, np.roll(labels, 100)))
    Traceback (most recent call last):
    AssertionError: scores on scores (seed 0) does not beat random: p = 1, above alpha = 0.01.
      AUROC is 0.490, and the scores fit 5000 of 5000 random placements of the events as well.
    """
    __tracebackhide__ = True
    if not isinstance(alpha, Real) or not _SMALLEST_ALPHA <= alpha < 0.5:
        raise InputError(f"alpha must be at least {_SMALLEST_ALPHA} and below 0.5, not {alpha!r}.")
    runs = list(runs_of(result).values())
    if isinstance(auroc := result.metrics["auroc"], Undefined):
        raise failure(result, f"cannot be compared with random scores: {auroc.reason}.")
    runs = [run for run in runs if not isinstance(run.metrics["auroc"], Undefined)]
    draws = math.ceil(_PLACEMENTS_IN_TAIL / alpha)
    p = _p_value([(run.labels, run.scores) for run in runs], draws)
    if p <= alpha:
        return
    details = [
        f"{'The mean ' * (len(runs) > 1)}AUROC is {auroc:.3f}, and the scores fit "
        f"{round(p * (draws + 1)) - 1} of {draws} random placements of the events as well."
    ]
    if (least := _p_value([(run.labels, run.labels * 1.0) for run in runs], draws)) > alpha:
        details.append(
            f"Even the labels themselves get only p = {least:.2g}, as there is too little data. "
            "Use more, or a larger alpha."
        )
    raise failure(result, f"does not beat random: p = {p:.2g}, above alpha = {alpha:g}.", details)


def _p_value(pairs: list[tuple[Bools, Floats]], draws: int) -> float:
    """Return the share of placements, the true one included, that have as much evidence as it.

    A placement's evidence is the better of its two statistics, so looking at both is paid for.
    Series add their evidence as in Fisher's method.
    """
    generator = np.random.RandomState(0)
    evidence = np.zeros(draws + 1)
    for labels, scores in pairs:
        sums = _placed_sums(Events.of(labels), _weights(scores), draws, generator)
        outdone_by = np.min([len(row) - Ranking(row).below(row) for row in sums], axis=0)
        evidence -= np.log(outdone_by)
    return float(np.mean(evidence >= evidence[0]))


def _weights(scores: Floats) -> Ints:
    """Return two weights for each point, as whole numbers so that equal sums are equal.

    The sum of ranks is AUROC. The sum of 1 / rank from the top is for a detector that marks only
    a point or two of each event.
    """
    below, up_to = Ranking(scores).span(scores)
    twice_from_top = 2 * len(scores) + 1 - (below + up_to)
    return np.array([-twice_from_top, 2**40 // twice_from_top])


def _placed_sums(
    events: Events, weights: Ints, draws: int, generator: np.random.RandomState
) -> Floats:
    """Return the weights inside the events as they are, and then in each random placement.

    All events are rotated together, which keeps their clusters. Each also moves by up to half the
    gap to its nearest neighbour: else every rotation by less than an event's length would still
    fit, however many events were found.
    """
    n = weights.shape[1]
    # Two laps, so that an event can run over the end.
    totals = np.pad(np.tile(weights, 2).cumsum(axis=1), ((0, 0), (1, 0)))
    gaps = (np.roll(events.starts, -1) - events.stops) % n
    reach = np.minimum(gaps, np.roll(gaps, 1)) // 2

    def sums(starts: Ints) -> Ints:
        inside: Ints = totals.take(starts + events.lengths, axis=1) - totals.take(starts, axis=1)
        return np.add.reduce(inside, axis=2)  # type: ignore[no-any-return]

    found = [sums(events.starts[None])]
    step = max(1, _EVENTS_AT_ONCE // len(events))
    for done in range(0, draws, step):
        count = min(step, draws - done)
        rotations = generator.randint(n, size=(count, 1))
        moves = (generator.rand(count, len(events)) * (2 * reach + 1)).astype(np.int64) - reach
        found.append(sums((events.starts + rotations + moves) % n))
    return np.concatenate(found, axis=1).astype(np.float64)
