"""Which column is what. Files follow the same rules."""

import ast
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from pytest_tadeval.datasets import Dataset, Protocol
from pytest_tadeval.errors import DatasetError, InputError

N = 10
FLOW = np.sin(np.arange(N))
NOISE = np.cos(np.arange(N) * 2.0)
LABELS = np.isin(np.arange(N), [4, 5]).astype(int)
OTHER_LABELS = np.roll(LABELS, 3)
COUNT = np.arange(N)
DAYS = pd.date_range("2024-01-01", periods=N)


def load(extra=None, **options):
    return Dataset.from_frame(
        pd.DataFrame({"flow": FLOW, "label": LABELS, **(extra or {})}), **options
    )


def assert_only_flow(dataset):
    assert np.array_equal(dataset.X, np.c_[FLOW])
    assert np.array_equal(dataset.y, LABELS)


@pytest.mark.parametrize("heading", ["Label", "is_anomaly", "isAnomaly", " ANOMALY ", "y", "Class"])
def test_the_label_is_found_by_its_heading(heading):
    assert_only_flow(Dataset.from_frame(pd.DataFrame({heading: LABELS, "flow": FLOW})))


@pytest.mark.parametrize("heading", ["flag", "normal", "changepoint"])
def test_a_column_of_unknown_meaning_is_the_label_only_if_named(heading):
    frame = pd.DataFrame({"flow": FLOW, heading: LABELS})
    with pytest.raises(DatasetError, match=f"no label column among 'flow', '{heading}'.*label="):
        Dataset.from_frame(frame)
    assert_only_flow(Dataset.from_frame(frame, label=heading.upper()))


@pytest.mark.parametrize("heading", ["changepoint", "Change Point", "anomaly", "y"])
def test_a_second_label_column_is_asked_about_and_never_a_feature(heading):
    with pytest.raises(DatasetError, match=f"'label', '{heading}' each look like labels"):
        load({heading: OTHER_LABELS})
    assert_only_flow(load({heading: OTHER_LABELS}, label="label"))


@pytest.mark.parametrize("value", [2, -1, np.nan, "attack"])
def test_a_bad_label_is_refused_with_its_row(value):
    with pytest.raises(DatasetError, match=r"'label', row 9 \(counted from 0\).* is no label"):
        load({"label": [*LABELS[:-1], value]})


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Unnamed: 0", COUNT),
        ("index", COUNT[::-1] * 3),
        ("ID", COUNT + 70),
        ("#", COUNT),
        ("host", ["web1"] * N),
        ("note", [None] * 9 + ["checked"]),
    ],
)
def test_row_numbers_and_words_are_left_out(heading, cells):
    assert_only_flow(load({heading: cells}))


@pytest.mark.parametrize(
    ("heading", "cells", "doubt"),
    [
        ("k", COUNT + 1, "like a row number"),
        ("left", COUNT[::-1], "like a row number"),
        ("id", COUNT // 4, "named like a row number"),
        ("", NOISE, "has no name"),
        ("when", 1.7e9 + 60 * COUNT, "like a Unix time"),
        ("when", 1.7e12 + 500 * (COUNT // 2), "like a Unix time"),
        ("ts", COUNT // 4, "named like a time"),
        ("hour", COUNT % 4, "named like a time"),
        ("anomaly_score", NOISE, "named like a label"),
        ("flag", LABELS, "only with the labels"),
        ("ok", 1 - LABELS, "only with the labels"),
        ("tripped", COUNT == 4, "only with the labels"),
        ("fault_code", LABELS * COUNT, "only with the labels"),
        ("is_ignored", OTHER_LABELS, "named like a mask.*exclude='is_ignored'"),
        ("grade", LABELS + 1, "only with the labels"),
        ("grade", 2 - LABELS, "only with the labels"),
        ("sign", 1 - 2 * LABELS, "only with the labels"),
        ("stage", np.where(COUNT == 4, 4, 2), "only with the labels"),
        ("T", COUNT**2, "named like a time.*timestamp='T'"),
        ("T1", COUNT**2, "named like a time"),
        ("T-12", COUNT**2, "named like a time"),
        ("cpu_seconds_total", COUNT**2, "named like a time"),
        ("ms", COUNT * 250, "named like a time.*timestamp='ms'"),
        ("minutes", COUNT * 5, "named like a time.*timestamp='minutes'"),
        ("NO", COUNT, "like a row number"),
        ("Index", COUNT * 7 % 10, "named like a row number"),
    ],
)
def test_a_doubtful_column_is_a_feature_only_if_named(heading, cells, doubt):
    with pytest.raises(DatasetError, match=f"'{heading}' .*{doubt}.*ignore=.*features="):
        load({heading: cells})
    assert_only_flow(load({heading: cells}, ignore=[heading]))
    assert np.array_equal(load({heading: cells}, features=[heading, "flow"]).X, np.c_[cells, FLOW])


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("y", NOISE),
        ("T", NOISE),
        ("response_time", NOISE),
        ("value", COUNT),
        ("odometer", COUNT**2),
        ("NO", COUNT * 7 % 10),
        ("%", COUNT * 7 % 10),
        ("time_ms", NOISE),
        ("ms", NOISE),
        ("minutes", COUNT * 7 % 10),
        ("gear", OTHER_LABELS + 1),
        ("valve", OTHER_LABELS.astype(bool)),
        ("valve", pd.array(OTHER_LABELS, dtype="Int64")),
        ("level", pd.Categorical(COUNT % 3)),
        ("price", [Decimal(n % 3) / 4 for n in range(N)]),
        ("text", [str(value) for value in NOISE]),
        (7, NOISE),
    ],
)
def test_ordinary_features_are_kept_in_order(heading, cells):
    assert np.array_equal(load({heading: cells}).X, np.c_[FLOW, [float(cell) for cell in cells]])


@pytest.mark.parametrize("cells", [[[1, 2]] * N, NOISE + 1j, [10**400] * N])
def test_cells_that_are_no_numbers_are_refused(cells):
    with pytest.raises(DatasetError, match=r"Column 'odd', row [01] "):
        load({"odd": pd.Series(cells, dtype=getattr(cells, "dtype", object))})


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("Timestamp", COUNT, COUNT),
        ("Time (s)", COUNT / 2, COUNT / 2),
        ("t", COUNT, COUNT),
        ("timestamp_millis", COUNT * 60, COUNT * 60),
        ("when", DAYS, DAYS),
        ("when", DAYS.tz_localize("UTC"), DAYS),
        ("when", DAYS.date, DAYS),
        ("when", DAYS.astype(str), DAYS),
        ("when", DAYS.to_period(), DAYS),
        ("when", DAYS - DAYS[0], COUNT * 86_400),
    ],
)
def test_a_time_column_gives_the_timestamps_and_no_feature(heading, cells, expected):
    as_index = pd.DataFrame({"flow": FLOW, "label": LABELS}, index=pd.Index(cells, name=heading))
    for dataset in (load({heading: cells}), Dataset.from_frame(as_index)):
        assert_only_flow(dataset)
        assert np.array_equal(dataset.timestamps, expected)


def test_an_ordinary_index_is_neither_time_nor_feature():
    frame = pd.DataFrame({"flow": FLOW, "label": LABELS})
    for indexed in (frame, frame.set_index([COUNT // 2, COUNT])):
        assert_only_flow(dataset := Dataset.from_frame(indexed))
        assert dataset.timestamps is None


def test_in_a_few_rows_a_feature_may_count_up():
    frame = pd.DataFrame({"flow": [1, 2, 3], "label": [0, 0, 1]})
    assert Dataset.from_frame(frame).X.shape == (3, 1)


def test_a_lone_feature_may_have_two_values_that_follow_the_labels():
    assert load({"flow": 5 + 4 * LABELS}).columns == ("flow",)


def test_one_question_names_every_doubtful_column_and_its_answer_settles_them():
    doubtful = {f"gc_time_{n}": (COUNT + n) ** 2 for n in range(55)}
    doubtful |= {"hour": COUNT % 4, "copy": LABELS + 1, "anomaly_score": NOISE}
    with pytest.raises(DatasetError) as caught:
        load(doubtful)
    assert all(f"Column {name!r} " in str(caught.value) for name in doubtful)
    answer = re.search(r"ignore=(\[.*?\])", str(caught.value))[1]
    assert_only_flow(load(doubtful, ignore=ast.literal_eval(answer)))


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("gc_time", COUNT**2),
        ("T1", COUNT**2),
        ("cpu_seconds_total", COUNT**2),
        ("time", NOISE),
        ("hour", COUNT % 4),
        ("bytes_sent", 1.7e9 + 60 * COUNT),
    ],
)
def test_once_the_clock_is_named_nothing_asks_about_clocks(heading, cells):
    dataset = load({"when": DAYS, heading: cells}, timestamp="when")
    assert np.array_equal(dataset.X, np.c_[FLOW, cells])
    assert np.array_equal(dataset.timestamps, DAYS)


@pytest.mark.parametrize(
    "spelling", ["4711-3", "4711-{}", "4711-0{}", "2024-{}", "2.4.10", "2.4.1{}", "10.0.0.{}"]
)
@pytest.mark.parametrize("clock", [{}, {"time": DAYS}])
def test_a_batch_or_version_number_is_text(read, spelling, clock):
    extra = {"batch": [spelling.format(1 + n % 9) for n in COUNT], **clock}
    text = pd.DataFrame({"flow": FLOW, "label": LABELS, **extra}).to_csv(index=False)
    for dataset in (load(extra), read(text)):
        assert (dataset.columns, dataset.left_out["batch"]) == (("flow",), "text")
        assert (dataset.timestamps is None) == (not clock)
    assert load(extra, features=["batch"]).to_frame()["batch"].tolist() == extra["batch"]


@pytest.mark.parametrize("spelling", ["%Y-%m", "%d.%m.%y"])
def test_dates_that_look_like_such_numbers_are_the_clock_unless_they_repeat(spelling):
    months = pd.date_range("2021-01-01", periods=N, freq="MS")
    cells = months.strftime(spelling)
    assert np.array_equal(load({"Monat": cells}, year_first=False).timestamps, months)
    with pytest.raises(DatasetError, match=r"often repeat.*timestamp='lot'.*ignore=\['lot'\]"):
        load({"lot": cells[COUNT // 4]})


def test_dates_that_often_repeat_are_the_clock_only_if_something_says_so():
    twice = DAYS[COUNT // 5]
    frame = pd.DataFrame({"flow": FLOW, "label": LABELS, "last_service": twice})
    for options in ({}, {"features": ["flow", "last_service"]}):
        with pytest.raises(DatasetError, match=r"timestamp='last_service'.*ignore=\['last_se"):
            Dataset.from_frame(frame, **options)
    assert Dataset.from_frame(frame, ignore="last_service").timestamps is None
    for dataset in (
        Dataset.from_frame(frame, timestamp="last_service"),
        Dataset.from_frame(frame.set_index("last_service")),
        load({"Date (UTC)": twice}),
    ):
        assert np.array_equal(dataset.timestamps, twice)
    long = pd.concat([frame.assign(last_service=DAYS, host=host) for host in "ab"])
    assert np.array_equal(Dataset.many(long, by="host")[1].timestamps, DAYS)


def test_a_named_clock_may_be_written_like_a_version():
    dataset = load({"Tag": [f"{day + 1}.1.24" for day in COUNT]}, timestamp="Tag")
    assert np.array_equal(dataset.timestamps, DAYS)


def test_two_time_columns_are_asked_about():
    extra = {"sent": DAYS, "timestamp": COUNT}
    with pytest.raises(DatasetError, match="'sent', 'timestamp' each look like times"):
        load(extra)
    assert_only_flow(dataset := load(extra, timestamp="sent"))
    assert np.array_equal(dataset.timestamps, DAYS)


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("label_2", OTHER_LABELS),
        ("pump_fault", OTHER_LABELS),
    ],
)
def test_naming_the_time_and_the_label_drops_no_column_on_a_loose_match(heading, cells):
    with pytest.raises(DatasetError, match=f"Column '{heading}' is .*named like"):
        load({"when": DAYS, heading: cells}, timestamp="when", label="label")


def test_rows_may_step_back_but_not_run_backwards():
    assert_only_flow(load({"time": [0, 1, 2, 2, 3, 1, 2, 3, 4, 5]}))
    with pytest.raises(DatasetError, match=r"'time', row 1 .* back in time.*ordered=False"):
        load({"time": DAYS[::-1]})
    assert not load({"time": DAYS[::-1]}, ordered=False).ordered


def test_a_reversed_file_is_not_taken_for_several_series(read):
    lines = [f"{day:%Y-%m-%d},{day.day % 3},0\n" for day in DAYS]
    assert read("".join(["time,gear,label\n", *lines])).columns == ("gear",)
    with pytest.raises(DatasetError, match=r"'time', row 3: .* goes back in time, as 9 rows do"):
        read("".join(["time,gear,label\n", *lines[::-1]]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "lable"}, "label='lable' names none.*Did you mean 'label'"),
        ({"timestamp": "time"}, "timestamp='time' names none"),
        ({"features": ["flow", "flux"]}, "features='flux' names none"),
        ({"features": ["flow", "label"], "label": "label"}, "'label' is named twice"),
        ({"features": ["flow", "label"]}, "no label column"),
        ({"features": []}, "left as a feature"),
        ({"ignore": "flow"}, "left as a feature"),
    ],
)
def test_wrong_choices_are_refused(options, message):
    with pytest.raises(DatasetError, match=message):
        load(**options)


def test_the_other_options_reach_the_dataset():
    dataset = load(name="pump", protocol=Protocol(shingle=3), period=6)
    assert (dataset.name, dataset.protocol.shingle, dataset.period) == ("pump", 3, 6)


def test_only_a_frame_is_a_frame():
    with pytest.raises(InputError, match=r"DataFrame.* not dict"):
        Dataset.from_frame({"flow": FLOW, "label": LABELS})


def test_a_rare_flag_is_a_feature_only_if_it_is_deep_inside_one_anomaly():
    rows = np.arange(2000)
    frame = pd.DataFrame({"flow": np.sin(rows), "label": rows % 1000 >= 700})
    for ones in ([700], [750, 1750], range(750, 760)):
        with pytest.raises(DatasetError, match=r"'ticket' .*only with the labels"):
            Dataset.from_frame(frame.assign(ticket=np.isin(rows, ones)))
    assert Dataset.from_frame(frame.assign(valve=rows == 750)).columns == ("flow", "valve")


def test_a_switch_with_a_historians_errors_is_not_left_out_as_text():
    cells = ["1"] * 7 + ["Bad Input", "I/O Timeout", "Comm Fail"]
    with pytest.raises(DatasetError, match=r"'valve', row 7.*'Bad Input' is no finite number"):
        load({"valve": cells})
