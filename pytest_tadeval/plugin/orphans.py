"""Noticing that a check's baseline is stored under another test's name."""

import re

import pytest

from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.plugin.inventory import INVENTORY
from pytest_tadeval.plugin.pruning import parameters_of, stored_entries
from pytest_tadeval.verdict.samples import Samples
from pytest_tadeval.wording import number

_ORPHANS = pytest.StashKey[dict[tuple[str, str | None], list[Key]]]()
_MOST_COMPARED = 20

_Lists = dict[tuple[str, str], dict[str, Record]]
"""The members' baselines by test, under the test without its positions and the check's name."""
_LISTS = pytest.StashKey[dict[str, _Lists]]()
# As in det1, <lambda>1, and LODA1 where `ids=` gives several one name.
_POSITION = re.compile(r"(?:(?<=[^\W\d])|(?<=>))\d+(?=[-\]])")


def rename_hint(config: pytest.Config, key: Key, samples: Samples) -> tuple[str, ...]:
    """Point a check without a baseline to an entry on the same data whose test is gone."""
    store, orphans = config.stash[INVENTORY].store, _orphans(config)
    data = {name: run.identity["data"] for name, run in samples.runs.items()}
    hints = {}
    # Entries with the same parameters are the likeliest, and thousands may share a check's name.
    alike = orphans.get((key.check, parameters_of(key.test))) or orphans.get((key.check, None), [])
    for old in alike[:_MOST_COMPARED]:
        record = store.entries(old.file)[old.test][old.check]
        if {name: part.data for name, part in record.datasets.items()} == data:
            then = {row: values[0] for row, values in record.rows.items()}
            differences = [
                f"{row[1]} was {number(then[row])} and is {number(value)}"
                for row, value in samples.first.values.items()
                if then.get(row, value) != value
            ]
            verdict = f"its {differences[0]}." if differences else "the scores are the same."
            hints[len(differences)] = (
                f"Was it renamed from {old.test}? That entry is in {old.file},",
                f"and {verdict} --tad-update --tad-prune replaces it.",
            )
    return hints[min(hints)] if hints else ()


def shifted_ids(item: pytest.Item, key: Key, samples: Samples, *, changed: bool) -> tuple[str, ...]:
    """Say so if this check may have been given the baseline of another parameter.

    pytest numbers the parameters that it cannot name: det0, det1. When the list changes, its
    members take their neighbours' ids. `changed` is whether the scores differ from the baseline.
    """
    key = item.config.stash[INVENTORY].store.located(key)
    members = _lists(item.config, key.file).get((_POSITION.sub("", key.test), key.check), {})
    own = members.get(key.test)
    if own is None or len(members) == 1 or (own.code == samples.code != "" and not changed):
        return ()
    arguments = _arguments(samples.code)
    alike = [test for test, it in members.items() if _arguments(it.code) == arguments != ""]
    if alike == [key.test]:
        return ()
    if key.test in alike:  # as with lambdas, which only their source tells apart
        alike = [test for test in alike if members[test].code == samples.code != own.code]
    others = (test for test in alike if members[test].rows != own.rows)
    doubts = [f"this detector was recorded as {test}" for test in others]
    gone = _orphans(item.config).get((key.check, None), []) if changed else []
    doubts += (
        f"the list got shorter: {old.test} is gone"
        for old in gone
        if old.file == key.file and old.test in members
    )
    if not doubts:
        return ()
    return (
        f"Its id is a position in a list, and {doubts[0]}.",
        "So this baseline may be another detector's. Name the parameters with ids=,",
        "compare with the old entries, and run --tad-update --tad-prune.",
    )


def _arguments(code: str) -> str:
    return code.partition("-")[0]


def _lists(config: pytest.Config, file: str) -> _Lists:
    """A file's entries whose ids differ only in numbers that start at 0."""
    known = config.stash.setdefault(_LISTS, {})
    if file not in known:
        lists: _Lists = {}
        for test, checks in config.stash[INVENTORY].store.entries(file).items():
            for check, record in checks.items():
                lists.setdefault((_POSITION.sub("", test), check), {})[test] = record
        known[file] = {
            name: tests
            for name, tests in lists.items()
            if any("0" in _POSITION.findall(test) for test in tests)
        }
    return known[file]


def _orphans(config: pytest.Config) -> dict[tuple[str, str | None], list[Key]]:
    """The entries whose test is gone, by their check's name, with and without their parameters."""
    if _ORPHANS not in config.stash:
        orphans = config.stash[_ORPHANS] = {}
        for key, _, gone in stored_entries(config.stash[INVENTORY]):
            for parameters in (parameters_of(key.test), None) if gone else ():
                orphans.setdefault((key.check, parameters), []).append(key)
    return config.stash[_ORPHANS]
