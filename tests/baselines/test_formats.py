"""The file format and the store."""

import os
import stat
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import Key
from pytest_tadeval.baselines.store import Store, file_name
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.verdict.two_records import compare_records
from tests.fuzzing import damaged
from tests.verdict.helpers import Baseline, run, trees

# Never regenerate these files: they stand for what users have committed.
FORMAT_1 = Path(__file__).with_name("format_1.json").read_bytes()
FORMAT_2 = Path(__file__).with_name("format_2.json").read_bytes()
FORMAT_3 = Path(__file__).with_name("format_3.json").read_bytes()
ENTRIES = formats.parse(FORMAT_1, "fixture")
INTACT = ENTRIES["test_all"] | formats.parse(FORMAT_2, "fixture")["test_all"]
INTACT |= formats.parse(FORMAT_3, "fixture")["test_all"]
RECORD = ENTRIES["test_all"]["synthetic/spikes"]


def test_a_reviewer_meets_the_detector_and_its_means_first_and_no_long_line():
    lines = Baseline(run(trees), seeds=8).text.decode().splitlines()
    names = [line.split('"')[1] for line in lines if line.startswith(8 * " " + '"')]
    assert names[:5] == ["detector", "arguments", "code", "libraries", "means"]
    assert max(map(len, lines)) <= 130


def test_a_checkout_with_crlf_or_a_byte_order_mark_reads_the_same():
    assert formats.parse(b"\xef\xbb\xbf" + FORMAT_1.replace(b"\n", b"\r\n"), "x") == ENTRIES


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"[]", "Expected `object`"),
        (b"{}", "missing required field `format`"),
        (b'{"format": 1, "tests": {"a": {}, "a": {}}}', "'a' appears twice"),
        (b'{"format": 1, "tests": {}, "more": 1}', "unknown field"),
        (b'{"tests": ' + b"[" * 1_000_000, "(recursion depth|Stack overflow)"),
        (FORMAT_1.replace(b'"first_seed": 0', b'"first_seed": "0"'), "first_seed"),
        (FORMAT_1.replace(b'"datasets"', b'"data"'), "missing required field `datasets`"),
        (FORMAT_1.replace(b'"protocol"', b'"rules"'), "missing required field `protocol`"),
        (FORMAT_1.replace(b'"aupr": [', b'"aupr": [0.5, '), "one value for each seed"),
        (FORMAT_1.replace(b'"delay": [', b'"delay": [1, '), "differ in length"),
        (FORMAT_1.replace(b'"aupr": [', b'"aupr": [NaN, '), "damaged"),
        (FORMAT_1.decode().encode("utf-16"), "utf-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named_with_the_cause(content, said):
    with pytest.raises(BaselineError, match=f"that.json.*{said}"):
        formats.parse(content, "that.json")


def test_a_file_over_the_limit_or_of_another_kind_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MOST_BYTES", 100)
    (tmp_path / "big").write_bytes(FORMAT_1)
    with pytest.raises(BaselineError, match="over the limit"):
        formats.parse(formats.read_bytes(tmp_path / "big"), "big")
    with pytest.raises(BaselineError, match="not a regular file"):
        formats.read_bytes(tmp_path)


@settings(max_examples=600)
@given(st.one_of(damaged(FORMAT_1), damaged(FORMAT_2), damaged(FORMAT_3)))
def test_any_damage_gives_usable_records_or_our_own_error(content):
    with suppress(BaselineError):
        entries = formats.parse(content, "fuzzed")
        assert formats.parse(formats.render(entries), "again") == entries
        for name, record in entries.get("test_all", {}).items():
            whole = INTACT.get(name)
            assert compare_records(whole, record).scores
            assert compare_records(record, whole or record).scores


def test_a_limit_on_an_unknown_cost_is_refused():
    content = Path(__file__).with_name("format_2.json").read_bytes()
    with pytest.raises(BaselineError, match="'state_bites' is no metric of cost"):
        formats.parse(content.replace(b'"state_bytes"', b'"state_bites"'), "misspelt")


@given(st.text(min_size=1))
def test_any_test_name_gives_one_plain_file_name(name):
    chosen = file_name(name)
    assert not set(chosen) & set('/\\:*?"<>|\0')
    assert len(chosen.encode()) < 200


def test_long_names_that_differ_at_the_end_get_different_files():
    assert file_name("test_" + "x" * 300 + "a") != file_name("test_" + "x" * 300 + "b")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def key(store, test="test_x"):
    return store.key(store.root / "test_it.py", test, "check")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_baseline_gets_the_permissions_of_any_other_file(store):
    store.apply({key(store): RECORD})
    (store.root / "other").touch()
    modes = {
        stat.S_IMODE((store.root / name).stat().st_mode) for name in ("other", key(store).file)
    }
    assert len(modes) == 1


@pytest.mark.parametrize(
    "file", ["x.json", "tad_baselines/../x.json", "tad_baselines/a/x.py", "/x"]
)
def test_only_baseline_files_are_written(store, file):
    with pytest.raises(BaselineError, match="not the name of a baseline file"):
        store.apply({Key(file, "test_x", "check"): RECORD})


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_a_link_does_not_lead_a_write_out_of_the_folder(store):
    (store.root / "elsewhere").mkdir()
    (store.root / "tad_baselines").mkdir()
    (store.root / "tad_baselines/test_it").symlink_to(store.root / "elsewhere")
    with pytest.raises(BaselineError, match="symbolic link"):
        store.apply({key(store): RECORD})
    assert not list((store.root / "elsewhere").iterdir())


def test_two_branches_that_each_add_a_guard_merge_without_conflict(store, git):
    store.apply({key(store, "test_old"): RECORD})
    git.commit()
    for branch in ("TestLeft", "TestRight"):
        git("checkout", "-b", branch, "main")
        store.apply({key(store, f"{branch}::test_new"): RECORD})
        git.commit()
    git("merge", "TestLeft", "--no-edit")
    assert len(store.files_beside(store.root)) == 3
