import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

MIRROR = os.environ.get("TADEVAL_MIRROR")


@pytest.fixture(autouse=True)
def _no_real_hosts(monkeypatch, tmp_path_factory):
    """Every test starts offline, with no mirror, and away from the user's cache."""
    monkeypatch.delenv("TADEVAL_MIRROR", raising=False)
    monkeypatch.setenv("TADEVAL_OFFLINE", "1")
    monkeypatch.setenv("TADEVAL_DATA_DIR", str(tmp_path_factory.getbasetemp() / "data-cache"))


@pytest.fixture
def mirror(monkeypatch):
    """The folder of real benchmark files, which the product now reads from."""
    if not MIRROR or not Path(MIRROR).is_dir():
        pytest.skip("needs real benchmark files: set TADEVAL_MIRROR to a folder that holds them")
    monkeypatch.setenv("TADEVAL_MIRROR", MIRROR)
    return Path(MIRROR)
