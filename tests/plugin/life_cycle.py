"""Random sequences of edits and real pytest runs, each in a fork that may be killed.

Usage: life_cycle.py FOLDER SEQUENCES. It fails if a live test's baseline is lost or altered.
"""

import json
import os
import random
import signal
import sys
from collections import Counter
from pathlib import Path

import filelock  # noqa: F401 (imported once here, and not in each fork)
import pytest
import tabulate  # noqa: F401

import pytest_tadeval.plugin.guard
import pytest_tadeval.plugin.summary  # noqa: F401

# Two folders hold a module of one name, and two of its functions differ only in case.
FOLDERS, NAMES = "ab", "xXy"
TESTS = [(folder, name, n) for folder in FOLDERS for name in NAMES for n in range(2)]
HEADER = """
import os, pytest
from pytest_tadeval import Run
MISHAP = os.environ["MISHAP"]
if MISHAP == "collection error" and {folder!r} == "a": raise ImportError
if MISHAP == "module skip" and {folder!r} == "a": pytest.skip("", allow_module_level=True)
"""
TEST = """
@pytest.mark.parametrize("n", {numbers})
def test_{name}(n, tad_baseline):
    if n and MISHAP == "interrupt": raise KeyboardInterrupt
    if n and MISHAP == "kill in a test": os.kill(os.getpid(), 9)
    if n and MISHAP == "skip": pytest.skip("")
    if n and MISHAP == "xfail": pytest.xfail("")
    assert not (n and MISHAP == "failure")
    scores = [1] * 5 if MISHAP == "constant" else [0, 1, 2, 3, {level} + 0.5]
    tad_baseline.check(Run.from_scores([0, 0, 0, 0, 1], scores), metrics="auroc")
"""
FLAGS = [[], ["--tad-baseline"], ["--tad-update"], ["--tad-prune"]]
FLAGS += [["--tad-update", "--tad-prune"]] * 2 + [["--tad-refresh", "--tad-prune"]]
PARTS = [[], [], [], ["-x"], ["--lf"], ["-k", "x"], ["-k", "not 1"], ["a/test_det.py::test_x[0]"]]
MISHAPS = ["collection error", "module skip", "interrupt", "kill in a test", "failure", "skip"]
MISHAPS += ["xfail", "constant", "kill in fsync", "kill in replace", *[""] * 7]


def write_modules(root, live, names, level):
    for folder in FOLDERS:
        path = root / folder / "test_det.py"
        numbers = {it: [n for *test, n in sorted(live) if test == [folder, it]] for it in NAMES}
        tests = [
            TEST.format(name=names[folder, name], numbers=numbers[name], level=level)
            for name in NAMES
            if numbers[name]
        ]
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        if tests:
            path.write_text(HEADER.format(folder=folder) + "".join(tests))


def respell(root, rng):
    """Change the case of a baseline's file or folder, as a disk that ignores case lets happen."""
    paths = sorted(root.glob("*/tad_baselines/*")) + sorted(root.glob("*/tad_baselines/*/*.json"))
    for path in rng.sample(paths, min(len(paths), 1)):
        path.rename(path.with_stem(path.stem.swapcase()))


def run_pytest(folder, args, mishap, survives):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    signal.alarm(60)  # A run that hangs must fail the sequence.
    os.chdir(folder)
    os.environ.update(MISHAP=mishap, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1), os.dup2(silence, 2)
    if (name := mishap.removeprefix("kill in ")) in ("fsync", "replace"):
        real, calls = getattr(os, name), iter(range(survives))

        def deadly(*args):
            if next(calls, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)
            return real(*args)

        setattr(os, name, deadly)
    try:
        os._exit(pytest.main(["-p", "tadeval", "--assert=plain", "--tb=no", *args]))
    finally:
        os._exit(99)


def stored(root):
    """The entries by folder, function and parameter."""
    return {
        (path.parts[-4], test[5:-3], int(test[-2])): checks
        for path in root.glob("*/tad_baselines/*/*.json")
        for test, checks in json.loads(path.read_bytes())["tests"].items()
    }


def auroc(checks):
    [record] = checks.values()
    return record["means"]["auroc"]


def sequence(root, seed, seen):
    rng = random.Random(seed)
    # With the rootdir beside the tests, both modules have the same node ids.
    ini = root / rng.choice(["pytest.ini", "ci/pytest.ini"])
    ini.parent.mkdir(parents=True)
    # Under tox, all sequences would otherwise share one cache, and with it the tests of --lf.
    ini.write_text("[pytest]\naddopts = --import-mode=importlib\ncache_dir = .pytest_cache")
    live, level = set(rng.sample(TESTS, 8)), 2
    names = {(folder, name): name for folder, name, _ in TESTS}
    steps = [(["--tad-update"], [], "")]
    steps += [(rng.choice(FLAGS), rng.choice(PARTS), rng.choice(MISHAPS)) for _ in range(5)]
    for flags, part, mishap in steps:
        write_modules(root, live, names, level)
        paths = [] if "::" in "".join(part) else list(FOLDERS)
        before = stored(root)
        status = run_pytest(root, ["-c", str(ini), *flags, *part, *paths], mishap, rng.randrange(2))
        after = stored(root)
        step = (seed, flags, part, mishap, status)
        current = {test: (test[0], names[test[:2]], test[2]) for test in live}
        assert status not in (3, 99, -signal.SIGALRM), step
        for folder, name, n in before.keys() - after.keys():
            # Of a live test, only an entry under an old name may go, and only for a new one.
            test = (folder, name[0], n)
            assert "--tad-prune" in flags, step
            assert test not in live or current[test] in after, step
        if "--tad-refresh" in flags:
            kept = before.keys() & after.keys()
            assert all(auroc(after[test]) >= auroc(before[test]) for test in kept), step
        elif "--tad-update" not in flags:
            assert all(after[test] == before[test] for test in before.keys() & after.keys()), step
        elif status == 0 and not part and not mishap:
            assert after.keys() >= set(current.values()), step
            assert not list(root.rglob("*.draft")), step
        files = [str(path).casefold() for path in root.glob("*/tad_baselines/*/*.json")]
        assert len(set(files)) == len(files), step
        seen.update(runs=1, kills=status < 0, pruned=len(before.keys() - after.keys()))
        live ^= set(rng.sample(TESTS, rng.randrange(3)))
        level = rng.choice([level, 1, 2, 3])
        if rng.random() < 0.5:
            names[rng.choice(sorted(names))] += "_renamed"
        if rng.random() < 0.3:
            respell(root, rng)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    seen = Counter()
    for seed in range(int(sys.argv[2])):
        sequence(Path(sys.argv[1], str(seed)), seed, seen)
    assert seen["pruned"], "no sequence pruned anything, so nothing was tested"
    print(f"{sys.argv[2]} sequences: {dict(seen)}")
