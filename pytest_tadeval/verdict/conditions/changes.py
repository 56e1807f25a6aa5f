"""Say in the user's words how today's conditions differ from the recorded ones."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from pytest_tadeval.baselines.record import Record
from pytest_tadeval.datasets import Dataset
from pytest_tadeval.metrics.inputs import Bools
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.conditions.recorded import has_other_features, spans_of
from pytest_tadeval.wording import count, some


def changes_since(
    then: Mapping[str, Run], today: Mapping[str, Run], stored: Record
) -> Iterator[str]:
    """Yield one clause for each kind of change, summed over the series."""
    amounts: dict[str, dict[str, int]] = defaultdict(dict)
    for name, old in then.items():
        if has_other_features(old.points.dataset, stored.datasets[name]):
            amounts["{names} {has} other features or training rows"][name] = 1
        if old.points.missing != stored.datasets[name].protocol.get("missing", "keep"):
            amounts["{names} {has} another rule for gaps"][name] = 1
        for clause, amount in _differences(old, today[name]) if old is not today[name] else ():
            if amount:
                amounts[clause][name] = amount
    for clause, by_name in amounts.items():
        many, total = len(by_name) > 1, sum(by_name.values())
        yield clause.format(
            names=f"{len(by_name):,} series" if many else next(iter(by_name)),
            has="have" if many else "has",
            new_rows=count(total, "new row"),
            rows=count(total, "row"),
        )
    if added := [name for name in today if name not in stored.datasets]:
        yield f"{some(added)} {'are' if len(added) > 1 else 'is'} new"


def _differences(old: Run, run: Run) -> Iterator[tuple[str, int]]:
    """Yield each possible clause with the amount by which it applies to one series."""
    was, data = old.points.dataset, run.points.dataset
    rows = len(was)
    yield "{names} {has} {new_rows}", len(data) - rows
    # The labels of unlabelled data are alerts, which belong to the detector.
    if not data.unlabelled:
        labels = int(np.count_nonzero(data.y[:rows] != was.y))
        yield "the labels of {names} changed on {rows}", labels
        is_relogged = spans_of(data.incident_rows.before(rows)) != spans_of(was.incident_rows)
        yield "the incidents of {names} have other logged times", is_relogged and not labels
    excluded = int(np.count_nonzero(_excluded(data)[:rows] != _excluded(was)))
    yield "the exclusions of {names} changed on {rows}", excluded
    warmup_moved = len(data) == rows and run.points.warmup != old.points.warmup
    yield "the default warm-up of {names} has moved", warmup_moved
    yield "the detector has alerts of its own on {names}", run.rule != old.rule


def _excluded(data: Dataset) -> Bools:
    return np.zeros(len(data), dtype=bool) if data.excluded is None else data.excluded
