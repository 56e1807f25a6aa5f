"""The figure of a user's own table: names, gaps, text, excluded rows and plain alerts."""

import numpy as np
import pandas as pd
from river import anomaly

from pytest_tadeval import Dataset, evaluate
from tests.plots.test_figure import bands, rows, shape, trace


class Flow:
    def learn_one(self, x):
        pass

    def score_one(self, x):
        flow = x.get("flow <l/s>", np.nan)
        return 0.0 if pd.isna(flow) else flow


def plant(minutes=range(300), **options):
    frame = pd.DataFrame(
        {
            "time": pd.Timestamp("2024-05-01") + pd.to_timedelta(list(minutes), "min"),
            "flow <l/s>": np.where(np.arange(300) // 10 == 20, 9.0, np.arange(300) % 3),
            "mode": np.where(np.arange(300) // 10 == 20, "flush", "run"),
            "label": np.isin(np.arange(300) // 10, [5, 20]),
        }
    )
    frame.loc[[30, 31, 33, 34], "flow <l/s>"] = np.nan
    frame.loc[40, "mode"] = None
    return Dataset.from_frame(frame, features=["flow <l/s>", "mode"], **options)


def points(drawn, name):
    return dict(zip(rows(trace(drawn, name)), trace(drawn, name).y, strict=True))


def test_features_have_their_names_and_a_gap_breaks_the_line():
    drawn = evaluate(Flow, plant(), warmup=0).plot()
    flow = points(drawn, "flow &#60;l/s&#62;")
    assert [flow[row] for row in range(29, 36)] == [2, None, None, 2, None, None, 2]
    # A line cannot show a point between two gaps.
    assert trace(drawn, "flow &#60;l/s&#62;").mode == "lines+markers"


def test_text_is_drawn_as_steps_with_its_words():
    drawn = evaluate(Flow, plant(), warmup=10).plot()
    mode = trace(drawn, "mode")
    words = dict(zip(rows(mode), zip(mode.y, mode.hovertext, strict=True), strict=True))
    assert [words[row] for row in (39, 40, 205)] == [(0, "run"), (None, ""), (1, "flush")]
    assert drawn.layout[mode.yaxis.replace("y", "yaxis")].ticktext == ("run", "flush")


def test_excluded_rows_are_a_grey_band_that_moves_no_event():
    excluded = [("2024-05-01 01:40", "2024-05-01 02:29")]
    drawn = evaluate(Flow, plant(exclude=excluded), warmup=0).plot()
    assert shape(drawn, "gaps") == "M99.5,0V1H149.5V0Z"
    assert bands(drawn) == [(49.5, 59.5), (199.5, 209.5)]
    scores = points(drawn, "score")
    assert (scores[99], 100 in scores, scores[205]) == (0, False, 9)


def test_a_zone_ends_halfway_in_time_between_two_events():
    # The events lie 280 minutes apart, and the first 70 rows between them last 3 minutes each.
    minutes = np.cumsum(np.where((np.arange(300) > 60) & (np.arange(300) <= 130), 3, 1))
    drawn = evaluate(Flow, plant(minutes), warmup=0).plot()
    assert shape(drawn, "zones") == f"M{59.5 + 140 / 3:.2f},0V1"


def test_a_detector_that_gives_only_alerts_has_no_score_lane():
    def alarm(frame: pd.DataFrame):
        return frame["flow <l/s>"] > 5

    drawn = evaluate(alarm, plant(), warmup=0).plot()
    assert "score" not in [each.name for each in drawn.data]
    assert trace(drawn, "alerts").x == tuple(range(200, 210))
    assert trace(drawn, "events").hovertext[0].endswith("the detector raised no alert in it")


def test_own_alerts_that_no_fixed_threshold_gives_have_no_line():
    detector = anomaly.QuantileFilter(anomaly.GaussianScorer(), q=0.99)
    run = evaluate(detector, "synthetic/spikes")
    drawn = run.plot()
    assert run.scores[~run.alerts[0]].max() > run.scores[run.alerts[0]].min()
    assert "alert line" not in [each.name for each in drawn.layout.shapes]
    missed = [text for text in trace(drawn, "events").hovertext if "missed" in text]
    assert missed
    assert all(text.endswith("raised no alert") for text in missed)


def test_a_feature_of_times_gets_no_lane():
    frame = pd.DataFrame({"time": pd.date_range("2024-05-01", periods=20), "flow <l/s>": 1.0})
    dataset = Dataset.from_frame(frame, events=[], features=["time", "flow <l/s>"])
    names = [each.name for each in evaluate(Flow, dataset).plot().data]
    assert names == ["flow &#60;l/s&#62;", "score", "alerts"]
