import os
import shutil
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import settings

from tests.tracing import untraced

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

MIRROR = os.environ.get("TADEVAL_MIRROR")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    runs_long = any(item.get_closest_marker(name) for name in ("untraced", "hypothesis"))
    with untraced() if runs_long else nullcontext():
        return (yield)


@pytest.fixture(autouse=True)
def _no_real_hosts(monkeypatch, tmp_path_factory):
    """Every test starts offline, with no mirror, and away from the user's cache."""
    monkeypatch.delenv("TADEVAL_MIRROR", raising=False)
    monkeypatch.setenv("TADEVAL_OFFLINE", "1")
    monkeypatch.setenv("TADEVAL_DATA_DIR", str(tmp_path_factory.getbasetemp() / "data-cache"))


@pytest.fixture(autouse=True)
def _prompt_bars_on_stderr(monkeypatch):
    monkeypatch.setattr("pytest_tadeval.progress.terminal", None)
    monkeypatch.setattr("pytest_tadeval.progress.log", None)
    monkeypatch.setattr("pytest_tadeval.progress.DELAY_SECONDS", 0)
    monkeypatch.setattr("tqdm.tqdm.monitor_interval", 0)


@pytest.fixture(autouse=True)
def _untraced_children(monkeypatch):
    """A process that a test starts mostly imports libraries, which coverage would slow down."""
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)


@pytest.fixture
def mirror(monkeypatch):
    """The folder of real benchmark files, which the product now reads from."""
    if not MIRROR or not Path(MIRROR).is_dir():
        pytest.skip("needs real benchmark files: set TADEVAL_MIRROR to a folder that holds them")
    monkeypatch.setenv("TADEVAL_MIRROR", MIRROR)
    return Path(MIRROR)


@pytest.fixture
def project(pytester, monkeypatch):
    from tests.project import Project

    return Project(pytester, monkeypatch)


@pytest.fixture
def machine(monkeypatch):
    """Makes the cost of a run independent of real time."""
    from tests.cost_clock import installed

    return installed(monkeypatch)


class Git:
    def __init__(self, folder):
        if not shutil.which("git"):
            pytest.skip("needs git")
        self.folder = folder
        self("init", "-b", "main")
        (folder / ".git/info/exclude").write_text("__pycache__\n")

    def __call__(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        command = ["git", *identity, "-c", "commit.gpgsign=false", *args]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def commit(self):
        self("add", "-A")
        self("commit", "-m", "Change")


@pytest.fixture
def git(request):
    """A new repository in the project's folder, or else in tmp_path."""
    if "project" in request.fixturenames:
        return Git(request.getfixturevalue("project").path)
    return Git(request.getfixturevalue("tmp_path"))
