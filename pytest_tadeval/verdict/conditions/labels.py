"""What corrected labels mean for a verdict that was reached on the baseline's labels."""

from collections.abc import Iterator

import numpy as np

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.verdict.conditions.comparison import Obstacle, Remedy
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import Result, Row
from pytest_tadeval.wording import some

_LABELS_FIRST = "run --tad-refresh with the new labels and the old detector first"


def on_a_drop(result: Result, then: Measurement, today: Measurement) -> str:
    """Point out that an alert on a newly logged incident has counted as a false one."""
    pairs = ((run.points.dataset, today.runs[it].points.dataset) for it, run in then.runs.items())
    if result.outcome is Outcome.REGRESSED and any(
        not data.unlabelled and not np.array_equal(was.y, data.y[: len(was)]) for was, data in pairs
    ):
        return f"It is judged on the baseline's labels. If that explains the drop, {_LABELS_FIRST}."
    return ""


def hidden_losses(result: Result, then: Measurement, today: Measurement) -> Iterator[Obstacle]:
    """Doubt a gain if the detector misses an incident that has since been logged on the old rows.

    If the old detector found that incident, losing it looks like one false alert fewer. A baseline
    does not hold its false alerts, so only the old detector can show which it is.
    """
    gained = {row.dataset for row in result.scores if _has_gained(row, then)}
    for name in sorted(gained & then.runs.keys()):
        data, columns = today.runs[name].points.dataset, today.runs[name].incident_columns
        was, rows = then.runs[name].points.dataset, data.incident_rows
        if missed := [
            data.incident_name(it)
            for it in columns["incident"][~columns["found"]].tolist()
            if rows.starts[it] < len(was) and not was.y[rows.starts[it] : rows.stops[it]].any()
        ]:
            # An update stores the first clause, and a baseline must hold no date of the data.
            yield Obstacle(
                f"it does better on the old labels of {name}, but misses a newly logged incident",
                Remedy.UPDATE,
                f"To see if the old detector found {some(missed)}, {_LABELS_FIRST}.",
            )


def _has_gained(row: Row, then: Measurement) -> bool:
    """For the user's own alerts a small gain counts too, unless seed noise may have made it."""
    is_small_gain = row.outcome is Outcome.WITHIN_NOISE and row.loss < 0 and not row.spread
    return row.outcome is Outcome.IMPROVED or (
        is_small_gain and row.metric in then.values(1).of_alerts
    )
