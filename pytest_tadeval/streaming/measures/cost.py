"""The cost of a run that exists: from its own meter if it had one, or else by running it again."""

import gc
import itertools
import logging
import tracemalloc
import warnings
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

import numpy as np

from pytest_tadeval.cost.meter import AllocationMeter, Allocations, Cost, TimeMeter
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors import Recipe
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.streaming.definition import Metric
from pytest_tadeval.streaming.parallel.workers import score_all
from pytest_tadeval.streaming.run import Run
from pytest_tadeval.streaming.scoring import Job, score
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.wording import PEAK, STATE, TIME

MADE_ELSEWHERE = Undefined("the scores were made elsewhere, so there is no detector to measure")

_FEWEST_ROUNDS, _MOST_ROUNDS, _ENOUGH_SECONDS = 2, 5, 1.0
FEWEST_RUNS_TO_RECORD = _FEWEST_ROUNDS + 2
"""Those that are timed, the one that is sized at each quarter, and the one that is traced."""
_LEAST_NEW_OBJECTS = 0.5
# Multiples of the golden ratio never repeat, and stay far apart.
_FACTORS = (1 - 1e-4 * (count * 0.6180339887 % 1) for count in itertools.count(1))


@dataclass
class _Repeats:
    """What a run has been made again for."""

    timed: list[Cost] = field(default_factory=list)
    sized: Cost | None = None


def known_cost(run: Run) -> Cost | None:
    """The best figures so far: the median of the repeats, or else those of the run itself."""
    repeats = run.shared("cost", _Repeats)
    timed = sorted(repeats.timed, key=lambda cost: cost.seconds / cost.unit)
    cost = timed[(len(timed) - 1) // 2] if timed else cast("Cost | None", run.scored.cost)
    return replace(cost, sizes=repeats.sized.sizes) if cost and repeats.sized else cost


def cost_of(run: Run) -> Cost:
    """The cost of a repeatable run, which is timed if it has not been."""
    __tracebackhide__ = True
    return known_cost(run) or time_again([run])[0]


def measure(todo: list[Job], jobs: int = 1) -> list[Cost]:
    """Run jobs that have a `TimeMeter`, and keep only their costs."""
    __tracebackhide__ = True
    if not todo:
        return []
    from threadpoolctl import threadpool_limits

    # Idle BLAS and OpenMP threads spin, so their CPU time depends on the number of cores.
    with threadpool_limits(1):
        return [cast("Cost", scored.cost) for scored in score_all(todo, jobs)]


def time_again(runs: list[Run], jobs: int = 1) -> list[Cost]:
    """Repeat each run with its own seed, only to time it."""
    __tracebackhide__ = True
    costs = measure([_job(run) for run in runs], jobs)
    for run, cost in zip(runs, costs, strict=True):
        run.shared("cost", _Repeats).timed.append(cost)
    return costs


def settle_time(
    runs: Iterable[Run], jobs: int = 1, in_doubt: Callable[[Run], bool] = lambda run: True
) -> None:
    """Time the runs that are in doubt two to five more times, so that no outlier can decide."""
    __tracebackhide__ = True
    pending, seconds = list(runs), 0.0
    for done in range(_MOST_ROUNDS):
        if done < _FEWEST_ROUNDS or seconds < _ENOUGH_SECONDS:
            pending = list(filter(in_doubt, pending))
            seconds += sum(cost.seconds for cost in time_again(pending, jobs))


def sizes_of(run: Run, later_seed: int = 0) -> tuple[int, ...]:
    """The size of the state at each quarter, with the run's seed or one so much higher."""
    __tracebackhide__ = True
    job = replace(_job(run, later_seed), cost=partial(TimeMeter, sizings=4))
    cost = run.shared(("sizes", later_seed), lambda: measure([job])[0])
    repeats = run.shared("cost", _Repeats)
    repeats.sized = repeats.sized or cost
    return cost.sizes


def allocations_of(run: Run, later_seed: int = 0) -> Allocations:
    """What the detector allocates, with the run's seed or one so much higher."""
    __tracebackhide__ = True
    # The run may have been made by a worker. This one does the lazy imports in this process.
    sizes_of(run)
    return run.shared(("allocations", later_seed), lambda: trace(_job(run, later_seed)))


def fills_shared(run: Run) -> bool:
    """Whether the run left objects behind. `allocations_of` must have been called."""
    __tracebackhide__ = True
    # If a worker made the run, the one that was sized is the first in this process.
    firsts = (cast("Cost | None", run.scored.cost), run.shared("cost", _Repeats).sized)
    return any(left_objects(first, _job(run)) for first in firsts if first)


def left_objects(first: Cost, job: Job) -> bool:
    """Whether a job's first run left objects behind all along the stream, and a repeat does not.

    A module's dict whose key is the number of the point does that. `trace` cannot see this leak,
    as a repeat only writes over what the first run left.
    """
    __tracebackhide__ = True
    rate = min(first.new_objects, default=0) - _LEAST_NEW_OBJECTS
    return rate > 0 and rate > 2 * max(measure([job])[0].new_objects)


def trace(job: Job, sizings: int = 4) -> Allocations:
    """Measure the allocations of a job that this process has run before.

    The earlier run has done the imports, the compiling and the filling of caches, so none of that
    counts, whichever test came first. But it has also filled any cache that keeps every value for
    ever. To see such a leak, the detector gets values that it has not had before.
    """
    __tracebackhide__ = True
    job = replace(job, cost=partial(AllocationMeter, sizings=sizings))
    new_values = _NewValues(job.points.dataset, job.points.protocol, factor=next(_FACTORS))
    vars(new_values).update(vars(job.points))
    try:
        return _traced(replace(job, points=new_values))
    except DetectorError:
        # The detector needs its exact values, as one does that looks them up in a table.
        return _traced(job)


def _traced(job: Job) -> Allocations:
    __tracebackhide__ = True
    # pytest keeps each warning and each log record, which would look like the detector's leak.
    with warnings.catch_warnings(action="ignore"), ExitStack() as stack:
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        # The meter's collections then skip the objects that were there before the run.
        gc.freeze()
        stack.callback(gc.unfreeze)
        if not tracemalloc.is_tracing():
            tracemalloc.start()
            stack.callback(tracemalloc.stop)
        return cast("Allocations", score(job).cost)


@dataclass(frozen=True, eq=False)
class _NewValues(Points):
    """The same points, with each value that is no whole number changed by under 0.01%."""

    factor: float = 1.0

    def block(self, start: int, stop: int) -> Floats:
        block = super().block(start, stop)
        # A large block goes piece by piece, so that no second array of its size counts.
        for piece in (block[row : row + 100] for row in range(0, len(block), 100)):
            np.multiply(piece, self.factor, out=piece, where=piece != np.rint(piece))
        return block


def cost_metrics() -> list[Metric]:
    def metric(name: str, measured: Callable[[Run], float]) -> Metric:
        return Metric(
            name,
            lambda run: measured(run) if run.repeatable else MADE_ELSEWHERE,
            higher_is_better=False,
        )

    return [
        metric(TIME, lambda run: cost_of(run).time_per_point),
        metric(STATE, lambda run: max(sizes_of(run))),
        metric(PEAK, lambda run: allocations_of(run).peak),
    ]


def _job(run: Run, later_seed: int = 0) -> Job:
    return Job(cast("Recipe", run.recipe), run.points, (run.seed + later_seed) % 2**32, cost=True)
