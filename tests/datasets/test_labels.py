"""Labels in any spelling, from a column, an array or a second file."""

import numpy as np
import pandas as pd
import pytest

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.errors import DatasetError, InputError
from tests.datasets.plant import LABELS, TIMES, pump, save

FLAGS = pd.DataFrame({"time": TIMES, "broken": LABELS.astype(int)})


def assert_labelled(dataset):
    assert np.array_equal(dataset.y, LABELS)
    assert dataset.columns == ("flow", "pressure")


@pytest.mark.parametrize(
    ("yes", "no", "anomalous"),
    [
        ("Attack", "Normal", "Attack"),
        ("attack ", "Normal", ["Attack"]),
        ("anomaly", "ok", "anomaly"),
        ("leak", None, "leak"),
        (1, None, 1),
        (-1, 1, -1),
        (-1.0, 1.0, "-1"),
        (False, True, False),
    ],
)
def test_anomalous_says_which_value_is_an_anomaly(tmp_path, yes, no, anomalous):
    frame = pump(label=[yes if flag else no for flag in LABELS])
    path = save(tmp_path / "pump.csv", frame)
    assert_labelled(Dataset.from_frame(frame, anomalous=anomalous))
    assert_labelled(Dataset.from_file(path, anomalous=anomalous))
    if yes is not False:
        with pytest.raises(DatasetError, match=r"Column 'label', row \d+: .*anomalous="):
            Dataset.from_file(path)


def test_a_label_word_in_the_first_row_is_not_taken_for_the_header(read):
    text = "flow,state\n0.5,anomaly\n1.5,ok\n2.5,ok\n"
    with pytest.raises(DatasetError, match=r"among 'flow', 'state'.*label=.*anomalous="):
        read(text)
    assert read(text, label="state", anomalous="anomaly").y.tolist() == [1, 0, 0]


def test_with_anomalous_a_class_may_be_words():
    frame = pump(Class=np.where(LABELS, "fault", "fine"))
    assert_labelled(Dataset.from_frame(frame, anomalous="fault"))


@pytest.mark.parametrize("anomalous", ["Atack", 1, ["Probe", "Atack"], ["Probe", "DoS"]])
def test_a_value_that_no_row_has_is_refused(anomalous):
    frame = pump(label=["Normal"] * 50 + ["Attack"] * 5 + ["Probe"] * 5)
    with pytest.raises(DatasetError, match=r"is in no row of 'label'.*'Normal', 'Attack'"):
        Dataset.from_frame(frame, anomalous=anomalous)


def test_data_that_is_normal_throughout_needs_no_anomalous_row():
    assert not Dataset.from_frame(pump(label="normal"), anomalous="abnormal").y.any()
    with pytest.raises(DatasetError, match="'Atack' is in no row"):
        Dataset.from_frame(pump(label="attack"), anomalous="Atack")


@pytest.mark.parametrize(
    "labels",
    [
        LABELS,
        LABELS.tolist(),
        tuple(LABELS.astype(int).tolist()),
        np.c_[LABELS],
        pd.Series(LABELS),
        pd.Series(LABELS, index=TIMES)[::-1],
        pd.Series(np.r_[True, LABELS], index=TIMES.insert(0, TIMES[0] - pd.Timedelta("1D"))),
        FLAGS.sample(frac=1, random_state=0),
        pd.concat([FLAGS, FLAGS]),
        FLAGS.assign(label=LABELS, severity=3),
        FLAGS.assign(remarks="checked"),
    ],
)
def test_labels_from_elsewhere_are_joined_on_time_or_else_by_position(labels):
    assert_labelled(Dataset.from_frame(pump(), label=labels))


@pytest.mark.parametrize(
    "options",
    [{}, {"index": True}, {"columns": ["broken"]}, {"columns": ["broken"], "header": False}],
)
def test_labels_in_a_second_file(tmp_path, options):
    labels = save(tmp_path / "labels.csv", FLAGS, **options)
    assert_labelled(Dataset.from_file(save(tmp_path / "pump.csv", pump()), label=str(labels)))


def test_labels_that_repeat_a_time_with_the_data_keep_their_rows():
    times = TIMES.delete(11).insert(9, TIMES[9])
    assert_labelled(Dataset.from_frame(pump(time=times), label=FLAGS.assign(time=times)))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (FLAGS.drop([7, 8]), "no label.* for 2 of the 60 rows .* 2024-01-20 10:07.*events="),
        (FLAGS[LABELS], "no label.* for 56 of the 60 rows"),
        (FLAGS.assign(time=TIMES + pd.Timedelta("1h")), "no label.* for 60 of the 60 rows"),
        (FLAGS.assign(time=TIMES.tz_localize("UTC")), "data's times have no time zone"),
        (pd.concat([FLAGS, FLAGS[:1].assign(broken=1)]), "two that differ, for 1 .* 10:00"),
        (LABELS[1:], "59 labels for the 60 rows"),
        (pd.Series(LABELS)[::-1], r"another order.*\.to_numpy\(\)"),
        (np.where(LABELS, -1, 1), r"row 10 .*'-1' is no label.*anomalous="),
        (FLAGS.assign(other=0), "not clear which of 'broken', 'other' is the label"),
        (pd.DataFrame({"start": TIMES[:1], "end": TIMES[1:2]}), "holds periods.*events="),
        ([(1, 2), (5, 6)], "Periods go in events="),
        (FLAGS[:0], "no rows for 'frame'"),
        ("gone.csv", r"gone\.csv: There is no such file"),
    ],
)
def test_labels_that_do_not_fit_the_rows_are_refused(labels, message):
    with pytest.raises(DatasetError, match=f"{message}"):
        Dataset.from_frame(pump(), label=labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": 0.5}, "label= takes a frame"),
        ({"label": "flow", "events": []}, "label=.*events=.*only one"),
        ({"anomalous": 1, "events": []}, "anomalous=.*events=.*only one"),
        ({"events": [], "unlabelled": True}, "events= and unlabelled=True.*only one"),
        ({"unlabelled": "yes"}, "unlabelled must be True or False"),
        ({"event_id": "ticket"}, "event_id= .* events="),
        ({"anomalous": []}, "anomalous= is empty"),
        ({"event": []}, "Unknown setting 'event'. Did you mean 'events'"),
        ({"timezone": "Mars/Olympus"}, "timezone must be"),
        ({"time_unit": "weeks"}, "time_unit must be"),
        ({"features": {"flow", "pressure"}}, "must be a list"),
    ],
)
def test_arguments_that_make_no_sense_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_frame(pump(), **options)


def test_an_anomalous_word_matches_whatever_the_spaces_but_picks_no_column():
    words = np.where(LABELS, "Attack", "Normal").astype(object)
    words[40] = "A ttack"
    frame = pump(**{"Normal/Attack": words, "mode": "auto"})
    assert_labelled(Dataset.from_frame(frame, label="Normal/Attack", anomalous="Attack"))
    with pytest.raises(DatasetError, match=r"no label column.*'Normal/Attack'.*label="):
        Dataset.from_frame(frame, anomalous="Attack")


def test_a_label_file_that_pandas_headed_with_numbers(tmp_path):
    path = save(tmp_path / "labels.csv", FLAGS.set_axis([0, 1], axis=1), index=True)
    assert path.read_text().startswith(",0,1\n")
    assert_labelled(Dataset.from_frame(pump(), label=path))
    save(path, pd.DataFrame(LABELS.astype(int)), index=True)
    assert_labelled(Dataset.from_frame(pump(), label=path))
    save(path, pd.DataFrame({0: LABELS * 1, 1: ~LABELS * 1}), index=True)
    with pytest.raises(DatasetError, match=r"which of '0', '1' is the label.*label=pandas"):
        Dataset.from_frame(pump(), label=path)


def test_unlabelled_data_has_no_anomaly_and_says_so(tmp_path):
    path = save(tmp_path / "pump.csv", pump())
    with pytest.raises(DatasetError, match=r"no label column.*events=\[\].*unlabelled=True"):
        Dataset.from_file(path)
    for dataset in (
        Dataset.from_file(path, unlabelled=True),
        Dataset.from_frame(pump(label=LABELS), unlabelled=True, train=pump(1)),
        *Dataset.many(tmp_path, unlabelled=True),
        Dataset("pump", pump()[["flow", "pressure"]], unlabelled=True),
    ):
        assert (dataset.unlabelled, dataset.y.any(), len(dataset.incidents)) == (True, False, 0)
        assert dataset.columns == ("flow", "pressure")
        assert "features, unlabelled" in repr(dataset)
    assert not Dataset.from_file(path, events=[]).unlabelled
    assert not Dataset("pump", [1, 2], events=[]).unlabelled
