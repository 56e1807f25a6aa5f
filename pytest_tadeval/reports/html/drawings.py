"""What the page draws for one result. It is made in the test's process, where the runs are."""

import base64
import zlib
from collections.abc import Iterable, Iterator, Sequence

import msgspec
import numpy as np

from pytest_tadeval.baselines.record import WHOLE_SUITE, Record
from pytest_tadeval.metrics.results import harmonic_means
from pytest_tadeval.plots.lanes import series_figure
from pytest_tadeval.plots.panels import along_the_stream, ranking_figure, side_by_side
from pytest_tadeval.plots.rounding import heights, short_threshold
from pytest_tadeval.plots.sketch import Sketch
from pytest_tadeval.plots.style import Json
from pytest_tadeval.reports.html.event_rows import EventChanges
from pytest_tadeval.streaming import Run
from pytest_tadeval.streaming.cost_metrics import known_cost
from pytest_tadeval.verdict.causes import of_dataset
from pytest_tadeval.verdict.result import Outcome, Result, Score
from pytest_tadeval.verdict.samples import Samples
from pytest_tadeval.wording import TIME, count, number, printable

# The points go where someone will look: to a dataset that dropped, and to a suite's worst few.
POINTS_AFTER_DROP, POINTS, POINTS_FOR_THE_REST = 12_000, 4000, 1500
WORST_FEW = 10
MOST_BYTES = 4_000_000
"""For one result. Its worst dataset is drawn whatever its size."""
STOPS = 300


class Drawing(msgspec.Struct, frozen=True):
    """One dataset of a result."""

    dataset: str
    causes: list[tuple[str, int | None]] = []
    """Lines of text, each with the event that it is about."""
    packed: str = ""
    """The figures and tables as JSON, deflated and in base64. Empty if there was no room."""


def plots(result: Result, samples: Samples, stored: Record | None) -> str:
    """Return a `Drawing` for each dataset, the worst first, as JSON. No detector is run.

    >>> from pytest_tadeval.verdict.check import describe
    >>> samples = Samples(Run.from_scores([0, 1], [0.1, 0.9], name="pump"))
    >>> plots(describe(samples, Outcome.NEW), samples, None)[:40]
    '[{"dataset":"pump","causes":[],"packed":'
    """
    drawings, room = [], MOST_BYTES
    seeds = _seeds(samples, None if result.outcome is Outcome.NOT_COMPARABLE else stored)
    for place, (name, scores) in enumerate(_worst_first(result, samples.runs)):
        lost = not scores or any(score.loss > 0 for score in scores)
        dropped = lost and result.outcome is Outcome.REGRESSED
        changes = EventChanges.of(samples, stored, name, scores, dropped=dropped)
        packed = ""
        if room > 0:
            points = POINTS_AFTER_DROP if dropped else POINTS
            points = points if place < WORST_FEW else POINTS_FOR_THE_REST
            figures = _figures(samples.runs[name], changes, points)
            figures |= _cost(samples.runs[name], stored, scores)
            figures["seeds"] = {printable(each): seeds.get(each) for each in (WHOLE_SUITE, name)}
            packed = base64.b64encode(zlib.compress(msgspec.json.encode(figures), 4)).decode()
            room -= len(packed)
        causes = list(of_dataset(samples, stored, name)) if stored and dropped else []
        drawings.append(Drawing(name, causes, packed if room >= 0 or not place else ""))
    return msgspec.json.encode(drawings).decode()


def _worst_first(result: Result, names: Iterable[str]) -> list[tuple[str, list[Score]]]:
    """Each dataset with its scores. It has none if all the metrics are of the whole suite."""
    datasets: dict[str, list[Score]] = {name: [] for name in names}
    for score in result.scores:
        datasets.get(score.dataset, []).append(score)

    def place(name: str) -> tuple[bool, float, float]:
        """By the largest drop, and where nothing dropped, from the lowest first metric."""
        scores = datasets[name]
        regressed = any(score.outcome is Outcome.REGRESSED for score in scores)
        levels = (it.now if it.higher_is_better else -it.now for it in scores if it.now is not None)
        return not regressed, -max([0, *(score.share for score in scores)]), next(levels, np.inf)

    return [(name, datasets[name]) for name in sorted(datasets, key=place)]


def _figures(run: Run, changes: EventChanges | None, points: int) -> Json:
    sketch = Sketch(run.timeline, points, focus=changes.worse if changes else ())
    figures: Json = {"caption": printable(sketch.caption)}
    if not run.ordered:
        return figures | {"ranking": ranking_figure(sketch.run)}
    figures["series"] = series_figure(sketch, changes.lost_most if changes else ())
    if changes:
        figures["events"] = changes.table(sketch)
        figures["slider"] = None if sketch.run.only_alerts else _slider(run, sketch)
    return figures


def _cost(run: Run, stored: Record | None, scores: Sequence[Score]) -> Json:
    """The time for a point and the size of the state, if they were measured along the stream."""
    if not (cost := known_cost(run)) or len(cost.stops) < 2:
        return {}
    end = cost.stops[-1]
    # A baseline has the mean time, in this machine's microseconds, and the state at each quarter.
    mean = next((score.baseline for score in scores if score.metric == TIME), None)
    time_before = ([0, end], [mean / 1e6] * 2) if mean else None
    part = stored.cost.datasets.get(run.name) if stored and stored.cost else None
    state_before = None
    if part and part.state:
        state_before = np.linspace(0, part.points, len(part.state) + 1)[1:].tolist(), part.state
    seconds = [each / 1e6 for each in cost.microseconds]
    panels = [
        along_the_stream("CPU time for a point", "s", (cost.stops, seconds), time_before),
        along_the_stream("size of the state", "B", (cost.state_stops, cost.sizes), state_before),
    ]
    note = "A tracer or a profiler was on, which distorts the time." if cost.traced else ""
    return {"cost": side_by_side(panels), "cost_note": note}


def _seeds(samples: Samples, stored: Record | None) -> dict[str, Json]:
    """By dataset and metric, the values of each seed that was stored and that was run."""
    seeds: dict[str, Json] = {}
    before = stored.accepted_rows if stored else {}
    for (name, metric), values in samples.take(samples.seeds).items():
        sides = {"baseline": before.get((name, metric), ()), "now": values}
        known = {side: [each for each in sides[side] if each is not None] for side in sides}
        if any(len(set(each)) > 1 for each in known.values()):
            both = [*known["baseline"], *known["now"]]
            seeds.setdefault(name, {})[printable(metric)] = {
                **known,
                "ends": [number(min(both)), number(max(both))],
                "summary": "; ".join(_ranges(known)),
            }
    return seeds


def _ranges(sides: dict[str, list[float]]) -> Iterator[str]:
    for side, values in sides.items():
        if values:
            ends = dict.fromkeys([number(min(values)), number(max(values))])
            yield f"{side}: {' to '.join(ends)} in {count(len(values), 'seed')}"


def _slider(run: Run, sketch: Sketch) -> Json:
    """Exact points of the curve from the highest threshold down, densest at few alerts."""
    curve, ascending = run.curve, np.sort(run.scores)
    total = len(curve.thresholds)
    best = int(np.flatnonzero(curve.thresholds == curve.best_threshold)[0])
    spaced = np.geomspace(1, total, STOPS).round().astype(int) - 1
    stops = np.arange(total) if total <= STOPS else np.union1d(spaced, [best])
    thresholds, precision, recall = (
        column[stops] for column in (curve.thresholds, curve.precision, curve.recall)
    )
    below = ascending.searchsorted(thresholds)
    next_lower = np.where(below, ascending[below - 1], -np.inf)
    return {
        "threshold": list(map(short_threshold, thresholds.tolist(), next_lower.tolist())),
        "height": heights(thresholds, run.scores[sketch.kept]),
        "points": (len(ascending) - below).tolist(),
        "precision": precision.round(6).tolist(),
        "recall": recall.round(6).tolist(),
        "f1": harmonic_means(precision, recall).round(6).tolist(),
        "best": int(stops.searchsorted(best)),
    }
