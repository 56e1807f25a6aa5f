"""Assert that particular events are found, and found in time."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from pytest_tadeval.assertions.failures import failure
from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming import Run, Suite, runs_of
from pytest_tadeval.wording import count

Event: TypeAlias = int | float | str | date | np.datetime64
Delay: TypeAlias = int | str | timedelta | np.timedelta64


def assert_detects(
    result: Run | Suite,
    *events: Event | Iterable[Event],
    rows: Iterable[int] = (),
    within: Delay | None = None,
) -> None:
    """Fail unless each event has an alert: inside it, or at most `within` after its start.

    An event is named by its index in `run.events`, by a time stamp inside it, or in `rows` by one
    of its rows in the dataset. Naming none means all. `within` is in points, or a duration.

    >>> labels, scores = [0, 1, 1, 1, 0, 0, 1, 0], [0, 0, 0, 9, 0, 0, 9, 0]
    >>> run = Run.from_scores(labels, scores, threshold=5, name="pump", detector="Mine")
    >>> assert_detects(run)
    >>> assert_detects(run, 0, within=1)
    Traceback (most recent call last):
    AssertionError: Mine on pump (seed 0) misses 1 of 1 events (alerts: score >= 5.0):
      event 0 (rows 1 to 3): first alert after 2 points, not within 1 point
    """
    __tracebackhide__ = True
    runs, limit = list(runs_of(result).values()), _as_limit(within)
    named = [it for given in events for it in _one_or_many(given)]
    rows = _one_or_many(rows)
    if (named or rows) and isinstance(result, Suite):
        raise InputError("Events are named within one run. Pick it, as in suite.runs[name].")
    if events and not named:
        raise InputError("The list of events is empty. Leave it out to check all of them.")
    runs = [run for run in runs if len(run.event_columns["start"])]
    if not runs:
        reason = "the data has no anomaly after the warm-up, or no order in time"
        raise failure(result, f"has no event to detect: {reason}.")
    checked, misses = 0, []
    for run in runs:
        chosen = [_event_index(run, it) for it in named] + [_event_at_row(run, it) for it in rows]
        indices = sorted(set(chosen)) or range(len(run.event_columns["start"]))
        checked += len(indices)
        prefix = f"{run.name}, " if isinstance(result, Suite) else ""
        misses += [prefix + miss for miss in _misses(run, indices, limit)]
    if misses:
        problem = f"misses {len(misses)} of {checked} events (alerts: {runs[0].rule}):"
        raise failure(result, problem, misses)


def _misses(run: Run, indices: Iterable[int], limit: int | np.timedelta64 | None) -> list[str]:
    if isinstance(limit, np.timedelta64):
        _require_dates(run, "a duration")
    starts, stops = run.event_columns["start"], run.event_columns["stop"]
    alerts = np.flatnonzero(run.alerts[-1])
    # Ties are broken at random, so constant scores would hit some events by luck.
    is_constant = run.constant and not run.only_alerts
    if is_constant or len(alerts) == len(run.scores):
        reason = "the scores are constant" if is_constant else "every point has an alert"
        return [f"{_describe(run, index)}: {reason}" for index in indices]
    firsts = np.append(alerts, len(run.scores))[alerts.searchsorted(starts)]
    # A delay may outlast a short event, but not run into the next one.
    ends = stops if limit is None else np.append(starts[1:], len(run.scores))
    # Excluded points count towards a delay, as the detector saw them.
    positions = np.arange(len(run.points))[run.counted]
    clock: Any = run.timestamps if isinstance(limit, np.timedelta64) else positions
    misses = []
    for index in indices:
        if firsts[index] >= ends[index]:
            misses.append(f"{_describe(run, index)}: no alert")
        elif limit is not None and (delay := clock[firsts[index]] - clock[starts[index]]) > limit:
            misses.append(
                f"{_describe(run, index)}: first alert after {_delay(delay)}, "
                f"not within {_delay(limit)}"
            )
    return misses


def _one_or_many(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _as_limit(within: Any) -> int | np.timedelta64 | None:
    # pandas would read a bare number in a string as nanoseconds.
    has_unit = isinstance(within, str) and any(letter.isalpha() for letter in within)
    if has_unit or isinstance(within, timedelta | np.timedelta64):
        import pandas as pd

        with suppress(ValueError):
            duration: np.timedelta64 = pd.to_timedelta([within]).to_numpy()[0]
            if duration >= np.timedelta64(0, "s"):
                return duration
    elif within is None:
        return None
    elif isinstance(within, Integral) and not isinstance(within, bool) and int(within) >= 0:
        return int(within)
    raise InputError(
        f"within must be a number of points, or a duration such as '2h', not {within!r}."
    )


def _event_index(run: Run, event: object) -> int:
    starts, stops = run.event_columns["start"], run.event_columns["stop"]
    if isinstance(event, Integral):
        if not -len(starts) <= int(event) < len(starts):
            raise InputError(
                f"{run.name} has no event {event}. For a row, pass rows=[{event}], and for a "
                f"numeric time stamp, {event}.0. {_listing(run)}"
            )
        return int(event) % len(starts)
    first, last = _as_span(run, event)
    stamps: Any = run.timestamps
    (matches,) = np.nonzero((stamps[starts] <= last) & (first <= stamps[stops - 1]))
    if len(matches) != 1:
        found = f"{len(matches)} events" if len(matches) else "no event"
        raise InputError(f"{run.name} has {found} at {event}. {_listing(run)}")
    return int(matches[0])


def _event_at_row(run: Run, row: int) -> int:
    starts, stops = run.event_columns["start"], run.event_columns["stop"]
    (matches,) = np.nonzero((run.rows[starts] <= row) & (row <= run.rows[stops - 1]))
    if not len(matches):
        raise InputError(f"{run.name} has no event at row {row}. {_listing(run)}")
    return int(matches[0])


def _as_span(run: Run, stamp: Any) -> tuple[Any, Any]:
    """Return the first and the last instant that a time stamp means. A date is its whole day."""
    if isinstance(stamp, Real):
        if run.timestamps is None or run.timestamps.dtype.kind == "M":
            raise InputError(f"{run.name} has no numeric time stamps to look {stamp} up in.")
        return stamp, stamp
    _require_dates(run, repr(stamp))
    import pandas as pd

    try:
        # Only ISO 8601, in which day and month cannot be mixed up.
        if isinstance(stamp, str):
            stamp = (date if len(stamp) <= len("2000-01-01") else datetime).fromisoformat(stamp)
        elif isinstance(stamp, np.datetime64) and stamp.dtype == "datetime64[D]":
            stamp = stamp.item()
        first = pd.Timestamp(stamp).to_datetime64()
    except (TypeError, ValueError):
        raise InputError(f"{stamp!r} is no time stamp such as '2014-11-27 15:30'.") from None
    if isinstance(stamp, date) and not isinstance(stamp, datetime):
        return first, first + np.timedelta64(1, "D") - np.timedelta64(1, "us")
    return first, first


def _require_dates(run: Run, needed_by: str) -> None:
    if run.timestamps is None or run.timestamps.dtype.kind != "M":
        raise InputError(
            f"{run.name} has no dates, so {needed_by} means nothing there. "
            "Name events by index or by row, and give delays in points."
        )


def _describe(run: Run, index: int) -> str:
    return f"event {index} ({run.event_name(index)})"


def _listing(run: Run) -> str:
    total = len(run.event_columns["start"])
    shown = ", ".join(_describe(run, index) for index in range(min(total, 10)))
    return f"After the warm-up it has {shown}{f' and {total - 10} more' * (total > 10)}."


def _delay(delay: int | np.timedelta64) -> str:
    if isinstance(delay, np.timedelta64):
        return str(delay.astype("timedelta64[us]").item())
    return count(delay, "point")
