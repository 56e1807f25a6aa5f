"""The detectors that are edited, each with its data and the way in which its user calls it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tests.benchmarks.mutants.data import Data, counts, level, sensors, table
from tests.benchmarks.mutants.edits import read_source


@dataclass(frozen=True)
class Case:
    """One guarded detector.

    `build` is an expression that makes it from the names of `module`, and from `seed` if it is
    random. On a table it also gets the rows `train`. `setup` is code that this expression needs.
    Only `module` is edited. `calls` says whether the detector takes river's dicts, river's single
    values, PySAD's rows or whole arrays. A "rule" takes arrays too, but has nothing to fit.
    `threshold` is the one that its user ships, if any.
    """

    module: str
    build: str
    data: Callable[[], Data]
    calls: Literal["dicts", "values", "rows", "arrays", "rule"] = "arrays"
    threshold: float | None = None
    setup: str = ""

    @property
    def name(self):
        library = "in-house" if self.module.startswith(__package__) else self.module.split(".")[0]
        return f"{library}/{self.build.split('(')[0]}"

    @property
    def is_random(self):
        return "seed" in self.build

    @cached_property
    def source(self):
        return read_source(self.module)

    def code(self, edit=None):
        """The whole file that ships: the module with this edit, and a function `build`."""
        source = edit.apply(self.source) if edit else self.source
        return f"{source}\n{self.setup}\n\ndef build(train, seed):\n    return {self.build}\n"


# PyOD's decision is made in its base class. This detector takes it from the edited copy.
_DECISION = """
from pyod.models.knn import KNN

class BaseOfKNN(KNN):
    predict = BaseDetector.predict
    _process_decision_scores = BaseDetector._process_decision_scores
"""
_TUNING, _HELD_OUT = f"{__package__}.inhouse_tuning", f"{__package__}.inhouse_held_out"

GROUPS = {
    "tuning": [
        Case("river.anomaly.gaussian", "GaussianScorer()", level, "values", 0.98),
        Case(
            "pysad.models.standard_absolute_deviation",
            "StandardAbsoluteDeviation()",
            level,
            "rows",
            2.5,
        ),
        Case("pysad.models.exact_storm", "ExactStorm(60, calibration_size=30)", sensors, "rows"),
        Case("pyod.models.ecod", "ECOD().fit(train)", table),
        Case("pyod.models.knn", "KNN().fit(train)", table),
        Case("pyod.models.base", "BaseOfKNN().fit(train)", table, setup=_DECISION),
        Case("pyod.models.mad", "MAD()", level),
        Case(_TUNING, "CountRule()", counts, "rule"),
        Case(_TUNING, "NaiveBayes().fit(train)", table),
        Case(_TUNING, "Hysteresis()", level),
        Case(_TUNING, "MovingChart()", level, "dicts", 3.0),
        Case("river.anomaly.hst", "HalfSpaceTrees(4, 5, 100, seed=seed)", sensors, "dicts"),
        Case("pyod.models.sampling", "Sampling(random_state=seed).fit(train)", table),
        Case("pyod.models.loda", "LODA(n_random_cuts=12, random_state=seed).fit(train)", table),
        Case(_TUNING, "Projections(seed)", sensors),
    ],
    "held-out": [
        Case("river.anomaly.sad", "StandardAbsoluteDeviation()", level, "values", 2.5),
        Case(
            "river.anomaly.filter",
            "QuantileFilter(GaussianScorer(grace_period=20), 0.95)",
            level,
            "values",
            setup="from river.anomaly import GaussianScorer",
        ),
        Case(
            "pysad.models.median_absolute_deviation",
            "MedianAbsoluteDeviation(100)",
            level,
            "rows",
            3.0,
        ),
        Case("pysad.models.knn_cad", "KNNCAD(100)", level, "rows"),
        Case("pyod.models.copod", "COPOD().fit(train)", table),
        Case("pyod.models.pca", "PCA().fit(train)", table),
        Case("pyod.models.kde", "KDE().fit(train)", table),
        Case(_HELD_OUT, "TwoOfThree()", counts, "dicts"),
        Case(_HELD_OUT, "TailProbability().fit(train)", table),
        Case(_HELD_OUT, "LatchedCusum()", level),
        Case(_HELD_OUT, "OperatingRange()", sensors, "rule"),
        Case(
            "pysad.models.rs_hash",
            "RSHash([0] * 4, [1] * 4, num_components=3, random_state=seed)",
            sensors,
            "rows",
        ),
        Case("pyod.models.inne", "INNE(8, random_state=seed).fit(train)", table),
        Case(_HELD_OUT, "Reservoir(seed)", sensors, "dicts", 0.2),
        Case(_HELD_OUT, "BaggedEllipses(seed).fit(train)", table),
    ],
}
