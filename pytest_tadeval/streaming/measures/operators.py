"""What an operator asks of alerts: how late they come, and how many are false."""

from collections.abc import Iterator

import numpy as np

from pytest_tadeval import metrics
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools
from pytest_tadeval.metrics.results import NO_ANOMALY
from pytest_tadeval.streaming.alerted_points import AlertedPoints
from pytest_tadeval.streaming.measures.definition import UNORDERED, Metric, mean_where_defined
from pytest_tadeval.undefined import Undefined

FEW = 3
"""So many more alerts, or rows of delay over all events, always pass a check."""


def operator_metrics() -> Iterator[Metric]:
    yield Metric("detection_delay", _delay, higher_is_better=False, floor=_few_rows)
    yield Metric("false_alerts_per_day", _per_day, higher_is_better=False, floor=_few_a_day)
    yield Metric(
        "false_alert_rate",
        _false_alert_rate,
        higher_is_better=False,
        chance=lambda run: float(np.mean([alerts.mean() for alerts in run.alerts])),
        floor=lambda run: FEW / max(int(np.count_nonzero(~run.labels)), 1),
    )
    yield Metric(
        "alert_count", _alert_count, higher_is_better=False, span=100.0, floor=lambda run: FEW
    )


def guarded_by_default(run: AlertedPoints) -> tuple[str, ...]:
    """Return what matters beyond the protocol's metrics, if the alerts are those that ship.

    The rate is always among them: an alert that never stops is no false alert for each day.
    """
    if not run.rule.ships:
        return ()
    per_day = ("false_alerts_per_day",) if run.elapsed else ()
    delay = ("detection_delay",) if run.ordered and run.labels.any() else ()
    return (*delay, *per_day, "false_alert_rate")


def _delay(run: AlertedPoints) -> float:
    if not run.ordered or not run.labels.any():
        return NO_ANOMALY if run.ordered else UNORDERED
    events = run.labelled_events
    lengths = run.edge_times(events.stops) - run.edge_times(events.starts)
    delays = np.array([run.delays(alerts) for alerts in run.alerts])
    return float(np.where(np.isnan(delays), lengths, delays).mean())


def _few_rows(run: AlertedPoints) -> float:
    rows = max(1, FEW / max(len(run.labelled_events), 1))
    return rows * (run.clock.usual_step if run.clock else 1.0)


def _per_day(run: AlertedPoints) -> float:
    if run.elapsed is None:
        return Undefined("the data has no time stamps") if run.ordered else UNORDERED
    if run.rule.fixes_count and not run.labels.any():
        return _fixed_count(run)
    counts = [_false_runs(run.labels, alerts) for alerts in run.alerts]
    return mean_where_defined(counts) / run.elapsed.days


def _false_runs(labels: Bools, alerts: Bools) -> int:
    raised, anomalous = Events.of(alerts), np.flatnonzero(labels)
    touched = anomalous.searchsorted(raised.stops) - anomalous.searchsorted(raised.starts)
    return int(np.count_nonzero(touched == 0))


def _few_a_day(run: AlertedPoints) -> float:
    return FEW / run.elapsed.days if run.elapsed else 0.0


def _false_alert_rate(run: AlertedPoints) -> float:
    if run.rule.fixes_count and not run.labels.any():
        return _fixed_count(run)
    rates = [metrics.pointwise(run.labels, alerts).false_alert_rate for alerts in run.alerts]
    return mean_where_defined(rates)


def _alert_count(run: AlertedPoints) -> float:
    if run.rule.fixes_count:
        return _fixed_count(run)
    return mean_where_defined([int(np.count_nonzero(alerts)) for alerts in run.alerts])


def _fixed_count(run: AlertedPoints) -> Undefined:
    return Undefined(f"the alert rule ({run.rule}) fixes the number of alerts")
