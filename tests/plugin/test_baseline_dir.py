"""Each job of a CI matrix can keep baselines of its own."""

import pytest

from pytest_tadeval.commands import main
from pytest_tadeval.commands.settings import configured_folder
from pytest_tadeval.errors import InputError
from tests.project import GUARD

OLD = ("-o", "tad_baseline_dir=baselines-1.3")
FILE = "baselines-1.3/test_it/test_guard.json"


def test_two_jobs_neither_overwrite_nor_prune_each_others_baselines(project):
    usual = project.record(GUARD, GUARD.replace("_guard", "_gone"))
    project.write(GUARD)
    assert project.run(*OLD, "--tad-update", "--tad-prune", fault="lag").ret == 0
    assert project.files() == usual
    old = (project.path / FILE).read_bytes()
    project.write(GUARD.replace("_guard", "_gone"))
    assert project.run("--tad-update", "--tad-prune").ret == 0
    assert (len(project.files()), (project.path / FILE).read_bytes()) == (1, old)
    project.write(GUARD)
    assert project.run(*OLD, fault="lag").ret == 0


def test_the_commands_and_the_base_read_the_configured_folder(project, git, capsys):
    project.record(GUARD)
    project.ini("tad_baseline_dir = baselines-1.3")
    project.record(GUARD)
    git.commit()
    assert project.run("--tad-report=r.json", fault="lag").ret == 1
    assert main(["accept", "r.json", "--baseline-dir=tad_baselines"]) == 2
    assert "--baseline-dir" in capsys.readouterr().err
    assert main(["accept", "r.json"]) == 0
    assert main(["diff", "HEAD"]) == 1
    assert main(["diff", "HEAD", "--baseline-dir=tad_baselines"]) == 0
    assert "1 accepted drop" in project.run("--tad-base=HEAD", fault="lag").stdout.str()
    git.commit()
    assert main(["history"]) == 0
    assert "REGRESSED" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "a\\b", "/tmp", "a*"])
def test_anything_but_a_plain_name_is_refused(project, name):
    run = project.run("-o", f"tad_baseline_dir={name}")
    assert run.ret == pytest.ExitCode.USAGE_ERROR
    assert "the name of a folder beside each test file" in run.stderr.str()


def test_no_report_is_written_among_the_baselines(project):
    assert project.run(*OLD, f"--tad-report={FILE}").ret == pytest.ExitCode.USAGE_ERROR


INI = "[pytest]\ntad_baseline_dir = {}\nlog_format = %(message)s\n"
TOML = '[tool.pytest.ini_options]\ntad_baseline_dir = "{}"\n'
NINE = pytest.mark.skipif(pytest.version_tuple < (9,), reason="came with pytest 9")


@pytest.mark.parametrize(
    "files",
    [
        {"pytest.ini": INI, "pyproject.toml": TOML},
        {"pytest.ini": "", "pyproject.toml": TOML},
        {"pyproject.toml": TOML, "tox.ini": INI},
        {"pyproject.toml": "[tool.ruff]", "tox.ini": INI},
        {"tox.ini": "[tox]", "setup.cfg": INI.replace("[", "[tool:")},
        {"inner/pyproject.toml": "[project]", ".pytest.ini": INI},
        {"inner/tox.ini": "[pytest]", "pytest.ini": INI},
        pytest.param({"pyproject.toml": TOML.replace(".ini_options", "")}, marks=NINE),
        pytest.param({"pytest.toml": "[pytest]\ntad_baseline_dir = '{}'"}, marks=NINE),
    ],
    ids=" ".join,
)
def test_the_commands_find_the_option_where_pytest_does(pytester, monkeypatch, files):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    inner = pytester.mkdir("inner")
    for number, (name, text) in enumerate(files.items()):
        (pytester.path / name).write_text(text.format(f"folder{number}"))
    monkeypatch.chdir(inner)
    config = pytester.parseconfig("-p", "tadeval")
    assert configured_folder(inner) == config.getini("tad_baseline_dir")


def test_a_damaged_configuration_is_named(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool")
    with pytest.raises(InputError, match=r"pyproject\.toml.*--baseline-dir"):
        configured_folder(tmp_path)
