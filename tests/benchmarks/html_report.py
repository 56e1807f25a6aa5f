"""How long the HTML report takes to make and to open: python -m tests.benchmarks.html_report"""

import tempfile
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.reports.html.drawings import plots
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.reports.writing import write_report
from pytest_tadeval.streaming import evaluate
from pytest_tadeval.verdict.check import check
from pytest_tadeval.verdict.tolerances import CheckSettings
from tests.reports.html import browser
from tests.reports.html.tables import recorded

TARGET_SECONDS = 5


class Distance:
    """Scores a point by its first feature, with noise if it is `dulled`."""

    def __init__(self, dulled):
        self.dulled = dulled
        self.noise = 0.1

    def learn_one(self, x):
        self.noise = (self.noise * 997 + 0.123) % 1

    def score_one(self, x):
        return next(iter(x.values())) + 8 * self.dulled * self.noise


def dataset(points, features, events):
    labels = np.arange(points) % (points // events) >= points // events * 0.95
    values = np.random.default_rng(0).normal(size=(points, features))
    values[:, 0] += 3 * labels + np.sin(np.arange(points) / 50)
    stamps = np.datetime64("2020-01-01T00:00") + np.arange(points)
    return Dataset("series", values, labels, timestamps=stamps)


def checked(data, *, dulled):
    """A result, its plots, and the CPU seconds that the plots took."""
    limits, healthy = CheckSettings(seeds=1), evaluate(Distance(False), data)
    stored = recorded(healthy, settings=limits)
    done = check(evaluate(Distance(True), data) if dulled else healthy, stored, limits)
    result = done.result
    assert result.failed == dulled
    start = time.process_time()
    drawn = plots(result, *done.compared, values=True)
    return result, drawn, time.process_time() - start


def open_and_switch(chromium, path):
    """The page's CPU seconds until the worst check is drawn, and then until a click draws one."""
    with browser.opened(chromium, path) as tab:
        tools = tab.page.context.new_cdp_session(tab.page)
        tools.send("Performance.enable")

        def seconds():
            measures = tools.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in measures if each["name"] == "ProcessTime")

        opening = seconds()
        tab.click("#checks tbody tr:last-child a")
        assert not tab.problems, tab.problems
        return opening, seconds() - opening


def main():
    if reason := browser.missing():
        raise SystemExit(f"This benchmark {reason}.")
    usual = (10_000, 1, 5)
    cases = {
        "2 checks of 10,000 points": (usual, 2, False),
        "500 checks, unchanged": (usual, 500, False),
        "500 checks, all regressed": (usual, 500, True),
        "5,000 checks, unchanged": (usual, 5000, False),
        "5 million points": ((5_000_000, 1, 50), 2, True),
        "1,000 features": ((10_000, 1000, 5), 2, True),
        "10,000 events": ((1_000_000, 1, 10_000), 2, True),
    }
    print(
        f"{'':28}{'CPU s/plot':>11}{'kB/plot':>9}{'write s':>9}{'MB':>6}{'open s':>8}{'next s':>8}"
    )
    with tempfile.TemporaryDirectory() as folder, browser.chromium() as chromium:
        path = Path(folder, "report.html")
        for name, (shape, checks, dulled) in cases.items():
            result, drawn, plotting = checked(dataset(*shape), dulled=dulled)
            results = [replace(result, test=f"test_{number}") for number in range(checks)]
            start = time.process_time()
            write_report(ScoreTable(results, [drawn] * checks), path)
            writing = time.process_time() - start
            opening, switching = open_and_switch(chromium, path)
            print(
                f"{name:28}{plotting:11.3f}{len(drawn) / 1e3:9.0f}{writing:9.2f}"
                f"{path.stat().st_size / 1e6:6.0f}{opening:8.2f}{switching:8.2f}"
            )
    print(f"All times are CPU seconds. Target: 500 checks open in under {TARGET_SECONDS} s.")


if __name__ == "__main__":
    main()
