"""A baseline's life without pytest's plumbing, and small real detectors to live it with."""

from dataclasses import replace

import numpy as np
from msgspec import structs
from river import anomaly

from pytest_tadeval import evaluate
from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import DatasetRecord, Record, Tolerances
from pytest_tadeval.verdict.check import check
from pytest_tadeval.verdict.explain.failure import explain
from pytest_tadeval.verdict.judge import judge
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.noise.seeds import TOUCHED_SEEDS
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.verdict.two_records import compare_records
from pytest_tadeval.verdict.update.policy import UpdatePolicy


def rescored(run, scores):
    """The same run with other scores for the points that count."""
    changed = run.scored.scores.copy()
    changed[run.counted] = scores
    return replace(run, scored=structs.replace(run.scored, scores=changed))


class Baseline:
    """One check's baseline, which goes through its file's text at each update."""

    def __init__(self, subject=None, metrics=None, *, stored=None, **arguments):
        self.metrics, self.arguments, self.stored = metrics, arguments, stored
        if subject is not None:
            self.recorded = self.update(subject)

    def check(self, subject, **arguments):
        return self._decide(UpdatePolicy(), subject, arguments)

    def message(self, subject, **arguments):
        result = self.check(subject, **arguments)
        assert result.failed, f"the check is {result.outcome}"
        return " ".join(explain(result).split())

    def update(self, subject, **arguments):
        return self._decide(UpdatePolicy(update=True), subject, arguments)

    def refresh(self, subject, prune=False, **arguments):
        return self._decide(UpdatePolicy(refresh=True, prune=prune), subject, arguments)

    def _decide(self, policy, subject, arguments):
        checked = check(subject, self.stored, self._settings(arguments), self.metrics)
        result = policy.decide(checked, self.stored)
        if policy != UpdatePolicy():
            self.previous = self.stored
        if policy.stores(result):
            self.text = formats.render({"test": {"check": result.proposal.record}})
            self.stored = formats.parse(self.text, "baseline")["test"]["check"]
        return result

    @property
    def diff(self):
        """What `diff` says of the last update."""
        return compare_records(self.previous, self.stored)

    def _settings(self, arguments):
        arguments = self.arguments | arguments
        return CheckSettings(all_seeds=arguments.pop("all_seeds", False)).overridden(**arguments)


def run(detector, dataset="synthetic/spikes", **options):
    return evaluate(detector, dataset, **{"max_points": 1000} | options)


def trees(seed, height=4):
    return anomaly.HalfSpaceTrees(4, height, window_size=100, seed=seed)


def surprise(X, seed, *, blur=0.03, shift=0, wrecks=lambda seed: False):
    """The size of the last steps, a little blurred. It is good on spikes, and steady over seeds."""
    rng = np.random.RandomState(seed + shift)
    steps = np.abs(np.diff(X[:, 0], prepend=X[0, 0]))
    steps = np.maximum(steps, np.roll(steps, 1)) / steps.std()
    scores = steps + rng.normal(0, blur, len(X))
    return rng.permutation(scores) if wrecks(seed) else scores


def record_of(rows, seeding="seeded", **fields):
    """A record of plain values, by dataset. The dataset "" is the whole suite."""
    rows = {
        name: tuple(None if value is None else float(value) for value in values)
        for name, values in rows.items()
    }
    parts = {
        name: DatasetRecord(data="", protocol={}, alerts="", metrics={"m": values})
        for name, values in rows.items()
        if name
    }
    suite = {"m": rows[""]} if "" in rows else {}
    fields = {"tolerance": Tolerances(), **fields}
    return Record(seeding=seeding, first_seed=0, datasets=parts, suite=suite, **fields)


class Drawn:
    """Stands in for a measurement. `take(k)` gives the record of its first k seeds."""

    def __init__(self, take):
        self.take = take

    def with_seeds(self, seeds):
        return self

    def values(self, seeds):
        return SeedValues.of(self.take(seeds))


def judged(stored, now, *, tolerance=None, seeds=None, **fields):
    """The verdict on touched code, for one row of values or for a dict of rows."""
    stored, now = ({"d": it} if not isinstance(it, dict) else it for it in (stored, now))

    def take(seeds):
        rows = {name: values[:seeds] for name, values in now.items()}
        return record_of(rows)

    settings = CheckSettings().overridden(tolerance, seeds)
    return judge(record_of(stored, **fields), Drawn(take), settings, TOUCHED_SEEDS)[0]
