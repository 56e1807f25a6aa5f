import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.errors import DatasetError

EXAMPLES = 200
HEADINGS = st.sampled_from(
    ["flow", "value", "time", "date", "t", "id", "", "y", "Label", "hour", "a b", "0", "#"]
)
CELLS = st.sampled_from(
    [
        *(
            "",
            " ",
            "0",
            "1",
            "1.0",
            "1,0",
            "true",
            "-2.5",
            "1,234",
            "1e999",
            "-1e308",
            "1e308",
            "nan",
            "n/a",
            "x",
            "²",
        ),
        *(
            "9" * 19,
            "9" * 400,
            '"',
            '"a\nb"',
            "2024-01-31",
            "9999-12-31 23:59 -23:00",
            "0000-00-00",
        ),
        *(
            "01/02/2024",
            "31.1.24 8:30",
            "12:00",
            "99:99",
            "1 Jan 2024",
            "May 99999999999",
            "2024-01-31 1:00 EST",
        ),
    ]
) | st.text(max_size=4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def assert_sound_or_refused(path, content):
    path.write_bytes(content)
    with suppress(DatasetError):
        dataset = Dataset.from_file(path)
        assert not np.isinf(dataset.X).any()
        assert len(dataset.X) == len(dataset.y) > 0


@st.composite
def tables(draw):
    """Mostly well-formed, so that they reach the later stages, and then spliced."""
    headings = draw(st.lists(HEADINGS, min_size=1, max_size=3, unique=True))
    n = draw(st.sampled_from([1, 2, 9]))
    columns = [
        [heading, *np.resize(draw(st.lists(CELLS, min_size=1, max_size=2)), n)]
        for heading in headings
    ]
    columns.append(["anomaly", *np.resize(["0", "1"], n)])
    separator = draw(st.sampled_from(",;\t| "))
    text = "\n".join(separator.join(row) for row in zip(*columns, strict=True))
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(st.just("") | st.text('\n\r,;\t" ', max_size=3)) + text[at:]


@settings(max_examples=3 * EXAMPLES)
@given(tables().map(str.encode) | st.binary(max_size=60))
def test_any_text_is_read_or_refused(folder, content):
    assert_sound_or_refused(folder / "fuzz.csv", content)


@settings(max_examples=EXAMPLES)
@given(st.floats(0, 1, exclude_max=True), st.binary(min_size=1, max_size=4))
def test_any_damaged_parquet_file_is_read_or_refused(folder, share, damage):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"time": ["2024-01-30", "2024-01-31"], "flow": [0.5, 2], "label": [0, 1]})
    frame.to_parquet(file := io.BytesIO())
    content = bytearray(file.getvalue())
    at = int(share * len(content))
    content[at : at + len(damage)] = damage
    assert_sound_or_refused(folder / "fuzz.parquet", content)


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


@settings(max_examples=EXAMPLES)
@given(
    st.sampled_from(["events", "exclude", "label", "train"]),
    st.lists(
        st.sampled_from(["start", "end", "time", "flow", "host", "label"]),
        min_size=1,
        max_size=3,
        unique=True,
    ),
    st.lists(
        st.lists(CELLS | st.sampled_from(["a", "2024-01-30 08:00"]), min_size=3, max_size=3),
        max_size=3,
    ),
    st.sampled_from([{}, {"time": [0, 1] * 2}, {"time": pd.date_range("2024-01-30", periods=4)}]),
)
def test_any_second_table_is_read_or_refused(folder, option, header, rows, times):
    lines = [";".join(row[: len(header)]) for row in (header, *rows)]
    (path := folder / "second.csv").write_text("\n".join(lines), encoding="utf-8")
    long = pd.DataFrame({"host": ["a", "a", "b", "b"], "flow": 0.5, **times})
    options = {option: path} if option == "label" else {"events": [], option: path}
    with suppress(DatasetError):
        for dataset in Dataset.many(long, by="host", **options):
            assert len(dataset) == 2 + (dataset.protocol.warmup or 0)
            assert dataset.matches(dataset.timed_fingerprint)
