import pytest

from pytest_tadeval.commands import main


@pytest.fixture
def command(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def run(*args):
        capsys.readouterr()
        status = main(args)
        return status, "".join(capsys.readouterr())

    return run
