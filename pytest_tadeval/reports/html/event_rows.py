"""The report's table of events: how each one fared in the baseline and now, and why."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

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
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.wording import count

_Cell = tuple[str, str, bool]
"""The baseline's text if it differs, that of now, and whether it is a loss."""


class _EventColumn(NamedTuple):
    field: str
    heading: str
    meaning: str
    spell: Callable[[float], str]
    higher_is_better: bool = True


@dataclass(frozen=True)
class EventChanges:
    """The events of one dataset, with the baseline's values where they can be set beside them."""

    run: Run
    now: EventScores
    note: str
    before: EventScores | None = None
    dropped: bool = False
    """Whether the verdict found a drop. Without one, an event that fell only had other seeds."""

    @classmethod
    def of(
        cls,
        measured: Measurement,
        stored: Record | None,
        name: str,
        scores: Sequence[Row],
        *,
        dropped: bool,
    ) -> Self | None:
        run, seeds = measured.runs[name], measured.seeds
        if not (now := average_events(measured.events(name, seeds))):
            return None
        if stored and stored.seeds == 1 and now == average_events(measured.events(name, 1)):
            seeds = 1  # The others only showed that the seed has no effect.
        own = _mean_of(seeds)
        if not stored or not (before := stored_events(stored, run)):
            return cls(run, now, f"{own}, with no baseline to compare")
        outcomes = {score.outcome for score in scores}
        if seeds == stored.seeds or dropped or Outcome.IMPROVED in outcomes:
            note = f"baseline ({_mean_of(stored.seeds)}) → now ({own})"
            return cls(run, now, note, before, dropped)
        # A few seeds differ from the mean of many even if nothing has changed.
        if outcomes <= {Outcome.UNCHANGED, Outcome.UNDEFINED} and None not in before.found:
            return cls(run, before, f"unchanged: the baseline's {_mean_of(stored.seeds)}")
        return cls(run, now, f"{own}, not compared with the baseline's {_mean_of(stored.seeds)}")

    @cached_property
    def worse(self) -> list[int]:
        before = self.before
        return worsened_events(before, self.now, self.run) if before and self.dropped else []

    @property
    def lost_most(self) -> list[int]:
        """The worst event, and any other that was lost. Alerts that move hurt many a little."""
        was = self.before.found if self.before else ()
        return self.worse[:1] + [i for i in self.worse[1:] if was[i] and not self.now.found[i]]

    def table(self, sketch: Sketch) -> Json:
        """A row for each event, the worse ones first, with all that the plot marks of it."""
        run, worse, columns = sketch.run, set(self.worse), self._columns()
        bounds = run.spans(run.events["start"], run.events["stop"]).tolist()
        windows = run.spans(*sketch.surroundings.T).tolist()
        peaks = self._peaks(sketch)
        rows = [
            {
                "event": event,
                "where": self.run.event_name(event),
                "worse": event in worse,
                "cells": [self._cell(column, event, event in worse) for column in columns],
                "story": self._story(run, event, event in worse),
                "bounds": bounds[event],
                "window": windows[event],
                "peak": peaks[event],
                "former": self._former_alert(event),
            }
            for event in dict.fromkeys([*self.worse, *range(len(bounds))])
        ]
        headings = [(column.heading, column.meaning) for column in columns]
        return {"note": self.note, "columns": headings, "rows": rows}

    def _columns(self) -> list[_EventColumn]:
        share, percent = "{:.2f}".format, "{:.0%}".format
        return [
            _EventColumn("found", "Found", "The share of seeds with an alert in it", percent),
            _EventColumn("delay", "Delay", "Until its first alert", self.run.delay_name, False),
            _EventColumn("false_alerts", "False alerts", "In its zone", "{:,.0f}".format, False),
            _EventColumn("auroc", "AUROC", "Of its points against all normal points", share),
            _EventColumn("precision", "Precision", "Affiliation: how near the alerts are", share),
            _EventColumn("recall", "Recall", "Affiliation: how well alerts cover it", share),
        ]

    def _cell(self, column: _EventColumn, event: int, is_worse: bool) -> _Cell:
        now = getattr(self.now, column.field)[event]
        text = "none" if now is None else column.spell(now)
        if not self.before or self.before.found[event] is None:
            return "", text, False
        was = getattr(self.before, column.field)[event]
        if (was_text := "none" if was is None else column.spell(was)) == text:
            return "", text, False
        lost = was is not None and (now is None or (now < was) == column.higher_is_better)
        return was_text, text, is_worse and lost

    def _story(self, drawn: Timeline, event: int, is_worse: bool) -> str:
        reason, found = drawn.reason(event), self.now.found[event] or 0
        story = f"{reason[0].upper()}{reason[1:]}."
        if not drawn.events["hits"][event]:
            story += self._moving_line
        if 0 < found < 1:
            story += f" That is this seed: {found:.0%} of all seeds find it."
        if self.before and is_worse:
            change = what_happened(self.before, self.now, event, self.run.delay_name)
            story += f" Against the baseline: {change.replace('->', '→')}."
        return story

    @cached_property
    def _moving_line(self) -> str:
        """Under a rule that ranks the scores, an event can be lost through no change of its own."""
        if self.run.rule.ships:
            return ""
        top = count(int(self.run.alerts[-1].sum()), "score")
        return f" Alerts go to the top {top}, so the line moves when other scores do."

    def _peaks(self, sketch: Sketch) -> list[Json | None]:
        run = sketch.run
        if run.only_alerts:
            return [None] * len(run.peaks)
        values, line = run.judged[run.peaks], run.alerting.cutoffs[-1:]
        marks = zip(
            run.rows[run.peaks].tolist(),
            judged_heights(sketch, values),
            values.tolist(),
            strict=True,
        )
        return [
            {"row": row, "height": height, "text": f"its highest: {apart(value, *line)[0]}"}
            for row, height, value in marks
        ]

    def _former_alert(self, event: int) -> int | None:
        """The row of the baseline's first alert, or of its mean over the seeds."""
        if not self.before or (delay := self.before.delay[event]) is None:
            return None
        start, stop = (self.run.event_columns[end][event] for end in ("start", "stop"))
        clock = self.run.clock
        times = np.arange(start, stop) if clock is None else clock.times[start:stop]
        return int(self.run.rows[start + np.abs(times - times[0] - delay).argmin()])


def _mean_of(seeds: int) -> str:
    return f"mean of {count(seeds, 'seed')}" if seeds > 1 else "1 seed"
