"""Notice that a check's baseline is stored under another name, or that it has another's."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

import pytest

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.plugin.inventory import INVENTORY
from pytest_tadeval.plugin.pruning import parameters_of, stored_entries
from pytest_tadeval.streaming import Suite, runs_of
from pytest_tadeval.verdict.check import Check
from pytest_tadeval.verdict.conditions.comparison import Obstacle, Remedy
from pytest_tadeval.verdict.measurement import Measurement, Subject, digest_of_all
from pytest_tadeval.wording import check_title, number

_ORPHANS = pytest.StashKey[dict[tuple[str, str | None], list[Key]]]()
_MOST_COMPARED = 20


def title(key: Key) -> str:
    return check_title(key.test, key.check)


def resized_from(key: Key, subject: Subject, entries: Mapping[Key, Record]) -> Key | None:
    """Return the entry that a suite had before it gained or lost a dataset.

    A suite is named after its datasets, so such a change gives its check another name.
    """
    if key.check != subject.name or not isinstance(subject, Suite):
        return None
    shared = {
        old: len(subject.runs.keys() & record.datasets)
        for old, record in entries.items()
        if record.suite and record.detector == subject.detector
    }
    return max(filter(shared.get, shared), key=shared.__getitem__, default=None)


def renamed_from(
    config: pytest.Config, key: Key, subject: Subject, own: Mapping[Key, Record]
) -> Key | None:
    """Return this detector's entry on this data, among the test's own or those of a lost test."""
    runs = runs_of(subject)
    data = {run.identity["data"] for run in runs.values()}
    entries = {
        old: record
        for old, record in own.items()
        if any(name in runs or part.data in data for name, part in record.datasets.items())
    } or _gone(config, key)
    arguments = digest_of_all(runs.values()).arguments if entries else ""
    alike = {old: it for old, it in entries.items() if it.detector == subject.detector}
    return max(alike, key=lambda old: alike[old].arguments == arguments, default=None)


def on_a_rename(config: pytest.Config, key: Key, measured: Measurement) -> tuple[str, ...]:
    """Point a check without a baseline to an entry on the same data whose test is gone."""
    data = {name: run.identity["data"] for name, run in measured.runs.items()}
    notes = {}
    for old, record in _gone(config, key).items():
        if {name: part.data for name, part in record.datasets.items()} == data:
            then = {row: values[0] for row, values in record.rows.items()}
            differences = [
                f"{row[1]} was {number(then[row])} and is {number(value)}"
                for row, value in measured.first.values.items()
                if then.get(row, value) != value
            ]
            verdict = f"its {differences[0]}." if differences else "the scores are the same."
            notes[len(differences)] = (
                f"Was it renamed from {old.test}? That entry is in {old.file}, and {verdict} "
                "--tad-refresh --tad-prune moves it.",
            )
    return notes[min(notes)] if notes else ()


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


def _gone(config: pytest.Config, key: Key) -> dict[Key, Record]:
    """Return a few entries of this check whose test is gone, with its parameters if possible."""
    store, orphans = config.stash[INVENTORY].store, _orphans(config)
    alike = orphans.get((key.check, parameters_of(key.test))) or orphans.get((key.check, None), [])
    return {old: store.entries(old.file)[old.test][old.check] for old in alike[:_MOST_COMPARED]}


def _orphans(config: pytest.Config) -> dict[tuple[str, str | None], list[Key]]:
    """Return the entries whose test is gone, by their check's name with and without parameters."""
    if _ORPHANS not in config.stash:
        orphans = config.stash[_ORPHANS] = {}
        for key, _, gone in stored_entries(config.stash[INVENTORY]):
            for parameters in (parameters_of(key.test), None) if gone else ():
                orphans.setdefault((key.check, parameters), []).append(key)
    return config.stash[_ORPHANS]
