"""The marker, the catalog, and the hooks."""

import inspect
import os
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_tadeval.datasets import COLLECTIONS, built_in_names
from pytest_tadeval.streaming import METRICS, evaluate, evaluate_suite
from tests.project import GUARD


def collected(project):
    lines = project.run("--collect-only", "-q", "--tad-baseline").outlines
    return [line.partition("[")[2][:-1] for line in lines if "::" in line]


def test_the_default_datasets_are_the_built_in_ones(project):
    project.write("def test_it(tad_dataset): assert tad_dataset.y.any()")
    assert set(collected(project)) == {*built_in_names(), "river/shuttle"}
    assert project.run().parseoutcomes()["passed"] == len(built_in_names())


def test_the_marker_takes_patterns_and_datasets_and_lists_each_once(project):
    project.write("""
        from pytest_tadeval import Dataset

        @pytest.mark.tad_datasets("synthetic/sp*", "synthetic/spikes", [Dataset("own", [1], [0])])
        def test_it(tad_dataset, request):
            assert tad_dataset.name == request.node.callspec.id
    """)
    assert collected(project) == ["synthetic/spikes", "own"]
    project.run().assert_outcomes(passed=2)


def test_indirect_parametrisation_takes_the_markers_place(project):
    project.write("""
        @pytest.mark.parametrize("tad_dataset", ["synthetic/drift"], indirect=True)
        def test_it(tad_dataset, tad_catalog):
            assert tad_catalog.names("synthetic/dr*") == [tad_dataset.name]
            assert tad_catalog.load("synthetic/drift") is tad_dataset
    """)
    project.run().assert_outcomes(passed=1)


@pytest.mark.parametrize("name", ["tad_run", "tad_suite"])
def test_help_on_a_fixture_shows_and_explains_each_argument(project, name):
    run = project.pytester.inline_runsource(
        f"def test_it({name}, record_property): record_property('it', {name})", "-p", "tadeval"
    )
    [(_, fixture)] = run.getreports("pytest_runtest_logreport")[-1].user_properties
    arguments = inspect.signature(evaluate if name == "tad_run" else evaluate_suite).parameters
    assert inspect.signature(fixture).parameters == arguments
    text = pydoc.plain(pydoc.render_doc(fixture))
    # From Python 3.13 on, each argument has a line of its own.
    assert re.search(r"__call__\([\s|]*self,[\s|]*/,[\s|]*detector", text)
    assert [it for it in arguments if not re.search(rf"\|  +\*?{it}: \w", text)] == []


TYPED = """
from pytest_tadeval import CatalogFixture, RunFixture, SuiteFixture

def test_it(tad_run: RunFixture, tad_suite: SuiteFixture, tad_catalog: CatalogFixture) -> None:
    tad_run(abs, tad_catalog.load("x"), fit="warmup", threshold=2).scores
    tad_suite(abs, *tad_catalog.names("x"), fit="warmup", jobs=2).runs
    tad_run(abs, "x", fit="wramup")
    tad_run(abs, "x", treshold=2)
    tad_suite(abs, "x", fit="wramup")
    tad_suite(abs, "x", treshold=2)
    tad_run(abs, "x").runs
"""


@pytest.mark.slow
def test_strict_mypy_rejects_a_misspelt_argument_of_a_fixture(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(Path(__file__).parents[2])
    (tmp_path / "typed.py").write_text(TYPED)
    said, _, _ = api.run(["--strict", str(tmp_path / "typed.py")])
    assert re.findall(r"typed\.py:(\d+): error", said) == ["7", "8", "9", "10", "11"]


CONFTEST = """
from pytest_tadeval import Adapter, Collection, Dataset, Metric, Stream

def pump():
    return Dataset("pump", [9.0 if i % 50 == 49 else i % 3 for i in range(400)],
                   [i % 50 == 49 for i in range(400)])

def pytest_tad_datasets():
    return Collection("plant", {"pump": pump})

def pytest_tad_adapters():
    return [Adapter("meter", lambda detector: hasattr(detector, "feed"),
                    lambda detector: Stream(score=detector.feed, learn=lambda point: None))]

def pytest_tad_metrics():
    yield Metric("normal_level", lambda run: run.scores[~run.labels].mean(), higher_is_better=False)

def pytest_tad_results(config, results):
    (config.rootpath / "seen.txt").write_text(" ".join(r.outcome for r in results))
"""
EXTENDED = """
    class Meter:
        def feed(self, point):
            return point[0] + bool(os.environ["FAULT"])

    @pytest.mark.tad_datasets("plant")
    def test_it(tad_dataset, tad_run, tad_baseline):
        tad_baseline.check(tad_run(Meter, tad_dataset), metrics="normal_level")
"""


def test_a_conftest_in_a_subfolder_adds_a_dataset_an_adapter_and_a_metric(project):
    project.pytester.makepyfile(**{"deep/er/conftest": CONFTEST})
    project.record(EXTENDED, name="deep/er/test_it")
    assert project.entries() == {("test_it[plant/pump]", "plant/pump")}
    result = project.run(fault="higher")
    result.stdout.fnmatch_lines(["E*normal_level*"])
    assert (project.path / "seen.txt").read_text() == "regressed"
    assert "plant" not in COLLECTIONS
    assert "normal_level" not in METRICS


@pytest.mark.parametrize(
    ("returned", "said"),
    [("'auroc'", "must return Metric objects"), ("Metric('auroc', len)", "already taken")],
)
def test_a_hook_that_returns_the_wrong_thing_is_refused(project, returned, said):
    conftest = f"from pytest_tadeval import Metric\ndef pytest_tad_metrics(): return {returned}"
    project.pytester.makeconftest(conftest)
    project.write(GUARD)
    result = project.run()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert said in result.stderr.str()


def test_a_run_that_uses_no_fixture_imports_nothing_heavy_and_installs_nothing(project):
    project.pytester.makepyfile("def test_plain(): ...")
    project.pytester.makeconftest("""
        import sys
        from pytest_tadeval import progress

        def pytest_unconfigure():
            hooks = [it for it in sys.meta_path if 'tadeval' in type(it).__module__]
            print('installed:', hooks, progress.log)
            heavy = {"numpy", "pandas", "river", "scipy", "msgspec", "tabulate"}
            print("imported:", sorted(heavy & set(sys.modules)))
    """)
    result = project.run(subprocess=True)
    result.stdout.fnmatch_lines(["*1 passed*", "installed: [[][]] None", "imported: [[][]]"])
    assert "tadeval scores" not in result.stdout.str()


def test_pytest_does_not_compile_the_installed_package_again(project):
    project.pytester.makeconftest("""
        import pytest, warnings

        with warnings.catch_warnings(action="ignore"):  # as pytest marks a plugin from a wheel
            pytest.register_assert_rewrite("pytest_tadeval")
        from pytest_tadeval import undefined

        print("loader:", type(undefined.__spec__.loader).__name__)
    """)
    run = project.run("-s", "--tad-table", subprocess=True)
    run.stdout.fnmatch_lines(["loader: SourceFileLoader"])


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_sees_progress_through_pytests_capture(project):
    project.pytester.makeconftest("from pytest_tadeval import progress\nprogress.DELAY_SECONDS = 0")
    project.write(GUARD.replace("gaussian", "trees").replace("))", "), seeds=4)"))
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "pytest", "-p", "tadeval", "--tad-update"]
    pytest.importorskip("termios").tcsetwinsize(terminal, (24, 80))
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, check=True, timeout=120)
    os.write(terminal, b"end")
    assert b"seed/s" in os.read(screen, 4096)
    os.close(screen), os.close(terminal)
