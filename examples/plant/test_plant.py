from pathlib import Path

from monitor import THRESHOLD, PumpMonitor

from pytest_tadeval import Dataset

HERE = Path(__file__).parent


def test_pumps(tad_suite, tad_baseline):
    pumps = Dataset.many(
        HERE / "data",
        events=HERE / "incidents.csv",
        exclude=HERE / "maintenance.csv",
        train=HERE / "clean.csv",
    )
    tad_baseline.check(tad_suite(PumpMonitor, pumps, fit="warmup", threshold=THRESHOLD))
