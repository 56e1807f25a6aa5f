"""How each labelled event fared: what a baseline keeps of it, and which events got worse."""

from collections.abc import Callable, Sequence

import numpy as np

from pytest_tadeval.baselines.record import EVENT_COLUMNS, EventScores, Numbers
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.streaming import Run
from pytest_tadeval.wording import count

EventTable = dict[str, Floats]

MOST_STORED = 1000
"""For one dataset. Events only explain a drop, and a sample of them does that too."""

# A change smaller than this in an event's precision, recall or AUROC is not worth a line.
_NOTABLE = 0.02
_QUALITIES = ("recall", "precision", "auroc")
# Nor is a delay or a number of false alerts that grew by less than this share, or by less than 1.
_NOTABLE_GROWTH = 0.5


def measure_events(run: Run) -> EventTable:
    """One seed's column for each field of `EventScores`."""
    columns = run.event_columns
    table = {name: columns[name] for name in ("delay", "false_alerts", "precision", "recall")}
    table |= {"found": columns["hits"] > 0, "auroc": _auroc_by_event(run)}
    return {name: np.asarray(column, dtype=np.float64) for name, column in table.items()}


def _auroc_by_event(run: Run) -> Floats:
    # AUROC is the mean, over the anomalous points, of the share of normal points below each.
    normal, scores = np.sort(run.scores[~run.labels]), run.scores[run.labels]
    below = np.searchsorted(normal, scores, "left") + np.searchsorted(normal, scores, "right")
    lengths = run.event_columns["stop"] - run.event_columns["start"]
    totals = np.add.reduceat(below, np.cumsum(lengths) - lengths)
    return np.asarray(totals / (2 * max(len(normal), 1) * lengths), dtype=np.float64)


def average_events(tables: Sequence[EventTable]) -> EventScores | None:
    if not tables:
        return None
    columns = {name: _mean([table[name] for table in tables]) for name in tables[0]}
    return EventScores(**columns, every=1)


def _mean(columns: list[Floats]) -> Numbers:
    stacked = np.array(columns)
    with np.errstate(invalid="ignore"):
        means = np.nansum(stacked, axis=0) / np.sum(~np.isnan(stacked), axis=0)
    return tuple(None if mean != mean else mean for mean in means.round(3).tolist())


def thinned(events: EventScores | None) -> EventScores | None:
    """Evenly spaced events, few enough to store."""
    if events is None:
        return None
    every = -(-len(events.found) // MOST_STORED)
    columns = {name: getattr(events, name)[::every] for name in EVENT_COLUMNS}
    return EventScores(**columns, every=every)


def spread_out(events: EventScores, length: int) -> EventScores | None:
    """Stored events in their places among so many, with None between them, if they fit."""
    if len(events.found) != -(-length // events.every):
        return None
    columns: dict[str, Numbers] = {}
    for name in EVENT_COLUMNS:
        column: list[float | None] = [None] * length
        column[:: events.every] = getattr(events, name)
        columns[name] = tuple(column)
    return EventScores(**columns, every=1)


def worsened_events(before: EventScores, now: EventScores, run: Run) -> list[int]:
    """The events that got worse: the newly missed ones, then the rest by how much they lost.

    Where the alerts are those that ship, a later first alert and more false ones count too.
    """
    losses = np.nan_to_num([_lost(before, now, name) for name in _QUALITIES]).clip(min=0)
    missed = _lost(before, now, "found") >= 0.5
    worse = missed | (losses.max(axis=0) >= _NOTABLE)
    for name in ("delay", "false_alerts") if run.rule.ships else ():
        was = np.array(getattr(before, name), dtype=np.float64)
        worse |= -_lost(before, now, name) >= np.maximum(_NOTABLE_GROWTH * was, 1)
    order = np.lexsort((-losses.sum(axis=0), ~missed))
    return [int(event) for event in order[worse[order]]]


def _lost(before: EventScores, now: EventScores, name: str) -> Floats:
    was, is_now = (np.array(getattr(each, name), dtype=np.float64) for each in (before, now))
    return was - is_now


def what_happened(
    before: EventScores, now: EventScores, event: int, delay_name: Callable[[float], str]
) -> str:
    """Say in a few words how one event got worse, with the quality that fell most, if any."""

    def pair(name: str) -> tuple[float, float]:
        was, is_now = getattr(before, name)[event], getattr(now, name)[event]
        return (np.nan if was is None else was, np.nan if is_now is None else is_now)

    found, delay, false_alerts = pair("found"), pair("delay"), pair("false_alerts")
    signs = []
    if found[0] - found[1] >= 0.5:
        signs.append("missed now" if found[1] == 0 else f"missed now in {1 - found[1]:.0%} of runs")
    elif delay[1] - delay[0] >= 1:
        signs.append(f"found {delay_name(delay[1] - delay[0])} later")
    if false_alerts[1] - false_alerts[0] >= max(1, 0.1 * false_alerts[0]):
        signs.append(f"{count(false_alerts[1] - false_alerts[0], 'new false alert')} around it")
    fell = max(_QUALITIES, key=lambda name: float(np.nan_to_num(pair(name)[0] - pair(name)[1])))
    plain = {"recall": "alerts cover it less", "precision": "alerts are further from it"}
    words = ", ".join(signs) or plain.get(fell, "its scores rank lower")
    was, is_now = pair(fell)
    return f"{words} ({fell} {was:.2f} -> {is_now:.2f})" if was - is_now >= _NOTABLE else words
