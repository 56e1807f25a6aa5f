"""The model that every view shows: results in order of urgency, and what sums them up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import filterfalse
from statistics import fmean

from pytest_tadeval.verdict.result import AT_CHANCE, CONSTANT, Outcome, Result, Score
from pytest_tadeval.wording import count

# Past this many results, the ordinary table gives means in place of the new and the unmoved ones.
FOLD_ABOVE = 60


class Detail(IntEnum):
    MOVED = 0
    NORMAL = 1
    ALL = 2


class ScoreTable:
    """Results with the worst first. The order never depends on the order in which tests ran."""

    def __init__(
        self, results: Sequence[Result], plots: Sequence[str] = (), errors: Sequence[str] = ()
    ) -> None:
        order = sorted(range(len(results)), key=lambda index: _place(results[index]))
        self.results = [results[index] for index in order]
        self.plots = [plots[index] for index in order] if plots else []
        """For the HTML view, what to draw for each result."""
        self.errors = errors
        """What fails the session though no result shows it."""

    @property
    def failed(self) -> bool:
        return bool(self.errors) or any(result.failed for result in self.results)

    def summary(self) -> str:
        """As in "3 checks: 1 regressed, 2 unchanged"."""
        outcomes = Counter(result.outcome for result in self.results)
        unchecked = outcomes.pop(Outcome.NOT_CHECKED, 0)
        kinds = ", ".join(f"{amount:,} {outcome}" for outcome, amount in outcomes.items())
        text = count(outcomes.total(), "check") + (f": {kinds}" if kinds else "")
        return text + (f"; {unchecked:,} more without a check" if unchecked else "")

    def shown(self, detail: Detail) -> Iterator[tuple[Result, list[Score]]]:
        """The results worth their own place at this detail, each with its scores worth one."""
        for result in self._split(detail)[0]:
            scores = [each for each in result.scores if _stands_out(result, each)]
            yield result, in_order(result.scores if detail is Detail.ALL else scores)

    def folded(self, detail: Detail) -> Iterator[tuple[str, list[Score]]]:
        """For each test function, the means over the results that are too many to list."""
        groups: dict[str, list[Result]] = {}
        for result in self._split(detail)[1]:
            groups.setdefault(result.test.partition("[")[0], []).append(result)
        for function, results in groups.items():
            yield f"{function}: mean of {len(results):,}", list(_means(results))

    def _split(self, detail: Detail) -> tuple[list[Result], list[Result]]:
        wanted = self.results
        if detail is Detail.MOVED:
            wanted = [result for result in wanted if result.outcome.moved or result.accepted]
        if detail is Detail.ALL or len(wanted) <= FOLD_ABOVE:
            return wanted, []
        return list(filterfalse(_is_routine, wanted)), list(filter(_is_routine, wanted))


def _is_routine(result: Result) -> bool:
    return (result.outcome is Outcome.NEW or not result.outcome.moved) and not is_suite(result)


def is_suite(result: Result) -> bool:
    return bool(result.scores) and not result.scores[0].dataset


def title(result: Result) -> str:
    """The test, and the check's name unless the test's own name holds it."""
    named = not result.test or result.name not in result.test.partition("[")[2]
    return f"{result.test} ({result.name})".lstrip() if named else result.test


def status(result: Result) -> str:
    return f"{result.outcome}, accepted" if result.accepted else str(result.outcome)


def tone(outcome: Outcome) -> str:
    if outcome in (Outcome.REGRESSED, Outcome.CONSTANT):
        return "bad"
    return "warn" if outcome.fails else "good" if outcome is Outcome.IMPROVED else "plain"


def in_order(scores: Sequence[Score]) -> list[Score]:
    """A suite's own scores, then its datasets from the most urgent, each kept together."""
    worst: dict[str, tuple[int, float]] = {}
    for score in scores:
        place = _urgency(score)
        worst[score.dataset] = min(worst.get(score.dataset, place), place)
    return sorted(scores, key=lambda each: (bool(each.dataset), worst[each.dataset], each.dataset))


def _urgency(score: Score) -> tuple[int, float]:
    return score.outcome.urgency, -abs(score.loss) if score.outcome.moved else 0.0


def _place(result: Result) -> tuple[int, float, str, str, str]:
    loss = min(map(_urgency, result.scores), default=(0, 0.0))[1]
    return result.outcome.urgency, loss, result.test, result.name, result.detector


def _stands_out(result: Result, score: Score) -> bool:
    if not score.dataset or not is_suite(result):
        return True
    flagged = score.note == CONSTANT and result.outcome is not Outcome.CONSTANT
    return flagged or score.outcome in (Outcome.REGRESSED, Outcome.IMPROVED)


def _means(results: list[Result]) -> Iterator[Score]:
    by_metric: dict[str, list[Score]] = {}
    for result in results:
        for score in result.scores:
            if score.now is not None:
                by_metric.setdefault(score.metric, []).append(score)

    def mean(values: list[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return fmean(known) if len(known) == len(values) else None

    for metric, scores in by_metric.items():
        flagged = sum(bool(score.note) for score in scores)
        yield Score(
            "",
            metric,
            min((score.outcome for score in scores), key=lambda outcome: outcome.urgency),
            now=mean([score.now for score in scores]),
            baseline=mean([score.baseline for score in scores]),
            chance=mean([score.chance for score in scores]),
            note=f"{flagged:,} {AT_CHANCE}" if flagged else "",
        )
