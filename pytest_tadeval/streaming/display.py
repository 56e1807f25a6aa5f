"""What a notebook and a plot show of runs and suites."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import NDArray

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.streaming.calibrated_thresholds import Calibrated
from pytest_tadeval.streaming.thresholds import AtLeast, Rule
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.wording import number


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


def alert_line(rule: Rule, scores: Floats, alerts: Bools) -> float | None:
    """Return the rule's own level, or else the lowest score that alerts if all higher ones do."""
    if isinstance(rule, AtLeast | Calibrated):
        return rule.level
    if not alerts.any():
        return None
    lowest = float(scores[alerts].min())
    return None if (scores[~alerts] > lowest).any() else lowest


def features(dataset: Dataset, values: Floats, rows: Ints) -> dict[str, NDArray[Any]]:
    """Return the columns of `values` by name, with text in place of its codes."""
    width = values.shape[1]
    unnamed = ["value"] if width == 1 else [f"feature {column}" for column in range(width)]
    columns = dict(zip(dataset.columns or unnamed, values.T, strict=True))
    for name in dataset.non_numeric:
        # A column of times would only repeat the axis.
        if (original := dataset.originals[name]).dtype.kind == "M":
            del columns[name]
        else:
            columns[name] = original.to_numpy(object)[rows]
    return {str(name): column for name, column in columns.items()}
