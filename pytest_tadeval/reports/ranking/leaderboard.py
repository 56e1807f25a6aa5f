"""Finding the detectors of a session that can be ranked: those that ran under equal conditions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from pytest_tadeval.verdict.result import Result
from pytest_tadeval.wording import COST_METRICS

if TYPE_CHECKING:
    from pytest_tadeval.reports.ranking.comparison import Leaderboard

_MOST_LEADING = 3


class _Conditions(NamedTuple):
    dataset: str
    data: str
    protocol: str
    alert_rule: str
    settings: str


_Names = tuple[str, ...]
_Meetings = dict[_Conditions, list[tuple[Result, float]]]


def leaderboards(results: Sequence[Result]) -> Iterator[Leaderboard]:
    """One for each metric and each set of detectors that met, those of the leading metric first."""
    found: defaultdict[tuple[str, bool], _Meetings] = defaultdict(lambda: defaultdict(list))
    for result in _numbered(results):
        for score in result.scores if result.detector else ():
            name = score.dataset
            if name in result.inputs and score.now is not None and score.metric not in COST_METRICS:
                how = result.protocols.get(name, ""), result.alert_rules.get(name, "")
                conditions = _Conditions(name, result.inputs[name], *how, score.settings)
                found[score.metric, score.higher_is_better][conditions].append((result, score.now))
    shared = {
        metric: {conditions: met for conditions, met in meetings.items() if len(met) > 1}
        for metric, meetings in found.items()
    }
    for metric in sorted(shared, key=lambda it: (-len(shared[it]), it[0] != "auroc", it)):
        yield from _boards(*metric, shared[metric])


def leading_boards(results: Sequence[Result]) -> list[Leaderboard]:
    """The few that a short report has room for, all of one metric."""
    boards = list(islice(leaderboards(results), _MOST_LEADING))
    return [board for board in boards if board.metric == boards[0].metric]


def _numbered(results: Sequence[Result]) -> Iterator[Result]:
    """A test that loops over one class's settings leaves only their order to tell them apart."""
    seen: Counter[tuple[str, str, str]] = Counter()
    for result in results:
        seen[twin := (result.test, result.name, result.detector)] += 1
        yield replace(result, name=f"{result.name} #{seen[twin]}") if seen[twin] > 1 else result


def _boards(metric: str, higher_is_better: bool, meetings: _Meetings) -> Iterator[Leaderboard]:
    naming = _namings(meetings)
    rows = {
        how: {naming[result.detector](result, how.dataset): value for result, value in met}
        for how, met in sorted(meetings.items())
    }
    rows = {how: row for how, row in rows.items() if len(row) > 1}
    variants: defaultdict[str, list[_Conditions]] = defaultdict(list)
    for how in rows:
        variants[how.dataset].append(how)
    for names, held in sorted(_fields(rows), key=lambda it: -len(it[0]) * len(it[1])):
        from pytest_tadeval.reports.ranking.comparison import Leaderboard

        others = variants[held[0].dataset]
        yield Leaderboard(
            metric,
            {name: [rows[how][name] for how in held] for name in names},
            [how.dataset for how in held],
            higher_is_better=higher_is_better,
            remark=_variant(held[0], others[:2] + others[-1:]),
        )


def _fields(
    rows: dict[_Conditions, dict[str, float]],
) -> Iterator[tuple[_Names, list[_Conditions]]]:
    """Each set of detectors that met, with all the datasets that every one of them ran.

    No dataset counts twice in a board, so one that they ran in two ways starts another.
    """
    entered: defaultdict[str, set[_Conditions]] = defaultdict(set)
    fields: defaultdict[tuple[_Names, int], dict[str, _Conditions]] = defaultdict(dict)
    seen: Counter[tuple[_Names, str]] = Counter()
    for how, row in rows.items():
        names = tuple(sorted(row))
        fields[names, seen[names, how.dataset]][how.dataset] = how
        seen[names, how.dataset] += 1
        for name in names:
            entered[name].add(how)
    for (names, repeat), held in fields.items():
        for how in () if repeat else sorted(set.intersection(*(entered[it] for it in names))):
            held.setdefault(how.dataset, how)
        yield names, list(held.values())


def _variant(own: _Conditions, others: list[_Conditions]) -> str:
    """What tells a board from others on the same dataset."""
    parts = [set(", ".join(other[1:]).split(", ")) for other in others]
    common = set.intersection(*parts)
    distinct = [part for part in ", ".join(own[1:]).split(", ") if part and part not in common]
    return f"These ran with {', '.join(distinct)}." if distinct else ""


def _by_class(result: Result, dataset: str) -> str:
    return result.detector


def _by_test(result: Result, dataset: str, module: str = "") -> str:
    function, _, parameters = result.test.partition("::")[2].partition("[")
    parameters = parameters.removesuffix("]").replace(dataset, "").strip("-")
    check = result.name.replace(dataset, "").strip(" -/") if len(result.inputs) == 1 else ""
    words = filter(None, (module, function.removeprefix("test_"), parameters, check))
    return f"{result.detector} ({' '.join(words)})"


def _by_module(result: Result, dataset: str) -> str:
    return _by_test(result, dataset, result.test.partition("::")[0])


def _in_full(result: Result, dataset: str) -> str:
    return f"{result.detector} ({result.test} {result.name})"


_Naming = Callable[[Result, str], str]
_NAMINGS: tuple[_Naming, ...] = (_by_class, _by_test, _by_module, _in_full)


def _namings(meetings: _Meetings) -> dict[str, _Naming]:
    """For each class of detector, the shortest names that tell its settings apart."""
    by_class: defaultdict[str, list[tuple[_Conditions, Result, float]]] = defaultdict(list)
    for conditions, met in meetings.items():
        for result, value in met:
            by_class[result.detector].append((conditions, result, value))

    def suffices(naming: _Naming, detector: str) -> bool:
        named = {(how, naming(it, how.dataset), value) for how, it, value in by_class[detector]}
        return len(named) == len({(how, name) for how, name, _ in named})

    return {
        detector: next((each for each in _NAMINGS if suffices(each, detector)), _in_full)
        for detector in by_class
    }
