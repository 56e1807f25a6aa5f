"""The text of a failed check. It fits one screen, however many events or datasets there are."""

import numpy as np

from pytest_tadeval.baselines.record import EventScores
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.verdict.result import Outcome, Result, Score
from pytest_tadeval.wording import aligned, count, number, printable

_DROPS_SHOWN = 7
# A change smaller than this in an event's precision, recall or AUROC is not worth a line.
_NOTABLE = 0.02
_QUALITIES = ("recall", "precision", "auroc")

_HEADLINES = {
    Outcome.REGRESSED: "{detector} got worse on {name}",
    Outcome.CONSTANT: "{detector} gives constant scores on {name}",
    Outcome.NOT_COMPARABLE: "{detector} on {name} is not comparable with its baseline",
    Outcome.NEW: "{detector} on {name} has no baseline",
}


def explain(result: Result, *advice: str) -> str:
    """What went wrong and where, then what to do."""
    headline = _HEADLINES[result.outcome].format(detector=result.detector, name=result.name)
    drops = [score for score in result.scores if score.outcome is Outcome.REGRESSED]
    if drops:
        facts = (count(result.runs, "run"), result.seed_effect)
        headline += f" ({'; '.join(filter(None, facts))})"
    paragraphs = [[f"{headline}."], _drops(drops, len(result.inputs) > 1), result.causes, advice]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def _drops(drops: list[Score], in_suite: bool) -> list[str]:
    if not drops:
        return []
    drops = sorted(drops, key=lambda score: (bool(score.dataset), -score.loss))
    shown = drops[:_DROPS_SHOWN]
    rows = [("metric", "baseline", "now", "change", "tolerance", "on" if in_suite else "")]
    rows += [
        (
            score.metric,
            score.baseline_text,
            score.now_text,
            number(score.change, signed=True),
            number(score.tolerance),
            (score.dataset or "the whole suite") if in_suite else "",
        )
        for score in shown
    ]
    lines = [f"  {line}" for line in aligned(rows, "llrrrl")]
    if hidden := len(drops) - len(shown):
        lines.append(f"  and {count(hidden, 'smaller drop')}, all in the score table")
    undefined = {score.metric: score.note for score in shown if score.now is None}
    return lines + [f"{metric} is undefined now: {why}." for metric, why in undefined.items()]


def worsened_events(before: EventScores, now: EventScores) -> list[int]:
    """The events that got worse: the newly missed ones, then the rest by how much they lost."""
    losses = np.nan_to_num([_lost(before, now, name) for name in _QUALITIES]).clip(min=0)
    missed = _lost(before, now, "found") >= 0.5
    order = np.lexsort((-losses.sum(axis=0), ~missed))
    return [int(event) for event in order[(missed | (losses.max(axis=0) >= _NOTABLE))[order]]]


def _lost(before: EventScores, now: EventScores, name: str) -> Floats:
    was, is_now = (np.array(getattr(each, name), dtype=np.float64) for each in (before, now))
    return was - is_now


def what_happened(before: EventScores, now: EventScores, event: int) -> str:
    """Say in a few words how one event got worse, with the quality that fell most."""

    def pair(name: str) -> tuple[float, float]:
        was, is_now = getattr(before, name)[event], getattr(now, name)[event]
        return (np.nan if was is None else was, np.nan if is_now is None else is_now)

    found, delay, false_alerts = pair("found"), pair("delay"), pair("false_alerts")
    signs = []
    if found[0] - found[1] >= 0.5:
        signs.append("missed now" if found[1] == 0 else f"missed now in {1 - found[1]:.0%} of runs")
    elif delay[1] - delay[0] >= 1:
        signs.append(f"found {count(delay[1] - delay[0], 'point')} later")
    if false_alerts[1] - false_alerts[0] >= max(1, 0.1 * false_alerts[0]):
        signs.append(f"{count(false_alerts[1] - false_alerts[0], 'new false alert')} around it")
    fell = max(_QUALITIES, key=lambda name: float(np.nan_to_num(pair(name)[0] - pair(name)[1])))
    plain = {"recall": "alerts cover it less", "precision": "alerts are further from it"}
    words = ", ".join(signs) or plain.get(fell, "its scores rank lower")
    was, is_now = pair(fell)
    return f"{words} ({fell} {was:.2f} -> {is_now:.2f})"
