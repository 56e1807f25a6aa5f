"""What `history`, the leaderboard and the reports cost as a project grows.

python -m tests.benchmarks.reports [history] [leaderboard] [views]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import msgspec

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import DatasetRecord, Record
from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.reports.views import document, markdown, spreadsheet, terminal
from pytest_tadeval.verdict.result import Outcome, Result, Row
from tests.benchmarks.timing import fastest

METRICS = ("auroc", "affiliation_precision", "affiliation_recall")
COMMITS, CHECKS, SEEDS = 500, 100, 20


@cache
def entry(level):
    """The text of a baseline, of which a few dozen are enough to fill a history."""
    draw = random.Random(level)
    values = {
        metric: tuple(round(0.8 + level / 2000 + draw.gauss(0, 0.01), 6) for _ in range(SEEDS))
        for metric in METRICS
    }
    part = DatasetRecord(data="114883ebedd1", protocol={"warmup": 256}, alerts="", metrics=values)
    record = Record(detector="Trees", seeding="seeded", first_seed=0, datasets={"pump": part})
    text = formats.render({"test": {"pump": record}})
    return text[text.index(b'{\n      "pump"') : text.rindex(b"\n  }")]


def repository(folder, files, changed):
    """Each commit changes this many of the checks, which are spread over so many files."""
    draw, levels = random.Random(0), [0] * CHECKS
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    with subprocess.Popen(
        ["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE
    ) as git:
        for commit in range(COMMITS):
            touched = draw.sample(range(CHECKS), changed if commit else CHECKS)
            for check in touched:
                levels[check] = (levels[check] + draw.randrange(1, 60)) % 60
            git.stdin.write(b"commit refs/heads/main\ncommitter A <a@example.org> 0 +0000\n")
            git.stdin.write(b"data 9\nStep %04d\n" % commit)
            for file in {check % files for check in touched}:
                checks = range(file, CHECKS, files)
                tests = b",".join(
                    b'"test_%d[%d]": %s' % (file, it, entry(levels[it])) for it in checks
                )
                content = b'{"format": 3, "tests": {%s}}' % tests
                git.stdin.write(b"M 644 inline tad_baselines/test_it/test_%d.json\n" % file)
                git.stdin.write(b"data %d\n%s\n" % (len(content), content))


def timed(folder, *command):
    """The wall and the CPU seconds of a process and of all that it starts."""
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])
    return f"{time.perf_counter() - start:5.2f} s ({cpu:5.2f} s of CPU)"


def history():
    print(f"history of {COMMITS} commits and {CHECKS} checks of {SEEDS} seeds, as a whole process")
    ours = sys.executable, "-m", "pytest_tadeval", "history"
    for files, changed in ((100, 1), (1, 1), (10, 5), (10, 100)):
        with tempfile.TemporaryDirectory() as folder:
            repository(folder, files, changed)
            print(f"  {files:3} files, {changed:3} checks a commit: {timed(folder, *ours)}", end="")
            print(f", --html {timed(folder, *ours, '--html', str(Path(folder, 'page.html')))}")


def results(detectors, datasets):
    draw = random.Random(0)
    return [
        Result(
            name := f"set{dataset}",
            Outcome.UNCHANGED,
            tuple(Row(name, it, Outcome.UNCHANGED, draw.random(), 0.8, 0.01) for it in METRICS),
            f"test_it.py::test_it[{name}-{detector}]",
            f"Detector{detector}",
            inputs={name: "114883ebedd1"},
        )
        for detector in range(detectors)
        for dataset in range(datasets)
    ]


def verbose(found):
    return terminal.render(ScoreTable(found), Detail.ALL)


def leaderboard():
    print("pytest -vv with many detectors")
    for datasets in (1, 25):
        for detectors in (500, 2000):
            found = results(detectors, datasets)
            seconds = fastest(partial(verbose, found), least=1, budget=0.5)
            size = f"{detectors:5,} detectors on {datasets:2} datasets"
            each = (
                f"{1e6 * seconds / len(found):4.0f} µs and {len(verbose(found)) / len(found):.1f}"
            )
            print(f"  {size}: {seconds:5.2f} s, or {each} lines a check")


def views():
    found = results(50, 100)
    unit = fastest(lambda: msgspec.json.decode(msgspec.json.encode(found), type=list[Result]))
    print(f"5,000 checks, against {1e3 * unit:.0f} ms to send their results to the main process")
    for name, render in {
        "pytest": partial(terminal.render, detail=Detail.MOVED),
        "--tad-baseline": partial(terminal.render, detail=Detail.NORMAL),
        "--tad-baseline -v": partial(terminal.render, detail=Detail.ALL),
        "Markdown": markdown.render,
        "CSV": spreadsheet.render,
        "JSON": document.render,
    }.items():
        seconds = fastest(lambda render=render: render(ScoreTable(found)))
        print(f"  {name:18} {1e3 * seconds:5.0f} ms {seconds / unit:6.1f} times")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("history", "leaderboard", "views"):
        {"history": history, "leaderboard": leaderboard, "views": views}[part]()
