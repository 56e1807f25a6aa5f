"""Keep a new name from turning a drop into a new baseline.

A renamed check runs as a new one. Only at the end of the session is it known which baselines no
check has used, and each new baseline is then compared with those that may have been its own.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.baselines.renames import renames, with_dataset_names
from pytest_tadeval.reports.table import entry_title
from pytest_tadeval.verdict.conditions.comparison import Remedy
from pytest_tadeval.verdict.cost.check import with_stored_figures
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.verdict.two_records import compare_records
from pytest_tadeval.verdict.update.accepted import under_same_conditions
from pytest_tadeval.verdict.update.policy import UpdatePolicy
from pytest_tadeval.wording import number

Baselines = Mapping[Key, Record]

_SEPARATELY = (
    "Rename a check in a commit of its own, so that each change can be judged. If its data file "
    "has a new name, give the dataset its old one with name=."
)


def with_former_baselines(
    results: Sequence[Result], lost: Baselines, policy: UpdatePolicy
) -> list[Result]:
    """Judge each new baseline that is stored or proposed, and give the other new checks a hint.

    `lost` holds the baselines whose test is gone or has dropped the check.
    """
    new = {it.key: it for it in results if it.key and it.outcome is Outcome.NEW}
    records = {key: it.proposal.record for key, it in new.items() if it.proposal}
    judged = new | {
        key: _judged(new[key], formers, policy) for key, formers in _formers(records, lost).items()
    }
    waiting = [it for it in judged.values() if it.outcome is Outcome.NEW and not policy.stores(it)]
    judged |= _with_hints(waiting, lost)
    return [judged.get(it.key, it) if it.key else it for it in results]


def _formers(new: Baselines, lost: Baselines) -> dict[Key, Baselines]:
    """Return the baselines that each new one may replace. In doubt, there are several."""
    same_values = renames(lost, new, surely=True)
    others = lost.keys() - same_values.values()
    by_settings: defaultdict[Hashable, list[Key]] = defaultdict(list)
    for old, record in lost.items():
        by_settings[_settings(record)].append(old)
    found = {}
    for key, record in new.items():
        alike = by_settings[_settings(record)]
        olds = [old for old in alike if old in others]
        if key in same_values:
            olds.append(same_values[key])
        # A copy of the old detector may have the old values, while the detector itself got worse.
        olds = olds or alike or [it for it in others if _may_be_one(it, lost[it], key, record)]
        found[key] = {old: lost[old] for old in olds}
    return {key: formers for key, formers in found.items() if formers}


def _settings(record: Record) -> Hashable:
    """Return all that a test says about a check: its detector, data, protocol and metrics."""
    alerts = frozenset((name, it.alerts) for name, it in record.datasets.items())
    return record.arguments, record.conditions, frozenset(record.rows), alerts


def _may_be_one(old: Key, before: Record, key: Key, after: Record) -> bool:
    """Tell whether two baselines share any two of their detector, their test and a dataset."""
    data = after.fingerprints.values()
    # Format 1 did not store the detector.
    same_detector = before.detector in ("", after.detector)
    if any(name in after.datasets or it.data in data for name, it in before.datasets.items()):
        return same_detector or old.test == key.test
    return same_detector and (old.module, old.test) == (key.module, key.test)


def _judged(result: Result, formers: Baselines, policy: UpdatePolicy) -> Result:
    """Return the result of a new check, which fails if it falls short of any of these."""
    assert result.proposal
    new = result.proposal.record
    for old, before in sorted(formers.items()):
        found = compare_records(before, new)
        if found.outcome.fails or found.loosened:
            refused = replace(
                result,
                outcome=found.outcome if found.outcome.fails else Outcome.NOT_COMPARABLE,
                scores=found.scores,
                summary=found.summary,
                accept_with=Remedy.UPDATE.value,
                accepted=policy.update,
            )
            # The summary has room for one note, so that one says both what and why.
            reason, *more = (*found.notes, *found.loosened, "")
            against = f"It is judged against the unused baseline of {entry_title(old)}. {reason}"
            way_out = (
                _SEPARATELY if refused.failed and refused.outcome is not Outcome.REGRESSED else ""
            )
            return refused.noted(against.rstrip(), *more, way_out)
    before = with_dataset_names(before, new.fingerprints)
    if len(formers) == 1 and _settings(before) == _settings(new):
        # Otherwise each new name would allow another drop or rise in cost within the limits.
        new = under_same_conditions(before, new, CheckSettings.of(new))
        if before.cost and new.cost:
            new = replace(new, cost=with_stored_figures(before.cost, new.cost))
        return replace(result, proposal=replace(result.proposal, record=new))
    return result


def _with_hints(results: Iterable[Result], lost: Baselines) -> dict[Key, Result]:
    """Point each check without a baseline to a lost one on its data, with its values if any has."""
    known: dict[Hashable, Key] = {}
    for key, record in lost.items():
        data = frozenset(record.fingerprints.values())
        first = frozenset((row, values[0]) for row, values in record.rows.items())
        known |= dict.fromkeys([(data, first), (data, record.detector), data], key)
    hinted = {}
    for result in results:
        data, now = frozenset(result.inputs.values()), {it.row: it.now for it in result.scores}
        signs: list[Hashable] = [(data, frozenset(now.items())), (data, result.detector), data]
        if result.key and (old := next(filter(None, map(known.get, signs)), None)):
            differences = (
                f"Its {row[1]} was {number(values[0])} and is {number(now[row])}."
                for row, values in lost[old].rows.items()
                if now.get(row, values[0]) != values[0]
            )
            same = "The scores are the same, and --tad-refresh --tad-prune moves the baseline."
            question = f"Was it renamed from {entry_title(old)}?"
            hinted[result.key] = result.noted(f"{question} {next(differences, same)}")
    return hinted
