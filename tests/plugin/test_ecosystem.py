"""The same results beside other plugins, and however pytest is started."""

import re
import shutil
import xml.etree.ElementTree as ElementTree
from importlib.util import find_spec

import pytest

from tests.project import GUARD

pytestmark = pytest.mark.untraced

MANY = """
    @pytest.mark.xdist_group("one")
    @pytest.mark.tad_datasets("synthetic/[dlsv]*")
    def test_many(tad_dataset, tad_run, tad_baseline):
        tad_baseline.check(tad_run(gaussian, tad_dataset))

    @pytest.mark.tad_datasets("synthetic/[ds]*")
    def test_trees(tad_dataset, tad_run, tad_baseline):
        tad_baseline.check(tad_run(trees, tad_dataset, max_points=1000), seeds=4)
"""


def table(result):
    text = result.stdout.str().partition("tadeval scores")[2].partition("short test summary")[0]
    return re.sub(r" +\d+ runs?, [\d.]+ s", "", text)


def test_xdist_gives_the_same_files_table_and_status(project):
    project.ini("markers = xdist_group")
    serial_files = project.record(MANY)
    serial = project.run("--tad-baseline", fault="lag")
    parallel = project.run("--tad-baseline", "-n", "2", "--dist=loadgroup", fault="lag")
    assert "6 checks got worse" in table(serial)
    assert (parallel.ret, table(parallel)) == (1, table(serial))
    shutil.rmtree(project.path / "tad_baselines")
    assert project.run("--tad-update", "-n", "2", "--dist=loadgroup").ret == 0
    assert project.files() == serial_files


@pytest.mark.skipif(not find_spec("pytest_randomly"), reason="needs pytest-randomly")
def test_a_random_order_gives_the_same_files(project):
    project.ini("markers = xdist_group")
    in_order = project.record(MANY)
    shutil.rmtree(project.path / "tad_baselines")
    args = ["--tad-update", "-p", "randomly", "-p", "no:cacheprovider"]
    assert project.run(*args, subprocess=True).ret == 0
    assert project.files() == in_order


def test_jobs_give_the_same_files_for_a_class_of_the_test_module_under_importlib(project):
    before = project.record("""
        from river import anomaly

        class Local(anomaly.HalfSpaceTrees): ...

        def test_suite(tad_suite, tad_baseline):
            suite = tad_suite(Local(3, 4, 100), "synthetic/[ds]*", max_points=1000)
            tad_baseline.check(suite, seeds=4)
    """)
    shutil.rmtree(project.path / "tad_baselines")
    args = ("--tad-update", "--tad-jobs=2", "--import-mode=importlib")
    assert project.run(*args, subprocess=True).ret == 0
    assert project.files() == before


def test_another_plugin_cannot_turn_a_run_without_checks_green(project):
    project.pytester.makeconftest("""
        import pytest

        @pytest.hookimpl(trylast=True)
        def pytest_sessionfinish(session):
            session.exitstatus = 0
    """)
    assert project.run("--tad-baseline").ret == 1


@pytest.mark.slow
def test_a_run_in_which_testmon_selects_no_check_fails(project):
    pytest.importorskip("testmon")
    project.record(GUARD)
    args = ("-p", "testmon.pytest_testmon", "--testmon", "--tad-baseline")
    assert project.run(*args, subprocess=True).ret == 0
    second = project.run(*args, subprocess=True)
    assert (second.ret, "no check ran" in second.stdout.str()) == (1, True)


def test_a_rerun_gives_one_row_from_the_last_attempt(project):
    project.write(f"ATTEMPTS = []\n{GUARD}    ATTEMPTS.append(1)\n    assert len(ATTEMPTS) == 3")
    args = ("-p", "rerunfailures", "--tad-update", "--junitxml=junit.xml")
    assert project.run(*args, "--reruns=1").ret == 1
    assert project.files() == {}
    run, results = project.results(*args, "--reruns=2")
    assert (run.ret, len(results), len(project.files())) == (0, 1, 1)
    assert (
        len(ElementTree.parse(project.path / "junit.xml").findall(".//testcase[last()]//property"))
        == 3
    )


def test_a_rerun_does_not_pass_on_the_baseline_that_the_first_attempt_recorded(project):
    project.write(GUARD)
    assert project.run("-p", "rerunfailures", "--reruns=2", "--tad-baseline").ret == 1
    assert len(project.files()) == 1


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_subtests_give_one_row_each_and_record_only_if_all_pass(project):
    project.write("""
        def test_it(subtests, tad_run, tad_baseline):
            for name in ("spikes", "drift"):
                with subtests.test(name):
                    tad_baseline.check(tad_run(gaussian, f"synthetic/{name}"))
                    assert os.environ["FAULT"] != name
    """)
    assert project.run("--tad-update", fault="drift").ret == 1
    assert project.files() == {}
    run, results = project.results("--tad-update")
    assert (run.ret, len(results), len(project.entries())) == (0, 2, 2)


def test_awkward_ids_get_distinct_stable_keys_inside_the_folder(project):
    ids = ["a/b", "a_b", "A_b", "x" * 300, "../../up", "a::b[c]", "<b>|=1+1", "é"]
    files = project.record(f"""
        class TestA:
            @pytest.mark.parametrize("label", {ids!r})
            def test_x(self, label, tad_run, tad_baseline):
                tad_baseline.check(tad_run(gaussian, "synthetic/spikes", max_points=600))

        class TestB(TestA): ...
    """)
    assert sorted(files) == [f"tad_baselines/test_it/Test{c}.test_x.json" for c in "AB"]
    assert len(project.entries()) == 2 * len(ids)
    project.run("--tad-prune").assert_outcomes(passed=2 * len(ids))
    assert project.files() == files


def test_unittest_classes_are_guarded(project):
    project.write("""
        import unittest

        class Guarded(unittest.TestCase):
            @pytest.fixture(autouse=True)
            def fixtures(self, tad_run, tad_baseline):
                self.tad_run, self.tad_baseline = tad_run, tad_baseline

            def test_it(self):
                self.tad_baseline.check(self.tad_run(gaussian, "synthetic/spikes"))
                self.assertNotEqual(os.environ["FAULT"], "other")
    """)
    project.run("--tad-baseline", fault="other").assert_outcomes(failed=1)
    assert project.files() == {}
    project.run("--tad-baseline").assert_outcomes(failed=1)
    project.run("--tad-prune").assert_outcomes(passed=1)
    project.run(fault="lag").assert_outcomes(failed=1)


@pytest.mark.parametrize(
    "args",
    [
        ["-W", "error", "--strict-markers", "--strict-config"],
        ["--import-mode=importlib"],
        ["-p", "no:cacheprovider"],
    ],
    ids=" ".join,
)
def test_other_ways_to_start_pytest_agree(project, args):
    before = project.record(
        '@pytest.mark.tad_datasets("synthetic/spikes")',
        GUARD.replace("(tad_run,", "(tad_dataset, tad_run,"),
    )
    assert project.run("--tad-baseline", "--tad-prune", *args).ret == 0
    assert project.run(*args, fault="lag").ret == 1
    assert project.files() == before


def test_a_run_from_a_subfolder_finds_the_baseline_and_words_its_commands_for_there(project):
    before = project.record(GUARD, name="tests/test_it")
    project.monkeypatch.chdir(project.path / "tests")
    assert project.run("--tad-update", "--tad-prune").ret == 0
    project.run(fault="lag").stdout.fnmatch_lines(["Inspect: pytest test_it.py::test_guard *"])
    assert project.files() == before


def test_a_flag_does_not_swallow_the_path_after_it(project):
    project.write(GUARD)
    project.write("def test_other(): assert False", name="test_other")
    project.run("--tad-update", "test_it.py").assert_outcomes(passed=1)


def test_scores_are_junit_properties_without_a_warning(project):
    project.record(GUARD.replace("))", "), name='<&>')"))
    result = project.run("--junitxml=junit.xml", "-o", "junit_family=xunit2", "-W", "error")
    assert result.ret == 0
    found = ElementTree.parse(project.path / "junit.xml").iter("property")
    properties = {each.get("name"): float(each.get("value")) for each in found}
    assert 0.5 < properties["tad:<&>:auroc"] < 1


def test_a_skipped_subtest_of_another_test_is_untouched(project):
    plugins = []
    if pytest.version_tuple < (9,):
        plugins = ["-p", pytest.importorskip("pytest_subtests.plugin").__name__]
    project.record(GUARD)
    project.write(
        GUARD,
        """
        import unittest

        class TestOther(unittest.TestCase):
            def test_it(self):
                with self.subTest("part"):
                    self.skipTest("not today")
        """,
    )
    assert project.run(*plugins).ret == 0


def test_a_check_fails_as_usual_without_the_terminal_plugin(project):
    project.record(GUARD)
    assert project.run("-p", "no:terminal", fault="lag").ret == pytest.ExitCode.TESTS_FAILED
