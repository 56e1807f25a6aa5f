"""Where the HTML report finds these until it imports them from their own modules."""

from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.explanation import what_happened, worsened_events
from pytest_tadeval.verdict.samples import average_events

__all__ = ["average_events", "what_happened", "where", "worsened_events"]

where = Run.event_name
