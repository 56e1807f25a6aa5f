"""The contract's checks that a detector's state survives both scoring and pickling."""

import inspect
import io
import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from pytest_tadeval.assertions.contract.trial import Trial
from pytest_tadeval.detectors import Batch
from pytest_tadeval.detectors.recipe import Built, connect
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.streaming.loops import StreamLoop
from pytest_tadeval.streaming.scoring import Job, Scored, score

Calls = dict[str, Any]


def pure_scoring(trial: Trial) -> str | None:
    """Score other points, and drop the result, before each point or batch that counts."""
    points, n = trial.points, len(trial.points)

    def score_twice(batch: Any, X: Any) -> Any:
        batch.score(batch.read(replace(points, other_from=0), n - len(X), n))
        return batch.score(X)

    def score_another(stream: Any, index: int, point: Any) -> Any:
        if index >= max(points.warmup, 1):
            stream.score(others.pop())
        return point

    if isinstance(trial.connected, Batch):
        scored = _after_fitting(trial, lambda it: {"score": partial(score_twice, it.connected)})
    else:
        others = list(trial.connected.read(points, 0, n))
        scored = trial.with_input(score_another)
    found = _effect_on_run(trial, scored)
    return found and f"it learns or changes when it scores. After scoring other points, {found}"


def pickles(trial: Trial) -> str | None:
    found = _effect_on_run(trial, _with_pickling(trial, trial.job))
    if not found and trial.plain.randomness != "none":
        try:
            _with_pickling(trial, trial.job_with(seed_goes_to="required arguments"))
        except DetectorError as error:
            return f"when it is given no seed, {error}"
    return found and f"after pickling, {found}"


def _with_pickling(trial: Trial, job: Job) -> Scored:
    """Replace the detector by its unpickled copy in mid-stream, or once it is fitted."""
    if isinstance(trial.connected, Batch):
        return _after_fitting(trial, _calls_of_a_copy, job)
    loop = StreamLoop(trial.points)
    with trial.fresh(job) as built:
        loop.feed(built.connected, trial.middle - 1)
        loop.feed(_unpickled(built), len(trial.points))
    return Scored(trial.plain.detector, loop.scores, loop.alerts(trial.connected))


def _effect_on_run(trial: Trial, scored: Scored) -> str | None:
    """Compare with the plain run. A batch detector must score in a call of its own there too."""
    is_batch = isinstance(trial.connected, Batch)
    undisturbed = _after_fitting(trial, lambda built: {}) if is_batch else trial.plain
    return trial.confirmed(trial.between_runs(undisturbed, scored))


def _after_fitting(trial: Trial, calls: Callable[[Any], Calls], job: Job | None = None) -> Scored:
    """Fit a batch detector, and then call it with some of its calls replaced."""
    apart: Calls = {"fit_score": None}
    return score(job or trial.job, lambda built: replace(built.connected, **apart, **calls(built)))


def _calls_of_a_copy(built: Built) -> Calls:
    """The copy is made at the first of these calls, when the detector has been fitted."""
    copy = cache(partial(_unpickled, built))
    names = [name for name in ("score", "alerts", "classify") if getattr(built.connected, name)]
    return {name: lambda X, name=name: getattr(copy(), name)(X) for name in names}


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

    Pickler(file := io.BytesIO()).dump(built.current)
    return connect(Unpickler(io.BytesIO(file.getvalue())).load(), built.adapter)
