"""The text of a failed check. It fits one screen, however many events or datasets there are."""

from collections.abc import Sequence

from pytest_tadeval.baselines.record import WHOLE_SUITE
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import COST_METRICS, aligned, count, printable

_ROWS_SHOWN = 6

_HEADLINES = {
    Outcome.REGRESSED: "{detector} got worse on {name}",
    Outcome.CONSTANT: "{detector} gives constant scores on {name}",
    Outcome.NOT_COMPARABLE: "{detector} on {name} is not comparable with its baseline",
    Outcome.NEW: "{detector} on {name} has no baseline",
}
_INEXACT = "{detector} changed on {name}: the check is exact, and its outcome is '{outcome}'"


def explain(result: Result, *advice: str) -> str:
    """What went wrong and where, then what to do."""
    names = {"detector": result.detector, "name": result.name, "outcome": result.outcome}
    headline = _HEADLINES.get(result.outcome, _INEXACT).format(**names)
    if result.summary.startswith("Better") and result.outcome is Outcome.REGRESSED:
        headline, lead = f"{result.summary}: {result.detector} on {result.name}", []
    else:
        lead = [f"{result.summary}."] if result.summary else []
    if result.outcome.fails:
        rows = [score for score in result.scores if score.outcome is Outcome.REGRESSED]
    else:
        rows = [score for score in result.scores if score.change]
    rows = [score for score in rows if score.metric not in COST_METRICS]  # told in the causes
    if rows:
        facts = (count(result.runs, "run"), result.seed_effect)
        headline += f" ({'; '.join(filter(None, facts))})"
    table = _table(rows, in_suite=len(result.inputs) > 1)
    paragraphs = [[f"{headline}.", *lead], table, result.causes, advice]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def summary(scores: Sequence[Row]) -> str:
    """How a suite's means and its datasets did, if any of them moved.

    >>> rows = [("", "improved"), ("a", "regressed"), ("b", "improved"), ("c", "unchanged")]
    >>> summary([Row(name, "auroc", Outcome(outcome)) for name, outcome in rows])
    'Better on average, worse on 1 of 3 datasets, better on 1'
    """
    scores = [score for score in scores if score.metric not in COST_METRICS]
    means = {score.outcome for score in scores if score.dataset == WHOLE_SUITE}
    datasets = {score.dataset for score in scores} - {WHOLE_SUITE}
    worse = {it.dataset for it in scores if it.outcome is Outcome.REGRESSED} & datasets
    better = ({it.dataset for it in scores if it.outcome is Outcome.IMPROVED} & datasets) - worse
    trends = {Outcome.IMPROVED: "better", Outcome.REGRESSED: "worse"}
    moves = [word for outcome, word in trends.items() if outcome in means]
    if not means or not datasets or not (moves or worse or better):
        return ""
    trend = "mixed" if len(moves) > 1 else moves[0] if moves else "level"
    parts = [f"worse on {len(worse):,}"] * bool(worse) + [f"better on {len(better):,}"] * bool(
        better
    )
    if parts:
        parts[0] += f" of {count(len(datasets), 'dataset')}"
    return ", ".join([f"{trend.capitalize()} on average", *parts])


def _table(scores: list[Row], *, in_suite: bool) -> list[str]:
    if not scores:
        return []
    scores = sorted(scores, key=lambda score: (bool(score.dataset), -score.share))
    shown = scores[:_ROWS_SHOWN]
    rows = [("metric", "baseline", "now", "change", "tolerance", "on" if in_suite else "")]
    rows += [
        (
            score.metric,
            score.baseline_text,
            score.now_text,
            score.change_text,
            score.text(score.tolerance),
            (score.dataset or "the whole suite") if in_suite else "",
        )
        for score in shown
    ]
    lines = [f"  {line}" for line in aligned(rows, "llrrrl")]
    if hidden := len(scores) - len(shown):
        noun = "drop" if scores[-1].outcome is Outcome.REGRESSED else "change"
        lines.append(f"  and {count(hidden, f'smaller {noun}')}, all in the score table")
    undefined = {score.metric: score.note for score in shown if score.now is None}
    return lines + [
        f"{metric} is undefined now: {why.rstrip('.')}." for metric, why in undefined.items()
    ]
