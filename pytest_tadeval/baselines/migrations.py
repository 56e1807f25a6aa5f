"""Convert a baseline of format 1 or 2, so that the rest of the code knows only the newest."""

from typing import Any

import msgspec

from pytest_tadeval.baselines.record import Table

Fields = dict[str, Any]

# These digests of the scores' order cannot tell rounding from a real loss of order.
_UNUSED = ("scores", "rough_ranks")
_RULES_THAT_SHIP = ("score >=", "the detector's own", "conformal", "Gaussian tail")
_TRUTHS = {"True": True, "False": False}


class _OldEntry(msgspec.Struct):
    datasets: dict[str, Fields]


class _OldDataset(msgspec.Struct):
    protocol: str
    alerts: str


def upgraded(entry: Fields, format: int) -> Fields:
    """Return the fields that an entry of an older format has in the newest."""
    datasets = msgspec.convert(entry, _OldEntry).datasets
    new = entry | {"datasets": {name: _dataset(part) for name, part in datasets.items()}}
    if format == 2:
        new.setdefault("tolerance", {})  # Format 2 left out the default, and format 1 had none.
    # A row whose drop was put down to rounding was allowed to stay at its latest values.
    excused = msgspec.convert(new.pop("rounding", {}), Table[float])
    new["accepted"] = {
        name: {metric: it for metric, it in rows.items() if metric not in excused.get(name, {})}
        for name, rows in msgspec.convert(new.get("accepted", {}), Table[Any]).items()
    }
    if unscaled := new.get("unscaled"):
        new["unscaled"] = upgraded(msgspec.convert(unscaled, Fields), format)
    return new


def _dataset(part: Fields) -> Fields:
    old = msgspec.convert(part, _OldDataset)
    settings = old.protocol.split(", ")
    protocol = {name: _typed(text) for name, _, text in (it.partition("=") for it in settings)}
    kept = {name: it for name, it in part.items() if name not in _UNUSED}
    return kept | {"protocol": protocol, "ships": old.alerts.startswith(_RULES_THAT_SHIP)}


def _typed(text: str) -> str | int | bool:
    return int(text) if text.isdecimal() else _TRUTHS.get(text, text)
