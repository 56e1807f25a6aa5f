"""Finding the detectors of a session that can be ranked: those that ran under equal conditions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pytest_tadeval.verdict.result import Result
from pytest_tadeval.wording import COST_METRICS

if TYPE_CHECKING:
    from pytest_tadeval.reports.comparison import Leaderboard


class _Conditions(NamedTuple):
    dataset: str
    data: str
    protocol: str
    alert_rule: str
    settings: str


_Meetings = dict[_Conditions, list[tuple[Result, float]]]


def leaderboards(results: Sequence[Result]) -> Iterator[Leaderboard]:
    """One for each metric and each set of detectors that met, those of the leading metric first."""
    found: defaultdict[tuple[str, bool], _Meetings] = defaultdict(lambda: defaultdict(list))
    for result in results:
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


def _boards(metric: str, higher_is_better: bool, meetings: _Meetings) -> Iterator[Leaderboard]:
    naming = _namings(meetings)
    variants: defaultdict[str, list[_Conditions]] = defaultdict(list)
    # A board has a value of each detector on each dataset, and holds no dataset twice.
    boards: dict[tuple[tuple[str, ...], int], dict[_Conditions, dict[str, float]]] = {}
    seen: Counter[tuple[tuple[str, ...], str]] = Counter()
    for conditions, met in sorted(meetings.items()):
        row = {naming[it.detector](it, conditions.dataset): value for it, value in met}
        if len(names := tuple(sorted(row))) > 1:
            boards.setdefault((names, seen[names, conditions.dataset]), {})[conditions] = row
            seen[names, conditions.dataset] += 1
            variants[conditions.dataset].append(conditions)
    for (names, _), rows in sorted(boards.items(), key=lambda it: -len(it[1]) * len(it[0][0])):
        from pytest_tadeval.reports.comparison import Leaderboard

        first = next(iter(rows))
        yield Leaderboard(
            metric,
            {name: [row[name] for row in rows.values()] for name in names},
            [conditions.dataset for conditions in rows],
            higher_is_better=higher_is_better,
            remark=_variant(first, variants[first.dataset][:2] + variants[first.dataset][-1:]),
        )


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
