"""The model that every view shows: results in order of urgency, and what sums them up."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from pathlib import PurePosixPath
from statistics import fmean

from pytest_tadeval.baselines.record import Key
from pytest_tadeval.reports.changes import BaseChanges
from pytest_tadeval.verdict.result import AT_CHANCE, CONSTANT, Outcome, Result, Row
from pytest_tadeval.wording import check_title, count

# Past this many results, the ordinary table gives means in place of the new and the unmoved ones.
FOLD_ABOVE = 60
UNCHECKED = "baseline not checked"

_SECONDS_WORTH_A_WORD = 2.0
_SLOWEST_SHOWN = 3


class Detail(IntEnum):
    MOVED = 0
    NORMAL = 1
    ALL = 2


class ScoreTable:
    """Results with the worst first. The order never depends on the order in which tests ran."""

    def __init__(
        self,
        results: Sequence[Result],
        plots: Sequence[str] = (),
        errors: Sequence[str] = (),
        *,
        unchecked: Iterable[Key] = (),
        base: BaseChanges | None = None,
    ) -> None:
        order = sorted(range(len(results)), key=lambda index: _place(results[index]))
        self.results = [results[index] for index in order]
        self.plots = [plots[index] for index in order] if plots else []
        """For the HTML view, what to draw for each result."""
        self.errors = errors
        """What fails the session though no result shows it."""
        self.unchecked_keys = sorted(unchecked)
        """The stored baselines that no test checked."""
        self.base = base
        """How the baselines differ from those of --tad-base."""

    @cached_property
    def failed(self) -> bool:
        return bool(self.errors) or any(result.failed for result in self.results)

    @property
    def tone(self) -> str:
        """A run that passes is "good" only if it leaves a reviewer nothing to look at."""
        lowered = any(it.loosened or it.outcome is Outcome.REGRESSED for it in self.results)
        doubts = lowered or self.unchecked_keys or (self.base and self.base.concerns)
        return "bad" if self.failed else "warn" if doubts else "good"

    @property
    def unchecked(self) -> list[str]:
        return [entry_title(key) for key in self.unchecked_keys]

    def summary(self) -> str:
        """As in "3 checks: 1 regressed, 2 unchanged; 5 baselines not checked"."""
        outcomes = Counter(result.outcome for result in self.results)
        unguarded = outcomes.pop(Outcome.NOT_CHECKED, 0)
        kinds = ", ".join(f"{amount:,} {outcome}" for outcome, amount in outcomes.items())
        parts = [count(outcomes.total(), "check") + (f": {kinds}" if kinds else "")]
        if unguarded:
            parts.append(f"{unguarded:,} more without a check")
        if self.unchecked_keys:
            parts.append(f"{count(len(self.unchecked_keys), 'baseline')} not checked")
        if self.base and self.base.concerns:
            parts.append(f"against {self.base.revision}, {self.base.tally()}")
        return "; ".join(parts)

    def slowest(self) -> str:
        """A sentence on the checks that took most of the time, if there was time to speak of."""
        total = sum(result.seconds for result in self.results)
        if total < _SECONDS_WORTH_A_WORD or len(self.results) < 2:
            return ""
        named, seconds = [], 0.0
        for result in sorted(self.results, key=lambda it: -it.seconds)[:_SLOWEST_SHOWN]:
            if seconds <= total * 2 / 3:
                named.append(f"{self.label(result)} {result.seconds:,.1f} s")
                seconds += result.seconds
        return f"Slowest, of {total:,.1f} s in detectors: {', '.join(named)}."

    def title(self, result: Result) -> str:
        """The title, and the detector if the test ran several on that data."""
        alone = self._titles[result.test, result.name] == 1
        return title(result) if alone else f"{title(result)}: {result.detector}"

    def label(self, result: Result) -> str:
        """The title, with as much of its module's path as it takes to tell it from others."""
        return self.module_label(result.test) + self.title(result).split("::", 1)[-1]

    def module_label(self, test: str) -> str:
        module, function = _module_and_function(test)
        namesakes, name = self._modules[function], PurePosixPath(module).name
        if namesakes.total() == 1:
            return ""
        return f"{name if namesakes[name] == 1 else module}::"

    def shown(self, detail: Detail) -> Iterator[tuple[Result, list[Row]]]:
        """The results worth their own place at this detail, each with its scores worth one."""
        for result in self._split(detail)[0]:
            scores = [each for each in result.scores if _stands_out(result, each)]
            yield result, in_order(result.scores if detail is Detail.ALL else scores)

    def folded(self, detail: Detail) -> Iterator[tuple[str, list[Row]]]:
        """For each test function, the means over the results that are too many to list."""
        groups: dict[str, list[Result]] = {}
        for result in self._split(detail)[1]:
            groups.setdefault(result.test.partition("[")[0], []).append(result)
        for test, results in groups.items():
            name = self.module_label(test) + _module_and_function(test)[1]
            yield f"{name}: mean of {len(results):,}", list(_means(results))

    @cached_property
    def _news(self) -> list[Result]:
        return list(filter(_is_news, self.results))

    @cached_property
    def _titles(self) -> Counter[tuple[str, str]]:
        return Counter((result.test, result.name) for result in self.results)

    @cached_property
    def _modules(self) -> dict[str, Counter[str]]:
        """For each test function's name, the file names of the modules that have one."""
        modules: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for module, function in {_module_and_function(result.test) for result in self.results}:
            modules[function][PurePosixPath(module).name] += 1
        return modules

    def _split(self, detail: Detail) -> tuple[list[Result], list[Result]]:
        wanted = self._news if detail is Detail.MOVED else self.results
        if detail is Detail.ALL or len(wanted) <= FOLD_ABOVE:
            return wanted, []
        listed: list[Result] = []
        routine: list[Result] = []
        for result in wanted:
            (routine if _is_routine(result) else listed).append(result)
        return listed, routine


def is_suite(result: Result) -> bool:
    return bool(result.scores) and not result.scores[0].dataset


def title(result: Result) -> str:
    return check_title(result.test, result.name)


def node_of(key: Key) -> str:
    """A stored baseline's test. Its file does not say what the module's suffix is."""
    return f"{key.module}::{key.test}"


def entry_title(key: Key) -> str:
    return check_title(node_of(key), key.check)


def status(result: Result) -> str:
    return f"{result.outcome}, accepted" if result.accepted else str(result.outcome)


def tone(outcome: Outcome) -> str:
    if outcome in (Outcome.ERROR, Outcome.REGRESSED, Outcome.CONSTANT):
        return "bad"
    if outcome.fails or outcome is Outcome.MOVED_SCORES:
        return "warn"
    return "good" if outcome is Outcome.IMPROVED else "plain"


def notes(result: Result) -> list[str]:
    """What there is to say about a whole check: its summary, its error, advice and warnings."""
    # The causes of a drop also go through its events, for which a table has no room.
    said = result.notes if result.outcome is Outcome.REGRESSED else result.causes
    lines = [result.summary, *said, *result.loosened]
    if result.seeding == "unrepeatable" or (result.seed_effect and result.outcome.moved):
        lines.append(f"{result.detector or 'detector'}: {result.seed_effect}")
    return list(dict.fromkeys(filter(None, lines)))


def severity(score: Row) -> tuple[int, float]:
    """Sorts the worst first: by outcome, and then by the change as a share of its range."""
    return score.outcome.urgency, -abs(score.share) if score.outcome.moved else 0.0


def in_order(scores: Sequence[Row]) -> list[Row]:
    """A suite's own scores, then its datasets from the most urgent, each kept together."""
    worst: dict[str, tuple[int, float]] = {}
    for score in scores:
        place = severity(score)
        worst[score.dataset] = min(worst.get(score.dataset, place), place)
    return sorted(scores, key=lambda each: (bool(each.dataset), worst[each.dataset], each.dataset))


def _module_and_function(test: str) -> tuple[str, str]:
    function = test.partition("[")[0]
    module, _, name = function.partition("::")
    return (module, name) if name else ("", function)


def _place(result: Result) -> tuple[int, float, str, str, str]:
    moved = result.scores if result.outcome.moved else ()
    share = min(map(severity, moved), default=(0, 0.0))[1]
    return result.outcome.urgency, share, result.test, result.name, result.detector


def _is_news(result: Result) -> bool:
    flagged = result.failed or result.accepted or bool(result.loosened)
    return flagged or result.outcome.moved or result.outcome is Outcome.MOVED_SCORES


def _is_routine(result: Result) -> bool:
    ordinary = result.outcome is Outcome.NEW or not (result.outcome.moved or result.failed)
    return ordinary and not (is_suite(result) or result.notes or result.loosened)


def _stands_out(result: Result, score: Row) -> bool:
    if not score.dataset or not is_suite(result):
        return True
    flagged = score.note == CONSTANT and result.outcome is not Outcome.CONSTANT
    return flagged or score.outcome in (Outcome.REGRESSED, Outcome.IMPROVED)


def _means(results: list[Result]) -> Iterator[Row]:
    by_metric: dict[tuple[str, str], list[Row]] = {}
    for result in results:
        for score in result.scores:
            if score.now is not None:
                by_metric.setdefault((score.metric, score.unit), []).append(score)

    def mean(values: list[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return fmean(known) if len(known) == len(values) else None

    for (metric, unit), scores in by_metric.items():
        flagged = sum(score.note in (AT_CHANCE, CONSTANT) for score in scores)
        yield Row(
            "",
            metric,
            min((score.outcome for score in scores), key=lambda outcome: outcome.urgency),
            now=mean([score.now for score in scores]),
            baseline=mean([score.baseline for score in scores]),
            chance=mean([score.chance for score in scores]),
            note=AT_CHANCE if flagged else "",
            unit=unit,
        )
