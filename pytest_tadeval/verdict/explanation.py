"""The text of a failed check. It fits one screen, however many events or datasets there are."""

from pytest_tadeval import wording
from pytest_tadeval.verdict.result import Outcome, Result, Score

_DROPS_SHOWN = 7

_HEADLINES = {
    Outcome.REGRESSED: "{detector} got worse on {name}",
    Outcome.CONSTANT: "{detector} gives constant scores on {name}",
    Outcome.NOT_COMPARABLE: "{detector} on {name} is not comparable with its baseline",
    Outcome.NEW: "{detector} on {name} has no baseline",
}

_SEEDING = {
    "deterministic": "; its seed has no effect",
    "unrepeatable": "; its scores differ for the same seed",
}


def explain(result: Result, *advice: str) -> str:
    """What went wrong and where, then what to do."""
    headline = _HEADLINES[result.outcome].format(detector=result.detector, name=result.name)
    drops = [score for score in result.scores if score.outcome is Outcome.REGRESSED]
    if drops:
        headline += f" ({wording.count(result.runs, 'run')}{_SEEDING.get(result.seeding, '')})"
    paragraphs = [[f"{headline}."], _drops(drops, len(result.inputs) > 1), result.causes, advice]
    return "\n\n".join("\n".join(map(wording.printable, lines)) for lines in paragraphs if lines)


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
            wording.number(score.change, signed=True),
            wording.number(score.tolerance),
            (score.dataset or "the whole suite") if in_suite else "",
        )
        for score in shown
    ]
    lines = [f"  {line}" for line in wording.aligned(rows, "llrrrl")]
    if hidden := len(drops) - len(shown):
        lines.append(f"  and {wording.count(hidden, 'smaller drop')}, all in the score table")
    undefined = {score.metric: score.note for score in shown if score.now is None}
    return lines + [f"{metric} is undefined now: {why}." for metric, why in undefined.items()]
