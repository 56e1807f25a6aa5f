"""From the user's tables to the arrays of their datasets."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

import numpy as np
import pandas as pd

from pytest_tadeval.datasets.arrays import Features
from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.datasets.tables.choices import Choices
from pytest_tadeval.datasets.tables.clock_column import check_one_series, read_clock
from pytest_tadeval.datasets.tables.features import choose_features, with_stand_ins
from pytest_tadeval.datasets.tables.frames import blaming
from pytest_tadeval.datasets.tables.labels import Flags, as_mask, read_labels
from pytest_tadeval.datasets.tables.parts import TablePart, TableParts, split
from pytest_tadeval.datasets.tables.periods import covered_rows
from pytest_tadeval.datasets.tables.reader import Reading
from pytest_tadeval.datasets.tables.roles import Roles
from pytest_tadeval.datasets.tables.sources import Sources, open_table
from pytest_tadeval.datasets.tables.training import after_training


@dataclass(frozen=True)
class Assembled:
    name: str
    features: Features
    labels: Flags
    stamps: Stamps | None
    excluded: Flags | None
    training_rows: int = 0


def assemble(sources: Sources, choices: Choices) -> list[Assembled]:
    each = [part for name, source in sources.items() for part in _parts(name, source, choices)]
    parts = TableParts(each, sources)
    if choices.events is None:
        labels = read_labels(parts, choices)
    else:
        labels = covered_rows("events", choices.events, parts, choices)
    features = list(_features(each, labels, choices))
    datasets = [
        Assembled(part.name, own, flags, part.stamps, excluded)
        for part, own, flags, excluded in zip(
            each, features, labels, _excluded(parts, choices), strict=True
        )
    ]
    if choices.train is None:
        return datasets
    longer = after_training(parts, features, choices)
    return [_lengthened(dataset, *more) for dataset, more in zip(datasets, longer, strict=True)]


def _parts(name: str, source: object, choices: Choices) -> Iterator[TablePart]:
    table = open_table(source, Reading(choices.decimal, choices.headings, choices.by))
    with blaming(table.origin):
        roles = Roles.of(table, choices)
        stamps = read_clock(roles.times, choices) if roles.times else None
        settled = {*roles.times, *roles.by, *roles.ignored, *(roles.features or ())}
        keys = [c for c in roles.free + table.levels if c not in settled and not c.holds_times]
        for series, rows in split(roles.by).items() if roles.by else [(name, None)]:
            own = stamps and (stamps if rows is None else stamps.take(rows)).placed_in(choices.zone)
            if own and choices.ordered:
                check_one_series(own, roles.times[-1], keys, rows)
            yield TablePart(series, table, roles, rows, own)


def _features(parts: list[TablePart], labels: list[Flags], choices: Choices) -> Iterator[Features]:
    """Choose once for each table, so that all the series of a long table have the same features."""
    for table, pairs in groupby(zip(parts, labels, strict=True), lambda pair: pair[0].table):
        whole, own = np.empty(len(table), dtype=bool), []
        for part, flags in pairs:
            whole[slice(None) if part.rows is None else part.rows] = flags
            own.append(part)
        with blaming(table.origin):
            features = choose_features(table, own[0].roles, whole, choices.date_order)
        for part in own:
            yield features if part.rows is None else with_stand_ins(features.take(part.rows))


def _excluded(parts: TableParts, choices: Choices) -> Iterator[Flags | None]:
    given = choices.exclude
    covered = cache(lambda: covered_rows("exclude", given, parts, choices))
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
            yield covered()[number]


def _is_mask(given: object, part: TablePart) -> bool:
    """Tell a 0 or 1 for each row of the table, in the table's order, from a list of periods."""
    if isinstance(given, str) or not isinstance(given, Sized) or len(given) != len(part.table):
        return False
    index = part.table.index
    if isinstance(given, pd.Series) and index is not None and not given.index.equals(index):
        return False
    cells = np.asarray(given, dtype=object)
    kind = pd.api.types.infer_dtype(cells, skipna=False) if cells.ndim == 1 else ""
    return kind == "boolean" or (kind == "integer" and len(cells) > 2 and set(cells) <= {0, 1})


def _lengthened(dataset: Assembled, features: Features, stamps: Stamps | None) -> Assembled:
    added = len(features.values) - len(dataset.labels)
    return replace(
        dataset,
        features=features,
        stamps=stamps,
        labels=np.pad(dataset.labels, (added, 0)),
        excluded=None if dataset.excluded is None else np.pad(dataset.excluded, (added, 0)),
        training_rows=added,
    )
