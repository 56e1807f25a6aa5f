"""What a test's last report carries to the controller, as one JSON string."""

import msgspec

from pytest_tadeval.verdict.result import Result


class Findings(msgspec.Struct, frozen=True):
    results: list[Result] = []
    plots: list[str] = []
    """For an HTML report, what to draw for each result."""
    sound: bool = True
    """Whether nothing else in the test failed or skipped, so that its baselines may be stored."""
