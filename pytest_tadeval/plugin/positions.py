"""Notice that a parameter whose id is a position in a list has been given another's baseline."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pytest

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import Key
from pytest_tadeval.plugin.inventory import INVENTORY, argument_names, marker_arguments
from pytest_tadeval.plugin.pruning import stored_entries
from pytest_tadeval.verdict.check import Check
from pytest_tadeval.verdict.conditions.comparison import Obstacle, Remedy
from pytest_tadeval.verdict.measurement import digest_of_all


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
        for old, _, gone in (stored_entries(item.config.stash[INVENTORY]) if changed else ())
        if gone and (old.file, old.check) == (key.file, key.check) and old.test in members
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
    if not (isinstance(item, pytest.Function) and hasattr(item, "callspec")):
        return
    declared, whole_id = _parametrizations(item), f"-{item.callspec.id}-"
    plain_ids = {
        argument: str(value).encode("unicode_escape").decode()
        for argument, value in item.callspec.params.items()
        if isinstance(value, str | bytes | int | float | None)
    }
    for argument, value in item.callspec.params.items():
        given = declared.get(argument, {})
        ids = given.get("ids")
        listed = list(ids) if isinstance(ids, list | tuple) else []
        sets = given.get("argvalues", ())
        listed += [getattr(it, "id", None) for it in sets if isinstance(it, tuple)]
        # pytest names what it can, falls back on the argument, and numbers repeated names.
        own = (ids(value) if callable(ids) else None) or getattr(value, "__name__", None)
        counts = Counter(map(str, filter(None, listed)))
        is_named = any(f"-{it}-" in whole_id for it in counts)
        made_up = "" if is_named else own or plain_ids.get(argument, argument)
        for name in (made_up, *(it for it, n in counts.items() if n > 1)):
            # After a digit, pytest puts an underscore before the number.
            numbered = re.findall(rf"(?<=-){re.escape(str(name))}(?:_|(?<!\d))\d+(?=-)", whole_id)
            if name and set(numbered).difference(plain_ids.values()):
                yield str(name)


def _parametrizations(item: pytest.Function) -> dict[str, dict[str, Any]]:
    """Return the values and ids that a marker or a fixture declares for each argument."""
    # pytest has no public way from a test to the definitions of its fixtures.
    declared = {
        name: {"argvalues": fixture.params, "ids": fixture.ids}
        for name, overridden in item._fixtureinfo.name2fixturedefs.items()
        for fixture in overridden
        if fixture.params is not None
    }
    markers = item.iter_markers("parametrize")
    return declared | {name: marker_arguments(it) for it in markers for name in argument_names(it)}
