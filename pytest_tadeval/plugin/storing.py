"""The one place where a session changes baseline files."""

from collections.abc import Iterable, Sequence

import pytest

from pytest_tadeval.baselines.record import Key
from pytest_tadeval.plugin.inventory import INVENTORY
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import count

_STALE_SHOWN = 10


def store_baselines(
    config: pytest.Config, results: Sequence[Result], unused: Iterable[tuple[str, str, str]]
) -> list[str]:
    """Record what is due, prune if asked to, and return lines that say what was done."""
    options = config.stash[OPTIONS]
    records = options.policy.records(results)
    stale = [Key(*key) for key in sorted(unused)]
    # A check without a baseline may be a renamed test, whose old entry is all that guards it.
    renamed = any(result.failed and result.outcome is Outcome.NEW for result in results)
    pruned = stale if options.prune and not renamed else []
    config.stash[INVENTORY].store.apply({**dict.fromkeys(pruned), **records})

    notes = []
    if records:
        files = count(len({key.file for key in records}), "file")
        notes.append(f"Recorded {count(len(records), 'baseline')} in {files}: review and commit.")
    elif options.update:
        notes.append("No baseline changed.")
    amount = count(len(stale), "stale baseline")
    if pruned:
        notes.append(f"Deleted {amount}:")
    elif stale and options.prune:
        notes.append(f"Kept {amount} until every check has its own; add --tad-update:")
    elif stale:
        notes.append(f"{amount}, which --tad-prune deletes:")
    elif options.prune:
        notes.append("No baseline is provably stale.")
    shown = stale if pruned or config.get_verbosity() > 0 else stale[:_STALE_SHOWN]
    notes += [f"  {key.module}::{key.test} ({key.check})" for key in shown]
    if len(shown) < len(stale):
        notes.append(f"  and {len(stale) - len(shown):,} more; -v lists all")
    return notes
