"""The contract's check that all ways of calling a detector give the same scores.

A run uses one of them, so a bug in another would reach the detector's users unseen.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_tadeval.assertions.contract.trial import DEFAULT_DATASET, Trial, differing
from pytest_tadeval.datasets import Dataset
from pytest_tadeval.detectors import Stream
from pytest_tadeval.detectors.outputs import LEAST_CORRELATION, as_score, padded, read_output
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.streaming.loops import folds_of
from pytest_tadeval.streaming.scoring import score


def entry_points(trial: Trial) -> str | None:
    problems = _of_stream if isinstance(trial.connected, Stream) else _of_batch
    return next(filter(None, problems(trial, trial.connected)), None)


def in_two_calls(trial: Trial, *, learn_first: bool = False) -> Floats:
    """Return a stream's scores from `score` and `learn`, in place of its one call for both."""

    def twist(built: Any) -> Any:
        stream = built.connected

        def step(point: object) -> float:
            if learn_first:
                stream.learn(point)
            value = np.nan
            # A detector that always learns first may be unable to score while it is untrained.
            with suppress(Exception):
                value = as_score(stream.score(point))
            if not learn_first:
                stream.learn(point)
            return value

        return replace(stream, step=step)

    has_two_calls = trial.connected.step not in (None, trial.connected.learn)
    return (score(trial.job, twist) if has_two_calls else trial.plain).scores[trial.points.warmup :]


def learns_first(trial: Trial) -> bool:
    return not trial.difference(trial.expected, in_two_calls(trial, learn_first=True))


def _of_stream(trial: Trial, stream: Stream) -> Iterator[str | None]:
    halves = in_two_calls(trial)
    # After an alarm, KNNCAD gives a fixed score for a while, but only in its combined call.
    replaced = np.unique(trial.expected[differing(trial.expected, halves)])
    is_held_off = len(replaced) == 1 and len(np.unique(trial.expected)) > 2
    if not is_held_off and (found := trial.effect(halves)) and not learns_first(trial):
        yield f"when it scores and learns in two calls in place of one, {found}"
    if stream.many:
        if found := trial.effect(_by_hand(trial, _fit_score_many)):
            yield f"when fit_score takes all points at once, {found}"
        if found := trial.effect(_by_hand(trial, _fit_many), _by_hand(trial, _learn_then_score)):
            yield f"when fit and score take many points in place of one at a time, {found}"


def _by_hand(trial: Trial, call: Callable[[Trial, Any, Any], Any]) -> Floats:
    """Return the scores that `call` gives the last of the points, and NaN for the others."""
    n = len(trial.points)
    with trial.fresh() as built:
        scores = np.ravel(call(trial, built.connected, trial.points.array(0, n)))
        return padded(scores, n - len(scores), n, np.nan)[trial.points.warmup :]


def _fit_score_many(trial: Trial, stream: Any, X: Any) -> Any:
    if first := 0 if trial.points.score_warmup else trial.points.warmup:
        stream.many.fit(X[:first])
    return stream.many.fit_score(X[first:])


def _fit_many(trial: Trial, stream: Any, X: Any) -> Any:
    stream.many.fit(X[: trial.middle])
    return stream.many.score(X[trial.middle :])


def _learn_then_score(trial: Trial, stream: Any, X: Any) -> Any:
    for point in X[: trial.middle]:
        stream.learn(point)
    return [as_score(stream.score(point)) for point in X[trial.middle :]]


def _of_batch(trial: Trial, batch: Any) -> Iterator[str | None]:
    if trial.plain.may_be_broken:
        yield f"its predict must give alerts. {trial.plain.note.removesuffix('.')}"
    if batch.fit_score and trial.points.fit in ("warmup", "all"):
        yield _training_scores(trial) or _in_other_units(trial)
    # A `predict` that always gives one answer contradicts no order of the scores.
    answers: Any = (
        [] if trial.plain.decisions is None else trial.plain.decisions[trial.points.warmup :]
    )
    if len(set(answers)) == 1 and batch.alerts and batch.classify:
        beyond = batch.classify(trial.expected)
        if len(np.unique(beyond)) > 1:
            yield (
                f"its predict alerts at {'every' if answers[0] else 'no'} point, although "
                f"{np.sum(beyond)} of its {len(answers)} scores are beyond its threshold"
            )
    scores = _first_output(trial, "score") if batch.rankings else None
    for name in batch.rankings:
        if scores is not None and (other := _first_output(trial, name)) is not None:
            in_order = other[np.lexsort((other, scores))]
            if (differing(in_order[1:], in_order[:-1]) & (in_order[1:] < in_order[:-1])).any():
                yield trial.confirmed(
                    f"its {name} does not put the points in the order of its scores"
                )


def _first_output(trial: Trial, name: str) -> Floats | None:
    """Return what a method gives when it is the first to be called on the fitted detector."""
    training, span = folds_of(trial.points, trial.connected)[-1]
    with trial.fresh() as built, suppress(NotImplementedError):
        batch = built.connected
        if training:
            batch.fit(batch.read(trial.points, training.start, training.stop))
        method = batch.rankings.get(name, batch.score)
        return np.ravel(method(batch.read(trial.points, span.start, span.stop))).astype(float)
    return None


def _in_other_units(trial: Trial) -> str | None:
    """Scaling the points twice changes little on the default data, which lies in [0, 1]."""
    if (data := trial.points.dataset).name == DEFAULT_DATASET:
        wide = Dataset(data.name, 100 * data.X + 1000, data.y, protocol=data.protocol)
        # The detector need not be made for such values.
        with suppress(DetectorError):
            found = _training_scores(trial.on(wide, scale=False))
            return found and f"on values around 1,000, {found}"
    return None


def _training_scores(trial: Trial) -> str | None:
    """Compare the scores of the training points from the fit with those that they get later."""
    points, span = trial.points, folds_of(trial.points, trial.connected)[0][0] or range(0)
    with trial.fresh() as built:
        batch = built.connected
        fitting, later = (
            1.0 * read_output(method(batch.read(points, span.start, span.stop)), points, span)
            for method in (batch.fit_score, batch.score)
        )
    # A model that fits its training points exactly, such as KPCA, gives them only rounding errors.
    rounding = max(1e-4 * np.ptp(trial.expected), 1e-9 * np.abs(fitting).max())
    if not min(np.ptp(fitting), np.ptp(later)) > rounding:
        return None
    from scipy.stats import spearmanr

    if (correlation := spearmanr(fitting, later).statistic) >= LEAST_CORRELATION:
        return None
    return (
        "the scores of the training points from fitting it, and those from scoring them "
        f"afterwards, have a rank correlation of {correlation:.2f}"
    )
