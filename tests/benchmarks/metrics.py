"""Time the metrics beside their peers, and on shapes that they were not tuned on.

    python -m tests.benchmarks.metrics [PART ...]

W1 and the NAB corpus need TADEVAL_MIRROR. The peers are only called: tsadmetrics, scors,
TSB-AD and PySAD. The exit status is 1 if a target is missed.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from functools import cache, partial
from itertools import product

import numpy as np
from tabulate import tabulate

from pytest_tadeval import metrics
from tests.benchmarks import workloads
from tests.benchmarks.timing import fastest, peak_bytes

OURS = {
    "auroc": lambda w: metrics.auroc(w.labels, w.scores),
    "aupr": lambda w: metrics.aupr(w.labels, w.scores),
    "affiliation": lambda w: metrics.affiliation(w.labels, w.alerts).f1,
    "curve": lambda w: metrics.affiliation_curve(w.labels, w.scores).best_f1,
    "range": lambda w: metrics.range_based(w.labels, w.alerts, alpha=0.5).f1,
    "tapr": lambda w: metrics.tapr(w.labels, w.alerts, delta=5).f1,
    "adjusted": lambda w: metrics.point_adjusted(w.labels, w.alerts).f1,
    "event": lambda w: metrics.event_based(w.labels, w.alerts).f1,
    "vus-250": lambda w: metrics.vus(w.labels, w.scores, thresholds=250),
    "vus-all": lambda w: metrics.vus(w.labels, w.scores),
}
# For each metric: tsadmetrics' name, and how many times as fast to be on W1, W2 and W3.
TSADMETRICS = {
    "auroc": ("pw_auc_roc", 2.5, 2.5, 2.5),
    "aupr": ("pw_auc_pr", 2.5, 2.5, 2.5),
    "affiliation": ("aff_f", 100, 5, 1000),
    "range": ("rbf", 50, 5, 500),
    "tapr": ("taf", 50, 5, 500),
    "adjusted": ("paf", 2, 2, 2),
    "event": ("cf", 2, 2, 2),
}
ARGSORTS = {"curve": {"W3": 10}, "vus-250": {"W1": 2, "W3": 2}, "vus-all": {"W1": 5, "W3": 5}}
SHAPES = {
    "usual": (workloads.usual, (200, 100_000, 1_000_000, 10_000_000)),
    "alternating alerts": (workloads.alternating, (100_000, 1_000_000)),
    "an event every 10 points": (workloads.crowded, (100_000, 1_000_000)),
    "heavy ties": (workloads.tied, (100_000, 1_000_000)),
    "one long event, sorted scores": (workloads.one_long_event, (100_000, 1_000_000)),
}


@dataclass(frozen=True)
class Row:
    what: str
    ours: float
    peer: str
    theirs: float
    target: float

    @property
    def is_cost(self):
        return self.peer == "argsort"

    @property
    def ratio(self):
        return self.ours / self.theirs if self.is_cost else self.theirs / self.ours

    @property
    def met(self):
        return self.ratio <= self.target if self.is_cost else self.ratio >= self.target

    def cells(self):
        unit, bound = ("argsorts", "at most") if self.is_cost else ("times as fast", "at least")
        return (
            self.what,
            self.ours * 1e3,
            self.peer,
            self.theirs * 1e3,
            f"{self.ratio:,.1f} {unit}",
            f"{bound} {self.target:,}",
            "ok" if self.met else "MISSED",
        )


def race(what, ours, peer, theirs, target, *, turns=5, budget=0.05):
    """Take turns, so that a busy spell on the machine slows both. A slow peer gets one turn."""
    our_times, their_times = [], []
    for _ in range(turns):
        our_times.append(fastest(ours, budget=budget, least=2))
        if sum(their_times) < 1:
            their_times.append(fastest(theirs, budget=budget, least=1))
    return Row(what, min(our_times), peer, min(their_times), target)


@cache
def standard_workloads():
    real = {"W1": workloads.swat()} if workloads.mirror() else {}
    return {**real, "W2": workloads.usual(10_000), "W3": workloads.usual(1_000_000)}


def tsadmetrics(name, w):
    from tsadmetrics.metrics.Registry import Registry

    given = w.scores if name.startswith("pw_auc") else w.alerts
    return partial(Registry.get_metric(name).compute, w.labels, given)


def tsb_ad(name, w):
    from TSB_AD.evaluation.basic_metrics import basic_metricor, generate_curve

    if name == "curve":
        return partial(basic_metricor().metric_Affiliation, w.labels, w.scores)
    return partial(generate_curve, w.labels, w.scores, 100, "opt", 250)


def metric_rows(name):
    for size, w in standard_workloads().items():
        against = partial(race, f"{name}, {size}", partial(OURS[name], w))
        if name in TSADMETRICS:
            peer_name, *targets = TSADMETRICS[name]
            yield against("tsadmetrics", tsadmetrics(peer_name, w), targets[int(size[1]) - 1])
        elif size in ARGSORTS[name]:
            yield against("argsort", w.scores.argsort, ARGSORTS[name][size])
        elif size == "W2" and name != "vus-all":
            yield against("TSB-AD", tsb_ad(name, w), 500)


def scors_rows():
    """The anomaly rate at which we lead by least, for each size and kind of score."""
    import scors

    pairs = ((metrics.auroc, scors.roc_auc), (metrics.aupr, scors.average_precision))
    for n, kind, (ours, theirs) in product((10_000, 1_000_000), workloads.SCORE_KINDS, pairs):
        rows = []
        for rate in (0.001, 0.01, 0.1, 0.17, 0.25, 0.5):
            series = workloads.scattered(n, rate, kind)
            assert abs(ours(*series) - theirs(*series)) < 1e-6
            what = f"{ours.__name__}, {n:,} {kind}, {rate:.1%} anomalous"
            calls = partial(ours, *series), "scors", partial(theirs, *series)
            rows.append(race(what, *calls, 2, turns=3, budget=0.01))
        yield min(rows, key=lambda row: row.ratio)


def dense_vus_rows():
    for n in (100_000, 1_000_000):
        w = workloads.crowded(n)
        what = f"vus-all, an event every 10 of {n:,} points"
        yield race(what, partial(OURS["vus-all"], w), "argsort", w.scores.argsort, 20)


def calibrator_rows():
    from pysad.transform import probability_calibration as pysad

    scores = workloads.usual(20_000).scores
    for ours, theirs in (
        (metrics.conformal, pysad.ConformalProbabilityCalibrator),
        (metrics.gaussian_tail, pysad.GaussianTailProbabilityCalibrator),
    ):
        yield race(
            f"{ours.__name__}, 20,000 points",
            partial(ours, scores),
            "PySAD",
            lambda theirs=theirs: theirs().fit_transform(scores),
            20,
        )


def nab_rows():
    if not workloads.mirror():
        return
    for detector in ("knncad", "numenta", "windowedGaussian", "relativeEntropy"):
        corpus = workloads.nab_corpus(detector)
        scores = np.concatenate([scores for _, scores in corpus])
        ours = partial(metrics.nab_score, corpus)
        yield race(f"NAB score, {detector}", ours, "argsort", scores.argsort, 5)


def default_metrics(labels, scores):
    budgets = np.ceil(np.count_nonzero(labels) * np.array([0.1, 0.2, 0.5, 1])).astype(int)
    alerts = metrics.top_k_alerts(scores, budgets.tolist())
    return metrics.auroc(labels, scores), metrics.affiliation_each(labels, alerts)


def print_default_metrics():
    rows = []
    for n in (1000, 4000, 20_000):
        w = workloads.usual(n)
        seconds = fastest(partial(default_metrics, w.labels, w.scores), budget=0.2)
        rows.append((n, seconds * 1e6, seconds / n * 1e9))
    print("\nAUROC and affiliation at four alert budgets, as in a default run")
    print(tabulate(rows, ("points", "µs", "ns a point"), floatfmt=".0f", intfmt=","))


def print_shapes():
    """Growth no faster than a sort shows as values that stay level as a shape gets longer."""
    calls = {**OURS, "conformal": lambda w: metrics.conformal(w.scores, window=None)}
    times, memory = [], []
    for shape, (make, sizes) in SHAPES.items():
        for n in sizes:
            w = make(n)
            # Ties and sorted runs are shortcuts for a sort, so the yardstick is always noise.
            sort = fastest(np.random.RandomState(0).normal(size=n).argsort, budget=0.1)
            bound = [partial(call, w) for call in calls.values()]
            times.append([shape, n, *(fastest(c, budget=0.1, least=2) / sort for c in bound)])
            memory.append([shape, n, *(peak_bytes(c) / (8 * n) for c in bound)])
    for title, rows in (("Time, in argsorts", times), ("Peak memory, in argsort results", memory)):
        print(f"\n{title} of as many random scores")
        print(tabulate(rows, ("shape", "points", *calls), floatfmt=".2f", intfmt=","))


def main():
    races = {name: partial(metric_rows, name) for name in OURS}
    races |= {"scors": scors_rows, "vus-dense": dense_vus_rows}
    races |= {"calibrators": calibrator_rows, "nab": nab_rows}
    tables = {"default": print_default_metrics, "shapes": print_shapes}
    known = [*races, *tables]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(known)}")
    parts = parser.parse_args().parts or known
    if unknown := set(parts) - set(known):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if not workloads.mirror():
        print("W1 and the NAB corpus are left out: TADEVAL_MIRROR names no folder.")

    rows = [row for part in parts if part in races for row in races[part]()]
    if rows:
        headers = ("work", "ms", "beside", "ms", "ratio", "target", "")
        print(tabulate([row.cells() for row in rows], headers, floatfmt=",.3f"), flush=True)
    for part in parts:
        if part in tables:
            tables[part]()
    print(f"\n{time.process_time():.0f} s of CPU, numpy {np.__version__}")
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
