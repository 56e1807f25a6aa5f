"""Where a check failed: the incidents that it lost, and the events behind its worst drops."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import EventScores, Record
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.events import average_events, spread_out, what_happened, worsened_events
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.wording import count

_DATASETS_SHOWN = 2
_EVENTS_SHOWN = 5


def of_drops(
    measured: Measurement,
    stored: Record,
    rows: Sequence[Row],
    lost: Mapping[str, Sequence[int]],
    *,
    every_event: bool,
) -> Iterator[str]:
    """List the lost incidents, and the events that got worse on the datasets that dropped most."""
    if lines := [_lost_line(measured, name, it) for name in lost for it in lost[name]]:
        are_alerts = all(measured.runs[name].points.dataset.unlabelled for name in lost)
        number = count(len(lines), "alert" if are_alerts else "incident")
        yield f"It now misses {number} that the baseline {'raised' if are_alerts else 'found'}:"
        yield from (f"  {line}" for line in _cut(lines, None if every_event else _EVENTS_SHOWN))
    own = [row for row in rows if row.dataset and row.row in measured.metrics]
    worst_first = sorted(own, key=lambda row: (row.outcome is not Outcome.REGRESSED, -row.share))
    datasets = list(dict.fromkeys(row.dataset for row in worst_first))
    dropped = {row.dataset for row in own if row.outcome is Outcome.REGRESSED}
    shown = [name for name in datasets if name in dropped] or datasets[:_DATASETS_SHOWN]
    shown = shown if every_event else shown[:_DATASETS_SHOWN]
    for name in shown:
        place = f" of {name}" if len(datasets) > 1 else ""
        told = _events_of(measured.runs[name], lost.get(name, ()))
        heading, events = of_dataset(measured, stored, name, place)
        if lines := [line for event, line in events.items() if event not in told]:
            yield (
                heading
                if len(lines) == len(events)
                else f"{count(len(lines), 'more event')}{place} got worse:"
            )
            yield from (
                f"  {it}"
                for it in _cut(lines, None if every_event else _EVENTS_SHOWN // len(shown))
            )


def of_dataset(
    measured: Measurement, stored: Record, name: str, place: str = ""
) -> tuple[str, dict[int, str]]:
    """Return a heading, and a line for each event that got worse, the worst first."""
    run = measured.runs[name]
    before, now = stored_events(stored, run), average_events(measured.events(name, measured.seeds))
    if not (before and now and (worse := worsened_events(before, now, run))):
        return "", {}
    known = len(before.found) - before.found.count(None)
    is_alerts = run.points.dataset.unlabelled
    noun, nouns = ("run of alerts", "runs of alerts") if is_alerts else ("event", "events")
    nouns = nouns if known == len(now.found) else f"stored {nouns}"
    share = "All" if len(worse) == known else f"{len(worse):,} of the"
    heading = f"The one {noun}" if known == 1 else f"{share} {known:,} {nouns}"
    lines = {
        it: f"{run.event_name(it)}: {what_happened(before, now, it, run.delay_name)}"
        for it in worse
    }
    return f"{heading}{place} got worse:", lines


def stored_events(stored: Record, run: Run) -> EventScores | None:
    """Return the baseline's value for each event of a run under the baseline's conditions."""
    part = stored.datasets.get(run.name)
    return (
        spread_out(part.events, len(run.event_columns["start"])) if part and part.events else None
    )


def incident_name(measured: Measurement, dataset: str, incident: int) -> str:
    """Name an incident. In a suite, one that has no id also needs its dataset."""
    data = measured.runs[dataset].points.dataset
    name = data.incident_name(incident)
    return name if data.incident_id(incident) or len(measured.runs) == 1 else f"{dataset} {name}"


def _lost_line(measured: Measurement, dataset: str, incident: int) -> str:
    data = measured.runs[dataset].points.dataset
    place = f" on {dataset}" if len(measured.runs) > 1 else ""
    details = data.incident_details(incident)
    return f"{data.incident_name(incident)}{place}" + (f" ({details})" if details else "")


def _events_of(run: Run, incidents: Sequence[int]) -> set[int]:
    """Return the events in which these incidents end."""
    if not len(incidents):
        return set()
    lasts = run.points.dataset.incident_rows.stops[list(incidents)] - 1
    return set((np.searchsorted(run.rows[run.event_columns["start"]], lasts, "right") - 1).tolist())


def _cut(lines: list[str], most: int | None) -> list[str]:
    if most is None or len(lines) <= most + 1:
        return lines
    return [*lines[:most], f"and {len(lines) - most:,} more, which -v lists"]
