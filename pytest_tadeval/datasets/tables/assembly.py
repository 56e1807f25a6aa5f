"""From the user's tables to their datasets."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sized
from functools import cache
from itertools import groupby
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pytest_tadeval.datasets.arrays import Features
from pytest_tadeval.datasets.incidents import LoggedIncidents
from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.datasets.tables.clock import check_one_series, read_clock
from pytest_tadeval.datasets.tables.features import choose_features, with_stand_ins
from pytest_tadeval.datasets.tables.labels import Flags, as_mask, read_labels
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.parts import Part, Parts, split
from pytest_tadeval.datasets.tables.periods import read_periods
from pytest_tadeval.datasets.tables.roles import Roles
from pytest_tadeval.datasets.tables.sources import find_sources, open_table
from pytest_tadeval.datasets.tables.table import Table, blaming
from pytest_tadeval.datasets.tables.training import after_training, protocol_after

Built = TypeVar("Built")


def assemble(
    build: Callable[..., Built], method: str, source: object, arguments: Mapping[str, Any]
) -> list[Built]:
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
    datasets = []
    for number, ((features, stamps), excluded) in enumerate(contents):
        added = features.training_rows
        dataset = build(
            (f"{name}/" if method == "many" and name else "") + each[number].name,
            features,
            None if logs or options.unlabelled else _after(added, labels[number]),
            events=logs[number].shifted(added) if logs else None,
            unlabelled=options.unlabelled,
            timestamps=stamps,
            excluded=None if excluded is None else _after(added, excluded),
            ordered=options.ordered,
            protocol=protocol_after(added, options),
            period=options.period,
        )
        datasets.append(dataset)
    return datasets


def incidents_of_arrays(
    name: str, n: int, stamps: Stamps | None, events: object, event_id: Hashable | None
) -> LoggedIncidents:
    """Read the log of a dataset that was given as arrays, and so has no table of its own."""
    options = Options.of({"events": events, "event_id": event_id})
    part = Part(name, Table([]), Roles(None, [], None, [], None, [], []), np.arange(n), stamps)
    return read_periods("events", Parts([part], {}, options))[0]


def _parts(name: str, source: object, options: Options) -> Iterator[Part]:
    table = open_table(source, options)
    with blaming(table.origin):
        roles = Roles.of(table, options)
        stamps = read_clock(roles.times, options.time_unit) if roles.times else None
        settled = {*roles.times, *roles.by, *roles.ignored, *(roles.features or ())}
        keys = [c for c in roles.free + table.levels if c not in settled and not c.holds_times]
        for series, rows in split(roles.by).items() if roles.by else [(name, None)]:
            own = stamps if stamps is None or rows is None else stamps.take(rows)
            own = own and own.placed_in(options.timezone)
            if own and options.ordered:
                declared = options.timestamp is not None or roles.times[-1] in table.levels
                check_one_series(own, roles.times[-1], keys, rows, declared=declared)
            yield Part(series, table, roles, rows, own)


def _features(parts: Parts, labels: list[Flags]) -> Iterator[Features]:
    """Choose once for each table, so that all the series of a long table have the same features."""
    named = parts.options.timestamp is not None
    for table, pairs in groupby(zip(parts.each, labels, strict=True), lambda pair: pair[0].table):
        whole, own = np.empty(len(table), dtype=bool), []
        for part, flags in pairs:
            whole[slice(None) if part.rows is None else part.rows] = flags
            own.append(part)
        with blaming(table.origin):
            features = choose_features(table, own[0].roles, whole, clock_is_named=named)
        for part in own:
            yield features if part.rows is None else with_stand_ins(features.take(part.rows))


def _excluded(parts: Parts) -> Iterator[Flags | None]:
    given = parts.options.exclude
    periods = cache(lambda: read_periods("exclude", parts))
    mask = cache(lambda column: as_mask(column, "is neither 1 for an excluded row nor 0."))
    for number, part in enumerate(parts.each):
        if given is None:
            yield None
        elif part.roles.mask is not None:
            with blaming(part.table.origin):
                flags = mask(part.roles.mask)
            yield part.own(flags)
        elif _is_mask(given, part):
            yield part.own(np.asarray(given, dtype=bool))
        else:
            yield periods()[number].rows.flags(len(part))


def _is_mask(given: object, part: Part) -> bool:
    """Tell a 0 or 1 for each row of the table, in the table's order, from a list of periods."""
    if isinstance(given, str) or not isinstance(given, Sized) or len(given) != len(part.table):
        return False
    index = part.table.index
    if isinstance(given, pd.Series) and index is not None and not given.index.equals(index):
        return False
    cells = np.asarray(given, dtype=object)
    kind = pd.api.types.infer_dtype(cells, skipna=False) if cells.ndim == 1 else ""
    return kind == "boolean" or (kind == "integer" and len(cells) > 2 and set(cells) <= {0, 1})


def _after(training_rows: int, flags: Flags) -> Flags:
    return np.concatenate([np.zeros(training_rows, dtype=bool), flags])
