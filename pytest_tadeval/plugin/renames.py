"""A check without a baseline is new or renamed. A new name must not turn a drop into a baseline."""

from collections.abc import Callable
from types import TracebackType

from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.plugin.attempt import Attempt
from pytest_tadeval.plugin.pruning import orphans, parameters_of
from pytest_tadeval.streaming import Suite, runs_of
from pytest_tadeval.verdict.check import Check
from pytest_tadeval.verdict.measurement import Subject, digest_of_all
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import check_title, number

_Checker = Callable[[Record | None], Check]


def new_or_renamed(
    attempt: Attempt, key: Key, subject: Subject, check_against: _Checker, line: TracebackType
) -> tuple[Check, Result]:
    """Judge a check against the entry that it had under another name, or else as a new one."""
    former = _former_entry(attempt, key, subject)
    if former and (renamed := _as_renamed(attempt, key, former, subject, check_against, line)):
        return renamed
    checked = check_against(None)
    result = attempt.decide(checked, key)
    # A check that is recorded beside the test's other entries needs no question about them.
    is_in_doubt = result.failed or former not in attempt.unclaimed()
    if former and result.outcome is Outcome.NEW and is_in_doubt:
        record = attempt.store.checks(former)[former.check]
        result = result.noted(_on_a_rename(former, record, checked))
    return checked, result


def _former_entry(attempt: Attempt, key: Key, subject: Subject) -> Key | None:
    """Return the entry that is most like this check, among those that share a dataset with it.

    It is one of the test's own entries that no check has claimed so far, or its test is gone.
    """
    runs, gone = runs_of(subject), orphans(attempt.inventory)
    data = {run.identity["data"] for run in runs.values()}
    arguments = digest_of_all(runs.values()).arguments
    likeness = {}
    # Most moves keep the test's name or its parameters, which spares reading all other entries.
    for heading in (key.test, parameters_of(key.test), None):
        for old in (*attempt.unclaimed(), *gone.get(heading, ())):
            record = attempt.store.checks(old)[old.check]
            parts = record.datasets
            if any(name in runs or part.data in data for name, part in parts.items()):
                pairs = [(runs[name], parts[name]) for name in runs.keys() & parts]
                likeness[old] = (
                    record.detector == subject.detector,
                    old.test == key.test,
                    bool(record.suite) == isinstance(subject, Suite),
                    record.arguments == arguments,
                    all(str(run.rule) == part.alerts for run, part in pairs),
                    all(run.points.settings == part.protocol for run, part in pairs),
                    -len(runs.keys() ^ parts),
                    old.check == key.check,
                )
        if any(has_its_detector for has_its_detector, *_ in likeness.values()):
            break
    return max(likeness, key=likeness.__getitem__, default=None)


def _as_renamed(
    attempt: Attempt,
    key: Key,
    former: Key,
    subject: Subject,
    check_against: _Checker,
    line: TracebackType,
) -> tuple[Check, Result] | None:
    """Judge a check against its former entry, or return None if it counts as new.

    A plain run fails a new check anyway, and --tad-update accepts any drop. So only a run that
    records by itself needs the former entry, unless a suite has merely changed its datasets.
    """
    policy, is_own = attempt.options.policy, former in attempt.unclaimed()
    record = attempt.store.checks(former)[former.check]
    # A suite is named after its datasets, so it gets another name when it gains or loses one.
    is_named_for_data = isinstance(subject, Suite) and key.check == subject.name
    was_resized = is_own and is_named_for_data and bool(record.suite)
    records_by_itself = (policy.refresh or policy.baseline) and not policy.update
    if record.detector != subject.detector or not (was_resized or records_by_itself):
        return None
    checked = check_against(record)
    if not (was_resized or policy.refresh or checked.result.outcome is Outcome.REGRESSED):
        return None
    title = check_title(former.test, former.check)
    result = attempt.decide(checked, key).noted(f"It is judged against the baseline of {title}.")
    if policy.stores(result):
        return checked, result
    result = result if result.proposal else replace(result, key=former)
    if is_own and not was_resized:
        # This may be a new check that stands above an old one, which will claim the entry.
        attempt.suspect(former, result, checked, line)
        return None
    attempt.borrow(former, key)
    return checked, result


def _on_a_rename(former: Key, record: Record, checked: Check) -> str:
    """Point a check without a baseline to its former entry, and say whether the scores match."""
    then = {row: values[0] for row, values in record.rows.items()}
    differences = (
        f"its {row[1]} was {number(then[row])} and is {number(value)}"
        for row, value in checked.today.first.values.items()
        if then.get(row, value) != value
    )
    return (
        f"Was it renamed from {check_title(former.test, former.check)}? That entry is in "
        f"{former.file}, and {next(differences, 'the scores are the same')}. "
        "--tad-refresh --tad-prune moves it."
    )
