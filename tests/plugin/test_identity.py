"""A baseline stays with its test through renames, odd rootdirs and disks that ignore case."""

import json

import pytest

from tests.project import GUARD

RENAMED = GUARD.replace("test_guard", "test_renamed")
OTHER = GUARD.replace("test_guard", "test_other")
PRUNE = ("--tad-update", "--tad-prune")


@pytest.mark.parametrize(
    ("source", "args", "fault"),
    [
        (RENAMED, [], "constant"),
        (RENAMED, [], "nan"),
        ("@pytest.mark.xfail" + RENAMED, [], "nan"),
        ("@pytest.mark.skip" + RENAMED, [], ""),
        ("@pytest.mark.skip" + RENAMED, ["-n", "1"], ""),
        (RENAMED, ["-k", "other"], ""),
        (RENAMED, ["test_it.py::test_other"], ""),
        ("class TestMoved:" + RENAMED.replace("\n", "\n    "), ["test_it.py::test_other"], ""),
        (RENAMED.replace("gaussian", "gausian"), [], ""),
    ],
    ids=range(9),
)
def test_a_renamed_test_keeps_its_old_baseline_until_it_has_a_new_one(project, source, args, fault):
    before = project.record(GUARD)
    project.write(source + "\n", "def test_other(): ...")
    project.run(*PRUNE, *args, fault=fault).stdout.fnmatch_lines(["Kept 1 stale baseline as *"])
    assert project.files() == before


@pytest.mark.parametrize(
    ("first_line", "args"),
    [
        ("raise ImportError", ["--continue-on-collection-errors"]),
        ("pytest.importorskip('absent')", []),
        ("", ["test_other.py"]),
    ],
)
def test_a_renamed_module_keeps_its_old_baseline_until_it_has_a_new_one(project, first_line, args):
    project.write(OTHER, name="test_other")
    before = project.record(GUARD)
    (project.path / "test_it.py").unlink()
    project.write(first_line, GUARD, name="test_moved")
    project.run(*PRUNE, *args).stdout.fnmatch_lines(["Kept 1 stale baseline as *"])
    assert project.files() == before


def test_a_test_with_nothing_to_guard_does_not_hold_up_a_prune(project):
    project.record(GUARD)
    project.write("""
        from pytest_tadeval import Run

        def test_calm(tad_baseline):
            tad_baseline.check(Run.from_scores([0, 0], [1, 2]), metrics="auroc")
    """)
    project.run(*PRUNE).stdout.fnmatch_lines(["Deleted 1 stale baseline:"])


@pytest.mark.parametrize("workers", [[], pytest.param(["-n", "2"], marks=pytest.mark.slow)])
def test_two_tests_with_one_node_id_are_two_checks(project, workers):
    (project.path / "ci").mkdir()
    (project.path / "ci/pytest.ini").write_text("[pytest]\npythonpath = ..")
    args = ["-c", "ci/pytest.ini", "--import-mode=importlib", "a", "b", *workers]
    project.write(GUARD, name="a/test_det")
    project.write(GUARD, name="b/test_det")
    assert project.run(*args, "--tad-update").ret == 0
    before = project.files()
    assert sorted(before) == [f"{it}/tad_baselines/test_det/test_guard.json" for it in "ab"]

    assert project.run(*args, "-x", "--tad-prune", fault="lag").ret != 0
    assert project.files() == before
    project.write(GUARD.replace(":", ":\n    os.environ['FAULT'] = ''"), name="b/test_det")
    project.write(GUARD.replace(":", ":\n    os.environ['FAULT'] = 'lag'"), name="a/test_det")
    _, results = project.results(*args)
    assert [(result["test"], result["outcome"]) for result in results] == [
        ("../a/test_det.py::test_guard", "regressed"),
        ("../b/test_det.py::test_guard", "unchanged"),
    ]


@pytest.mark.parametrize("spelled", ["test_it/Test_Guard.json", "Test_It/test_guard.json"])
def test_a_file_in_another_case_is_the_tests_own(project, spelled):
    [(name, content)] = project.record(GUARD).items()
    (project.path / name).unlink()
    (project.path / name).parent.rmdir()
    path = project.path / "tad_baselines" / spelled
    path.parent.mkdir()
    path.write_bytes(content)
    assert project.run(*PRUNE).ret == 0
    assert project.files() == {f"tad_baselines/{spelled}": content}
    assert project.run(fault="lag").ret == 1
    assert project.run(*PRUNE, fault="lag").ret == 0
    assert list(project.files()) == [f"tad_baselines/{spelled}"]


def test_tests_whose_names_differ_in_case_share_a_file_and_keep_their_own_entries(project):
    upper, lower = GUARD.replace("_guard", "_LOF"), GUARD.replace("_guard", "_lof")
    files = project.record(upper, lower.replace("gaussian,", "lambda X: X[:, 0],"))
    assert list(files) == ["tad_baselines/test_it/test_LOF.json"]
    project.run("--tad-prune").assert_outcomes(passed=2)
    assert project.files() == files
    project.write(lower.replace("gaussian,", "lambda X: X[:, 0],"))
    project.run("--tad-prune").assert_outcomes(passed=1)
    assert project.entries() == {("test_lof", "synthetic/spikes")}


def test_twins_that_a_disk_keeps_apart_keep_their_own_files(project):
    [content] = project.record(GUARD).values()
    if (project.path / "TEST_IT.PY").exists():
        pytest.skip("this disk ignores case")
    (project.path / "tad_baselines/test_it/test_GUARD.json").write_bytes(
        content.replace(b"test_guard", b"test_GUARD")
    )
    project.write(GUARD, GUARD.replace("_guard", "_GUARD"))
    project.write(GUARD, name="test_IT")
    project.run().assert_outcomes(passed=2, failed=1)
    assert project.run(*PRUNE).ret == 0
    assert len(project.files()) == 3


POSITIONS = """
    import numpy as np

    class Power:
        def __init__(self, lag):
            self.lag = lag

        def __call__(self, X):
            return np.roll(abs(X[:, 0] - np.median(X)), self.lag)

    @pytest.mark.parametrize("det", [Power(lag) for lag in {}], ids=None)
    def test_guard(det, tad_run, tad_baseline):
        tad_baseline.check(tad_run(det, "synthetic/spikes"), metrics="auroc")
"""


def test_a_broken_detector_cannot_take_the_baseline_of_one_that_left_the_list(project):
    files = project.record(POSITIONS.format([50, 0]))
    [tests] = (json.loads(content)["tests"] for content in files.values())
    legacy, flagship = (it["synthetic/spikes"]["datasets"] for it in tests.values())
    project.write(POSITIONS.format([50]))
    assert project.run().ret == 0

    project.write(POSITIONS.format([1]))
    run, [result] = project.results()
    now = result["scores"][0]["now"]
    assert legacy["synthetic/spikes"]["metrics"]["auroc"][0] + 0.01 < now
    assert now < flagship["synthetic/spikes"]["metrics"]["auroc"][0] - 0.01
    assert (run.ret, result["outcome"]) == (1, "not comparable")
    run.stdout.fnmatch_lines(["E*position in a list*test_guard[[]det1[]] is gone*ids=*"])
    assert project.run(*PRUNE).ret == project.run().ret == 0


def test_nor_if_another_member_of_the_list_has_a_name(project):
    source = POSITIONS.replace("[Power(lag)", '[pytest.param(Power(7), id="named")] + [Power(lag)')
    project.record(source.format([50, 0]))
    project.write(source.format([1]))
    run, results = project.results()
    assert (run.ret, [it["outcome"] for it in results]) == (1, ["not comparable", "unchanged"])


IN_A_FIXTURE = POSITIONS.replace('mark.parametrize("det", ', "fixture(params=").replace(
    "ids=None)", "ids={})\n    def det(request): return request.param\n"
)


@pytest.mark.parametrize("ids", ["None", "lambda it: type(it).__name__"])
def test_nor_if_the_list_is_that_of_a_fixture(project, ids):
    project.record(IN_A_FIXTURE.format([50, 0, 60], ids))
    project.write(IN_A_FIXTURE.format([1, 60], ids))
    run, results = project.results()
    assert (run.ret, [it["outcome"] for it in results]) == (1, ["not comparable"] * 2)


def test_the_ids_that_a_fixture_declares_are_no_positions(project):
    project.record(IN_A_FIXTURE.format([50, 0], ["det1", "det2"]))
    project.write(IN_A_FIXTURE.format([1], ["det1"]))
    run, [result] = project.results()
    assert (run.ret, result["outcome"]) == (0, "improved")


BROKEN = ("self.lag)", "self.lag or 1)")


@pytest.mark.parametrize(
    "edits",
    [
        [BROKEN],
        [BROKEN, ("self.lag = lag", "self.lag, self.added = lag, 3")],
        [("self.lag)", "self.lag or 50)")],  # the very scores of the one that left
    ],
    ids=["an edit", "and a new attribute", "unchanged scores"],
)
@pytest.mark.parametrize("ids", ["None", "lambda it: type(it).__name__"])
def test_nor_if_another_joins_the_list(project, edits, ids):
    source = POSITIONS.replace("ids=None", f"ids={ids}")
    project.record(source.format([50, 0]))
    for edit in edits:
        source = source.replace(*edit)
    project.write(source.format([0, 2000]))  # a lag of the whole series is none
    run, results = project.results()
    assert (run.ret, results[0]["outcome"]) == (1, "not comparable")
    run.stdout.fnmatch_lines(["E*position in a list*recorded as test_guard[[]*1[]]*"])


def test_a_member_of_a_list_may_improve_in_its_place(project):
    project.record(POSITIONS.format([50, 0]))
    project.write(POSITIONS.format([1, 0]))
    project.run().assert_outcomes(passed=2)
    project.write(POSITIONS.replace("self.lag)", "0)").format([50]))
    project.run().assert_outcomes(passed=1)


def test_a_reordered_list_is_not_taken_for_a_drop(project):
    project.record(POSITIONS.format([50, 0]))
    project.write(POSITIONS.format([0, 50]))
    run = project.run("-k", "det1")
    run.stdout.fnmatch_lines(["E*recorded as test_guard[[]det0[]]*", "1 check could not be *"])


IN_A_CLASS = "class TestOld:" + GUARD.replace("\n", "\n    ").replace(
    "(tad_run", "(self, tad_run", 1
)


def test_a_renamed_class_that_pytest_did_not_open_keeps_its_old_baseline(project):
    before = project.record(IN_A_CLASS + "\n", "def test_other(): ...")
    project.write(IN_A_CLASS.replace("Old", "New") + "\n", "def test_other(): ...")
    project.run(*PRUNE, "test_it.py::test_other").stdout.fnmatch_lines(["Kept 1 stale*TestNew*"])
    assert project.files() == before


def test_a_moved_test_that_checks_through_a_fixture_keeps_its_old_baseline(project):
    source = GUARD.replace("def test_", "@pytest.fixture\ndef ") + "def test_it(guard): ..."
    project.write(OTHER, name="test_other")
    before = project.record(source)
    (project.path / "test_it.py").unlink()
    project.write("pytest.importorskip('absent')", source, name="test_moved")
    project.run(*PRUNE).stdout.fnmatch_lines(["Kept 1 stale baseline as *"])
    assert project.files() == before


@pytest.mark.parametrize(
    "source",
    [
        "from shared import TestOld as Base\nclass TestNew(Base): ...\ndel Base",
        "if not os.environ['FAULT']:\n    from shared import *",
        "import shared\nfor n in ['guard'] * (not os.environ['FAULT']):\n"
        "    globals()[f'test_{n}'] = getattr(shared, f'test_{n}')",
    ],
    ids=["inherited", "imported", "generated"],
)
def test_an_optional_test_that_its_module_does_not_name_is_kept(project, source):
    method = IN_A_CLASS.replace("\n", "\n    ").replace(
        ":", ":\n    if not os.environ['FAULT']:", 1
    )
    project.write(GUARD, method, name="shared")
    project.write(OTHER, name="test_other")
    before = project.record(source)
    assert project.run(*PRUNE, fault="no library").ret == 0
    assert project.files() == before


@pytest.mark.parametrize(
    "marker",
    [
        '"web", [Power(it, SCALE) for it in LAGS], ids=[f"web{{it}}" for it in LAGS]',
        '"web", [pytest.param(Power(it, SCALE), id=f"web{{it}}") for it in LAGS]',
        '"web", [Power(it, SCALE) for it in LAGS], ids=lambda it: f"web{{it.lag}}"',
    ],
    ids=range(3),
)
def test_ids_that_the_user_has_numbered_are_no_positions(project, marker):
    source = """
        import numpy as np
        LAGS, SCALE = {}, {}

        class Power:
            def __init__(self, lag, scale):
                self.lag, self.scale = lag, scale

            def __call__(self, X):
                return self.scale * np.roll(abs(X[:, 0] - np.median(X)), self.lag)

        @pytest.mark.parametrize(MARKER)
        def test_guard(web, tad_run, tad_baseline):
            tad_baseline.check(tad_run(web, "synthetic/spikes"), metrics="auroc")
    """.replace("MARKER", marker)
    project.record(source.format([0, 1, 2], 1))
    project.write(source.format([0, 1], 10))
    project.run().assert_outcomes(passed=2)


@pytest.mark.parametrize("plain", ["'all'", "3", "'größe'"])
def test_nor_if_the_position_follows_a_plain_value(project, plain):
    members = f"[(lambda X, lag=lag: Power(lag)(X), {plain})"
    source = POSITIONS.replace('"det", [Power(lag)', f'"det, plain", {members}')
    source = source.replace("(det, tad_run", "(det, plain, tad_run")
    project.record(source.format([50, 0, 60]))
    project.write(source.format([1, 60]))
    run, results = project.results()
    assert (run.ret, {it["outcome"] for it in results}) == (1, {"not comparable"})


def test_a_plain_value_that_ends_in_a_number_is_no_position(project):
    source = POSITIONS.replace('"det", [Power(lag) for lag', '"kind, name", [("pump", it) for it')
    source = source.replace("(det, tad_run", "(kind, name, tad_run").replace("(det,", "(Power({}),")
    project.record(source.format(["pump_1", "pump_2"], 50))
    project.write(source.format(["pump_1"], 0))
    assert project.run().ret == 0
