import tomllib
from pathlib import Path

import pytest_tadeval


def test_the_package_knows_the_version_that_it_is_released_under():
    settings = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))
    assert pytest_tadeval.__version__ == settings["project"]["version"]
