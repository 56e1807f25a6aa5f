"""What the page draws for one result. It is made in the test's process, where the runs are."""

import base64
import zlib
from statistics import fmean
from typing import Any

import msgspec
import numpy as np

from pytest_tadeval.baselines.record import EventScores, Record
from pytest_tadeval.metrics.results import harmonic_means
from pytest_tadeval.plots import Sketch, lay_out
from pytest_tadeval.plots.sketch import heights
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.explanation import what_happened, worsened_events
from pytest_tadeval.verdict.samples import Samples, average_events
from pytest_tadeval.wording import printable

# The points go where someone will look: to a dataset that dropped, and to a suite's worst few.
POINTS_AFTER_DROP, POINTS, POINTS_FOR_THE_REST = 12_000, 4000, 1500
WORST_FEW = 10
MOST_BYTES = 4_000_000
"""For one result. Its worst dataset is drawn whatever its size."""
STOPS = 300


class Drawings(msgspec.Struct, frozen=True):
    packed: list[tuple[str, str]]
    """Each dataset, the worst first, with its JSON deflated and in base64."""
    left_out: int


def plots(samples: Samples, stored: Record | None) -> str:
    """Return the figures, sliders and event tables of the ordered datasets, as JSON.

    >>> plots(Samples(Run.from_scores([0, 1], [0.1, 0.9], ordered=False)), None)
    '{"packed":[],"left_out":0}'
    """
    drops = _drops(samples, stored)
    packed: list[tuple[str, str]] = []
    room = MOST_BYTES
    for place, (name, drop) in enumerate(drops.items()):
        points = POINTS_AFTER_DROP if drop else POINTS
        drawing = _drawing(
            samples, stored, name, points if place < WORST_FEW else POINTS_FOR_THE_REST
        )
        text = base64.b64encode(zlib.compress(msgspec.json.encode(drawing), 4)).decode()
        room -= len(text)
        if room < 0 and packed:
            break
        packed.append((printable(name), text))
    return msgspec.json.encode(Drawings(packed, len(drops) - len(packed))).decode()


def _drops(samples: Samples, stored: Record | None) -> dict[str, float]:
    """Each ordered dataset's largest drop: the largest first, and then from the lowest scores."""
    drops = {name: 0.0 for name, run in samples.runs.items() if run.ordered}
    levels: dict[str, list[float]] = {name: [] for name in drops}
    # Only seeds that have been run already: a report must not run the detector.
    seeds = samples.seeds
    before = stored.rows if stored else {}
    for (name, metric), values in samples.take(seeds).items():
        if name not in drops:
            continue
        scale = samples.scales[metric]
        unit = (1 if scale.higher_is_better else -1) / scale.span
        now = [unit * value for value in values if value is not None]
        was = [
            unit * value for value in before.get((name, metric), ())[:seeds] if value is not None
        ]
        levels[name] += now
        if was:
            drops[name] = max(drops[name], fmean(was) - fmean(now) if now else np.inf)
    order = sorted(drops, key=lambda name: (-drops[name], fmean(levels[name] or [np.inf])))
    return {name: drops[name] for name in order}


def _drawing(samples: Samples, stored: Record | None, name: str, points: int) -> dict[str, Any]:
    run = samples.runs[name]
    tables = samples.events(name, samples.seeds)
    now = average_events(tables)
    if now is None:
        return {"figure": lay_out(Sketch(run.timeline, points))}
    before = _comparable_events(run, stored, len(now.found))
    worse = worsened_events(before, now) if before else []
    sketch = Sketch(run.timeline, points, focus=worse, marked=_lost_most(before, now, worse))
    events = {
        "where": [run.event_name(event) for event in range(len(now.found))],
        "bounds": sketch.edges(
            np.column_stack([run.event_columns["start"], run.event_columns["stop"]])
        ).tolist(),
        "windows": sketch.edges(sketch.surroundings).tolist(),
        "now": now,
        "before": before,
        "seeds": {"now": len(tables), "before": stored.seeds if stored else 0},
        "worse": [(event, what_happened(before, now, event)) for event in worse] if before else [],
    }
    return {"figure": lay_out(sketch), "slider": _slider(run, sketch), "events": events}


def _lost_most(before: EventScores | None, now: EventScores, worse: list[int]) -> list[int]:
    """The worst event, and any other that is found no more. Alerts that move hurt many a little."""
    missed = [
        event for event in worse[1:] if before and before.found[event] and not now.found[event]
    ]
    return worse[:1] + missed


def _comparable_events(run: Run, stored: Record | None, count: int) -> EventScores | None:
    part = stored.datasets.get(run.name) if stored else None
    if part is None or part.events is None or len(part.events.found) != count:
        return None
    alike = all(getattr(part, aspect) == text for aspect, text in run.identity.items())
    return part.events if alike else None


def _slider(run: Run, sketch: Sketch) -> dict[str, Any]:
    """Exact points of the curve from the highest threshold down, densest at few alerts."""
    whole, scores = run.curve, run.scores
    count = len(whole.thresholds)
    best = int(np.flatnonzero(whole.thresholds == whole.best_threshold)[0])
    spaced = np.geomspace(1, count, STOPS).round().astype(int) - 1
    stops = np.arange(count) if count <= STOPS else np.union1d(spaced, [best])
    thresholds, precision, recall = (
        column[stops] for column in (whole.thresholds, whole.precision, whole.recall)
    )
    drawn = scores[sketch.kept]
    return {
        # As text, because JSON has no infinity.
        "threshold": [repr(threshold) for threshold in thresholds.tolist()],
        "height": heights(np.append(drawn, thresholds))[len(drawn) :],
        "alerts": (len(scores) - np.sort(scores).searchsorted(thresholds)).tolist(),
        "precision": precision.round(10).tolist(),
        "recall": recall.round(10).tolist(),
        "f1": harmonic_means(precision, recall).round(10).tolist(),
        "best": int(stops.searchsorted(best)),
        # The drawn scores are rounded, so each point carries the stop from which it alerts.
        "from_stop": np.negative(thresholds).searchsorted(-drawn).tolist(),
    }
