"""What an operator asks of alerts: whether they come late, are false, flap, or have moved."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from pytest_tadeval import metrics
from pytest_tadeval.datasets.incidents import IncidentRows
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.results import NO_ANOMALY
from pytest_tadeval.streaming.definition import Metric, mean_where_defined
from pytest_tadeval.streaming.incidents import delays, false_alerts, repeats
from pytest_tadeval.streaming.run import Run
from pytest_tadeval.undefined import Undefined

FEW = 3
"""A check always passes so many more alerts, or so many more rows of delay over all incidents."""
OVERLAP_TOLERANCE = 0.1
"""On unlabelled data, this share of the alerting rows may always differ from the baseline's."""


def operator_metrics() -> list[Metric]:
    plain = partial(Metric, of_alerts=True)
    harm = partial(plain, higher_is_better=False, needs_labels=True, needs_order=True)
    return [
        harm("detection_delay", _delay, floor=_few_rows),
        harm("false_alerts_per_day", _per_day, floor=_few_a_day),
        harm(
            "false_alert_rate",
            _false_alert_rate,
            needs_order=False,
            chance=lambda run: float(np.mean([alerts.mean() for alerts in run.alerts])),
            floor=lambda run: FEW / max(int(np.count_nonzero(~run.labels)), 1),
        ),
        harm("repeat_alerts", _repeat_alerts, span=100.0, floor=lambda run: FEW, room=1.0),
        plain(
            "alert_count", _alert_count, higher_is_better=False, span=100.0, floor=lambda run: FEW
        ),
        plain("alert_agreement", partial(_agreement, by_rows=False)),
        plain(
            "alert_overlap",
            partial(_agreement, by_rows=True),
            needs_order=True,
            floor=_few_of_all_alerts,
        ),
    ]


def _timed_incidents(run: Run) -> IncidentRows:
    """Return the incidents to time. Labels that say no more than `y` are timed by their events.

    The two differ only where all rows between two incidents are dropped or excluded.
    """
    logged = run.points.dataset.incident_rows
    says_more = logged.leads.any() or (logged.starts[1:] <= logged.stops[:-1]).any()
    return run.counted_incidents[1] if says_more else IncidentRows.of(run.labels)


def _delay(run: Run) -> float:
    if not len(timed := _timed_incidents(run)):
        return NO_ANOMALY
    starts, stops, clock = timed.starts, timed.stops, run.clock
    # No detector can alert during a hole in the data, and so long a wait would hide any other.
    timed = replace(timed, leads=np.minimum(timed.leads, _usual_step(run)))
    lengths = clock.edges[stops] - clock.edges[starts] + timed.leads if clock else stops - starts
    waits = np.array([delays(timed, Events.of(it), clock) for it in run.alerts])
    return float(np.where(np.isnan(waits), lengths, waits).mean())


def _few_rows(run: Run) -> float:
    return FEW / max(len(_timed_incidents(run)), 1) * _usual_step(run)


def _usual_step(run: Run) -> float:
    return float(np.median(np.diff(run.clock.edges))) if run.clock else 1.0


def _per_day(run: Run) -> float:
    if run.elapsed is None:
        return Undefined("the data has no time stamps")
    if run.rule.fixes_count and not run.labels.any():
        return _fixed_count(run)
    counts = [false_alerts(run.labels, alerts, ordered=True) for alerts in run.alerts]
    return mean_where_defined(counts) / run.elapsed.days


def _few_a_day(run: Run) -> float:
    return FEW / run.elapsed.days if run.elapsed else 0.0


def _false_alert_rate(run: Run) -> float:
    if run.rule.fixes_count and not run.labels.any():
        return _fixed_count(run)
    rates = [metrics.pointwise(run.labels, alerts).false_alert_rate for alerts in run.alerts]
    return mean_where_defined(rates)


def _repeat_alerts(run: Run) -> float:
    _, places = run.counted_incidents
    counts = [repeats(places, Events.of(alerts)).sum() for alerts in run.alerts]
    return mean_where_defined(counts) if len(places) else NO_ANOMALY


def _alert_count(run: Run) -> float:
    counts = [float(np.count_nonzero(alerts)) for alerts in run.alerts]
    return _fixed_count(run) if run.rule.fixes_count else mean_where_defined(counts)


def _agreement(run: Run, *, by_rows: bool) -> float:
    """Compare the alerts with the baseline's, which a check puts in place of the labels.

    Comparing them row by row also shows alerts that are a little late or shorter.
    """
    if not run.points.dataset.unlabelled:
        return Undefined("the data has labels")
    if not run.labels.any():
        return float(not run.alerts[0].any())
    if by_rows or not run.ordered:
        return metrics.pointwise(run.labels, run.alerts[0]).f1
    return run.affiliations[0].f1


def _few_of_all_alerts(run: Run) -> float:
    return max(OVERLAP_TOLERANCE, FEW / max(int(np.count_nonzero(run.labels)), 2 * FEW))


def _fixed_count(run: Run) -> Undefined:
    return Undefined(f"the alert rule ({run.rule}) fixes the number of alerts")
