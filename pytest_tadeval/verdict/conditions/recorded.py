"""Repeat the conditions under which a baseline was recorded: its rows, labels, warm-up and rule.

A check judges today's detector there, so that new data can neither hide a drop nor look like one.
"""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from pytest_tadeval.baselines.record import DatasetRecord, Spans
from pytest_tadeval.datasets import Dataset
from pytest_tadeval.datasets.fingerprint import digest_values
from pytest_tadeval.datasets.incidents import IncidentRows, union_of_ranges
from pytest_tadeval.datasets.points import Points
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
        "training_rows": data.training_rows,
        "features": features_of(data) if can_change else "",
        "times": _times_of(data) if can_change else "",
        "protocol": run.points.settings,
        "alerts": str(run.rule),
        "ships": run.rule.ships,
        "unlabelled": data.unlabelled,
        "incidents": spans_of(data.incident_rows) if can_change else None,
        "excluded": None if data.excluded is None else spans_of(IncidentRows.of(data.excluded)),
    }


def features_of(data: Dataset) -> str:
    """Digest what the user chose to give the detector: its features and its training rows."""
    training = data.X[: data.training_rows]
    values = digest_values(training, data.y[:0], None, (), round_small=len(training) > 0)
    return hashlib.sha256(ascii((data.columns, values)).encode()).hexdigest()[:8]


def has_other_features(data: Dataset, stored: DatasetRecord) -> bool:
    return bool(stored.features) and features_of(data) != stored.features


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


def recorded_data(run: Run, stored: DatasetRecord) -> Dataset | None:
    """Return the data as it was recorded, or None if its old rows are gone or have changed.

    The fingerprint proves the result right. So where an older format does not say how long the
    data was or which labels it had, the number of its points and today's labels can be tried.
    """
    data = run.points.dataset
    if data.unlabelled != stored.unlabelled:
        return None
    incidents = stored.incidents or spans_of(IncidentRows.of(data.y))
    is_logged_alike = spans_of(data.incident_rows) == incidents
    if is_logged_alike and stored.rows in (None, len(data)) and data.matches(stored.data):
        return data
    lengths = [len(data), int(stored.protocol.get("points", 0))]
    if stored.rows:
        lengths = [stored.rows + data.training_rows - stored.training_rows]
    for rows in (it for it in lengths if 0 < it <= len(data)):
        then = _with_recorded_labels(data, stored, rows)
        has_its_times = _times_of(then) == stored.times
        # Other features or training rows are a change of the detector, judged on the same rows.
        if has_other_features(data, stored):
            return then if has_its_times else None
        # Scores that were made elsewhere have no values, so only their times tell them apart.
        if then.matches(stored.data) and (run.repeatable or has_its_times or not stored.times):
            return then
    return None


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
    scored = structs.replace(scored, scores=scored.scores[:rows], decisions=decisions)
    return replace(run, points=points, scored=scored)


def under_recorded_rule(run: Run, stored: DatasetRecord) -> Run:
    """Go back to the alert budgets of a baseline that was recorded without the user's own alerts.

    Any other change of the rule or of its level is a change of the detector, and is judged as one.
    """
    is_new = run.rule.ships and stored.alerts == str(Budgets())
    if is_new and not run.repeatable:  # A given 0 and 1 can be ranked, as they were then.
        return replace(run, scored=structs.replace(run.scored, decisions=None), rule=Budgets())
    return run.under(Budgets()) if is_new and not run.only_alerts else run


def _with_recorded_labels(data: Dataset, stored: DatasetRecord, rows: int) -> Dataset:
    """Return the first rows with the baseline's labels, which move with the training rows."""
    if stored.incidents is None:
        return data.as_of(rows, IncidentRows.of(data.y), data.excluded)
    shift, excluded = data.training_rows - stored.training_rows, None
    if stored.excluded:
        spans = _rows_of(stored.excluded, shift).before(rows)
        excluded = union_of_ranges(spans.starts, spans.stops, rows)
    return data.as_of(rows, _rows_of(stored.incidents, shift), excluded)


def _times_of(data: Dataset) -> str:
    if data.timestamps is None:
        return ""
    times = data.timestamps[data.training_rows :]
    plain = times.astype("<M8[us]") if times.dtype.kind == "M" else times.astype("<f8")
    return hashlib.sha256(plain.tobytes()).hexdigest()[:8]


def _self_labelled(run: Run) -> Run:
    data = run.points.dataset
    alerts = np.zeros(len(data), dtype=bool)
    alerts[run.rows] = run.alerts[-1]
    return run.against(data.as_of(len(data), IncidentRows.of(alerts), data.excluded))


def _rows_of(spans: Spans, shift: int) -> IncidentRows:
    starts, stops = (np.array(it, dtype=np.intp) + shift for it in (spans.starts, spans.stops))
    return IncidentRows(starts.clip(0), stops.clip(0), np.array(spans.leads or [0.0] * len(starts)))
