"""Run a batch detector a second time if its first run cannot show its own decision."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from msgspec.structs import replace

from pytest_tadeval.errors import DetectorError
from pytest_tadeval.streaming.scoring import Job, Scored, Twist, score


def score_and_decide(job: Job, twist: Twist | None = None) -> Scored:
    """Like `score`, but if scoring changes the detector, a second one gives the alerts."""
    scored = score(job, twist)
    if not scored.carries_state:
        return scored
    # A `predict` that only reads the result of the last `score` fails alone, or it raises no alert
    # and leaves the scores that follow as they were.
    with suppress(DetectorError):
        other = score(replace(job, meter=None), _deciding_first)
        has_read_points = not np.array_equal(other.scores, scored.scores, equal_nan=True)
        if other.decisions is not None and (other.decisions.any() or has_read_points):
            return replace(scored, decisions=other.decisions)
    return scored


def with_shared_signs(todo: Sequence[Job], done: Sequence[Scored]) -> list[Scored]:
    """If one series has shown that a detector's alert is -1, read its other series that way."""
    pairs = list(zip(todo, done, strict=True))
    known = {(job.recipe, scored.detector) for job, scored in pairs if scored.gives_signs}
    return [
        score_and_decide(replace(job, gives_signs=True))
        if scored.may_be_broken
        and not scored.gives_signs
        and (job.recipe, scored.detector) in known
        else scored
        for job, scored in pairs
    ]


def _deciding_first(built: Any) -> Any:
    batch, decisions = built.connected, []

    def decide_and_score(X: Any) -> Any:
        decisions.append(deepcopy(batch.alerts(deepcopy(X))))
        return batch.score(X)

    return dataclasses.replace(batch, score=decide_and_score, alerts=lambda X: decisions[0])
