"""Finding the detectors of a session that can be ranked: those that ran under equal conditions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from pytest_tadeval.reports.ranking.comparison import Leaderboard
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import COST_METRICS

_Conditions = tuple[str, str, str, str]
"""What detectors must share to be ranked: a dataset's name, data and protocol, and the settings."""
_Values = dict[str, dict[_Conditions, float]]
"""One metric's values, by the detector's name and then by the conditions."""


def leaderboards(table: ScoreTable) -> Iterator[Leaderboard]:
    """Make a board for each metric and each set of detectors that ran on the same data.

    The metric with the most values comes first, and within a metric the largest board.
    """
    metrics: defaultdict[tuple[str, bool], _Values] = defaultdict(lambda: defaultdict(dict))
    for name, row, conditions in _entrants(table):
        metrics[row.metric, row.higher_is_better][name][conditions] = row.now or 0.0
    sizes = {metric: sum(map(len, values.values())) for metric, values in metrics.items()}
    for metric, upward in sorted(metrics, key=lambda it: (-sizes[it], it[0] != "auroc", it)):
        values = metrics[metric, upward]
        for names, held, note in sorted(_contests(values), key=lambda it: -len(it[0]) * len(it[1])):
            columns = {name: [values[name][it] for it in held] for name in names}
            datasets = [conditions[0] for conditions in held]
            yield Leaderboard(metric, columns, datasets, higher_is_better=upward, note=note)


def _contests(values: _Values) -> Iterator[tuple[tuple[str, ...], list[_Conditions], str]]:
    """Yield each set of detectors that met, with the datasets that all of them ran, and a note.

    A dataset counts once in a board. If they all ran it under two protocols, there are two boards.
    """
    met = defaultdict(list)
    for name in sorted(values):
        for conditions in values[name]:
            met[conditions].append(name)
    for names in sorted({tuple(names) for names in met.values() if len(names) > 1}):
        shared = sorted(set.intersection(*(set(values[name]) for name in names)))
        variants = [list(group) for _, group in groupby(shared, key=lambda it: it[0])]
        for place in range(max(map(len, variants))):
            held = [it[place] for it in variants if it[place:]]
            name, _, *setup = max(variants, key=len)[place]
            note = f"{name} ran with {', '.join(filter(None, setup))}."
            yield names, held, note if len(variants) < len(shared) else ""


def _entrants(table: ScoreTable) -> Iterator[tuple[str, Row, _Conditions]]:
    """Yield each value that can be ranked, with a name for its detector.

    A class that got different values under equal conditions ran with several settings. These are
    told apart by their tests, and numbered if one test loops over them.
    """
    entries = [(result, *entry) for result in table.results for entry in _ranked_rows(result)]
    distinct = {(result.detector, row.metric, how, row.now) for result, row, how in entries}
    varied = {key[0] for key, values in Counter(it[:3] for it in distinct).items() if values > 1}
    # Results are numbered, and not rows, because a setting may lack the value of some metric.
    namesakes: defaultdict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
    for result, row, conditions in entries:
        name = result.detector
        if name in varied:
            name += f" ({_setting(table, result, row.dataset)})"
            numbers = namesakes[name, *conditions[:3]]
            number = numbers.setdefault(id(result), len(numbers) + 1)
            name += f" #{number}" if number > 1 else ""
        yield name, row, conditions


def _ranked_rows(result: Result) -> Iterator[tuple[Row, _Conditions]]:
    # A check that fails against its baseline is not ranked, as its detector may be broken.
    is_ranked = result.detector and (not result.failed or result.outcome is Outcome.NEW)
    for row in result.scores if is_ranked else ():
        name = row.dataset
        if name in result.inputs and row.now is not None and row.metric not in COST_METRICS:
            yield row, (name, result.inputs[name], result.protocols.get(name, ""), row.settings)


def _setting(table: ScoreTable, result: Result, dataset: str) -> str:
    """Name a test and its check without the dataset, so that all datasets give the same name."""
    function, _, parameters = table.short(result.test).partition("[")
    parameters = parameters.removesuffix("]").replace(dataset, "").strip("-")
    check = result.name.replace(dataset, "").strip(" -/") if len(result.inputs) == 1 else ""
    return " ".join(filter(None, (function.removeprefix("test_"), parameters, check)))
