"""One browser and two windows for all tests, as a window takes a second to open, and plotly too."""

import numpy as np
import pandas as pd
import pytest

from pytest_tadeval import Conformal, Dataset, Run, Suite, evaluate
from pytest_tadeval.reports.html.report import render
from pytest_tadeval.verdict.tolerances import CheckSettings
from tests.reports.html import browser
from tests.reports.html.tables import HOURS, series, table_of


class Noisy:
    """Finds an event with some seeds, and misses it with others."""

    def __init__(self, seed=0, shift=0):
        self.seed, self.shift = seed, shift
        self.random = np.random.RandomState(seed + shift)

    def learn_one(self, x):
        pass

    def score_one(self, x):
        return x[0] + self.random.rand()


def noisy(detector=Noisy):
    labels = np.arange(400) % 50 == 25
    return evaluate(detector, Dataset("faint", 0.3 * labels, labels), warmup=0)


class Gauge:
    """Alerts above a level of the flow, and remembers every point."""

    def __init__(self, level):
        self.level, self.seen = level, []

    def learn_one(self, x):
        self.seen.append(x["flow (l/s)"])

    def score_one(self, x):
        return x["flow (l/s)"] > self.level


def gauge(level):
    """Every 5 minutes. In the one event, the flow rises by 1 a row."""
    frame = pd.DataFrame({"time": pd.date_range("2024-05-01", periods=400, freq="5min")})
    frame["label"] = frame.index // 20 == 10
    frame["flow (l/s)"] = (frame.index - 200.0) * frame["label"]
    frame["pressure in the second stage of the northern feed pump, as its old gauge reads"] = 2e5
    frame["mode"] = np.where(frame["label"], "flushing the line", "run")
    dataset = Dataset.from_frame(frame, name="works", features=list(frame.columns[2:]))
    return evaluate(Gauge(level), dataset, warmup=0, cost=True)


class Level:
    def __init__(self, leaks):
        self.leaks, self.seen = leaks, []

    def score_one(self, x):
        return abs(x[0])

    def learn_one(self, x):
        if self.leaks:
            self.seen.append(x[0])


def leak():
    now, before = (evaluate(Level(leaks), "synthetic/spikes") for leaks in (True, False))
    return now, before, None, CheckSettings(cost={"time_per_point": None})


def long_series(*, lost):
    """400,000 points with 20 events of 8, and one score that dwarfs all others."""
    labels = np.arange(400_000) % 20_000 // 8 == 1000
    scores = np.random.RandomState(0).rand(400_000) + labels * (0.5 if lost else 2)
    scores[123] = 1e9
    return Run.from_scores(labels, scores, name="long", threshold=1.75)


def pair(missed):
    return Suite.from_runs([series("a"), series("b", missed=missed)], name="pair")


def plants(**missed):
    calm = Run.from_scores([0, 0, 0], [1, 2, 3], name="calm")
    names = ("north", "south", "east", "west", "upper", "lower")
    runs = [series(name, missed=missed.get(name), timestamps=HOURS) for name in names]
    return Suite.from_runs([calm, *runs], name="plants from east to west")


def moved(rows, by):
    """A detector that scores a point by its value, but for these rows."""
    return lambda X: X[:, 0] + by * np.isin(np.arange(len(X)), rows)


def fleet(*, muted):
    """Two pumps with tickets. If muted, one misses INC-2 and the other finds its incident late."""

    def pump(name, tickets, quiet):
        flow = np.zeros(300)
        flow[100:140] = 5
        log = pd.DataFrame(tickets, columns=["start", "end", "ticket", "severity"])
        log[["start", "end"]] = log[["start", "end"]].map(lambda row: HOURS[row])
        data = Dataset(name, flow, events=log, event_id="ticket", timestamps=HOURS[:300])
        return evaluate(moved(quiet, -5 * muted), data, threshold=1, warmup=0, fit="never")

    late = pump("late", [(100, 139, "INC-3", "low")], range(100, 130))
    tickets = [(100, 119, "INC-1", "low"), (120, 139, "INC-2", "<b>high")]
    return Suite.from_runs([late, pump("lossy", tickets, range(120, 140))], name="fleet")


def unlabelled(*peaks):
    data = Dataset("spare", np.arange(300) / 1000, unlabelled=True)
    return evaluate(moved(peaks, 5), data, threshold=1, warmup=0, fit="never")


@pytest.fixture(scope="package")
def mixed_file(tmp_path_factory):
    pump = series(timestamps=HOURS, detector="Forest")
    calibrated = {"name": "tank", "threshold": Conformal(0.99)}
    table = table_of(
        test_pump=(series(timestamps=HOURS, detector="Forest", missed=1), pump),
        test_plants=(plants(north=0, south=1, east=2), plants()),
        test_long=(long_series(lost=True), long_series(lost=False)),
        test_tank=(series(missed=1, **calibrated), series(**calibrated)),
        test_works=(gauge(11.5), gauge(2.5)),
        test_corpus=(pair(missed=1), pair(missed=None), "nab_standard"),
        test_fleet=(fleet(muted=True), fleet(muted=False)),
        test_spare=(unlabelled(50, 250), unlabelled(50, 150)),
        test_leak=leak(),
        test_ledger=(series("ledger", ordered=False, missed=2), None),
        test_gauss=(series(timestamps=HOURS, detector="Gauss"), None),
        test_noisy=(noisy(), noisy()),
        test_valve=(series("valve"), series("valve")),
    )
    path = tmp_path_factory.mktemp("html") / "mixed.html"
    path.write_text(render(table), encoding="utf-8")
    return path


@pytest.fixture(scope="package")
def chromium():
    if reason := browser.missing():
        pytest.skip(reason)
    with browser.chromium() as started:
        yield started


@pytest.fixture(scope="package")
def spare_tab(chromium):
    with browser.blank(chromium) as tab:
        yield tab


@pytest.fixture(scope="package")
def mixed_tab(chromium, mixed_file):
    with browser.opened(chromium, mixed_file) as tab:
        yield tab


def hand_back(tab):
    """Whatever a test does, its page must stay silent and offline."""
    complaints = [*tab.problems, *tab.requests]
    tab.problems.clear()
    tab.requests.clear()
    tab.page.set_viewport_size({"width": 1200, "height": 900})
    assert complaints == []


@pytest.fixture
def show(spare_tab, tmp_path):
    """Open a file, or a page's text."""

    def show(source):
        if isinstance(source, str):
            (tmp_path / "page.html").write_text(source, encoding="utf-8")
            source = tmp_path / "page.html"
        spare_tab.open(source)
        spare_tab.settle()
        return spare_tab

    yield show
    spare_tab.page.evaluate("document.body.replaceChildren()")  # or its plots would be resized
    spare_tab.page.emulate_media(color_scheme="light")
    hand_back(spare_tab)


@pytest.fixture
def mixed(mixed_tab):
    """Thirteen checks of all kinds, with none open until a test visits one."""
    yield mixed_tab
    # With no check open, the next test finds no zoom and no slider left over.
    mixed_tab.visit(filter="nothing at all")
    hand_back(mixed_tab)
