"""Only what is provably unused is listed as stale, and only --tad-prune deletes it."""

import pytest

from tests.project import GUARD

pytestmark = pytest.mark.untraced

CHECK = 'tad_baseline.check(tad_run(gaussian, "synthetic/spikes", max_points=600))'
LIVE = f"""
    if os.environ.get("FAULT") == "collection error":
        raise ImportError
    if os.environ.get("FAULT") == "module skip":
        pytest.skip("not today", allow_module_level=True)

    @pytest.fixture
    def setup():
        assert os.environ.get("FAULT") != "setup error"

    def test_first(tad_run, tad_baseline):
        if os.environ.get("FAULT") == "interrupt":
            raise KeyboardInterrupt
        if os.environ.get("FAULT") == "crash":
            os._exit(1)
        if os.environ.get("FAULT") == "skip":
            pytest.skip("not today")
        assert os.environ.get("FAULT") != "failure"
        {CHECK}

    @pytest.mark.heavy
    @pytest.mark.parametrize("n", [] if os.environ.get("FAULT") == "no parameters" else [1, 2])
    def test_numbered(n, setup, tad_run, tad_baseline):
        {CHECK}

    if os.environ.get("FAULT") != "no library":
        test_alias = test_first

        class TestOptional:
            def test_inside(self, tad_run, tad_baseline):
                {CHECK}
"""


@pytest.fixture
def before(project):
    project.ini("markers = heavy")
    project.write(GUARD, name="test_other")
    return project.record(LIVE)


@pytest.mark.parametrize(
    ("args", "fault"),
    [
        (["-x"], "failure"),
        ([], "interrupt"),
        (["--collect-only"], ""),
        (["--setup-only"], ""),
        ([], "collection error"),
        (["--continue-on-collection-errors"], "collection error"),
        ([], "setup error"),
        (["-n", "1"], "crash"),
        ([], "module skip"),
        ([], "skip"),
        ([], "no parameters"),
        ([], "no library"),
        (["-k", "not heavy"], ""),
        (["-k", "1"], ""),
        (["-m", "heavy"], ""),
        (["test_it.py::test_numbered[1]"], ""),
        (["test_it.py::test_first"], ""),
        (["test_other.py"], ""),
        (["--deselect=test_it.py::test_numbered[2]"], ""),
        (["--ignore=test_it.py"], ""),
    ],
    ids=str,
)
def test_a_partial_run_loses_nothing(project, before, args, fault):
    try:
        result = project.run("--tad-update", "--tad-prune", *args, fault=fault)
    except KeyboardInterrupt:  # pytester passes it on
        assert fault == "interrupt"
    else:
        assert (result.ret != 0) == (fault in ("failure", "crash") or "error" in fault)
    assert project.files() == before


@pytest.mark.parametrize("fault", ["failure", "setup error"])
def test_last_failed_loses_nothing(project, before, fault):
    project.run(fault=fault)
    assert project.run("--lf", "--tad-update", "--tad-prune").ret == 0
    assert project.files() == before


@pytest.mark.parametrize("args", [[], ["-n", "2"]], ids=["serial", "xdist"])
def test_stale_entries_are_listed_kept_by_an_update_and_deleted_by_a_prune(project, before, args):
    (project.path / "test_other.py").unlink()
    source = LIVE.replace("[1, 2]", "[1]").replace(CHECK, "pass", 1)
    project.write(source.replace("def test_inside", "def helper").replace("test_alias", "alias"))
    result = project.run("--tad-update", *args)
    result.stdout.fnmatch_lines(["5 stale baselines, which --tad-prune deletes:", "*numbered[[]2*"])
    assert project.files() == before
    project.run("--tad-prune", *args).stdout.fnmatch_lines(["Deleted 5 stale baselines:"])
    assert project.entries() == {("test_numbered[1]", "synthetic/spikes")}
    assert not (project.path / "tad_baselines/test_other").exists()


def test_a_refresh_prunes_as_an_update_does_but_not_while_a_test_fails(project):
    before = project.record(GUARD, GUARD.replace("_guard", "_gone").replace("spikes", "drift"))
    project.write(GUARD)
    run = project.run("--tad-refresh", "--tad-prune", fault="lag")
    run.stdout.fnmatch_lines(["Kept 1 stale baseline as a test failed:"])
    assert (run.ret, project.files()) == (1, before)
    assert project.run("--tad-refresh", "--tad-prune").ret == 0
    assert project.entries() == {("test_guard", "synthetic/spikes")}


def test_a_test_that_is_commented_out_does_not_hold_up_a_prune(project):
    project.record(GUARD, GUARD.replace("_guard", "_gone"))
    project.write(GUARD, "# def test_later(tad_run, tad_baseline): ...")
    project.run("--tad-prune").stdout.fnmatch_lines(["Deleted 1 stale baseline:"])


def test_a_module_that_cannot_be_parsed_may_hold_the_renamed_test(project):
    before = project.record(GUARD, GUARD.replace("_guard", "_gone"))
    project.write(GUARD)
    project.write("def test_moved(tad_baseline", name="test_other")
    project.run("--tad-prune", "test_it.py").stdout.fnmatch_lines(["Kept 1 stale*test_other.py*"])
    assert project.files() == before


def test_a_long_list_of_stale_entries_is_cut_short(project):
    project.record(f"""
        @pytest.mark.parametrize("n", range(12))
        def test_old(n, tad_run, tad_baseline):
            {CHECK}
    """)
    project.record(GUARD)
    project.run().stdout.fnmatch_lines(["  and 2 more; -v lists all"])


@pytest.mark.parametrize(
    ("fault", "said"), [("", "The scores are the same"), ("lag", "Its affiliation_f1 was")]
)
def test_a_renamed_test_is_pointed_to_its_old_entry_which_is_kept_until_replaced(
    project, fault, said
):
    before = project.record(GUARD)
    project.write(GUARD.replace("test_guard", "test_renamed"))
    result = project.run("--tad-prune", fault=fault)
    result.stdout.fnmatch_lines([f"*renamed from test_it::test_guard *{said}*", "Kept*"])
    assert project.files() == before
    assert project.run("--tad-prune", "--tad-update").ret == 0
    assert project.entries() == {("test_renamed", "synthetic/spikes")}
