"""Runs of one detector that differ from the plain run in one way, which we call a twist."""

from __future__ import annotations

import inspect
import io
import pickle
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.copies import snapshot
from pytest_tadeval.detectors.outputs import as_score
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.streaming import Batch, Stream
from pytest_tadeval.streaming.scoring import Job, Scored, score, stepper

Twist = Callable[[Any], Stream | Batch]


@dataclass(frozen=True)
class Trial:
    """The plain run of a contract.

    Its methods run the detector again with a twist, and return the scores after the warm-up.
    """

    job: Job
    plain: Scored
    connected: Stream | Batch
    on_default_data: bool = False

    @classmethod
    def of(cls, job: Job, *, on_default_data: bool = False) -> Trial:
        __tracebackhide__ = True
        connected = []

        def connect(detector: object) -> Stream | Batch:
            connected.append(job.recipe.connect(detector))
            return connected[-1]

        return cls(job, score(job, connect=connect), connected[-1], on_default_data)

    def on(self, dataset: Dataset, **protocol: Any) -> Trial:
        """The same detector under the same protocol, on other data."""
        points = replace(
            self.points, dataset=dataset, protocol=replace(self.points.protocol, **protocol)
        )
        return Trial.of(replace(self.job, points=points), on_default_data=self.on_default_data)

    @property
    def points(self) -> Points:
        return self.job.points

    @property
    def expected(self) -> Floats:
        return self.plain.scores[self.points.warmup :]

    @property
    def middle(self) -> int:
        return (self.points.warmup + len(self.points) + 1) // 2

    def difference(self, expected: Floats, scores: Floats) -> str | None:
        """Say where the scores first differ by more than rounding, if they do."""
        if not (differs := differing(expected, scores)).any():
            return None
        first = int(differs.argmax())
        return (
            f"{differs.sum()} of {len(scores)} scores differ, the first at "
            f"{self.points.locate(self.points.warmup + first)}: "
            f"{scores[first]:.10g} instead of {expected[first]:.10g}"
        )

    def effect(self, scores: Floats, expected: Floats | None = None) -> str | None:
        """Describe how a twist changed the scores. Raise if two plain runs differ as well."""
        found = self.difference(
            self.expected[: len(scores)] if expected is None else expected, scores
        )
        if found:
            self.require_repeatable()
        return found

    def require_repeatable(self) -> None:
        if not self._repeats:
            raise DetectorError("it cannot be checked, as even two plain runs differ")

    def again(self, twist: Twist | None = None) -> Floats:
        return score(self.job, connect=twist).scores[self.points.warmup :]

    def as_users_seed_it(self, global_seed: int) -> Scored:
        """Pass the seed only as an argument, and give the global generators another one."""
        recipe = replace(self.job.recipe, seed_goes_to="arguments", fixed_seed=self.job.seed)
        return score(replace(self.job, recipe=recipe, seed=global_seed))

    @property
    def has_two_calls(self) -> bool:
        """Whether a stream has a call that scores and learns, and one for each half of that."""
        stream = self.connected
        return isinstance(stream, Stream) and stream.step not in (None, stream.learn)

    @cached_property
    def learns_first(self) -> bool:
        return not self.difference(self.expected, self._in_two_calls(learn_first=True))

    @cached_property
    def scored_then_learned(self) -> Floats:
        return self._in_two_calls(learn_first=False)

    def _in_two_calls(self, *, learn_first: bool) -> Floats:
        """Call `score` and `learn` in place of the detector's one call for both."""

        def twist(detector: object) -> Stream:
            stream: Stream = self.connect(detector)
            indices = self._indices()

            def learn_then_score(point: object) -> float:
                stream.learn(point)
                return as_score(stream.score(point))

            def score_then_learn(point: object) -> float:
                value = np.nan
                # A detector that always learns first may be unable to score while untrained.
                with suppress(Exception) if next(indices) < self._trained else nullcontext():
                    value = as_score(stream.score(point))
                stream.learn(point)
                return value

            return replace(stream, step=learn_then_score if learn_first else score_then_learn)

        return self.again(twist)

    def with_other_future(self) -> Floats:
        """Return the scores before the middle, with all later points changed."""
        job = replace(self.job, points=replace(self.points, other_from=self.middle))
        scores = score(job).scores[self.points.warmup :]
        # A point without a window is given the lowest score, wherever that lies.
        padded = (scores == scores.min()) & (self.expected == self.expected.min())
        padded = np.logical_and.accumulate(padded)
        return np.where(padded, self.expected, scores)[: self.middle - self.points.warmup]

    def changed_inputs(self) -> list[int]:
        """Return the index of each point, or batch, that the detector has written into."""
        given: list[tuple[object, object]] = []

        def noted(point: Any) -> Any:
            given.append((point, snapshot(_data_of(point))))
            return point

        def twist(detector: object) -> Stream | Batch:
            inner = self.job.recipe.connect(detector)
            if isinstance(inner, Stream):
                return replace(inner, takes=lambda *span: map(noted, inner.read(*span)))
            return replace(inner, takes=lambda *span: noted(inner.read(*span)))

        self.again(twist)
        return [index for index, (it, was) in enumerate(given) if snapshot(_data_of(it)) != was]

    def with_extra_scoring(self) -> Floats:
        """Score another point, and drop the result, before each point or batch that counts."""
        n = len(self.points)

        def twist(detector: object) -> Stream | Batch:
            inner: Stream | Batch = self.connect(detector)
            if isinstance(inner, Batch):

                def score_twice(X: Any) -> Any:
                    inner.score(inner.read(replace(self.points, other_from=0), n - len(X), n))
                    return inner.score(X)

                return replace(inner, score=score_twice, fit_score=None)
            others = reversed(list(inner.read(self.points, 0, n)))
            indices, step = self._indices(), stepper(inner, [])

            def step_after_scoring(point: object) -> Any:
                if next(indices) >= self._trained:
                    inner.score(next(others))
                return step(point)

            return replace(inner, step=step_after_scoring, classify=None)

        return self.again(twist)

    def with_pickling(self, *, seeded: bool = True) -> Floats:
        """Replace the detector by its unpickled copy in mid-stream, or once it is fitted."""

        def twist(detector: object) -> Stream | Batch:
            inner: Stream | Batch = self.connect(detector)
            if isinstance(inner, Batch):
                return replace(
                    inner,
                    score=lambda X: self.connect(_round_trip(detector)).score(X),
                    fit_score=None,
                )
            indices, step = self._indices(), stepper(inner, [])

            def step_or_swap(point: object) -> Any:
                nonlocal step
                if next(indices) == self.middle - 1:
                    step = stepper(self.connect(_round_trip(detector)), [])
                return step(point)

            return replace(inner, step=step_or_swap, classify=None)

        recipe = self.job.recipe
        recipe = recipe if seeded else replace(recipe, seed_goes_to="required arguments")
        job = replace(self.job, recipe=recipe)
        return score(job, connect=twist).scores[self.points.warmup :]

    @cached_property
    def fitted_then_scored(self) -> Floats:
        """The plain scores, or a batch detector's when it scores in a call of its own."""
        batch = self.connected
        if not isinstance(batch, Batch) or not (self.points.fit == "all" or batch.learns_nothing):
            return self.expected
        return self.again(lambda detector: replace(self.connect(detector), fit_score=None))

    @property
    def _trained(self) -> int:
        return max(self.points.warmup, 1)

    @cached_property
    def _repeats(self) -> bool:
        return self.difference(self.expected, self.again()) is None

    def connect(self, detector: object) -> Any:
        """Connect a detector for a run whose scores alone are compared."""
        connected = self.job.recipe.connect(detector)
        if isinstance(connected, Stream):
            return connected
        return replace(connected, classify=None, alerts=None, training_alerts=None)

    def _indices(self) -> Iterator[int]:
        return count(0 if self.points.score_warmup else self.points.warmup)


def differing(expected: Floats, scores: Floats) -> Bools:
    """Whether each score differs by more than rounding."""
    size = np.abs(expected[np.isfinite(expected)])
    rounding = 1e-9 * float(np.median(size)) if len(size) else 0.0
    return ~np.isclose(scores, expected, rtol=1e-9, atol=rounding, equal_nan=True)


def _data_of(point: Any) -> object:
    """Return a point's values. A darts series also holds a cache, which changes when it is read."""
    return point.to_dataframe() if hasattr(type(point), "to_dataframe") else point


def _round_trip(detector: object) -> object:
    """Pickle and unpickle it. Classes pass by reference, as a test may define them locally."""
    code: list[object] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: object) -> int | None:
            is_function = inspect.isfunction(part) and part is getattr(detector, "func", None)
            if not is_function and not inspect.isclass(part):
                return None
            code.append(part)
            return len(code) - 1

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> object:
            return code[index]

    with io.BytesIO() as file:
        Pickler(file).dump(detector)
        file.seek(0)
        return Unpickler(file).load()
