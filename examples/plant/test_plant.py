from pathlib import Path

from monitor import THRESHOLD, PumpMonitor

from pytest_tadeval import BaselineFixture, Dataset, RunFixture, SuiteFixture

HERE = Path(__file__).parent


def test_pumps(tad_suite: SuiteFixture, tad_baseline: BaselineFixture) -> None:
    pumps = Dataset.many(
        HERE / "data",
        events=HERE / "incidents.csv",
        event_id="ticket",
        exclude=HERE / "maintenance.csv",
        train=HERE / "clean.csv",
    )
    tad_baseline.check(tad_suite(PumpMonitor, pumps, fit="warmup", threshold=THRESHOLD))


def test_spare_pump(tad_run: RunFixture, tad_baseline: BaselineFixture) -> None:
    """Its readings have no labels, so the check guards that the alerts stay where they are."""
    spare = Dataset.from_file(HERE / "spare-pump.csv", unlabelled=True, train=HERE / "clean.csv")
    tad_baseline.check(tad_run(PumpMonitor, spare, fit="warmup", threshold=THRESHOLD))
