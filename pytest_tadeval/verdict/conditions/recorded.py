"""Repeat the conditions under which a baseline was recorded: its rows, labels, warm-up and rule.

A check judges today's detector there, so that new data can neither hide a drop nor look like one.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from pytest_tadeval.baselines.record import DatasetRecord, Spans
from pytest_tadeval.datasets import Dataset
from pytest_tadeval.datasets.incidents import IncidentRows, union_of_ranges
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.metrics.inputs import Bools
from pytest_tadeval.streaming import Budgets, Run, runs_of
from pytest_tadeval.verdict.measurement import Subject, gathered


def conditions_of(run: Run, stored: DatasetRecord | None) -> dict[str, Any]:
    """Return the fields of a baseline by which a later check can repeat this run's conditions."""
    data = run.points.dataset
    fingerprint = run.identity["data"]
    # Format 1 took its fingerprints another way, and unchanged data keeps the one that it has.
    if stored and stored.protocol == run.points.settings and data.matches(stored.data):
        fingerprint = stored.data
    can_change = not data.protocol.pinned or data.unlabelled
    return {
        "data": fingerprint,
        "rows": len(data),
        "protocol": run.points.settings,
        "alerts": str(run.rule),
        "unlabelled": data.unlabelled,
        "incidents": spans_of(data.incident_rows) if can_change else None,
        "excluded": None if data.excluded is None else spans_of(IncidentRows.of(data.excluded)),
    }


def spans_of(incidents: IncidentRows) -> Spans:
    leads = incidents.leads.round(6) if incidents.leads.any() else np.empty(0)
    return Spans(*(tuple(it.tolist()) for it in (incidents.starts, incidents.stops, leads)))


def with_own_alerts_as_labels(subject: Subject) -> Subject:
    """Give each unlabelled run its own alerts as labels, which a baseline then stores."""
    runs = list(runs_of(subject).values())
    if not any(run.points.dataset.unlabelled for run in runs):
        return subject
    return gathered(
        [_self_labelled(it) if it.points.dataset.unlabelled else it for it in runs], subject
    )


def recorded_data(data: Dataset, stored: DatasetRecord) -> Dataset | None:
    """Return the data as it was recorded, or None if its old rows are gone or have changed.

    The fingerprint proves the result right. So where an older format does not say how long the
    data was or which labels it had, the number of its points and today's labels can be tried.
    """
    if data.unlabelled != stored.unlabelled:
        return None
    incidents, excluded = IncidentRows.of(data.y), data.excluded
    is_logged_alike = spans_of(data.incident_rows) == (stored.incidents or spans_of(incidents))
    if is_logged_alike and stored.rows in (None, len(data)) and data.matches(stored.data):
        return data
    if stored.incidents is not None:
        incidents, excluded = _rows_of(stored.incidents), _mask(stored.excluded, len(data))
    lengths = [stored.rows] if stored.rows else [len(data), int(stored.protocol.get("points", 0))]
    earlier = (data.as_of(rows, incidents, excluded) for rows in lengths if 0 < rows <= len(data))
    return next((it for it in earlier if it.matches(stored.data)), None)


def recorded_points(points: Points, data: Dataset, stored: DatasetRecord) -> Points:
    """Return the points of the recorded data. A default warm-up takes its recorded length."""
    if data is points.dataset and points.settings == stored.protocol:
        return points
    protocol = points.protocol
    if protocol.warmup is None:
        protocol = replace(protocol, warmup=int(stored.protocol.get("warmup", 0)))
    return replace(points, dataset=data, protocol=protocol)


def without_a_new_run(run: Run, points: Points) -> Run | None:
    """Return the run on these points if its scores will do, and None if the detector must run."""
    if points is run.points:
        return run
    if len(points.dataset) == len(run.points.dataset) and points.settings == run.points.settings:
        return run.against(points.dataset)
    if run.repeatable:
        return None
    scored, rows = run.scored, len(points)
    decisions = None if scored.decisions is None else scored.decisions[:rows]
    return replace(
        run, points=points, scored=replace(scored, scores=scored.scores[:rows], decisions=decisions)
    )


def under_recorded_rule(run: Run, stored: DatasetRecord) -> Run:
    """Go back to the alert budgets of a baseline that was recorded without the user's own alerts.

    Any other change of the rule or of its level is a change of the detector, and is judged as one.
    """
    is_new = run.rule.ships and stored.alerts == str(Budgets()) and not run.only_alerts
    return run.under(Budgets()) if is_new else run


def _self_labelled(run: Run) -> Run:
    data = run.points.dataset
    alerts = np.zeros(len(data), dtype=bool)
    alerts[run.rows] = run.alerts[-1]
    return run.against(data.as_of(len(data), IncidentRows.of(alerts), data.excluded))


def _rows_of(spans: Spans) -> IncidentRows:
    starts, stops = (np.array(it, dtype=np.intp) for it in (spans.starts, spans.stops))
    return IncidentRows(starts, stops, np.array(spans.leads or [0.0] * len(starts)))


def _mask(spans: Spans | None, rows: int) -> Bools | None:
    if spans is None:
        return None
    kept = _rows_of(spans).before(rows)
    return union_of_ranges(kept.starts, kept.stops, rows)
