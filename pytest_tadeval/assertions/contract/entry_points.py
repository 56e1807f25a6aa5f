"""The contract's check that all ways of calling a detector give the same scores.

A run uses one of them, so a bug in another would reach the detector's users unseen.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pytest_tadeval.assertions.contract.trial import Trial, differing
from pytest_tadeval.datasets import Dataset
from pytest_tadeval.detectors import Batch, Stream
from pytest_tadeval.detectors.outputs import LEAST_CORRELATION, as_score
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics.inputs import Bools, Floats


def entry_points(trial: Trial) -> str | None:
    if isinstance(trial.connected, Stream):
        return next(filter(None, _of_stream(trial, trial.connected)), None)
    return next(filter(None, _of_batch(trial, trial.connected)), None)


def _of_stream(trial: Trial, stream: Stream) -> Iterator[str | None]:
    if trial.has_two_calls and not trial.learns_first:
        halves = trial.scored_then_learned
        # After an alarm, KNNCAD gives a fixed score for a while, but only in its combined call.
        replaced = np.unique(trial.expected[differing(trial.expected, halves)])
        is_held_off = len(replaced) == 1 and len(np.unique(trial.expected)) > 2
        if not is_held_off and (found := trial.effect(halves)):
            yield f"when it scores and learns in two calls in place of one, {found}"
    if stream.many:
        if found := trial.effect(_as_one_batch(trial, _fit_score_many)):
            yield f"when fit_score takes all points at once, {found}"
        one_by_one, at_once = (_as_one_batch(trial, it) for it in (_learn_then_score, _fit_many))
        if found := trial.effect(at_once, one_by_one):
            yield f"when fit and score take many points in place of one at a time, {found}"


def _as_one_batch(trial: Trial, call: Callable[[Trial, Any, Any], Any]) -> Floats:
    """Return the scores that `call` gives the last of the points, and NaN for the others."""

    def twist(detector: object) -> Batch:
        def score(X: Any) -> Floats:
            scores = np.ravel(call(trial, trial.connect(detector), X)).astype(float)
            return np.concatenate([np.full(len(X) - len(scores), np.nan), scores])

        return Batch(score)

    return trial.again(twist)


def _fit_score_many(trial: Trial, stream: Any, X: Any) -> Any:
    first = 0 if trial.points.score_warmup else trial.points.warmup
    if first:
        stream.many.fit(X[:first])
    return stream.many.fit_score(X[first:])


def _fit_many(trial: Trial, stream: Any, X: Any) -> Any:
    stream.many.fit(X[: trial.middle])
    return stream.many.score(X[trial.middle :])


def _learn_then_score(trial: Trial, stream: Any, X: Any) -> Any:
    for point in X[: trial.middle]:
        stream.learn(point)
    return [as_score(stream.score(point)) for point in X[trial.middle :]]


def _of_batch(trial: Trial, batch: Batch) -> Iterator[str | None]:
    if trial.plain.predict_raised:
        yield f"its predict must not raise. {trial.plain.note.removesuffix('.')}"
    if batch.fit_score and trial.points.fit in ("warmup", "all"):
        yield _training_scores(trial) or _in_other_units(trial)
    if (alerts := trial.plain.decisions) is not None and batch.alerts and batch.classify:
        yield _stuck_decision(trial, batch, alerts[trial.points.warmup :])
    scores = _output(trial, lambda batch: batch.score) if batch.rankings else None
    for name in batch.rankings:
        other = _output(trial, partial(_ranking, name))
        if scores is None or other is None or scores.shape != other.shape:
            continue
        in_order = other[np.lexsort((other, scores))]
        if (differing(in_order[1:], in_order[:-1]) & (in_order[1:] < in_order[:-1])).any():
            trial.require_repeatable()
            yield f"its {name} does not put the points in the order of its scores"


def _in_other_units(trial: Trial) -> str | None:
    """Scaling the points twice changes little on the default data, which lies in [0, 1]."""
    data = trial.points.dataset
    if trial.on_default_data:
        wide = Dataset(data.name, 100 * data.X + 1000, data.y, protocol=data.protocol)
        # The detector need not be made for such values.
        with suppress(DetectorError):
            found = _training_scores(trial.on(wide, scale=False))
            return found and f"on values around 1,000, {found}"
    return None


def _stuck_decision(trial: Trial, batch: Any, alerts: Bools) -> str | None:
    """A `predict` that always gives one answer contradicts no order of the scores."""
    expected = batch.classify(trial.expected) if len(np.unique(alerts)) == 1 else None
    if expected is None or len(np.unique(expected)) == 1:
        return None
    return (
        f"its predict alerts at {'every' if alerts[0] else 'no'} point, although "
        f"{np.sum(expected)} of its {len(alerts)} scores are beyond its threshold"
    )


def _ranking(name: str, batch: Batch) -> Callable[[Any], Any]:
    return batch.rankings[name]


def _output(trial: Trial, method: Callable[[Batch], Callable[[Any], Any]]) -> Floats | None:
    """Return what a method gives when it is the first to be called on the fitted detector."""
    outputs = [None]

    def twist(detector: object) -> Batch:
        batch: Batch = trial.connect(detector)

        def score(X: Any) -> Floats:
            with suppress(NotImplementedError):
                outputs.append(method(batch)(X))
            return np.zeros(len(X))

        return replace(batch, score=score, fit_score=None)

    trial.again(twist)
    return _numbers(outputs[-1])


def _training_scores(trial: Trial) -> str | None:
    outputs: dict[str, Any] = {}

    def twist(detector: object) -> Batch:
        batch = trial.connect(detector)

        def fit(X: Any) -> None:
            outputs.update(fitting=_numbers(batch.fit_score(X)), later=_numbers(batch.score(X)))

        return replace(batch, fit=fit, fit_score=None)  # type: ignore[no-any-return]

    usual = trial.again(twist)
    fitting, later = outputs["fitting"], outputs["later"]
    if fitting is None or later is None or fitting.shape != later.shape:
        return None
    # A model that fits its training points exactly, such as KPCA, gives them only rounding errors.
    rounding = max(1e-4 * np.ptp(usual), 1e-9 * np.abs(fitting).max())
    if not min(np.ptp(fitting), np.ptp(later)) > rounding:
        return None
    from scipy.stats import spearmanr

    if (correlation := spearmanr(fitting, later).statistic) >= LEAST_CORRELATION:
        return None
    return (
        "the scores of the training points from fitting it, and those from scoring them "
        f"afterwards, have a rank correlation of {correlation:.2f}"
    )


def _numbers(output: Any) -> Floats | None:
    """Return a copy of one number for each point or window, or None for anything else."""
    with suppress(TypeError, ValueError):
        return np.array(output, dtype=float).ravel() if np.size(output) > 1 else None
    return None
