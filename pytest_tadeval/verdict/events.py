"""How each labelled event fared: what a baseline keeps of it, and which events got worse."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pytest_tadeval.baselines.record import EVENT_COLUMNS, EventScores
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.streaming import Run
from pytest_tadeval.wording import count

# A change smaller than this in an event's precision, recall or AUROC is not worth a line.
_NOTABLE = 0.02
_QUALITIES = {
    "recall": "alerts cover it less",
    "precision": "alerts are further from it",
    "auroc": "its scores rank lower",
}
# Nor is a delay or a number of false alerts that grew by less than this share, or by less than 1.
_NOTABLE_GROWTH = 0.5


def measure_events(run: Run) -> Floats:
    """Return one seed's table: for each of EVENT_COLUMNS, a value for each event."""
    more = {"found": run.event_columns["hits"] > 0, "auroc": _auroc_by_event(run)}
    return np.array([(run.event_columns | more)[name] for name in EVENT_COLUMNS], dtype=np.float64)


def _auroc_by_event(run: Run) -> Floats:
    # AUROC is the mean, over the anomalous points, of the share of normal points below each.
    normal, scores = np.sort(run.scores[~run.labels]), run.scores[run.labels]
    below = np.searchsorted(normal, scores, "left") + np.searchsorted(normal, scores, "right")
    lengths = run.event_columns["stop"] - run.event_columns["start"]
    totals = np.add.reduceat(below, np.cumsum(lengths) - lengths)
    return np.asarray(totals / (2 * max(len(normal), 1) * lengths), dtype=np.float64)


def average_events(tables: Sequence[Floats], most: int | None = None) -> EventScores | None:
    """Average the seeds' tables. Of more than `most` events, evenly spaced ones are kept."""
    if not tables:
        return None
    every = math.ceil(tables[0].shape[1] / most) if most else 1
    means = np.ma.masked_invalid(np.array(tables)[:, :, ::every]).mean(axis=0)
    columns = dict(zip(EVENT_COLUMNS, map(tuple, means.round(3).tolist()), strict=True))
    return EventScores(**columns, every=every)


def worsened_events(before: EventScores, now: EventScores, run: Run) -> list[int]:
    """The events that got worse: the newly missed ones, then the rest by how much they lost.

    Where the alerts are those that ship, a later first alert and more false ones count too.
    """
    was, is_now = _columns(before), _columns(now)
    losses = np.nan_to_num([was[name] - is_now[name] for name in _QUALITIES]).clip(min=0)
    missed = was["found"] - is_now["found"] >= 0.5
    worse = missed | (losses.max(axis=0) >= _NOTABLE)
    for name in ("delay", "false_alerts") if run.rule.ships else ():
        worse |= is_now[name] - was[name] >= np.maximum(_NOTABLE_GROWTH * was[name], 1)
    order = np.lexsort((-losses.sum(axis=0), ~missed))
    return [int(event) for event in order[worse[order]]]


def what_happened(
    before: EventScores, now: EventScores, event: int, delay_name: Callable[[float], str]
) -> str:
    """Say in a few words how one event got worse, with the quality that fell most, if any."""
    was, is_now = _columns(before, event), _columns(now, event)
    rise = {name: float(np.nan_to_num(is_now[name] - was[name])) for name in EVENT_COLUMNS}
    signs = []
    if rise["found"] <= -0.5:
        share = 1 - is_now["found"]
        signs.append("missed now" if share == 1 else f"missed now in {share:.0%} of runs")
    elif rise["delay"] >= 1:
        signs.append(f"found {delay_name(rise['delay'])} later")
    if rise["false_alerts"] >= max(1, 0.1 * float(was["false_alerts"])):
        signs.append(f"{count(rise['false_alerts'], 'new false alert')} around it")
    fell = min(_QUALITIES, key=rise.__getitem__)
    words = ", ".join(signs) or _QUALITIES[fell]
    values = f" ({fell} {was[fell]:.2f} -> {is_now[fell]:.2f})"
    return words + values if rise[fell] <= -_NOTABLE else words


def _columns(events: EventScores, which: int | slice = slice(None)) -> dict[str, Floats]:
    """Return the values of one event or of all as arrays, with NaN where there is none."""
    return {name: np.array(getattr(events, name)[which], np.float64) for name in EVENT_COLUMNS}
