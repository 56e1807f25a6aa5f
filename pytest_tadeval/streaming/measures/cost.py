"""The cost of a run that exists: from its own meter if it had one, or else by running it again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from pytest_tadeval.cost.meter import Cost, Metering
from pytest_tadeval.streaming.alerted_points import AlertedPoints
from pytest_tadeval.streaming.measures.definition import Metric
from pytest_tadeval.streaming.parallel.workers import score_all
from pytest_tadeval.streaming.scoring import Job
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.wording import STATE, TIME

MADE_ELSEWHERE = Undefined("the scores were made elsewhere, so there is no detector to measure")

_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 5
FEWEST_RUNS_TO_RECORD = _FEWEST_ROUNDS + 1
"""Those that are timed, and the one that is sized at each quarter."""
_ENOUGH_SECONDS = 1.0
_QUARTERS = Metering(sizings=4)


@dataclass
class _Repeats:
    """What a run has been made again for."""

    timed: list[Cost] = field(default_factory=list)
    sized: Cost | None = None


def known_cost(run: AlertedPoints) -> Cost | None:
    """The best figures so far: the median of the repeats, or else those of the run itself."""
    repeats = _repeats(run)
    timed = sorted(repeats.timed, key=lambda cost: cost.relative_time)
    cost = timed[(len(timed) - 1) // 2] if timed else run.scored.cost
    if cost and (sized := repeats.sized):
        return replace(cost, state_stops=sized.state_stops, sizes=sized.sizes, unseen=sized.unseen)
    return cost


def cost_of(run: AlertedPoints) -> Cost:
    """The cost of a repeatable run, which is measured if it is not known."""
    __tracebackhide__ = True
    return known_cost(run) or time_again([run])[0]


def measure(todo: list[Job], jobs: int = 1) -> list[Cost]:
    """Run jobs that have a meter, and keep only their costs."""
    __tracebackhide__ = True
    if not todo:
        return []
    from threadpoolctl import threadpool_limits

    # Idle BLAS and OpenMP threads spin, so their CPU time depends on the number of cores.
    with threadpool_limits(1):
        return [scored.cost for scored in score_all(todo, jobs) if scored.cost]


def time_again(runs: list[AlertedPoints], jobs: int = 1) -> list[Cost]:
    """Repeat each run with its own seed, only to time it."""
    __tracebackhide__ = True
    costs = measure(_jobs(runs, Metering()), jobs)
    for run, cost in zip(runs, costs, strict=True):
        _repeats(run).timed.append(cost)
    return costs


def settle_time(
    runs: Iterable[AlertedPoints],
    jobs: int = 1,
    in_doubt: Callable[[str], bool] = lambda name: True,
) -> None:
    """Time the runs whose names are in doubt again, until no single outlier can decide."""
    __tracebackhide__ = True
    pending, seconds = list(runs), 0.0
    for done in range(_MOST_ROUNDS):
        if done >= _FEWEST_ROUNDS and seconds >= _ENOUGH_SECONDS:
            break
        pending = [run for run in pending if in_doubt(run.name)]
        time_again([run for run in pending if len(_repeats(run).timed) <= done], jobs)
        seconds += sum(_repeats(run).timed[done].seconds for run in pending)


def size_along(runs: Iterable[AlertedPoints], jobs: int = 1) -> None:
    """Make sure that the size of each run's state is known at each quarter of its stream."""
    __tracebackhide__ = True
    pending = [run for run in runs if not cost_of(run).is_sized_along]
    for run, cost in zip(pending, measure(_jobs(pending, _QUARTERS), jobs), strict=True):
        _repeats(run).sized = cost


def sizes_with_seed(run: AlertedPoints, seed: int) -> tuple[int, ...]:
    """The size of the state at each quarter of the stream, with other random numbers."""
    __tracebackhide__ = True
    return measure([replace(job, seed=seed) for job in _jobs([run], _QUARTERS)])[0].sizes


def cost_metrics() -> list[Metric]:
    return [
        Metric(TIME, _time_per_point, higher_is_better=False),
        Metric(STATE, _state_bytes, higher_is_better=False),
    ]


def _time_per_point(run: AlertedPoints) -> float:
    return cost_of(run).time_per_point if run.repeatable else MADE_ELSEWHERE


def _state_bytes(run: AlertedPoints) -> float:
    if not run.repeatable:
        return MADE_ELSEWHERE
    size_along([run])
    return cost_of(run).state_bytes


def _jobs(runs: list[AlertedPoints], metering: Metering) -> list[Job]:
    return [Job(run.recipe, run.points, run.seed, metering) for run in runs if run.recipe]


def _repeats(run: AlertedPoints) -> _Repeats:
    return run.shared("cost", _Repeats)
