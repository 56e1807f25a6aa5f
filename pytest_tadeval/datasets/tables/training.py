"""Put the rows of train= before each dataset."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from pytest_tadeval.datasets.arrays import Features, is_frame
from pytest_tadeval.datasets.protocol import Protocol
from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.datasets.tables import listed
from pytest_tadeval.datasets.tables.clock import check_one_series, read_times
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.features import take_features, with_stand_ins
from pytest_tadeval.datasets.tables.labels import on_clock_of, times_beside
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.parts import Part, Parts, Share
from pytest_tadeval.datasets.tables.sources import is_path, open_table
from pytest_tadeval.datasets.tables.table import Table, blaming
from pytest_tadeval.errors import DatasetError, InputError


def protocol_after(training_rows: int, options: Options) -> Protocol | None:
    """Return the protocol of data that has so many training rows before it."""
    if not training_rows or not isinstance(options.protocol, Protocol | None):
        return options.protocol
    protocol = (options.protocol or Protocol()).completed(ordered=options.ordered)
    if protocol.warmup not in (None, training_rows) or protocol.keep == "thinned":
        raise InputError(
            "The rows of train= are the warm-up, so the protocol can neither have a warmup of "
            "its own nor thin the rows."
        )
    # A shuffle leaves the training rows in front.
    training = training_rows if protocol.keep == "shuffled" else protocol.training
    return replace(protocol, warmup=training_rows, training=training)


def after_training(
    parts: Parts, features: Iterable[Features]
) -> Iterator[tuple[Features, Stamps | None]]:
    """Yield each dataset's features and times, with any training rows in front."""
    if parts.options.train is None:
        yield from zip(features, (part.stamps for part in parts.each), strict=True)
        return
    # Many datasets may share one table, which is converted only once.
    take, times = cache(take_features), cache(read_times)
    shares = parts.shares("train", _training_table)
    for part, own, share in zip(parts.each, features, shares, strict=True):
        with blaming(share.table.origin or "train="):
            count = len(share.table if share.rows is None else share.rows)
            if not count:
                raise DatasetError(f"It has no rows for {part.name!r}.")
            named = part.roles.features is not None or part.table.targets is not None
            earlier = take(_same_columns(share.table, own, part), named=named)
            earlier = earlier if share.rows is None else earlier.take(share.rows)
            stamps = part.stamps
            if stamps and (clock := times_beside(share, part)):
                stamps = _with_times(stamps, times(tuple(clock)), clock[-1], share, parts.options)
            elif stamps:
                stamps = _with_even_steps(stamps, count)
            joined = _joined(earlier, own)
        yield joined, stamps


def _training_table(given: Any, options: Options, argument: str) -> Table:
    if hasattr(given, "time_index") and not is_frame(given):  # A Dataset.
        has_times, given = given.timestamps is not None, given.to_frame()
        given.index.name = given.index.name or ("time" if has_times else None)
    elif not is_path(given) and not is_frame(given):
        if np.ndim(given) not in (1, 2):
            raise InputError(
                f"train= takes a frame, an array, a file or a Dataset, not {given!r:.80}."
            )
        given = pd.DataFrame(given)
    return open_table(given, options, argument)


def _same_columns(table: Table, data: Features, part: Part) -> tuple[Column, ...]:
    """Return the data's features, by name and in the data's order."""
    names = data.columns or ()
    exact = {column.heading: column for column in table.columns}
    if list(exact) == list(range(len(names))) and set(names) != set(exact):  # From arrays.
        return tuple(table.columns)
    found = [exact[name] if name in exact else table.find(name) for name in names]
    if lacking := [f"{name!r:.60}" for name, c in zip(names, found, strict=True) if c is None]:
        raise DatasetError(
            f"It lacks the features {listed(lacking)} of {part.name!r}: its columns are "
            f"{listed(table.columns)}. Rename them, or choose the features with features=[...]."
        )
    return tuple(column for column in found if column is not None)


def _joined(earlier: Features, data: Features) -> Features:
    originals = {}
    names = zip(earlier.columns or (), data.columns or (), strict=True)
    for place, (theirs, name) in enumerate(names):
        if (theirs in earlier.non_numeric) != (name in data.non_numeric):
            raise DatasetError(f"Column {name!r:.60} holds numbers in only one of it and the data.")
        if name in data.originals:
            first = earlier.originals.get(theirs, pd.Series(earlier.values[:, place]))
            originals[name] = _concatenated(name, first, data.originals[name])
    values = np.concatenate([earlier.values, data.values])
    return with_stand_ins(
        replace(data, values=values, originals=originals, training_rows=len(earlier.values))
    )


def _concatenated(name: object, first: pd.Series[Any], second: pd.Series[Any]) -> pd.Series[Any]:
    """Keep the data's type wherever the training rows fit it."""
    if (first.dtype.kind == "M") != (second.dtype.kind == "M"):
        raise DatasetError(f"Column {name!r:.60} holds dates in only one of it and the data.")
    if isinstance(second.dtype, pd.CategoricalDtype):
        new = first.dropna().astype(object).drop_duplicates()
        second = second.cat.add_categories(new[~new.isin(second.cat.categories)])
        first = first.astype(object).astype(second.dtype)
    elif second.dtype.kind == "b" and first.dtype.kind != "b":
        fits = first.isin([0, 1]).all()
        first, second = (each.astype(bool if fits else float) for each in (first, second))
    return pd.concat([first, second], ignore_index=True)


def _with_times(
    data: Stamps, earlier: Stamps, column: Column, share: Share, options: Options
) -> Stamps:
    """Put the training rows' own times in front. They need not come before the data's."""
    earlier = earlier if share.rows is None else earlier.take(share.rows)
    if options.ordered:
        keys = [c for c in share.others if c.holds_words and c.heading not in options.headings]
        declared = options.timestamp is not None or column in share.table.levels
        check_one_series(earlier, column, keys, share.rows, declared=declared)
    return replace(data, values=np.concatenate([on_clock_of(earlier, data, options), data.values]))


def _with_even_steps(data: Stamps, count: int) -> Stamps:
    """Give rows without times the data's usual step, so that they end just before the data."""
    steps = np.sort(np.abs(np.diff(data.values[:1001], append=data.values[:1001][-1:])))
    before = data.values[0] - steps[len(steps) // 2] * np.arange(count, 0, -1, dtype=np.int64)
    return replace(data, values=np.concatenate([before, data.values]))
