"""Assert that a streaming detector could run for ever."""

from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from pytest_tadeval.cost.meter import Cost, TimeMeter
from pytest_tadeval.cost.rule import FILLS_SHARED, least_leak
from pytest_tadeval.datasets import Dataset
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors import Recipe, label
from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming.measures.cost import left_objects, measure, trace
from pytest_tadeval.streaming.run import checked_seed
from pytest_tadeval.streaming.scoring import Job
from pytest_tadeval.validation import whole_number
from pytest_tadeval.wording import PEAK, STATE, value_text

# A window that is still filling looks like a leak, so growth is tried again on a longer stream.
_LENGTHS = (625, 1_250, 2_500, 5_000, 10_000, 20_000, 40_000)
# The shorter streams only show what is too slow to be run any further.
_PASSING_LENGTH = 2_500
_SECONDS_FOR_A_LONGER_STREAM = 60.0
_SHORTEST, _TIMINGS, _LAPS = 200, 3, 16


def assert_bounded(
    detector: object,
    dataset: Dataset | str | None = None,
    *,
    length: int | None = None,
    seed: int = 0,
    **protocol: Any,
) -> None:
    """Fail if the memory, or the time for a point, still grows in the second half of a stream.

    Args:
        detector: A streaming detector, as an instance, a class or a factory.
        dataset: A `Dataset` or a name from the catalog. The default is a noisy wave.
        length: The wave's points. By default it doubles until the growth ends, up to 40,000.
        seed: The seed for the detector and for the global random generators.
        protocol: Keywords such as `scale` and `shingle`, which `evaluate` explains.

    >>> from river import anomaly
    >>> assert_bounded(anomaly.GaussianScorer())
    >>> assert_bounded(anomaly.GaussianScorer(window_size=10**6), length=2000)
    Traceback (most recent call last):
    AssertionError: GaussianScorer is not bounded on 2,000 points of a noisy wave (seed 0):
      Its state grows by ... B a point, ...
    """
    if dataset is not None and length is not None:
        raise InputError("length= is for the generated stream. Cut a dataset with max_points=.")
    recipe, seed = Recipe.of(detector), checked_seed(seed)
    lengths: tuple[int, ...] = _LENGTHS
    if length is not None:
        lengths = (whole_number("length", length, least=_SHORTEST),)
    elif dataset is not None or "max_points" in protocol:
        lengths = _LENGTHS[-1:]
    for size in lengths:
        points = Points.of(_wave(size) if dataset is None else dataset, **protocol)
        job = Job(recipe, points, seed, partial(TimeMeter, laps=_LAPS, sizings=_LAPS))
        cost, problems = _growth(job)
        may_pass = not problems and size >= min(_PASSING_LENGTH, lengths[-1])
        if may_pass and not (problems := _shared_growth(job, cost)):
            return
        # If a point takes time in proportion to the past, twice the points take 4 times as long.
        if problems and cost.seconds * (4 if cost.slowing else 2) > _SECONDS_FOR_A_LONGER_STREAM:
            break
    lines = [
        f"{label(recipe.source)} is not bounded on {len(points):,} points of "
        f"{points.dataset.name} (seed {seed}):",
        *problems,
        f"If it only fills a window of over {len(points) // 2:,} points, "
        f"{'use more data' if dataset is not None else 'pass a length= of twice that window'}.",
    ]
    raise AssertionError("\n  ".join(lines))


def _wave(length: int) -> Dataset:
    noise = np.random.RandomState(0).uniform(-0.2, 0.2, length)
    values = 0.5 + 0.3 * np.sin(np.arange(length) * np.pi / 25) + noise
    return Dataset("a noisy wave", values, np.zeros(length, dtype=bool))


def _growth(job: Job) -> tuple[Cost, list[str]]:
    """Run the job, and return its cost with a note on each thing that grows."""
    if len(job.points) < _SHORTEST:
        raise InputError(f"It takes {_SHORTEST} points to see growth, not {len(job.points)}.")
    [cost] = measure([job])
    if len(cost.stops) == 1:
        raise InputError(
            f"{label(job.recipe.source)} takes all points at once, so it has no stream to grow "
            "with. Guard its cost with check(run, cost=True)."
        )
    leak = _leak(STATE, cost.sizes, len(job.points))
    for _ in range(_TIMINGS - 1):
        if cost.slowing and not (leak or cost.traced):
            # Whatever disturbs a lap only ever adds to its time.
            laps = map(min, cost.microseconds, measure([job])[0].microseconds)
            cost = replace(cost, microseconds=tuple(laps))
    return cost, [note for note in (leak, "" if cost.traced else cost.slowing) if note]


def _shared_growth(job: Job, first: Cost) -> list[str]:
    """Look for a leak outside the state. Tracing is slow, so this comes last."""
    if leak := _leak(PEAK, trace(job, _LAPS).held, len(job.points)):
        return [leak]
    return [f"It {FILLS_SHARED}."] if left_objects(job, first) else []


def _leak(metric: str, sizes: tuple[int, ...], points: int) -> str:
    early, late = max(sizes[: _LAPS // 2]), max(sizes[_LAPS // 2 :])
    # Memory that rises and falls is sized at some moments only, so its peaks are known roughly.
    if late - early <= least_leak(metric, points / 2) + max(0, -np.diff(sizes).min()) / 2:
        return ""
    rate, *ends = (value_text(metric, it) for it in (2 * (late - early) / points, early, late))
    what = "state" if metric == STATE else "allocated memory"
    return "Its {} grows by {} a point, from {} at half way to {}.".format(what, rate, *ends)
