"""Folders, globs and long tables, and the tables that go with them."""

import re

import numpy as np
import pandas as pd
import pytest

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.errors import DatasetError, InputError
from tests.datasets.plant import INCIDENTS, LABELS, TIMES, N, pump, rows, save

NAMES = ["plant_01", "plant_02", "plant_03"]
HOSTS = pd.concat([pump(n, host=f"web{n}", label=np.roll(LABELS, n)) for n in (2, 0, 1)])
INTERLEAVED = HOSTS.sort_values("time", kind="stable")
EXPECTED = {"plant_01": [10, 11, 12], "plant_02": [], "plant_03": [40]}


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(NAMES):
        save(tmp_path / "data" / f"{name}.csv", pump(seed))
    return tmp_path / "data"


def incidents(first="plant_01", second="plant_03", heading="where"):
    return pd.DataFrame(INCIDENTS, columns=["start", "end"]).assign(**{heading: [first, second]})


def labelled(datasets):
    return {dataset.name: rows(dataset.y) for dataset in datasets}


def test_a_folder_a_glob_a_list_and_a_dict_give_the_same(folder):
    save(folder / "notes.md", "Three plants")
    save(folder / ".plant_01.csv", "An editor's copy")
    events = save(folder / "incidents.csv", incidents())
    frames = {name: pump(seed) for seed, name in enumerate(NAMES)}
    paths = [folder / f"{name}.csv" for name in reversed(NAMES)]
    for source in (folder, f"{folder}/*.csv", paths, frames):
        datasets = Dataset.many(source, events=events)
        assert list(labelled(datasets).items()) == list(EXPECTED.items())
        assert np.array_equal(datasets[1].X, pump(1)[["flow", "pressure"]])


def test_names_hold_the_folders_that_a_glob_varies(tmp_path):
    for name in ("a/0.csv", "b/0.csv.gz"):
        save(tmp_path / name, pump())
    found = Dataset.many(tmp_path / "*" / "0.*", events=[], name="skab")
    assert [dataset.name for dataset in found] == ["skab/a/0", "skab/b/0"]


@pytest.mark.parametrize(
    "events",
    [
        incidents(" PLANT_01 ", "data/plant_03.csv"),
        incidents(heading="host").assign(site=["north", "south"]),
        incidents(heading="dataset").assign(host=NAMES[:2]),
        incidents().set_index("where"),
        incidents(heading="plant").assign(cause=["plant_02", "leak"], id=[1, 2]),
        incidents(heading="host").assign(dataset="production"),
        {"plant_01": INCIDENTS[:1], "plant_03": [TIMES[40]]},
    ],
)
def test_names_assign_the_events(folder, events):
    assert labelled(Dataset.many(folder, events=events)) == EXPECTED


def test_a_table_of_periods_alone_applies_to_all(folder):
    log = incidents("INC-1", "INC-2", "ticket").assign(reported=TIMES[-1])
    datasets = Dataset.many(folder, events=log, event_id="ticket", exclude=INCIDENTS)
    assert all(rows(d.y) == rows(d.excluded) == rows(LABELS) for d in datasets)


@pytest.mark.parametrize("argument", ["events", "exclude"])
@pytest.mark.parametrize(
    "log",
    [
        incidents("north", "south", "Werk"),
        incidents(1, 3, "fan"),
        incidents(None, None, "where"),
    ],
)
def test_a_log_whose_further_columns_name_no_series_is_asked_about(folder, argument, log):
    def read(given):
        return Dataset.many(folder, **{"events": [], argument: given})

    message = f"further columns \\('{log.columns[-1]}'\\).*'plant_01'.*'dataset'.*{argument}={{"
    with pytest.raises(DatasetError, match=message):
        read(log)
    for answer in (log[["start", "end"]], dict.fromkeys(NAMES, log)):
        for dataset in read(answer):
            assert rows(dataset.y if argument == "events" else dataset.excluded) == rows(LABELS)


def test_events_of_files_that_were_not_chosen_are_passed_over(folder):
    some = Dataset.many(folder / "plant_0[12].csv", events=incidents())
    each = [Dataset.from_file(folder / f"{name}.csv", events=incidents()) for name in NAMES]
    assert labelled(some) == {name: EXPECTED[name] for name in NAMES[:2]}
    assert labelled(each) == EXPECTED
    assert rows(Dataset.from_frame(pump(), name="plant_03", events=incidents()).y) == [40]


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (incidents(second="plnat_03"), "'plnat_03' is none of the datasets.*Did you mean"),
        (incidents(None, None, "plant"), r"further columns \('plant'\)"),
        (incidents(second=None), "row 1 .* names no dataset"),
        (incidents("plant_08", "plant_09"), "'plant_08' is none of the datasets"),
        (incidents("north", "south", "site"), "'north' is none of the datasets"),
        (incidents(1, 3, "plant_id"), "'1' is none of the datasets"),
        (incidents().assign(also=NAMES[:2]), "'where', 'also' may each name.*'dataset'"),
        (incidents(heading="priority").assign(host=["a", "b"]), "'priority', 'host' may each"),
        (incidents(heading="priority").assign(location="Nord"), "'priority', 'location' may each"),
        *(
            (incidents("north", "south", heading), "'north' is none.*events={'plant_01'")
            for heading in ("location", "service", "Anlage")
        ),
        (incidents("Plant 1", "Plant 3"), "'Plant 1' is none of the datasets"),
        ({"plant_01": INCIDENTS, "plant_01.csv": []}, "several keys for 'plant_01'"),
        ({"plant_9": INCIDENTS}, "'plant_9' is none of the datasets"),
    ],
)
def test_events_for_no_dataset_are_refused(folder, events, message):
    with pytest.raises(DatasetError, match=message):
        Dataset.many(folder, events=events)


def test_a_renamed_file_keeps_its_events(folder):
    assert rows(Dataset.from_file(folder / "plant_03.csv", name="east", events=incidents()).y) == [
        40
    ]


def test_a_reason_is_no_name_because_a_file_is_called_so(folder):
    table = save(folder / "maintenance.csv", incidents("maintenance", "maintenance", "reason"))
    dataset = Dataset.from_file(folder / "plant_01.csv", events=[], exclude=table)
    assert rows(dataset.excluded) == rows(LABELS)


def test_one_frame_does_not_take_the_events_of_all_plants():
    with pytest.raises(DatasetError, match="is none of the datasets"):
        Dataset.from_frame(pump(), events=incidents(heading="plant"))
    filtered = incidents("north", "north", "plant")
    assert rows(Dataset.from_frame(pump(), events=filtered).y) == rows(LABELS)


def test_numbers_name_datasets_only_under_a_fitting_heading():
    frames = {"1": pump(), "3": pump()}
    assigned = Dataset.many(frames, events=incidents(1, 3, "machine_id"))
    assert labelled(assigned) == {"1": [10, 11, 12], "3": [40]}
    with pytest.raises(DatasetError, match=r"further columns \('grade'\).*called 'dataset'"):
        Dataset.many(frames, events=incidents(1, 3, "grade"))


def test_a_log_about_a_neighbour_alone_is_not_about_this_file(tmp_path):
    north, _ = (save(tmp_path / f"{name}.csv", pump()) for name in ("north", "south"))
    assert rows(Dataset.from_file(north, events=incidents("south", "south", "site")).y) == []


@pytest.mark.parametrize("long", [HOSTS, INTERLEAVED, INTERLEAVED.set_index(["host", "time"])])
def test_a_long_table_is_split_as_groupby_splits_it(tmp_path, long):
    path = save(tmp_path / "hosts.csv", long, index=isinstance(long.index, pd.MultiIndex))
    for source, single in ((long, Dataset.from_frame), (path, Dataset.from_file)):
        with pytest.raises(DatasetError, match=r"several series.*Dataset\.many\(..., by='host'\)"):
            single(source)
        groups = HOSTS.groupby("host")
        for dataset, (name, group) in zip(Dataset.many(source, by="host"), groups, strict=True):
            assert dataset.name == name
            assert np.array_equal(dataset.X, group[["flow", "pressure"]])
            assert np.array_equal(dataset.y, group["label"])
            assert np.array_equal(dataset.timestamps, TIMES)


def test_series_are_noticed_under_numbers_in_turn_or_by_two_columns():
    numbered = INTERLEAVED.assign(host=INTERLEAVED["host"].str[-1].astype(int))
    in_turn = HOSTS.assign(time=HOSTS["time"] + pd.to_timedelta(np.repeat([0, 1, 2], N), "s"))
    for long in (numbered, in_turn, in_turn.sort_values("time")):
        with pytest.raises(DatasetError, match=r"by='host'"):
            Dataset.from_frame(long)
    both = pd.concat([INTERLEAVED.assign(disk=disk) for disk in "ab"]).sort_values("time")
    with pytest.raises(DatasetError, match="told apart by 'host', 'disk'"):
        Dataset.from_frame(both)
    with pytest.raises(DatasetError, match="by='disk'"):
        Dataset.many(both, by="host")
    assert [d.name for d in Dataset.many(both, by=["host", "disk"])][:2] == ["web0/a", "web0/b"]


def test_two_series_never_share_a_name():
    long = pd.concat([pump(label=0, site="x/y", unit="z"), pump(label=0, site="x", unit="y/z")])
    with pytest.raises(DatasetError, match="would have one name, 'x/y/z'"):
        Dataset.many(long, by=["site", "unit"])
    with pytest.raises(DatasetError, match="1 and '1' would have one name"):
        Dataset.many({1: pump(label=0), "1": pump(label=0)})
    with pytest.raises(DatasetError, match=r"events=: 1 and '1' would have one name"):
        Dataset.many({1: pump()}, events={1: INCIDENTS, "1": []})


def test_series_under_any_heading_are_noticed_if_the_times_repeat_or_start_again():
    short = pump(label=0, Kessel="b", time=TIMES + pd.Timedelta("1s"))[:3]
    for long in (
        INTERLEAVED.rename(columns={"host": "Kessel"}),
        pd.concat([pump(label=0, Kessel="a"), short]),
    ):
        with pytest.raises(DatasetError, match="by='Kessel'"):
            Dataset.from_frame(long)


def test_one_series_may_repeat_its_times():
    quick = pump(time=TIMES[:20].repeat(3), mode=["idle"] * 31 + ["run"] * 29, label=LABELS)
    assert len(Dataset.from_frame(quick)) == N
    assert len(Dataset.from_frame(INTERLEAVED, features=["flow", "host"])) == 3 * N


@pytest.mark.parametrize(
    "names", [("1.1", "1.10"), ("007", "7"), ("1e3", "1000"), ("TRUE", "true")]
)
def test_names_that_are_equal_as_numbers_are_two_series(tmp_path, names):
    first, second = names
    text = f"site,flow\n{first},0.5\n{second},1.5\n{first},2.5\n{second},3.5\n"
    events = save(tmp_path / "events.csv", f"site,row\n{second},1\n")
    datasets = Dataset.many(save(tmp_path / "long.csv", text), by="site", events=events)
    assert labelled(datasets) == {first: [], second: [1]}
    assert {dataset.name: dataset.X.sum() for dataset in datasets} == {first: 3, second: 5}


@pytest.mark.parametrize(
    ("name", "near"),
    [
        ("temp+5", "temp-5"),
        ("v1.1", "v1.01"),
        ("7", "007"),
        ("plant_07", "Plant 7"),
        ("northpump", "old/north pump.csv"),
    ],
)
def test_a_name_that_is_nearly_the_datasets_is_neither_matched_nor_passed_over(name, near):
    for log in (incidents(near, near, "dataset"), incidents(name, near, "dataset")):
        with pytest.raises(DatasetError, match=f"{re.escape(repr(near))} is none of the datasets"):
            Dataset.from_frame(pump(), name=name, events=log)
    both = Dataset.many({name: pump(), near: pump()}, events=incidents(name, near, "dataset"))
    assert labelled(both) == {name: [10, 11, 12], near: [40]}


@pytest.mark.parametrize(
    "log",
    [
        incidents("Nord", "Sued", "location"),
        incidents("Sued", "Sued", "site"),
        incidents("north-2", "north-3", "where"),
    ],
)
def test_a_named_dataset_does_not_take_a_log_about_other_places(log):
    with pytest.raises(DatasetError, match=r"none of the datasets 'north-1'.*events={'north-1': "):
        Dataset.from_frame(pump(), name="north-1", events=log)
    assert Dataset.from_frame(pump(), name="north-1", events={"north-1": log}).y.sum() == 4


def test_a_single_dataset_takes_a_log_that_describes_its_incidents():
    log = incidents("leak", "pump", "cause").assign(severity=[1, 2], priority=["B", "A"])
    assert rows(Dataset.from_frame(pump(), name="pump-1", events=log).y) == rows(LABELS)


def test_names_in_a_file_stay_as_they_are_written(tmp_path):
    path = save(tmp_path / "long.csv", "site,flow\nNA,0.5\n007,1.5\nNA ,2.5\n007,3.5\n")
    events = save(tmp_path / "events.csv", "site,row\nNA,1\n007,0\n")
    assert labelled(Dataset.many(path, by="site", events=events)) == {"007": [0], "NA": [1]}


@pytest.mark.parametrize(
    "labels",
    [
        INTERLEAVED["label"].to_numpy(),
        INTERLEAVED[["time", "label"]],
        HOSTS[["host", "time", "label"]],
        {name: group["label"].to_numpy() for name, group in HOSTS.groupby("host")},
    ],
)
def test_labels_from_elsewhere_reach_their_series(labels):
    datasets = Dataset.many(INTERLEAVED.drop(columns="label"), by="host", label=labels)
    assert labelled(datasets) == {f"web{n}": rows(np.roll(LABELS, n)) for n in range(3)}


def test_an_anomalous_value_need_not_be_in_every_file():
    frames = {"a": pump(label=np.where(LABELS, "warning", "ok")), "b": pump(label="attack")}
    assert [d.y.sum() for d in Dataset.many(frames, anomalous="attack")] == [0, N]


def test_a_series_does_not_depend_on_the_others():
    def last(long):
        return Dataset.many(long, by="host", features=["flow", "host"])[-1].fingerprint

    assert last(HOSTS[::-1].sort_values("time")) == last(HOSTS[HOSTS["host"] == "web2"])


def test_an_error_names_its_file(folder):
    save(folder / "plant_02.csv", pump(flow=["1"] * 59 + ["offline"]))
    with pytest.raises(DatasetError, match=r"plant_02\.csv: Column 'flow', row 61"):
        Dataset.many(folder, events=[])


def test_sources_that_give_no_clear_list_are_refused(folder):
    with pytest.raises(DatasetError, match="no CSV, TSV or Parquet file at"):
        Dataset.many("nowhere/*.csv")
    with pytest.raises(DatasetError, match="no CSV, TSV or Parquet file"):
        Dataset.many([])
    with pytest.raises(InputError, match="as by="):
        Dataset.many(HOSTS)
    with pytest.raises(InputError, match="by= splits one table"):
        Dataset.many(folder, by="host")
    with pytest.raises(InputError, match="a dict of frames by name"):
        Dataset.many([HOSTS])
    with pytest.raises(DatasetError, match=r"Read a folder with Dataset\.many"):
        Dataset.from_file(folder)
    save(folder / "plant_01.tsv", pump())
    with pytest.raises(DatasetError, match="would have one name, 'plant_01'"):
        Dataset.many(folder)


def test_a_cause_that_is_spelled_like_the_dataset_is_asked_about():
    def read(events):
        return rows(Dataset.from_frame(pump(), name="pump", events=events).y)

    log = incidents("Pump", "valve", "cause")
    with pytest.raises(DatasetError, match=r"'cause'.*'valve'.*'dataset'.*events={'pump': "):
        read(log)
    assert read({"pump": log}) == rows(LABELS)
    assert read(log.rename(columns={"cause": "dataset"})) == [10, 11, 12]


@pytest.mark.parametrize(
    "several", ["pump, fan", "fan and pump", "pump/fan", "all", "All pumps", "site-wide"]
)
def test_a_row_about_several_series_is_not_dropped(several):
    with pytest.raises(DatasetError, match=f"'{several}' is none of the datasets"):
        Dataset.from_frame(pump(), name="pump", events=incidents("pump", several, "dataset"))


@pytest.mark.parametrize("other", ["lb-global-1", "R&D lab", "Portland, OR", "Global Switch"])
def test_the_name_of_another_series_is_not_taken_for_several(other):
    dataset = Dataset.from_frame(pump(), name="pump", events=incidents("pump", other, "dataset"))
    assert rows(dataset.y) == [10, 11, 12]


@pytest.mark.parametrize("heading", ["source", "Ursache", "shift"])
def test_a_single_dataset_takes_words_under_any_other_heading_for_details(heading):
    log = pd.concat([incidents("pager", "customer", heading)] * 2)
    assert rows(Dataset.from_frame(pump(), name="pump", events=log).y) == rows(LABELS)


def test_a_period_whose_label_is_0_is_no_incident():
    log = incidents("a", "b", "ticket").assign(label=[1, 0])
    with pytest.raises(DatasetError, match="Column 'label' is 0 or 1"):
        Dataset.from_frame(pump(), events=log)
    assert rows(Dataset.from_frame(pump(), events=log.assign(label=1)).y) == rows(LABELS)


@pytest.mark.parametrize("heading", ["mins", "outage_min", "Outage (h)"])
def test_a_start_with_a_length_is_not_read_as_an_instant(heading):
    log = incidents("a", "b", "ticket").drop(columns="end").assign(**{heading: [10, 15]})
    with pytest.raises(DatasetError, match="not clear where its periods start and end"):
        Dataset.from_frame(pump(), events=log)


@pytest.mark.parametrize(
    ("name", "listed"),
    [
        ("pump-1", "Pump 1, Pump 2"),
        ("web1", "['web1', 'web2']"),
        ("web1/sda", "web1/sda, web1/sdb"),
        ("R&D", "R&D, HQ"),
    ],
)
def test_a_row_that_lists_the_dataset_among_others_is_not_skipped(name, listed):
    with pytest.raises(DatasetError, match="Give each row the name of one series"):
        Dataset.from_frame(pump(), name=name, events=incidents(name, listed, "dataset"))


@pytest.mark.parametrize("longer", ["pump-1 (north)", "north pump-1"])
def test_a_row_whose_name_contains_the_datasets_is_not_skipped(longer):
    with pytest.raises(DatasetError, match=f"{re.escape(repr(longer))} is none of the datasets"):
        Dataset.from_frame(pump(), name="pump-1", events=incidents("pump-1", longer, "dataset"))


def test_exclusions_may_say_that_they_are_no_anomalies():
    log = incidents("a", "b", "ticket").assign(anomaly=False)
    assert rows(Dataset.from_frame(pump(), events=[], exclude=log).excluded) == rows(LABELS)


@pytest.mark.parametrize(
    ("times", "keywords", "message"),
    [
        (["24-Jan-30 08:00", "24-Jan-31 08:00"], {"year_first": True}, "is read day first"),
        (["2024-01-30 08:00+1", "2024-01-30 09:00"], {}, "with and without a time zone"),
    ],
)
def test_times_that_would_be_misread_are_refused(times, keywords, message):
    frame = pd.DataFrame({"time": times, "flow": [1.5, 2.5]})
    with pytest.raises(DatasetError, match=message):
        Dataset.from_frame(frame, events=[], **keywords)


def test_a_log_may_encode_the_accents_of_a_name_in_another_way():
    composed, decomposed = "K\u00f6ln", "Ko\u0308ln"
    log = pd.DataFrame({"site": [decomposed], "start": [TIMES[10]], "end": [TIMES[12]]})
    datasets = Dataset.many({"Bonn": pump(), composed: pump()}, events=log)
    assert [rows(dataset.y) for dataset in datasets] == [[], [10, 11, 12]]
