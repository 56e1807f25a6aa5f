"""The contract's checks that a detector's state survives both scoring and pickling."""

import inspect
import io
import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from pytest_tadeval.assertions.contract.trial import Trial
from pytest_tadeval.detectors import Batch
from pytest_tadeval.detectors.recipe import Built, connect
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.streaming.loops import StreamLoop
from pytest_tadeval.streaming.scoring import Job


def pure_scoring(trial: Trial) -> str | None:
    """Score other points, and drop the result, before each point or batch that counts."""
    points, n = trial.points, len(trial.points)

    def score_twice(built: Any, X: Any) -> Any:
        batch = built.connected
        batch.score(batch.read(replace(points, other_from=0), n - len(X), n))
        return batch.score(X)

    def score_another(stream: Any, index: int, point: Any) -> Any:
        if index >= max(points.warmup, 1):
            stream.score(others.pop())
        return point

    if isinstance(trial.connected, Batch):
        scores = _after_fitting(trial, score_twice)
    else:
        others = list(trial.connected.read(points, 0, n))
        scores = trial.with_input(score_another)
    found = trial.effect(scores, _undisturbed(trial))
    return found and f"it learns or changes when it scores. After scoring other points, {found}"


def pickles(trial: Trial) -> str | None:
    found = trial.effect(_with_pickling(trial, trial.job), _undisturbed(trial))
    if not found and trial.plain.randomness != "none":
        try:
            _with_pickling(trial, trial.job_with(seed_goes_to="required arguments"))
        except DetectorError as error:
            return f"when it is given no seed, {error}"
    return found and f"after pickling, {found}"


def _with_pickling(trial: Trial, job: Job) -> Floats:
    """Replace the detector by its unpickled copy in mid-stream, or once it is fitted."""
    if isinstance(trial.connected, Batch):
        return _after_fitting(trial, lambda built, X: _unpickled(built).score(X), job)
    loop = StreamLoop(trial.points)
    with trial.fresh(job) as built:
        loop.feed(built.connected, trial.middle - 1)
        loop.feed(_unpickled(built), len(trial.points))
    return loop.scores[trial.points.warmup :]


def _undisturbed(trial: Trial) -> Floats:
    """Return the plain scores, or a batch detector's when it scores in a call of its own."""
    if not isinstance(trial.connected, Batch):
        return trial.expected
    return _after_fitting(trial, lambda built, X: built.connected.score(X))


def _after_fitting(trial: Trial, score: Callable[..., Any], job: Job | None = None) -> Floats:
    """Run a batch detector with another way to score, which gets it and the points."""
    changes = {"fit_score": None, "alerts": None, "classify": None, "may_not_alert": False}
    return trial.again(
        lambda built: replace(built.connected, score=partial(score, built), **changes),  # type: ignore[arg-type]
        job,
    )


def _unpickled(built: Built) -> Any:
    """Connect an unpickled copy. Code passes by reference, as a test may define it locally."""
    code: list[object] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: object) -> int | None:
            is_function = inspect.isfunction(part) and part is getattr(built.detector, "func", None)
            if not is_function and not inspect.isclass(part):
                return None
            code.append(part)
            return len(code) - 1

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> object:
            return code[index]

    Pickler(file := io.BytesIO()).dump(built.detector)
    return connect(Unpickler(io.BytesIO(file.getvalue())).load(), built.adapter)
