"""Notes for the user of a detector that failed. A setting is named only if it is seen to help."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import Batch, Stream
from pytest_tadeval.detectors.arguments import OFFERED
from pytest_tadeval.detectors.outputs import ALIGN_NOTE
from pytest_tadeval.metrics.inputs import Floats

Works = Callable[[Points, Any], bool]
"""Whether the run reaches its end on these points, in this form or else in the usual one."""


def note_on_error(
    error: Exception, connected: Stream | Batch, points: Points, index: int | None, works: Works
) -> str:
    """Return a note on what a detector raised. In a stream, it did so at the point `index`."""
    others = () if isinstance(error, MemoryError) else _other_inputs(connected, points, index)
    if note := next((note for note, other, takes in others if works(other, takes)), ""):
        return note
    data = points.dataset
    if connected.takes == "array":
        names = ", ".join(map(repr, data.non_numeric))
        return names and f"It got arrays of objects, as these features are no numbers: {names}."
    if isinstance(error, KeyError) and data.columns and error.args[:1] == (0,):
        return (
            f"{data.column_summary} Use the name {points.keys[0]!r}. For the keys 0, 1, ..., drop "
            "the names: Dataset(data.name, data.X, data.y, timestamps=data.timestamps)."
        )
    # The columns of a frame are its attributes too.
    is_frames = hasattr(type(getattr(error, "obj", None)), "columns")
    return data.column_summary if isinstance(error, KeyError) or is_frames else ""


def _other_inputs(
    connected: Stream | Batch, points: Points, index: int | None
) -> Iterator[tuple[str, Points, Any]]:
    """Yield each other input that the user can choose: its note, its points and their form."""
    if points.gaps[: None if index is None else index + 1].any():
        if points.ordered and points.missing == "keep":
            note = "It fails on a gap in the data. Pass missing='previous' or missing='drop'."
            yield note, points.with_gaps("previous"), None
        yield "It fails on a gap in the data. Pass missing='drop'.", points.with_gaps("drop"), None
    if index is not None and index < points.warmup and points.score_warmup:
        note = "It cannot score until it has learned. Pass score_warmup=False."
        yield note, replace(points, score_warmup=False), None
    for name, form in connected.other_forms.items() if isinstance(connected, Batch) else ():
        yield f"It runs on a {name}. To get one, annotate its parameter: `X: {name}`.", points, form


def note_on_function(points: Points) -> str:
    """Say how a plain function is called, as its author may have meant it as a factory."""
    return (
        f"It was called as a plain function, which maps all points (an array of {len(points)} × "
        f"{points.width}) to {len(points)} scores. A factory takes only {', '.join(OFFERED)}."
    )


def note_on_missing_scores(scores: Floats, points: Points, *, in_batch: bool) -> str:
    """Name the setting that fits where the NaN scores lie, if one does.

    >>> from pytest_tadeval import Dataset
    >>> points = Points.of(Dataset("a", [1, 2, 3, 4], [0, 0, 1, 0]))
    >>> note_on_missing_scores(np.array([np.nan, np.nan, 1, 1]), points, in_batch=False)
    'It scores nothing before that. Pass a longer warmup: at least 2.'
    """
    missing = np.isnan(scores)
    known = np.flatnonzero(~missing)
    first = points.warmup + int(missing[points.warmup :].argmax())
    only_at_ends = len(known) and known[-1] - known[0] + 1 == len(known)
    is_late = only_at_ends and known[-1] == len(scores) - 1
    if is_late and points.fit != "warmup" and not points.folds:
        return f"It scores nothing before that. Pass a longer warmup: at least {known[0]}."
    # In a batch, a gap can spoil the scores before it too.
    if points.gaps[: None if in_batch else first + 1].any():
        previous = "missing='previous' or " * (points.ordered and points.missing == "keep")
        gap = points.locate(int(points.gaps.argmax()))
        return f"The data has a gap at {gap}. Pass {previous}missing='drop'."
    return ALIGN_NOTE if in_batch and (only_at_ends or points.folds) else ""
