"""Noticing that a check's baseline is stored under another test's name."""

import re

import pytest

from pytest_tadeval.baselines.record import Key
from pytest_tadeval.plugin.inventory import INVENTORY
from pytest_tadeval.plugin.pruning import parameters_of, stored_entries
from pytest_tadeval.verdict.samples import Samples
from pytest_tadeval.wording import number

_ORPHANS = pytest.StashKey[dict[tuple[str, str | None], list[Key]]]()
_MOST_COMPARED = 20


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


def shifted_ids(item: pytest.Item, key: Key) -> tuple[str, ...]:
    """Say so if this check may have been given the baseline of another parameter.

    pytest numbers the parameters that it cannot name: det0, det1. When one leaves the list, those
    after it take their neighbours' ids, and the last id's entry is left over.
    """
    names = [*getattr(getattr(item, "callspec", None), "params", ()), "lambda>"]
    numbered = re.compile(rf"\b({'|'.join(map(re.escape, names))})\d+(?=[-\]])")
    if not numbered.search(parameters_of(key.test)):
        return ()
    file = item.config.stash[INVENTORY].store.located(key).file
    for old in _orphans(item.config).get((key.check, None), []):
        if old.file == file and numbered.sub(r"\1", old.test) == numbered.sub(r"\1", key.test):
            return (
                f"Its id is a position in a list, and the list got shorter: {old.test} is gone.",
                "So this baseline may be another detector's. Name the parameters with ids=,",
                "compare with the old entries, and run --tad-update --tad-prune.",
            )
    return ()


def _orphans(config: pytest.Config) -> dict[tuple[str, str | None], list[Key]]:
    """The entries whose test is gone, by their check's name, with and without their parameters."""
    if _ORPHANS not in config.stash:
        orphans = config.stash[_ORPHANS] = {}
        for key, _, gone in stored_entries(config.stash[INVENTORY]):
            for parameters in (parameters_of(key.test), None) if gone else ():
                orphans.setdefault((key.check, parameters), []).append(key)
    return config.stash[_ORPHANS]
