"""Finding the detectors of a session that can be ranked: those that ran under equal conditions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import COST_METRICS

if TYPE_CHECKING:
    from pytest_tadeval.reports.ranking.comparison import Leaderboard

_MOST_LEADING = 3


class _Conditions(NamedTuple):
    """What detectors must share to be ranked. A threshold is part of the detector."""

    dataset: str
    data: str
    protocol: str
    settings: str


_Names = tuple[str, ...]
_Meetings = dict[_Conditions, list[tuple[Result, float]]]


def leaderboards(results: Sequence[Result]) -> Iterator[Leaderboard]:
    """Make a board for each metric and each set of detectors that ran on the same data.

    The boards of the metric that covers the most datasets come first.
    """
    found: defaultdict[tuple[str, bool], _Meetings] = defaultdict(lambda: defaultdict(list))
    # A check that fails against its baseline is not ranked, as its detector may be broken.
    for result in _numbered([it for it in results if not it.failed or it.outcome is Outcome.NEW]):
        for row in result.scores if result.detector else ():
            name = row.dataset
            if name in result.inputs and row.now is not None and row.metric not in COST_METRICS:
                protocol = result.protocols.get(name, "")
                conditions = _Conditions(name, result.inputs[name], protocol, row.settings)
                found[row.metric, row.higher_is_better][conditions].append((result, row.now))
    shared = {
        metric: {conditions: met for conditions, met in meetings.items() if len(met) > 1}
        for metric, meetings in found.items()
    }
    for metric in sorted(shared, key=lambda it: (-len(shared[it]), it[0] != "auroc", it)):
        yield from _boards(*metric, shared[metric])


def leading_boards(results: Sequence[Result]) -> list[Leaderboard]:
    """Return the first few boards of the first metric, for a report with little room."""
    boards = list(islice(leaderboards(results), _MOST_LEADING))
    return [board for board in boards if board.metric == boards[0].metric]


def _numbered(results: Sequence[Result]) -> Iterator[Result]:
    """Number the results that have the same names, as when a test loops over a class's settings."""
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
    variants = Counter(how.dataset for how in rows)
    for names, held in sorted(_fields(rows), key=lambda it: -len(it[0]) * len(it[1])):
        from pytest_tadeval.reports.ranking.comparison import Leaderboard

        # Boards on the same dataset have the same title, so a note tells them apart.
        setup = ", ".join(filter(None, (held[0].protocol, held[0].settings)))
        yield Leaderboard(
            metric,
            {name: [rows[how][name] for how in held] for name in names},
            [how.dataset for how in held],
            higher_is_better=higher_is_better,
            note=f"These ran with {setup}." if setup and variants[held[0].dataset] > 1 else "",
        )


def _fields(
    rows: dict[_Conditions, dict[str, float]],
) -> Iterator[tuple[_Names, list[_Conditions]]]:
    """Yield each set of detectors that shared a dataset, with the datasets that all of them ran.

    A dataset counts only once in a board. If they ran it under two protocols, there are two boards.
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
