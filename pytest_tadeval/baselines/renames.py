"""Which entries that went and came are one check under a new name."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping

from pytest_tadeval.baselines.record import Key, Record

_Trait = Callable[[Key, Record], Hashable]

# From the surest sign to the weakest. An empty one is no sign.
_SAME_VALUES: tuple[_Trait, ...] = (
    lambda key, record: (key.test, key.check, _first_values(record)),
    lambda key, record: record.detector and (record.detector, _first_values(record)),
    lambda key, record: _first_values(record),
)
_SAME_PURPOSE: tuple[_Trait, ...] = (
    lambda key, record: (key.test, key.check, record.detector),
    lambda key, record: record.detector and (record.detector, key.test.partition("[")[2]),
    lambda key, record: record.detector,
)


def renames(
    gone: Mapping[Key, Record], added: Mapping[Key, Record], *, surely: bool = False
) -> dict[Key, Key]:
    """The old key of each added entry that shares its data and a trait with just one that went.

    Within one test, a dataset in common is enough. With `surely`, the values must be the same.
    """
    found: dict[Key, Key] = {}
    gone, added = dict(gone), dict(added)
    traits = _SAME_VALUES if surely else _SAME_VALUES + _SAME_PURPOSE
    for trait in traits if gone and added else ():
        old, new = _grouped(gone, trait), _grouped(added, trait)
        for sign in old.keys() & new.keys():
            was, now = old[sign], new[sign]
            # Where entries are equal throughout, any pairing is right.
            alike = all(gone[key] == added[now[0]] for key in was)
            if alike or len(was) == len(now) == 1:
                for before, after in zip(was, now, strict=False):
                    found[after] = before
                    del gone[before], added[after]
    return found if surely else found | dict(_resized(gone, added))


def _resized(gone: Mapping[Key, Record], added: Mapping[Key, Record]) -> Iterator[tuple[Key, Key]]:
    """A suite is named after its datasets, so one more or less gives a test's check a new name."""
    tests: defaultdict[tuple[str, str], list[Key]] = defaultdict(list)
    for key in (*gone, *added):
        tests[key.file, key.test].append(key)
    for old, new in (keys for keys in tests.values() if len(keys) == 2):
        if old in gone and new in added and gone[old].datasets.keys() & added[new].datasets.keys():
            yield new, old


def _grouped(records: Mapping[Key, Record], trait: _Trait) -> dict[Hashable, list[Key]]:
    groups: dict[Hashable, list[Key]] = {}
    for key in sorted(records):
        if sign := trait(key, records[key]):
            data = frozenset(part.data for part in records[key].datasets.values())
            groups.setdefault((data, sign), []).append(key)
    return groups


def _first_values(record: Record) -> Hashable:
    return frozenset((metric, values[0]) for (_, metric), values in record.rows.items())
