"""What a notebook and a plot show of runs and suites."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.streaming.alerted import Alerted
from pytest_tadeval.streaming.calibrated_thresholds import Calibrated
from pytest_tadeval.streaming.thresholds import AtLeast
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.wording import count, number

if TYPE_CHECKING:
    from pytest_tadeval.plots import Timeline


def _texts(names: Iterable[str], values: Mapping[str, float]) -> dict[str, str]:
    """Spell these metrics, but for those that compare with a baseline, as only a check has one."""
    shown = {it: values[it] for it in names if it not in ("alert_agreement", "alert_overlap")}
    return {
        name: "undefined" if isinstance(value, Undefined) else number(value, metric=name)
        for name, value in shown.items()
    }


def summary(heading: str, values: Mapping[str, float]) -> str:
    """Return a repr with the first three metrics, which are the protocol's main ones."""
    main = [f"{name} {text}" for name, text in _texts(list(values)[:3], values).items()]
    return f"<{heading}: {', '.join(main) or 'unlabelled'}>"


def html_table(
    caption: str, names: Iterable[str], rows: Iterable[tuple[str, Mapping[str, float]]]
) -> str:
    """Return a table of these metrics. Each row is given as its label and its values by name."""
    from html import escape

    import pandas as pd

    table = pd.DataFrame([{"dataset": label, **_texts(names, values)} for label, values in rows])
    return f"<p>{escape(caption)}</p>{table.to_html(index=False)}"


def timeline(run: Alerted, title: str, values: Floats | None) -> Timeline:
    """Gather what a plot shows of a run."""
    from pytest_tadeval.plots import Timeline

    dataset, rule = run.points.dataset, run.rule
    top = f"the top {count(int(run.alerts[-1].sum()), 'score')}"
    return Timeline(
        title=f"{title} · times in UTC" if dataset.zone else title,
        ordered=run.ordered,
        unlabelled=dataset.unlabelled,
        rows=run.rows,
        labels=run.labels,
        scores=run.scores,
        only_alerts=run.only_alerts,
        rule=top if len(run.alerts) > 1 else str(rule),
        alerts=run.alerts[-1],
        cutoffs=[rule.level] if isinstance(rule, AtLeast | Calibrated) else _cutoffs(run),
        calibrated=rule.calibrated(run) if isinstance(rule, Calibrated) else None,
        features={} if values is None else _features(run, values),
        stamps=dataset.timestamps,
        events=run.event_columns,
        zone_borders=run.zone_stops[:-1] if len(run.event_columns["start"]) else np.empty(0),
    )


def _cutoffs(run: Alerted) -> list[float]:
    """Return the lowest score of each set of alerts, if all higher scores alert too."""
    if not all(each.any() for each in run.alerts):
        return []
    lowest = [float(run.scores[each].min()) for each in run.alerts]
    return [] if (run.scores[~run.alerts[-1]] > lowest[-1]).any() else lowest


def _features(run: Alerted, values: Floats) -> dict[str, NDArray[Any]]:
    """Return the columns of `values` by name, with text in place of its codes."""
    dataset, width = run.points.dataset, values.shape[1]
    unnamed = ["value"] if width == 1 else [f"feature {column}" for column in range(width)]
    columns = dict(zip(dataset.columns or unnamed, values.T, strict=True))
    for name in dataset.non_numeric:
        # A column of times would only repeat the axis.
        if (original := dataset.originals[name]).dtype.kind == "M":
            del columns[name]
        else:
            columns[name] = original.to_numpy(object)[run.rows]
    return {str(name): column for name, column in columns.items()}
