"""The verdict on a detector's time and memory."""

from pytest_tadeval.verdict.cost.check import CostVerdict, cost_limits
from pytest_tadeval.verdict.cost.compare import compare_costs

__all__ = ["CostVerdict", "compare_costs", "cost_limits"]

# UNTIL check.py passes a CostRecord
from pytest_tadeval.cost.record import CostRecord
from pytest_tadeval.streaming import runs_of
from pytest_tadeval.verdict.cost.compare import CostChange


def comparable(stored, is_same):
    if stored is None or stored.cost is None:
        return None
    same = {name for name, part in stored.datasets.items() if is_same(name, part)}
    costs = {name: it for name, it in stored.cost.datasets.items() if name in same}
    return CostRecord(costs, stored.cost.limits)


class CostVerdict(CostVerdict):
    def __init__(self, subject, before, limits, jobs=1, touched=False, is_new=None):
        def is_same(name, part):
            run = runs_of(subject).get(name)
            return (
                run
                and part.protocol == run.points.description
                and (part.data == run.identity["data"] or run.points.dataset.matches(part.data))
            )

        if is_new is None:
            before, is_new = comparable(before, is_same), before is None
        self._subject = subject
        super().__init__(subject, before, limits, jobs, touched, is_new)

    def to_store(self, today=None):
        return super().to_store(self._subject if today is None else today)


for _class in (CostVerdict, CostChange):
    _class.scores = property(lambda self: self.rows)
    _class.causes = property(lambda self: self.notes)
