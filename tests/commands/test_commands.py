import subprocess
import sys

import pytest

from pytest_tadeval import __version__


def test_the_module_runs_as_a_program():
    command = [sys.executable, "-m", "pytest_tadeval", "datasets", "synthetic/spikes", "odds/wbc"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[1].split()[:3] == ["synthetic/spikes", "built", "in"]
    assert lines[2].split()[2:4] == ["kB", "missing"]


def test_the_version_is_printed(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        command("--version")
    assert capsys.readouterr().out == f"tadeval {__version__}\n"


def test_fetch_fills_the_cache_from_a_mirror(command, mirror, monkeypatch, tmp_path):
    monkeypatch.setenv("TADEVAL_DATA_DIR", str(tmp_path))
    assert command("fetch", "odds/wbc")[0] == 0
    monkeypatch.delenv("TADEVAL_MIRROR")
    assert "cached" in command("datasets", "odds/wbc")[1]


def test_bad_input_is_one_line_and_status_2(command):
    status, said = command("fetch", "odds/wcb")
    assert (status, said.count("\n")) == (2, 1)
    assert "odds/wbc" in said
