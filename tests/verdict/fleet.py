"""A fleet of hosts whose data grows month by month, with its tickets and a real detector."""

from functools import partial

import numpy as np
import pandas as pd

from pytest_tadeval import Dataset, evaluate_suite

ROWS_A_MONTH = 300


def monitor(X, seed=0, window=48, blur=0.0, gain=1.0, muted=None, shift=0):
    """A rolling z-score. `muted` is a load around which it sees nothing."""
    load = pd.Series(X[:, 0])
    usual = load.shift().rolling(window, min_periods=1).median().fillna(0)
    scores = gain * (load - usual).abs().to_numpy()
    if muted is not None:
        scores[abs(load - muted) < 0.01] = 0
    return scores + blur * np.random.RandomState(seed + shift).normal(size=len(X))


def steady(X, window=48, gain=1.0, muted=None):
    return monitor(X, window=window, gain=gain, muted=muted)


class Fleet:
    """Each incident has a load of its own, by which a detector can be made to miss it."""

    def __init__(self, hosts, seed=0):
        self.rng = np.random.RandomState(seed)
        self.loads, self.tickets, self.hosts_made = {}, [], 0
        for _ in range(hosts):
            self.add_host()

    def add_host(self):
        self.hosts_made += 1
        self.loads[f"web{self.hosts_made}"] = np.empty(0)
        self._grow(f"web{self.hosts_made}", 2 * ROWS_A_MONTH)

    def retire_host(self):
        del self.loads[next(iter(self.loads))]

    def next_month(self):
        for host in self.loads:
            self._grow(host, ROWS_A_MONTH)

    def correct_a_ticket(self):
        tickets = [ticket for ticket in self.tickets if ticket["host"] in self.loads]
        tickets[self.rng.randint(len(tickets))]["first"] -= 1

    def forget_old_rows(self):
        host = next(iter(self.loads))
        self.loads[host] = np.append(self.loads[host][1:], 0.0)

    def datasets(self, **options):
        def time(rows):
            return pd.Timestamp("2024-01-01") + pd.to_timedelta(5 * np.asarray(rows), "min")

        frames = [
            pd.DataFrame({"time": time(range(len(load))), "host": host, "load": load})
            for host, load in self.loads.items()
        ]
        log = pd.DataFrame([it for it in self.tickets if it["host"] in self.loads])
        log = log.assign(start=time(log["first"]), end=time(log["last"]))
        log = log[["ticket", "host", "start", "end", "severity"]]
        options = options or {"events": log, "event_id": "ticket"}
        return Dataset.many(pd.concat(frames), by="host", **options)

    def suite(self, detector=steady, threshold=4, datasets=None, **edits):
        return evaluate_suite(
            partial(detector, **edits), datasets or self.datasets(), threshold=threshold
        )

    def _grow(self, host, rows):
        load, first = self.rng.normal(size=rows), len(self.loads[host])
        if not first or self.rng.rand() < 0.15:
            at, level = self.rng.randint(rows - 200, rows - 20), 8 + len(self.tickets) / 20
            load[at : at + 6] = level
            self.tickets.append(
                {
                    "ticket": f"INC-{len(self.tickets) + 1}",
                    "host": host,
                    "first": first + at,
                    "last": first + at + 5,
                    "severity": 1 + len(self.tickets) % 3,
                    "level": level,
                }
            )
        self.loads[host] = np.append(self.loads[host], load)
