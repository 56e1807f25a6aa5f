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

TESTS = [(module, name, n) for module in "ab" for name in "xy" for n in range(2)]
HEADER = """
import os, pytest
from pytest_tadeval import Run
if os.environ["MISHAP"] == "collection error" and __name__ == "test_a": raise ImportError
if os.environ["MISHAP"] == "module skip" and __name__ == "test_a":
    pytest.skip("", allow_module_level=True)
"""
TEST = """
@pytest.mark.parametrize("n", {numbers})
def test_{name}(n, tad_baseline):
    if n and os.environ["MISHAP"] == "interrupt": raise KeyboardInterrupt
    if n and os.environ["MISHAP"] == "kill in a test": os.kill(os.getpid(), 9)
    assert not (n and os.environ["MISHAP"] == "failure")
    scores = [0, 1, 2, 3, {level} + 0.5]
    tad_baseline.check(Run.from_scores([0, 0, 0, 0, 1], scores), metrics="auroc")
"""
FLAGS = [[], ["--tad-baseline"], ["--tad-update"], ["--tad-prune"], ["--tad-update", "--tad-prune"]]
PARTS = [[], [], [], ["-x"], ["--lf"], ["-k", "x"], ["-k", "not 1"], ["test_a.py::test_x[0]"]]
MISHAPS = ["collection error", "module skip", "interrupt", "kill in a test", "failure"]
MISHAPS += ["kill in fsync", "kill in replace", *[""] * 7]


def write_modules(folder, live, level):
    for module in "ab":
        path = folder / f"test_{module}.py"
        numbers = {
            name: [n for *test, n in sorted(live) if test == [module, name]] for name in "xy"
        }
        tests = [TEST.format(name=k, numbers=v, level=level) for k, v in numbers.items() if v]
        path.unlink(missing_ok=True)
        if tests:
            path.write_text(HEADER + "".join(tests))


def run_pytest(folder, args, mishap, survives):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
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


def stored(folder):
    return {
        (path.parent.name[-1], test[5], int(test[7])): checks
        for path in folder.glob("tad_baselines/*/*.json")
        for test, checks in json.loads(path.read_bytes())["tests"].items()
    }


def sequence(folder, seed, seen):
    rng = random.Random(seed)
    folder.mkdir()
    (folder / "pytest.ini").write_text("[pytest]")
    live, level = set(rng.sample(TESTS, 6)), 2
    steps = [(["--tad-update"], [], "")]
    steps += [(rng.choice(FLAGS), rng.choice(PARTS), rng.choice(MISHAPS)) for _ in range(5)]
    for flags, part, mishap in steps:
        write_modules(folder, live, level)
        before = stored(folder)
        status = run_pytest(folder, flags + part, mishap, rng.randrange(2))
        after = stored(folder)
        step = (seed, flags, part, mishap, status)
        assert status not in (3, 99), step
        assert before.keys() - after.keys() <= (
            set(TESTS) - live if "--tad-prune" in flags else set()
        ), step
        if "--tad-update" not in flags:
            assert all(after[test] == before[test] for test in before.keys() & after.keys()), step
        elif status == 0 and not part and not mishap:
            assert after.keys() >= live, step
        seen.update(runs=1, kills=status < 0, pruned=len(before.keys() - after.keys()))
        live ^= set(rng.sample(TESTS, rng.randrange(3)))
        level = rng.choice([level, 1, 2, 3])


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    seen = Counter()
    for seed in range(int(sys.argv[2])):
        sequence(Path(sys.argv[1], str(seed)), seed, seen)
    assert seen["pruned"], "no sequence pruned anything, so nothing was tested"
    print(f"{sys.argv[2]} sequences: {dict(seen)}")
