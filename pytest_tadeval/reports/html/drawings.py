"""What the page draws for one result. It is made in the test's process, where the runs are."""

import base64
import math
import zlib
from collections.abc import Iterable

import msgspec

from pytest_tadeval.baselines.record import WHOLE_SUITE, Record
from pytest_tadeval.plots.lanes import series_figure
from pytest_tadeval.plots.panels import ranking_figure
from pytest_tadeval.plots.sketch import Sketch
from pytest_tadeval.plots.style import Json
from pytest_tadeval.reports.html.event_rows import EventChanges
from pytest_tadeval.reports.html.side_figures import cost_panels, seed_strips, slider_stops
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.explain.causes import of_dataset
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import printable

# The points go where someone will look: to a dataset that dropped, and to a suite's worst few.
POINTS_AFTER_DROP, POINTS, POINTS_FOR_THE_REST = 12_000, 4000, 1500
WORST_FEW = 10
CAUSES_SHOWN = 5
MOST_BYTES = 4_000_000
"""For one result. Its worst dataset is drawn whatever its size."""


class Drawing(msgspec.Struct, frozen=True):
    """One dataset of a result."""

    dataset: str
    causes: list[tuple[str, int | None]] = []
    """Lines of text, each with the event that it is about."""
    packed: str = ""
    """The figures and tables as JSON, deflated and in base64. Empty if there was no room."""


def plots(result: Result, measured: Measurement, stored: Record | None) -> str:
    """Return a `Drawing` for each dataset, the worst first, as JSON. No detector is run.

    >>> from pytest_tadeval.verdict.explain.results import described
    >>> measured = Measurement.of(Run.from_scores([0, 1], [0.1, 0.9], name="pump"))
    >>> plots(described(measured, Outcome.NEW), measured, None)[:40]
    '[{"dataset":"pump","causes":[],"packed":'
    """
    # Other rows, such as the cost, say nothing of these runs' events.
    rows = [each for each in result.scores if (each.dataset, each.metric) in measured.metrics]
    regressed = any(score.outcome is Outcome.REGRESSED for score in rows)
    strips = seed_strips(measured, stored, rows)
    drawings, room = [], MOST_BYTES
    for place, (name, scores) in enumerate(_worst_first(result, measured.runs)):
        own = [score for score in scores if (name, score.metric) in measured.metrics]
        dropped = regressed and (not own or any(score.loss > 0 for score in own))
        packed = ""
        if room > 0:
            run, points = measured.runs[name], POINTS_AFTER_DROP if dropped else POINTS
            changes = EventChanges.of(measured, stored, name, own, dropped=dropped)
            figures = _figures(run, changes, points if place < WORST_FEW else POINTS_FOR_THE_REST)
            figures |= cost_panels(run, stored, scores)
            figures["seeds"] = {each: strips.get(each) for each in (WHOLE_SUITE, printable(name))}
            packed = base64.b64encode(zlib.compress(msgspec.json.encode(figures), 4)).decode()
            room -= len(packed)
        heading, lines = of_dataset(measured, stored, name) if stored and dropped else ("", {})
        causes: list[tuple[str, int | None]] = [(heading, None)] if lines else []
        causes += [(line, event) for event, line in lines.items()][:CAUSES_SHOWN]
        drawings.append(Drawing(name, causes, packed if room >= 0 or not place else ""))
    return msgspec.json.encode(drawings).decode()


def _worst_first(result: Result, names: Iterable[str]) -> list[tuple[str, list[Row]]]:
    """Each dataset with its scores. It has none if all the metrics are of the whole suite."""
    datasets: dict[str, list[Row]] = {name: [] for name in names}
    for score in result.scores:
        datasets.get(score.dataset, []).append(score)

    def place(name: str) -> tuple[bool, float, float]:
        """By the largest drop, and where nothing dropped, from the lowest first metric."""
        scores = datasets[name]
        regressed = any(score.outcome is Outcome.REGRESSED for score in scores)
        levels = (it.now if it.higher_is_better else -it.now for it in scores if it.now is not None)
        return not regressed, -max([0, *(score.share for score in scores)]), next(levels, math.inf)

    return [(name, datasets[name]) for name in sorted(datasets, key=place)]


def _figures(run: Run, changes: EventChanges | None, points: int) -> Json:
    sketch = Sketch(run.timeline, points, focus=changes.worse if changes else ())
    figures: Json = {"caption": printable(sketch.caption)}
    if not run.ordered:
        return figures | {"ranking": ranking_figure(sketch.run)}
    figures["series"] = series_figure(sketch, changes.lost_most if changes else ())
    if changes:
        figures["events"] = changes.table(sketch)
        figures["slider"] = None if sketch.run.only_alerts else slider_stops(run, sketch)
    return figures
