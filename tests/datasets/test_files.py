"""How a file is written: separators, numbers, dates, and what is around the table."""

import datetime as dt
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.datasets.tables import frames
from pytest_tadeval.errors import DatasetError, InputError

CLEAN = """\
timestamp,flow,pressure,label
2024-01-30T08:30:00,0.5,1013,0
2024-01-31T13:00:00,-1.25,987.5,1
2024-02-01T00:00:00,3,1002.75,0
"""
HEADER, *ROWS = CLEAN.splitlines()
TIMES = [dt.datetime(2024, 1, 30, 8, 30), dt.datetime(2024, 1, 31, 13), dt.datetime(2024, 2, 1)]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def assert_clean(dataset):
    assert dataset.X.tolist() == [[0.5, 1013], [-1.25, 987.5], [3, 1002.75]]
    assert dataset.y.tolist() == [0, 1, 0]
    assert dataset.timestamps.tolist() == TIMES


def each_line(template, text=CLEAN):
    return "".join(template.format(line) + "\n" for line in text.splitlines())


def labelled(no, yes, text=CLEAN):
    return text.replace("0\n", f"{no}\n").replace("1\n", f"{yes}\n")


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "  "),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "padded cells": CLEAN.replace(",", " , "),
    "quotes": each_line('"{}"').replace(",", '","'),
    "decimal comma": GERMAN,
    "decimal comma and tabs": GERMAN.replace(";", "\t"),
    "decimal comma in quotes": each_line('"{}"', GERMAN).replace(";", '","'),
    "decimal comma, labels with points": labelled("0.0", "1.0", GERMAN),
    "decimal comma, labels too": labelled("0,0", "1,0", GERMAN),
    "exponents": CLEAN.replace("987.5", "9.875E+02"),
    "minus sign": CLEAN.replace("-1.25", "−1.25"),
    "upper case": CLEAN.upper(),
    "float labels": labelled("0.0", "1.0"),
    "true and false": labelled("false", "TRUE"),
    "yes and no": labelled("No", "Yes "),
    "blank rows": "\n\n" + each_line("{}\n \t\n,,,"),
    "blank rows, true and false": each_line("{}\n", labelled("False", "True")),
    "title": "Pümpe 7 – anomaly report, week 5\n\n" + CLEAN,
    "padded title": "Anomaly,,,\n,,,\n" + CLEAN,
    "export details": "sep=;\n" + "Rate;100\n" * 8 + GERMAN + ";;;\n",
    "group names": "When,Values,,Truth\n" + CLEAN,
    "wrapped heading": CLEAN.replace("flow", '"flow\n(l/s)"'),
    "trailing separator": each_line("{},"),
    "leading separator": each_line(",{}"),
    "remarks": each_line('{},"fine; checked, twice"'),
    "pandas' index": f",{HEADER}\n"
    + "".join(f"{i},{row}\n" for i, row in zip((4, 9, 7), ROWS, strict=True)),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_dataset(read, variant):
    dataset = read(VARIANTS[variant])
    assert_clean(dataset)
    assert dataset.name == "pump"


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%MZ",
        "%Y/%m/%d %H:%M",
        "%Y%m%dT%H%M%S",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y %H:%M",
        "%d.%m.%Y %H:%M:%S,000",
        "%d-%m-%Y %H:%M",
        "%d %b %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y, %I:%M %p",
        "%a %b %d %H:%M:%S %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_any_date_spelling_gives_the_same_times(read, spelling):
    text = CLEAN
    for time in TIMES:
        text = text.replace(time.isoformat(), f'"{time.strftime(spelling)}"')
    assert_clean(read(text))
    assert_clean(read(text.replace("timestamp", "Zeit")))


def times(*cells, heading="time"):
    return f"{heading};flow;label\n" + "".join(f"{cell};0.5;0\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            ["2024-03-31T01:30+01:00", "2024-03-31T03:30+02:00"],
            ["2024-03-31T00:30", "2024-03-31T01:30"],
        ),
        (
            ["31/01/2024 23:00 -0100", "01/02/2024 01:00 +0000"],
            ["2024-02-01T00:00", "2024-02-01T01:00"],
        ),
        (["1/30/2024 23:00", "1/31/2024"], ["2024-01-30T23:00", "2024-01-31T00:00"]),
        (["01.02.2024", "02.02.2024"], ["2024-02-01", "2024-02-02"]),
        (["01/01/2024", "02/02/2024"], ["2024-01-01", "2024-02-02"]),
        (["2024/01/02", "Jan 2025"], ["2024-01-02", "2025-01-01"]),
    ],
)
def test_dates_that_leave_no_doubt(read, cells, expected):
    assert np.array_equal(read(times(*cells)).timestamps, np.array(expected, dtype="datetime64"))


def test_day_or_month_first_is_asked_for(read):
    text = times("01/01/2024", "01/02/2024")
    with pytest.raises(DatasetError, match=r"'time', row 3: '01/02/2024' may have.*day_first"):
        read(text)
    assert read(text, day_first=True).timestamps[1] == np.datetime64("2024-02-01")
    assert read(text, day_first=False).timestamps[1] == np.datetime64("2024-01-02")


@pytest.mark.parametrize(
    "cell",
    [
        "01/13/2024",
        "30/02/2024",
        "14/01/2024 25:00",
        "Jan 14",
        "24-01-14",
        "14/01/2024 10:00 XYZ",
        "Total",
        "",
    ],
)
@pytest.mark.parametrize("first", ["13/01/2024", "2024-01-13"])
def test_what_is_no_date_is_refused_with_its_row(read, first, cell):
    with pytest.raises(DatasetError, match="'time', row 4"):
        read(times(first, "13/01/2024" if "/" in cell else first, cell))


def test_times_of_day_become_seconds_or_join_their_date(read):
    assert read(times("0:01", "08:30:00.5")).timestamps.tolist() == [60, 30_600.5]
    both = read(times("30.01.2024;08:30", "31.01.2024;13:00", heading="Date;Time"))
    assert both.timestamps.tolist() == TIMES[:2]
    with pytest.raises(DatasetError, match="not a date and a time of day"):
        read(times("2024-01-30;2024-01-30 08:30", heading="Date;Time"))


def test_numeric_times_stay_numbers(read):
    assert repr(read(times("0", "60") + "\n\n").timestamps.tolist()) == "[0, 60]"
    assert read(times("0.5", "1.5")).timestamps.tolist() == [0.5, 1.5]


@pytest.mark.parametrize("cell", ["inf", "offline", "about 2", "12 kW", "1_0", '"1,013.25"'])
def test_what_is_no_number_is_refused_with_its_column_and_row(read, cell):
    with pytest.raises(DatasetError, match=r"pump\.csv: Column 'pressure', row 6: .* is no"):
        read("Title\n\n" + CLEAN.replace("\n2024-01-31", "\n\n2024-01-31").replace("987.5", cell))


@pytest.mark.parametrize("cell", ["12 kW", "$12", "EUR 12.5"])
def test_a_column_without_one_usable_number_is_not_dropped_as_text(read, cell):
    text = f"flow,power,label\n0.5,{cell},0\n1.5,{cell},1\n"
    with pytest.raises(DatasetError, match=r"'power', row 2.*ignore=\['power'\]"):
        read(text)
    assert read(text, ignore="power").X.shape == (2, 1)


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        ("flow\tlabel\n1,250\t0\n987,000\t1\n", ","),
        ("flow;label\n1,250;0\n987;1\n", ","),
        ("flow;label\n1.250;0\n987;1\n", "."),
    ],
)
def test_decimals_or_thousands_is_asked_for(read, text, mark):
    with pytest.raises(DatasetError, match=r"'flow', row 2.*decimals or thousands"):
        read(text)
    assert read(text, decimal=mark).X[:, 0].tolist() == [1.25, 987]


@pytest.mark.parametrize("mark", ".,")
def test_three_decimals_throughout_are_decimals(read, mark):
    assert read(f"flow;label\n1{mark}250;0\n987{mark}000;1\n").X[0, 0] == 1.25


def test_a_decimal_comma_is_found_far_down(read):
    assert read("flow;label\n" + "2;0\n" * 5000 + "2,5;1\n").X[-1, 0] == 2.5


def test_a_bad_cell_is_found_far_down(read):
    with pytest.raises(DatasetError, match="'flow', row 300002: 'x'"):
        read("flow;label\n" + "2,5;0\n" * 300_000 + "x;1\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("flow\n1\n2\n", "no label column among 'flow'"),
        ("x" * 200_000, "holds no table"),
        (HEADER, "no rows of data"),
        (HEADER + "\n,,,\n", "no rows of data"),
        ("\n".join(ROWS), "holds no table with a header"),
        ("\n".join([*ROWS, CLEAN]), "holds no table with a header"),
        ("flow,label\n0.5,normal\n9,anomaly\n", "'label', row 2: 'normal' is no label"),
        (CLEAN + CLEAN, "row 5: 'timestamp' is no date"),
        (CLEAN + "Total,2.25,3003.25,1\n", "row 5: 'Total'"),
        (CLEAN.replace("label\n", "label\n,l/s,hPa,\n"), "Row 2 holds units"),
        (CLEAN.replace("987.5,1", "1"), "Row 3 has 3 of the 4 cells"),
        (CLEAN.replace("0.5", "0,5"), "more cells in row 2"),
        (CLEAN + f"{ROWS[0]}\n" * 300 + f"{ROWS[0]},1\n", "more cells in row 305"),
        (CLEAN + f"{ROWS[0]}\n" * 300 + f"{ROWS[0]},,,1\n", "more cells in row 305"),
        (CLEAN.replace("987.5", '"987.5'), "quote that opens in row 3"),
        (CLEAN.replace("pressure", "flow"), "Several columns are called 'flow'"),
        (GERMAN.replace("1013", "1.013"), "'pressure', row 2: '1.013'.*thousands"),
        (CLEAN.replace("1013", "10\x0013"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("flow", "°C").encode("cp1252"), "not UTF-8"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_broken_table_is_refused_with_the_cause(read, text, message):
    with pytest.raises(DatasetError, match=message):
        read(text)


def test_a_path_that_is_no_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DatasetError, match=r"gone\.csv: It cannot be read.*relative to"):
        Dataset.from_file("gone.csv")
    with pytest.raises(DatasetError, match="not a file"):
        Dataset.from_file(tmp_path)
    with pytest.raises(InputError, match="needs a path"):
        Dataset.from_file(pd.DataFrame())
    with pytest.raises(InputError, match="decimal"):
        Dataset.from_file("gone.csv", decimal=";")


@pytest.fixture
def parquet(tmp_path):
    pytest.importorskip("pyarrow")
    columns = {"flow": [0.5, -1.25, 3], "pressure": [1013, 987.5, 1002.75], "label": [0, 1, 0]}
    pd.DataFrame(columns, index=pd.DatetimeIndex(TIMES)).to_parquet(tmp_path / "pump.PARQUET")
    return tmp_path / "pump.PARQUET"


def test_parquet_gives_the_clean_dataset(parquet):
    assert_clean(Dataset.from_file(parquet))


def test_a_cut_parquet_file_is_refused(parquet):
    parquet.write_bytes(parquet.read_bytes()[:-20])
    with pytest.raises(DatasetError, match="no readable Parquet"):
        Dataset.from_file(parquet)


def test_parquet_without_pyarrow_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    (path := tmp_path / "pump.parquet").touch()
    with pytest.raises(DatasetError, match=r"pyarrow.*the extra `parquet`"):
        Dataset.from_file(path)


@pytest.mark.parametrize("things", ["bytes", "columns", "cells"])
def test_a_file_past_a_limit_is_refused(read, parquet, monkeypatch, things):
    monkeypatch.setattr(frames, f"MAX_{things.upper()}", 3)
    with pytest.raises(DatasetError, match=f"{things}, and the limit is 3"):
        read(CLEAN)
    with pytest.raises(DatasetError, match=f"{things}, and the limit is 3"):
        Dataset.from_file(parquet)


def test_a_small_parquet_file_cannot_unpack_without_end(parquet, monkeypatch):
    pd.DataFrame({"note": ["x" * 1000] * 5000, "flow": 0.5, "label": 0}).to_parquet(parquet)
    monkeypatch.setattr(frames, "MAX_BYTES", 10 * parquet.stat().st_size)
    with pytest.raises(DatasetError, match="when unpacked"):
        Dataset.from_file(parquet)


def test_a_small_file_cannot_claim_a_huge_table(read):
    with pytest.raises(DatasetError, match="far fewer cells"):
        read("x," * 10_000 + "label\n" + "\n" * 10_000 + "1,2")


@pytest.mark.parametrize(
    ("file", "options", "shape", "anomalous"),
    [
        ("tsb-ad/001_NAB_id_1_Facility_tr_1007_1st_2014.csv", {}, (4031, 1), 343),
        ("tsb-ad/107_SMAP_E-9_2075_5550.csv", {}, (8302, 25), 351),
        ("timeeval/135_UCR_Anomaly_InternalBleeding16_TEST.csv", {}, (7501, 1), 12),
        ("timeeval/S06R02E0.csv", {}, (7040, 9), 0),
        ("skab/valve1/0.csv", {"label": "anomaly"}, (1147, 8), 401),
    ],
)
def test_real_files_of_other_benchmarks(mirror, file, options, shape, anomalous):
    dataset = Dataset.from_file(mirror / file, **options)
    assert (dataset.name, dataset.X.shape, dataset.y.sum()) == (Path(file).stem, shape, anomalous)
    assert (dataset.timestamps is None) == file.startswith("tsb-ad")
