"""The end of a session tells of every check: those that broke, and those that did not run."""

import json
import re

import pytest

from tests.project import GUARD

SECOND = '    tad_baseline.check(tad_run(gaussian, "synthetic/drift"))\n'
OTHER = GUARD.replace("test_guard", "test_other").replace("gaussian,", "lambda X: X[:, 0],")
ONE_WORKER_LAGS = """
    is_first = os.environ["PYTEST_XDIST_WORKER"] == "gw0"
    os.environ["FAULT"] = "lag" if is_first else ""
    time.sleep(0 if is_first else 0.5)"""


def test_a_detector_that_raises_gives_the_first_result(project):
    project.record(GUARD + SECOND, OTHER)
    run, results = project.results(fault="nan")
    assert run.ret == 1
    assert [(each["test"], each["name"], each["outcome"]) for each in results] == [
        ("test_it.py::test_guard", "", "error"),
        ("test_it.py::test_other", "synthetic/spikes", "unchanged"),
    ]
    assert "NaN" in results[0]["causes"][0]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (GUARD.replace("gaussian,", "gaussian(3),"), "TypeError"),
        (GUARD.replace("gaussian,", "lambda X, seed: X[:, 0] + 1 // (1 - seed),"), "with seed 1"),
        ("@pytest.fixture(scope='module', autouse=True)\ndef model(): 1 / 0" + GUARD, "ZeroDiv"),
        ("def test_run(tad_run): tad_run(lambda X: 1 / 0, 'synthetic/spikes')", "ZeroDiv"),
    ],
    ids=["constructor", "later seed", "fixture", "no check"],
)
def test_so_does_whatever_else_cuts_a_check_short(project, source, said):
    project.write(source)
    _, [result] = project.results("--tad-update")
    assert result["outcome"] == "error"
    assert said in result["causes"][0]


def test_an_error_that_the_test_expects_is_no_result(project):
    project.write("""
        from pytest_tadeval import TadError

        def test_it(tad_run):
            with pytest.raises(TadError):
                tad_run(lambda X: 1 / 0, "synthetic/spikes")
    """)
    run, results = project.results()
    assert (run.ret, results) == (0, [])


@pytest.mark.untraced
def test_with_dist_each_the_worst_worker_decides(project):
    project.record(GUARD)
    # The worker that finishes last is the one that passes.
    project.write("import time", GUARD.replace(":", ":" + ONE_WORKER_LAGS))
    run, results = project.results("-n", "2", "--dist=each")
    assert (run.ret, [result["outcome"] for result in results]) == (1, ["regressed"])


MOSTLY_OPTIONAL = """
    @pytest.mark.parametrize("n", range(1 if os.environ["FAULT"] == "fewer parameters" else 3))
    def test_optional(n, tad_run, tad_baseline):
        if n and os.environ["FAULT"] == "test skip":
            pytest.importorskip("absent")
        tad_baseline.check(tad_run(lambda X: X[:, 0], "synthetic/spikes"))
"""


@pytest.mark.parametrize(
    ("fault", "args", "unchecked"),
    [
        ("test skip", [], 2),
        ("fewer parameters", [], 2),
        ("module skip", [], 3),
        ("folder skip", [], 3),
        ("", ["-k", "not 2"], 1),
        ("", ["--ignore=extra/deep/test_optional.py"], 3),
        ("", ["test_it.py"], 0),
    ],
    ids=str,
)
def test_every_view_counts_the_baselines_that_were_not_checked(project, fault, args, unchecked):
    skipping = "\nif os.environ['FAULT'] == '{} skip': pytest.importorskip('absent')\n".format
    project.write(skipping("folder"), name="extra/conftest")
    project.write(skipping("module"), MOSTLY_OPTIONAL, name="extra/deep/test_optional")
    project.record(OTHER)
    run = project.run("--tad-report=r.md", "--tad-report=r.json", *args, fault=fault)
    assert run.ret == 0
    assert len(json.loads((project.path / "r.json").read_bytes())["unchecked"]) == unchecked
    for view in (run.stdout.str(), (project.path / "r.md").read_text("utf-8")):
        assert re.findall(r"(\d+) baselines? not checked", view)[:1] == [str(unchecked)][:unchecked]


def test_a_drop_that_the_branch_accepted_shows_against_its_base(project, git):
    project.record(GUARD)
    git.commit()
    assert project.run("--tad-update", fault="lag").ret == 0
    run = project.run("--tad-base=main", fault="lag")
    assert run.ret == 0
    run.stdout.fnmatch_lines(["Against main*1 accepted drop*"])
    refused = project.run("--tad-base=absent")
    assert refused.ret == pytest.ExitCode.USAGE_ERROR
    refused.stderr.fnmatch_lines(["*--tad-base*absent*"])


def test_the_table_that_was_asked_for_shows_in_a_quiet_run(project):
    project.record(GUARD)
    project.run("--tad-table", "-qq").stdout.fnmatch_lines(["  auroc *unchanged"])
