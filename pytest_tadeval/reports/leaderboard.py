"""Detectors side by side on the datasets that they share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from pytest_tadeval.verdict.result import Result, Score
from pytest_tadeval.wording import number

_Entry = tuple[Result, Score]


@dataclass(frozen=True)
class Leaderboard:
    metric: str
    higher_is_better: bool
    detectors: list[str]
    values: dict[str, dict[str, float]]
    """By dataset, then by detector."""

    def rank(self, dataset: str, detector: str) -> float:
        """From 1 for the best. Ties share their ranks."""
        sign = 1 if self.higher_is_better else -1
        own, values = self.values[dataset][detector], self.values[dataset].values()
        ahead = sum(sign * value > sign * own for value in values)
        return ahead + (1 + sum(value == own for value in values)) / 2

    def cells(self, dataset: str) -> list[tuple[str, bool]]:
        """Each detector's value, and whether it is the best."""
        row = self.values[dataset]
        best = (max if self.higher_is_better else min)(row.values())
        return [(number(row.get(name)), row.get(name) == best) for name in self.detectors]

    @property
    def complete(self) -> list[str]:
        """The datasets that every detector ran on. Only there do ranks compare."""
        return [name for name, row in self.values.items() if len(row) == len(self.detectors)]

    def mean_ranks(self) -> list[tuple[str, bool]]:
        complete = self.complete
        if not complete:
            return []
        ranks = [fmean(self.rank(each, name) for each in complete) for name in self.detectors]
        return [(f"{rank:.2f}", rank == min(ranks)) for rank in ranks]


def leaderboards(results: Sequence[Result]) -> Iterator[Leaderboard]:
    """One for each metric on which detectors met, the one with the most datasets first."""
    meetings: dict[str, dict[tuple[str, str], list[_Entry]]] = {}
    for result in results:
        for score in result.scores:
            if result.detector and score.dataset in result.inputs and score.now is not None:
                data = (score.dataset, result.inputs[score.dataset])
                meetings.setdefault(score.metric, {}).setdefault(data, []).append((result, score))
    shared = {
        metric: {data: entries for data, entries in sorted(found.items()) if len(entries) > 1}
        for metric, found in meetings.items()
    }
    for metric in sorted(shared, key=lambda name: (-len(shared[name]), name != "auroc", name)):
        if board := _board(metric, shared[metric]):
            yield board


def _board(metric: str, meetings: dict[tuple[str, str], list[_Entry]]) -> Leaderboard | None:
    # One class with different parameters is told apart by its test.
    ambiguous: set[str] = set()
    for entries in meetings.values():
        distinct = {(result.detector, score.now) for result, score in entries}
        ambiguous |= {name for name, n in Counter(name for name, _ in distinct).items() if n > 1}
    namesakes = Counter(dataset for dataset, _ in meetings)
    values: dict[str, dict[str, float]] = {}
    for (dataset, fingerprint), entries in meetings.items():
        row = {
            _by_test(each, dataset) if each.detector in ambiguous else each.detector: score.now
            for each, score in entries
            if score.now is not None
        }
        if len(row) > 1:
            values[dataset if namesakes[dataset] == 1 else f"{dataset} {fingerprint}"] = row
    if not values:
        return None
    detectors = sorted({name for row in values.values() for name in row})
    _, score = next(iter(meetings.values()))[0]
    return Leaderboard(metric, score.higher_is_better, detectors, values)


def _by_test(result: Result, dataset: str) -> str:
    function, _, parameters = result.test.rpartition("::")[2].partition("[")
    parameters = parameters.removesuffix("]").replace(dataset, "").strip("-")
    check = "" if result.name == dataset else result.name.replace(dataset, "").strip(" -/")
    return " ".join(filter(None, (function.removeprefix("test_"), parameters, check)))
