"""What the user said about their tables, checked once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from datetime import tzinfo

import pandas as pd

from pytest_tadeval.datasets.dates import DateOrder
from pytest_tadeval.datasets.protocol import Protocol
from pytest_tadeval.datasets.stamps import SECONDS
from pytest_tadeval.datasets.tables import TableOptions
from pytest_tadeval.errors import InputError
from pytest_tadeval.registry import near_matches


@dataclass(frozen=True)
class Choices:
    """See `TableOptions`. None leaves a choice to the headings and contents of the columns."""

    label: object
    anomalous: list[object] | None
    events: object
    exclude: object
    train: object
    by: list[object]
    timestamp: Hashable | None
    features: list[object] | None
    ignore: list[object]
    zone: tzinfo | None
    tick: float | None
    date_order: DateOrder
    decimal: str | None
    ordered: bool
    protocol: Protocol | None
    period: int | None

    @classmethod
    def of(cls, options: TableOptions, by: object) -> Choices:
        _check(options)
        anomalous, features = options.get("anomalous"), options.get("features")
        unit = options.get("time_unit")
        return cls(
            label=options.get("label"),
            anomalous=None if anomalous is None else _as_list(anomalous),
            events=options.get("events"),
            exclude=options.get("exclude"),
            train=options.get("train"),
            by=_as_list(by),
            timestamp=options.get("timestamp"),
            features=None if features is None else _as_list(features),
            ignore=_as_list(options.get("ignore")),
            zone=_zone(options.get("timezone")),
            tick=SECONDS[unit] if unit else None,
            date_order=DateOrder(options.get("day_first"), options.get("year_first")),
            decimal=options.get("decimal"),
            ordered=options.get("ordered", True),
            protocol=options.get("protocol"),
            period=options.get("period"),
        )

    @property
    def headings(self) -> list[object]:
        """The columns that the user named, by which a file's header can be told."""
        single = [self.label, self.timestamp, self.exclude]
        named = [each for each in single if isinstance(each, str)]
        return named + self.by + self.ignore + (self.features or [])

    def protocol_after(self, training_rows: int) -> Protocol | None:
        """Return the protocol of data that has so many training rows before it."""
        if not training_rows or not isinstance(self.protocol, Protocol | None):
            return self.protocol
        protocol = (self.protocol or Protocol()).completed(ordered=self.ordered)
        if protocol.warmup not in (None, training_rows) or protocol.keep == "thinned":
            raise InputError(
                "The rows of train= are the warm-up, so the protocol can neither have a warmup of "
                "its own nor thin the rows."
            )
        # A shuffle leaves the training rows in front.
        training = training_rows if protocol.keep == "shuffled" else protocol.training
        return replace(protocol, warmup=training_rows, training=training)


def _check(options: TableOptions) -> None:
    known = TableOptions.__annotations__
    for name in options.keys() - known.keys():
        hint = near_matches(name, known) or f" There are name, {', '.join(known)}."
        raise InputError(f"Unknown argument {name!r}.{hint}")
    allowed: dict[str, tuple[object, ...]] = {
        "decimal": (".", ","),
        "time_unit": tuple(SECONDS),
        "day_first": (True, False),
        "year_first": (True, False),
    }
    for name, values in allowed.items():
        if (value := options.get(name)) is not None and value not in values:
            raise InputError(f"{name} must be {' or '.join(map(repr, values))}, not {value!r}.")
    if options.get("events") is not None:
        for name in ("label", "anomalous"):
            if options.get(name) is not None:
                raise InputError(f"events= gives the labels, so leave out either it or {name}=.")
    if isinstance(options.get("features"), set | frozenset):
        raise InputError("features must be a list, as a set has another order in each process.")
    if options.get("anomalous") is not None and not _as_list(options["anomalous"]):
        raise InputError("anomalous= is empty. For data without an anomaly, pass events=[].")


def _as_list(given: object) -> list[object]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _zone(timezone: str | tzinfo | None) -> tzinfo | None:
    if timezone is None:
        return None
    try:
        return pd.DatetimeTZDtype(tz=timezone).tz
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"timezone must be a zone such as 'UTC' or 'Europe/Berlin', not {timezone!r}."
        ) from None
