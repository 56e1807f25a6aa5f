"""The report's table of events: how each one fared in the baseline and now, and why."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pytest_tadeval.baselines.record import EventScores, Record
from pytest_tadeval.plots.lanes import judged_heights
from pytest_tadeval.plots.rounding import apart
from pytest_tadeval.plots.sketch import Sketch
from pytest_tadeval.plots.style import Json
from pytest_tadeval.plots.timeline import Timeline
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.events import average_events, what_happened, worsened_events
from pytest_tadeval.verdict.explain.causes import stored_events
from pytest_tadeval.verdict.explain.failure import sentence
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.wording import count

_CAUSES_SHOWN = 5
_MOVING_LINE = " Alerts go to the top scores, so the line moves when other scores do."
# Reading an incident's columns from the log is slow, so only a table's first rows get them.
_ROWS_WITH_DETAILS = 200

# For each field of `EventScores` that the table shows: its heading and its tooltip.
_COLUMNS = {
    "found": ("Found", "Whether it has an alert. For several seeds, the share that alert in it."),
    "delay": ("Delay", "From its start to its first alert"),
    "false_alerts": ("False points", "Alerting normal points that are nearest to this event"),
    "auroc": ("AUROC", "How often its scores are above those of normal points. 1 is best."),
    "precision": ("Precision", "How near the alerts around it are to it (affiliation). 1 is best."),
    "recall": ("Recall", "How near its points are to an alert (affiliation). 1 is best."),
}
_WITHOUT_LABELS = {"false_alerts": ("New points", "Points near it that alert only now")}


@dataclass(frozen=True)
class EventChanges:
    """The events of one dataset, with the baseline's values if they can be compared."""

    run: Run
    now: EventScores
    note: str
    """It says which seeds the values are of."""
    before: EventScores | None = None
    dropped: bool = False
    """Whether the verdict found a drop. Without one, no event is marked as worse."""
    lost: Sequence[int] = ()
    """The incidents that the baseline found and that are missed now."""

    @classmethod
    def of(
        cls,
        measured: Measurement,
        stored: Record | None,
        name: str,
        rows: Sequence[Row],
        lost: Sequence[int],
        *,
        dropped: bool,
    ) -> Self | None:
        """Return the events of the dataset `name`, or None if it has none."""
        run, seeds = measured.runs[name], measured.seeds
        if not (now := average_events(measured.events(name, seeds))):
            return None
        if stored and stored.seeds == 1 and now == average_events(measured.events(name, 1)):
            seeds = 1  # The further seeds only showed that the seed has no effect.
        own = _mean_of(seeds)
        if not stored or not (before := stored_events(stored, run)):
            return cls(run, now, f"{own}, with no baseline to compare", None, dropped, lost)
        improved = any(row.outcome is Outcome.IMPROVED for row in rows)
        if seeds == stored.seeds or dropped or improved:
            note = f"baseline ({_mean_of(stored.seeds)}) → now ({own})"
            return cls(run, now, note, before, dropped, lost)
        # A few seeds differ from the mean of many even if nothing has changed.
        return cls(run, now, f"{own}, not compared with the baseline's {_mean_of(stored.seeds)}")

    @cached_property
    def worse(self) -> dict[int, str]:
        """What happened to each event that got worse. Those with a lost incident come first."""
        changes = {self._event_of[it]: "an incident in it is missed now" for it in self.lost}
        if self.before and self.dropped:
            alert = "alert" if self.run.points.dataset.unlabelled else "false alert"
            for event in worsened_events(self.before, self.now, self.run):
                text = what_happened(self.before, self.now, event, self.run.delay_name)
                changes.setdefault(event, text.replace("->", "→").replace("false alert", alert))
        return changes

    def causes(self) -> list[tuple[str, int | None]]:
        """List the lost incidents and the worst events, each with the event that it links to."""
        others = list(self.worse)[len({self._event_of[it] for it in self.lost}) :]
        lines: list[tuple[str, int | None]] = [
            *(
                (self.run.points.dataset.incident_line(it, ": missed now"), self._event_of[it])
                for it in self.lost[:_CAUSES_SHOWN]
            ),
            *(
                (f"{self.run.event_name(it)}: {self.worse[it]}", it)
                for it in others[:_CAUSES_SHOWN]
            ),
        ]
        more = len(self.lost) + len(others) - _CAUSES_SHOWN
        return [*lines[:_CAUSES_SHOWN], (f"and {more:,} more", None)] if more > 0 else lines

    def table(self, sketch: Sketch) -> Json:
        """Return a row for each event, the worse ones first, with what the plot marks for it."""
        run = sketch.run
        bounds = run.spans(run.events["start"], run.events["stop"]).tolist()
        windows = run.spans(*sketch.surroundings.T).tolist()
        heights = judged_heights(sketch, run.judged[run.peaks])
        rows = [
            {
                "event": event,
                "where": self.run.event_name(event),
                "incidents": self._incidents(event) if place < _ROWS_WITH_DETAILS else [],
                "worse": event in self.worse,
                "cells": [self._cell(field, event) for field in _COLUMNS],
                "story": self._story(run, event),
                "bounds": bounds[event],
                "window": windows[event],
                "peak": None if run.only_alerts else _peak(run, event, heights[event]),
                "former": self._former_alert(event),
            }
            for place, event in enumerate(dict.fromkeys([*self.worse, *range(len(bounds))]))
        ]
        columns = _COLUMNS | (_WITHOUT_LABELS if run.unlabelled else {})
        return {"note": self.note, "columns": list(columns.values()), "rows": rows}

    @cached_property
    def _event_of(self) -> dict[int, int]:
        """The event in which each incident lies."""
        numbers, places = self.run.counted_incidents
        events = self.run.event_columns["start"].searchsorted(places.starts, "right") - 1
        return dict(zip(numbers.tolist(), events.tolist(), strict=True))

    def _incidents(self, event: int) -> list[str]:
        """Return the log's columns for an event. If it has several incidents, name each."""
        columns, inside = self.run.incident_columns, [it == event for it in self._event_of.values()]
        if len(numbers := columns["incident"][inside].tolist()) == 1:
            return list(filter(None, [self.run.points.dataset.incident_details(numbers[0])]))
        fates = np.where(columns["found"][inside], ": found", ": missed").tolist()
        return list(map(self.run.points.dataset.incident_line, numbers, fates))

    def _cell(self, field: str, event: int) -> tuple[str, str, bool]:
        """Return the baseline's text if it differs, today's text, and whether that is a loss."""
        now = getattr(self.now, field)[event]
        is_stored = self.before and self.before.found[event] is not None
        was = getattr(self.before, field)[event] if is_stored else now
        was_text, text = self._text(field, was), self._text(field, now)
        lower_is_better = field in ("delay", "false_alerts")
        is_loss = was is not None and (now is None or (now > was) == lower_is_better)
        return (
            ("", text, False)
            if was_text == text
            else (was_text, text, is_loss and event in self.worse)
        )

    def _text(self, field: str, value: float | None) -> str:
        spell: dict[str, Callable[[float], str]] = {
            "found": lambda share: {0.0: "no", 1.0: "yes"}.get(share, f"{share:.0%}"),
            "delay": self.run.delay_name,
            "false_alerts": "{:,.0f}".format,
        }
        return "none" if value is None else spell.get(field, "{:.2f}".format)(value)

    def _story(self, drawn: Timeline, event: int) -> str:
        found = self.now.found[event] or 0
        return (
            sentence(drawn.reason(event))
            + ("" if drawn.events["hits"][event] or self.run.rule.ships else _MOVING_LINE)
            + (f" That is this seed: {found:.0%} of the seeds find it." if 0 < found < 1 else "")
            + (f" Against the baseline: {self.worse[event]}." if event in self.worse else "")
        )

    def _former_alert(self, event: int) -> int | None:
        """Return the row of the baseline's first alert in an event, by its mean delay."""
        if not self.before or (delay := self.before.delay[event]) is None:
            return None
        start, stop = (self.run.event_columns[end][event] for end in ("start", "stop"))
        clock = self.run.clock
        times = np.arange(start, stop) if clock is None else clock.times[start:stop]
        return int(self.run.rows[start + np.abs(times - times[0] - delay).argmin()])


def _peak(run: Timeline, event: int, height: float | None) -> Json:
    """Mark the point at which an event came closest to an alert."""
    text = apart(float(run.judged[run.peaks[event]]), run.line or 0)[0]
    return {
        "row": int(run.rows[run.peaks[event]]),
        "height": height,
        "text": f"its highest: {text}",
    }


def _mean_of(seeds: int) -> str:
    return f"mean of {count(seeds, 'seed')}" if seeds > 1 else "1 seed"
