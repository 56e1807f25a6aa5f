"""A clock that only the detectors here move, so that no test of cost depends on real time."""

from river import anomaly

from pytest_tadeval.cost import meter as cost


class Machine:
    """Each step of work takes `speed` microseconds. `hiccups` slows down the next runs."""

    def __init__(self):
        self.now, self.speed, self.traced, self.runs, self.hiccups = 0.0, 1.0, False, 0, []
        self.idle, self.waits, self.preemptions = 0.0, 0, 0

    def pause(self, microseconds, *, by_itself):
        self.idle += microseconds / 1e6
        self.waits += by_itself
        self.preemptions += not by_itself

    def work(self, steps):
        self.now += steps * self.speed / 1e6


MACHINE = Machine()


def installed(monkeypatch):
    MACHINE.__init__()
    monkeypatch.setattr(cost, "clock", lambda: MACHINE.now)
    monkeypatch.setattr(cost, "pauses", lambda: (MACHINE.idle, MACHINE.waits, MACHINE.preemptions))
    monkeypatch.setattr(cost, "time_workload", lambda: MACHINE.speed)
    monkeypatch.setattr(cost, "is_traced", lambda: MACHINE.traced)
    return MACHINE


class Costly:
    """river's GaussianScorer, with so many steps of work, bytes of state and kept points."""

    def __init__(
        self, steps=10, size=10_000, leak=0, slowing=0.0, window=0, emptied=False, sleep=0
    ):
        self.model, self.fixed = anomaly.GaussianScorer(), bytearray(size)
        self.kept, self.seen = [], 0
        self.steps, self.leak, self.slowing = steps, leak, slowing
        self.window, self.emptied = window, emptied
        self.hiccup, self.sleep = 1, sleep

    def score_one(self, x):
        if not self.seen:
            MACHINE.runs += 1
            self.hiccup = MACHINE.hiccups.pop(0) if MACHINE.hiccups else 1
        MACHINE.work(self.hiccup * (self.steps + self.slowing * self.seen))
        return self.model.score_one(None, *x.values())

    def learn_one(self, x):
        self.seen += 1
        if self.sleep:
            MACHINE.pause(self.sleep, by_itself=True)
        self.model.learn_one(None, *x.values())
        self.fixed += bytes(self.leak)
        if self.emptied and len(self.kept) == self.window:
            self.kept.clear()
        if len(self.kept) < self.window:
            self.kept.append(0.5)
