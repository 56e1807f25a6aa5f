"""UNTIL two_records.py and bounds.py import from verdict.cost and cost.rule."""

from pytest_tadeval.cost.rule import NOT_TIMED  # noqa: F401
from pytest_tadeval.verdict import cost


def compare_costs(before, after):
    inputs = {name: (part.data, part.protocol) for name, part in after.datasets.items()}
    same = lambda name, part: inputs.get(name) == (part.data, part.protocol)  # noqa: E731
    return cost.compare_costs(cost.comparable(before, same), after.cost, before is None)
