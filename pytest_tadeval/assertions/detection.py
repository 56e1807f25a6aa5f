"""Assert that particular incidents are found, and found in time."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from functools import partial
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from pytest_tadeval.assertions.failures import failure, require_working_predict
from pytest_tadeval.datasets.stamps import as_seconds
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Bools
from pytest_tadeval.registry import near_matches
from pytest_tadeval.streaming import Run, Suite, runs_of
from pytest_tadeval.validation import one_or_many, points_or_duration, whole_number
from pytest_tadeval.wording import count, duration_name, some

Event: TypeAlias = int | float | str | date | np.datetime64
Delay: TypeAlias = int | str | timedelta | np.timedelta64


def assert_detects(
    result: Run | Suite,
    *events: Event | Iterable[Event],
    rows: Iterable[int] = (),
    within: Delay | None = None,
) -> None:
    """Fail unless each of these incidents gets an alert. Naming none means all that count.

    Args:
        result: A run or a suite.
        *events: Incidents, each named by its id such as "INC-123", by a time inside it, or by
            its event's index in `run.events`. In a suite, only ids can be used.
        rows: Further incidents, each named by one of its rows in the dataset.
        within: How soon after its logged start an incident must get an alert, in points or as a
            duration such as "10min". Without it, the alert must lie inside the incident.

    >>> labels, scores = [0, 1, 1, 1, 0, 0, 1, 0], [0, 0, 0, 9, 0, 0, 9, 0]
    >>> run = Run.from_scores(labels, scores, threshold=5, name="pump", detector="Mine")
    >>> assert_detects(run)
    >>> assert_detects(run, within=1)
    Traceback (most recent call last):
    AssertionError: Mine on pump (seed 0) misses 1 of 2 incidents (alerts: score >= 5.0):
      rows 1 to 3: first alert after 2 points, not within 1 point
    """
    limit = None if within is None else points_or_duration("within", within)
    named = [it for given in events for it in one_or_many(given)]
    rows = [whole_number("A row", row, least=0) for row in one_or_many(rows)]
    if events and not named:
        raise InputError("The list of events is empty. Leave it out to check all of them.")
    runs = [run for run in runs_of(result).values() if len(run.counted_incidents[0])]
    if not runs:
        raise failure(
            result,
            "has no incident to detect: the data has no anomaly after the warm-up, or no order in "
            "time.",
        )
    require_working_predict(result)
    ids = _counted_ids(result, named)
    others = [it for it in named if not (isinstance(it, str) and it in ids)]
    if (others or rows) and isinstance(result, Suite):
        first, known = [*others, *rows][0], [it for run in runs for it in _ids(run) if it]
        raise InputError(
            f"No incident of the suite has the id {first!r}.{near_matches(str(first), known)} "
            "Times, indices and rows name an incident within one run. Pick it, as in "
            "suite.runs[name]."
        )
    checked, misses = 0, []
    for run in runs:
        marks = [np.array([it in ids or not (named or rows) for it in _ids(run)])]
        marks += [_named(run, it) for it in others] + [_at_row(run, row) for row in rows]
        chosen = np.flatnonzero(np.any(marks, axis=0)).tolist()
        checked += len(chosen)
        prefix = f"{run.name}, " if isinstance(result, Suite) else ""
        misses += [
            f"{prefix}{run.points.dataset.incident_line(run.counted_incidents[0][it])}: {why}"
            for it, why in _misses(run, chosen, limit)
        ]
    if misses:
        rules = {str(run.rule) for run in runs}
        alerts = f" (alerts: {rules.pop()})" if len(rules) == 1 else ""
        raise failure(
            result, f"misses {len(misses):,} of {count(checked, 'incident')}{alerts}:", misses
        )


def _misses(
    run: Run, chosen: list[int], limit: int | timedelta | None
) -> Iterator[tuple[int, str]]:
    """Yield each of the chosen incidents that is missed, with the reason."""
    # A rule that fixes the number of alerts fills it up at random from the lowest scores.
    are_real = run.scores > run.scores.min() if run.rule.fixes_count else True
    (_, places), n = run.counted_incidents, len(run.scores)
    alerts = np.flatnonzero(run.alerts[-1] & are_real)
    firsts = np.append(alerts, n)[alerts.searchsorted(places.starts)]
    # With a limit, an alert may come after a short incident has ended, but not in the next one.
    anomalous = np.append(np.flatnonzero(run.labels), n)
    ends = places.stops if limit is None else anomalous[anomalous.searchsorted(places.stops)]
    # Excluded points count towards a delay, as the detector saw them.
    span = np.array([places.starts, np.minimum(firsts, n - 1)])
    if isinstance(limit, timedelta):
        start, first = _stamps(run, "a duration")[run.rows[span]]
        delays = (as_seconds(first - start, run.points.dataset.tick) + places.leads).round(6)
        most, spell = limit.total_seconds(), duration_name
    else:
        delays = np.diff(run.points.rows.searchsorted(run.rows[span]), axis=0)[0]
        most, spell = math.inf if limit is None else limit, partial(count, noun="point")
    for it in chosen:
        if run.constant and not run.only_alerts:
            yield it, "the scores are constant"
        elif len(alerts) == n:
            yield it, "every point has an alert"
        elif firsts[it] >= ends[it]:
            yield it, "no alert"
        elif delays[it] > most:
            yield it, f"first alert after {spell(float(delays[it]))}, not within {spell(most)}"


def _ids(run: Run) -> list[str]:
    """Return the id of each incident that counts, or "" if it has none."""
    return list(map(run.points.dataset.incident_id, run.counted_incidents[0].tolist()))


def _counted_ids(result: Run | Suite, named: list[Any]) -> set[str]:
    """Return the names that are ids in the log. Refuse one that no alert could find."""
    runs, texts = runs_of(result).values(), {it for it in named if isinstance(it, str) and it}
    ids = texts & {it for run in runs for it in run.points.dataset.incident_ids or ()}
    if hidden := ids.difference(*map(_ids, runs)):
        raise InputError(
            f"{min(hidden)!r} cannot be detected, as all its rows are in the warm-up, excluded or "
            "dropped."
        )
    return ids


def _named(run: Run, event: Any) -> Bools:
    """Mark the incidents of the event with this index, or those at this time."""
    (numbers, places), starts = run.counted_incidents, run.event_columns["start"]
    event_of = starts.searchsorted(places.starts, "right") - 1
    if isinstance(event, Integral):
        if not -len(starts) <= int(event) < len(starts):
            raise InputError(
                f"{run.name} has no event {event}. For a row, pass rows=[{event}], for an id, "
                f"'{event}', and for a numeric time stamp, {event}.0. {_listing(run)}"
            )
        return np.asarray(event_of == int(event) % len(starts))
    dataset, (instant, seconds) = run.points.dataset, _as_span(run, event)
    logged, stamps = dataset.incident_rows, _stamps(run, repr(event))
    ends = as_seconds(stamps[[logged.starts, logged.stops - 1]] - instant, dataset.tick)
    begins, lasts = (ends[0] - logged.leads).round(6)[numbers], ends[1][numbers]
    # Of incidents that overlap, a logged start names only its own.
    exact = (begins == 0) & (seconds == 0)
    matches: Bools = exact if exact.any() else (begins <= seconds) & (lasts >= 0)
    if (found := len(set(event_of[matches]))) != 1:
        raise InputError(f"{run.name} has {found or 'no'} events at {event}. {_listing(run)}")
    return matches


def _at_row(run: Run, row: int) -> Bools:
    _, places = run.counted_incidents
    matches: Bools = (run.rows[places.starts] <= row) & (row <= run.rows[places.stops - 1])
    if not matches.any():
        raise InputError(f"{run.name} has no event at row {row}. {_listing(run)}")
    return matches


def _as_span(run: Run, given: Any) -> tuple[Any, float]:
    """Return the instant that a time stamp means, and its seconds. A date lasts its whole day."""
    import pandas as pd

    stamp = given.item() if getattr(given, "dtype", None) == "datetime64[D]" else given
    try:
        # Only ISO 8601 is read, in which day and month cannot be mixed up.
        if isinstance(stamp, str):
            stamp = (date if len(stamp) <= len("2000-01-01") else datetime).fromisoformat(stamp)
        instant = stamp if isinstance(stamp, Real) else pd.Timestamp(stamp).to_datetime64()
    except (TypeError, ValueError):
        ids = near_matches(str(given), _ids(run)) if any(_ids(run)) else " Ids need event_id=."
        raise InputError(
            f"{given!r} is no time stamp such as '2014-11-27 15:30', and no id of an incident of "
            f"{run.name}.{ids}"
        ) from None
    if isinstance(stamp, Real) == (_stamps(run, repr(given)).dtype.kind == "M"):
        kind = "numeric time stamps" if isinstance(stamp, Real) else "dates"
        raise InputError(f"{run.name} has no {kind} to look {given} up in.")
    return instant, 86_400 - 1e-6 if type(stamp) is date else 0.0


def _stamps(run: Run, needed_by: str) -> Any:
    if run.points.dataset.timestamps is None:
        raise InputError(
            f"{run.name} has no dates or other time stamps, so {needed_by} means nothing there. "
            "Name incidents by index or by row, and give delays in points."
        )
    return run.points.dataset.timestamps


def _listing(run: Run) -> str:
    names = [f"event {it}: {run.event_name(it)}" for it in range(len(run.event_columns["start"]))]
    return f"After the warm-up it has {some(names, 10)}."
