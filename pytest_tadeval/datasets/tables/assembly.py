"""From the user's tables to their datasets."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import groupby
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from pytest_tadeval.datasets.arrays import Features
from pytest_tadeval.datasets.incidents import LoggedIncidents
from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.datasets.tables.clock import check_one_series, read_clock
from pytest_tadeval.datasets.tables.features import choose_features, take_rows
from pytest_tadeval.datasets.tables.labels import read_labels
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.parts import Part, Parts, split
from pytest_tadeval.datasets.tables.periods import read_periods
from pytest_tadeval.datasets.tables.roles import Roles
from pytest_tadeval.datasets.tables.sources import find_sources, open_table
from pytest_tadeval.datasets.tables.table import Table, blaming
from pytest_tadeval.datasets.tables.training import after_training, protocol_after
from pytest_tadeval.errors import DatasetError
from pytest_tadeval.metrics.inputs import Bools

Built = TypeVar("Built")


def assemble(
    build: Callable[..., Built], method: str, source: object, arguments: Mapping[str, Any]
) -> Iterator[Built]:
    """Make the datasets of one call to a reader. `build` is the class `Dataset`."""
    options, name = Options.of(arguments), arguments["name"]
    sources = find_sources(method, source, name, options)
    each = [part for named in sources.items() for part in _parts(*named, options)]
    parts = Parts(each, sources, options)
    logs: list[LoggedIncidents] = []
    if options.events is not None:
        logs = read_periods("events", parts)
        labels = [log.rows.flags(len(part)) for log, part in zip(logs, each, strict=True)]
    elif options.unlabelled:
        labels = [np.zeros(len(part), dtype=bool) for part in each]
    else:
        labels = read_labels(parts)
    contents = zip(after_training(parts, _features(parts, labels)), _excluded(parts), strict=True)
    for number, ((features, stamps), excluded) in enumerate(contents):
        # The training rows go in front, and are neither anomalous nor excluded.
        added = features.training_rows
        yield build(
            f"{name}/{each[number].name}" if method == "many" and name else each[number].name,
            features,
            None if logs or options.unlabelled else np.pad(labels[number], (added, 0)),
            events=logs[number].shifted(added) if logs else None,
            unlabelled=options.unlabelled,
            timestamps=stamps,
            excluded=None if excluded is None else np.pad(excluded, (added, 0)),
            ordered=options.ordered,
            protocol=protocol_after(added, options),
            period=options.period,
        )


def incidents_of_arrays(
    name: str, n: int, stamps: Stamps | None, events: object, event_id: Hashable | None
) -> LoggedIncidents:
    """Read the log of a dataset that was given as arrays, and so has no table of its own."""
    options = Options.of({"events": events, "event_id": event_id})
    if stamps and stamps.are_dates:  # The log's times are read in microseconds too.
        stamps = replace(stamps, values=stamps.values.astype("datetime64[us]"))
    part = Part(Table([]), np.arange(n), (), name, Roles(), stamps)
    return read_periods("events", Parts([part], {}, options))[0]


def _parts(name: str, source: object, options: Options) -> Iterator[Part]:
    table = open_table(source, options)
    with blaming(table.origin):
        if not len(table):
            raise DatasetError("The table has no rows of data.")
        by = table.named(options.by, "by")
        roles = Roles.of(table, options, by)
        stamps = read_clock(roles.times, options.time_unit) if roles.times else None
        free = [c for c in table.with_index if c not in roles.taken and not c.holds_times]
        for series, rows in split(by).items() if by else [(name, slice(None))]:
            own = stamps and stamps.take(rows).placed_in(options.timezone)
            if own and options.ordered:
                check_one_series(own, roles.times[-1], table, free, rows)
            yield Part(table, rows, by, series, roles, own)


def _features(parts: Parts, labels: list[Bools]) -> Iterator[Features]:
    """Choose once for each table, so that all the series of a long table have the same features."""
    for table, pairs in groupby(zip(parts.each, labels, strict=True), lambda pair: pair[0].table):
        whole, own = np.empty(len(table), dtype=bool), []
        for part, flags in pairs:
            whole[part.rows] = flags
            own.append(part)
        with blaming(table.origin):
            features = choose_features(table, own[0].roles, whole)
        yield from (take_rows(features, part.rows) for part in own)


def _excluded(parts: Parts) -> list[Bools | None]:
    masks = [None if it.roles.excluded is None else it.roles.excluded[it.rows] for it in parts.each]
    if parts.options.exclude is None or all(mask is not None for mask in masks):
        return masks
    periods = read_periods("exclude", parts)
    return [log.rows.flags(len(part)) for log, part in zip(periods, parts.each, strict=True)]
