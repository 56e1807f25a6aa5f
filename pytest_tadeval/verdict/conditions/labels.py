"""What corrected labels mean for a verdict that was reached on the baseline's labels."""

from collections.abc import Iterator

import numpy as np

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.verdict.conditions.comparison import Obstacle, Remedy
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import Result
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
    """Doubt better alerts if they miss an incident that has since been logged on the old rows.

    If the old detector found that incident, losing it looks like one false alert fewer. A baseline
    does not hold its false alerts, so only the old detector can show which it is.
    """
    moved = (row for row in result.scores if row.loss < 0 and row.outcome is not Outcome.UNCHANGED)
    gained = {row.dataset for row in moved if row.metric in then.values(1).of_alerts}
    for name in sorted(gained & then.runs.keys()):
        data, columns = today.runs[name].points.dataset, today.runs[name].incident_columns
        was, rows = then.runs[name].points.dataset, data.incident_rows
        if missed := [
            data.incident_name(it)
            for it in columns["incident"][~columns["found"]].tolist()
            if rows.starts[it] < len(was) and not was.y[rows.starts[it] : rows.stops[it]].any()
        ]:
            yield Obstacle(
                f"its alerts on {name} have changed, and miss the newly logged {some(missed)}",
                Remedy.UPDATE,
                f"The old detector may have alerted there. To find out, {_LABELS_FIRST}.",
            )
