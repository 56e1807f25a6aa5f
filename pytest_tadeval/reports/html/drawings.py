"""What the page draws for one result. It is made in the test's process, which has the runs."""

import base64
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from pytest_tadeval.baselines.record import WHOLE_SUITE, Record
from pytest_tadeval.plots.lanes import series_figure
from pytest_tadeval.plots.panels import ranking_figure
from pytest_tadeval.plots.sketch import Sketch
from pytest_tadeval.plots.style import Json
from pytest_tadeval.reports.causes import missed_text
from pytest_tadeval.reports.html.cost import cost_panels
from pytest_tadeval.reports.html.event_rows import EventChanges
from pytest_tadeval.reports.html.seeds import seed_dots
from pytest_tadeval.reports.html.slider import slider
from pytest_tadeval.reports.table import by_dataset
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.incidents import lost_incidents
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import COST_METRICS, printable

# A dataset that dropped gets the most points. All but a suite's worst few get the fewest.
POINTS_AFTER_DROP, POINTS, POINTS_FOR_THE_REST = 12_000, 4000, 1500
WORST_FEW = 10
MOST_BYTES = 4_000_000
"""The drawings of one result stop at this size. Its worst dataset is drawn whatever its size."""


class Drawing(msgspec.Struct, frozen=True):
    """What the page shows of one dataset, besides its metrics."""

    dataset: str
    missed: str = ""
    """The incidents that it has lost, as a line for the suite's list of datasets."""
    causes: list[tuple[str, int | None]] = []
    """Lines that say where it got worse, each with the event that it links to."""
    packed: str = ""
    """The figures and tables as JSON, deflated and in base64. It is empty if there was no room."""


def plots(
    result: Result, measured: Measurement, stored: Record | None, *, values: bool = False
) -> str:
    """Return a `Drawing` for each dataset, the worst first, as JSON. No detector is run.

    The features of a user's own data are drawn only if `values` is true.

    >>> from pytest_tadeval.verdict.explain.results import described
    >>> measured = Measurement.of(Run.from_scores([0, 1], [0.1, 0.9], name="pump"))
    >>> plots(described(measured, Outcome.NEW), measured, None)[:43]
    '[{"dataset":"pump","missed":"","causes":[],'
    """
    # A row of the cost, or of a run on unscaled values, says nothing about these runs' events.
    rows = [row for row in result.scores if row.row in measured.metrics]
    regressed = any(row.outcome is Outcome.REGRESSED for row in rows)
    costs_more = any(
        row.metric in COST_METRICS and row.outcome is Outcome.REGRESSED for row in result.scores
    )
    lost = lost_incidents(stored, measured.values()) if stored and result.missed else {}
    dots = seed_dots(measured, stored, rows)
    drawings, room = [], MOST_BYTES
    by_name = by_dataset(result)
    worst_first = sorted(
        measured.runs, key=lambda it: _place(by_name.get(it, []), lost.get(it, ()))
    )
    for place, name in enumerate(worst_first):
        run, its_rows = measured.runs[name], by_name.get(name, [])
        own = [row for row in its_rows if row.row in measured.metrics]
        dropped = name in lost or (regressed and (not own or any(row.loss > 0 for row in own)))
        changes = EventChanges.of(measured, stored, name, own, lost.get(name, ()), dropped=dropped)
        packed = ""
        if room > 0:
            points = POINTS_AFTER_DROP if dropped else POINTS
            points = points if place < WORST_FEW else POINTS_FOR_THE_REST
            figures = _figures(run, changes, points, values=values, has_baseline=bool(stored))
            figures |= {
                "cost": cost_panels(run, stored, its_rows),
                "cost_first": costs_more and not dropped,
                "seeds": {each: dots.get(each) for each in (WHOLE_SUITE, printable(name))},
            }
            packed = base64.b64encode(zlib.compress(msgspec.json.encode(figures), 4)).decode()
            room -= len(packed)
        missed = missed_text([run.points.dataset.incident_name(it) for it in lost.get(name, ())])
        causes = changes.causes() if changes else []
        drawings.append(Drawing(name, missed, causes, packed if room >= 0 or not place else ""))
    return msgspec.json.encode(drawings).decode()


def _place(rows: Sequence[Row], lost: Sequence[int]) -> tuple[int, bool, float, float]:
    """Order datasets by lost incidents, then by the largest drop, then by the first metric."""
    regressed = any(row.outcome is Outcome.REGRESSED for row in rows)
    levels = (it.now if it.higher_is_better else -it.now for it in rows if it.now is not None)
    return (
        -len(lost),
        not regressed,
        -max([0, *(row.share for row in rows)]),
        next(levels, math.inf),
    )


def _figures(
    run: Run, changes: EventChanges | None, points: int, *, values: bool, has_baseline: bool
) -> Json:
    data = run.points.dataset
    if data.unlabelled and not has_baseline:
        # The run has its own alerts as labels, and would be drawn as finding them all.
        bare = data.as_of(len(data), data.incident_rows.before(0), data.excluded)
        run, changes = run.against(bare), None
    timeline = run.timeline
    if timeline.features and not (values or data.public):
        # They go before anything is chosen, because thinning keeps the features' peaks.
        timeline = replace(timeline, features=None)
    sketch = Sketch(timeline, points, focus=list(changes.worse) if changes else ())
    figures: Json = {"caption": printable(sketch.caption), "unlabelled": data.unlabelled}
    if not run.ordered:
        return figures | {"ranking": ranking_figure(timeline)}
    figures["series"] = series_figure(sketch)
    if changes:
        figures["events"] = changes.table(sketch)
        figures["slider"] = None if run.only_alerts else slider(run, sketch)
    return figures
