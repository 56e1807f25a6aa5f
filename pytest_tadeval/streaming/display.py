"""What a notebook and a plot show of runs and suites."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from numpy.typing import NDArray

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints
from pytest_tadeval.streaming.thresholds import Rule
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.wording import number


def value_text(name: str, value: float) -> str:
    return "undefined" if isinstance(value, Undefined) else number(value, metric=name)


def _shown(names: Iterable[str]) -> list[str]:
    """Leave out the metrics that compare with a baseline, as only a check has one."""
    return [name for name in names if name not in ("alert_agreement", "alert_overlap")]


def summary(heading: str, values: Mapping[str, float]) -> str:
    """Return a repr with the first three metrics, which are the protocol's main ones."""
    main = [f"{name} {value_text(name, values[name])}" for name in _shown(values)[:3]]
    return f"<{heading}: {', '.join(main) or 'unlabelled'}>"


def html_table(
    caption: str, names: Iterable[str], rows: Iterable[tuple[str, Mapping[str, float]]]
) -> str:
    """Return a table of these metrics. Each row is given as its label and its values by name."""
    names = _shown(names)
    texts = [[label, *(value_text(it, values[it]) for it in names)] for label, values in rows]
    lines = [
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)
        for tag, cells in [("th", ["dataset", *names]), *(("td", row) for row in texts)]
    ]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<table><caption>{escape(caption)}</caption>{body}</table>"


def cutoffs(rule: Rule, scores: Floats, alerts: Sequence[Bools]) -> list[float]:
    """Return the rule's own line, or else the lowest score that alerts if all higher ones do."""
    if rule.line is not None:
        return [rule.line]
    if not all(each.any() for each in alerts):
        return []
    lowest = [float(scores[each].min()) for each in alerts]
    return [] if (scores[~alerts[-1]] > lowest[-1]).any() else lowest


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
