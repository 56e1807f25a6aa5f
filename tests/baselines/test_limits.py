"""A huge, damaged baseline is refused quickly, in a process whose memory and time are capped."""

import subprocess
import sys

import pytest

pytest.importorskip("resource")

READER = """
import resource, sys
from pathlib import Path
from pytest_tadeval.baselines.store import Store
from pytest_tadeval.errors import BaselineError

resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2)
try:
    Store(Path(sys.argv[1])).entries("big.json")
except BaselineError as error:
    print(error)
"""
TESTS = b'{"format": 1, "tests": '
EVENTS = TESTS + b'{"t": {"c": {"datasets": {"d": {"events": {"auroc": ['
END = b"0]}}}}}}}"
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("start", "repeated", "end", "said"),
    [
        (TESTS + b"[", b"[],", b"[]]}", "over the limit"),
        (EVENTS, b"0.12345, ", b"", "truncated"),
        pytest.param(EVENTS, b"0,", END, "over the limit", marks=slow),
        pytest.param(EVENTS, b"0.0, ", END, "missing required field", marks=slow),
        pytest.param(TESTS + b"[", b"0.12345, ", b"0]}", "Expected `object`", marks=slow),
        pytest.param(TESTS + b"{", b'"a": {}, ', b'"b": {}}}', "over the limit", marks=slow),
        pytest.param(TESTS + b'{}, "', b"name", b'": 0}', "unknown field", marks=slow),
    ],
    ids=["empty lists", "cut off", "dense", "incomplete", "wrong type", "many names", "long name"],
)
def test_240_megabytes(tmp_path, start, repeated, end, said):
    path = tmp_path / "big.json"
    with path.open("wb") as file:
        file.writelines([start, *[repeated * (10**6 // len(repeated))] * 240, end])
    done = subprocess.run([sys.executable, "-c", READER, tmp_path], capture_output=True, text=True)
    path.unlink()
    assert done.stdout.startswith("big.json "), done.stderr
    assert said in done.stdout
    assert len(done.stdout) < 400
