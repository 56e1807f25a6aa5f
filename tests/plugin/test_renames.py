"""A check that has another name today is judged against the baseline that it had."""

import json
import os

import pytest

from tests.project import GUARD, arguments


def test_a_refresh_does_not_record_a_drop_under_a_new_name(project):
    before = project.record(GUARD)
    project.write(GUARD.replace("test_guard", "test_renamed"))
    run = project.run("--tad-refresh", "--tad-prune", fault="lag")
    assert (run.ret, project.files()) == (1, before)
    run.stdout.fnmatch_lines(["*judged against the unused baseline of test_it::test_guard*"])
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert project.entries() == {("test_renamed", "synthetic/spikes")}


@pytest.mark.parametrize("flag", ["--tad-refresh", "--tad-baseline"])
@pytest.mark.parametrize("rename", [("test_guard", "test_renamed"), ("))", "), name='mine')")])
def test_no_run_but_an_update_records_a_drop_as_a_new_baseline(project, flag, rename):
    before = project.record(GUARD)
    project.write(GUARD.replace(*rename))
    assert project.run(flag, fault="lag").ret == 1
    assert project.files() == before


SUITE = """
def test_guard(tad_suite, tad_baseline):
    tad_baseline.check(tad_suite(gaussian, "synthetic/spikes", "synthetic/drift"{}))
"""


def test_a_suite_that_gains_a_dataset_keeps_its_baseline_under_its_new_name(project):
    before = project.record(SUITE.format(""))
    project.write(SUITE.format(', "synthetic/level_shift"'))
    run, [result] = project.results("--tad-prune")
    assert (run.ret, result["changes"]) == (0, ["synthetic/level_shift is new"])
    assert project.run("--tad-refresh", "--tad-prune", fault="lag").ret == 1
    assert project.files() == before
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    [content] = project.files().values()
    [entry] = json.loads(content)["tests"]["test_guard"].values()
    assert len(entry["datasets"]) == 3


def test_a_suite_that_grows_twice_without_a_prune_is_still_judged(project):
    project.record(SUITE.format(""))
    project.write(SUITE.format(', "synthetic/level_shift"'))
    assert project.run("--tad-refresh").ret == 0
    before = project.files()
    project.write(SUITE.format(', "synthetic/level_shift", "synthetic/contextual"'))
    assert project.run("--tad-refresh", fault="lag").ret == 1
    assert project.files() == before


def test_a_refresh_does_not_record_a_drop_under_another_name_of_the_check(project):
    before = project.record(GUARD.replace("))", "), name='old')"))
    project.write(GUARD.replace("))", "), name='new')"))
    run, [result] = project.results("--tad-refresh", "--tad-prune", fault="lag")
    assert (run.ret, result["outcome"], project.files()) == (1, "regressed", before)
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert project.entries() == {("test_guard", "new")}


def test_a_check_that_is_added_above_an_old_one_is_new(project):
    project.record(GUARD)
    lower = 'tad_baseline.check(tad_run(gaussian, "synthetic/spikes", warmup=5), name="early")'
    project.write(GUARD.replace("):\n", f"):\n    {lower}\n", 1))
    run, results = project.results("--tad-refresh")
    assert (run.ret, [it["outcome"] for it in results]) == (0, ["new", "unchanged"])


def test_a_suite_that_grows_is_not_judged_by_another_check_of_its_test(project):
    source = """
        def test_guard(tad_suite, tad_baseline):
            some = ["synthetic/spikes", "synthetic/drift"]
            more = [*some, "synthetic/level_shift"]
            tad_baseline.check(tad_suite(gaussian, *{}, threshold={}))
            tad_baseline.check(tad_suite(gaussian, *more, threshold=0.5), name="eager")
    """
    project.record(source.format("some", 0.999))
    project.write(source.format("more", 0.999))
    assert project.run().ret == 0
    project.write(source.format("more", 0.5))
    run = project.run()
    assert run.ret == 1
    run.stdout.fnmatch_lines(["*'synthetic/spikes+* has no baseline*that of 'eager'*"])


@pytest.mark.untraced
def test_the_tests_of_a_moved_module_each_find_their_own_baseline(project):
    one = """
def test_{0}(tad_run, tad_baseline):
    tad_baseline.check(tad_run(gaussian, "synthetic/spikes", threshold={1}))
"""
    sources = [one.format(f"at_{n}", 1 - n / 50) for n in range(1, 25)]
    before = project.record(*sources)
    (project.path / "test_it.py").unlink()
    project.write(*sources[:-1], one.format("at_24", 0.01), name="test_moved")
    run, [worst, *others] = project.results("--tad-refresh")
    assert (run.ret, worst["test"]) == (1, "test_moved.py::test_at_24")
    assert [it["outcome"] for it in others] == ["new"] * 23
    assert before.items() <= project.files().items()


def test_renamed_tests_of_one_detector_are_told_apart_by_their_settings(project):
    source = """
        def test_{0}_strict(tad_run, tad_baseline):
            tad_baseline.check(tad_run(gaussian, "synthetic/spikes", threshold=0.999))

        def test_{0}_eager(tad_run, tad_baseline):
            tad_baseline.check(tad_run(gaussian, "synthetic/spikes", threshold=0.5))

        def test_{0}_early(tad_run, tad_baseline):
            tad_baseline.check(tad_run(gaussian, "synthetic/spikes", threshold=0.5, warmup=5))
    """
    project.record(source.format("old"))
    project.write(source.format("new"))
    run, results = project.results("--tad-refresh", "--tad-prune")
    assert (run.ret, {it["outcome"] for it in results}) == (0, {"new"})
    assert len(project.entries()) == 3


def test_a_drop_is_not_recorded_when_the_test_and_the_check_are_both_renamed(project):
    before = project.record(GUARD)
    project.write(GUARD.replace("test_guard", "test_renamed").replace("))", "), name='mine')"))
    assert project.run("--tad-refresh", fault="lag").ret == 1
    assert project.files() == before


@pytest.mark.parametrize("rename", [("test_guard", "test_renamed"), ("))", "), name='mine')")])
def test_a_renamed_check_that_is_not_stored_keeps_its_old_baseline(project, rename):
    before = project.record(GUARD)
    project.write(GUARD.replace(*rename))
    looser = ["-o", "tad_tolerance=0.9"]
    run, [result] = project.results("--tad-refresh", "--tad-prune", *looser)
    assert (run.ret, result["outcome"], project.files()) == (1, "not comparable", before)


def test_a_looser_check_that_is_added_above_an_old_one_is_recorded(project):
    project.record(GUARD)
    looser = 'tad_baseline.check(tad_run(gaussian, "synthetic/spikes"), name="a", tolerance=0.2)'
    project.write(GUARD.replace("):\n", f"):\n    {looser}\n", 1))
    assert project.run("--tad-refresh").ret == 0
    assert project.entries() == {("test_guard", "a"), ("test_guard", "synthetic/spikes")}


SECOND = '    tad_baseline.check(tad_run(gaussian, "synthetic/drift"))\n'
IN_A_CLASS = "class TestIt:" + GUARD.replace("\n", "\n    ").replace("(tad_run,", "(self, tad_run,")
SPLIT = f"{GUARD}def test_other(tad_run, tad_baseline):\n{SECOND}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (GUARD, IN_A_CLASS),
        (GUARD, GUARD.replace("test_guard", "test_b").replace('")', '", max_points=1500)')),
        (SUITE.format(""), SUITE.format(', "synthetic/level_shift"').replace("gaussian", "late")),
        (GUARD + SECOND, SPLIT.replace("gaussian", "sound", 1)),
    ],
    ids=["into a class", "with fewer points", "with another detector", "into its own test"],
)
@pytest.mark.untraced
def test_the_command_that_records_a_moved_check_refuses_its_drop(project, before, after):
    others = """
        from river import anomaly
        from detectors import Altered

        def sound():
            return Altered(anomaly.GaussianScorer(), "")

        def late():
            return type("Late", (Altered,), {})(anomaly.GaussianScorer(), "lag")
    """
    stored = project.record(others, before)
    project.write(others, after)
    command = arguments(project.run(fault="lag"), "Record")
    for flags in (command, [*command, "--tad-prune"], ["--tad-baseline"]):
        assert project.run(*flags, fault="lag").ret == 1
        assert project.entries() == {it for it in project.entries() if it[0] == "test_guard"}
        assert project.files().keys() == stored.keys()
    assert project.run(fault="lag").ret == 1


def test_a_renamed_check_is_not_judged_by_a_later_check_of_its_test(project):
    source = """
        from pyod.models.knn import KNN

        def test_guard(tad_run, tad_baseline):
            for k in ({}, 100):
                run = tad_run(KNN(n_neighbors=k), "synthetic/broken_correlation", fit="all")
                tad_baseline.check(run, name=f"k{{k}}")
    """
    before = project.record(source.format(50))
    project.write(source.format(1))
    run = project.run("--tad-refresh", "--tad-prune")
    assert run.ret == 1
    run.stdout.fnmatch_lines(["*unused baseline of test_it::test_guard (k50)*"])
    assert project.files().keys() == before.keys()
    assert project.entries() == {("test_guard", "k50"), ("test_guard", "k100")}


def test_a_weaker_check_can_be_recorded_alone_beside_a_test_that_does_not_run(project):
    project.record(GUARD)
    weaker = GUARD.replace("test_guard", "test_eager").replace('")', '", threshold=0.1)')
    project.write(GUARD, weaker)
    assert project.run(*arguments(project.run(), "Record")).ret == 0
    assert project.run().ret == 0


def test_an_update_shows_the_drop_of_a_renamed_test_in_every_report(project):
    project.record(GUARD + SECOND)
    project.write((GUARD + SECOND).replace("test_guard", "test_renamed"))
    refused = project.run("--tad-refresh", "--tad-report=r.html", "--tad-report=r.md", fault="lag")
    refused.stdout.fnmatch_lines(["2 checks got worse; 2 baselines not checked"])
    for name in ("r.md", "r.html"):
        assert "2 checks got worse" in (project.path / name).read_text(encoding="utf-8")
    run, results = project.results(*arguments(refused, "Accept"), fault="lag")
    assert run.ret == 0
    assert [(it["outcome"], it["accepted"]) for it in results] == [("regressed", True)] * 2


def test_a_new_name_does_not_renew_the_tolerance(project):
    source = """
        from pytest_tadeval import Metric

        def test_{}(tad_run, tad_baseline):
            value = Metric("value", lambda run: {})
            tad_baseline.check(tad_run(gaussian, "synthetic/spikes"), metrics=[value])
    """
    project.record(source.format("old", 0.9))
    project.write(source.format("new", 0.893))
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    project.write(source.format("new", 0.886))
    assert project.run().ret == 1


def test_a_suite_that_grows_and_drops_can_be_accepted_when_there_is_a_report(project):
    project.record(SUITE.format(""))
    project.write(SUITE.format(', "synthetic/level_shift"'))
    run, _ = project.results(fault="lag")
    assert arguments(run, "Accept") == ["test_it.py::test_guard", "--tad-update"]


OWN_DATA = """
import numpy as np, pandas as pd
from pytest_tadeval import Dataset

def load(name, rows=900):
    values, labels = np.random.default_rng(0).normal(size=1000), np.arange(1000) % 100 > 97
    frame = pd.DataFrame({"value": values + 7 * labels, "label": labels})
    return Dataset.from_frame(frame[:rows], name=name)

def test_guard(tad_run, tad_baseline):
    tad_baseline.check(tad_run(gaussian, load("pump")))
"""


def test_a_refresh_moves_the_baseline_of_a_renamed_dataset_unless_it_got_worse(project):
    before = project.record(OWN_DATA)
    project.write(OWN_DATA.replace('"pump"', '"valve"'))
    run, [result] = project.results("--tad-refresh", "--tad-prune", fault="lag")
    assert (run.ret, result["outcome"], project.files()) == (1, "regressed", before)
    assert arguments(run, "Accept") == ["test_it.py::test_guard", "--tad-update"]
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert project.entries() == {("test_guard", "valve")}


def test_a_refresh_does_not_record_a_drop_on_a_dataset_that_was_renamed_and_grew(project):
    before = project.record(OWN_DATA)
    project.write(OWN_DATA.replace('"pump"', '"valve", 1000'))
    run = project.run("--tad-refresh", "--tad-prune", fault="lag")
    assert (run.ret, project.files()) == (1, before)


@pytest.mark.parametrize("name", [None, "all"])
def test_a_suite_is_judged_on_a_dataset_that_was_renamed(project, name):
    source = f"""
        def deviation(X):
            return (-1 if os.environ.get("FAULT") and len(X) == 900 else 1) * X[:, 0]

        def test_guard(tad_suite, tad_baseline):
            suite = tad_suite(deviation, load("pump"), load("fan", 1000))
            tad_baseline.check(suite, name={name!r})
    """
    loader = OWN_DATA.partition("def test_guard")[0]
    before = project.record(loader, source)
    project.write(loader, source.replace("pump", "valve"))
    run, [result] = project.results("--tad-refresh", "--tad-prune", fault="sign")
    assert (run.ret, result["outcome"], project.files()) == (1, "regressed", before)
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert project.run().ret == 0
    assert b"pump" not in b"".join(project.files().values())


DEVIATIONS = """
def deviation(X):
    return (-1 if os.environ.get("FAULT") else 1) * abs(X[:, 0] - X.mean())

def weak(X):
    return -abs(X[:, 0] - X.mean())
"""


def guard(name, detector):
    return GUARD.replace("test_guard", f"test_{name}").replace("gaussian", detector)


def test_a_prune_keeps_the_baseline_of_an_optional_test_with_the_values_of_a_new_one(project):
    optional = guard("optional", "deviation").replace("\n", "\n    ")
    project.record(DEVIATIONS, f"if True:{optional}")
    project.write(DEVIATIONS, f"if False:{optional}", guard("plain", "deviation"))
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert {test for test, _ in project.entries()} == {"test_optional", "test_plain"}


def test_a_weaker_lambda_can_be_recorded_alone_beside_another(project):
    strong = guard("strong", "lambda X: deviation(X)")
    project.record(DEVIATIONS, strong)
    project.write(DEVIATIONS, strong, guard("second", "lambda X: weak(X)"))
    assert project.run("--tad-refresh", "-k", "second").ret == 0


def test_equal_values_of_a_deleted_variant_do_not_hide_the_drop_of_a_renamed_test(project):
    before = project.record(DEVIATIONS, guard("old", "deviation"), guard("weak", "weak"))
    project.write(DEVIATIONS, guard("new", "deviation"))
    run, [result] = project.results("--tad-refresh", "--tad-prune", fault="sign")
    assert (run.ret, result["outcome"], project.files()) == (1, "regressed", before)


def test_the_baseline_of_a_test_that_moves_into_a_class_moves_with_it(project):
    project.record(GUARD)
    project.write(IN_A_CLASS)
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert project.entries() == {("TestIt::test_guard", "synthetic/spikes")}


def test_a_baseline_can_be_pruned_after_its_move_into_a_class_was_recorded(project):
    project.record(GUARD)
    project.write(IN_A_CLASS)
    assert project.run("--tad-refresh").ret == project.run("--tad-prune").ret == 0
    assert project.entries() == {("TestIt::test_guard", "synthetic/spikes")}


OTHER_CLASS = "\n" + IN_A_CLASS.replace("TestIt", "TestOther")


def test_a_renamed_method_is_pruned_although_another_class_has_its_old_name(project):
    project.record(IN_A_CLASS, OTHER_CLASS)
    project.write(IN_A_CLASS.replace("test_guard", "test_new"), OTHER_CLASS)
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert {test for test, _ in project.entries()} == {"TestIt::test_new", "TestOther::test_guard"}


def test_an_optional_class_is_kept_when_a_new_class_has_its_test_and_its_scores(project):
    optional = "if {}:\n    " + IN_A_CLASS.replace("\n", "\n    ")
    project.record(optional.format(True))
    project.write(optional.format(False), OTHER_CLASS)
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert ("TestIt::test_guard", "synthetic/spikes") in project.entries()


def test_an_optional_method_is_kept_although_another_class_has_its_name(project):
    optional = "class TestIt:\n    if {}:" + IN_A_CLASS.partition(":")[2].replace("\n", "\n    ")
    before = project.record(optional.format(True), OTHER_CLASS)
    project.write(optional.format(False), OTHER_CLASS)
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert project.files() == before


@pytest.mark.parametrize("name", ["test_it/test_scores", "test_moved"])
def test_a_folder_or_a_data_file_is_not_taken_for_the_module_of_its_name(project, name):
    before = project.record(GUARD)
    (project.path / "test_it.py").rename(project.path / "test_it.csv")
    project.write(GUARD, name=name)
    assert project.run("--tad-refresh", "--tad-prune", fault="lag").ret == 1
    assert project.files() == before
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert project.files().keys().isdisjoint(before)


def test_a_copy_of_the_old_detector_does_not_hide_the_drop_of_the_detector(project):
    both = """
        def reference(X):
            return abs(X[:, 0] - X.mean())

        @pytest.mark.parametrize("detector", [deviation, reference])
        def test_old(detector, tad_run, tad_baseline):
            tad_baseline.check(tad_run(detector, "synthetic/spikes"))
    """
    project.record(DEVIATIONS, guard("old", "deviation"))
    project.write(DEVIATIONS, both)
    assert project.run("--tad-refresh", "--tad-prune", fault="sign").ret == 1
    assert {test for test, _ in project.entries()} == {"test_old", "test_old[reference]"}


WITH_STATE = """
    import numpy as np

    class Padded:
        def __init__(self):
            self.model, self.padding = gaussian(), np.zeros({1})

        def score_one(self, x):
            return self.model.score_one(x)

        def learn_one(self, x):
            self.model.learn_one(x)

    def test_{0}(tad_run, tad_baseline):
        cost = {{"time_per_point": None, "peak_bytes": None}}
        tad_baseline.check(tad_run(Padded, "synthetic/spikes"), cost=cost)
"""


@pytest.mark.parametrize(
    ("renamed", "later"), [(140_000, 190_000), (10_000, 100_000)], ids=["a small rise", "a gain"]
)
def test_a_renamed_test_is_held_to_the_lower_of_its_two_sizes(project, renamed, later):
    project.record(WITH_STATE.format("old", 100_000))
    project.write(WITH_STATE.format("new", renamed))
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    project.write(WITH_STATE.format("new", later))
    assert project.run().ret == 1


def test_a_renamed_test_stores_the_guard_on_memory_that_it_has_added(project):
    peak_only = WITH_STATE.replace("peak_bytes", "state_bytes")
    project.record(peak_only.format("old", 10))
    project.write(WITH_STATE.replace(', "peak_bytes": None', "").format("new", 10))
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    [content] = project.files().values()
    [entry] = json.loads(content)["tests"]["test_new"].values()
    assert entry["cost"]["limits"].keys() == {"state_bytes", "peak_bytes"}
    assert entry["cost"]["datasets"]["synthetic/spikes"]["state"]


def test_a_renamed_test_that_drops_its_guard_on_memory_is_told_so(project):
    project.record(WITH_STATE.format("old", 10))
    project.write(WITH_STATE.format("new", 10).replace("cost=cost", "cost=False"))
    run = project.run("--tad-refresh")
    assert run.ret == 1
    run.stdout.fnmatch_lines(["test_new*The baseline guards state_bytes*"])


@pytest.mark.skipif(os.name == "nt", reason="a symbolic link needs privileges on Windows")
def test_an_editors_lock_file_does_not_hold_up_a_prune(project):
    project.record(GUARD)
    project.write(GUARD.replace("test_guard", "test_new"))
    (project.path / ".#other_test.py").symlink_to("nowhere")
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert project.entries() == {("test_new", "synthetic/spikes")}
