"""--tad-base: what a branch did to the baselines, and how each view leads with it."""

import csv
import io
import json
import re
import shlex

import pytest
from hypothesis import given, settings
from markdown_it import MarkdownIt
from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, Tolerances
from pytest_tadeval.baselines.store import Store
from pytest_tadeval.cost.record import CostRecord, DatasetCost
from pytest_tadeval.errors import TadError
from pytest_tadeval.reports.changes import BaseChanges, Change, ChangeKind
from pytest_tadeval.reports.review.base import find_base, since
from pytest_tadeval.reports.review.differences import differences
from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.reports.views import document, markdown, spreadsheet
from pytest_tadeval.verdict.result import Outcome, Row
from tests.conftest import Git
from tests.project import GUARD
from tests.reports.results import names, result, shown
from tests.reports.stored import Stored, record

KEY = Key("tad_baselines/test_it/test_a.json", "test_a", "pump")


@pytest.fixture
def stored(git):
    return Stored(git)


def against(stored, revision="main", results=(), **options):
    return since(find_base(revision, stored.root), Store(stored.root), results, **options)


def branch(stored, before, after):
    stored.commit(**before)
    stored.git("switch", "-c", "side")
    stored.write(**after)
    return against(stored)


def facts(base):
    return [(it.kind, it.test, it.metric, it.before, it.after) for it in base.changes]


def test_drops_come_first_and_the_largest_of_them_first(stored):
    data = {f"test_{it}": record(0.9, data=it) for it in "abcde"}
    after = {
        f"test_{it}": record(now, data=it)
        for it, now in zip("abce", (0.8, 0.2, 1, 0.9), strict=True)
    }
    base = branch(stored, data, after | {"test_f": record(0.5, detector="LODA")})
    assert facts(base) == [
        ("accepted drop", "test_it::test_b", "auroc", 0.9, 0.2),
        ("accepted drop", "test_it::test_a", "auroc", 0.9, 0.8),
        ("removed guard", "test_it::test_d", "auroc", 0.9, None),
        ("accepted gain", "test_it::test_c", "auroc", 0.9, 1),
        ("new check", "test_it::test_f", "", None, None),
    ]
    assert base.headline.endswith(
        "): 2 accepted drops, 1 removed guard. Also 1 accepted gain, 1 new check."
    )


def test_what_the_base_gained_since_is_not_the_branchs_drop(stored, git):
    stored.commit(test_a=record(0.7))
    git("branch", "side")
    stored.commit(test_a=record(0.9), test_b=record(data="other"))
    git("switch", "side")
    base = against(stored)
    assert base.changes == ()
    assert "no accepted drop" in base.headline
    assert ScoreTable([result()], base=base).tone == "good"


@pytest.mark.parametrize(
    ("after", "kinds"),
    [
        (record(0.9), ["renamed check"]),
        (record(0.9, detector="Forest"), ["renamed check"]),
        (record(0.5), ["accepted drop", "renamed check"]),
        (record(0.99), ["replaced baseline", "accepted gain"]),
        (record(0.99, detector="LODA"), ["removed guard", "new check"]),
        (record(0.9, data="grown"), ["replaced baseline"]),
    ],
)
def test_a_new_name_hides_nothing_and_alone_is_no_concern(stored, after, kinds):
    base = branch(stored, {"test_old": record(0.9)}, {"test_new": after})
    assert list(dict.fromkeys(change.kind for change in base.changes)) == kinds


def test_two_renamed_tests_that_cannot_be_told_apart_are_not_guessed(stored):
    before = {"test_a": record(0.9), "test_b": record(0.8)}
    base = branch(stored, before, {"test_c": record(0.7), "test_d": record(0.6)})
    assert base.tally() == "2 removed guards"


def costly(**limits):
    return record(cost=CostRecord({"pump": DatasetCost(100, (5000,))}, limits))


@pytest.mark.parametrize(
    ("before", "after", "kind", "said"),
    [
        (record(more={"aupr": 0.4}), record(), "removed guard", "aupr: 0.400"),
        (record((0.9, 0.901) * 10), record((0.9, 0.901)), "loosened guard", "2 seeds, where it"),
        (record(), record(tolerance=Tolerances(0.2)), "loosened guard", "0.01 and is 0.2"),
        (costly(state_bytes=1.5), record(), "removed guard", "leaves out state_bytes"),
        (costly(state_bytes=1.5), costly(state_bytes=9), "loosened guard", "1.5 times and is 9"),
        (record(), record(warmup=9), "replaced baseline", "protocol changed on pump"),
    ],
)
def test_each_way_to_weaken_a_guard_is_a_concern(stored, before, after, kind, said):
    first, *_ = branch(stored, {"test_a": before}, {"test_a": after}).concerns
    assert first.kind == kind
    assert said in first.text


@pytest.mark.parametrize(
    "cover", [{"tolerance": Tolerances(0.5)}, {"more": {"aupr": 0.4}}, {"warmup": 9}]
)
def test_no_other_change_hides_the_values_of_a_drop(stored, cover):
    base = branch(stored, {"test_a": record(0.9)}, {"test_a": record(0.6, **cover)})
    assert ("auroc", 0.9, 0.6) in [(it.metric, it.before, it.after) for it in base.concerns]


def test_wrecked_seeds_are_said_where_the_mean_hardly_shows_them(stored):
    seeds = tuple(0.9 + seed / 1e4 for seed in range(20))
    base = branch(stored, {"test_a": record(seeds)}, {"test_a": record((*seeds[:-1], 0.5))})
    assert base.tally() == "1 accepted drop"
    assert "1 of 20 seeds" in base.concerns[0].note


def test_a_metric_more_is_no_concern(stored):
    assert not branch(stored, {"test_a": record()}, {"test_a": record(more={"aupr": 0.4})}).concerns


def test_a_dataset_that_leaves_a_suite_is_a_removed_guard(stored):
    part = record().datasets["pump"]
    whole = record(datasets={"pump": part, "fan": part}, suite={"auroc": (0.9,)})
    base = branch(stored, {"test_a": whole}, {"test_a": replace(whole, datasets={"pump": part})})
    assert (base.concerns[0].kind, base.concerns[0].note) == ("removed guard", "It leaves out fan.")


def test_a_deleted_test_is_a_removed_guard_though_its_baseline_stays(stored):
    (stored.root / "test_it.py").write_text("def test_a(): ...")
    stored.commit(test_a=record())
    assert against(stored, stale=[KEY]).tally() == "1 unused baseline"
    (stored.root / "test_it.py").write_text("# def test_a(): ...")
    assert against(stored, stale=[KEY]).tally() == "1 removed guard"


@pytest.mark.parametrize("module", ["test_it.py", "test_other.py"])
def test_a_baseline_that_was_stale_at_the_base_is_not_the_branchs_doing(stored, module):
    (stored.root / module).write_text("def test_all(): ...  # was test_a")
    stored.commit(test_a=record())
    assert against(stored, stale=[KEY]).changes == ()


@pytest.mark.parametrize("skip", ["@pytest.mark.skip", "pytest.importorskip('absent')"])
def test_a_test_that_skips_in_an_edited_file_leaves_an_unused_baseline(project, git, skip):
    project.record(GUARD)
    git.commit()
    project.write(skip, GUARD)
    project.run("--tad-base=HEAD").stdout.fnmatch_lines(["unused baseline: test_it::test_guard*"])
    git.commit()
    project.run("--tad-base=HEAD").stdout.fnmatch_lines(["Against HEAD (*): no accepted drop*"])


def test_a_test_that_is_only_deselected_is_no_concern_whatever_its_file_says(project, git):
    both = GUARD + GUARD.replace("_guard", "_one")
    project.record(both)
    git.commit()
    project.write("OPTIONS = {'skiprows': 1}", both)
    run = project.run("-k", "one", "--tad-base=HEAD")
    run.stdout.fnmatch_lines(["Against HEAD (*): no accepted drop, and no guard removed*"])


def test_a_suite_that_gains_a_dataset_shows_its_drop_on_the_others(stored):
    def suite(**values):
        parts = {name: record(it, data=name).datasets["pump"] for name, it in values.items()}
        key = replace(KEY, check="+".join(values))
        return {key: record(datasets=parts, suite={"auroc": (0.7,)})}

    [found] = differences(suite(a=0.9, b=0.5), suite(a=0.6, b=0.5, c=1.0))
    drops = [it for it in found.changes() if it.kind == "accepted drop" and it.metric]
    assert [(it.dataset, it.before, it.after) for it in drops] == [("a", 0.9, 0.6)]
    assert len(differences(suite(a=0.9, b=0.5), suite(c=0.9, d=0.5))) == 2


@pytest.mark.parametrize(("now", "share"), [(0.6, 0.5), (0.895, 0.001)])
def test_a_base_in_format_1_is_judged_by_the_default_tolerance_or_a_narrower(stored, now, share):
    after = record(now, tolerance=Tolerances(share))
    base = branch(stored, {"test_a": record(0.9, detector="", tolerance=None)}, {"test_a": after})
    assert facts(base) == [("accepted drop", "test_it::test_a", "auroc", 0.9, now)]


@pytest.mark.parametrize(("tolerance", "values"), [(None, [(0.9, 0.6)]), (Tolerances(), [])])
def test_a_drop_within_a_tolerance_that_format_1_did_not_store_is_shown(stored, tolerance, values):
    stored.commit(test_a=record(0.9, tolerance=tolerance))
    score = Row("pump", "auroc", Outcome.WITHIN_NOISE, now=0.6, baseline=0.9, tolerance=0.5)
    base = against(stored, results=[replace(result(), key=KEY, scores=(score,))])
    assert [(it.before, it.after) for it in base.concerns] == values


def test_a_recording_that_needed_fewer_seeds_is_not_a_loosened_guard(stored):
    before, after = record((0.9, 0.901) * 32), record((0.9, 0.901) * 10)
    assert not branch(stored, {"test_a": before}, {"test_a": after}).concerns


def test_a_branch_that_cuts_the_seeds_shows_it_and_the_next_branch_does_not(project, git):
    guard = GUARD.replace("gaussian", "trees").replace('"))', '", max_points=600), seeds=%d)')
    project.record(guard % 4)
    git.commit()
    project.write(guard % 2)
    said = ["Against HEAD (*): 1 loosened guard.", "  It runs at most 2 seeds, where it had 4."]
    project.run("--tad-base=HEAD").stdout.fnmatch_lines(said)
    project.run("--tad-update", "--tad-base=HEAD").stdout.fnmatch_lines(said)
    git.commit()
    project.run("--tad-base=HEAD").stdout.fnmatch_lines(["Against HEAD (*): no accepted drop*"])


def test_a_tolerance_that_only_the_test_widened_is_a_loosened_guard(stored):
    stored.commit(test_a=record())
    loose = replace(result(test="test_it.py::test_a"), key=KEY, loosened=("It is wider.",))
    [change] = against(stored, results=[loose]).changes
    assert (change.kind, change.test, change.note) == ("loosened guard", loose.test, "It is wider.")


def test_a_project_in_a_subfolder_answers_for_its_own_baselines(git):
    ours, other = Stored(git, "ours"), Stored(git, "other")
    other.write(test_a=record(0.9))
    ours.commit(test_a=record(0.9))
    other.write(test_a=record(0.1))
    ours.write(test_a=record(0.5))
    assert facts(against(ours)) == [("accepted drop", "test_it::test_a", "auroc", 0.9, 0.5)]


def test_tests_outside_of_pytests_root_count(git):
    tests, settings_folder = Stored(git, "tests"), Stored(git, "ci")
    settings_folder.root.mkdir()
    tests.commit(test_a=record(0.9))
    tests.write(test_a=record(0.5))
    checked = replace(result(), key=replace(KEY, file=f"../tests/{KEY.file}"))
    assert against(settings_folder, results=[checked]).concerns[0].test == checked.test


def test_a_file_that_neither_the_branch_nor_the_run_touches_is_not_parsed(stored):
    stored.write(test_a=record())
    (stored.root / KEY.file).write_text("<<<<<<< ours")
    stored.commit()
    assert not against(stored).changes


def test_a_branch_can_mend_a_damaged_file(stored):
    stored.write(test_a=record())
    (stored.root / KEY.file).write_text("<<<<<<< ours")
    stored.commit()
    stored.write(test_a=record())
    [concern] = against(stored).concerns
    assert "at main has a merge conflict" in concern.note


@pytest.mark.parametrize("fetched", [[], ["--no-single-branch"]])
def test_a_shallow_clone_is_told_how_to_fetch_and_that_works(
    stored, git, tmp_path_factory, fetched
):
    stored.commit(test_a=record(0.9))
    git("switch", "-c", "side")
    stored.commit(test_a=record(0.5))
    clone = tmp_path_factory.mktemp("clone")
    git("clone", "--depth=1", *fetched, git.folder.as_uri(), str(clone))
    with pytest.raises(TadError, match="shallow") as error:
        find_base("origin/main", clone)
    Git(clone)(*shlex.split(re.search(r"`git (fetch.*?)`", str(error.value))[1]))
    assert since(find_base("origin/main", clone), Store(clone), []).tally() == "1 accepted drop"
    with pytest.raises(TadError, match="try origin/main"):
        find_base("main", clone)


def test_a_revision_with_another_past_is_refused(stored, git):
    stored.commit()
    git("switch", "--orphan", "other")
    stored.commit("Another")
    with pytest.raises(TadError, match="no commit in common"):
        against(stored)


DROP = Change(ChangeKind.DROP, "t.py::test_a", "nab", "Trees", "nab/taxi", "auroc", 0.9, 0.5)
BASE = BaseChanges("main", "a" * 40, (DROP, Change(ChangeKind.NEW, "t.py::test_b")))


def test_every_view_leads_with_the_values_before_and_after():
    table = ScoreTable([result()], base=BASE)
    assert shown([result()], Detail.MOVED, base=BASE) == [
        "1 check passed: 1 unchanged",
        "",
        "Against main (aaaaaaa): 1 accepted drop. Also 1 new check.",
        "accepted drop: t.py::test_a (nab)",
        "  auroc on nab/taxi: 0.900 -> 0.500 (-0.400)",
    ]
    text = markdown.render(table)
    assert text.startswith("### ⚠️ 1 check passed: 1 unchanged\n\n**Against main")
    assert text.index(r"0.900 -\> 0.500 (-0.400)") < text.index("<details>")
    first, second = csv.DictReader(io.StringIO(spreadsheet.render(table)))
    assert [first[it] for it in ("outcome", "baseline", "now")] == ["accepted drop", "0.9", "0.5"]
    assert second["outcome"] == "unchanged"
    report = json.loads(document.render(table))
    assert list(report)[:3] == ["format", "base", "results"]
    assert (report["base"]["changes"][0]["before"], report["base"]["commit"]) == (0.9, "a" * 40)


def test_many_drops_of_one_check_do_not_crowd_out_a_removed_guard():
    drops = [replace(DROP, dataset=f"nab/{i}") for i in range(500)]
    base = replace(BASE, changes=(*drops, Change(ChangeKind.REMOVED, "t.py::test_gone")))
    for text in ("\n".join(shown([], base=base)), markdown.render(ScoreTable([], base=base))):
        top = text.partition("<details>")[0]
        assert len(top.splitlines()) < 12
        assert "test_gone" in top


@settings(max_examples=30)
@given(names)
def test_names_stay_text(name):
    base = BaseChanges(name, "a" * 40, (Change(ChangeKind.DROP, *[name] * 5, note=name),))
    text = markdown.render(ScoreTable([], base=base))
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    ours = {"h3", "p", "strong", "table", "thead", "tbody", "tr", "th", "td", "code"}
    ours |= {"details", "summary", "ul", "li"}
    assert set(re.findall(r"</?(\w+)", page)) <= ours
    assert page.count("<strong>") == 1
    assert all(line.isprintable() for line in shown([], base=base))


def test_a_branch_that_accepts_a_drop_shows_it_at_the_top_of_its_reports(project, git):
    project.record(GUARD)
    git.commit()
    git("switch", "-c", "side")
    before = project.results()[1][0]["scores"][0]["now"]
    project.run("--tad-update", fault="lag")
    git.commit()
    reports = "--tad-report=r.md", "--tad-report=r.html"
    run, [checked] = project.results("--tad-base=main", "-v", *reports, fault="lag")
    after = checked["scores"][0]["now"]
    assert (run.ret, checked["outcome"]) == (0, "unchanged")
    run.stdout.fnmatch_lines(
        [
            "*= tadeval scores =*",
            "Against main (*): 1 accepted drop.",
            "accepted drop: test_it.py::test_guard (synthetic/spikes)",
            f"  auroc: {before:.3f} -> {after:.3f} (*)*",
        ]
    )
    for name, table in (("r.md", "All values"), ("r.html", 'id="checks"')):
        top, found, _ = (project.path / name).read_text(encoding="utf-8").partition(table)
        assert found
        assert re.search(rf"accepted drop.*{before:.3f}.*{after:.3f}", top, re.S)


def test_a_branch_that_deletes_a_test_shows_a_removed_guard(project, git):
    project.record(GUARD, GUARD.replace("test_guard", "test_gone"))
    git.commit()
    project.write(GUARD)
    run = project.run("--tad-base=HEAD")
    run.stdout.fnmatch_lines(
        ["removed guard: test_it::test_gone (*)", "  *: 0.* -> none, and 2 more"]
    )


def test_a_branch_that_only_widens_a_tolerance_shows_a_loosened_guard(project, git):
    project.record(GUARD)
    git.commit()
    project.write(GUARD.replace('"))', '"), tolerance=0.6)'))
    run = project.run("--tad-base=HEAD", fault="lag")
    run.stdout.fnmatch_lines(["Against HEAD (*): 1 loosened guard.", "  The tolerance of *"])
    project.run("--tad-update", fault="lag")
    run = project.run("--tad-base=HEAD", fault="lag")
    run.stdout.fnmatch_lines(["Against HEAD (*): 1 accepted drop, 1 loosened guard."])
