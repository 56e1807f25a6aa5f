import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_tadeval.errors import InputError, UndefinedMetricError
from pytest_tadeval.metrics import (
    affiliation,
    affiliation_curve,
    affiliation_each,
    affiliation_from_events,
)
from tests.metrics import literal
from tests.metrics.cases import (
    binary,
    close,
    each_case,
    edges_for,
    flags,
    labelled,
    labels_and_alerts,
    pair,
    with_alerts,
)

MEASURES = {
    "precision": "individual_precision_probabilities",
    "recall": "individual_recall_probabilities",
    "precision_distance": "individual_precision_distances",
    "recall_distance": "individual_recall_distances",
}
LABELS, ALERTS = flags([(2, 4), (9, 10)], 12), flags([(1, 3), (5, 6)], 12)
MINUTES = np.array([0, 1, 2, 4, 5, 9, 10, 11, 13, 20, 21, 22])
STAMPS = pd.Timestamp("2024-03-31") + pd.to_timedelta(MINUTES, unit="min")


def measures(result):
    return np.column_stack([result.columns[name] for name in MEASURES]).ravel()


def as_pairs(vector, edges):
    return [(edges[run.start], edges[run.stop]) for run in literal.runs(vector)]


@each_case("affiliation")
def test_vectors_and_events_agree_with_the_authors_code(case):
    if "timestamps" in case:
        vectors = (flags(case[f"{name}_indices"], case["n"]) for name in ("label", "prediction"))
        from_vectors = affiliation(*vectors, timestamps=case["timestamps"])
    else:
        from_vectors = affiliation(*labels_and_alerts(case))
    from_events = affiliation_from_events(case["labels"], case["predictions"], case["t_range"])
    expected = case["expected"]
    for result in (from_vectors, from_events):
        assert pair(result) == close([expected["precision"], expected["recall"]])
        for column, key in MEASURES.items():
            assert result.events[column].tolist() == close(expected[key])


@given(with_alerts(), st.data())
def test_affiliation_follows_its_definition(series, data):
    edges = data.draw(st.none() | edges_for(len(series[0])))
    expected = literal.affiliation(*series, edges)
    assert measures(affiliation(*series, timestamps=edges)) == close(expected.ravel())


def test_affiliation_follows_its_definition_with_very_many_predicted_events():
    n = 40_000
    labels, alerts = flags([(100, 104), (20_000, 20_009), (39_000, 39_001)], n), np.arange(n) % 2
    assert measures(affiliation(labels, alerts)) == close(
        literal.affiliation(labels, alerts).ravel()
    )


@given(labelled(), st.data())
def test_several_alert_sets_get_what_each_gets_alone(labels, data):
    alert_sets = data.draw(st.lists(binary(len(labels)), max_size=4))
    for together, alerts in zip(affiliation_each(labels, alert_sets), alert_sets, strict=True):
        pd.testing.assert_frame_equal(together.events, affiliation(labels, alerts).events)


@given(
    with_alerts(),
    st.sampled_from(
        [(0, 0.1), (-7.3, 1 / 3), (1_700_000_000, 60), (17 * 10**17, 1), (5, 10**16 + 1)]
    ),
)
def test_shifting_and_scaling_time_changes_only_the_unit_of_distance(series, change):
    shift, scale = change
    edges = shift + scale * np.arange(len(series[0]) + 1)
    expected = measures(affiliation(*series)).reshape(-1, 4)
    events = (as_pairs(vector, edges) for vector in series)
    for result in (
        affiliation(*series, timestamps=edges),
        affiliation_from_events(*events, span=edges[[0, -1]]),
    ):
        assert (measures(result).reshape(-1, 4) / [1, 1, scale, scale]).ravel() == close(
            expected.ravel()
        )


@pytest.mark.parametrize("origin", [0, 0.3, 1.7e9])
def test_an_alert_that_ends_on_a_border_leaves_no_sliver_in_the_next_zone(origin):
    stamps = origin + 0.1 * np.arange(100)
    for border in range(2, 50):
        labels, alerts = flags([(0, 1), (2 * border - 1, 100)], 100), flags([(0, border)], 100)
        result = affiliation(labels, alerts, timestamps=stamps)
        assert result.columns["predicted_events"].tolist() == [1, 0]
        assert affiliation_curve(labels, alerts, timestamps=stamps).recall[0] == close(0.5)


@given(with_alerts())
def test_reversing_time_swaps_early_and_late(series):
    forward = affiliation(*series)
    backward = affiliation(*(vector[::-1] for vector in series))
    assert pair(backward) == close(pair(forward))
    assert -backward.columns["offset"][::-1] == close(forward.columns["offset"])


def test_each_event_reports_its_zone_its_predicted_events_and_their_timing():
    labels = flags([(4, 6), (14, 16), (24, 26), (34, 36)], 40)
    events = affiliation(labels, flags([(0, 1), (2, 3), (14, 15), (27, 29)], 40)).events
    assert events["zone_start"].tolist() == [0, 10, 20, 30]
    assert events["zone_stop"].tolist() == [10, 20, 30, 40]
    assert events["predicted_events"].tolist() == [2, 1, 1, 0]
    assert events["offset"].tolist() == close([-2.5, 0, 2, None])
    assert events["timing"].tolist() == ["early", "centred", "late", "no alert"]


def test_without_alerts_precision_is_undefined_and_cannot_pass_a_gate():
    result = affiliation(LABELS, np.zeros(12))
    assert (result.precision.reason, result.recall, result.f1) == ("there are no alerts", 0, 0)
    with pytest.raises(UndefinedMetricError):
        assert not result.precision < 0.5


def test_only_a_data_frame_imports_pandas():
    code = (
        "import sys; from pytest_tadeval.metrics import affiliation;"
        "affiliation([0, 1], [1, 0]).columns; print({'pandas', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "stamps",
    [
        STAMPS,
        pd.Series(STAMPS).dt.as_unit("ns"),
        STAMPS.to_numpy().astype("datetime64[m]"),
        list(STAMPS.to_pydatetime()),
        STAMPS.tz_localize(UTC).tz_convert(timezone(timedelta(hours=2))),
        list(STAMPS.tz_localize(UTC).tz_convert(timezone(timedelta(hours=2)))),
    ],
    ids=["index", "nanoseconds", "minutes", "python", "zoned", "zoned list"],
)
def test_datetimes_give_times_and_durations(stamps):
    result = affiliation(LABELS, ALERTS, timestamps=stamps)
    plain = affiliation(LABELS, ALERTS, timestamps=MINUTES)
    assert pair(result) == close(pair(plain))
    first = result.events.iloc[0]
    assert (first["start"], first["stop"]) == (STAMPS[2], STAMPS[4])
    assert first["zone_stop"] == pd.Timestamp("2024-03-31 00:12:30")
    minutes = first["precision_distance"] / pd.Timedelta(minutes=1)
    assert minutes == close(plain.columns["precision_distance"][0], 1e-7)
    assert result.events["recall_distance"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    "stamps",
    [
        [timedelta(minutes=int(minute)) for minute in MINUTES],
        [date(2024, 1, 1 + minute) for minute in MINUTES],
        MINUTES.astype(object),
        MINUTES.astype(np.uint8),
        [*MINUTES, 23],
    ],
    ids=["timedeltas", "dates", "objects", "bytes", "edges"],
)
def test_any_spelling_of_the_same_steps_gives_the_same_result(stamps):
    expected = affiliation(LABELS, ALERTS, timestamps=MINUTES)
    assert pair(affiliation(LABELS, ALERTS, timestamps=stamps)) == close(pair(expected))


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        ([0, 1, 1], "index 2, 1, repeats"),
        (np.array([5, 4, 6], dtype=np.uint8), "index 1, 4, goes back"),
        ([0, 1], "3 points need 3 time stamps, or 4 edges"),
        ([[0, 1, 2]] * 3, r"not shape \(3, 3\)"),
        ([0, np.nan, 2], "missing or infinite time at index 1"),
        ([datetime(2024, 1, 1), None, datetime(2024, 1, 3)], "missing .* at index 1"),
        (["01/02/2024"] * 3, "Parse text first"),
        ([0, [1], 2], "must be numbers or datetimes"),
        ([0, 2**60, 2**60 + 1], "after time stamp 1 is too short"),
    ],
)
def test_unusable_time_stamps_are_named(stamps, message):
    with pytest.raises(InputError, match=message):
        affiliation([0, 1, 0], [0, 1, 0], timestamps=stamps)


def test_one_point_needs_both_its_edges():
    with pytest.raises(InputError, match="Give 2 edges"):
        affiliation([1], [1], timestamps=[5])


@given(with_alerts(), st.data())
def test_a_point_anomaly_is_the_limit_of_a_short_event(series, data):
    # The odd offset keeps predicted instants off the borders, where the limit splits them in two.
    edges = np.arange(len(series[0]) + 1.0)
    shrunk = [as_pairs(series[0], edges), as_pairs(series[1], edges + 0.125)]
    shrunk = [[(a, a) if data.draw(st.booleans()) else (a, b) for a, b in side] for side in shrunk]
    short = [[(a, max(b, a + 2.0**-30)) for a, b in side] for side in shrunk]
    span = (0, len(edges))
    limit = measures(affiliation_from_events(*short, span))
    assert measures(affiliation_from_events(*shrunk, span)) == close(limit, 1e-6)


def test_an_instant_on_a_border_belongs_to_the_later_zone_and_one_at_the_end_to_the_last():
    result = affiliation_from_events([(2, 2), (8, 8)], [(5, 5), (10, 10)], (0, 10))
    assert result.columns["predicted_events"].tolist() == [0, 2]


def test_a_point_anomaly_that_is_hit_exactly_gets_one():
    noon = datetime(2024, 1, 1, 12)
    span = (datetime(2024, 1, 1), datetime(2024, 1, 2))
    assert pair(affiliation_from_events([(noon, noon)], [(noon, noon)], span)).tolist() == [1, 1]
    assert affiliation_from_events([(noon, noon)], [], span).recall == 0
    assert (
        affiliation_from_events([], [(noon, noon)], span).f1.reason == "the labels hold no anomaly"
    )


@pytest.mark.parametrize(
    ("truth", "predicted", "span", "message"),
    [
        ([(3, 2)], [], (0, 9), "labelled events, the one at index 0 stops before it starts"),
        ([(1, 2)], [(1, 2), (8, 10)], (0, 9), "predicted .* index 1 is not inside the span"),
        ([(5, 6), (1, 2)], [], (0, 9), "index 1 starts before the last one stops"),
        ([(1, 1), (1, 2)], [], (0, 9), "index 1 starts with the last one"),
        ([(1, 9), (9, 9)], [], (0, 9), "index 1 has no zone"),
        ([1, 2], [], (0, 9), r"\(start, stop\) pairs"),
        ([(1, 2)], [], (9, 0), "a start and a later stop"),
        ([(1, 2)], [], STAMPS[:2], "mix numbers and datetimes"),
    ],
)
def test_unusable_events_are_named(truth, predicted, span, message):
    with pytest.raises(InputError, match=message):
        affiliation_from_events(truth, predicted, span)
