"""What to tell the user of a detector that failed. A remedy is named only if it is seen to work."""

import difflib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import Batch, Stream
from pytest_tadeval.detectors.arguments import OFFERED, named_parameters
from pytest_tadeval.detectors.outputs import ALIGN_ADVICE
from pytest_tadeval.metrics.inputs import Floats


@dataclass(frozen=True)
class Remedy:
    """A change to a run, and the sentence that recommends it."""

    advice: str
    points: Points
    takes: Any = None
    """Another form for the points."""


def advice_on_error(
    error: Exception,
    connected: Stream | Batch,
    points: Points,
    *,
    index: int | None,
    own_code: bool,
    works: Callable[[Remedy], bool],
) -> str:
    """Return advice on what a detector raised, in a stream at the point `index`."""
    lines = []
    if not isinstance(error, MemoryError):
        remedies = _remedies(connected, points, index, own_code)
        lines += [next((remedy.advice for remedy in remedies if works(remedy)), "")]
    # A frame's columns are its attributes too.
    lacks_column = isinstance(error, KeyError) or hasattr(getattr(error, "obj", None), "columns")
    if lacks_column and connected.takes != "array" and not any(lines):
        lines += [points.dataset.column_summary, _advice_on_key(error, points)]
    if connected.takes == "array" and points.dataset.non_numeric and not any(lines):
        names = ", ".join(map(repr, points.dataset.non_numeric))
        lines += [f"It got arrays of objects, as these features are no numbers: {names}."]
    return " ".join(filter(None, lines))


def _remedies(
    connected: Stream | Batch, points: Points, index: int | None, own_code: bool
) -> Iterator[Remedy]:
    if points.gaps[: None if index is None else index + 1].any():
        if points.ordered and points.missing == "keep":
            advice = "It fails on a gap in the data. Pass missing='previous' or missing='drop'."
            yield Remedy(advice, points.with_gaps("previous"))
        advice = "It fails on a gap in the data. Pass missing='drop'."
        yield Remedy(advice, points.with_gaps("drop"))
    if index is not None and index < points.warmup and points.score_warmup:
        advice = "It cannot score until it has learned. Pass score_warmup=False."
        yield Remedy(advice, replace(points, score_warmup=False))
    if own_code and isinstance(connected, Batch):
        if connected.takes == "array":
            advice = "It got an array. For a DataFrame, annotate its parameter: `X: pd.DataFrame`."
            yield Remedy(advice, points, "frame")
        elif connected.takes == "table" and points.dataset.columns:
            advice = "It got a DataFrame. For an array, annotate its parameter: `X: np.ndarray`."
            yield Remedy(advice, points, "array")
    if points.fit == "warmup" and isinstance(connected, Batch) and connected.fit_score:
        advice = "It runs if it is fitted on the points that it scores. Pass fit='all'."
        yield Remedy(advice, replace(points, fit="all"))
    if not points.protocol.scale:
        advice = "It runs on values scaled to [0, 1]. Pass scale=True, or give it a scaler."
        yield Remedy(advice, replace(points, protocol=replace(points.protocol, scale=True)))


def _advice_on_key(error: Exception, points: Points) -> str:
    is_position = len(error.args) == 1 and isinstance(error.args[0], int)
    if is_position and points.dataset.columns and 0 <= error.args[0] < points.width:
        return (
            f"Use the name {points.keys[error.args[0]]!r}. For the keys 0, 1, ..., drop the names: "
            "Dataset(data.name, data.X, data.y, timestamps=data.timestamps)."
        )
    return ""


def advice_on_function(function: Any, points: Points, output: object = ()) -> str:
    """Say how a plain function is called, if it looks like a factory or a function of one point."""
    first = named_parameters(function)[0].name
    is_misspelt = first not in ("points", "features") and difflib.get_close_matches(
        first, OFFERED, cutoff=0.8
    )
    if hasattr(output, "__len__") and not is_misspelt:
        return ""
    return (
        f"It was called as a plain function, which maps all points (an array of {len(points)} × "
        f"{points.width}) to {len(points)} scores. A factory takes only {', '.join(OFFERED)}."
    )


def advice_on_missing_scores(scores: Floats, points: Points, *, in_batch: bool) -> str:
    """Name the setting that fits where the NaN scores lie, if one does.

    >>> from pytest_tadeval import Dataset
    >>> points = Points.of(Dataset("a", [1, 2, 3, 4], [0, 0, 1, 0]))
    >>> advice_on_missing_scores(np.array([np.nan, np.nan, 1, 1]), points, in_batch=False)
    'It scores nothing before that. Pass a longer warmup: at least 2.'
    """
    missing = np.isnan(scores)
    known = np.flatnonzero(~missing)
    first = points.warmup + int(missing[points.warmup :].argmax())
    only_at_ends = len(known) and known[-1] - known[0] + 1 == len(known)
    is_late = only_at_ends and known[-1] == len(scores) - 1
    if is_late and points.fit != "warmup":
        return f"It scores nothing before that. Pass a longer warmup: at least {known[0]}."
    # In a batch a gap can spoil the scores before it, too.
    if points.gaps[: None if in_batch else first + 1].any():
        previous = "missing='previous' or " * (points.ordered and points.missing == "keep")
        gap = points.locate(int(points.gaps.argmax()))
        return f"The data has a gap at {gap}. Pass {previous}missing='drop'."
    return ALIGN_ADVICE if in_batch and only_at_ends else ""
