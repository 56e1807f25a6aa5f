"""How a file is written: separators, numbers, dates, and what is around the table."""

import datetime as dt
import io
import json
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from pytest_tadeval.datasets import Dataset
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
    "R's row names": each_line('"{}"', HEADER.replace(",", '","'))
    + "".join(f'"{i}",{row}\n' for i, row in zip((4, 9, 7), ROWS, strict=True)),
    "R's row names, unquoted": "flow,timestamp,pressure,label\n"
    + "".join("{0},{2},{1},{3}\n".format(i, *row.split(",", 2)) for i, row in enumerate(ROWS)),
    "UUIDs": f"key,{HEADER}\n"
    + "".join(f"{i}23e4567-e89b-12d3-a456-426614174000,{row}\n" for i, row in enumerate(ROWS)),
    "empty remarks": each_line("{},").replace("label,", "label,remarks"),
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
    with pytest.raises(DatasetError, match=r"'flow': .*decimals or thousands"):
        read(text)
    assert read(text, decimal=mark).X[:, 0].tolist() == [1.25, 987]


@pytest.mark.parametrize("mark", ".,")
def test_three_decimals_throughout_are_decimals(read, mark):
    assert read(f"flow;label\n1{mark}250;0\n987{mark}000;1\n").X[0, 0] == 1.25


def test_a_single_column_may_have_decimal_commas_in_quotes(read):
    assert read('flow\n"1,5"\n"2,5"\n', events=[]).X.tolist() == [[1.5], [2.5]]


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
        (
            CLEAN.replace("label\n", "label\n,l/s,hPa,\n"),
            "Row 1 and the next both look like a header.*units",
        ),
        (CLEAN.replace("987.5,1", "1"), "Row 3 has 3 cells, and the header names 4"),
        (CLEAN.replace("0.5", "0,5"), "Row 2 has 5 cells"),
        (CLEAN + f"{ROWS[0]}\n" * 300 + f"{ROWS[0]},1\n", "Row 305 has . cells"),
        (CLEAN + f"{ROWS[0]}\n" * 300 + f"{ROWS[0]},,,1\n", "Row 305 has . cells"),
        (CLEAN.replace("987.5", '"987.5'), "Row 3 has 3 cells.*close every quote"),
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


@pytest.mark.parametrize("name", ["pump.csv", "pump.csv.gz", "pump.parquet", "pump.xlsx"])
def test_a_file_that_git_lfs_has_not_fetched_is_named_as_such(tmp_path, name):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    (tmp_path / name).write_text(pointer)
    with pytest.raises(DatasetError, match=f"{name}.*: It is a Git LFS pointer.*git lfs pull"):
        Dataset.from_file(tmp_path / name)


def test_a_path_that_is_no_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DatasetError, match=r"gone\.csv: There is no such file.*relative to"):
        Dataset.from_file("gone.csv")
    with pytest.raises(DatasetError, match="Read a folder"):
        Dataset.from_file(tmp_path)
    with pytest.raises(InputError, match="a path to from_file"):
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
    with pytest.raises(DatasetError, match=r"cannot be read.*Parquet"):
        Dataset.from_file(parquet)


@pytest.mark.parametrize(("name", "package"), [("a.parquet", "pyarrow"), ("a.xlsx", "openpyxl")])
def test_a_missing_package_names_its_extra(tmp_path, monkeypatch, name, package):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with zipfile.ZipFile(tmp_path / name, "w") as book:
        book.writestr("xl/workbook.xml", "")
    with pytest.raises(DatasetError, match=f"missing: .*{package}.*extra `parquet`.*extra `excel`"):
        Dataset.from_file(tmp_path / name)


@pytest.mark.parametrize("title_rows", [0, 2])
def test_a_workbook_gives_the_clean_dataset(tmp_path, title_rows):
    pytest.importorskip("openpyxl")
    frame = pd.read_csv(io.StringIO(CLEAN), parse_dates=["timestamp"]).assign(note="a;b\tc")
    with pd.ExcelWriter(tmp_path / "pump.xlsx") as book:
        pd.DataFrame(["Pump 7"]).to_excel(book, header=False, index=False)
        frame.to_excel(book, index=False, startrow=title_rows)
    with pytest.raises(DatasetError, match=r"pump\.xlsx \(first sheet\): label='x' names none"):
        Dataset.from_file(tmp_path / "pump.xlsx", label="x")
    assert_clean(dataset := Dataset.from_file(tmp_path / "pump.xlsx"))
    assert dataset.name == "pump"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_asked_for_and_holds_for_the_log_too(read, tmp_path, encoding):
    content = CLEAN.replace("flow", "°C").encode(encoding)
    with pytest.raises(DatasetError, match=r"not UTF-8 text.*encoding="):
        read(content)
    assert_clean(read(content, encoding=encoding))
    (log := tmp_path / "log.csv").write_text("at,cause\n2024-01-31 13:00,Öl\n", encoding=encoding)
    dataset = read(content, encoding=encoding, events=log)
    assert (dataset.columns[0], dataset.incident_details(0)) == ("°C", "cause: Öl")


def test_a_log_in_utf_8_beside_data_in_utf_16_is_not_read_as_empty(read, tmp_path):
    (log := tmp_path / "log.csv").write_bytes(b"at\n2024-01-31 13:00\n")
    with pytest.raises(DatasetError, match=r"log\.csv: It is not UTF-16 text"):
        read(CLEAN.encode("utf-16"), encoding="utf-16", events=log)


def test_an_unknown_encoding_is_named(read):
    with pytest.raises(DatasetError, match=r"unknown encoding: ansi-7\.$"):
        read(CLEAN, encoding="ansi-7")


def test_an_old_workbook_names_no_extra_that_would_not_help(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xlrd", None)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    (tmp_path / "old.xls").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1"))
    with pytest.raises(DatasetError, match=r"openpyxl, which reads only \.xlsx"):
        Dataset.from_file(tmp_path / "old.xls")


def test_other_formats_name_the_call_that_reads_them(tmp_path, read):
    pd.DataFrame({"flow": [1, 2]}).to_pickle(tmp_path / "pump.pkl")
    with pytest.raises(DatasetError, match=r"pandas\.read_pickle"):
        Dataset.from_file(tmp_path / "pump.pkl")
    np.save(tmp_path / "pump.npy", [0.5, 9])
    with pytest.raises(DatasetError, match=r"Dataset\(name, numpy\.load\(path\), y\)"):
        Dataset.from_file(tmp_path / "pump.npy")
    window = ["2024-01-31 12:00:00.000000", "2024-01-31 14:00:00.000000"]
    windows = {f"{tmp_path.name}/pump.csv": [window]}
    (path := tmp_path / "windows.json").write_text(json.dumps(windows | {"north/fan.csv": []}))
    with pytest.raises(DatasetError, match=r"windows\.json: .*events=json\.load"):
        read(CLEAN, events=path)
    assert_clean(read(CLEAN, events=json.loads(path.read_text())))
    with pytest.raises(DatasetError, match=r"Dataset\(name, numpy\.loadtxt\(path\), y\)"):
        read("0.5\n9\n0.4\n", events=[1])


def test_a_small_file_cannot_claim_a_huge_table(read):
    with pytest.raises(DatasetError, match="far fewer cells"):
        read("x," * 10_000 + "label\n" + "\n" * 10_000 + "1,2")


@pytest.mark.parametrize("archive", ["gz", "bz2", "xz", "zip"])
def test_a_compressed_file_gives_the_clean_dataset(tmp_path, archive):
    path = tmp_path / f"pump.csv.{archive}"
    frame = pd.read_csv(io.StringIO(CLEAN))
    frame.to_csv(path, index=False)
    assert_clean(dataset := Dataset.from_file(path))
    assert dataset.name == "pump"
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(DatasetError, match="cannot be read"):
        Dataset.from_file(path)


def test_a_zip_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "pumps.zip", "w") as archive:
        for name in ("a.csv", "b.csv"):
            archive.writestr(name, CLEAN)
    with pytest.raises(DatasetError, match="must hold one file, and this holds 2"):
        Dataset.from_file(tmp_path / "pumps.zip")


@pytest.mark.parametrize(
    "header", ["Zeit,flow,level\ns,l/s,m", "Wann,Werte,Werte\nZeit,flow,level", "time,a,b\n,-,-"]
)
def test_a_second_header_row_is_named_even_without_a_label_column(read, header):
    with pytest.raises(DatasetError, match="units"):
        read(f"{header}\n0,0.5,3\n60,1.5,2\n", events=[])


@pytest.mark.parametrize("separator", ",\t")
def test_spaces_within_headings_separate_nothing(read, tmp_path, separator):
    log = f"Start time{separator}End time\n2024-01-31 12:00{separator}2024-01-31 14:00\n"
    (tmp_path / "log.csv").write_text(log)
    assert_clean(read(CLEAN, events=tmp_path / "log.csv"))


def test_a_header_of_numbers_is_a_header(read):
    assert read("Pump 7, north\n0,1,Label\n0.5,3,0\n1.5,2,1\n").columns == ("0", "1")


@pytest.mark.parametrize("row", ["60,2", "60", "60,,"])
def test_a_row_that_has_lost_a_cell_is_not_read_as_a_gap(read, row):
    with pytest.raises(DatasetError, match=r"Row 3 has . cells?, and the header names 4"):
        read(f"time,a,b,c\n0,0.5,3,1\n{row}\n120,1.5,2,1\n", events=[])


def test_a_decimal_comma_in_every_row_is_not_taken_for_row_names(read):
    with pytest.raises(DatasetError, match="Row 2 has 3 cells"):
        read("flow,label\n3,5,0\n7,25,0\n9,5,1\n")
