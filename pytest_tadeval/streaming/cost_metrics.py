"""The cost of a run that exists: from its own meter if it had one, or else by running it again."""

from collections.abc import Callable, Iterable, Sequence

from pytest_tadeval.streaming.alerted_points import AlertedPoints
from pytest_tadeval.streaming.cost import Cost, Metering
from pytest_tadeval.streaming.metric_definition import Metric
from pytest_tadeval.streaming.scoring import Job
from pytest_tadeval.streaming.workers import score_all
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.wording import STATE, TIME

MADE_ELSEWHERE = Undefined("the scores were made elsewhere, so there is no detector to measure")

_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 5
_ENOUGH_SECONDS = 1.0


def known_cost(run: AlertedPoints) -> Cost | None:
    """The best figure so far: the median of the repeats, or else that of the run itself."""
    repeats = sorted(_repeats(run), key=lambda cost: cost.relative_time)
    return repeats[(len(repeats) - 1) // 2] if repeats else run.scored.cost


def cost_of(run: AlertedPoints, *, complete: bool = False) -> Cost:
    """The cost of a repeatable run, with the state's size at each quarter if that is needed."""
    __tracebackhide__ = True
    cost = known_cost(run)
    if cost is None or (complete and not cost.complete):
        [cost] = measure_again([run])
    return cost


def measure(todo: list[Job], jobs: int = 1) -> list[Cost]:
    """Run jobs that have a meter, and keep only their costs."""
    __tracebackhide__ = True
    if not todo:
        return []
    from threadpoolctl import threadpool_limits

    # Idle BLAS and OpenMP threads spin, so their CPU time depends on the number of cores.
    with threadpool_limits(1):
        return [scored.cost for scored in score_all(todo, jobs) if scored.cost]


def measure_again(runs: Sequence[AlertedPoints], jobs: int = 1) -> list[Cost]:
    """Repeat each run with its own seed, only to see what it costs."""
    __tracebackhide__ = True
    thorough = Metering(thorough=True)
    todo = [Job(run.recipe, run.points, run.seed, thorough) for run in runs if run.recipe]
    costs = measure(todo, jobs)
    for run, cost in zip(runs, costs, strict=True):
        _repeats(run).append(cost)
    return costs


def settle_time(
    runs: Iterable[AlertedPoints],
    jobs: int = 1,
    in_doubt: Callable[[str], bool] = lambda name: True,
) -> None:
    """Measure the runs whose time is in doubt, by name, until no single outlier can decide it."""
    __tracebackhide__ = True
    pending, seconds = list(runs), 0.0
    for done in range(_MOST_ROUNDS):
        if done >= _FEWEST_ROUNDS and seconds >= _ENOUGH_SECONDS:
            break
        pending = [run for run in pending if in_doubt(run.name)]
        measure_again([run for run in pending if len(_repeats(run)) <= done], jobs)
        seconds += sum(_repeats(run)[done].seconds for run in pending)


def cost_metrics() -> list[Metric]:
    return [
        Metric(TIME, _time_per_point, higher_is_better=False),
        Metric(STATE, _state_bytes, higher_is_better=False),
    ]


def _time_per_point(run: AlertedPoints) -> float:
    return cost_of(run).time_per_point if run.repeatable else MADE_ELSEWHERE


def _state_bytes(run: AlertedPoints) -> float:
    return cost_of(run, complete=True).state_bytes if run.repeatable else MADE_ELSEWHERE


def _repeats(run: AlertedPoints) -> list[Cost]:
    return run.shared("cost", list)
