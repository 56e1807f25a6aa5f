"""Where a check failed: the incidents that it lost, and the events behind its worst drops."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import EVENT_COLUMNS, EventScores, Record
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.events import average_events, what_happened, worsened_events
from pytest_tadeval.verdict.incidents import Lost
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.wording import count, first_lines

_DATASETS_SHOWN = 2
_EVENTS_SHOWN = 5


def of_drops(
    measured: Measurement, stored: Record, rows: Sequence[Row], lost: Lost, *, in_full: bool
) -> Iterator[str]:
    """List the lost incidents, and the events that got worse on the datasets that dropped most."""
    in_suite = len(measured.runs) > 1
    if lines := [
        measured.runs[name].points.dataset.incident_line(it, f" on {name}" if in_suite else "")
        for name in lost
        for it in lost[name]
    ]:
        are_alerts = all(measured.runs[name].points.dataset.unlabelled for name in lost)
        number = count(len(lines), "alert" if are_alerts else "incident")
        heading = f"It now misses {number} that the baseline {'raised' if are_alerts else 'found'}:"
        yield from _listed(heading, lines, None if in_full else _EVENTS_SHOWN)
    own = [row for row in rows if row.dataset and row.row in measured.metrics]
    dropped = [row for row in own if row.outcome is Outcome.REGRESSED] or own
    names = list(dict.fromkeys(row.dataset for row in sorted(dropped, key=lambda it: -it.share)))
    # The lost incidents of a dataset say more than its events would.
    shown = names if in_full else [name for name in names[:_DATASETS_SHOWN] if name not in lost]
    for name in shown:
        most = None if in_full else _EVENTS_SHOWN // len(shown)
        yield from _of_events(measured, stored, name, most)


def stored_events(stored: Record, run: Run) -> EventScores | None:
    """Return the baseline's values for each event of a run, with None where it left one out."""
    events, length = stored.datasets[run.name].events, len(run.event_columns["start"])
    if not events or len(events.found) != math.ceil(length / events.every):
        return None
    table = np.full((len(EVENT_COLUMNS), length), None)
    table[:, :: events.every] = [getattr(events, name) for name in EVENT_COLUMNS]
    return EventScores(**dict(zip(EVENT_COLUMNS, map(tuple, table), strict=True)), every=1)


def incident_name(measured: Measurement, dataset: str, incident: int) -> str:
    """Name an incident. In a suite, one that has no id also needs its dataset."""
    data = measured.runs[dataset].points.dataset
    name = data.incident_name(incident)
    return name if data.incident_id(incident) or len(measured.runs) == 1 else f"{dataset} {name}"


def _of_events(measured: Measurement, stored: Record, name: str, most: int | None) -> list[str]:
    """List the events of one dataset that got worse, the worst first."""
    run = measured.runs[name]
    before, now = stored_events(stored, run), average_events(measured.events(name))
    if not (before and now and (worse := worsened_events(before, now, run))):
        return []
    known = len(before.found) - before.found.count(None)
    noun = "alert" if run.points.dataset.unlabelled else "event"
    noun = noun if known == len(now.found) else f"stored {noun}"
    share = "All" if len(worse) == known else f"{len(worse):,} of the"
    which = f"The one {noun}" if known == 1 else f"{share} {count(known, noun)}"
    place = f" of {name}" if len(measured.runs) > 1 else ""
    lines = [
        f"{run.event_name(it)}: {what_happened(before, now, it, run.delay_name)}" for it in worse
    ]
    return _listed(f"{which}{place} got worse:", lines, most)


def _listed(heading: str, lines: list[str], most: int | None) -> list[str]:
    # A line that counts one more event would take the room of that event's own.
    most = None if most == len(lines) - 1 else most
    return [heading, *(f"  {line}" for line in first_lines(lines, most, ", which -v lists"))]
