"""Finding the baselines that belong to one check under an old and a new name."""

from collections.abc import Callable, Hashable, Iterable, Mapping

from msgspec.structs import replace

from pytest_tadeval.baselines.record import Cell, Key, Record

_Trait = Callable[[Key, Record], Hashable]
"""Something that two baselines may share. An empty result means that a baseline lacks it."""
_Data = Callable[[Record], Iterable[Hashable]]

# Each list runs from the surest sign to the weakest.
_SAME_VALUES: list[_Trait] = [
    lambda key, record: (key.test, key.check, _first_values(record)),
    lambda key, record: record.detector and (record.detector, _first_values(record)),
    lambda key, record: _first_values(record),
]
_SAME_PURPOSE: list[_Trait] = [
    # A suite is named after its datasets, so its name changes when it gains or loses one.
    lambda key, record: (key.file, key.test),
    lambda key, record: (key.test, key.check, record.detector),
    lambda key, record: record.detector and (record.detector, key.test.partition("[")[2]),
    lambda key, record: record.detector,
]


def renames(
    gone: Mapping[Key, Record], added: Mapping[Key, Record], *, surely: bool = False
) -> dict[Key, Key]:
    """The old key of each added baseline that shares a trait with exactly one that is gone.

    Baselines on the very same data are paired first. For the rest, one dataset of the same name
    is enough, because data grows and suites gain series. With `surely`, only baselines with the
    same data and the same values are paired.
    """
    signs: list[tuple[_Data, _Trait]] = [(_fingerprints, trait) for trait in _SAME_VALUES]
    if not surely:
        signs += [(data, trait) for data in (_fingerprints, _names) for trait in _SAME_PURPOSE]
    found: dict[Key, Key] = {}
    gone, added = dict(gone), dict(added)
    for data, trait in signs if gone and added else ():
        old = _grouped(gone, data, trait)
        for sign, now in _grouped(added, data, trait).items():
            was = [key for key in old.get(sign, ()) if key in gone]
            now = [key for key in now if key in added]
            # Among baselines that are equal throughout, any pairing is right.
            if len(was) == len(now) == 1 or all(gone[a] == added[b] for a in was for b in now[:1]):
                for before, after in zip(was, now, strict=False):
                    found[after] = before
                    del gone[before], added[after]
    return found


def with_dataset_names(before: Record, now: Mapping[str, str]) -> Record:
    """Return the baseline with each dataset under the name that its fingerprint has `now`."""
    added = {data: name for name, data in now.items() if name not in before.datasets}
    gone = {name: data for name, data in before.fingerprints.items() if name not in now}
    names = {name: added.pop(data) for name, data in gone.items() if data in added}
    return _renamed(before, names) if names else before


def _renamed(record: Record, names: Mapping[str, str]) -> Record:
    def moved(cells: dict[str, Cell]) -> dict[str, Cell]:
        return {names.get(name, name): cell for name, cell in cells.items()}

    return replace(
        record,
        datasets=moved(record.datasets),
        floors=moved(record.floors),
        spent=moved(record.spent),
        accepted=moved(record.accepted),
        cost=record.cost and replace(record.cost, datasets=moved(record.cost.datasets)),
        unscaled=record.unscaled and _renamed(record.unscaled, names),
    )


def _grouped(records: Mapping[Key, Record], data: _Data, trait: _Trait) -> dict[object, list[Key]]:
    groups: dict[object, list[Key]] = {}
    for key, record in sorted(records.items()):
        for each in data(record) if (sign := trait(key, record)) else ():
            groups.setdefault((each, sign), []).append(key)
    return groups


def _fingerprints(record: Record) -> list[Hashable]:
    return [frozenset(record.fingerprints.values())]


def _names(record: Record) -> list[str]:
    return sorted(record.datasets)


def _first_values(record: Record) -> Hashable:
    return frozenset((metric, values[0]) for (_, metric), values in record.rows.items())
