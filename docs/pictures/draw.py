"""Draw the pictures of the concept pages. Every number in them is computed by the plugin."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from river import anomaly

from pytest_tadeval import evaluate, metrics

BLUE, AMBER, RED, PINK, GREY = "#2563a8", "#fbdc9a", "#c62f2f", "#f2b8b8", "#e4e4e4"
STYLE = {
    "font.size": 10,
    "svg.fonttype": "none",
    "svg.hashsalt": "manual",
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def scored() -> Figure:
    values = np.random.RandomState(3).normal(size=200) * 0.6
    values[80:90] += 5
    values[125] -= 4
    values[160:170] += 1.2
    scores, threshold = np.abs(values), 3
    alerts = np.flatnonzero(scores >= threshold)

    figure, (top, bottom) = plt.subplots(2, figsize=(7.5, 3.2), sharex=True)
    for axes, line, name in ((top, values, "values"), (bottom, scores, "scores")):
        axes.axvspan(0, 50, color=GREY)
        axes.axvspan(79.5, 89.5, color=AMBER)
        axes.axvspan(159.5, 169.5, color=AMBER)
        axes.plot(line, color=BLUE, linewidth=1)
        axes.set(ylabel=name, yticks=[], xticks=[], xlim=(0, 200))
    for x, text in ((25, "warm-up: not counted"), (85, "event"), (165, "event")):
        top.text(x, 1.04, text, ha="center", transform=top.get_xaxis_transform())
    bottom.axhline(threshold, color=RED, linestyle="--", linewidth=1)
    bottom.plot(alerts, scores[alerts], "o", color=RED, markersize=4)
    bottom.text(2, threshold + 0.3, "threshold", color=RED)
    for x, text in ((85, "found"), (125, "false alert"), (165, "missed")):
        bottom.text(x, 7, text, ha="center")
    bottom.set(xlabel="time", ylim=(0, 8.5))
    return figure


def affiliation() -> Figure:
    labels, alerts = np.zeros((2, 300), dtype=bool)
    labels[45:55] = labels[145:155] = labels[245:255] = True
    alerts[48:52] = alerts[157:161] = alerts[288:292] = True

    figure, axes = plt.subplots(figsize=(7.5, 2.2))
    zones = metrics.affiliation(labels, alerts).events.to_dict("records")
    for zone, name in zip(zones, ("a hit", "a near miss", "a distant alert"), strict=True):
        middle = (zone["start"] + zone["stop"]) / 2
        axes.barh(1, zone["stop"] - zone["start"], left=zone["start"], height=0.6, color=AMBER)
        axes.axvline(zone["zone_stop"], color="grey", linestyle=":")
        values = f"precision {zone['precision']:.2f}, recall {zone['recall']:.2f}"
        axes.text(middle, 1.6, f"zone with {name}\n{values}", ha="center")
    axes.barh(0, 4, left=np.flatnonzero(alerts)[::4], height=0.6, color=RED)
    axes.set_yticks([0, 1], ["alerts", "events"])
    axes.set(xlabel="time", xticks=[], xlim=(0, 300), ylim=(-0.5, 2.5))
    return figure


def seeds() -> Figure:
    def aurocs(window: int, tried: range) -> list[float]:
        trees = anomaly.HalfSpaceTrees(n_trees=5, height=5, window_size=window)
        runs = evaluate(trees, "synthetic/level_shift").repeat(tried)
        return [run.metrics["auroc"] for run in runs]

    rows = {
        "a window that is too short": (aurocs(60, range(12)), RED),
        "other random numbers": (aurocs(250, range(100, 112)), BLUE),
        "the baseline": (aurocs(250, range(32)), "grey"),
    }
    figure, axes = plt.subplots(figsize=(7.5, 2))
    for row, (values, colour) in enumerate(rows.values()):
        axes.plot(values, [row] * len(values), "o", color=colour, alpha=0.6)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlabel="AUROC of river's HalfSpaceTrees, one dot for each seed", ylim=(-0.5, 2.5))
    return figure


def limits() -> Figure:
    figure, axes = plt.subplots(figsize=(7.5, 1.8))
    parts = [
        (1, 0, 2, GREY, "passes"),
        (1, 2, 8, PINK, "fails"),
        (0, 0, 2, GREY, "passes"),
        (0, 2, 3, AMBER, "may pass"),
        (0, 5, 5, PINK, "fails 9 times in 10, or more"),
    ]
    for row, left, width, colour, text in parts:
        axes.barh(row, width, left=left, height=0.7, color=colour)
        axes.text(left + width / 2, row, text, ha="center", va="center")
    axes.set_yticks([0, 1], ["random", "not random"])
    axes.set_xticks([0, 2, 5], ["0", "tolerance", "limit of a random detector"])
    axes.set(xlabel="size of the drop (not to scale)", xlim=(0, 10))
    return figure


if __name__ == "__main__":
    for draw in (scored, affiliation, seeds, limits):
        with plt.style.context(STYLE):
            path = Path(__file__).with_name(f"{draw.__name__}.svg")
            draw().savefig(path, metadata={"Date": None, "Creator": None})
