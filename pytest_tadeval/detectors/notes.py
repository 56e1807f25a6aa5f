"""Notes for the user of a detector that failed."""

import traceback
from pathlib import Path

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import Batch, Stream
from pytest_tadeval.detectors.outputs import ALIGN_NOTE, OutputError
from pytest_tadeval.metrics.inputs import Floats


def cause_of(error: Exception) -> str:
    """Return an error as text, with the line that raised it. A worker sends no traceback back."""
    if isinstance(error, OutputError):
        return str(error)
    ours = Path(__file__).parents[1]
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [it for it in frames if not Path(it.filename).is_relative_to(ours)]
    # The user's own last line says more than one deep inside a library such as pandas.
    last = ([it for it in theirs if "site-packages" not in it.filename] or theirs)[-1:]
    place = "".join(f" ({Path(it.filename).name}:{it.lineno}, in {it.name})" for it in last)
    return f"{type(error).__name__}: {error}{place}"


def note_on_error(error: Exception, connected: Stream | Batch, points: Points, index: int) -> str:
    """Say what may have been unusual about the input of a detector that raised at this point."""
    if isinstance(error, OutputError):
        return ""
    data, on_form = points.dataset, connected.note if isinstance(connected, Batch) else ""
    if connected.takes == "array" and data.non_numeric:
        names = ", ".join(map(repr, data.non_numeric))
        return f"It got arrays of objects, as these features are no numbers: {names}."
    # The columns of a frame are its attributes too.
    is_frames = hasattr(type(getattr(error, "obj", None)), "columns")
    if is_frames or (isinstance(error, KeyError) and connected.takes != "array"):
        return (
            f"{data.column_summary} They are read by name. The time is a frame's index, and is a "
            f"feature only if the reader's features= names it. {on_form}"
        )
    if points.gaps[: index + 1].any():
        return f"{on_form} {_note_on_gap(points)}".lstrip()
    if isinstance(connected, Stream) and index == 0 < points.warmup and points.score_warmup:
        return "It had learned nothing yet. If that is why, pass score_warmup=False."
    return on_form


def _note_on_gap(points: Points) -> str:
    previous = "missing='previous' or " * (points.ordered and points.missing == "keep")
    gap = points.locate(int(points.gaps.argmax()))
    advice = f"If the detector cannot take gaps, pass {previous}missing='drop' to the run."
    return f"The data has a gap at {gap}. {advice}"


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
        return _note_on_gap(points)
    return ALIGN_NOTE if in_batch and (only_at_ends or points.folds) else ""
