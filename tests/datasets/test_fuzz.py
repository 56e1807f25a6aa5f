from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.errors import DatasetError

pytestmark = pytest.mark.untraced

EXAMPLES = 200
HEADINGS = st.sampled_from(
    ["flow", "value", "time", "date", "t", "id", "", "y", "Label", "hour", "a b", "0", "#"]
)
CELLS = st.text(max_size=4) | st.sampled_from(
    [
        *("", " ", "0", "1", "1.0", "1,0", "true", "-2.5", "1,234", "1e999", "-1e308", "1e308"),
        *("nan", "n/a", "x", "²", "9" * 19, "9" * 400, '"', '"a\nb"', "4711-3", "2.4.10"),
        *("2024-01-31", "9999-12-31 23:59 -23:00", "0000-00-00", "01/02/2024", "31.1.24 8:30"),
        *("12:00", "99:99", "1 Jan 2024", "May 99999999999", "2024-01-31 1:00 EST"),
    ]
)
NUMBERS = st.sampled_from(["0.5", "-2", "7e3"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def is_read(path, content):
    """Return whether the file gives a sound dataset. The only other outcome is a DatasetError."""
    path.write_bytes(content)
    try:
        dataset = Dataset.from_file(path)
    except DatasetError:
        return False
    assert not np.isinf(dataset.X).any()
    assert len(dataset.X) == len(dataset.y) > 0
    return True


def assert_some_are_read(read, *strategies, examples=EXAMPLES):
    """A reader that refuses everything must fail, and so must one that accepts everything."""
    outcomes = []

    @settings(max_examples=examples, derandomize=True, database=None)
    @given(st.tuples(*strategies))
    def attempt(arguments):
        outcomes.append(read(*arguments))

    attempt()
    assert 0.03 < np.mean(outcomes) < 0.97


@st.composite
def tables(draw):
    """Mostly well-formed, so that they reach the later stages, and then spliced."""
    headings = draw(st.lists(HEADINGS, min_size=1, max_size=3, unique=True))
    n = draw(st.sampled_from([1, 2, 9]))
    columns = [
        [heading, *np.resize(draw(st.lists(NUMBERS | CELLS, min_size=1, max_size=2)), n)]
        for heading in headings
    ]
    columns.append(["anomaly", *np.resize(["0", "1"], n)])
    separator = draw(st.sampled_from(",;\t| "))
    text = "\n".join(separator.join(row) for row in zip(*columns, strict=True))
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(st.just("") | st.text('\n\r,;\t" ', max_size=3)) + text[at:]


def test_any_text_is_read_or_refused(folder):
    contents = tables().map(str.encode)
    assert_some_are_read(partial(is_read, folder / "fuzz.csv"), contents, examples=2 * EXAMPLES)


@given(st.binary(max_size=60))
def test_any_bytes_before_a_table_are_passed_over_or_refused(folder, noise):
    table = b"flow,label\n0.5,0\n9,1\n"
    assert is_read(folder / "fuzz.csv", noise + b"\n" + table) or noise.strip()


def test_any_damaged_parquet_file_is_read_or_refused(folder):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"time": ["2024-01-30", "2024-01-31"], "flow": [0.5, 2], "label": [0, 1]})
    whole = frame.to_parquet()

    def read(at, damage):
        return is_read(folder / "fuzz.parquet", whole[:at] + damage + whole[at + len(damage) :])

    assert_some_are_read(read, st.integers(0, len(whole) - 1), st.binary(min_size=1, max_size=4))


@settings(max_examples=EXAMPLES)
@given(
    rows=st.lists(
        st.tuples(st.integers(-9999, 9999), st.integers(-9, 9), st.booleans()),
        min_size=1,
        max_size=7,
    ),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|,", " .", " ,"]),
    spelling=st.sampled_from([("0", "1"), ("0.0", "1.0"), ("FALSE", "true")]),
    title=st.sampled_from(["", "Pump 7\n", "Anomaly report, 2024; final\n\n"]),
    line_end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_any_mix_of_conventions_gives_the_same_dataset(
    folder, rows, marks, spelling, title, line_end
):
    separator, decimal = marks
    lines = [("flow", "count", "Label")]
    lines += [(str(a / 4).replace(".", decimal), str(b), spelling[y]) for a, b, y in rows]
    path = folder / "mixed.csv"
    path.write_bytes((title + line_end.join(map(separator.join, lines))).encode())
    dataset = Dataset.from_file(path)
    assert dataset.X.tolist() == [[a / 4, b] for a, b, _ in rows]
    assert dataset.y.tolist() == [y for _, _, y in rows]


@pytest.mark.parametrize("argument", ["events", "exclude", "label", "train"])
def test_any_second_table_is_read_or_refused(folder, argument):
    def read(header, rows, times):
        lines = [";".join(row[: len(header)]) for row in (header, *rows)]
        (path := folder / "second.csv").write_text("\n".join(lines), encoding="utf-8")
        long = pd.DataFrame({"host": ["a", "a", "b", "b"], "flow": 0.5, **times})
        options = {argument: path} if argument == "label" else {"events": [], argument: path}
        try:
            datasets = Dataset.many(long, by="host", **options)
        except DatasetError:
            return False
        for dataset in datasets:
            assert len(dataset) == 2 + (dataset.protocol.warmup or 0)
            assert dataset.matches(dataset.timed_fingerprint)
            assert all(map(dataset.incident_name, range(len(dataset.incidents))))
        return True

    headings = st.sampled_from(["flow", "label", "start", "end", "time", "host"])
    cells = st.sampled_from(["0", "1"]) | CELLS | st.sampled_from(["a", "2024-01-30 08:00"])
    row = st.lists(cells, min_size=3, max_size=3)
    assert_some_are_read(
        read,
        st.lists(headings, min_size=1, max_size=3, unique=True),
        st.lists(row, max_size=3) | st.just([["0", "1", "1"], ["1", "1", "1"]]),
        st.sampled_from(
            [{}, {"time": [0, 1] * 2}, {"time": pd.date_range("2024-01-30", periods=4)}]
        ),
        examples=EXAMPLES // 3,
    )
