"""Put the rows of train= before each dataset."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from pytest_tadeval.datasets.arrays import Features
from pytest_tadeval.datasets.protocol import Protocol
from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.datasets.tables.clock import check_one_series, on_clock_of, read_times
from pytest_tadeval.datasets.tables.column import Column
from pytest_tadeval.datasets.tables.features import take_features, take_rows, with_stand_ins
from pytest_tadeval.datasets.tables.labels import times_beside
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.parts import Part, Parts, Share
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
    take = cache(take_features)  # Many datasets may share one table.
    shares = parts.rows_of("train")
    for part, own, share in zip(parts.each, features, shares, strict=True):
        with blaming(share.table.origin):
            earlier = take(_same_columns(share.table, own), named=part.roles.features is not None)
            yield _joined(take_rows(earlier, share.rows), own), _times(share, part, parts.options)


def _same_columns(table: Table, data: Features) -> tuple[Column, ...]:
    """Return the data's features, by name and in the data's order."""
    names, own = data.columns or (), [column.heading for column in table.columns]
    from_arrays = own == list(range(len(names))) and set(names) != set(own)
    return tuple(table.columns if from_arrays else table.named(names, "features"))


def _joined(earlier: Features, data: Features) -> Features:
    originals = {}
    names = zip(earlier.columns or (), data.columns or (), strict=True)
    for place, (theirs, name) in enumerate(names):
        if _kind(earlier, theirs) != _kind(data, name):
            raise DatasetError(
                f"Column {name!r:.60} holds {_kind(earlier, theirs)}, and the data's holds "
                f"{_kind(data, name)}."
            )
        if name in data.originals:
            first = earlier.originals.get(theirs, pd.Series(earlier.values[:, place]))
            originals[name] = _concatenated(first, data.originals[name])
    values = np.concatenate([earlier.values, data.values])
    return with_stand_ins(
        structs.replace(data, values=values, originals=originals, training_rows=len(earlier.values))
    )


def _kind(features: Features, name: Hashable) -> str:
    if name not in features.non_numeric:
        return "numbers"
    return "dates" if features.originals[name].dtype.kind == "M" else "text"


def _concatenated(first: pd.Series[Any], second: pd.Series[Any]) -> pd.Series[Any]:
    """Keep the data's type wherever the training rows fit it."""
    if isinstance(second.dtype, pd.CategoricalDtype):
        new = first.dropna().astype(object).drop_duplicates()
        second = second.cat.add_categories(new[~new.isin(second.cat.categories)])
        first = first.astype(object).astype(second.dtype)
    elif second.dtype.kind == "b" and first.dtype.kind != "b":
        fits = first.isin([0, 1]).all()
        first, second = (each.astype(bool if fits else float) for each in (first, second))
    return pd.concat([first, second], ignore_index=True)


def _times(share: Share, part: Part, options: Options) -> Stamps | None:
    """Put the training rows' times before the data's. They need not be earlier."""
    if (data := part.stamps) is None:
        return None
    if clock := times_beside(share, part):
        earlier = read_times(clock).take(share.rows)
        if options.ordered:
            keys = [c for c in share.others if c.holds_words and c.heading not in options.headings]
            check_one_series(earlier, clock[-1], share.table, keys, share.rows)
        before = on_clock_of(earlier, data, options)
    else:  # Rows without times get the data's usual step, and end just before it.
        steps = np.sort(np.abs(np.diff(data.values[:1001], append=data.values[:1001][-1:])))
        usual = steps[len(steps) // 2]
        before = data.values[0] - usual * np.arange(len(share), 0, -1, dtype=np.int64)
    return structs.replace(data, values=np.concatenate([before, data.values]))
