"""The baseline of some of a suite's datasets, for when the others cannot be compared."""

from collections.abc import Collection

from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, Record, Table, Values
from pytest_tadeval.verdict.noise.seeds import mean_of, same
from pytest_tadeval.verdict.tolerances import resolution


def restricted(stored: Record, names: Collection[str]) -> Record:
    """Return the baseline of some of its datasets, with the suite's means taken over those."""
    if len(names) == len(stored.datasets):
        return stored
    latest = {name: part.metrics for name, part in stored.datasets.items()}
    accepted = {name: rows | stored.accepted.get(name, {}) for name, rows in latest.items()}
    # A score of the whole corpus is no mean of its datasets' rows, and cannot be had for a part.
    means = [
        metric
        for metric, values in stored.suite.items()
        if _means(latest, names, metric)
        and same(values, _means(latest, latest, metric), resolution(stored.scale(metric).span))
    ]
    kept = {name: rows for name, rows in stored.accepted.items() if name in names}
    if kept:
        kept[WHOLE_SUITE] = {metric: _means(accepted, names, metric) for metric in means}
    raw = stored.unscaled
    raw_names = [name for name in names if raw and name in raw.datasets]
    return replace(
        stored,
        datasets={name: part for name, part in stored.datasets.items() if name in names},
        suite={metric: _means(latest, names, metric) for metric in means},
        accepted=kept,
        totals=None,
        unscaled=restricted(raw, raw_names) if raw and raw_names else None,
    )


def _means(table: Table[Values], names: Collection[str], metric: str) -> Values:
    """Return each seed's mean over the datasets on which a metric has a value."""
    rows = [table[name][metric] for name in names if metric in table[name]]
    return tuple(map(mean_of, zip(*rows, strict=False)))
