"""The cost of a run that exists: from its own meter if it had one, or else by running it again."""

import gc
import itertools
import logging
import tracemalloc
import warnings
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
from msgspec.structs import replace

from pytest_tadeval.cost.meter import AllocationMeter, Allocations, Cost, TimeMeter
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.streaming.parallel.workers import score_all
from pytest_tadeval.streaming.run import Run
from pytest_tadeval.streaming.scoring import Job, score

_FEWEST_ROUNDS, _MOST_ROUNDS, _ENOUGH_SECONDS = 2, 5, 1.0
# Multiples of the golden ratio never repeat, and stay far apart.
_FACTORS = (1 - 1e-4 * (count * 0.6180339887 % 1) for count in itertools.count(1))


def measure(todo: list[Job], jobs: int = 1) -> list[Cost]:
    """Run jobs that have a `TimeMeter`, and keep only their costs."""
    from threadpoolctl import threadpool_limits

    # Idle BLAS and OpenMP threads spin, so their CPU time depends on the number of cores.
    with threadpool_limits(1):
        return [cast("Cost", scored.cost) for scored in score_all(todo, jobs)]


def known_cost(run: Run) -> Cost | None:
    """The best figures so far: the median of the repeats, or else those of the run itself."""
    timed = sorted(_timings(run), key=lambda cost: cost.seconds / cost.unit)
    cost = timed[(len(timed) - 1) // 2] if timed else cast("Cost | None", run.scored.cost)
    quarters = run.cache.get(("sized", 0))
    return replace(cost, sizes=quarters.sizes) if cost and quarters else cost


def cost_of(run: Run) -> Cost:
    """The cost of a repeatable run, which is timed if it has not been."""
    settle_time([run], in_doubt=lambda it: not known_cost(it))
    return cast("Cost", known_cost(run))


def settle_time(
    runs: Iterable[Run], jobs: int = 1, in_doubt: Callable[[Run], bool] = lambda run: True
) -> None:
    """Time each run again while it is in doubt: twice, and up to five times if that is quick."""
    seconds = 0.0
    for done in range(_MOST_ROUNDS):
        runs = list(filter(in_doubt, runs))
        if runs and (done < _FEWEST_ROUNDS or seconds < _ENOUGH_SECONDS):
            for run, cost in zip(
                runs, measure([it.job(meter=TimeMeter) for it in runs], jobs), strict=True
            ):
                _timings(run).append(cost)
                seconds += cost.seconds


def sized(run: Run, later_seed: int = 0) -> Cost:
    """The cost of a repeat that is sized at each quarter, with a seed so much higher."""
    job = run.job(later_seed, partial(TimeMeter, sizings=4))
    return run.shared(("sized", later_seed), lambda: measure([job])[0])


def allocations_of(run: Run, later_seed: int = 0) -> Allocations:
    """What the detector allocates, with the run's seed or one so much higher."""
    # The run may have been made by a worker. This one does the lazy imports in this process.
    sized(run)
    return run.shared(("allocations", later_seed), lambda: trace(run.job(later_seed)))


def trace(job: Job, sizings: int = 4) -> Allocations:
    """Measure the allocations of a job that this process has run before.

    The earlier run has done the imports, the compiling and the filling of caches, so none of that
    counts, whichever test came first. But it has also filled any cache that keeps every value for
    ever. To see such a leak, the detector gets values that it has not had before.
    """
    job = replace(job, meter=partial(AllocationMeter, sizings=sizings))
    new_values = _NewValues(job.points.dataset, job.points.protocol, factor=next(_FACTORS))
    vars(new_values).update(vars(job.points))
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
        with suppress(DetectorError):
            return cast("Allocations", score(replace(job, points=new_values)).cost)
        # The detector needs its exact values, as one does that looks them up in a table.
        return cast("Allocations", score(job).cost)


def left_objects(job: Job, *earlier: Cost) -> bool:
    """Whether an earlier run left an object behind for every second point, and a repeat does not.

    A module's dict whose key is the number of the point does that. `trace` cannot see this leak,
    as a repeat only writes over what the first run left.
    """
    rate = max(cost.new_objects for cost in earlier) - 0.5
    return rate > 0 and rate > 2 * measure([job])[0].new_objects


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


def _timings(run: Run) -> list[Cost]:
    """The costs of the repeats that were made to time the run."""
    return run.shared("timings", list[Cost])
