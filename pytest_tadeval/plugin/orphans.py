"""Notice that a check's baseline is stored under another name, or that it has another's."""

import re
from collections import Counter
from collections.abc import Iterator

import pytest

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.plugin.inventory import INVENTORY
from pytest_tadeval.plugin.pruning import parameters_of, stored_entries
from pytest_tadeval.streaming import runs_of
from pytest_tadeval.verdict.check import Check
from pytest_tadeval.verdict.conditions.comparison import Obstacle, Remedy
from pytest_tadeval.verdict.measurement import Measurement, Subject, digest_of_all
from pytest_tadeval.wording import number

_ORPHANS = pytest.StashKey[dict[tuple[str, str | None], list[Key]]]()
_MOST_COMPARED = 20


def former_entry(config: pytest.Config, key: Key, subject: Subject, own: list[Key]) -> Key | None:
    """Return the entry that a check without a baseline most likely had under another name.

    It shares a dataset with the check. It is one of `own`, which are the test's entries that no
    check has asked for, or else it belongs to a test that is gone.
    """
    store, runs = config.stash[INVENTORY].store, runs_of(subject)
    data = {run.identity["data"] for run in runs.values()}
    likeness = {}
    for old in (*own, *_gone(config, key)):
        record = store.checks(old)[old.check]
        shared = sum(name in runs or part.data in data for name, part in record.datasets.items())
        if shared:
            same_arguments = record.arguments == digest_of_all(runs.values()).arguments
            likeness[old] = (
                record.detector == subject.detector,
                old in own,
                same_arguments,
                shared,
            )
    return max(likeness, key=likeness.__getitem__, default=None)


def on_a_rename(former: Key, record: Record, measured: Measurement) -> str:
    """Point a check without a baseline to its former entry, and say whether the scores match."""
    then = {row: values[0] for row, values in record.rows.items()}
    differences = (
        f"its {row[1]} was {number(then[row])} and is {number(value)}"
        for row, value in measured.first.values.items()
        if then.get(row, value) != value
    )
    return (
        f"Was it renamed from {former.test}? That entry is in {former.file}, and "
        f"{next(differences, 'the scores are the same')}. --tad-refresh --tad-prune moves it."
    )


def shifted_id(item: pytest.Item, key: Key, check: Check) -> Obstacle | None:
    """Say so if this check may have been given the baseline of another parameter.

    pytest numbers the parameters that it cannot name, as in det0 and det1. When the list changes,
    its members take their neighbours' ids, and with them their baselines.
    """
    own, runs = check.stored, check.today.runs.values()
    changed = check.result.outcome is not Outcome.UNCHANGED
    if own is None or (not changed and own.code == digest_of_all(runs).code != ""):
        return None
    # This reads all the parameters of the test, so an untouched check does not get here.
    if not (names := list(_numbered_names(item))):
        return None
    store, digest = item.config.stash[INVENTORY].store, digest_of_all(runs)
    position = re.compile(rf"({'|'.join(map(re.escape, names))})_?\d+(?=[-\]])")
    key = store.located(key)
    members = {
        test: checks[key.check]
        for test, checks in store.entries(key.file).items()
        if key.check in checks and position.sub(r"\1", test) == position.sub(r"\1", key.test)
    }
    alike = [test for test, it in members.items() if it.arguments == digest.arguments != ""]
    if alike == [key.test]:
        return None
    if key.test in alike:  # Lambdas, for one, differ only in their source.
        alike = [test for test in alike if members[test].code == digest.code != own.code]
    doubts = [f"this detector was recorded as {it}" for it in alike if members[it].rows != own.rows]
    doubts += (
        f"the list got shorter: {old.test} is gone"
        for old in _orphans(item.config).get((key.check, None), [])
        if changed and old.file == key.file and old.test in members
    )
    way_out = (
        "So this baseline may be another detector's. Name the parameters with ids=, compare with "
        "the old entries, and then run --tad-update."
    )
    return (
        Obstacle(f"its id is a position in a list, and {doubts[0]}", Remedy.UPDATE, way_out)
        if doubts
        else None
    )


def _numbered_names(item: pytest.Item) -> Iterator[str]:
    """Yield each name in the test's id to which pytest, and not the user, has added a number."""
    values = (
        item.callspec.params
        if isinstance(item, pytest.Function) and hasattr(item, "callspec")
        else {}
    )
    for marker in item.iter_markers("parametrize"):
        given = dict(zip(("argnames", "argvalues", "indirect", "ids"), marker.args, strict=False))
        given.update(marker.kwargs)
        arguments, ids = given["argnames"], given.get("ids")
        listed = list(ids) if isinstance(ids, list | tuple) else []
        listed += [getattr(it, "id", None) for it in given["argvalues"] if isinstance(it, tuple)]
        for argument in (
            arguments.replace(",", " ").split() if isinstance(arguments, str) else arguments
        ):
            value = values.get(argument)
            # pytest names what it can, falls back on the argument, and numbers repeated names.
            own = (ids(value) if callable(ids) else None) or getattr(value, "__name__", None)
            plain = isinstance(value, str | bytes | int | float | None)
            repeated = [it for it, n in Counter(map(str, filter(None, listed))).items() if n > 1]
            for name in repeated if any(listed) else [own or ("" if plain else argument)]:
                if name and re.search(rf"[\[-]{re.escape(str(name))}_?\d+[-\]]", item.name):
                    yield str(name)


def _gone(config: pytest.Config, key: Key) -> list[Key]:
    """Return a few entries of this check whose test is gone, with its parameters if possible."""
    orphans = _orphans(config)
    alike = orphans.get((key.check, parameters_of(key.test))) or orphans.get((key.check, None), [])
    return alike[:_MOST_COMPARED]


def _orphans(config: pytest.Config) -> dict[tuple[str, str | None], list[Key]]:
    """Return the entries whose test is gone, by their check's name with and without parameters."""
    if _ORPHANS not in config.stash:
        orphans = config.stash[_ORPHANS] = {}
        for key, _, gone in stored_entries(config.stash[INVENTORY]):
            for parameters in (parameters_of(key.test), None) if gone else ():
                orphans.setdefault((key.check, parameters), []).append(key)
    return config.stash[_ORPHANS]
