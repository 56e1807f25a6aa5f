"""A clock that only the detectors here move, so that no test of cost depends on real time."""

import numpy as np
from river import anomaly

from pytest_tadeval.cost import clock


class Machine:
    """Each step of work takes `speed` microseconds of CPU time, and `load` times as long in all.

    `hiccups` slows down the next runs. The CPU clock advances by `tick` seconds at a time.
    """

    def __init__(self):
        self.wall, self.cpu, self.speed, self.load, self.tick = 0.0, 0.0, 1.0, 1.0, 0.0
        self.traced, self.runs, self.hiccups = False, 0, []

    def sleep(self, microseconds):
        self.wall += microseconds / 1e6

    def work(self, steps):
        self.cpu += steps * self.speed / 1e6
        self.wall += steps * self.speed * self.load / 1e6

    def clocks(self):
        return np.array([self.wall, self.cpu - (self.tick and self.cpu % self.tick)])


MACHINE = Machine()


def installed(monkeypatch):
    MACHINE.__init__()
    monkeypatch.setattr(clock, "clocks", MACHINE.clocks)
    monkeypatch.setattr(clock, "CPU_TICK", 0.0)
    monkeypatch.setattr(clock, "machine_load", lambda: MACHINE.load)
    monkeypatch.setattr(clock, "time_workload", lambda: MACHINE.speed)
    monkeypatch.setattr(clock, "is_traced", lambda: MACHINE.traced)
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
            MACHINE.sleep(self.sleep)
        self.model.learn_one(None, *x.values())
        self.fixed += bytes(self.leak)
        if self.emptied and len(self.kept) == self.window:
            self.kept.clear()
        if len(self.kept) < self.window:
            self.kept.append(0.5)
