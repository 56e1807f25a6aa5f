"""What the user said about their tables, checked once."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, fields
from datetime import tzinfo
from typing import Any

import pandas as pd

from pytest_tadeval.datasets.protocol import Protocol
from pytest_tadeval.datasets.stamps import SECONDS
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import check_choice
from pytest_tadeval.validation import one_or_many


@dataclass(frozen=True)
class Options:
    """The arguments that `Dataset.from_file` explains. None leaves a choice to the table."""

    label: object = None
    anomalous: list[object] | None = None
    events: object = None
    event_id: Hashable | None = None
    unlabelled: bool = False
    exclude: object = None
    train: object = None
    by: list[object] = field(default_factory=list)
    timestamp: Hashable | None = None
    features: list[object] | None = None
    ignore: list[object] = field(default_factory=list)
    timezone: tzinfo | None = None
    time_unit: str | None = None
    day_first: bool | None = None
    year_first: bool | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    ordered: bool = True
    protocol: Protocol | None = None
    period: int | None = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Options:
        given = {name: value for name, value in arguments.items() if value is not None}
        _check(given)
        for name in given.keys() & {"anomalous", "by", "features", "ignore"}:
            given[name] = one_or_many(given[name])
        if given.get("anomalous") == []:
            raise InputError("anomalous= is empty. For data without an anomaly, pass events=[].")
        if "timezone" in given:
            given["timezone"] = _zone(given["timezone"])
        return cls(**{each.name: given[each.name] for each in fields(cls) if each.name in given})

    @property
    def headings(self) -> list[object]:
        """The columns that the user named, by which a file's header can be recognised."""
        single = [self.label, self.timestamp, self.exclude, self.event_id]
        named = [each for each in single if isinstance(each, str)]
        return named + self.by + self.ignore + (self.features or [])


def _check(given: Mapping[str, Any]) -> None:
    check_choice("decimal", given.get("decimal", "."), (".", ","))
    check_choice("time_unit", given.get("time_unit", "s"), SECONDS)
    for name in ("day_first", "year_first", "unlabelled"):
        if given.get(name, False) not in (True, False):
            raise InputError(f"{name} must be True or False, not {given[name]!r}.")
    has_labels = "label" in given or "anomalous" in given
    if has_labels + ("events" in given) + given.get("unlabelled", False) > 1:
        raise InputError(
            "label= with anomalous=, events= and unlabelled=True each say what the labels are. "
            "Keep only one."
        )
    if "event_id" in given and "events" not in given:
        raise InputError("event_id= names a column of the log of incidents. Pass that as events=.")
    if isinstance(given.get("features"), set | frozenset):
        raise InputError("features must be a list, as a set has another order in each process.")


def _zone(timezone: str | tzinfo) -> tzinfo:
    try:
        return pd.DatetimeTZDtype(tz=timezone).tz
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"timezone must be a zone such as 'UTC' or 'Europe/Berlin', not {timezone!r}."
        ) from None
